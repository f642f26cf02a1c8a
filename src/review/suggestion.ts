import { distance } from 'fastest-levenshtein';
import { dataFormat, errorLine } from '../checks/syntax.ts';
import type { FileView } from '../context/file-view.ts';
import { hasBlob, VISIBLE_NUL } from '../core/blobs.ts';
import type { LineRange } from '../core/change.ts';
import { hasByteOrderMark } from '../core/text.ts';
import { hasPlaceholder } from '../secrets/placeholder.ts';
import { findSyntaxErrors } from '../syntax/parser.ts';
import { linesByNumber } from './anchor.ts';
import { findQuote, type NumberedLines, withoutFence, withoutSpace } from './find-quote.ts';
import { editCell } from './notebook-suggestion.ts';

interface Replacement extends LineRange {
  /** The quote and the suggestion are as the model wrote them. */
  readonly quote: string;
  readonly suggestion: string;
}

/** A line that stands for code left out, alone or in a comment. */
const ELISION =
  /^\s*(?:\.\.\.|…)\s*$|(?:^|\s)(?:\/\/|#|\/\*|--|<!--)\s*(?:\.\.\.|…|(?:the )?rest (?:of|stays|remains|unchanged)|(?:existing|unchanged|remaining|other) code|same as before)|[{(]\s*(?:\.\.\.|…)\s*[})]/i;

/** The suggestion, repaired where that is mechanical, if applying it is safe; else null. */
export async function usableSuggestion(replacement: Replacement, view: FileView): Promise<string | null> {
  const { startLine, endLine } = replacement;
  const replaced = linesFrom(linesByNumber(view, 'new'), startLine, endLine - startLine + 1);
  if (!survivesRewriting(view, startLine) || replaced.some(isAltered)) return null;
  const lines = view.code ? await inNotebook(replacement, view) : await repaired(replacement, view);
  return lines === null || hasPlaceholder(lines) || isAltered(lines) ? null : lines;
}

const NEIGHBOURS = { lines: 2, minLength: 12, maxDifference: 0.3 };

/**
 * Whether a suggestion seems to hold an edited copy of a line beside those that it replaces, so that applying it would
 * leave both. This errs toward yes, and is for suggestions that no second model has seen.
 */
export function rewritesNeighbour(suggestion: string, { startLine, endLine }: LineRange, view: FileView): boolean {
  const file = linesByNumber(view, 'new');
  const [lines, original] = [suggestion.split('\n'), linesFrom(file, startLine, endLine - startLine + 1)];
  const beside = [startLine - NEIGHBOURS.lines, endLine + 1].flatMap((first) =>
    linesFrom(file, first, NEIGHBOURS.lines),
  );
  const differenceTo = (others: readonly string[], line: string): number =>
    Math.min(...others.map((other) => distance(other.trim(), line) / Math.max(other.trim().length, line.length)));
  return (
    lines.length > original.length &&
    lines
      .map((line) => line.trim())
      .filter((line) => line.length >= NEIGHBOURS.minLength)
      .some((line) => differenceTo(beside, line) < Math.min(NEIGHBOURS.maxDifference, differenceTo(original, line)))
  );
}

/** Whether the model saw other text than the file holds, so that writing it back would lose the rest. */
function isAltered(text: string): boolean {
  return hasBlob(text) || text.includes(VISIBLE_NUL);
}

/** Tries a notebook's suggestion, which is plain code, in its cell, and then spells it as the notebook's JSON. */
async function inNotebook(replacement: Replacement, view: FileView): Promise<string | null> {
  const cell = editCell(view, replacement, replacement.quote);
  const quoted = cell?.view.newLines?.slice(cell.range.startLine - 1, cell.range.endLine) ?? [];
  // A model that quoted the JSON has also answered in it.
  const isInCode = findQuote(new Map(quoted.entries()), replacement.quote, '-').length > 0;
  const code =
    cell && isInCode && !isSpeltAsJson(replacement.suggestion, quoted)
      ? await repaired({ ...replacement, ...cell.range }, cell.view)
      : null;
  return cell && code !== null ? cell.spell(code) : null;
}

const JSON_LINE = /^\s*"(?:[^"\\]|\\.)*",?\s*$/;
/** A line break or a quotation mark at the end of a JSON string, as a notebook spells the end of a line of code. */
const ESCAPED_END = /\\[n"],?",?\s*$/;

/** Whether a suggestion for a cell is written as the notebook's JSON, which would be put into the cell as strings. */
function isSpeltAsJson(suggestion: string, code: readonly string[]): boolean {
  const lines = withoutFence(suggestion).trim().split('\n');
  return [JSON_LINE, ESCAPED_END].some(
    (pattern) => lines.every((line) => pattern.test(line)) && !code.every((line) => pattern.test(line)),
  );
}

async function repaired(replacement: Replacement, view: FileView): Promise<string | null> {
  const { startLine, endLine } = replacement;
  const file = linesByNumber(view, 'new');
  const original = linesFrom(file, startLine, endLine - startLine + 1);
  const text = original.some((line) => line.includes('```'))
    ? replacement.suggestion
    : withoutFence(replacement.suggestion);
  // An empty suggestion is how many models say "none", and deleting code by mistake is the worse error.
  if (text.trim() === '') return null;

  const written = text.replace(/(\r?\n)+$/, '').split(/\r?\n/);
  if (copiesGutter(written, original, file)) return null;
  const completed = completeLine(written, original, replacement.quote);
  // Before indenting too: a neighbour at the margin would be moved in, and no longer be recognised.
  const own = withoutRepeatedNeighbours(completed, original, file, replacement);
  if (own.length === 0) return null;
  const indented = matchIndentation(own, original, file);
  const isTrimmed = own.length < completed.length;
  const lines = indented && !isTrimmed ? withoutRepeatedNeighbours(indented, original, file, replacement) : indented;
  if (!lines || lines.length === 0 || lines.join('\n') === original.join('\n')) return null;
  if (lines.some((line) => ELISION.test(line) && !original.includes(line))) return null;
  if (holdsNeighbour(lines, original, file, replacement) || losesUnquotedText(lines, original, replacement.quote))
    return null;
  return (await addsSyntaxError(view, replacement, lines)) ? null : lines.join('\n');
}

/** Whether the file survives a suggestion written as plain UTF-8, which corrupts other encodings and drops a BOM. */
function survivesRewriting(view: FileView, startLine: number): boolean {
  // No forge shows the lines of UTF-16, so only `--fix` applies these, in the file's own encoding.
  if (view.encoding.startsWith('utf-16')) return !view.isLossy;
  return view.encoding === 'utf-8' && !view.isLossy && !(startLine === 1 && hasByteOrderMark(view.file.new?.bytes));
}

function linesFrom(file: NumberedLines, first: number, count: number): string[] {
  return Array.from({ length: count }, (_, index) => file.get(first + index)).filter((line) => line !== undefined);
}

/** Whether the lines carry a diff's signs or our line numbers. `+ call();` is valid code, so no parser would object. */
function copiesGutter(lines: readonly string[], original: readonly string[], file: NumberedLines): boolean {
  const hasGutter = (line: string): boolean => /^(?:\+|\d+ [ +])/.test(line);
  const isRemoval = (line: string): boolean =>
    line.startsWith('-') && /\w/.test(line) && original.includes(line.slice(1));
  return lines.some(isRemoval) || (lines.some(hasGutter) && ![...file.values()].some(hasGutter));
}

/** Whether a neighbouring line stands inside the suggestion, where it cannot be trimmed away. */
function holdsNeighbour(
  lines: readonly string[],
  original: readonly string[],
  file: NumberedLines,
  { startLine, endLine }: LineRange,
): boolean {
  return [file.get(startLine - 1) ?? '', file.get(endLine + 1) ?? ''].some(
    (line) =>
      /\w/.test(line) && !/^\s*(?:end|fi|done)\s*$/.test(line) && lines.includes(line) && !original.includes(line),
  );
}

/** Whether the fix would delete the rest of a line in which a quote of several lines starts or ends. */
function losesUnquotedText(lines: readonly string[], original: readonly string[], quote: string): boolean {
  if (lines.length === 1 && original.length === 1) return false;
  const [whole, part, fix] = [withoutSpace(original.join('')), withoutSpace(quote), withoutSpace(lines.join(''))];
  const at = whole.indexOf(part);
  return at >= 0 && !(fix.includes(whole.slice(0, at)) && fix.includes(whole.slice(at + part.length)));
}

/** Puts the rest of the line back, when a model quoted part of it and replaced only that part. */
function completeLine(lines: string[], original: readonly string[], quote: string): string[] {
  const [line = '', whole = '', part] = [lines[0], original[0], quote.trim()];
  const isPartOfOneLine = original.length === 1 && lines.length === 1 && whole.trim() !== part && whole.includes(part);
  if (!isPartOfOneLine || distance(line.trim(), part) >= distance(line.trim(), whole.trim())) return lines;
  return [whole.replace(part, () => line.trim())];
}

function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? '';
}

/** Puts back indentation that the model dropped or wrote in the other character. Null if that is ambiguous. */
function matchIndentation(lines: string[], original: readonly string[], file: NumberedLines): string[] | null {
  const [first = '', ...rest] = lines;
  const wanted = indentOf(original[0] ?? '');
  const given = indentOf(first);
  const filled = rest.filter((line) => line.trim() !== '');
  let result = lines;
  if (given === '' && wanted !== '') {
    const least = original
      .filter((line) => line.trim() !== '')
      .map(indentOf)
      .sort((a, b) => a.length - b.length)[0];
    const onlyFirstIsBare = filled.length > 0 && filled.every((line) => line.startsWith(least || wanted));
    result = onlyFirstIsBare ? [wanted + first, ...rest] : lines.map((line) => line && wanted + line);
  } else if (/^\t+$/.test(wanted) && /^ +$/.test(given) && given.length % wanted.length === 0) {
    const tab = ' '.repeat(given.length / wanted.length);
    result = lines.map((line) => line.replace(/^ +/, (spaces) => spaces.replaceAll(tab, '\t')));
  } else if (/^ +$/.test(wanted) && /^\t+$/.test(given) && wanted.length % given.length === 0) {
    const tab = ' '.repeat(wanted.length / given.length);
    result = lines.map((line) => line.replace(/^\t+/, (tabs) => tab.repeat(tabs.length)));
  }
  const used = new Set([...file.values()].map((line) => indentOf(line)[0]).filter(Boolean));
  const isForeign = (line: string): boolean => used.size > 0 && indentOf(line) !== '' && !used.has(line[0]);
  return result.some(isForeign) ? null : result;
}

/** Trims the surrounding lines that models often copy into a fix, since applying it would double them. */
function withoutRepeatedNeighbours(
  lines: string[],
  original: readonly string[],
  file: NumberedLines,
  { startLine, endLine }: LineRange,
): string[] {
  const same = (a: readonly string[], b: readonly string[]): boolean => a.join('\n') === b.join('\n');
  const sizes = Array.from({ length: lines.length }, (_, index) => lines.length - index);
  const above = sizes.find((size) => {
    const edge = lines.slice(0, size);
    return same(edge, linesFrom(file, startLine - size, size)) && !same(edge, original.slice(0, size));
  });
  const rest = lines.slice(above ?? 0);
  const below = sizes.find((size) => {
    const edge = rest.slice(-size);
    return size <= rest.length && same(edge, linesFrom(file, endLine + 1, size)) && !same(edge, original.slice(-size));
  });
  return rest.slice(0, rest.length - (below ?? 0));
}

async function addsSyntaxError(view: FileView, range: LineRange, replacement: readonly string[]): Promise<boolean> {
  if (view.newLines === null) return false;
  const after = view.newLines.toSpliced(range.startLine - 1, range.endLine - range.startLine + 1, ...replacement);
  const { path } = view.file;
  const before = `${view.newLines.join('\n')}\n`;
  const count = async (lines: readonly string[]): Promise<number> => {
    const text = `${lines.join('\n')}\n`;
    if (dataFormat(path)) return (await errorLine(path, text, before)) === null ? 0 : 1;
    return (await findSyntaxErrors(path, text))?.length ?? 0;
  };
  return (await count(after)) > (await count(view.newLines));
}
