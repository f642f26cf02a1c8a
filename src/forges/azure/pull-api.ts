import type { PullRequestAddress } from '../forge.ts';
import type { AzureClient } from './client.ts';
import { type Iteration, iteration, listOf, pull, type RawPull, type RawThread, thread } from './schema.ts';
import { pullRequestUrl } from './urls.ts';

/** One pull request, and the reads that its parts share. */
export interface PullApi {
  readonly client: AzureClient;
  readonly path: string;
  readonly webUrl: string;
  pull(): Promise<RawPull>;
  /** One for each push, oldest first. */
  iterations(): Promise<Iteration[]>;
  /** With positions carried forward to an iteration, if one is given. */
  threads(iterationId?: number): Promise<RawThread[]>;
}

export function createPullApi(client: AzureClient, address: PullRequestAddress): PullApi {
  const path = `${client.repositoryPath}/pullRequests/${address.number}`;
  const webUrl = pullRequestUrl(address);
  const explain = client.explain(webUrl);
  return {
    client,
    path,
    webUrl,
    pull: () => client.json(pull, { path }).catch(explain),
    async iterations(): Promise<Iteration[]> {
      const all = await client.json(listOf(iteration), { path: `${path}/iterations` }).catch(explain);
      return all.sort((a, b) => a.id - b.id);
    },
    threads(iterationId): Promise<RawThread[]> {
      const query = iterationId === undefined ? {} : { $iteration: iterationId, $baseIteration: 0 };
      return client.json(listOf(thread), { path: `${path}/threads`, query }).catch(explain);
    },
  };
}
