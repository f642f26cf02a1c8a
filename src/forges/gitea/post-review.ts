import * as z from 'zod';
import { hunkAt } from '../../core/change.ts';
import { HttpError } from '../../http/api-client.ts';
import type { PostResult, PullRequest, Thread, ThreadDraft } from '../forge.ts';
import { onStatus, postResult } from '../refusals.ts';
import type { Connection } from './connection.ts';
import { readReviewComments, readReviews, readThreads } from './conversation.ts';
import * as schema from './schema.ts';

type PlacedComment = NonNullable<Thread['anchor']> & { readonly line: number; readonly body: string };

/** How each of our hidden markers starts. */
const OUR_MARKER = /\(secondlook:v\d/;
const CONFLICT = 409;

export async function postThreads(
  connection: Connection,
  pullRequest: PullRequest,
  drafts: readonly ThreadDraft[],
): Promise<PostResult[]> {
  if (drafts.length === 0) return [];
  const threads = await readThreads(connection, pullRequest.number);
  const refusals = drafts.map((draft) => refusalOf(draft, threads));
  const comments = drafts
    .filter((_, index) => refusals[index] === null)
    .map(({ file, side, endLine, body }) => ({ path: file.path, side, line: endLine, body }));
  const posting = comments.length > 0 ? postReview(connection, pullRequest.number, comments, pullRequest.head) : null;
  const result = await postResult(Promise.resolve(posting));
  return refusals.map((reason) => (reason === null ? result : { kind: 'refused', reason }));
}

/** Gitea takes any anchor, and then does not show the comment in the diff. */
function refusalOf({ file, side, endLine }: ThreadDraft, threads: readonly Thread[]): string | null {
  if (endLine < 1 || !hunkAt(file, side, endLine)) return `Line ${endLine} of ${file.path} is not in the diff`;
  const isFoldedAway = threads.some(
    ({ anchor, status }) =>
      status !== 'open' && anchor?.path === file.path && anchor.side === side && anchor.line === endLine,
  );
  return isFoldedAway ? `A resolved thread on line ${endLine} of ${file.path} would hide it` : null;
}

/** One review, so one notification. */
export async function postReview(
  connection: Connection,
  number: number,
  placed: readonly PlacedComment[],
  head?: string,
): Promise<void> {
  await discardPendingReview(connection, number);
  const comments = placed.map(({ path, side, line, body }) => ({ path, body, [`${side}_position`]: line }));
  const body = { event: 'COMMENT', commit_id: head, comments };
  await connection.call(schema.review, { method: 'POST', path: `/pulls/${number}/reviews`, body });
}

/** A new review publishes the account's pending one: left by a failed post or, with a person's token, their draft. */
async function discardPendingReview(connection: Connection, number: number): Promise<void> {
  const [self, reviews] = await Promise.all([connection.self(), readReviews(connection, number)]);
  for (const { id } of reviews.filter(({ state, user }) => state === 'PENDING' && user?.id === self.id)) {
    const comments = await readReviewComments(connection, number, id);
    if (!comments.every(({ body }) => OUR_MARKER.test(body))) {
      throw new HttpError(`${self.login} has an unfinished review here. Submit or discard it.`, CONFLICT);
    }
    await connection
      .call(z.unknown(), { method: 'DELETE', path: `/pulls/${number}/reviews/${id}` })
      .catch(onStatus([404], null));
  }
}
