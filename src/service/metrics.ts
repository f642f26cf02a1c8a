import { Counter, type CounterConfiguration, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Sql } from './storage/database.ts';
import { countJobs } from './storage/jobs.ts';
import type { RunRow } from './storage/runs.ts';

export type WebhookResult = 'queued' | 'ignored' | 'unauthenticated' | 'too-large' | 'unavailable';

/** The metrics for Prometheus. No label names a project, because `/metrics` needs no token. */
export interface Metrics {
  readonly contentType: string;
  webhook(result: WebhookResult): void;
  run(run: RunRow): void;
  render(): Promise<string>;
}

type Description = Pick<CounterConfiguration<string>, 'name' | 'help' | 'labelNames' | 'registers'>;

export function createMetrics(sql: Sql): Metrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const metric = (name: string, help: string, ...labelNames: string[]): Description => ({
    name: `secondlook_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const webhooks = new Counter(metric('webhooks_total', 'Webhook deliveries.', 'result'));
  const runs = new Counter(metric('runs_total', 'Runs that this process ended.', 'outcome'));
  const tokens = new Counter(metric('tokens_total', 'Model tokens.', 'direction'));
  const cost = new Counter(metric('cost_usd_total', 'Model cost, where the price is known.'));
  const buckets = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1200];
  const duration = new Histogram({ ...metric('run_duration_seconds', 'Time that a run took.'), buckets });
  const jobs = new Gauge(metric('jobs', 'Jobs in the database, of all processes.', 'state'));
  const databaseUp = new Gauge(metric('database_up', '1 when the database answers.'));

  return {
    contentType: registry.contentType,
    webhook: (result) => webhooks.inc({ result }),
    run({ outcome, inputTokens, outputTokens, costUsd, startedAt, finishedAt }): void {
      runs.inc({ outcome });
      tokens.inc({ direction: 'input' }, inputTokens);
      tokens.inc({ direction: 'output' }, outputTokens);
      cost.inc(costUsd ?? 0);
      duration.observe((finishedAt.getTime() - startedAt.getTime()) / 1000);
    },
    async render(): Promise<string> {
      const counts = await countJobs(sql).catch(() => null);
      databaseUp.set(counts ? 1 : 0);
      jobs.reset();
      for (const [state, count] of Object.entries(counts ?? {})) jobs.set({ state }, count);
      return registry.metrics();
    },
  };
}
