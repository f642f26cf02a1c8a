import { type Category, FINDING_STATES, type FindingState } from '../core/finding.ts';
import { isIncomplete, type TokenUsage } from '../core/report.ts';
import type { Severity } from '../core/severity.ts';
import type { Comment, Engagement, User } from '../forges/forge.ts';
import { commentsInOrder } from '../pull-request/accounts.ts';
import type { History, TrackedFinding } from '../pull-request/markers/history.ts';
import type { Cause } from '../pull-request/markers/payloads.ts';
import { recordedTotals } from '../pull-request/spending.ts';
import { type RuleCitation, ruleCitations } from './company-rules.ts';
import { countOf } from './measures.ts';
import type { ReadPullRequest } from './read-project.ts';

// What statistics keep of a pull request. It is plain JSON and part of the published report: only add fields.

/** A thread's fate is its finding's state. Statistics have none for `outdated`. */
export type ThreadFate = Exclude<FindingState, 'outdated'>;
export const THREAD_FATES = FINDING_STATES.filter((state) => state !== 'outdated');

export interface Reactions {
  readonly up: number;
  readonly down: number;
}

/** What `--classify` made of a thread. */
export interface ModelLabel {
  readonly verdict: 'false-positive' | 'true-positive' | 'unclear';
  readonly cause: Cause | null;
  readonly model: string;
}

export interface ThreadRecord {
  readonly id: string;
  readonly url: string;
  readonly severity: Severity;
  readonly category: Category;
  readonly confidence: number;
  readonly sources: readonly string[];
  readonly fate: ThreadFate;
  /** The cause that was recorded when the finding was withdrawn. */
  readonly cause: Cause | null;
  /** Null where the forge has no reactions. */
  readonly reactions: Reactions | null;
  readonly modelLabel: ModelLabel | null;
}

/** A later commit that undid or fixed lines of the pull request. */
export interface Defect {
  readonly kind: 'revert' | 'fix';
  readonly commit: string;
  readonly subject: string;
  readonly committedAt: string;
  /** Where the lines were when the pull request was merged; null for a revert that only names it. */
  readonly place: { readonly path: string; readonly line: number; readonly url: string } | null;
  /** Our finding at that place. */
  readonly flagged: { readonly id: string; readonly url: string; readonly fate: ThreadFate } | null;
}

export interface AfterMerge {
  /** Whether the days in which a fix counts have all passed. */
  readonly isWindowOver: boolean;
  readonly defects: readonly Defect[];
}

export interface PullRequestRecord {
  readonly project: string;
  readonly number: number;
  readonly url: string;
  readonly title: string;
  readonly state: 'open' | 'closed' | 'merged';
  /** `attempted`: it has our summary, but no file was reviewed: all were left out, or the runs failed. */
  readonly review: 'reviewed' | 'attempted' | 'none';
  readonly createdAt: string;
  readonly firstReviewAt: string | null;
  readonly firstHumanReviewAt: string | null;
  readonly approvedAt: string | null;
  readonly mergedAt: string | null;
  /** Comments by people other than the author, apart from those addressed to us. */
  readonly humanComments: number;
  /** The time of all runs together; null when unknown. */
  readonly reviewSeconds: number | null;
  /** Tokens and cost by model; null when the summary that held it is gone or damaged. */
  readonly usage: Readonly<Record<string, TokenUsage>> | null;
  /** `usage` may lack calls: a run was cut off or is still at work, or a summary is gone. */
  readonly isLowerBound?: true;
  readonly threads: readonly ThreadRecord[];
  /** Absent when no finding or note cites one. */
  readonly companyRules?: readonly RuleCitation[];
  /** Findings that had no thread. */
  readonly summaryOnlyFindings: number;
  /** Null unless the pull request was merged and found in its branch's history. */
  readonly afterMerge: AfterMerge | null;
}

type Read = Omit<ReadPullRequest, 'forge'>;

/** The tolerance for timestamps: forges give whole seconds, and stamp the parts of one action one after another. */
const CLOCK_SLACK_MS = 2000;

/** Reduces a pull request to its record. `afterMerge` and model labels are filled in later. */
export function toRecord(project: string, read: Read, engagement: Engagement): PullRequestRecord {
  const { pullRequest, history } = read;
  const review = reviewOf(history);
  const totals = recordedTotals(read);
  const isAllLost = review !== 'none' && !history.summary?.payload && Object.keys(totals.byModel).length === 0;
  const companyRules = ruleCitations(history);
  const isReviewer = (user: User | null): boolean => user !== null && !user.isBot && user.id !== pullRequest.author?.id;
  const comments = history.remarks
    .filter(({ finding, command, addressesUs }) => finding === null && command === null && !addressesUs)
    .map(({ comment }) => comment)
    .filter(({ author }) => isReviewer(author));
  const votes = engagement.reviews.filter((each) => isReviewer(each.author) && !isOnlyComments(each, read));
  return {
    project,
    number: pullRequest.number,
    url: pullRequest.url,
    title: pullRequest.title,
    state: pullRequest.state,
    review,
    createdAt: pullRequest.createdAt.toISOString(),
    firstReviewAt: review === 'reviewed' ? firstReviewAt(history) : null,
    firstHumanReviewAt: earliest([...comments.map(({ createdAt }) => createdAt), ...votes.map(({ at }) => at)]),
    approvedAt: earliest(votes.filter(({ approved }) => approved).map(({ at }) => at)),
    mergedAt: pullRequest.state === 'merged' ? (pullRequest.closedAt?.toISOString() ?? null) : null,
    humanComments: comments.length,
    reviewSeconds: review === 'none' || totals.isLowerBound ? null : totals.reviewMs / 1000,
    usage: isAllLost ? null : totals.byModel,
    ...(totals.isLowerBound && { isLowerBound: true }),
    threads: history.findings.flatMap((tracked) => threadOf(tracked, engagement)),
    ...(companyRules.length > 0 && { companyRules }),
    summaryOnlyFindings: countOf(history.findings, ({ posted }) => !posted),
    afterMerge: null,
  };
}

/** The comments that open our threads: those whose reactions `toRecord` needs. */
export function findingComments({ findings }: History): Comment[] {
  return findings.flatMap(({ posted }) => posted?.comment ?? []);
}

function reviewOf({ summary, findings, unreadable }: History): PullRequestRecord['review'] {
  if (unreadable.length > 0 || (findings.length > 0 && !summary?.payload)) return 'reviewed';
  if (!summary?.payload) return summary ? 'attempted' : 'none';
  const { totals, last } = summary.payload;
  const models = Object.keys(totals.byModel);
  // Stored summaries may give a time for a review in which every file was left out.
  if (totals.firstReviewAt !== null && models.length > 0) return 'reviewed';
  // What the checks found does not make up for a model that failed.
  const counts = ({ finding }: TrackedFinding): boolean =>
    !isIncomplete(last) || finding.sources.some((source) => models.includes(source));
  return findings.some(counts) ? 'reviewed' : 'attempted';
}

function firstReviewAt(history: History): string | null {
  const totals = history.summary?.payload?.totals;
  const posted = findingComments(history).map(({ createdAt }) => createdAt);
  return earliest(totals?.firstReviewAt ? [...posted, new Date(totals.firstReviewAt)] : posted);
}

/** Whether a review only wraps comments, which are counted on their own. Some forges wrap even replies to us. */
function isOnlyComments({ author, at, approved }: Engagement['reviews'][number], { conversation }: Read): boolean {
  const isPart = (comment: Comment): boolean =>
    comment.author?.id === author?.id && +comment.createdAt <= +at + CLOCK_SLACK_MS;
  return !approved && commentsInOrder(conversation).some(isPart);
}

/**
 * The fate of a finding's thread. A handover stays one when a person then resolves the thread. An outdated finding
 * counts as resolved, since code that left the pull request gives no verdict.
 */
export function fateOf({ state, replies }: TrackedFinding): ThreadFate {
  if (state === 'resolved' && replies.some(({ payload }) => payload.outcome === 'handed-over')) return 'handed-over';
  return state === 'outdated' ? 'resolved' : state;
}

function threadOf(tracked: TrackedFinding, { reactions }: Engagement): ThreadRecord[] {
  const { finding, posted, state, cause } = tracked;
  if (!posted) return [];
  const { id, severity, category, confidence, sources } = finding;
  return [
    {
      id,
      url: posted.comment.url,
      severity,
      category,
      confidence,
      sources,
      fate: fateOf(tracked),
      cause: state === 'withdrawn' ? cause : null,
      reactions: reactions && (reactions.get(posted.comment.id) ?? { up: 0, down: 0 }),
      modelLabel: null,
    },
  ];
}

function earliest(times: readonly Date[]): string | null {
  return times.toSorted((a, b) => +a - +b)[0]?.toISOString() ?? null;
}
