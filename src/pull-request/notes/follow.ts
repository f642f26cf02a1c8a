import { type Imported, importSarif } from '../../checks/sarif-import.ts';
import { MAX_QUOTED_LINE } from '../../core/blobs.ts';
import { holdsChangedLine } from '../../core/change.ts';
import { type Finding, withoutSuggestions } from '../../core/finding.ts';
import { isOutsidePath } from '../../core/snapshot.ts';
import type { EarlierWork, FollowedSession } from '../earlier-work.ts';
import { hasSameBase, isSamePatch, unreviewed } from '../markers/checkpoint.ts';
import type { Remark } from '../markers/history.ts';
import type { Commits, KeptNote } from '../markers/payloads.ts';
import { isApplied } from '../threads/applied-suggestion.ts';
import { type Changes, changesSince, type Followed } from '../threads/changes.ts';
import { isLinter, isToolFinding, linesToday, toolStillReports } from '../threads/follow-up.ts';
import { type KnownHunks, weighChanges } from '../threads/relevance.ts';
import { asSeen, relocate } from '../threads/relocate.ts';
import { checkNotes, type NoteVerdict, type TouchedNote } from './check.ts';

/** Where an earlier note stands after today's code. */
export interface NoteUpdate {
  /** The note at today's place. */
  readonly note: KeptNote;
  /** `edited`: its own lines have changed, and nothing has said yet whether that mended it. */
  readonly status: 'stands' | 'edited' | 'mended';
}

interface LocatedNote extends NoteUpdate {
  /** Null when no change that has yet to be judged bears on it. */
  readonly touched: TouchedNote | null;
}

/** Finds every note's place in today's code, and asks no model. Notes that have left the pull request are left out. */
export async function locateNotes(session: FollowedSession, state: EarlierWork): Promise<LocatedNote[]> {
  const { notes } = state.history;
  if (!notes) return [];
  const known: KnownHunks = new Map();
  const located = await Promise.all(notes.kept.map((note) => locateNote(session, state, note, notes.at, known)));
  return located.filter((each) => each !== null);
}

/** Finds every note's place, and which of them are declined or mended. It makes one model call at most. */
export async function followNotes(
  session: FollowedSession,
  state: EarlierWork,
  declines: readonly Remark[],
): Promise<NoteUpdate[]> {
  const declined = new Set(declines.flatMap(({ declinedNotes }) => declinedNotes));
  const located = (await locateNotes(session, state)).map((each): LocatedNote => {
    const { finding } = each.note;
    if (declined.has(finding.id)) return { note: { finding, state: 'declined' }, status: 'stands', touched: null };
    return isOutsidePath(session.source, finding.path) ? { ...each, touched: null } : each;
  });
  const hasLinted = located.some(({ note }) => note.finding.sources.some(isLinter));
  const linted = hasLinted ? await importSarif(session.change.files, session) : null;
  const forModel = located.flatMap(({ touched }) =>
    touched && !isToolFinding(touched.finding, linted) ? touched : [],
  );
  const verdicts = await checkNotes(session, forModel);
  return Promise.all(
    located.map(async (each) => {
      const { touched } = each;
      const verdict = touched && (verdicts.get(touched) ?? (await toolVerdict(session, touched, linted)));
      return touched && verdict ? withVerdict(session, each.note, touched, verdict) : each;
    }),
  );
}

/** Whether a note is on lines that the pull request changes. */
export function isInDiff({ change }: FollowedSession, finding: Finding): boolean {
  return change.files.some((file) => file.path === finding.path && holdsChangedLine(file, finding.side, finding));
}

async function locateNote(
  session: FollowedSession,
  state: EarlierWork,
  stored: KeptNote,
  at: Commits,
  known: KnownHunks,
): Promise<LocatedNote | null> {
  const { uncheckedSince: since = at, ...rest } = stored;
  const hasMoved = !isSamePatch(at, session.commits);
  if (!hasMoved && !stored.uncheckedSince) return { note: stored, status: 'stands', touched: null };

  const { path, side, startLine, endLine } = stored.finding;
  const location = { path, side, startLine, endLine };
  const followed = { finding: stored.finding, seen: { at, location, edited: false }, posted: null };
  const pushed = await changesFor(session, state, at, followed);
  const seen = await relocate(session, stored.finding, followed.seen, pushed);
  const finding = asSeen(stored.finding, seen);
  const note = { ...rest, finding };
  const paths = [finding, ...finding.alsoAt].map((place) => place.path);
  if (!session.change.files.some((file) => paths.includes(file.path))) return null;
  if (note.state === 'declined') return { note, status: 'stands', touched: null };

  const isAlone = finding.alsoAt.length === 0;
  // Git may align a line otherwise after any push, so only a new base or restored lines take a note out of the diff.
  const mayHaveLeft =
    isAlone && !seen.edited && !note.outsideDiff && (side === 'old' || !hasSameBase(at, session.commits));
  if (mayHaveLeft && !isInDiff(session, finding)) return null;
  if (isAlone && isApplied(followed, pushed)) return { note, status: 'mended', touched: null };

  const changes = stored.uncheckedSince ? await changesFor(session, state, since, followed) : pushed;
  const lines = await linesToday(session, finding.path);
  // A note's title stands alone, so it may be what names a file.
  const named = { ...finding, body: `${finding.title}\n${finding.body}` };
  const hunks = weighChanges(named, lines, changes, known).filter(({ relevance }) => relevance !== 'none');
  const standing = seen.edited ? note : { ...note, state: undefined };
  if (!seen.edited && hunks.length === 0) return { note: standing, status: 'stands', touched: null };
  return {
    note: { ...standing, uncheckedSince: since },
    status: seen.edited ? 'edited' : 'stands',
    touched: { finding, isEdited: seen.edited, lines, changes, hunks },
  };
}

/** The changes since some commits. When those are gone, each file whose patch differs counts as changed throughout. */
async function changesFor(
  session: FollowedSession,
  { history }: EarlierWork,
  since: Commits,
  followed: Followed,
): Promise<Changes> {
  const changes = await changesSince(session, since, followed);
  if (changes.isExact) return changes;
  const reviewed = history.summary?.payload?.reviewed;
  const files = reviewed ? unreviewed(session.change.files, reviewed, null) : session.change.files;
  return {
    ...changes,
    views: [...changes.views, ...(await Promise.all(files.map((file) => session.context.view(file))))],
  };
}

async function toolVerdict(
  session: FollowedSession,
  { finding, changes }: TouchedNote,
  linted: Imported | null,
): Promise<NoteVerdict | null> {
  if (!isToolFinding(finding, linted)) return null;
  return { isMended: !(await toolStillReports(session, { today: finding, changes, linted })), line: null };
}

/** Applies a verdict. A note that outlives an edit of its lines quotes today's, so that the next push can follow it. */
function withVerdict(
  session: FollowedSession,
  { uncheckedSince, state, ...note }: KeptNote,
  { finding, isEdited, lines }: TouchedNote,
  { isMended, line }: NoteVerdict,
): NoteUpdate {
  if (isMended || !isEdited || finding.side === 'old') return { note, status: isMended ? 'mended' : 'stands' };
  const place = line !== null && lines[line - 1]?.trim() ? { startLine: line, endLine: line } : finding;
  const { startLine, endLine } = place;
  const quote = session.masker.mask(lines.slice(startLine - 1, endLine).join('\n')).slice(0, MAX_QUOTED_LINE);
  const today = { ...withoutSuggestions(finding), startLine, endLine, quote };
  return { note: { finding: today, outsideDiff: !isInDiff(session, today) || undefined }, status: 'stands' };
}
