import pLimit from 'p-limit';
import * as z from 'zod';
import { hunkAt } from '../../core/change.ts';
import { HttpError } from '../../http/api-client.ts';
import { hasStatus, onStatus } from '../client.ts';
import type {
  Comment,
  Conversation,
  Engagement,
  PostResult,
  PullRequest,
  ReplyDraft,
  Thread,
  ThreadDraft,
} from '../forge.ts';
import { OUR_MARKER, postRepliesTogether, postResult, type ThreadMethods, withReplyLink } from '../posting.ts';
import { type GiteaClient, readRows } from './client.ts';
import * as schema from './schema.ts';

type PlacedComment = NonNullable<Thread['anchor']> & { readonly line: number; readonly body: string };

const PARALLEL_READS = 4;
const SUBMITTED = ['COMMENT', 'APPROVED', 'REQUEST_CHANGES'];
/** The prefix of a review's id, since reviews are numbered apart from comments. */
const REVIEW_PREFIX = 'review-';
const CONFLICT = 409;
/** The statuses of a missing route. Forgejo's versions say nothing about routes, so newer ones are simply tried. */
const NO_SUCH_ROUTE = [404, 405];

export function threadMethods(client: GiteaClient, number: number): ThreadMethods {
  const { call } = client;

  async function postComment(body: string): Promise<Comment> {
    const posted = await call(schema.comment, { method: 'POST', path: `/issues/${number}/comments`, body: { body } });
    return toComment(posted, String(posted.id));
  }

  async function reply(draft: ReplyDraft): Promise<unknown> {
    const placed = placeReply(draft);
    if (!placed) return postComment(withReplyLink(draft));
    const path = `/pulls/${number}/comments/${draft.thread.id}/replies`;
    return call(z.unknown(), { method: 'POST', path, body: { body: draft.body } }).catch((error: unknown) => {
      if (!hasStatus(error, ...NO_SUCH_ROUTE)) throw error;
      return postReview(client, number, [placed]);
    });
  }

  async function replyTogether(drafts: readonly ReplyDraft[]): Promise<PostResult[]> {
    const placed = drafts.map(placeReply);
    const result = await postResult(
      postReview(
        client,
        number,
        placed.filter((each) => each !== null),
      ),
    );
    return placed.map((each) => (each ? result : { kind: 'refused', reason: 'The thread is on no line' }));
  }

  return {
    conversation: () => readConversation(client, number),
    engagement: (comments) => readEngagement(client, number, comments),
    postComment,
    postThreads: (pullRequest, drafts) => postThreads(client, pullRequest, drafts),
    postReplies: (_, drafts) => postRepliesTogether(drafts, replyTogether, reply),
    async editComment(comment, body): Promise<void> {
      await call(z.unknown(), { method: 'PATCH', path: `/issues/comments/${comment.id}`, body: { body } });
    },
    async deleteComment(comment): Promise<void> {
      await call(z.unknown(), { method: 'DELETE', path: `/issues/comments/${comment.id}` }).catch(
        onStatus([404], null),
      );
    },
    async resolve(thread): Promise<boolean> {
      if (thread.anchor === null) return false;
      const request = { method: 'POST', path: `/pulls/comments/${thread.id}/resolve`, repeatable: true } as const;
      return call(z.unknown(), request).then(() => true, onStatus([403, ...NO_SUCH_ROUTE], false));
    },
  };
}

/** A reply as a new comment on its thread's line. The diff shows it in the thread, and the timeline apart from it. */
function placeReply(draft: ReplyDraft): PlacedComment | null {
  const { anchor } = draft.thread;
  return anchor?.line ? { ...anchor, line: anchor.line, body: withReplyLink(draft) } : null;
}

async function readConversation(client: GiteaClient, number: number): Promise<Conversation> {
  const [plain, reviews] = await Promise.all([
    // This route ignores paging and sends everything.
    client.call(schema.listOf(schema.comment), { path: `/issues/${number}/comments` }),
    readReviews(client, number),
  ]);
  const submitted = reviews.filter(({ state }) => SUBMITTED.includes(state));
  const inline = await pLimit(PARALLEL_READS).map(
    submitted.filter(({ comments_count }) => comments_count > 0),
    ({ id }) => readReviewComments(client, number, id),
  );
  const reviewTexts = submitted
    .filter(({ body }) => body !== '')
    .map((review) => ({ ...review, created_at: review.submitted_at, updated_at: review.submitted_at }));
  const threads = [
    ...[...plain.map((comment) => loneThread(comment)), ...inlineThreads(inline.flat())].sort(
      (a, b) => Number(a.id) - Number(b.id),
    ),
    ...reviewTexts.map((text) => loneThread(text, REVIEW_PREFIX)),
  ];
  // Times are whole seconds, so the order above settles ties.
  threads.sort((a, b) => Number(a.comments[0]?.createdAt) - Number(b.comments[0]?.createdAt));
  return { threads, now: client.now() };
}

async function readReviews(client: GiteaClient, number: number): Promise<schema.Review[]> {
  const reviews: schema.Review[] = [];
  const rows = readRows(client, schema.review, { path: `/pulls/${number}/reviews` }, ({ id }) => id);
  for await (const review of rows) reviews.push(review);
  return reviews;
}

function readReviewComments(client: GiteaClient, number: number, id: number): Promise<schema.InlineComment[]> {
  return client.call(schema.listOf(schema.inlineComment), { path: `/pulls/${number}/reviews/${id}/comments` });
}

function loneThread(found: schema.RawComment, prefix = ''): Thread {
  const id = `${prefix}${found.id}`;
  return { id, anchor: null, status: 'open', resolvedBy: null, comments: [{ ...toComment(found, id), id }] };
}

/** A thread is all comments on one line, from any review. Its id is that of the first. */
function inlineThreads(comments: schema.InlineComment[]): Thread[] {
  const threads = new Map<string, Thread>();
  for (const found of comments.sort((a, b) => a.id - b.id)) {
    const place = `${found.original_position} ${found.position} ${found.path}`;
    const thread = threads.get(place) ?? startThread(found);
    const resolvedBy = thread.resolvedBy ?? found.resolver ?? null;
    const status = resolvedBy ? 'resolved' : 'open';
    threads.set(place, { ...thread, status, resolvedBy, comments: [...thread.comments, toComment(found, thread.id)] });
  }
  return [...threads.values()];
}

function startThread({ id, path, position, original_position }: schema.InlineComment): Thread {
  const anchor = {
    path,
    side: original_position ? 'old' : 'new',
    line: original_position || position || null,
  } as const;
  return { id: String(id), anchor, status: 'open', resolvedBy: null, comments: [] };
}

function toComment(found: schema.RawComment, threadId: string): Comment {
  return {
    id: String(found.id),
    threadId,
    author: found.user,
    body: found.body,
    url: found.html_url,
    createdAt: found.created_at,
    updatedAt: found.updated_at,
    isInternal: false,
  };
}

async function readEngagement(client: GiteaClient, number: number, comments: readonly Comment[]): Promise<Engagement> {
  const reviews = (await readReviews(client, number))
    .filter(({ state }) => SUBMITTED.includes(state))
    .map(({ user, submitted_at, state }) => ({ author: user, at: submitted_at, approved: state === 'APPROVED' }))
    .sort((a, b) => Number(a.at) - Number(b.at));
  const reactable = comments.filter(({ id }) => !id.startsWith(REVIEW_PREFIX));
  const reactions = await pLimit(PARALLEL_READS).map(reactable, async ({ id }) => {
    const given = await client
      .call(schema.listOf(schema.reaction), { path: `/issues/comments/${id}/reactions` })
      .catch(onStatus([404], []));
    const count = (name: string): number => given.filter(({ content }) => content === name).length;
    return [id, { up: count('+1'), down: count('-1') }] as const;
  });
  return { reviews, reactions: new Map(reactions) };
}

async function postThreads(
  client: GiteaClient,
  pullRequest: PullRequest,
  drafts: readonly ThreadDraft[],
): Promise<PostResult[]> {
  if (drafts.length === 0) return [];
  const { threads } = await readConversation(client, pullRequest.number);
  const refusals = drafts.map((draft) => refusalOf(draft, threads));
  const comments = drafts
    .filter((_, index) => refusals[index] === null)
    .map(({ file, side, endLine, body }) => ({ path: file.path, side, line: endLine, body }));
  const result = await postResult(postReview(client, pullRequest.number, comments, pullRequest.head));
  return refusals.map((reason) => (reason === null ? result : { kind: 'refused', reason }));
}

/** Why a draft would not show in the diff, or null. Gitea itself takes any anchor. */
function refusalOf({ file, side, endLine }: ThreadDraft, threads: readonly Thread[]): string | null {
  if (endLine < 1 || !hunkAt(file, side, endLine)) return `Line ${endLine} of ${file.path} is not in the diff`;
  const isFoldedAway = threads.some(
    ({ anchor, status }) =>
      status !== 'open' && anchor?.path === file.path && anchor.side === side && anchor.line === endLine,
  );
  return isFoldedAway ? `A resolved thread on line ${endLine} of ${file.path} would hide it` : null;
}

/** Posts the comments as one review, so that people get one notification. */
async function postReview(
  client: GiteaClient,
  number: number,
  placed: readonly PlacedComment[],
  head?: string,
): Promise<void> {
  if (placed.length === 0) return;
  await discardPendingReview(client, number);
  const comments = placed.map(({ path, side, line, body }) => ({ path, body, [`${side}_position`]: line }));
  const body = { event: 'COMMENT', commit_id: head, comments };
  await client.call(schema.review, { method: 'POST', path: `/pulls/${number}/reviews`, body });
}

/**
 * Deletes a pending review that a failed post left, since a new review would publish it. With a person's token it may
 * be their draft, which is kept.
 */
async function discardPendingReview(client: GiteaClient, number: number): Promise<void> {
  const [self, reviews] = await Promise.all([client.self(), readReviews(client, number)]);
  for (const { id } of reviews.filter(({ state, user }) => state === 'PENDING' && user?.id === self.id)) {
    const comments = await readReviewComments(client, number, id);
    if (!comments.every(({ body }) => OUR_MARKER.test(body))) {
      throw new HttpError(`${self.login} has an unfinished review here. Submit or discard it.`, CONFLICT);
    }
    await client
      .call(z.unknown(), { method: 'DELETE', path: `/pulls/${number}/reviews/${id}` })
      .catch(onStatus([404], null));
  }
}
