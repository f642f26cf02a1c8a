import type { ChangedFile } from '../core/change.ts';
import { distinctNotices, emptyReport, isIncomplete, type Notice, type Report, type Usage } from '../core/report.ts';
import type { RunDecision } from './decide.ts';
import { type NewCodeReview, reviewNewCode } from './incremental.ts';
import { findingsAsJudged, reportFromLedger, withRepeats } from './ledger.ts';
import type { Commits } from './markers/payloads.ts';
import { asDropped } from './near-misses.ts';
import type { Code } from './session.ts';
import { countedCost, NO_TOTALS } from './spending.ts';
import type { PullRequestState } from './state.ts';
import { answerRequests, type RequestReply } from './threads/answer-requests.ts';
import { openChangeLog } from './threads/changes.ts';
import { type FindingUpdate, followFindings, notUpdated } from './threads/follow-up.ts';

/** All that a run has found out, before it writes anything. */
export interface Conclusions extends NewCodeReview {
  /** Null when the run could not review. */
  readonly change: { readonly at: Commits; readonly files: readonly ChangedFile[] } | null;
  readonly standings: readonly FindingUpdate[];
  readonly responses: readonly RequestReply[];
}

/** Makes every model call of a run. Threads come first, so that the review knows what is settled. */
export async function conclude(situation: PullRequestState, work: RunDecision, opened: Code): Promise<Conclusions> {
  const code = work.isPastCeiling ? withoutModels(opened) : opened;
  const { session } = code;
  const inquiry = { situation, work, code, log: openChangeLog(code) };
  const isReal = !session.preview;

  if (situation.history.findings.length > 0) session.scope.progress({ kind: 'step', text: 'Following up on threads' });
  const followed = await followFindings(inquiry, isReal && work.hold === null);
  const review = await reviewNewCode(inquiry, followed);
  const standings = withRepeats(followed, review.report, session.settings.minConfidence);
  const responses = isReal
    ? await answerRequests(
        inquiry,
        reportFromLedger(review.report, findingsAsJudged(standings)),
        review.isUpToDate || review.report.outcome === 'checks-only',
      )
    : [];

  const usage = session.gateway.usage();
  const spent = situation.history.summary?.payload?.totals ?? NO_TOTALS;
  const assumed = work.isPastCeiling ? countedCost(spent, situation.settings).assumed : [];
  const notices = distinctNotices([
    ...code.notices,
    ...review.report.notices,
    ...session.gateway.notices(),
    ...assumed.map((detail): Notice => ({ kind: 'assumed-price', detail })),
  ]);
  const talked = review.report.outcome === 'skipped' && work.hold === null && usage.calls > 0;
  const report: Report = {
    ...review.report,
    ...(talked ? { outcome: 'complete', reason: null } : {}),
    usage,
    notices,
  };
  const failures = [...standings, ...responses].flatMap(({ failure }) => failure ?? []);
  const change = { at: code.today, files: session.source.change.files };
  return { ...review, report: withProblems(report, failures), change, standings, responses };
}

/** Nothing moves on, but the summary says what went wrong. */
export function concludeFailure(
  { history, settings, pullRequest }: PullRequestState,
  reason: string,
  usage: Usage,
): Conclusions {
  const summary = history.summary?.payload;
  return {
    report: {
      ...emptyReport('failed', reason, settings.language),
      head: pullRequest.head,
      summary: summary?.overview ?? '',
      dropped: summary?.verdicts.map(asDropped) ?? [],
      minConfidence: settings.minConfidence,
      usage,
    },
    checkpoint: summary?.reviewed ?? null,
    verdicts: summary?.verdicts ?? [],
    isUpToDate: false,
    change: null,
    standings: history.findings.map(notUpdated),
    responses: [],
  };
}

const MAX_REASONS = 3;

export function withProblems(report: Report, problems: readonly string[]): Report {
  if (problems.length === 0) return report;
  const earlier = isIncomplete(report) ? [report.reason] : [];
  const reason = [...new Set([...earlier, ...problems])].slice(0, MAX_REASONS).join(' · ');
  return { ...report, outcome: report.outcome === 'failed' ? 'failed' : 'partial', reason };
}

/** The checks cost nothing, so they go on past the ceiling. */
function withoutModels(code: Code): Code {
  return { ...code, session: { ...code.session, gateway: { ...code.session.gateway, finders: [] } } };
}
