import { writeFile } from 'node:fs/promises';
import { encodingOf } from '../config/encodings.ts';
import { VISIBLE_NUL } from '../core/blobs.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { isText, saysGenerated } from '../core/file-content.ts';
import { readNotebook } from '../core/notebook.ts';
import { isNotebookPath } from '../core/path-kinds.ts';
import { BINARY_PROBE_BYTES, decodeFile, splitLines } from '../core/text.ts';
import { countLines } from './blob-diff.ts';
import { terminated } from './git.ts';
import { type ChangeLimits, MAX_CHANGE_BYTES, refuseTooManyLines, tooLarge } from './limits.ts';
import type { ObjectStore, TreeEntry } from './object-store.ts';
import { blobIds, type TreeChange } from './tree-changes.ts';

export interface Loaded {
  /** The text files to compare, each with what git is to compare: itself, or a copy that git takes for text. */
  readonly text: ReadonlyMap<TreeChange, TreeChange>;
  /** Of those files, of binary ones, and of some for whose lines there was no room. */
  readonly blobs: ReadonlyMap<string, Buffer>;
  readonly binary: ReadonlySet<TreeChange>;
}

const MIB = 1024 * 1024;
/** Outputs are not reviewed, but each of their lines costs memory. */
const MAX_NOTEBOOK_LINES = 2_000_000;

/** Refuses a change whose own files pass the limits. Bulk files and large notebooks get the room that those leave. */
export async function chooseWhatToLoad(
  store: ObjectStore,
  files: readonly TreeChange[],
  { bulk, sizes, limits }: { bulk: ReadonlySet<string>; sizes: ReadonlyMap<string, number>; limits: ChangeLimits },
): Promise<Loaded> {
  const candidates = withinBytes(files, bulk, sizes, limits);
  const counts = await countLines(store, candidates);
  const lines = new Map(candidates.map((file, index) => [file, counts[index] ?? 0]));
  const linesOf = (file: TreeChange): number => lines.get(file) ?? 0;

  const binaryToGit = candidates.filter((_, index) => counts[index] === null);
  const blobs = await store.read(binaryToGit.flatMap(blobIds));
  const binary = new Set(binaryToGit.filter((file) => !holdsText(file, blobs, limits)));
  const disguised = binaryToGit.filter((file) => !binary.has(file));
  const copies = await copyAsText(store, disguised, blobs, limits);
  const copyCounts = await countLines(store, [...copies.values()]);
  for (const [index, file] of disguised.entries()) lines.set(file, copyCounts[index] ?? 0);
  const load = async (wanted: readonly TreeChange[]): Promise<void> => {
    for (const [id, bytes] of await store.read(wanted.flatMap(blobIds).filter((id) => !blobs.has(id))))
      blobs.set(id, bytes);
  };

  const texts = candidates.filter((file) => !binary.has(file));
  let own = texts.filter(({ path }) => !bulk.has(path));
  if (sumBy(own, linesOf) > limits.maxChangedLines) {
    await load(own);
    const notebooks = own.filter(({ path }) => isNotebookPath(path));
    for (const file of thoseThatFit(notebooks, MAX_NOTEBOOK_LINES, linesOf))
      lines.set(file, Math.min(linesOf(file), countCellLines(file, blobs)));
    own = own.filter((file) => !isGenerated(file, blobs));
  }
  refuseTooManyLines(sumBy(own, linesOf), limits);

  // The smallest first, so that the checks see as many files as they can.
  const isOwn = new Set(own);
  const spare = texts.filter((file) => !isOwn.has(file)).sort((a, b) => linesOf(a) - linesOf(b));
  const chosen = [...own, ...thoseThatFit(spare, limits.maxChangedLines - sumBy(own, linesOf), linesOf)];
  await load(chosen);
  for (const file of chosen) if (!holdsText(file, blobs, limits)) binary.add(file);
  const text = new Map(chosen.filter((file) => !binary.has(file)).map((file) => [file, copies.get(file) ?? file]));
  return { text, binary, blobs };
}

function withinBytes(
  files: readonly TreeChange[],
  bulk: ReadonlySet<string>,
  sizes: ReadonlyMap<string, number>,
  { maxFileBytes }: ChangeLimits,
): TreeChange[] {
  const sizesOf = (file: TreeChange): number[] => [...new Set(blobIds(file))].map((id) => sizes.get(id) ?? 0);
  const bytesOf = (file: TreeChange): number => sumBy(sizesOf(file), Number);
  const [own, spare] = [files.filter(({ path }) => !bulk.has(path)), files.filter(({ path }) => bulk.has(path))];
  const isLarge = (file: TreeChange): boolean => sizesOf(file).some((size) => size > maxFileBytes);
  const usual = own.filter((file) => !isLarge(file));
  const bytes = sumBy(usual, bytesOf);
  if (bytes > MAX_CHANGE_BYTES) throw tooLarge(`${Math.ceil(bytes / MIB)} MiB`, `${MAX_CHANGE_BYTES / MIB} MiB`, null);
  return [...usual, ...thoseThatFit([...own.filter(isLarge), ...spare], MAX_CHANGE_BYTES - bytes, bytesOf)];
}

/** By the file as the change leaves it. */
function holdsText(file: TreeChange, blobs: ReadonlyMap<string, Buffer>, limits: ChangeLimits): boolean {
  const bytes = blobs.get(blobIds(file).at(-1) ?? '');
  return !bytes || isText(file.path, bytes, encodingOf(limits, file.path));
}

/** The same changes between copies in UTF-8 with no NUL, which have the same lines. One process stores them all. */
async function copyAsText(
  store: ObjectStore,
  files: readonly TreeChange[],
  blobs: ReadonlyMap<string, Buffer>,
  limits: ChangeLimits,
): Promise<Map<TreeChange, TreeChange>> {
  const paths = new Map<TreeEntry, string>();
  for (const file of files) {
    for (const entry of [file.old, file.new].filter((side) => side !== null)) {
      const text = decodeFile(blobs.get(entry.id) ?? Buffer.alloc(0), encodingOf(limits, file.path));
      const path = store.temporaryPath();
      await writeFile(path, text.replaceAll('\0', VISIBLE_NUL));
      paths.set(entry, path);
    }
  }
  if (paths.size === 0) return new Map();
  const input = terminated(paths.values(), '\n');
  const ids = splitLines(await store.git.text(['hash-object', '-w', '--no-filters', '--stdin-paths'], { input }));
  const idOf = new Map([...paths.keys()].map((entry, index) => [entry, ids[index] ?? entry.id]));
  const copy = (entry: TreeEntry | null): TreeEntry | null => entry && { ...entry, id: idOf.get(entry) ?? entry.id };
  return new Map(files.map((file) => [file, { ...file, old: copy(file.old), new: copy(file.new) }]));
}

function countCellLines(file: TreeChange, blobs: ReadonlyMap<string, Buffer>): number {
  return sumBy(blobIds(file), (id) => readNotebook(splitLines(blobs.get(id)?.toString() ?? '')).sources.size);
}

/** Each side must say so, or a change could hide a file by adding the header. */
function isGenerated(file: TreeChange, blobs: ReadonlyMap<string, Buffer>): boolean {
  return blobIds(file).every((id) =>
    saysGenerated(file.path, decodeFile(blobs.get(id)?.subarray(0, BINARY_PROBE_BYTES) ?? Buffer.alloc(0), 'utf-8')),
  );
}
