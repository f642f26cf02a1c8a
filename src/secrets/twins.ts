// A weak value, such as `test`, cannot be masked wherever it stands. But masked where a test sets it and readable where
// the test expects it, it makes the test look wrong. So it is masked in the strings that mean the same credential.
import { isTestPath } from '../core/path-kinds.ts';
import { snakeCase } from './key-names.ts';
import { ANY_PLACEHOLDER } from './placeholder.ts';
import { lineBefore, type Span } from './scanning.ts';
import { decodeBase64 } from './secret-values.ts';

const WHOLE_STRING = /(?<=(["'`]))[^"'`\\\n]{2,128}(?=\\?\1)/g;
/** The end of a header, of `user:password`, or of a pair in a query or a connection string. */
const PART_OF_STRING =
  /(?<=\b(?:Bearer|Basic|[Tt]oken|Bot|ApiKey) |[\w}][:=]|\w: )[^\s:&;@,"'`\\]{2,128}(?=["'`&;@\\])/g;
const AFTER_SCHEME = /\b(?:Bearer|Basic|Bot|ApiKey) $/;
/** A word, a number or a name, which a program may well hold for another reason. */
const COMMON = /^(?:[\p{L}_.]+|[\d.:]+)$/u;
const CREDENTIAL_WORDS = 'pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api|access|private)_?key|credential|creds?';
const NAMES_CREDENTIAL = new RegExp(`(?:^|_)(?:${CREDENTIAL_WORDS}|auth|authorization)s?_?\\d*$`);
const MENTIONS_CREDENTIAL = new RegExp(
  `(?:^|_)(?:${CREDENTIAL_WORDS}|auth|authori[sz]\\w+|authenticat\\w+|basic|bearer|log_?in|sign_?in|bcrypt)s?(?:_|\\d|$)`,
);
/** The name that a string, or the end of one, is given to. */
const GIVEN_TO = /([\w-]{1,60})\\?["'`\]]{0,2}(?: {0,40}(?::|:?=|=>) {0,40}\\?["'`]|=|: )$/;
/** Names that say nothing of what a value is. */
const NEUTRAL = /^(?:expect(?:ed)?|want(?:ed)?|actual|got|result|input|output|value|plain(?:_?text)?)$/;
/** A string that is a key, a module or a test's title, by what stands before or after it. */
const BEFORE_NAME = /(?:[\w)\]]\[|\b(?:import|from|require|describe|context|it|test)[ (])["'`]$/;
const AFTER_NAME = /^\\?["'`](?::| ?=>)/;
/** As a string this is far more often a field's name, and it stays readable where it is set too. */
const FIELD_NAME = /^(?:password|token)$/i;
const REACH = 200;

/** What a string's surroundings say that it is. */
type Role = 'credential' | 'unknown' | 'other';

/**
 * The other places of a file where masked values stand for the same credential. `masked` holds the values of the whole
 * run, and `own` the spans that are masked in this file already.
 */
export function findTwins(text: string, path: string, masked: ReadonlySet<string>, own: readonly Span[]): Span[] {
  if (masked.size === 0) return [];
  const ownStarts = new Set(own.map(({ start }) => start));
  const ownValues = new Set(own.map(({ start, end }) => text.slice(start, end)));
  const twins = [...text.matchAll(WHOLE_STRING), ...text.matchAll(PART_OF_STRING)].flatMap((match) => {
    const [value, start] = [match[0], match.index];
    const isEncoded = !masked.has(value);
    if (ownStarts.has(start) || (isEncoded && !masked.has(encodedPassword(value)))) return [];
    if (FIELD_NAME.test(value)) return [];
    const span = { start, end: start + value.length };
    const before = lineBefore(text, start, REACH);
    if (!isInString(before)) return [];
    const isSure = isEncoded || !COMMON.test(value) || AFTER_SCHEME.test(before);
    return [{ span, value, isSure, role: roleOf(text, span, before) }];
  });

  const isTest = isTestPath(path);
  // With `user: 'test', password: 'test'`, an assertion that names neither may mean either.
  const ambiguous = new Set(twins.filter(({ role }) => role === 'other').map(({ value }) => value));
  return twins
    .filter(({ value, isSure, role }) => {
      if (isSure) return true;
      if (role === 'credential') return isTest || ownValues.has(value);
      return role === 'unknown' && isTest && ownValues.has(value) && !ambiguous.has(value);
    })
    .map(({ span }) => span);
}

/** The password of `user:password` in base64, or an empty string. */
function encodedPassword(value: string): string {
  return /:(.+)/.exec(decodeBase64(value) ?? '')?.[1] ?? '';
}

function isInString(before: string): boolean {
  return /["'`]$/.test(before) || ['"', "'", '`'].some((quote) => before.split(quote).length % 2 === 0);
}

function roleOf(text: string, { start, end }: Span, before: string): Role {
  const after = text.slice(end, end + REACH).split('\n', 1)[0] ?? '';
  if (BEFORE_NAME.test(before) || AFTER_NAME.test(after)) return 'other';
  const name = snakeCase(GIVEN_TO.exec(before)?.[1] ?? 'value');
  if (!NEUTRAL.test(name)) return NAMES_CREDENTIAL.test(name) ? 'credential' : 'other';
  // An argument on a line of its own belongs to the call above it.
  const above = /^\s*\S$/.test(before) ? lineBefore(text, Math.max(0, start - before.length - 1), REACH) : '';
  const words =
    `${above} ${before} ${after}`
      .split(ANY_PLACEHOLDER)
      .join(' ')
      .match(/[\w-]+/g) ?? [];
  return words.some((word) => MENTIONS_CREDENTIAL.test(snakeCase(word))) ? 'credential' : 'unknown';
}
