import type { Change } from './change.ts';
import type { CommitHistory } from './history.ts';

export interface SearchQuery {
  /** Literal, case-sensitive strings; a line that holds any of them is a hit. */
  readonly terms: readonly string[];
  readonly wholeWord: boolean;
  /** A file or folder to stay inside. */
  readonly under?: string;
  readonly maxHits: number;
  /** Only the first hit of each file is wanted, and its `line` may be 0. Git takes quadratic time to list the others. */
  readonly pathsOnly?: boolean;
}

export interface SearchResult {
  /** The positions of the hits. Their text reaches a model only through the masked view of the whole file. */
  readonly hits: ReadonlyArray<{ readonly path: string; readonly line: number }>;
  /** More lines matched than `maxHits`. */
  readonly truncated: boolean;
  /** Some files were not at hand to search, so finding nothing proves nothing. */
  readonly partial: boolean;
}

/** A read-only tree of files. Paths are relative, with `/`, and nothing outside the tree can be named. */
export interface Snapshot {
  /** Reads files in one batch. Paths that are missing, not regular files or past the size limit are left out. */
  read(paths: readonly string[]): Promise<Map<string, Uint8Array>>;
  /**
   * Reads settings, which must not be skipped silently: ignored files count, and an unreadable one is null. Each folder
   * has a final slash, or is empty for the root, and nothing deeper is listed.
   */
  readIn(
    folders: readonly string[],
    isWanted: (name: string) => boolean,
    maxBytes: number,
  ): Promise<Map<string, Uint8Array | null>>;
  paths(): Promise<readonly string[]>;
  /** What the wanted symbolic links point to, as written. Nothing is followed. */
  links?(isWanted: (path: string) => boolean): Promise<Map<string, string>>;
  search(query: SearchQuery): Promise<SearchResult>;
}

/** Code outside the repository that look-ups may read. */
export interface CodeRoot {
  /** The prefix of its paths: `@name` for a link, else where it lies in the checkout, such as `node_modules/qs`. */
  readonly mount: string;
  readonly kind: 'link' | 'submodule' | 'dependency';
  /** Opens the root, which may fetch it on first use. */
  open(): Promise<Snapshot>;
}

/** What `.gitattributes` says of a path; `source` means that it is explicitly marked as not generated or vendored. */
export type PathAttribute = 'generated' | 'vendored' | 'source';

/** A change with the code around it. */
export interface OpenChange {
  readonly change: Change;
  /** The files after the change; null for a patch that fits no repository at hand. */
  readonly head: Snapshot | null;
  /** Where settings and guidelines come from: a pull request's target branch, or the work tree of a local review. */
  readonly rules: Snapshot | null;
  /** What `.gitattributes` says of the paths, read from the same place as `rules`. */
  attributes(paths: readonly string[]): Promise<Map<string, PathAttribute>>;
  /** The commits before the change; null where there are none, as for a patch outside a repository. */
  readonly history: CommitHistory | null;
  /** Whether `--path` names a file. Without it, all are asked for. */
  readonly isAskedFor?: (path: string) => boolean;
  /** Submodules and installed dependencies. */
  roots(): Promise<readonly CodeRoot[]>;
  close(): Promise<void>;
}

/** Whether `--path` leaves a file out, so that nothing is said of it: neither that it is wrong nor that it is fixed. */
export function isOutsidePath({ isAskedFor }: Pick<OpenChange, 'isAskedFor'>, path: string): boolean {
  return isAskedFor?.(path) === false;
}
