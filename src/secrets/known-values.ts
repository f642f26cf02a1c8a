import { unescape as percentDecode } from 'node:querystring';
import { remember } from '../core/collections.ts';
import type { Environment } from '../core/run-scope.ts';
import { PLACEHOLDER_EXAMPLE } from './placeholder.ts';
import type { SecretSpan, Span } from './scanning.ts';
import { decodeBase64, isFamiliar, isLocation, isSentence, isStandIn, looksGenerated } from './secret-values.ts';

/** The secrets that a run has seen, to find them again where nothing marks them as secrets. */
interface KnownValues {
  add(value: string): void;
  find(text: string): Span[];
}

/** Values are indexed by a hash of this many first characters, five bits for each. */
const MIN_LENGTH = 6;
const HASH_MASK = 2 ** (5 * MIN_LENGTH) - 1;
/** A longer value is kept in pieces, which bounds the work at each place of a text. */
const MAX_LENGTH = 128;
/** A shorter value may be part of an unrelated name or hash. */
const MIN_LENGTH_INSIDE_WORD = 10;

/** Words, numbers and names, whose masking would hide ordinary code. */
const ORDINARY =
  /^[\p{L}_ .-]{1,11}$|^\p{L}\p{Ll}{1,12}(?:tion|ment|ator|ing|search|base|server)$|^-----|^[\w.]+:$|^[\d.:]{1,9}$|^(?:pass(?:word)?|secret|token|key|test|user|admin|value|postgres|mysql|redis|python)[_-]?\d{1,2}$|^(?:[a-z]{1,20}_){0,5}(?:password|token|key|secret|id)(?:_[a-z]+){0,2}$|^[a-z]+-(?:password|secret|token|key|test|dev|local)$|^127\.0\.0\.1$/u;
const READS_AS_CODE = /^[\w.$]+\(.*\);?$|\s[=<>&|{}]|[:;{}]\s|\s.*[;{]$/;

export function knownValues(): KnownValues {
  const values = new Map<string, { isQuotedOnly: boolean }>();
  /** The lengths of the values with each hash: longest first, since one value may begin with another. */
  const lengthsByHash = new Map<number, number[]>();
  const added = new Set<string>();

  function index(value: string, isQuotedOnly: boolean): void {
    let hash = 0;
    for (let at = 0; at < MIN_LENGTH; at++) hash = nextHash(hash, value, at);
    values.set(value, { isQuotedOnly });
    const lengths = remember(lengthsByHash, hash, () => []);
    if (lengths.includes(value.length)) return;
    lengths.push(value.length);
    lengths.sort((a, b) => b - a);
  }

  function isKnown(text: string, span: Span): boolean {
    const known = span.end <= text.length && values.get(text.slice(span.start, span.end));
    return known ? standsAlone(text, span, known.isQuotedOnly) : false;
  }

  return {
    add(value): void {
      if (added.has(value)) return;
      added.add(value);
      if (!isWorthTracking(value)) return;
      for (const form of encodedForms(value).filter(isWorthTracking)) {
        for (const piece of pieces(form)) index(piece, mayBeOrdinary(piece));
      }
    },
    find(text): Span[] {
      const spans: Span[] = [];
      for (let at = 0, hash = 0, covered = 0; at < text.length && values.size > 0; at++) {
        hash = nextHash(hash, text, at);
        const start = at + 1 - MIN_LENGTH;
        const lengths = start < 0 ? undefined : lengthsByHash.get(hash);
        const length = lengths?.find((each) => start + each > covered && isKnown(text, { start, end: start + each }));
        if (length === undefined) continue;
        covered = start + length;
        spans.push({ start, end: covered });
      }
      return spans;
    },
  };
}

/** Whether a value may also be a name, code or a part of our prompts. It is then masked only as a whole string. */
function mayBeOrdinary(value: string): boolean {
  return (
    isSentence(value) ||
    READS_AS_CODE.test(value) ||
    /^[a-z]+_[a-z]+$/.test(value) ||
    (isFamiliar(value) && !/\d|^[a-z]+(?:-[a-z]+){2,}$/.test(value))
  );
}

function nextHash(hash: number, text: string, index: number): number {
  return ((hash << 5) ^ text.charCodeAt(index)) & HASH_MASK;
}

function isWorthTracking(value: string): boolean {
  if (value.length < MIN_LENGTH || PLACEHOLDER_EXAMPLE.includes(value.replace(/\d+/, '1'))) return false;
  if (/^[A-Za-z][a-z]+$/.test(value) && isFamiliar(value)) return false;
  const isRandomLetters =
    /^(?:[a-z]{0,3}[A-Z]{1,3}){3,}[a-z]{0,3}$/.test(value.slice(0, 12)) && /[a-z].*[A-Z]/.test(value);
  return looksGenerated(value) || isRandomLetters || !(ORDINARY.test(value) || isStandIn(value) || isLocation(value));
}

/** The value as it stands, and encoded or decoded as in a URL, JSON, XML or base64. */
function encodedForms(value: string): string[] {
  const inUrl = formEncoded(value);
  const decoded = decodeBase64(value) ?? value;
  const forms = [
    value,
    inUrl,
    inUrl.replaceAll('+', '%20').replaceAll('%21', '!'),
    percentDecode(value),
    JSON.stringify(value).slice(1, -1),
    value.replaceAll('&amp;', '&'),
    value.replaceAll('&', '&amp;'),
    Buffer.from(value).toString('base64'),
    decoded,
    decoded === value ? value : decoded.slice(decoded.indexOf(':') + 1),
  ];
  return [...new Set(forms)].filter((form) => !/[\r\n]/.test(form));
}

function formEncoded(value: string): string {
  return new URLSearchParams({ value }).toString().slice('value='.length);
}

/** Cuts a long value into pieces that overlap, so that together they are masked as one. */
function pieces(value: string): string[] {
  const starts = Array.from({ length: Math.ceil(value.length / (MAX_LENGTH - 1)) }, (_, at) => at * (MAX_LENGTH - 1));
  return starts.map((start) =>
    value.slice(Math.max(0, Math.min(start, value.length - MAX_LENGTH)), start + MAX_LENGTH),
  );
}

function standsAlone(text: string, { start, end }: Span, isQuotedOnly: boolean): boolean {
  const [before, value, after] = [text.slice(Math.max(0, start - 3), start), text.slice(start, end), text.charAt(end)];
  if (isQuotedOnly) return /["'`]$/.test(before) && /["'`]/.test(after);
  if (value.length >= MIN_LENGTH_INSIDE_WORD && !/^[A-Za-z_]+$/.test(value)) return true;
  const continuesWord = /\w$/.test(before) && /^\w/.test(value) && !/(?:-\w|\\[nrt]|%[\dA-F]{2})$/.test(before);
  return !continuesWord && !(/\w/.test(after) && /\w$/.test(value));
}

const SECRET_VARIABLE =
  /(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|_KEY|_KEY_ID|_PAT|_PASS|_JWT(?:_V\d)?|_TOKEN_BEDROCK)$/i;
const NOT_SECRET_VARIABLE = /(?:PUBLIC|GPG|PROJECT|CACHE)_KEY$/i;
/**
 * Values that are left readable: masking `postgres` or `ollama` everywhere would hide ordinary code, and a path only
 * says where a key is.
 */
const TOO_COMMON = /^.{0,5}$|^[a-z]{1,11}$|^[A-Z]{1,11}$|^\d{1,9}$|^(?:\/[\w.-]+){2,}\.\w+$|^-----/;

/** The secrets that this process holds, in each form that they may take in a URL, a header or JSON. */
export function ownSecrets(env: Environment, alsoSecret: readonly string[]): string[] {
  const values = Object.entries(env).flatMap(([name, value = '']) => {
    if (name.endsWith('_CUSTOM_HEADERS')) return value.split(/[\r\n]|\\n/).flatMap(secretsInHeaderLine);
    const password = /^[\w+.-]+:\/\/[^/:]*:(.+)@/.exec(value)?.[1];
    if (password) return [password, percentDecode(password)];
    return SECRET_VARIABLE.test(name) && !NOT_SECRET_VARIABLE.test(name) ? [value] : [];
  });
  const lines = [...values, ...alsoSecret].flatMap((value) => value.split(/[\r\n]|\\n/)).map((line) => line.trim());
  return [
    ...new Set(
      lines.filter((line) => !TOO_COMMON.test(line) && !PLACEHOLDER_EXAMPLE.includes(line)).flatMap(transmittedForms),
    ),
  ];
}

const CREDENTIAL_HEADER = /auth|key|token|secret|passw|cookie|signature|credential|jwt|session/i;
const PUBLIC_HEADER = /^(anthropic-(beta|version)|openai-beta|user-agent|(http-)?referer|x-title|accept.*)$/i;
const PLAIN_WORDS = /^[A-Z]?[a-z]{1,14}(?:[ ./_-][A-Z]?[a-z]{1,14})*$/;

/** The secrets in a custom header. Plain words under a harmless name are none: a team's name is also a folder's. */
function headerSecrets(name: string, value: string): string[] {
  const isCredential = CREDENTIAL_HEADER.test(name) || CREDENTIAL_HEADER.test(value);
  if (PUBLIC_HEADER.test(name.trim()) || (!isCredential && PLAIN_WORDS.test(value.trim()))) return [];
  // A server may echo a token without its scheme, or one cookie or field of several.
  const parts = value
    .split(/[\s;,="':{}]+/)
    .filter((part) => looksGenerated(part) || (isCredential && /\d/.test(part)));
  return [value, value.replace(/^\s*(?:Bearer|Basic|Token) /i, ''), ...parts];
}

/** A variable in the value of a header in the operator's file. */
export const HEADER_REFERENCE = /\$\{(\w+)\}/g;

/** The secrets in the headers of the operator's file, which are given by provider and may name variables. */
export function secretsInHeaders(
  headers: Readonly<Record<string, Readonly<Record<string, string>>>>,
  env: Environment,
): string[] {
  return Object.values(headers)
    .flatMap((each) => Object.entries(each))
    .flatMap(([name, value]) => {
      const filled = value.replace(HEADER_REFERENCE, (_, variable) => env[variable]?.trim() ?? '');
      const referred = Array.from(value.matchAll(HEADER_REFERENCE), ([, variable = '']) => env[variable] ?? '');
      return [filled, ...referred].flatMap((each) => headerSecrets(name, each));
    });
}

function secretsInHeaderLine(line: string): string[] {
  const colon = line.indexOf(':');
  return headerSecrets(line.slice(0, Math.max(colon, 0)), line.slice(colon + 1));
}

function transmittedForms(value: string): string[] {
  return [
    value,
    encodeURIComponent(value),
    formEncoded(value),
    JSON.stringify(value).slice(1, -1),
    ...base64Forms(value),
  ];
}

/**
 * A value's base64 at each of the three offsets that it may have inside `user:token`, without the characters at its
 * edges, which depend on its neighbours.
 */
function base64Forms(value: string): string[] {
  const bytes = Buffer.from(value);
  const inner = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  return [bytes.toString('base64'), ...inner].flatMap((form) => [form, form.replaceAll('+', '-').replaceAll('/', '_')]);
}

export function findValues(text: string, values: readonly string[]): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const value of values) {
    for (let start = text.indexOf(value); start >= 0; start = text.indexOf(value, start + value.length)) {
      spans.push({ start, end: start + value.length, kind: 'own', name: '' });
    }
  }
  return spans;
}
