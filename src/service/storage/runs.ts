import type { Report } from '../../core/report.ts';
import type { PullRequestRecord } from '../../stats/record.ts';
import { isId, LABEL_COLUMNS, type PullRequestLabel, type Sql, storable } from './database.ts';
import { removeIdlePullRequests } from './jobs.ts';

/** How a run can end: as its report does, `cancelled` by a newer head or a shutdown, `deferred` at a cap, or `killed`. */
export const RUN_OUTCOMES = [
  'complete',
  'checks-only',
  'partial',
  'failed',
  'deferred',
  'cancelled',
  'killed',
  'skipped',
] as const;
export type RunOutcome = (typeof RUN_OUTCOMES)[number];

export interface RunRow extends PullRequestLabel {
  readonly id: string;
  readonly startedAt: Date;
  readonly finishedAt: Date;
  readonly outcome: RunOutcome;
  readonly reason: string | null;
  /** How many findings were open when the run ended. */
  readonly findings: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** The cost, or null when no model was called or its price is unknown. */
  readonly costUsd: number | null;
}

export interface RunDetail extends RunRow {
  /** The report, or null when the run ended before it had one. */
  readonly report: Report | null;
}

export interface RunFilter {
  readonly project?: string;
  readonly number?: number;
  /** A part of the title, in any letter case. */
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

/** Stores a run. It is safe to repeat. */
export async function saveRun(sql: Sql, run: RunDetail): Promise<void> {
  const label = [run.id, run.forge, run.project, run.number, run.url, storable(run.title)];
  const end = [run.startedAt, run.finishedAt, run.outcome, storable(run.reason), run.findings];
  await sql.query(
    `INSERT INTO secondlook.runs (id, forge, project, number, url, title, started_at, finished_at, outcome, reason,
       findings, input_tokens, output_tokens, cost_usd, report)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15::text::json) ON CONFLICT DO NOTHING`,
    [...label, ...end, run.inputTokens, run.outputTokens, run.costUsd, run.report && JSON.stringify(run.report)],
  );
}

/** Lists runs, newest first. */
export function listRuns(sql: Sql, filter: RunFilter = {}): Promise<RunRow[]> {
  return sql.query(`SELECT ${RUN} FROM ${FILTERED_RUNS} ORDER BY started_at DESC, id LIMIT $6 OFFSET $7`, [
    ...filterValues(filter),
    filter.limit ?? 50,
    filter.offset ?? 0,
  ]);
}

/** Totals the runs by UTC day and outcome. */
export function totalRuns(sql: Sql, filter: RunFilter): Promise<RunTotal[]> {
  return sql.query(
    `SELECT date_trunc('day', started_at, 'UTC') AS day, outcome, count(*)::int AS runs,
       sum(input_tokens + output_tokens)::float8 AS tokens, coalesce(sum(cost_usd), 0) AS "knownCostUsd",
       count(*) FILTER (WHERE cost_usd IS NULL AND input_tokens + output_tokens > 0)::int AS unpriced
     FROM ${FILTERED_RUNS} GROUP BY 1, 2`,
    filterValues(filter),
  );
}

/** Lists the projects that have runs, by name. */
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

/** Upgrades a report stored under schema 2, which lists open findings that got no comment among the dropped. */
function withUnpostedAsOpen(report: Report): Report {
  const findings = [...report.findings];
  const dropped = report.dropped.filter(({ reason, detail: _, ...finding }) => {
    if (reason !== 'over-limit' && reason !== 'reviewed-before') return true;
    findings.push({ ...finding, status: 'new', unposted: reason });
    return false;
  });
  return { ...report, findings, dropped };
}

/** Stores what the statistics keep of a pull request, in place of its earlier record. */
export async function saveRecord(sql: Sql, forge: string, record: PullRequestRecord): Promise<void> {
  await sql.query(
    `INSERT INTO secondlook.records (forge, project, number, opened_at, record) VALUES ($1, $2, $3, $4, $5::text::json)
     ON CONFLICT (forge, lower(project), number) DO UPDATE SET record = excluded.record, read_at = now()`,
    [forge, record.project, record.number, new Date(record.createdAt), JSON.stringify(record)],
  );
}

export async function listRecords(sql: Sql, openedSince: Date, project?: string): Promise<PullRequestRecord[]> {
  const rows = await sql.query<{ record: PullRequestRecord }>(
    'SELECT record FROM secondlook.records WHERE opened_at >= $1 AND ($2::text IS NULL OR lower(project) = lower($2))',
    [openedSince, storable(project ?? null)],
  );
  return rows.map(({ record }) => record);
}

/** Removes what is past its retention. */
export async function removeOld(sql: Sql, retentionDays: number): Promise<void> {
  const cutOff = 'now() - make_interval(days => $1)';
  await sql.query(`DELETE FROM secondlook.runs WHERE started_at < ${cutOff}`, [retentionDays]);
  await sql.query(`DELETE FROM secondlook.records WHERE read_at < ${cutOff}`, [retentionDays]);
  await removeIdlePullRequests(sql, retentionDays);
  await sql.query('DELETE FROM secondlook.sessions WHERE expires_at < now()');
}

function filterValues({ project, number, title, outcome, since }: RunFilter): unknown[] {
  return [storable(project ?? null), number ?? null, storable(title ?? null), outcome ?? null, since ?? null];
}
