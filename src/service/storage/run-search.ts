import type { Report } from '../../core/report.ts';
import type { ActionCounts } from '../../core/run-action.ts';
import { isId, LABEL_COLUMNS, type Sql, storable } from './database.ts';
import { JOBS, type JobRow } from './jobs.ts';
import { RUN_OUTCOMES, type RunRow, withUnpostedAsOpen } from './runs.ts';
import { type Spending, spentWhere } from './spending.ts';

// The runs as the dashboard shows them: with those in progress, and with their costs from the one store of spending.

export const RUN_STATES = ['running', ...RUN_OUTCOMES] as const;
export type RunState = (typeof RUN_STATES)[number];

export interface ShownRun extends Omit<RunRow, 'outcome' | 'costUsd' | `${'in' | 'out'}putTokens`> {
  readonly outcome: RunState;
  /** Null for a run that wrote nothing, or was stored without them. */
  readonly actions: ActionCounts | null;
  readonly spent: Spending;
}

export interface ReportedRun extends ShownRun {
  readonly report: Report | null;
}

/** A pull request matches if it is the one referred to, or if its project and title have all the words. */
export interface Search {
  readonly words: readonly string[];
  /** `project` is a path, or its last parts. */
  readonly reference?: { readonly project: string | null; readonly number: number };
}

export interface PullRequestFilter {
  readonly forge?: string;
  readonly project?: string;
  readonly number?: number;
  readonly search?: Search;
}

export interface RunFilter extends PullRequestFilter {
  readonly outcome?: RunState;
  readonly since?: Date;
  /** Leaves out the skipped runs that did nothing, such as the one that notes a merge. */
  readonly isEventful?: boolean;
}

const MATCHES = `($1::text IS NULL OR forge = $1) AND ($2::text IS NULL OR lower(project) = lower($2))
  AND ($3::bigint IS NULL OR number = $3)
  AND ($4::text[] IS NULL
    OR (number = $5::bigint AND ($6::text IS NULL OR right(lower('/' || project), length($6) + 1) = lower('/' || $6)))
    OR NOT EXISTS (SELECT FROM unnest($4) word WHERE strpos(lower(concat(project, ' ', title)), lower(word)) = 0))`;

const ALL_RUNS = `(
  SELECT id, forge, project, number, url, title, started_at, finished_at, outcome, reason, findings, actions, report
  FROM secondlook.runs
  UNION ALL
  SELECT lease::uuid, forge, project, number::bigint, url, title, since, now, 'running', NULL, 0, NULL, NULL
  FROM (${JOBS}) jobs WHERE lease IS NOT NULL) runs`;

const FILTERED_RUNS = `${ALL_RUNS} WHERE ${MATCHES} AND ($7::text IS NULL OR outcome = $7)
  AND ($8::timestamptz IS NULL OR started_at >= $8)
  AND (NOT $9::boolean OR outcome <> 'skipped' OR actions - 'summary' <> '{}')`;

const COLUMNS = `${LABEL_COLUMNS}, started_at AS "startedAt", finished_at AS "finishedAt", outcome, reason, findings,
  actions, ${spentWhere('spending.run = runs.id')} AS spent`;

/** A page of runs, newest first. */
export function findRuns(sql: Sql, filter: RunFilter, limit: number, offset = 0): Promise<ShownRun[]> {
  return sql.query(`SELECT ${COLUMNS} FROM ${newest('$10', '$11')}`, [...runValues(filter), limit, offset]);
}

/** The newest runs with their reports, oldest first. */
export async function findReportedRuns(sql: Sql, filter: RunFilter, limit: number): Promise<ReportedRun[]> {
  const runs = await sql.query<ReportedRun>(`SELECT ${COLUMNS}, report FROM ${newest('$10', '0')}`, [
    ...runValues(filter),
    limit,
  ]);
  return runs.map(upgraded).reverse();
}

/** The cut comes first, so that no spending is summed for the runs that are passed over. */
function newest(limit: string, offset: string): string {
  const order = 'ORDER BY started_at DESC, id';
  return `(SELECT * FROM ${FILTERED_RUNS} ${order} LIMIT ${limit} OFFSET ${offset}) runs ${order}`;
}

export async function findRun(sql: Sql, id: string): Promise<ReportedRun | null> {
  if (!isId(id)) return null;
  const [run] = await sql.query<ReportedRun>(`SELECT ${COLUMNS}, report FROM ${ALL_RUNS} WHERE id = $1`, [id]);
  return run ? upgraded(run) : null;
}

function upgraded(run: ReportedRun): ReportedRun {
  return { ...run, report: run.report && withUnpostedAsOpen(run.report) };
}

export interface RunTotal {
  readonly runs: number;
  readonly spent: Spending;
}

export async function totalOfRuns(sql: Sql, filter: RunFilter): Promise<RunTotal> {
  const [total] = await sql.query<RunTotal>(
    `WITH found AS (SELECT id FROM ${FILTERED_RUNS})
     SELECT (SELECT count(*)::int FROM found) AS runs, ${spentWhere('run IN (SELECT id FROM found)')} AS spent`,
    runValues(filter),
  );
  if (!total) throw new Error('A sum always has a row');
  return total;
}

export interface DayTotal extends RunTotal {
  readonly day: Date;
  readonly outcome: RunState;
}

/** Totals the runs by UTC day and outcome. */
export function totalsByDay(sql: Sql, filter: RunFilter): Promise<DayTotal[]> {
  return sql.query(
    `SELECT day, outcome, cardinality(ids) AS runs, ${spentWhere('run = ANY(ids)')} AS spent
     FROM (SELECT date_trunc('day', started_at, 'UTC') AS day, outcome, array_agg(id) AS ids
       FROM ${FILTERED_RUNS} GROUP BY 1, 2) days`,
    runValues(filter),
  );
}

/** The matching jobs that no worker has now, oldest first. */
export function findQueuedJobs(sql: Sql, filter: PullRequestFilter, limit: number): Promise<JobRow[]> {
  return sql.query(`SELECT * FROM (${JOBS}) jobs WHERE lease IS NULL AND ${MATCHES} ORDER BY since LIMIT $7`, [
    ...pullRequestValues(filter),
    limit,
  ]);
}

/** Lists the projects that have runs, by name. */
export async function listProjects(sql: Sql): Promise<string[]> {
  const rows = await sql.query<{ name: string }>(
    `SELECT min(project) AS name FROM ${ALL_RUNS} GROUP BY lower(project) ORDER BY lower(project)`,
  );
  return rows.map(({ name }) => name);
}

function pullRequestValues({ forge, project, number, search }: PullRequestFilter): unknown[] {
  const { words, reference } = search ?? {};
  const label = [storable(forge ?? null), storable(project ?? null), number ?? null];
  return [...label, words?.map(storable) ?? null, reference?.number ?? null, storable(reference?.project ?? null)];
}

function runValues(filter: RunFilter): unknown[] {
  return [...pullRequestValues(filter), filter.outcome ?? null, filter.since ?? null, filter.isEventful ?? false];
}
