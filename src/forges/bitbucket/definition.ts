import * as z from 'zod';
import type { ForgeDefinition, OwnerAddress, ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, splitUrl } from '../urls.ts';
import { hasHmacSignature, readPayload, type WebhookEvent, type WebhookRequest } from '../webhook.ts';

export const definition: ForgeDefinition = {
  kind: 'bitbucket',
  displayName: 'Bitbucket Cloud',
  tokenVariables: ['BITBUCKET_TOKEN'],
  tokenHelp:
    'Create a repository access token with "Pull requests: Read", or an API token with read:pullrequest:bitbucket, read:repository:bitbucket and read:user:bitbucket, and set BITBUCKET_EMAIL to its account\'s address.',
  parsePullRequestUrl,
  parseProjectUrl,
  parseOwnerUrl,
  ownerUrl,
  projectUrl,
  pullRequestUrl: (address) => `${projectUrl(address)}/pull-requests/${address.number}`,
  connect: async (address, fetch, scope) => (await import('./adapter.ts')).connect(definition, address, fetch, scope),
  connectOwner: async (address, fetch, scope) =>
    (await import('./owner.ts')).connectOwner(definition, address, fetch, scope),
  isAuthenticWebhook,
  readWebhook,
};

const WEB_ROOT = 'https://bitbucket.org';
const OTHER_SPELLINGS = /^https?:\/\/(?:www\.|altssh\.)?bitbucket\.org$/;

function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const [, , section, digits] = splitUrl(url, baseUrl)?.segments ?? [];
  const number = parseNumber(digits);
  const project = parseProjectUrl(url, baseUrl);
  return project && section === 'pull-requests' && number !== null ? { ...project, number } : null;
}

function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  const split = splitUrl(url, baseUrl);
  const [workspace, repository] = split?.segments ?? [];
  const project = `${workspace}/${repository?.replace(/\.git$/, '')}`;
  if (!split || !repository || !/^[\w-]+\/[\w.-]+$/.test(project) || parseOwnerUrl(url, baseUrl)) return null;
  return { kind: 'bitbucket', baseUrl: split.baseUrl.replace(OTHER_SPELLINGS, WEB_ROOT), project };
}

/** A workspace's page is `/NAME`, its overview, or its list of repositories. */
function parseOwnerUrl(url: URL, baseUrl: string | null): OwnerAddress | null {
  const split = splitUrl(url, baseUrl);
  const owner = /^([\w-]+)(?:\/workspace\/(?:overview|repositories))?$/.exec(split?.segments.join('/') ?? '')?.[1];
  if (!split || !owner) return null;
  return { kind: 'bitbucket', baseUrl: split.baseUrl.replace(OTHER_SPELLINGS, WEB_ROOT), owner };
}

function ownerUrl({ baseUrl, owner }: OwnerAddress): string {
  return `${baseUrl}/${encodePath(owner)}`;
}

function projectUrl({ baseUrl, project }: ProjectAddress): string {
  return `${baseUrl}/${encodePath(project)}`;
}

const event = z.object({
  pullrequest: z.object({
    id: z.int().positive(),
    source: z.object({ commit: z.object({ hash: z.string() }).nullish() }),
    destination: z.object({ repository: z.object({ full_name: z.string() }) }),
  }),
});

function isAuthenticWebhook(request: WebhookRequest, secret: string): boolean {
  return hasHmacSignature(request, secret, 'x-hub-signature', 'sha256=');
}

function readWebhook(request: WebhookRequest): WebhookEvent | null {
  const pull = readPayload(event, request)?.pullrequest;
  if (!pull) return null;
  return { project: pull.destination.repository.full_name, number: pull.id, head: pull.source.commit?.hash ?? null };
}
