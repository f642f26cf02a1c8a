import { type Sql, storable } from './database.ts';
import { removeIdlePullRequests } from './jobs.ts';
import type { RunDetail } from './run-list.ts';

/** Safe to repeat. */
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

/** Spending is kept for the whole of its month, however short the retention, or a cap would forget it. */
export async function removeOld(sql: Sql, retentionDays: number): Promise<void> {
  const cutOff = 'now() - make_interval(days => $1)';
  await sql.query(`DELETE FROM secondlook.runs WHERE started_at < ${cutOff}`, [retentionDays]);
  await sql.query(`DELETE FROM secondlook.records WHERE read_at < ${cutOff}`, [retentionDays]);
  await removeIdlePullRequests(sql, retentionDays);
  await sql.query(`DELETE FROM secondlook.spending WHERE at < now() - interval '32 days'`);
  await sql.query('DELETE FROM secondlook.sessions WHERE expires_at < now()');
}
