import { basename } from 'node:path/posix';
import pLimit from 'p-limit';
import { remember } from '../../core/collections.ts';
import { type Intent, readIntent, revertsLanding } from '../../git/commit-intent.ts';
import { isRegularFile, type ObjectStore } from '../../git/object-store.ts';
import { blobIds, compareCommits, joinRenames, renameCandidates, type TreeChange } from '../../git/tree-changes.ts';
import type { BranchHistory, Commit } from './branch-history.ts';
import type { Landing } from './landings.ts';
import { carry, type EditsOf, linesAdded, linesTouched, obtainBlobs, readEdits } from './line-edits.ts';

/** A later commit that reverts or fixes a pull request. */
export interface Repair {
  readonly kind: 'revert' | 'fix';
  readonly commit: Commit;
  readonly subject: string;
  /** The lines that it touches, numbered as at the merge. Empty for a revert that only names the pull request. */
  readonly lines: ReadonlyArray<{ readonly path: string; readonly line: number }>;
}

interface Tracing {
  readonly store: ObjectStore;
  readonly history: BranchHistory;
  readonly windowMs: number;
  readonly maxFileBytes: number;
  readonly filter: FileFilter;
}

/** The change from one commit of the branch to the next. */
interface CommitStep {
  readonly from: string;
  readonly to: string;
}

export type FileFilter = (paths: readonly string[]) => Promise<(path: string) => boolean>;

interface LaterStep extends CommitStep {
  /** Set when the commit says that it repairs something, which may be this pull request. */
  readonly claim: (Omit<Repair, 'lines'> & { readonly isNamed: boolean }) | null;
}

/** One file of a pull request, and what became of it up to the last commit that may repair it. */
interface Lineage {
  readonly origin: TreeChange;
  readonly later: ReadonlyArray<{ readonly step: LaterStep; readonly file: TreeChange }>;
}

/** A "fix" of more files than this is a sweep, such as a new lint rule. */
const MAX_FILES_IN_A_FIX = 50;

const RENAME_SEARCHES_AT_ONCE = 4;

/** Finds each pull request's repairs. Trees show which files matter, so only their blobs are fetched, all together. */
export async function findRepairs(tracing: Tracing, landings: readonly Landing[]): Promise<Map<Landing, Repair[]>> {
  const { store, history } = tracing;
  const intents = new Map<Commit, Intent>();
  const intentOf = (commit: Commit): Intent =>
    remember(intents, commit, () => readIntent(commit, history.broughtBy(commit)));
  const courses = landings.map((landing) => {
    const own = { from: landing.before, to: landing.commit };
    return { landing, own, steps: laterSteps(tracing, landing, intentOf) };
  });
  const needed = courses.flatMap(({ own, steps }) => (steps.length > 0 ? [own, ...steps] : []));
  const changes = await readSteps(store, needed, tracing.filter);
  const byOldPath = new Map(
    Array.from(changes, ([key, files]) => [
      key,
      new Map(files.flatMap((f) => (f.old ? [[f.oldPath, f] as const] : []))),
    ]),
  );

  const traced = courses.map(({ landing, own, steps: all }) => {
    const isSweep = (step: LaterStep): boolean =>
      step.claim?.kind === 'fix' && (changes.get(stepKey(step))?.length ?? 0) > MAX_FILES_IN_A_FIX;
    const steps = all.map((step) => (isSweep(step) ? { ...step, claim: null } : step));
    const course = steps.map((step) => ({ step, files: byOldPath.get(stepKey(step)) }));
    const lineages = (changes.get(stepKey(own)) ?? []).map((origin) => lineageOf(origin, course));
    const claims = steps.flatMap(({ claim }) => claim ?? []);
    return { landing, claims, lineages: lineages.filter(({ later }) => later.length > 0) };
  });
  const files = traced
    .flatMap(({ lineages }) => lineages)
    .flatMap(({ origin, later }) => [origin, ...later.map(({ file }) => file)]);
  const editsOf = await readEdits(store, files, tracing.maxFileBytes);

  return new Map(
    traced.map(({ landing, claims, lineages }) => {
      const touches = lineages.flatMap((lineage) => touchesOf(lineage, editsOf));
      const repairs = claims.flatMap(({ isNamed, ...claim }) => {
        const lines = touches.filter(({ commit }) => commit === claim.commit.id).flatMap((touch) => touch.lines);
        return isNamed || lines.length > 0 ? [{ ...claim, lines }] : [];
      });
      return [landing, repairs];
    }),
  );
}

/** The steps from the pull request toward the tip, as far as the last commit that may repair it. */
function laterSteps(
  { history, windowMs }: Tracing,
  landing: Landing,
  intentOf: (commit: Commit) => Intent,
): LaterStep[] {
  const end = +landing.change.mergedAt + windowMs;
  const steps: LaterStep[] = [];
  let from = landing.commit;
  for (let commit = history.childOf(from); commit; commit = history.childOf(from)) {
    // By any other parent, a merge such as that of `git pull` only carries the lines along.
    const counts = commit.parents[0] === from && +commit.committedAt <= end;
    steps.push({ from, to: commit.id, claim: counts ? claimOf(commit, intentOf(commit), landing) : null });
    from = commit.id;
  }
  return steps.slice(0, steps.findLastIndex(({ claim }) => claim !== null) + 1);
}

function claimOf(commit: Commit, intent: Intent, landing: Landing): LaterStep['claim'] {
  const isNamed = revertsLanding(intent, landing);
  const kind = isNamed ? 'revert' : intent.kind;
  return kind && { kind, commit, subject: intent.subject, isNamed };
}

function lineageOf(
  origin: TreeChange,
  course: ReadonlyArray<{ step: LaterStep; files: ReadonlyMap<string, TreeChange> | undefined }>,
): Lineage {
  const later: Array<Lineage['later'][number]> = [];
  let current = origin;
  for (const { step, files } of course) {
    if (!current.new) break;
    const file = files?.get(current.path);
    if (file) later.push({ step, file });
    current = file ?? current;
  }
  return { origin, later: later.slice(0, later.findLastIndex(({ step }) => step.claim !== null) + 1) };
}

function touchesOf({ origin, later }: Lineage, editsOf: EditsOf): Array<{ commit: string; lines: Repair['lines'] }> {
  const touches = [];
  let owned = linesAdded(editsOf(origin) ?? []);
  for (const { step, file } of later) {
    const edits = editsOf(file);
    if (edits === null || owned.length === 0) break;
    const lines = step.claim ? linesTouched(owned, edits) : [];
    touches.push({ commit: step.to, lines: lines.map((line) => ({ path: origin.path, line })) });
    owned = carry(owned, edits);
  }
  return touches;
}

function stepKey({ from, to }: CommitStep): string {
  return `${from} ${to}`;
}

/** The files that each step changes, by `stepKey`. Blobs are fetched only for files that may have been renamed. */
async function readSteps(
  store: ObjectStore,
  wanted: readonly CommitStep[],
  filter: FileFilter,
): Promise<Map<string, TreeChange[]>> {
  const steps = [...new Map(wanted.map((step) => [stepKey(step), step])).values()];
  const compared = await compareCommits(store, steps);
  const isFollowed = await filter([...new Set(compared.flatMap((files) => files.map(({ path }) => path)))]);
  const isText = (file: TreeChange): boolean => [file.old, file.new].every((side) => !side || isRegularFile(side));
  const changes = compared.map((files) => joinMoves(files.filter((file) => isFollowed(file.path) && isText(file))));

  await obtainBlobs(store, changes.flatMap(renameCandidates).flatMap(blobIds));
  const joined = await pLimit(RENAME_SEARCHES_AT_ONCE).map(changes, (files) => joinRenames(store, files));
  return new Map(steps.map((step, index) => [stepKey(step), joined[index] ?? []]));
}

/** Pairs the files that moved unchanged by their ids, so that moving a whole folder costs no download. */
function joinMoves(files: readonly TreeChange[]): TreeChange[] {
  const deleted = new Map<string, TreeChange[]>();
  for (const file of files) {
    if (file.old && !file.new) remember(deleted, file.old.id, () => []).push(file);
  }
  const moved = new Set<TreeChange>();
  const joined = files.map((file) => {
    const twins = file.new && !file.old ? (deleted.get(file.new.id) ?? []).filter((twin) => !moved.has(twin)) : [];
    const source = twins.find(({ path }) => basename(path) === basename(file.path)) ?? twins[0];
    if (!source) return file;
    moved.add(source);
    return { ...file, oldPath: source.path, old: source.old };
  });
  return joined.filter((file) => !moved.has(file));
}
