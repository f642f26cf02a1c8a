import { EventStreamCodec } from '@smithy/eventstream-codec';
import { parseJson } from '../../core/text.ts';

const FRAME_LENGTH_BYTES = 4;

interface Frame {
  /** The event's type, or `error` for any exception. */
  readonly name: string;
  readonly data: string;
}

/** AWS's binary frames, each of which starts with its length. A wrong checksum throws. */
export function awsFrames(): (bytes: Uint8Array | null) => Frame[] {
  const toText = (bytes: Uint8Array | string): string => Buffer.from(bytes).toString();
  const codec = new EventStreamCodec(toText, (text) => Buffer.from(text));
  let rest = Buffer.alloc(0);
  return (bytes) => {
    const events: Frame[] = [];
    if (bytes) rest = Buffer.concat([rest, bytes]);
    while (rest.length >= FRAME_LENGTH_BYTES && rest.length >= rest.readUInt32BE()) {
      const { headers, body } = codec.decode(rest.subarray(0, rest.readUInt32BE()));
      rest = rest.subarray(rest.readUInt32BE());
      const header = (name: string): string => String(headers[name]?.value ?? '');
      if (header(':message-type') === 'event') {
        events.push({ name: header(':event-type'), data: toText(body) });
      } else {
        const type = header(':exception-type') || header(':error-code');
        const said = parseJson(toText(body)) ?? { message: header(':error-message') };
        events.push({ name: 'error', data: JSON.stringify({ error: { ...said, type } }) });
      }
    }
    return events;
  };
}
