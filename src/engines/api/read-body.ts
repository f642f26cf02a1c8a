import * as z from 'zod';
import { parseJson } from '../../core/text.ts';
import type { CallActivity } from '../activity.ts';
import { decoderFor, type EventDecoder, type StreamEvent } from './stream-events.ts';
import { type Assembly, DONE, type StreamProtocol } from './stream-protocols.ts';

/** What a successful response held. */
export type Body =
  /** One body as it came, or a whole stream put together. */
  | { readonly kind: 'whole'; readonly text: string }
  | { readonly kind: 'error-event'; readonly text: string }
  | { readonly kind: 'broken'; readonly why: string | Error };

const ErrorEvent = z.union([
  z.object({ type: z.literal('error') }),
  z.object({ object: z.literal('error') }),
  z.object({ error: z.union([z.string().min(1), z.looseObject({})]) }),
  z.object({ response: z.object({ error: z.looseObject({}) }) }),
]);

/** Reads a response in whichever form it comes. A stream counts only if it reaches its protocol's end. */
export async function readBody(
  response: Response,
  protocol: StreamProtocol,
  activity: CallActivity | undefined,
): Promise<Body> {
  const assembly = protocol.assemble();
  const unread: Uint8Array[] = [];
  let decode: EventDecoder | null | undefined;

  /** Returns how the stream ended, if one of these events ends it. */
  function take(events: readonly StreamEvent[]): Body | undefined {
    for (const event of events) {
      const failure = addEvent(assembly, event, activity);
      if (failure) return failure;
      if (assembly.isWhole() && !assembly.expectsMore?.()) return assembled(assembly);
    }
    return undefined;
  }

  try {
    for await (const bytes of response.body ?? []) {
      activity?.heardBytes();
      unread.push(bytes);
      if (decode === undefined) decode = await decoderFor(Buffer.concat(unread), protocol.hasJsonLines === true);
      const end = decode ? take(decode(Buffer.concat(unread.splice(0)))) : undefined;
      if (end) return end;
    }
    if (decode) return take(decode(null)) ?? assembled(assembly);
  } catch (error) {
    return assembly.isWhole()
      ? assembled(assembly)
      : { kind: 'broken', why: error instanceof Error ? error : String(error) };
  }

  const text = Buffer.concat(unread).toString();
  if (text.trim() === '') return { kind: 'broken', why: 'it was empty' };
  const json = parseJson(text);
  if (json === undefined && /^\s*[[{]/.test(text)) return { kind: 'broken', why: 'its JSON ends early' };
  // Gemini streams one JSON list when a gateway drops the query.
  if (!Array.isArray(json)) return { kind: 'whole', text };
  return take(json.map((chunk) => ({ name: '', data: JSON.stringify(chunk) }))) ?? assembled(assembly);
}

function addEvent(assembly: Assembly, { name, data }: StreamEvent, activity: CallActivity | undefined): Body | null {
  const isDone = data.trim() === '[DONE]';
  const json = isDone ? {} : parseJson(data);
  // The test for the word spares nearly every event the schema.
  if (name === 'error' || (data.includes('error') && ErrorEvent.safeParse(json).success))
    return { kind: 'error-event', text: data };
  // A gateway's own keep-alive may be any word.
  if (!isDone && !data.trimStart().startsWith('{')) return null;
  try {
    const written = assembly.add(json, isDone ? DONE : name);
    if (written !== '') activity?.heardOutput(Buffer.byteLength(written));
    if (activity) activity.reported ??= assembly.spent?.() ?? null;
    return null;
  } catch {
    return { kind: 'broken', why: 'an event could not be read' };
  }
}

function assembled(assembly: Assembly): Body {
  return assembly.isWhole()
    ? { kind: 'whole', text: JSON.stringify(assembly.body()) }
    : { kind: 'broken', why: 'the stream ended before its last event' };
}
