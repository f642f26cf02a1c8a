import { createHmac, timingSafeEqual } from 'node:crypto';
import type * as z from 'zod';
import { decodeText, parseJson, sha256 } from '../core/text.ts';

export interface WebhookRequest {
  readonly headers: Headers;
  readonly body: Uint8Array;
}

/** All that we take from an event: which pull request to read again. */
export interface WebhookEvent {
  readonly project: string;
  readonly number: number;
  /** The head that the event tells of, perhaps abbreviated. */
  readonly head: string | null;
}

/** Compares secrets in constant time. An empty secret matches nothing. */
export function secretsMatch(given: string | null, expected: string): boolean {
  if (given === null || expected === '') return false;
  return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));
}

/** Whether the header holds `prefix` and then the hex HMAC-SHA256 of the raw body. */
export function hasHmacSignature(request: WebhookRequest, secret: string, header: string, prefix = ''): boolean {
  const signature = createHmac('sha256', secret).update(request.body).digest('hex');
  return secret !== '' && secretsMatch(request.headers.get(header), prefix + signature);
}

/** An event's body, or null for any other shape. A hook set to send a form puts its JSON in the field `payload`. */
export function readPayload<T>(schema: z.ZodType<T>, request: WebhookRequest): T | null {
  const text = decodeText(request.body);
  const json = text.startsWith('payload=') ? new URLSearchParams(text).get('payload') : text;
  return schema.safeParse(parseJson(json ?? '')).data ?? null;
}
