import { withoutCutMarks } from '../context/excerpts.ts';
import type { FileView } from '../context/file-view.ts';
import { LEFT_OUT_LINE, MAX_QUOTED_LINE } from '../core/blobs.ts';
import {
  type ChangedFile,
  contains,
  holdsChangedLine,
  hunksOver,
  type LineRange,
  lineNumber,
  type Side,
} from '../core/change.ts';
import { shorten } from '../core/text.ts';
import type { Proposal } from './answers.ts';
import { findQuote, type NumberedLines, type QuoteMatch, withoutSpace } from './find-quote.ts';

interface Anchor extends LineRange {
  readonly side: Side;
  /** The whole of the lines; of a very long line, only what the model quoted. */
  readonly quote: string;
  /** Whether these are exactly the lines that the model quoted, on the new side. */
  readonly takesSuggestion: boolean;
  /** Whether the lines touch what this run was asked to read. */
  readonly isNewCode: boolean;
}

/** A file as the model saw it, and as the whole change has it. They differ on a later run. */
export interface FileViews {
  readonly shown: FileView | null;
  readonly whole: FileView;
}

type QuotedCode = Pick<Proposal, 'quote' | 'side' | 'startLine'>;

/** Finds the quoted code. The model's line numbers only choose between several places that hold it. */
export function anchor(claim: QuotedCode, views: FileViews): Anchor | null {
  const attempts = [onNewSide, onOldSide, onLinesRemovedSinceLastRun];
  for (const attempt of claim.side === 'old' ? [onOldSide, onLinesRemovedSinceLastRun, onNewSide] : attempts) {
    const found = attempt(claim, views);
    if (!found) continue;
    if (found.quote.split('\n').every(({ length }) => length <= MAX_QUOTED_LINE)) return found;
    return { ...found, quote: shorten(withoutCutMarks(claim.quote).trim(), MAX_QUOTED_LINE), takesSuggestion: false };
  }
  return null;
}

function onNewSide(claim: QuotedCode, { shown, whole }: FileViews): Anchor | null {
  const inWhole = search(whole, 'new', claim);
  // An edit inside a blob that an earlier push added shows only against that push.
  const view = inWhole.matches.length === 0 && shown ? shown : whole;
  const { lines, matches } = view === whole ? inWhole : search(view, 'new', claim);
  const match = bestMatch(matches, claim, lines, (shown ?? whole).file, 'new');
  if (!match) return null;
  const isNewCode = shown !== null && touchesChange(shown.file, match);
  const takesSuggestion = match.isExact && view === whole;
  return { ...placed(linesByNumber(view, 'new'), match), side: 'new', takesSuggestion, isNewCode };
}

function onOldSide(claim: QuotedCode, { shown, whole }: FileViews): Anchor | null {
  const match = amongRemoved(claim, whole);
  if (!match) return null;
  const isNewCode = shown !== null && amongRemoved(claim, shown) !== undefined;
  return { ...placed(linesByNumber(whole, 'old'), match), side: 'old', takesSuggestion: false, isNewCode };
}

/** Anchors lines that one push added and the next removed: on neither side now, so the comment goes where they were. */
function onLinesRemovedSinceLastRun(claim: QuotedCode, { shown, whole }: FileViews): Anchor | null {
  const match = shown && amongRemoved(claim, shown);
  if (!match) return null;
  const diff = shown.file.hunks.flatMap((hunk) => hunk.lines);
  const index = diff.findIndex((line) => line.kind === 'removed' && (line.oldLine ?? 0) >= match.startLine);
  const nearby = [...diff.slice(index), ...diff.slice(0, index).reverse()];
  const line = nearby.find(
    (candidate) => candidate.newLine !== null && !['', LEFT_OUT_LINE].includes(candidate.text.trim()),
  )?.newLine;
  const flags = { takesSuggestion: false, isNewCode: true };
  if (!line) return { ...placed(linesByNumber(shown, 'old'), match), side: 'old', ...flags };
  return { ...placed(linesByNumber(whole, 'new'), { startLine: line, endLine: line }), side: 'new', ...flags };
}

function amongRemoved(claim: QuotedCode, view: FileView): QuoteMatch | undefined {
  const { lines, matches } = search(view, 'old', claim);
  const removed = matches.filter((match) => holdsChangedLine(view.file, 'old', match));
  return bestMatch(removed, claim, lines, view.file, 'old');
}

/** Searches the code as it was shown. A notebook's line is also found in the file's own spelling. */
function search(
  view: FileView,
  side: Side,
  { quote }: Pick<QuotedCode, 'quote'>,
): { lines: NumberedLines; matches: QuoteMatch[] } {
  const shown = [...linesByNumber(view.code ?? view, side)];
  const lines = new Map(shown.map(([number, text]) => [number, text === LEFT_OUT_LINE ? '' : text]));
  const matches = findQuote(lines, withoutCutMarks(quote), side === 'new' ? '-' : '+');
  return matches.length === 0 && view.code ? search({ ...view, code: undefined }, side, { quote }) : { lines, matches };
}

/** Picks a match: the one at the claimed line, then one on changed lines, then whole lines, then the nearest. */
function bestMatch(
  matches: readonly QuoteMatch[],
  claim: QuotedCode,
  lines: NumberedLines,
  file: ChangedFile,
  side: Side,
): QuoteMatch | undefined {
  const ranked = matches.map((match) => {
    const distance = Math.abs(match.startLine - claim.startLine);
    const isWhole = withoutSpace(placed(lines, match).quote) === withoutSpace(claim.quote);
    return {
      match,
      distance,
      rank: (distance === 0 ? 4 : 0) + (holdsChangedLine(file, side, match) ? 2 : 0) + Number(isWhole),
    };
  });
  return ranked.sort((a, b) => b.rank - a.rank || a.distance - b.distance)[0]?.match;
}

/** Whether new-side lines hold an added line, or lie next to lines that were removed and not replaced. */
function touchesChange(file: ChangedFile, range: LineRange): boolean {
  const isInRange = (line: number | null): boolean => line !== null && contains(range, line);
  return (
    holdsChangedLine(file, 'new', range) ||
    hunksOver(file, 'new', range).some(({ lines }) =>
      lines.some((line, index) => {
        if (line.kind !== 'removed' || lines[index - 1]?.kind === 'removed') return false;
        let end = index;
        while (lines[end]?.kind === 'removed') end++;
        const next = lines[end];
        return (
          next?.kind !== 'added' && (isInRange(lines[index - 1]?.newLine ?? null) || isInRange(next?.newLine ?? null))
        );
      }),
    )
  );
}

function placed(lines: NumberedLines, { startLine, endLine }: LineRange): LineRange & { quote: string } {
  const quoted = Array.from({ length: endLine - startLine + 1 }, (_, index) => lines.get(startLine + index) ?? '');
  return { startLine, endLine, quote: quoted.join('\n') };
}

export function linesByNumber(view: FileView, side: Side): NumberedLines {
  const whole = side === 'new' ? view.newLines : view.oldLines;
  if (whole) return new Map(whole.map((text, index) => [index + 1, text]));
  const shown = view.file.hunks.flatMap((hunk) => hunk.lines);
  return new Map(
    shown.flatMap((line) => {
      const number = lineNumber(line, side);
      return number === null ? [] : [[number, line.text] as const];
    }),
  );
}
