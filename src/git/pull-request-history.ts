import { ServiceError } from '../core/errors.ts';
import { splitLines } from '../core/text.ts';
import { mergeBase, readShallow } from './checkout.ts';
import { DEPTHS, type Mirror } from './mirror.ts';
import { addressFor, type GitRemote } from './remote.ts';

/** In a history full of merges some side branch is always cut off, so from here on a base is taken as found. */
const TRUSTED_DEPTH = 1024;

/** Gets a pull request's commits by id where the server allows it, and otherwise through its refs. */
export class PullRequestHistory {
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

  async #deepen(head: string, depth: number): Promise<void> {
    if (await this.#mirror.fetchHistory([this.#targetRef, head], depth)) return;
    const { url, ref } = this.#remote.headRef;
    await this.#mirror.fetchHistory([this.#targetRef], depth);
    await this.#mirror.fetchHistory([ref], depth, addressFor(url, this.#remote));
  }

  /** Where history is cut off between the two commits, the true merge base may be hidden behind the cut. */
  async #certainMergeBase(head: string, target: string, depth: number): Promise<string | null> {
    const { git, path } = this.#mirror.store;
    const base = await mergeBase(git, head, target);
    if (base === null || base === target || depth >= TRUSTED_DEPTH) return base;
    const cut = new Set(await readShallow(path));
    const between = splitLines(await git.text(['rev-list', `${head}...${target}`]));
    return between.some((commit) => cut.has(commit)) ? null : base;
  }
}
