import type { TokenUsage, Usage } from '../../core/report.ts';
import type { Amounts } from '../../run/run.ts';
import { type PullRequestLabel, type Sql, storable } from './database.ts';
import { LEASES } from './jobs.ts';

// All that the service has spent: a row for each run, rewritten as each of its calls starts and ends. A write carries
// the run's whole tally, so one that is repeated counts nothing twice and one that fails is made up for by the next.

export interface Spender extends Pick<PullRequestLabel, 'forge' | 'project' | 'number'> {
  readonly run: string;
  /** When the run began. All that it spends belongs to that day. */
  readonly at: Date;
}

export interface Tally {
  /** The calls that have ended, as they are shown. */
  readonly usage: Usage;
  /** The same calls as caps count them, with assumed prices. */
  readonly counted: Amounts;
  readonly isPriceAssumed: boolean;
  /** The calls in flight, and the most that they can cost. */
  readonly openCalls: number;
  readonly open: Amounts;
  /** What other runs must leave to this one in all, for as long as it lives. */
  readonly reserved: Amounts;
  readonly isEnded: boolean;
}

export async function saveTally(sql: Sql, spender: Spender, tally: Tally): Promise<void> {
  const { usage, counted, open, reserved } = tally;
  const models = Object.values(usage.byModel);
  const figures = {
    calls: usage.calls,
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    paid_usd: models.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0),
    has_unpriced: models.some((each) => each.costUsd === null && each.inputTokens + each.outputTokens > 0),
    is_lower_bound: usage.isLowerBound === true,
    tokens: counted.tokens,
    cost_usd: counted.costUsd,
    is_price_assumed: tally.isPriceAssumed,
    open_calls: tally.openCalls,
    open_tokens: open.tokens,
    open_usd: open.costUsd,
    reserved_tokens: reserved.tokens,
    reserved_usd: reserved.costUsd,
    is_ended: tally.isEnded,
  };
  const columns = Object.keys(figures);
  const { run, forge, project, number, at } = spender;
  await sql.query(
    `INSERT INTO secondlook.spending (run, forge, project, number, at, by_model, ${columns})
     VALUES ($1, $2, $3, $4, $5, $6::text::jsonb, ${columns.map((_, index) => `$${index + 7}`)})
     ON CONFLICT (run) DO UPDATE SET updated_at = now(),
       ${['by_model', ...columns].map((column) => `${column} = excluded.${column}`)}
     -- A write that had timed out may still arrive, after later ones.
     WHERE spending.calls <= excluded.calls AND (excluded.is_ended OR NOT spending.is_ended OR spending.calls < excluded.calls)`,
    [run, forge, project, number, at, JSON.stringify(usage.byModel), ...Object.values(figures)],
  );
}

export interface KilledRun extends PullRequestLabel, Spending {
  readonly id: string;
  readonly startedAt: Date;
  /** When it last started or ended a call. */
  readonly finishedAt: Date;
  readonly openCalls: number;
}

/** Ends the runs that have lost their job without a word. Each is returned once, to one caller. */
export function endKilledRuns(sql: Sql): Promise<KilledRun[]> {
  return sql.query(
    `WITH killed AS (
       UPDATE secondlook.spending SET is_ended = true, is_lower_bound = true
       WHERE NOT is_ended AND run NOT IN (${LEASES}) RETURNING *)
     SELECT run AS id, killed.forge, killed.project, killed.number::float8, coalesce(url, killed.forge) AS url, title,
       at AS "startedAt", greatest(at, killed.updated_at) AS "finishedAt", open_calls AS "openCalls",
       calls + open_calls AS calls, input_tokens::float8 AS "inputTokens", output_tokens::float8 AS "outputTokens",
       paid_usd::float8 AS "knownCostUsd", has_unpriced AS "hasUnpriced", is_lower_bound AS "isLowerBound"
     FROM killed LEFT JOIN secondlook.pull_requests known
       ON (known.forge, lower(known.project), known.number) = (killed.forge, lower(killed.project), killed.number)`,
  );
}

/** What some runs have spent, running ones included. */
export interface Spending {
  readonly calls: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly knownCostUsd: number;
  /** Some tokens went to a model whose price is unknown. */
  readonly hasUnpriced: boolean;
  /** A worker was killed, or a call was cut off or is still in flight, so tokens and cost are "at least". */
  readonly isLowerBound: boolean;
}

export interface SpendingFilter {
  readonly project?: string;
  readonly number?: number;
  readonly since?: Date;
}

const IS_LOWER_BOUND = 'coalesce(bool_or(is_lower_bound OR open_calls > 0), false)';
const SPENT = `json_build_object('calls', coalesce(sum(calls + open_calls), 0),
  'inputTokens', coalesce(sum(spending.input_tokens), 0), 'outputTokens', coalesce(sum(spending.output_tokens), 0),
  'knownCostUsd', coalesce(sum(paid_usd), 0), 'hasUnpriced', coalesce(bool_or(has_unpriced), false),
  'isLowerBound', ${IS_LOWER_BOUND})`;
const FILTER = `($1::text IS NULL OR lower(project) = lower($1)) AND ($2::bigint IS NULL OR number = $2)
  AND ($3::timestamptz IS NULL OR at >= $3)`;

/** A subquery for the `Spending` of the rows of `spending` that meet a condition. */
export function spentWhere(condition: string): string {
  return `(SELECT ${SPENT} FROM secondlook.spending WHERE ${condition})`;
}

export async function totalSpending(sql: Sql, filter: SpendingFilter = {}): Promise<Spending> {
  const [row] = await sql.query<{ spent: Spending }>(`SELECT ${spentWhere(FILTER)} AS spent`, filterValues(filter));
  if (!row) throw new Error('A sum always has a row');
  return row.spent;
}

const DAY = `date_trunc('day', at, 'UTC')`;
const GROUPINGS = {
  run: 'run',
  pullRequest: 'forge, lower(project), number',
  project: 'forge, lower(project)',
  day: DAY,
};

/** Only the keys that the whole group shares mean anything. */
export interface SpendingGroup extends Spending {
  readonly run: string;
  readonly project: string;
  readonly number: number;
  readonly day: Date;
}

/** Totals the spending in groups, the dearest first. */
export async function spendingBy(
  sql: Sql,
  grouping: keyof typeof GROUPINGS,
  filter: SpendingFilter = {},
): Promise<SpendingGroup[]> {
  const rows = await sql.query<Omit<SpendingGroup, keyof Spending> & { spent: Spending }>(
    `SELECT min(run::text) AS run, min(project) AS project, min(number)::float8 AS number, min(${DAY}) AS day,
       ${SPENT} AS spent
     FROM secondlook.spending WHERE ${FILTER} GROUP BY ${GROUPINGS[grouping]} ORDER BY sum(paid_usd) DESC, min(at)`,
    filterValues(filter),
  );
  return rows.map(({ spent, ...keys }) => ({ ...keys, ...spent }));
}

export interface PullRequestUsage {
  readonly project: string;
  readonly number: number;
  readonly usage: Readonly<Record<string, TokenUsage>>;
  readonly isLowerBound: boolean;
}

/** What each pull request has spent by model, in the shape of the statistics' records. */
export function usageByPullRequest(sql: Sql, filter: SpendingFilter = {}): Promise<PullRequestUsage[]> {
  const sum = (field: keyof TokenUsage): string => `sum((used->>'${field}')::numeric)`;
  const counts = (['calls', 'inputTokens', 'cachedInputTokens', 'outputTokens'] as const).map(
    (field) => `'${field}', ${sum(field)}`,
  );
  const isUnpriced = `used->>'costUsd' IS NULL AND (used->>'inputTokens', used->>'outputTokens') <> ('0', '0')`;
  return sql.query(
    `SELECT min(project) AS project, number::float8, bool_or(is_lower_bound) AS "isLowerBound",
       coalesce(json_object_agg(model, usage) FILTER (WHERE model IS NOT NULL), '{}') AS usage
     FROM (
       SELECT forge, min(project) AS project, number, model, ${IS_LOWER_BOUND} AS is_lower_bound,
         json_build_object(${counts}, 'costUsd',
           CASE WHEN NOT bool_or(${isUnpriced}) THEN round(${sum('costUsd')}, 8) END) AS usage
       FROM secondlook.spending LEFT JOIN LATERAL jsonb_each(by_model) AS each (model, used) ON true
       WHERE number IS NOT NULL AND ${FILTER} GROUP BY ${GROUPINGS.pullRequest}, model) models
     GROUP BY ${GROUPINGS.pullRequest} ORDER BY lower(project), number`,
    filterValues(filter),
  );
}

/** Spending stays as long as its run does, and for the whole of its month, or a cap would forget it. */
export async function removeOldSpending(sql: Sql, retentionDays: number): Promise<void> {
  await sql.query('DELETE FROM secondlook.spending WHERE at < now() - make_interval(days => greatest($1, 32))', [
    retentionDays,
  ]);
}

function filterValues({ project, number, since }: SpendingFilter): unknown[] {
  return [storable(project ?? null), number ?? null, since ?? null];
}
