import { once } from '../../core/once.ts';
import type { RunScope } from '../../core/run-scope.ts';
import type { Fetch } from '../../http/network.ts';
import type { Forge, ForgeProject, ProjectAddress, PullRequestListing } from '../forge.ts';
import { encodePath } from '../urls.ts';
import { isMember, readAccess, readServer, type Server } from './access.ts';
import { createClient, type DataCenterClient } from './client.ts';
import { commentWrites } from './comments.ts';
import { readConversation, readEngagement } from './conversation.ts';
import { createPullApi } from './pull-api.ts';
import { gitRemote, readPullRequest } from './pull-request.ts';
import { pull, type RawPull } from './schema.ts';
import { repositoryUrl } from './urls.ts';

export function connect(address: ProjectAddress, fetch: Fetch, scope: RunScope): ForgeProject {
  const client = createClient(address, fetch, scope);
  const server = once(() => readServer(client));
  return {
    pullRequest: (number) => createForge(client, server, number),
    async *list({ state, createdSince }): AsyncIterable<PullRequestListing> {
      const query = { state: state.toUpperCase(), order: 'NEWEST', withAttributes: false };
      const rows = client.rows(pull, { path: `${client.repositoryPath}/pull-requests`, query });
      try {
        for await (const { id, createdDate, updatedDate, version, fromRef, properties } of newestFirst(rows)) {
          if (createdSince && createdDate < createdSince) return;
          const details = `${version} ${fromRef.latestCommit} ${properties?.commentCount}`;
          yield { number: id, createdAt: createdDate, revision: { updatedAt: updatedDate, details } };
        }
      } catch (error) {
        client.explain(repositoryUrl(address))(error);
      }
    },
  };
}

/** The server's "newest" goes by the last update, so a row waits until no later one can have been opened after it. */
async function* newestFirst(rows: AsyncIterable<RawPull>): AsyncGenerator<RawPull> {
  const seen = new Set<number>();
  let waiting: RawPull[] = [];
  for await (const row of rows) {
    if (seen.has(row.id)) continue;
    seen.add(row.id);
    waiting = [...waiting, row].sort((a, b) => b.id - a.id);
    while (waiting[0] && waiting[0].createdDate > row.updatedDate) yield* waiting.splice(0, 1);
  }
  yield* waiting;
}

function createForge(client: DataCenterClient, server: () => Promise<Server>, number: number): Forge {
  const api = createPullApi(client, number);
  return {
    kind: 'bitbucket-dc',
    pullRequest: () => readPullRequest(api),
    access: () => readAccess(api, server()),
    conversation: () => readConversation(api),
    isMember: (user) => isMember(client, user),
    ...commentWrites(api, server),
    engagement: (comments) => readEngagement(api, comments),
    gitRemote: () => gitRemote(api),
    fileUrl: (commit, path, line) =>
      `${repositoryUrl(client.address)}/browse/${encodePath(path)}?at=${commit}${line === null ? '' : `#${line}`}`,
  };
}
