import { type ChangedFile, holdsChangedLine, overlaps } from '../core/change.ts';
import type { DroppedFinding, Finding } from '../core/finding.ts';
import { bareFinding, type FileReport, type Report, type ReportedFinding } from '../core/report.ts';
import { visibleText } from '../core/visible-text.ts';
import { lacksOnlyUnreadable } from '../review/outcome.ts';
import { reviewChange } from '../review/review.ts';
import { selectFiles } from '../review/select-files.ts';
import type { RaisedPoint } from '../review/session.ts';
import { checkpointAfter, formerlyLeftOut, isWhollyReviewed, unreviewed, withUnread } from './markers/checkpoint.ts';
import type { FindingState } from './markers/history.ts';
import type { Checkpoint, KeptVerdict } from './markers/payloads.ts';
import { asDropped, carryVerdicts, notJudgedAnew, verdictsToKeep } from './near-misses.ts';
import { asksForNoModel, type PullRequestState } from './state.ts';
import { withoutApplied } from './threads/applied-suggestion.ts';
import { isSamePatch } from './threads/changes.ts';
import { type FindingUpdate, type Inquiry, stateAfter } from './threads/follow-up.ts';
import { asSeen } from './threads/relocate.ts';

export interface NewCodeReview {
  /** Its findings are only the new ones. */
  readonly report: Report;
  readonly checkpoint: Checkpoint | null;
  readonly verdicts: readonly KeptVerdict[];
  /** An earlier review, with this one, covers all of today's patch. */
  readonly isUpToDate: boolean;
}

/** Reviews what no earlier run has, and works out what may then be recorded as reviewed. */
export async function reviewNewCode(inquiry: Inquiry, standings: readonly FindingUpdate[]): Promise<NewCodeReview> {
  const { situation, work, code, log } = inquiry;
  const { files } = code.session.source.change;
  const summary = situation.history.summary?.payload;
  // A revert of a fix that no review has read would leave no trace in the increment.
  const fixedIn = (some: readonly FindingUpdate[]): string[] =>
    some.filter(isFixed).map(({ seen }) => seen.location.path);
  const unrecorded = standings.filter(({ tracked, reply: verdict }) => verdict === null && !tracked.note.fate);
  const earlier = summary?.reviewed ? withUnread(summary.reviewed, fixedIn(unrecorded)) : null;
  const behind = earlier && withUnread(earlier, fixedIn(standings.filter(({ reply: verdict }) => verdict !== null)));
  const pushed = earlier && work.hold === null ? await whatIsNew(inquiry, earlier) : null;
  const fresh = pushed && !work.isFull ? await withoutOurSuggestions(inquiry, pushed) : null;
  const increment = work.hold === null ? fresh : [];

  const carried = await carryVerdicts(code, summary?.verdicts ?? [], pushed ?? []);
  const raised = await raisedPoints(situation, standings, carried.filter(({ isCurrent }) => isCurrent).map(asDropped));
  const review = await reviewChange(code.session, { increment, raised, summary: summary?.overview ?? '' });
  const edits = (earlier && (await log.increment(earlier.at))) ?? [];
  const mayBeBack = (finding: Finding, { reply: verdict }: FindingUpdate): boolean =>
    verdict
      ? edits.some((file) => file.path === finding.path && holdsChangedLine(file, 'new', finding))
      : Boolean(pushed?.some(({ path }) => path === finding.path || !work.isFull));
  const { findings, repeats } = withoutRepeats(review.findings, standings, mayBeBack);
  const kept = notJudgedAnew(carried, findings, review.dropped);
  const report = { ...review, findings, dropped: [...review.dropped, ...repeats, ...kept.map(asDropped)] };
  const unchanged = { checkpoint: behind, verdicts: verdictsToKeep(review.dropped, kept, files) };

  if (work.hold !== null) {
    const isUpToDate = isWhollyReviewed(earlier) && isSamePatch(earlier.at, code.today);
    const skipped = { outcome: 'skipped', reason: situation.words.hold[work.hold] } as const;
    return { ...unchanged, isUpToDate, report: { ...report, ...skipped, files: isUpToDate ? report.files : [] } };
  }
  const isUnread = report.files.some(({ reason }) => reason === 'no-model' || reason === 'preview');
  if (isUnread || asksForNoModel(situation.settings)) {
    const isCutOff = work.isPastCeiling && !asksForNoModel(situation.settings) && !report.estimate;
    return {
      ...unchanged,
      isUpToDate: false,
      report: isCutOff ? pastCeiling(report, situation.words.spendCeiling) : report,
    };
  }
  // A file that fails in a full review stays reviewed as far as it was.
  const hasFailures = report.outcome === 'partial' && !lacksOnlyUnreadable(report);
  const keepsEarlier = report.outcome === 'failed' || (work.isFull && earlier !== null && hasFailures);
  const checkpoint = keepsEarlier ? behind : (checkpointAfter(code.today, files, report.files) ?? behind);
  const isUpToDate = isWhollyReviewed(checkpoint) && isSamePatch(checkpoint.at, code.today);
  if (increment?.length !== 0) return { ...unchanged, checkpoint, isUpToDate, report };
  const reason = pushed?.length ? situation.words.onlySuggestions : situation.words.nothingNew;
  return { ...unchanged, checkpoint, isUpToDate, report: { ...report, outcome: 'skipped', reason } };
}

async function whatIsNew({ code, log }: Inquiry, checkpoint: Checkpoint): Promise<ChangedFile[]> {
  const increment = await log.increment(checkpoint.at);
  const edited = unreviewed(code.session.source.change.files, checkpoint, increment);
  if (!checkpoint.leftOut?.length) return edited;
  const whole = formerlyLeftOut((await selectFiles(code.session, null)).toRead, checkpoint, increment ?? []);
  return [...whole, ...edited.filter((file) => !whole.some(({ path }) => path === file.path))];
}

async function withoutOurSuggestions(
  { situation, code }: Inquiry,
  files: readonly ChangedFile[],
): Promise<ChangedFile[]> {
  const advised = situation.history.findings.filter(({ finding }) => finding.suggestion !== null);
  const paths = new Set(advised.map(({ seen }) => seen.location.path));
  const remaining = await Promise.all(
    files.map(async (file) =>
      paths.has(file.oldPath) ? withoutApplied(file, await code.session.context.view(file), advised) : file,
    ),
  );
  return remaining.filter((file) => file !== null);
}

function isFixed(standing: FindingUpdate): boolean {
  return ['fixed', 'suggestion-applied'].includes(stateAfter(standing));
}

/**
 * Gives an id of its own to a twin of an earlier finding, and to a defect that is back after its fix. Otherwise a fix's
 * evidence stands: only a later push, or one that writes the lines anew, can bring the defect back.
 */
function withoutRepeats(
  found: readonly ReportedFinding[],
  standings: readonly FindingUpdate[],
  mayBeBack: (finding: Finding, fixed: FindingUpdate) => boolean,
): { findings: ReportedFinding[]; repeats: DroppedFinding[] } {
  const findings: ReportedFinding[] = [];
  const repeats: DroppedFinding[] = [];
  for (const finding of found) {
    const earlier = standings.filter(({ tracked }) => tracked.finding.id.split('-')[0] === finding.id);
    const fixed = earlier.findLast((each) => isFixed(each) && overlaps(each.seen.location, finding));
    const taken = new Set([...earlier.map(({ tracked }) => tracked.finding), ...findings].map(({ id }) => id));
    let id = finding.id;
    for (let count = 2; taken.has(id); count++) id = `${finding.id}-${count}`;
    if (fixed && !mayBeBack(finding, fixed))
      repeats.push({ ...bareFinding(finding), reason: 'already-raised', detail: fixed.tracked.finding.id });
    else findings.push({ ...finding, id });
  }
  return { findings, repeats };
}

function pastCeiling(report: Report, reason: string): Report {
  const files = report.files.map(
    (file): FileReport => (file.reason === 'no-model' ? { ...file, status: 'failed', reason: 'budget' } : file),
  );
  return { ...report, outcome: 'partial', reason, files };
}

const POINT_STATES: Record<FindingState, RaisedPoint['state']> = {
  open: 'open',
  'handed-over': 'open',
  fixed: 'fixed',
  'suggestion-applied': 'fixed',
  outdated: 'fixed',
  withdrawn: 'dismissed',
  'wont-fix': 'dismissed',
  resolved: 'dismissed',
};

/** All that must not be posted again: our findings, candidates that we rejected, and the points of people who are heard. */
async function raisedPoints(
  { history, conversation, settings, isHeard }: PullRequestState,
  standings: readonly FindingUpdate[],
  kept: readonly DroppedFinding[],
): Promise<RaisedPoint[]> {
  const ours = standings.map((each) =>
    ourPoint(asSeen(each.tracked.finding, each.seen), POINT_STATES[stateAfter(each)]),
  );
  const rejected = kept
    .filter(({ reason, confidence }) =>
      reason === 'low-confidence' ? confidence < settings.minConfidence : /^(refuted|not-worth-fixing)$/.test(reason),
    )
    .map((finding): RaisedPoint => ({ ...ourPoint(finding, 'dismissed'), isRejected: true }));
  const said = history.unreadable.map(({ comment, envelope }) => ({ comment, text: envelope.text }));
  for (const { comment, finding, command, addressesUs } of history.remarks) {
    if (finding !== null || command !== null || addressesUs || !comment.author) continue;
    if (await isHeard(comment.author)) said.push({ comment, text: visibleText(comment.body) });
  }
  const theirs = conversation.threads.flatMap(({ id, anchor, comments, status }): RaisedPoint[] => {
    const text = said.flatMap((each) => (comments.includes(each.comment) ? each.text : [])).join('\n');
    const line = anchor?.line ?? 1;
    const location = anchor && { path: anchor.path, side: anchor.side, startLine: line, endLine: line };
    const state = status === 'open' ? 'open' : 'dismissed';
    return text === '' ? [] : [{ id, by: 'person', state, location, title: '', text, quote: null }];
  });
  return [...ours, ...rejected, ...theirs];
}

function ourPoint(finding: Finding, state: RaisedPoint['state']): RaisedPoint {
  const { id, path, side, startLine, endLine, title, body, quote, category, severity, sources, alsoAt } = finding;
  const location = { path, side, startLine, endLine };
  return { id, by: 'us', state, location, title, text: body, quote, category, severity, sources, alsoAt };
}
