import { encodingOf } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { editsIn, hasBlob, LEFT_OUT_LINE, MIN_WRAPPED_LINES, runsOf, withoutBlobs } from '../core/blobs.ts';
import { type ChangedFile, type DiffLine, type Hunk, lineNumber, type Side } from '../core/change.ts';
import { INNER_BREAK } from '../core/notebook.ts';
import { encodingIn, isLossy } from '../core/text.ts';
import type { Masker } from '../secrets/masker.ts';
import { type OpenFile, type ShownLines, type SourceFile, shownLines } from './source-file.ts';

/** A changed file as models and reports see it: decoded, masked and without blobs, with git's line numbers. */
export interface FileView {
  /** The text in its hunks is decoded and masked too. */
  readonly file: ChangedFile;
  /** All the lines of a side; null when it does not exist or only its hunks are available. */
  readonly oldLines: readonly string[] | null;
  readonly newLines: readonly string[] | null;
  /** A `TextDecoder` name. */
  readonly encoding: string;
  /** Some bytes could not be decoded. */
  readonly isLossy: boolean;
  /** The change adds or removes a blob, or a notebook's outputs or attachments. */
  readonly leavesOutChanges?: boolean;
  readonly isNotebook?: boolean;
  /** For a notebook, the same view as models read it, with its cells as plain code. */
  readonly code?: FileView;
}

/** One side of a file, whole or as much as its hunks hold. */
interface ShownSide extends ShownLines {
  readonly isWhole: boolean;
  indexOf(line: DiffLine): number;
}

/** Which of the two spellings in `ShownLines`. */
type TextForm = 'lines' | 'code';

/** One side of a changed file; null when it does not exist, is not text or is not available. */
export function sideOf(file: ChangedFile, side: Side, open: OpenFile): SourceFile | null {
  const bytes = file.kind === 'text' ? file[side]?.bytes : null;
  return bytes ? open(pathOn(file, side), bytes) : null;
}

export async function viewOf(
  changed: ChangedFile,
  settings: Settings,
  masker: Masker,
  open: OpenFile,
): Promise<FileView> {
  const file = changed.kind === 'too-large' ? { ...changed, hunks: [] } : changed;
  const sides = { old: await shownSide(file, 'old', masker, open), new: await shownSide(file, 'new', masker, open) };
  const declared = encodingOf(settings, file.path);
  const bytes = (file.new ?? file.old)?.bytes;
  const decoding = { encoding: bytes ? encodingIn(bytes, declared) : declared, isLossy: isLossy(file, declared) };
  const sideWith = (line: DiffLine): ShownSide => sides[line.kind === 'removed' ? 'old' : 'new'];
  const formsOf = (line: DiffLine): LineForms | null => {
    const { code, full, indexOf } = sideWith(line);
    const [shown, whole] = [code[indexOf(line)], full[indexOf(line)]];
    return shown === undefined || whole === undefined ? null : { shown, full: whole };
  };
  const edits = showEdits(file.hunks, formsOf);
  const hidesContent = (line: DiffLine): boolean => {
    const { outputs, indexOf } = sideWith(line);
    const { shown = '', full = '' } = formsOf(line) ?? {};
    const text = edits.get(line) ?? shown;
    return Boolean(outputs?.has(indexOf(line))) || (hasBlob(text) && text.trimEnd() !== full.trimEnd());
  };
  const leavesOutChanges = file.hunks.some(({ lines }) =>
    lines.some((line) => line.kind !== 'context' && hidesContent(line)),
  );
  const isNotebook = Boolean(sides.old.outputs ?? sides.new.outputs);
  const viewAs = (form: TextForm): FileView => {
    const texts = { old: withEdits(sides.old, 'old', form, edits), new: withEdits(sides.new, 'new', form, edits) };
    // Git decided which lines changed before masking, so a replaced secret is still a removed and an added line.
    const shown = (line: DiffLine): DiffLine => {
      const side = line.kind === 'removed' ? 'old' : 'new';
      return { ...line, text: texts[side][sides[side].indexOf(line)] ?? '' };
    };
    return {
      file: { ...file, hunks: file.hunks.map((hunk) => ({ ...hunk, lines: hunk.lines.map(shown) })) },
      oldLines: sides.old.isWhole ? texts.old : null,
      newLines: sides.new.isWhole ? texts.new : null,
      leavesOutChanges,
      isNotebook,
      ...decoding,
    };
  };
  return isNotebook ? { ...viewAs('lines'), code: viewAs('code') } : viewAs('lines');
}

function withEdits(
  shown: ShownSide,
  side: Side,
  form: TextForm,
  edits: ReadonlyMap<DiffLine, string>,
): readonly string[] {
  if (edits.size === 0) return shown[form];
  const lines = [...shown[form]];
  for (const [line, text] of edits) {
    const index = shown.indexOf(line);
    if (lineNumber(line, side) === null || text === shown.code[index]) continue;
    lines[index] = form === 'lines' && shown.outputs ? LEFT_OUT_LINE + JSON.stringify(text) : text;
  }
  return lines;
}

function pathOn(file: ChangedFile, side: Side): string {
  return side === 'old' ? file.oldPath : file.path;
}

async function shownSide(file: ChangedFile, side: Side, masker: Masker, open: OpenFile): Promise<ShownSide> {
  const whole = await sideOf(file, side, open)?.shown();
  if (whole) return { ...whole, isWhole: true, indexOf: (line) => (lineNumber(line, side) ?? 0) - 1 };
  // All that the hunks hold of the side is one text, so that a secret of several lines is seen whole.
  const own = file.hunks.flatMap((hunk) => hunk.lines).filter((line) => lineNumber(line, side) !== null);
  const shown = await shownLines(pathOn(file, side), own.map(({ text }) => `${text}\n`).join(''), masker);
  const indexes = new Map(own.map((line, index) => [line, index]));
  return { ...shown, isWhole: false, indexOf: (line) => indexes.get(line) ?? -1 };
}

/** A masked line in two forms: `shown` without its blobs, and `full` with them. */
interface LineForms {
  readonly shown: string;
  readonly full: string;
}

/**
 * New text for the changed lines whose blob was edited, so that the edit is shown although the blob is not. `formsOf`
 * is null for a line that is no code, such as a notebook's output.
 */
function showEdits(hunks: readonly Hunk[], formsOf: (line: DiffLine) => LineForms | null): Map<DiffLine, string> {
  const result = new Map<DiffLine, string>();
  const hidesBlob = (line: DiffLine): boolean => hasBlob(formsOf(line)?.shown ?? '');
  const rowsOf = (line: DiffLine): string[] => formsOf(line)?.full.split(INNER_BREAK) ?? [];
  const all = hunks.flatMap(({ lines }) => lines);
  for (const kind of ['added', 'removed'] as const) {
    const own = all.filter((line) => line.kind === kind);
    if (!own.some(hidesBlob)) continue;
    const others = all.filter((line) => line.kind !== kind && line.kind !== 'context').flatMap(rowsOf);
    const known = new Set(others.map((row) => row.trim()));
    const editsAt = editsIn(own.flatMap(rowsOf), others);
    let offset = 0;
    // Each run of changed lines is judged by itself: a few rows of a wrapped blob are no blob.
    for (const { start, end } of runsOf(all.map((line) => Number(line.kind === kind)))) {
      const block = all.slice(start, end);
      const [rows, first] = [block.flatMap(rowsOf), offset];
      offset += rows.length;
      if (!block.some(hidesBlob)) continue;
      const shown = shownRows(rows, known, (index) => editsAt(first + index));
      let next = 0;
      for (const line of block) {
        const { length } = rowsOf(line);
        if (hidesBlob(line)) result.set(line, shown.slice(next, next + length).join(INNER_BREAK));
        next += length;
      }
    }
  }
  for (const { lines } of hunks) {
    if (!lines.some((line) => !hasBlob(result.get(line) ?? LEFT_OUT_LINE))) continue;
    for (const line of lines.filter((each) => each.kind === 'context' && hidesBlob(each)))
      result.set(line, withoutBlobs(rowsOf(line)).join(INNER_BREAK));
  }
  return result;
}

/**
 * The rows without their blobs, but with the few that are new: when a wrapped blob is moved or indented, all its rows
 * change, and an edit is among those few.
 */
function shownRows(rows: readonly string[], known: ReadonlySet<string>, editsAt: ReturnType<typeof editsIn>): string[] {
  const shown = withoutBlobs(rows, editsAt);
  const isWrapped = (index: number): boolean => shown[index] === LEFT_OUT_LINE || shown[index + 1] === LEFT_OUT_LINE;
  const fresh = new Set(rows.flatMap((row, index) => (isWrapped(index) && !known.has(row.trim()) ? [index] : [])));
  const isFew = fresh.size < MIN_WRAPPED_LINES && fresh.size < shown.filter((_, index) => isWrapped(index)).length / 2;
  return shown.map((text, index) => (isFew && fresh.has(index) ? withoutBlobs([rows[index] ?? '']).join('') : text));
}
