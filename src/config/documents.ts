import { isUtf8 } from 'node:buffer';
import { decodeText } from '../core/text.ts';

/** The text of a file of guidelines or lessons; null if it could not be read or is not UTF-8. */
export function documentText(bytes: Uint8Array | null | undefined): string | null {
  return bytes && isUtf8(bytes) && !bytes.includes(0) ? decodeText(bytes).replace(/\r\n?/g, '\n') : null;
}
