import { isIncomplete, type Report } from '../../core/report.ts';
import { messagesFor } from '../../i18n/messages.ts';
import { lacksOnlyUnreadable } from '../../review/outcome.ts';
import type { ServeOptions } from '../options.ts';
import type { Ending, Standing } from '../storage/jobs.ts';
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
const NOTHING_OWED: Standing = { seen: null, setback: null, reason: null, attempts: 0, retryInSeconds: null };

/** What is still owed to a pull request after a job. */
export function endingOf(attempt: Attempt, result: Result, policy: Policy, now: Date): Ending {
  const { job, look } = attempt;
  const title = look?.title ?? null;
  if (result.kind === 'renamed') return { title, standing: NOTHING_OWED, lookAgainInSeconds: null };
  if (result.kind === 'busy' || result.kind === 'cancelled')
    return { title, standing: null, lookAgainInSeconds: policy.debounce };
  const mayLag = look !== null && job.toldHead !== null && !look.head.startsWith(job.toldHead);
  // Events during an outage of the forge must not use up the attempts that were meant to outlast it.
  const keepsItsRetry = look === null && job.retry === 'later';
  const standing = result.kind === 'unchanged' || keepsItsRetry ? null : standingAfter(attempt, result, policy, now);
  return { title, standing, lookAgainInSeconds: mayLag ? FORGE_LAG_SECONDS : null };
}

function standingAfter(
  { job, look }: Attempt,
  result: Extract<Result, { kind: 'reviewed' | 'deferred' | 'failed' }>,
  { maxAttempts, retryDelay }: Policy,
  now: Date,
): Standing {
  const report = result.kind === 'failed' ? null : result.report;
  // A run that moved on to a later head has not left the pull request as the fingerprint describes it.
  const seen = look && (report?.head ?? look.head) === look.head ? look.fingerprint : null;
  if (result.kind === 'deferred') {
    const retryInSeconds = Math.ceil((result.until.getTime() - now.getTime()) / 1000);
    return { seen, setback: 'deferred', reason: result.reason, attempts: 0, retryInSeconds };
  }
  if (report && !hasGoneWrong(report)) return { ...NOTHING_OWED, seen };

  const isNewWork = job.retry === null || (look !== null && job.seen !== null && look.fingerprint !== job.seen);
  const attempts = isNewWork ? 1 : job.attempts + 1;
  // Another run would only spend a second budget on what one was not allowed to.
  const isFinal = result.kind === 'failed' ? result.isFinal : isOutOfBudget(result.report);
  const reason = result.kind === 'failed' ? result.reason : result.report.reason;
  if (isFinal || attempts >= maxAttempts) return { seen, setback: 'dead', reason, attempts, retryInSeconds: null };
  return {
    seen,
    setback: 'retrying',
    reason,
    attempts,
    retryInSeconds: retryDelay * BACK_OFF_FACTOR ** (attempts - 1),
  };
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
