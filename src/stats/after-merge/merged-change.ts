import type { Location } from '../../core/finding.ts';
import type { PullRequest } from '../../forges/forge.ts';
import type { GitRemote } from '../../git/remote.ts';
import type { ReadPullRequest } from '../read-project.ts';
import { type Defect, fateOf } from '../record.ts';

/** A finding of ours, and where it last was. */
export interface FlaggedLines {
  readonly thread: NonNullable<Defect['flagged']>;
  /** The commit in which `location` is counted. */
  readonly commit: string;
  readonly location: Location;
  readonly quote: string;
}

/** What the search needs of a merged pull request. */
export interface MergedChange
  extends Pick<PullRequest, 'number' | 'url' | 'title' | 'targetBranch' | 'head' | 'mergeBase' | 'mergeCommit'> {
  readonly mergedAt: Date;
  readonly flags: readonly FlaggedLines[];
  fileUrl(commit: string, path: string, line: number): string;
}

export interface ScannedMerge extends MergedChange {
  /** The remote is asked for late, since a token may expire during a long scan. */
  gitRemote(): Promise<GitRemote>;
}

/** What a scan keeps of a pull request for the search. Null unless it was merged. */
export function scannedMerge({ forge, pullRequest, history }: ReadPullRequest): ScannedMerge | null {
  const { state, closedAt, number, url, title, targetBranch, head, mergeBase, mergeCommit } = pullRequest;
  if (state !== 'merged' || closedAt === null) return null;
  const flags = history.findings.map((tracked): FlaggedLines => {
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
