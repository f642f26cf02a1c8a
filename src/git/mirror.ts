import { appendFile, mkdir, readdir, rm, statfs, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Settings } from '../config/settings.ts';
import { errorMessage } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Network } from '../http/network.ts';
import { type Checkout, resolveCommit } from './checkout.ts';
import { asDiskFailure, terminated } from './git.ts';
import { COMMIT_ID } from './names.ts';
import { ObjectStore } from './object-store.ts';
import { PackCache, packFiles } from './pack-cache.ts';
import { type FetchRequest, fetchInto, NotOnServerError, OtherHashError, type RemoteAddress } from './remote.ts';

export interface FetchContext {
  readonly settings: Settings;
  readonly network: Network;
  readonly scope: RunScope;
}

/** A ref that names commits in use, perhaps in a fork. */
interface RefSource {
  readonly address: RemoteAddress;
  readonly ref: string;
}

/** Steps for fetching more history. The last is git's own number for all of it. */
export const DEPTHS = [16, 128, 1024, 2 ** 31 - 1];

/** More packs than this are merged into one: every fetch adds a pack, and git slows down with their number. */
const MAX_PACKS = 32;

/** A temporary folder with less room may be a small RAM disk. */
const MIN_TEMPORARY_BYTES = 1_000_000_000;

/** As much of a remote repository as this run needs, on top of a checkout's objects or of the cache. */
export class Mirror {
  readonly store: ObjectStore;
  readonly context: FetchContext;
  readonly packFolder: string;
  readonly checkout: Checkout | null;
  /** The refs to fetch whole when the server will not send blobs by id. */
  readonly sources: RefSource[] = [];
  readonly #address: RemoteAddress;
  readonly #cache: PackCache | null;
  /** Fetches share the `shallow` file, so they take turns. */
  readonly #inTurn = pLimit(1);
  /** The commits that this run reads. */
  readonly #used = new Set<string>();
  #refCount = 0;
  /** Only a checkout or the server's first answer shows whether the project uses SHA-1 or SHA-256. */
  #isHashKnown: boolean;

  private constructor(
    store: ObjectStore,
    address: RemoteAddress,
    source: Checkout | PackCache | null,
    context: FetchContext,
  ) {
    this.store = store;
    this.packFolder = join(store.path, 'objects/pack');
    this.checkout = source instanceof PackCache ? null : source;
    this.#cache = source instanceof PackCache ? source : null;
    this.#isHashKnown = this.checkout !== null;
    this.#address = address;
    this.context = context;
    store.fetchBlobs = (ids, signal) => this.fetchBlobs(ids, signal);
  }

  static async open(address: RemoteAddress, checkout: Checkout | null, context: FetchContext): Promise<Mirror> {
    const cache = checkout ? null : await usableCache(address.url, context);
    const store = await createStore(checkout, cache, context.scope);
    const mirror = new Mirror(store, address, checkout ?? cache, context);
    await mirror.#restore().catch(async (error: unknown) => {
      await mirror.close();
      throw asDiskFailure(error);
    });
    return mirror;
  }

  async #restore(): Promise<void> {
    const { store, checkout } = this;
    const tips = (await this.#cache?.restore(this.packFolder)) ?? [];
    if (tips[0]) await store.setIdLength(tips[0].length);
    if (tips.length > 0) await appendFile(join(store.path, 'shallow'), terminated(tips, '\n'));
    const checkedOut = checkout && (await resolveCommit(checkout.git, 'HEAD'));
    // Git tells the server about the commits that refs name, and is then sent only the trees that differ.
    await mkdir(join(store.path, 'refs/held'));
    for (const id of checkedOut ? [checkedOut] : tips) await writeFile(join(store.path, 'refs/held', id), `${id}\n`);
  }

  /** Fetches the commit that a ref or id names now, without its blobs. */
  async fetchTip(name: string): Promise<string> {
    const address = this.#address;
    const ref = this.#newRef();
    const wants = [`+${name}:${ref}`];
    await this.#fetch({ wants, depth: this.#tipDepth(), blobless: true, negotiate: true }, address);
    const id = await this.store.git.text(['rev-parse', '--verify', `${ref}^{commit}`]);
    this.#used.add(id);
    this.sources.push({ address, ref: name });
    return id;
  }

  async hasCommits(ids: readonly string[]): Promise<boolean> {
    return (await this.#missingCommits(ids)).length === 0;
  }

  /** Whether all the commits are at hand, once those that were not have been asked for by id. */
  async obtainCommits(ids: readonly string[]): Promise<boolean> {
    if (!ids.every((id) => COMMIT_ID.test(id))) return false;
    const missing = await this.#missingCommits(ids);
    return missing.length === 0 || ((await this.fetchHistory(missing, this.#tipDepth())) && this.hasCommits(missing));
  }

  /** Fetches commits without their blobs. False if the server lacks one of the refs or ids, or will not send it. */
  async fetchHistory(names: readonly string[], depth: number | null, address = this.#address): Promise<boolean> {
    const wants = names.map((name) => `+${name}:${this.#newRef()}`);
    return this.#isServed(this.#fetch({ wants, depth, blobless: true, negotiate: true }, address));
  }

  async fetchBlobs(ids: readonly string[], signal?: AbortSignal): Promise<void> {
    const byId = { wants: ids, depth: null, blobless: true, negotiate: false, signal };
    const forks = this.sources.map(({ address }) => address).filter(({ url }) => url !== this.#address.url);
    for (const address of [this.#address, ...forks]) {
      if (await this.#isServed(this.#fetch(byId, address))) return;
    }
    // The server filters but sends no blob by id, so the commits must come again, whole.
    for (const depth of [1, ...DEPTHS]) {
      for (const { address, ref } of this.sources) {
        await this.#isServed(this.#fetch({ wants: [ref], depth, blobless: false, negotiate: false, signal }, address));
      }
      if ((await this.store.sizes(ids)).size === ids.length) return;
    }
  }

  async close(): Promise<void> {
    await this.#inTurn(async () => {
      if (!this.#cache || this.#used.size === 0) return;
      await this.#compact();
      await this.#cache.save(this.packFolder, [...this.#used]);
    }).catch((error: unknown) => warnOfCache(error, this.context.scope));
    await this.#cache?.release();
    await this.store.close();
  }

  async #missingCommits(ids: readonly string[]): Promise<string[]> {
    const present = await this.store.sizes(ids);
    for (const id of present.keys()) this.#used.add(id);
    return [...new Set(ids)].filter((id) => !present.has(id));
  }

  /** A full clone is kept unshallow, so that merge bases need no second fetch. */
  #tipDepth(): number | null {
    return this.checkout?.shallow.length === 0 ? null : 1;
  }

  #newRef(): string {
    return `refs/fetched/${this.#refCount++}`;
  }

  #fetch(request: FetchRequest, address: RemoteAddress): Promise<void> {
    const { network, scope } = this.context;
    return this.#inTurn(async () => {
      // A fetch that was broken off for the budget's sake leaves its lock behind.
      await rm(join(this.store.path, 'shallow.lock'), { force: true });
      const fetch = (): Promise<void> => fetchInto(this.store, address, request, network, scope);
      if (this.#isHashKnown) return fetch();
      // Git takes an id of the other length for the name of a ref, and would only say that there is none.
      const id = request.wants.map((want) => want.replace(/^\+|:.*/g, '')).find((name) => COMMIT_ID.test(name));
      if (id && id.length !== this.store.nullId.length) await this.#switchHash();
      await fetch().catch(async (error: unknown) => {
        if (!(error instanceof OtherHashError)) throw error;
        await this.#switchHash();
        await fetch();
      });
      this.#isHashKnown = true;
    });
  }

  /** Switches between SHA-1 and SHA-256, and drops the cached packs, which are an earlier project's. */
  async #switchHash(): Promise<void> {
    for (const name of ['objects/pack', 'refs/held', 'shallow']) {
      await rm(join(this.store.path, name), { recursive: true, force: true });
    }
    await mkdir(this.packFolder);
    await this.store.setIdLength();
  }

  async #isServed(fetching: Promise<void>): Promise<boolean> {
    try {
      await fetching;
      return true;
    } catch (error) {
      if (error instanceof NotOnServerError) return false;
      throw error;
    }
  }

  async #compact(): Promise<void> {
    const old = await packFiles(this.packFolder);
    const indexes = old.filter((name) => name.endsWith('.idx'));
    if (indexes.length <= MAX_PACKS || this.context.scope.signal.aborted) return;
    const input = terminated((await this.store.allSizes()).keys(), '\n');
    const id = await this.store.git.text(['pack-objects', '--quiet', '--window=0', join(this.packFolder, 'pack')], {
      input,
    });
    await writeFile(join(this.packFolder, `pack-${id}.promisor`), '');
    const replaced = (await readdir(this.packFolder)).filter((name) => !name.includes(id));
    await Promise.all(replaced.map((name) => rm(join(this.packFolder, name))));
  }
}

/** A run writes to the temporary folder, so that a cache disk may fill up or fail at any moment without harm to it. */
async function createStore(checkout: Checkout | null, cache: PackCache | null, scope: RunScope): Promise<ObjectStore> {
  if (!cache) return ObjectStore.create(checkout, scope);
  const isTemporarySmall = (await freeBytes(tmpdir())) < Math.min(MIN_TEMPORARY_BYTES, await freeBytes(cache.runs));
  const [first, second] = isTemporarySmall ? [cache.runs, tmpdir()] : [tmpdir(), cache.runs];
  return ObjectStore.create(null, scope, first).catch(() => ObjectStore.create(null, scope, second));
}

async function freeBytes(folder: string): Promise<number> {
  const disk = await statfs(folder).catch(() => null);
  return disk ? disk.bavail * disk.bsize : 0;
}

async function usableCache(url: string, { settings, scope }: FetchContext): Promise<PackCache | null> {
  const cache = new PackCache(url, settings, scope);
  try {
    await cache.prepare();
    return cache;
  } catch (error) {
    warnOfCache(error, scope);
    return null;
  }
}

function warnOfCache(error: unknown, scope: RunScope): void {
  const text = `Cannot keep fetched code in the cache (${errorMessage(error)}). Name a writable --cache-dir with room.`;
  scope.progress({ kind: 'warning', text });
}
