import type { Database, Sql } from './database.ts';
import { LEASES } from './jobs.ts';

export interface Amounts {
  readonly costUsd: number;
  readonly tokens: number;
}

export type CapPeriod = 'day' | 'month';

export interface Cap {
  readonly period: CapPeriod;
  readonly unit: keyof Amounts;
  readonly limit: number;
}

interface Spender {
  readonly run: string;
  readonly forge: string;
  readonly project: string;
}

type Allowance =
  /** The run may go. `tightest` is the cap that cut its amounts below a run's usual budget. */
  | { readonly kind: 'granted'; readonly amounts: Amounts; readonly tightest: Cap | null }
  /** Runs in progress hold what is left, and most will give much of it back. */
  | { readonly kind: 'busy' }
  | { readonly kind: 'capped'; readonly cap: Cap };

/** The least share of a run's budget that buys a useful review. With less left, the project is capped. */
const MIN_BUDGET_SHARE = 0.1;

/** Books a run's whole budget until its real use is known, so that parallel runs cannot pass a cap together. */
export function reserve(
  database: Database,
  spender: Spender,
  budget: Amounts,
  caps: readonly Cap[],
): Promise<Allowance> {
  return database.transaction<Allowance>(async (sql) => {
    await sql.query('SELECT pg_advisory_xact_lock(hashtext($1), hashtext(lower($2)))', [
      spender.forge,
      spender.project,
    ]);
    const amounts = { ...budget };
    const free = { costUsd: Infinity, tokens: Infinity };
    let tightest: Cap | null = null;
    // Months first: when both are used up, the month says how long the wait is.
    for (const cap of caps.toSorted((a, b) => b.period.localeCompare(a.period))) {
      const { spent, held } = await used(sql, spender, cap);
      const left = cap.limit - spent;
      if (left <= MIN_BUDGET_SHARE * Math.min(cap.limit, budget[cap.unit])) return { kind: 'capped', cap };
      if (left < amounts[cap.unit]) [amounts[cap.unit], tightest] = [left, cap];
      free[cap.unit] = Math.min(free[cap.unit], left - held);
    }
    if (amounts.costUsd > free.costUsd || amounts.tokens > free.tokens) return { kind: 'busy' };
    await book(sql, spender, amounts);
    return { kind: 'granted', amounts, tightest };
  });
}

/** Books a run's spending in place of its reservation. A killed run never does, so it counts as having used it all. */
export async function book(
  sql: Sql,
  { run, forge, project }: Spender,
  { tokens, costUsd }: Amounts,
  isPriceAssumed = false,
): Promise<void> {
  await sql.query(
    `INSERT INTO secondlook.spending (run, forge, project, tokens, cost_usd, is_price_assumed)
     VALUES ($1, $2, $3, $4, $5, $6)
     ON CONFLICT (run) DO UPDATE SET tokens = $4, cost_usd = $5, is_price_assumed = $6`,
    [run, forge, project, tokens, costUsd, isPriceAssumed],
  );
}

async function used(sql: Sql, { forge, project }: Spender, cap: Cap): Promise<{ spent: number; held: number }> {
  const rows = await sql.query<Amounts & { isHeld: boolean }>(
    `SELECT sum(tokens)::float8 AS tokens, sum(cost_usd) AS "costUsd",
       run IN (${LEASES}) AS "isHeld"
     FROM secondlook.spending
     WHERE forge = $1 AND lower(project) = lower($2) AND at >= date_trunc($3, now(), 'UTC') GROUP BY "isHeld"`,
    [forge, project, cap.period],
  );
  const sum = (isHeld: boolean): number => rows.find((row) => row.isHeld === isHeld)?.[cap.unit] ?? 0;
  return { spent: sum(false), held: sum(true) };
}

export interface ProjectSpending extends Record<CapPeriod, Amounts & { readonly isPriceAssumed: boolean }> {
  readonly project: string;
}

/** Lists what counts against the caps now, with running jobs' bookings, the biggest spender first. */
export function spendingByProject(sql: Sql, forge: string): Promise<ProjectSpending[]> {
  const sums = (filter: string): string =>
    `json_build_object('costUsd', coalesce(sum(cost_usd) ${filter}, 0), 'tokens', coalesce(sum(tokens) ${filter}, 0),
       'isPriceAssumed', coalesce(bool_or(is_price_assumed) ${filter}, false))`;
  return sql.query(
    `SELECT min(project) AS project, ${sums('')} AS month,
       ${sums(`FILTER (WHERE at >= date_trunc('day', now(), 'UTC'))`)} AS day
     FROM secondlook.spending WHERE forge = $1 AND at >= date_trunc('month', now(), 'UTC')
     GROUP BY lower(project) ORDER BY sum(cost_usd) DESC, sum(tokens) DESC, lower(project)`,
    [forge],
  );
}

/** The start of the next day or month, in UTC. */
export function nextPeriod(period: CapPeriod, now: Date): Date {
  const [year, month] = [now.getUTCFullYear(), now.getUTCMonth()];
  return new Date(period === 'day' ? Date.UTC(year, month, now.getUTCDate() + 1) : Date.UTC(year, month + 1, 1));
}
