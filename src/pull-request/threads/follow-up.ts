import { MAX_PLACES } from '../../checks/check.ts';
import { runChecks } from '../../checks/run-checks.ts';
import { type Imported, importSarif } from '../../checks/sarif-import.ts';
import { neverSendMatcher } from '../../config/globs.ts';
import { reasonOf } from '../../core/errors.ts';
import { comparable, type Finding, type FindingState, isOpen } from '../../core/finding.ts';
import { isRequirement } from '../../core/purpose.ts';
import type { Reason } from '../../core/reason.ts';
import { isOutsidePath } from '../../core/snapshot.ts';
import { ModelError } from '../../engines/engine.ts';
import { shortCommit } from '../../i18n/format.ts';
import type { EarlierWork, FollowedSession } from '../earlier-work.ts';
import { hasSameBase, isSamePatch, patchDigest } from '../markers/checkpoint.ts';
import type { Remark, TrackedFinding } from '../markers/history.ts';
import { isResolution, type LastSeen } from '../markers/payloads.ts';
import { isApplied } from './applied-suggestion.ts';
import { type Changes, changesSince } from './changes.ts';
import {
  askAboutThread,
  type FollowUpInput,
  isEvidence,
  judge,
  noLongerRequired,
  plainReply,
  type Reply,
} from './judge.ts';
import { weighChanges } from './relevance.ts';
import { asSeen, relocate, viewFrom } from './relocate.ts';

/** Where an earlier finding stands after today's code and replies. */
export interface FindingUpdate {
  readonly tracked: TrackedFinding;
  readonly seen: LastSeen;
  /** False when the changes or replies have yet to be judged, so the next run must meet them again. */
  readonly isJudged: boolean;
  readonly reply: Reply | null;
  /** The new replies that were weighed. */
  readonly remarks: readonly Remark[];
  readonly failure: Reason | null;
  /** This run has verified the same mistake at a further place, or as worse, and `seen` says so. */
  readonly isWidened?: true;
}

export function notUpdated(tracked: TrackedFinding): FindingUpdate {
  return { tracked, seen: tracked.seen, isJudged: false, reply: null, remarks: [], failure: null };
}

export function stateAfter({ tracked, reply }: FindingUpdate): FindingState {
  if (reply?.outdated) return 'outdated';
  return reply && isResolution(reply.outcome) ? reply.outcome : tracked.state;
}

/** Finds every earlier finding's place in today's code, and judges nothing. */
export function locateFindings(session: FollowedSession, { history }: EarlierWork): Promise<FindingUpdate[]> {
  return Promise.all(history.findings.map(async (tracked) => (await locateFinding(session, tracked)).update));
}

/** Finds every earlier finding's place, and decides what to say in its thread. `replies` are people's new ones. */
export async function followUp(
  session: FollowedSession,
  state: EarlierWork,
  replies: readonly Remark[],
): Promise<FindingUpdate[]> {
  const { findings } = state.history;
  const hasLinted = findings.some((tracked) => isOpen(tracked.state) && tracked.finding.sources.some(isLinter));
  const linted = hasLinted ? await importSarif(session.change.files, session) : null;
  const commit = shortCommit(session.commits.head);
  return Promise.all(
    findings.map(async (before) => {
      const { update, changes } = await locateFinding(session, before);
      if (update.isJudged || isOutsidePath(session.source, update.seen.location.path)) return update;
      const { tracked, seen } = update;
      const remarks = replies.filter(({ finding }) => finding === tracked.finding.id);
      const today = asSeen(tracked.finding, seen);
      try {
        const reply = await replyTo(session, state, { tracked, today, changes, remarks, linted, commit });
        return reply === 'later' ? update : { ...update, isJudged: true, reply, remarks };
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        return { ...update, failure: reasonOf(error) };
      }
    }),
  );
}

/** Moves a finding to today's code. A settled one needs no more judging. */
async function locateFinding(
  session: FollowedSession,
  before: TrackedFinding,
): Promise<{ update: FindingUpdate; changes: Changes }> {
  const changes = await changesSince(session, before.seen.at, before);
  const seen = isSamePatch(before.seen.at, session.commits)
    ? before.seen
    : await relocate(session, before.finding, before.seen, changes);
  // Applying a suggestion makes some forges resolve its thread in the person's name.
  const wasApplied = before.state === 'resolved' && isApplied(before, changes);
  const isLeftOpen = wasApplied && asSeen(before.finding, seen).alsoAt.length > 0;
  const tracked: TrackedFinding = isLeftOpen
    ? { ...before, state: 'open', annotation: { ...before.annotation, appliedInPart: true } }
    : before;
  return { update: { ...notUpdated(tracked), seen, isJudged: !isOpen(tracked.state) && !wasApplied }, changes };
}

/** What to say in a finding's thread; null for nothing. A model is asked only when our code cannot tell. */
async function replyTo(
  session: FollowedSession,
  state: EarlierWork,
  input: FollowUpInput,
): Promise<Reply | null | 'later'> {
  const { tracked, today, changes, remarks, commit } = input;
  const { words } = state;
  // A suggestion mends one place only.
  if (today.alsoAt.length === 0 && isApplied(tracked, changes))
    return plainReply('suggestion-applied', words.suggestionApplied(commit));
  if (remarks.at(-1)?.isWontFix) return plainReply('wont-fix', words.wontFix);

  const isChecked = isToolFinding(today, input.linted);
  const hasMoved = !isSamePatch(tracked.seen.at, session.commits);
  if (isRequirement(today) && hasLostTicket(session, today)) return noLongerRequired(words);
  // A requirement's place is only where its code would go, so it outlasts that file.
  const departure = hasMoved && !isRequirement(today) ? replyOnDeparture(session, state, input) : null;
  if (departure) return departure;
  const isCleared = isChecked && hasMoved && !(await toolStillReports(session, input));
  if (isCleared) return plainReply('fixed', words.fixed(commit));
  const lines = await linesToday(session, today.path);
  const [closest] = isUntouched(session, state, input) ? [] : weighChanges(today, lines, changes);
  const hasNewReply = remarks.length > 0;
  if (!hasNewReply && (isChecked || !closest || closest.relevance === 'none')) return null;

  const [finder] = session.finders;
  if (!finder || isWithheld(session, today)) return hasNewReply ? plainReply('answered', words.cannotAnswer) : 'later';
  const sinceRaised = await changesSinceRaised(session, input);
  const theirs = state.history.remarks.filter(
    (remark) => remark.finding === today.id && (remark.isAnswered || remarks.includes(remark)),
  );
  const answer = await askAboutThread(session, session.gateway.verifierFor(finder), {
    finding: today,
    lines,
    changes: weighChanges(today, lines, sinceRaised),
    comments: [...tracked.replies, ...theirs].map(({ comment }) => comment),
    fresh: remarks.map(({ comment }) => comment),
  });
  const hasEvidence = !isChecked && isEvidence(answer.evidence ?? '', sinceRaised);
  return judge(answer, input, { hasEvidence, isAttempted: closest?.relevance === 'own' }, words);
}

/** Whether the pull request no longer names the finding's ticket, or that may no longer be read. */
function hasLostTicket({ finders, purpose }: FollowedSession, { rule }: Finding): boolean {
  const areAllRead = finders.length > 0 && purpose.ticketFailure === undefined;
  return areAllRead && !purpose.tickets.some(({ url }) => url === rule?.ticketUrl);
}

/** The reply to a finding none of whose files is in the pull request any more. */
function replyOnDeparture(
  session: FollowedSession,
  { words }: EarlierWork,
  { tracked, today, changes, commit }: FollowUpInput,
): Reply | null {
  const paths = [today, ...today.alsoAt].map(({ path }) => path);
  const { files } = session.change;
  if (files.some(({ path, oldPath }) => paths.includes(path) || paths.includes(oldPath))) return null;
  if (changes.isExact && viewFrom(changes, today.path)) return plainReply('fixed', words.fixed(commit));
  // A finding about what a push took back never was in the pull request's files.
  if (changes.isExact && hasSameBase(tracked.seen.at, session.commits)) return null;
  return { ...plainReply('fixed', words.outdated(commit)), outdated: true };
}

/** The changes since the finding was raised. If that commit is gone, git may still tell those since we last looked. */
async function changesSinceRaised(session: FollowedSession, { tracked, changes }: FollowUpInput): Promise<Changes> {
  const all = await changesSince(session, tracked.raisedAt, tracked);
  return all.isExact || !changes.isExact ? all : { ...all, views: [...changes.views, ...all.views] };
}

function isCheck(source: string): boolean {
  return /^(check|rule):/.test(source);
}

export function isLinter(source: string): boolean {
  return source.startsWith('sarif:');
}

/** Whether only checks and linters made a finding, which then holds for as long as they report it. */
export function isFromTools({ sources }: Finding): boolean {
  return sources.every((source) => isCheck(source) || isLinter(source));
}

function isLinted({ sources }: Finding, linted: Imported | null): boolean {
  return sources.every((source) => linted?.sources.includes(source));
}

/** Whether a check, or a linter that reported in this run, made the finding, so that no model has to judge it. */
export function isToolFinding(finding: Finding, linted: Imported | null): boolean {
  return isLinted(finding, linted) || finding.sources.every(isCheck);
}

type ToolInput = Pick<FollowUpInput, 'today' | 'changes' | 'linted'>;

export async function toolStillReports(session: FollowedSession, input: ToolInput): Promise<boolean> {
  return isLinted(input.today, input.linted) ? isStillReported(input) : stillFires(session, input.today);
}

/**
 * Whether a linter's finding stands. Its absence counts only in a whole report, and for a file that has changed: the
 * linter may have been run on other files.
 */
function isStillReported({ today, changes, linted }: ToolInput): boolean {
  if (!linted || linted.notices.length > 0 || !changes.views.some(({ file }) => file.path === today.path)) return true;
  return linted.findings.some(({ path, title }) => path === today.path && title === today.title);
}

/** Whether the check that made a finding still reports it. */
async function stillFires(session: FollowedSession, finding: Finding): Promise<boolean> {
  const paths = [finding.path, ...finding.alsoAt.map(({ path }) => path)];
  // A check lists only so many places, and the others may be in any file.
  const isCut = paths.length >= MAX_PLACES;
  const files = session.change.files.filter(({ path }) => isCut || paths.includes(path));
  if (
    files.some(
      ({ path, kind, hunks }) =>
        kind === 'too-large' && hunks.length === 0 && paths.includes(path) && finding.quote !== '',
    )
  )
    return true;
  const { findings, notices } = await runChecks(files, session.settings, session.masker, session);
  const isSameOne = (other: Finding): boolean =>
    other.sources.some((source) => finding.sources.includes(source)) &&
    (comparable(other.quote) === comparable(finding.quote) || other.title === finding.title);
  return findings.some(isSameOne) || notices.some(({ kind }) => kind === 'check-stopped');
}

/** Whether the push changed no file's patch, which the digests show even when the old commits are gone. */
function isUntouched(session: FollowedSession, state: EarlierWork, { tracked, changes }: FollowUpInput): boolean {
  const reviewed = state.history.summary?.payload?.reviewed;
  if (changes.isExact || !reviewed || !isSamePatch(reviewed.at, tracked.seen.at)) return false;
  const digests = session.change.files.map(patchDigest);
  return digests.toSorted().join() === reviewed.digests.toSorted().join();
}

export async function linesToday(session: FollowedSession, path: string): Promise<readonly string[]> {
  const file = session.change.files.find((each) => each.path === path);
  return (file ? (await session.context.view(file)).newLines : await session.context.lines(path)) ?? [];
}

export function isWithheld(session: FollowedSession, { path }: Pick<Finding, 'path'>): boolean {
  return neverSendMatcher(session.settings.neverSend, session.change.files)(path);
}
