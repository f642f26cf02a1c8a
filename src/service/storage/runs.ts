import type { Report } from '../../core/report.ts';
import { countActions } from '../../core/run-action.ts';
import type { PullRequestRecord } from '../../stats/record.ts';
import { type PullRequestLabel, type Sql, storable } from './database.ts';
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

/** Stores a run. It is safe to repeat. */
export async function saveRun(sql: Sql, run: RunDetail): Promise<void> {
  const label = [run.id, run.forge, run.project, run.number, run.url, storable(run.title)];
  const end = [run.startedAt, run.finishedAt, run.outcome, storable(run.reason), run.findings];
  // The counts are kept beside the report, so that a list of runs need not read the reports.
  const actions = run.report?.actions && countActions(run.report.actions);
  const json = [run.report, actions].map((value) => (value ? JSON.stringify(value) : null));
  await sql.query(
    `INSERT INTO secondlook.runs (id, forge, project, number, url, title, started_at, finished_at, outcome, reason,
       findings, input_tokens, output_tokens, cost_usd, report, actions)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15::text::json, $16::text::jsonb)
     ON CONFLICT DO NOTHING`,
    [...label, ...end, run.inputTokens, run.outputTokens, run.costUsd, ...json],
  );
}

/** Upgrades a report stored under schema 2, which lists open findings that got no comment among the dropped. */
export function withUnpostedAsOpen(report: Report): Report {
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

/** The records of the pull requests that were opened or had a run since then. */
export async function listRecords(sql: Sql, since: Date, project?: string): Promise<PullRequestRecord[]> {
  const rows = await sql.query<{ record: PullRequestRecord }>(
    `SELECT record FROM secondlook.records WHERE ($2::text IS NULL OR lower(project) = lower($2))
       AND (opened_at >= $1 OR (forge, lower(project), number) IN (
         SELECT forge, lower(project), number FROM secondlook.runs WHERE started_at >= $1))`,
    [since, storable(project ?? null)],
  );
  return rows.map(({ record }) => record);
}

export async function getRecord(
  sql: Sql,
  { forge, project, number }: Pick<PullRequestLabel, 'forge' | 'project' | 'number'>,
): Promise<PullRequestRecord | null> {
  const [row] = await sql.query<{ record: PullRequestRecord }>(
    'SELECT record FROM secondlook.records WHERE forge = $1 AND lower(project) = lower($2) AND number = $3',
    [storable(forge), storable(project), number],
  );
  return row?.record ?? null;
}

/** Removes what is past its retention. */
export async function removeOld(sql: Sql, retentionDays: number): Promise<void> {
  const cutOff = 'now() - make_interval(days => $1)';
  await sql.query(`DELETE FROM secondlook.runs WHERE started_at < ${cutOff}`, [retentionDays]);
  await sql.query(`DELETE FROM secondlook.records WHERE read_at < ${cutOff}`, [retentionDays]);
  await removeIdlePullRequests(sql, retentionDays);
  await sql.query('DELETE FROM secondlook.sessions WHERE expires_at < now()');
}
