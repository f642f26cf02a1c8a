import { createParser } from 'eventsource-parser';
import { parseJson } from '../../core/text.ts';

/** One event of a stream, whatever its framing. */
export interface StreamEvent {
  readonly name: string;
  readonly data: string;
}

/** Turns the bytes of a body into events. It is given null once, at a clean end. */
export type EventDecoder = (bytes: Uint8Array | null) => StreamEvent[];

/** So many characters tell a stream from one JSON body. */
const SNIFFED_LENGTH = 6;

/**
 * Tells a body's framing from its start, since gateways mislabel it. Null is a body to be read whole, and undefined
 * asks for more bytes.
 */
export async function decoderFor(start: Buffer, hasJsonLines: boolean): Promise<EventDecoder | null | undefined> {
  if (start[0] === 0) return (await import('./aws-frames.ts')).awsFrames();
  const text = start.toString().trimStart();
  if (text.startsWith(':') || /^(data|event|id|retry):/.test(text)) return serverSentEvents();
  if (text.length < SNIFFED_LENGTH) return undefined;
  if (!hasJsonLines || !text.startsWith('{')) return null;
  if (!text.includes('\n')) return undefined;
  return parseJson(text.slice(0, text.indexOf('\n'))) === undefined ? null : jsonLines();
}

function serverSentEvents(): EventDecoder {
  const decoder = new TextDecoder();
  const events: StreamEvent[] = [];
  const parser = createParser({ onEvent: ({ event = '', data }) => events.push({ name: event, data }) });
  return (bytes) => {
    // Some servers leave the blank line off their last event.
    parser.feed(bytes ? decoder.decode(bytes, { stream: true }) : '\n\n');
    return events.splice(0);
  };
}

function jsonLines(): EventDecoder {
  const decoder = new TextDecoder();
  let rest = '';
  return (bytes) => {
    const lines = (rest + (bytes ? decoder.decode(bytes, { stream: true }) : '\n')).split('\n');
    rest = lines.pop() ?? '';
    return lines.map((data) => ({ name: '', data }));
  };
}
