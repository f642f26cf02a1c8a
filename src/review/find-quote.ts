import type { LineRange } from '../core/change.ts';
import { firstIndexWhere } from '../core/collections.ts';
import { splitLines } from '../core/text.ts';
import { ANY_PLACEHOLDER } from '../secrets/placeholder.ts';

/** Numbered lines, in order; a patch without its files has gaps. */
export type NumberedLines = ReadonlyMap<number, string>;

export interface QuoteMatch extends LineRange {
  /** False when the quote skipped lines, so that a replacement cannot be trusted to cover them. */
  readonly isExact: boolean;
}

const ELISION = /^\s*(?:\/\/|#|\/\*)?\s*(?:\.\.\.|…)\s*(?:\*\/)?\s*$/m;
const MAX_ELIDED_LINES = 60;
const MAX_MATCHES = 1000;

/** Every place that holds the quote, whatever a model did to its white space, gutter or fence. */
export function findQuote(lines: NumberedLines, quote: string, skipMarker: '+' | '-'): QuoteMatch[] {
  const search = searcher(lines);
  const unfenced = withoutFence(quote);
  const spellings = [quote, unfenced, withoutGutter(unfenced, skipMarker)];
  for (const spelling of spellings) {
    const found = search(spelling);
    if (found.length > 0) return found.map((range) => ({ ...range, isExact: true }));
  }
  for (const spelling of spellings) {
    const segments = spelling.split(ELISION).filter((segment) => segment.trim() !== '');
    if (!ELISION.test(spelling) || segments.length === 0) continue;
    const ends = search(segments.at(-1) ?? '');
    const spans = search(segments[0] ?? '').flatMap(({ startLine }) => {
      const end = ends.find(({ endLine }) => endLine >= startLine && endLine - startLine <= MAX_ELIDED_LINES);
      return end ? [{ startLine, endLine: end.endLine, isExact: false }] : [];
    });
    if (spans.length > 0) return spans;
  }
  return spellings.map((spelling) => aroundPlaceholders(lines, spelling)).find((found) => found.length > 0) ?? [];
}

/** The shortest prose that can be cited: a word or two can be found in any text. */
const MIN_CITED_BYTES = 10;

/** The line at which prose holds the quote, such as a rule in a guideline; null if it does not. */
export function citedLine(prose: string, quote: string): number | null {
  if (Buffer.byteLength(quote.trim()) < MIN_CITED_BYTES) return null;
  const lines = new Map(splitLines(prose).map((text, index) => [index + 1, withoutEmphasis(text)]));
  return findQuote(lines, withoutEmphasis(quote.trim()), '+').find(({ isExact }) => isExact)?.startLine ?? null;
}

/** Strips Markdown, which models leave out when they quote. */
function withoutEmphasis(text: string): string {
  return text.replace(/[*`]|^\s*(?:>|-\s)/gm, '');
}

/** Matches a quote whose placeholders the file lacks, as when a value proved to be a secret after its file was masked. */
function aroundPlaceholders(lines: NumberedLines, quote: string): QuoteMatch[] {
  const wanted = quote.split('\n').map((line) => withoutSpace(line).split(ANY_PLACEHOLDER));
  const rows = wanted.slice(wanted.findIndex(hasText), wanted.findLastIndex(hasText) + 1);
  if (!rows.some((pieces) => pieces.length > 1) || !rows.flat().some((piece) => /\w/.test(piece))) return [];
  const fits = (line: number): boolean =>
    rows.every((pieces, index) => holdsInOrder(withoutSpace(lines.get(line + index) ?? ''), pieces));
  return [...lines.keys()]
    .filter(fits)
    .slice(0, MAX_MATCHES)
    .map((startLine) => ({ startLine, endLine: startLine + rows.length - 1, isExact: false }));
}

function hasText(pieces: readonly string[]): boolean {
  return pieces.length > 1 || pieces[0] !== '';
}

function holdsInOrder(text: string, pieces: readonly string[]): boolean {
  let at = 0;
  return pieces.every((piece) => {
    const found = text.indexOf(piece, at);
    at = found + piece.length + 1;
    return found >= 0;
  });
}

/** Removes a fence that wraps all of the text. */
export function withoutFence(text: string): string {
  return /^\s*(`{3,})[^\n`]*\n([\s\S]*?)(?:\r?\n)?\1\s*$/.exec(text)?.[2] ?? text;
}

/** Removes the line numbers and diff markers of our excerpts, and the lines that belong to the other side. */
function withoutGutter(quote: string, skipMarker: '+' | '-'): string {
  return quote
    .split('\n')
    .flatMap((line) => {
      const [gutter = '', before = '', after = ''] = /^\s*([+-]?)\s*(?:old )?\d*[ :|]*([+-]?)/.exec(line) ?? [];
      return before === skipMarker || after === skipMarker ? [] : [line.slice(gutter.length)];
    })
    .join('\n');
}

export function withoutSpace(text: string): string {
  return text.replace(/\s+/g, '');
}

/** Searches the text with all white space removed, and maps offsets back to lines. */
function searcher(lines: NumberedLines): (quote: string) => LineRange[] {
  const starts: Array<{ offset: number; line: number }> = [];
  let packed = '';
  for (const [line, text] of lines) {
    // A space cannot match, so no quote spans a gap.
    if (starts.length > 0 && !lines.has(line - 1)) packed += ' ';
    starts.push({ offset: packed.length, line });
    packed += withoutSpace(text);
  }
  function lineAt(offset: number): number {
    return starts[firstIndexWhere(starts, (start) => start.offset > offset) - 1]?.line ?? 1;
  }

  return (quote) => {
    const needle = withoutSpace(quote);
    const found: LineRange[] = [];
    let at = needle === '' ? -1 : packed.indexOf(needle);
    for (; at >= 0 && found.length < MAX_MATCHES; at = packed.indexOf(needle, at + 1)) {
      found.push({ startLine: lineAt(at), endLine: lineAt(at + needle.length - 1) });
    }
    return found;
  };
}
