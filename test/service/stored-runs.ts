import { LABEL_COLUMNS, type Sql } from '../../src/service/storage/database.ts';
import { findRun } from '../../src/service/storage/run-search.ts';
import type { RunDetail, RunRow } from '../../src/service/storage/runs.ts';

/** The runs that have ended, as they are stored, newest first. */
export function listRuns(sql: Sql, { project = null, outcome = null } = {}): Promise<RunRow[]> {
  return sql.query(
    `SELECT ${LABEL_COLUMNS}, started_at AS "startedAt", finished_at AS "finishedAt", outcome, reason, findings,
       input_tokens::float8 AS "inputTokens", output_tokens::float8 AS "outputTokens", cost_usd AS "costUsd"
     FROM secondlook.runs WHERE ($1::text IS NULL OR project = $1) AND ($2::text IS NULL OR outcome = $2)
     ORDER BY started_at DESC, id`,
    [project, outcome],
  );
}

/** A stored run, with its report as the dashboard reads it. */
export async function getRun(sql: Sql, id: string): Promise<RunDetail | null> {
  const found = await findRun(sql, id);
  return found && { ...(await listRuns(sql)).find((run) => run.id === id), report: found.report };
}
