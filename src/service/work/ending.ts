import { isIncomplete, type Report } from '../../core/report.ts';
import { messagesFor } from '../../i18n/messages.ts';
import { lacksOnlyUnreadable } from '../../review/outcome.ts';
import type { ServeOptions } from '../options.ts';
import type { Disposition, Ending, Job } from '../storage/jobs.ts';
import type { Attempt } from './review-job.ts';

export type Result =
  /** Nobody but us has touched the pull request since the last run. */
  | { readonly kind: 'unchanged' }
  /** The job's project has another name, and the job under that name has been requested. */
  | { readonly kind: 'renamed' }
  /** Other runs hold what is left under the project's cap. */
  | { readonly kind: 'busy' }
  | { readonly kind: 'reviewed'; readonly report: Report }
  | { readonly kind: 'deferred'; readonly reason: string; readonly until: Date; readonly report: Report }
  | { readonly kind: 'cancelled'; readonly reason: string }
  | { readonly kind: 'failed'; readonly reason: string; readonly isFinal: boolean };

type Policy = Pick<ServeOptions, 'maxAttempts' | 'retryDelay' | 'debounce'>;

const BACK_OFF_FACTOR = 4;
/** An event can arrive before the forge's API shows the push that it tells of. */
const FORGE_LAG_SECONDS = 15;

/** Decides what becomes of the job after a run, and whether its pull request must be read again. */
export function endingOf(attempt: Attempt, result: Result, policy: Policy): Ending {
  const { job, look } = attempt;
  const unchanged = { disposition: { kind: 'unchanged' }, title: look?.title ?? null, seen: job.seen } as const;
  if (result.kind === 'renamed')
    return { ...unchanged, disposition: { kind: 'done' }, seen: null, lookAgainInSeconds: null };
  if (result.kind === 'busy' || result.kind === 'cancelled')
    return { ...unchanged, lookAgainInSeconds: policy.debounce };

  const mayLag = look !== null && job.toldHead !== null && !look.head.startsWith(job.toldHead);
  const lookAgainInSeconds = mayLag ? FORGE_LAG_SECONDS : null;
  // Events during an outage of the forge must not use up the attempts that were meant to outlast it.
  const keepsItsRetry = look === null && job.retryAt !== null && !isRetryDue(job);
  if (result.kind === 'unchanged' || keepsItsRetry) return { ...unchanged, lookAgainInSeconds };

  const head = result.kind === 'failed' ? null : result.report.head;
  // A run that moved on to a later head has not left the pull request as the fingerprint describes it.
  const seen = look && (head ?? look.head) === look.head ? look.fingerprint : null;
  return { disposition: dispositionOf(attempt, result, policy), title: unchanged.title, seen, lookAgainInSeconds };
}

function dispositionOf(
  { job, look }: Attempt,
  result: Extract<Result, { kind: 'reviewed' | 'deferred' | 'failed' }>,
  { maxAttempts, retryDelay }: Policy,
): Disposition {
  if (result.kind === 'deferred') return { kind: 'deferred', reason: result.reason, until: result.until };
  if (result.kind === 'reviewed' && !hasGoneWrong(result.report)) return { kind: 'done' };

  const isNewWork = job.retryAt === null || (look !== null && job.seen !== null && look.fingerprint !== job.seen);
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

/** Whether the job's time to run again has come. If it has not, an event brought the job forward. */
export function isRetryDue({ retryAt, now }: Job): boolean {
  return retryAt !== null && retryAt <= now;
}

/** A pull request at its own ceiling, or with a file that cannot be read, says so in its summary. No retry helps it. */
function hasGoneWrong(report: Report): boolean {
  return isIncomplete(report) && !isAtCeiling(report) && !lacksOnlyUnreadable(report);
}

function isAtCeiling({ reason, language }: Report): boolean {
  return reason === messagesFor(language).pullRequest.spendCeiling;
}

export function isOutOfBudget(report: Report): boolean {
  const namesBudget = /--token-budget|--max-cost/.test(report.reason ?? '');
  return hasGoneWrong(report) && (namesBudget || report.files.some(({ reason }) => reason === 'budget'));
}
