import { writeFile } from 'node:fs/promises';
import pLimit from 'p-limit';
import { isRegularFile, type ObjectStore, type TreeEntry } from './object-store.ts';
import { blobIds, compareTrees, joinRenames, renameCandidates, type TreeChange } from './tree-changes.ts';

export interface PatchRange {
  readonly base: string;
  readonly head: string;
  /** The target branch's tip, if that held a part of the patch. The patch then starts from its own base. */
  readonly target?: string | undefined;
}

/** A patch whose head git does not keep, as the files in which it differed from its base. */
export interface PatchEdits {
  readonly base: string;
  readonly edits: readonly TreeChange[];
}

const MERGES_AT_ONCE = 4;

/**
 * Replays the earlier patch on today's base, and compares the outcome with today's head. Where it conflicts, upstream's
 * lines are kept, so the author's resolution shows as new and upstream's code never does.
 */
export async function compareWithReplay(
  store: ObjectStore,
  earlier: PatchRange | PatchEdits,
  today: PatchRange,
  maxFileBytes: number,
): Promise<TreeChange[]> {
  const [before, upstream, now] = await Promise.all([
    'edits' in earlier ? earlier.edits : compareTrees(store, earlier.base, earlier.head),
    compareTrees(store, earlier.base, today.base),
    compareTrees(store, today.base, today.head),
  ]);
  const touched = new Set(before.map(({ path }) => path));
  const upstreamOverlaps = upstream.some(({ path }) => touched.has(path));
  const edits = upstreamOverlaps ? await withRenames(store, before) : before;
  const moves = upstreamOverlaps ? await upstreamMoves(store, upstream, touched, now) : [];
  const upstreamOf = new Map([...upstream, ...moves].map((change) => [change.oldPath, change]));

  // Both trees are known only where they may differ: at the paths that either patch touches.
  const replayed = new Map(now.map((file) => [file.path, file.old]));
  const head = new Map(now.map((file) => [file.path, file.new]));
  const inBase = new Map([
    ...before.map((file) => [file.path, file.old] as const),
    ...upstream.map((file) => [file.path, file.new] as const),
  ]);
  const place = (path: string, entry: TreeEntry | null): void => {
    replayed.set(path, entry);
    if (!head.has(path)) head.set(path, inBase.get(path) ?? null);
  };
  const pairs = edits.map((edit) => ({ edit, theirs: upstreamOf.get(edit.oldPath) }));
  const sizes = await store.obtain(
    pairs.flatMap(({ edit, theirs }) => (theirs ? [edit, theirs].flatMap(blobIds) : [])),
  );
  const canMerge = (entry: TreeEntry): boolean => isRegularFile(entry) && (sizes.get(entry.id) ?? 0) <= maxFileBytes;
  const outcomes = await pLimit(MERGES_AT_ONCE).map(pairs, async ({ edit, theirs }) => {
    const from = theirs?.path ?? edit.oldPath;
    const entry = theirs ? await replay(store, edit, theirs.new, canMerge) : edit.new;
    return { from, to: edit.path === edit.oldPath ? from : edit.path, entry };
  });
  for (const { from } of outcomes) place(from, null);
  for (const { to, entry } of outcomes) place(to, entry);
  return differences(replayed, head);
}

async function withRenames(store: ObjectStore, changes: readonly TreeChange[]): Promise<TreeChange[]> {
  await store.obtain(renameCandidates(changes).flatMap(blobIds));
  return joinRenames(store, changes);
}

/** Upstream's renames of files in the earlier patch. Only files in today's patch are candidates, to fetch little. */
async function upstreamMoves(
  store: ObjectStore,
  upstream: readonly TreeChange[],
  touched: ReadonlySet<string>,
  now: readonly TreeChange[],
): Promise<TreeChange[]> {
  const current = new Set(now.map(({ path }) => path));
  const gone = upstream.filter((change) => !change.new && touched.has(change.path));
  const arrived = upstream.filter((change) => !change.old && current.has(change.path));
  return (await withRenames(store, [...gone, ...arrived])).filter(({ path, oldPath }) => path !== oldPath);
}

/** What `edit` makes of a file that upstream has meanwhile turned into `upstream`. */
async function replay(
  store: ObjectStore,
  edit: TreeChange,
  upstream: TreeEntry | null,
  canMerge: (entry: TreeEntry) => boolean,
): Promise<TreeEntry | null> {
  if (!edit.new || !upstream) return null;
  if (!edit.old) return upstream;
  const mode = edit.new.mode === edit.old.mode ? upstream.mode : edit.new.mode;
  if (upstream.id === edit.old.id) return { mode, id: edit.new.id };
  const sides = [upstream, edit.old, edit.new];
  if (!sides.every(canMerge)) return upstream;
  return { mode, id: (await mergeBlobs(store, sides)) ?? upstream.id };
}

/** The id of a three-way merge that favours upstream; null for binary files. */
async function mergeBlobs(store: ObjectStore, sides: readonly TreeEntry[]): Promise<string | null> {
  const ids = sides.map(({ id }) => id);
  const blobs = await store.read(ids);
  const files = ids.map((id) => ({ path: store.temporaryPath(), bytes: blobs.get(id) ?? '' }));
  await Promise.all(files.map(({ path, bytes }) => writeFile(path, bytes)));
  const merged = await store.git.attempt(['merge-file', '--stdout', '--ours', ...files.map(({ path }) => path)]);
  return merged.exitCode === 0 ? store.write(merged.stdout) : null;
}

function differences(
  from: ReadonlyMap<string, TreeEntry | null>,
  to: ReadonlyMap<string, TreeEntry | null>,
): TreeChange[] {
  return [...to]
    .map(([path, entry]) => ({ path, oldPath: path, old: from.get(path) ?? null, new: entry }))
    .filter((file) => file.old?.id !== file.new?.id || file.old?.mode !== file.new?.mode);
}
