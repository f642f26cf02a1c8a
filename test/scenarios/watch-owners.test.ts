import { afterAll, beforeAll } from 'vitest';
import type { Database } from '../../src/service/storage/database.ts';
import { openEmbedded } from '../../src/service/storage/embedded.ts';
import { ownersBehaviour } from '../service/owners.ts';
import { scratchFolder } from '../support/scratch.ts';

let database: Database;

beforeAll(async () => {
  database = await openEmbedded(scratchFolder(), { onWait() {}, onLost() {} });
});
afterAll(() => database.close());

ownersBehaviour(() => database);
