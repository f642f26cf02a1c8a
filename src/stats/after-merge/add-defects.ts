import { groupBy } from '../../core/collections.ts';
import { errorMessage } from '../../core/errors.ts';
import type { GitRemote } from '../../git/remote.ts';
import { several } from '../../render/numbers.ts';
import type { ReadPullRequest } from '../read-project.ts';
import type { Problem } from '../report.ts';
import type { ProjectScan } from '../scan-project.ts';
import { fateOf } from '../to-record.ts';
import { type DefectSearch, findDefects, type Verdict } from './find-defects.ts';
import type { Flag, MergedChange } from './merged-change.ts';

export interface ScannedMerge extends MergedChange {
  /** Asked for late, since a token may expire during a long scan. */
  gitRemote(): Promise<GitRemote>;
}

const MAX_NAMED = 10;

/** Null unless it was merged. */
export function scannedMerge({ forge, pullRequest, history }: ReadPullRequest): ScannedMerge | null {
  const { state, closedAt, number, url, title, targetBranch, head, mergeBase, mergeCommit } = pullRequest;
  if (state !== 'merged' || closedAt === null) return null;
  const flags = history.findings.map((tracked): Flag => {
    const { finding, seen, posted } = tracked;
    const { at, location } = seen;
    const thread = { id: finding.id, url: (posted ?? history.summary)?.comment.url ?? url, fate: fateOf(tracked) };
    return { thread, commit: location.side === 'new' ? at.head : at.base, location, quote: finding.quote };
  });
  return {
    ...{ number, url, title, targetBranch, head, mergeBase, mergeCommit, mergedAt: closedAt, flags },
    fileUrl: (commit, path, line) => forge.fileUrl(commit, path, line),
    gitRemote: () => forge.gitRemote(pullRequest),
  };
}

/** Fills in `afterMerge`. Where it stays null for a merged pull request, a problem says why. */
export async function addDefects(scan: ProjectScan, search: DefectSearch): Promise<ProjectScan> {
  const verdicts = await verdictsOn(scan.merges, search);
  const records = scan.records.map((record) => {
    const verdict = verdicts.get(record.number);
    return verdict && 'defects' in verdict ? { ...record, afterMerge: verdict } : record;
  });
  const unknown = [...verdicts].flatMap(([number, verdict]) => ('unknown' in verdict ? [{ number, ...verdict }] : []));
  const problems = groupBy(unknown, (each) => each.unknown).map((alike): Problem => {
    const reason = alike[0].unknown;
    const isFailure = alike.some((each) => each.isFailure);
    const named = alike.slice(0, MAX_NAMED).map(({ number }) => `#${number}`);
    const which = `${several(alike.length, 'pull request')} (${named.join(', ')}${alike.length > MAX_NAMED ? ', …' : ''})`;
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

async function verdictsOn(merges: readonly ScannedMerge[], search: DefectSearch): Promise<Map<number, Verdict>> {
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
