import { posix } from 'node:path';
import { remember } from '../core/collections.ts';
import { ServiceError } from '../core/errors.ts';
import { nulFields, terminated } from './git.ts';
import { isRegularFile, type ObjectStore, SUBMODULE_MODE, type Tree, type TreeEntry } from './object-store.ts';

/** A file that differs between two trees, before any of its content is read. */
export interface TreeChange {
  readonly path: string;
  readonly oldPath: string;
  readonly old: TreeEntry | null;
  readonly new: TreeEntry | null;
}

const RAW_DIFF = ['diff-tree', '-r', '-z', '--raw', '--no-renames'];

/** The files that differ between two trees. It needs no blobs, so a rename shows as a deletion and an addition. */
export async function compareTrees(store: ObjectStore, from: string, to: string): Promise<TreeChange[]> {
  const fields = nulFields(await store.git.run([...RAW_DIFF, from, to]));
  const changes: TreeChange[] = [];
  for (let at = 0; at < fields.length; at += 2) changes.push(readChange(fields, at));
  return changes;
}

/** Compares many pairs of commits, in one process. */
export async function compareCommits(
  store: ObjectStore,
  pairs: ReadonlyArray<{ readonly from: string; readonly to: string }>,
): Promise<TreeChange[][]> {
  if (pairs.length === 0) return [];
  const input = pairs.map(({ from, to }) => `${to} ${from}\n`).join('');
  const fields = nulFields(await store.git.run([...RAW_DIFF, '--stdin', '--always'], { input }));
  const lists: TreeChange[][] = [];
  for (let at = 0; at < fields.length; at++) {
    // Each list starts with the id of its commit.
    if (fields[at]?.startsWith(':')) lists.at(-1)?.push(readChange(fields, at++));
    else lists.push([]);
  }
  // Git passes over a commit that it cannot read.
  if (lists.length !== pairs.length) throw new ServiceError('git diff-tree failed: a commit is missing.');
  return lists;
}

function readChange(fields: readonly string[], at: number): TreeChange {
  const [header = '', path = ''] = fields.slice(at, at + 2);
  const [oldMode = '', newMode = '', oldId = '', newId = ''] = header.slice(1).split(' ');
  return { path, oldPath: path, old: entry(oldMode, oldId), new: entry(newMode, newId) };
}

function entry(mode: string, id: string): TreeEntry | null {
  return mode === '000000' ? null : { mode, id };
}

/** Joins deletions and additions that git takes for renames. Their blobs must be at hand. */
export async function joinRenames(store: ObjectStore, changes: readonly TreeChange[]): Promise<TreeChange[]> {
  const deleted = new Map(changes.flatMap((file) => (file.old && !file.new ? [[file.path, file.old] as const] : [])));
  const added = new Map(changes.flatMap((file) => (file.new && !file.old ? [[file.path, file.new] as const] : [])));
  if (deleted.size === 0 || added.size === 0) return [...changes];

  const sources = await findRenames(store, deleted, added);
  const moved = new Set(sources.values());
  return changes
    .filter(({ path }) => !moved.has(path))
    .map((file) => {
      const oldPath = sources.get(file.path);
      return oldPath === undefined ? file : { ...file, oldPath, old: deleted.get(oldPath) ?? null };
    });
}

export function blobIds(file: TreeChange): string[] {
  return [file.old, file.new].flatMap((entry) => (entry && entry.mode !== SUBMODULE_MODE ? [entry.id] : []));
}

/** The files whose blobs `joinRenames` needs. */
export function renameCandidates(files: readonly TreeChange[]): TreeChange[] {
  const lone = files.filter((file) => !file.old || !file.new);
  return lone.some((file) => file.old) && lone.some((file) => file.new) ? lone : [];
}

type TreeFile = readonly [path: string, entry: TreeEntry];

/** Git compares every deleted file with every added one, and by default gives up past this many of each. */
const RENAME_LIMIT = 1000;
const GROUP_SIZE = 16;
const MAX_LINES_PER_FILE = 128;
/** A line or name that more deleted files share says little about any of them. */
const MAX_FILES_PER_FEATURE = 16;
const MAX_BATCH_BYTES = 32 * 1024 * 1024;
const MAX_COMPARED_BYTES = 16 * 1024 * 1024;
const RENAME = /R\d+\0([^\0]+)\0([^\0]+)\0/g;
const FIND_RENAMES = ['diff-tree', '-r', '-z', '--name-status', '--diff-filter=R', `-l${RENAME_LIMIT}`];

/**
 * The old path of each added file that git takes for a renamed one. Past git's limit, likely pairs are picked by the
 * lines that they share and git judges only those, so that time grows with the number of files and not its square.
 */
async function findRenames(store: ObjectStore, deleted: Tree, added: Tree): Promise<Map<string, string>> {
  const sources = new Map(await compareAll(store, deleted, added));
  const unpaired = (): [TreeFile[], TreeFile[]] => {
    const moved = new Set(sources.values());
    return [[...deleted].filter(([path]) => !moved.has(path)), [...added].filter(([path]) => !sources.has(path))];
  };
  const isWithinLimit = ([from, to]: [TreeFile[], TreeFile[]]): boolean => from.length * to.length <= RENAME_LIMIT ** 2;
  const left = unpaired();
  if (isWithinLimit(left)) return sources;
  for (const [to, from] of await compareInGroups(store, await likelyPairs(store, ...left))) sources.set(to, from);
  const rest = unpaired();
  if (isWithinLimit(rest)) for (const [to, from] of await compareAll(store, ...rest)) sources.set(to, from);
  return sources;
}

async function compareAll(
  store: ObjectStore,
  deleted: Iterable<TreeFile>,
  added: Iterable<TreeFile>,
): Promise<Array<[string, string]>> {
  const trees = await Promise.all([store.writeTree(deleted), store.writeTree(added)]);
  const output = (await store.git.run([...FIND_RENAMES, `-M${store.renameSimilarity}%`, ...trees])).toString();
  return Array.from(output.matchAll(RENAME), ([, from = '', to = '']) => [to, from]);
}

/** Has git judge all pairs in two processes. Each group is two flat trees, whose files are named by their index. */
async function compareInGroups(
  store: ObjectStore,
  pairs: ReadonlyArray<[TreeFile, TreeFile]>,
): Promise<Array<[string, string]>> {
  const listings: string[] = [];
  for (let at = 0; at < pairs.length; at += GROUP_SIZE) {
    const group = pairs.slice(at, at + GROUP_SIZE);
    for (const side of [0, 1] as const) {
      listings.push(group.map((pair, index) => `100644 blob ${pair[side][1].id}\t${at + index}.${side}\n`).join(''));
    }
  }
  if (listings.length === 0) return [];
  const trees = await store.git.text(['mktree', '--batch'], { input: terminated(listings, '\n') });
  const input = `${trees.replace(/(\w+)\n(\w+)/g, '$1 $2')}\n`;
  const output = (
    await store.git.run([...FIND_RENAMES, `-M${store.renameSimilarity}%`, '--stdin'], { input })
  ).toString();
  return Array.from(output.matchAll(RENAME), ([, from = '', to = '']) => [
    pairs[Number.parseInt(to, 10)]?.[1][0] ?? '',
    pairs[Number.parseInt(from, 10)]?.[0][0] ?? '',
  ]);
}

/** Each added file with the deleted one that shares most of its rare lines, and the rest in the order of their paths. */
async function likelyPairs(
  store: ObjectStore,
  deleted: readonly TreeFile[],
  added: readonly TreeFile[],
): Promise<Array<[TreeFile, TreeFile]>> {
  const [olds = [], news = []] = [deleted, added].map((files) => files.filter(([, entry]) => isRegularFile(entry)));
  const holders = new Map<number, TreeFile[]>();
  for await (const [file, features] of readFeatures(store, olds)) {
    for (const feature of features) {
      const files = remember(holders, feature, () => []);
      if (files.length <= MAX_FILES_PER_FEATURE) files.push(file);
    }
  }
  const candidates: Array<{ from: TreeFile; to: TreeFile; score: number }> = [];
  for await (const [to, features] of readFeatures(store, news)) {
    const scores = new Map<TreeFile, number>();
    for (const files of features.map((feature) => holders.get(feature) ?? [])) {
      if (files.length > MAX_FILES_PER_FEATURE) continue;
      for (const from of files) scores.set(from, (scores.get(from) ?? 0) + 1 / files.length);
    }
    const best = [...scores].sort((a, b) => b[1] - a[1]).slice(0, MAX_FILES_PER_FEATURE);
    candidates.push(...best.map(([from, score]) => ({ from, to, score })));
  }
  const [freeOlds, freeNews] = [new Set(olds), new Set(news)];
  const pairs: Array<[TreeFile, TreeFile]> = [];
  for (const { from, to } of candidates.sort((a, b) => b.score - a.score)) {
    if (freeOlds.has(from) && freeNews.delete(to) && freeOlds.delete(from)) pairs.push([from, to]);
  }
  const others = [...freeNews].toReversed();
  for (const from of freeOlds) {
    const to = others.pop();
    if (to) pairs.push([from, to]);
  }
  return pairs;
}

/** Hashes of a file's lines and of its name, read in batches so that the files are never in memory together. */
async function* readFeatures(store: ObjectStore, files: readonly TreeFile[]): AsyncGenerator<[TreeFile, number[]]> {
  const sizes = await store.sizes(files.map(([, { id }]) => id));
  const sizeOf = ([, { id }]: TreeFile): number => sizes.get(id) ?? Number.POSITIVE_INFINITY;
  const batches: TreeFile[][] = [];
  let room = 0;
  for (const file of files.filter((each) => sizeOf(each) <= MAX_COMPARED_BYTES)) {
    if (room < sizeOf(file) || batches.length === 0) {
      batches.push([]);
      room = MAX_BATCH_BYTES;
    }
    batches.at(-1)?.push(file);
    room -= sizeOf(file);
  }
  for (const batch of batches) {
    const blobs = await store.read(batch.map(([, { id }]) => id));
    for (const file of batch) {
      const { dir, name } = posix.parse(file[0]);
      const names = lineHashes(Buffer.from(`/${name}\n${posix.basename(dir)}/${name}\n${dir}/${name}\n`));
      yield [file, [...names, ...lineHashes(blobs.get(file[1].id) ?? Buffer.alloc(0))]];
    }
  }
}

/** Hashes lines without their white space. Keeping the smallest picks the same lines in both versions of a file. */
function lineHashes(bytes: Uint8Array): number[] {
  const hashes = new Set<number>();
  let hash = 0;
  for (const byte of bytes) {
    if (byte > 32) hash = Math.imul(hash ^ byte, 0x0100_0193);
    if (byte !== 10) continue;
    hashes.add(hash >>> 2);
    hash = 0;
  }
  return [
    ...Uint32Array.from(hashes.add(hash >>> 2))
      .sort()
      .subarray(0, MAX_LINES_PER_FILE),
  ];
}
