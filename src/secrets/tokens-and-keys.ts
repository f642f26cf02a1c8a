import shapesByIssuer from '../../data/token-shapes.json' with { type: 'json' };
import { matchAt, type SecretSpan, type Span, valueSpan } from './scanning.ts';

/** The patterns of tokens that their issuer made recognisable. Each becomes one group, so none may capture. */
const [ISSUERS, SHAPES] = [Object.keys(shapesByIssuer), Object.values(shapesByIssuer)];

/** A token starts a word, or follows an escape such as `\n` or `%3D`. A hyphen may be a diff's, or a default's `:-`. */
const TOKEN_START = /(?:(?<![\w+/-])|(?<=\/)|(?<=(?:^|\W)[+-])|(?<=\\[nrt]|%[0-9A-F]{2}))/;
const ANY_SHAPE = new RegExp(`${TOKEN_START.source}(?:${SHAPES.map((shape) => `(${shape})`).join('|')})`, 'g');

/** A run of token characters. Each shape lies within one, with its look-behind, and runs are far quicker to find. */
const LONG_RUN = /(?<![\w+/=.:~%\\-])[\w+/=.:~%\\-]{15,}/g;

export function findTokens(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const { index, 0: run } of text.matchAll(LONG_RUN)) {
    for (let match = matchAt(ANY_SHAPE, run, 0); match; match = ANY_SHAPE.exec(run)) {
      const start = index + match.index;
      const name = ISSUERS[match.indexOf(match[0], 1) - 1] ?? '';
      spans.push({ start, end: start + match[0].length, kind: 'token', name });
    }
  }
  return spans;
}

/** A row of base64. JSON encoders may escape a slash, and `\n` before a row is not part of it. */
const BASE64_ROW = /(?:(?<![A-Za-z0-9+/\\])|(?<=\\[nr])|(?<=\\)(?![nr/]))(?:[A-Za-z0-9+/]|\\\/){32,}={0,2}/g;
/** What stands between rows: line breaks, their escapes, quotes, comment signs and a diff's numbers. */
const BETWEEN_ROWS = /^(?:[^A-Za-z]|\\[nr]|\bb(?=["']))*$/;
const SHORT_LAST_ROW =
  /(?:[\s"'`,;#*|.]|\\+[nr]|[+-](?=\s)|\d{1,7}(?=[ \t|:]+\S(?!----END))){1,80}(?<value>[A-Za-z0-9+/]{2,31}={0,2})(?=(?:[^A-Za-z]|\\[nr]){0,80}(?:END |=[A-Za-z0-9+/]{4}\s|Private-MAC))/dy;
const HEADER = /(?:BEGIN ([A-Z0-9 ]{3,40})-|(Private)-Lines: \d|END [A-Z0-9 ]{3,40}-)/g;
const FOOTER = /^(?:[^A-Za-z]|\\[nr]){0,80}END ([A-Z0-9 ]{3,40})-/;
/** How RSA, PKCS #8, EC, Ed25519 and OpenSSH keys begin, and a PEM header that was encoded once more. */
const KEY_OPENING =
  /^\+?(?:MII[A-Za-z0-9+/]{3}IBA(?:AK|DAN)|MHcCAQEE|MIGHAgEAMBMG|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE|LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NI))/;
/** PEM wraps at 64 characters and OpenSSH at 70; a diff's `+` adds one. */
const WRAP_WIDTHS = [64, 65, 70, 71];
const MAX_GAP = 80;
const HEADER_REACH = 240;

/** The private keys in a text, with one span for each row, so that the quotes and line breaks between rows stay. */
export function findPrivateKeys(text: string): SecretSpan[] {
  return base64Blocks(text).flatMap((block) => {
    const lastRow = matchAt(SHORT_LAST_ROW, text, block.at(-1)?.end ?? 0);
    const rows = lastRow ? [...block, valueSpan(lastRow)] : block;
    const kind = blockKind(text, rows);
    return kind === null ? [] : rows.map((row) => ({ ...row, kind, name: '' }));
  });
}

function base64Blocks(text: string): Span[][] {
  const blocks: Span[][] = [];
  let previousEnd = Number.NEGATIVE_INFINITY;
  for (const match of text.matchAll(BASE64_ROW)) {
    const row = { start: match.index, end: match.index + match[0].length };
    if (row.start - previousEnd <= MAX_GAP && BETWEEN_ROWS.test(text.slice(previousEnd, row.start))) {
      blocks.at(-1)?.push(row);
    } else if (/[A-Z]/.test(match[0]) && /[a-z0-9]/.test(match[0]) && !/^[\dA-F]+$/.test(match[0])) {
      blocks.push([row]);
    } else {
      continue;
    }
    previousEnd = row.end;
  }
  return blocks;
}

/** What a block of base64 is. Rows with no label may be the middle of a key that a hunk cut, so they are a guess. */
function blockKind(text: string, rows: readonly Span[]): 'private-key' | 'guess' | null {
  const start = rows[0]?.start ?? 0;
  const end = rows.at(-1)?.end ?? 0;
  if (KEY_OPENING.test(text.slice(start, start + 40))) return 'private-key';
  const header = [...text.slice(Math.max(0, start - HEADER_REACH), start).matchAll(HEADER)].at(-1);
  const label = header?.[1] ?? header?.[2] ?? FOOTER.exec(text.slice(end, end + 2 * MAX_GAP))?.[1];
  if (label !== undefined) return /PRIVATE|SECRET/i.test(label) ? 'private-key' : null;
  return rows.filter((row) => WRAP_WIDTHS.includes(row.end - row.start)).length >= 3 ? 'guess' : null;
}
