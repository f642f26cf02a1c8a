import type { Hunk } from './change.ts';

export interface PastCommit {
  readonly id: string;
  /** Null for the first commit. */
  readonly firstParent: string | null;
  /** The day on which it was committed, in UTC. */
  readonly date: string;
  readonly message: string;
  /** The names of its author and committer: only to take them out of the message, never to show. */
  readonly people: readonly string[];
}

/** What one commit made of one file. */
export interface Revision {
  readonly commit: PastCommit;
  readonly path: string;
  /** Null if the commit deleted the file. */
  readonly blob: string | null;
  /** The file in each parent that has it. None if the commit added it, and several in a merge. */
  readonly parents: readonly string[];
}

/** Why history ends before its beginning: the clone, the commits allowed, the time, the fetch budget, or the server. */
export type HistoryCut = 'shallow' | 'depth' | 'time' | 'budget' | 'unavailable';

export interface HistoryLog {
  /** Newest first, and never one before its child. A commit at the edge of a shallow clone is not among them. */
  readonly revisions: readonly Revision[];
  readonly cut: HistoryCut | null;
}

/** Two versions of a file, by their blobs. Null stands for no file. */
export interface BlobPair {
  readonly from: string | null;
  readonly to: string | null;
}

/** Where a file was before the commit that gave it its name. */
export interface EarlierName {
  readonly path: string;
  readonly blob: string;
  readonly commit: string;
}

/** How much one use of history may cost. */
export interface HistoryEffort {
  /** How many of the project's commits to look through. */
  readonly commits: number;
  readonly seconds: number;
  /** The share of the fetch budget that history may have spent by its end. */
  readonly budgetShare: number;
}

/** Reads history within one effort. What cannot be read is reported as a cut, and never thrown. */
export interface HistoryReader {
  /** The last revisions of the paths, from the base of the change or from a commit before it. */
  log(paths: readonly string[], maxCommits: number, from?: string): Promise<HistoryLog>;
  /** Each pair's hunks, without context and with white space ignored; a cut for a pair that cannot be compared. */
  compare(pairs: readonly BlobPair[]): Promise<Array<readonly Hunk[] | HistoryCut>>;
  /** Reads blobs that `compare` has compared. */
  read(blobs: readonly string[]): Promise<Map<string, Uint8Array>>;
  /** For a revision that added its file, the file that it renamed; null if the file was new. */
  earlierName(revision: Revision): Promise<EarlierName | HistoryCut | null>;
}

/** The commits that lead up to a change. Nothing that came after its base can be reached. */
export interface CommitHistory {
  /** The blob of a file after the change. */
  blobOf(path: string): Promise<string | null>;
  /** Its time starts now. */
  reader(effort: HistoryEffort): Promise<HistoryReader>;
}
