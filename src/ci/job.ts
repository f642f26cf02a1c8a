import type { ForgeKind } from '../config/settings.ts';
import type { Finding } from '../core/finding.ts';
import type { Reason } from '../core/reason.ts';
import type { PullRequest, PullRequestAddress, User } from '../forges/forge.ts';
import type { GitRemote } from '../git/remote.ts';

/** A CI job. The system that runs it and the forge that holds its repository need not be the same product. */
export interface CiJob {
  /** Where the job's repository is. Without a `kind`, `baseUrl` is only an origin. */
  readonly server: { readonly kind: ForgeKind | null; readonly baseUrl: string } | null;
  readonly checkout: string | null;
  /** What the job is about. Asked only when no target is named, since it may throw. Null: only a branch. */
  subject(): Promise<JobPullRequest | NothingToReview | null>;
  readonly page?: JobPage;
}

export interface NothingToReview {
  readonly skip: Reason;
}

export interface JobPullRequest {
  /** The pull request, or its URL where the job does not tell which forge it is on. */
  readonly address: PullRequestAddress | string;
  /** Set where someone outside the project may be behind the job. */
  readonly outsider: OutsidersJob | null;
}

export interface OutsidersJob {
  /** Whether the CI system withholds secrets or the right to write, so that their lack is nobody's mistake. */
  readonly isRestricted: boolean;
  /** Who started a job that anyone can start, and that may have the model's key all the same. */
  readonly starter?: Starter;
  /** The change as the job itself tells it, for when there is no token to ask the forge with. */
  readonly change: ChangeInGit | null;
  /** Whether a comment started the job, so that there is nothing to do but answer. */
  readonly isForComment?: boolean;
}

export interface Starter {
  /** The account, or null where the job does not tell; the pull request's author then stands in. */
  readonly user: User | null;
  /** What to go by when the forge will not tell who is a member. */
  readonly isLikelyMember: boolean;
}

export interface ChangeInGit {
  readonly pullRequest: Pick<
    PullRequest,
    'title' | 'description' | 'author' | 'isDraft' | 'targetBranch' | 'head' | 'mergeBase'
  >;
  readonly remote: GitRemote;
}

/** How a job shows things on its own page. Each answer is one line for the log, in which the text stays text. */
export interface JobPage {
  /** A finding as a warning, whatever its severity: an error annotation would look like a failed check. */
  annotate(finding: Finding): string;
  warn(text: string): string;
  /** Adds to the job's summary, and returns a line for the log where that takes one. */
  addSummary(markdown: string): Promise<string | null>;
}

export function annotationTitle({ severity, title }: Finding): string {
  return `${title} (${severity})`;
}
