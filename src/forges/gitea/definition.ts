import * as z from 'zod';
import type { ForgeDefinition, OwnerAddress, ProjectAddress, PullRequestAddress } from '../forge.ts';
import { encodePath, parseNumber, splitUrl } from '../urls.ts';
import { hasHmacSignature, readPayload, type WebhookEvent, type WebhookRequest } from '../webhook.ts';

export const definition: ForgeDefinition = {
  kind: 'gitea',
  displayName: 'Gitea or Forgejo',
  tokenVariables: ['GITEA_TOKEN'],
  tokenHelp:
    'Create an access token with the scopes write:repository, write:issue and read:user, for an account that can read the repository.',
  parsePullRequestUrl,
  parseProjectUrl,
  parseOwnerUrl,
  ownerUrl,
  projectUrl,
  pullRequestUrl: (address) => `${projectUrl(address)}/pulls/${address.number}`,
  connect: async (address, fetch, scope) => (await import('./adapter.ts')).connect(definition, address, fetch, scope),
  connectOwner: async (address, fetch, scope) =>
    (await import('./owner.ts')).connectOwner(definition, address, fetch, scope),
  isAuthenticWebhook,
  readWebhook,
};

/** The project is always the two segments before `pulls`, so the URL itself tells the sub-path. */
function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const split = splitUrl(url, baseUrl);
  if (split === null) return null;
  const { segments } = split;
  const at = segments.findIndex((name, index) => index >= 2 && name === 'pulls' && parseNumber(segments[index + 1]));
  const number = parseNumber(segments[at + 1]);
  if (at < 0 || number === null) return null;
  const root = [split.baseUrl, ...segments.slice(0, at - 2).map(encodePath)].join('/');
  return { kind: 'gitea', baseUrl: root, project: segments.slice(at - 2, at).join('/'), number };
}

function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  const split = splitUrl(url, baseUrl);
  if (split === null || split.segments.length < 2 || split.segments[0] === 'org') return null;
  const path = split.segments.slice(0, 2).join('/');
  return { kind: 'gitea', baseUrl: split.baseUrl, project: path.replace(/\.git$/, '') };
}

/** An owner's page is `/NAME`, or lies under `/org/NAME`. */
function parseOwnerUrl(url: URL, baseUrl: string | null): OwnerAddress | null {
  const split = splitUrl(url, baseUrl);
  const [first, second] = split?.segments ?? [];
  if (first !== 'org' && second !== undefined) return null;
  const owner = first === 'org' ? second : first;
  return split && owner ? { kind: 'gitea', baseUrl: split.baseUrl, owner } : null;
}

function ownerUrl({ baseUrl, owner }: OwnerAddress): string {
  return `${baseUrl}/${encodePath(owner)}`;
}

function projectUrl({ baseUrl, project }: ProjectAddress): string {
  return `${baseUrl}/${encodePath(project)}`;
}

const SIGNATURE_HEADERS = ['x-gitea-signature', 'x-forgejo-signature'];

const event = z.object({
  repository: z.object({ full_name: z.string() }),
  pull_request: z.object({ number: z.int(), head: z.object({ sha: z.string() }).nullish() }).nullish(),
  /** Older servers tell of a comment on a pull request with these two alone. */
  is_pull: z.boolean().nullish(),
  issue: z.object({ number: z.int() }).nullish(),
});

function isAuthenticWebhook(request: WebhookRequest, secret: string): boolean {
  return SIGNATURE_HEADERS.some((name) => hasHmacSignature(request, secret, name));
}

function readWebhook(request: WebhookRequest): WebhookEvent | null {
  const payload = readPayload(event, request);
  const number = payload?.pull_request?.number ?? (payload?.is_pull ? payload.issue?.number : undefined);
  if (!payload || number === undefined) return null;
  return { project: payload.repository.full_name, number, head: payload.pull_request?.head?.sha || null };
}
