import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathMatcher } from '../config/globs.ts';
import type { Committed, SettingsReader } from '../config/repository-layers.ts';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { OpenChange, Snapshot } from '../core/snapshot.ts';
import { splitLines } from '../core/text.ts';
import { attributeReader } from './attributes.ts';
import {
  borrowStore,
  type Checkout,
  findCheckout,
  mergeBase,
  type NamedCommit,
  requireCommit,
  resolveCommit,
  USUAL_DEFAULT_BRANCHES,
} from './checkout.ts';
import { findCodeRoots } from './code-roots.ts';
import { asDiskFailure, type Git } from './git.ts';
import { openHistory } from './history.ts';
import { HistoryStore } from './history-store.ts';
import { type ChangeAndTree, describeChange, type LocalRepository, readLocalFiles } from './local-files.ts';
import type { LocalPatch } from './local-patch.ts';
import { listPaths } from './names.ts';
import { type Closable, closeAll, ObjectStore } from './object-store.ts';
import { readPatchChange } from './patch-change.ts';
import { outsideOf, scopePatterns } from './path-scope.ts';
import { type PushedCommits, pushedRange } from './pushed-commits.ts';
import { compareTrees } from './tree-changes.ts';
import { TreeSnapshot } from './tree-snapshot.ts';
import { WorkTree } from './work-tree.ts';

export type LocalSelection =
  | { readonly kind: 'branch' }
  /** With no `base`, the range starts where its head left the default branch. */
  | { readonly kind: 'range'; readonly base: string | null; readonly head: string | null }
  | { readonly kind: 'staged' }
  | { readonly kind: 'push'; readonly pushed: PushedCommits }
  | { readonly kind: 'patch'; readonly bytes: Uint8Array };

export interface LocalChange extends OpenChange {
  /** What `openSettings` gave. */
  readonly reader: SettingsReader | undefined;
  /** The files on disk that git does not track. */
  readonly untracked: ReadonlySet<string>;
  /** Whether `head` holds the files on disk, as `rules` always does. */
  readonly isHeadOnDisk: boolean;
  /** What a later review can be compared with. Null for `--patch`. */
  readonly patch: LocalPatch | null;
}

/** The commits of a change. `head` is null when the change ends in the index or the work tree, on top of `tip`. */
interface CommitRange {
  readonly base: string | null;
  readonly tip: string | null;
  readonly head: string | null;
  readonly branch: string | null;
}

const MAX_COMMITS_DESCRIBED = 30;

/**
 * Opens a change in a local repository, or a patch. `openSettings` lets the repository say which files do not count
 * toward the limits, and how a patch is decoded.
 */
export async function openLocalChange(
  selection: LocalSelection & { readonly paths?: readonly string[] },
  directory: string,
  settings: Settings,
  scope: RunScope,
  openSettings?: (rules: Snapshot | null, committed: Committed) => SettingsReader,
): Promise<LocalChange> {
  const folder = resolve(scope.cwd, directory);
  if (!existsSync(folder)) throw new UsageError(`The folder ${folder} does not exist. Check the path after -C.`);
  const checkout = selection.kind === 'push' ? selection.pushed.checkout : await findCheckout(folder, scope);
  const store = await (checkout ? borrowStore(checkout, scope) : ObjectStore.create(null, scope));
  const opened: Closable[] = [store];
  const close = (): Promise<void> => closeAll(opened);
  try {
    const range = await (selection.kind === 'push'
      ? pushedRange(store, selection.pushed, settings.maxFileBytes)
      : findRange(selection, folder, checkout, store));
    // In a pre-commit hook, this names the index that is about to be committed.
    const indexFile = scope.env.GIT_INDEX_FILE ? resolve(scope.cwd, scope.env.GIT_INDEX_FILE) : undefined;
    const earlier = [...new Set([range.base, range.tip])].filter((commit) => commit !== null);
    const workTree = checkout?.root
      ? new WorkTree(store, checkout, checkout.root, settings, { indexFile, earlier })
      : null;
    const rules = workTree?.files ?? null;
    const trees = earlier.map((commit) => new TreeSnapshot(store, commit, settings.maxFileBytes));
    const reader = openSettings?.(rules, { trees, head: range.head === null ? null : (trees.at(-1) ?? null) });
    const paths = scopePatterns(selection.paths ?? [], folder, checkout?.root ?? null);
    const settingsFor: LocalRepository['settingsFor'] = async (reach) => {
      const { ignore, encodings } = (await reader?.settings(reach)) ?? settings;
      return { ignore: [...outsideOf(paths), ...ignore], encodings };
    };
    const repository = { store, workTree, attributes: attributeReader(store, rules), limits: settings, settingsFor };
    const { change, tree, compared } =
      selection.kind === 'patch'
        ? { ...(await readPatchChange(selection.bytes, repository)), compared: null }
        : await readRangeChange(range, selection.kind === 'staged', folder, repository);
    const touched = selection.kind === 'patch' ? [] : ((await workTree?.filters())?.touched ?? []);
    if (touched.length > 0) {
      const text = `Taken as unchanged, since git stores them encrypted and their size is the same: ${listPaths(touched.toSorted())}`;
      scope.progress({ kind: 'note', text });
    }
    const isAskedFor = paths.length > 0 ? pathMatcher(paths) : undefined;
    if (isAskedFor && change.files.length > 0 && !change.files.some(({ path }) => isAskedFor(path)))
      scope.progress({ kind: 'warning', text: `No changed file matches --path ${selection.paths?.join(', ')}.` });
    const stored = tree === null ? null : new TreeSnapshot(store, tree, settings.maxFileBytes);
    const roots = once(async () => {
      if (!stored || !checkout?.root) return [];
      return findCodeRoots(stored, change, { root: checkout.root, fetch: null, opened }, settings, scope);
    });
    const past = HistoryStore.ofClone(store, settings.fetchBudgetMb * 1_000_000);
    const ends = range.base !== null && tree !== null ? { objects: store, base: range.base, head: tree } : null;
    return {
      change,
      history: ends && openHistory(async () => past, ends, settings.maxFileBytes, scope.signal),
      head: stored && (workTree?.withoutEncrypted(stored) ?? stored),
      rules,
      reader,
      attributes: repository.attributes,
      isAskedFor,
      roots,
      close,
      untracked: (await workTree?.untracked()) ?? new Set(),
      isHeadOnDisk: selection.kind !== 'staged' && range.head === null,
      patch: checkout && compared && { ...compared, checkout, branch: range.branch, tip: range.tip, repository },
    };
  } catch (error) {
    await close();
    throw asDiskFailure(error);
  }
}

async function findRange(
  selection: LocalSelection,
  folder: string,
  checkout: Checkout | null,
  { git }: ObjectStore,
): Promise<CommitRange> {
  if (!checkout) {
    if (selection.kind === 'patch') return { base: null, tip: null, head: null, branch: null };
    throw new UsageError(`${folder} is not in a git repository. Run this in one, or name a pull request or --patch.`);
  }
  const named = selection.kind === 'range' && selection.head !== null ? selection.head : null;
  const [tip, branch, given] = await Promise.all([
    named === null
      ? resolveCommit(checkout.git, 'HEAD')
      : requireCommit(checkout, '--head', named).then(({ id }) => id),
    named === null || named === 'HEAD' ? currentBranch(checkout) : named.replace(/^refs\/heads\//, ''),
    selection.kind === 'range' && selection.base !== null ? requireCommit(checkout, '--base', selection.base) : null,
  ]);
  let base = tip;
  const isFromFork = selection.kind === 'branch' || (selection.kind === 'range' && !given);
  if (isFromFork && tip) base = await forkPoint(git, checkout, branch, tip);
  if (given) base = await requireMergeBase(git, checkout, given, tip ?? given.id);
  return { base, tip, head: named === null ? null : tip, branch };
}

async function readRangeChange(
  { base, tip, head, branch }: CommitRange,
  isStaged: boolean,
  folder: string,
  repository: LocalRepository,
): Promise<ChangeAndTree & { readonly compared: Pick<LocalPatch, 'base' | 'tree' | 'edits'> }> {
  const { store, workTree } = repository;
  const tree = head ?? (await (isStaged ? workTree?.stagedTree() : workTree?.currentTree()));
  if (!tree) throw new UsageError(`${folder} is a bare repository. Name the change with --head.`);
  const start = base ?? (await store.writeTree([]));
  const [found, messages] = await Promise.all([compareTrees(store, start, tree), commitMessages(store.git, base, tip)]);
  const files = await readLocalFiles(found, repository);
  return {
    change: { base, head, ...describeChange(branch ?? '', messages), files },
    tree,
    compared: { base: start, tree, edits: found },
  };
}

async function requireMergeBase(git: Git, checkout: Checkout, base: NamedCommit, head: string): Promise<string> {
  const found = base.id === head ? head : await mergeBase(git, base.id, head);
  if (found) return found;
  throw new UsageError(
    checkout.shallow.length > 0
      ? `This shallow clone lacks the commit where the change left ${base.name}. Run git fetch --unshallow first.`
      : `The change shares no history with ${base.name}. Name another branch with --base.`,
  );
}

export async function currentBranch(checkout: Checkout): Promise<string | null> {
  const { stdout } = await checkout.git.attempt(['symbolic-ref', '--quiet', 'HEAD']);
  return /^refs\/heads\/(.+)/.exec(stdout.toString())?.[1] ?? null;
}

/** Where this branch left the default branch; on the default branch itself, where unpushed work begins. */
async function forkPoint(git: Git, checkout: Checkout, branch: string | null, head: string): Promise<string> {
  const [first, ...others] = await defaultBranchTips(checkout, branch);
  if (!first) return head;
  if (others.every(({ id }) => id === first.id)) return requireMergeBase(git, checkout, first, head);
  // Given several, git takes the latest fork point, so a stale copy of the default branch adds nothing to the change.
  const { stdout } = await git.attempt(['merge-base', head, first.id, ...others.map(({ id }) => id)]);
  return stdout.toString().trim() || requireMergeBase(git, checkout, first, head);
}

/** The default branch as each usual remote has it, and the local one unless it is checked out. */
async function defaultBranchTips(checkout: Checkout, branch: string | null): Promise<NamedCommit[]> {
  const remotes = [...new Set(['origin', 'upstream', checkout.config.get(`branch.${branch}.remote`) ?? 'origin'])];
  const places = [...remotes.map((remote) => `refs/remotes/${remote}/`), 'refs/heads/'];
  const listing = await checkout.git.text(['for-each-ref', '--format=%(refname) %(objectname) %(symref)', ...places]);
  const refs = new Map(splitLines(listing).map((line) => [line.split(' ')[0], line.split(' ').slice(1)]));
  const declared = places.flatMap((place) => refs.get(`${place}HEAD`)?.[1]?.slice(place.length) || []);
  const candidates = [...declared, ...USUAL_DEFAULT_BRANCHES, checkout.config.get('init.defaultbranch')];
  const name = candidates.find((candidate) => places.some((place) => refs.has(place + candidate)));
  const isOnlyBranch = [...refs.keys()].every((ref) => places.some((place) => ref === place + branch));
  const isAlone = isOnlyBranch && checkout.shallow.length === 0;
  if (name === undefined && !isAlone) {
    throw new UsageError('Cannot tell which branch is the default one. Fetch it if need be, and name it with --base.');
  }
  return places.flatMap((place) => {
    const ref = place + (name ?? branch);
    const id = refs.get(ref)?.[0];
    return id && ref !== `refs/heads/${branch}` ? [{ name: ref.replace(/^refs\/\w+\//, ''), id }] : [];
  });
}

/** The messages of the change's commits, oldest first. */
async function commitMessages(git: Git, base: string | null, head: string | null): Promise<string[]> {
  if (base === null || head === null || base === head) return [];
  const args = ['log', '-z', '--no-merges', '--reverse', `--max-count=${MAX_COMMITS_DESCRIBED}`, '--format=%B'];
  const messages = (await git.text([...args, `${base}..${head}`])).split('\0');
  return messages.map((message) => message.trim()).filter(Boolean);
}
