import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { formatUsd } from '../../src/i18n/format.ts';
import type { Database } from '../../src/service/storage/database.ts';
import { listJobs } from '../../src/service/storage/jobs.ts';
import { spendingBy, totalSpending } from '../../src/service/storage/spending.ts';
import { withinOneDay } from '../support/clock.ts';
import { type FakeGitLab, startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { scratchFolder } from '../support/scratch.ts';
import { confirmAll, type ModelCall, startScriptedModel } from '../support/scripted-model.ts';
import { eventually, FILES, findsTheBug, gate, openBuggy, ourComments, startService } from './harness.ts';
import { addSpending, emptyTables, letPass, runRecord } from './storage.ts';
import { listRuns } from './stored-runs.ts';

/** Only input is priced, so that the bill follows from the prompts that the model's server received. */
const PRICE = { input: 10, output: 0 };

export const billedTokens = (calls: ModelCall[]) =>
  calls.reduce((sum, { prompt }) => sum + Math.ceil(prompt.length / 4), 0);
export const billedUsd = (calls: ModelCall[]) => (billedTokens(calls) * PRICE.input) / 1e6;

/** Writes an operator's file that prices the scripted models. */
export function pricedConfig(more = {}, price = PRICE) {
  const path = join(scratchFolder(), 'operator.yml');
  writeFileSync(path, JSON.stringify({ prices: { 'compatible:scripted': price, 'compatible:spare': price }, ...more }));
  return path;
}

/** The value of one line of `/metrics`. */
export const metricOf = (text: string, name: string) =>
  Number(
    text
      .split('\n')
      .find((line) => line.startsWith(`secondlook_${name} `))
      ?.split(' ')[1],
  );

/** What the service spends, held against what the model's server received, on whichever database is given. */
export function spendingBehaviour(database: () => Database) {
  let forge: FakeGitLab;
  let model: Awaited<ReturnType<typeof startScriptedModel>>;
  let project: Awaited<ReturnType<FakeGitLab['createProject']>>;

  beforeAll(async () => {
    [forge, model] = await Promise.all([startFakeGitLab(), startScriptedModel()]);
    project = await forge.createProject(FILES);
  });
  afterAll(() => Promise.all([forge.stop(), model.close()]));
  beforeEach(async () => {
    await withinOneDay();
    Object.assign(model, { script: { find: findsTheBug }, calls: [] });
    await emptyTables(database());
  });

  const start = (options = {}, config = {}) =>
    startService(database(), { ...forge.env, ...model.env }, options, { config: pricedConfig(config) });
  const states = (...wanted: string[]) =>
    eventually(async () => expect((await listJobs(database())).map(({ state }) => state)).toEqual(wanted));
  const outcomes = async () => (await listRuns(database())).map(({ outcome }) => outcome).reverse();
  const summaryOf = async (pullRequest) => (await ourComments(pullRequest)).find((body) => body.startsWith('## '));
  const spentEarlier = (costUsd: number) =>
    addSpending(database(), runRecord({ ...project.address, forge: project.address.baseUrl, costUsd }));
  async function nextDay() {
    await database().query(`UPDATE secondlook.spending SET at = at - interval '1 day'`);
    await letPass(database(), 86_400);
  }

  test('two pushes during a review: the store, /metrics and the summary have every call, and say "at least"', async () => {
    const [service, other, pullRequest] = await Promise.all([start(), start(), openBuggy(project)]);
    model.script.verify = gate(confirmAll).answer;
    await service.deliver(pullRequest);
    for (const push of [1, 2]) {
      await eventually(() => expect(model.calls).toHaveLength(2 * push));
      expect(await totalSpending(database())).toMatchObject({ calls: 2 * push, isLowerBound: true });
      if (push === 2) model.script.verify = () => confirmAll();
      await pullRequest.push({ 'notes.txt': `${push}\n` });
      await service.deliver(pullRequest);
    }
    await states();

    const total = await totalSpending(database());
    expect([await outcomes(), total.calls, model.calls.length]).toEqual([['cancelled', 'cancelled', 'complete'], 6, 6]);
    expect(total.knownCostUsd).toBeGreaterThan(billedUsd(model.calls.filter((_, index) => index !== 1 && index !== 3)));
    expect(total.knownCostUsd).toBeLessThan(billedUsd(model.calls));
    expect((await spendingBy(database(), 'run')).map(({ isLowerBound }) => isLowerBound)).toEqual([false, true, true]);
    expect(await summaryOf(pullRequest)).toContain(`Cost: at least ${formatUsd(total.knownCostUsd)}`);
    expect(await summaryOf(pullRequest)).toContain(`${total.inputTokens.toLocaleString('en')} in`);
    const metrics = await Promise.all([service.metrics(), other.metrics()]);
    for (const text of metrics) {
      expect(metricOf(text, 'spent_usd{period="day"}')).toBe(total.knownCostUsd);
      expect(metricOf(text, 'spent_is_lower_bound{period="day"}')).toBe(1);
    }
    expect(metricOf(metrics[0], 'cost_usd_total') + metricOf(metrics[1], 'cost_usd_total')).toBeCloseTo(
      total.knownCostUsd,
      8,
    );
  });

  test('retries, corrections and the fallback are each counted once, and exactly', async () => {
    const turnedAway = new Set<ModelCall>();
    const answers = ['not JSON', findsTheBug()];
    model.script.find = (call) => {
      if (call.model === 'spare') return answers.shift();
      turnedAway.add(call);
      return new Response('Down', { status: 503, headers: { 'retry-after': '0' } });
    };
    const [service, pullRequest] = await Promise.all([
      start({}, { fallbackModel: 'compatible:spare' }),
      openBuggy(project),
    ]);
    await service.deliver(pullRequest);
    await states();
    const paid = model.calls.filter((call) => !turnedAway.has(call));
    expect([turnedAway.size > 1, paid.length]).toEqual([true, 3]);
    expect(await totalSpending(database())).toMatchObject({
      calls: model.calls.length,
      inputTokens: billedTokens(paid),
      knownCostUsd: expect.closeTo(billedUsd(paid), 8),
      isLowerBound: false,
    });
  });

  test('a review that a cap cuts off says that it waits and for which flag, and goes on the next day', async () => {
    await spentEarlier(0.16);
    const [service, pullRequest] = await Promise.all([start({ maxDailyCost: 0.2 }), openBuggy(project)]);
    await service.deliver(pullRequest);
    await states('deferred');
    const why = "Too little was left of this project's daily spending cap ($0.20, set by --max-daily-cost): $0.04.";
    expect(await listJobs(database())).toMatchObject([
      { reason: expect.stringContaining(why), heldBy: { cap: { name: '--max-daily-cost' } } },
    ]);
    expect(await summaryOf(pullRequest)).toMatch(/^## Secondlook: Review waiting\n.*Too little was left/s);
    expect(await summaryOf(pullRequest)).not.toMatch(/failed|--max-cost/);
    expect(model.calls.map(({ task }) => task)).toEqual(['find']);
    expect((await totalSpending(database())).knownCostUsd).toBeCloseTo(0.16 + billedUsd(model.calls), 8);

    await nextDay();
    await states();
    expect(await outcomes()).toEqual(['deferred', 'complete']);
    expect(await summaryOf(pullRequest)).toContain('## Secondlook: 1 finding');
  });

  test('an answer that the rest of a cap cuts short names that cap, not the budget', async () => {
    const message = { role: 'assistant', content: '{"summary":"It' };
    model.script.find = () => Response.json({ choices: [{ index: 0, message, finish_reason: 'length' }] });
    await spentEarlier(0);
    await database().query('UPDATE secondlook.spending SET tokens = 10000');
    const [service, pullRequest] = await Promise.all([start({ maxDailyTokens: 20_000 }), openBuggy(project)]);
    await service.deliver(pullRequest);
    await states('deferred');
    expect(model.calls).toHaveLength(1);
    expect(await summaryOf(pullRequest)).toContain('--max-daily-tokens');
    expect(await summaryOf(pullRequest)).not.toContain('--token-budget');
  });

  test.each([
    ['its first call', { maxDailyTokens: 3000 }, 0],
    ['its second call', { maxDailyCost: 0.04 }, 1],
  ])(
    'a review whose cap cannot even pay for %s says so, and waits for a higher cap, not for a day',
    async (_name, cap, calls) => {
      const [service, pullRequest] = await Promise.all([start(cap), openBuggy(project)]);
      await service.deliver(pullRequest);
      await states('dead');
      expect(await summaryOf(pullRequest)).toContain('needs more than the whole of');
      expect(await summaryOf(pullRequest)).not.toContain('goes on by itself');

      await service.stop();
      await nextDay();
      const restarted = await start(cap);
      await restarted.deliver(pullRequest);
      await states('dead');
      expect([model.calls.length, (await outcomes()).length]).toEqual([calls, 1]);

      await restarted.stop();
      await start({ maxDailyTokens: 1_000_000 });
      await states();
      expect((await outcomes()).at(-1)).toBe('complete');
    },
  );

  test('reviews run side by side under caps that are far from used up, though each budget is a whole cap', async () => {
    const slow = gate(findsTheBug);
    model.script.find = slow.answer;
    const caps = { maxDailyCost: 5, maxTotalDailyCost: 5, jobs: 2 };
    const [service] = await Promise.all([start(caps), start(caps)]);
    for (const _ of [1, 2, 3, 4]) await service.deliver(await openBuggy(project));
    await eventually(() => expect(model.calls).toHaveLength(4));
    slow.open();
    await states();
  });

  test("an entry of `projects` sets its project's budget and caps, and no other's", async () => {
    const [frugal, capped] = [await forge.createProject(FILES), await forge.createProject(FILES)];
    const projects = [
      { match: frugal.address.project, tokenBudget: 2000 },
      { match: capped.address.project, maxDailyTokens: 2500 },
    ];
    const service = await start({ maxDailyTokens: 1_000_000 }, { projects });
    for (const each of [frugal, capped, project]) await service.deliver(await openBuggy(each));
    await states('dead', 'dead');
    const reasonOf = async ({ address }) => (await listRuns(database(), { project: address.project }))[0].reason;
    expect(await reasonOf(frugal)).toContain('The budget of 2000 tokens');
    expect(await reasonOf(capped)).toContain('(2,500 tokens, set by maxDailyTokens in "projects")');
    expect(await reasonOf(project)).toBeNull();
  });
}
