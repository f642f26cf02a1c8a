import { extname } from 'node:path';
import pLimit from 'p-limit';
import { remember } from '../core/collections.ts';
import { errorMessage } from '../core/errors.ts';
import type { Mirror } from './mirror.ts';
import { foldersAbove } from './names.ts';
import type { Tree } from './object-store.ts';
import { folderSize } from './pack-cache.ts';
import type { SearchFetcher } from './tree-snapshot.ts';

/** A guess at a blob's compressed size, on the high side, which sizes the first batch. */
const GUESSED_BLOB_BYTES = 20_000;
/** Each batch aims at this share of what is left, because sizes are unknown until they arrive. */
const BATCH_SHARE = 0.6;
/** The last part of the budget is not worth more round trips. */
const SLACK_SHARE = 0.15;
const MAX_BATCH_BLOBS = 20_000;
const WATCH_INTERVAL_MS = 25;
const MAX_FORGE_TERMS = 5;
const MAX_FORGE_PATHS = 40;

/** The bytes that a run may fetch, which the search and history both spend. */
export interface FetchAllowance {
  readonly total: number;
  spent: number;
}

/** Fetches blobs for searching until `fetchBudgetMb` is spent. Files that are read by name do not count. */
export class FetchBudget implements FetchAllowance {
  readonly total: number;
  spent = 0;
  readonly #mirror: Mirror;
  readonly #inTurn = pLimit(1);
  #searchBytes = 0;
  #blobsFetched = 0;

  constructor(mirror: Mirror) {
    this.#mirror = mirror;
    this.total = mirror.context.settings.fetchBudgetMb * 1_000_000;
  }

  /** A fetcher that spends from this budget. `near` names the changed files, whose neighbours are fetched first. */
  fetcherFor(near: readonly string[], searchCode?: (term: string) => Promise<string[] | null>): SearchFetcher {
    const asked = new Map<string, Promise<string[] | null>>();
    const ask = async (term: string): Promise<string[]> => {
      // The search is reported as partial whether or not the forge helps.
      const paths = searchCode && (await remember(asked, term, () => searchCode(term).catch(() => null)));
      return paths?.slice(0, MAX_FORGE_PATHS) ?? [];
    };
    return {
      prefetch: (files) => this.#inTurn(() => this.#prefetch(files, near)),
      suggest: async (terms) => (await Promise.all(terms.slice(0, MAX_FORGE_TERMS).map(ask))).flat(),
    };
  }

  async #prefetch(files: Tree, near: readonly string[]): Promise<ReadonlyMap<string, number>> {
    const { store, checkout } = this.#mirror;
    // A checkout holds most of these blobs and all of history; the cache holds few of either.
    const sizesAtHand = (): Promise<Map<string, number>> =>
      checkout ? store.sizes(Array.from(files.values(), ({ id }) => id)) : store.allSizes();
    const sizes = await sizesAtHand();
    const missing = [...files].filter(([, { id }]) => !sizes.has(id));
    const queue = [...new Set(nearestFirst(missing, near))];
    while (queue.length > 0 && this.spent < this.total * (1 - SLACK_SHARE)) {
      this.#mirror.context.scope.progress({ kind: 'step', text: 'Fetching code to search' });
      const average = this.#blobsFetched === 0 ? GUESSED_BLOB_BYTES : this.#searchBytes / this.#blobsFetched;
      const affordable = Math.ceil(((this.total - this.spent) * BATCH_SHARE) / Math.max(average, 1));
      await this.#fetchBatch(queue.splice(0, Math.min(affordable, MAX_BATCH_BLOBS)));
    }
    return missing.length > 0 ? sizesAtHand() : sizes;
  }

  async #fetchBatch(ids: readonly string[]): Promise<void> {
    const { signal, progress } = this.#mirror.context.scope;
    const fetch = (limited: AbortSignal): Promise<void> => this.#mirror.fetchBlobs(ids, limited);
    const { bytes, failure } = await meterFetch(this.#mirror.packFolder, () => this.total - this.spent, signal, fetch);
    this.spent += bytes;
    this.#searchBytes += bytes;
    this.#blobsFetched += ids.length;
    if (!failure) return;
    signal.throwIfAborted();
    // The search goes on with what is at hand, and says that it was partial.
    this.spent = Math.max(this.spent, this.total);
    if (!failure.isOverrun) progress({ kind: 'warning', text: errorMessage(failure.error) });
  }
}

interface MeteredFetch {
  readonly bytes: number;
  readonly failure: { readonly error: unknown; readonly isOverrun: boolean } | null;
}

/** Counts what a fetch adds to a folder, and breaks it off if it outgrows the bytes left, as a huge file would. */
export async function meterFetch(
  packFolder: string,
  bytesLeft: () => number,
  signal: AbortSignal,
  fetch: (signal: AbortSignal) => Promise<void>,
): Promise<MeteredFetch> {
  const before = await folderSize(packFolder);
  const overrun = new AbortController();
  const watch = setInterval(async () => {
    if ((await folderSize(packFolder)) - before > bytesLeft()) overrun.abort();
  }, WATCH_INTERVAL_MS);
  const failure = await fetch(AbortSignal.any([signal, overrun.signal])).then(
    () => null,
    (error: unknown) => ({ error, isOverrun: overrun.signal.aborted }),
  );
  clearInterval(watch);
  return { bytes: (await folderSize(packFolder)) - before, failure };
}

/** Orders blobs for fetching: files of a changed file's type first, then by the folders shared with one. */
function nearestFirst(files: ReadonlyArray<readonly [string, { id: string }]>, near: readonly string[]): string[] {
  const folders = new Set(near.flatMap(foldersAbove));
  const types = new Set(near.map((path) => extname(path)));
  const byFolder = new Map<string, number>();
  const nearness = (folder: string): number => {
    const above = foldersAbove(folder);
    const shared = above.filter((each) => folders.has(each)).length;
    // Among folders that share as many, the shallower comes first.
    const value = shared + 1 / (2 + above.length - shared);
    byFolder.set(folder, value);
    return value;
  };
  return files
    .map(([path, { id }]) => {
      const folder = path.slice(0, path.lastIndexOf('/') + 1);
      return { id, sameType: Number(types.has(extname(path))), nearness: byFolder.get(folder) ?? nearness(folder) };
    })
    .sort((a, b) => b.sameType - a.sameType || b.nearness - a.nearness)
    .map(({ id }) => id);
}
