import * as z from 'zod';
import type { ForgeDefinition, WebhookEvent, WebhookRequest } from '../forge.ts';
import { hasHmacSignature, readPayload } from '../webhook.ts';
import { parseProjectUrl, parsePullRequestUrl, pullRequestUrl } from './urls.ts';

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

export const github: ForgeDefinition = {
  kind: 'github',
  displayName: 'GitHub',
  tokenVariables: ['GITHUB_TOKEN', 'GH_TOKEN', 'GITHUB_APP_PRIVATE_KEY'],
  tokenHelp:
    'Use a token with the permissions "Contents: read" and "Pull requests: write" ("Contents: write" also lets it resolve threads), or set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.',
  parsePullRequestUrl,
  parseProjectUrl,
  pullRequestUrl,
  connect: async (address, fetch, scope) => (await import('./project.ts')).connect(address, fetch, scope),
  isAuthenticWebhook: (request, secret) => hasHmacSignature(request, secret, 'x-hub-signature-256', 'sha256='),
  readWebhook,
};

function readWebhook(request: WebhookRequest): WebhookEvent | null {
  const event = EVENTS.includes(request.headers.get('x-github-event') ?? '') ? readPayload(payload, request) : null;
  if (event === null) return null;
  const { repository, pull_request: pull, issue } = event;
  if (pull) return { project: repository.full_name, number: pull.number, head: pull.head.sha };
  return issue?.pull_request ? { project: repository.full_name, number: issue.number, head: null } : null;
}
