import type { Excerpt } from '../context/excerpts.ts';
import type { FileView } from '../context/file-view.ts';
import { formatPath } from '../context/numbered-lines.ts';
import { type ChangedFile, countChangedLines } from '../core/change.ts';
import { asData } from '../core/text.ts';
import { ModelError } from '../engines/engine.ts';
import type { Model } from '../engines/models.ts';
import { linesWithin } from './prompts.ts';
import type { ReviewSession } from './session.ts';
import { compareForReading, readingRank, type Shard, shardTokens } from './shards.ts';

/** Many files as one prompt shows them, for a question that cannot be cut into shards. */
export interface WholeChange {
  readonly shard: Shard;
  /** The code, and then the names of the files of which less than all is shown. */
  readonly sections: readonly string[];
}

/** With less than this, a file's excerpt is little more than its heading. */
const MIN_FILE_TOKENS = 200;
const MAX_CUT_LIST_TOKENS = 600;

const MIN_WINDOW_TOKENS = 6000;

/** The model's room for a prompt; null if that is unknown, or too small to show a whole change. */
export async function roomForWholeChange(model: Model): Promise<number | null> {
  const maxTokens = await model.maxPromptTokens().catch((error: unknown) => {
    if (error instanceof ModelError) return 0;
    throw error;
  });
  return maxTokens < MIN_WINDOW_TOKENS ? null : maxTokens;
}

/**
 * Shows the files within `maxTokens`: with the code around their hunks if that is wanted and fits, else the hunks alone,
 * else the beginning of each. Where even that is too much, source comes before tests and large edits before small.
 */
export async function wholeChange(
  { context }: ReviewSession,
  files: readonly ChangedFile[],
  maxTokens: number,
  wantsSurroundings: boolean,
): Promise<WholeChange> {
  const chosen = files
    .map((file) => ({ file, size: countChangedLines(file) }))
    .sort((a, b) => readingRank(a.file.path) - readingRank(b.file.path) || b.size - a.size)
    .slice(0, Math.floor(maxTokens / MIN_FILE_TOKENS));
  const views = await Promise.all(chosen.map(({ file }) => context.view(file)));

  let shown = wantsSurroundings ? await fitted(views, maxTokens, context.excerpts) : null;
  if (!shown || shown.cut.length > 0) shown = await fitted(views, maxTokens, context.hunks);

  const shard = shown.shard.toSorted((a, b) => compareForReading(a.excerpt.path, b.excerpt.path));
  const isChosen = new Set(chosen.map(({ file }) => file));
  const missing = [
    ...shown.cut.map((path) => `${formatPath(path)} (only its beginning is shown)`),
    ...files.filter((file) => !isChosen.has(file)).map(({ path }) => `${formatPath(path)} (not shown)`),
  ];
  const list = missing.length > 0 ? asData('files that did not fit', linesWithin(missing, MAX_CUT_LIST_TOKENS)) : '';
  return { shard, sections: [...shard.map(({ excerpt }) => excerpt.text), list] };
}

/** Gives each file an equal share of the room, of which what the small ones leave goes to the large ones. */
async function fitted(
  views: readonly FileView[],
  maxTokens: number,
  excerpts: (view: FileView, maxTokens: number) => Promise<Excerpt[]>,
): Promise<{ shard: Shard; cut: string[] }> {
  const sized = await Promise.all(views.map(async (view) => ({ view, parts: await excerpts(view, maxTokens) })));
  sized.sort((a, b) => (a.parts[0]?.tokens ?? 0) - (b.parts[0]?.tokens ?? 0));
  const shard: Array<Shard[number]> = [];
  const cut: string[] = [];
  for (const [index, { view, parts }] of sized.entries()) {
    const share = Math.floor((maxTokens - shardTokens(shard)) / (sized.length - index));
    const [excerpt, more] = (parts[0]?.tokens ?? 0) <= share ? parts : await excerpts(view, share);
    if (excerpt) shard.push({ view, excerpt });
    if (more) cut.push(view.file.path);
  }
  return { shard, cut };
}
