import type { Settings } from '../config/settings.ts';
import type { Change, ChangedFile } from '../core/change.ts';
import { remember } from '../core/collections.ts';
import { ServiceError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { CodeRoot, OpenChange, Snapshot } from '../core/snapshot.ts';
import { splitLines } from '../core/text.ts';
import type { Network } from '../http/network.ts';
import { attributeReader } from './attributes.ts';
import { readChangedFiles } from './changed-files.ts';
import { type Checkout, findCheckout, mergeBase, readShallow, remoteUrls } from './checkout.ts';
import { markCiphertext } from './ciphertext.ts';
import { findCodeRoots, type RootSources, type SubmoduleFetch, sameOriginSubmodules } from './code-roots.ts';
import { FetchBudget } from './fetch-budget.ts';
import { openHistory } from './history.ts';
import { HistoryStore } from './history-store.ts';
import { compareWithReplay, type PatchRange } from './increment.ts';
import { type ChangeLimits, limitsFor, type SettingsFor } from './limits.ts';
import { fetchSnapshot } from './links.ts';
import { DEPTHS, Mirror } from './mirror.ts';
import { type Closable, closeAll } from './object-store.ts';
import { findOwnBase } from './own-base.ts';
import { addressFor, type GitRemote } from './remote.ts';
import { compareTrees, type TreeChange } from './tree-changes.ts';
import { TreeSnapshot } from './tree-snapshot.ts';

interface PullRequestCommits {
  readonly head: string;
  readonly mergeBase: string | null;
  readonly title: string;
  readonly description: string;
}

/** A pull request's change, without the edits that its target branch already holds. */
export interface OpenPatch extends OpenChange {
  readonly range: PatchRange;
  /** The forge's diff, from the merge base, which has those edits too. */
  readonly forgeDiff: readonly ChangedFile[];
}

/** A pull request's code, read from the CI job's checkout where there is one and from the cache otherwise. */
export interface PullRequestRepository {
  readonly remote: GitRemote;
  /** The tip of the target branch. */
  target(): Promise<{ readonly commit: string; readonly files: Snapshot }>;
  /**
   * The whole patch. Throws a `UsageError` past the limits on files and lines, toward which files that match `ignore`
   * do not count, here or in later increments. `settingsFor` gives the target branch's `ignore` and `encodings`.
   */
  openChange(commits: PullRequestCommits, settingsFor?: SettingsFor): Promise<OpenPatch>;
  /**
   * What is new in today's patch: the diff from the earlier patch, replayed on today's base, to today's head. Its new
   * side is today's head, and it holds nothing that came from upstream. Null when the earlier commits are gone.
   */
  increment(earlier: PatchRange, today: PatchRange): Promise<ChangedFile[] | null>;
  close(): Promise<void>;
}

export interface PullRequestLocation {
  readonly remote: GitRemote;
  readonly targetBranch: string;
  /** A folder that may or may not be a clone of this project. */
  readonly checkout: string | null;
  /** The forge's code search: paths that hold the term, or null where it has none. */
  readonly searchCode?: (term: string) => Promise<string[] | null>;
}

export async function openPullRequestRepository(
  where: PullRequestLocation,
  settings: Settings,
  network: Network,
  scope: RunScope,
): Promise<PullRequestRepository> {
  const { remote } = where;
  const context = { settings, network, scope };
  const checkout = await projectCheckout(where, scope);
  const mirror = await Mirror.open(remote, checkout, context);
  const { store } = mirror;
  const opened: Closable[] = [mirror];
  const targetRef = `refs/heads/${where.targetBranch}`;
  if (remote.renameSimilarity) store.renameSimilarity = remote.renameSimilarity;
  const history = new PullRequestHistory(mirror, remote, targetRef);
  const budget = new FetchBudget(mirror);
  let limits: ChangeLimits = settings;

  const target = once(async () => {
    const commit = await mirror.fetchTip(targetRef);
    const files = new TreeSnapshot(store, commit, settings.maxFileBytes, budget.fetcherFor([]));
    return { commit, files, attributes: attributeReader(store, files) };
  });

  const ownBases = new Map<string, Promise<string>>();
  function ownBase({ base, head, target: tip = base }: PatchRange): Promise<string> {
    const deepen = (commit: string, depth: number): Promise<boolean> => history.deepenBranch(commit, depth);
    return remember(ownBases, base + head + tip, async () =>
      findOwnBase({ store, attributes: (await target()).attributes, limits, deepen }, { base, head, target: tip }),
    );
  }

  /** Reads what may be two patches in one, each within the limits. */
  async function readDouble(changes: readonly TreeChange[]): Promise<ChangedFile[]> {
    const doubled = { ...limits, maxFiles: limits.maxFiles * 2, maxChangedLines: limits.maxChangedLines * 2 };
    return markCiphertext(await readChangedFiles(store, changes, (await target()).attributes, doubled));
  }

  async function findRoots(head: TreeSnapshot, rules: Snapshot, change: Change): Promise<CodeRoot[]> {
    // The addresses are the target branch's: a pull request's own could aim the token at any other repository.
    const urls = once(() => sameOriginSubmodules(store.git, rules, remote.url));
    const sources: RootSources = {
      root: checkout?.root ?? null,
      opened,
      async fetch(path): Promise<SubmoduleFetch | null> {
        const url = (await urls()).get(path);
        return url ? (commit) => fetchSnapshot(addressFor(url, remote), commit, context, opened) : null;
      },
    };
    return findCodeRoots(head, change, sources, settings, scope);
  }

  return {
    remote,
    target,
    async openChange({ head, mergeBase, title, description }, settingsFor): Promise<OpenPatch> {
      const { commit, files: rules, attributes } = await target();
      const base = await history.obtain(head, mergeBase, commit);
      const found = await compareTrees(store, base, head);
      limits = await limitsFor(found, settings, settingsFor);
      const start = await ownBase({ base, head, target: commit });
      const range = start === base ? { base, head } : { base, head, target: commit };
      const own = range.target ? await compareTrees(store, start, head) : found;
      const files = markCiphertext(await readChangedFiles(store, own, attributes, limits));
      const forgeDiff = range.target ? await readDouble(found) : files;
      const ownPaths = new Set(files.flatMap(({ path, oldPath }) => [path, oldPath]));
      const alreadyInTarget = forgeDiff.map(({ path }) => path).filter((path) => !ownPaths.has(path));
      const change = { base, head, title, description, files, alreadyInTarget };
      const paths = files.map(({ path }) => path);
      const fetcher = budget.fetcherFor(paths, where.searchCode);
      const snapshot = new TreeSnapshot(store, head, settings.maxFileBytes, fetcher);
      const roots = once(() => findRoots(snapshot, rules, change));
      const past = once(async () => {
        const deeper = await HistoryStore.overMirror(mirror, remote, { base, targetRef }, budget);
        opened.push(deeper.objects);
        return deeper;
      });
      const earlier = openHistory(past, { objects: store, base, head }, settings.maxFileBytes, scope.signal);
      const source = { change, head: snapshot, rules, attributes, history: earlier, roots, close: async () => {} };
      return { ...source, range, forgeDiff };
    },
    async increment(earlier, today): Promise<ChangedFile[] | null> {
      if (earlier.base === today.base && earlier.head === today.head && earlier.target === today.target) return [];
      await history.obtain(today.head, today.base, (await target()).commit);
      if (!(await mirror.obtainCommits([earlier.base, earlier.head, earlier.target ?? earlier.base]))) return null;
      // What the target has taken in since would conflict with itself in the replay, and bring its neighbours back.
      const [from, to] = await Promise.all([
        ownBase({ ...earlier, target: earlier.target ?? today.target ?? today.base }),
        ownBase(today),
      ]);
      const patches = [
        { base: from, head: earlier.head },
        { base: to, head: today.head },
      ] as const;
      return readDouble(await compareWithReplay(store, ...patches, settings.maxFileBytes));
    },
    close: () => closeAll(opened),
  };
}

async function projectCheckout(
  { checkout: folder, remote }: PullRequestLocation,
  scope: RunScope,
): Promise<Checkout | null> {
  const checkout = folder === null ? null : await findCheckout(folder, scope).catch(() => null);
  if (!checkout) return null;
  const names = [remote.url, remote.headRef.url].map(projectName);
  const isOurs = remoteUrls(checkout).some((url) => names.includes(projectName(url)));
  const hasAllTrees = [...checkout.config].every(
    ([key, filter]) => !key.endsWith('.partialclonefilter') || filter.startsWith('blob:'),
  );
  return isOurs && hasAllTrees ? checkout : null;
}

/** A project's owner and name, without the host, because a runner may clone by SSH or from an internal host. */
function projectName(url: string): string {
  const parts = url
    .toLowerCase()
    .replace(/(\.git)?\/*$/, '')
    .split(/[/:]/);
  return parts
    .filter((part) => part !== '_git')
    .slice(-2)
    .join('/');
}

/** From this depth on, a merge base is trusted: in a history full of merges, some side branch is always cut off. */
const TRUSTED_DEPTH = 1024;

/** Gets a pull request's commits by id where the server allows it, and otherwise through its refs. */
class PullRequestHistory {
  readonly #mirror: Mirror;
  readonly #remote: GitRemote;
  readonly #targetRef: string;

  constructor(mirror: Mirror, remote: GitRemote, targetRef: string) {
    this.#mirror = mirror;
    this.#remote = remote;
    this.#targetRef = targetRef;
    mirror.sources.push({ address: addressFor(remote.headRef.url, remote), ref: remote.headRef.ref });
  }

  /** Returns the merge base, with it and the head at hand. */
  async obtain(head: string, knownBase: string | null, target: string): Promise<string> {
    if (knownBase !== null && (await this.#mirror.obtainCommits([head, knownBase]))) return knownBase;
    const hasHead = await this.#mirror.obtainCommits([head]);
    for (const depth of [0, ...DEPTHS]) {
      if (depth > 0) await this.#deepen(head, depth);
      const base = knownBase ?? (await this.#certainMergeBase(head, target, depth));
      if (base !== null && (await this.#mirror.hasCommits([head, base]))) return base;
      if (depth > 0 && !hasHead && !(await this.#mirror.hasCommits([head]))) {
        throw new ServiceError(`${this.#remote.url} does not have commit ${head}. If it was just pushed, run again.`);
      }
    }
    if (knownBase !== null) return this.obtain(head, null, target);
    throw new ServiceError(`The pull request shares no history with ${this.#targetRef}. Rebase it on that branch.`);
  }

  /** Fetches the commits behind a head, through the pull request's ref where the server sends none by id. */
  async deepenBranch(head: string, depth: number): Promise<boolean> {
    const { url, ref } = this.#remote.headRef;
    const mirror = this.#mirror;
    if (mirror.checkout?.shallow.length === 0) return true;
    return (
      (await mirror.fetchHistory([head], depth)) || mirror.fetchHistory([ref], depth, addressFor(url, this.#remote))
    );
  }

  async #deepen(head: string, depth: number): Promise<void> {
    if (await this.#mirror.fetchHistory([this.#targetRef, head], depth)) return;
    const { url, ref } = this.#remote.headRef;
    await this.#mirror.fetchHistory([this.#targetRef], depth);
    await this.#mirror.fetchHistory([ref], depth, addressFor(url, this.#remote));
  }

  /** The merge base; null if history is cut off between the commits, as the true one may lie behind the cut. */
  async #certainMergeBase(head: string, target: string, depth: number): Promise<string | null> {
    const { git, path } = this.#mirror.store;
    const base = await mergeBase(git, head, target);
    if (base === null || base === target || depth >= TRUSTED_DEPTH) return base;
    const cut = new Set(await readShallow(path));
    const between = splitLines(await git.text(['rev-list', `${head}...${target}`]));
    return between.some((commit) => cut.has(commit)) ? null : base;
  }
}
