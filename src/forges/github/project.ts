import * as z from 'zod';
import type { RunScope } from '../../core/run-scope.ts';
import type { GitRemote } from '../../git/remote.ts';
import type { Fetch } from '../../http/network.ts';
import type { Forge, ForgeProject, ProjectAddress, PullRequestAddress, PullRequestListing } from '../forge.ts';
import { onStatus } from '../refusals.ts';
import { basicAuthorization } from '../token.ts';
import { encodePath } from '../urls.ts';
import { isMember, probeWrite, readAccess } from './access.ts';
import { createClient, type GitHubClient } from './client.ts';
import { commentWrites } from './comments.ts';
import { readConversation } from './conversation.ts';
import { readEngagement } from './engagement.ts';
import { postThreads } from './post-threads.ts';
import { listedPull, pull } from './schema.ts';
import { pullRequestUrl } from './urls.ts';

const codeSearch = z.object({ items: z.array(z.object({ path: z.string() })) });

export async function connect(address: ProjectAddress, fetch: Fetch, scope: RunScope): Promise<ForgeProject> {
  const client = await createClient(address, fetch, scope);
  return {
    pullRequest: (number) => createForge(client, { ...address, number }),
    async *list({ state, createdSince }): AsyncIterable<PullRequestListing> {
      const order = { state, sort: 'created', direction: 'desc' };
      try {
        for await (const raw of client.list(listedPull, 'GET /repos/{owner}/{repo}/pulls', order)) {
          if (createdSince && raw.created_at < createdSince) return;
          const revision = { updatedAt: raw.updated_at, details: raw.head.sha };
          yield { number: raw.number, createdAt: raw.created_at, revision };
        }
      } catch (error) {
        client.explain(`${address.baseUrl}/${address.project}`)(error);
      }
    },
  };
}

function createForge(client: GitHubClient, address: PullRequestAddress): Forge {
  const { number } = address;
  const webUrl = `${address.baseUrl}/${address.project}`;
  const explain = client.explain(pullRequestUrl(address));
  return {
    kind: 'github',
    pullRequest: () => client.rest(pull, 'GET /repos/{owner}/{repo}/pulls/{number}', { number }).catch(explain),
    access: () => readAccess(client, number).catch(explain),
    probeWrite: () => probeWrite(client, number).catch(explain),
    conversation: () => readConversation(client, number).catch(explain),
    isMember: (user) => isMember(client, user),
    postThreads: (pullRequest, drafts) => postThreads(client, pullRequest, drafts),
    ...commentWrites(client, number),
    engagement: (comments) => readEngagement(client, number, comments),
    async gitRemote(): Promise<GitRemote> {
      const url = `${webUrl}.git`;
      const authorization = basicAuthorization('x-access-token', await client.token());
      return { url, authorization, headRef: { url, ref: `refs/pull/${number}/head` } };
    },
    // Without `plain`, a rendered file such as Markdown has no lines to link to.
    fileUrl: (commit, path, line) =>
      `${webUrl}/blob/${commit}/${encodePath(path)}${line === null ? '' : `?plain=1#L${line}`}`,
    searchCode(term): Promise<string[] | null> {
      // Inside quotes nothing is a qualifier; search ignores punctuation anyway.
      const q = `"${term.replace(/["\\]/g, ' ')}" repo:${address.project}`;
      // Ten searches a minute are allowed, and no look-up is worth waiting for the next.
      return client
        .rest(codeSearch, 'GET /search/code', { q, per_page: 100, request: { impatient: true } })
        .then(({ items }) => items.map(({ path }) => path), onStatus([403, 404, 422, 429], null));
    },
  };
}
