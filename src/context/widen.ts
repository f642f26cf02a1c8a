import { LEFT_OUT_LINE } from '../core/blobs.ts';
import { changedLines, contains, hunkRange, type LineRange } from '../core/change.ts';
import { firstIndexWhere, remember } from '../core/collections.ts';
import type { Definition, Outline } from '../syntax/outline.ts';
import { shownChanges } from './excerpts.ts';
import type { FileView } from './file-view.ts';
import { around, clip, lengthOf, lineNumbersIn, mergeRanges, overlapping } from './ranges.ts';
import { isComment, namesUsed, textOf, wordsIn } from './words.ts';

/** A function up to this long is shown whole; of a longer one, the heading and the lines near the change. */
const MAX_WHOLE_FUNCTION = 120;
/** A class or a table is mostly about other things, so only a short one is shown whole. */
const MAX_WHOLE_OTHER = 25;
const MARGIN_IN_LONG_FUNCTION = 15;
const USE_DISTANCE = 150;
const MAX_USES_PER_NAME = 5;
const MAX_USES_PER_EDIT = 10;
const MARGIN_WITHOUT_GRAMMAR = 6;
const CELL_LINES = { before: 120, after: 40 };
const MAX_COMMENT_LINES = 20;
const MAX_HEADING_LINES = 20;
const MAX_IMPORT_LINES = 6;
const WARNING_DISTANCE = 20;
const MAX_WARNING_LINES = 6;
/** A gap of up to this many lines is shown, which costs no more than marking it. */
const MAX_BRIDGED_GAP = 2;

const WARNING =
  /(\/\/|\/\*|^\s*\*|#|--|^\s*;).*(\b(TODO|FIXME|HACK|XXX|WARNING|NOTE|IMPORTANT|SAFETY|CAUTION|DO NOT|MUST|NEVER)\b|\b([Dd]o not|[Dd]on't) (change|edit|remove|reorder)|\bin sync\b)/;
const MAX_WARNING_LENGTH = 300;

type NamesOn = (line: number) => ReadonlySet<string>;

/** The new-side lines that `repo` context shows: the hunks and what is needed to understand them. */
export function widen(view: FileView, lines: readonly string[], outline: Outline | null): LineRange[] {
  const edits = editsOf(view);
  const names = new Map<number, Set<string>>();
  const namesOn: NamesOn = (line) => remember(names, line, () => namesUsed([lines[line - 1] ?? '']));
  const touched = new Map(edits.map((edit) => [edit, [] as Definition[]]));
  for (const definition of outline?.definitions ?? [])
    for (const edit of overlapping(edits, definition)) touched.get(edit)?.push(definition);
  const ranges = [
    ...view.file.hunks.map((hunk) => hunkRange(hunk, 'new')),
    ...[...touched].flatMap(([edit, definitions]) =>
      !outline || (outline.hasLooseCode && definitions.every(({ kind }) => kind !== 'function'))
        ? [grow(edit, MARGIN_WITHOUT_GRAMMAR), ...enclosing(edit, definitions, namesOn)]
        : enclosing(edit, definitions, namesOn),
    ),
    ...warningsNear(edits, lines),
    ...importsUsed(view, lines, outline?.imports ?? []),
  ];
  const wholeFile = { startLine: 1, endLine: lines.length };
  const clipped = ranges.map((range) => clip(range, wholeFile));
  return mergeRanges(clipped, MAX_BRIDGED_GAP);
}

/** The lines of a notebook's cells near a change. Cells share their variables, so the reach is long. */
export function cellsAround(code: FileView): LineRange[] {
  const written = (code.newLines ?? []).flatMap((text, index) => (text === LEFT_OUT_LINE ? [] : [index + 1]));
  const near = shownChanges(code).map(({ place }) => {
    const index = firstIndexWhere(written, (line) => line >= place);
    return {
      startLine: written[Math.max(0, index - CELL_LINES.before)] ?? place,
      endLine: written[Math.min(written.length - 1, index + CELL_LINES.after)] ?? place,
    };
  });
  return mergeRanges(near);
}

/**
 * The edits of a file, as runs of added lines. A plain removal is the empty range between its neighbours, which
 * overlaps any range that holds both.
 */
export function editsOf({ file }: FileView): LineRange[] {
  return file.hunks.flatMap((hunk) => {
    const edits: LineRange[] = [];
    let next = hunkRange(hunk, 'new').startLine;
    let start: number | null = null;
    for (const { kind } of [...hunk.lines, { kind: 'context' }]) {
      if (kind !== 'context') start ??= next;
      else if (start !== null) edits.push({ startLine: start, endLine: next - 1 });
      if (kind === 'context') start = null;
      if (kind !== 'removed') next += 1;
    }
    return edits;
  });
}

/** A definition's doc comment and signature, each cut to a limit. */
export function introOf({ startLine, heading }: Definition): LineRange[] {
  return [
    { startLine, endLine: Math.min(heading.startLine - 1, startLine + MAX_COMMENT_LINES - 1) },
    { startLine: heading.startLine, endLine: Math.min(heading.endLine, heading.startLine + MAX_HEADING_LINES - 1) },
  ];
}

function enclosing(edit: LineRange, touched: readonly Definition[], namesOn: NamesOn): LineRange[] {
  const isShort = ({ kind, heading, endLine }: Definition): boolean =>
    endLine - heading.startLine < (kind === 'function' ? MAX_WHOLE_FUNCTION : MAX_WHOLE_OTHER);
  const innermost = touched.findLast(({ kind, names }) => kind === 'function' && names.length > 0) ?? touched.at(-1);
  return touched.flatMap((definition) => {
    const { heading, endLine } = definition;
    if (isShort(definition)) return [...introOf(definition), { startLine: heading.startLine, endLine }];
    if (definition !== innermost) return [around(heading.startLine, 0)];
    if (definition.kind !== 'function') return introOf(definition);
    const nearby = clip(grow(edit, MARGIN_IN_LONG_FUNCTION), definition);
    return [...introOf(definition), nearby, ...otherUses(edit, definition, namesOn)];
  });
}

/** Where a long function sets or reads the variables of an edit, for those that it uses only a few times. */
function otherUses(edit: LineRange, { heading, endLine }: Definition, namesOn: NamesOn): LineRange[] {
  const reach = clip(grow(edit, USE_DISTANCE), { startLine: heading.startLine, endLine });
  const uses = new Map(
    lineNumbersIn(edit)
      .flatMap((line) => [...namesOn(line)])
      .map((name) => [name, [] as number[]]),
  );
  for (const line of lineNumbersIn(reach).filter((number) => !contains(edit, number))) {
    for (const name of namesOn(line)) uses.get(name)?.push(line);
  }
  const rare = [...uses.values()]
    .filter(({ length }) => length <= MAX_USES_PER_NAME)
    .sort((a, b) => a.length - b.length);
  return rare
    .flat()
    .slice(0, MAX_USES_PER_EDIT)
    .map((line) => around(line, 0));
}

function warningsNear(edits: readonly LineRange[], lines: readonly string[]): LineRange[] {
  return mergeRanges(edits.map((edit) => grow(edit, WARNING_DISTANCE)))
    .flatMap(lineNumbersIn)
    .filter((line) => WARNING.test(lines[line - 1]?.slice(0, MAX_WARNING_LENGTH) ?? ''))
    .map((startLine) => {
      // The range runs to the end of the comment, and takes in the line that it is about.
      let endLine = startLine;
      while (endLine - startLine < MAX_WARNING_LINES && isComment(lines[endLine - 1] ?? '')) endLine += 1;
      return { startLine, endLine };
    });
}

/** The imports that added lines use. Without its import, a project's own `parseInt` reads as the standard one. */
function importsUsed({ file }: FileView, lines: readonly string[], imports: readonly LineRange[]): LineRange[] {
  const used = namesUsed(changedLines(file, 'new').map((line) => line.text));
  const isUsed = (text: string): boolean => wordsIn(text).some((word) => used.has(word));
  return imports.flatMap((range) => {
    if (lengthOf(range) <= MAX_IMPORT_LINES) return isUsed(textOf(lines, range)) ? [range] : [];
    const using = lineNumbersIn(range).filter((line) => isUsed(lines[line - 1] ?? ''));
    return using.length === 0 ? [] : [range.startLine, ...using, range.endLine].map((line) => around(line, 0));
  });
}

function grow({ startLine, endLine }: LineRange, margin: number): LineRange {
  return { startLine: startLine - margin, endLine: endLine + margin };
}
