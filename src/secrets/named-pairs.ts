import type { ValueSyntax } from './file-syntax.ts';
import type { LocatedKey } from './key-names.ts';
import {
  type Literal,
  lineBefore,
  literalAt,
  matchAt,
  type SecretSpan,
  type Span,
  valueAt,
  valueSpan,
} from './scanning.ts';
import { decodeBase64, isSecretValue, looksGenerated, looksLikePassword } from './secret-values.ts';

const REACH = 240;
/** What stands before a key that is itself the value of `name`, `key` or the like. */
const IS_NAME =
  /(?:name|key|type|\bid|\bk|variable|env|option|setting|property)\\?["']?(?:\s*(?:=>|[=:])\s*\\?["']?|>\s*)$/i;
const VALUE_LABEL = String.raw`(?<![\w-])(?:(?:[A-Za-z]{0,12}(?:[vV]alue|[dD]efault)|val|v|content)\\?["']?[ \t]{0,60}(?:=>|[=:])[ \t]{0,60}|(?<=<)(?:[\w:-]{0,12}[vV]alue|string)(?: [^<>]{0,60})?>\s{0,80}(?:<!\[CDATA\[)?)`;
/** The end of the element, or the start of the next. */
const BOUNDARY = String.raw`[{}]|\/>|\n[ \t]{0,60}(?:- |\r?\n)|<\/(?![\w:-]{0,12}(?:[nN]ame|[kK]ey|description|type)>)|(?<![\w/-])(?<!\/\w{1,8}-)(?:[nN]ame|[kK]ey)["']?[ \t]{0,60}[=:>]|valueFrom|<(?:option|input)`;
const TO_LATER_VALUE = new RegExp(String.raw`(?:(?!${BOUNDARY})[\s\S]){1,${REACH}}?${VALUE_LABEL}`, 'y');
const ANY_VALUE_LABEL = new RegExp(VALUE_LABEL, 'g');
const ELEMENT_START = /[\s\S]*(?:[{}]|<(?![\w:/-]{0,12}(?:[nN]ame|[kK]ey|[vV]alue)>)|\n[ \t]*- |\n\r?\n)/y;
const XML_TEXT = /(?<value>[^<\s](?:[^<\r\n]{0,500}?[^<\s])??(?=(?:\]\]>)?\s{0,80}<\/))/y;
const YAML_SCALAR = /(?<value>[^\s"'[{&*!|>#](?:[ \t]{0,8}[^\s#]|#){0,500})/y;
const FLOW_SCALAR = /(?<value>[^\s"'[{&*!|>,}][^\s,}]{0,500})/y;
/** A key that is a line or an element of its own, just before its `value`. */
const AFTER_LABEL_ONLY = /["']?\r?\n[ \t]{0,60}(?:value|default):[ \t]{0,60}|>\s{0,80}<[vV]alue>/y;

/** The value of a key that is named in one element or attribute, and has its value in a neighbouring one. */
export function neighbouringValue(text: string, key: LocatedKey, syntax: ValueSyntax): Span | null {
  const lead = matchAt(IS_NAME.test(key.before) ? TO_LATER_VALUE : AFTER_LABEL_ONLY, text, key.end);
  const index = lead ? key.end + lead[0].length : earlierValue(text, key);
  const found = index === null ? null : scalarAt(text, index, syntax === 'yaml');
  return found && isSecretValue(key, found.value, syntax) ? found : null;
}

function earlierValue(text: string, key: LocatedKey): number | null {
  if (!IS_NAME.test(key.before)) return null;
  const from = Math.max(0, key.start - REACH);
  const before = `\n${text.slice(from, key.start)}`;
  const start = matchAt(ELEMENT_START, before, 0)?.[0].length;
  const label = start === undefined ? null : matchAt(ANY_VALUE_LABEL, before, start);
  // If that element has a name of its own, the value belongs to the previous pair.
  if (!label || /\bname["']?\s*[=:>].*\bname\b/is.test(before.slice(start)) || /From:|Ref:/.test(before.slice(start)))
    return null;
  return from - 1 + label.index + label[0].length;
}

function scalarAt(text: string, index: number, hasBareScalars: boolean): Literal | null {
  const before = text.slice(Math.max(0, index - REACH), index);
  if (/(?:(?<!=)>|\[CDATA\[)$/.test(before.trimEnd())) return valueAt(XML_TEXT, text, index);
  const literal = literalAt(text, index);
  if (literal) return literal;
  const bare = valueAt(lineBefore(text, index, REACH).includes('{') ? FLOW_SCALAR : YAML_SCALAR, text, index);
  return bare && (hasBareScalars || (before.endsWith(': ') && looksLikePassword(bare.value))) ? bare : null;
}

const CUT_FROM_NAME = new RegExp(String.raw`^[ \t]{0,60}(?:["'<]?${VALUE_LABEL}|(?=["']))`);
const BASE64_ENTRY = /^ {1,8}[\w.-]{1,100}: ["']?(?<value>[A-Za-z\d+/]{6,}={0,2})["']?\r?$/dgm;

/** The values at the top of a hunk whose names lie above it, if they look like secrets by themselves. */
export function findUnnamedValues(text: string, syntax: ValueSyntax): SecretSpan[] {
  const lead = CUT_FROM_NAME.exec(text);
  const first = lead && scalarAt(text, lead[0].length, syntax === 'yaml');
  const spans: Span[] = first && (looksLikePassword(first.value) || looksGenerated(first.value)) ? [first] : [];
  // The data of a Kubernetes Secret is the one common use of base64 for short, printable text.
  for (const entry of syntax === 'yaml' ? text.matchAll(BASE64_ENTRY) : []) {
    if (decodeBase64(entry.groups?.value ?? '') !== null) spans.push(valueSpan(entry));
  }
  return spans.map(({ start, end }) => ({ start, end, kind: 'credential', name: '' }));
}
