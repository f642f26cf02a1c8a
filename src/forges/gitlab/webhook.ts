import { createHmac } from 'node:crypto';
import * as z from 'zod';
import type { WebhookEvent, WebhookRequest } from '../forge.ts';
import { readPayload, secretsMatch } from '../webhook.ts';

const SIGNING_TOKEN_PREFIX = 'whsec_';

const project = z.object({ path_with_namespace: z.string() });
const mergeRequest = z.object({ iid: z.int().positive(), last_commit: z.object({ id: z.string() }).nullish() });
const event = z.discriminatedUnion('object_kind', [
  z.object({ object_kind: z.literal('merge_request'), project, object_attributes: mergeRequest }),
  z.object({ object_kind: z.literal('note'), project, merge_request: mergeRequest }),
]);

export function isAuthenticWebhook(request: WebhookRequest, secret: string): boolean {
  return secretsMatch(request.headers.get('x-gitlab-token'), secret) || isSigned(request, secret);
}

/** The timestamp's age is not checked: a replayed event only makes us read the merge request again. */
function isSigned({ headers, body }: WebhookRequest, secret: string): boolean {
  const key = Buffer.from(secret.slice(SIGNING_TOKEN_PREFIX.length), 'base64');
  if (!secret.startsWith(SIGNING_TOKEN_PREFIX) || key.length === 0) return false;
  const signature = createHmac('sha256', key)
    .update(`${headers.get('webhook-id')}.${headers.get('webhook-timestamp')}.`)
    .update(body)
    .digest('base64');
  return (headers.get('webhook-signature') ?? '').split(' ').some((given) => secretsMatch(given, `v1,${signature}`));
}

export function readWebhook(request: WebhookRequest): WebhookEvent | null {
  const payload = readPayload(event, request);
  if (payload === null) return null;
  const { iid, last_commit } = payload.object_kind === 'note' ? payload.merge_request : payload.object_attributes;
  return { project: payload.project.path_with_namespace, number: iid, head: last_commit?.id ?? null };
}
