import { emptyReport, type Report } from '../core/report.ts';
import type { Conclusions } from './conclude.ts';
import type { RunDecision } from './decide.ts';
import { findingsAsJudged, reportFromLedger } from './ledger.ts';
import { isWhollyReviewedAt } from './markers/checkpoint.ts';
import { isOpen } from './markers/history.ts';
import { asDropped } from './near-misses.ts';
import type { Workspace } from './session.ts';
import { asksForNoModel, type PullRequestState } from './state.ts';
import { openChangeLog } from './threads/changes.ts';
import { followFindings, notUpdated } from './threads/follow-up.ts';

/** For a run with nothing to do. It still lists what is open, or running again would turn a red job green. */
export async function idleReport(
  situation: PullRequestState,
  work: RunDecision,
  workspace: Workspace | null,
): Promise<Report> {
  const { history, pullRequest, settings, words } = situation;
  const summary = history.summary?.payload;
  const open = history.findings.filter(({ state }) => isOpen(state));
  const code = open.some(({ seen }) => seen.at.head !== pullRequest.head) ? await workspace?.openCode() : null;
  const standings = code
    ? await followFindings({ situation, work, code, log: openChangeLog(code) }, false)
    : history.findings.map(notUpdated);

  const gap = whyIncomplete(situation, work);
  const reason = gap ?? (work.hold === null ? words.nothingNew : words.hold[work.hold]);
  const reviewed = summary?.reviewed?.at;
  const report = {
    ...emptyReport(gap ? 'partial' : 'skipped', reason, settings.language),
    base: reviewed?.head === pullRequest.head ? reviewed.base : pullRequest.mergeBase,
    head: pullRequest.head,
    summary: summary?.overview ?? '',
    dropped: summary?.verdicts.map(asDropped) ?? [],
    minConfidence: settings.minConfidence,
  };
  return unpublishedReport({ report, standings });
}

function whyIncomplete({ history, pullRequest, settings, words }: PullRequestState, work: RunDecision): string | null {
  if (history.hasLostFindings && work.hold !== 'closed') return words.ledgerLost;
  const reviewed = history.summary?.payload?.reviewed ?? null;
  const isRead = isWhollyReviewedAt(reviewed, pullRequest.head);
  return work.hold === null && work.isPastCeiling && !isRead && !asksForNoModel(settings) ? words.spendCeiling : null;
}

export function unpublishedReport({ report, standings }: Pick<Conclusions, 'report' | 'standings'>): Report {
  return reportFromLedger(report, findingsAsJudged(standings));
}
