import type { LineRange } from '../core/change.ts';
import { firstIndexWhere } from '../core/collections.ts';

export function around(line: number, margin: number): LineRange {
  return { startLine: line - margin, endLine: line + margin };
}

export function lengthOf(range: LineRange): number {
  return range.endLine - range.startLine + 1;
}

export function clip(range: LineRange, bounds: LineRange): LineRange {
  return { startLine: Math.max(range.startLine, bounds.startLine), endLine: Math.min(range.endLine, bounds.endLine) };
}

export function lineNumbersIn(range: LineRange): number[] {
  return Array.from({ length: Math.max(0, lengthOf(range)) }, (_, index) => range.startLine + index);
}

/** The ranges that overlap `range`. They must be sorted and disjoint, as `mergeRanges` leaves them. */
export function overlapping<Item extends LineRange>(sorted: readonly Item[], range: LineRange): Item[] {
  return sorted.slice(
    firstIndexWhere(sorted, ({ endLine }) => endLine >= range.startLine),
    firstIndexWhere(sorted, ({ startLine }) => startLine > range.endLine),
  );
}

export function holdsLine(sorted: readonly LineRange[], line: number): boolean {
  return overlapping(sorted, around(line, 0)).length > 0;
}

/** Sorts ranges, drops empty ones, and joins those with at most `maxGap` lines between them. */
export function mergeRanges(ranges: readonly LineRange[], maxGap = 0): LineRange[] {
  const merged: Array<{ startLine: number; endLine: number }> = [];
  for (const { startLine, endLine } of ranges.toSorted((a, b) => a.startLine - b.startLine)) {
    const last = merged.at(-1);
    if (endLine < startLine) continue;
    if (last && startLine <= last.endLine + maxGap + 1) last.endLine = Math.max(last.endLine, endLine);
    else merged.push({ startLine, endLine });
  }
  return merged;
}
