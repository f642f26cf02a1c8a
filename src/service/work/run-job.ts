import { operatorSettings } from '../../config/resolve.ts';
import { errorMessage, ServiceError, UsageError } from '../../core/errors.ts';
import { NO_USAGE } from '../../core/report.ts';
import { OutdatedError } from '../../pull-request/review.ts';
import { countedCost } from '../../pull-request/spending.ts';
import { type Run, withRun } from '../../run/run.ts';
import type { PullRequestRecord } from '../../stats/record.ts';
import { type Log, logProgress } from '../log.ts';
import { pause } from '../repeat.ts';
import type { Service } from '../service.ts';
import { endJob, type Job, type Setback } from '../storage/jobs.ts';
import { saveRecord } from '../storage/records.ts';
import type { RunDetail } from '../storage/run-list.ts';
import { saveRun } from '../storage/runs.ts';
import { book } from '../storage/spending.ts';
import { endingOf, type Result } from './ending.ts';
import { holdLease, leaseSeconds } from './hold-lease.ts';
import { readRecord } from './read-record.ts';
import { type Attempt, reviewJob } from './review-job.ts';

/** Brings the job's pull request up to date, and stores what came of it. */
export async function runJob(service: Service, job: Job, giveUp: AbortSignal): Promise<void> {
  const log = service.log.with({ project: job.project, number: job.number, run: job.lease });
  if (job.isTakenOver) log.warn('Taking over from a worker that stopped without a word');

  const attempt: Attempt = { job, startedAt: new Date(), look: null, usage: NO_USAGE, record: null };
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

async function tryReview(service: Service, attempt: Attempt, run: Run, log: Log): Promise<Result> {
  const { signal } = run;
  try {
    return await reviewJob(service, attempt, run);
  } catch (error) {
    if (signal.aborted) return { kind: 'cancelled', reason: errorMessage(signal.reason) };
    if (error instanceof OutdatedError) return { kind: 'cancelled', reason: error.message };
    const isExpected = error instanceof UsageError || error instanceof ServiceError;
    if (!isExpected && error instanceof Error) log.error('Unexpected error', { stack: error.stack });
    return { kind: 'failed', reason: run.masker.mask(errorMessage(error)), isFinal: error instanceof UsageError };
  }
}

/** A review that was posted has not failed because the statistics could not be read. */
async function tryReadRecord({ look }: Attempt, run: Run, log: Log): Promise<PullRequestRecord | null> {
  try {
    return look && (await readRecord(look, run));
  } catch (error) {
    if (!run.signal.aborted) log.warn('Could not read a pull request for the statistics', { error });
    return null;
  }
}

async function storeResult(
  service: Service,
  attempt: Attempt,
  result: Result,
  giveUp: AbortSignal,
  log: Log,
): Promise<void> {
  const { database, metrics, options, tickMs } = service;
  const ending = endingOf(attempt, result, options);
  const run = runOf(attempt, result);
  const counted = countedCost(attempt.usage, operatorSettings(service.layers));
  const store = (): Promise<Setback> =>
    database.transaction(async (sql) => {
      if (run) {
        const spent = { tokens: run.inputTokens + run.outputTokens, costUsd: counted.costUsd };
        await book(sql, { ...run, run: run.id }, spent, counted.assumed.length > 0);
        await saveRun(sql, run);
      }
      if (attempt.record) await saveRecord(sql, attempt.job.forge, attempt.record);
      return endJob(sql, attempt.job, ending, options.debounce);
    });

  // The run's cost is known only here, so an outage of the database is waited out for as long as the lease lasts.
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

function runOf({ job, look, usage, startedAt }: Attempt, result: Result): RunDetail | null {
  if (result.kind === 'unchanged' || result.kind === 'renamed' || result.kind === 'busy') return null;
  const report = 'report' in result ? result.report : null;
  return {
    ...labelOf(job),
    ...(look && { project: look.project, url: look.url, title: look.title }),
    startedAt,
    finishedAt: new Date(),
    outcome: result.kind === 'reviewed' ? result.report.outcome : result.kind,
    reason: result.kind === 'reviewed' ? result.report.reason : result.reason,
    findings: report?.findings.length ?? 0,
    inputTokens: usage.inputTokens,
    outputTokens: usage.outputTokens,
    costUsd: usage.costUsd,
    report,
  };
}

function labelOf({
  lease,
  forge,
  project,
  number,
  url,
  title,
}: Job): Pick<RunDetail, 'id' | 'forge' | 'project' | 'number' | 'url' | 'title'> {
  return { id: lease, forge, project, number, url, title };
}
