import { LEFT_OUT_LINE } from '../core/blobs.ts';
import type { DiffLine, LineRange } from '../core/change.ts';
import { INNER_BREAK } from '../core/notebook.ts';
import { clip, lineNumbersIn, mergeRanges } from './ranges.ts';

/** Stands for lines that are left out. */
export const GAP = '...';

/** An unchanged line is cut at this length, past which it is data or minified code. */
export const MAX_UNCHANGED_CHARACTERS = 500;

/** Formats a line as `12 +added`, `12  unchanged` or `old 12 -removed`, with the code exactly as in the file. */
export function formatLine({ kind, text, oldLine, newLine }: DiffLine, maxCharacters: number): string {
  const gutter = kind === 'removed' ? `old ${oldLine} -` : `${newLine} ${kind === 'added' ? '+' : ' '}`;
  if (!text.includes(INNER_BREAK)) return gutter + cutLine(text, maxCharacters);
  // A notebook's cell, or a file with old Mac line ends, can be one line to git. Each of its lines gets that number.
  return text
    .split(INNER_BREAK)
    .map((code) => gutter + cutLine(code, maxCharacters))
    .join('\n');
}

export function numberedLines(
  lines: readonly string[],
  ranges: readonly LineRange[],
  maxCharacters = MAX_UNCHANGED_CHARACTERS,
): string[] {
  return mergeRanges(ranges.map((range) => clip(range, { startLine: 1, endLine: lines.length }))).flatMap(
    (range, index) => [
      ...(index > 0 ? [GAP] : []),
      ...lineNumbersIn(range)
        .filter((line) => lines[line - 1] !== LEFT_OUT_LINE)
        .map((newLine) =>
          formatLine({ kind: 'context', text: lines[newLine - 1] ?? '', oldLine: null, newLine }, maxCharacters),
        ),
    ],
  );
}

/** A line that was searched for: a long one is shown from just before the match. */
export function matchingLine(text: string, newLine: number, term: string, maxCharacters: number): string {
  const at = text.indexOf(term);
  const start = at + term.length > maxCharacters ? Math.max(at - Math.floor(maxCharacters / 4), 0) : 0;
  const rest = text.slice(start).replace(/^[\uDC00-\uDFFF]/, '');
  const cut = start > 0 ? `[line cut: ${text.length - rest.length} earlier characters]` : '';
  return `${newLine}  ${cut}${cutLine(rest, maxCharacters)}`;
}

/** Quotes a path that holds a line break, which could otherwise pose as lines of code. */
export function formatPath(path: string): string {
  return /[\p{Cc}\u2028\u2029]/u.test(path) ? JSON.stringify(path) : path;
}

function cutLine(text: string, maxCharacters: number): string {
  if (text.length <= maxCharacters) return text;
  const kept = text.slice(0, maxCharacters).replace(/[\uD800-\uDBFF]$/, '');
  return `${kept}[line cut: ${text.length - kept.length} more characters]`;
}
