import { type Sql, storable } from './database.ts';
import type { PullRequestLabel } from './label.ts';

// A pull request's row says what is owed to it, and its lease who may work on it. Each change is one statement.

/** A pull request that keeps being pushed to is reviewed anyway, after this many debounce periods. */
const MAX_DEBOUNCES = 15;
const SWEEP_LIMIT = 500;

export interface JobRequest extends Omit<PullRequestLabel, 'title'> {
  /** The head that an event told of. */
  readonly head: string | null;
  /** From a listing: the request is dropped when the last listing had the same. */
  readonly revision: string | null;
}

export interface Job extends PullRequestLabel {
  readonly id: string;
  /** Also the id of the run. */
  readonly lease: string;
  readonly events: number;
  readonly toldHead: string | null;
  /** The fingerprint of the pull request when a run last came to an end. */
  readonly seen: string | null;
  readonly attempts: number;
  /** `later`: an event has come before the retry that was set. */
  readonly retry: 'now' | 'later' | null;
  /** The last worker stopped without a word. */
  readonly isTakenOver: boolean;
}

export interface Standing {
  readonly seen: string | null;
  readonly setback: 'retrying' | 'deferred' | 'dead' | null;
  readonly reason: string | null;
  readonly attempts: number;
  readonly retryInSeconds: number | null;
}

export interface Ending {
  readonly title: string | null;
  /** Null leaves it as the last run did. */
  readonly standing: Standing | null;
  readonly lookAgainInSeconds: number | null;
}

/** The job's id, or null when there was nothing new. Only a new head puts off a job that is already waiting. */
export async function requestJob(sql: Sql, request: JobRequest, debounceSeconds: number): Promise<string | null> {
  const { forge, project, number, url, head, revision } = request;
  const [row] = await sql.query<{ id: string }>(
    `INSERT INTO secondlook.pull_requests AS old (forge, project, number, url, told_head, revision, due_at)
     VALUES ($1, $2, $3, $4, $5, $6, now() + make_interval(secs => $7))
     ON CONFLICT (forge, lower(project), number) DO UPDATE SET
       events = old.events + 1,
       told_head = coalesce($5, old.told_head),
       -- A listing made during a run counts our lock, whose going could hide a person's comment.
       revision = CASE WHEN $6::text IS NULL THEN old.revision WHEN old.lease IS NULL THEN $6 END,
       requested_at = CASE WHEN old.due_at IS NULL THEN now() ELSE old.requested_at END,
       due_at = CASE
         WHEN old.due_at IS NULL THEN excluded.due_at
         WHEN $5 <> old.told_head THEN least(excluded.due_at, old.requested_at + make_interval(secs => $7) * ${MAX_DEBOUNCES})
         ELSE least(old.due_at, excluded.due_at) END
     WHERE $6 IS NULL OR old.revision IS DISTINCT FROM $6
     RETURNING id`,
    [forge, project, number, url, head, revision, debounceSeconds],
  );
  return row?.id ?? null;
}

/** Null when nothing is due, or another worker has it. Taking over counts as a retry after a failed attempt. */
export async function claimJob(sql: Sql, id: string, leaseSeconds: number): Promise<Job | null> {
  const [job] = await sql.query<Job>(
    `UPDATE secondlook.pull_requests job SET
       lease = gen_random_uuid(), lease_until = now() + make_interval(secs => $2), due_at = NULL, told_head = NULL,
       retry_at = CASE WHEN old.lease IS NULL THEN retry_at ELSE now() END,
       attempts = CASE WHEN old.lease IS NULL THEN attempts WHEN retry_at IS NULL THEN 1 ELSE attempts + 1 END,
       updated_at = now()
     FROM (SELECT id, lease, told_head FROM secondlook.pull_requests WHERE id = $1 FOR UPDATE) old
     WHERE job.id = old.id
       AND CASE WHEN job.lease IS NULL THEN least(due_at, retry_at) ELSE lease_until END <= now()
     RETURNING job.id, forge, project, number::float8, url, title, job.lease, events, old.told_head AS "toldHead", seen,
       attempts, CASE WHEN retry_at <= now() THEN 'now' WHEN retry_at > now() THEN 'later' END AS retry,
       old.lease IS NOT NULL AS "isTakenOver"`,
    [id, leaseSeconds],
  );
  return job ?? null;
}

/** How many events there have been, or null when the lease has gone to another worker. */
export async function renewLease(sql: Sql, job: Job, leaseSeconds: number): Promise<number | null> {
  const [row] = await sql.query<{ events: number }>(
    `UPDATE secondlook.pull_requests SET lease_until = now() + make_interval(secs => $3)
     WHERE id = $1 AND lease = $2 RETURNING events`,
    [job.id, job.lease, leaseSeconds],
  );
  return row?.events ?? null;
}

/** Safe to repeat, and does nothing once the lease is another's. */
export async function endJob(sql: Sql, job: Job, { title, standing, lookAgainInSeconds }: Ending): Promise<void> {
  const held = [job.id, job.lease];
  if (standing) {
    await sql.query(
      `UPDATE secondlook.pull_requests
       SET seen = $3, setback = $4, reason = $5, attempts = $6, retry_at = now() + make_interval(secs => $7)
       WHERE id = $1 AND lease = $2`,
      [...held, standing.seen, standing.setback, storable(standing.reason), standing.attempts, standing.retryInSeconds],
    );
  }
  await sql.query(
    `UPDATE secondlook.pull_requests SET lease = NULL, lease_until = NULL, title = coalesce($3, title),
       due_at = coalesce(due_at, now() + make_interval(secs => $4)), updated_at = now()
     WHERE id = $1 AND lease = $2`,
    [...held, storable(title), lookAgainInSeconds],
  );
}

/** Jobs that could be claimed now, the longest overdue first. */
export async function dueJobs(sql: Sql, forge: string): Promise<string[]> {
  const rows = await sql.query<{ id: string }>(
    `SELECT id FROM (
       SELECT id, CASE WHEN lease IS NULL THEN least(due_at, retry_at) ELSE lease_until END AS at
       FROM secondlook.pull_requests
       WHERE forge = $1 AND (due_at IS NOT NULL OR lease IS NOT NULL OR setback IS NOT NULL)) jobs
     WHERE at <= now() ORDER BY at LIMIT ${SWEEP_LIMIT}`,
    [forge],
  );
  return rows.map(({ id }) => id);
}

/** The numbers of a project's pull requests, apart from those last requested with this revision. */
export async function knownNumbers(sql: Sql, forge: string, project: string, apartFrom: string): Promise<number[]> {
  const rows = await sql.query<{ number: number }>(
    `SELECT number::float8 FROM secondlook.pull_requests
     WHERE forge = $1 AND lower(project) = lower($2) AND revision IS DISTINCT FROM $3`,
    [forge, project, apartFrom],
  );
  return rows.map(({ number }) => number);
}

/** For a start, when the caps may have been raised. A job that is still capped is deferred again. */
export async function resumeDeferred(sql: Sql, forge: string): Promise<void> {
  await sql.query(`UPDATE secondlook.pull_requests SET retry_at = now() WHERE forge = $1 AND setback = 'deferred'`, [
    forge,
  ]);
}
