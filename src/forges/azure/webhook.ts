import * as z from 'zod';
import type { WebhookEvent, WebhookRequest } from '../forge.ts';
import { readPayload, secretsMatch } from '../webhook.ts';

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
export function isAuthenticWebhook({ headers }: WebhookRequest, secret: string): boolean {
  const credentials = /^Basic +(\S+)$/i.exec(headers.get('authorization') ?? '')?.[1] ?? '';
  return secretsMatch(/:(.*)/s.exec(Buffer.from(credentials, 'base64').toString())?.[1] ?? null, secret);
}

/** Gives no head: an event has only that of the last merge attempt, which can lag behind a push. */
export function readWebhook(request: WebhookRequest): WebhookEvent | null {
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
