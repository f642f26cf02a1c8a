import * as z from 'zod';
import { ServiceError } from '../../core/errors.ts';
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
import type { GitHubClient } from './client.ts';
import * as schema from './schema.ts';

/** A review needs a body, which can never be deleted; a name suits every language and never goes stale. */
const REVIEW_BODY = 'Secondlook';
/** Larger reviews are known to trip the secondary rate limit. */
const COMMENTS_PER_REVIEW = 30;
const REPOSITORY = '/repos/{owner}/{repo}';
const PULL = `${REPOSITORY}/pulls/{pull_number}`;
const REVIEW = `${PULL}/reviews/{review_id}`;

/** REST cannot put a reply into a review. */
const ADD_REPLY = `mutation ($reviewId: ID!, $threadId: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: { pullRequestReviewId: $reviewId, pullRequestReviewThreadId: $threadId, body: $body }) { comment { id } }
}`;

const connection = (name: string, fields: string, after = ''): string =>
  `${name}(first: 100${after}) { pageInfo { hasNextPage endCursor } nodes { ${fields} } }`;

const COMMENT = `fullDatabaseId body url createdAt updatedAt publishedAt author { ${schema.ACTOR} } editor { ${schema.ACTOR} }`;
const REVIEW_PART = `${COMMENT} state`;
const THREAD = `id isResolved resolvedBy { __typename login databaseId } path line diffSide ${connection('comments', REVIEW_PART)}`;
const FIRST_PAGES = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) {
    id ${connection('comments', COMMENT)} ${connection('reviews', REVIEW_PART)} ${connection('reviewThreads', THREAD)}
  } }
}`;
const RESOLVE =
  'mutation ($threadId: ID!) { resolveReviewThread(input: { threadId: $threadId }) { thread { isResolved } } }';

export function threadMethods(client: GitHubClient, number: number): ThreadMethods {
  const postComment = (body: string): Promise<Comment> =>
    client.rest(schema.postedComment, `POST ${REPOSITORY}/issues/{number}/comments`, { number, body });

  function reply(draft: ReplyDraft): Promise<unknown> {
    const [root] = draft.thread.comments;
    return draft.thread.anchor && root
      ? postReply(client, number, databaseId(root), draft.body)
      : postComment(withReplyLink(draft));
  }

  return {
    conversation: () => readConversation(client, number).catch(client.explain(client.pullRequestUrl(number))),
    engagement: (comments) => readEngagement(client, number, comments),
    postComment: (body) => postComment(body).catch(client.explain(`commenting on pull request ${number}`)),
    postThreads: (pullRequest, drafts) => postThreads(client, pullRequest, drafts),
    postReplies: (_, drafts) => postRepliesTogether(drafts, (inline) => postReplyReview(client, number, inline), reply),
    async editComment(comment, body): Promise<void> {
      await client.rest(z.unknown(), `PATCH ${commentPath(comment)}`, { body });
    },
    async deleteComment(comment): Promise<void> {
      await client.rest(z.unknown(), `DELETE ${commentPath(comment)}`).catch(onStatus([404], null));
    },
    async resolve(thread): Promise<boolean> {
      if (thread.anchor === null) return false;
      return client
        .graphql(schema.resolved, RESOLVE, { threadId: thread.id })
        .then(({ resolveReviewThread }) => resolveReviewThread.thread.isResolved, onStatus([403], false));
    },
  };
}

function databaseId(comment: Comment): number {
  return Number(/\d+$/.exec(comment.id)?.[0]);
}

function commentPath(comment: Comment): string {
  if (comment.id.startsWith(schema.COMMENT_PREFIXES.review))
    throw new ServiceError(`${comment.url} is a review, not a comment.`);
  const section = comment.id.startsWith(schema.COMMENT_PREFIXES.inline) ? 'pulls' : 'issues';
  return `${REPOSITORY}/${section}/comments/${databaseId(comment)}`;
}

/**
 * Reads the conversation by GraphQL, since REST knows neither threads nor who edited a comment. It takes one request
 * unless a list passes 100.
 */
async function readConversation(client: GitHubClient, number: number): Promise<Conversation> {
  const pull = (await client.graphql(schema.firstPages, FIRST_PAGES, { number })).repository.pullRequest;
  const now = client.now();
  const owner = { type: 'PullRequest', id: pull.id };
  const comments = await allPages(client, owner, 'comments', COMMENT, schema.comment, pull.comments);
  const reviews = await allPages(client, owner, 'reviews', REVIEW_PART, schema.comment, pull.reviews);
  const inline = await allPages(client, owner, 'reviewThreads', THREAD, schema.thread, pull.reviewThreads);
  const threads = [
    ...comments.map((raw) => generalThread(raw, schema.COMMENT_PREFIXES.general)),
    ...reviews
      .filter((raw) => isSubmitted(raw) && raw.body !== '' && raw.body !== REVIEW_BODY)
      .map((raw) => generalThread(raw, schema.COMMENT_PREFIXES.review)),
  ];
  for (const raw of inline) threads.push(await inlineThread(client, raw));
  const startOf = ({ comments }: Thread): number => Number(comments[0]?.createdAt);
  return {
    now,
    threads: threads.filter(({ comments }) => comments.length > 0).sort((a, b) => startOf(a) - startOf(b)),
  };
}

/** All nodes of the list `name` on `owner`, given its first page. */
async function allPages<T>(
  client: GitHubClient,
  owner: { type: string; id: string },
  name: string,
  fields: string,
  node: z.ZodType<T>,
  first: schema.Page<T>,
): Promise<T[]> {
  const nodes = [...first.nodes];
  for (let page = first; page.pageInfo.hasNextPage; nodes.push(...page.nodes)) {
    const selection = connection(name, fields, ', after: $after');
    const query = `query ($id: ID!, $after: String) { node(id: $id) { ... on ${owner.type} { page: ${selection} } } }`;
    const answer = z.object({ node: z.object({ page: schema.pageOf(node) }) });
    page = (await client.graphql(answer, query, { id: owner.id, after: page.pageInfo.endCursor })).node.page;
  }
  return nodes;
}

async function inlineThread(client: GitHubClient, raw: schema.RawThread): Promise<Thread> {
  const owner = { type: 'PullRequestReviewThread', id: raw.id };
  const comments = await allPages(client, owner, 'comments', REVIEW_PART, schema.comment, raw.comments);
  return {
    id: raw.id,
    anchor: { path: raw.path, side: raw.diffSide === 'LEFT' ? 'old' : 'new', line: raw.line },
    status: raw.isResolved ? 'resolved' : 'open',
    resolvedBy: raw.resolvedBy,
    comments: comments.filter(isSubmitted).map((item) => toComment(item, schema.COMMENT_PREFIXES.inline, raw.id)),
  };
}

function generalThread(raw: schema.RawComment, prefix: string): Thread {
  const id = prefix + raw.fullDatabaseId;
  return { id, anchor: null, status: 'open', resolvedBy: null, comments: [toComment(raw, prefix, id)] };
}

/** Whether others can see a comment. The token's own unsubmitted drafts are listed too. */
function isSubmitted({ state }: schema.RawComment): boolean {
  return state !== 'PENDING';
}

function toComment(raw: schema.RawComment, prefix: string, threadId: string): Comment {
  return {
    id: prefix + raw.fullDatabaseId,
    threadId,
    // Whoever may push can rewrite any comment, markers included, and then it is no longer its author's word.
    author: raw.editor === null || raw.editor.id === raw.author?.id ? raw.author : null,
    body: raw.body,
    url: raw.url,
    // A comment in a review is created when drafted, perhaps days before anyone can see it.
    createdAt: raw.publishedAt ?? raw.createdAt,
    updatedAt: raw.updatedAt,
    isInternal: false,
  };
}

async function readEngagement(client: GitHubClient, number: number, comments: readonly Comment[]): Promise<Engagement> {
  const reviews: Array<Engagement['reviews'][number]> = [];
  for await (const raw of client.list(schema.review, `GET ${REPOSITORY}/pulls/{number}/reviews`, { number })) {
    if (raw.submitted_at) reviews.push({ author: raw.user, at: raw.submitted_at, approved: raw.state === 'APPROVED' });
  }
  const wanted = new Set(comments.map(({ id }) => id));
  const reactions = new Map<string, { up: number; down: number }>();
  const lists = { pulls: schema.COMMENT_PREFIXES.inline, issues: schema.COMMENT_PREFIXES.general };
  for (const [section, prefix] of Object.entries(lists)) {
    if (!comments.some(({ id }) => id.startsWith(prefix))) continue;
    for await (const raw of client.list(schema.reacted, `GET ${REPOSITORY}/${section}/{number}/comments`, { number })) {
      const counts = { up: raw.reactions?.['+1'] ?? 0, down: raw.reactions?.['-1'] ?? 0 };
      if (wanted.has(prefix + raw.id)) reactions.set(prefix + raw.id, counts);
    }
  }
  return { reviews: reviews.sort((a, b) => Number(a.at) - Number(b.at)), reactions };
}

/** Posts the drafts as one review, or as few as will hold them, so that people get one notification. */
async function postThreads(
  client: GitHubClient,
  pullRequest: PullRequest,
  drafts: readonly ThreadDraft[],
): Promise<PostResult[]> {
  const results: PostResult[] = [];
  for (let start = 0; start < drafts.length; start += COMMENTS_PER_REVIEW) {
    results.push(...(await postBatch(client, pullRequest, drafts.slice(start, start + COMMENTS_PER_REVIEW))));
  }
  return results;
}

/**
 * Posts one review. One bad anchor refuses it whole, and the answer does not say which. GitHub's own hunks then pick
 * out the sound ones for a second review, and whatever is left is tried alone.
 */
async function postBatch(
  client: GitHubClient,
  pull: PullRequest,
  drafts: readonly ThreadDraft[],
): Promise<PostResult[]> {
  const target = { pull_number: pull.number, commit_id: pull.head };
  const post = (route: string, fields: object): Promise<unknown> =>
    retryPastPendingReview(client, pull.number, () => client.rest(z.unknown(), route, { ...target, ...fields }));
  const postReview = (batch: readonly ThreadDraft[]): Promise<PostResult | null> =>
    unlessInvalid(
      post(`POST ${PULL}/reviews`, { event: 'COMMENT', body: REVIEW_BODY, comments: batch.map(toReviewComment) }),
    );

  const whole = await postReview(drafts);
  if (whole) return drafts.map(() => whole);
  const patches = await readPatches(client, pull.number);
  const sound = drafts.filter((draft) => liesInOneHunk(draft, patches.get(draft.file.path) ?? ''));
  const second = sound.length > 0 && sound.length < drafts.length ? await postReview(sound) : null;
  const results: PostResult[] = [];
  for (const draft of drafts) {
    const settled = sound.includes(draft) ? second : null;
    results.push(settled ?? (await postResult(post(`POST ${PULL}/comments`, toReviewComment(draft)))));
  }
  return results;
}

/** How a write ended, or null for a 422, after which nothing is stored. */
async function unlessInvalid(write: Promise<unknown>): Promise<PostResult | null> {
  const isInvalid = await write.then(
    () => false,
    (error) => hasStatus(error, 422),
  );
  return isInvalid ? null : postResult(write);
}

function toReviewComment({ file, side, startLine, endLine, body }: ThreadDraft): object {
  const diffSide = side === 'new' ? 'RIGHT' : 'LEFT';
  const range = startLine < endLine ? { start_line: startLine, start_side: diffSide } : {};
  return { path: file.path, body, line: endLine, side: diffSide, ...range };
}

/** GitHub's own patches by path. They are only a hint: where they cannot be read, each draft is tried alone. */
async function readPatches(client: GitHubClient, number: number): Promise<Map<string, string>> {
  const patches = new Map<string, string>();
  const files = client.list(schema.changedFile, `GET ${PULL}/files`, { pull_number: number });
  try {
    for await (const { filename, patch } of files) patches.set(filename, patch ?? '');
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
  }
  return patches;
}

function liesInOneHunk({ side, startLine, endLine }: ThreadDraft, patch: string): boolean {
  const header = side === 'new' ? /^@@ \S+ \+(\d+)(?:,(\d+))?/gm : /^@@ -(\d+)(?:,(\d+))?/gm;
  return [...patch.matchAll(header)].some(
    ([, first, count = 1]) => startLine >= Number(first) && endLine < Number(first) + Number(count),
  );
}

/** Posts one reply in an inline thread, which GitHub makes a review of its own. */
function postReply(client: GitHubClient, number: number, rootId: number, body: string): Promise<unknown> {
  // Unlike the `/replies` route, this one is open to Apps.
  return retryPastPendingReview(client, number, () =>
    client.rest(z.unknown(), `POST ${PULL}/comments`, { pull_number: number, body, in_reply_to: rootId }),
  );
}

/**
 * Gathers replies in a pending review and submits it. Nobody else sees it until then, and if the run dies first, the
 * next one drops it.
 */
async function postReplyReview(
  client: GitHubClient,
  number: number,
  drafts: readonly ReplyDraft[],
): Promise<PostResult[]> {
  const results: PostResult[] = [];
  async function gatherAndSubmit(): Promise<void> {
    const { id, node_id: reviewId } = await retryPastPendingReview(client, number, () =>
      client.rest(schema.pendingReview, `POST ${PULL}/reviews`, { pull_number: number, body: REVIEW_BODY }),
    );
    const review = { pull_number: number, review_id: id };
    for (const { thread, body } of drafts) {
      const variables = { reviewId, threadId: thread.id, body };
      results.push(await postResult(client.graphql(z.unknown(), ADD_REPLY, variables, { repeatable: false })));
    }
    const gathered = await readDrafts(client, review);
    // Whatever the token's owner drafts meanwhile lands in the same review.
    if (gathered.length > results.filter(({ kind }) => kind !== 'refused').length) throw ownersReview();
    if (gathered.length === 0) await client.rest(z.unknown(), `DELETE ${REVIEW}`, review);
    else await client.rest(z.unknown(), `POST ${REVIEW}/events`, { ...review, event: 'COMMENT', body: REVIEW_BODY });
  }
  const whole = await postResult(gatherAndSubmit());
  return whole.kind === 'posted' ? results : drafts.map(() => whole);
}

/** Writes again after dropping our unsubmitted review, which makes GitHub refuse the account's reviews and replies. */
async function retryPastPendingReview<T>(client: GitHubClient, number: number, write: () => Promise<T>): Promise<T> {
  try {
    return await write();
  } catch (error) {
    if (!hasStatus(error, 422) || !(await dropPendingReview(client, number))) throw error;
    return write();
  }
}

/** Deletes an unsubmitted review that is ours or empty. A personal token's owner may be writing one of their own. */
async function dropPendingReview(client: GitHubClient, number: number): Promise<boolean> {
  // Only its author is shown a pending review.
  const reviews = client.list(schema.review, `GET ${PULL}/reviews`, { pull_number: number });
  for await (const { id, state, body } of reviews) {
    if (state !== 'PENDING') continue;
    const pending = { pull_number: number, review_id: id };
    const isOurs =
      (!body || body === REVIEW_BODY) && (await readDrafts(client, pending)).every((text) => OUR_MARKER.test(text));
    if (!isOurs) throw ownersReview();
    await client.rest(z.unknown(), `DELETE ${REVIEW}`, pending);
    return true;
  }
  return false;
}

async function readDrafts(client: GitHubClient, review: { pull_number: number; review_id: number }): Promise<string[]> {
  const drafts: string[] = [];
  for await (const { body } of client.list(z.object({ body: z.string() }), `GET ${REVIEW}/comments`, review))
    drafts.push(body);
  return drafts;
}

function ownersReview(): HttpError {
  return new HttpError(
    "The token's account has an unsubmitted review on this pull request. Submit or discard it.",
    409,
  );
}
