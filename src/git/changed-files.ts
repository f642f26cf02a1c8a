import { writeFile } from 'node:fs/promises';
import pLimit from 'p-limit';
import { encodingOf, pathMatcher } from '../config/globs.ts';
import { VISIBLE_NUL } from '../core/blobs.ts';
import type { ChangedFile, FileVersion, Hunk } from '../core/change.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { isText, saysGenerated } from '../core/file-content.ts';
import { readNotebook } from '../core/notebook.ts';
import { isNotebookPath, maxBytesOf, maxCheckedBytesOf } from '../core/path-kinds.ts';
import { BINARY_PROBE_BYTES, decodeFile, splitLines } from '../core/text.ts';
import type { AttributeReader } from './attributes.ts';
import { countLines, diffHunks } from './blob-diff.ts';
import { terminated } from './git.ts';
import {
  type ChangeLimits,
  findBulkPaths,
  MAX_CHANGE_BYTES,
  refuseTooManyFiles,
  refuseTooManyLines,
  refuseTooManyPaths,
  tooLarge,
} from './limits.ts';
import { type ObjectStore, SUBMODULE_MODE, SYMLINK_MODE, type TreeEntry } from './object-store.ts';
import { blobIds, joinRenames, type TreeChange } from './tree-changes.ts';

const MIB = 1024 * 1024;
const PROBES_AT_ONCE = 4;
/** The total size of the files that are compared for the checks alone. */
const MAX_CHECKED_BYTES = 64 * MIB;
/** The limit on the lines of all notebooks. Outputs are not reviewed, but each of their lines costs memory. */
const MAX_NOTEBOOK_LINES = 2_000_000;

/**
 * Reads the content and hunks of changed files. Every limit is checked before what it bounds is loaded. Bulk files for
 * which there is no room are listed as too large.
 */
export async function readChangedFiles(
  store: ObjectStore,
  found: readonly TreeChange[],
  attributes: AttributeReader,
  limits: ChangeLimits,
): Promise<ChangedFile[]> {
  refuseTooManyPaths(found.length, limits);
  const paths = found.map(({ path }) => path);
  const bulk = await findBulkPaths(paths, attributes, limits);
  const [own, bulkFiles] = [found.filter(({ path }) => !bulk.has(path)), found.filter(({ path }) => bulk.has(path))];
  // A rename is still two entries here, so this is the fewest files that they can come to.
  refuseTooManyFiles(Math.max(own.filter((file) => file.old).length, own.filter((file) => file.new).length), limits);

  const wanted = [...own, ...bulkFiles.slice(0, limits.maxFiles)];
  const sizes = await store.obtain(wanted.flatMap(blobIds));
  const fits = (file: TreeChange): boolean =>
    blobIds(file).every((id) => (sizes.get(id) ?? 0) <= maxBytesOf(file.path, limits.maxFileBytes));
  const small = await joinRenames(store, wanted.filter(fits));
  const oversize = joinPureMoves(wanted.filter((file) => !fits(file)));
  refuseTooManyFiles([...small, ...oversize].filter(({ path }) => !bulk.has(path)).length, limits);

  const { text, binary, blobs } = await chooseWhatToLoad(store, small, bulk, sizes, limits);
  const [hunks, beginnings] = await Promise.all([
    diffHunks(store, [...text.values()]),
    readBeginnings(store, oversize),
  ]);
  const startsAsText = (file: TreeChange): boolean => {
    const id = blobIds(file).at(-1) ?? '';
    const beginning = beginnings.get(id) ?? blobs.get(id);
    return !beginning || isText(file.path, beginning, encodingOf(limits, file.path));
  };
  const hunksOf = await diffForChecks(store, oversize.filter(startsAsText), sizes, limits);
  for (const [index, file] of [...text.keys()].entries()) hunksOf.set(file, hunks[index] ?? []);
  return [...small, ...oversize, ...bulkFiles.slice(limits.maxFiles)]
    .sort((a, b) => (a.path < b.path ? -1 : 1))
    .map((file) => {
      const isLoaded = text.has(file) || binary.has(file);
      const version = (entry: TreeEntry | null): FileVersion | null => {
        if (!entry) return null;
        const beginning =
          !isLoaded && (beginnings.get(entry.id) ?? blobs.get(entry.id)?.subarray(0, BINARY_PROBE_BYTES));
        return {
          mode: entry.mode,
          blobId: store.declaredSizes.has(entry.id) ? null : entry.id,
          size: sizes.get(entry.id) ?? null,
          bytes: (isLoaded && blobs.get(entry.id)) || null,
          ...(beginning ? { beginning } : {}),
        };
      };
      const isBinary = binary.has(file) || (!isLoaded && !startsAsText(file));
      const content = text.has(file) ? 'text' : 'too-large';
      return {
        path: file.path,
        oldPath: file.oldPath,
        status: statusOf(file),
        kind: kindOfMode((file.new ?? file.old)?.mode) ?? (isBinary ? 'binary' : content),
        ...(text.has(file) && text.get(file) !== file ? { isBinaryToGit: true } : {}),
        old: version(file.old),
        new: version(file.new),
        hunks: hunksOf.get(file) ?? [],
      };
    });
}

/** The hunks of files past the size limit, for the checks alone: a lock file or a bundle may still gain a token. */
async function diffForChecks(
  store: ObjectStore,
  files: readonly TreeChange[],
  sizes: ReadonlyMap<string, number>,
  limits: ChangeLimits,
): Promise<Map<TreeChange, Hunk[]>> {
  const sizeOf = (id: string): number => (store.declaredSizes.has(id) ? Infinity : (sizes.get(id) ?? 0));
  const isIgnored = pathMatcher(limits.ignore);
  const isWanted = (file: TreeChange): boolean =>
    file.new !== null &&
    !isIgnored(file.path) &&
    blobIds(file).every((id) => sizeOf(id) <= maxCheckedBytesOf(file.path, limits.maxFileBytes));
  const wanted = thoseThatFit(files.filter(isWanted), MAX_CHECKED_BYTES, (file) => sumBy(blobIds(file), sizeOf));
  const { text } = await chooseWhatToLoad(store, wanted, new Set(wanted.map(({ path }) => path)), sizes, limits);
  const hunks = await diffHunks(store, [...text.values()]);
  return new Map([...text.keys()].map((file, index) => [file, hunks[index] ?? []]));
}

/** Joins a deletion and an addition of the same content, so that files too large to compare still show as renamed. */
function joinPureMoves(files: readonly TreeChange[]): TreeChange[] {
  const deleted = new Map(files.flatMap((file) => (file.old && !file.new ? [[file.old.id, file] as const] : [])));
  const moved = new Set<TreeChange>();
  const joined = files.map((file) => {
    const source = file.new && !file.old ? deleted.get(file.new.id) : undefined;
    if (!source || moved.has(source)) return file;
    moved.add(source);
    return { ...file, oldPath: source.path, old: source.old };
  });
  return joined.filter((file) => !moved.has(file));
}

async function readBeginnings(store: ObjectStore, files: readonly TreeChange[]): Promise<Map<string, Buffer>> {
  const read = async (id: string): Promise<[string, Buffer]> => [
    id,
    await store.git.run(['cat-file', 'blob', id], { maxOutputBytes: BINARY_PROBE_BYTES }),
  ];
  return new Map(await pLimit(PROBES_AT_ONCE).map([...new Set(files.flatMap(blobIds))], read));
}

export function statusOf(file: { path: string; oldPath: string; old: unknown; new: unknown }): ChangedFile['status'] {
  if (!file.old) return 'added';
  if (!file.new) return 'deleted';
  return file.path === file.oldPath ? 'modified' : 'renamed';
}

export function kindOfMode(mode: string | undefined): 'submodule' | 'symlink' | null {
  if (mode === SUBMODULE_MODE) return 'submodule';
  return mode === SYMLINK_MODE ? 'symlink' : null;
}

interface LoadedFiles {
  /** The text files to compare, each with what git is to compare: itself, or a copy that git takes for text. */
  readonly text: ReadonlyMap<TreeChange, TreeChange>;
  /** The content of those files, of binary ones, and of some for whose lines there was no room. */
  readonly blobs: ReadonlyMap<string, Buffer>;
  readonly binary: ReadonlySet<TreeChange>;
}

/** Refuses a change whose own files pass the limits. Bulk files and large notebooks get the room that those leave. */
async function chooseWhatToLoad(
  store: ObjectStore,
  files: readonly TreeChange[],
  bulk: ReadonlySet<string>,
  sizes: ReadonlyMap<string, number>,
  limits: ChangeLimits,
): Promise<LoadedFiles> {
  const candidates = withinBytes(files, bulk, sizes, limits);
  const counts = await countLines(store, candidates);
  const lines = new Map(candidates.map((file, index) => [file, counts[index] ?? 0]));
  const linesOf = (file: TreeChange): number => lines.get(file) ?? 0;

  const binaryToGit = candidates.filter((_, index) => counts[index] === null);
  const blobs = await store.read(binaryToGit.flatMap(blobIds));
  const binary = new Set(binaryToGit.filter((file) => !holdsText(file, blobs, limits)));
  const misjudged = binaryToGit.filter((file) => !binary.has(file));
  const copies = await copyAsText(store, misjudged, blobs, limits);
  const copyCounts = await countLines(store, [...copies.values()]);
  for (const [index, file] of misjudged.entries()) lines.set(file, copyCounts[index] ?? 0);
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
  const bulkFiles = texts.filter((file) => !isOwn.has(file)).sort((a, b) => linesOf(a) - linesOf(b));
  const chosen = [...own, ...thoseThatFit(bulkFiles, limits.maxChangedLines - sumBy(own, linesOf), linesOf)];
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
  const [own, bulkFiles] = [files.filter(({ path }) => !bulk.has(path)), files.filter(({ path }) => bulk.has(path))];
  const isLarge = (file: TreeChange): boolean => sizesOf(file).some((size) => size > maxFileBytes);
  const usual = own.filter((file) => !isLarge(file));
  const bytes = sumBy(usual, bytesOf);
  if (bytes > MAX_CHANGE_BYTES) throw tooLarge(`${Math.ceil(bytes / MIB)} MiB`, `${MAX_CHANGE_BYTES / MIB} MiB`, null);
  return [...usual, ...thoseThatFit([...own.filter(isLarge), ...bulkFiles], MAX_CHANGE_BYTES - bytes, bytesOf)];
}

/** Whether the file is text, as the change leaves it. */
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

/** Whether a file says that it is generated. Each side must, or a change could hide a file by adding the header. */
function isGenerated(file: TreeChange, blobs: ReadonlyMap<string, Buffer>): boolean {
  return blobIds(file).every((id) =>
    saysGenerated(file.path, decodeFile(blobs.get(id)?.subarray(0, BINARY_PROBE_BYTES) ?? Buffer.alloc(0), 'utf-8')),
  );
}
