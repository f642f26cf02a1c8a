import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type * as z from 'zod';
import { type MarkerKind, PAYLOADS, type Payload } from './payloads.ts';

const VERSION = 1;
const MAX_PAYLOAD_BYTES = 2 * 1024 * 1024;

/** A marker is an unused link definition, which every forge hides; Bitbucket shows HTML comments. */
const MARKER = /^\[\/\/\]: # \(secondlook:v(\d{1,4}):([a-z-]{1,32}):([^()\s]*)\)$/;

/** A marker's parts, which every version shares. */
export interface Envelope {
  /** Written by a later Secondlook, whose payloads we cannot read. */
  readonly isNewer: boolean;
  readonly kind: string;
  readonly data: string;
  /** The comment without its marker. */
  readonly text: string;
}

export function marker<Kind extends MarkerKind>(kind: Kind, payload: Payload<Kind>): string {
  const data = deflateRawSync(JSON.stringify(payload), { level: 9 }).toString('base64url');
  return `[//]: # (secondlook:v${VERSION}:${kind}:${data})`;
}

export function withMarker(text: string, markerLine: string): string {
  return `${text.trimEnd()}\n\n${markerLine}`;
}

/** A comment's marker. Only the last line counts, so that neither quoted text nor suggested code can pass for one. */
export function envelopeOf(body: string): Envelope | null {
  const trimmed = body.trimEnd();
  const lastLine = trimmed.lastIndexOf('\n') + 1;
  const [, version, kind, data] = MARKER.exec(trimmed.slice(lastLine)) ?? [];
  if (kind === undefined || data === undefined) return null;
  return { isNewer: Number(version) > VERSION, kind, data, text: trimmed.slice(0, lastLine).trimEnd() };
}

/** A marker's payload. Null for another kind, a later version or a damaged one: people can edit our comments. */
export function payloadOf<Kind extends MarkerKind>(kind: Kind, envelope: Envelope): Payload<Kind> | null {
  if (envelope.isNewer || envelope.kind !== kind) return null;
  const schemas: { [Each in MarkerKind]: z.ZodType<Payload<Each>> } = PAYLOADS;
  try {
    const json = inflateRawSync(Buffer.from(envelope.data, 'base64url'), { maxOutputLength: MAX_PAYLOAD_BYTES });
    return schemas[kind].parse(JSON.parse(json.toString()));
  } catch {
    return null;
  }
}
