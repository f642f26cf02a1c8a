import { encodingOf } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { type ChangedFile, changedLines, hunkRange, lineNumber, type Side } from '../core/change.ts';
import { codeOf, INNER_BREAK, isNotebook, readNotebook, withCellsDecoded } from '../core/notebook.ts';
import { decodeFile, splitLines } from '../core/text.ts';

/** One line on one side of a file's diff. */
export interface LinePosition {
  readonly side: Side;
  readonly line: number;
}

/** Consecutive lines of a file. */
export interface TextPart {
  readonly firstLine: number;
  readonly text: string;
}

export function wholeText(file: ChangedFile, side: Side, settings: Settings): string | null {
  const bytes = file[side]?.bytes;
  return bytes && file.kind === 'text' ? decodeFile(bytes, encodingOf(settings, file.path)) : null;
}

/**
 * A file's text: whole where it is at hand, else its hunks. A notebook's cells are decoded, and its outputs are not.
 */
export function textParts(file: ChangedFile, side: Side, settings: Settings): TextPart[] {
  const parts = rawTextParts(file, side, settings);
  if (!isNotebook(file.path, parts[0]?.text ?? '')) return parts;
  return parts.map(({ firstLine, text }) => ({ firstLine, text: withCellsDecoded(splitLines(text)).join('\n') }));
}

/** A file's text as `textParts` gives it, but with a notebook left as JSON. */
export function rawTextParts(file: ChangedFile, side: Side, settings: Settings): TextPart[] {
  const text = wholeText(file, side, settings);
  if (text !== null) return [{ firstLine: 1, text }];
  return file.hunks.map((hunk) => ({
    firstLine: hunkRange(hunk, side).startLine,
    text: hunk.lines.flatMap((line) => (lineNumber(line, side) === null ? [] : [line.text])).join('\n'),
  }));
}

/** The added lines that someone wrote: of a notebook, only those of its cells, as plain code. */
export function addedCode(file: ChangedFile, settings: Settings): Array<{ line: number; text: string }> {
  const parts = rawTextParts(file, 'new', settings);
  if (!isNotebook(file.path, parts[0]?.text ?? '')) return addedLines(file);
  const added = new Set(addedLines(file).map(({ line }) => line));
  return parts.flatMap(({ firstLine, text }) =>
    [...readNotebook(splitLines(text)).sources]
      .filter(([index]) => added.has(firstLine + index))
      .flatMap(([index, texts]) =>
        codeOf(texts)
          .split(INNER_BREAK)
          .map((code) => ({ line: firstLine + index, text: code })),
      ),
  );
}

export function addedLines(file: ChangedFile): Array<{ line: number; text: string }> {
  return changedLines(file, 'new').map(({ newLine, text }) => ({ line: newLine ?? 0, text }));
}

/** The nearest added line; in a file that only lost lines, the nearest removed one; else line 1. */
export function nearestChange(file: ChangedFile, line: number): LinePosition {
  for (const side of ['new', 'old'] as const) {
    const numbers = changedLines(file, side).flatMap((changed) => lineNumber(changed, side) ?? []);
    const nearest = numbers.sort((a, b) => Math.abs(a - line) - Math.abs(b - line))[0];
    if (nearest !== undefined) return { side, line: nearest };
  }
  return { side: 'new', line: 1 };
}

/** Whether a file is a test's input or recorded output, which may be odd on purpose. */
export function isFixture(path: string): boolean {
  return /(?:^|\/)(?:[\w-]*fixtures?_*|test[_-]?(?:data|files|cases)|_*snapshots_*|golden|corpus|baselines)\/|\.(?:snap|golden|patch|diff|eml|http)$/i.test(
    path,
  );
}

export function isSamplePath(path: string): boolean {
  return /(?:^|[/._-])(?:examples?|samples?|demos?|mocks?|playground|templates?)(?:[/._-]|$)/i.test(path);
}
