import { posix } from 'node:path';
import pLimit from 'p-limit';
import { remember, sumBy, thoseThatFit } from '../core/collections.ts';
import { hasBinaryName } from '../core/path-kinds.ts';
import { splitLines } from '../core/text.ts';
import { countLines, diffHunks } from './blob-diff.ts';
import { terminated } from './git.ts';
import { findBulkPaths } from './limits.ts';
import { type ComparisonSources, MAX_COMPARED_BYTES, restoreMovedCode } from './moved-code.ts';
import { isRegularFile, type ObjectStore, type TreeEntry } from './object-store.ts';
import { rawLines, withSharedEdits } from './shared-lines.ts';
import { blobIds, compareCommits, compareTrees, joinRenames, type TreeChange } from './tree-changes.ts';

// A branch may carry edits that its target has got in another way: a squashed parent's, or a cherry-pick. Git's merge
// base does not have them, so the forge's diff shows them. The own base is the merge base with those edits added.

export interface OwnBaseSources extends ComparisonSources {
  /** Fetches the commits behind `head`, without their files, unless they are at hand. */
  deepen(head: string, depth: number): Promise<unknown>;
}

interface Ends {
  readonly base: string;
  readonly head: string;
  readonly target: string;
}

/** Null where the file does not exist. */
type Version = TreeEntry | null;

/** A file that both the branch and the target have changed. */
interface Contested {
  readonly path: string;
  readonly base: Version;
  readonly target: Version;
  readonly head: Version;
  /** What the branch's commits made of it, oldest first. */
  readonly earlier: readonly Version[];
}

type Triple = Readonly<Record<'base' | 'branch' | 'target', Version>>;

/** A branch is searched further only if it changes a file that the target has changed too. */
const DEPTHS = { usual: [16], overlapping: [16, 128] };
const MAX_COMMITS = 128;
/** The earlier versions of one file that are fetched. A parent's come first. */
const MAX_VERSIONS = 16;
const MAX_RENAME_CANDIDATES = 20;
const WRITES_AT_ONCE = 4;

/** The tree from which the diff to `head` has only what `target` does not hold. It is `base` if it holds nothing. */
export async function findOwnBase(sources: OwnBaseSources, ends: Ends): Promise<string> {
  const { store } = sources;
  if (ends.base === ends.target) return ends.base;
  const files = await contestedFiles(sources, ends);
  const readable = await fetchComparable(sources, files);

  // Only an earlier version shows that a line of the target's was once on the branch, and so that the author removed it.
  const closest = await closestVersions(store, files, readable);
  const ofParent = await withShared(
    store,
    files.map(({ base, target }, index) => ({ base, branch: closest[index] ?? null, target })),
    readable,
  );
  const own = await withShared(
    store,
    files.map(({ head, target }, index) => ({ base: ofParent[index] ?? null, branch: head, target })),
    readable,
  );
  const changes = files
    .map(({ path, base, head }, index) => ({ path, oldPath: path, old: base, new: own[index] ?? null, head }))
    .filter((file) => file.old?.id !== file.new?.id || file.old?.mode !== file.new?.mode);
  if (changes.length === 0) return ends.base;

  const tree = await treeWith(store, ends.base, changes);
  const restored = await restoreMovedCode(sources, changes, await compareTrees(store, tree, ends.target));
  if (restored.length === 0) return tree;
  const held = await treeWith(store, tree, restored);
  return (await compareTrees(store, ends.base, held)).length === 0 ? ends.base : held;
}

async function contestedFiles(sources: OwnBaseSources, ends: Ends): Promise<Contested[]> {
  const { store } = sources;
  const [ours, theirs] = await Promise.all([
    compareTrees(store, ends.base, ends.head),
    compareTrees(store, ends.base, ends.target),
  ]);
  const heads = new Map(ours.map((file) => [file.path, file.new]));
  const overlaps = theirs.some(({ path }) => heads.has(path));
  const versions = await branchVersions(sources, ends, overlaps ? DEPTHS.overlapping : DEPTHS.usual);
  const moved = await movedInTarget(store, theirs, heads);
  // A path that is not UTF-8 could not be written back.
  return theirs
    .filter(({ path }) => (heads.has(path) || versions.has(path)) && !path.includes('\uFFFD'))
    .map(({ path, old: base, new: target }) => ({
      path,
      base,
      target: moved.get(path) ?? target,
      head: heads.has(path) ? (heads.get(path) ?? null) : base,
      earlier: versions.get(path) ?? [],
    }));
}

/** Each file's versions in the commits between the base and the head. Empty if the base is too far back. */
async function branchVersions(
  { store, deepen }: OwnBaseSources,
  { base, head }: Ends,
  depths: readonly number[],
): Promise<Map<string, Version[]>> {
  const list = ['rev-list', '--ancestry-path', '--topo-order', '--reverse', '--parents', `${base}..${head}`];
  const versions = new Map<string, Version[]>();
  // A shallow commit's parents are hidden from `rev-list`, but the object names them.
  if (base === head || (await store.git.text(['cat-file', 'commit', head])).includes(`\nparent ${base}\nauthor `))
    return versions;
  let rows = await store.git.text(list);
  for (const depth of depths) {
    if (rows !== '') break;
    await deepen(head, depth);
    rows = await store.git.text(list);
  }
  const commits = splitLines(rows).map((row) => row.split(' '));
  const known = new Set([base, ...commits.map(([id]) => id)]);
  const steps = commits
    .slice(0, MAX_COMMITS)
    .map(([to = head, ...parents]) => ({ from: parents.find((id) => known.has(id)) ?? base, to }));
  for (const file of (await compareCommits(store, steps)).flat())
    remember(versions, file.path, () => []).push(file.new);
  return versions;
}

/** What became of the files that the branch has edited and the target has renamed, by their old paths. */
async function movedInTarget(
  store: ObjectStore,
  theirs: readonly TreeChange[],
  heads: ReadonlyMap<string, Version>,
): Promise<Map<string, Version>> {
  const gone = theirs.filter((file) => !file.new && heads.get(file.path)).slice(0, MAX_RENAME_CANDIDATES);
  const names = new Set(gone.map(({ path }) => posix.basename(path)));
  const added = theirs.filter(({ old, path }) => !old && !heads.has(path) && !hasBinaryName(path));
  const likely =
    added.length > MAX_RENAME_CANDIDATES ? added.filter((it) => names.has(posix.basename(it.path))) : added;
  if (gone.length === 0 || likely.length === 0) return new Map();
  const candidates = [...gone, ...likely.slice(0, MAX_RENAME_CANDIDATES)];
  await store.obtain(candidates.flatMap(blobIds));
  const renames = (await joinRenames(store, candidates)).filter(({ path, oldPath }) => path !== oldPath);
  return new Map(renames.map((file) => [file.oldPath, file.new]));
}

/** Fetches the versions of the files that ids do not settle, and returns the ids that may be compared line by line. */
async function fetchComparable(
  { store, attributes, limits }: OwnBaseSources,
  files: readonly Contested[],
): Promise<Set<string>> {
  const unsettled = files.filter(({ path, head, target }) => target && head?.id !== target.id && !hasBinaryName(path));
  const paths = unsettled.map(({ path }) => path);
  const bulk = paths.length > 0 ? await findBulkPaths(paths, attributes, limits) : new Set();
  const idsOf = (versions: readonly Version[]): string[] =>
    versions.flatMap((entry) => (entry && isRegularFile(entry) ? entry.id : []));
  const endsOf = ({ base, head, target }: Contested): string[] => idsOf([base, head, target]);
  const wanted = unsettled.filter(({ path }) => !bulk.has(path)).slice(0, limits.maxFiles);
  const sizes = await store.obtain(wanted.flatMap(endsOf));
  const isSmall = (id: string): boolean => (sizes.get(id) ?? 0) <= limits.maxFileBytes;
  const chosen = thoseThatFit(
    wanted.filter((file) => endsOf(file).every(isSmall)),
    MAX_COMPARED_BYTES,
    (file) => sumBy(endsOf(file), (id) => sizes.get(id) ?? 0),
  );
  const earlier = chosen.flatMap((file) => (exactVersion(file) ? [] : idsOf(file.earlier.slice(0, MAX_VERSIONS))));
  for (const [id, size] of await store.obtain(earlier)) sizes.set(id, size);
  return new Set([...chosen.flatMap(endsOf), ...earlier.filter(isSmall)]);
}

function exactVersion({ head, earlier, target }: Contested): { readonly version: Version } | undefined {
  return [head, ...earlier].map((version) => ({ version })).find(({ version }) => version?.id === target?.id);
}

/** For each file, the branch's version that differs least from the target's. */
async function closestVersions(
  store: ObjectStore,
  files: readonly Contested[],
  readable: ReadonlySet<string>,
): Promise<Version[]> {
  const isReadable = (version: Version): boolean => version !== null && readable.has(version.id);
  const pairs = files.flatMap((file) =>
    exactVersion(file) || !isReadable(file.target)
      ? []
      : file.earlier.filter(isReadable).map((version) => ({ ...change(version, file.target), file })),
  );
  const counts = await countLines(store, pairs);
  const best = new Map<Contested, { version: Version; count: number }>();
  for (const [index, { file, old }] of pairs.entries()) {
    const count = counts[index] ?? Number.POSITIVE_INFINITY;
    if (count < (best.get(file)?.count ?? Number.POSITIVE_INFINITY)) best.set(file, { version: old, count });
  }
  return files.map((file) => (exactVersion(file) ?? best.get(file) ?? { version: file.base }).version);
}

/** Each base with the edits that its branch and its target share. What it stores is added to `readable`. */
async function withShared(store: ObjectStore, triples: readonly Triple[], readable: Set<string>): Promise<Version[]> {
  const idsOf = ({ base, branch, target }: Triple): string[] => [base, branch, target].flatMap((it) => it?.id ?? []);
  const differing = triples.filter(
    (each) =>
      each.branch &&
      each.target &&
      new Set(idsOf(each)).size === idsOf(each).length &&
      idsOf(each).every((id) => readable.has(id)),
  );
  const blobs = await store.read(differing.flatMap(idsOf));
  const texts = differing.filter((each) => idsOf(each).every((id) => !blobs.get(id)?.includes(0)));
  const pairs = texts.flatMap((it) => [change(it.base, it.branch), change(it.base, it.target)]);
  const hunks = await diffHunks(store, pairs, ['--unified=0', '--text']);
  const linesOf = (version: Version): string[] => (version ? rawLines(blobs.get(version.id)) : []);

  const merged = new Map<Triple, string>();
  await pLimit(WRITES_AT_ONCE).map(texts, async (triple, index) => {
    const [baseToBranch = [], baseToTarget = []] = hunks.slice(index * 2, index * 2 + 2);
    const lines = { base: linesOf(triple.base), branch: linesOf(triple.branch), target: linesOf(triple.target) };
    const text = withSharedEdits({ ...lines, baseToBranch, baseToTarget }).join('');
    if (text === lines.base.join('')) return;
    const id = await store.write(Buffer.from(text, 'latin1'));
    merged.set(triple, id);
    readable.add(id);
  });
  return triples.map((triple) => sharedVersion(triple, merged.get(triple)));
}

/** `mergedId` is the base's text with the shared edits, where a comparison of lines found any. */
function sharedVersion({ base, branch, target }: Triple, mergedId: string | undefined): Version {
  if (branch?.id === target?.id && branch?.mode === target?.mode) return target;
  if (!branch || !target || ![base ?? target, branch, target].every(isRegularFile)) return base;
  const id = branch.id === target.id ? target.id : (mergedId ?? base?.id);
  return id === undefined ? null : { id, mode: branch.mode === target.mode ? target.mode : (base ?? target).mode };
}

function change(old: Version, now: Version): TreeChange {
  return { path: '', oldPath: '', old, new: now };
}

/** The commit's tree with the `new` side of each change in place. */
export async function treeWith(store: ObjectStore, commit: string, changes: readonly TreeChange[]): Promise<string> {
  const git = store.withNewIndex();
  const rows = changes.map(({ path, new: entry }) => `${entry?.mode ?? 0} ${entry?.id ?? store.nullId}\t${path}`);
  await git.run(['read-tree', commit]);
  await git.run(['update-index', '-z', '--index-info'], { input: terminated(rows, '\0') });
  return git.text(['write-tree', '--missing-ok']);
}
