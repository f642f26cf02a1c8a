import * as z from 'zod';
import type { GitRemote } from '../../git/remote.ts';
import type { Comment, Conversation, Forge } from '../forge.ts';
import { onStatus } from '../refusals.ts';
import { withReplyLink } from '../reply-link.ts';
import { basicAuthorization } from '../token.ts';
import { encodePath } from '../urls.ts';
import type { Connection } from './connection.ts';
import { readEngagement, readThreads, toComment } from './conversation.ts';
import { postReview, postThreads } from './post-review.ts';
import { probeWrite, readAccess, readPullRequest } from './pull-request.ts';
import * as schema from './schema.ts';

/** Forgejo's version numbers say nothing about Gitea's routes, so newer ones are simply tried. */
const NO_SUCH_ROUTE = [404, 405];

export function createForge(connection: Connection, number: number): Forge {
  const { call } = connection;

  async function postComment(body: string): Promise<Comment> {
    const posted = await call(schema.comment, { method: 'POST', path: `/issues/${number}/comments`, body: { body } });
    return toComment(posted, String(posted.id));
  }

  return {
    kind: 'gitea',
    pullRequest: () => readPullRequest(connection, number),
    access: () => readAccess(connection, number),
    probeWrite: () => probeWrite(connection, number),
    engagement: (comments) => readEngagement(connection, number, comments),
    postThreads: (pullRequest, drafts) => postThreads(connection, pullRequest, drafts),
    postComment,

    async conversation(): Promise<Conversation> {
      const threads = await readThreads(connection, number);
      return { threads, now: connection.clock.now() };
    },

    // Only an admin may read another's permission, but any reader may list who can be assigned: writers and teams.
    isMember: (user) =>
      call(schema.listOf(schema.user), { path: '/assignees' }).then(
        (members) => members.some(({ id }) => id === user.id),
        onStatus([403, 404], null),
      ),

    async reply(thread, body): Promise<void> {
      const { anchor } = thread;
      if (!anchor?.line) {
        await postComment(withReplyLink(thread, body));
        return;
      }
      const path = `/pulls/${number}/comments/${thread.id}/replies`;
      const replied = await call(z.unknown(), { method: 'POST', path, body: { body } }).then(
        () => true,
        onStatus(NO_SUCH_ROUTE, false),
      );
      if (!replied)
        await postReview(connection, number, [{ ...anchor, line: anchor.line, body: withReplyLink(thread, body) }]);
    },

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

    async gitRemote(): Promise<GitRemote> {
      const url = `${connection.address.baseUrl}/${encodePath((await connection.repository()).full_name)}.git`;
      const authorization = basicAuthorization('oauth2', connection.token.value);
      return { url, authorization, headRef: { url, ref: `refs/pull/${number}/head` } };
    },

    fileUrl: (commit, path, line) =>
      `${connection.webUrl()}/src/commit/${commit}/${encodePath(path)}${line === null ? '' : `#L${line}`}`,
  };
}
