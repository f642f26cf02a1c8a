import { createHmac } from 'node:crypto';
import * as z from 'zod';
import type { ForgeDefinition, OwnerAddress, ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, splitUrl } from '../urls.ts';
import { readPayload, secretsMatch, type WebhookEvent, type WebhookRequest } from '../webhook.ts';

export const definition: ForgeDefinition = {
  kind: 'gitlab',
  displayName: 'GitLab',
  tokenVariables: ['GITLAB_TOKEN'],
  tokenHelp:
    'Create a project, group or personal access token with the api scope and the Developer role; in CI, store it masked but not protected.',
  parsePullRequestUrl,
  parseProjectUrl,
  parseOwnerUrl,
  ownerUrl,
  projectUrl,
  pullRequestUrl: (address) => `${projectUrl(address)}/-/merge_requests/${address.number}`,
  connect: async (address, fetch, scope) => (await import('./adapter.ts')).connect(definition, address, fetch, scope),
  connectOwner: async (address, fetch, scope) =>
    (await import('./owner.ts')).connectOwner(definition, address, fetch, scope),
  isAuthenticWebhook,
  readWebhook,
};

function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const split = splitUrl(url, baseUrl);
  if (split === null) return null;
  // Links made before GitLab 12.6 have no `/-/`.
  const at = split.segments.lastIndexOf('merge_requests');
  const number = at < 0 ? null : parseNumber(split.segments[at + 1]);
  const project = projectAt(split.baseUrl, split.segments.slice(0, at));
  return project && number ? { ...project, number } : null;
}

function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  const split = splitUrl(url, baseUrl);
  return split && projectAt(split.baseUrl, split.segments);
}

function projectAt(baseUrl: string, segments: readonly string[]): ProjectAddress | null {
  const path = segments.includes('-') ? segments.slice(0, segments.indexOf('-')) : segments;
  if (path.length < 2 || path[0] === 'groups' || path[0] === 'users') return null;
  return { kind: 'gitlab', baseUrl, project: path.join('/').replace(/\.git$/, '') };
}

/** A group's page is `/groups/PATH/-/…` or `/PATH`, and a user's `/users/NAME/…` or `/NAME`. */
function parseOwnerUrl(url: URL, baseUrl: string | null): OwnerAddress | null {
  const split = splitUrl(url, baseUrl);
  if (split === null) return null;
  const [first, ...rest] = split.segments;
  let path = split.segments;
  if (first === 'groups') path = rest.includes('-') ? rest.slice(0, rest.indexOf('-')) : rest;
  if (first === 'users') path = rest.slice(0, 1);
  const owner = path.join('/');
  return owner === '' || path.includes('-') || owner.endsWith('.git')
    ? null
    : { kind: 'gitlab', baseUrl: split.baseUrl, owner };
}

function ownerUrl({ baseUrl, owner }: OwnerAddress): string {
  return `${baseUrl}/${encodePath(owner)}`;
}

function projectUrl({ baseUrl, project }: ProjectAddress): string {
  return `${baseUrl}/${encodePath(project)}`;
}

const SIGNING_TOKEN_PREFIX = 'whsec_';

const project = z.object({ path_with_namespace: z.string() });
const mergeRequest = z.object({ iid: z.int().positive(), last_commit: z.object({ id: z.string() }).nullish() });
const event = z.discriminatedUnion('object_kind', [
  z.object({ object_kind: z.literal('merge_request'), project, object_attributes: mergeRequest }),
  z.object({ object_kind: z.literal('note'), project, merge_request: mergeRequest }),
]);

function isAuthenticWebhook(request: WebhookRequest, secret: string): boolean {
  return secretsMatch(request.headers.get('x-gitlab-token'), secret) || isSigned(request, secret);
}

/** Checks a signing token's signature, but not its age: a replay only makes us read the merge request again. */
function isSigned({ headers, body }: WebhookRequest, secret: string): boolean {
  const key = Buffer.from(secret.slice(SIGNING_TOKEN_PREFIX.length), 'base64');
  if (!secret.startsWith(SIGNING_TOKEN_PREFIX) || key.length === 0) return false;
  const signature = createHmac('sha256', key)
    .update(`${headers.get('webhook-id')}.${headers.get('webhook-timestamp')}.`)
    .update(body)
    .digest('base64');
  return (headers.get('webhook-signature') ?? '').split(' ').some((given) => secretsMatch(given, `v1,${signature}`));
}

function readWebhook(request: WebhookRequest): WebhookEvent | null {
  const payload = readPayload(event, request);
  if (payload === null) return null;
  const { iid, last_commit } = payload.object_kind === 'note' ? payload.merge_request : payload.object_attributes;
  return { project: payload.project.path_with_namespace, number: iid, head: last_commit?.id ?? null };
}
