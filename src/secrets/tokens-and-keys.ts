import { matchAt, type SecretSpan, type Span, valueSpan } from './scanning.ts';

/** Tokens that their issuer made recognisable. No pattern has a capturing group. */
const SHAPES: ReadonlyArray<readonly [issuer: string, shape: RegExp]> = [
  ['AWS', /(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|ABSK[A-Za-z0-9+/]{100,}=*|bedrock-api-key-[A-Za-z0-9+/]{40,}=*/],
  ['GitHub', /gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}/],
  [
    'GitLab',
    /gl(?:pat|dt|rt|rtr|cbt|ptt|ft|imt|agent|oas|soat|ffct|wt)-[\w-]{20,}(?:\.\w{2}\.\w{9})?|GR1348941[\w-]{20,}/,
  ],
  ['Atlassian', /AT(?:ATT|CTT)3[\w=-]{40,}|ATBB[A-Za-z0-9]{28,}|BBDC-[A-Za-z0-9+/]{32,}/],
  ['Azure', /[A-Za-z0-9]{52}JQQJ9[A-Za-z0-9]{27}|[\w~.]{3}\dQ~[\w~.-]{31,34}/],
  ['Anthropic', /sk-ant-[\w-]{20,}/],
  ['OpenRouter', /sk-or-v1-[a-f0-9]{32,}/],
  ['OpenAI', /sk-(?:proj|svcacct|admin)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}/],
  ['Google', /AIza[\w-]{35,}|GOCSPX-[\w-]{24,}|ya29\.[\w-]{30,}/],
  ['Groq', /gsk_[A-Za-z0-9]{40,}/],
  ['xAI', /xai-[A-Za-z0-9]{60,}/],
  ['Hugging Face', /hf_[A-Za-z0-9]{34,}/],
  [
    'Slack',
    /xox[abeoprs]-\d[\w-]{9,}|xapp-\d-[\w-]{20,}|(?<=hooks\.slack\.com\/services\/)T\w{6,12}\/B\w{6,12}\/\w{20,}/,
  ],
  ['Discord', /(?<=discord(?:app)?\.com\/api\/webhooks\/)\d{15,22}\/[\w-]{60,}/],
  ['Telegram', /(?:bot)?\d{8,10}:AA[\w-]{33}/],
  ['Stripe', /[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,}/],
  ['Square', /sq0(?:atp|csp)-[\w-]{22,}/],
  ['Shopify', /shp(?:at|ca|pa|ss)_[A-Za-z0-9]{32,}/],
  ['SendGrid', /SG\.[\w-]{16,32}\.[\w-]{32,}/],
  ['Twilio', /SK[a-f0-9]{32}\b/],
  ['Mailchimp', /[a-f0-9]{32}-us\d{1,2}\b/],
  ['npm', /npm_[A-Za-z0-9]{36,}/],
  ['PyPI', /pypi-AgE[\w-]{50,}/],
  ['RubyGems', /rubygems_[a-f0-9]{48}/],
  ['NuGet', /oy2[a-z0-9]{43}\b/],
  ['Docker', /dckr_(?:pat|oat)_[\w-]{27,}/],
  ['JFrog', /AKCp[A-Za-z0-9]{69}/],
  ['HashiCorp', /hv[sbr]\.[\w-]{24,}|[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}/],
  ['1Password', /ops_eyJ[\w+/=-]{40,}/],
  ['age', /AGE-SECRET-KEY-1[A-Z0-9]{58}/],
  ['DigitalOcean', /do[opr]_v1_[a-f0-9]{64}/],
  ['Databricks', /dapi[a-f0-9]{32}/],
  ['Grafana', /glsa_\w{41}|glc_[A-Za-z0-9+/]{32,}=*/],
  ['Sentry', /sntry[su]_[\w+/=]{60,}/],
  ['SonarQube', /sq[apu]_[a-f0-9]{40}/],
  ['Supabase', /sbp_[a-f0-9]{40}|sb_secret_[\w-]{30,}/],
  ['Vercel', /vc[aikpr]_[A-Za-z0-9]{24,}/],
  ['Linear', /lin_api_[A-Za-z0-9]{32,}/],
  ['Notion', /ntn_[A-Za-z0-9]{40,}/],
  ['Figma', /figd_[\w-]{40,}/],
  ['Postman', /PMAK-[a-f0-9]{24}-[a-f0-9]{34}/],
  ['Yandex Cloud', /AQVN[\w-]{35,38}\b|y[0-3]_Ag[\w-]{50,}/],
  ['JWT', /(?<![\w-]-)eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{8,}/],
];

/** A token starts a word, or follows an escape such as `\n` or `%3D`. A hyphen may be a diff's, or a default's `:-`. */
const START = /(?:(?<![\w+/-])|(?<=\/)|(?<=(?:^|\W)[+-])|(?<=\\[nrt]|%[0-9A-F]{2}))/;
const ANY_SHAPE = new RegExp(`${START.source}(?:${SHAPES.map(([, shape]) => `(${shape.source})`).join('|')})`, 'g');

/** Every shape lies within such a run, with what it looks back at. Runs are far quicker to find than shapes. */
const LONG_RUN = /(?<![\w+/=.:~%\\-])[\w+/=.:~%\\-]{15,}/g;

export function findTokens(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const { index, 0: run } of text.matchAll(LONG_RUN)) {
    for (let match = matchAt(ANY_SHAPE, run, 0); match; match = ANY_SHAPE.exec(run)) {
      const start = index + match.index;
      const name = SHAPES[match.indexOf(match[0], 1) - 1]?.[0] ?? '';
      spans.push({ start, end: start + match[0].length, kind: 'token', name });
    }
  }
  return spans;
}

/** JSON encoders may escape a slash, and `\n` before a row is not part of it. */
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

/** One span for each row of a key, so that the quotes and line breaks between rows stay. */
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

/** Rows with no label at either end may be the middle of a key that a hunk cut, so they are hidden as a guess. */
function blockKind(text: string, rows: readonly Span[]): 'private-key' | 'guess' | null {
  const start = rows[0]?.start ?? 0;
  const end = rows.at(-1)?.end ?? 0;
  if (KEY_OPENING.test(text.slice(start, start + 40))) return 'private-key';
  const header = [...text.slice(Math.max(0, start - HEADER_REACH), start).matchAll(HEADER)].at(-1);
  const label = header?.[1] ?? header?.[2] ?? FOOTER.exec(text.slice(end, end + 2 * MAX_GAP))?.[1];
  if (label !== undefined) return /PRIVATE|SECRET/i.test(label) ? 'private-key' : null;
  return rows.filter((row) => WRAP_WIDTHS.includes(row.end - row.start)).length >= 3 ? 'guess' : null;
}
