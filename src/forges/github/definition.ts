import * as z from 'zod';
import type { ForgeDefinition, OwnerAddress, ProjectAddress, PullRequestAddress } from '../forge.ts';
import { parseNumber, pathSegments } from '../urls.ts';
import { hasHmacSignature, readPayload, type WebhookEvent, type WebhookRequest } from '../webhook.ts';

export const definition: ForgeDefinition = {
  kind: 'github',
  displayName: 'GitHub',
  tokenVariables: ['GITHUB_TOKEN', 'GH_TOKEN', 'GITHUB_APP_PRIVATE_KEY'],
  tokenHelp:
    'Use a token with the permissions "Contents: read" and "Pull requests: write" ("Contents: write" also lets it resolve threads, and read access to Issues, Checks and Commit statuses shows it tickets and failed checks), or set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.',
  parsePullRequestUrl,
  parseProjectUrl,
  parseOwnerUrl,
  ownerUrl,
  projectUrl,
  pullRequestUrl: (address) => `${projectUrl(address)}/pull/${address.number}`,
  connect: async (address, fetch, scope) => (await import('./adapter.ts')).connect(definition, address, fetch, scope),
  connectOwner: async (address, fetch, scope) =>
    (await import('./owner.ts')).connectOwner(definition, address, fetch, scope),
  isAuthenticWebhook,
  readWebhook,
};

function parsePullRequestUrl(url: URL, baseUrl: string | null): PullRequestAddress | null {
  const [, , section, digits] = pathSegments(url);
  const number = parseNumber(digits);
  const project = parseProjectUrl(url, baseUrl);
  return project && section === 'pull' && number !== null ? { ...project, number } : null;
}

function parseProjectUrl(url: URL, baseUrl: string | null): ProjectAddress | null {
  const [owner, repository] = pathSegments(url);
  const project = `${owner}/${repository?.replace(/\.git$/, '')}`;
  const root = rootOf(url, baseUrl);
  if (!repository || !/^[\w.-]+\/[\w.-]+$/.test(project) || owner === 'orgs' || root === null) return null;
  return { kind: 'github', baseUrl: root, project };
}

/** An owner's page is `/NAME`, or lies under `/orgs/NAME`. */
function parseOwnerUrl(url: URL, baseUrl: string | null): OwnerAddress | null {
  const [first, second] = pathSegments(url);
  if (first !== 'orgs' && second !== undefined) return null;
  const owner = first === 'orgs' ? second : first;
  const root = rootOf(url, baseUrl);
  return owner && /^[\w.-]+$/.test(owner) && root !== null ? { kind: 'github', baseUrl: root, owner } : null;
}

/** GitHub is never served under a sub-path. */
function rootOf({ origin }: URL, baseUrl: string | null): string | null {
  if (new URL(baseUrl ?? origin).origin !== origin) return null;
  return origin.replace(/^https?:\/\/(?:www\.)?github\.com$/, 'https://github.com');
}

function ownerUrl({ baseUrl, owner }: OwnerAddress): string {
  return `${baseUrl}/${owner}`;
}

function projectUrl({ baseUrl, project }: ProjectAddress): string {
  return `${baseUrl}/${project}`;
}

const EVENTS = [
  'pull_request',
  'pull_request_review',
  'pull_request_review_comment',
  'pull_request_review_thread',
  'issue_comment',
];

const payload = z.object({
  repository: z.object({ full_name: z.string() }),
  pull_request: z.object({ number: z.int().positive(), head: z.object({ sha: z.string() }) }).optional(),
  issue: z.object({ number: z.int().positive(), pull_request: z.object({}).nullish() }).optional(),
});

function isAuthenticWebhook(request: WebhookRequest, secret: string): boolean {
  return hasHmacSignature(request, secret, 'x-hub-signature-256', 'sha256=');
}

function readWebhook(request: WebhookRequest): WebhookEvent | null {
  const event = EVENTS.includes(request.headers.get('x-github-event') ?? '') ? readPayload(payload, request) : null;
  if (event === null) return null;
  const { repository, pull_request: pull, issue } = event;
  if (pull) return { project: repository.full_name, number: pull.number, head: pull.head.sha };
  return issue?.pull_request ? { project: repository.full_name, number: issue.number, head: null } : null;
}
