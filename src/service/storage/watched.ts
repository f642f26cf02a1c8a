import type { ListedProject } from '../../forges/forge.ts';
import type { Database, Sql } from './database.ts';

// What the polling of whole owners keeps, so that it holds across restarts and between processes.

export interface WatchedProject extends ListedProject {
  /** A pull request that was last changed before this waits until it changes again. Set when the project is first listed. */
  readonly idleBefore: Date;
}

export interface PullRequestKey {
  readonly project: string;
  readonly number: number;
}

/** A pull request that waits, as the listing showed it then. */
export interface BacklogRow {
  readonly projectId: string;
  readonly number: number;
  readonly revision: string;
}

/** How a waiting pull request stood. `head` and `heading` are null where the forge would not tell. */
export interface IdleState {
  readonly head: string | null;
  /** A hash of its title and of whether it is a draft. */
  readonly heading: string | null;
  readonly idleBefore: Date;
}

export interface Renaming {
  readonly from: string;
  readonly to: string;
}

/** A project that no process has listed for this long starts afresh, or all that changed meanwhile would be reviewed. */
const FORGOTTEN_AFTER_DAYS = 30;

/**
 * Stores which projects a watched pattern has now. What is known of a renamed one moves to its new name. One that is
 * missing is kept until another takes its name, since it may be hidden for a while, or lost between two pages.
 */
export function saveWatchedProjects(
  database: Database,
  key: { readonly forge: string; readonly watch: string },
  listed: readonly ListedProject[],
  idleBefore: Date,
): Promise<{ projects: WatchedProject[]; renamings: Renaming[] }> {
  const { forge, watch } = key;
  const [ids, paths] = [listed.map(({ id }) => id), listed.map(({ project }) => project)];
  return database.transaction(async (sql) => {
    await sql.query(`SELECT pg_advisory_xact_lock(hashtext('secondlook watched ' || $1))`, [forge]);
    await sql.query(
      `DELETE FROM secondlook.watched_projects
       WHERE forge = $1 AND (listed_at < now() - make_interval(days => $4)
         OR id <> ALL($2::text[]) AND lower(project) IN (SELECT lower(path) FROM unnest($3::text[]) path))`,
      [forge, ids, paths, FORGOTTEN_AFTER_DAYS],
    );
    await sql.query(
      `DELETE FROM secondlook.backlog
       WHERE forge = $1 AND project_id NOT IN (SELECT id FROM secondlook.watched_projects WHERE forge = $1)`,
      [forge],
    );
    const renamings = await sql.query<Renaming>(
      `SELECT project AS "from", path AS "to"
       FROM secondlook.watched_projects JOIN unnest($3::text[], $4::text[]) listed (id, path) USING (id)
       WHERE forge = $1 AND watch = $2 AND lower(project) <> lower(path)`,
      [forge, watch, ids, paths],
    );
    // A name that one project gave up and another took is freed first.
    const isTaken = ({ to }: Renaming): number => Number(renamings.some(({ from }) => from === to));
    for (const renaming of renamings.toSorted((a, b) => isTaken(a) - isTaken(b))) await rename(sql, forge, renaming);
    const projects = await sql.query<WatchedProject>(
      `INSERT INTO secondlook.watched_projects (forge, watch, id, project, idle_before)
       SELECT $1, $2, id, path, $5 FROM unnest($3::text[], $4::text[]) listed (id, path)
       ON CONFLICT (forge, watch, id) DO UPDATE SET project = excluded.project, listed_at = now()
       RETURNING id, project, idle_before AS "idleBefore"`,
      [forge, watch, ids, paths, idleBefore],
    );
    return { projects, renamings };
  });
}

/** A pull request that an event has already brought in under the new name keeps that job and that record. */
async function rename(sql: Sql, forge: string, { from, to }: Renaming): Promise<void> {
  const values = [forge, from, to];
  const isOld = 'forge = $1 AND lower(project) = lower($2)';
  const lacksNew = (table: string): string =>
    `number NOT IN (SELECT number FROM secondlook.${table} WHERE forge = $1 AND lower(project) = lower($3))`;
  await sql.query(
    `UPDATE secondlook.pull_requests SET project = $3 WHERE ${isOld} AND ${lacksNew('pull_requests')}`,
    values,
  );
  await sql.query(
    `DELETE FROM secondlook.pull_requests doubled
     WHERE ${isOld} AND NOT EXISTS (SELECT FROM secondlook_queue.job WHERE id = doubled.id)`,
    [forge, from],
  );
  // The record names its project too. It is changed here, since JSON operators refuse one that holds NUL.
  const records = await sql.query<{ number: number; record: object }>(
    `SELECT number::float8, record FROM secondlook.records WHERE ${isOld} AND ${lacksNew('records')}`,
    values,
  );
  for (const { number, record } of records) {
    await sql.query(
      `UPDATE secondlook.records SET project = $3, record = $5::text::json WHERE ${isOld} AND number = $4`,
      [...values, number, JSON.stringify({ ...record, project: to })],
    );
  }
  await sql.query(`DELETE FROM secondlook.records WHERE ${isOld}`, [forge, from]);
  for (const table of ['runs', 'spending']) {
    await sql.query(`UPDATE secondlook.${table} SET project = $3 WHERE ${isOld}`, values);
  }
}

/** The pull requests of these projects that have had a job, with the revision that each was last requested for, unless it is `ended`. */
export function knownRevisions(
  sql: Sql,
  forge: string,
  projects: readonly string[],
  ended: string,
): Promise<Array<PullRequestKey & { revision: string | null }>> {
  return sql.query(
    `SELECT path AS project, number::float8, revision
     FROM secondlook.pull_requests JOIN unnest($2::text[]) path ON lower(project) = lower(path)
     WHERE forge = $1 AND revision IS DISTINCT FROM $3`,
    [forge, projects, ended],
  );
}

/**
 * The pull requests that have gone unread the longest, apart from those with the revision `ended`. They have no job,
 * or one that has run out of retries, as in an outage of the forge.
 */
export function longestUnread(
  sql: Sql,
  forge: string,
  projects: readonly string[],
  { ended, atLeastMs, limit }: { ended: string; atLeastMs: number; limit: number },
): Promise<PullRequestKey[]> {
  return sql.query(
    `SELECT path AS project, number::float8
     FROM secondlook.pull_requests known JOIN unnest($2::text[]) path ON lower(project) = lower(path)
     WHERE forge = $1 AND revision IS DISTINCT FROM $3 AND updated_at <= now() - make_interval(secs => $4)
       AND NOT EXISTS (SELECT FROM secondlook_queue.job WHERE id = known.id AND (state <> 'failed' OR retry_limit = 0))
     ORDER BY updated_at LIMIT $5`,
    [forge, projects, ended, atLeastMs / 1000, limit],
  );
}

const BACKLOG_COLUMNS = 'project_id AS "projectId", number::float8, revision';

export function listBacklog(sql: Sql, forge: string, projectIds: readonly string[]): Promise<BacklogRow[]> {
  const text = `SELECT ${BACKLOG_COLUMNS} FROM secondlook.backlog WHERE forge = $1 AND project_id = ANY($2::text[])`;
  return sql.query(text, [forge, projectIds]);
}

export async function addToBacklog(
  sql: Sql,
  forge: string,
  rows: ReadonlyArray<BacklogRow & IdleState>,
): Promise<void> {
  if (rows.length === 0) return;
  // Two processes insert in one order, or they could deadlock.
  await sql.query(
    `INSERT INTO secondlook.backlog (forge, project_id, number, revision, head, heading, idle_before)
     SELECT $1, * FROM json_to_recordset($2::text::json)
       AS idle ("projectId" text, number bigint, revision text, head text, heading text, "idleBefore" timestamptz)
     ORDER BY 2, 3 ON CONFLICT DO NOTHING`,
    [forge, JSON.stringify(rows)],
  );
}

export async function findInBacklog(
  sql: Sql,
  forge: string,
  { project, number }: PullRequestKey,
): Promise<(BacklogRow & IdleState) | undefined> {
  const [row] = await sql.query<BacklogRow & IdleState>(
    `SELECT ${BACKLOG_COLUMNS}, head, heading, idle_before AS "idleBefore" FROM secondlook.backlog
     WHERE forge = $1 AND number = $3
       AND project_id IN (SELECT id FROM secondlook.watched_projects WHERE forge = $1 AND lower(project) = lower($2))`,
    [forge, project, number],
  );
  return row;
}

export async function removeFromBacklog(sql: Sql, forge: string, { projectId, number }: BacklogRow): Promise<void> {
  const text = 'DELETE FROM secondlook.backlog WHERE forge = $1 AND project_id = $2 AND number = $3';
  await sql.query(text, [forge, projectId, number]);
}

/** The waiting pull requests that have gone unchecked the longest, which then go to the back. */
export function takeBacklogTurn(
  sql: Sql,
  forge: string,
  projectIds: readonly string[],
  limit: number,
): Promise<BacklogRow[]> {
  return sql.query(
    `UPDATE secondlook.backlog SET checked_at = now() WHERE forge = $1 AND (project_id, number) IN (
       SELECT project_id, number FROM secondlook.backlog WHERE forge = $1 AND project_id = ANY($2::text[])
       ORDER BY checked_at LIMIT $3 FOR UPDATE SKIP LOCKED)
     RETURNING ${BACKLOG_COLUMNS}`,
    [forge, projectIds, limit],
  );
}
