import { createHash } from 'node:crypto';
import type { ChangedFile } from './change.ts';

/** Decodes bytes, dropping a byte-order mark. */
export function decodeText(bytes: Uint8Array, encoding = 'utf-8'): string {
  return new TextDecoder(encoding).decode(bytes);
}

/** A file's true encoding: UTF-16 if it starts with that byte-order mark, else the declared one. */
export function encodingIn(bytes: Uint8Array, declared: string): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  // A glob that declares UTF-16 may also cover files that are not: those have no NUL, not even in a line end.
  return declared.startsWith('utf-16') && !bytes.includes(0) ? 'utf-8' : declared;
}

export function decodeFile(bytes: Uint8Array, declaredEncoding: string): string {
  return decodeText(bytes, encodingIn(bytes, declaredEncoding));
}

/** Whether some of the file's bytes are no text in this encoding. */
export function isLossy(file: ChangedFile, encoding: string): boolean {
  if (file.kind !== 'text') return false;
  const bytes = (file.new ?? file.old)?.bytes;
  if (!bytes) return file.hunks.some((hunk) => hunk.lines.some((line) => line.text.includes('\uFFFD')));
  try {
    new TextDecoder(encodingIn(bytes, encoding), { fatal: true }).decode(bytes);
    return false;
  } catch {
    return true;
  }
}

/** Lines as git counts them: only LF ends one, and a CR before it is not part of the text. */
export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  return lines;
}

export function sha256(...parts: ReadonlyArray<string | Uint8Array>): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part).update('\0');
  return hash.digest('hex');
}

/** Most tokenizers give code about 3.9 bytes a token. Claude's gives less, and the gateway corrects for each model. */
const BYTES_PER_TOKEN = 3.3;

export function estimateTokens(text: string): number {
  return tokensInBytes(Buffer.byteLength(text));
}

export function tokensInBytes(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/**
 * Wraps text that we do not trust for a prompt. The tag comes from the text's own hash, so the text cannot close it,
 * and the same text always gives the same bytes, which providers' caches need.
 */
export function asData(label: string, text: string): string {
  const tag = `data-${sha256(label, text).slice(0, 12)}`;
  return `<${tag} is=${JSON.stringify(label)}>\n${text}\n</${tag}>`;
}

/** Cuts a text to at most `length` UTF-16 units, the ellipsis included, and never in the middle of a character. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, Math.max(length - 1, 0)).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** The offset itself, or the one before where it would cut a character in half. */
export function characterStart(text: string, offset: number): number {
  return /[\uDC00-\uDFFF]/.test(text.charAt(offset)) ? offset - 1 : offset;
}

export function hasByteOrderMark(bytes: Uint8Array | null | undefined): boolean {
  return bytes?.[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
}

/** Git takes a file for binary if it finds a NUL this early. */
export const BINARY_PROBE_BYTES = 8000;

export function looksBinary(bytes: Uint8Array): boolean {
  return bytes.subarray(0, BINARY_PROBE_BYTES).includes(0);
}

/** Shows a character that cannot be seen, as `<U+202E>`. */
export function spellOut(character: string): string {
  return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
}

/** One UTF-16 unit, as JSON escapes it. */
export function jsonEscape(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Parses JSON, or gives undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
