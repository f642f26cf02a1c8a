import type { LineRange } from '../../core/change.ts';
import { groupBy } from '../../core/collections.ts';
import { errorMessage } from '../../core/errors.ts';
import { isDocumentPath, isTestPath } from '../../core/path-kinds.ts';
import { shorten } from '../../core/text.ts';
import { attributeReader } from '../../git/attributes.ts';
import { findBulkPaths } from '../../git/limits.ts';
import { type FetchContext, Mirror } from '../../git/mirror.ts';
import { NotOnServerError, type RemoteAddress } from '../../git/remote.ts';
import { TreeSnapshot } from '../../git/tree-snapshot.ts';
import type { Masker } from '../../secrets/masker.ts';
import { DAY_MS } from '../period.ts';
import type { AfterMerge, Defect } from '../record.ts';
import { BranchHistory } from './branch-history.ts';
import { findLandings, type Landing } from './landings.ts';
import type { Flag, MergedChange } from './merged-change.ts';
import { placeFlags } from './place-flags.ts';
import type { FileFilter } from './steps.ts';
import { findRepairs, type Repair } from './trace-lines.ts';

export interface DefectSearch extends FetchContext {
  readonly masker: Masker;
  /** For how many days after a merge a repair counts. */
  readonly days: number;
  readonly now: Date;
}

/** `isFailure`: git let us down, where otherwise the history does not tell. */
export type Verdict = AfterMerge | { readonly unknown: string; readonly isFailure: boolean };

/** A fix often lands just beside the lines that a finding quotes. */
const NEAR_LINES = 3;
const MAX_SUBJECT_LENGTH = 200;

/** A verdict for each pull request of one project, by number. What could not be searched is never called clean. */
export async function findDefects(
  remote: RemoteAddress,
  changes: readonly MergedChange[],
  search: DefectSearch,
): Promise<Map<number, Verdict>> {
  const verdicts = new Map<number, Verdict>();
  for (const merged of groupBy(changes, ({ targetBranch }) => targetBranch)) {
    const branch = merged[0].targetBranch;
    const found = await searchBranch(remote, branch, merged, search).catch((error: unknown) => {
      search.scope.signal.throwIfAborted();
      const verdict = { unknown: errorMessage(error), isFailure: true };
      return merged.map(({ number }) => [number, verdict] as const);
    });
    for (const [number, verdict] of found) verdicts.set(number, verdict);
  }
  return verdicts;
}

async function searchBranch(
  remote: RemoteAddress,
  branch: string,
  changes: readonly MergedChange[],
  search: DefectSearch,
): Promise<Array<readonly [number, Verdict]>> {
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

/** The merges of a branch that was renamed, or merged and deleted, live on in the default branch. */
function fetchBranch(mirror: Mirror, branch: string, changes: readonly MergedChange[]): Promise<BranchHistory> {
  const since = new Date(changes.reduce((least, { mergedAt }) => Math.min(least, +mergedAt), Infinity));
  return BranchHistory.fetch(mirror, `refs/heads/${branch}`, since).catch((error: unknown) => {
    if (error instanceof NotOnServerError) return BranchHistory.fetch(mirror, 'HEAD', since);
    throw error;
  });
}

/** A fix changes tests, documents and lock files that were not at fault. */
function sourceFiles({ store }: Mirror, tip: string, { settings }: DefectSearch): FileFilter {
  const attributes = attributeReader(store, new TreeSnapshot(store, tip, settings.maxFileBytes));
  return async (paths) => {
    const bulk = await findBulkPaths(paths, attributes, settings);
    return (path) => !bulk.has(path) && !isTestPath(path) && !isDocumentPath(path);
  };
}

function toDefect(repair: Repair, landing: Landing, places: ReadonlyMap<Flag, LineRange>, masker: Masker): Defect {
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
