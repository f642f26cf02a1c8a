import { access, chmod, chown, constants, readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { writeWhole } from '../core/file-io.ts';
import { type Finding, linesOf } from '../core/finding.ts';
import { type LineEdit, replaceLines } from './replace-lines.ts';

export type Fixable = Finding & { readonly suggestion: string };
export type Refusal = 'changed' | 'overlaps' | 'encoding' | 'missing' | 'outside' | 'unwritable';

export interface FixResult {
  readonly finding: Fixable;
  readonly outcome: 'applied' | 'declined' | Refusal;
}

export interface FixOptions {
  encodingOf(path: string): string;
  /** Asked only about a suggestion that can be applied. */
  confirm(finding: Fixable): Promise<boolean>;
}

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

/** Keeps its mode and its owner. */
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
