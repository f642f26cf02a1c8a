import pLimit from 'p-limit';
import { encodingOf } from '../config/encodings.ts';
import { pathMatcher } from '../config/globs.ts';
import type { ChangedFile, FileVersion, Hunk } from '../core/change.ts';
import { sumBy, thoseThatFit } from '../core/collections.ts';
import { isText } from '../core/file-content.ts';
import { maxBytesOf, maxCheckedBytesOf } from '../core/path-kinds.ts';
import { BINARY_PROBE_BYTES } from '../core/text.ts';
import type { AttributeReader } from './attributes.ts';
import { diffHunks } from './blob-diff.ts';
import { findBulkPaths } from './bulk-files.ts';
import { chooseWhatToLoad } from './choose-what-to-load.ts';
import { type ChangeLimits, refuseFlood, refuseTooManyFiles } from './limits.ts';
import { type ObjectStore, SUBMODULE_MODE, SYMLINK_MODE, type TreeEntry } from './object-store.ts';
import { blobIds, joinRenames, type TreeChange } from './tree-changes.ts';

const PROBES_AT_ONCE = 4;
/** Of all files that are compared for the checks alone. */
const MAX_CHECKED_BYTES = 64 * 1024 * 1024;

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
  refuseFlood(found.length, limits);
  const bulk = await findBulkPaths(
    found.map(({ path }) => path),
    attributes,
    limits,
  );
  const [own, spare] = [found.filter(({ path }) => !bulk.has(path)), found.filter(({ path }) => bulk.has(path))];
  // A rename is still two entries here, so this is the fewest files that they can come to.
  refuseTooManyFiles(Math.max(own.filter((file) => file.old).length, own.filter((file) => file.new).length), limits);

  const wanted = [...own, ...spare.slice(0, limits.maxFiles)];
  const sizes = await store.obtain(wanted.flatMap(blobIds));
  const fits = (file: TreeChange): boolean =>
    blobIds(file).every((id) => (sizes.get(id) ?? 0) <= maxBytesOf(file.path, limits.maxFileBytes));
  const small = await joinRenames(store, wanted.filter(fits));
  const oversize = joinPureMoves(wanted.filter((file) => !fits(file)));
  refuseTooManyFiles([...small, ...oversize].filter(({ path }) => !bulk.has(path)).length, limits);

  const { text, binary, blobs } = await chooseWhatToLoad(store, small, { bulk, sizes, limits });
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
  return [...small, ...oversize, ...spare.slice(limits.maxFiles)]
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

/** A lock file or a bundle is often past the size limit, and may still gain a token. These have room of their own. */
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
  const { text } = await chooseWhatToLoad(store, wanted, {
    bulk: new Set(wanted.map(({ path }) => path)),
    sizes,
    limits,
  });
  const hunks = await diffHunks(store, [...text.values()]);
  return new Map([...text.keys()].map((file, index) => [file, hunks[index] ?? []]));
}

/** Files too large to compare are still seen as renamed when their content is the same. */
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
