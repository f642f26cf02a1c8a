import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { holdLease } from '../../src/service/work/worker.ts';

test('jobs that ran side by side leave nothing on the signal that outlives them, even after a collection', async () => {
  const service = { database: { query: async () => [{ events: 1 }] }, options: { takeover: 60 }, tickMs: 1000 };
  const giveUp = new AbortController();
  const leases = [1, 2, 3].map(() =>
    holdLease(service, { job: { forge: '', events: 1 }, snapshot: null }, giveUp.signal, console),
  );

  await setImmediate();
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  await Promise.all(leases.slice(1).map((lease) => lease.stop()));
  expect(getEventListeners(giveUp.signal, 'abort')).toHaveLength(1);

  giveUp.abort();
  expect(leases.map(({ signal }) => signal.aborted)).toEqual([true, false, false]);
  await leases[0].stop();
});
