import { expect, test } from 'vitest';
import { COMPLETE, emptyReport, NO_USAGE } from '../../src/core/report.ts';
import { runEnding } from '../../src/i18n/reasons.ts';
import { withUnreadable } from '../../src/review/outcome.ts';
import { periodAround } from '../../src/service/storage/caps.ts';
import { endingOf } from '../../src/service/work/ending.ts';

const POLICY = { maxAttempts: 5, retryDelay: 30, debounce: 2 };
const SNAPSHOT = { title: 'A change', head: 'abcdef0123', fingerprint: 'now' };
const WHY = { code: 'model-failed', detail: 'Why' } as const;
const reviewed = (outcome, fields = {}) => ({
  kind: 'reviewed',
  report: { ...emptyReport(outcome, 'en'), ...runEnding(outcome, [WHY], 'en'), ...fields },
});
const OUTAGE = { kind: 'failed', reason: 'No answer', isFinal: false };

const NOW = new Date();
const DUE = { retryAt: NOW };
const NOT_DUE = { retryAt: new Date(+NOW + 1000) };

function ending(result, fields = {}, snapshot = SNAPSHOT) {
  const job = { attempts: 0, seen: null, retryAt: null, toldHead: null, now: NOW, ...fields };
  return endingOf({ job, snapshot, usage: NO_USAGE }, result, POLICY);
}

test('each retry waits four times longer, and the fifth attempt is the last', () => {
  const failures = [0, 1, 2, 3, 4].map(
    (attempts) => ending(reviewed('partial'), { attempts, ...DUE, seen: 'now' }).disposition,
  );
  expect(failures.slice(0, 4).map(({ retryInSeconds }) => retryInSeconds)).toEqual([30, 120, 480, 1920]);
  expect(failures[4]).toMatchObject({ kind: 'failed', retryCount: 4, retryLimit: 4, reason: 'Why' });
});

test("a person's change renews the attempts, and so does an event for a dead job", () => {
  const fresh = { kind: 'failed', retryCount: 0, retryLimit: 4 };
  expect(ending(reviewed('failed'), { attempts: 4, ...NOT_DUE, seen: 'before' }).disposition).toMatchObject(fresh);
  expect(ending(OUTAGE, { attempts: 5, seen: 'before' }, null).disposition).toMatchObject(fresh);
});

test('events during an outage of the forge use up no attempts', () => {
  expect(ending(OUTAGE, { attempts: 1, ...NOT_DUE }, null).disposition).toEqual({ kind: 'unchanged' });
});

test('a run that used up its budget is not given another', () => {
  const files = [{ path: 'a.ts', status: 'failed', reason: 'budget' }];
  expect(ending(reviewed('partial', { files })).disposition).toMatchObject({ retryCount: 0, retryLimit: 0 });
  const overBudget = reviewed('partial', runEnding('partial', [WHY, { code: 'token-budget', tokens: 9 }], 'en'));
  expect(ending(overBudget).disposition).toMatchObject({ retryCount: 0, retryLimit: 0 });
  const atCeiling = reviewed('partial', {
    files,
    language: 'ja',
    ...runEnding('partial', [{ code: 'spend-ceiling' }], 'ja'),
  });
  expect(ending(atCeiling).disposition).toEqual({ kind: 'done' });
});

test('a run is not retried for a file that cannot be read, unless something else went wrong too', () => {
  const files = [{ path: 'a.sql', status: 'failed', reason: 'unreadable' }];
  const after = (end) => ending(reviewed('partial', { files, ...withUnreadable(end, files, 'en') })).disposition;
  expect(after(COMPLETE)).toEqual({ kind: 'done' });
  expect(after(runEnding('partial', [WHY], 'en'))).toMatchObject({ kind: 'failed', retryLimit: 4 });
});

test('a run that moved on to another head does not mark the first as seen', () => {
  expect([SNAPSHOT.head, 'other'].map((head) => ending(reviewed('complete', { head })).seen)).toEqual(['now', null]);
});

test('a head that the forge does not show yet is looked for once more', () => {
  const waits = ['abcdef0', null, '9999999'].map(
    (toldHead) => ending({ kind: 'unchanged' }, { toldHead }).lookAgainInSeconds,
  );
  expect(waits).toEqual([null, null, 15]);
});

test.each([
  ['day', '2028-02-28T23:59:59Z', '2028-02-29'],
  ['day', '2026-12-31T00:00:00Z', '2027-01-01'],
  ['month', '2027-01-31T12:00:00Z', '2027-02-01'],
  ['month', '2026-12-01T00:00:00Z', '2027-01-01'],
] as const)('the %s after %s starts on %s', (period, now, next) => {
  expect(periodAround(period, new Date(now)).end).toEqual(new Date(next));
});
