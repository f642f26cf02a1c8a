import * as z from 'zod';
import { ServiceError } from '../../core/errors.ts';
import { onStatus } from '../client.ts';
import type { Comment, Conversation, Engagement, ReplyDraft, Thread } from '../forge.ts';
import { postRepliesTogether, type ThreadMethods, withReplyLink } from '../posting.ts';
import type { GitHubClient } from './client.ts';
import { postReply, postReplyReview, postThreads, REVIEW_BODY } from './reviews.ts';
import * as schema from './schema.ts';

const REPOSITORY = '/repos/{owner}/{repo}';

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
