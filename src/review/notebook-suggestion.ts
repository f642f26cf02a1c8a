import type { FileView } from '../context/file-view.ts';
import { isPlainSource } from '../context/source-file.ts';
import type { LineRange } from '../core/change.ts';
import { type CellText, INNER_BREAK, readNotebook } from '../core/notebook.ts';
import { decodeFile, splitLines } from '../core/text.ts';
import { findQuote } from './find-quote.ts';

/** The cell that a finding is in, as a file of its own, in which a suggestion can be tried like any other. */
interface CellEdit {
  readonly view: FileView;
  /** The quoted lines, in that file. */
  readonly range: LineRange;
  /** The JSON that replaces the finding's lines of the notebook, given the code that replaces `range`. */
  spell(code: string): string;
}

interface SourceLine extends CellText {
  /** As the file has it. */
  readonly raw: string;
}

/** Null if the lines hold anything but the source of one cell, or the quote's place in them is not clear. */
export function editCell(view: FileView, { startLine, endLine }: LineRange, quote: string): CellEdit | null {
  const [bytes, shown] = [view.file.new?.bytes, view.code?.newLines];
  if (!bytes || !shown) return null;
  const raw = splitLines(decodeFile(bytes, view.encoding));
  const { sources, cellTypes, extension, isValid } = readNotebook(raw);
  const own = raw.slice(startLine - 1, endLine).map((line, index): SourceLine | null => {
    const texts = sources.get(startLine - 1 + index) ?? [];
    return texts[0] && isPlainSource(line, texts) ? { ...texts[0], raw: line } : null;
  });
  const [first, last] = [own[0], own.at(-1)];
  if (!isValid || !first || !last || own.some((line) => line?.cell !== first.cell)) return null;

  const inCell = [...sources].filter(([, texts]) => texts[0]?.cell === first.cell).map(([index]) => index + 1);
  const codeWhere = (isMeant: (line: number) => boolean): string[] =>
    inCell.filter(isMeant).flatMap((line) => (shown[line - 1] ?? '').split(INNER_BREAK));
  const above = codeWhere((line) => line < startLine).length;
  const held = codeWhere((line) => line >= startLine && line <= endLine);
  // Where one string holds many lines of code, the quote says which of them are meant.
  const [within, other] =
    held.length === own.length
      ? [{ startLine: 1, endLine: held.length }]
      : findQuote(new Map(held.map((text, index) => [index + 1, text])), quote, '-');
  if (!within || other) return null;

  const path = `cell${cellTypes[first.cell] === 'code' ? extension : '.txt'}`;
  return {
    view: { ...view, code: undefined, file: { ...view.file, path, new: null }, newLines: codeWhere(() => true) },
    range: { startLine: above + within.startLine, endLine: above + within.endLine },
    spell(code): string {
      const count = within.endLine - within.startLine + 1;
      return asJson(held.toSpliced(within.startLine - 1, count, ...code.split('\n')), first, last);
    },
  };
}

/** Keeps what stands before the first string and after the last, and whether the last ends its line of code. */
function asJson(code: readonly string[], first: SourceLine, last: SourceLine): string {
  const [before, after] = [first.raw.slice(0, first.start), last.raw.slice(last.end)];
  const ending = /\r?\n/.exec(first.text)?.[0] ?? '\n';
  const texts = code.map((line, index) => (index < code.length - 1 || last.text.endsWith('\n') ? line + ending : line));
  const isList = !/:\s*$/.test(before);
  if (!isList) return before + JSON.stringify(texts.join('')) + after;
  const separator = before.trim() === '' ? `,\n${before}` : ', ';
  return before + texts.map((text) => JSON.stringify(text)).join(separator) + after;
}
