import type { Cap, CapRoom } from '../../core/reason.ts';
import type { Amounts } from '../../run/run.ts';
import type { Database, Sql } from './database.ts';
import { LIVE_LEASES } from './jobs.ts';
import type { Spender } from './spending.ts';

/** Where a cap stands for one run, apart from that run's own spending. */
export interface Standing extends CapRoom {
  /** The part of `left` that no other run holds. They give back what they do not use. */
  readonly free: number;
}

/** The columns of each unit: for calls that have ended, for those in flight, and for all that a run holds. */
const COLUMNS = {
  costUsd: { ended: 'cost_usd', open: 'open_usd', reserved: 'reserved_usd' },
  tokens: { ended: 'tokens', open: 'open_tokens', reserved: 'reserved_tokens' },
} as const;

/**
 * Lets `decide` book from what is free, with no other run doing so meanwhile. The lock is one for all of a forge's
 * caps, so it cannot deadlock, and it is held for this transaction only, never during a call.
 */
export function withStandings<T>(
  database: Database,
  spender: Spender,
  caps: readonly Cap[],
  decide: (standings: Standing[], sql: Sql) => Promise<T>,
): Promise<T> {
  return database.transaction(async (sql) => {
    await sql.query(`SELECT pg_advisory_xact_lock(hashtext('secondlook caps'), hashtext($1))`, [spender.forge]);
    const standings: Standing[] = [];
    for (const cap of caps) standings.push(await standingOf(sql, spender, cap));
    return decide(standings, sql);
  });
}

/** A run whose lease has run out holds nothing, and has spent the most that its calls in flight can have cost. */
async function standingOf(sql: Sql, { run, forge, project, at }: Spender, cap: Cap): Promise<Standing> {
  const { ended, open, reserved } = COLUMNS[cap.unit];
  const { start, end } = periodAround(cap.period, at);
  const [used] = await sql.query<{ spent: number; held: number }>(
    `SELECT coalesce(sum(${ended} + CASE WHEN is_live THEN 0 ELSE ${open} END), 0)::float8 AS spent,
       coalesce(sum(greatest(${reserved} - ${ended}, ${open})) FILTER (WHERE is_live), 0)::float8 AS held
     FROM secondlook.spending, LATERAL (SELECT NOT is_ended AND run IN (${LIVE_LEASES}) AS is_live) lease
     WHERE forge = $1 AND ($2::text IS NULL OR lower(project) = lower($2)) AND at >= $3 AND at < $4 AND run <> $5`,
    [forge, cap.scope === 'service' ? null : project, start, end, run],
  );
  const left = Math.max(0, cap.limit - (used?.spent ?? 0));
  return { cap, left, free: left - (used?.held ?? 0) };
}

export interface ProjectSpending extends Record<Cap['period'], Amounts & { readonly isPriceAssumed: boolean }> {
  readonly project: string;
}

/** Lists what counts against the caps now, with the most that calls in flight can cost, the biggest spender first. */
export function spendingByProject(sql: Sql, forge: string): Promise<ProjectSpending[]> {
  const sums = (filter: string): string =>
    `json_build_object('costUsd', coalesce(sum(cost_usd + open_usd) ${filter}, 0),
       'tokens', coalesce(sum(tokens + open_tokens) ${filter}, 0),
       'isPriceAssumed', coalesce(bool_or(is_price_assumed) ${filter}, false))`;
  return sql.query(
    `SELECT min(project) AS project, ${sums('')} AS month,
       ${sums(`FILTER (WHERE at >= date_trunc('day', now(), 'UTC'))`)} AS day
     FROM secondlook.spending WHERE forge = $1 AND at >= date_trunc('month', now(), 'UTC')
     GROUP BY lower(project) ORDER BY sum(cost_usd + open_usd) DESC, sum(tokens) DESC, lower(project)`,
    [forge],
  );
}

/** The day or month, in UTC, that a time falls in. `end` is the start of the next. */
export function periodAround(period: Cap['period'], time: Date): { readonly start: Date; readonly end: Date } {
  const [year, month, day] = [time.getUTCFullYear(), time.getUTCMonth(), time.getUTCDate()];
  const after = (count: number): Date =>
    new Date(period === 'day' ? Date.UTC(year, month, day + count) : Date.UTC(year, month + count, 1));
  return { start: after(0), end: after(1) };
}
