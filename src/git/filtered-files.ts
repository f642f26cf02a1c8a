import type { BigIntStats } from 'node:fs';
import { lstat, readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { remember, sumBy } from '../core/collections.ts';
import type { Checkout } from './checkout.ts';
import { CIPHERTEXT_MARKS, isCiphertext, isDecrypted, isSops } from './ciphertext.ts';
import { driverNamed, type FilterDriver } from './filter-drivers.ts';
import { type Git, nulFields, terminated } from './git.ts';
import type { ObjectStore } from './object-store.ts';

/** A file's entry in the index, with what git saw on disk when it made it. */
export interface IndexEntry {
  readonly mode: string;
  readonly id: string;
  readonly size: number;
  readonly mtimeNs: bigint;
  readonly ctimeNs: bigint;
  readonly inode: bigint;
}

export interface FilteredFile {
  readonly path: string;
  readonly driver: FilterDriver;
  /** Its path on disk, in bytes, since a name need not be UTF-8. */
  readonly location: Buffer;
  /** Null for a file that git does not track. */
  readonly entry: IndexEntry | null;
  /** For a moved or copied file with no entry, the entry of the file that it was. */
  readonly origin?: IndexEntry | null;
}

/** Where a work tree's attributes and files are found. Names are the bytes of paths, as Latin-1. */
export interface FilterSources {
  readonly store: ObjectStore;
  readonly checkout: Checkout;
  readonly root: string;
  /** Git, on our copy of the index. */
  readonly git: Git;
  /** The names of the tracked and the untracked files. */
  readonly names: readonly string[];
  readonly untracked: readonly string[];
  /** Commits whose attributes count too, the change's base first. */
  readonly earlier: readonly string[];
}

/** Finds the filtered file that a new one was moved or copied from. */
type OriginalFinder = (newFile: Omit<FilteredFile, 'driver'>) => Promise<FilteredFile | undefined>;

const ENTRY =
  /(\d+) (\w+) \d\t([^\0]+)\0 {2}ctime: (\d+):(\d+)\n {2}mtime: (\d+):(\d+)\n.*ino: (\d+)\n.*\n {2}size: (\d+)\tflags: (\w+)\n/g;
const SKIP_WORK_TREE = 0x4000_0000;
const MAX_INDEXED_BYTES = 16 * 1024 * 1024;
const MAX_HOLDERS = 16;
const MIN_COPIED_SHARE = 0.8;

/** The files that pass through a filter, by path. So do those that were moved or copied from one. */
export async function findFilteredFiles(sources: FilterSources): Promise<Map<string, FilteredFile>> {
  const { checkout, root, git, names } = sources;
  const hasOwnFilter = [...checkout.config.keys()].some((key) => /^filter\.(?!lfs\.)/.test(key));
  const commits = hasOwnFilter ? await Promise.all(sources.earlier.map((id) => readCommit(sources, id))) : [];
  const all = new Set([...names, ...commits.flatMap(({ ids }) => [...ids.keys()])]);
  const today = await readAttribute(attributeGit(checkout, root), 'filter', all);
  const drivers = new Map<string, FilterDriver>();
  const named = [...commits.flatMap(({ filters }) => [...filters]), ...today];
  if (named.length === 0) return new Map();

  const { entries, sparse } = await readIndex(git);
  const files = new Map<string, FilteredFile>();
  for (const [name, filter] of named) {
    const driver = remember(drivers, filter, () => driverNamed(filter, checkout.config));
    if (files.get(name)?.driver.kind === 'encrypting') continue;
    files.set(name, { path: pathOf(name), driver, location: locate(root, name), entry: entries.get(name) ?? null });
  }
  if (hasOwnFilter) {
    const originals = [...files].filter(([name, { driver }]) => !sparse.has(name) && !/lfs|harmless/.test(driver.kind));
    const newNames = names.filter((name) => !commits[0]?.ids.has(name) && !files.get(name)?.entry);
    const inheritFilters = async (candidates: readonly string[], findOriginal: OriginalFinder): Promise<string[]> => {
      const inherited: string[] = [];
      for (const name of candidates) {
        const newFile = { path: pathOf(name), location: locate(root, name), entry: entries.get(name) ?? null };
        const [original, own] = [await findOriginal(newFile), files.get(name)?.driver];
        if (!original || (own && own !== original.driver && /encrypting|suspect|unknown/.test(own.kind))) continue;
        files.set(name, { ...newFile, driver: original.driver, origin: original.entry ?? original.origin });
        inherited.push(name);
      }
      return inherited;
    };
    if (originals.length > 0 && newNames.length > 0) {
      const committedId = (name: string): string | undefined => commits.find(({ ids }) => ids.has(name))?.ids.get(name);
      const moved = new Set(await inheritFilters(newNames, await moveFinder(originals, committedId)));
      const present = [...originals.map(([, file]) => file), ...[...moved].flatMap((name) => files.get(name) ?? [])];
      const others = newNames.filter((name) => !moved.has(name));
      await inheritFilters(others, await copyFinder(present));
    }
  }
  return new Map([...files.values()].map((file) => [file.path, file]));
}

/** The checkout's own git, which also reads `info/attributes` and the user's and the system's files. */
export function attributeGit({ git }: Checkout, root: string): Git {
  return git.with({ env: { GIT_WORK_TREE: root, GIT_ATTR_NOSYSTEM: '0' } });
}

/** The attribute's value, for those names that have one. */
export async function readAttribute(
  git: Git,
  attribute: string,
  names: Iterable<string>,
  flags: readonly string[] = [],
): Promise<Map<string, string>> {
  const input = Buffer.from(terminated(names, '\0'), 'latin1');
  const fields = nulFields(await git.run(['check-attr', '-z', '--stdin', ...flags, attribute], { input }), 'latin1');
  const values = new Map<string, string>();
  for (let at = 0; at < fields.length; at += 3) {
    const [name = '', , value = ''] = fields.slice(at, at + 3);
    if (!['unspecified', 'unset', 'set'].includes(value)) values.set(name, pathOf(value));
  }
  return values;
}

/** An earlier commit's blobs and filters, since removing a file's attribute does not decrypt what git stored. */
async function readCommit(
  { store, root }: FilterSources,
  commit: string,
): Promise<{ ids: Map<string, string>; filters: Map<string, string> }> {
  const git = store.withNewIndex().with({ cwd: root, env: { GIT_WORK_TREE: root } });
  await git.run(['read-tree', commit]);
  const { entries } = await readIndex(git);
  const ids = new Map([...entries].map(([name, { id }]) => [name, id]));
  await store.obtain([...ids].flatMap(([name, id]) => (posix.basename(name) === '.gitattributes' ? [id] : [])));
  return { ids, filters: await readAttribute(git, 'filter', ids.keys(), ['--cached']) };
}

async function readIndex(git: Git): Promise<{ entries: Map<string, IndexEntry>; sparse: Set<string> }> {
  const listing = (await git.run(['ls-files', '-z', '--stage', '--debug'])).toString('latin1');
  const [entries, sparse] = [new Map<string, IndexEntry>(), new Set<string>()];
  const nanoseconds = (seconds = '0', rest = '0'): bigint => BigInt(seconds) * 1_000_000_000n + BigInt(rest);
  for (const [, mode = '', id = '', name = '', ...stat] of listing.matchAll(ENTRY)) {
    const [ctimeNs, mtimeNs] = [nanoseconds(stat[0], stat[1]), nanoseconds(stat[2], stat[3])];
    entries.set(name, { mode, id, ctimeNs, mtimeNs, inode: BigInt(stat[4] ?? 0), size: Number(stat[5]) });
    if (Number.parseInt(stat[6] ?? '0', 16) & SKIP_WORK_TREE) sparse.add(name);
  }
  return { entries, sparse };
}

/** Matches a new file to one that is gone, by blob, inode, size or name. */
async function moveFinder(
  originals: ReadonlyArray<readonly [string, FilteredFile]>,
  committedId: (name: string) => string | undefined,
): Promise<OriginalFinder> {
  const gone = new Map<string, FilteredFile>();
  for (const [name, file] of originals) {
    if (await statFile(file.location)) continue;
    const { entry } = file;
    const marks = [`name ${posix.basename(file.path)}`, `id ${entry?.id ?? committedId(name)}`];
    for (const mark of entry ? [...marks, `size ${entry.size}`, `inode ${entry.inode}`] : marks) gone.set(mark, file);
  }
  return async ({ path, location, entry }) => {
    const stats = await statFile(location);
    if (!stats?.size) return undefined;
    // The index holds 32 bits of an inode's number, and a number that is used again has a later birth.
    const sameInode = gone.get(`inode ${BigInt.asUintN(32, stats.ino)}`);
    if (sameInode?.entry && stats.birthtimeNs <= sameInode.entry.ctimeNs) return sameInode;
    const marks = [`id ${entry?.id ?? 'none'}`, `name ${posix.basename(path)}`, `size ${stats.size}`];
    return marks.map((mark) => gone.get(mark)).find(Boolean);
  };
}

/** Matches a new file to its original by their shared lines, since either may have been edited since. */
async function copyFinder(originals: readonly FilteredFile[]): Promise<OriginalFinder> {
  const holders = new Map<string, FilteredFile[]>();
  let room = MAX_INDEXED_BYTES;
  for (const file of originals) {
    const lines = await distinctLines(file.location, room);
    room -= sumBy(lines, (line) => line.length);
    for (const line of lines) {
      const files = remember(holders, line, () => []);
      if (files.length < MAX_HOLDERS) files.push(file);
    }
  }
  return async ({ path, location }) => {
    const lines = await distinctLines(location, MAX_INDEXED_BYTES);
    const least = sumBy(lines, (line) => line.length) * MIN_COPIED_SHARE;
    const shared = new Map<FilteredFile, number>();
    for (const line of lines) {
      for (const file of holders.get(line) ?? []) shared.set(file, (shared.get(file) ?? 0) + line.length);
    }
    return [...shared].find(([file, length]) => file.path !== path && length >= least)?.[0];
  };
}

async function distinctLines(location: Buffer, maxBytes: number): Promise<string[]> {
  const text = (await readSmall(location, maxBytes))?.toString('latin1') ?? '';
  return [...new Set(text.split('\n').map((line) => line.trim()))].filter(Boolean);
}

const MAX_DECRYPTED_BYTES = 64 * 1024 * 1024;
const RAW_CHANGE = /:(\d+) \d+ (\w+) \w+ \w+\0([^\0]+)\0/g;
/** What editors, `sed -i`, `patch`, merge tools and decrypting tools call their copy of a file. */
const COPY_NAMES: ReadonlyArray<readonly [RegExp, string]> = [
  [
    /^(.+?)(?:[._-](?:bak|bk|backup|orig|old|new|rej|save|tmp|copy|dec|decrypted|plain)(?:\.?\d+)?|\.~\d+~|~|-e)$/i,
    '$1',
  ],
  [/^\.?(.+)\.(?:sw[a-p]|un~|kate-swp)$/, '$1'],
  [/^(.+)\.sw[a-p]$/, '$1'],
  [/^#(.+)#$/, '$1'],
  [/^\.decrypted~(.+)$/, '$1'],
  [
    /^(.+?)(?:[._-](?:bak|orig|old|dec|decrypted|plain)|(?: -)? copy(?: \d+)?| \(\w+\)|_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+)(\.\w+)?$/i,
    '$1$2',
  ],
];

/**
 * The files that are plain text on disk although the index or an earlier commit has them as ciphertext, as after
 * `ansible-vault decrypt`. It must run before our copy of the index is changed.
 */
export async function findDecryptedFiles(sources: FilterSources): Promise<Set<string>> {
  const { store, git, root, earlier, names, untracked } = sources;
  const commands = [['diff-files'], ...earlier.map((commit) => ['diff-index', '--cached', commit])];
  const listings = await Promise.all(
    commands.map(([command = '', ...rest]) =>
      git.run([command, '-z', '--raw', '--no-renames', '--ignore-submodules', ...rest]),
    ),
  );
  const changes = listings.flatMap((listing) =>
    Array.from(listing.toString('latin1').matchAll(RAW_CHANGE), ([, mode = '', id = '', name = '']) => ({
      mode,
      id,
      name,
    })),
  );
  const stored = changes.filter(({ mode }) => mode.startsWith('100'));
  const decrypted = new Set<string>();
  if (stored.length === 0) return decrypted;

  // Git reads the blobs one at a time, and passes over those that a partial clone lacks.
  const blobs = await store.withIndexOf(stored.map(({ mode, id }) => [id, { mode, id }] as const));
  const search = ['grep', '--cached', '--files-with-matches', '-z', '--text', '--fixed-strings', '-f', '-'];
  const marked = new Set(
    nulFields((await blobs.attempt(search, { input: terminated(CIPHERTEXT_MARKS, '\n') })).stdout),
  );
  const added = new Set([...untracked, ...changes.flatMap(({ mode, name }) => (mode === '000000' ? [name] : []))]);
  for (const { id, name } of stored.filter((change) => marked.has(change.id))) {
    const blob = (await store.read([id])).get(id);
    const isGone = (await statFile(locate(root, name))) === null;
    const places = isGone
      ? names.filter((each) => added.has(each) && posix.basename(each) === posix.basename(name))
      : [name];
    for (const place of places)
      if (isDecrypted(blob, await readSmall(locate(root, place)))) decrypted.add(pathOf(place));
  }
  return decrypted;
}

/** The paths of which this one may be a backup or a working copy, going by its name. */
export function originalsOf(path: string): string[] {
  const name = posix.basename(path);
  const folder = path.slice(0, -name.length);
  return COPY_NAMES.flatMap(([pattern, original]) =>
    pattern.test(name) ? [folder + name.replace(pattern, original)] : [],
  );
}

export async function isCiphertextOnDisk(root: string, path: string): Promise<boolean> {
  const bytes = await readSmall(locate(root, nameOf(path)));
  return bytes !== null && (isCiphertext(bytes) || isSops(bytes));
}

async function readSmall(location: Buffer, maxBytes = MAX_DECRYPTED_BYTES): Promise<Buffer | null> {
  const stats = await statFile(location);
  return stats && stats.size <= maxBytes ? readFile(location).catch(() => null) : null;
}

/** Decodes a name, which holds a path's bytes as Latin-1. */
export function pathOf(name: string): string {
  return Buffer.from(name, 'latin1').toString();
}

export function nameOf(path: string): string {
  return Buffer.from(path).toString('latin1');
}

export function locate(root: string, name: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name, 'latin1')]);
}

/** The status of a regular file, which is all that git filters; null for anything else. */
export async function statFile(location: Buffer): Promise<BigIntStats | null> {
  const stats = await lstat(location, { bigint: true }).catch(() => null);
  return stats?.isFile() ? stats : null;
}
