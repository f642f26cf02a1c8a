import type { Hunk } from '../../core/change.ts';
import { holdsCode } from '../../core/file-content.ts';
import { diffHunks } from '../../git/blob-diff.ts';
import type { ObjectStore } from '../../git/object-store.ts';
import { blobIds, type TreeChange } from '../../git/tree-changes.ts';

/** One run of changed lines, without their text. On a side with no lines, the start is the line before. */
interface Edit extends Omit<Hunk, 'lines'> {
  /** For each added line, whether it holds code that can be wrong. */
  readonly addsCode: readonly boolean[];
  readonly removesCode: boolean;
  readonly endsBlank: boolean;
}

/** A file's edits, or null if it is too large to follow. */
export type EditsOf = (file: TreeChange) => readonly Edit[] | null;

/** A line of a pull request. Where it only removed code, the gap stands in: 7.5 lies between lines 7 and 8. */
interface OwnedLine {
  /** Where it is in the version of the file that the trace has reached. */
  readonly position: number;
  /** Its number at the merge. */
  readonly line: number;
  readonly isCode: boolean;
}

const GAP = 0.5;
const BLOBS_A_REQUEST = 20_000;
const FILES_A_DIFF = 400;

export async function obtainBlobs(store: ObjectStore, ids: readonly string[]): Promise<Map<string, number>> {
  const distinct = [...new Set(ids)];
  const sizes = new Map<string, number>();
  for (let at = 0; at < distinct.length; at += BLOBS_A_REQUEST) {
    for (const [id, size] of await store.obtain(distinct.slice(at, at + BLOBS_A_REQUEST))) sizes.set(id, size);
  }
  return sizes;
}

/** Diffs the files. White space is ignored, so that lines are followed through re-indenting and new line endings. */
export async function readEdits(store: ObjectStore, files: readonly TreeChange[], maxBytes: number): Promise<EditsOf> {
  const key = (file: TreeChange): string => `${file.old?.id} ${file.new?.id}`;
  const isEdited = (file: TreeChange): boolean => file.old?.id !== file.new?.id;
  const distinct = [...new Map(files.filter(isEdited).map((file) => [key(file), file])).values()];
  const sizes = await obtainBlobs(store, distinct.flatMap(blobIds));
  const small = distinct.filter((file) => blobIds(file).every((id) => (sizes.get(id) ?? 0) <= maxBytes));
  const edits = new Map<string, Edit[]>();
  for (let at = 0; at < small.length; at += FILES_A_DIFF) {
    const batch = small.slice(at, at + FILES_A_DIFF);
    const hunks = await diffHunks(store, batch, ['--unified=0', '--ignore-all-space']);
    for (const [index, file] of batch.entries()) edits.set(key(file), (hunks[index] ?? []).map(toEdit));
  }
  return (file) => (isEdited(file) ? (edits.get(key(file)) ?? null) : []);
}

function toEdit({ lines, ...range }: Hunk): Edit {
  return {
    ...range,
    addsCode: lines.filter(({ kind }) => kind === 'added').map(({ text }) => holdsCode(text)),
    removesCode: lines.some(({ kind, text }) => kind === 'removed' && holdsCode(text)),
    endsBlank: lines.at(-1)?.text.trim() === '',
  };
}

export function linesAdded(edits: readonly Edit[]): OwnedLine[] {
  return edits.flatMap(({ newStart, newCount, addsCode, removesCode }) => {
    if (newCount === 0)
      return removesCode ? [{ position: newStart + GAP, line: Math.max(newStart, 1), isCode: true }] : [];
    return addsCode.map((isCode, offset) => ({ position: newStart + offset, line: newStart + offset, isCode }));
  });
}

/** The lines that survive the edits, at their new positions. One that is rewritten belongs to whoever rewrote it. */
export function carry(owned: readonly OwnedLine[], edits: readonly Edit[]): OwnedLine[] {
  return owned
    .filter(({ position }) => !edits.some((edit) => covers(edit, position)))
    .map((line) => ({ ...line, position: shifted(line.position, edits) }));
}

/** The lines of code that the edits rewrite, remove or put new code in front of, numbered as at the merge. */
export function linesTouched(owned: readonly OwnedLine[], edits: readonly Edit[]): number[] {
  const byPosition = new Map(owned.map((line) => [line.position, line]));
  const touched = edits.flatMap((edit) => {
    const addsCode = edit.addsCode.includes(true);
    const covered = owned.filter(({ position }) => covers(edit, position) && (addsCode || edit.removesCode));
    if (edit.oldCount > 0 || !addsCode) return covered.filter(({ isCode }) => isCode);
    // A missing guard or a missing last step is fixed by adding lines alone. A new function above ours is not that.
    const [above, below] = [byPosition.get(edit.oldStart), byPosition.get(edit.oldStart + 1)];
    const isGuard = below?.isCode && (above !== undefined || !edit.endsBlank);
    if (isGuard) return [...covered, below];
    return above?.isCode && below ? [...covered, above] : covered;
  });
  return touched.map(({ line }) => line).sort((a, b) => a - b);
}

/** A line's number after the edits. One that was rewritten goes to the same place in what replaced it. */
export function mapLine(line: number, edits: readonly Edit[]): number {
  const edit = edits.find((each) => covers(each, line));
  return edit ? edit.newStart + Math.min(line - edit.oldStart, Math.max(edit.newCount - 1, 0)) : shifted(line, edits);
}

function covers({ oldStart, oldCount }: Edit, position: number): boolean {
  return oldCount === 0 ? position === oldStart + GAP : position >= oldStart && position <= oldStart + oldCount - 1;
}

function shifted(position: number, edits: readonly Edit[]): number {
  return edits
    .filter(({ oldStart }) => oldStart < position)
    .reduce((sum, { oldCount, newCount }) => sum + newCount - oldCount, position);
}
