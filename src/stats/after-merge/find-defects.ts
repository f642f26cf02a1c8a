import type { LineRange } from '../../core/change.ts';
import { groupBy } from '../../core/collections.ts';
import { errorMessage } from '../../core/errors.ts';
import { isDocumentPath, isTestPath } from '../../core/path-kinds.ts';
import { decodeText, shorten, splitLines } from '../../core/text.ts';
import { attributeReader } from '../../git/attributes.ts';
import { findBulkPaths } from '../../git/limits.ts';
import { type FetchContext, Mirror } from '../../git/mirror.ts';
import { type GitRemote, NotOnServerError, type RemoteAddress } from '../../git/remote.ts';
import { compareCommits, type TreeChange } from '../../git/tree-changes.ts';
import { TreeSnapshot } from '../../git/tree-snapshot.ts';
import { plural } from '../../i18n/format.ts';
import { nearest, occurrences } from '../../pull-request/threads/changes.ts';
import type { Masker } from '../../secrets/masker.ts';
import type { Problem } from '../data-gaps.ts';
import { DAY_MS } from '../period.ts';
import type { AfterMerge, Defect } from '../record.ts';
import type { ProjectScan } from '../scan-project.ts';
import { BranchHistory, fetchCommits } from './branch-history.ts';
import { findLandings, type Landing } from './landings.ts';
import { mapLine, readEdits } from './line-edits.ts';
import type { FlaggedLines, MergedChange, ScannedMerge } from './merged-change.ts';
import { type FileFilter, findRepairs, type Repair } from './trace-lines.ts';

interface DefectSearch extends FetchContext {
  readonly masker: Masker;
  /** For how many days after a merge a repair counts. */
  readonly days: number;
  readonly now: Date;
}

/**
 * A pull request's defects, or why they are unknown. `isFailure` is true when git failed, and false when the history
 * is unclear.
 */
type DefectSearchResult = AfterMerge | { readonly unknown: string; readonly isFailure: boolean };

/** How far from a finding a fix still counts as flagged: it often lands just beside the quoted lines. */
const NEAR_LINES = 3;
const MAX_SUBJECT_LENGTH = 200;
const MAX_NAMED = 10;

/** Fills in `afterMerge`. Where it stays null for a merged pull request, a problem says why. */
export async function addDefects(scan: ProjectScan, search: DefectSearch): Promise<ProjectScan> {
  const results = await searchMerges(scan.merges, search);
  const records = scan.records.map((record) => {
    const result = results.get(record.number);
    return result && 'defects' in result ? { ...record, afterMerge: result } : record;
  });
  const unknown = [...results].flatMap(([number, result]) => ('unknown' in result ? [{ number, ...result }] : []));
  const problems = groupBy(unknown, (each) => each.unknown).map((alike): Problem => {
    const reason = alike[0].unknown;
    const isFailure = alike.some((each) => each.isFailure);
    const named = alike.slice(0, MAX_NAMED).map(({ number }) => `#${number}`);
    const which = `${plural(alike.length, 'pull request')} (${named.join(', ')}${alike.length > MAX_NAMED ? ', …' : ''})`;
    const message = `Defects after merge are unknown for ${which}. ${reason}${isFailure ? ' --no-after-merge skips this step.' : ''}`;
    return {
      kind: 'after-merge',
      project: scan.project.name,
      number: null,
      message: search.masker.mask(message),
      isFailure,
    };
  });
  return { ...scan, records, problems: [...scan.problems, ...problems] };
}

async function searchMerges(
  merges: readonly ScannedMerge[],
  search: DefectSearch,
): Promise<Map<number, DefectSearchResult>> {
  const [first] = merges;
  if (!first) return new Map();
  let remote: GitRemote;
  try {
    remote = await first.gitRemote();
  } catch (error) {
    search.scope.signal.throwIfAborted();
    return new Map(merges.map(({ number }) => [number, { unknown: errorMessage(error), isFailure: true }]));
  }
  return findDefects(remote, merges, search);
}

/**
 * Searches the merged pull requests of one project, by number. One that could not be searched is never called clean.
 */
export async function findDefects(
  remote: RemoteAddress,
  changes: readonly MergedChange[],
  search: DefectSearch,
): Promise<Map<number, DefectSearchResult>> {
  const results = new Map<number, DefectSearchResult>();
  for (const merged of groupBy(changes, ({ targetBranch }) => targetBranch)) {
    const branch = merged[0].targetBranch;
    const found = await searchBranch(remote, branch, merged, search).catch((error: unknown) => {
      search.scope.signal.throwIfAborted();
      const result = { unknown: errorMessage(error), isFailure: true };
      return merged.map(({ number }) => [number, result] as const);
    });
    for (const [number, result] of found) results.set(number, result);
  }
  return results;
}

async function searchBranch(
  remote: RemoteAddress,
  branch: string,
  changes: readonly MergedChange[],
  search: DefectSearch,
): Promise<Array<readonly [number, DefectSearchResult]>> {
  const { settings, scope, days, now } = search;
  const { maxFileBytes } = settings;
  const mirror = await Mirror.open(remote, null, search);
  try {
    scope.progress({ kind: 'step', text: `Fetching the history of ${branch}` });
    const history = await fetchBranch(mirror, branch, changes);
    const found = await findLandings(mirror, history, changes);
    const landings = found.filter((each) => 'commit' in each);

    scope.progress({ kind: 'step', text: `Looking for reverts and fixes on ${branch}` });
    const windowMs = days * DAY_MS;
    const filter = sourceFiles(mirror, history.tip, search);
    const repairs = await findRepairs({ store: mirror.store, history, windowMs, maxFileBytes, filter }, landings);
    const wanted = [...repairs].flatMap(([{ change, commit }, each]) => {
      const paths = new Set(each.flatMap(({ lines }) => lines.map(({ path }) => path)));
      return change.flags.filter(({ location }) => paths.has(location.path)).map((flag) => ({ flag, merge: commit }));
    });
    const places = await placeFlags(mirror, wanted, maxFileBytes);

    return found.map((each) => {
      const { number, mergedAt } = each.change;
      if ('reason' in each) return [number, { unknown: each.reason, isFailure: false }];
      const defects = (repairs.get(each) ?? []).map((repair) => toDefect(repair, each, places, search.masker));
      return [number, { isWindowOver: +mergedAt + windowMs <= +now, defects }];
    });
  } finally {
    await mirror.close();
  }
}

/** Fetches the branch's history. If it was renamed, or merged and deleted, its merges are in the default branch. */
function fetchBranch(mirror: Mirror, branch: string, changes: readonly MergedChange[]): Promise<BranchHistory> {
  const since = new Date(changes.reduce((least, { mergedAt }) => Math.min(least, +mergedAt), Infinity));
  return BranchHistory.fetch(mirror, `refs/heads/${branch}`, since).catch((error: unknown) => {
    if (error instanceof NotOnServerError) return BranchHistory.fetch(mirror, 'HEAD', since);
    throw error;
  });
}

/** Keeps source files only: a fix also changes tests, documents and lock files that were not at fault. */
function sourceFiles({ store }: Mirror, tip: string, { settings }: DefectSearch): FileFilter {
  const attributes = attributeReader(store, new TreeSnapshot(store, tip, settings.maxFileBytes));
  return async (paths) => {
    const bulk = await findBulkPaths(paths, attributes, settings);
    return (path) => !bulk.has(path) && !isTestPath(path) && !isDocumentPath(path);
  };
}

function toDefect(
  repair: Repair,
  landing: Landing,
  places: ReadonlyMap<FlaggedLines, LineRange>,
  masker: Masker,
): Defect {
  const { change } = landing;
  const hits = change.flags.flatMap((flag) => {
    const place = places.get(flag);
    if (!place) return [];
    return repair.lines
      .filter(({ path }) => path === flag.location.path)
      .map((at) => ({ flag, at, distance: Math.max(place.startLine - at.line, at.line - place.endLine, 0) }))
      .filter(({ distance }) => distance <= NEAR_LINES);
  });
  const [hit] = hits.sort((a, b) => a.distance - b.distance);
  const at = hit?.at ?? repair.lines[0];
  return {
    kind: repair.kind,
    commit: repair.commit.id,
    subject: shorten(masker.mask(repair.subject), MAX_SUBJECT_LENGTH),
    committedAt: repair.commit.committedAt.toISOString(),
    place: at ? { ...at, url: change.fileUrl(landing.commit, at.path, at.line) } : null,
    flagged: hit?.flag.thread ?? null,
  };
}

interface FlagToPlace {
  readonly flag: FlaggedLines;
  /** The commit with which its pull request was merged. */
  readonly merge: string;
}

/** The lines of each finding at the merge. The branch may have moved, and the author pushed, since we last saw them. */
async function placeFlags(
  mirror: Mirror,
  wanted: readonly FlagToPlace[],
  maxFileBytes: number,
): Promise<Map<FlaggedLines, LineRange>> {
  const { store } = mirror;
  const commits = [...new Set(wanted.map(({ flag }) => flag.commit))];
  const present = await store.sizes(commits);
  const missing = commits.filter((id) => !present.has(id));
  const fetched = new Set([...present.keys(), ...(await fetchCommits(mirror, missing, 1))]);
  const known = wanted.filter(({ flag }) => fetched.has(flag.commit));
  const steps = known.map(({ flag, merge }) => ({ from: flag.commit, to: merge }));
  const files = (await compareCommits(store, steps)).map((changes, index): TreeChange[] =>
    changes.filter((file) => file.path === known[index]?.flag.location.path && file.old && file.new),
  );
  const editsOf = await readEdits(store, files.flat(), maxFileBytes);

  const places = new Map<FlaggedLines, LineRange>();
  for (const [index, { flag }] of known.entries()) {
    const edits = (files[index] ?? []).flatMap((file) => editsOf(file) ?? []);
    const { startLine, endLine } = flag.location;
    places.set(flag, { startLine: mapLine(startLine, edits), endLine: mapLine(endLine, edits) });
  }
  for (const each of wanted.filter(({ flag }) => !fetched.has(flag.commit))) {
    places.set(each.flag, await placeByQuote(mirror, each));
  }
  return places;
}

/** Places a finding whose commit was force-pushed away. Its file has been fetched, since a repair was found in it. */
async function placeByQuote({ store }: Mirror, { flag, merge }: FlagToPlace): Promise<LineRange> {
  const { path, startLine, endLine } = flag.location;
  const lines = splitLines(decodeText(await store.git.run(['cat-file', 'blob', `${merge}:${path}`])));
  const start = nearest(occurrences(flag.quote.split('\n'), lines), startLine) ?? startLine;
  return { startLine: start, endLine: start + endLine - startLine };
}
