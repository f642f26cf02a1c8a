import { Counter, type CounterConfiguration, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Usage } from '../core/report.ts';
import { periodAround } from './storage/caps.ts';
import type { Sql } from './storage/database.ts';
import { countJobs } from './storage/jobs.ts';
import type { RunRow } from './storage/runs.ts';
import { totalSpending } from './storage/spending.ts';

export type WebhookResult = 'queued' | 'ignored' | 'unauthenticated' | 'too-large' | 'unavailable';

/** The metrics for Prometheus. No label names a project, because `/metrics` needs no token. */
export interface Metrics {
  readonly contentType: string;
  webhook(result: WebhookResult): void;
  call(usage: Usage): void;
  run(run: Pick<RunRow, 'outcome' | 'startedAt' | 'finishedAt'>): void;
  render(): Promise<string>;
}

type Description = Pick<CounterConfiguration<string>, 'name' | 'help' | 'labelNames' | 'registers'>;

const DAY_MS = 86_400_000;

export function createMetrics(sql: Sql, retentionDays: number): Metrics {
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
  const tokens = new Counter(metric('tokens_total', 'Model tokens of this process.', 'direction'));
  const cost = new Counter(metric('cost_usd_total', 'Model cost of this process, where the price is known.'));
  const buckets = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1200];
  const duration = new Histogram({ ...metric('run_duration_seconds', 'Time that a run took.'), buckets });
  const jobs = new Gauge(metric('jobs', 'Jobs in the database, of all processes.', 'state'));
  const databaseUp = new Gauge(metric('database_up', '1 when the database answers.'));
  const spent = {
    usd: new Gauge(metric('spent_usd', 'Model cost of all processes, where the price is known.', 'period')),
    tokens: new Gauge(metric('spent_tokens', 'Model tokens of all processes.', 'period', 'direction')),
    calls: new Gauge(metric('spent_calls', 'Model calls of all processes.', 'period')),
    isLowerBound: new Gauge(metric('spent_is_lower_bound', '1 when more was spent than is known.', 'period')),
  };

  /** Reads the spending where the dashboard does, so that the two agree whichever process is asked. */
  async function readSpending(): Promise<void> {
    const now = new Date();
    const starts = {
      day: periodAround('day', now).start,
      month: periodAround('month', now).start,
      retention: new Date(+now - retentionDays * DAY_MS),
    };
    for (const [period, since] of Object.entries(starts)) {
      const total = await totalSpending(sql, { since });
      spent.usd.set({ period }, total.knownCostUsd);
      spent.tokens.set({ period, direction: 'input' }, total.inputTokens);
      spent.tokens.set({ period, direction: 'output' }, total.outputTokens);
      spent.calls.set({ period }, total.calls);
      spent.isLowerBound.set({ period }, total.isLowerBound || total.hasUnpriced ? 1 : 0);
    }
  }

  return {
    contentType: registry.contentType,
    webhook: (result) => webhooks.inc({ result }),
    call({ inputTokens, outputTokens, costUsd }): void {
      tokens.inc({ direction: 'input' }, inputTokens);
      tokens.inc({ direction: 'output' }, outputTokens);
      cost.inc(costUsd ?? 0);
    },
    run({ outcome, startedAt, finishedAt }): void {
      runs.inc({ outcome });
      duration.observe((finishedAt.getTime() - startedAt.getTime()) / 1000);
    },
    async render(): Promise<string> {
      const counts = await readSpending()
        .then(() => countJobs(sql))
        .catch(() => null);
      if (!counts) for (const gauge of Object.values(spent)) gauge.reset();
      databaseUp.set(counts ? 1 : 0);
      jobs.reset();
      for (const [state, count] of Object.entries(counts ?? {})) jobs.set({ state }, count);
      return registry.metrics();
    },
  };
}
