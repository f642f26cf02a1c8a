import * as z from 'zod';
import type { ForgeDefinition, WebhookEvent } from '../forge.ts';
import { hasHmacSignature, readPayload } from '../webhook.ts';
import { parseProjectUrl, parsePullRequestUrl, pullRequestUrl } from './urls.ts';

const event = z.object({
  pullrequest: z.object({
    id: z.int().positive(),
    source: z.object({ commit: z.object({ hash: z.string() }).nullish() }),
    destination: z.object({ repository: z.object({ full_name: z.string() }) }),
  }),
});

export const bitbucket: ForgeDefinition = {
  kind: 'bitbucket',
  displayName: 'Bitbucket Cloud',
  tokenVariables: ['BITBUCKET_TOKEN'],
  tokenHelp:
    'Create a repository access token with "Pull requests: Read", or an API token with read:pullrequest:bitbucket, read:repository:bitbucket and read:user:bitbucket, and set BITBUCKET_EMAIL to its account\'s address.',
  parsePullRequestUrl,
  parseProjectUrl,
  pullRequestUrl,
  connect: async (address, fetch, scope) => (await import('./project.ts')).connect(address, fetch, scope),
  isAuthenticWebhook: (request, secret) => hasHmacSignature(request, secret, 'x-hub-signature', 'sha256='),

  readWebhook(request): WebhookEvent | null {
    const pull = readPayload(event, request)?.pullrequest;
    if (!pull) return null;
    return { project: pull.destination.repository.full_name, number: pull.id, head: pull.source.commit?.hash ?? null };
  },
};
