import type { FileView } from '../../context/file-view.ts';
import { type ChangedFile, changedLines, hunkAt, hunkRange, linePosition } from '../../core/change.ts';
import { comparable, type Finding, type Location, linesOf, withoutSuggestions } from '../../core/finding.ts';
import type { FollowedSession } from '../earlier-work.ts';
import type { LastSeen } from '../markers/payloads.ts';
import { type Changes, nearest, occurrences } from './changes.ts';

export const UNKNOWN_CHANGES: Changes = { views: [], isExact: false };
/** The shortest code that is followed to another file: shorter code could turn up there by chance. */
const MIN_MOVED_LENGTH = 12;

export function viewFrom(changes: Changes, earlierPath: string): FileView | undefined {
  const { views } = changes;
  return views.find(({ file }) => file.oldPath === earlierPath) ?? views.find(({ file }) => file.path === earlierPath);
}

/** Where a finding is today. Forges cannot tell: some never move a comment, and the others lose it at the first edit. */
export async function relocate(
  session: FollowedSession,
  finding: Finding,
  last: Omit<LastSeen, 'at' | 'edited'>,
  changes: Changes,
): Promise<LastSeen> {
  const { location, edited } = await locate(session, finding, last.location, changes);
  const shift = location.startLine - last.location.startLine;
  const alsoAt = (last.alsoAt ?? finding.alsoAt).map((place) => {
    const view = viewFrom(changes, place.path);
    const isOwnFile = place.path === last.location.path;
    // Other places have no quote to search for, so without a diff they can only move with the first.
    const guess = isOwnFile && !changes.isExact ? Math.max(1, place.startLine + shift) : place.startLine;
    const startLine = view && changes.isExact && place.side === 'new' ? lineAfter(view.file, place.startLine) : guess;
    return {
      ...place,
      path: view?.file.path ?? place.path,
      startLine,
      endLine: startLine + place.endLine - place.startLine,
    };
  });
  return { ...last, at: session.commits, location, edited, ...(alsoAt.length > 0 ? { alsoAt } : {}) };
}

async function locate(
  session: FollowedSession,
  finding: Finding,
  last: Location,
  changes: Changes,
): Promise<Pick<LastSeen, 'location' | 'edited'>> {
  const changed = viewFrom(changes, last.path);
  const { files } = session.change;
  const path = changed?.file.path ?? last.path;
  const file = files.find((each) => each.path === path) ?? files.find((each) => each.oldPath === path);
  const whole = file && (await session.context.view(file));
  const quote = linesOf(finding.quote);

  const followed = changes.isExact && changed && last.side === 'new' ? follow(quote, last, changed) : null;
  const lines = (last.side === 'new' ? (whole ?? changed)?.newLines : whole?.oldLines) ?? [];
  const { startLine, edited } = followed ?? search(quote, last.startLine, lines);
  const moved = edited && last.side === 'new' ? movedElsewhere(finding, changed, changes) : null;
  if (moved) return { location: moved, edited: false };
  const lastLine = lines.length || Number.POSITIVE_INFINITY;
  const location = {
    path: file?.path ?? path,
    side: last.side,
    startLine: Math.max(1, Math.min(startLine, lastLine)),
    endLine: Math.max(1, Math.min(startLine + finding.endLine - finding.startLine, lastLine)),
  };
  return { location, edited };
}

/** Where the push put the quoted code when it took it out of its file. */
function movedElsewhere(finding: Finding, own: FileView | undefined, { views }: Changes): Location | null {
  const quote = linesOf(finding.quote);
  const isTakenOut =
    own && changedLines(own.file, 'old').some(({ text }) => quote.map(comparable).includes(comparable(text)));
  if (!isTakenOut || comparable(finding.quote).length < MIN_MOVED_LENGTH) return null;
  for (const { file, newLines } of views.filter((view) => view !== own)) {
    const added = new Set(changedLines(file, 'new').map(({ newLine }) => newLine));
    const startLine = occurrences(quote, newLines ?? []).find((start) => added.has(start));
    if (startLine)
      return { path: file.path, side: 'new', startLine, endLine: startLine + finding.endLine - finding.startLine };
  }
  return null;
}

interface Spot {
  readonly startLine: number;
  readonly edited: boolean;
}

function search(quote: readonly string[], expected: number, lines: readonly string[]): Spot {
  const found = nearest(occurrences(quote, lines), expected);
  return { startLine: found ?? expected, edited: found === null };
}

/** Follows the quote through the diff, so that a twin of the quoted code elsewhere in the file is not taken for it. */
function follow(quote: readonly string[], last: Location, { file, oldLines, newLines }: FileView): Spot {
  const expected = lineAfter(file, search(quote, last.startLine, oldLines ?? []).startLine);
  const added = changedLines(file, 'new').flatMap(({ newLine }) => newLine ?? []);
  const candidates = occurrences(quote, newLines ?? []).filter(
    (start) => start === expected || added.some((line) => line >= start && line < start + quote.length),
  );
  const found = nearest(candidates, expected);
  return { startLine: found ?? expected, edited: found === null };
}

/** An old line's new number. A removed line leads to what took its place. */
export function lineAfter(file: ChangedFile, oldLine: number): number {
  const hunk = hunkAt(file, 'old', oldLine);
  const kept = linePosition(file, 'old', oldLine).newLine;
  if (kept !== null || !hunk) return kept ?? oldLine;
  const above = hunk.lines.findLast((line) => line.kind === 'context' && (line.oldLine ?? 0) < oldLine);
  return above?.newLine ? above.newLine + 1 : hunkRange(hunk, 'new').startLine;
}

/** The finding at its last known place. It loses its suggestion once its lines were edited. */
export function asSeen(finding: Finding, seen: LastSeen): Finding {
  const { location, edited, alsoAt = finding.alsoAt, severity = finding.severity } = seen;
  return { ...(edited ? withoutSuggestions(finding) : finding), ...location, alsoAt, severity };
}
