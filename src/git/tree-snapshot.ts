import { compactMap, remember } from '../core/collections.ts';
import { ServiceError } from '../core/errors.ts';
import type { SearchQuery, SearchResult, Snapshot } from '../core/snapshot.ts';
import { decodeText } from '../core/text.ts';
import { type Git, gitErrorCause, nulFields, terminated } from './git.ts';
import { isPlainPath, isUnder } from './names.ts';
import { isRegularFile, type ObjectStore, SYMLINK_MODE, type Tree, type TreeEntry } from './object-store.ts';

/** How a search gets at files that a partial clone lacks. */
export interface SearchFetcher {
  /** Fetches what it can afford of the files, and returns the sizes of the blobs now at hand. */
  prefetch(files: Tree): Promise<ReadonlyMap<string, number>>;
  /** Paths that the forge's own index has for these terms. */
  suggest?(terms: readonly string[]): Promise<string[]>;
}

const MAX_ARGUMENT_CHARACTERS = 16_000;
const MAX_GREP_OUTPUT_BYTES = 16 * 1024 * 1024;
const NOT_TEXT =
  /\.(png|jpe?g|gif|webp|ico|bmp|tiff?|psd|pdf|zip|gz|tgz|bz2|xz|zst|7z|rar|tar|jar|war|whl|exe|dll|so|dylib|class|wasm|woff2?|ttf|otf|eot|mp[34]|mov|avi|webm|wav|ogg|onnx|gguf|safetensors|parquet)$/i;

/** The regular files of one commit or tree. */
export class TreeSnapshot implements Snapshot {
  readonly #treeish: string;
  readonly #store: ObjectStore;
  readonly #maxFileBytes: number;
  readonly #fetcher: SearchFetcher | undefined;
  readonly #searchable = new Map<string, Promise<{ git: Git; partial: boolean }>>();
  #entries: Promise<Tree> | undefined;

  constructor(store: ObjectStore, treeish: string, maxFileBytes: number, fetcher?: SearchFetcher) {
    this.#treeish = treeish;
    this.#store = store;
    this.#maxFileBytes = maxFileBytes;
    this.#fetcher = fetcher;
  }

  /** Every entry of the tree, symbolic links and submodules included. */
  entries(): Promise<Tree> {
    this.#entries ??= this.#store.listTree(this.#treeish);
    return this.#entries;
  }

  async paths(): Promise<string[]> {
    return [...(await this.entries())].filter(([, entry]) => isRegularFile(entry)).map(([path]) => path);
  }

  async read(paths: readonly string[]): Promise<Map<string, Uint8Array>> {
    return this.#load([...(await this.#files(paths))], this.#maxFileBytes);
  }

  async readIn(
    folders: readonly string[],
    isWanted: (name: string) => boolean,
    maxBytes: number,
  ): Promise<Map<string, Uint8Array | null>> {
    const inner = folders.filter((folder) => isPlainPath(folder.slice(0, -1)));
    const listings = await Promise.all([
      folders.includes('') ? this.#store.listTree(this.#treeish, []) : [],
      inner.length === 0 ? [] : this.#entriesAt(inner),
    ]);
    const wanted = new Set(folders);
    const named = listings
      .flatMap((tree) => [...tree])
      .filter(([path]) => {
        const start = path.lastIndexOf('/') + 1;
        return isWanted(path.slice(start)) && wanted.has(path.slice(0, start));
      });
    const files = named.filter(([, entry]) => isRegularFile(entry));
    const found = await this.#load(files, maxBytes);
    return new Map(named.map(([name]) => [name, found.get(name) ?? null]));
  }

  async links(isWanted: (path: string) => boolean): Promise<Map<string, string>> {
    const links = [...(await this.entries())].filter(([path, { mode }]) => mode === SYMLINK_MODE && isWanted(path));
    const targets = await this.#load(links, this.#maxFileBytes);
    return new Map([...targets].map(([path, bytes]) => [path, decodeText(bytes)]));
  }

  async #load(files: ReadonlyArray<[string, TreeEntry]>, maxBytes: number): Promise<Map<string, Uint8Array>> {
    const sizes = await this.#store.obtain(files.map(([, { id }]) => id));
    const blobs = await this.#store.read([...sizes].filter(([, size]) => size <= maxBytes).map(([id]) => id));
    return compactMap(files.map(([path, { id }]) => [path, blobs.get(id)]));
  }

  async search(query: SearchQuery): Promise<SearchResult> {
    const terms = query.terms.filter((term) => /^[^\n\0]+$/.test(term));
    if (terms.length === 0) return { hits: [], truncated: false, partial: false };
    const under = query.under ?? '';
    const { git, partial } = await remember(this.#searchable, under, () => this.#indexFilesAtHand(under));
    const found = [await grep(git, { ...query, terms })];
    if (partial) found.push(...(await this.#searchSuggested({ ...query, terms })));
    const all = found.flatMap((part) => part.hits);
    const hits = [...new Map(all.map((hit) => [`${hit.line}:${hit.path}`, hit])).values()];
    const truncated = hits.length > query.maxHits || found.some((part) => part.truncated);
    return { hits: hits.slice(0, query.maxHits), truncated, partial };
  }

  async #files(paths: readonly string[]): Promise<Tree> {
    const named = paths.filter(isPlainPath);
    if (named.length === 0) return new Map();
    const entries = await this.#entriesAt(named);
    const found = compactMap(named.map((path) => [path, entries.get(path)]));
    return new Map([...found].filter(([, entry]) => isRegularFile(entry)));
  }

  /** The entries at these paths, and perhaps more. Listing a large tree costs far more than looking up a few in it. */
  #entriesAt(paths: readonly string[]): Promise<Tree> {
    const isCheaper = !this.#entries && paths.join(' ').length < MAX_ARGUMENT_CHARACTERS;
    return isCheaper ? this.#store.listTree(this.#treeish, paths) : this.entries();
  }

  async #indexFilesAtHand(under: string): Promise<{ git: Git; partial: boolean }> {
    const entries = [...(await this.entries())];
    const files = entries.filter(
      ([path, entry]) => isRegularFile(entry) && isUnder(under, path) && !NOT_TEXT.test(path),
    );
    const sizes = await (this.#fetcher?.prefetch(new Map(files)) ?? this.#store.sizes(files.map(([, { id }]) => id)));
    return { git: await this.#index(files, sizes), partial: files.some(([, { id }]) => !sizes.has(id)) };
  }

  #index(files: Iterable<[string, TreeEntry]>, sizes: ReadonlyMap<string, number>): Promise<Git> {
    return this.#store.withIndexOf(
      [...files].filter(([, { id }]) => (sizes.get(id) ?? Infinity) <= this.#maxFileBytes),
    );
  }

  /** Searches the files that the forge suggests. It indexes another commit, so its answers are only candidates. */
  async #searchSuggested(query: SearchQuery): Promise<Array<Omit<SearchResult, 'partial'>>> {
    const paths = (await this.#fetcher?.suggest?.(query.terms)) ?? [];
    const files = await this.#files(paths.filter((path) => isUnder(query.under, path) && !NOT_TEXT.test(path)));
    if (files.size === 0) return [];
    const sizes = await this.#store.obtain([...files.values()].map(({ id }) => id));
    return [await grep(await this.#index(files, sizes), query)];
  }
}

async function grep(git: Git, query: SearchQuery): Promise<Omit<SearchResult, 'partial'>> {
  const shown = query.pathsOnly ? ['--files-with-matches'] : ['--line-number', '--only-matching'];
  const flags = ['--cached', '-I', '-z', ...shown, '--fixed-strings', '-f', '-'];
  const { exitCode, stdout, stderr, truncated } = await git.attempt(
    ['grep', ...flags, ...(query.wholeWord ? ['--word-regexp'] : [])],
    { input: terminated(query.terms, '\n'), maxOutputBytes: MAX_GREP_OUTPUT_BYTES },
  );
  if (exitCode !== 0 && exitCode !== 1 && !truncated)
    throw new ServiceError(`git grep failed: ${gitErrorCause(stderr)}`);
  if (query.pathsOnly) return { hits: nulFields(stdout).map((path) => ({ path, line: 0 })), truncated };
  const hits: Array<{ path: string; line: number }> = [];
  for (const [, path = '', number] of stdout.toString().matchAll(/([^\0]+)\0(\d+)\0[^\n]*\n/gy)) {
    const line = Number(number);
    if (hits.at(-1)?.path !== path || hits.at(-1)?.line !== line) hits.push({ path, line });
    if (hits.length > query.maxHits) break;
  }
  return { hits, truncated };
}
