import { readShallow } from '../../git/checkout.ts';
import { nulFields, terminated } from '../../git/git.ts';
import { DEPTHS, type Mirror } from '../../git/mirror.ts';

export interface Commit {
  readonly id: string;
  readonly parents: readonly string[];
  readonly committedAt: Date;
  readonly authoredAt: Date;
  readonly author: string;
  readonly message: string;
}

/** The depths that are fetched in turn, each in a round trip. The last is all of history. */
const HISTORY_DEPTHS = [256, 2048, 16_384, ...DEPTHS.slice(-1)];
/** How far before the first merge to fetch: the commits of a fast-forward are older than its merge. */
const MARGIN_MS = 60 * 24 * 60 * 60 * 1000;
const FIELDS = ['%H', '%P', '%ct', '%at', '%ae', '%B'];

/** The commits of one branch, as far back as they were fetched. */
export class BranchHistory {
  readonly tip: string;
  readonly commits: ReadonlyMap<string, Commit>;
  /** For each commit, the child by which it reached the tip. */
  readonly #children = new Map<string, Commit>();
  /** For each merge, the commits that it brought in. */
  readonly #brought = new Map<string, Commit[]>();

  private constructor(tip: string, commits: ReadonlyMap<string, Commit>) {
    this.tip = tip;
    this.commits = commits;
    // Oldest merge first, so that a commit belongs to the merge that first brought it in.
    const merges = this.#claimLine(tip, null);
    for (let merge = merges.pop(); merge; merge = merges.pop()) {
      const inner = merge.parents.slice(1).map((parent) => this.#claimLine(parent, merge));
      for (const each of inner.flat()) merges.push(each);
    }
  }

  /** Fetches commits and trees, but no blobs, back to before `since`. */
  static async fetch(mirror: Mirror, ref: string, since: Date): Promise<BranchHistory> {
    const tip = await mirror.fetchTip(ref);
    let commits = new Map<string, Commit>();
    for (const depth of HISTORY_DEPTHS) {
      await mirror.fetchHistory([ref], depth);
      commits = await readCommits(mirror, [tip]);
      const cuts = (await readShallow(mirror.store.path)).flatMap((id) => commits.get(id) ?? []);
      if (cuts.every(({ committedAt }) => +committedAt < +since - MARGIN_MS)) break;
    }
    return new BranchHistory(tip, commits);
  }

  childOf(id: string): Commit | undefined {
    return this.#children.get(id);
  }

  broughtBy(merge: Commit): readonly Commit[] {
    return this.#brought.get(merge.id) ?? [];
  }

  /** The commit, then its first parents. */
  *lineFrom(id: string): Generator<Commit> {
    for (let commit = this.commits.get(id); commit; commit = this.commits.get(commit.parents[0] ?? '')) yield commit;
  }

  /** Records a first-parent line as brought in by `merge`. Returns the merges on it, newest first. */
  #claimLine(start: string, merge: Commit | null): Commit[] {
    const line: Commit[] = [];
    for (const commit of this.lineFrom(start)) {
      if (this.#children.has(commit.id)) break;
      const child = line.at(-1) ?? merge;
      if (child) this.#children.set(commit.id, child);
      line.push(commit);
    }
    if (merge) this.#brought.set(merge.id, [...this.broughtBy(merge), ...line]);
    return line.filter(({ parents }) => parents.length > 1);
  }
}

/** The history of `tips`, as far as it has been fetched. */
export async function readCommits({ store }: Mirror, tips: readonly string[]): Promise<Map<string, Commit>> {
  const commits = new Map<string, Commit>();
  if (tips.length === 0) return commits;
  const args = ['log', '-z', '--stdin', `--format=${FIELDS.join('%n')}`];
  for (const entry of nulFields(await store.git.run(args, { input: terminated(tips, '\n') }))) {
    const [id = '', parents = '', committed, authored, author = '', ...message] = entry.split('\n');
    commits.set(id, {
      id,
      parents: parents.split(' ').filter(Boolean),
      committedAt: new Date(Number(committed) * 1000),
      authoredAt: new Date(Number(authored) * 1000),
      author,
      message: message.join('\n').trim(),
    });
  }
  return commits;
}

/** Fetches the commits in one request, unless the server has lost some. Returns those that came. */
export async function fetchCommits(mirror: Mirror, ids: readonly string[], depth: number): Promise<string[]> {
  if (ids.length === 0 || (await mirror.fetchHistory(ids, depth))) return [...ids];
  if (ids.length === 1) return [];
  const half = Math.ceil(ids.length / 2);
  const first = await fetchCommits(mirror, ids.slice(0, half), depth);
  return [...first, ...(await fetchCommits(mirror, ids.slice(half), depth))];
}
