import type { ForgeKind } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { Finding } from '../core/finding.ts';
import type { Environment } from '../core/run-scope.ts';
import type { PullRequest, PullRequestAddress, User } from '../forges/forge.ts';
import { COMMIT_ID } from '../git/names.ts';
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
  readonly skip: string;
}

export interface JobPullRequest {
  /** A URL where the job does not tell which forge it is on. */
  readonly address: PullRequestAddress | string;
  /** Set where someone outside the project may be behind the job. */
  readonly outsider: OutsidersJob | null;
}

export interface OutsidersJob {
  /** The CI system withholds secrets or the right to write from such a job, so their lack is nobody's mistake. */
  readonly isRestricted: boolean;
  /** Set where anyone can start the job, and it may have the model's key all the same. */
  readonly starter?: Starter;
  /** The change as the job itself tells it, for when there is no token to ask the forge with. */
  readonly change: ChangeInGit | null;
  /** A comment started the job, so there is nothing to do but answer. */
  readonly isForComment?: boolean;
}

export interface Starter {
  /** Null where the job does not tell; the pull request's author then stands in. */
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
  annotate(finding: Finding): string;
  warn(text: string): string;
  /** May also answer with a line for the log. */
  addSummary(markdown: string): Promise<string | null>;
}

export function isTrue(value: string | undefined): boolean {
  return value?.toLowerCase() === 'true';
}

/** A container that a job starts gets only the variables that it is handed. */
export function requireVariable(env: Environment, name: string): string {
  const value = env[name]?.trim();
  if (value) return value;
  throw new UsageError(`This CI job has no ${name}. Pass it on to Secondlook, or give the pull request's URL.`);
}

export function requireNumber(env: Environment, name: string): number {
  const value = requireVariable(env, name);
  if (/^[1-9]\d{0,14}$/.test(value)) return Number(value);
  throw new UsageError(`${name} is not the number of a pull request. Correct it, or give the pull request's URL.`);
}

/** Without credentials or a final slash. Null unless it is a web address. */
export function rootUrl(value: string | undefined): string | null {
  const url = value && /^https?:/i.test(value) ? URL.parse(value) : null;
  return url && url.origin + url.pathname.replace(/\/+$/, '');
}

export function remoteAt(url: string, headRef: string, authorization: string | null = null): GitRemote {
  return { url, authorization, headRef: { url, ref: headRef } };
}

/** Commit ids from variables go to git, so anything else is refused. */
export function commitId(value: string | undefined): string | null {
  return value && COMMIT_ID.test(value) ? value : null;
}
