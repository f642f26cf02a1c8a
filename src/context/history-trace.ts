import { contains, type Hunk, hunkRange } from '../core/change.ts';
import { firstIndexWhere, remember } from '../core/collections.ts';
import type { BlobPair, Revision } from '../core/history.ts';
import { lineNumbersIn } from './ranges.ts';

/** What a commit did to the lines that are traced. */
export interface Touch {
  /** Its hunks on those lines, against its first parent. */
  readonly hunks: readonly Hunk[];
  /** Those of the lines that it added or changed, as numbered after it. */
  readonly lines: readonly number[];
  /** For each of the starting lines that it wrote, the hunk that holds it. */
  readonly wrote: ReadonlyMap<number, Hunk>;
}

/** Lines of one version, each with the starting line that it is; null for one that a later commit replaced. */
type Lines = Map<number, number | null>;

/** The comparisons that a revision needs: one for each parent, or with nothing where it added the file. */
export function pairsOf({ parents, blob }: Revision): BlobPair[] {
  return (parents.length > 0 ? parents : [null]).map((from) => ({ from, to: blob }));
}

/**
 * Follows lines back through the revisions of a file, newest first. It does the work of `git log -L`, which would
 * need every version at hand. Lines wait under their version's blob, so that branches part and meet by themselves.
 */
export class LineTrace {
  readonly #waiting = new Map<string, Lines>();

  constructor(blob: string, lines: readonly number[]) {
    if (lines.length > 0) this.#waiting.set(blob, new Map(lines.map((line) => [line, line])));
  }

  /** Every line has been followed to the commit that first wrote it. */
  get isDone(): boolean {
    return this.#waiting.size === 0;
  }

  awaits({ blob }: Revision): boolean {
    return blob !== null && this.#waiting.has(blob);
  }

  /** Takes the lines past a revision, given the hunks of each of `pairsOf`. Null if it left them alone. */
  pass(revision: Revision, diffs: ReadonlyArray<readonly Hunk[]>): Touch | null {
    const lines = this.#waiting.get(revision.blob ?? '');
    if (!lines) return null;
    this.#waiting.delete(revision.blob ?? '');
    const [first = []] = diffs;
    const touched = new Map<number, Hunk>();
    const wrote = new Map<number, Hunk>();
    for (const [line, start] of lines) {
      const places = diffs.map((hunks) => placeBefore(line, hunks));
      for (const [side, place] of places.entries()) {
        if (typeof place === 'number') this.#wait(revision.parents[side], place, start);
      }
      // A merge wrote only the lines that none of its parents has.
      const [hunk] = places;
      if (typeof hunk !== 'object' || places.some((place) => typeof place === 'number')) continue;
      touched.set(line, hunk);
      if (start !== null) wrote.set(start, hunk);
    }
    const removesBetween = ({ newStart, newCount }: Hunk): boolean =>
      diffs.length === 1 && newCount === 0 && lines.has(newStart) && lines.has(newStart + 1);
    const writing = new Set(touched.values());
    const hunks = first.filter((hunk) => writing.has(hunk) || removesBetween(hunk));
    for (const line of hunks.flatMap((hunk) => lineNumbersIn(hunkRange(hunk, 'old')))) {
      this.#wait(revision.parents[0], line, null);
    }
    return hunks.length > 0 ? { hunks, lines: [...touched.keys()].sort((a, b) => a - b), wrote } : null;
  }

  #wait(blob: string | undefined, line: number, start: number | null): void {
    if (blob === undefined) return;
    const lines = remember(this.#waiting, blob, (): Lines => new Map());
    lines.set(line, lines.get(line) ?? start);
  }
}

/** A line's number before the hunks, or the hunk that wrote it. */
function placeBefore(line: number, hunks: readonly Hunk[]): number | Hunk {
  const index = firstIndexWhere(hunks, (hunk) => hunkRange(hunk, 'new').endLine >= line);
  const [above, next] = [hunks[index - 1], hunks[index]];
  if (next && contains(hunkRange(next, 'new'), line)) return next;
  return above ? line - hunkRange(above, 'new').endLine + hunkRange(above, 'old').endLine : line;
}
