import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Database } from '../../src/service/storage/database.ts';
import { openEmbedded } from '../../src/service/storage/embedded.ts';
import { serviceBehaviour } from '../service/behaviour.ts';
import { capBehaviour } from '../service/caps.ts';
import { dashboardBehaviour } from '../service/dashboard.ts';
import { spendingBehaviour } from '../service/spending.ts';
import { storageBehaviour } from '../service/storage.ts';
import { scratchFolder } from '../support/scratch.ts';

// All that needs the embedded database runs from this one file, because it takes seconds to start.
let database: Database;

beforeAll(async () => {
  database = await openEmbedded(scratchFolder(), { onWait() {}, onLost() {} });
});
afterAll(() => database.close());

describe('storage', () => storageBehaviour(() => database));
describe('caps and turns', () => capBehaviour(() => database));
describe('spending', () => spendingBehaviour(() => database));
describe('the service', () => serviceBehaviour(() => database, { isQuick: true }));
describe('the dashboard', () => dashboardBehaviour(() => database));

test('a data folder that cannot be made is named', async () => {
  await expect(openEmbedded('/dev/null/data', { onWait() {}, onLost() {} })).rejects.toThrow(
    /^Cannot write to \/dev\/null\/data .* Use another --data-dir\.$/,
  );
});
