import * as z from 'zod';
import type { ForgeDefinition, OwnerAddress, ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, pathSegments } from '../urls.ts';
import { readPayload, secretsMatch, type WebhookEvent, type WebhookRequest } from '../webhook.ts';

export const definition: ForgeDefinition = {
  kind: 'azure',
  displayName: 'Azure DevOps',
  tokenVariables: ['AZURE_DEVOPS_TOKEN', 'SYSTEM_ACCESSTOKEN'],
  tokenHelp:
    'Use a personal access token with the scopes "Code (Read)" and "Pull Request Threads (Read & write)" ("Work Items (Read)" also shows it tickets), or map SYSTEM_ACCESSTOKEN to $(System.AccessToken) and allow the Build Service "Contribute to pull requests".',
  parsePullRequestUrl,
  parseProjectUrl,
  parseOwnerUrl,
  ownerUrl,
  projectUrl,
  pullRequestUrl: (address) => `${projectUrl(address)}/pullrequest/${address.number}`,
  connect: async (address, fetch, scope) => (await import('./adapter.ts')).connect(definition, address, fetch, scope),
  connectOwner: async (address, fetch, scope) =>
    (await import('./owner.ts')).connectOwner(definition, address, fetch, scope),
  isAuthenticWebhook,
  readWebhook,
};

/** Forms of a clone URL that fetch fewer or more refs. */
const CLONE_VARIANTS = ['_optimized', '_full'];

function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const parsed = findRepository(url, baseUrl);
  const number = parsed?.rest[0]?.toLowerCase() === 'pullrequest' ? parseNumber(parsed.rest[1]) : null;
  return parsed && number !== null ? { ...parsed.address, number } : null;
}

function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  return findRepository(url, baseUrl)?.address ?? null;
}

function findRepository(url: URL, baseUrl: string | null): { address: ProjectAddress; rest: string[] } | null {
  const segments = pathSegments(url);
  const at = segments.indexOf('_git');
  const [repository, ...rest] = segments.slice(CLONE_VARIANTS.includes(segments[at + 1] ?? '') ? at + 2 : at + 1);
  if (at < 0 || !repository || new URL(baseUrl ?? url).origin !== url.origin) return null;
  const before = segments.slice(0, at);
  const depth = collectionDepth(url.hostname, before, baseUrl === null ? [] : pathSegments(new URL(baseUrl)));
  if (depth > before.length) return null;
  const collection = [url.origin, ...before.slice(0, depth).map(encodePath)].join('/');
  // A repository named after its project may leave the project out.
  return {
    address: { kind: 'azure', baseUrl: collection, project: `${before[depth] ?? repository}/${repository}` },
    rest,
  };
}

/** How many of the segments before `_git` belong to the collection. */
function collectionDepth(host: string, before: readonly string[], configured: readonly string[]): number {
  if (host === 'dev.azure.com') return 1;
  if (host.endsWith('.visualstudio.com')) return before[0]?.toLowerCase() === 'defaultcollection' ? 1 : 0;
  const prefix = before[0]?.toLowerCase() === 'tfs' ? 1 : 0;
  // What was configured may be only the server's root.
  const isCollection = configured.length > prefix && before.length - configured.length <= 1;
  return isCollection ? configured.length : Math.max(prefix + 1, before.length - 1);
}

/** The page of a collection or of a team project. On a server, only `--forge-url` tells a prefix other than `/tfs`. */
function parseOwnerUrl(url: URL, baseUrl: string | null): OwnerAddress | null {
  const all = pathSegments(url);
  const segments = all.at(-1) === '_git' ? all.slice(0, -1) : all;
  if (segments.some((name) => name.startsWith('_')) || new URL(baseUrl ?? url).origin !== url.origin) return null;
  const depth = collectionDepth(url.hostname, segments, baseUrl === null ? [] : pathSegments(new URL(baseUrl)));
  if (depth > segments.length || segments.length > depth + 1) return null;
  const collection = [url.origin, ...segments.slice(0, depth).map(encodePath)].join('/');
  return { kind: 'azure', baseUrl: collection, owner: segments[depth] ?? '' };
}

function ownerUrl({ baseUrl, owner }: OwnerAddress): string {
  return owner === '' ? baseUrl : `${baseUrl}/${encodePath(owner)}`;
}

/** The repository's web page, which is its clone URL too. */
function projectUrl({ baseUrl, project }: ProjectAddress): string {
  const [teamProject = '', repository = ''] = project.split('/');
  return `${baseUrl}/${encodePath(teamProject)}/_git/${encodePath(repository)}`;
}

const pullRequest = z
  .object({
    pullRequestId: z.int().positive(),
    repository: z.object({ name: z.string(), project: z.object({ name: z.string() }) }),
  })
  .transform(({ pullRequestId, repository }) => ({
    project: `${repository.project.name}/${repository.name}`,
    number: pullRequestId,
  }));

const envelope = z.object({
  eventType: z.string().regex(/^git\.pullrequest\.|^ms\.vss-code\.git-pullrequest-comment-event$/),
  resource: z.unknown(),
  resourceContainers: z.object({ project: z.object({ id: z.string() }).optional() }).nullish(),
});

const named = z.union([pullRequest, z.object({ pullRequest }).transform((resource) => resource.pullRequest)]);
const linked = z.object({ _links: z.object({ self: z.object({ href: z.string() }) }) });
const linkedComment = z.union([linked, z.object({ comment: linked }).transform(({ comment }) => comment)]);

/** Service hooks are not signed: the secret is the Basic password, with any user name. */
function isAuthenticWebhook({ headers }: WebhookRequest, secret: string): boolean {
  const credentials = /^Basic +(\S+)$/i.exec(headers.get('authorization') ?? '')?.[1] ?? '';
  return secretsMatch(/:(.*)/s.exec(Buffer.from(credentials, 'base64').toString())?.[1] ?? null, secret);
}

/** The result has no head: an event has only that of the last merge attempt, which can lag behind a push. */
function readWebhook(request: WebhookRequest): WebhookEvent | null {
  const event = readPayload(envelope, request);
  if (event === null) return null;
  const target = named.safeParse(event.resource).data;
  if (target) return { ...target, head: null };
  // A comment event of version 1.0 has only ids, which serve as well as names.
  const link = linkedComment.safeParse(event.resource).data?._links.self.href ?? '';
  const [, repository, number] = /\/repositories\/([\w-]+)\/pullRequests\/([1-9]\d*)/i.exec(link) ?? [];
  const teamProject = event.resourceContainers?.project?.id;
  return repository && teamProject
    ? { project: `${teamProject}/${repository}`, number: Number(number), head: null }
    : null;
}
