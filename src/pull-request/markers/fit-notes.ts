import { firstIndexWhere } from '../../core/collections.ts';
import { type Finding, linesOf } from '../../core/finding.ts';
import { shortened } from './fit.ts';
import { marker } from './marker.ts';
import type { KeptNote, NoteList, Payload } from './payloads.ts';

// Notes are kept in the summary's own marker and never spill, since a new comment would notify people.

const MAX_NOTES = 300;
/** The notes' share of the longest comment that the forge takes. Their lines in the summary need as much again. */
const NOTES_SHARE = 0.35;
/** The lengths to try for a note's texts, from whole to none but its title and the first line of its code. */
const TEXT_LENGTHS = [4000, 600, 300, 150, 0];

/**
 * Adds the notes to a summary's state. When they do not fit, all are shortened; only then are some left out, from the
 * end, and counted.
 */
export function withNotes(payload: Payload<'summary'>, list: NoteList | null, maxLength: number): Payload<'summary'> {
  if (!list || list.kept.length + list.notKept === 0) return payload;
  // A person's word is the last thing to forget, and a note that is not listed the first. A linter may have
  // hundreds, which must not crowd out a model's.
  const worth = ({ finding, state }: KeptNote): number =>
    state ? { declined: 3, 'presumed-mended': 0 }[state] : 2 - Number(isLinted(finding));
  const all = list.kept.toSorted((a, b) => worth(b) - worth(a));
  const keeping = (count: number, length: number): Payload<'summary'> => {
    const kept = all
      .slice(0, count)
      .map((note) => ({ ...note, finding: shortenedNote(note.finding, note.state === 'declined' ? 0 : length) }));
    const leftOut = all.slice(count).flatMap(({ finding, state }) => (state ? [] : finding));
    const notKeptOfLinters = (list.notKeptOfLinters ?? 0) + leftOut.filter(isLinted).length || undefined;
    return { ...payload, notes: { at: list.at, kept, notKept: list.notKept + leftOut.length, notKeptOfLinters } };
  };
  const room = marker('summary', payload).length + maxLength * NOTES_SHARE;
  const fits = (count: number, length: number): boolean => marker('summary', keeping(count, length)).length <= room;

  const most = Math.min(all.length, MAX_NOTES);
  const length = TEXT_LENGTHS.find((each) => fits(most, each));
  if (length !== undefined) return keeping(most, length);
  const counts = Array.from({ length: most }, (_, index) => index + 1);
  return keeping(
    firstIndexWhere(counts, (count) => !fits(count, 0)),
    0,
  );
}

/** Whether only linters made a note. */
export function isLinted({ sources }: Finding): boolean {
  return sources.every((source) => source.startsWith('sarif:'));
}

/** Shortens a note. Its title is all that is listed, and only whole lines of its code can be found again. */
function shortenedNote(note: Finding, length: number): Finding {
  const short = shortened(note, length);
  const lines = linesOf(note.quote);
  const firstLines = lines.slice(0, lines.findIndex((line) => /[\p{L}\p{N}]/u.test(line)) + 1 || 1).join('\n');
  return {
    ...short,
    title: note.title,
    body: length > 0 ? short.body : '',
    quote: short.quote.length > firstLines.length ? short.quote : firstLines,
  };
}
