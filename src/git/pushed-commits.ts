import { splitLines } from '../core/text.ts';
import { type Checkout, resolveCommit, USUAL_DEFAULT_BRANCHES } from './checkout.ts';
import { terminated } from './git.ts';
import { compareWithReplay } from './increment.ts';
import type { ObjectStore } from './object-store.ts';
import { treeWith } from './own-base.ts';

/** What git tells a pre-push hook. */
export interface Push {
  /** The remote's name, or the URL if the push names none. */
  readonly remote: string;
  readonly updates: readonly RefUpdate[];
}

export interface RefUpdate {
  /** As git names it: a full ref, `HEAD`, or the revision that was typed. */
  readonly localRef: string;
  /** The object that is pushed. All zeros for a deletion. */
  readonly local: string;
  readonly remoteRef: string;
  /** What the remote has there now. All zeros for a new ref; the clone may lack it. */
  readonly remote: string;
}

/** The commits that one ref brings to the remote. */
export interface PushedCommits {
  readonly checkout: Checkout;
  /** The local branch, else the name that the commits get on the remote. */
  readonly name: string;
  readonly head: string;
  readonly count: number;
  /** The latest commits behind them that are not pushed. A first push has none, and a merge may have several. */
  readonly bases: readonly string[];
}

const COMMITTER = { 'user.name': 'secondlook', 'user.email': 'secondlook@invalid' };

/** The new commits of each pushed ref. A commit that several refs bring belongs to the first, so it is read once. */
export async function findPushedCommits(checkout: Checkout, { remote, updates }: Push): Promise<PushedCommits[]> {
  const { git } = checkout;
  const commits = await commitsOf(
    checkout,
    updates.flatMap((update) => [update.local, update.remote]),
  );
  const known = [
    ...updates.flatMap((update) => commits.get(update.remote) ?? []),
    ...(await published(checkout, remote)),
  ];
  const newBehind = async (head: string): Promise<string[][]> => {
    const input = terminated([head, ...known.map((id) => `^${id}`)], '\n');
    return splitLines(await git.text(['rev-list', '--parents', '--stdin'], { input })).map((row) => row.split(' '));
  };

  const refs = [];
  for (const update of updates) {
    const head = commits.get(update.local);
    // The commits of notes hold no code.
    if (head === undefined || update.remoteRef.startsWith('refs/notes/') || known.includes(head)) continue;
    const size = (await newBehind(head)).length;
    if (size > 0) refs.push({ update, head, size, isTag: update.remoteRef.startsWith('refs/tags/') });
  }
  // A tag on a pushed branch then adds nothing, and the branches of a stack are read from the bottom up.
  refs.sort((a, b) => Number(a.isTag) - Number(b.isTag) || a.size - b.size);

  const pushed: PushedCommits[] = [];
  for (const { update, head } of refs) {
    const rows = await newBehind(head);
    if (rows.length === 0) continue;
    const own = new Set(rows.map(([id]) => id));
    const parents = [...new Set(rows.flatMap((row) => row.slice(1)))].filter((id) => !own.has(id));
    const bases =
      parents.length > 1 ? splitLines(await git.text(['merge-base', '--independent', ...parents])) : parents;
    pushed.push({ checkout, name: await nameOf(checkout, update), head, count: rows.length, bases });
    known.push(head);
  }
  return pushed;
}

/** The commit behind each revision. A deletion, a tag of a file and an object that the clone lacks have none. */
async function commitsOf({ git }: Checkout, revisions: readonly string[]): Promise<Map<string, string>> {
  const commits = new Map<string, string>();
  for (const revision of new Set(revisions)) {
    const id = /^0+$/.test(revision) ? null : await resolveCommit(git, revision);
    if (id) commits.set(revision, id);
  }
  return commits;
}

/**
 * What the remote had when it was last fetched, since asking it could ask for a password. Every remote's default branch
 * counts too: upstream's commits that reach a fork with the user's branch are not the user's change.
 */
async function published({ git, config }: Checkout, remote: string): Promise<string[]> {
  const remotes = [...config].flatMap(([key, url]) => {
    const name = /^remote\.(.+)\.(?:push)?url$/.exec(key)?.[1];
    return name === undefined ? [] : [{ place: `refs/remotes/${name}/`, isTarget: [name, url].includes(remote) }];
  });
  const listing = await git.text(['for-each-ref', '--format=%(refname) %(objectname)', 'refs/remotes/']);
  const tips = new Map(splitLines(listing).map((line) => [line.split(' ')[0] ?? '', line.split(' ')[1] ?? '']));
  return remotes.flatMap(({ place, isTarget }) =>
    isTarget
      ? [...tips].flatMap(([ref, id]) => (ref.startsWith(place) ? id : []))
      : ['HEAD', ...USUAL_DEFAULT_BRANCHES].flatMap((name) => tips.get(place + name) ?? []).slice(0, 1),
  );
}

async function nameOf({ git }: Checkout, { localRef, remoteRef }: RefUpdate): Promise<string> {
  const isHead = localRef === 'HEAD' || localRef === '@';
  const ref = isHead ? (await git.attempt(['symbolic-ref', '--quiet', 'HEAD'])).stdout.toString().trim() : localRef;
  return (ref.startsWith('refs/heads/') ? ref : remoteRef).replace(/^refs\/(heads|tags)\//, '');
}

/** The pushed commits as the range of a local review. */
export async function pushedRange(
  store: ObjectStore,
  pushed: PushedCommits,
  maxFileBytes: number,
): Promise<{ base: string | null; tip: string; head: string; branch: string }> {
  const { head, name } = pushed;
  return { base: await pushBase(store, pushed, maxFileBytes), tip: head, head, branch: name };
}

/**
 * The commit to compare the pushed head with; null for a first push. After a merge it is a commit in `store` that joins
 * the bases, so that neither side's code shows as new, and what the author did in the merge does.
 */
async function pushBase(
  store: ObjectStore,
  { bases, head }: PushedCommits,
  maxFileBytes: number,
): Promise<string | null> {
  const [first = null, ...others] = bases;
  if (first === null) return null;
  let base = first;
  for (const other of others) {
    const fork = (await store.git.attempt(['merge-base', base, other])).stdout.toString().trim();
    const earlier = { base: fork || (await store.writeTree([])), head: other };
    const changes = await compareWithReplay(store, earlier, { base, head }, maxFileBytes);
    const tree = await treeWith(
      store,
      head,
      changes.map((file) => ({ ...file, new: file.old })),
    );
    base = await store.git
      .with({ config: COMMITTER })
      .text(['commit-tree', '-p', base, '-p', other, '-m', 'Merge', tree]);
  }
  return base;
}
