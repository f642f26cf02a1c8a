import * as z from 'zod';
import { remember } from './collections.ts';
import { isNotebookPath } from './path-kinds.ts';
import { parseJson } from './text.ts';

/** The part of a cell's source that one line of a Jupyter notebook holds. */
export interface CellText {
  /** The cell's index, from 0. */
  readonly cell: number;
  /** The decoded text, with any line ending. Jupyter writes one line of code to a string; other tools, a cell. */
  readonly text: string;
  /** Where its JSON string stands in the line. */
  readonly start: number;
  readonly end: number;
}

export interface Notebook {
  /** The cells' source, by line index. All other lines are outputs, attachments, metadata or punctuation. */
  readonly sources: ReadonlyMap<number, readonly CellText[]>;
  /** The line at which each cell starts: that of its type or its source, whichever is first. */
  readonly openings: ReadonlyMap<number, number>;
  /** The lines that hold something of an output or an attachment. */
  readonly outputs: ReadonlySet<number>;
  /** The lines that may be source or output, in a part of a notebook that does not show its format. */
  readonly unclear: ReadonlySet<number>;
  /** `code`, `markdown` or `raw`, by cell, where known. */
  readonly cellTypes: readonly (string | undefined)[];
  /** The extension of a file in the kernel's language, such as `.py`. */
  readonly extension: string;
  readonly isValid: boolean;
}

const CELLS = z.array(z.object({ cell_type: z.string().optional().catch(undefined) }));
const NOTEBOOK = z.object({
  cells: CELLS.optional(),
  /** Format 3 keeps its cells in worksheets. */
  worksheets: z.array(z.object({ cells: CELLS })).optional(),
  metadata: z
    .object({ language_info: z.object({ file_extension: z.string().regex(/^\.\w+$/) }) })
    .optional()
    .catch(undefined),
});

/** The keys that lead to a cell's source; `input` is format 3's. */
const SOURCE_KEYS = /^(?:worksheets\/)?cells\/(?:source|input)$/;
const OPENING_KEYS = /^(?:worksheets\/)?cells\/(?:cell_type|source|input)$/;
const MAX_SOURCE_DEPTH = 7;
const PICTURE_KEY = /^\s{0,40}"(?:image\/(?:png|jpeg|gif|webp)|application\/pdf)": ?(?=")/;
const MIN_PICTURE_CHARACTERS = 1000;

/** Whether a file starts as notebooks do. Much other JSON does too. */
export function startsLikeNotebook(text: string): boolean {
  return /^\s*\{\s*"(?:cells|metadata|nbformat|nbformat_minor|worksheets)"\s*:/.test(text);
}

/** Whether a file is a notebook: by its name, or else by its content, which a merge may have broken. */
export function isNotebook(path: string, text: string): boolean {
  if (isNotebookPath(path)) return true;
  if (!startsLikeNotebook(text) || !/"nbformat"\s*:\s*\d/.test(text) || !text.includes('"cell_type"')) return false;
  return /^<{7} /m.test(text) || readNotebook(text.split('\n')).isValid;
}

/** Finds the cells' source among the lines of a notebook, or among some consecutive ones, such as a hunk's. */
export function readNotebook(fileLines: readonly string[]): Notebook {
  const lines = fileLines.map(withoutPicture);
  const { data } = NOTEBOOK.safeParse(parseJson(lines.join('\n')));
  const cells = data?.cells ?? data?.worksheets?.flatMap((sheet) => sheet.cells);
  return {
    ...(cells ? byStructure(lines) : byLayout(lines)),
    cellTypes: cells?.map((cell) => cell.cell_type) ?? [],
    extension: data?.metadata?.language_info.file_extension ?? '.py',
    isValid: cells !== undefined,
  };
}

/** Empties a picture's string. Pictures are most of a notebook's bytes, and not worth parsing or searching. */
function withoutPicture(line: string): string {
  const key = line.length > MIN_PICTURE_CHARACTERS ? PICTURE_KEY.exec(line)?.[0] : undefined;
  return key ? `${key}""${line.slice(endOfString(line, key.length))}` : line;
}

type CellLines = Pick<Notebook, 'sources' | 'openings' | 'outputs' | 'unclear'>;

/** Finds cells by walking valid JSON. A parser that keeps positions would build a tree of up to 50 MB of outputs. */
function byStructure(lines: readonly string[]): CellLines {
  const sources = new Map<number, CellText[]>();
  const openings = new Map<number, number>();
  const outputs = new Set<number>();
  /** For each open bracket: the current key of an object, or null in an array. */
  const keys: Array<string | null> = [];
  const keyPath = (): string => (keys.length > MAX_SOURCE_DEPTH ? '' : keys.filter((key) => key !== null).join('/'));
  let expectsKey = false;
  let cell = -1;
  let opened = -1;
  for (const [index, line] of lines.entries()) {
    for (let at = 0; at < line.length; at++) {
      const sign = line[at];
      if (sign === '{' && keys.at(-1) === null && keys.at(-2) === 'cells' && keys.length <= 4) cell++;
      if (sign === '{' || sign === '[') keys.push(sign === '{' ? '' : null);
      if (sign === '}' || sign === ']') keys.pop();
      if (sign === '{' || sign === '[' || sign === ',') expectsKey = keys.at(-1) !== null;
      if (sign !== '"') continue;
      const [start, end] = [at, endOfString(line, at)];
      at = end - 1;
      if (expectsKey) keys[keys.length - 1] = String(parseJson(line.slice(start, end))).replaceAll('/', ' ');
      const isOpening = expectsKey && cell > opened && OPENING_KEYS.test(keyPath());
      if (isOpening) openings.set(index, cell);
      if (isOpening) opened = cell;
      if (!expectsKey && SOURCE_KEYS.test(keyPath())) {
        remember(sources, index, () => []).push({
          cell,
          text: String(parseJson(line.slice(start, end))),
          start,
          end,
        });
      }
      if (!expectsKey && keys.slice(0, MAX_SOURCE_DEPTH).some(isOutputKey)) outputs.add(index);
      expectsKey = false;
    }
  }
  return { sources, openings, outputs, unclear: new Set() };
}

function isOutputKey(key: string | null): boolean {
  return key === 'outputs' || key === 'attachments';
}

function endOfString(line: string, start: number): number {
  for (let at = line.indexOf('"', start + 1); at >= 0; at = line.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (line[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return line.length;
}

/** The indentation of a cell's keys, and of the lines of its source. Outputs and attachments lie deeper. */
interface Layout {
  readonly keys: number;
  readonly lines: number;
}

/** The widths of one level: some editors write four spaces, Colab two and Jupyter one. */
const LEVELS = [4, 2, 1];
/** The depth of a cell's keys. Formats 2 and 3 keep cells in worksheets, and were written with one space or four. */
const DEPTH = { format4: 3, format3: 5 };
const CELL_KEY = {
  format4: /^\s*"(?:source|cell_type|execution_count|outputs)":/,
  format3: /^\s*"(?:(?:input|source|outputs)": ?["[]|cell_type":|prompt_number":|language": "\w+",)/,
};
const OUTPUT_KEY = /^\s*"(?:output_type|text|traceback|name|data)":/;
const BARE_STRING = /^\s*"(?![^"]*":).*",?\s*$/;

/** Finds the cells by their indentation, in a part of a notebook or in one that a merge has broken. */
function byLayout(lines: readonly string[]): CellLines {
  const sources = new Map<number, CellText[]>();
  const openings = new Map<number, number>();
  const indents = lines.map((line) => line.length - line.trimStart().length);
  const layout = layoutOf(lines, indents);
  const linesWhere = (holds: (indent: number, line: string) => boolean): Set<number> =>
    new Set(lines.flatMap((line, index) => (holds(indents[index] ?? 0, line) ? [index] : [])));
  if (!layout) {
    // Format 3 has its source exactly as deep as format 4 has printed text.
    const isOutput = (level: number): boolean =>
      linesWhere((indent, line) => indent === DEPTH.format3 * level && OUTPUT_KEY.test(line)).size > 0;
    const depths = [4, 1].filter((level) => !isOutput(level)).map((level) => (DEPTH.format3 + 1) * level);
    const unclear = linesWhere((indent, line) => depths.includes(indent) && BARE_STRING.test(line));
    return { sources, openings, outputs: new Set(), unclear };
  }
  let cell = 0;
  for (const [index, line] of lines.entries()) {
    const key = indents[index] === layout.keys ? /^\s*"(?:source|input)": */.exec(line)?.[0] : undefined;
    if (key) openings.set(index, ++cell);
    const start = key?.length ?? layout.lines;
    if (line[start] !== '"' || (!key && indents[index] !== start)) continue;
    const end = endOfString(line, start);
    const text = /^,?\s*$/.test(line.slice(end)) ? parseJson(line.slice(start, end)) : undefined;
    if (typeof text === 'string') sources.set(index, [{ cell, text, start, end }]);
  }
  return { sources, openings, outputs: linesWhere((indent) => indent > layout.lines), unclear: new Set() };
}

function layoutOf(lines: readonly string[], indents: readonly number[]): Layout | null {
  const levels = LEVELS.filter((level) =>
    lines.every((line, index) => !/^\s/.test(line) || (indents[index] ?? 0) % level === 0),
  );
  const shows = (indent: number, holds: (line: string) => boolean): boolean =>
    lines.some((line, index) => indents[index] === indent && holds(line));
  const byKeys = (format: keyof typeof DEPTH, among: readonly number[]): Layout | null => {
    const level = among.find((each) => shows(DEPTH[format] * each, (line) => CELL_KEY[format].test(line)));
    return level ? { keys: DEPTH[format] * level, lines: (DEPTH[format] + 1) * level } : null;
  };
  // Deeper in a narrower layout there are strings too, but they are no lines of text.
  const level = levels.find((each) =>
    shows((DEPTH.format4 + 1) * each, (line) => (each === 1 ? /",?$/ : /\\n",?$/).test(line.slice(-4))),
  );
  const format3Levels = levels.filter((each) => each !== 2);
  const byText = level ? { keys: DEPTH.format4 * level, lines: (DEPTH.format4 + 1) * level } : null;
  return byKeys('format4', levels) ?? byKeys('format3', format3Levels) ?? byText;
}

/** Separates lines of code that share one line of their file. */
export const INNER_BREAK = '\r';

/** The code that one line of the file holds. Where it holds several cells, a `# %%` line parts them. */
export function codeOf(texts: readonly CellText[]): string {
  return texts
    .map(({ cell, text }, index) => (index > 0 && cell !== texts[index - 1]?.cell ? `\n# %%\n${text}` : text))
    .join('')
    .replace(/\r?\n$/, '')
    .replace(/\r?\n/g, INNER_BREAK);
}

/** The same lines, with each cell's source as plain code, and without pictures. */
export function withCellsDecoded(lines: readonly string[]): string[] {
  const { sources } = readNotebook(lines);
  return lines.map((line, index) => {
    const texts = sources.get(index);
    return texts ? codeOf(texts) : withoutPicture(line);
  });
}
