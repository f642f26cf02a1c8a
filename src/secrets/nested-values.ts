import { hasBareValues, type ValueSyntax } from './file-syntax.ts';
import { holdsOnlySecrets, type Key, snakeCase } from './key-names.ts';
import { credential, matchAt, type SecretSpan, type Span, shifted, valueSpan } from './scanning.ts';
import { isSecretValue, isStandIn, looksLikePassword } from './secret-values.ts';

/** The body of a `{…}` or a section ends where the next could start, so that no text is read twice. */
const BRACES = /["']?\]?[ \t]{0,60}(?::=|=>|[=:])?[ \t]{0,60}\{(?<value>[^{}]*)/dy;
const SECTION = /\][ \t\r]{0,60}\n(?<value>[^[]*)/dy;
const ENTRY =
  /(?<![\w.@-])(?<name>[\w.@-]{1,100})["']?[ \t]{0,60}(?:=>|[=:])[ \t]{0,60}(?<quote>["']?)(?<value>(?<=["'])[^"'\r\n]+|[^\s"',;(){}[\]]+)\k<quote>(?<goesOn>[([])?/dg;

const VALUE_FIELD = /^(?:value|val|default|plain|plain_?text|raw|pass|current|previous|old|new)$/;
const PLURAL_KEY = /(?:passwords|secrets|credentials|keys|tokens)$/;
const METADATA_FIELD =
  /(?:id|name|ref|version|integrity|hash|sha\d*|checksum|digest|type|user|login|region|arn|driver|provider|backend|engine|store|source|target|mode|path|file|namespace|environment|host|table|kind|format)$/;

/** Judges `child: value` directly under a secret's key, where `child` alone would suggest no secret. */
export function isSecretEntry(key: Key, child: string, value: string, syntax: ValueSyntax): boolean {
  const { name } = key;
  const [parent, field] = [snakeCase(name), snakeCase(child)];
  if (VALUE_FIELD.test(field)) return isSecretValue(key, value, key.strength === 'sure' ? syntax : 'prose');
  if (/auth_users$/.test(name)) return isSecretValue({ name: 'password', strength: 'sure' }, value, syntax);
  if (!PLURAL_KEY.test(parent) || METADATA_FIELD.test(field)) return false;
  const isOneWord = hasBareValues(syntax) && /^[\p{L}\d]{6,}$/u.test(value) && /\p{L}/u.test(value);
  if (/(?:passwords|secrets)$/.test(parent) && isOneWord)
    return isSecretValue({ name, strength: 'sure' }, value, syntax);
  if (!/(?:keys|tokens)$/.test(parent) && looksLikePassword(value)) return true;
  // `api_keys` holds only secrets, but `secrets` may say where each is kept, and `tokens` may map words.
  return isSecretValue(holdsOnlySecrets(name) ? key : { name, strength: 'possible' }, value, 'prose');
}

/** The secret entries of the `{…}` or the `[section]` that `key` names. */
export function nestedValues(text: string, key: Key & Span, syntax: ValueSyntax): Span[] {
  const isSection = syntax === 'settings' && text[key.start - 1] === '[';
  const group = matchAt(isSection ? SECTION : BRACES, text, key.end);
  if (!group) return [];
  const { start, end } = valueSpan(group);
  return [...text.slice(start, end).matchAll(ENTRY)]
    .filter(({ groups: { name = '', quote, value = '', goesOn } = {} }) => {
      const isLiteral = quote !== '' || (!goesOn && (isSection || syntax === 'yaml'));
      return isLiteral && isSecretEntry(key, name, value, syntax);
    })
    .map(valueSpan)
    .map((span) => shifted(span, start));
}

const KUBERNETES_SECRET = /\bkind["']?: ?["']?Secret\b|\bresource "kubernetes_secret|\bV1Secret\(/;
const KIND = /\bkind["']?: ?["']?\w+|\bresource "\w+|\bV1(?:Secret|ConfigMap)\(/g;
const DATA = /\b(?:data|stringData|string_data)["']?[ \t]{0,60}[=:][ \t]{0,60}\{(?<value>[^{}]*)/dg;

/** The data of a Kubernetes Secret that is written with braces: in JSON, in Terraform or in code. */
export function findBracedSecretData(text: string, syntax: ValueSyntax): SecretSpan[] {
  if (!KUBERNETES_SECRET.test(text)) return [];
  const kinds = [...text.matchAll(KIND)];
  let seen = 0;
  return [...text.matchAll(DATA)].flatMap((data) => {
    while ((kinds[seen]?.index ?? Number.POSITIVE_INFINITY) < data.index) seen++;
    // With sorted keys, as kubectl prints them, `kind` comes after `data`.
    const isSorted = /^\},\s*"(?:immutable|kind)"/.test(text.slice(valueSpan(data).end, valueSpan(data).end + 100));
    const owner = kinds[isSorted ? seen : Math.max(0, seen - 1)];
    if (!KUBERNETES_SECRET.test(owner?.[0] ?? '')) return [];
    return [...(data.groups?.value ?? '').matchAll(ENTRY)]
      .filter(({ groups: { quote, value = '' } = {} }) => (quote !== '' || syntax === 'yaml') && !isStandIn(value))
      .map((entry) => credential(shifted(valueSpan(entry), valueSpan(data).start), 'Secret'));
  });
}
