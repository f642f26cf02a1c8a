import { createHash } from 'node:crypto';
import { type BigIntStats, createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pLimit from 'p-limit';
import { compactMap, remember } from '../core/collections.ts';
import {
  driverNamed,
  type FilterDriver,
  type FilterEffect,
  filterEffect,
  isUnedited,
  type StoredAndDisk,
  withoutExpansions,
} from './filter-drivers.ts';
import {
  attributeGit,
  type FilteredFile,
  type FilterSources,
  findDecryptedFiles,
  findFilteredFiles,
  type IndexEntry,
  isCiphertextOnDisk,
  locate,
  nameOf,
  originalsOf,
  pathOf,
  readAttribute,
  statFile,
} from './filtered-files.ts';
import { isPlainPath } from './names.ts';
import type { TreeChange } from './tree-changes.ts';

/** How surely a file is encrypted. `guessed`: it is withheld, but nothing shows that its filter encrypts. */
export type Certainty = 'sure' | 'guessed';

const MAX_COMPARED_BYTES = 64 * 1024 * 1024;
/** How many of a filter's files are compared, to judge a file whose own comparison shows nothing. */
const MAX_SAMPLES = 32;
const FILES_AT_ONCE = 4;
const LFS_POINTER = /^version \S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)\n$/;
const MAX_POINTER_BYTES = 1024;

/**
 * What git's `clean` filters would make of the files on disk. They are programs, which may lie in the repository, so
 * none is run: a filter is judged by its name and commands, or else by comparing what git stores with what is on disk.
 * Under a filter that we cannot undo, such as a formatter, an edited file is read as it lies on disk.
 */
export class Filters {
  /** Encrypted files that count as unchanged because they kept their size, although they were written to. */
  readonly touched: string[] = [];
  readonly #sources: FilterSources;
  readonly #files: Map<string, FilteredFile>;
  readonly #effects = new Map<FilteredFile, Promise<FilterEffect | null>>();
  readonly #samples = new Map<string, Promise<Array<FilterEffect | null>>>();
  readonly #decrypted: Set<string>;
  /** The blobs that stand in for files on disk that were not stored. */
  readonly #standIns = new Set<string>();
  readonly #limit = pLimit(FILES_AT_ONCE);

  private constructor(sources: FilterSources, files: Map<string, FilteredFile>, decrypted: Set<string>) {
    this.#decrypted = decrypted;
    this.#sources = sources;
    this.#files = files;
  }

  static async find(sources: FilterSources): Promise<Filters> {
    return new Filters(sources, ...(await Promise.all([findFilteredFiles(sources), findDecryptedFiles(sources)])));
  }

  /** Those of the paths that git stores encrypted, or would. */
  async encrypted(paths: readonly string[]): Promise<Map<string, Certainty>> {
    const certainties = await Promise.all(paths.map((path) => this.#certainty(path)));
    return compactMap(paths.map((path, index) => [path, certainties[index]]));
  }

  isStandIn(id: string): boolean {
    return this.#standIns.has(id);
  }

  /** Takes in paths that need not be in the work tree, such as those of a patch. */
  async include(paths: readonly string[]): Promise<void> {
    const { checkout, root } = this.#sources;
    const names = paths.filter((path) => !this.#files.has(path)).map(nameOf);
    for (const [name, filter] of await readAttribute(attributeGit(checkout, root), 'filter', names)) {
      const file = { path: pathOf(name), location: locate(root, name), entry: null };
      this.#files.set(file.path, { ...file, driver: driverNamed(filter, checkout.config) });
    }
  }

  /** Marks a file as encrypted that has no filter, and was decrypted by hand. */
  addEncrypted(path: string): void {
    this.#decrypted.add(path);
  }

  /** The mode and blob that stand for a file which git takes for modified; null if it can be stored as it is. */
  async entryFor(path: string): Promise<string | null> {
    const file = this.#files.get(path);
    const stats = file && (await statFile(file.location));
    if (!file || !stats) return null;
    const { entry, driver } = file;
    const unchanged = entry && `${entry.mode} ${entry.id}`;
    if (await this.#certainty(path)) {
      if (entry?.size !== Number(stats.size)) {
        const id = await this.#sources.store.write(Buffer.from(`\0${path}`));
        this.#standIns.add(id);
        return `100644 ${id}`;
      }
      if (!isUntouched(entry, stats)) this.touched.push(path);
      return unchanged;
    }
    if (!entry) return null;
    if (driver.kind === 'lfs') return (await this.#matchesPointer(file, entry, stats)) ? unchanged : null;
    const pair = await this.#pair(file);
    if (!pair) return null;
    if (isUnedited(path, pair, driver)) return unchanged;
    const input = withoutExpansions(pair, driver);
    if (input.equals(pair.disk)) return null;
    // The path makes git convert line endings as it would for the file.
    return `${entry.mode} ${await this.#sources.git.text(['hash-object', '-w', '--stdin', `--path=${path}`], { input })}`;
  }

  /** An edited LFS file is compared with what it held, where this clone has that, and not with its pointer. */
  async withLfsContent(change: TreeChange, maxBytes: number): Promise<TreeChange> {
    const { store, checkout } = this.#sources;
    const file = this.#files.get(change.path);
    if (file?.driver.kind !== 'lfs' || !change.old || !change.new || change.new.id === file.entry?.id) return change;
    const [before, after] = [await this.#pointer(change.old.id), await this.#pointer(change.new.id)];
    if (!before || after || before.size > maxBytes) return change;
    const { oid } = before;
    const object = join(checkout.commonDirectory, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid);
    const bytes = await readFile(object).catch(() => null);
    return bytes ? { ...change, old: { ...change.old, id: await store.write(bytes) } } : change;
  }

  /** Whether a file is encrypted; null if it may be sent. A backup is as secret as its original. */
  async #certainty(path: string): Promise<Certainty | null> {
    const own = await this.#ownCertainty(path);
    if (own) return own;
    for (const original of originalsOf(path).filter(isPlainPath)) {
      if ((await this.#ownCertainty(original)) || (await isCiphertextOnDisk(this.#sources.root, original)))
        return 'sure';
    }
    return null;
  }

  async #ownCertainty(path: string): Promise<Certainty | null> {
    const file = this.#files.get(path);
    if (this.#decrypted.has(path) || file?.driver.kind === 'encrypting') return 'sure';
    if (!file || file.driver.kind === 'lfs' || file.driver.kind === 'harmless') return null;
    const { driver } = file;
    const own = await this.#effect(file);
    const others = driver.kind === 'editing' ? ['plain'] : await this.#sample(driver);
    if (own === 'encrypted' || others.includes('encrypted')) return 'sure';
    // A filter that no file shows to be harmless may encrypt.
    const isCleared = own === 'plain' || (own === null && others.includes('plain'));
    return isCleared && driver.kind !== 'suspect' ? null : 'guessed';
  }

  #effect(file: FilteredFile): Promise<FilterEffect | null> {
    return remember(this.#effects, file, () =>
      this.#limit(async () => {
        const pair = await this.#pair(file);
        return pair && filterEffect(pair, file.driver);
      }),
    );
  }

  #sample({ name }: FilterDriver): Promise<Array<FilterEffect | null>> {
    return remember(this.#samples, name, () => {
      const stored = [...this.#files.values()].filter(
        (file) => file.driver.name === name && (file.entry ?? file.origin),
      );
      return Promise.all(stored.slice(0, MAX_SAMPLES).map((file) => this.#effect(file)));
    });
  }

  async #pair(file: FilteredFile): Promise<StoredAndDisk | null> {
    const entry = file.entry ?? file.origin;
    const stats = await statFile(file.location);
    if (!entry || !stats || stats.size > MAX_COMPARED_BYTES) return null;
    const [stored, disk] = await Promise.all([
      this.#blob(entry.id, MAX_COMPARED_BYTES),
      readFile(file.location).catch(() => null),
    ]);
    return stored && disk && { stored, disk, recordedSize: entry.size, isUntouched: isUntouched(entry, stats) };
  }

  async #matchesPointer({ location }: FilteredFile, entry: IndexEntry, stats: BigIntStats): Promise<boolean> {
    const pointer = await this.#pointer(entry.id);
    if (pointer?.size !== Number(stats.size)) return false;
    const hash = createHash('sha256');
    await pipeline(createReadStream(location), hash);
    return hash.digest('hex') === pointer.oid;
  }

  async #pointer(id: string): Promise<{ oid: string; size: number } | null> {
    const [, oid, size] = LFS_POINTER.exec((await this.#blob(id, MAX_POINTER_BYTES))?.toString() ?? '') ?? [];
    return oid ? { oid, size: Number(size) } : null;
  }

  async #blob(id: string, maxOutputBytes: number): Promise<Buffer | null> {
    const blob = await this.#sources.store.git.attempt(['cat-file', 'blob', id], { maxOutputBytes });
    return blob.exitCode === 0 && !blob.truncated ? blob.stdout : null;
  }
}

/** Whether a file is as git last saw it. Whole seconds cannot tell an edit from the write just before it. */
function isUntouched(entry: IndexEntry, stats: BigIntStats): boolean {
  return entry.size === Number(stats.size) && entry.mtimeNs === stats.mtimeNs && entry.mtimeNs % 1_000_000_000n !== 0n;
}
