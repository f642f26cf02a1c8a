import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { errorMessage, ServiceError } from '../core/errors.ts';
import { writeWhole } from '../core/file-io.ts';
import type { RunScope } from '../core/run-scope.ts';
import { splitLines } from '../core/text.ts';
import { DISK_FULL_ADVICE, Git, terminated } from './git.ts';

export interface TreeEntry {
  readonly mode: string;
  readonly id: string;
}

export type Tree = ReadonlyMap<string, TreeEntry>;

/** An existing repository whose objects are read in place. */
export interface AlternateObjects {
  readonly objects: string;
  readonly objectFormat: string;
  /** The commits whose parents it lacks. */
  readonly shallow: readonly string[];
}

/** How the names of the stores' folders begin. */
export const STORE_PREFIX = 'secondlook-git-';
export const SUBMODULE_MODE = '160000';
export const SYMLINK_MODE = '120000';

const SHA1_LENGTH = 40;
const SHA256_LENGTH = 64;

export function isRegularFile(entry: TreeEntry): boolean {
  return entry.mode.startsWith('100');
}

/**
 * A bare repository that belongs to one run. Git works here and not in the user's repository, so theirs is never
 * written to and none of its settings apply. It names no remote, so git cannot fetch a missing object on its own.
 */
export class ObjectStore {
  readonly path: string;
  readonly git: Git;
  /** The true sizes of oversize files, of which only the beginning is stored. */
  readonly declaredSizes = new Map<string, number>();
  /** Brings in, as one batch, blobs that a partial clone lacks. */
  fetchBlobs: (ids: readonly string[], signal?: AbortSignal) => Promise<void> = async () => {};
  /** From what similarity, in per cent, a deleted and an added file are one that was renamed. */
  renameSimilarity = 50;
  #idLength = SHA1_LENGTH;

  private constructor(path: string, scope: RunScope) {
    this.path = path;
    this.git = Git.at(path, path, scope).with({ config: { 'core.attributesFile': '/dev/null' } });
  }

  static async create(alternate: AlternateObjects | null, scope: RunScope, parent = tmpdir()): Promise<ObjectStore> {
    let store: ObjectStore | undefined;
    try {
      store = new ObjectStore(await mkdtemp(resolve(parent, STORE_PREFIX)), scope);
      await store.#initialise(alternate);
      return store;
    } catch (error) {
      await store?.close();
      throw new ServiceError(`Cannot write to ${parent} (${errorMessage(error)}). ${DISK_FULL_ADVICE}`);
    }
  }

  async #initialise(alternate: AlternateObjects | null): Promise<void> {
    for (const folder of ['objects/info', 'objects/pack', 'refs', 'info']) {
      await mkdir(join(this.path, folder), { recursive: true });
    }
    const files = {
      HEAD: 'ref: refs/heads/none\n',
      // Outranks every .gitattributes, so that no change can pass off a text file as binary.
      'info/attributes': '* !diff\n',
      'objects/info/alternates': alternate ? `${alternate.objects}\n` : '',
      ...(alternate?.shallow.length ? { shallow: terminated(alternate.shallow, '\n') } : {}),
    };
    for (const [name, text] of Object.entries(files)) await writeFile(join(this.path, name), text);
    await this.setIdLength(alternate?.objectFormat === 'sha256' ? SHA256_LENGTH : SHA1_LENGTH);
  }

  get objectFormat(): string {
    return this.#idLength === SHA256_LENGTH ? 'sha256' : 'sha1';
  }

  get nullId(): string {
    return '0'.repeat(this.#idLength);
  }

  /** Chooses between SHA-1 and SHA-256, by default the one that is not in use. The store must hold no objects. */
  async setIdLength(length = this.#idLength === SHA1_LENGTH ? SHA256_LENGTH : SHA1_LENGTH): Promise<void> {
    const core = '[core]\nrepositoryFormatVersion = 1\nprotectNTFS = false\ncommitGraph = false\n';
    const format = length === SHA256_LENGTH ? '[extensions]\nobjectFormat = sha256\n' : '';
    await writeWhole(join(this.path, 'config'), core + format);
    this.#idLength = length;
  }

  /** A new name for a file or folder that goes when the store does. */
  temporaryPath(): string {
    return join(this.path, `tmp-${randomUUID()}`);
  }

  /** The sizes of those objects that are at hand. */
  async sizes(ids: Iterable<string>): Promise<Map<string, number>> {
    const input = terminated(new Set(ids), '\n');
    return input === '' ? new Map() : this.#listSizes([], input);
  }

  /** The sizes of all objects. It is quicker than `sizes` when most of those asked for would be missing. */
  allSizes(): Promise<Map<string, number>> {
    return this.#listSizes(['--batch-all-objects', '--unordered'], '');
  }

  async #listSizes(flags: readonly string[], input: string): Promise<Map<string, number>> {
    const args = ['cat-file', '--buffer', '--batch-check=%(objectname) %(objectsize)', ...flags];
    const sizes = new Map<string, number>();
    for (const [, id = '', size] of (await this.git.text(args, { input })).matchAll(/^(\w+) (\d+)$/gm)) {
      sizes.set(id, this.declaredSizes.get(id) ?? Number(size));
    }
    return sizes;
  }

  /** Makes sure that the blobs are at hand, and returns their sizes. */
  async obtain(ids: readonly string[]): Promise<Map<string, number>> {
    const sizes = await this.sizes(ids);
    const missing = [...new Set(ids)].filter((id) => !sizes.has(id));
    if (missing.length === 0) return sizes;
    await this.fetchBlobs(missing);
    for (const [id, size] of await this.sizes(missing)) sizes.set(id, size);
    const lost = missing.find((id) => !sizes.has(id));
    if (lost) throw new ServiceError(`The git object ${lost} is missing from the repository. Run git fsck there.`);
    return sizes;
  }

  /** Reads blobs, which must be in the store already. */
  async read(ids: Iterable<string>): Promise<Map<string, Buffer>> {
    const blobs = new Map<string, Buffer>();
    const input = terminated(new Set(ids), '\n');
    if (input === '') return blobs;
    const output = await this.git.run(['cat-file', '--buffer', '--batch=%(objectname) %(objectsize)'], { input });
    for (let at = 0; at < output.length; ) {
      const start = output.indexOf('\n', at) + 1;
      const [id = '', size] = output.toString('latin1', at, start - 1).split(' ');
      const end = start + Number(size);
      blobs.set(id, output.subarray(start, end));
      at = end + 1;
    }
    return blobs;
  }

  write(bytes: Uint8Array): Promise<string> {
    return this.git.text(['hash-object', '-w', '--no-filters', '--stdin'], { input: bytes });
  }

  /** Stores many blobs in one process, and returns their ids in order. */
  async writeAll(blobs: readonly Uint8Array[]): Promise<string[]> {
    const commands = blobs.flatMap((bytes) => [
      Buffer.from(`blob\nmark :1\ndata ${bytes.length}\n`),
      bytes,
      Buffer.from('\nget-mark :1\n'),
    ]);
    const git = this.git.with({ config: { 'pack.compression': '0' } });
    return splitLines(await git.text(['fast-import', '--quiet', '--depth=0'], { input: Buffer.concat(commands) }));
  }

  /** Every file, or only the entries at `paths`. */
  async listTree(treeish: string, paths?: readonly string[]): Promise<Tree> {
    const output = await this.git.run(['ls-tree', '-z', ...(paths ? [treeish, '--', ...paths] : ['-r', treeish])]);
    const tree = new Map<string, TreeEntry>();
    for (let at = 0; at < output.length; ) {
      const [tab, end] = [output.indexOf('\t', at), output.indexOf(0, at)];
      const id = output.toString('latin1', tab - this.#idLength, tab);
      tree.set(output.toString('utf8', tab + 1, end), { mode: output.toString('latin1', at, at + 6), id });
      at = end + 1;
    }
    return tree;
  }

  /** Git, working on a new, empty index. */
  withNewIndex(): Git {
    return this.git.with({ env: { GIT_INDEX_FILE: this.temporaryPath() } });
  }

  /** Git, working on an index that holds just these files. */
  async withIndexOf(files: Iterable<readonly [string, TreeEntry]>): Promise<Git> {
    const git = this.withNewIndex();
    const lines = Array.from(files, ([path, { mode, id }]) => `${mode} ${id}\t${path}`);
    await git.run(['update-index', '-z', '--index-info'], { input: terminated(lines, '\0') });
    return git;
  }

  async writeTree(files: Iterable<readonly [string, TreeEntry]>): Promise<string> {
    return (await this.withIndexOf(files)).text(['write-tree', '--missing-ok']);
  }

  close(): Promise<void> {
    return rm(this.path, { recursive: true, force: true, maxRetries: 3 });
  }
}

export interface Closable {
  close(): Promise<void>;
}

export async function closeAll(opened: Closable[]): Promise<void> {
  await Promise.all(opened.splice(0).map((each) => each.close()));
}
