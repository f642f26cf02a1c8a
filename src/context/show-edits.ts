import { editsIn, hasBlob, LEFT_OUT_LINE, MIN_WRAPPED_LINES, runsOf, withoutBlobs } from '../core/blobs.ts';
import type { DiffLine, Hunk } from '../core/change.ts';
import { INNER_BREAK } from '../core/notebook.ts';

/** A line of code as it is shown when its side is seen alone, and with its blobs. Both are masked. */
export interface LineForms {
  readonly shown: string;
  readonly full: string;
}

/**
 * The lines of the hunks that show more once both sides are compared, since an edit inside a blob is someone's work.
 * `formsOf` is null for a line that is no code, such as a notebook's output.
 */
export function showEdits(
  hunks: readonly Hunk[],
  formsOf: (line: DiffLine) => LineForms | null,
): Map<DiffLine, string> {
  const result = new Map<DiffLine, string>();
  const lacksSomething = (line: DiffLine): boolean => hasBlob(formsOf(line)?.shown ?? '');
  const rowsOf = (line: DiffLine): string[] => formsOf(line)?.full.split(INNER_BREAK) ?? [];
  const all = hunks.flatMap(({ lines }) => lines);
  for (const kind of ['added', 'removed'] as const) {
    const own = all.filter((line) => line.kind === kind);
    if (!own.some(lacksSomething)) continue;
    const others = all.filter((line) => line.kind !== kind && line.kind !== 'context').flatMap(rowsOf);
    const known = new Set(others.map((row) => row.trim()));
    const editsAt = editsIn(own.flatMap(rowsOf), others);
    let offset = 0;
    // Each run of changed lines is judged by itself: a few rows of a wrapped blob are no blob.
    for (const { start, end } of runsOf(all.map((line) => Number(line.kind === kind)))) {
      const block = all.slice(start, end);
      const [rows, first] = [block.flatMap(rowsOf), offset];
      offset += rows.length;
      if (!block.some(lacksSomething)) continue;
      const shown = shownRows(rows, known, (index) => editsAt(first + index));
      let next = 0;
      for (const line of block) {
        const { length } = rowsOf(line);
        if (lacksSomething(line)) result.set(line, shown.slice(next, next + length).join(INNER_BREAK));
        next += length;
      }
    }
  }
  for (const { lines } of hunks) {
    if (!lines.some((line) => !hasBlob(result.get(line) ?? LEFT_OUT_LINE))) continue;
    for (const line of lines.filter((each) => each.kind === 'context' && lacksSomething(each)))
      result.set(line, withoutBlobs(rowsOf(line)).join(INNER_BREAK));
  }
  return result;
}

/** When a wrapped blob is moved or indented, all its rows change, and an edit is among the few that are new. */
function shownRows(rows: readonly string[], known: ReadonlySet<string>, editsAt: ReturnType<typeof editsIn>): string[] {
  const shown = withoutBlobs(rows, editsAt);
  const isWrapped = (index: number): boolean => shown[index] === LEFT_OUT_LINE || shown[index + 1] === LEFT_OUT_LINE;
  const fresh = new Set(rows.flatMap((row, index) => (isWrapped(index) && !known.has(row.trim()) ? [index] : [])));
  const isFew = fresh.size < MIN_WRAPPED_LINES && fresh.size < shown.filter((_, index) => isWrapped(index)).length / 2;
  return shown.map((text, index) => (isFew && fresh.has(index) ? withoutBlobs([rows[index] ?? '']).join('') : text));
}
