import type { Hunk } from '../core/change.ts';
import { remember } from '../core/collections.ts';

/** A file at a merge base, on a branch and on its target. Lines keep their endings. */
export interface ThreeVersions {
  readonly base: readonly string[];
  readonly branch: readonly string[];
  readonly target: readonly string[];
  readonly baseToBranch: readonly Hunk[];
  readonly baseToTarget: readonly Hunk[];
}

/** A line on the branch or on the target. */
interface Line {
  readonly text: string;
  /** Its index in the base, unless it was added. */
  readonly base: number | undefined;
  /** The line that opens the block that it is in. */
  readonly opener: Line | undefined;
  /** Equal for lines with the same text under the same openers, so not for one body in two functions. */
  readonly key: number;
}

/** What one side has between two lines that neither side touched. */
type Edit = readonly Line[];

/** Brackets and blank lines are shared by any two edits, so they show neither a place nor a common origin. */
export function saysSomething(text: string): boolean {
  return /[\w\x80-\uffff]/.test(text);
}

/** Latin-1 keeps every byte, whatever the file's encoding. */
export function rawLines(blob: Buffer | undefined): string[] {
  return blob?.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/**
 * The base with the edits that both the branch and the target made. An edit is taken whole or not at all, because
 * the lines that two different edits have in common may be chance. The hunks must have no context.
 */
export function withSharedEdits({ base, branch, target, baseToBranch, baseToTarget }: ThreeVersions): string[] {
  const keys = new Map<string, number>();
  const ours = readLines(branch, baseToBranch, keys);
  const theirs = readLines(target, baseToTarget, keys);
  const [inOurs, inTheirs] = [indexByBase(ours), indexByBase(theirs)];
  const merged: string[][] = [];
  let from = { base: 0, ours: 0, theirs: 0 };
  const addUpTo = (to: typeof from): void => {
    const shared = sharedEdit(ours.slice(from.ours, to.ours), theirs.slice(from.theirs, to.theirs));
    merged.push(shared?.map(({ text }) => text) ?? base.slice(from.base, to.base), base.slice(to.base, to.base + 1));
    from = { base: to.base + 1, ours: to.ours + 1, theirs: to.theirs + 1 };
  };
  for (const [index, text] of base.entries()) {
    const [our, their] = [inOurs.get(index), inTheirs.get(index)];
    if (our !== undefined && their !== undefined && saysSomething(text))
      addUpTo({ base: index, ours: our, theirs: their });
  }
  addUpTo({ base: base.length, ours: ours.length, theirs: theirs.length });
  return merged.flat();
}

/** Blocks are told by indentation, which needs no grammar. `keys` is shared by the versions that are compared. */
function readLines(texts: readonly string[], hunks: readonly Hunk[], keys: Map<string, number>): Line[] {
  const origins = baseIndexes(hunks, texts.length);
  const open: Array<{ readonly line: Line; readonly indent: number }> = [];
  return texts.map((text, at) => {
    const indent = text.search(/\S/);
    // A line that starts with such a bracket belongs to the statement above it.
    const closesFrom = /^\s*[{}\])]/.test(text) ? indent + 1 : indent;
    while (indent >= 0 && (open.at(-1)?.indent ?? -1) >= closesFrom) open.pop();
    const opener = indent >= 0 ? open.at(-1)?.line : undefined;
    const line = {
      text,
      base: origins.get(at),
      opener,
      key: remember(keys, `${opener?.key} ${text}`, () => keys.size),
    };
    if (saysSomething(text)) open.push({ line, indent });
    return line;
  });
}

/** The old index of each line that a diff keeps, by its new index. */
function baseIndexes(hunks: readonly Hunk[], newLength: number): Map<number, number> {
  const origins = new Map<number, number>();
  let [old, now] = [0, 0];
  for (const { newStart, oldCount, newCount } of [...hunks, { newStart: newLength, oldCount: 0, newCount: 0 }]) {
    for (const end = newCount === 0 ? newStart : newStart - 1; now < end; ) origins.set(now++, old++);
    old += oldCount;
    now += newCount;
  }
  return origins;
}

function indexByBase(lines: readonly Line[]): Map<number, number> {
  return new Map(lines.flatMap(({ base }, at) => (base === undefined ? [] : [[base, at] as const])));
}

/** The edit that both sides made, though one of them may have gone on from it. */
function sharedEdit(ours: Edit, theirs: Edit): Edit | undefined {
  if (ours.length === theirs.length && ours.every(({ key }, at) => key === theirs[at]?.key)) return ours;
  if (findWithin(theirs, ours)) return theirs;
  const found = findWithin(ours, theirs);
  // A new block to which the target has more lines, such as a guard, is not the block that the branch has.
  const hasMore = theirs.some((line) => line.opener && found?.has(line.opener) && !found.has(line));
  return found && !hasMore ? ours : undefined;
}

/** The lines of `large` that match `small`, if it makes the whole of that edit and that is half of its own or more. */
function findWithin(small: Edit, large: Edit): Set<Line> | undefined {
  const countAdded = (edit: Edit): number =>
    edit.filter(({ base, text }) => base === undefined && saysSomething(text)).length;
  if (countAdded(small) === 0 || countAdded(small) * 2 < countAdded(large)) return undefined;
  const [keptBySmall, keptByLarge] = [indexByBase(small), indexByBase(large)];
  if ([...keptByLarge.keys()].some((index) => !keptBySmall.has(index))) return undefined;

  const wanted = small.filter(({ base }) => base === undefined || keptByLarge.has(base));
  const found = new Set<Line>();
  for (const line of large) if (line.key === wanted[found.size]?.key) found.add(line);
  return found.size === wanted.length ? found : undefined;
}
