import { setMaxListeners } from 'node:events';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import type { Cap } from '../../src/core/reason.ts';
import { spendingByProject } from '../../src/service/storage/caps.ts';
import type { Database } from '../../src/service/storage/database.ts';
import { type ClaimedJob, requestJob } from '../../src/service/storage/jobs.ts';
import {
  endKilledRuns,
  removeOldSpending,
  spendingBy,
  totalSpending,
  usageByPullRequest,
} from '../../src/service/storage/spending.ts';
import { RunMeter } from '../../src/service/work/run-meter.ts';
import { HOUR, withinOneDay } from '../support/clock.ts';
import { addSpending, claimDue, emptyTables, finish, LABEL, letPass, runRecord } from './storage.ts';

const BUDGET = { costUsd: 5, tokens: 1000 };
const DAILY: Cap = { scope: 'project', period: 'day', unit: 'costUsd', limit: 3, name: '--max-daily-cost' };
const TOTAL: Cap = { ...DAILY, scope: 'service', name: '--max-total-daily-cost' };
const NEVER = new AbortController().signal;
// Twelve calls wait on it at once.
setMaxListeners(20, NEVER);
const DONE = { kind: 'done' } as const;

const usd = (costUsd: number) => ({ costUsd, tokens: 0 });
function usageOf(costUsd: number) {
  const used = { calls: 1, inputTokens: 1, cachedInputTokens: 0, outputTokens: 1, costUsd };
  return { ...used, byModel: { model: used } };
}

/** The caps, the totals and the queue's turns, on whichever database is given. */
export function capBehaviour(database: () => Database) {
  beforeEach(() => withinOneDay().then(() => emptyTables(database())));
  let numbers = 0;
  const request = (project: string) =>
    requestJob(database(), { ...LABEL, project, number: ++numbers, head: null, revision: null }, 0);
  const spend = (costUsd: number | null, fields = {}, usage = {}) =>
    addSpending(database(), runRecord({ costUsd, ...fields }), usage);

  async function begin(caps: Cap[], project = LABEL.project, store: object = database()) {
    await request(project);
    const [job] = await claimDue(database(), 1);
    const service = { database: store, metrics: { call() {} }, tickMs: 5 };
    return { job, meter: new RunMeter(service, { ...job, run: job.lease, at: job.now }, caps, { warn() {} }) };
  }
  async function end({ job, meter }: { job: ClaimedJob; meter: RunMeter }) {
    await meter.flush();
    await meter.end(database());
    await finish(database(), job, DONE);
  }
  async function beginMany(count: number, caps: Cap[], projectOf = (_: number) => LABEL.project) {
    const runs: Array<Awaited<ReturnType<typeof begin>>> = [];
    for (let index = 0; index < count; index++) runs.push(await begin(caps, projectOf(index)));
    return runs;
  }

  describe('caps', () => {
    test('let as many runs begin at once as there are stakes, not whole budgets', async () => {
      const runs = await beginMany(5, [TOTAL], (index) => `acme/${index}`);
      const admitted = await Promise.all(runs.map(({ meter }) => meter.admit(BUDGET)));
      expect(admitted.map(({ kind }) => kind).sort()).toEqual(['busy', 'busy', 'granted', 'granted', 'granted']);
    });

    test('hold when every run outgrows its stake at once, and none waits for ever', async () => {
      const runs = await beginMany(6, [{ ...TOTAL, limit: 6 }], (index) => `acme/${index % 3}`);
      for (const { meter } of runs) expect(await meter.admit(BUDGET)).toEqual({ kind: 'granted' });
      let [paid, inFlight, mostAtRisk] = [0, 0, 0];
      async function callUntilRefused(meter: RunMeter) {
        for (let done = await meter.start(usd(1.5), NEVER); done; done = await meter.start(usd(1.5), NEVER)) {
          inFlight += 1.5;
          mostAtRisk = Math.max(mostAtRisk, paid + inFlight);
          await meter.flush();
          [paid, inFlight] = [paid + 0.25, inFlight - 1.5];
          done(usageOf(0.25), usd(0.25));
        }
      }
      const twoAtOnce = ({ meter }) => Promise.all([callUntilRefused(meter), callUntilRefused(meter)]);
      await Promise.all(runs.map((run) => twoAtOnce(run).then(() => end(run))));
      expect(mostAtRisk).toBeLessThanOrEqual(6);
      expect([paid, (await totalSpending(database())).knownCostUsd]).toEqual([4.75, 4.75]);
    });

    test('count of a killed run its settled calls and the most of those in flight, once its lease has run out', async () => {
      const { job, meter } = await begin([DAILY]);
      const next = await begin([DAILY]);
      await meter.admit({ ...BUDGET, costUsd: 15 });
      (await meter.start(usd(1), NEVER))(usageOf(0.25), usd(0.25));
      await meter.start(usd(0.5), NEVER);
      expect([await next.meter.admit(BUDGET), await endKilledRuns(database())]).toEqual([{ kind: 'busy' }, []]);

      await letPass(database(), HOUR + 1);
      expect([await next.meter.admit(BUDGET), next.meter.ceiling('costUsd')]).toEqual([{ kind: 'granted' }, 2.25]);
      await end(next);
      while (!(await claimDue(database())).some(({ id }) => id === job.id));
      const killed = (await Promise.all([endKilledRuns(database()), endKilledRuns(database())])).flat();
      expect(killed).toMatchObject([{ id: job.lease, url: job.url, openCalls: 1 }]);
      expect(await totalSpending(database())).toMatchObject({ calls: 2, knownCostUsd: 0.25, isLowerBound: true });
      expect(await spendingByProject(database(), LABEL.forge)).toMatchObject([{ day: { costUsd: 0.75 } }]);
    });

    test('let a run go on within its stake while the database is down, and no further until it is back', async () => {
      let isDown = false;
      const refused: string[] = [];
      const unlessDown = (name: 'query' | 'transaction') => (first, second?) => {
        if (isDown) refused.push(name);
        return isDown ? Promise.reject(new Error('Down')) : database()[name](first, second);
      };
      const { meter } = await begin([DAILY], LABEL.project, {
        query: unlessDown('query'),
        transaction: unlessDown('transaction'),
      });
      await meter.admit(BUDGET);
      isDown = true;
      (await meter.start(usd(0.75), NEVER))(usageOf(0.5), usd(0.5));
      const beyond = meter.start(usd(0.75), NEVER).then(() => isDown);
      await vi.waitUntil(() => refused.filter((name) => name === 'transaction').length > 1, 60_000);
      isDown = false;
      expect(await beyond).toBe(false);
      expect(await totalSpending(database())).toMatchObject({ calls: 2, knownCostUsd: 0.5 });
    });

    test("count only their forge and period, and a project's only that project", async () => {
      await spend(50, { startedAt: new Date(new Date().setUTCHours(0, 0, 0, 0) - 1000) });
      await spend(50, { forge: 'https://other.example.test' });
      await spend(1, { project: 'acme/blog' });
      await spend(0.5, { project: 'Acme/Shop' });
      const ceilings = [];
      for (const cap of [DAILY, TOTAL]) {
        const run = await begin([cap]);
        await run.meter.admit(BUDGET);
        ceilings.push(run.meter.ceiling('costUsd'));
        await end(run);
      }
      expect(ceilings).toEqual([2.5, 1.5]);
    });

    test('outlive a short retention, and one of zero promises nothing', async () => {
      const monthly: Cap = { ...DAILY, period: 'month', unit: 'tokens', limit: 110 };
      await spend(3);
      await removeOldSpending(database(), 0);
      expect(await (await begin([monthly, DAILY])).meter.admit(BUDGET)).toMatchObject({
        reason: { code: 'spending-cap', heldBy: { cap: monthly, left: 0 } },
      });
      expect(await (await begin([monthly, { ...DAILY, limit: 0 }])).meter.admit(BUDGET)).toMatchObject({
        reason: { code: 'over-cap', cap: { limit: 0 } },
      });
    });

    test('do not let a job that they cut off try again until it can have twice as much, or all of the cap', async () => {
      await spend(2);
      const cutOff = await begin([DAILY]);
      await cutOff.meter.admit(BUDGET);
      const hold = cutOff.meter.holdOf([cutOff.meter.explain('costUsd', 1.1)], null);
      await end(cutOff);
      const nextDay = async (spentByOthers: number, needs = hold.needs) => {
        await emptyTables(database());
        await spend(spentByOthers);
        const { meter } = await begin([DAILY]);
        return { meter, ...(await meter.admit(BUDGET, needs)) };
      };
      const refused = await nextDay(1.5);
      expect([refused.kind, refused.meter.holdOf([refused.reason], hold).needs]).toEqual(['capped', usd(2)]);
      expect((await nextDay(1)).kind).toBe('granted');
      expect((await nextDay(0.1, usd(4))).meter.explain('costUsd', 2.95)).toEqual({ code: 'over-cap', cap: DAILY });
    });
  });

  test('the totals by run, pull request, project and day agree, and each says what it cannot know', async () => {
    await spend(0.1);
    await spend(0.2, { project: 'Acme/Shop' }, { isLowerBound: true });
    await spend(0.4, { number: 8, startedAt: new Date(Date.now() - 86_400_000) });
    await spend(null, { project: 'acme/blog' });
    const costs = async (grouping: Parameters<typeof spendingBy>[1]) =>
      (await spendingBy(database(), grouping)).map(
        ({ knownCostUsd, isLowerBound, hasUnpriced }) =>
          `${knownCostUsd}${isLowerBound ? '+' : ''}${hasUnpriced ? '?' : ''}`,
      );
    expect(await costs('run')).toEqual(['0.4', '0.2+', '0.1', '0?']);
    expect(await costs('pullRequest')).toEqual(['0.4', '0.3+', '0?']);
    expect(await costs('project')).toEqual(['0.7+', '0?']);
    expect(await costs('day')).toEqual(['0.4', '0.3+?']);
    expect(await usageByPullRequest(database(), { number: 7 })).toMatchObject([
      { project: 'acme/blog', usage: { 'compatible:scripted': { calls: 1, costUsd: null } }, isLowerBound: false },
      { usage: { 'compatible:scripted': { calls: 2, inputTokens: 200, costUsd: 0.3 } }, isLowerBound: true },
    ]);
  });

  describe('turns', () => {
    const projectsOf = (jobs: ClaimedJob[]) => jobs.map(({ project }) => project).sort();

    test("give the next free worker to a project's one job, before 200 older ones of another", async () => {
      for (let count = 0; count < 200; count++) await request(count % 2 ? 'acme/busy' : 'Acme/Busy');
      const [first] = await claimDue(database(), 1);
      await request('acme/quiet');
      await finish(database(), first, DONE);
      expect(projectsOf(await claimDue(database(), 1))).toEqual(['acme/quiet']);
      expect(await claimDue(database(), 4)).toHaveLength(4);
    });

    test('go round the projects, and first to the one with the fewest jobs running', async () => {
      for (const project of ['a/a', 'b/b', 'c/c']) {
        for (const _ of [1, 2, 3, 4, 5]) await request(project);
        await letPass(database(), 1);
      }
      const order = [];
      for (const _ of [1, 2, 3, 4, 5, 6]) {
        const [job] = await claimDue(database(), 1);
        order.push(job.project);
        await finish(database(), job, DONE);
      }
      expect(order).toEqual(['a/a', 'b/b', 'c/c', 'a/a', 'b/b', 'c/c']);

      const running = (await Promise.all([1, 2, 3].map(() => claimDue(database(), 1)))).flat();
      expect(projectsOf(running)).toEqual(['a/a', 'b/b', 'c/c']);
      await finish(
        database(),
        running.find(({ project }) => project === 'c/c'),
        DONE,
      );
      expect(projectsOf(await claimDue(database(), 1))).toEqual(['c/c']);
    });
  });
}
