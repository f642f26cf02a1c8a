import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { ServiceError } from '../core/errors.ts';
import type { HistoryCut } from '../core/history.ts';
import { splitLines } from '../core/text.ts';
import { readShallow } from './checkout.ts';
import { type FetchAllowance, meterFetch } from './fetch-budget.ts';
import type { Git } from './git.ts';
import type { Mirror } from './mirror.ts';
import { ObjectStore } from './object-store.ts';
import { type FetchRequest, fetchInto, NotOnServerError, type RemoteAddress } from './remote.ts';

export interface FetchLimits {
  readonly signal: AbortSignal;
  readonly budgetShare: number;
}

/** Where the commits and blobs come from that a store lacks. */
interface HistorySupply {
  /** Null where no commits may be fetched, as in a local review. */
  readonly commits: ((tip: string, depth: number, signal: AbortSignal) => Promise<void>) | null;
  blobs(ids: readonly string[], signal: AbortSignal): Promise<void>;
}

/** The depths that may be fetched. The first is small, to learn what the project's history weighs. */
const DEPTH_STEPS = [16, 64, 256, 1024, 4096, 16_384];
/** Commits may take this share of the bytes that are left. The rest is for the files' versions. */
const COMMITS_SHARE = 0.7;
/** After this many fetches that ran out of time, no more look-ups wait for the server. */
const MAX_TIMEOUTS = 2;

/** The objects that history is read from. What they lack is fetched only as far as the budget goes. */
export class HistoryStore {
  readonly objects: ObjectStore;
  readonly #supply: HistorySupply;
  readonly #allowance: FetchAllowance;
  readonly #inTurn = pLimit(1);
  #spent = 0;
  /** How deep commits were fetched, and the bytes that each generation took in the last fetch. */
  #fetched = { depth: 0, bytesEach: 0 };
  /** A server that has failed is not asked again. */
  #hasFailed = false;
  #timeouts = 0;

  private constructor(objects: ObjectStore, supply: HistorySupply, allowance: FetchAllowance) {
    this.objects = objects;
    this.#supply = supply;
    this.#allowance = allowance;
  }

  /** For a local review: the commits that the clone has, and the blobs that a partial one can get. */
  static ofClone(objects: ObjectStore, total: number): HistoryStore {
    const supply = { commits: null, blobs: objects.fetchBlobs };
    return new HistoryStore(objects, supply, { total, spent: 0 });
  }

  /**
   * For a pull request: a store on top of the mirror's, which the caller closes. Having its own, it can fetch while
   * the search does, and never moves the shallow edges that merge bases and the cache rely on.
   */
  static async overMirror(
    mirror: Mirror,
    address: RemoteAddress,
    { base, targetRef }: { readonly base: string; readonly targetRef: string },
    allowance: FetchAllowance,
  ): Promise<HistoryStore> {
    const { store, checkout, context } = mirror;
    // The cache may hold any part of the base's history, and what is found must not depend on earlier runs.
    const shallow = [...new Set([...(await readShallow(store.path)), ...(checkout ? [] : [base])])];
    const alternate = { objects: join(store.path, 'objects'), objectFormat: store.objectFormat, shallow };
    const objects = await ObjectStore.create(alternate, context.scope, join(store.path, '..'));
    const fetch = (request: Omit<FetchRequest, 'blobless'>): Promise<void> =>
      fetchInto(objects, address, { ...request, blobless: true }, context.network, context.scope);
    const supply: HistorySupply = {
      blobs: (wants, signal) => fetch({ wants, depth: null, negotiate: false, signal }),
      async commits(tip, depth, signal): Promise<void> {
        const from = (name: string): Promise<void> =>
          fetch({ wants: [`+${name}:refs/history`], depth, negotiate: true, signal });
        await from(tip).catch((error: unknown) => {
          if (error instanceof NotOnServerError) return from(targetRef);
          throw error;
        });
      },
    };
    return new HistoryStore(objects, supply, allowance);
  }

  /** Fetches until `count` commits from `tip` are at hand, or all. Returns why it could not. */
  deepen(tip: string, count: number, limits: FetchLimits): Promise<HistoryCut | null> {
    return this.#inTurn(async () => {
      const { commits } = this.#supply;
      for (;;) {
        const edges = new Set(await readShallow(this.objects.path));
        if (edges.size === 0) return null;
        const held = await recentCommits(this.objects.git, tip, count);
        if (!held.some(({ id }) => edges.has(id))) return null;
        if (!commits) return 'shallow';
        if (held.length >= count) return null;

        const steps = this.#stepsToward(count, held.length);
        const { depth: before, bytesEach } = this.#fetched;
        const room = this.#bytesLeft(limits) * COMMITS_SHARE;
        const depth = before === 0 ? steps[0] : steps.findLast((step) => (step - before) * bytesEach <= room);
        if (depth === undefined) return steps.length > 0 ? 'budget' : null;
        const { bytes, cut } = await this.#fetch((signal) => commits(tip, depth, signal), limits);
        if (cut) return cut;
        this.#fetched = { depth, bytesEach: bytes / (depth - before) };
      }
    });
  }

  /** The sizes of those blobs that are at hand or could be fetched, and why the others could not. */
  obtain(ids: readonly string[], limits: FetchLimits): Promise<{ sizes: Map<string, number>; cut: HistoryCut | null }> {
    return this.#inTurn(async () => {
      const sizes = await this.objects.sizes(ids);
      const missing = [...new Set(ids)].filter((id) => !sizes.has(id));
      if (missing.length === 0) return { sizes, cut: null };
      const { cut } = await this.#fetch((signal) => this.#supply.blobs(missing, signal), limits);
      return { sizes: await this.objects.sizes(ids), cut };
    });
  }

  /** The depths still worth fetching. With merges, a depth holds many more commits than its number. */
  #stepsToward(count: number, held: number): number[] {
    const { depth } = this.#fetched;
    // A depth below what a checkout has would cut its history shorter.
    const steps = DEPTH_STEPS.filter((step) => step > (depth || held));
    const commitsEach = depth === 0 ? 1 : Math.max(held / depth, 1);
    const enough = steps.findIndex((step) => step * commitsEach >= count);
    return enough < 0 ? steps : steps.slice(0, enough + 1);
  }

  #bytesLeft({ budgetShare }: FetchLimits): number {
    const { total, spent } = this.#allowance;
    return Math.min(total * budgetShare - this.#spent, total - spent);
  }

  async #fetch(
    fetch: (signal: AbortSignal) => Promise<void>,
    limits: FetchLimits,
  ): Promise<{ bytes: number; cut: HistoryCut | null }> {
    if (this.#hasFailed) return { bytes: 0, cut: 'unavailable' };
    if (this.#timeouts >= MAX_TIMEOUTS) return { bytes: 0, cut: 'time' };
    if (this.#bytesLeft(limits) <= 0) return { bytes: 0, cut: 'budget' };
    // A fetch that was broken off leaves its lock behind.
    await rm(join(this.objects.path, 'shallow.lock'), { force: true });
    const packs = join(this.objects.path, 'objects/pack');
    const { bytes, failure } = await meterFetch(packs, () => this.#bytesLeft(limits), limits.signal, fetch);
    this.#spent += bytes;
    this.#allowance.spent += bytes;
    if (!failure) return { bytes, cut: null };
    if (limits.signal.aborted) this.#timeouts++;
    limits.signal.throwIfAborted();
    if (failure.isOverrun) return { bytes, cut: 'budget' };
    if (!(failure.error instanceof ServiceError)) throw failure.error;
    this.#hasFailed = true;
    return { bytes, cut: 'unavailable' };
  }
}

/** The newest commits from `tip`, with their times in seconds. */
export async function recentCommits(
  git: Git,
  tip: string,
  count: number,
): Promise<Array<{ id: string; time: string }>> {
  const lines = splitLines(await git.text(['rev-list', '--timestamp', `--max-count=${count}`, tip, '--']));
  return lines.map((line) => {
    const [time = '', id = ''] = line.split(' ');
    return { id, time };
  });
}
