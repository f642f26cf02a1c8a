import * as z from 'zod';
import type { ForgeDefinition, OwnerAddress, ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, splitUrl } from '../urls.ts';
import { hasHmacSignature, readPayload, type WebhookEvent, type WebhookRequest } from '../webhook.ts';
import * as schema from './schema.ts';

export const definition: ForgeDefinition = {
  kind: 'bitbucket-dc',
  displayName: 'Bitbucket Data Center',
  tokenVariables: ['BITBUCKET_TOKEN'],
  tokenHelp:
    'Create an HTTP access token for the repository, its project or a bot account, with "Repository read", or "Repository write" if the server refuses its comments.',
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

function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const found = findRepository(url, baseUrl);
  const number = parseNumber(found?.rest[1]);
  return found?.rest[0] === 'pull-requests' && number !== null ? { ...found.address, number } : null;
}

function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  return findRepository(url, baseUrl)?.address ?? null;
}

/** The repository in a URL, and the segments after it. Whatever stands before it is the server's context path. */
function findRepository(url: URL, baseUrl: string | null): { address: ProjectAddress; rest: string[] } | null {
  const split = splitUrl(url, baseUrl);
  if (split === null) return null;
  const { segments } = split;
  const page = segments.findIndex((name, at) => /^(?:projects|users)$/.test(name) && segments[at + 2] === 'repos');
  const start = page >= 0 ? page : segments.length - 3;
  const [section, owner, ...rest] = segments.slice(start);
  if (start < 0 || (page < 0 && section !== 'scm')) return null;
  const slug = page >= 0 ? rest[1] : rest[0]?.replace(/\.git$/, '');
  if (!owner || !slug || `${owner}${slug}`.includes('/')) return null;
  const root = [split.baseUrl, ...segments.slice(0, start).map(encodePath)].join('/');
  const project = schema.projectName(section === 'users' ? `~${owner}` : owner, slug);
  return { address: { kind: 'bitbucket-dc', baseUrl: root, project }, rest: rest.slice(2) };
}

/** A project's page is `/projects/KEY` and a user's `/users/NAME`, each with or without `/repos`. */
function parseOwnerUrl(url: URL, baseUrl: string | null): OwnerAddress | null {
  const split = splitUrl(url, baseUrl);
  if (split === null || findRepository(url, baseUrl)) return null;
  const segments = split.segments.at(-1) === 'repos' ? split.segments.slice(0, -1) : split.segments;
  const [section, name] = segments.slice(-2);
  if (!name || name.includes('/') || (section !== 'projects' && section !== 'users')) return null;
  const root = [split.baseUrl, ...segments.slice(0, -2).map(encodePath)].join('/');
  return { kind: 'bitbucket-dc', baseUrl: root, owner: schema.ownerName(section === 'users' ? `~${name}` : name) };
}

function ownerUrl({ baseUrl, owner }: OwnerAddress): string {
  return `${baseUrl}/${encodePath(owner.startsWith('~') ? `users/${owner.slice(1)}` : `projects/${owner}`)}`;
}

function projectUrl({ kind, baseUrl, project }: ProjectAddress): string {
  const { key, slug } = schema.splitProject(project);
  return `${ownerUrl({ kind, baseUrl, owner: key })}/repos/${encodePath(slug)}`;
}

const event = z.object({
  pullRequest: z.object({
    id: z.int().positive(),
    fromRef: schema.ref.pick({ latestCommit: true }),
    toRef: schema.ref,
  }),
});

function isAuthenticWebhook(request: WebhookRequest, secret: string): boolean {
  return hasHmacSignature(request, secret, 'x-hub-signature', 'sha256=');
}

function readWebhook(request: WebhookRequest): WebhookEvent | null {
  // A deleted pull request cannot be read again.
  if (request.headers.get('x-event-key') === 'pr:deleted') return null;
  const pull = readPayload(event, request)?.pullRequest;
  return pull ? { project: pull.toRef.repository.project, number: pull.id, head: pull.fromRef.latestCommit } : null;
}
