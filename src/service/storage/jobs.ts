import { createHash } from 'node:crypto';
import PgBoss from 'pg-boss';
import type { CapRoom } from '../../core/reason.ts';
import type { Amounts } from '../../run/run.ts';
import { type Database, isId, LABEL_COLUMNS, type PullRequestLabel, type Sql, storable } from './database.ts';

// The queue is pg-boss's. It delays jobs, retries those that fail or expire, and keeps
// the dead. A job has the id of its pull request's row, so a pull request never has two. We write to pg-boss's table
// only where version 10 has no call: to choose whose turn it is, to renew a lease, and to change a job's time or retry count.
//
// Whoever needs both rows locks the pull request's before the job's.

/** A pull request that keeps being pushed to is reviewed anyway, after this many debounce periods. */
const MAX_DEBOUNCES = 15;
/** pg-boss keeps a retry's delay in an `int`. */
const MAX_RETRY_SECONDS = 2 ** 31 - 1;

export const JOB_STATES = ['active', 'waiting', 'retrying', 'deferred', 'dead'] as const;
export type JobState = (typeof JOB_STATES)[number];

/** What went wrong last. A job keeps it while it waits or runs, and returns to it if the run finds nothing new. */
export interface Setback {
  readonly setback: 'retrying' | 'deferred' | 'dead' | null;
  /** Runs in a row that went wrong, and why the last one did. */
  readonly attempts: number;
  readonly reason: string | null;
  /** When a retrying or deferred job runs again. */
  readonly retryAt: Date | null;
}

/** The cap that holds a job. A deferred job waits for it, and a dead one needs more than all of it. */
export interface Hold extends CapRoom {
  /** The least that is worth another try. */
  readonly needs: Amounts;
}

export interface JobRow extends PullRequestLabel, Setback {
  readonly id: string;
  readonly state: JobState;
  /** When it came into this state. */
  readonly since: Date;
  /** The id of the run that holds the job. */
  readonly lease: string | null;
  /** How many events the pull request has had, and the last head that one told of. */
  readonly events: number;
  readonly toldHead: string | null;
  /** The fingerprint of the pull request when a run last came to an end. */
  readonly seen: string | null;
  readonly heldBy: Hold | null;
  /** The database's time when the row was read. */
  readonly now: Date;
}

/** A job that this worker has claimed. */
export interface ClaimedJob extends JobRow {
  readonly lease: string;
  /** Whether the last worker let its lease run out, which counts as a failed attempt. */
  readonly isTakenOver: boolean;
}

interface JobRequest extends Omit<PullRequestLabel, 'title'> {
  /** The head that an event told of. */
  readonly head: string | null;
  /** The revision in a listing. The request is dropped when the last listing had the same. */
  readonly revision: string | null;
}

/** What becomes of a job after a run. */
export type Disposition =
  | { readonly kind: 'done' }
  /** The run settled nothing, so the job returns to its setback if it has one. */
  | { readonly kind: 'unchanged' }
  | { readonly kind: 'deferred'; readonly reason: string; readonly until: Date }
  /** pg-boss retries it if `retryCount` is under `retryLimit`, or else it is dead. */
  | {
      readonly kind: 'failed';
      readonly reason: string | null;
      readonly retryCount: number;
      readonly retryLimit: number;
      readonly retryInSeconds: number;
    };

export interface JobEnding {
  readonly disposition: Disposition;
  readonly title: string | null;
  readonly seen: string | null;
  readonly heldBy: Hold | null;
  /** Asks for another run even if no event came during this one. */
  readonly lookAgainInSeconds: number | null;
}

const NO_SETBACK: Setback = { setback: null, attempts: 0, reason: null, retryAt: null };

/**
 * Every job as a `JobRow`. A job that has failed has pg-boss's `output`, and one that an event has queued afresh has
 * its setback in `data`. pg-boss adds a failure to `retry_count` only when it hands the job out again.
 */
export const JOBS = `
  SELECT ${LABEL_COLUMNS}, name, events, told_head AS "toldHead", seen, data->>'lease' AS lease, now(), setback,
    CASE WHEN setback IS NOT NULL THEN held_by END AS "heldBy",
    CASE state WHEN 'created' THEN 'waiting' WHEN 'active' THEN 'active' ELSE setback END AS state,
    CASE state WHEN 'created' THEN created_on WHEN 'active' THEN started_on ELSE updated_at END AS since,
    coalesce(output, data)->>'reason' AS reason,
    CASE WHEN output IS NULL THEN coalesce((data->'attempts')::int, 0)
      ELSE retry_count + (state <> 'active')::int END AS attempts,
    CASE WHEN output IS NULL THEN (data->>'retryAt')::timestamptz WHEN state <> 'failed' THEN start_after END AS "retryAt"
  FROM secondlook_queue.job JOIN secondlook.pull_requests USING (id),
    LATERAL (SELECT CASE WHEN output IS NULL THEN data->>'setback' WHEN state = 'failed' THEN 'dead'
      ELSE coalesce(output->>'setback', 'retrying') END AS setback) last`;

/** A subquery for the ids of the runs in progress. */
export const LEASES = `SELECT (data->>'lease')::uuid FROM secondlook_queue.job WHERE data ? 'lease'`;
/** The same without those whose worker has fallen silent, and whose job nobody has taken over yet. */
export const LIVE_LEASES = `${LEASES} AND state = 'active' AND started_on + expire_in >= now()`;

/**
 * Starts the next jobs as pg-boss's `fetch` would, but by turns. First comes the project with the fewest jobs running,
 * then the one that has gone longest without a turn; within a project, the oldest job.
 */
const START_NEXT = `
  WITH ranked AS (
    SELECT id, state, created_on, lower(project) AS project,
      row_number() OVER (PARTITION BY lower(project) ORDER BY state = 'active' DESC, created_on, id) AS place
    FROM secondlook_queue.job JOIN secondlook.pull_requests USING (id)
    WHERE name = $1 AND (state = 'active' OR (state < 'active' AND start_after < now()))),
  next AS (
    SELECT id FROM ranked WHERE state <> 'active'
    ORDER BY place, (SELECT at FROM secondlook.turns WHERE forge = $2 AND project = ranked.project) NULLS FIRST,
      created_on, id
    LIMIT $3)
  UPDATE secondlook_queue.job
  SET state = 'active', started_on = now(), retry_count = retry_count + (started_on IS NOT NULL)::int
  WHERE name = $1 AND id = ANY(ARRAY(
    SELECT id FROM secondlook_queue.job
    WHERE name = $1 AND id = ANY(ARRAY(SELECT id FROM next)) AND state < 'active' AND start_after < now()
    FOR UPDATE SKIP LOCKED))
  RETURNING id`;

/** Installs or upgrades pg-boss's tables. Two processes must not do this, or `createQueue`, at once: they deadlock. */
export async function installQueue(sql: Sql): Promise<void> {
  await bossOn(sql).start();
}

/** Services for several forges may share a database, and each has only its own forge's token, so each has a queue. */
export function createQueue(sql: Sql, forge: string): Promise<void> {
  return bossOn(sql).createQueue(queueOf(forge));
}

/** Stores an event and queues its pull request. Returns the job's id, or null when a listing had nothing new. */
export function requestJob(database: Database, request: JobRequest, debounceSeconds: number): Promise<string | null> {
  const { forge, project, number, url, head, revision } = request;
  return database.transaction(async (sql) => {
    const [row] = await sql.query<{ id: string; isNewHead: boolean }>(
      `INSERT INTO secondlook.pull_requests AS known (forge, project, number, url, told_head, revision)
       VALUES ($1, $2, $3, $4, $5, $6)
       ON CONFLICT (forge, lower(project), number) DO UPDATE SET
         events = known.events + 1, told_head = coalesce($5, known.told_head), updated_at = now(),
         -- A listing made during a run counts our lock comment, whose removal could hide a person's new comment.
         revision = CASE WHEN $6::text IS NULL THEN known.revision
           WHEN NOT EXISTS (SELECT FROM secondlook_queue.job WHERE name = $7 AND id = known.id AND data ? 'lease') THEN $6 END
       WHERE $6 IS NULL OR known.revision IS DISTINCT FROM $6
       -- The subquery sees the row as it was before this statement.
       RETURNING id, (SELECT told_head <> $5 FROM secondlook.pull_requests WHERE id = known.id) IS TRUE AS "isNewHead"`,
      [forge, project, number, url, head, revision, queueOf(forge)],
    );
    if (row) await queueJob(sql, { id: row.id, forge }, debounceSeconds, row.isNewHead);
    return row?.id ?? null;
  });
}

/** Sees to it that the pull request is read in `seconds`. Only a new head puts off a job that is already waiting. */
async function queueJob(sql: Sql, key: JobKey, seconds: number, isNewHead = false): Promise<void> {
  const [boss, name] = [bossOn(sql), queueOf(key.forge)];
  const send = (data: object): Promise<string | null> => boss.send(name, data, { id: key.id, startAfter: seconds });
  if (await send({})) return;
  const job = await lockJob(sql, key);
  // `endJob` queues a running job again when it has missed an event.
  if (!job || job.lease !== null) return;
  if (job.state === 'waiting') {
    const latest = isNewHead ? `created_on + make_interval(secs => $3) * ${MAX_DEBOUNCES}` : 'start_after';
    await updateJob(sql, job, `start_after = least(now() + make_interval(secs => $3), ${latest})`, seconds);
  } else if (job.retryAt === null || +job.retryAt > +job.now + seconds * 1000) {
    await boss.deleteJob(name, job.id);
    await send(setbackOf(job));
  }
}

/** Takes up to `limit` of the jobs that are due, each under a new lease. */
export async function claimJobs(
  database: Database,
  forge: string,
  limit: number,
  leaseSeconds: number,
): Promise<ClaimedJob[]> {
  // pg-boss fails the jobs whose lease has run out. A claimed job has a retry to spare, so it comes back at once.
  await bossOn(database).expire();
  return database.transaction(async (sql) => {
    const name = queueOf(forge);
    // Claims take turns too, or two workers would each give the same project its turn.
    await sql.query(`SELECT pg_advisory_xact_lock(hashtext('secondlook claims'), hashtext($1))`, [forge]);
    const fetched = await sql.query<{ id: string }>(START_NEXT, [name, forge, limit]);
    if (fetched.length === 0) return [];
    const claimed = await sql.query<JobRow & { run: string }>(
      `WITH claimed AS (
         SELECT *, gen_random_uuid() AS run, CASE WHEN "retryAt" IS NULL THEN 0 ELSE attempts END AS failures
         FROM (${JOBS}) jobs WHERE name = $1 AND id = ANY($2::uuid[]))
       UPDATE secondlook_queue.job SET data = data || jsonb_build_object('lease', run),
         expire_in = make_interval(secs => $3), retry_count = failures, retry_limit = failures + 1, retry_delay = 0
       FROM claimed WHERE job.name = $1 AND job.id = claimed.id RETURNING claimed.*`,
      [name, fetched.map(({ id }) => id), leaseSeconds],
    );
    await sql.query(
      `INSERT INTO secondlook.turns SELECT DISTINCT $1, lower(project), now() FROM unnest($2::text[]) project
       ON CONFLICT (forge, project) DO UPDATE SET at = excluded.at`,
      [forge, claimed.map(({ project }) => project)],
    );
    return claimed.map(({ run, ...job }) => ({ ...job, lease: run, isTakenOver: job.lease !== null }));
  });
}

/** Stores the title as soon as a run has read it, for the pages and for a run that is killed. */
export async function saveTitle(sql: Sql, { id }: JobKey, title: string): Promise<void> {
  await sql.query('UPDATE secondlook.pull_requests SET title = $2 WHERE id = $1', [id, storable(title)]);
}

/** The project's new name, if it has been renamed since the job was claimed. No renaming passes the caller's transaction. */
export async function lockRenamed(sql: Sql, job: ClaimedJob): Promise<{ project: string } | null> {
  const project = (await lockPullRequest(sql, job.id))?.project ?? job.project;
  return project === job.project ? null : { project };
}

/** Whether the job's time to run again has come. If it has not, an event brought the job forward. */
export function isRetryDue({ retryAt, now }: ClaimedJob): boolean {
  return retryAt !== null && retryAt <= now;
}

/**
 * Puts off the job's expiry, and takes back one that has expired while nobody else has claimed it.
 * Returns how many events there have been, or null when the job has gone to another worker.
 */
export async function renewLease(sql: Sql, job: ClaimedJob, leaseSeconds: number): Promise<number | null> {
  const [row] = await sql.query<{ events: number }>(
    `UPDATE secondlook_queue.job SET state = 'active', expire_in = now() - started_on + make_interval(secs => $4)
     WHERE name = $1 AND id = $2 AND data->>'lease' = $3
     RETURNING (SELECT events FROM secondlook.pull_requests WHERE id = $2)`,
    [queueOf(job.forge), job.id, job.lease, leaseSeconds],
  );
  return row?.events ?? null;
}

/**
 * Gives up the lease, within the caller's transaction, and returns the setback that this run caused.
 * It is safe to repeat, and does nothing once the job is another worker's.
 */
export async function endJob(sql: Sql, job: ClaimedJob, ending: JobEnding, debounceSeconds: number): Promise<Setback> {
  const { disposition, title, seen, heldBy, lookAgainInSeconds } = ending;
  const pullRequest = await lockPullRequest(sql, job.id);
  const held = await lockJob(sql, job);
  if (!pullRequest || held?.lease !== job.lease) return NO_SETBACK;

  const hasMissedEvents = held.events > job.events;
  await sql.query(
    `UPDATE secondlook.pull_requests
     SET title = coalesce($2, title), seen = $3, told_head = $4, held_by = $5::text::jsonb, updated_at = now() WHERE id = $1`,
    [job.id, storable(title), seen, hasMissedEvents ? held.toldHead : null, heldBy && JSON.stringify(heldBy)],
  );
  const caused = await dispose(sql, held, disposition);
  const restOfDebounce = Math.max(0, debounceSeconds - (+held.now - +pullRequest.updatedAt) / 1000);
  const seconds = hasMissedEvents ? restOfDebounce : lookAgainInSeconds;
  if (seconds !== null) await queueJob(sql, job, seconds);
  return caused;
}

async function dispose(sql: Sql, job: JobRow, disposition: Disposition): Promise<Setback> {
  if (disposition.kind === 'failed') {
    const { reason, retryCount, retryLimit, retryInSeconds } = disposition;
    // pg-boss's own back-off only doubles, so each failure brings its delay.
    const delay = Math.min(Math.ceil(retryInSeconds), MAX_RETRY_SECONDS);
    const changes = `data = '{}', retry_count = $3, retry_limit = $4, retry_delay = $5`;
    await updateJob(sql, job, changes, retryCount, retryLimit, delay);
    await bossOn(sql).fail(queueOf(job.forge), job.id, { reason: storable(reason) });
  } else if (disposition.kind === 'deferred') {
    await shelve(sql, job, {
      setback: 'deferred',
      attempts: 0,
      reason: disposition.reason,
      retryAt: disposition.until,
    });
  } else {
    await shelve(sql, job, disposition.kind === 'unchanged' ? job : NO_SETBACK);
    return NO_SETBACK;
  }
  return (await lockJob(sql, job)) ?? NO_SETBACK;
}

/**
 * Leaves the job as pg-boss would after such a failure, without counting a new one, and at the back of the queue.
 * A job with no setback is deleted.
 */
async function shelve(sql: Sql, job: JobKey, { setback, attempts, reason, retryAt }: Setback): Promise<void> {
  if (setback === null) return bossOn(sql).deleteJob(queueOf(job.forge), job.id);
  const changes = `data = '{}', state = $3, retry_count = $4, start_after = coalesce($5, start_after), output = $6::text::jsonb,
    created_on = now()`;
  const output = JSON.stringify({ setback, reason: storable(reason) });
  await updateJob(sql, job, changes, setback === 'dead' ? 'failed' : 'retry', attempts - 1, retryAt, output);
}

/** Runs a dead, retrying or deferred job within seconds, with its attempts renewed. False if there is no such job. */
export function retryJob(database: Database, id: string): Promise<boolean> {
  return changeSetback(database, id, ({ reason, now }) => ({ setback: 'retrying', attempts: 0, reason, retryAt: now }));
}

/** Retries every dead job. False if there is none. */
export async function retryDeadJobs(database: Database): Promise<boolean> {
  const dead = await database.query<{ id: string }>(`SELECT id FROM (${JOBS}) jobs WHERE setback = 'dead'`);
  for (const { id } of dead) await retryJob(database, id);
  return dead.length > 0;
}

/** Takes a dead job off the list, until somebody touches its pull request. False if there is no such job. */
export function dismissJob(database: Database, id: string): Promise<boolean> {
  return changeSetback(database, id, ({ setback }) => (setback === 'dead' ? NO_SETBACK : null));
}

/** Runs the deferred jobs now, since a restart may have raised the caps. One that is still capped is deferred again. */
export async function resumeDeferred(database: Database, forge: string): Promise<void> {
  const deferred = await database.query<{ id: string }>(
    `SELECT id FROM (${JOBS}) jobs WHERE name = $1 AND setback = 'deferred'`,
    [queueOf(forge)],
  );
  for (const { id } of deferred) {
    await changeSetback(database, id, (job) => (job.setback === 'deferred' ? { ...job, retryAt: job.now } : null));
  }
}

/** The dead jobs that needed more than a whole cap. */
export function listOverCap(sql: Sql, forge: string): Promise<Array<JobRow & { readonly heldBy: Hold }>> {
  return sql.query(`SELECT * FROM (${JOBS}) jobs WHERE name = $1 AND setback = 'dead' AND "heldBy" IS NOT NULL`, [
    queueOf(forge),
  ]);
}

/** False if the job has no setback, or `change` answers null. A job that is waiting or running stays so. */
async function changeSetback(
  database: Database,
  id: string,
  change: (job: JobRow) => Setback | null,
): Promise<boolean> {
  if (!isId(id)) return false;
  return database.transaction(async (sql) => {
    const pullRequest = await lockPullRequest(sql, id);
    const job = pullRequest && (await lockJob(sql, pullRequest));
    const changed = job?.setback && change(job);
    if (!job || !changed) return false;
    if (job.state === job.setback) await shelve(sql, job, changed);
    else await updateJob(sql, job, 'output = NULL, data = data || $3::text::jsonb', JSON.stringify(setbackOf(changed)));
    return true;
  });
}

/** The oldest jobs of each state. */
export function listJobs(sql: Sql, limitPerState = 100): Promise<JobRow[]> {
  return sql.query(
    `SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY state ORDER BY since) AS place FROM (${JOBS}) jobs) ranked
     WHERE place <= $2 ORDER BY array_position($1::text[], state), place`,
    [JOB_STATES, limitPerState],
  );
}

export async function countJobs(sql: Sql): Promise<Record<JobState, number>> {
  const rows = await sql.query<{ state: JobState; count: number }>(
    `SELECT state, count(*)::int FROM (${JOBS}) jobs GROUP BY state`,
  );
  const counts = { active: 0, waiting: 0, retrying: 0, deferred: 0, dead: 0 };
  for (const { state, count } of rows) counts[state] = count;
  return counts;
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

/** Forgets the pull requests that have had no event or run for this long, with their dead jobs. Other jobs stay. */
export async function removeIdlePullRequests(sql: Sql, days: number): Promise<void> {
  await sql.query(
    `WITH removed AS (
       DELETE FROM secondlook.pull_requests idle WHERE updated_at < now() - make_interval(days => $1)
         AND NOT EXISTS (SELECT FROM secondlook_queue.job WHERE id = idle.id AND state <> 'failed') RETURNING id)
     DELETE FROM secondlook_queue.job WHERE id IN (SELECT id FROM removed)`,
    [days],
  );
  await sql.query('DELETE FROM secondlook.turns WHERE at < now() - make_interval(days => $1)', [days]);
}

type JobKey = Pick<JobRow, 'id' | 'forge'>;

type LockedPullRequest = JobKey & { readonly project: string; readonly updatedAt: Date };

async function lockPullRequest(sql: Sql, id: string): Promise<LockedPullRequest | undefined> {
  const text =
    'SELECT id, forge, project, updated_at AS "updatedAt" FROM secondlook.pull_requests WHERE id = $1 FOR UPDATE';
  return (await sql.query<LockedPullRequest>(text, [id]))[0];
}

async function lockJob(sql: Sql, { id, forge }: JobKey): Promise<JobRow | undefined> {
  return (await sql.query<JobRow>(`${JOBS} WHERE name = $1 AND id = $2 FOR UPDATE OF job`, [queueOf(forge), id]))[0];
}

/** `changes` is a SET clause whose parameters start at $3. */
async function updateJob(sql: Sql, { id, forge }: JobKey, changes: string, ...values: unknown[]): Promise<void> {
  const text = `UPDATE secondlook_queue.job SET ${changes} WHERE name = $1 AND id = $2`;
  await sql.query(text, [queueOf(forge), id, ...values]);
}

function setbackOf({ setback, attempts, reason, retryAt }: Setback): Setback {
  return { setback, attempts, reason, retryAt };
}

/** The name of a forge's queue. Migration 4 computes the same in SQL. */
function queueOf(forge: string): string {
  return `jobs-${createHash('sha256').update(forge).digest('hex').slice(0, 16)}`;
}

/**
 * pg-boss on a connection or a transaction of ours. With its timers off it holds no state and needs no stopping.
 * Its upkeep stays off because that would also archive a job that has been dead for 12 hours or waiting for 14 days.
 */
function bossOn(sql: Sql): PgBoss {
  async function executeSql(text: string, values: unknown[]): Promise<{ rows: unknown[] }> {
    // A script is atomic without pg-boss's BEGIN and COMMIT, which would end a transaction of ours.
    const script = /^\s*BEGIN;(.*)COMMIT;\s*$/s.exec(text)?.[1];
    if (script === undefined) return { rows: await sql.query(text, values) };
    await sql.script(script);
    return { rows: [] };
  }
  return new PgBoss({ schema: 'secondlook_queue', schedule: false, supervise: false, db: { executeSql } });
}
