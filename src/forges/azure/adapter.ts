import * as z from 'zod';
import { ServiceError } from '../../core/errors.ts';
import { once } from '../../core/once.ts';
import { branchName } from '../../git/names.ts';
import type { GitRemote } from '../../git/remote.ts';
import { createConnect, hasStatus, onStatus } from '../client.ts';
import type { Access, Capabilities, Forge, ListFilter, PullRequest, PullRequestListing, User } from '../forge.ts';
import { encodePath } from '../urls.ts';
import { type AzureClient, createClient, pullPath, readIterations, readPull, readPulls } from './client.ts';
import { purposeMethods } from './purpose.ts';
import * as schema from './schema.ts';
import { threadMethods } from './threads.ts';

const CAPABILITIES: Capabilities = {
  ranges: true,
  linesOutsideHunks: true,
  suggestionFence: () => 'suggestion',
  html: true,
  maxCommentLength: 150_000,
  labels: true,
  tickets: true,
  repliesTogether: false,
};

const PAGE_SIZE = 100;
const STATES = { active: 'open', abandoned: 'closed', completed: 'merged' } as const;
const IS_PUBLIC: Readonly<Record<string, boolean>> = { public: true, organization: false, private: false };
const GIT_SECURITY_NAMESPACE = '2e9eb7ed-3c0a-47d4-87c1-0ffdd275fd87';
const CONTRIBUTE_TO_PULL_REQUESTS = 16_384;
const COMMENT_RESOLUTION_POLICY = 'c6a1889d-b943-4856-b76f-9e46bb6b0df2';
/** What a server that lacks a route, or a token that lacks a scope, answers. */
const WILL_NOT_TELL = [400, 401, 403, 404];
/** The id that a public project gives to a request without a valid token. */
const ANONYMOUS = 'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa';

export const connect = createConnect(createClient, listPullRequests, createForge);

async function* listPullRequests(client: AzureClient, { state }: ListFilter): AsyncGenerator<PullRequestListing> {
  const path = `${client.repositoryPath}/pullrequests`;
  const status = state === 'open' ? 'active' : 'all';
  for await (const row of readPulls(client, schema.listedPull, path, status, client.projectUrl())) {
    // A fork's pull request is listed with a ref of the server's own.
    const sourceBranch = row.sourceRefName?.startsWith('refs/heads/') ? branchName(row.sourceRefName) : null;
    yield { number: row.pullRequestId, createdAt: row.creationDate, sourceBranch, revision: null };
  }
}

function createForge(client: AzureClient, number: number): Forge {
  const repository = once(async () => (await readPull(client, number)).repository);
  return {
    kind: 'azure',
    pullRequest: () => readPullRequest(client, number),
    access: () => readAccess(client, number),
    probeWrite: () => probeWrite(client, number),
    // Only members can take part in a private project. Elsewhere, asking takes scopes that we should not hold.
    isMember: async () => ((await repository()).project.visibility === 'private' ? true : null),
    ...threadMethods(client, number),
    ...purposeMethods(client, number),
    gitRemote: () => gitRemote(client, number),
    fileUrl(commit, path, line): string {
      const selection =
        line === null ? '' : `&line=${line}&lineEnd=${line + 1}&lineStartColumn=1&lineEndColumn=1&_a=contents`;
      return `${client.projectUrl()}?path=/${encodePath(path)}&version=GC${commit}${selection}`;
    },
    searchCode: async (term) =>
      searchesInCollection(client.address.baseUrl) ? searchCode(client, await repository(), term) : null,
  };
}

async function readPullRequest(client: AzureClient, number: number): Promise<PullRequest> {
  const [raw, iterations, labels] = await Promise.all([
    readPull(client, number),
    readIterations(client, number),
    readLabels(client, number),
  ]);
  const latest = iterations.at(-1);
  // `lastMergeSourceCommit` lags behind a push until the next merge attempt.
  const head = latest?.sourceRefCommit ?? raw.lastMergeSourceCommit;
  if (!head) {
    throw new ServiceError(
      `Azure DevOps has not yet taken in the commits of ${client.pullRequestUrl(number)}. Try again.`,
    );
  }
  return {
    number: raw.pullRequestId,
    url: `${namedUrl(client, raw.repository)}/pullrequest/${number}`,
    title: raw.title,
    description: raw.description ?? '',
    author: raw.createdBy ?? null,
    state: STATES[raw.status],
    isDraft: raw.isDraft ?? false,
    isFork: Boolean(raw.forkSource),
    labels,
    sourceBranch: branchName(raw.forkSource?.name ?? raw.sourceRefName),
    targetBranch: branchName(raw.targetRefName),
    head,
    mergeBase: latest?.commonRefCommit ?? null,
    createdAt: raw.creationDate,
    closedAt: raw.status === 'active' ? null : (raw.closedDate ?? null),
    mergeCommit: raw.status === 'completed' ? (raw.lastMergeCommit ?? null) : null,
  };
}

/** The page calls them tags. They come with a list of pull requests, but not with a single one. */
async function readLabels(client: AzureClient, number: number): Promise<string[]> {
  const labels = await client
    .json(schema.listOf(schema.label), { path: `${pullPath(client, number)}/labels`, preview: true })
    .catch(client.explain(client.pullRequestUrl(number)));
  return labels.filter(({ active }) => active !== false).map(({ name }) => name);
}

/** A repository's URL by its names, since the address that we were given may hold ids. */
function namedUrl(client: AzureClient, repository: { name: string; project: { name: string } }): string {
  return client.projectUrl(`${repository.project.name}/${repository.name}`);
}

async function readAccess(client: AzureClient, number: number): Promise<Access> {
  const pull = await readPull(client, number);
  const [self, hasPermission, threadsBlockMerge] = await Promise.all([
    readSelf(client).catch(client.explain("the token's own account")),
    mayContribute(client, pull).catch(onStatus(WILL_NOT_TELL, null)),
    needsResolution(client, pull).catch(onStatus(WILL_NOT_TELL, null)),
  ]);
  const cannotComment = whyCannotComment(client.token.variable, self, hasPermission);
  return {
    self,
    cannotComment,
    threadsBlockMerge,
    isPublic: IS_PUBLIC[pull.repository.project.visibility ?? ''] ?? null,
    // The editor stores a picked name as the id.
    mentionsOf: ({ id }) => [`@<${id}>`],
    capabilities: CAPABILITIES,
  };
}

function whyCannotComment(variable: string, self: User, hasPermission: boolean | null): string | null {
  if (self.id === ANONYMOUS)
    return `${variable} is wrong or expired, and this public project was read without it. Create a new token.`;
  if (hasPermission !== false) return null;
  return `The account of ${variable} cannot comment. In Project settings > Repositories > Security, allow it (in a pipeline, the Build Service) "Contribute to pull requests".`;
}

async function readSelf(client: AzureClient): Promise<User> {
  const { authenticatedUser: user } = await client.json(schema.connectionData, {
    path: '/_apis/connectionData',
    preview: true,
  });
  return schema.identity.parse({
    id: user.id,
    displayName: user.providerDisplayName,
    uniqueName: user.properties?.Account?.$value,
    descriptor: user.subjectDescriptor,
  });
}

async function mayContribute(client: AzureClient, { repository }: schema.RawPull): Promise<boolean | null> {
  const [allowed = null] = await client.json(schema.listOf(z.boolean()), {
    path: `/_apis/permissions/${GIT_SECURITY_NAMESPACE}/${CONTRIBUTE_TO_PULL_REQUESTS}`,
    query: { tokens: `repoV2/${repository.project.id}/${repository.id}` },
  });
  return allowed;
}

async function needsResolution(client: AzureClient, pull: schema.RawPull): Promise<boolean> {
  const policies = await client.json(schema.listOf(schema.policy), {
    path: `${client.projectPath}/_apis/git/policy/configurations`,
    query: { repositoryId: pull.repository.id, refName: pull.targetRefName, policyType: COMMENT_RESOLUTION_POLICY },
    preview: true,
  });
  return policies.some(({ isEnabled, isBlocking, isDeleted }) => isEnabled && isBlocking && !isDeleted);
}

/** Patches thread 0, which never exists. A token cannot list its scopes, but they are checked before anything else. */
function probeWrite(client: AzureClient, number: number): Promise<string | null> {
  const lacksScope = `${client.token.variable} cannot comment. Give it the scope "Pull Request Threads (Read & write)", or "Code (Read & write)" on a server without that.`;
  const path = `${pullPath(client, number)}/threads/0`;
  return client.json(z.unknown(), { method: 'PATCH', path, body: {}, repeatable: false }).then(
    () => null,
    (error) => (hasStatus(error, 401) ? lacksScope : null),
  );
}

async function gitRemote(client: AzureClient, number: number): Promise<GitRemote> {
  const { repository, sourceRefName, forkSource } = await readPull(client, number);
  const url = namedUrl(client, repository);
  // The target's own copy of a fork's branch comes first, since the token may not reach the fork.
  const headRef =
    forkSource?.repository && !sourceRefName.startsWith('refs/pull/')
      ? { url: namedUrl(client, forkSource.repository), ref: forkSource.name }
      : { url, ref: sourceRefName };
  return { url, authorization: client.gitAuthorization, headRef };
}

/** Whether code search is in the collection, as on a Server. Services has it on a host where the token must not go. */
export function searchesInCollection(collection: string): boolean {
  const { hostname } = new URL(collection);
  return hostname !== 'dev.azure.com' && !hostname.endsWith('.visualstudio.com');
}

/** Search is an extension that may be missing, and an `infoCode` says that its index cannot answer. */
async function searchCode(
  client: AzureClient,
  repository: schema.RawPull['repository'],
  term: string,
): Promise<string[] | null> {
  const found = await client
    .json(schema.codeSearch, {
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
