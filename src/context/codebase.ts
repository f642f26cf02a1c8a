import { posix } from 'node:path';
import { closedByOwnSettings } from '../config/repository-layers.ts';
import { remember } from '../core/collections.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import { isText } from '../core/file-content.ts';
import { once } from '../core/once.ts';
import type { Notice } from '../core/report.ts';
import type { CodeRoot, OpenChange, SearchQuery, SearchResult, Snapshot } from '../core/snapshot.ts';
import { isUnder } from '../git/names.ts';
import type { OpenFile, SourceFile } from './source-file.ts';

/**
 * The repository after the change, or a link, submodule or package beside it. Its paths start with its mount, and none
 * matches `neverSend`.
 */
export interface GuardedTree {
  /** The prefix of its paths; empty for the repository. */
  readonly mount: string;
  readonly kind: CodeRoot['kind'] | 'repository';
  /** Reads text files. Binary ones are left out, like missing ones. */
  read(paths: readonly string[]): Promise<SourceFile[]>;
  paths(): Promise<readonly string[]>;
  /** What the wanted symbolic links point to, as written. Only guidelines follow them. */
  links(isWanted: (path: string) => boolean): Promise<ReadonlyMap<string, string>>;
  search(query: SearchQuery): Promise<SearchResult>;
}

/** All the trees that a model may read. Every file that it asks for is read through these guards. */
export interface Codebase {
  readonly repository: GuardedTree;
  roots(): Promise<readonly GuardedTree[]>;
  treeOf(path: string): Promise<GuardedTree>;
  attributes: OpenChange['attributes'];
}

/** What a guarded tree needs in order to refuse, decode and open a file. */
interface FileAccess {
  readonly open: OpenFile;
  isClosed(path: string): boolean;
  encodingOf(path: string): string;
  notify(notice: Notice): void;
}

const UNAVAILABLE: Snapshot = {
  read: async () => new Map(),
  readIn: async () => new Map(),
  paths: async () => [],
  search: async () => ({ hits: [], truncated: false, partial: true }),
};

export function openCodebase(source: OpenChange, links: readonly CodeRoot[], access: FileAccess): Codebase {
  const repository = guardSnapshot(source.head, access);
  const roots = once(async () =>
    [...links, ...(await source.roots())]
      .filter((root) => !access.isClosed(root.mount))
      .map((root) => guardedTree(root, () => openRoot(root, access), access)),
  );
  return {
    repository,
    roots,
    attributes: (paths) => source.attributes(paths),
    async treeOf(path): Promise<GuardedTree> {
      const holders = (await roots()).filter((root) => isUnder(root.mount, path));
      return holders.sort((a, b) => b.mount.length - a.mount.length)[0] ?? repository;
    },
  };
}

export function guardSnapshot(snapshot: Snapshot | null, access: FileAccess): GuardedTree {
  return guardedTree({ mount: '', kind: 'repository' }, async () => snapshot ?? UNAVAILABLE, access);
}

/** A path in the one spelling that `neverSend` is matched against: empty for the root, null if it leads outside. */
export function pathInside(path: string): string | null {
  const normal = posix.normalize(path.replaceAll('\\', '/')).replace(/^\.(\/|$)|\/+$/g, '');
  return /^(\/|\.\.(\/|$)|[A-Za-z]:\/)|\0/.test(normal) ? null : normal;
}

/** A root that cannot be fetched becomes an empty one with a notice, so that the review goes on. */
async function openRoot(root: CodeRoot, access: FileAccess): Promise<Snapshot> {
  try {
    const snapshot = await root.open();
    return root.kind === 'dependency' ? snapshot : without(snapshot, await closedByOwnSettings(snapshot));
  } catch (error) {
    if (!(error instanceof ServiceError || error instanceof UsageError)) throw error;
    access.notify({ kind: 'link-unavailable', detail: root.mount });
    return UNAVAILABLE;
  }
}

function without(snapshot: Snapshot, isClosed: (path: string) => boolean): Snapshot {
  const isOpen = (path: string): boolean => !isClosed(path);
  return {
    ...UNAVAILABLE,
    read: (paths) => snapshot.read(paths.filter(isOpen)),
    paths: async () => (await snapshot.paths()).filter(isOpen),
    async search(query): Promise<SearchResult> {
      const result = await snapshot.search(query);
      return { ...result, hits: result.hits.filter(({ path }) => isOpen(path)) };
    },
  };
}

function guardedTree(
  { mount, kind }: Pick<GuardedTree, 'mount' | 'kind'>,
  open: () => Promise<Snapshot>,
  access: FileAccess,
): GuardedTree {
  const snapshot = once(open);
  const prefix = mount && `${mount}/`;
  const inner = (path: string): string => path.slice(prefix.length);
  // A pattern such as `config/keys` holds inside every root too.
  const isOpen = (path: string): boolean => !access.isClosed(path) && !(mount && access.isClosed(inner(path)));
  const files = new Map<string, Promise<SourceFile | null>>();
  return {
    mount,
    kind,
    async read(paths): Promise<SourceFile[]> {
      const wanted = [...new Set(paths)].filter((path) => inner(path) && isOpen(path));
      const unread = wanted.filter((path) => !files.has(path));
      const batch = once(async () => (await snapshot()).read(unread.map(inner)));
      const load = async (path: string): Promise<SourceFile | null> => {
        const bytes = (await batch()).get(inner(path));
        return bytes && isText(path, bytes, access.encodingOf(path)) ? access.open(path, bytes) : null;
      };
      const found = await Promise.all(wanted.map((path) => remember(files, path, () => load(path))));
      return found.filter((file) => file !== null);
    },
    paths: once(async () => (await (await snapshot()).paths()).map((path) => prefix + path).filter(isOpen)),
    links: async (isWanted) =>
      (await (await snapshot()).links?.((path) => isOpen(prefix + path) && isWanted(path))) ?? new Map(),
    async search(query): Promise<SearchResult> {
      const opened = await snapshot();
      const result = await opened.search({ ...query, under: inner(query.under ?? '') || undefined });
      if (result.partial && opened !== UNAVAILABLE) access.notify({ kind: 'partial-search', detail: mount });
      const hits = result.hits.map((hit) => ({ ...hit, path: prefix + hit.path }));
      return { ...result, hits: hits.filter((hit) => isOpen(hit.path)) };
    },
  };
}
