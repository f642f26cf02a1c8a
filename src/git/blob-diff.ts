import type { DiffLine, Hunk } from '../core/change.ts';
import { splitLines } from '../core/text.ts';
import { type ObjectStore, SUBMODULE_MODE } from './object-store.ts';
import type { TreeChange } from './tree-changes.ts';

const HUNK_HEADER = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const KINDS: Readonly<Record<string, DiffLine['kind']>> = { '+': 'added', '-': 'removed', ' ': 'context' };

/** Added and removed lines of each change, or null where a side is binary. */
export async function countLines(store: ObjectStore, changes: readonly TreeChange[]): Promise<Array<number | null>> {
  const counts: Array<number | null> = changes.map(() => 0);
  for (const line of splitLines(await diffByIndex(store, changes, ['--numstat']))) {
    const [added, removed, index] = line.split('\t');
    counts[Number(index)] = added === '-' ? null : Number(added) + Number(removed);
  }
  return counts;
}

export async function diffHunks(
  store: ObjectStore,
  changes: readonly TreeChange[],
  flags: readonly string[] = ['--unified=3'],
): Promise<Hunk[][]> {
  const hunks: Hunk[][] = changes.map(() => []);
  const lines = splitLines(await diffByIndex(store, changes, flags));
  let index = 0;
  for (let at = 0; at < lines.length; ) {
    index = Number(/^diff --git a\/(\d+) /.exec(lines[at] ?? '')?.[1] ?? index);
    const { hunk, end } = readHunk(lines, at);
    if (hunk) hunks[index]?.push(hunk);
    at = Math.max(end, at + 1);
  }
  return hunks;
}

/**
 * Has git compare the two sides of each change. The blobs go into two flat trees under their index in the list, so
 * one process serves them all, and paths, modes and attributes play no part.
 */
async function diffByIndex(
  store: ObjectStore,
  changes: readonly TreeChange[],
  flags: readonly string[],
): Promise<string> {
  if (changes.length === 0) return '';
  const listing = (side: 'old' | 'new'): string =>
    changes
      .map(({ [side]: entry }, index) =>
        entry && entry.mode !== SUBMODULE_MODE ? `100644 blob ${entry.id}\t${index}\n` : '',
      )
      .join('');
  const trees = await store.git.text(['mktree', '--batch'], { input: `${listing('old')}\n${listing('new')}\n` });
  return (await store.git.run(['diff-tree', '--no-renames', ...flags, ...trees.split('\n')])).toString();
}

/** Reads the hunk that starts at `lines[start]`, up to `end`; null if its lines do not add up to its header. */
export function readHunk(lines: readonly string[], start: number): { hunk: Hunk | null; end: number } {
  const header = readHunkHeader(lines[start] ?? '');
  if (!header) return { hunk: null, end: start };
  const { oldStart, oldCount, newStart, newCount } = header;
  const body: DiffLine[] = [];
  let [oldSeen, newSeen, end] = [0, 0, start + 1];
  for (; oldSeen < oldCount || newSeen < newCount || lines[end]?.startsWith('\\'); end++) {
    const line = lines[end];
    if (line?.startsWith('\\')) continue;
    // Editors and mail programs strip the lone space of an empty context line.
    const kind = line === undefined ? undefined : KINDS[line[0] ?? ' '];
    if (line === undefined || kind === undefined) return { hunk: null, end };
    const oldLine = kind === 'added' ? null : oldStart + oldSeen++;
    const newLine = kind === 'removed' ? null : newStart + newSeen++;
    if (oldSeen > oldCount || newSeen > newCount) return { hunk: null, end };
    body.push({ kind, text: line.slice(1), oldLine, newLine });
  }
  return { hunk: { ...header, lines: body.map(withoutByteOrderMark) }, end };
}

export function readHunkHeader(line: string): Omit<Hunk, 'lines'> | null {
  const header = HUNK_HEADER.exec(line);
  if (!header) return null;
  const [oldStart = 0, oldCount = 0, newStart = 0, newCount = 0] = header.slice(1).map((value) => Number(value ?? 1));
  return { oldStart, oldCount, newStart, newCount };
}

/** Drops a byte-order mark, so that a first line reads the same in a hunk as in the decoded file. */
function withoutByteOrderMark(line: DiffLine): DiffLine {
  const isFirst = line.oldLine === 1 || line.newLine === 1;
  return isFirst && line.text.startsWith('\uFEFF') ? { ...line, text: line.text.slice(1) } : line;
}
