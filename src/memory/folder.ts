import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, realpath, rename, rm, rmdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { writeWhole } from '../core/file-io.ts';
import { sha256, splitLines } from '../core/text.ts';
import { type Checkout, resolveCommit } from '../git/checkout.ts';
import { currentBranch } from '../git/local-change.ts';

// What is remembered lies in `reviews/REPOSITORY/BRANCH/` of the cache, both named by hashes, since a branch's name may
// be no name for a file. Each file is whole in itself and replaced at once, so runs need no lock: of two reviews the
// later stands, and a dismissal, which has a file of its own, is never lost to a review that began before it.

const MAX_AGE_MS = 30 * 24 * 60 * 60 * 1000;
const PREFIXES = { review: 'review-', dismissal: 'dismissed-' };
type Kind = keyof typeof PREFIXES;

export class BranchFolder {
  readonly path: string;

  private constructor(path: string) {
    this.path = path;
  }

  /** The folder of the checked-out branch, which follows it through a rename. */
  static async of(cacheDir: string, checkout: Checkout, branch: string | null): Promise<BranchFolder> {
    const repository = await repositoryFolder(cacheDir, checkout);
    // A branch is in one work tree at a time, but each work tree has a HEAD of its own to detach.
    if (branch === null)
      return new BranchFolder(join(repository, hashOf('HEAD', await realpath(checkout.gitDirectory))));
    const path = join(repository, hashOf(branch));
    if (existsSync(repository) && !existsSync(path)) {
      for (const name of await formerNames(checkout, branch)) {
        const former = join(repository, hashOf(name));
        if (!existsSync(former) || (await resolveCommit(checkout.git, `refs/heads/${name}`))) continue;
        await rename(former, path).catch(() => {});
        break;
      }
    }
    return new BranchFolder(path);
  }

  /** The folders that there are of a named branch, of the checked-out one, and of those that end in a commit. */
  static async at(cacheDir: string, checkout: Checkout, name: string | null, commit: string): Promise<BranchFolder[]> {
    if (!existsSync(await repositoryFolder(cacheDir, checkout))) return [];
    const args = ['for-each-ref', `--points-at=${commit}`, '--format=%(refname:lstrip=2)', 'refs/heads/'];
    const [ending, ours] = await Promise.all([checkout.git.text(args), currentBranch(checkout)]);
    const names = new Set([name, ours, ...splitLines(ending)]);
    const folders = await Promise.all([...names].map((each) => BranchFolder.of(cacheDir, checkout, each)));
    return folders.filter(({ path }) => existsSync(path));
  }

  read(kind: Kind, key: string): Promise<string | null> {
    return readFile(this.#file(kind, key), 'utf8').catch(() => null);
  }

  /** The texts of all files of a kind, the latest first. */
  async readAll(kind: Kind): Promise<string[]> {
    const names = (await namesIn(this.path)).filter((name) => name.startsWith(PREFIXES[kind]));
    const read = async (path: string): Promise<{ text: string; time: number }> => ({
      text: await readFile(path, 'utf8'),
      time: (await stat(path)).mtimeMs,
    });
    const files = await Promise.all(names.map((name) => read(join(this.path, name)).catch(() => [])));
    return files
      .flat()
      .sort((a, b) => b.time - a.time)
      .map(({ text }) => text);
  }

  async write(kind: Kind, key: string, value: object): Promise<void> {
    await mkdir(this.path, { recursive: true, mode: 0o700 });
    await writeWhole(this.#file(kind, key), JSON.stringify(value), { mode: 0o600 });
  }

  remove(kind: Kind, key: string): Promise<void> {
    return rm(this.#file(kind, key), { force: true });
  }

  #file(kind: Kind, key: string): string {
    return join(this.path, `${PREFIXES[kind]}${hashOf(key)}.json`);
  }
}

/** Removes the branches that have not been reviewed for a month, and on the others, such reviews. It never fails. */
export async function removeOld(cacheDir: string): Promise<void> {
  const within = async (folder: string): Promise<string[]> => (await namesIn(folder)).map((it) => join(folder, it));
  const removeIfOld = async (path: string): Promise<void> => {
    if (Date.now() - (await stat(path)).mtimeMs > MAX_AGE_MS) await rm(path, { recursive: true });
  };
  const sweepBranch = async (branch: string): Promise<void> => {
    await removeIfOld(branch);
    const names = (await namesIn(branch)).filter((name) => !name.startsWith(PREFIXES.dismissal));
    await Promise.allSettled(names.map((name) => removeIfOld(join(branch, name))));
  };
  for (const repository of await within(join(cacheDir, 'reviews'))) {
    await Promise.allSettled((await within(repository)).map(sweepBranch));
    await rmdir(repository).catch(() => {});
  }
}

/** All work trees of a repository share one folder. */
async function repositoryFolder(cacheDir: string, { commonDirectory }: Checkout): Promise<string> {
  return join(cacheDir, 'reviews', hashOf(await realpath(commonDirectory)));
}

/** A branch's earlier names, the latest first, as its reflog tells them. */
async function formerNames({ git }: Checkout, branch: string): Promise<string[]> {
  const args = ['log', '--walk-reflogs', '--no-show-signature', '--format=%gs', `refs/heads/${branch}`, '--'];
  const log = (await git.attempt(args)).stdout.toString();
  return Array.from(log.matchAll(/^Branch: renamed refs\/heads\/(\S+) to /gim), ([, name = '']) => name);
}

function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch(() => []);
}

function hashOf(...names: readonly string[]): string {
  return sha256(...names).slice(0, 24);
}
