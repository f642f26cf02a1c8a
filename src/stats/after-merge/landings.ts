import type { Mirror } from '../../git/mirror.ts';
import { type BranchHistory, type Commit, fetchCommits, readCommits } from './branch-history.ts';
import type { MergedChange } from './merged-change.ts';

/** How a pull request entered its branch: its patch is the difference from `before` to `commit`. */
export interface Landing {
  readonly change: MergedChange;
  readonly before: string;
  readonly commit: string;
  /** Every commit that a revert of it might name. */
  readonly ids: readonly string[];
}

interface Untraced {
  readonly change: MergedChange;
  readonly reason: string;
}

const MAX_COMMITS = 256;
/** A forge rebases all commits of a pull request within this time. */
const REBASE_MS = 5 * 60 * 1000;

/**
 * Works out how each pull request entered its branch. Forges name only the last commit, and not whether it is a merge,
 * a squash, a rebase or a fast-forward.
 */
export async function findLandings(
  mirror: Mirror,
  history: BranchHistory,
  changes: readonly MergedChange[],
): Promise<Array<Landing | Untraced>> {
  const lasts = new Map(changes.map((change) => [change, lastCommit(history, change)]));
  const others = new Set([...lasts.values()].flatMap((last) => last?.id ?? []));
  const doubtful = new Set(changes.filter((change) => mayBeRebased(history, change, lasts.get(change), others)));
  const heads = await fetchCommits(mirror, [...new Set([...doubtful].map(({ head }) => head))], MAX_COMMITS);
  const originals = await readCommits(mirror, heads);

  return changes.map((change) => {
    const last = lasts.get(change);
    if (!last) return { change, reason: `The merge is not in the history of ${change.targetBranch}.` };
    const landing = (commits: readonly Commit[], more: readonly Commit[] = []): Landing | Untraced => {
      const before = commits.at(-1)?.parents[0];
      if (before === undefined) return { change, reason: 'The merge has no parent.' };
      return { change, before, commit: last.id, ids: [change.head, ...[...commits, ...more].map(({ id }) => id)] };
    };
    if (last.id === change.head) {
      const forwarded = fastForwarded(history, change, others);
      return forwarded ?? { change, reason: 'Nothing tells where the fast-forward began.' };
    }
    if (!doubtful.has(change)) return landing([last], history.broughtBy(last));
    if (!originals.has(change.head)) return { change, reason: 'The server no longer has the original commits.' };
    return landing(rebased(history, last, ownCommits(originals, history, change)));
  });
}

function lastCommit(history: BranchHistory, { mergeCommit, head }: MergedChange): Commit | undefined {
  if (mergeCommit !== null) return history.commits.get(mergeCommit);
  const child = history.childOf(head);
  return child && child.parents[0] !== head ? child : history.commits.get(head);
}

/** False where the branch alone shows that the pull request is one commit, which spares fetching its own. */
function mayBeRebased(
  history: BranchHistory,
  { head, mergeBase }: MergedChange,
  last: Commit | undefined,
  others: ReadonlySet<string>,
): boolean {
  const parent = last?.parents.length === 1 ? history.commits.get(last.parents[0] ?? '') : undefined;
  if (!last || !parent || last.id === head || parent.id === mergeBase || others.has(parent.id)) return false;
  const isFresh = +last.committedAt === +last.authoredAt;
  return parent.parents.length === 1 && (!isFresh || +last.committedAt - +parent.committedAt <= REBASE_MS);
}

/** The pull request's original commits, from its head back to where it left the branch. */
function ownCommits(originals: ReadonlyMap<string, Commit>, history: BranchHistory, change: MergedChange): Commit[] {
  const own: Commit[] = [];
  let commit = originals.get(change.head);
  for (; commit && !history.commits.has(commit.id); commit = originals.get(commit.parents[0] ?? '')) own.push(commit);
  return own;
}

/**
 * The branch's copies of the commits, matched by author, date and subject. A squash matches none, or only the first.
 */
function rebased(history: BranchHistory, last: Commit, originals: readonly Commit[]): Commit[] {
  const signature = ({ author, authoredAt, message }: Commit): string =>
    `${author} ${+authoredAt} ${message.split('\n', 1)[0]}`;
  const unmatched = originals.map(signature);
  const commits: Commit[] = [];
  for (const commit of history.lineFrom(last.id)) {
    const match = unmatched.indexOf(signature(commit));
    // Some forges reword the last commit.
    if (match < 0 && commit !== last) break;
    if (match >= 0) unmatched.splice(match, 1);
    commits.push(commit);
  }
  return commits;
}

/** The landing of a fast-forward. Where the forge keeps no merge base, it is taken to start at the merge before it. */
function fastForwarded(history: BranchHistory, change: MergedChange, others: ReadonlySet<string>): Landing | null {
  const { head, mergeBase } = change;
  const knownBase = mergeBase !== null && mergeBase !== head && history.commits.has(mergeBase) ? mergeBase : null;
  const ids: string[] = [];
  for (const { id, parents } of history.lineFrom(head)) {
    ids.push(id);
    const before = parents.find((parent) => (knownBase === null ? others.has(parent) : parent === knownBase));
    if (before !== undefined) return { change, before, commit: head, ids };
    if (ids.length >= MAX_COMMITS) break;
  }
  return null;
}
