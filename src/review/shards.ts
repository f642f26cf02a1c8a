import { posix } from 'node:path';
import type { CodeContext } from '../context/code-context.ts';
import { type Excerpt, shownChanges } from '../context/excerpts.ts';
import type { FileView } from '../context/file-view.ts';
import { isDistinctive, moduleKey, moduleName } from '../context/words.ts';
import { remember } from '../core/collections.ts';
import { isDocumentPath, isTestPath } from '../core/path-kinds.ts';

interface Piece {
  readonly view: FileView;
  readonly excerpt: Excerpt;
}

/** The code that one call reads. */
export type Shard = readonly Piece[];

/** Shards stay small, since models attend less to each line as a prompt grows, and smaller ones run side by side. */
export const MAX_SHARD_TOKENS = 24_000;

/**
 * Shards of even size that keep each folder's files together, and each test or document with the source that it is
 * about. The other tests and then the other documents come last, because calls are made in this order and a budget that
 * runs out should have covered the source.
 */
export async function makeShards(
  context: CodeContext,
  views: readonly FileView[],
  maxTokens: number,
): Promise<Shard[]> {
  const ordered = views.toSorted((a, b) => compareForReading(a.file.path, b.file.path));
  const pieces = await Promise.all(ordered.map((view) => piecesOf(context, view, maxTokens)));
  if (shardTokens(pieces.flat()) <= maxTokens)
    return packEvenly(
      pieces.filter((own) => own.length > 0),
      maxTokens,
    );
  const groups = withCompanions(pieces, maxTokens);
  const count = packInOrder(singly(groups.flat()), maxTokens).length;
  // Every shard repeats the instructions, so the larger groups are parted rather than make one more.
  const unitsUpTo = (size: number): Shard[] =>
    groups.flatMap((group) => (shardTokens(group) <= size ? [group] : singly(group)));
  const options = [1, 2, 4].map((divisor) => unitsUpTo(maxTokens / divisor));
  return packEvenly(options.find((units) => packInOrder(units, maxTokens).length <= count) ?? unitsUpTo(0), maxTokens);
}

/** Smaller shards that cover the same lines, or null when it cannot get smaller. */
export async function splitShard(context: CodeContext, shard: Shard): Promise<Shard[] | null> {
  const half = Math.ceil(shardTokens(shard) / 2);
  const [only] = shard;
  if (only === undefined || shard.length > 1) return packEvenly(singly(shard), half);
  const smaller = (await piecesOf(context, only.view, half)).filter(({ excerpt }) => sharesText(excerpt, only.excerpt));
  const hasShrunk = smaller.length > 0 && smaller.every(({ excerpt }) => excerpt.tokens < only.excerpt.tokens);
  return hasShrunk ? packEvenly(singly(smaller), half) : null;
}

export function shardTokens(shard: Shard): number {
  return shard.reduce((sum, piece) => sum + piece.excerpt.tokens, 0);
}

export function shardViews(shard: Shard): FileView[] {
  return [...new Set(shard.map((piece) => piece.view))];
}

export function shardPaths(shard: Shard): string[] {
  return shardViews(shard).map((view) => view.file.path);
}

async function piecesOf(context: CodeContext, view: FileView, maxTokens: number): Promise<Piece[]> {
  return (await context.excerpts(view, maxTokens)).map((excerpt) => ({ view, excerpt }));
}

export function compareForReading(a: string, b: string): number {
  const key = (path: string): string => `${readingRank(path)}${posix.dirname(path)}/\0${posix.basename(path)}`;
  return key(a) < key(b) ? -1 : 1;
}

/** Source is read first, then tests, then documents. */
export function readingRank(path: string): number {
  if (isDocumentPath(path)) return 2;
  return isTestPath(path) ? 1 : 0;
}

/** How strongly a test or document points to a source file. A name that several files have is shared among them. */
const AFFINITY = { isItsTest: 100, namesIt: 2, sharesName: 1, enough: 1 };
const TEST_AFFIX = /^test_|[._-](tests?|spec)$|(Tests?|Spec|IT)$/g;

/**
 * Groups files, given as their pieces in reading order. Each test or document joins the source that it has most in
 * common with, among those with which it fits one shard.
 */
function withCompanions(files: readonly Shard[], maxTokens: number): Piece[][] {
  const entries = files.flatMap((pieces) => {
    const path = pieces[0]?.view.file.path;
    const words = new Set(
      pieces.flatMap(({ excerpt }) => excerpt.text.match(/\w[\w-]*(?:\.[a-z]+\b(?![.(]))?/g) ?? []),
    );
    return path === undefined ? [] : [{ path, words, group: [...pieces] }];
  });
  const sources = entries.filter(({ path }) => readingRank(path) === 0);
  const byName = new Map<string, typeof sources>();
  const byWord = new Map<string, typeof sources>();
  for (const source of sources) {
    const { path, group } = source;
    for (const name of new Set([moduleKey(moduleName(path)), posix.basename(path)]))
      remember(byName, name, () => []).push(source);
    const changed = [...new Set(group.map(({ view }) => view))].flatMap(shownChanges).map(({ line }) => line.text);
    for (const word of new Set(changed.join('\n').match(/\w[\w-]*/g)))
      if (isDistinctive(word.replaceAll('-', '_'))) remember(byWord, word, () => []).push(source);
  }
  return entries.flatMap((entry) => {
    if (readingRank(entry.path) === 0) return [entry.group];
    const scores = new Map<(typeof sources)[number], number>();
    const credit = (holders: typeof sources = [], weight = 0): void => {
      for (const source of holders) scores.set(source, (scores.get(source) ?? 0) + weight / holders.length);
    };
    const subject = byName.get(moduleKey(moduleName(entry.path).replace(TEST_AFFIX, '')));
    credit(subject, AFFINITY.isItsTest);
    credit(
      subject?.filter(({ path }) => posix.dirname(path) === posix.dirname(entry.path)),
      AFFINITY.isItsTest,
    );
    for (const word of entry.words) {
      const [name = word] = word.split('.');
      credit(
        byName.get(word.includes('.') ? word : '') ?? (isDistinctive(name) ? byName.get(moduleKey(name)) : []),
        AFFINITY.namesIt,
      );
      credit(byWord.get(name), AFFINITY.sharesName);
    }
    const room = maxTokens - shardTokens(entry.group);
    const [best] = [...scores]
      .filter(([{ group }, score]) => score >= AFFINITY.enough && shardTokens(group) <= room)
      .sort(([, a], [, b]) => b - a);
    if (!best) return [entry.group];
    best[0].group.push(...entry.group);
    return [];
  });
}

function singly(pieces: readonly Piece[]): Shard[] {
  return pieces.map((piece) => [piece]);
}

/** As few shards as `maxTokens` allows, with the largest as small as it can be. No unit is parted. */
function packEvenly(units: readonly Shard[], maxTokens: number): Shard[] {
  const count = packInOrder(units, maxTokens).length;
  let [tooSmall, enough] = [0, Math.floor(maxTokens)];
  while (enough - tooSmall > 1) {
    const size = Math.ceil((tooSmall + enough) / 2);
    if (packInOrder(units, size).length > count) tooSmall = size;
    else enough = size;
  }
  return packInOrder(units, enough);
}

function packInOrder(units: readonly Shard[], maxTokens: number): Piece[][] {
  const shards: Piece[][] = [];
  let used = Number.POSITIVE_INFINITY;
  for (const unit of units) {
    if (used + shardTokens(unit) > maxTokens) {
      shards.push([]);
      used = 0;
    }
    shards.at(-1)?.push(...unit);
    used += shardTokens(unit);
  }
  return shards;
}

function sharesText({ span: a }: Excerpt, { span: b }: Excerpt): boolean {
  return a.start < b.end && b.start < a.end;
}
