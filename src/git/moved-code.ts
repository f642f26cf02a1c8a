import { posix } from 'node:path';
import type { DiffLine, Hunk } from '../core/change.ts';
import { sumBy } from '../core/collections.ts';
import { hasBinaryName } from '../core/path-kinds.ts';
import type { AttributeReader } from './attributes.ts';
import { diffHunks } from './blob-diff.ts';
import { type ChangeLimits, findBulkPaths } from './limits.ts';
import { isRegularFile, type ObjectStore, type TreeEntry } from './object-store.ts';
import { rawLines, saysSomething } from './shared-lines.ts';
import { blobIds, type TreeChange } from './tree-changes.ts';

// Where a branch deletes code and its target moves that code, both lack it at the old place. Yet the target still has
// it, so the deletion is the branch's own.

export interface ComparisonSources {
  readonly store: ObjectStore;
  readonly attributes: AttributeReader;
  readonly limits: ChangeLimits;
}

/** A file at the merge base (`old`), with the edits that the target seems to hold (`new`), and at the head. */
export type SharedChange = TreeChange & { readonly head: TreeEntry | null };

export const MAX_COMPARED_BYTES = 64 * 1024 * 1024;
/** The target's files that are fetched to look for moved code. With more, no deletion is taken as held. */
const MAX_SEARCHED_FILES = 100;
/** Fewer characters in common, such as a `return null;`, are no sign of a move unless they are half of the code. */
const MIN_MOVED_CHARACTERS = 24;
const NO_CONTEXT = ['--unified=0', '--text'];

/**
 * The files of `shared` that lose code which the target may have elsewhere, with that code put back. `rest` is what
 * the target has changed besides.
 */
export async function restoreMovedCode(
  sources: ComparisonSources,
  shared: readonly SharedChange[],
  rest: readonly TreeChange[],
): Promise<TreeChange[]> {
  const { store, limits } = sources;
  const edited = shared.filter(({ old, head }) => old && old.id !== head?.id);
  const places = rest.filter((file) => file.new && file.new.id !== file.old?.id);
  if (edited.length === 0 || places.length === 0) return [];

  const added = places.filter(({ old }) => !old);
  const marks = new Set(added.flatMap((file) => [file.new?.id, posix.basename(file.path)]));
  const isRenamed = (file: TreeChange): boolean =>
    !file.new && (marks.has(file.old?.id) || marks.has(posix.basename(file.path)));
  const texts = await sourceFiles(
    sources,
    edited.filter((file) => !isRenamed(file)),
  );
  const unread = [...edited.filter(isRenamed), ...texts.slice(limits.maxFiles)];
  const restored: TreeChange[] = unread.map((file) => ({ ...file, new: file.old }));

  const cuts = await findCuts(sources, texts.slice(0, limits.maxFiles));
  const gained = cuts.length > 0 ? await gainedLines(sources, places) : null;
  for (const { file, hunks } of cuts) {
    const moved = hunks.filter((hunk) => mayHaveMoved(hunk, gained));
    if (moved.length > 0) restored.push({ ...file, new: await withoutHunks(store, file, moved) });
  }
  return restored;
}

async function sourceFiles<T extends TreeChange>(
  { attributes, limits }: ComparisonSources,
  files: readonly T[],
): Promise<T[]> {
  const texts = files.filter(
    (file) => !hasBinaryName(file.path) && [file.old, file.new].every((entry) => !entry || isRegularFile(entry)),
  );
  const paths = texts.map(({ path }) => path);
  const bulk = paths.length > 0 ? await findBulkPaths(paths, attributes, limits) : new Set();
  return texts.filter(({ path }) => !bulk.has(path));
}

/** The shared hunks that remove more code than they add, unless the head has brought that code back. */
async function findCuts(
  { store, limits }: ComparisonSources,
  files: readonly SharedChange[],
): Promise<Array<{ file: TreeChange; hunks: Hunk[] }>> {
  const pairsOf = (file: SharedChange): TreeChange[] => [file, { ...file, new: file.head }];
  const idsOf = (file: SharedChange): string[] => pairsOf(file).flatMap(blobIds);
  const sizes = await store.obtain(files.flatMap(idsOf));
  const small = files.filter((file) => idsOf(file).every((id) => (sizes.get(id) ?? 0) <= limits.maxFileBytes));
  const diffs = await diffHunks(store, small.flatMap(pairsOf), NO_CONTEXT);
  return small.flatMap((file, index) => {
    const [toShared = [], toHead = []] = diffs.slice(index * 2, index * 2 + 2);
    const goneAtHead = new Set(toHead.flatMap((hunk) => codeIn(hunk, 'removed')));
    const hunks = toShared.filter((hunk) => {
      const removed = codeIn(hunk, 'removed');
      return removed.length > codeIn(hunk, 'added').length && removed.some((line) => goneAtHead.has(line));
    });
    return hunks.length > 0 ? [{ file, hunks }] : [];
  });
}

/** The lines that the changes add, or null if they are too many to read. */
async function gainedLines(sources: ComparisonSources, changes: readonly TreeChange[]): Promise<Set<string> | null> {
  const files = await sourceFiles(sources, changes);
  if (files.length > MAX_SEARCHED_FILES) return null;
  const sizes = await sources.store.obtain(files.flatMap(blobIds));
  if (sumBy([...sizes.values()], (size) => size) > MAX_COMPARED_BYTES) return null;
  const diffs = await diffHunks(sources.store, files, ['--unified=0']);
  return new Set(diffs.flat().flatMap((hunk) => codeIn(hunk, 'added')));
}

function mayHaveMoved(hunk: Hunk, gained: ReadonlySet<string> | null): boolean {
  if (!gained) return codeIn(hunk, 'added').length === 0;
  const removed = [...new Set(codeIn(hunk, 'removed'))];
  const found = sumBy(removed, (line) => (gained.has(line) ? line.length : 0));
  return found >= Math.min(MIN_MOVED_CHARACTERS, sumBy(removed, (line) => line.length) / 2);
}

/** Without indentation, which a move may change. */
function codeIn({ lines }: Hunk, kind: DiffLine['kind']): string[] {
  return lines.filter((line) => line.kind === kind && saysSomething(line.text)).map(({ text }) => text.trim());
}

async function withoutHunks(store: ObjectStore, file: TreeChange, hunks: readonly Hunk[]): Promise<TreeEntry | null> {
  if (!file.old || !file.new) return file.old;
  const blobs = await store.read(blobIds(file));
  const old = rawLines(blobs.get(file.old.id));
  let lines = rawLines(blobs.get(file.new.id));
  for (const { oldStart, oldCount, newStart, newCount } of hunks.toReversed()) {
    const at = newCount === 0 ? newStart : newStart - 1;
    lines = lines.slice(0, at).concat(old.slice(oldStart - 1, oldStart - 1 + oldCount), lines.slice(at + newCount));
  }
  return { mode: file.new.mode, id: await store.write(Buffer.from(lines.join(''), 'latin1')) };
}
