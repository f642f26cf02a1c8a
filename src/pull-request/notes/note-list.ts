import { settingsAt } from '../../config/resolve.ts';
import { overlaps } from '../../core/change.ts';
import { comparable, type DroppedFinding, type Finding, isGone, isNote } from '../../core/finding.ts';
import type { Report } from '../../core/report.ts';
import { drop, joinFindings } from '../../review/candidates.ts';
import type { FollowedSession } from '../earlier-work.ts';
import { isLinted } from '../markers/fit-notes.ts';
import type { KeptNote, NoteList } from '../markers/payloads.ts';
import { type FindingUpdate, stateAfter } from '../threads/follow-up.ts';
import { isInDiff, type NoteUpdate } from './follow.ts';

/** The notes that are listed, in the form that a report gives them. */
export function listedNotes(list: NoteList | null): DroppedFinding[] {
  return (list?.kept ?? []).filter(({ state }) => !state).map(({ finding }) => drop(finding, 'below-severity'));
}

/** The notes that are not mended, at today's commits. */
export function standingNotes(at: NoteList['at'], updates: readonly NoteUpdate[], earlier: NoteList | null): NoteList {
  const kept = updates.filter(({ status }) => status !== 'mended').map(({ note }) => note);
  return { notKept: 0, ...earlier, at, kept };
}

interface EarlierNotes {
  readonly notes: readonly NoteUpdate[];
  readonly findings: readonly FindingUpdate[];
  readonly list: NoteList | null;
}

/**
 * Joins the earlier notes with those of a review. The earlier ones come first, since a long list is cut from its end.
 * `isWhole`: the review read all of the change, so it has found again whatever was left out or in doubt.
 */
export function notesAfter(
  session: FollowedSession,
  earlier: EarlierNotes,
  review: Report,
  isWhole: boolean,
): NoteList {
  const read = new Set(review.files.filter(({ status }) => status === 'reviewed').map(({ path }) => path));
  const raised = new Set(earlier.findings.flatMap((it) => (isGone(stateAfter(it)) ? [] : it.tracked.finding.id)));
  const isReplaced = (note: Finding): boolean =>
    raised.has(note.id) || review.findings.some((it) => it.replaces?.includes(note.id) || isSamePoint(note, it));
  let fresh = review.dropped.filter(isNote).map(({ reason, detail, ...finding }): Finding => finding);

  const kept = earlier.notes.flatMap(({ note, status }): KeptNote[] => {
    const { finding, state } = note;
    if (status === 'mended' || (state !== 'declined' && isReplaced(finding))) return [];
    if (status === 'edited') {
      if (fresh.some((other) => isSamePoint(finding, other) || isInPlaceOf(finding, other))) return [];
      const isPresumedMended = read.has(finding.path) && finding.alsoAt.length === 0;
      if (!isPresumedMended) return [note];
      return isWhole && state ? [] : [{ ...note, state: 'presumed-mended' }];
    }
    const again = fresh.filter(
      (other) => isSamePoint(finding, other) || (state === 'declined' && isAlike(finding, other)),
    );
    fresh = fresh.filter((other) => !again.includes(other));
    const repeats = review.dropped.filter(
      ({ reason, detail, confidence }) =>
        reason === 'already-raised' &&
        detail === finding.id &&
        confidence >= settingsAt(session.settings, finding.path).minConfidence,
    );
    return [{ ...note, finding: [...again, ...repeats].reduce(joinFindings, finding) }];
  });
  const added = fresh.map((finding) => ({
    finding: withOwnId(finding, kept),
    outsideDiff: !isInDiff(session, finding) || undefined,
  }));
  const { notKept = 0, notKeptOfLinters = 0 } = isWhole ? {} : (earlier.list ?? {});
  // A linter reports again in every run what was left out, which must not be counted twice.
  const counts = fresh.some(isLinted) ? { notKept: notKept - notKeptOfLinters } : { notKept, notKeptOfLinters };
  return { at: session.commits, kept: [...kept, ...added], ...counts };
}

function isSamePlace(note: Finding, other: Finding): boolean {
  return note.path === other.path && note.side === other.side && overlaps(note, other);
}

/** Whether two findings have one title and place. A line can hold two points, so other words are the verifier's to match. */
function isSamePoint(note: Finding, other: Finding): boolean {
  return isSamePlace(note, other) && comparable(note.title).toLowerCase() === comparable(other.title).toLowerCase();
}

/** Whether a new note makes the same kind of claim on the same code, which is enough to keep a declined one away. */
function isAlike(note: Finding, other: Finding): boolean {
  const isSameCode = note.category === other.category && comparable(note.quote) === comparable(other.quote);
  return isSamePlace(note, other) && isSameCode;
}

/** Whether a new note takes over from one whose lines were edited, and whose code can therefore not be compared. */
function isInPlaceOf(edited: Finding, other: Finding): boolean {
  const isSameKind = edited.category === other.category && overlaps(edited, other);
  return edited.path === other.path && (isSameKind || edited.title === other.title);
}

/** Gives an id of its own to the twin of an earlier note: the same words on the same code, further along the file. */
function withOwnId(finding: Finding, kept: readonly KeptNote[]): Finding {
  let { id } = finding;
  for (let count = 2; kept.some((note) => note.finding.id === id); count++) id = `${finding.id}-${count}`;
  return { ...finding, id };
}
