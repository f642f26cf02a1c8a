import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { capBehaviour } from '../service/caps.ts';
import { eventually, FILES, findsTheBug, gate, openBuggy, ourComments, spawnService } from '../service/harness.ts';
import { billedUsd, metricOf, pricedConfig, spendingBehaviour } from '../service/spending.ts';
import { withinOneDay } from '../support/clock.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { scratchFolder } from '../support/scratch.ts';
import { confirmAll, startScriptedModel } from '../support/scripted-model.ts';
import { usePostgres } from './shared-postgres.ts';

const postgres = usePostgres();

describe('caps and turns on PostgreSQL', () => capBehaviour(() => postgres.database));
describe('spending on PostgreSQL', () => spendingBehaviour(() => postgres.database));

describe('secondlook serve', () => {
  beforeEach(withinOneDay);

  async function setUp() {
    const [forge, model, store] = await Promise.all([
      startFakeGitLab(),
      startScriptedModel({ find: findsTheBug }),
      postgres.server.createDatabase(),
    ]);
    onTestFinished(() => Promise.all([forge.stop(), model.close()]));
    return { forge, model, store, env: { ...forge.env, ...model.env, DATABASE_URL: store.url } };
  }

  test.each(['PostgreSQL', 'the embedded database'])(
    'on %s, a worker that is killed under a cap of one budget leaves a run, and does not block the project',
    async (kind) => {
      const { forge, model, env: shared } = await setUp();
      const isEmbedded = kind !== 'PostgreSQL';
      const env = isEmbedded ? { ...shared, DATABASE_URL: '', SECONDLOOK_DATA_DIR: scratchFolder() } : shared;
      const args = ['--takeover', '8', '--log-level', 'debug', '--max-daily-cost', '5', '--config', pricedConfig()];
      const services = await Promise.all((isEmbedded ? [1] : [1, 2]).map(() => spawnService(args, env)));
      model.script.verify = gate(confirmAll).answer;
      const pullRequest = await openBuggy(await forge.createProject(FILES));
      await services[0].deliver(pullRequest);
      await eventually(() => expect(model.calls).toHaveLength(2));

      model.script.verify = () => confirmAll();
      const busy = await vi.waitUntil(() => services.find(({ logs }) => logs().some(({ run }) => run)), 60_000);
      busy.child.kill('SIGKILL');
      await busy.done;
      const survivor = services.find((each) => each !== busy) ?? (await spawnService(args, env));
      await eventually(async () => expect(await survivor.metrics()).toContain('runs_total{outcome="complete"} 1'));

      const metrics = await survivor.metrics();
      expect(metricOf(metrics, 'runs_total{outcome="killed"}')).toBe(1);
      expect([metricOf(metrics, 'spent_calls{period="day"}'), model.calls.length]).toEqual([4, 4]);
      expect(metricOf(metrics, 'spent_usd{period="day"}')).toBeCloseTo(billedUsd(model.calls.toSpliced(1, 1)), 8);
      expect(metricOf(metrics, 'spent_is_lower_bound{period="day"}')).toBe(1);
      expect(await ourComments(pullRequest)).toEqual([expect.stringContaining('Cost: at least'), expect.anything()]);
    },
  );

  test("two workers stay under the service's cap, and a busy project leaves half of it to the others", async () => {
    const { forge, model, store, env } = await setUp();
    const args = ['--debounce', '0', '--max-total-daily-cost', '0.3', '--config', pricedConfig({ maxCost: 0.2 })];
    const services = await Promise.all([spawnService(args, env), spawnService(args, env)]);
    async function review(count: number) {
      const project = await forge.createProject(FILES);
      const pullRequests = [];
      for (let index = 0; index < count; index++) pullRequests.push(await openBuggy(project));
      await Promise.all(pullRequests.map((each, index) => services[index % 2].deliver(each)));
      const runs = () =>
        store.query('SELECT outcome, reason FROM secondlook.runs WHERE project = $1', [project.address.project]);
      await eventually(async () => expect(await runs()).toHaveLength(count), 120_000);
      return runs();
    }
    const deferredBy = (text: string) => ({ outcome: 'deferred', reason: expect.stringContaining(text) });

    const busy = await review(6);
    expect(busy).toContainEqual({ outcome: 'complete', reason: null });
    expect(busy).toContainEqual(deferredBy('($0.15, set by --max-total-daily-cost × --max-project-share)'));
    expect(billedUsd(model.calls)).toBeLessThanOrEqual(0.15);
    expect(await review(1)).toMatchObject([{ outcome: 'complete' }]);
    expect(await review(4)).toContainEqual(
      deferredBy("the service's daily spending cap ($0.30, set by --max-total-daily-cost)"),
    );

    expect(billedUsd(model.calls)).toBeLessThanOrEqual(0.3);
    for (const service of services) {
      const metrics = await service.metrics();
      expect(metricOf(metrics, 'spent_usd{period="month"}')).toBeCloseTo(billedUsd(model.calls), 8);
      expect(metricOf(metrics, 'spent_calls{period="month"}')).toBe(model.calls.length);
      expect(metricOf(metrics, 'spent_is_lower_bound{period="month"}')).toBe(0);
    }
  });
});
