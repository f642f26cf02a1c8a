import { posix } from 'node:path';
import type { CodeContext } from '../context/code-context.ts';
import type { Excerpt } from '../context/excerpts.ts';
import type { FileView } from '../context/file-view.ts';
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
 * Shards of even size that keep each folder's files together. Source comes before tests and tests before documents,
 * because calls are made in this order and a budget that runs out should have covered the source.
 */
export async function makeShards(
  context: CodeContext,
  views: readonly FileView[],
  maxTokens: number,
): Promise<Shard[]> {
  const ordered = views.toSorted((a, b) => compareForReading(a.file.path, b.file.path));
  const pieces = await Promise.all(ordered.map((view) => piecesOf(context, view, maxTokens)));
  return packEvenly(pieces.flat(), maxTokens);
}

/** Smaller shards that cover the same lines, or null when it cannot get smaller. */
export async function splitShard(context: CodeContext, shard: Shard): Promise<Shard[] | null> {
  const half = Math.ceil(shardTokens(shard) / 2);
  const [only] = shard;
  if (only === undefined || shard.length > 1) return packEvenly(shard, half);
  const smaller = (await piecesOf(context, only.view, half)).filter(({ excerpt }) => sharesText(excerpt, only.excerpt));
  const hasShrunk = smaller.length > 0 && smaller.every(({ excerpt }) => excerpt.tokens < only.excerpt.tokens);
  return hasShrunk ? packEvenly(smaller, half) : null;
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

function compareForReading(a: string, b: string): number {
  const key = (path: string): string => `${priority(path)}${posix.dirname(path)}/\0${posix.basename(path)}`;
  return key(a) < key(b) ? -1 : 1;
}

function priority(path: string): number {
  if (isDocumentPath(path)) return 2;
  return isTestPath(path) ? 1 : 0;
}

/** As few shards as `maxTokens` allows, with the largest as small as it can be. */
function packEvenly(pieces: readonly Piece[], maxTokens: number): Shard[] {
  const count = packInOrder(pieces, maxTokens).length;
  let [tooSmall, enough] = [0, Math.floor(maxTokens)];
  while (enough - tooSmall > 1) {
    const size = Math.ceil((tooSmall + enough) / 2);
    if (packInOrder(pieces, size).length > count) tooSmall = size;
    else enough = size;
  }
  return packInOrder(pieces, enough);
}

function packInOrder(pieces: readonly Piece[], maxTokens: number): Piece[][] {
  const shards: Piece[][] = [];
  let used = Number.POSITIVE_INFINITY;
  for (const piece of pieces) {
    if (used + piece.excerpt.tokens > maxTokens) {
      shards.push([]);
      used = 0;
    }
    shards.at(-1)?.push(piece);
    used += piece.excerpt.tokens;
  }
  return shards;
}

function sharesText({ span: a }: Excerpt, { span: b }: Excerpt): boolean {
  return a.start < b.end && b.start < a.end;
}
