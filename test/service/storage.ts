import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, describe, expect, test } from 'vitest';
import { emptyReport } from '../../src/core/report.ts';
import { spendingByProject } from '../../src/service/storage/caps.ts';
import type { Database, Sql } from '../../src/service/storage/database.ts';
import {
  type ClaimedJob,
  claimJobs,
  countJobs,
  type Disposition,
  dismissJob,
  endJob,
  isRetryDue,
  listJobs,
  renewLease,
  requestJob,
  resumeDeferred,
  retryJob,
} from '../../src/service/storage/jobs.ts';
import { MIGRATIONS, migrate } from '../../src/service/storage/migrations.ts';
import { findRuns } from '../../src/service/storage/run-search.ts';
import { listRecords, removeOld, saveRun } from '../../src/service/storage/runs.ts';
import { endKilledRuns, saveTally, totalSpending, usageByPullRequest } from '../../src/service/storage/spending.ts';
import { getRun, listRuns } from './stored-runs.ts';

const FORGE = 'https://forge.example.test';
export const LABEL = { forge: FORGE, project: 'acme/shop', number: 7, url: `${FORGE}/acme/shop/pulls/7` };
const OTHER_FORGE = 'https://other.example.test';
const HOUR = 3600;
const DONE = { kind: 'done' } as const;
const UNCHANGED = { kind: 'unchanged' } as const;

export async function emptyTables(database: Database) {
  await migrate(database, FORGE);
  const tables = ['pull_requests', 'runs', 'spending', 'records', 'sessions', 'turns'].map(
    (name) => `secondlook.${name}`,
  );
  await database.script([...tables, 'secondlook_queue.job'].map((table) => `DELETE FROM ${table};`).join(''));
}

export async function loadFixtures(database: Database, ...names: string[]) {
  await database.script('DROP SCHEMA IF EXISTS secondlook, secondlook_queue CASCADE');
  for (const name of names) {
    await database.script(readFileSync(new URL(`fixtures/version-${name}.sql`, import.meta.url), 'utf8'));
  }
}

/** Makes the jobs older, as if this much time had passed. */
export async function letPass(database: Database, seconds: number) {
  const earlier = (column: string) => `${column} = ${column} - make_interval(secs => $1)`;
  await database.query(`UPDATE secondlook_queue.job SET ${['start_after', 'started_on', 'created_on'].map(earlier)}`, [
    seconds,
  ]);
  await database.query(`UPDATE secondlook.pull_requests SET ${earlier('updated_at')}`, [seconds]);
}

export async function claimDue(database: Database, limit = 100, forge = FORGE) {
  // A job is due only after its time, and PGlite's clock counts whole milliseconds.
  await sleep(2);
  return claimJobs(database, forge, limit, HOUR);
}

export function finish(database: Database, job: ClaimedJob, disposition: Disposition, fields = {}, debounce = 0) {
  const ending = { disposition, title: null, seen: job.seen, heldBy: null, lookAgainInSeconds: null, ...fields };
  return database.transaction((sql) => endJob(sql, job, ending, debounce));
}

const failure = (fields = {}) =>
  ({ kind: 'failed', reason: 'No answer.', retryCount: 0, retryLimit: 4, retryInSeconds: HOUR, ...fields }) as const;

/** Adds a job that has failed: a dead one, unless `fields` leave it a retry. No other job may be due. */
export async function addFailedJob(database: Database, label: typeof LABEL, fields = {}, title: string | null = null) {
  const id = await requestJob(database, { ...label, head: null, revision: null }, 0);
  await finish(database, (await claimDue(database))[0], failure({ retryCount: 4, ...fields }), { title });
  return id;
}

/** A run for `saveRun`. */
export function runRecord(fields = {}) {
  const times = { startedAt: new Date(), finishedAt: new Date() };
  const usage = { inputTokens: 100, outputTokens: 10, costUsd: 0.25 };
  const end = { outcome: 'complete', reason: null, findings: 0, report: null } as const;
  return { id: randomUUID(), ...LABEL, title: 'A change', ...times, ...usage, ...end, ...fields };
}

/** Stores the spending of a `runRecord`. */
export function addSpending(sql: Sql, run: ReturnType<typeof runRecord>, fields = {}) {
  const { inputTokens, outputTokens, costUsd } = run;
  const used = { calls: 1, inputTokens, cachedInputTokens: 0, outputTokens, costUsd };
  const nothing = { tokens: 0, costUsd: 0 };
  const tally = {
    usage: { ...used, byModel: { 'compatible:scripted': used }, ...fields },
    counted: { tokens: inputTokens + outputTokens, costUsd: costUsd ?? 0 },
    ...{ isPriceAssumed: false, openCalls: 0, open: nothing, reserved: nothing, isEnded: true },
  };
  return saveTally(sql, { ...run, run: run.id, at: run.startedAt }, tally);
}

/** The SQL, on whichever database is given. */
export function storageBehaviour(database: () => Database) {
  beforeEach(() => emptyTables(database()));
  const request = (fields = {}, debounce = 0) =>
    requestJob(database(), { ...LABEL, head: null, revision: null, ...fields }, debounce);
  const claim = async () => (await claimDue(database(), 1))[0] ?? null;
  const dueNumbers = async () => (await claimDue(database())).map(({ number }) => number).sort();
  const end = (job: ClaimedJob, disposition: Disposition, fields = {}, debounce = 0) =>
    finish(database(), job, disposition, fields, debounce);
  const pass = (seconds: number) => letPass(database(), seconds);
  const jobs = () => listJobs(database());

  describe('migrations', () => {
    test('a version 1 database is still read', async () => {
      await loadFixtures(database(), '1');
      await migrate(database(), FORGE);
      const [run] = await listRuns(database());
      expect(await getRun(database(), run.id)).toMatchObject({ number: 7, costUsd: 0.25, report: { version: 1 } });
      const [job] = await jobs();
      expect(job).toMatchObject({ state: 'dead', attempts: 5 });
      await retryJob(database(), job.id);
      const claimed = await claim();
      expect([claimed.project, isRetryDue(claimed)]).toEqual(['acme/shop', true]);
    });

    test('a version 2 database is still read, with the findings that got no comment as open ones', async () => {
      await loadFixtures(database(), '1', '2');
      await migrate(database(), FORGE);
      const runs = await listRuns(database());
      expect(runs.map(({ number, findings }) => [number, findings])).toEqual([
        [8, 1],
        [7, 0],
      ]);
      expect((await getRun(database(), runs[0].id)).report).toMatchObject({
        findings: [{ id: 'a', unposted: 'over-limit' }],
        dropped: [{ id: 'b' }],
      });
      expect(await listRecords(database(), new Date(0))).toMatchObject([{ number: 8 }]);
    });

    test("a version 2 database's spending still counts against the caps, and its runs keep their cost", async () => {
      await loadFixtures(database(), '1', '2');
      const used = { calls: 3, inputTokens: 100, cachedInputTokens: 0, outputTokens: 10, costUsd: 0.25 };
      const report = { summary: '\0 "byModel":{"x":{}}', usage: { ...used, byModel: { 'openai:gpt-5.1': used } } };
      await database().query('UPDATE secondlook.runs SET report = $1::text::json WHERE number = 7', [
        JSON.stringify(report),
      ]);
      await migrate(database(), FORGE);
      expect(await spendingByProject(database(), FORGE)).toMatchObject([{ day: { isPriceAssumed: false } }]);
      expect((await spendingByProject(database(), FORGE))[0].day.costUsd).toBeGreaterThanOrEqual(0.5);
      expect(await totalSpending(database())).toMatchObject({ knownCostUsd: 0.75, inputTokens: 200, calls: 4 });
      expect(await usageByPullRequest(database(), { number: 7 })).toMatchObject([{ usage: report.usage.byModel }]);
    });

    test("a version 2 database's jobs keep their state, attempts, reason and time", async () => {
      await loadFixtures(database(), '1', '2', '2-queue');
      await Promise.all([FORGE, OTHER_FORGE].map((forge) => migrate(database(), forge)));
      const [past, future] = [new Date('2026-01-01Z'), new Date('2999-01-01Z')];
      expect((await jobs()).map((job) => [job.number, job.state, job.attempts, job.reason, job.retryAt])).toEqual([
        [14, 'active', 0, null, null],
        [15, 'active', 2, 'No answer.', past],
        [11, 'waiting', 0, null, null],
        [12, 'waiting', 0, null, null],
        [13, 'waiting', 0, null, null],
        [19, 'waiting', 5, 'Refused.', null],
        [16, 'retrying', 3, 'No answer.', future],
        [17, 'retrying', 4, 'No answer.', past],
        [18, 'deferred', 0, 'At the cap.', future],
        [7, 'dead', 5, 'The model did not answer.', null],
      ]);
      const leftOver = `SELECT name FROM secondlook_queue.queue WHERE name LIKE 'review-%'
        UNION SELECT name FROM secondlook_queue.archive`;
      expect(await database().query(leftOver)).toEqual([]);
    });

    test("a version 2 database's jobs each run once, when they are due", async () => {
      await loadFixtures(database(), '1', '2', '2-queue');
      await migrate(database(), FORGE);
      const due = [...(await claimDue(database())), ...(await claimDue(database()))].sort(
        (a, b) => a.number - b.number,
      );
      expect(due.map((job) => [job.number, job.attempts, job.seen, job.isTakenOver, isRetryDue(job)])).toEqual([
        [11, 0, null, false, false],
        [15, 3, 'f15', true, true],
        [17, 4, 'f17', false, true],
        [19, 5, 'f19', false, false],
      ]);
      expect(await claimDue(database(), 100, OTHER_FORGE)).toMatchObject([{ number: 13 }]);
      for (const job of due) await end(job, job.number === 19 ? UNCHANGED : DONE);
      expect(await countJobs(database())).toEqual({ active: 2, waiting: 1, retrying: 1, deferred: 1, dead: 2 });

      await pass(HOUR + 1);
      await resumeDeferred(database(), FORGE);
      const later = [...(await dueNumbers()), ...(await dueNumbers())];
      expect(later.sort()).toEqual([12, 14, 18]);
    });

    test("what a version 2 database's killed worker had booked becomes a run of its pull request", async () => {
      await loadFixtures(database(), '1', '2', '2-queue');
      await database().query(`INSERT INTO secondlook.spending (run, forge, project, tokens, cost_usd)
        SELECT lease, forge, project, 1000, 5 FROM secondlook.pull_requests WHERE number IN (14, 15)`);
      await migrate(database(), FORGE);
      await dueNumbers();
      await dueNumbers();
      expect(await endKilledRuns(database())).toMatchObject([{ number: 15, knownCostUsd: 0, isLowerBound: true }]);
    });

    test('one that is cut short leaves version 2 as it was, and can be run again', async () => {
      await loadFixtures(database(), '1', '2', '2-queue');
      const tables = ['secondlook.pull_requests', 'secondlook.migrations', 'secondlook_queue.job'];
      const contents = () => Promise.all(tables.map((table) => database().query(`SELECT * FROM ${table} ORDER BY 1`)));
      const before = await contents();
      await expect(migrate(database(), FORGE, [...MIGRATIONS, 'not SQL'])).rejects.toThrow('syntax error');
      expect(await contents()).toEqual(before);
      await migrate(database(), FORGE);
      expect(await jobs()).toHaveLength(10);
    });

    test('apply once when several start together, wholly or not at all, and a newer schema is refused', async () => {
      await loadFixtures(database());
      const newer = [...MIGRATIONS, 'CREATE TABLE secondlook.later ()'];
      await expect(migrate(database(), FORGE, [...newer, 'not SQL'])).rejects.toThrow('syntax error');
      expect(await database().query(`SELECT FROM pg_namespace WHERE nspname LIKE 'secondlook%'`)).toEqual([]);
      await Promise.all([1, 2, 3, 4].map(() => migrate(database(), FORGE, newer)));
      await expect(migrate(database(), FORGE)).rejects.toThrow(
        `schema version ${newer.length}, and this Secondlook knows only`,
      );
      await loadFixtures(database());
    });
  });

  describe('jobs', () => {
    test('are one for each forge, project and number, whatever the letter case', async () => {
      await migrate(database(), OTHER_FORGE);
      const others = [{ forge: OTHER_FORGE }, { project: 'acme/blog' }, { number: 2 ** 40 }];
      const ids = await Promise.all([{}, { project: 'Acme/Shop' }, ...others].map((fields) => request(fields)));
      expect([ids[0] === ids[1], new Set(ids).size]).toEqual([true, 4]);
      expect(await claimDue(database())).toHaveLength(3);
    });

    test('go to one of many claimants, and an event during the run is kept for afterwards', async () => {
      await request();
      const claimed = (await Promise.all([1, 2, 3, 4, 5].map(() => claim()))).filter(Boolean);
      expect(claimed).toHaveLength(1);
      await request();
      expect([await claim(), await renewLease(database(), claimed[0], HOUR)]).toEqual([null, 2]);
      await end(claimed[0], DONE);
      await end(await claim(), DONE);
      expect([await claim(), await jobs()]).toEqual([null, []]);
    });

    test('are handed out oldest first, and one that was put back goes behind the others', async () => {
      await retryJob(database(), await addFailedJob(database(), { ...LABEL, number: 1 }));
      for (const number of [3, 2]) {
        await pass(1);
        await request({ number });
      }
      await pass(1);
      await end(await claim(), UNCHANGED, { lookAgainInSeconds: 0 });
      expect([await claim(), await claim(), await claim()].map(({ number }) => number)).toEqual([3, 2, 1]);
    });

    test('are taken over when the lease runs out, and the old worker can then change nothing', async () => {
      const id = await request();
      const old = await claim();
      await pass(HOUR + 1);
      // The first claim may only expire it, within the same millisecond.
      const taken = (await claim()) ?? (await claim());
      expect([taken.id, taken.isTakenOver, taken.attempts, isRetryDue(taken)]).toEqual([id, true, 1, true]);
      expect(await renewLease(database(), old, HOUR)).toBeNull();
      await end(old, failure({ reason: 'Late', retryCount: 8 }));
      expect(await jobs()).toMatchObject([{ state: 'active', attempts: 1, reason: null }]);
    });

    test('are taken over however often their workers die, so that the last one can report it', async () => {
      await request();
      await claim();
      for (let deaths = 1; deaths <= 12; deaths++) {
        await pass(HOUR + 1);
        expect((await claim()) ?? (await claim())).toMatchObject({ isTakenOver: true, attempts: deaths });
      }
    });

    test('stay with a worker that renews its lease, even late', async () => {
      await request();
      const job = await claim();
      for (const seconds of [HOUR / 2, HOUR / 2, HOUR / 2, HOUR + 1]) {
        await pass(seconds);
        // A claim expires the leases of every forge.
        await claimDue(database(), 1, OTHER_FORGE);
        expect([await renewLease(database(), job, HOUR), await claim()]).toEqual([1, null]);
      }
      expect(await jobs()).toMatchObject([{ state: 'active', attempts: 0 }]);
    });

    test('wait for a burst of pushes to end, but not for comments, and not for ever', async () => {
      const isDueAfter = async (head: string | null, waited: number) => {
        await pass(waited);
        await request({ head }, HOUR);
        const [{ isDue }] = await database().query('SELECT start_after <= now() AS "isDue" FROM secondlook_queue.job');
        return isDue;
      };
      await request({ head: 'aaa' }, HOUR);
      expect(await claim()).toBeNull();
      expect([await isDueAfter('aaa', HOUR), await isDueAfter(null, 1), await isDueAfter('bbb', 1)]).toEqual([
        true,
        true,
        false,
      ]);
      expect(await isDueAfter('ccc', 15 * HOUR)).toBe(true);
      expect(await claim()).toMatchObject({ toldHead: 'ccc' });
    });

    test('count the debounce from an event that came during a run, not from the end of that run', async () => {
      await request();
      const job = await claim();
      await request({ head: 'bbb' }, HOUR);
      await pass(HOUR / 2);
      await end(job, DONE, {}, HOUR);
      expect(await claim()).toBeNull();
      await pass(HOUR / 2);
      expect(await claim()).toMatchObject({ toldHead: 'bbb' });
    });

    test('are retried after each delay, until the last attempt leaves them dead', async () => {
      await request();
      const states = [];
      for (let job = await claim(); job; job = await claim()) {
        const { setback, attempts } = await end(job, failure({ retryCount: job.attempts }));
        states.push(`${setback} ${attempts}`);
        expect(await claim()).toBeNull();
        await pass(HOUR);
      }
      expect(states).toEqual(['retrying 1', 'retrying 2', 'retrying 3', 'retrying 4', 'dead 5']);
      expect(await jobs()).toMatchObject([{ state: 'dead', attempts: 5, reason: 'No answer.', retryAt: null }]);
    });

    test.each([
      ['retrying', failure({ retryCount: 2 })],
      ['dead', failure({ retryLimit: 0 })],
      ['deferred', { kind: 'deferred', reason: 'At the cap.', until: new Date('2999-01-01Z') }],
    ] as const)(
      'that are %s are read after an event, and go back as they were if nothing is new',
      async (state, how) => {
        await request();
        const { attempts, reason, retryAt } = await end(await claim(), how);
        for (const _ of [1, 2]) {
          await request();
          expect(await jobs()).toMatchObject([{ state: 'waiting', attempts }]);
          const job = await claim();
          expect(isRetryDue(job)).toBe(false);
          await end(job, UNCHANGED);
          expect([await claim(), await jobs()]).toMatchObject([null, [{ state, attempts, reason, retryAt }]]);
        }
      },
    );

    test('keep any reason, and any delay', async () => {
      await addFailedJob(database(), LABEL, { reason: "a\0 \ud800 😀 '", retryCount: 0, retryInSeconds: 2e6 * 4 ** 8 });
      await request();
      await end(await claim(), UNCHANGED);
      expect(await jobs()).toMatchObject([{ state: 'retrying', reason: "a\uFFFD \uFFFD 😀 '" }]);
    });

    test('can be retried, dismissed or resumed while an event has them waiting or running', async () => {
      const [retried, dismissed] = [
        await addFailedJob(database(), LABEL),
        await addFailedJob(database(), { ...LABEL, number: 8 }),
      ];
      await request({ number: 9 });
      await end(await claim(), { kind: 'deferred', reason: 'At the cap.', until: new Date('2999-01-01Z') });
      for (const number of [7, 8, 9]) await request({ number });
      expect(await dismissJob(database(), dismissed)).toBe(true);
      const running = await claimDue(database());
      expect(await retryJob(database(), retried)).toBe(true);
      await resumeDeferred(database(), FORGE);
      expect(await claim()).toBeNull();
      for (const job of running) await end(job, UNCHANGED);
      expect(await dueNumbers()).toEqual([7, 9]);
    });

    test('are requested by a listing when its revision is new or unknown', async () => {
      const requested = [];
      for (const revision of ['a', 'a', null, null, 'b']) requested.push((await request({ revision })) !== null);
      expect(requested).toEqual([true, false, true, true, true]);
    });

    test('are requested again by a revision that was listed during a run, since it counts our lock', async () => {
      await request({ revision: 'a' });
      const job = await claim();
      await request({ revision: 'b' });
      await end(job, DONE);
      expect([await request({ revision: 'b' }), await request({ revision: 'b' })]).toEqual([job.id, null]);
    });

    test('that do not exist or have not failed cannot be retried', async () => {
      for (const id of [await request(), randomUUID(), "' OR true --"])
        expect(await retryJob(database(), id)).toBe(false);
      expect(await countJobs(database())).toEqual({ active: 0, waiting: 1, retrying: 0, deferred: 0, dead: 0 });
    });

    test('are removed with age only when dead', async () => {
      await addFailedJob(database(), { ...LABEL, number: 1 });
      await addFailedJob(database(), { ...LABEL, number: 2 }, { retryCount: 0 });
      await request({ number: 3 });
      await pass(31 * 24 * HOUR);
      await removeOld(database(), 32);
      expect(await jobs()).toHaveLength(3);
      await removeOld(database(), 30);
      expect(await database().query('SELECT FROM secondlook_queue.job')).toHaveLength(2);
      expect(await dueNumbers()).toEqual([2, 3]);
    });

    test('are never lost or run twice at once while events, claims and endings race', async () => {
      const numbers = [1, 2, 3];
      const running = new Set<number>();
      const lastRead = new Map<number, number>();
      async function workOnce() {
        const job = await claim();
        if (!job) return false;
        expect(running.has(job.number)).toBe(false);
        running.add(job.number);
        lastRead.set(job.number, job.events);
        await renewLease(database(), job, HOUR);
        running.delete(job.number);
        await end(job, [DONE, UNCHANGED, failure(), failure({ retryLimit: 0 })][job.events % 4]);
        return true;
      }
      const times = async (count: number, step: () => Promise<unknown>) => {
        for (let done = 0; done < count; done++) await step();
      };
      const senders = [...numbers, ...numbers].map((number) => times(15, () => request({ number })));
      await Promise.all([...senders, times(15, workOnce), times(15, workOnce), times(15, workOnce)]);
      while (await workOnce());
      expect(numbers.map((number) => lastRead.get(number))).toEqual([30, 30, 30]);
    });
  });

  describe('runs', () => {
    test('keep any text, and are saved once', async () => {
      const report = { ...emptyReport('complete', 'ja'), summary: "日本語 \0 \ud800 ' \\u0000" };
      const run = runRecord({ title: 'a\0b', report });
      await saveRun(database(), run);
      await saveRun(database(), run);
      expect(await getRun(database(), run.id)).toEqual({ ...run, title: 'a\uFFFDb' });
      expect([await getRun(database(), 'nonsense'), await getRun(database(), randomUUID())]).toEqual([null, null]);
    });

    test('are listed newest first, filtered, paged, and removed when old', async () => {
      const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000);
      await saveRun(database(), runRecord({ number: 1, startedAt: daysAgo(40) }));
      await saveRun(database(), runRecord({ number: 2, startedAt: daysAgo(20), outcome: 'failed' }));
      await saveRun(database(), runRecord({ number: 3, project: 'acme/blog' }));
      const numbers = async (filter = {}, limit = 50, offset = 0) =>
        (await findRuns(database(), filter, limit, offset)).map(({ number }) => number);
      expect(await numbers()).toEqual([3, 2, 1]);
      expect(await numbers({ project: 'ACME/shop', since: daysAgo(30) })).toEqual([2]);
      expect([await numbers({ outcome: 'failed' }), await numbers({ number: 1 })]).toEqual([[2], [1]]);
      expect(await numbers({}, 1, 2)).toEqual([1]);
      await removeOld(database(), 30);
      expect(await numbers()).toEqual([3, 2]);
    });
  });
}
