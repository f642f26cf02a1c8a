import type { ForgeKind } from '../config/settings.ts';
import type { ChangedFile, LineRange, Side } from '../core/change.ts';
import type { FailedCheck } from '../core/purpose.ts';
import type { GitRemote } from '../git/remote.ts';
import type { Fetch } from '../http/network.ts';
import type { ForgeScope } from './pacer.ts';
import type { WebhookEvent, WebhookRequest } from './webhook.ts';

export interface User {
  readonly id: string;
  readonly login: string;
  readonly isBot: boolean;
  /** Whether the login is a nickname that anyone may take, so that only the id can earn trust. */
  readonly hasNickname?: true;
  /** What a mention holds, where that is neither the id nor the login. */
  readonly mentionId?: string;
}

export interface PullRequest {
  readonly number: number;
  readonly url: string;
  readonly title: string;
  readonly description: string;
  /** Null for a deleted account. */
  readonly author: User | null;
  readonly state: 'open' | 'closed' | 'merged';
  readonly isDraft: boolean;
  readonly isFork: boolean;
  /** Empty where the forge has none; see `Capabilities.labels`. */
  readonly labels: readonly string[];
  readonly sourceBranch: string;
  readonly targetBranch: string;
  /** A whole commit id. */
  readonly head: string;
  /** Null where the forge does not tell; git then finds it. */
  readonly mergeBase: string | null;
  readonly createdAt: Date;
  /** When it was merged or closed. */
  readonly closedAt: Date | null;
  /** The commit that brought it into the target branch, where the forge tells. */
  readonly mergeCommit: string | null;
}

export interface Comment {
  /** Unique within the pull request. */
  readonly id: string;
  /** May be empty in the answer of `postComment`; `conversation` always tells it. */
  readonly threadId: string;
  readonly author: User | null;
  readonly body: string;
  readonly url: string;
  readonly createdAt: Date;
  readonly updatedAt: Date;
  /** Whether the comment is hidden from some readers, so that it must never be quoted. */
  readonly isInternal: boolean;
}

/**
 * A comment and its replies. Gitea has no threads of its own: all comments on one (path, side, line number) are one
 * thread, whoever wrote them and whenever, and that number stays as it was when the code moves. So one thread may hold
 * several findings, and one of ours need not be its first comment: look for markers in every comment.
 */
export interface Thread {
  readonly id: string;
  /** Null for a comment on the pull request as a whole. `line` is null once the forge has lost track of it. */
  readonly anchor: { readonly path: string; readonly side: Side; readonly line: number | null } | null;
  /** `wont-fix` only where the forge records that apart from `resolved`. */
  readonly status: 'open' | 'resolved' | 'wont-fix';
  readonly resolvedBy: User | null;
  /** The forge resolved it in the pusher's name, only because its line changed. */
  readonly resolvedByPush?: true;
  /** Oldest first and never empty; no system notes or deleted comments. */
  readonly comments: readonly Comment[];
}

export interface Conversation {
  /** Oldest first. */
  readonly threads: readonly Thread[];
  /** The forge's clock when it answered. */
  readonly now: Date;
}

export interface Capabilities {
  /** Whether a comment can span lines; if not, it is shown at the last one. */
  readonly ranges: boolean;
  /** Whether unchanged lines outside the hunks take comments. If not, both ends must lie in one hunk. */
  readonly linesOutsideHunks: boolean;
  /** The info string of a fence that replaces this many anchored new-side lines in one click, or null. */
  suggestionFence(lineCount: number): string | null;
  /** Whether `<details>` is rendered. */
  readonly html: boolean;
  /** The longest comment, in UTF-16 units. */
  readonly maxCommentLength: number;
  /** Whether pull requests have labels. */
  readonly labels: boolean;
  /** Whether the forge has issues or work items that we read. If not, none is ever named or linked. */
  readonly tickets: boolean;
  /** Whether replies in inline threads that are sent at once arrive as one review, with one notification. */
  readonly repliesTogether: boolean;
  /** Whether a request every few seconds would use up the token's allowance. */
  readonly hasTightRateLimit?: true;
  /** Whether anyone can make a bot that comments, so that only its membership ties a bot to the project. */
  readonly hasStrangersBots?: true;
  /** Whether the reviewer is usually a plain account that may only read, which nothing tells from a stranger's. */
  readonly reviewerIsNoMember?: true;
}

export interface Access {
  /** Who our comments are written as. Where only the answer to a write tells, the first write fills this in. */
  readonly self: User;
  /** Why the token cannot comment, with the fix, as far as reading tells. */
  readonly cannotComment: string | null;
  /** Whether an open thread would hold up the merge; null when the forge does not tell. */
  readonly threadsBlockMerge: boolean | null;
  /** Whether anyone at all can read the pull request; null when the forge does not tell. */
  readonly isPublic: boolean | null;
  /** The ways in which a comment's text mentions an account, such as `@login`. Letter case does not matter. */
  mentionsOf(user: User): string[];
  readonly capabilities: Capabilities;
}

export interface ThreadDraft extends LineRange {
  /** The file as it is in the pull request's whole diff. */
  readonly file: ChangedFile;
  readonly side: Side;
  readonly body: string;
}

export type PostResult =
  | { readonly kind: 'posted' }
  | { readonly kind: 'refused'; readonly reason: string }
  /** The thread may or may not have been stored. */
  | { readonly kind: 'unclear'; readonly reason: string };

export interface ReplyDraft {
  readonly thread: Thread;
  readonly body: string;
  /**
   * The text, as inline Markdown, of a link to the thread's last comment, for where the reply cannot stand beneath it.
   * Empty for no link.
   */
  readonly linkLabel: string;
}

/** An issue or a work item that a pull request names. */
export interface TicketReference {
  /** As the forge writes it, such as `#12` or `acme/api#12`. Two references to one ticket have the same key. */
  readonly key: string;
  /** The path of its project; null for the pull request's own, and where only the ticket tells. */
  readonly project: string | null;
  readonly number: number;
  /** Whether the pull request says that it completes the ticket, as "Closes #12" does. */
  readonly closes: boolean;
}

export interface Ticket {
  readonly url: string;
  readonly title: string;
  /** Markdown or plain text, with any acceptance criteria. */
  readonly text: string;
  /** The path of the project that it was read from, after any transfer or redirect, if that is not the pull request's own. */
  readonly project: string | null;
  /** Whether someone who can read its project's pull requests may be unable to open it, as a confidential issue. */
  readonly isRestricted: boolean;
}

export type { FailedCheck };

/** What statistics need beyond the conversation. */
export interface Engagement {
  /** Submitted reviews and votes, oldest first. */
  readonly reviews: ReadonlyArray<{ readonly author: User | null; readonly at: Date; readonly approved: boolean }>;
  /** Thumbs up and down by comment id; null where the forge has no reactions. */
  readonly reactions: ReadonlyMap<string, { readonly up: number; readonly down: number }> | null;
}

/**
 * One pull request on one forge. A failed read throws and never looks empty. A wrong token or address is a
 * `UsageError`; other failures are a `ServiceError`, an `HttpError` where a request failed. No write is repeated
 * after an unclear end.
 */
export interface Forge {
  readonly kind: ForgeKind;
  pullRequest(): Promise<PullRequest>;
  /** What the token may do, found without writing. */
  access(): Promise<Access>;
  /**
   * Tells why the token cannot comment, where only a write shows its rights, by sending one that the forge never
   * stores. Not for runs that promise to write nothing.
   */
  probeWrite?(): Promise<string | null>;
  conversation(): Promise<Conversation>;
  /** Whether the user is a member of the project; null when the forge will not tell. */
  isMember(user: User): Promise<boolean | null>;
  /** A comment on the pull request as a whole, which does not hold up a merge. */
  postComment(body: string): Promise<Comment>;
  /** One result for each draft, in order; one refusal does not lose the others. Never approves or rejects. */
  postThreads(pullRequest: PullRequest, drafts: readonly ThreadDraft[]): Promise<PostResult[]>;
  /**
   * Posts replies or, where the forge has none or one would hold up the merge, the nearest thing. That may be listed
   * as a thread of its own, and may have a link to the answered comment in front of `body`. One result for each draft,
   * in order; one refusal does not lose the others.
   */
  postReplies(pullRequest: PullRequest, drafts: readonly ReplyDraft[]): Promise<PostResult[]>;
  editComment(comment: Comment, body: string): Promise<void>;
  /** A comment that is already gone is no error. */
  deleteComment(comment: Comment): Promise<void>;
  /** Resolves a thread; false where the forge or the token cannot. Repeating it is no error. */
  resolve(thread: Thread): Promise<boolean>;
  engagement(comments: readonly Comment[]): Promise<Engagement>;
  /** The tickets that a text names in the forge's own syntax or by URL, in order and each once. Sends no request. */
  ticketsNamedIn(text: string): TicketReference[];
  /** The tickets that the forge itself links to the pull request, or that its branch is named after. */
  linkedTickets(pullRequest: PullRequest): Promise<TicketReference[]>;
  /** Null when the number is a pull request's, or an outside tracker's. A ticket that is missing or hidden from the token throws. */
  ticket(reference: TicketReference): Promise<Ticket | null>;
  /** The checks, statuses and jobs whose latest run on the head failed, without those that are allowed to fail. */
  failedChecks(pullRequest: PullRequest): Promise<FailedCheck[]>;
  /**
   * The messages of the pull request's own commits, oldest first and without merges: one page, of 50 or more. Git
   * could tell them only after a deeper fetch than a review needs.
   */
  commitMessages(pullRequest: PullRequest): Promise<string[]>;
  /** How git reaches the target repository and this pull request's head. */
  gitRemote(pullRequest: PullRequest): Promise<GitRemote>;
  fileUrl(commit: string, path: string, line: number | null): string;
  /** Paths on the default branch that hold the term, where the forge has code search; null if it is switched off. */
  searchCode?(term: string): Promise<string[] | null>;
}

export interface ProjectAddress {
  readonly kind: ForgeKind;
  /** The forge's root, with any sub-path and no final slash. For Azure DevOps, the collection. */
  readonly baseUrl: string;
  /** The project's decoded path: `group/subgroup/repo`, `owner/repo`, `project/repo`, `KEY/slug`. */
  readonly project: string;
}

export interface PullRequestAddress extends ProjectAddress {
  readonly number: number;
}

/** What a listing shows of a pull request's state. It changes when the pull request may need another look. */
export interface ListedRevision {
  readonly updatedAt: Date;
  /** Whatever else the listing tells, such as the head and the number of comments. */
  readonly details: string;
  /** What tells its author's work from a label or a check, which move the time too. Absent where a listing lacks it. */
  readonly work?: ListedWork;
}

export interface ListedWork extends Pick<PullRequest, 'title' | 'isDraft'> {
  /** A commit id, which may be abbreviated. */
  readonly head: string;
}

export interface PullRequestListing {
  readonly number: number;
  readonly createdAt: Date;
  /** Null where a listing leaves it out. */
  readonly sourceBranch: string | null;
  /** Null where a listing cannot show new comments. */
  readonly revision: ListedRevision | null;
}

export interface ListFilter {
  readonly state: 'open' | 'all';
  readonly createdSince?: Date;
}

export interface ForgeProject {
  /** The project's pull requests, newest first. */
  list(filter: ListFilter): AsyncIterable<PullRequestListing>;
  pullRequest(number: number): Forge;
}

/** Whatever holds projects: a group with its subgroups, an organisation, a user, a workspace or a team project. */
export interface OwnerAddress {
  readonly kind: ForgeKind;
  readonly baseUrl: string;
  /** The start of its projects' paths. Empty for an Azure DevOps collection, which is the root itself. */
  readonly owner: string;
}

export interface ListedProject {
  /** The forge's own id, which outlasts a change of name. */
  readonly id: string;
  readonly project: string;
}

/** A pull request in a listing that spans projects. */
export interface OwnerListing {
  /** The project's path today. It may be one that `projects` leaves out. */
  readonly project: string;
  readonly number: number;
  readonly isOpen: boolean;
  readonly revision: ListedRevision;
}

export interface ForgeOwner {
  /** The projects that it owns and the token can see, without those that are archived, disabled or empty. */
  projects(): Promise<ListedProject[]>;
  /**
   * Where the forge can list across projects: the open pull requests or, given a time, at least all that have changed
   * since, closed ones included. One may come twice.
   */
  pullRequests?(projects: readonly ListedProject[], changedSince: Date | null): AsyncIterable<OwnerListing>;
  /**
   * When a pull request was last pushed to or commented on, where no listing tells. `pullRequests` then always gives
   * all open ones and no others, each with its creation as the time of its revision.
   */
  lastActivity?(project: string, number: number): Promise<Date>;
  /** The token's allowance, where it is small and no answer says how much is left. */
  readonly requestsPerHour?: number;
  /** The forge's clock in its latest answer. */
  now(): Date;
}

/** What is known of a forge without asking it: its tokens, URLs and webhooks. Each `definition.ts` exports one. */
export interface ForgeDefinition {
  readonly kind: ForgeKind;
  readonly displayName: string;
  /** The variables that may hold credentials, the usual one first. */
  readonly tokenVariables: readonly string[];
  /** One line: which token to create, with which scopes or rights. */
  readonly tokenHelp: string;
  /** Null unless the URL has this forge's shape. `baseUrl` is the configured root, which a URL cannot always tell. */
  parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null;
  /** Takes a project's web or clone URL. */
  parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null;
  /** Null unless the URL may be an owner's page. On GitLab that of a subgroup looks like a project's. */
  parseOwnerUrl(url: URL, baseUrl: string | null): OwnerAddress | null;
  ownerUrl(address: OwnerAddress): string;
  projectUrl(address: ProjectAddress): string;
  pullRequestUrl(address: PullRequestAddress): string;
  /** Loads the adapter, and sends nothing yet. Throws a `UsageError` when there is no token. */
  connect(address: ProjectAddress, fetch: Fetch, scope: ForgeScope): Promise<ForgeProject>;
  /** Like `connect`, but it may ask the forge. For an owner that is missing or hidden, it or `projects` throws a `UsageError`. */
  connectOwner(address: OwnerAddress, fetch: Fetch, scope: ForgeScope): Promise<ForgeOwner>;
  isAuthenticWebhook(request: WebhookRequest, secret: string): boolean;
  /** Null for an event that is not about a pull request. */
  readWebhook(request: WebhookRequest): WebhookEvent | null;
}

/** Why the token cannot comment, with the fix. May send a write, so call it only before posting. */
export async function commentObstacle(forge: Forge, access: Access): Promise<string | null> {
  return access.cannotComment ?? (await forge.probeWrite?.()) ?? null;
}
