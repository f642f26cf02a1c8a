import { encodingOf } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { LEFT_OUT_LINE, withoutBlobs } from '../core/blobs.ts';
import { remember } from '../core/collections.ts';
import { type CellText, codeOf, INNER_BREAK, isNotebook, type Notebook, readNotebook } from '../core/notebook.ts';
import { once } from '../core/once.ts';
import type { Notice } from '../core/report.ts';
import { decodeFile, sha256, splitLines } from '../core/text.ts';
import { timeAllowance } from '../core/time-limits.ts';
import type { Masker } from '../secrets/masker.ts';
import { type Outline, outlineOf } from '../syntax/outline.ts';
import type { OutlineThread } from '../syntax/outline-thread.ts';
import { moduleKeysIn } from './words.ts';

/** One version of a text file. It is masked and parsed when first needed, and only once. */
export interface SourceFile {
  readonly path: string;
  /** The text before masking: only to choose which files are worth masking, never to show. */
  unmaskedText(): string;
  /** The file's words as module keys. They are unmasked, so never show them. */
  moduleKeys(): Promise<ReadonlySet<string>>;
  shown(): Promise<ShownLines>;
  /** The masked lines, as models read them. */
  lines(): Promise<readonly string[]>;
  outline(): Promise<Outline | null>;
  /** Whether the file is known to have no syntax error. The outline cannot tell if masking changed the text. */
  parsesCleanly(): Promise<boolean>;
}

export type OpenFile = (path: string, bytes: Uint8Array) => SourceFile;

/** Opens files. The same path and content give the same `SourceFile`, from the diff or from a look-up. */
export function fileOpener(
  settings: Settings,
  masker: Masker,
  signal: AbortSignal,
  notify: (notice: Notice) => void,
  thread: OutlineThread | null = null,
): OpenFile {
  const inTime = timeAllowance(settings.timeout, signal);
  async function parse(path: string, text: string): Promise<Outline | null> {
    const parsed = await inTime(async () => ({
      outline: await (thread ? thread.outlineOf(path, text) : outlineOf(path, text)),
    }));
    if (!parsed) notify({ kind: 'parsing-stopped', detail: '' });
    return parsed?.outline ?? null;
  }

  const opened = new Map<string, SourceFile>();
  return (path, bytes) =>
    remember(opened, sha256(path, bytes), () => {
      const unmaskedText = (): string => decodeFile(bytes, encodingOf(settings, path));
      const shown = once(() => shownLines(path, unmaskedText(), masker));
      const lines = async (): Promise<readonly string[]> => (await shown()).code;
      const masked = async (): Promise<string> => `${(await lines()).join('\n')}\n`;
      const outline = once(async () => parse(path, await masked()));
      return {
        path,
        unmaskedText,
        moduleKeys: once(async () => moduleKeysIn(unmaskedText())),
        shown,
        lines,
        outline,
        parsesCleanly: async () =>
          (await masked()) === `${splitLines(unmaskedText()).join('\n')}\n` &&
          (await outline())?.hasSyntaxErrors === false,
      };
    });
}

/** A text as it may leave the machine: masked, without blobs or a notebook's outputs, and with the same line numbers. */
export interface ShownLines {
  /** The lines as the file spells them, which is how findings quote them. */
  readonly lines: readonly string[];
  /** The lines as models read them. Only a notebook's differ: its cells lose their JSON quoting. */
  readonly code: readonly string[];
  /** The code with its blobs, for comparing two versions. A notebook has none on the lines outside its cells' source. */
  readonly full: ReadonlyArray<string | undefined>;
  /** For a notebook, the indexes of the lines that hold outputs or attachments. */
  readonly outputs?: ReadonlySet<number>;
}

export async function shownLines(path: string, text: string, masker: Masker): Promise<ShownLines> {
  if (isNotebook(path, text)) return shownNotebook(path, splitLines(text), masker);
  const full = splitLines(await masker.maskFile(path, text));
  const lines = withoutBlobs(full);
  return { lines, code: lines, full };
}

async function shownNotebook(path: string, raw: readonly string[], masker: Masker): Promise<ShownLines> {
  const notebook = readNotebook(raw);
  const sources = [...notebook.sources].map(([index, texts]) => ({ index, texts, code: codeOf(texts) }));
  // The cells are masked as one file in their language, so that a secret of several lines is seen whole.
  const script = sources.map(({ code }) => code.replaceAll(INNER_BREAK, '\n')).join('\n');
  const rows = (await masker.maskFile(path + notebook.extension, script)).split('\n');
  const shown = withoutBlobs(rows);

  const lines = raw.map(() => LEFT_OUT_LINE);
  const code = [...lines];
  const full = raw.map((): string | undefined => undefined);
  for (const [index, cell] of notebook.openings) code[index] = cellMark(notebook, cell);
  let next = 0;
  for (const { index, texts, code: plain } of sources) {
    const count = plain.split(INNER_BREAK).length;
    const masked = shown.slice(next, next + count).join(INNER_BREAK);
    full[index] = rows.slice(next, next + count).join(INNER_BREAK);
    next += count;
    code[index] = masked;
    lines[index] = asInFile(raw[index] ?? '', texts, masked === plain ? null : masked);
  }
  return { lines, code, full, outputs: notebook.outputs };
}

/** The line that starts a cell, as Jupytext, Spyder and VS Code write it in a script. */
function cellMark({ cellTypes }: Notebook, cell: number): string {
  const type = cellTypes[cell];
  return type === 'markdown' || type === 'raw' ? `# %% [${type}]` : '# %%';
}

/** Whether the line holds one string of source and nothing else, so that it can be quoted and replaced whole. */
export function isPlainSource(line: string, [text, ...others]: readonly CellText[]): boolean {
  if (!text || others.length > 0) return false;
  return /^\s*(?:"source": ?\[?)?$/.test(line.slice(0, text.start)) && /^\]?,?\s*$/.test(line.slice(text.end));
}

/** A line of source in the file's own spelling. `masked` is its code, if masking changed that. */
function asInFile(line: string, texts: readonly CellText[], masked: string | null): string {
  const [first] = texts;
  if (masked === LEFT_OUT_LINE || !first) return LEFT_OUT_LINE;
  const string = (ending: string): string =>
    JSON.stringify((masked ?? codeOf(texts)).replaceAll(INNER_BREAK, '\n') + ending);
  if (!isPlainSource(line, texts)) return `${LEFT_OUT_LINE}${string('')}`;
  if (masked === null) return line;
  return line.slice(0, first.start) + string(first.text.endsWith('\n') ? '\n' : '') + line.slice(first.end);
}
