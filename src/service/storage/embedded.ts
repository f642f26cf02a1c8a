import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { brotliDecompressSync } from 'node:zlib';
import { PGlite, type Transaction } from '@electric-sql/pglite';
import { parseTar } from 'nanotar';
import { lock } from 'proper-lockfile';
import { errorMessage, UsageError } from '../../core/errors.ts';
import { packageFile } from '../../core/package-files.ts';
import type { Database, Sql } from './database.ts';

/** The age at which a lock counts as a killed process's. It is longer than any stall of a busy one. */
const STALE_LOCK_MS = 20_000;
const LOCK_RETRY_MS = 1000;
/** PostgreSQL's default of 128 MB would nearly double the process, and the system caches the files anyway. */
const START_PARAMS = [...PGlite.defaultStartParams, '-c', 'shared_buffers=16MB'];
/** The build makes it, since `initdb` takes several times the memory that the service needs. */
const EMPTY_DATABASE = 'dist/empty-database.tar.br';

export interface FolderWatch {
  /** The folder is locked, perhaps only by a process that was killed. */
  onWait(): void;
  /** Another process may have taken the folder. From here on every query fails. */
  onLost(error: Error): void;
}

/** Opens PGlite under a lock, because it would let a second process open the folder and corrupt it. */
export async function openEmbedded(folder: string, watch: FolderWatch): Promise<Database> {
  const lost = new AbortController();
  lost.signal.addEventListener('abort', () => watch.onLost(lost.signal.reason));
  const unlock = await lockFolder(folder, { ...watch, onLost: (error) => lost.abort(error) });
  try {
    // Optimising PostgreSQL's code takes V8 tens of megabytes, and our queries are too short to gain by it.
    setFlagsFromString('--no-wasm-tier-up');
    setFlagsFromString('--no-wasm-dynamic-tiering');
    const database = await PGlite.create(await initialised(folder), { startParams: START_PARAMS });
    const held = (): PGlite => {
      lost.signal.throwIfAborted();
      return database;
    };
    return {
      ...sqlOn(held),
      transaction: async (work) => held().transaction((transaction) => work(sqlOn(() => transaction))),
      vacuum: async () => void (await held().exec('VACUUM')),
      close: async () => held().close().finally(unlock),
    };
  } catch (error) {
    await unlock();
    throw new UsageError(`Cannot open the database in ${folder} (${errorMessage(error)}). Use another --data-dir.`);
  }
}

async function lockFolder(folder: string, watch: FolderWatch): Promise<() => Promise<void>> {
  const options = {
    lockfilePath: join(folder, 'lock'),
    stale: STALE_LOCK_MS,
    update: 1000,
    onCompromised: watch.onLost,
  };
  const retries = { retries: STALE_LOCK_MS / LOCK_RETRY_MS + 2, factor: 1, minTimeout: LOCK_RETRY_MS };
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return await lock(folder, options).catch((error: unknown) => {
      if (!isLocked(error)) throw error;
      watch.onWait();
      return lock(folder, { ...options, retries });
    });
  } catch (error) {
    throw new UsageError(
      isLocked(error)
        ? `Another Secondlook is using ${folder}. Stop it, use another --data-dir, or share PostgreSQL through DATABASE_URL.`
        : `Cannot write to ${folder} (${errorMessage(error)}). Use another --data-dir.`,
    );
  }
}

function isLocked(error: unknown): boolean {
  return error instanceof Error && 'code' in error && error.code === 'ELOCKED';
}

/** The database's path. A new one is made under another name, so that an interrupted start leaves no half of it. */
async function initialised(folder: string): Promise<string> {
  const path = join(folder, 'database');
  if (existsSync(path)) return path;
  const draft = `${path}.new`;
  await rm(draft, { recursive: true, force: true });
  await unpack(brotliDecompressSync(await readFile(packageFile(EMPTY_DATABASE))), draft);
  await rename(draft, path);
  return path;
}

/** PGlite could load the tar file, but only into a second instance, whose memory is not given back in time. */
async function unpack(tar: Uint8Array, folder: string): Promise<void> {
  await mkdir(folder, { mode: 0o700 });
  for (const { name, type, data = '' } of parseTar(tar)) {
    const path = join(folder, name);
    await (type === 'directory' ? mkdir(path, { mode: 0o700 }) : writeFile(path, data, { mode: 0o600 }));
  }
}

function sqlOn(client: () => PGlite | Transaction): Sql {
  return {
    query: async <Row>(text: string, values: readonly unknown[] = []) =>
      (await client().query<Row>(text, [...values])).rows,
    script: async (text) => void (await client().exec(text)),
  };
}
