import { isAscii, isUtf8 } from 'node:buffer';
import { access, chmod, chown, constants, readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { writeWhole } from '../core/file-io.ts';
import { type Finding, linesOf } from '../core/finding.ts';
import { decodeText, encodingIn } from '../core/text.ts';
import { suggestionDiff } from '../report/suggestion-diff.ts';

export type Fixable = Finding & { readonly suggestion: string };
export type Refusal = 'changed' | 'overlaps' | 'encoding' | 'missing' | 'outside' | 'unwritable';

export interface FixResult {
  readonly finding: Fixable;
  readonly outcome: 'applied' | 'declined' | Refusal;
}

interface FixOptions {
  encodingOf(path: string): string;
  /** Asks whether to apply a suggestion. It is called only for those that can be applied. */
  confirm(finding: Fixable): Promise<boolean>;
}

interface LineEdit {
  readonly startLine: number;
  /** The reviewed text, which the lines must still have. */
  readonly quote: string;
  readonly suggestion: string;
}

/** A line's bytes, one to a character, so that those we do not replace are written back as they were read. */
interface RawLine {
  readonly raw: string;
  readonly ending: string;
}

const UTF8_BOM = '\xef\xbb\xbf';

export function isFixable<Item extends Finding>(finding: Item): finding is Item & Fixable {
  return finding.suggestion !== null && finding.side === 'new';
}

/** Applies each suggestion to the work tree at `root` as soon as it is confirmed, in the order given. */
export async function applySuggestions(
  findings: readonly Fixable[],
  root: string,
  options: FixOptions,
): Promise<FixResult[]> {
  const realRoot = await realpath(root);
  const results: FixResult[] = [];
  for (const finding of findings) {
    const earlier = results.filter((it) => it.outcome === 'applied' && it.finding.path === finding.path);
    const edit = editAfter(
      earlier.map((it) => it.finding),
      finding,
    );
    results.push({ finding, outcome: edit ? await apply(finding, edit, realRoot, options) : 'overlaps' });
  }
  return results;
}

/** Follows the lines to where the suggestions applied so far have moved them; null if one of those took them. */
function editAfter(applied: readonly Fixable[], { startLine, endLine, quote, suggestion }: Fixable): LineEdit | null {
  if (applied.some((other) => other.startLine <= endLine && startLine <= other.endLine)) return null;
  const shift = applied
    .filter((other) => other.endLine < startLine)
    .reduce((sum, other) => sum + linesOf(other.suggestion).length - (other.endLine - other.startLine + 1), 0);
  return { startLine: startLine + shift, quote, suggestion };
}

async function apply(
  finding: Fixable,
  edit: LineEdit,
  root: string,
  options: FixOptions,
): Promise<FixResult['outcome']> {
  if (finding.path.split(/[\\/]/).some((name) => /^(\.\.|\.git|)$/i.test(name))) return 'outside';
  const path = join(root, finding.path);
  const encoding = options.encodingOf(finding.path);
  const trial = await editedContent(path, edit, encoding);
  if (typeof trial === 'string') return trial;
  if (!(await options.confirm(finding))) return 'declined';
  // The file may have been saved while the question was on the screen.
  const content = await editedContent(path, edit, encoding);
  if (typeof content === 'string') return content;
  try {
    await replaceFile(path, content);
    return 'applied';
  } catch {
    return 'unwritable';
  }
}

async function editedContent(path: string, edit: LineEdit, encoding: string): Promise<Buffer | Refusal> {
  const real = await realpath(path).catch(() => null);
  if (real !== null && real !== path) return 'outside';
  const file = await readFile(path).catch(() => null);
  return file ? replaceLines(file, edit, encoding) : 'missing';
}

/** Replaces a file's content, keeping its mode and its owner. */
async function replaceFile(path: string, content: Buffer): Promise<void> {
  await access(path, constants.W_OK);
  const { mode, uid, gid } = await stat(path);
  await writeWhole(path, content, {
    mode,
    async prepare(copy): Promise<void> {
      // Only root, as in a container over a mounted checkout, can and must hand the file back to its owner.
      await chown(copy, uid, gid).catch(() => {});
      await chmod(copy, mode);
    },
  });
}

/** The file after the edit, or why it cannot be made. */
function replaceLines(file: Buffer, edit: LineEdit, declared: string): Buffer | 'changed' | 'encoding' {
  const encoding = encodingIn(file, declared);
  if (!encoding.startsWith('utf-16')) return replaceInBytes(file, edit, encoding);
  // UTF-16 is edited as UTF-8, its byte-order mark included, and only if it comes back from that byte for byte.
  const toUtf16 = (utf8: Buffer): Buffer => {
    const bytes = Buffer.from(utf8.toString(), 'utf16le');
    return encoding === 'utf-16be' ? bytes.swap16() : bytes;
  };
  const utf8 = Buffer.from(new TextDecoder(encoding, { ignoreBOM: true }).decode(file));
  if (!toUtf16(utf8).equals(file)) return 'encoding';
  const edited = replaceInBytes(utf8, edit, 'utf-8');
  return typeof edited === 'string' ? edited : toUtf16(edited);
}

/** Edits a file in an encoding that extends ASCII, where line endings can be found without decoding. */
function replaceInBytes(file: Buffer, edit: LineEdit, encoding: string): Buffer | 'changed' | 'encoding' {
  const content = file.toString('latin1');
  const bom = content.startsWith(UTF8_BOM) ? UTF8_BOM : '';
  const lines = rawLines(content.slice(bom.length));
  const start = edit.startLine - 1;
  const isAtStart = (texts: readonly string[]): boolean =>
    texts.every((text, index) => {
      const line = lines[start + index];
      return line !== undefined && decodeText(Buffer.from(line.raw, 'latin1'), encoding) === text;
    });
  const quoted = edit.quote.split(/\r?\n/);
  const suggested = linesOf(edit.suggestion);
  // A suggestion that only adds lines leaves its quote in place, and must not be applied a second time.
  if (!isAtStart(quoted) || (suggested.length > quoted.length && isAtStart(suggested))) return 'changed';

  const takesAnyText = new TextDecoder(encoding).encoding === 'utf-8' && isUtf8(file);
  const ending = lines[start]?.ending || lines[0]?.ending || '\n';
  const old = lines.slice(start, start + quoted.length);
  const replacement: RawLine[] = [];
  for (const { sign, text } of suggestionDiff(edit.quote, edit.suggestion)) {
    if (sign === '-') old.shift();
    else if (sign === ' ') replacement.push(...old.splice(0, 1));
    else if (takesAnyText || isAscii(Buffer.from(text)))
      replacement.push({ raw: Buffer.from(text).toString('latin1'), ending });
    else return 'encoding';
  }

  const edited = lines.toSpliced(start, quoted.length, ...replacement);
  const unterminated = content.endsWith('\n') ? -1 : edited.length - 1;
  const joined = edited.map((line, index) => line.raw + (index === unterminated ? '' : line.ending || ending)).join('');
  return Buffer.from(bom + joined, 'latin1');
}

function rawLines(content: string): RawLine[] {
  return (content.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => {
    const raw = line.replace(/\r?\n$/, '');
    return { raw, ending: line.slice(raw.length) };
  });
}
