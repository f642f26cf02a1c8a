import { setMaxListeners } from 'node:events';
import { operatorSettings } from '../../config/resolve.ts';
import { errorMessage, ServiceError, UsageError } from '../../core/errors.ts';
import { NO_USAGE } from '../../core/report.ts';
import { accountsOf } from '../../pull-request/accounts.ts';
import { OutdatedError } from '../../pull-request/review.ts';
import { readForge } from '../../pull-request/state.ts';
import { type Run, withRun } from '../../run/run.ts';
import { findingComments, type PullRequestRecord, toRecord } from '../../stats/record.ts';
import { type Log, logProgress } from '../log.ts';
import type { ServeOptions } from '../options.ts';
import { pause, repeat } from '../repeat.ts';
import type { Service } from '../service.ts';
import { type ClaimedJob, claimJobs, endJob, lockRenamed, renewLease, type Setback } from '../storage/jobs.ts';
import { type RunDetail, saveRecord, saveRun } from '../storage/runs.ts';
import { endingOf } from './ending.ts';
import { recordKilledRuns } from './recover.ts';
import { type JobAttempt, type JobResult, reviewJob } from './review-job.ts';

const TICKS_A_RENEWAL = 2;

/** Runs up to `--jobs` jobs at once until the service stops. Those that outlast the grace go back to the queue. */
export async function work(service: Service): Promise<void> {
  const { database, forge, options, scope, log, tickMs } = service;
  const running = new Set<Promise<void>>();
  const giveUp = new AbortController();
  setMaxListeners(0, giveUp.signal);
  let slotFreed = new AbortController();

  function start(job: ClaimedJob): void {
    const run = runJob(service, job, giveUp.signal)
      .catch((error: unknown) => log.error('Could not start or store a job, which will be taken up again', { error }))
      .finally(() => {
        running.delete(run);
        slotFreed.abort();
      });
    running.add(run);
  }

  let isFailing = false;
  while (!scope.signal.aborted) {
    slotFreed = new AbortController();
    const free = options.jobs - running.size;
    try {
      if (free > 0) (await claimJobs(database, forge.baseUrl, free, leaseSeconds(options))).forEach(start);
      isFailing = false;
    } catch (error) {
      if (!isFailing) log.error('Could not read the queue', { error });
      isFailing = true;
    }
    await pause(tickMs, slotFreed.signal);
  }

  log.info('Stopping', { running: running.size, graceSeconds: options.shutdownGrace });
  const timer = setTimeout(() => giveUp.abort(new Error('The service was stopped.')), options.shutdownGrace * 1000);
  await Promise.all(running);
  clearTimeout(timer);
}

/** Brings the job's pull request up to date, and stores what came of it. */
async function runJob(service: Service, job: ClaimedJob, giveUp: AbortSignal): Promise<void> {
  const log = service.log.with({ project: job.project, number: job.number, run: job.lease });
  if (job.isTakenOver) {
    log.warn('Taking over from a worker that stopped without a word');
    await recordKilledRuns(service);
  }

  const attempt: JobAttempt = { job, claimedAt: performance.now(), snapshot: null, meter: null, record: null };
  const lease = holdLease(service, attempt, giveUp, log);
  try {
    const scope = { ...service.scope, signal: lease.signal, progress: logProgress(log) };
    const result = await withRun(service.layers, scope, async (run) => {
      const ended = await tryReview(service, attempt, run, log);
      if ('report' in ended) attempt.record = await tryReadRecord(attempt, run, log);
      return ended;
    });
    await storeResult(service, attempt, result, giveUp, log);
  } finally {
    await lease.stop();
  }
}

async function tryReview(service: Service, attempt: JobAttempt, run: Run, log: Log): Promise<JobResult> {
  const { signal } = run;
  try {
    return await reviewJob(service, attempt, run, log);
  } catch (error) {
    if (signal.aborted) return { kind: 'cancelled', reason: errorMessage(signal.reason) };
    if (error instanceof OutdatedError) return { kind: 'cancelled', reason: error.message };
    const isExpected = error instanceof UsageError || error instanceof ServiceError;
    if (!isExpected && error instanceof Error) log.error('Unexpected error', { stack: error.stack });
    return { kind: 'failed', reason: run.masker.mask(errorMessage(error)), isFinal: error instanceof UsageError };
  }
}

/** Reads the pull request as `stats` does, so that the dashboard agrees with it. A failure does not fail the review. */
async function tryReadRecord({ snapshot }: JobAttempt, run: Run, log: Log): Promise<PullRequestRecord | null> {
  if (snapshot === null) return null;
  const { forge, project } = snapshot;
  try {
    const access = await forge.access();
    const { botAccounts } = operatorSettings(run.layers);
    const reading = await readForge(forge, access, accountsOf(access, botAccounts));
    const record = toRecord(project, reading, await forge.engagement(findingComments(reading.history)));
    return { ...record, title: run.masker.mask(record.title) };
  } catch (error) {
    if (!run.signal.aborted) log.warn('Could not read a pull request for the statistics', { error });
    return null;
  }
}

/** Stores the run, its spending and what becomes of the job, in one transaction. */
async function storeResult(
  service: Service,
  attempt: JobAttempt,
  result: JobResult,
  giveUp: AbortSignal,
  log: Log,
): Promise<void> {
  const { database, metrics, options, tickMs } = service;
  const ending = endingOf(attempt, result, options);
  const run = runOf(attempt, result);
  await attempt.meter?.flush();
  const store = (): Promise<Setback> =>
    database.transaction(async (sql) => {
      const renamed = await lockRenamed(sql, attempt.job);
      if (run) {
        await attempt.meter?.end(sql);
        await saveRun(sql, { ...run, ...renamed });
      }
      if (attempt.record) await saveRecord(sql, attempt.job.forge, { ...attempt.record, ...renamed });
      return endJob(sql, attempt.job, ending, options.debounce);
    });

  // How the run ended is known only here, so an outage of the database is waited out for as long as the lease lasts.
  const deadline = performance.now() + leaseSeconds(options) * 1000;
  let caused: Setback | undefined;
  while (!caused) {
    try {
      caused = await store();
    } catch (error) {
      if (giveUp.aborted || performance.now() > deadline) throw error;
      await pause(tickMs, giveUp);
    }
  }

  if (!run) return log.debug('No run was needed', { why: result.kind });
  metrics.run(run);
  const { outcome, reason, findings, inputTokens, outputTokens, costUsd } = run;
  const { setback, attempts, retryAt } = caused;
  const retryInSeconds = retryAt && Math.max(0, Math.round((+retryAt - +run.finishedAt) / 1000));
  const fields = { outcome, reason, findings, inputTokens, outputTokens, costUsd, attempts, retryInSeconds };
  if (setback === 'dead') log.error('A job is dead', fields);
  else log[setback === null && outcome !== 'failed' ? 'info' : 'warn']('A run ended', { ...fields, setback });
}

function runOf({ job, snapshot, meter, claimedAt }: JobAttempt, result: JobResult): RunDetail | null {
  if (!('report' in result || 'reason' in result)) return null;
  const report = 'report' in result ? result.report : null;
  const { project, url, title } = snapshot ?? job;
  const usage = meter?.usage ?? NO_USAGE;
  return {
    id: job.lease,
    forge: job.forge,
    project,
    number: job.number,
    url,
    title,
    // The database's clock dates the spending too, so that both fall on the same day.
    startedAt: job.now,
    finishedAt: new Date(+job.now + performance.now() - claimedAt),
    outcome: result.kind === 'reviewed' ? result.report.outcome : result.kind,
    reason: result.kind === 'reviewed' ? result.report.reason : result.reason,
    findings: report?.findings.length ?? 0,
    inputTokens: usage.inputTokens,
    outputTokens: usage.outputTokens,
    costUsd: usage.costUsd,
    report,
  };
}

interface HeldLease {
  /** Aborts when the run is of no more use. */
  readonly signal: AbortSignal;
  stop(): Promise<void>;
}

/** The lease lasts a little longer than the lock on the pull request, so that a successor finds that lock dead. */
function leaseSeconds({ takeover }: ServeOptions): number {
  return takeover + 2;
}

/** Keeps the lease, and after each event asks the forge whether the head has moved: the event itself may be stale. */
export function holdLease(service: Service, attempt: JobAttempt, giveUp: AbortSignal, log: Log): HeldLease {
  const { database, options, tickMs } = service;
  const { job } = attempt;
  const cancel = new AbortController();
  const done = new AbortController();
  // The listener is removed by hand: on Node 20, AbortSignal.any and the `signal` option leak on a long-lived signal.
  const passOn = (): void => cancel.abort(giveUp.reason);
  giveUp.addEventListener('abort', passOn);
  let [events, checked] = [job.events, job.events];

  async function renew(): Promise<void> {
    const count = await renewLease(database, job, leaseSeconds(options));
    if (count === null) cancel.abort(new Error('Another worker took over.'));
    else events = count;
  }

  async function compareHeads(): Promise<void> {
    const { snapshot } = attempt;
    if (snapshot === null || checked === events) return;
    checked = events;
    const { head, state } = await snapshot.forge.pullRequest();
    if (head !== snapshot.head) cancel.abort(new Error(`A newer head, ${head.slice(0, 8)}, was pushed.`));
    else if (state !== 'open' && snapshot.isOpen) cancel.abort(new Error(`The pull request was ${state}.`));
  }

  // The two loops are apart, so that a slow forge cannot cost the lease.
  const everyMs = TICKS_A_RENEWAL * tickMs;
  const renewing = repeat(everyMs, done.signal, renew, (error) => log.warn('Could not renew a lease', { error }));
  void repeat(everyMs, done.signal, compareHeads, (error) => log.warn('Could not look for a newer head', { error }));
  return {
    signal: cancel.signal,
    stop(): Promise<void> {
      giveUp.removeEventListener('abort', passOn);
      done.abort();
      return renewing;
    },
  };
}
