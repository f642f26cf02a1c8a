import { execFileSync } from 'node:child_process';
import { type Files, GIT_ENVIRONMENT, TestRepository } from '../repository.ts';
import { scratchFolder } from '../scratch.ts';

interface HostedLine {
  kind: 'added' | 'removed' | 'context';
  text: string;
  oldLine: number | null;
  newLine: number | null;
  /** Where the two counters stood, also on the side that lacks the line. */
  oldCounter: number;
  newCounter: number;
}

export interface HostedFileDiff {
  /** Equal unless the file was renamed. */
  oldPath: string;
  newPath: string;
  status: 'added' | 'deleted' | 'modified' | 'renamed';
  /** With three lines of context. */
  hunks: HostedLine[][];
}

const STATUSES = { A: 'added', D: 'deleted', R: 'renamed' };
const KINDS = { '+': 'added', '-': 'removed', ' ': 'context' };

/** A fake forge's bare repository and a developer's clone of it. It reads diffs without any of the product's code. */
export class HostedRepository {
  readonly path = scratchFolder();
  readonly clone: TestRepository;
  readonly #diffs = new Map<string, HostedFileDiff[]>();
  readonly #findRenames: string;

  /** `renameSimilarity` is in per cent. */
  constructor(files: Files, renameSimilarity = 50) {
    this.#findRenames = `--find-renames=${renameSimilarity}%`;
    this.git('init', '--quiet', '--bare', '--initial-branch=main', '--template=');
    this.clone = new TestRepository(files);
    this.clone.git('remote', 'add', 'origin', this.path);
    this.push('main');
  }

  git(...args: string[]): string {
    return this.#run(args).trim();
  }

  /** Force-pushes a branch of the clone, and returns its tip. */
  push(branch: string, ref = `refs/heads/${branch}`): string {
    this.clone.git('push', '--quiet', '--force', 'origin', `refs/heads/${branch}:${ref}`);
    return this.tip(ref);
  }

  tip(ref: string): string {
    return this.git('rev-parse', '--verify', `${ref}^{commit}`);
  }

  setRef(ref: string, commit: string): void {
    this.git('update-ref', ref, commit);
  }

  mergeBase(a: string, b: string): string {
    return this.git('merge-base', a, b);
  }

  /** The commits of `head` that `base` lacks, newest first. */
  commits(base: string, head: string): Array<{ id: string; parents: string[]; message: string }> {
    return this.#run(['log', '-z', '--topo-order', '--format=%H %P%n%B', `${base}..${head}`])
      .split('\0')
      .filter(Boolean)
      .map((entry) => {
        const [ids, message] = entry.split(/\n(.*)/s);
        const [id, ...parents] = ids.split(' ');
        return { id, parents, message };
      });
  }

  /** Null when there is no such file. */
  read(commit: string, path: string): string | null {
    try {
      return this.#run(['cat-file', 'blob', `${commit}:${path}`]);
    } catch {
      return null;
    }
  }

  /** What a code search finds: the files on `main` that hold the term, in any letter case. */
  pathsWith(term: string): string[] {
    const paths = this.git('ls-tree', '-r', '-z', '--name-only', 'main').split('\0').filter(Boolean);
    return paths.filter((path) => this.read('main', path)?.toLowerCase().includes(term.toLowerCase()));
  }

  /** Makes a merge commit on the branch, and returns it. */
  merge(head: string, branch = 'main', message = 'Merge'): string {
    const tree = this.git('merge-tree', '--write-tree', branch, head);
    const commit = this.git('commit-tree', tree, '-p', branch, '-p', head, '-m', message);
    this.setRef(`refs/heads/${branch}`, commit);
    return commit;
  }

  /** Between two commit ids. */
  diff(base: string, head: string): HostedFileDiff[] {
    const key = `${base} ${head}`;
    if (!this.#diffs.has(key)) this.#diffs.set(key, this.#readDiff(base, head));
    return this.#diffs.get(key);
  }

  #readDiff(base: string, head: string): HostedFileDiff[] {
    const fields = this.#run(['diff', this.#findRenames, '--name-status', '-z', base, head]).split('\0').slice(0, -1);
    const patches = this.#run(['diff', this.#findRenames, base, head])
      .split(/(?<=^|\n)diff --git /)
      .slice(1);
    const files = [];
    while (fields.length > 0) {
      const letter = fields.shift()[0];
      const oldPath = fields.shift();
      const newPath = letter === 'R' ? fields.shift() : oldPath;
      // A change of type is printed as a deletion and an addition.
      const hunks = patches.splice(0, letter === 'T' ? 2 : 1).flatMap(readHunks);
      files.push({ oldPath, newPath, status: STATUSES[letter] ?? 'modified', hunks });
    }
    return files;
  }

  #run(args: string[]): string {
    const options = { cwd: this.path, env: GIT_ENVIRONMENT, stdio: 'pipe', maxBuffer: 2 ** 28 } as const;
    return execFileSync('git', args, options).toString();
  }
}

function readHunks(patch: string): HostedLine[][] {
  const hunks = [];
  let oldCounter = 0;
  let newCounter = 0;
  for (const row of patch.split('\n')) {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(row);
    const kind = KINDS[row[0]];
    if (header) {
      [oldCounter, newCounter] = [Number(header[1]), Number(header[2])];
      hunks.push([]);
    } else if (kind && hunks.length > 0) {
      const oldLine = kind === 'added' ? null : oldCounter;
      const newLine = kind === 'removed' ? null : newCounter;
      hunks.at(-1).push({ kind, text: row.slice(1), oldLine, newLine, oldCounter, newCounter });
      if (oldLine !== null) oldCounter++;
      if (newLine !== null) newCounter++;
    }
  }
  return hunks;
}

/** Where a line of the old side is on the new side, or the reverse; null if it was removed or added. */
export function traceLine(file: HostedFileDiff | undefined, from: 'old' | 'new', line: number): number | null {
  const [here, there] = from === 'old' ? ['oldLine', 'newLine'] : ['newLine', 'oldLine'];
  let shift = 0;
  for (const row of file?.hunks.flat() ?? []) {
    if (row[here] === line) return row[there];
    if (row[here] > line) break;
    if (row.kind === 'context') shift = row[there] - row[here];
  }
  return line + shift;
}
