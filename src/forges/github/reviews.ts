import * as z from 'zod';
import { HttpError } from '../../http/api-client.ts';
import { hasStatus } from '../client.ts';
import type { PostResult, PullRequest, ReplyDraft, ThreadDraft } from '../forge.ts';
import { OUR_MARKER, postResult } from '../posting.ts';
import type { GitHubClient } from './client.ts';
import * as schema from './schema.ts';

/** A review needs a body, which can never be deleted; a name suits every language and never goes stale. */
export const REVIEW_BODY = 'Secondlook';
/** Larger reviews are known to trip the secondary rate limit. */
const COMMENTS_PER_REVIEW = 30;
const PULL = '/repos/{owner}/{repo}/pulls/{pull_number}';
const REVIEW = `${PULL}/reviews/{review_id}`;

/** REST cannot put a reply into a review. */
const ADD_REPLY = `mutation ($reviewId: ID!, $threadId: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: { pullRequestReviewId: $reviewId, pullRequestReviewThreadId: $threadId, body: $body }) { comment { id } }
}`;

/** Posts the drafts as one review, or as few as will hold them, so that people get one notification. */
export async function postThreads(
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
export function postReply(client: GitHubClient, number: number, rootId: number, body: string): Promise<unknown> {
  // Unlike the `/replies` route, this one is open to Apps.
  return retryPastPendingReview(client, number, () =>
    client.rest(z.unknown(), `POST ${PULL}/comments`, { pull_number: number, body, in_reply_to: rootId }),
  );
}

/**
 * Gathers replies in a pending review and submits it. Nobody else sees it until then, and if the run dies first, the
 * next one drops it.
 */
export async function postReplyReview(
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
