import { buffer } from 'node:stream/consumers';
import { vi } from 'vitest';
import { listen } from '../../http-server.ts';
import type { SeenThread, TestPullRequest } from '../test-forge.ts';

/** Gitea takes in pushes and sends hooks in the background. */
export const PATIENCE = { timeout: 90_000, interval: 200 };

/** What people do on a pull request: through the API, or the site's own forms where it has no route. */
export function asPeople(site, project: string, number: number): Omit<TestPullRequest, 'url' | 'address'> {
  const { api } = site;
  const pull = `/repos/${project}/pulls/${number}`;
  const issueComments = `/repos/${project}/issues/${number}/comments`;

  async function comments() {
    const all = await api('GET', issueComments);
    for (const { id, state } of await api('GET', `${pull}/reviews`)) {
      if (state !== 'PENDING') all.push(...(await api('GET', `${pull}/reviews/${id}/comments`)));
    }
    return all.sort((a, b) => a.id - b.id);
  }

  async function threads() {
    const found = new Map<unknown, SeenThread>();
    for (const { id, path = null, position, original_position, resolver, user, body } of await comments()) {
      const side = path && (original_position ? 'old' : 'new');
      const line = path && (original_position || position);
      const key = path ? `${side} ${line} ${path}` : id;
      if (!found.has(key))
        found.set(key, {
          id: String(id),
          path,
          side,
          startLine: null,
          line,
          resolved: Boolean(resolver),
          comments: [],
        });
      found.get(key).comments.push({ id: String(id), author: user.login, body });
    }
    return [...found.values()];
  }

  async function comment(by, body, at?) {
    if (!at) await api('POST', issueComments, { body }, by);
    else
      await api(
        'POST',
        `${pull}/reviews`,
        { event: 'COMMENT', comments: [{ path: at.path, new_position: at.line, body }] },
        by,
      );
  }

  return {
    threads,
    comment,
    async reply(by, threadId, content) {
      const first = (await comments()).find(({ id }) => String(id) === threadId);
      if (!first.path) return comment(by, content);
      await (await site.signIn(by)).submit(`/${project}/pulls/${number}/files/reviews/comments`, {
        origin: 'timeline',
        content,
        path: first.path,
        side: first.original_position ? 'previous' : 'proposed',
        line: first.original_position || first.position,
        reply: first.pull_request_review_id,
        single_review: true,
      });
    },
    async resolve(by, threadId) {
      const fields = { origin: 'timeline', action: 'Resolve', comment_id: threadId };
      await (await site.signIn(by)).submit(`/${project}/issues/resolve_conversation`, fields);
    },
    react: (by, id, reaction) =>
      api(
        'POST',
        `/repos/${project}/issues/comments/${id}/reactions`,
        { content: reaction === 'up' ? '+1' : '-1' },
        by,
      ),
    approve: (by) => api('POST', `${pull}/reviews`, { event: 'APPROVED' }, by),
    async edit({ title, description, draft }) {
      const named = title ?? (await api('GET', pull)).title;
      const marked = (draft ? 'WIP: ' : '') + named.replace(/^WIP: /, '');
      await api('PATCH', pull, { title: draft === undefined ? named : marked, body: description }, 'dev');
    },
    async setLabels(labels) {
      const known = (await api('GET', `/repos/${project}/labels`)).map(({ name }) => name);
      for (const name of labels.filter((each) => !known.includes(each))) {
        await api('POST', `/repos/${project}/labels`, { name, color: '#cccccc' });
      }
      await api('PUT', `/repos/${project}/issues/${number}/labels`, { labels });
    },
    async reportCheck({ name, state, description, url }) {
      const states = { failed: 'failure', passed: 'success', running: 'pending' };
      const status = { context: name, state: states[state], description, target_url: url };
      await api('POST', `/repos/${project}/statuses/${(await api('GET', pull)).head.sha}`, status);
    },
    async webhook(secret) {
      let delivery = null;
      const receiver = await listen(async (request, response) => {
        delivery ??= { headers: new Headers(request.headers), body: await buffer(request) };
        response.end();
      });
      const hook = await site.addWebhook(project, receiver.url, secret);
      const passing = await api('POST', issueComments, { body: 'In passing' }, 'dev');
      try {
        return await vi.waitUntil(() => delivery, PATIENCE);
      } finally {
        await api('DELETE', `/repos/${project}/hooks/${hook.id}`);
        await api('DELETE', `/repos/${project}/issues/comments/${passing.id}`);
        await receiver.close();
      }
    },
    merge: () => vi.waitFor(() => api('POST', `${pull}/merge`, { Do: 'merge' }, 'dev'), PATIENCE),
    close: () => api('PATCH', pull, { state: 'closed' }, 'dev'),
  };
}
