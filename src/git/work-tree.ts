import { createReadStream, existsSync } from 'node:fs';
import { copyFile, lstat, readdir, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { Settings } from '../config/settings.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import { maxCheckedBytesOf } from '../core/path-kinds.ts';
import type { SearchResult, Snapshot } from '../core/snapshot.ts';
import { BINARY_PROBE_BYTES } from '../core/text.ts';
import type { Checkout } from './checkout.ts';
import { isCiphertext, isSops } from './ciphertext.ts';
import { isDecryptingDiff } from './filter-drivers.ts';
import { attributeGit, locate, nameOf, pathOf, readAttribute } from './filtered-files.ts';
import { type Certainty, Filters } from './filters.ts';
import { folderSnapshot } from './folder-snapshot.ts';
import { type Git, gitErrorCause, nulFields, terminated } from './git.ts';
import { refuseTooManyPaths } from './limits.ts';
import { foldersAbove, isPlainPath } from './names.ts';
import type { ObjectStore } from './object-store.ts';

/** The settings that say how files on disk relate to their blobs. Filters are left out: they are programs. */
const KEPT_SETTINGS = /^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|trustctime)$/;
const FILES_AT_ONCE = 8;

interface WorkTreeOptions {
  readonly indexFile?: string;
  /** The commits that the files are compared with, the oldest first. What they store encrypted stays withheld. */
  readonly earlier: readonly string[];
}

/** A checkout's files on disk and its index, seen through a copy of the index so that the real one is untouched. */
export class WorkTree {
  /** Tracked and untracked files, but none that git ignores. Those that git stores encrypted are listed, not read. */
  readonly files: Snapshot;
  readonly filters: () => Promise<Filters>;
  readonly #store: ObjectStore;
  readonly #checkout: Checkout;
  readonly #root: string;
  readonly #settings: Settings;
  readonly #git: () => Promise<Git>;
  /**
   * Git's list of files, in Latin-1, which carries any bytes unchanged. Each name follows a letter and a space, and `?`
   * marks an untracked one.
   */
  readonly #listing = once(async () => {
    const args = ['ls-files', '-z', '-t', '--cached', '--others', '--exclude-standard'];
    return nulFields(await (await this.#git()).run(args), 'latin1');
  });

  constructor(store: ObjectStore, checkout: Checkout, root: string, settings: Settings, options: WorkTreeOptions) {
    this.#store = store;
    this.#checkout = checkout;
    this.#root = root;
    this.#settings = settings;
    this.#git = once(() =>
      borrowIndex(store, checkout, root, options.indexFile ?? join(checkout.gitDirectory, 'index')),
    );
    const names = async (): Promise<string[]> => (await this.#listing()).map((line) => line.slice(2));
    this.filters = once(async () => {
      const listed = { names: await names(), untracked: await this.#untrackedNames() };
      return Filters.find({ store, checkout, root, git: await this.#git(), ...listed, earlier: options.earlier });
    });
    this.files = this.withoutEncrypted(
      folderSnapshot(root, async () => (await names()).map(pathOf), settings.maxFileBytes),
    );
  }

  async untracked(): Promise<Set<string>> {
    return new Set((await this.#untrackedNames()).map(pathOf));
  }

  async #untrackedNames(): Promise<string[]> {
    return (await this.#listing()).flatMap((line) => (line.startsWith('?') ? [line.slice(2)] : []));
  }

  /** The snapshot, in which no encrypted file can be read or found by a search. */
  withoutEncrypted(snapshot: Snapshot): Snapshot {
    const encrypted = async (paths: readonly string[]): Promise<Map<string, Certainty>> =>
      (await this.filters()).encrypted(paths);
    return {
      paths: () => snapshot.paths(),
      links: async (isWanted) => (await snapshot.links?.(isWanted)) ?? new Map(),
      async read(paths): Promise<Map<string, Uint8Array>> {
        const closed = await encrypted(paths);
        return snapshot.read(paths.filter((path) => !closed.has(path)));
      },
      async readIn(folders, isWanted, maxBytes): Promise<Map<string, Uint8Array | null>> {
        const files = await snapshot.readIn(folders, isWanted, maxBytes);
        const [closed] = files.size > 0 ? (await encrypted([...files.keys()])).keys() : [];
        if (closed === undefined) return files;
        throw new UsageError(
          `Git stores ${closed} encrypted, but its instructions would go to the model. Add "${closed} !filter !diff" to .gitattributes.`,
        );
      },
      async search(query): Promise<SearchResult> {
        const result = await snapshot.search(query);
        const closed = await encrypted([...new Set(result.hits.map(({ path }) => path))]);
        return { ...result, hits: result.hits.filter(({ path }) => !closed.has(path)) };
      },
    };
  }

  /** Those of a patch's paths that it may show decrypted: `git diff` passes files through their `textconv` programs. */
  async encryptedInPatch(all: readonly string[]): Promise<Map<string, Certainty>> {
    const paths = all.filter(isPlainPath);
    const filters = await this.filters();
    await filters.include(paths);
    const found = await filters.encrypted(paths);
    const { config } = this.#checkout;
    const drivers = await readAttribute(attributeGit(this.#checkout, this.#root), 'diff', paths.map(nameOf));
    for (const [name, driver] of drivers) {
      const path = pathOf(name);
      const bytes = config.has(`diff.${driver}.textconv`) ? (await this.files.read([path])).get(path) : undefined;
      if (isDecryptingDiff(driver, config) || (bytes && (isCiphertext(bytes) || isSops(bytes))))
        found.set(path, 'sure');
    }
    return found;
  }

  async stagedTree(): Promise<string> {
    // Writing the index without the filters erases the sizes of fresh entries, by which the filters are judged.
    await this.filters();
    const { exitCode, stdout, stderr } = await (await this.#git()).attempt(['write-tree', '--missing-ok']);
    if (exitCode === 0) return stdout.toString().trim();
    if (!stderr.includes('unmerged')) throw new ServiceError(`git write-tree failed: ${gitErrorCause(stderr)}`);
    throw new UsageError('The index has unresolved conflicts. Resolve them and run git add, or leave out --staged.');
  }

  /** The tree that `git add --all` would stage. */
  async currentTree(): Promise<string> {
    const git = await this.#git();
    const [listing, filters] = await Promise.all([
      git.run(['ls-files', '-z', '--modified', '--others', '--exclude-standard']),
      this.filters(),
    ]);
    // A trailing slash marks another repository in this one.
    const names = [...new Set(nulFields(listing, 'latin1'))].filter((name) => !name.endsWith('/'));
    refuseTooManyPaths(names.length, this.#settings);
    const ordinary: string[] = [];
    const special: string[] = [];
    const entries = await pLimit(FILES_AT_ONCE).map(names, (name) => this.#specialEntry(name, filters));
    for (const [index, name] of names.entries()) {
      const entry = entries[index];
      if (!entry) ordinary.push(name);
      else special.push(`${entry}\t${name}`);
    }
    const update = async (flags: readonly string[], lines: readonly string[]): Promise<void> => {
      const input = Buffer.from(terminated(lines, '\0'), 'latin1');
      if (lines.length > 0) await git.run(['update-index', '-z', '--add', '--replace', ...flags], { input });
    };
    await update(['--index-info'], special);
    await update(['--remove', '--stdin'], ordinary);
    return this.stagedTree();
  }

  /** An index entry for a file that git should not read: one that is gone, filtered, or too large to be worth storing. */
  async #specialEntry(name: string, filters: Filters): Promise<string | null> {
    const file = this.#onDisk(name);
    const stats = await lstat(file).catch(() => null);
    const isPlainFolder = stats?.isDirectory() && !existsSync(this.#onDisk(`${name}/.git`));
    if (stats === null || isPlainFolder || (await this.#isBehindLink(name))) return `0 ${this.#store.nullId}`;
    const filtered = await filters.entryFor(pathOf(name));
    if (filtered !== null) return filtered;
    if (!stats.isFile() || stats.size <= maxCheckedBytesOf(name, this.#settings.maxFileBytes)) return null;
    const beginning = await buffer(createReadStream(file, { end: BINARY_PROBE_BYTES }));
    const id = await this.#store.write(Buffer.concat([beginning, Buffer.from(`\n${stats.size} ${name}`)]));
    this.#store.declaredSizes.set(id, stats.size);
    return `100644 ${id}`;
  }

  /** Whether a folder above the file has been replaced by a link. */
  async #isBehindLink(name: string): Promise<boolean> {
    const folders = foldersAbove(name).map((folder) => lstat(this.#onDisk(folder.slice(0, -1))));
    return (await Promise.all(folders)).some((folder) => folder.isSymbolicLink());
  }

  #onDisk(name: string): Buffer {
    return locate(this.#root, name);
  }
}

async function borrowIndex(store: ObjectStore, checkout: Checkout, root: string, indexFile: string): Promise<Git> {
  const copy = store.temporaryPath();
  const index = await stat(indexFile).catch(() => null);
  if (index) {
    await copyFile(indexFile, copy);
    // Git distrusts the cached state of files as new as the index, so the copy must not look newer.
    await utimes(copy, index.atime, Math.floor(index.mtimeMs / 1000));
  }
  const shared = (await readdir(checkout.gitDirectory)).filter((name) => name.startsWith('sharedindex.'));
  await Promise.all(shared.map((name) => copyFile(join(checkout.gitDirectory, name), join(store.path, name))));
  await copyFile(join(checkout.commonDirectory, 'info/exclude'), join(store.path, 'info/exclude')).catch(() => {});
  const kept = Object.fromEntries([...checkout.config].filter(([key]) => KEPT_SETTINGS.test(key)));
  const config = { ...kept, 'core.safecrlf': 'false', 'core.splitIndex': 'false' };
  return store.git.with({ cwd: root, env: { GIT_WORK_TREE: root, GIT_INDEX_FILE: copy }, config });
}
