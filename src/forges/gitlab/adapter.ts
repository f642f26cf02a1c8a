import * as z from 'zod';
import type { GitRemote } from '../../git/remote.ts';
import type { ApiRequest } from '../../http/api-client.ts';
import type { Comment, Forge, PostResult, ThreadDraft } from '../forge.ts';
import { hasStatus, onStatus, postResult } from '../refusals.ts';
import { withReplyLink } from '../reply-link.ts';
import { basicAuthorization } from '../token.ts';
import { encodePath } from '../urls.ts';
import { isMember, readAccess } from './access.ts';
import type { Connection } from './connection.ts';
import { readConversation, readEngagement, toComment } from './conversation.ts';
import { type DiffRefs, findDiffRefs, mergeRequestPath, readPullRequest } from './merge-request.ts';
import { PAGE_SIZE } from './pages.ts';
import { positionOf } from './position.ts';
import * as schema from './schema.ts';

export function createForge(connection: Connection, number: number): Forge {
  async function write<T>(
    answer: z.ZodType<T>,
    method: ApiRequest['method'],
    route: string,
    body?: object,
  ): Promise<T> {
    return connection.api.json(answer, { method, path: (await mergeRequestPath(connection, number)) + route, body });
  }

  async function postComment(body: string): Promise<Comment> {
    const note = await write(schema.note, 'POST', '/notes', { body });
    // The answer does not name the note's discussion.
    return toComment(note, '', `${connection.webUrl()}/-/merge_requests/${number}`);
  }

  async function postThread(draft: ThreadDraft, refs: DiffRefs): Promise<void> {
    const post = (startLine: number): Promise<unknown> =>
      write(schema.discussion, 'POST', '/discussions', {
        body: draft.body,
        position: positionOf({ ...draft, startLine }, refs),
      });
    await post(draft.startLine).catch((error: unknown) => {
      // Some versions turn a range's numbers into strings and then refuse them. A suggestion names its own lines.
      const refusesRange = hasStatus(error, 400) && error.body.includes('valid json schema');
      if (!refusesRange || draft.startLine === draft.endLine) throw error;
      return post(draft.endLine);
    });
  }

  return {
    kind: 'gitlab',
    pullRequest: () => readPullRequest(connection, number),
    access: () => readAccess(connection, number),
    conversation: () => readConversation(connection, number),
    engagement: (comments) => readEngagement(connection, number, comments),
    isMember: (user) => isMember(connection, user),
    searchCode: (term) => searchCode(connection, term),
    postComment,

    // One request a thread: draft notes would send one e-mail, but GitLab drops a bad draft without a word.
    async postThreads(pullRequest, drafts): Promise<PostResult[]> {
      const refs = drafts.length > 0 ? await findDiffRefs(connection, pullRequest) : null;
      if (!refs) return drafts.map(() => ({ kind: 'unclear', reason: 'GitLab has not built the diff of this commit' }));
      const results: PostResult[] = [];
      for (const draft of drafts) results.push(await postResult(postThread(draft, refs)));
      return results;
    },

    async reply(thread, body): Promise<void> {
      // A reply turns a lone note into an open thread, which here would hold up the merge.
      const isLoneNote = thread.anchor === null && thread.comments.length === 1 && !thread.comments[0]?.isInternal;
      if (isLoneNote && (await connection.project()).only_allow_merge_if_all_discussions_are_resolved) {
        await postComment(withReplyLink(thread, body));
      } else {
        await write(schema.note, 'POST', `/discussions/${thread.id}/notes`, { body });
      }
    },

    async editComment(comment, body): Promise<void> {
      await write(schema.note, 'PUT', `/notes/${comment.id}`, { body });
    },

    async deleteComment(comment): Promise<void> {
      await write(z.unknown(), 'DELETE', `/notes/${comment.id}`).catch(onStatus([404], null));
    },

    resolve: (thread) =>
      write(z.unknown(), 'PUT', `/discussions/${thread.id}`, { resolved: true }).then(
        () => true,
        onStatus([403], false),
      ),

    async gitRemote(): Promise<GitRemote> {
      const url = `${connection.address.baseUrl}/${encodePath((await connection.project()).path_with_namespace)}.git`;
      const authorization = basicAuthorization('oauth2', connection.token.value);
      return { url, authorization, headRef: { url, ref: `refs/merge-requests/${number}/head` } };
    },

    fileUrl: (commit, path, line) =>
      `${connection.webUrl()}/-/blob/${commit}/${encodePath(path)}${line === null ? '' : `#L${line}`}`,
  };
}

/** Searches have a low rate limit of their own, and no look-up is worth waiting a minute for. */
async function searchCode(connection: Connection, term: string): Promise<string[] | null> {
  const path = `${await connection.projectPath()}/search`;
  const query = { scope: 'blobs', search: term, per_page: PAGE_SIZE };
  const hits = await connection.impatientApi
    .json(z.array(z.object({ path: z.string() })), { path, query })
    .catch(onStatus([400, 403, 404, 408, 429], null));
  return hits && [...new Set(hits.map((hit) => hit.path))];
}
