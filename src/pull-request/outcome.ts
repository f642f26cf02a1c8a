import type { ChangedFile } from '../core/change.ts';
import type { Reason } from '../core/reason.ts';
import { COMPLETE, emptyReport, type Report, type RunEnding, type Usage } from '../core/report.ts';
import { runEnding } from '../i18n/reasons.ts';
import { confidenceCuts, withFailures } from '../review/outcome.ts';
import { asFindingsStand } from '../review/requirements.ts';
import { asksForNoModel } from '../review/session.ts';
import type { RunDecision } from './decide.ts';
import type { NewCodeReview, NotReviewed } from './incremental.ts';
import { findingsAsJudged, reportFromLedger } from './ledger.ts';
import { isWhollyReviewedAt } from './markers/checkpoint.ts';
import type { TrackedFinding } from './markers/history.ts';
import type { Commits, NoteList, Totals } from './markers/payloads.ts';
import { asDropped } from './near-misses.ts';
import { listedNotes } from './notes/note-list.ts';
import type { PullRequestState } from './state.ts';
import type { RequestReply } from './threads/answer-requests.ts';
import { type FindingUpdate, notUpdated } from './threads/follow-up.ts';

/** All that a run has found out, before it writes anything. */
export interface Analysis extends NewCodeReview {
  readonly decision: RunDecision;
  /** Null when the run did not come as far as the code. */
  readonly change: {
    readonly at: Commits;
    readonly files: readonly ChangedFile[];
    readonly forgeDiff: readonly ChangedFile[];
  } | null;
  readonly answers: readonly RequestReply[];
  readonly hasCalledModel: boolean;
  /** A ticket could not be read for now, so the next run should try again. */
  readonly mayRetryTickets?: boolean;
  /** What earlier runs spent, with what they left in their locks. By default, the summary's totals. */
  readonly totalsBefore?: Totals;
  /** When the analysis began, on the clock of `performance.now`. */
  readonly startedAt: number;
}

/**
 * The report of a pull request's run. `problems` are the writes that failed, and `ledger` is as the writes left it;
 * the defaults are for a run that writes nothing.
 */
export function reportOf(
  state: PullRequestState,
  analysis: Analysis,
  problems: readonly Reason[] = [],
  ledger: readonly TrackedFinding[] = findingsAsJudged(analysis.updates),
): Report {
  const { tickets, ...report } = reportFromLedger(
    { ...analysis.review, ...outcomeOfRun(state, analysis, problems) },
    ledger,
  );
  const { failedChecks } = state;
  const summaryUrl = state.history.summary?.comment.url;
  return {
    ...report,
    ...(tickets?.length ? { tickets: asFindingsStand({ ...report, tickets }) } : {}),
    ...(failedChecks?.length ? { failedChecks } : {}),
    ...(summaryUrl ? { summaryUrl } : {}),
  };
}

/** How a pull request's run ends. A thread or a write that failed leaves it partial, however the review went. */
function outcomeOfRun({ settings }: PullRequestState, analysis: Analysis, problems: readonly Reason[]): RunEnding {
  const ending = outcomeOfWork(analysis, settings.language);
  const ofThreads = [...analysis.updates, ...analysis.answers].flatMap(({ failure }) => failure ?? []);
  return withFailures(ending, [ofThreads, problems], settings.language);
}

function outcomeOfWork(analysis: Analysis, language: string): RunEnding {
  const { decision, review, notReviewed, hasCalledModel, updates, answers } = analysis;
  const ofReview = runEnding(review.outcome, review.reasons ?? [], language);
  if (review.outcome === 'failed') return ofReview;
  if (notReviewed === 'spend-ceiling' || notReviewed === 'ledger-lost')
    return runEnding('partial', [{ code: notReviewed }], language);
  if (decision.hold !== null) return runEnding('skipped', [{ code: decision.hold }], language);
  const ending = notReviewed ? runEnding('skipped', [{ code: notReviewed }], language) : ofReview;
  // A run that had no code to review but answered in a thread was not skipped.
  const hasReplied = [...updates, ...answers].some(({ reply }) => reply !== null && reply.outcome !== 'reviewed');
  const hasWorked = hasCalledModel || (notReviewed === 'nothing-new' && hasReplied);
  return ending.outcome === 'skipped' && hasWorked ? COMPLETE : ending;
}

/** The analysis of a run that failed: nothing moves on, but the summary says what went wrong. */
export function failedAnalysis(state: PullRequestState, decision: RunDecision, reason: Reason, usage: Usage): Analysis {
  const analysis = unchangedAnalysis(state, decision, usage);
  return { ...analysis, review: { ...analysis.review, ...runEnding('failed', [reason], state.settings.language) } };
}

/** The analysis of a run with nothing to do. It still lists what is open, or running again would turn a red job green. */
export function idleAnalysis(
  state: PullRequestState,
  decision: RunDecision,
  updates: readonly FindingUpdate[],
  notes: NoteList | null,
  usage: Usage,
): Analysis {
  const { pullRequest } = state;
  const analysis = unchangedAnalysis(state, decision, usage, notes);
  const reviewed = analysis.checkpoint?.at;
  const base = reviewed?.head === pullRequest.head ? reviewed.base : pullRequest.mergeBase;
  return { ...analysis, review: { ...analysis.review, base }, updates, notReviewed: whyIdle(state, decision) };
}

function whyIdle({ history, pullRequest, settings }: PullRequestState, decision: RunDecision): NotReviewed {
  if (history.hasLostFindings && decision.hold !== 'closed') return 'ledger-lost';
  const isRead = isWhollyReviewedAt(history.summary?.payload?.reviewed ?? null, pullRequest.head);
  const isCutOff = decision.hold === null && decision.isPastCeiling && !isRead && !asksForNoModel(settings);
  return isCutOff ? 'spend-ceiling' : 'nothing-new';
}

function unchangedAnalysis(
  { history, settings, pullRequest }: PullRequestState,
  decision: RunDecision,
  usage: Usage,
  notes = history.notes,
): Analysis {
  const summary = history.summary?.payload;
  const { guide, tickets, checked, checkFailed } = summary?.briefing ?? {};
  const dropped = [...listedNotes(notes), ...(summary?.verdicts.map(asDropped) ?? [])];
  return {
    decision,
    review: {
      ...emptyReport('skipped', settings.language),
      head: pullRequest.head,
      summary: summary?.overview ?? '',
      ...(guide && settings.guide ? { guide } : {}),
      tickets,
      dropped,
      ...confidenceCuts(settings, dropped),
      usage,
    },
    notReviewed: null,
    checkpoint: summary?.reviewed ?? null,
    verdicts: summary?.verdicts ?? [],
    notes,
    check: { checked, checkFailed },
    isUpToDate: false,
    change: null,
    updates: history.findings.map(notUpdated),
    answers: [],
    hasCalledModel: false,
    startedAt: performance.now(),
  };
}
