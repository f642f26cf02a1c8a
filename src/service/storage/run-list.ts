import type { Report } from '../../core/report.ts';
import { isId, LABEL_COLUMNS, type PullRequestLabel, type Sql, storable } from './database.ts';

/** `cancelled`: a newer head or a shutdown ended it. `deferred`: its project was at a spending cap. */
export const RUN_OUTCOMES = [
  'complete',
  'checks-only',
  'partial',
  'failed',
  'deferred',
  'cancelled',
  'skipped',
] as const;
export type RunOutcome = (typeof RUN_OUTCOMES)[number];

export interface RunRow extends PullRequestLabel {
  readonly id: string;
  readonly startedAt: Date;
  readonly finishedAt: Date;
  readonly outcome: RunOutcome;
  readonly reason: string | null;
  /** How many were open when it ended. */
  readonly findings: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** Null when no model was called or its price is unknown. */
  readonly costUsd: number | null;
}

export interface RunDetail extends RunRow {
  /** Null when the run ended before it had one. */
  readonly report: Report | null;
}

export interface RunFilter {
  readonly project?: string;
  readonly number?: number;
  /** A part of it, in any letter case. */
  readonly title?: string;
  readonly outcome?: RunOutcome;
  readonly since?: Date;
  readonly limit?: number;
  readonly offset?: number;
}

export interface RunTotal {
  readonly day: Date;
  readonly outcome: RunOutcome;
  readonly runs: number;
  readonly tokens: number;
  readonly knownCostUsd: number;
  /** Runs that called a model whose price is unknown. */
  readonly unpriced: number;
}

const RUN = `${LABEL_COLUMNS}, started_at AS "startedAt", finished_at AS "finishedAt", outcome, reason, findings,
  input_tokens::float8 AS "inputTokens", output_tokens::float8 AS "outputTokens", cost_usd AS "costUsd"`;
const FILTERED_RUNS = `secondlook.runs
  WHERE ($1::text IS NULL OR lower(project) = lower($1)) AND ($2::bigint IS NULL OR number = $2)
    AND ($3::text IS NULL OR strpos(lower(title), lower($3)) > 0) AND ($4::text IS NULL OR outcome = $4)
    AND ($5::timestamptz IS NULL OR started_at >= $5)`;

function filterValues({ project, number, title, outcome, since }: RunFilter): unknown[] {
  return [storable(project ?? null), number ?? null, storable(title ?? null), outcome ?? null, since ?? null];
}

/** Newest first. */
export function listRuns(sql: Sql, filter: RunFilter = {}): Promise<RunRow[]> {
  return sql.query(`SELECT ${RUN} FROM ${FILTERED_RUNS} ORDER BY started_at DESC, id LIMIT $6 OFFSET $7`, [
    ...filterValues(filter),
    filter.limit ?? 50,
    filter.offset ?? 0,
  ]);
}

/** One row for each UTC day and outcome that has runs. */
export function totalRuns(sql: Sql, filter: RunFilter): Promise<RunTotal[]> {
  return sql.query(
    `SELECT date_trunc('day', started_at, 'UTC') AS day, outcome, count(*)::int AS runs,
       sum(input_tokens + output_tokens)::float8 AS tokens, coalesce(sum(cost_usd), 0) AS "knownCostUsd",
       count(*) FILTER (WHERE cost_usd IS NULL AND input_tokens + output_tokens > 0)::int AS unpriced
     FROM ${FILTERED_RUNS} GROUP BY 1, 2`,
    filterValues(filter),
  );
}

/** Those that have runs, by name. */
export async function listProjects(sql: Sql): Promise<string[]> {
  const rows = await sql.query<{ name: string }>(
    'SELECT min(project) AS name FROM secondlook.runs GROUP BY lower(project) ORDER BY lower(project)',
  );
  return rows.map(({ name }) => name);
}

export async function getRun(sql: Sql, id: string): Promise<RunDetail | null> {
  if (!isId(id)) return null;
  const [run] = await sql.query<RunDetail>(`SELECT ${RUN}, report FROM secondlook.runs WHERE id = $1`, [id]);
  return run ? { ...run, report: run.report && withUnpostedAsOpen(run.report) } : null;
}

/** Reports stored under schema 2 list the open findings that got no comment among the dropped ones. */
function withUnpostedAsOpen(report: Report): Report {
  const findings = [...report.findings];
  const dropped = report.dropped.filter(({ reason, detail: _, ...finding }) => {
    if (reason !== 'over-limit' && reason !== 'reviewed-before') return true;
    findings.push({ ...finding, status: 'new', unposted: reason });
    return false;
  });
  return { ...report, findings, dropped };
}
