import { existsSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { ServiceError, UsageError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import { splitLines } from '../core/text.ts';
import { Git, gitErrorCause, nulFields, terminated } from './git.ts';
import { type AlternateObjects, ObjectStore } from './object-store.ts';
import { FETCH_FLAGS, PROTOCOLS } from './remote.ts';

/** A repository of the user's or of a CI job's, which we only ever read. */
export interface Checkout extends AlternateObjects {
  /** The top of the work tree; null in a bare repository. */
  readonly root: string | null;
  /** Git in that repository, for reading refs and settings. */
  readonly git: Git;
  readonly gitDirectory: string;
  readonly commonDirectory: string;
  /** Its settings, with the keys spelled as `git config --list` spells them. */
  readonly config: ReadonlyMap<string, string>;
}

export const USUAL_DEFAULT_BRANCHES = ['main', 'master', 'trunk', 'develop', 'development', 'default'];

/** The repository that `directory` lies in, if any. */
export async function findCheckout(directory: string, scope: RunScope): Promise<Checkout | null> {
  let folder = await realpath(resolve(scope.cwd, directory)).catch(() => null);
  for (; folder !== null; folder = dirname(folder) === folder ? null : dirname(folder)) {
    const checkout = await checkoutAt(folder, scope);
    if (checkout) return checkout;
  }
  return null;
}

/** The repository whose hook is running. After `git --git-dir`, only git's variables say which that is. */
export async function hookCheckout(scope: RunScope): Promise<Checkout | null> {
  const { GIT_DIR, GIT_WORK_TREE } = scope.env;
  if (!GIT_DIR) return findCheckout('.', scope);
  const named = await realpath(resolve(scope.cwd, GIT_DIR));
  if (GIT_WORK_TREE) return readCheckout(named, resolve(scope.cwd, GIT_WORK_TREE), scope);
  const here = await findCheckout('.', scope);
  if (here && (await realpath(here.gitDirectory)) === named) return here;
  return basename(named) === '.git' ? checkoutAt(dirname(named), scope) : readCheckout(named, null, scope);
}

/** Turns a path in the repository into one that leads to the file from the working folder. */
export async function pathsFromHere(checkout: Checkout | null, { cwd }: RunScope): Promise<(path: string) => string> {
  const here = await realpath(cwd);
  return (path) => (checkout?.root ? relative(here, join(checkout.root, path)) : path);
}

/** The repository whose top is exactly `folder`, if any. */
export async function checkoutAt(folder: string, scope: RunScope): Promise<Checkout | null> {
  const has = (name: string): boolean => existsSync(join(folder, name));
  if (has('.git')) return readCheckout(join(folder, '.git'), folder, scope);
  return ['HEAD', 'objects', 'refs'].every(has) ? readCheckout(folder, null, scope) : null;
}

async function readCheckout(dotGit: string, root: string | null, scope: RunScope): Promise<Checkout> {
  const cwd = root ?? dotGit;
  const git = Git.at(dotGit, cwd, scope).with({ userSettings: true });
  const [places, settings] = await Promise.all([
    git.attempt(['rev-parse', '--git-dir', '--git-common-dir', '--show-object-format']),
    git.attempt(['config', '--list', '-z']),
  ]);
  if (places.exitCode !== 0) {
    throw new UsageError(
      `Git cannot read the repository in ${cwd} (${gitErrorCause(places.stderr)}). Repair it first.`,
    );
  }
  const [gitDirectory = '', common = '', objectFormat = ''] = splitLines(places.stdout.toString());
  const commonDirectory = resolve(cwd, common);
  return {
    root,
    git,
    gitDirectory: resolve(cwd, gitDirectory),
    commonDirectory,
    objects: join(commonDirectory, 'objects'),
    objectFormat,
    shallow: await readShallow(commonDirectory),
    config: new Map(nulFields(settings.stdout).map(parseSetting)),
  };
}

export async function readShallow(gitDirectory: string): Promise<string[]> {
  return splitLines(await readFile(join(gitDirectory, 'shallow'), 'utf8').catch(() => ''));
}

/** One field of `git config --list -z`. A key with no value means true. */
export function parseSetting(field: string): [string, string] {
  const end = field.indexOf('\n');
  return end < 0 ? [field, 'true'] : [field.slice(0, end), field.slice(end + 1)];
}

/** The commit that a branch, tag or other revision names. */
export async function resolveCommit(git: Git, revision: string): Promise<string | null> {
  const args = ['rev-parse', '--quiet', '--verify', '--end-of-options', `${revision}^{commit}`];
  const id = (await git.attempt(args)).stdout.toString().trim();
  return /^[0-9a-f]+$/.test(id) ? id : null;
}

export async function mergeBase(git: Git, a: string, b: string): Promise<string | null> {
  return (await git.attempt(['merge-base', a, b])).stdout.toString().trim() || null;
}

export function remoteUrls({ config }: Checkout): string[] {
  return [...config].flatMap(([key, url]) => (/^remote\..+\.url$/.test(key) ? [url] : []));
}

/** The remote that pull requests go to: `origin`, else whichever there is. */
export function remoteUrl(checkout: Checkout): string | null {
  return checkout.config.get('remote.origin.url') ?? remoteUrls(checkout)[0] ?? null;
}

export interface NamedCommit {
  readonly name: string;
  readonly id: string;
}

export async function requireCommit(checkout: Checkout, flag: string, name: string): Promise<NamedCommit> {
  // A CI checkout often has a branch only under its remote's name.
  const id = (await resolveCommit(checkout.git, name)) ?? (await resolveCommit(checkout.git, `origin/${name}`));
  if (id) return { name, id };
  throw new UsageError(`${flag} ${name} is no branch, tag or commit here. Check the spelling, or git fetch it first.`);
}

/** A store over the checkout's objects. Blobs that a partial clone lacks come from its own remote, into the store. */
export async function borrowStore(checkout: Checkout, scope: RunScope): Promise<ObjectStore> {
  const store = await ObjectStore.create(checkout, scope);
  const [remote] = [...checkout.config].flatMap(([key, value]) =>
    value === 'true' ? (/^remote\.(.+)\.promisor$/.exec(key)?.[1] ?? []) : [],
  );
  if (remote === undefined) return store;
  const git = checkout.git.with({
    env: { GIT_OBJECT_DIRECTORY: join(store.path, 'objects'), GIT_ALLOW_PROTOCOL: PROTOCOLS },
    config: { 'fetch.negotiationAlgorithm': 'noop', 'fetch.prune': 'false', 'fetch.writeCommitGraph': 'false' },
  });
  store.fetchBlobs = async (ids, signal = scope.signal) => {
    const args = ['fetch', '--quiet', ...FETCH_FLAGS, '--filter=blob:none', '--', remote];
    const { exitCode, stderr } = await git.with({ signal }).attempt(args, { input: terminated(ids, '\n') });
    if (exitCode === 0) return;
    throw new ServiceError(
      `This partial clone lacks files, and ${remote} did not send them (${gitErrorCause(stderr)}).`,
    );
  };
  return store;
}
