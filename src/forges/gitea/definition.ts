import * as z from 'zod';
import type { ForgeDefinition, ProjectAddress, PullRequestAddress, WebhookEvent } from '../forge.ts';
import { encodePath, parseNumber, splitUrl } from '../urls.ts';
import { hasHmacSignature, readPayload } from '../webhook.ts';

const SIGNATURE_HEADERS = ['x-gitea-signature', 'x-forgejo-signature'];

const event = z.object({
  repository: z.object({ full_name: z.string() }),
  pull_request: z.object({ number: z.int(), head: z.object({ sha: z.string() }).nullish() }).nullish(),
  /** Older servers tell of a comment on a pull request with these two alone. */
  is_pull: z.boolean().nullish(),
  issue: z.object({ number: z.int() }).nullish(),
});

export const gitea: ForgeDefinition = {
  kind: 'gitea',
  displayName: 'Gitea or Forgejo',
  tokenVariables: ['GITEA_TOKEN'],
  tokenHelp:
    'Create an access token with the scopes write:repository, write:issue and read:user, for an account that can read the repository.',

  // The project is always the two segments before `pulls`, so the URL itself tells the sub-path.
  parsePullRequestUrl(url, baseUrl): PullRequestAddress | null {
    const split = splitUrl(url, baseUrl);
    if (split === null) return null;
    const { segments } = split;
    const at = segments.findIndex((name, index) => index >= 2 && name === 'pulls' && parseNumber(segments[index + 1]));
    const number = parseNumber(segments[at + 1]);
    if (at < 0 || number === null) return null;
    const root = [split.baseUrl, ...segments.slice(0, at - 2).map(encodePath)].join('/');
    return { kind: 'gitea', baseUrl: root, project: segments.slice(at - 2, at).join('/'), number };
  },

  parseProjectUrl(url, baseUrl): ProjectAddress | null {
    const split = splitUrl(url, baseUrl);
    if (split === null || split.segments.length < 2) return null;
    return {
      kind: 'gitea',
      baseUrl: split.baseUrl,
      project: split.segments
        .slice(0, 2)
        .join('/')
        .replace(/\.git$/, ''),
    };
  },

  pullRequestUrl: ({ baseUrl, project, number }) => `${baseUrl}/${encodePath(project)}/pulls/${number}`,

  connect: async (address, fetch, scope) => (await import('./project.ts')).connect(address, fetch, scope),

  isAuthenticWebhook: (request, secret) => SIGNATURE_HEADERS.some((name) => hasHmacSignature(request, secret, name)),

  readWebhook(request): WebhookEvent | null {
    const payload = readPayload(event, request);
    const number = payload?.pull_request?.number ?? (payload?.is_pull ? payload.issue?.number : undefined);
    if (!payload || number === undefined) return null;
    return { project: payload.repository.full_name, number, head: payload.pull_request?.head?.sha || null };
  },
};
