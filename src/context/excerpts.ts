import { LEFT_OUT_LINE } from '../core/blobs.ts';
import { type DiffLine, type Hunk, hunkRange, type LineRange, lineNumber, type Side } from '../core/change.ts';
import { INNER_BREAK } from '../core/notebook.ts';
import { asData, characterStart, estimateTokens } from '../core/text.ts';
import type { FileView } from './file-view.ts';
import { formatLine, formatPath, GAP, MAX_UNCHANGED_CHARACTERS } from './numbered-lines.ts';
import { around, lineNumbersIn, mergeRanges } from './ranges.ts';

/** A part of one file's change, ready for a prompt. */
export interface Excerpt {
  readonly path: string;
  /** Numbered lines, already wrapped as data. */
  readonly text: string;
  readonly tokens: number;
  /** The lines shown, on each side. */
  readonly newRanges: readonly LineRange[];
  readonly oldRanges: readonly LineRange[];
  /** Its offsets within all that is shown of the file. They do not depend on how that is cut into parts. */
  readonly span: { readonly start: number; readonly end: number };
}

const LABEL = 'changed file';
/** Room for a gap mark, a line's number and the marks of a cut. */
const LINE_OVERHEAD_TOKENS = 24;
/** How much each piece of a long line repeats of the one before, so that no statement is only seen in halves. */
const OVERLAP = { share: 0.1, maxCharacters: 300 };

const CUT_MARKS = { before: '[rest of the line]', after: '[the line goes on]' };

interface Row {
  readonly line: DiffLine;
  readonly text: string;
  readonly followsGap: boolean;
  readonly span: Excerpt['span'];
}

/** The hunks, with the unchanged new-side lines in `shown` around them, in as few parts as fit `maxTokens`. */
export function excerptsOf(view: FileView, shown: readonly LineRange[], maxTokens: number): Excerpt[] {
  const room = maxTokens - estimateTokens(asData(LABEL, headerOf(view, ', part 99999 of 99999')));
  return split(rowsOf(view.code ?? view, shown, room), room).map((part, index, parts) => {
    const header = headerOf(view, parts.length > 1 ? `, part ${index + 1} of ${parts.length}` : '');
    const body = part.flatMap((row, at) => (row.followsGap && at > 0 ? [GAP, row.text] : [row.text]));
    const text = asData(LABEL, [header, ...body].join('\n'));
    const [newRanges, oldRanges] = [rangesOn(part, 'new'), rangesOn(part, 'old')];
    const span = { start: part[0]?.span.start ?? 0, end: part.at(-1)?.span.end ?? 0 };
    return { path: view.file.path, text, tokens: estimateTokens(text), newRanges, oldRanges, span };
  });
}

/** The one excerpt that holds the quote, where a long line was cut into several; all of them if none does. */
export function partsWith(excerpts: readonly Excerpt[], quote: string): readonly Excerpt[] {
  const wanted = quote.split('\n').map((line) => line.slice(0, OVERLAP.maxCharacters).trim());
  const holder = excerpts.find(({ text }) => wanted.every((line) => text.includes(line)));
  return holder ? [holder] : excerpts;
}

/** Removes the marks at the ends of a long line's piece, which a model may copy into its quote. */
export function withoutCutMarks(quote: string): string {
  return quote.replace(CUT_MARKS.before, '').replace(CUT_MARKS.after, '');
}

function headerOf({ file, code, newLines }: FileView, part: string): string {
  const status = file.status === 'renamed' ? `renamed from ${formatPath(file.oldPath)}` : file.status;
  const mode =
    file.old && file.new && file.old.mode !== file.new.mode ? `, mode ${file.old.mode} to ${file.new.mode}` : '';
  const cells = code ? ', a notebook shown without outputs: quote and suggest plain code, as it stands here' : '';
  const length = newLines ? `, ${newLines.length} ${newLines.length === 1 ? 'line' : 'lines'}` : '';
  return `${formatPath(file.path)} (${status}${length}${mode}${cells}${part})`;
}

/** The changed lines that a model is shown, each with the new-side line at which it stands. */
export function shownChanges(view: FileView): Array<{ line: DiffLine; place: number }> {
  return (view.code ?? view).file.hunks.flatMap((hunk) => {
    let place = hunk.newStart;
    return shownOf(hunk, view).flatMap((line) => {
      place = line.newLine ?? place;
      return line.kind === 'context' ? [] : [{ line, place }];
    });
  });
}

/** A hunk's lines without those that are left out; none for a notebook's hunk in which no code changed. */
function shownOf(hunk: Hunk, { isNotebook }: FileView): DiffLine[] {
  const lines = hunk.lines.filter(({ text }) => text !== LEFT_OUT_LINE);
  const codeOn = (side: Side): string =>
    lines.flatMap((line) => (lineNumber(line, side) === null ? [] : [line.text])).join('\n');
  if (isNotebook && codeOn('old') === codeOn('new')) return [];
  return lines;
}

/** Every hunk, and the unchanged lines in `shown`. */
export function linesToShow(view: FileView, shown: readonly LineRange[]): DiffLine[] {
  const { file, newLines } = view;
  const wanted = new Set(shown.flatMap(lineNumbersIn));
  const runs: Array<readonly DiffLine[]> = [];
  let startLine = 1;
  let growth = 0;
  const addUnchangedUpTo = (endLine: number): void => {
    const numbers = newLines
      ? lineNumbersIn({ startLine, endLine }).filter((line) => wanted.has(line) && newLines[line - 1] !== LEFT_OUT_LINE)
      : [];
    runs.push(
      numbers.map((newLine) => ({
        kind: 'context',
        text: newLines?.[newLine - 1] ?? '',
        oldLine: newLine - growth,
        newLine,
      })),
    );
  };
  for (const hunk of file.hunks) {
    const range = hunkRange(hunk, 'new');
    addUnchangedUpTo(range.startLine - 1);
    runs.push(changedOrWanted(hunk, view, wanted));
    startLine = range.endLine + 1;
    growth += hunk.newCount - hunk.oldCount;
  }
  addUnchangedUpTo(newLines?.length ?? 0);
  return runs.flat();
}

/** A hunk in which no code changed is shown like the unchanged lines around it. */
function changedOrWanted(hunk: Hunk, view: FileView, wanted: ReadonlySet<number>): DiffLine[] {
  const lines = shownOf(hunk, view);
  if (lines.length > 0) return lines;
  return hunk.lines
    .filter(({ text, newLine }) => text !== LEFT_OUT_LINE && wanted.has(newLine ?? 0))
    .map((line) => ({ ...line, kind: 'context' }));
}

function rowsOf(view: FileView, shown: readonly LineRange[], room: number): Row[] {
  const rows: Row[] = [];
  let offset = 0;
  let previous: DiffLine | undefined;
  for (const line of linesToShow(view, shown)) {
    let followsGap = previous !== undefined && !isNext(previous, line);
    for (const text of line.text.split(INNER_BREAK)) {
      for (const piece of piecesOf(text === line.text ? line : { ...line, text }, room)) {
        rows.push({
          line,
          text: piece.text,
          followsGap,
          span: { start: offset + piece.start, end: offset + piece.end + 1 },
        });
        followsGap = false;
      }
      offset += text.length + 1;
    }
    previous = line;
  }
  return rows;
}

function isNext(previous: DiffLine, line: DiffLine): boolean {
  const isNextOn = (side: Side): boolean => {
    const before = lineNumber(previous, side);
    const after = lineNumber(line, side);
    return !before || !after || after === before + 1;
  };
  return isNextOn('new') && isNextOn('old');
}

/** A line, in pieces that each fit an excerpt. A changed line goes on in the next piece; an unchanged one is cut. */
function piecesOf(line: DiffLine, room: number): Array<{ text: string; start: number; end: number }> {
  const { length } = line.text;
  const whole = formatLine(line, line.kind === 'context' ? MAX_UNCHANGED_CHARACTERS : Number.POSITIVE_INFINITY);
  if (estimateTokens(`${GAP}\n${whole}\n`) <= room) return [{ text: whole, start: 0, end: length }];
  const tokens = Math.max(LINE_OVERHEAD_TOKENS, room - LINE_OVERHEAD_TOKENS);
  // No character takes more than a token and a half.
  if (line.kind === 'context') return [{ text: formatLine(line, Math.floor(tokens / 1.5)), start: 0, end: length }];

  const pieces: Array<{ text: string; start: number; end: number }> = [];
  for (let start = 0, from = 0; start < length; ) {
    let size = Math.min(length - from, tokens * 4);
    while (estimateTokens(line.text.slice(from, from + size)) > tokens) size = Math.floor(size * 0.95);
    const end = characterStart(line.text, from + size);
    const text = `${from > 0 ? CUT_MARKS.before : ''}${line.text.slice(from, end)}${end < length ? CUT_MARKS.after : ''}`;
    pieces.push({ text: formatLine({ ...line, text }, Number.POSITIVE_INFINITY), start, end });
    start = end;
    from = characterStart(line.text, end - Math.floor(Math.min(OVERLAP.maxCharacters, size * OVERLAP.share)));
  }
  return pieces;
}

function split(rows: readonly Row[], room: number): Row[][] {
  const costOf = (part: readonly Row[]): number =>
    estimateTokens(part.map((row) => `${row.followsGap ? `${GAP}\n` : ''}${row.text}\n`).join(''));
  if (costOf(rows) <= room) return [[...rows]];
  const parts: Row[][] = [];
  let part: Row[] = [];
  let used = 0;
  for (const row of rows) {
    const cost = costOf([row]);
    while (part.length > 0 && used + cost > room) {
      const carried = row.followsGap ? [] : part.splice(bestBreak(part));
      parts.push(part);
      part = carried;
      used = costOf(carried);
    }
    part.push(row);
    used += cost;
  }
  return [...parts, part];
}

/** Where to end a full part: in its second half, between hunks if possible, else at a blank line, else at the end. */
function bestBreak(part: readonly Row[]): number {
  const breaks = [
    part.findLastIndex((row) => row.followsGap),
    part.findLastIndex((row) => row.line.text.trim() === ''),
  ];
  return breaks.find((index) => index >= part.length / 2) ?? part.length;
}

function rangesOn(rows: readonly Row[], side: Side): LineRange[] {
  return mergeRanges(rows.flatMap(({ line }) => lineNumber(line, side) ?? []).map((line) => around(line, 0)));
}
