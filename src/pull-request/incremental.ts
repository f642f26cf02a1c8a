import { settingsAt } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { type ChangedFile, holdsChangedLine, overlaps } from '../core/change.ts';
import { type DroppedFinding, type Finding, type FindingState, isNote } from '../core/finding.ts';
import { bareFinding, type FileReport, type Report, type ReportedFinding } from '../core/report.ts';
import { visibleText } from '../core/visible-text.ts';
import { confidenceCuts, lacksOnlyUnreadable } from '../review/outcome.ts';
import type { RaisedPoint, ReviewHistory } from '../review/raised.ts';
import { reviewChange } from '../review/review.ts';
import { selectFiles } from '../review/select-files.ts';
import { asksForNoModel } from '../review/session.ts';
import { isDueThread, type RunDecision } from './decide.ts';
import type { EarlierWork, FollowedSession } from './earlier-work.ts';
import {
  checkpointAfter,
  formerlyLeftOut,
  isSamePatch,
  isWhollyReviewed,
  unreviewed,
  withOutsideAsItWas,
  withUnread,
} from './markers/checkpoint.ts';
import type { Checkpoint, KeptVerdict, NoteList } from './markers/payloads.ts';
import { asDropped, carryVerdicts, notJudgedAnew, verdictsToKeep } from './near-misses.ts';
import type { NoteUpdate } from './notes/follow.ts';
import { listedNotes, notesAfter } from './notes/note-list.ts';
import { isCheckDue, isFixedNow, type RequirementsCheck, requirementsAfter, withCheck } from './requirements.ts';
import { rulesInForce, underRules, withRules } from './retarget.ts';
import type { PullRequestState } from './state.ts';
import { withoutApplied } from './threads/applied-suggestion.ts';
import { type FindingUpdate, isFromTools, stateAfter } from './threads/follow-up.ts';
import { asSeen } from './threads/relocate.ts';

/** Why new code went unread, or why there was none. */
export type NotReviewed = 'nothing-new' | 'only-suggestions' | 'spend-ceiling' | 'ledger-lost';

export interface NewCodeReview {
  /** The report of the review alone: its findings are only the new ones, and its outcome is not yet the run's. */
  readonly review: Report;
  readonly notReviewed: NotReviewed | null;
  readonly checkpoint: Checkpoint | null;
  readonly verdicts: readonly KeptVerdict[];
  /** Every note of the pull request. Those that are listed are in `review` too. */
  readonly notes: NoteList | null;
  readonly check: RequirementsCheck;
  /** The earlier findings as they stand after the check of the requirements. */
  readonly updates: readonly FindingUpdate[];
  /** An earlier review, with this one, covers all of today's patch. */
  readonly isUpToDate: boolean;
}

/** Reviews what no earlier run on the pull request has, and says nothing that a person has said there. */
export async function reviewNewCode(
  session: FollowedSession,
  given: PullRequestState,
  decision: RunDecision,
  followed: readonly FindingUpdate[],
  noteUpdates: readonly NoteUpdate[],
): Promise<NewCodeReview> {
  const rules = asksForNoModel(given.settings) ? null : await rulesInForce(session, given);
  const state = rules ? underRules(given, rules) : given;
  const done = await reviewIncrement(session, state, decision, followed, noteUpdates, async (history) => {
    // A long list is cut from its end, where the notes belong.
    const [ours, notes] = [history.raised.filter((it) => !it.isNote), history.raised.filter((it) => it.isNote)];
    return reviewChange(session, { ...history, raised: [...ours, ...(await peoplesPoints(state)), ...notes] });
  });
  const builtOn = decision.isFull ? null : state.history.summary?.payload?.reviewed;
  return rules && done.checkpoint ? { ...done, checkpoint: withRules(done.checkpoint, rules, builtOn) } : done;
}

/** Has `read` review what no earlier run has, and works out what may then be recorded as reviewed. */
export async function reviewIncrement(
  session: FollowedSession,
  state: EarlierWork,
  decision: Pick<RunDecision, 'hold' | 'isFull' | 'isAsked' | 'isPastCeiling'>,
  followed: readonly FindingUpdate[],
  noteUpdates: readonly NoteUpdate[],
  read: (history: ReviewHistory) => Promise<Report>,
): Promise<NewCodeReview> {
  const { hold, isFull } = decision;
  const { files } = session.change;
  const summary = state.history.summary?.payload;

  // A fixed file counts as unread, since a revert of a fix that no review has read would leave no trace in the increment.
  const fixedIn = (some: readonly FindingUpdate[]): string[] =>
    some.filter(isFixed).map(({ seen }) => seen.location.path);
  const unrecorded = followed.filter(({ tracked, reply }) => reply === null && !tracked.annotation.fate);
  const earlier = summary?.reviewed ? withUnread(summary.reviewed, fixedIn(unrecorded)) : null;
  const behind = earlier && withUnread(earlier, fixedIn(followed.filter(({ reply }) => reply !== null)));
  const pushed = earlier && hold === null ? await whatIsNew(session, earlier) : null;
  const fresh = pushed && !isFull ? await withoutOurSuggestions(session, state, pushed) : null;
  const increment = hold === null ? fresh : [];

  const carried = await carryVerdicts(session, summary?.verdicts ?? [], pushed ?? []);
  const undecided = followed.map((each) => (isFixedNow(each) ? { ...each, reply: null } : each));
  const points = ourPoints(state, undecided, carried.filter(({ isCurrent }) => isCurrent).map(asDropped));
  const raised = [...points, ...noteUpdates.map(notePoint)];
  const { briefing = {}, overview = '' } = summary ?? {};
  const checksRequirements = isCheckDue(session, state, decision, increment?.length !== 0, followed);
  const said = { summary: overview, guide: briefing.guide, tickets: briefing.tickets };
  const found = await read({
    increment,
    raised,
    ...said,
    checksRequirements,
    isAsked: decision.isAsked,
  });
  const { tickets, check } = requirementsAfter(session, briefing, found, checksRequirements);
  const updates = withCheck(session, state, followed, found.tickets);

  const edits = (earlier && (await session.increment(earlier.at))) ?? [];
  const mayBeBack = (finding: Finding, { reply }: FindingUpdate): boolean =>
    reply
      ? edits.some((file) => file.path === finding.path && holdsChangedLine(file, 'new', finding))
      : isFromTools(finding) || Boolean(pushed?.some(({ path }) => path === finding.path || !isFull));
  const before = { notes: noteUpdates, findings: updates, list: state.history.notes };
  const allNotes = notesAfter(session, before, found, increment === null && found.outcome === 'complete');
  const mayPromote = hold === null && !session.preview;
  const { notes, promoted } = mayPromote ? asFindings(allNotes, session.settings) : { notes: allNotes, promoted: [] };

  const { findings, repeats } = withoutRepeats([...found.findings, ...promoted], updates, mayBeBack);
  const kept = notJudgedAnew(carried, findings, found.dropped);
  const others = found.dropped.filter((each) => !isNote(each));
  const dropped = [...listedNotes(notes), ...others, ...repeats, ...kept.map(asDropped)];
  const review = { ...found, tickets, findings, dropped, ...confidenceCuts(session.settings, dropped) };
  const verdicts = verdictsToKeep(others, kept, files);
  const noProgress = {
    review,
    notReviewed: null,
    checkpoint: behind,
    verdicts,
    notes,
    check,
    updates,
    isUpToDate: false,
  };
  const coversToday = (checkpoint: Checkpoint | null): boolean =>
    isWhollyReviewed(checkpoint) && isSamePatch(checkpoint.at, session.commits);

  if (hold !== null) {
    const isUpToDate = coversToday(earlier);
    return { ...noProgress, isUpToDate, review: { ...review, files: isUpToDate ? review.files : [] } };
  }
  if (asksForNoModel(state.settings)) return noProgress;
  if (review.files.some(({ reason }) => reason === 'no-model' || reason === 'preview')) {
    const isCutOff = decision.isPastCeiling && !session.preview;
    return isCutOff ? { ...noProgress, review: pastCeiling(review), notReviewed: 'spend-ceiling' } : noProgress;
  }

  // A file that fails in a full review stays reviewed as far as it was.
  const hasFailures = review.outcome === 'partial' && !lacksOnlyUnreadable(review);
  const keepsEarlier = review.outcome === 'failed' || (isFull && earlier !== null && hasFailures);
  // A file that has left the change outside `--path` would hold the checkpoint back, and all within be paid for again.
  const counted = review.files.filter(
    ({ path, reason }) => reason !== 'outside-path' || files.some((it) => it.path === path),
  );
  const covered = withOutsideAsItWas(counted, earlier, pushed ?? []);
  const checkpoint = keepsEarlier ? behind : (checkpointAfter(session.commits, files, covered) ?? behind);
  const whyEmpty = pushed?.length ? 'only-suggestions' : 'nothing-new';
  const notReviewed = increment?.length === 0 ? whyEmpty : null;
  return { review, notReviewed, checkpoint, verdicts, notes, check, updates, isUpToDate: coversToday(checkpoint) };
}

/** Whether a `review` command has got what it asked for. */
export function isComplete({ isUpToDate, notReviewed, review }: NewCodeReview): boolean {
  return isUpToDate || (notReviewed === null && review.outcome === 'checks-only');
}

async function whatIsNew(session: FollowedSession, checkpoint: Checkpoint): Promise<ChangedFile[]> {
  const increment = await session.increment(checkpoint.at);
  const edited = unreviewed(session.change.files, checkpoint, increment);
  if (!checkpoint.leftOut?.length) return edited;
  const whole = formerlyLeftOut((await selectFiles(session, null)).toRead, checkpoint, increment ?? []);
  return [...whole, ...edited.filter((file) => !whole.some(({ path }) => path === file.path))];
}

async function withoutOurSuggestions(
  session: FollowedSession,
  { history }: EarlierWork,
  files: readonly ChangedFile[],
): Promise<ChangedFile[]> {
  const advised = history.findings.filter(({ finding }) => finding.suggestion !== null);
  const paths = new Set(advised.map(({ seen }) => seen.location.path));
  const remaining = await Promise.all(
    files.map(async (file) =>
      paths.has(file.oldPath) ? withoutApplied(file, await session.context.view(file), advised) : file,
    ),
  );
  return remaining.filter((file) => file !== null);
}

function isFixed(update: FindingUpdate): boolean {
  return ['fixed', 'suggestion-applied'].includes(stateAfter(update));
}

/**
 * Gives an id of its own to a twin of an earlier finding, and to a defect that is back after its fix. Otherwise a fix's
 * evidence stands: only a later push, one that writes the lines anew, or a tool's later report can bring the defect back.
 */
function withoutRepeats(
  found: readonly ReportedFinding[],
  updates: readonly FindingUpdate[],
  mayBeBack: (finding: Finding, fixed: FindingUpdate) => boolean,
): { findings: ReportedFinding[]; repeats: DroppedFinding[] } {
  const findings: ReportedFinding[] = [];
  const repeats: DroppedFinding[] = [];
  for (const finding of found) {
    const earlier = updates.filter(({ tracked }) => tracked.finding.id.split('-')[0] === finding.id);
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

/** Takes the listed notes out of their list, as findings that get comments, for when `minSeverity` has come down. */
function asFindings(list: NoteList, settings: Settings): { notes: NoteList; promoted: ReportedFinding[] } {
  return {
    notes: { ...list, kept: list.kept.filter((note) => !isDueThread(note, settings)) },
    promoted: list.kept.flatMap((note) => (isDueThread(note, settings) ? { ...note.finding, status: 'new' } : [])),
  };
}

/** Marks the files that no model read as failed for lack of budget. */
function pastCeiling(report: Report): Report {
  const files = report.files.map(
    (file): FileReport => (file.reason === 'no-model' ? { ...file, status: 'failed', reason: 'budget' } : file),
  );
  return { ...report, files };
}

/** What we must not raise again: our findings, and candidates that we rejected. */
function ourPoints(
  { settings }: EarlierWork,
  updates: readonly FindingUpdate[],
  kept: readonly DroppedFinding[],
): RaisedPoint[] {
  const ours = updates.map((each) => ourPoint(asSeen(each.tracked.finding, each.seen), stateAfter(each)));
  const rejected = kept
    .filter(({ reason, confidence, path }) =>
      reason === 'low-confidence'
        ? confidence < settingsAt(settings, path).minConfidence
        : /^(refuted|not-worth-fixing)$/.test(reason),
    )
    .map((finding): RaisedPoint => ({ ...ourPoint(finding, 'withdrawn'), isRejected: true }));
  return [...ours, ...rejected];
}

/** The points of people who are heard. */
async function peoplesPoints({ history, conversation, isHeard }: PullRequestState): Promise<RaisedPoint[]> {
  const said = history.unreadable.map(({ comment, envelope }) => ({ comment, text: envelope.text }));
  for (const { comment, finding, command, addressesUs } of history.remarks) {
    if (finding !== null || command !== null || addressesUs || !comment.author) continue;
    if (await isHeard(comment.author)) said.push({ comment, text: visibleText(comment.body) });
  }
  return conversation.threads.flatMap(({ id, anchor, comments, status }): RaisedPoint[] => {
    const text = said.flatMap((each) => (comments.includes(each.comment) ? each.text : [])).join('\n');
    const line = anchor?.line ?? 1;
    const location = anchor && { path: anchor.path, side: anchor.side, startLine: line, endLine: line };
    return text === '' ? [] : [{ id, by: 'person', state: status, location, title: '', text, quote: null }];
  });
}

/**
 * A note as a point, by its title alone, since there may be a hundred. One whose lines were edited counts as fixed, so
 * that the review of those lines makes it again if it still holds.
 */
function notePoint({ note, status }: NoteUpdate): RaisedPoint {
  const standing = note.state === 'declined' ? 'wont-fix' : 'open';
  return { ...ourPoint(note.finding, status === 'stands' ? standing : 'fixed'), text: '', isNote: true };
}

function ourPoint(finding: Finding, state: FindingState): RaisedPoint {
  const { id, path, side, startLine, endLine, title, body, quote, category, severity, sources, alsoAt, rule } = finding;
  const location = { path, side, startLine, endLine };
  return { id, by: 'us', state, location, title, text: body, quote, category, severity, sources, alsoAt, rule };
}
