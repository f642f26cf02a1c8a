import { type ChangedFile, type DiffLine, type Hunk, hunkRange } from '../core/change.ts';
import { statusOf } from './changed-files.ts';

/** A line that a hunk shows, or a run of unchanged lines that none does. */
type Cell = Pick<DiffLine, 'kind' | 'text'> | { readonly kind: 'gap'; readonly length: number };

/** One such diff leaves a file's lines unknown for the whole series. */
const UNREAD_KINDS = ['encrypted', 'binary', 'too-large'] as const;

/** Folds successive patches to one file into one, as if the series had been squashed. */
export function squashSeries(patches: readonly ChangedFile[]): ChangedFile[] {
  const files = new Map<string, ChangedFile>();
  for (const later of patches) {
    const earlier = files.get(later.oldPath);
    files.delete(later.oldPath);
    const file = earlier ? squash(earlier, later) : later;
    if (file.old || file.new) files.set(file.path, file);
  }
  return [...files.values()];
}

/** A patch made with `-U9999` shows whole files, and would cost as much as if every line of them were new. */
export function trimContext(file: ChangedFile, maxLines: number): ChangedFile {
  if (file.hunks.every(({ lines }) => lines.length <= maxLines)) return file;
  const cells = toCells(file);
  const isNear = cells.map(() => false);
  for (const [at, { kind }] of cells.entries()) {
    if (kind === 'added' || kind === 'removed') isNear.fill(true, Math.max(at - maxLines, 0), at + maxLines + 1);
  }
  const trimmed = cells.map(
    (cell, at): Cell => (cell.kind === 'gap' || isNear[at] ? cell : { kind: 'gap', length: 1 }),
  );
  return { ...file, hunks: toHunks(trimmed) };
}

function squash(earlier: ChangedFile, later: ChangedFile): ChangedFile {
  const sides = {
    path: later.path,
    oldPath: earlier.old ? earlier.oldPath : later.path,
    old: earlier.old,
    new: later.new,
  };
  const unread = UNREAD_KINDS.find((kind) => kind === earlier.kind || kind === later.kind);
  const hunks = unread ? [] : toHunks(compose(toCells(earlier), toCells(later)));
  return {
    ...sides,
    kind: unread ?? later.kind,
    isGuess: earlier.isGuess || later.isGuess,
    status: statusOf(sides),
    hunks,
  };
}

function toCells({ hunks }: ChangedFile): Cell[] {
  let lastLine = 0;
  const cells = hunks.flatMap((hunk): Cell[] => {
    const { startLine, endLine } = hunkRange(hunk, 'old');
    const length = startLine - 1 - lastLine;
    lastLine = endLine;
    return length > 0 ? [{ kind: 'gap', length }, ...hunk.lines] : [...hunk.lines];
  });
  return [...cells, { kind: 'gap', length: Number.POSITIVE_INFINITY }];
}

/** Walks the new side of `earlier` and the old side of `later` together: they are the same file. */
function compose(earlier: readonly Cell[], later: readonly Cell[]): Cell[] {
  const [firsts, seconds] = [earlier.toReversed(), later.toReversed()];
  const cells: Cell[] = [];
  for (let [a, b] = [firsts.at(-1), seconds.at(-1)]; a && b; [a, b] = [firsts.at(-1), seconds.at(-1)]) {
    if (a.kind === 'removed') cells.push(...firsts.splice(-1));
    else if (b.kind === 'added') cells.push(...seconds.splice(-1));
    else {
      const length = Math.min(lengthOf(a), lengthOf(b));
      consume(firsts, length);
      consume(seconds, length);
      if (b.kind === 'gap') cells.push(a.kind === 'gap' ? { kind: 'gap', length } : a);
      else if (a.kind !== 'added') cells.push(b);
      else if (b.kind === 'context') cells.push(a);
    }
  }
  return cells;
}

function lengthOf(cell: Cell): number {
  return cell.kind === 'gap' ? cell.length : 1;
}

function consume(stack: Cell[], length: number): void {
  const cell = stack.pop();
  if (cell && lengthOf(cell) > length) stack.push({ kind: 'gap', length: lengthOf(cell) - length });
}

function toHunks(cells: readonly Cell[]): Hunk[] {
  const hunks: Hunk[] = [];
  let lines: DiffLine[] = [];
  let [oldLine, newLine] = [0, 0];
  for (const cell of cells) {
    if (cell.kind !== 'gap') {
      const { kind, text } = cell;
      lines.push({
        kind,
        text,
        oldLine: kind === 'added' ? null : ++oldLine,
        newLine: kind === 'removed' ? null : ++newLine,
      });
      continue;
    }
    const oldCount = lines.filter(({ kind }) => kind !== 'added').length;
    const newCount = lines.filter(({ kind }) => kind !== 'removed').length;
    const [oldStart, newStart] = [oldLine - Math.max(oldCount - 1, 0), newLine - Math.max(newCount - 1, 0)];
    if (lines.some(({ kind }) => kind !== 'context')) hunks.push({ oldStart, oldCount, newStart, newCount, lines });
    lines = [];
    oldLine += cell.length;
    newLine += cell.length;
  }
  return hunks;
}
