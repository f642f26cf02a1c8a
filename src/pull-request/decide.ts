import { globMatcher } from '../config/globs.ts';
import { settingsAt } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { isOpen } from '../core/finding.ts';
import type { FailedCheck } from '../core/purpose.ts';
import type { HoldReason } from '../core/reason.ts';
import { sha256 } from '../core/text.ts';
import { visibleText } from '../core/visible-text.ts';
import type { PullRequest } from '../forges/forge.ts';
import { asksForNoModel } from '../review/session.ts';
import { isListed } from './accounts.ts';
import { closingsDue } from './ledger.ts';
import { isWhollyReviewedAt } from './markers/checkpoint.ts';
import { isWaiting, type Remark, type TrackedFinding } from './markers/history.ts';
import type { NoteList } from './markers/payloads.ts';
import { isPastSpendCeiling, recordedTotals, runTraces } from './spending.ts';
import type { PullRequestState } from './state.ts';

/** What a run has to do. */
export interface RunDecision {
  /** Why neither code nor threads are looked at. Commands still work, except on a closed pull request. */
  readonly hold: HoldReason | null;
  readonly isFull: boolean;
  /** Whether a command asks for a review. */
  readonly isAsked: boolean;
  /** Whether reviews are paused after this run's commands. */
  readonly isPaused: boolean;
  readonly isPastCeiling: boolean;
  /** Commands, and comments to us that are about no open finding. */
  readonly requests: readonly Remark[];
  /** New replies to open findings. */
  readonly replies: readonly Remark[];
  /** New comments that decline notes. */
  readonly declines: readonly Remark[];
  /** Nothing needs to be asked or written. */
  readonly isIdle: boolean;
}

/** The most answers that we give in a thread of people's own. After that only commands are answered. */
const MAX_UNASKED_ANSWERS = 3;
const WORK_IN_PROGRESS = /^\s*(\[(wip|draft)\]|\((wip|draft)\)|(wip|draft)\s*:|wip(\s|$))/i;
const HIDDEN_TAG = /<!--\s*(\[(?:skip|force)\s+ai\])\s*-->/gi;

export function decide(state: PullRequestState, full: boolean): RunDecision {
  const { pullRequest, history, settings } = state;
  const isPastCeiling = isPastSpendCeiling(recordedTotals(state), settings);
  if (pullRequest.state !== 'open') {
    const nothing = { requests: [], replies: [], declines: [], isIdle: true };
    return { ...nothing, hold: 'closed', isFull: false, isAsked: false, isPaused: history.isPaused, isPastCeiling };
  }

  const waiting = history.remarks.filter(
    ({ isAnswered, comment }) => !isAnswered && state.trusted.has(comment.author?.id ?? ''),
  );
  const commands = waiting.map(({ command }) => command);
  const lastSwitch = commands.findLast((command) => command === 'pause' || command === 'resume');
  const isPaused = lastSwitch ? lastSwitch === 'pause' : history.isPaused;
  const isAsked = commands.includes('review') || commands.includes('review-full');
  const hold = isAsked ? null : (holdReason(pullRequest, settings) ?? labelHold(state) ?? (isPaused ? 'paused' : null));
  const isFull = full || commands.includes('review-full');

  const states = new Map(history.findings.map((tracked) => [tracked.finding.id, tracked.state]));
  const replies = waiting.filter(({ finding, command, isWontFix }) => {
    const findingState = states.get(finding ?? '');
    const isListenedTo = findingState === 'open' || (findingState === 'handed-over' && isWontFix);
    return hold === null && isListenedTo && (command === null || command === 'question');
  });
  const ofNotes = waiting.filter(({ declinedNotes }) => declinedNotes.length > 0);
  const declines = hold === null ? ofNotes : [];
  // During a hold a "won't fix" waits like any reply, or it would be answered as a question and settle nothing.
  const declinesFinding = ({ finding, isWontFix }: Remark): boolean =>
    isOpen(states.get(finding ?? '') ?? 'resolved') && isWontFix;
  const requests = waiting
    .filter(
      (remark) =>
        ![...replies, ...ofNotes].some(({ comment }) => comment === remark.comment) &&
        !(remark.command === 'question' && declinesFinding(remark)),
    )
    .filter((remark) => remark.command !== null || (hold === null && awaitsAnswer(remark, state)));
  const hasWork = hold === null && (isFull || replies.length + declines.length > 0 || isBehind(state, isPastCeiling));
  return {
    hold,
    isFull,
    isAsked,
    isPaused,
    isPastCeiling,
    requests,
    replies,
    declines,
    isIdle: !hasWork && requests.length === 0,
  };
}

export function holdReason(
  pullRequest: Pick<PullRequest, 'title' | 'description' | 'isDraft' | 'targetBranch' | 'author'>,
  settings: Settings,
): HoldReason | null {
  // A template's hidden hint may mention a tag. A hidden comment that holds only the tag means it.
  const text = `${pullRequest.title}\n${visibleText(pullRequest.description.replace(HIDDEN_TAG, '$1'))}`;
  // Rich-text editors escape the brackets.
  const says = (word: string): boolean => new RegExp(`\\[${word}\\s+ai\\\\?\\]`, 'i').test(text);
  if (says('skip')) return 'skip-requested';
  if ((pullRequest.isDraft || WORK_IN_PROGRESS.test(pullRequest.title)) && !says('force')) return 'draft';
  if (settings.skipTargetBranches.some((glob) => globMatcher(glob)(pullRequest.targetBranch))) return 'target-branch';
  return isListed(pullRequest.author, settings.skipAuthors) ? 'author' : null;
}

function labelHold({ pullRequest, settings, access }: PullRequestState): HoldReason | null {
  if (!access.capabilities.labels) return null;
  const plain = (label: string): string => label.normalize().trim().toLowerCase();
  const labels = new Set(pullRequest.labels.map(plain));
  const hasOneOf = (listed: readonly string[]): boolean => listed.some((label) => labels.has(plain(label)));
  if (hasOneOf(settings.skipLabels)) return 'skip-label';
  return settings.onlyLabels.length > 0 && !hasOneOf(settings.onlyLabels) ? 'missing-label' : null;
}

function awaitsAnswer({ addressesUs, finding, thread }: Remark, { history }: PullRequestState): boolean {
  const answers = history.replies.filter(({ comment }) => thread.comments.includes(comment));
  return addressesUs && finding === null && answers.length < MAX_UNASKED_ANSWERS;
}

/** Whether the code or the threads have moved on since the summary was written, or a run left something undone. */
function isBehind(state: PullRequestState, isPastCeiling: boolean): boolean {
  const { pullRequest, history, settings } = state;
  const summary = history.summary?.payload;
  if (!summary || summary.last.revision !== revisionOf(pullRequest)) return true;
  if (summary.last.shown !== summaryFingerprint(history.findings, history.notes, history.isPaused, isPastCeiling))
    return true;
  if (state.linted && state.linted !== summary.last.linted) return true;
  // A summary from before tickets were read has no digest of them, and is not paid for again on that account.
  if (state.namedTickets && summary.last.named && state.namedTickets !== summary.last.named) return true;
  const names = (checks: readonly FailedCheck[] = []): string => checks.map(({ name }) => name).join('\n');
  if (state.failedChecks && names(state.failedChecks) !== names(summary.briefing?.failedChecks)) return true;
  const traces = runTraces(state.conversation, state.accounts);
  if (traces.some(({ run, spent }) => spent && !summary.totals.counted?.includes(run))) return true;
  if (closingsDue(history.findings).length > 0) return true;
  if (hasThreadToPost(state)) return true;
  if (history.notes?.kept.some((note) => isDueThread(note, settings))) return true;
  const { last, reviewed } = summary;
  if (last.outcome === 'failed' || (last.outcome === 'partial' && !isPastCeiling)) return true;
  const canReview = !isPastCeiling && !asksForNoModel(settings);
  // What was left out because the target held it is due a review once the target drops it.
  const hasTargetMoved = reviewed?.at.target !== undefined && reviewed.at.target !== state.rulesCommit;
  return canReview && (hasTargetMoved || !isWhollyReviewedAt(reviewed, pullRequest.head));
}

/**
 * Whether a waiting finding is due a thread. A mere re-run posts what is over the limit only once fewer threads are
 * open, or the limit would mean nothing.
 */
function hasThreadToPost({ history, settings, pullRequest }: PullRequestState): boolean {
  const threads = history.findings.filter(({ posted }) => posted);
  if (threads.length >= settings.maxThreads || settings.maxComments === 0) return false;
  const hasRoom = threads.filter(({ state }) => isOpen(state)).length < settings.maxComments;
  return history.findings.some(
    (each) => isWaiting(each) && each.seen.at.head === pullRequest.head && (each.awaitsThread || hasRoom),
  );
}

/** A hash of the commits and the target branch, which changes whenever the patch may have. */
export function revisionOf({ head, mergeBase, targetBranch }: PullRequest): string {
  return sha256(head, mergeBase ?? '', targetBranch).slice(0, 16);
}

/** A hash of the states that a summary shows, which tells when it is out of date. */
export function summaryFingerprint(
  findings: readonly TrackedFinding[],
  notes: NoteList | null,
  isPaused: boolean,
  isPastCeiling: boolean,
): string {
  const states = findings
    .map(
      ({ finding, state, posted }) =>
        `${finding.id} ${state === 'handed-over' ? 'needs-person' : state}${posted ? '' : ' unposted'}`,
    )
    .sort();
  const declined = notes?.kept.flatMap(({ finding, state }) => (state === 'declined' ? finding.id : [])) ?? [];
  return sha256(...states, ...declined.sort(), `${isPaused} ${isPastCeiling}`).slice(0, 16);
}

/** Whether a listed note is to get a comment, since the `minSeverity` of its file has come down. */
export function isDueThread({ finding, state }: NoteList['kept'][number], settings: Settings): boolean {
  return !state && settingsAt(settings, finding.path).minSeverity === 'info';
}
