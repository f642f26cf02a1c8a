import * as z from 'zod';
import type { ForgeDefinition, WebhookEvent } from '../forge.ts';
import { hasHmacSignature, readPayload } from '../webhook.ts';
import { ref } from './schema.ts';
import { parseProjectUrl, parsePullRequestUrl, pullRequestUrl } from './urls.ts';

const event = z.object({
  pullRequest: z.object({ id: z.int().positive(), fromRef: ref.pick({ latestCommit: true }), toRef: ref }),
});

export const bitbucketDataCenter: ForgeDefinition = {
  kind: 'bitbucket-dc',
  displayName: 'Bitbucket Data Center',
  tokenVariables: ['BITBUCKET_TOKEN'],
  tokenHelp:
    'Create an HTTP access token for the repository, its project or a bot account, with "Repository read", or "Repository write" if the server refuses its comments.',
  parsePullRequestUrl,
  parseProjectUrl,
  pullRequestUrl,
  connect: async (address, fetch, scope) => (await import('./project.ts')).connect(address, fetch, scope),
  isAuthenticWebhook: (request, secret) => hasHmacSignature(request, secret, 'x-hub-signature', 'sha256='),

  readWebhook(request): WebhookEvent | null {
    // Nothing is left to read again.
    if (request.headers.get('x-event-key') === 'pr:deleted') return null;
    const pull = readPayload(event, request)?.pullRequest;
    return pull ? { project: pull.toRef.repository.project, number: pull.id, head: pull.fromRef.latestCommit } : null;
  },
};
