import * as z from 'zod';
import { once } from '../../core/once.ts';
import type { RunScope } from '../../core/run-scope.ts';
import type { Fetch } from '../../http/network.ts';
import type { Access, Capabilities, Forge, ForgeProject, ProjectAddress, PullRequestListing, User } from '../forge.ts';
import { hasStatus, onStatus } from '../refusals.ts';
import { encodePath } from '../urls.ts';
import { type CloudClient, createClient } from './client.ts';
import { commentWrites } from './comments.ts';
import { readConversation, readEngagement } from './conversation.ts';
import { Identity } from './identity.ts';
import { createPullApi } from './pull-api.ts';
import { gitRemote, readPullRequest } from './pull-request.ts';
import { listedPull } from './schema.ts';
import { repositoryUrl } from './urls.ts';

const CAPABILITIES: Capabilities = {
  ranges: true,
  linesOutsideHunks: false,
  // Atlassian does not document which lines a suggestion posted through the API replaces.
  suggestionFence: () => null,
  html: false,
  // No limit is documented; other clients stay below 31,000.
  maxCommentLength: 30_000,
  // 1,000 requests an hour.
  hasTightRateLimit: true,
};

const STATES = { open: ['OPEN'], all: ['OPEN', 'MERGED', 'DECLINED', 'SUPERSEDED'] };

export function connect(address: ProjectAddress, fetch: Fetch, scope: RunScope): ForgeProject {
  const client = createClient(address, fetch, scope);
  const identity = new Identity(client);
  return {
    pullRequest: (number) => createForge(client, identity, number),
    async *list({ state, createdSince }): AsyncIterable<PullRequestListing> {
      const path = `${client.repositoryPath}/pullrequests?state=${STATES[state].join('&state=')}`;
      const query = { sort: '-created_on', pagelen: 50 };
      // One opened meanwhile pushes a row onto the next page as well.
      const seen = new Set<number>();
      for await (const row of client.rows(listedPull, { path, query }, repositoryUrl(address))) {
        if (createdSince && row.created_on < createdSince) return;
        const revision = { updatedAt: row.updated_on, details: `${row.source.commit?.hash} ${row.comment_count}` };
        if (!seen.has(row.id)) yield { number: row.id, createdAt: row.created_on, revision };
        seen.add(row.id);
      }
    },
  };
}

function createForge(client: CloudClient, identity: Identity, number: number): Forge {
  const api = createPullApi(client, number);
  const webUrl = repositoryUrl(client.address);
  const wholeIds = new Map<string, string>();
  const repository = once(() =>
    client.json(z.object({ is_private: z.boolean() }), { path: client.repositoryPath }).catch(client.explain(webUrl)),
  );
  return {
    kind: 'bitbucket',
    pullRequest: () => readPullRequest(api, wholeIds),
    async access(): Promise<Access> {
      // The scope that reads a pull request also comments on it. Merge checks are shown only to administrators.
      const [self] = await Promise.all([identity.find(api.comments()), api.pull()]);
      return { self, cannotComment: null, threadsBlockMerge: null, capabilities: CAPABILITIES };
    },
    conversation: () => readConversation(api),
    // Only those who were given access can take part in a private repository.
    isMember: async (user) => (await repository()).is_private || isInWorkspace(client, user),
    ...commentWrites(api, identity),
    engagement: () => readEngagement(api),
    gitRemote: () => gitRemote(api),
    fileUrl: (commit, path, line) =>
      `${webUrl}/src/${commit}/${encodePath(path)}${line === null ? '' : `#lines-${line}`}`,
  };
}

/** Null for a token without the workspace's scope, which a repository's token cannot have. */
function isInWorkspace(client: CloudClient, user: User): Promise<boolean | null> {
  const [workspace = ''] = client.address.project.split('/');
  const path = `/workspaces/${encodePath(workspace)}/members/${encodeURIComponent(user.id)}`;
  return client.json(z.unknown(), { path }).then(
    () => true,
    (error) => (hasStatus(error, 404) ? false : onStatus([401, 403], null)(error)),
  );
}
