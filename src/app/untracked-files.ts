import type { Notice } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { OpenChange, Snapshot } from '../core/snapshot.ts';
import type { LocalChange } from '../git/local-change.ts';
import { listPaths } from '../git/names.ts';
import { selectFiles } from '../review/select-files.ts';
import type { ReviewSession } from '../review/session.ts';

/** Names each untracked file before a model gets it. Scratch notes are easily forgotten, and were never published. */
export class UntrackedFiles {
  /** The change to review. An untracked file that is read from it, by a look-up or as a guideline, is named then. */
  readonly source: OpenChange;
  readonly #local: LocalChange;
  readonly #scope: RunScope;
  readonly #named = new Set<string>();
  /** Null while nothing can be sent. */
  #verb: string | null = null;

  constructor(local: LocalChange, scope: RunScope) {
    this.#local = local;
    this.#scope = scope;
    const head = local.isHeadOnDisk ? this.#watch(local.head) : local.head;
    this.source = { ...local, head, rules: this.#watch(local.rules) };
  }

  /**
   * Names those that are part of the change, and from here on any other that is read. If the change `isReviewed` already,
   * they are not sent again, so only the report names them.
   */
  async announce(session: ReviewSession, isReviewed = false): Promise<void> {
    const { change, untracked, isHeadOnDisk } = this.#local;
    if (session.finders.length === 0) return;
    const hasAny = isHeadOnDisk && change.files.some(({ path }) => untracked.has(path));
    const { toRead } = hasAny ? await selectFiles(session, null) : { toRead: [] };
    this.#verb = session.preview ? 'A review would send' : 'About to send';
    if (isReviewed) for (const { path } of toRead) if (untracked.has(path)) this.#named.add(path);
    this.#name(toRead.map(({ path }) => path));
  }

  notices(): Notice[] {
    return [...this.#named].sort().map((detail) => ({ kind: 'untracked-files', detail }));
  }

  #name(paths: readonly string[]): void {
    const fresh = paths.filter((path) => this.#local.untracked.has(path) && !this.#named.has(path));
    if (this.#verb === null || fresh.length === 0) return;
    for (const path of fresh) this.#named.add(path);
    this.#scope.progress({ kind: 'note', text: `${this.#verb} files that git does not track: ${listPaths(fresh)}` });
  }

  #watch(snapshot: Snapshot | null): Snapshot | null {
    if (!snapshot || this.#local.untracked.size === 0) return snapshot;
    return {
      paths: () => snapshot.paths(),
      links: async (isWanted) => (await snapshot.links?.(isWanted)) ?? new Map(),
      search: (query) => snapshot.search(query),
      readIn: (folders, isWanted, maxBytes) => snapshot.readIn(folders, isWanted, maxBytes),
      read: async (paths) => {
        const files = await snapshot.read(paths);
        this.#name([...files.keys()]);
        return files;
      },
    };
  }
}
