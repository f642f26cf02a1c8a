import type { ServeOptions } from '../options.ts';
import { type Disposition, isRetryDue, type JobEnding } from '../storage/jobs.ts';
import { hasGoneWrong, isHeldByLabel, isOutOfBudget, type JobAttempt, type JobResult } from './review-job.ts';

type Policy = Pick<ServeOptions, 'maxAttempts' | 'retryDelay' | 'debounce'>;

const BACK_OFF_FACTOR = 4;
/** The wait before another read, when an event told of a push that the forge's API does not show yet. */
const FORGE_LAG_SECONDS = 15;

/** Decides what becomes of the job after a run, and whether its pull request must be read again. */
export function endingOf(attempt: JobAttempt, result: JobResult, policy: Policy): JobEnding {
  const { job, snapshot } = attempt;
  const unchanged = {
    disposition: { kind: 'unchanged' },
    title: snapshot?.title ?? null,
    seen: job.seen,
    heldBy: job.heldBy,
  } as const;
  if (result.kind === 'renamed')
    return { ...unchanged, disposition: { kind: 'done' }, seen: null, lookAgainInSeconds: null };
  if (result.kind === 'busy' || result.kind === 'cancelled')
    return { ...unchanged, lookAgainInSeconds: policy.debounce };

  const mayLag = snapshot !== null && job.toldHead !== null && !snapshot.head.startsWith(job.toldHead);
  const lookAgainInSeconds = mayLag ? FORGE_LAG_SECONDS : null;
  if (result.kind === 'backlog') return { ...unchanged, disposition: { kind: 'done' }, lookAgainInSeconds };
  // Events during an outage of the forge must not use up the attempts that were meant to outlast it.
  const keepsItsRetry = snapshot === null && job.retryAt !== null && !isRetryDue(job);
  if (result.kind === 'unchanged' || keepsItsRetry) return { ...unchanged, lookAgainInSeconds };

  const head = result.kind === 'failed' ? null : result.report.head;
  const hash = result.kind === 'reviewed' && isHeldByLabel(result.report) ? 'labelledFingerprint' : 'fingerprint';
  // A run that moved on to a later head has not left the pull request as the fingerprint describes it.
  const seen = snapshot && (head ?? snapshot.head) === snapshot.head ? snapshot[hash] : null;
  const heldBy = result.kind === 'failed' ? null : (result.heldBy ?? null);
  return {
    disposition: dispositionOf(attempt, result, policy),
    title: unchanged.title,
    seen,
    heldBy,
    lookAgainInSeconds,
  };
}

function dispositionOf(
  { job, snapshot }: JobAttempt,
  result: Extract<JobResult, { kind: 'reviewed' | 'deferred' | 'failed' }>,
  { maxAttempts, retryDelay }: Policy,
): Disposition {
  if (result.kind === 'deferred') return { kind: 'deferred', reason: result.reason, until: result.until };
  if (result.kind === 'reviewed' && !hasGoneWrong(result.report)) return { kind: 'done' };

  const isNewWork =
    job.retryAt === null || (snapshot !== null && job.seen !== null && snapshot.fingerprint !== job.seen);
  const retryCount = isNewWork ? 0 : job.attempts;
  // Another run would only spend a second budget on what one was not allowed to.
  const isFinal = result.kind === 'failed' ? result.isFinal : isOutOfBudget(result.report);
  return {
    kind: 'failed',
    reason: result.kind === 'failed' ? result.reason : result.report.reason,
    retryCount,
    retryLimit: isFinal ? 0 : maxAttempts - 1,
    retryInSeconds: retryDelay * BACK_OFF_FACTOR ** retryCount,
  };
}
