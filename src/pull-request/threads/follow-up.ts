import { MAX_PLACES } from '../../checks/check.ts';
import { runChecks } from '../../checks/run-checks.ts';
import { type Imported, importSarif } from '../../checks/sarif-import.ts';
import { neverSendMatcher } from '../../config/globs.ts';
import { comparable, type Finding } from '../../core/finding.ts';
import { ModelError } from '../../engines/engine.ts';
import { shortCommit } from '../../i18n/format.ts';
import { saysWontFix } from '../commands.ts';
import type { RunDecision } from '../decide.ts';
import { patchDigest } from '../markers/checkpoint.ts';
import { type FindingState, isOpen, type Remark, type TrackedFinding } from '../markers/history.ts';
import { isResolution, type LastSeen } from '../markers/payloads.ts';
import type { Code } from '../session.ts';
import type { PullRequestState } from '../state.ts';
import { isApplied } from './applied-suggestion.ts';
import { type ChangeLog, type Changes, isSamePatch } from './changes.ts';
import { askAboutThread, isEvidence, judge, plainReply, type Reply } from './judge.ts';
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
  readonly failure: string | null;
  /** This run has verified the same mistake at a further place, or as worse, and `seen` says so. */
  readonly isWidened?: true;
}

export interface Inquiry {
  readonly situation: PullRequestState;
  readonly work: RunDecision;
  readonly code: Code;
  readonly log: ChangeLog;
}

export function notUpdated(tracked: TrackedFinding): FindingUpdate {
  return { tracked, seen: tracked.seen, isJudged: false, reply: null, remarks: [], failure: null };
}

export function stateAfter({ tracked, reply: verdict }: FindingUpdate): FindingState {
  if (verdict?.outdated) return 'outdated';
  return verdict && isResolution(verdict.outcome) ? verdict.outcome : tracked.state;
}

/** Finds every finding's place in today's code and, where `judges`, takes up its thread. */
export async function followFindings(inquiry: Inquiry, judges: boolean): Promise<FindingUpdate[]> {
  const { findings } = inquiry.situation.history;
  const { session } = inquiry.code;
  const hasLinted = judges && findings.some(({ finding, state }) => isOpen(state) && finding.sources.some(isLinter));
  const linted = hasLinted ? await importSarif(session.source.change.files, session) : null;
  return Promise.all(findings.map((tracked) => follow(inquiry, tracked, judges, linted)));
}

async function follow(
  inquiry: Inquiry,
  before: TrackedFinding,
  judges: boolean,
  linted: Imported | null,
): Promise<FindingUpdate> {
  const { work, code, log } = inquiry;
  const { finding } = before;
  const changes = await log.changes(before.seen.at, before);
  const seen = isSamePatch(before.seen.at, code.today)
    ? before.seen
    : await relocate(code, finding, before.seen, changes);
  const today = asSeen(finding, seen);
  // Applying a suggestion makes some forges resolve its thread in the person's name.
  const wasApplied = before.state === 'resolved' && isApplied(before, changes);
  const isLeftOpen = wasApplied && today.alsoAt.length > 0;
  const tracked: TrackedFinding = isLeftOpen
    ? { ...before, state: 'open', note: { ...before.note, appliedInPart: true } }
    : before;
  const unjudged = { ...notUpdated(tracked), seen };
  if (!isOpen(tracked.state) && !wasApplied) return { ...unjudged, isJudged: true };
  if (!judges) return unjudged;

  const remarks = work.replies.filter((remark) => remark.finding === finding.id);
  try {
    const verdict = await verdictOn(inquiry, { tracked, today, changes, remarks, linted });
    return verdict === 'later' ? unjudged : { ...unjudged, isJudged: true, reply: verdict, remarks };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return { ...unjudged, failure: error.message };
  }
}

interface Matter {
  readonly tracked: TrackedFinding;
  /** The finding at today's place. */
  readonly today: Finding;
  /** Since we last looked. */
  readonly changes: Changes;
  readonly remarks: readonly Remark[];
  readonly linted: Imported | null;
}

/** A model is asked only when code cannot tell. Null means that there is nothing to say. */
async function verdictOn(inquiry: Inquiry, matter: Matter): Promise<Reply | null | 'later'> {
  const { code, situation } = inquiry;
  const { tracked, today, changes, remarks } = matter;
  const { words } = situation;
  const commit = shortCommit(code.today.head);
  // A suggestion mends one place only.
  if (today.alsoAt.length === 0 && isApplied(tracked, changes))
    return plainReply('suggestion-applied', words.suggestionApplied(commit));
  if (saysWontFix(remarks.at(-1)?.comment.body ?? '')) return plainReply('wont-fix', words.wontFix);

  const isLinted = today.sources.every((source) => matter.linted?.sources.includes(source));
  const isChecked = isLinted || today.sources.every(isCheck);
  const hasMoved = !isSamePatch(tracked.seen.at, code.today);
  const departure = hasMoved ? verdictOnDeparture(inquiry, matter) : null;
  if (departure) return departure;
  const isCleared = isChecked && hasMoved && !(isLinted ? isStillReported(matter) : await stillFires(code, today));
  if (isCleared) return plainReply('fixed', words.fixed(commit));
  const lines = await linesToday(code, today.path);
  const [closest] = isUntouched(inquiry, matter) ? [] : weighChanges(today, lines, changes);
  const hasNewReply = remarks.length > 0;
  if (!hasNewReply && (isChecked || !closest || closest.relevance === 'none')) return null;

  const [finder] = code.session.gateway.finders;
  if (!finder || isWithheld(code, today)) return hasNewReply ? plainReply('answered', words.cannotAnswer) : 'later';
  const sinceRaised = await changesSinceRaised(inquiry, matter);
  const theirs = situation.history.remarks.filter(
    (remark) => remark.finding === today.id && (remark.isAnswered || remarks.includes(remark)),
  );
  const answer = await askAboutThread(code.session, code.session.gateway.verifierFor(finder), {
    finding: today,
    lines,
    changes: weighChanges(today, lines, sinceRaised),
    comments: [...tracked.replies, ...theirs].map(({ comment }) => comment),
    fresh: remarks.map(({ comment }) => comment),
  });
  const hasEvidence = !isChecked && isEvidence(answer.evidence ?? '', sinceRaised);
  return judge(answer, { tracked, hasNewReply, hasEvidence, isAttempted: closest?.relevance === 'own', commit }, words);
}

/** For a finding none of whose files is in the pull request any more. */
function verdictOnDeparture({ code, situation }: Inquiry, { tracked, today, changes }: Matter): Reply | null {
  const paths = [today, ...today.alsoAt].map(({ path }) => path);
  const { files } = code.session.source.change;
  if (files.some(({ path, oldPath }) => paths.includes(path) || paths.includes(oldPath))) return null;
  const { words } = situation;
  const commit = shortCommit(code.today.head);
  if (changes.isExact && viewFrom(changes, today.path)) return plainReply('fixed', words.fixed(commit));
  // A finding about what a push took back never was in the pull request's files.
  if (changes.isExact && tracked.seen.at.base === code.today.base) return null;
  return { ...plainReply('fixed', words.outdated(commit)), outdated: true };
}

/** When the commit of the finding is gone, git may still tell exactly what changed since we last looked. */
async function changesSinceRaised({ log }: Inquiry, { tracked, changes }: Matter): Promise<Changes> {
  const all = await log.changes(tracked.raisedAt, tracked);
  return all.isExact || !changes.isExact ? all : { ...all, views: [...changes.views, ...all.views] };
}

function isCheck(source: string): boolean {
  return /^(check|rule):/.test(source);
}

function isLinter(source: string): boolean {
  return source.startsWith('sarif:');
}

/** Silence counts only from a whole report, on a file that has changed: a linter may have been run on other files. */
function isStillReported({ today, changes, linted }: Matter): boolean {
  if (!linted || linted.notices.length > 0 || !changes.views.some(({ file }) => file.path === today.path)) return true;
  return linted.findings.some(({ path, title }) => path === today.path && title === today.title);
}

/** What a check found, the same check can clear. */
async function stillFires({ session }: Code, finding: Finding): Promise<boolean> {
  const paths = [finding.path, ...finding.alsoAt.map(({ path }) => path)];
  // A check lists only so many places, and the others may be in any file.
  const isCut = paths.length >= MAX_PLACES;
  const files = session.source.change.files.filter(({ path }) => isCut || paths.includes(path));
  if (
    files.some(
      ({ path, kind, hunks }) =>
        kind === 'too-large' && hunks.length === 0 && paths.includes(path) && finding.quote !== '',
    )
  )
    return true;
  const { findings, notices } = await runChecks(files, session.settings, session.masker, session.scope);
  const isSameOne = (other: Finding): boolean =>
    other.sources.some((source) => finding.sources.includes(source)) &&
    (comparable(other.quote) === comparable(finding.quote) || other.title === finding.title);
  return findings.some(isSameOne) || notices.some(({ kind }) => kind === 'check-stopped');
}

/** With the old commits gone, the digests still show a push that changed no file's patch. */
function isUntouched({ situation, code }: Inquiry, { tracked, changes }: Matter): boolean {
  const reviewed = situation.history.summary?.payload?.reviewed;
  if (changes.isExact || !reviewed || !isSamePatch(reviewed.at, tracked.seen.at)) return false;
  const digests = code.session.source.change.files.map(patchDigest);
  return digests.toSorted().join() === reviewed.digests.toSorted().join();
}

async function linesToday({ session }: Code, path: string): Promise<readonly string[]> {
  const file = session.source.change.files.find((each) => each.path === path);
  return (file ? (await session.context.view(file)).newLines : await session.context.lines(path)) ?? [];
}

export function isWithheld({ session }: Code, { path }: Pick<Finding, 'path'>): boolean {
  return neverSendMatcher(session.settings.neverSend, session.source.change.files)(path);
}
