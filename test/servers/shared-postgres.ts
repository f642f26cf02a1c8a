import { afterAll, beforeAll } from 'vitest';
import type { Database } from '../../src/service/storage/database.ts';
import { connectPostgres } from '../../src/service/storage/postgres.ts';
import { type RealPostgres, startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';

/** One server for a file's tests, and a connection to one database on it. Both are there once the tests start. */
export function usePostgres() {
  const shared = {} as { server: RealPostgres; database: Database };
  beforeAll(async () => {
    shared.server = await startPostgres(scratchFolder());
    shared.database = await connectPostgres((await shared.server.createDatabase()).url);
  });
  afterAll(async () => {
    await shared.database?.close();
    await shared.server.stop();
  });
  return shared;
}
