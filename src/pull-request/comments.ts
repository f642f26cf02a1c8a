import { type Finding, isNote, isOpen } from '../core/finding.ts';
import { COMPLETE, type Report } from '../core/report.ts';
import { shorten } from '../core/text.ts';
import { renderFindingComment } from '../report/finding-comment.ts';
import { link, type MarkdownTarget, oneLine, paragraphs } from '../report/markdown.ts';
import { sanitiseMarkdown } from '../report/sanitise.ts';
import { renderSummary, type SummaryState } from '../report/summary-comment.ts';
import type { Run } from '../run/run.ts';
import { revisionOf, summaryFingerprint } from './decide.ts';
import { fitSummary } from './markers/fit.ts';
import { withBriefing } from './markers/fit-briefing.ts';
import { withNotes } from './markers/fit-notes.ts';
import type { TrackedFinding } from './markers/history.ts';
import { marker, withMarker } from './markers/marker.ts';
import type { Commits, HeldFinding, Ledger, NoteList, Payload, Totals } from './markers/payloads.ts';
import type { Analysis } from './outcome.ts';
import { isPastSpendCeiling, NO_TOTALS, sumUsage } from './spending.ts';
import type { PullRequestState } from './state.ts';
import type { Reply } from './threads/judge.ts';

// The text of our comments: sanitised, masked once more, and ended by a marker.

/** Room kept free in a comment for a banner, and for a link that an adapter adds. */
const SPARE_LENGTH = 1000;
const MAX_REPLY_LENGTH = 6000;

export function findingComment(
  { masker }: Run,
  state: PullRequestState,
  finding: Finding,
  payload: Payload<'finding'>,
  fence: string | null,
): string {
  const markerLine = marker('finding', payload);
  // A click must never write a placeholder into the code.
  const isClean = masker.mask(finding.suggestion ?? '') === finding.suggestion;
  const text = renderFindingComment(finding, markdownTarget(state, payload.at, markerLine), isClean ? fence : null);
  return withMarker(masker.redactMarkdown(text), markerLine);
}

/** What a reply is to, where its place does not say. */
export interface ReplySubject {
  readonly label: string;
  readonly url: string | null;
}

export function replyComment(
  { masker }: Run,
  reply: Reply,
  payload: Payload<'reply'>,
  subject: ReplySubject | null,
): string {
  const text = sanitiseMarkdown(shorten(masker.mask(reply.text), MAX_REPLY_LENGTH)).trimEnd();
  const heading = subject && `> ${link(oneLine(subject.label), subject.url)}`;
  return withMarker(masker.redactMarkdown(paragraphs([heading, text, reply.closing])), marker('reply', payload));
}

export interface SummaryComments {
  /** The ledger comments to post first, since the summary's marker counts on them. */
  readonly spills: readonly string[];
  readonly body: string;
}

export function composeSummary(
  { masker }: Run,
  state: PullRequestState,
  analysis: Analysis,
  ledger: readonly TrackedFinding[],
  ofRun: Report,
): SummaryComments {
  const { history, pullRequest, settings, words } = state;
  const { hold, isPaused } = analysis.decision;
  // The summary describes the pull request and not the run, so with nothing new it still says "complete".
  const isStillComplete = ofRun.outcome === 'skipped' && analysis.isUpToDate;
  const report: Report = isStillComplete ? { ...ofRun, ...COMPLETE } : ofRun;
  const totals = totalsAfter(state, analysis);
  const fingerprint = (notes: NoteList | null): string =>
    summaryFingerprint(ledger, notes, isPaused, isPastSpendCeiling(totals, settings));
  const last = {
    // A run that was held back has not looked at the threads, so it leaves that to the next.
    revision: hold === null ? revisionOf(pullRequest) : '',
    outcome: report.outcome,
    shown: fingerprint(null),
    linted: state.linted ?? history.summary?.payload?.last.linted,
    named: analysis.mayRetryTickets ? 'unread' : (state.namedTickets ?? history.summary?.payload?.last.named),
  };
  const { payload: fitted, spills } = fitSummary(
    {
      reviewed: analysis.checkpoint,
      last,
      overview: report.summary,
      ledger: storedLedger(ledger, analysis, history.ledger),
      verdicts: [...analysis.verdicts],
      mentionsSince: history.mentionsSince.toISOString(),
      totals,
    },
    history.spilled,
    ledger.filter((tracked) => tracked.posted && isOpen(tracked.state)).map(asHeld),
  );
  const { maxCommentLength } = state.access.capabilities;
  const { guide, tickets, failedChecks } = report;
  const briefing = { guide, tickets, ...analysis.check, failedChecks };
  const payload = withBriefing(withNotes(fitted, analysis.notes, maxCommentLength), briefing, maxCommentLength);
  const { notes = null } = payload;
  const markerLine = marker('summary', { ...payload, last: { ...last, shown: fingerprint(notes) } });
  const target = markdownTarget(state, analysis.change?.at ?? { head: pullRequest.head }, markerLine);
  // A note that is not kept is not listed either, or it would be gone after the next push without a word.
  const keptIds = new Set(notes?.kept.map(({ finding }) => finding.id));
  const dropped = report.dropped.filter((each) => !isNote(each) || keptIds.has(each.id));
  const text = renderSummary({ ...report, dropped }, target, {
    ...summaryState(state, analysis, ledger, totals),
    notes: notes && { notKept: notes.notKept, fileUrl: markdownTarget(state, notes.at, markerLine).fileUrl },
  });
  return {
    spills: spills.map((spill) => withMarker(words.ledger, marker('ledger', spill))),
    body: withMarker(masker.redactMarkdown(text), markerLine),
  };
}

function totalsAfter({ history, conversation }: PullRequestState, analysis: Analysis): Totals {
  const { review, checkpoint, startedAt, totalsBefore } = analysis;
  const earlier = totalsBefore ?? history.summary?.payload?.totals ?? NO_TOTALS;
  const { byModel, isLowerBound } = sumUsage(earlier, review.usage);
  // A checkpoint alone is no review: every file may have been left out, or have failed.
  const hasReviewed = checkpoint !== null && review.files.some(({ status }) => status === 'reviewed');
  return {
    runs: earlier.runs + 1,
    reviewMs: earlier.reviewMs + Math.round(performance.now() - startedAt),
    firstReviewAt: earlier.firstReviewAt ?? (hasReviewed ? conversation.now.toISOString() : null),
    byModel,
    isLowerBound,
    counted: earlier.counted,
  };
}

function storedLedger(findings: readonly TrackedFinding[], { updates, answers }: Analysis, earlier: Ledger): Ledger {
  const needingNoReply = [...updates, ...answers]
    .filter(({ reply, failure }) => reply === null && failure === null)
    .flatMap(({ remarks }) => remarks.map(({ comment }) => comment.id));
  return {
    findings: findings.filter(({ posted }) => !posted).map(asHeld),
    notes: findings.map(({ annotation }) => annotation).filter((annotation) => Object.keys(annotation).length > 1),
    passed: [...earlier.passed, ...needingNoReply],
  };
}

function asHeld({ finding, raisedAt, awaitsThread }: TrackedFinding): HeldFinding {
  return { finding, at: raisedAt, retry: awaitsThread };
}

function summaryState(
  { conversation, settings }: PullRequestState,
  { decision, checkpoint }: Analysis,
  findings: readonly TrackedFinding[],
  totals: Totals,
): Omit<SummaryState, 'notes'> {
  const threadUrls = new Map(
    findings.flatMap(({ finding, posted, annotation }) => {
      const theirs = conversation.threads.find(({ id }) => id === annotation.raisedIn?.threadId);
      const comment = posted?.comment ?? theirs?.comments[0];
      return comment ? [[finding.id, comment.url]] : [];
    }),
  );
  const open = findings.filter(({ state }) => isOpen(state));
  const threadCount = findings.filter(
    ({ finding, annotation }) => threadUrls.has(finding.id) && !annotation.raisedIn,
  ).length;
  const isOutOfThreads = threadCount >= settings.maxThreads && open.some(({ finding }) => !threadUrls.has(finding.id));
  const threadCeiling = isOutOfThreads ? 'threads' : null;
  return {
    threadUrls,
    postedResolved: open.some(({ annotation }) => annotation.closedAs === 'open'),
    paused: decision.isPaused,
    ceiling: isPastSpendCeiling(totals, settings) ? 'spend' : threadCeiling,
    usage: sumUsage(totals),
    reviewedCommit: checkpoint?.at.head ?? null,
  };
}

function markdownTarget(state: PullRequestState, at: Partial<Commits>, markerLine: string): MarkdownTarget {
  const { html, maxCommentLength } = state.access.capabilities;
  // With a `target`, old lines are counted in a version that no commit has.
  const commits = { base: at.target ? null : at.base, head: at.head, rules: state.rulesCommit };
  return {
    language: state.settings.language,
    html,
    maxLength: maxCommentLength - markerLine.length - SPARE_LENGTH,
    fileUrl(path, line, side): string | null {
      const commit = commits[side];
      return commit ? state.forge.fileUrl(commit, path, line) : null;
    },
  };
}
