import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createPacer } from '../../src/forges/pacer.ts';

// The waits are counted on a clock that only they advance. A mock needs modules of its own, which only scenarios get.
vi.mock('node:timers/promises', () => ({
  setTimeout: async (ms: number) => vi.setSystemTime(Date.now() + Math.ceil(ms)),
}));

const START = Date.UTC(2030, 0, 1);
const { signal } = new AbortController();

beforeEach(() => void vi.useFakeTimers({ now: START, toFake: ['Date'] }));
afterEach(() => void vi.useRealTimers());

/** The forge's clock is an hour ahead, and its period ends in a minute. */
const counted = (remaining: number, prefix = 'ratelimit') => ({
  date: new Date(START + 3_600_000).toUTCString(),
  [`${prefix}-limit`]: '1000',
  [`${prefix}-remaining`]: String(remaining),
  [`${prefix}-reset`]: String(START / 1000 + 3660),
});

test.each([
  ['plenty is left', counted(900), [0, 0]],
  ['little is left', counted(80, 'x-ratelimit'), [1000, 2000]],
  ['only the spare is left', counted(20), [60_000, 60_000]],
  ['one more than the spare is left', counted(21), [60_000, 60_000]],
  ['a success asks for a pause', { 'retry-after': '7' }, [7000, 7000]],
  ['Bitbucket Cloud is near its limit', { 'x-ratelimit-limit': '1000', 'x-ratelimit-nearlimit': 'true' }, [3600, 7200]],
  [
    "Bitbucket Data Center's bucket runs low",
    {
      'x-ratelimit-limit': '60',
      'x-ratelimit-remaining': '9',
      'x-ratelimit-fillrate': '5',
      'x-ratelimit-interval-seconds': '1',
    },
    [200, 400],
  ],
  [
    'the headers are junk',
    { 'ratelimit-limit': '10', 'ratelimit-remaining': 'few', 'ratelimit-reset': 'soon' },
    [0, 0],
  ],
])('when %s, the next requests go at the times that it allows', async (_when, headers, wanted) => {
  const pace = createPacer().paceOf('api');
  await pace.awaitTurn(signal);
  pace.observe(new Headers(headers));
  const times = [];
  for (const _ of wanted) times.push(await pace.awaitTurn(signal).then(() => Date.now() - START));
  expect(times).toEqual(wanted);
});

test('requests that are still unanswered count against what is left', async () => {
  const pace = createPacer().paceOf('api');
  pace.observe(new Headers(counted(300)));
  for (let sent = 0; sent < 280; sent++) await pace.awaitTurn(signal);
  pace.observe(new Headers(counted(299)));
  expect(Date.now()).toBe(START);
  await pace.awaitTurn(signal);
  expect(Date.now()).toBe(START + 60_000);
});

test('a long wait fails at once, but holds up neither another limit nor the clean-up after an abort', async () => {
  const pacer = createPacer();
  pacer.paceOf('api').holdFor(3_600_000);
  await expect(pacer.paceOf('api').awaitTurn(signal)).rejects.toMatchObject({
    status: 429,
    message: "The forge's rate limit is used up until 2030-01-01T01:00:00.000Z",
  });
  await Promise.all([pacer.paceOf('other').awaitTurn(signal), pacer.paceOf('api').awaitTurn(AbortSignal.abort())]);
  expect(Date.now()).toBe(START);
});
