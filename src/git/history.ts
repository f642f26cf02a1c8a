import { posix } from 'node:path';
import type { Hunk } from '../core/change.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { ServiceError } from '../core/errors.ts';
import type {
  BlobPair,
  CommitHistory,
  EarlierName,
  HistoryCut,
  HistoryEffort,
  HistoryLog,
  HistoryReader,
  PastCommit,
  Revision,
} from '../core/history.ts';
import { diffHunks } from './blob-diff.ts';
import { type Git, nulFields } from './git.ts';
import { type FetchLimits, type HistoryStore, recentCommits } from './history-store.ts';
import { isRegularFile, type ObjectStore, type TreeEntry } from './object-store.ts';
import { blobIds, compareTrees, joinRenames, type TreeChange } from './tree-changes.ts';

/** The two ends of a change: the commit where its history starts, and the tree or commit that it leads to. */
interface ChangeEnds {
  readonly objects: ObjectStore;
  readonly base: string;
  readonly head: string;
}

const MAX_LOG_BYTES = 8 * 1024 * 1024;
/** The total size of the versions that one call compares. */
const MAX_COMPARED_BYTES = 48 * 1024 * 1024;
const MAX_RENAME_CANDIDATES = 50;

/** A log that needs no blobs, so that a partial clone can give it. A merge is listed where it differs from all parents. */
const RAW_LOG = ['log', '-z', '--raw', '-c', '--root', '--no-renames', '--no-abbrev', '--date-order'];
const LOG_FORMAT = '--format=%H%n%P%n%ct%n%an%n%cn%n%B';

export function openHistory(
  open: () => Promise<HistoryStore>,
  { objects, base, head }: ChangeEnds,
  maxFileBytes: number,
  signal: AbortSignal,
): CommitHistory {
  return {
    blobOf: async (path) => (await objects.listTree(head, [path])).get(path)?.id ?? null,
    async reader(effort): Promise<HistoryReader> {
      try {
        return new GitHistoryReader(await open(), base, effort, maxFileBytes, signal);
      } catch (error) {
        if (error instanceof ServiceError) return UNAVAILABLE;
        throw error;
      }
    },
  };
}

/** Stands in where there is no room for a store, since the review can do without history. */
const UNAVAILABLE: HistoryReader = {
  log: async () => ({ revisions: [], cut: 'unavailable' }),
  compare: async (pairs) => pairs.map(() => 'unavailable'),
  read: async () => new Map(),
  earlierName: async () => 'unavailable',
};

class GitHistoryReader implements HistoryReader {
  readonly #store: HistoryStore;
  readonly #base: string;
  readonly #commits: number;
  readonly #maxFileBytes: number;
  readonly #runSignal: AbortSignal;
  readonly #limits: FetchLimits;
  readonly #git: Git;

  constructor(store: HistoryStore, base: string, effort: HistoryEffort, maxFileBytes: number, runSignal: AbortSignal) {
    const signal = AbortSignal.any([runSignal, AbortSignal.timeout(effort.seconds * 1000)]);
    this.#store = store;
    this.#base = base;
    this.#commits = effort.commits;
    this.#maxFileBytes = maxFileBytes;
    this.#runSignal = runSignal;
    this.#limits = { signal, budgetShare: effort.budgetShare };
    this.#git = store.objects.git.with({ signal });
  }

  async log(paths: readonly string[], maxCommits: number, from = this.#base): Promise<HistoryLog> {
    const log = await this.#orCut(async () => {
      const unfetched = await this.#store.deepen(this.#base, this.#commits, this.#limits);
      // Git would go through all of history for a file that seldom changes, so it is given a date to stop at.
      const oldest = (await recentCommits(this.#git, this.#base, this.#commits + 1))[this.#commits];
      const bounds = [`--max-count=${maxCommits}`, ...(oldest ? [`--max-age=${oldest.time}`] : [])];
      const { exitCode, stdout, truncated } = await this.#git.attempt(
        [...RAW_LOG, LOG_FORMAT, ...bounds, from, '--', ...paths],
        { maxOutputBytes: MAX_LOG_BYTES },
      );
      const all = parseLog(nulFields(stdout)).filter(({ path }) => paths.includes(path));
      const edges = await this.#edgesAmong(all);
      const revisions = all.filter(({ commit }) => !edges.has(commit.id));
      if (exitCode !== 0 && !truncated) return { revisions, cut: 'unavailable' as const };
      if (edges.size > 0) return { revisions, cut: unfetched ?? 'depth' };
      const isFull = truncated || new Set(all.map(({ commit }) => commit)).size >= maxCommits;
      return { revisions, cut: oldest || isFull ? ('depth' as const) : null };
    });
    return typeof log === 'string' ? { revisions: [], cut: log } : log;
  }

  async compare(pairs: readonly BlobPair[]): Promise<Array<readonly Hunk[] | HistoryCut>> {
    const compared = await this.#orCut(async () => {
      const files = pairs.map(
        ({ from, to }): TreeChange => ({ path: '', oldPath: '', old: entry(from), new: entry(to) }),
      );
      const { sizes, cut } = await this.#store.obtain(files.flatMap(blobIds), this.#limits);
      const bytesOf = (file: TreeChange): number => sumBy(blobIds(file), (id) => sizes.get(id) ?? 0);
      const small = files.filter((file) => this.#isReadable(file, sizes));
      const chosen = thoseThatFit(small, MAX_COMPARED_BYTES, bytesOf);
      const hunks = await diffHunks(this.#store.objects, chosen, ['--unified=0', '--ignore-all-space', '--text']);
      const byFile = new Map(chosen.map((file, index) => [file, hunks[index]]));
      const whyNot = (file: TreeChange): HistoryCut =>
        blobIds(file).every((id) => sizes.has(id)) ? 'depth' : (cut ?? 'unavailable');
      return files.map((file) => byFile.get(file) ?? whyNot(file));
    });
    return typeof compared === 'string' ? pairs.map(() => compared) : compared;
  }

  read(blobs: readonly string[]): Promise<Map<string, Uint8Array>> {
    return this.#store.objects.read(blobs);
  }

  earlierName({ commit, path }: Revision): Promise<EarlierName | HistoryCut | null> {
    return this.#orCut(async () => {
      const { objects } = this.#store;
      const parent = commit.firstParent;
      const changes = parent ? await compareTrees(objects, parent, commit.id) : [];
      const added = changes.find((file) => file.path === path);
      const deleted = changes.filter((file) => !file.new && file.old && isRegularFile(file.old));
      if (!parent || !added || deleted.length === 0) return null;

      const likeliest = deleted.toSorted((a, b) => likeness(b, added) - likeness(a, added));
      const same = likeliest.find((file) => file.old?.id === added.new?.id);
      if (same?.old) return { path: same.path, blob: same.old.id, commit: parent };
      const files = [added, ...likeliest.slice(0, MAX_RENAME_CANDIDATES)];
      const { sizes, cut } = await this.#store.obtain(files.flatMap(blobIds), this.#limits);
      const readable = files.filter((file) => this.#isReadable(file, sizes));
      const renamed = (await joinRenames(objects, readable)).find((file) => file.path === path);
      if (renamed?.old) return { path: renamed.oldPath, blob: renamed.old.id, commit: parent };
      return cut ?? (deleted.length > MAX_RENAME_CANDIDATES ? 'depth' : null);
    });
  }

  #isReadable(file: TreeChange, sizes: ReadonlyMap<string, number>): boolean {
    return blobIds(file).every((id) => (sizes.get(id) ?? Infinity) <= this.#maxFileBytes);
  }

  /** The commits whose parents a shallow clone lacks. Git shows them as adding every file, which they did not. */
  async #edgesAmong(revisions: readonly Revision[]): Promise<Set<string>> {
    const rootless = revisions.filter(({ commit }) => commit.firstParent === null);
    // Only the object itself tells such a commit from the project's first.
    const commits = await this.#store.objects.read(rootless.map(({ commit }) => commit.id));
    return new Set([...commits].filter(([, bytes]) => /^tree \w+\nparent /.test(bytes.toString())).map(([id]) => id));
  }

  /** History is an extra, so that running out of time or a failure of git must not fail the review. */
  async #orCut<Result>(work: () => Promise<Result>): Promise<Result | HistoryCut> {
    try {
      this.#limits.signal.throwIfAborted();
      return await work();
    } catch (error) {
      this.#runSignal.throwIfAborted();
      if (this.#limits.signal.aborted) return 'time';
      if (error instanceof ServiceError) return 'unavailable';
      throw error;
    }
  }
}

function entry(id: string | null): TreeEntry | null {
  return id === null ? null : { mode: '100644', id };
}

/** How alike two paths are: by the file's name first, then by its folder and its type. */
function likeness(a: TreeChange, b: TreeChange): number {
  const [one, other] = [posix.parse(a.path), posix.parse(b.path)];
  return 4 * Number(one.name === other.name) + 2 * Number(one.dir === other.dir) + Number(one.ext === other.ext);
}

/** Reads `RAW_LOG`: each commit is one field, followed by two for each of its files. */
function parseLog(fields: readonly string[]): Revision[] {
  const revisions: Revision[] = [];
  let commit: PastCommit | null = null;
  for (let at = 0; at < fields.length; at++) {
    const field = (fields[at] ?? '').trimStart();
    const colons = /^:+/.exec(field)?.[0].length;
    if (!colons) {
      if (field !== '') commit = parseCommit(field);
      continue;
    }
    // One colon for each parent; then the modes and the blobs, the commit's own last.
    const words = field.slice(colons).split(' ');
    const blobs = words
      .slice(0, colons + 1)
      .map((mode, side) => (mode.startsWith('100') ? words[colons + 1 + side] : null));
    const path = fields[++at];
    if (!commit || path === undefined) continue;
    const parents = [...new Set(blobs.slice(0, -1).flatMap((id) => id ?? []))];
    revisions.push({ commit, path, blob: blobs.at(-1) ?? null, parents });
  }
  return revisions;
}

function parseCommit(field: string): PastCommit {
  const [id = '', parents = '', time, author = '', committer = '', ...message] = field.split('\n');
  // A commit may claim any date, also one that is none.
  const date = new Date(Number(time) * 1000).toJSON()?.split('T')[0] ?? '';
  return {
    id,
    firstParent: parents.split(' ')[0] || null,
    date,
    message: message.join('\n').trim(),
    people: [author, committer],
  };
}
