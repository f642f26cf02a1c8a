import { contains, type LineRange } from '../core/change.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { isDocumentPath } from '../core/path-kinds.ts';
import { estimateTokens, shorten } from '../core/text.ts';
import type { Definition } from '../syntax/outline.ts';
import { linesToShow } from './excerpts.ts';
import type { FileView } from './file-view.ts';
import { formatLine, numberedLines } from './numbered-lines.ts';
import { type IsInPrompt, lineOfRow, withoutShown } from './shown-rows.ts';
import type { SourceFile } from './source-file.ts';

/** The answer to a `read`, which knows how to fit into less room. */
export interface ReadLookupAnswer {
  readonly rows: readonly string[];
  /** As many lines as fit, where to read on, and an outline of the rest. */
  cutTo(maxTokens: number): string[];
}

interface ReadFile {
  readonly path: string;
  readonly lines: readonly string[];
  readonly file: SourceFile | undefined;
  readonly change: FileView | null;
}

interface ReadRequest {
  readonly startLine?: number | null;
  readonly endLine?: number | null;
}

/** A part of a file that its outline names. */
interface Landmark extends LineRange {
  /** The line that says what it is. */
  readonly line: number;
  readonly depth: number;
}

const MAX_LINE_CHARACTERS = 2000;
const MAX_LANDMARK_CHARACTERS = 90;
/** The most of a cut answer's room that goes to the outline. */
const OUTLINE_SHARE = 0.3;

/** Reads a range, however long, without what the prompt shows. `sureTokens` is the room that it gets in any case. */
export async function readRange(
  { path, lines, file, change }: ReadFile,
  request: ReadRequest,
  isInPrompt: IsInPrompt,
  sureTokens: number,
): Promise<ReadLookupAnswer> {
  const startLine = Math.max(1, Math.trunc(request.startLine ?? 1));
  const wantedEnd = request.endLine && request.endLine >= startLine ? Math.trunc(request.endLine) : lines.length;
  const range = { startLine, endLine: Math.min(wantedEnd, lines.length) };
  const isDeleted = change?.file.status === 'deleted';
  const size = `The file ${isDeleted ? 'is deleted. It had' : 'has'} ${lines.length} lines.`;
  const all = change?.file.hunks.length ? asDiff(change, range) : numberedLines(lines, [range], MAX_LINE_CHARACTERS);
  const body = withoutShown(path, all, isInPrompt);
  const rows = [size, ...body];
  // Parsing is worth its time only for an answer that may be cut.
  const landmarks = sumBy(rows, costOf) > sureTokens ? await landmarksOf(path, lines, file) : [];

  /** The rows that fit, and the first line that does not. */
  const beginning = (maxTokens: number): { kept: string[]; next: number } => {
    let used = costOf(size) + costOf(cutMark(lines.length, true));
    const kept = body.filter((row) => {
      used += costOf(row);
      return used <= maxTokens;
    });
    const left = body.slice(kept.length).find((row) => isDeleted || /^\d/.test(row));
    return { kept, next: lineOfRow(left ?? '') ?? range.endLine };
  };
  const cutTo = (maxTokens: number): string[] => {
    const after = (next: number, room: number): string[] =>
      outlineRows(landmarks, lines, { startLine: next, endLine: range.endLine }, room);
    const room = maxTokens * OUTLINE_SHARE;
    const needed = sumBy(after(beginning(maxTokens - room).next, room), costOf);
    const { kept, next } = beginning(maxTokens - needed);
    const outline = after(next, needed);
    return [size, ...kept, cutMark(next, outline.length > 0), ...outline];
  };
  return { rows, cutTo };
}

function cutMark(next: number, hasOutline: boolean): string {
  return `[cut: no room for the rest; read on from line ${next}${hasOutline ? ', or only what you need of these' : ''}]`;
}

function costOf(row: string): number {
  return estimateTokens(`${row}\n`);
}

/** A range of a changed file with its removed lines, which another shard or a verifier sees nowhere else. */
function asDiff(change: FileView, range: LineRange): string[] {
  let place = 1;
  return linesToShow(change, [range]).flatMap((line) => {
    place = change.file.status === 'deleted' ? (line.oldLine ?? place) : (line.newLine ?? place);
    return contains(range, place) ? [formatLine(line, MAX_LINE_CHARACTERS)] : [];
  });
}

/** The landmarks that reach into a range, in order. When not all fit, the outer and then the longer ones stay. */
function outlineRows(all: readonly Landmark[], lines: readonly string[], range: LineRange, room: number): string[] {
  const entries = all
    .filter(({ line, endLine }) => endLine >= range.startLine && line <= range.endLine)
    .map(({ line, startLine, endLine, depth }) => {
      const text = shorten((lines[line - 1] ?? '').trim(), MAX_LANDMARK_CHARACTERS);
      return { line, depth, length: endLine - startLine, row: `[${startLine}-${endLine}] ${text}` };
    })
    .sort((a, b) => a.depth - b.depth || b.length - a.length);
  return thoseThatFit(entries, room, ({ row }) => costOf(row))
    .sort((a, b) => a.line - b.line)
    .map(({ row }) => row);
}

/** A file's definitions; without any, a document's headings, or else the lines that open an indented block. */
async function landmarksOf(path: string, lines: readonly string[], file: SourceFile | undefined): Promise<Landmark[]> {
  const definitions = (await file?.outline())?.definitions ?? [];
  if (definitions.length > 0) return definitionLandmarks(definitions, lines);
  const indent = (index: number): number => (lines[index] ?? '').search(/\S/);
  const isDocument = isDocumentPath(path);
  let isFenced = false;
  const landmarks: Array<{ line: number; startLine: number; endLine: number; depth: number }> = [];
  const open: typeof landmarks = [];
  for (const [index, text] of lines.entries()) {
    if (/^\s*(```|~~~)/.test(text)) isFenced = !isFenced;
    const level = isFenced ? -1 : (/^(#+|=+) /.exec(text)?.[1]?.length ?? -1);
    const depth = isDocument ? level : indent(index);
    if (depth < 0) continue;
    while ((open.at(-1)?.depth ?? -1) >= depth) Object.assign(open.pop() ?? {}, { endLine: index });
    if (!isDocument && indent(index + 1) <= depth) continue;
    const landmark = { line: index + 1, startLine: index + 1, endLine: lines.length, depth };
    landmarks.push(landmark);
    open.push(landmark);
  }
  return landmarks;
}

function definitionLandmarks(definitions: readonly Definition[], lines: readonly string[]): Landmark[] {
  const outer: Definition[] = [];
  return definitions.flatMap((definition) => {
    const { names, heading, startLine, endLine } = definition;
    while ((outer.at(-1)?.endLine ?? Number.POSITIVE_INFINITY) < endLine) outer.pop();
    const depth = outer.length;
    outer.push(definition);
    // A heading may start with annotations, which do not say what it is.
    const named = lines
      .slice(heading.startLine - 1, heading.endLine)
      .findIndex((text) => text.includes(names[0] ?? ''));
    return [{ line: heading.startLine + Math.max(0, named), startLine, endLine, depth }];
  });
}
