import type { Report } from '../core/report.ts';
import type { Conversation } from '../forges/forge.ts';
import { renderSummary, type SummaryState } from '../report/summary-comment.ts';
import { type Desk, targetFor } from './comments.ts';
import type { Conclusions } from './conclude.ts';
import { fingerprint, type RunDecision, revisionOf } from './decide.ts';
import { fitSummary } from './markers/fit.ts';
import { isOpen, type TrackedFinding } from './markers/history.ts';
import { marker, withMarker } from './markers/marker.ts';
import type { HeldFinding, Ledger, Totals } from './markers/payloads.ts';
import { isPastSpendCeiling, NO_TOTALS, sumUsage } from './spending.ts';

/** A run as its summary tells it. */
export interface Account {
  readonly work: RunDecision;
  readonly conclusions: Conclusions;
  /** With every open finding. */
  readonly report: Report;
  readonly findings: readonly TrackedFinding[];
  readonly threadUrls: ReadonlyMap<string, string>;
  readonly elapsedMs: number;
}

export interface SummaryComments {
  /** To post first: the summary's marker counts on them. */
  readonly spills: readonly string[];
  readonly body: string;
}

export function composeSummary(desk: Desk, account: Account): SummaryComments {
  const { history, pullRequest, settings, words } = desk.situation;
  const { work, conclusions, findings } = account;
  // With nothing new, the summary still describes a pull request that has been reviewed.
  const isStillComplete = account.report.outcome === 'skipped' && conclusions.isUpToDate;
  const report: Report = isStillComplete ? { ...account.report, outcome: 'complete', reason: null } : account.report;
  const totals = totalsAfter(desk, account);
  const isPastCeiling = isPastSpendCeiling(totals, settings);
  // A run that was held back has not looked at the threads, so it leaves that to the next.
  const revision = work.hold === null ? revisionOf(pullRequest) : '';
  const linted = desk.situation.linted ?? history.summary?.payload?.last.linted;
  const { payload, spills } = fitSummary(
    {
      reviewed: conclusions.checkpoint,
      last: { revision, outcome: report.outcome, shown: fingerprint(findings, work.isPaused, isPastCeiling), linted },
      overview: report.summary,
      ledger: ledgerOf(account, history.ledger),
      verdicts: [...conclusions.verdicts],
      totals,
    },
    history.spilled,
    findings.filter(({ posted, state }) => posted && isOpen(state)).map(asHeld),
  );

  const markerLine = marker('summary', payload);
  const target = targetFor(desk, conclusions.change?.at ?? { head: pullRequest.head }, markerLine);
  const text = renderSummary(report, target, shownState(desk, account, totals));
  return {
    spills: spills.map((ledger) => withMarker(words.ledger, marker('ledger', ledger))),
    body: withMarker(desk.masker.redactMarkdown(text), markerLine),
  };
}

function totalsAfter({ situation }: Desk, { report, conclusions, elapsedMs }: Account): Totals {
  const earlier = situation.history.summary?.payload?.totals ?? NO_TOTALS;
  const reviewedAt = conclusions.checkpoint ? situation.conversation.now.toISOString() : null;
  return {
    runs: earlier.runs + 1,
    reviewMs: earlier.reviewMs + Math.round(elapsedMs),
    firstReviewAt: earlier.firstReviewAt ?? reviewedAt,
    byModel: sumUsage(earlier, report.usage).byModel,
  };
}

function asHeld({ finding, raisedAt, awaitsThread }: TrackedFinding): HeldFinding {
  return { finding, at: raisedAt, retry: awaitsThread };
}

function ledgerOf({ findings, conclusions }: Account, earlier: Ledger): Ledger {
  const unanswered = [...conclusions.standings, ...conclusions.responses]
    .filter(({ reply, failure }) => reply === null && failure === null)
    .flatMap(({ remarks }) => remarks.map(({ comment }) => comment.id));
  return {
    findings: findings.filter(({ posted }) => !posted).map(asHeld),
    notes: findings.map(({ note }) => note).filter((note) => Object.keys(note).length > 1),
    passed: [...earlier.passed, ...unanswered],
  };
}

function shownState({ situation }: Desk, account: Account, totals: Totals): SummaryState {
  const { findings, threadUrls, conclusions } = account;
  const open = findings.filter(({ state }) => isOpen(state));
  const threadCount = findings.filter(({ finding, note }) => threadUrls.has(finding.id) && !note.raisedIn).length;
  const isOutOfThreads =
    threadCount >= situation.settings.maxThreads && open.some(({ finding }) => !threadUrls.has(finding.id));
  const threadCeiling = isOutOfThreads ? 'threads' : null;
  return {
    threadUrls,
    postedResolved: open.some(({ note }) => note.closedAs === 'open'),
    paused: account.work.isPaused,
    ceiling: isPastSpendCeiling(totals, situation.settings) ? 'spend' : threadCeiling,
    totalCostUsd: sumUsage(totals).costUsd,
    reviewedCommit: conclusions.checkpoint?.at.head ?? null,
  };
}

export function threadUrlsOf(findings: readonly TrackedFinding[], { threads }: Conversation): Map<string, string> {
  return new Map(
    findings.flatMap(({ finding, posted, note }) => {
      const comment = posted?.comment ?? threads.find(({ id }) => id === note.raisedIn?.threadId)?.comments[0];
      return comment ? [[finding.id, comment.url]] : [];
    }),
  );
}
