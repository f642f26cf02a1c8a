import * as z from 'zod';
import { ServiceError } from '../../core/errors.ts';
import { once } from '../../core/once.ts';
import type { RunScope } from '../../core/run-scope.ts';
import { branchName } from '../../git/names.ts';
import type { GitRemote } from '../../git/remote.ts';
import type { Fetch } from '../../http/network.ts';
import type {
  Forge,
  ForgeProject,
  ProjectAddress,
  PullRequest,
  PullRequestAddress,
  PullRequestListing,
} from '../forge.ts';
import { onStatus } from '../refusals.ts';
import { probeWrite, readAccess } from './access.ts';
import { type AzureClient, createClient } from './client.ts';
import { commentWrites } from './comments.ts';
import { readConversation, readEngagement } from './conversation.ts';
import { postThreads } from './post-threads.ts';
import { createPullApi, type PullApi } from './pull-api.ts';
import { listedPull, listOf, type RawPull } from './schema.ts';
import { fileUrl, pullRequestUrl, repositoryUrl, searchesInCollection } from './urls.ts';

const PAGE_SIZE = 100;
const STATES = { active: 'open', abandoned: 'closed', completed: 'merged' } as const;

const codeSearch = z.object({ infoCode: z.number().nullish(), results: z.array(z.object({ path: z.string() })) });

export function connect(address: ProjectAddress, fetch: Fetch, scope: RunScope): ForgeProject {
  const client = createClient(address, fetch, scope);
  return {
    pullRequest: (number) => createForge(client, { ...address, number }),
    async *list({ state, createdSince }): AsyncIterable<PullRequestListing> {
      const path = `${client.repositoryPath}/pullrequests`;
      // A pull request that is opened between two pages pushes one from the first onto the second.
      const seen = new Set<number>();
      for (let skip = 0, size = PAGE_SIZE; size === PAGE_SIZE; skip += size) {
        const query = { 'searchCriteria.status': state === 'open' ? 'active' : 'all', $top: PAGE_SIZE, $skip: skip };
        const page = await client
          .json(listOf(listedPull), { path, query })
          .catch(client.explain(repositoryUrl(address)));
        for (const { pullRequestId: number, creationDate: createdAt } of page) {
          if (createdSince && createdAt < createdSince) return;
          if (!seen.has(number)) yield { number, createdAt, revision: null };
          seen.add(number);
        }
        size = page.length;
      }
    },
  };
}

function createForge(client: AzureClient, address: PullRequestAddress): Forge {
  const api = createPullApi(client, address);
  const repository = once(async () => (await api.pull()).repository);
  return {
    kind: 'azure',
    pullRequest: () => readPullRequest(api, address),
    access: () => readAccess(api),
    probeWrite: () => probeWrite(api),
    conversation: () => readConversation(api),
    // Only members can take part in a private project. Elsewhere, asking takes scopes that we should not hold.
    isMember: async () => ((await repository()).project.visibility === 'private' ? true : null),
    postThreads: (pullRequest, drafts) => postThreads(api, pullRequest, drafts),
    ...commentWrites(api),
    engagement: (comments) => readEngagement(api, comments),
    gitRemote: async () => gitRemote(client, address, await api.pull()),
    fileUrl: (commit, path, line) => fileUrl(address, commit, path, line),
    searchCode: async (term) =>
      searchesInCollection(address.baseUrl) ? searchCode(client, await repository(), term) : null,
  };
}

async function readPullRequest(api: PullApi, address: PullRequestAddress): Promise<PullRequest> {
  const [raw, iterations] = await Promise.all([api.pull(), api.iterations()]);
  const latest = iterations.at(-1);
  // `lastMergeSourceCommit` lags behind a push until the next merge attempt.
  const head = latest?.sourceRefCommit ?? raw.lastMergeSourceCommit;
  if (!head) throw new ServiceError(`Azure DevOps has not yet taken in the commits of ${api.webUrl}. Try again.`);

  return {
    number: raw.pullRequestId,
    url: pullRequestUrl(byName(address, raw.repository)),
    title: raw.title,
    description: raw.description ?? '',
    author: raw.createdBy ?? null,
    state: STATES[raw.status],
    isDraft: raw.isDraft ?? false,
    isFork: Boolean(raw.forkSource),
    sourceBranch: branchName(raw.forkSource?.name ?? raw.sourceRefName),
    targetBranch: branchName(raw.targetRefName),
    head,
    mergeBase: latest?.commonRefCommit ?? null,
    createdAt: raw.creationDate,
    closedAt: raw.status === 'active' ? null : (raw.closedDate ?? null),
    mergeCommit: raw.status === 'completed' ? (raw.lastMergeCommit ?? null) : null,
  };
}

/** The address that we were given may hold ids. */
function byName<Address extends ProjectAddress>(
  address: Address,
  repository: { name: string; project: { name: string } },
): Address {
  return { ...address, project: `${repository.project.name}/${repository.name}` };
}

function gitRemote({ authorization }: AzureClient, address: ProjectAddress, raw: RawPull): GitRemote {
  const { sourceRefName, forkSource } = raw;
  const url = repositoryUrl(byName(address, raw.repository));
  // The target's own copy of a fork's branch comes first, since the token may not reach the fork.
  const headRef =
    forkSource?.repository && !sourceRefName.startsWith('refs/pull/')
      ? { url: repositoryUrl(byName(address, forkSource.repository)), ref: forkSource.name }
      : { url, ref: sourceRefName };
  return { url, authorization, headRef };
}

/** Search is an extension that may be missing, and an `infoCode` says that its index cannot answer. */
async function searchCode(
  client: AzureClient,
  repository: RawPull['repository'],
  term: string,
): Promise<string[] | null> {
  const found = await client
    .json(codeSearch, {
      method: 'POST',
      path: `${client.projectPath}/_apis/search/codesearchresults`,
      body: {
        searchText: `"${term.replace(/["\\]/g, ' ')}"`,
        $top: PAGE_SIZE,
        filters: { Project: [repository.project.name], Repository: [repository.name] },
      },
      preview: true,
      repeatable: true,
    })
    .catch(onStatus([400, 401, 403, 404], null));
  if (found === null || (found.infoCode && found.results.length === 0)) return null;
  return found.results.map(({ path }) => path.replace(/^\//, ''));
}
