import { createHash } from 'node:crypto';
import { type ChangedFile, hunkAt, lineNumber, linePosition, type Side } from '../../core/change.ts';
import type { ThreadDraft } from '../forge.ts';
import type { DiffRefs } from './merge-request.ts';

/** GitLab takes a position only if both line numbers, present or absent, equal those of a line in its diff. */
export function positionOf({ file, side, startLine, endLine }: ThreadDraft, refs: DiffRefs): object {
  const range = { start: rangeEnd(file, side, startLine), end: rangeEnd(file, side, endLine) };
  return {
    ...refs,
    position_type: 'text',
    old_path: file.oldPath,
    new_path: file.path,
    ...numbers(file, side, endLine),
    line_range: startLine < endLine ? range : undefined,
  };
}

function numbers(file: ChangedFile, side: Side, line: number): { old_line?: number; new_line?: number } {
  const { oldLine, newLine } = linePosition(file, side, line);
  return { old_line: oldLine ?? undefined, new_line: newLine ?? undefined };
}

function rangeEnd(file: ChangedFile, side: Side, line: number): object {
  const pair = numbers(file, side, line);
  const pathHash = createHash('sha1').update(file.path).digest('hex');
  const oldNumber = pair.old_line ?? otherCounter(file, 'new', line);
  const newNumber = pair.new_line ?? otherCounter(file, 'old', line);
  return { line_code: `${pathHash}_${oldNumber}_${newNumber}`, type: pair.old_line ? 'old' : 'new', ...pair };
}

/** A line code has two numbers even for an added or removed line: where the other side's count stood. */
function otherCounter(file: ChangedFile, side: Side, line: number): number {
  const hunk = hunkAt(file, side, line);
  if (!hunk) return 0;
  const [other, start] = side === 'new' ? (['old', hunk.oldStart] as const) : (['new', hunk.newStart] as const);
  const index = hunk.lines.findIndex((candidate) => lineNumber(candidate, side) === line);
  return start + hunk.lines.slice(0, index).filter((earlier) => lineNumber(earlier, other) !== null).length;
}
