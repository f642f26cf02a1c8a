import { type AssignmentForm, FORMS, isNotAssignment, SPACE } from './assignment-forms.ts';
import { hasBareValues, type ValueSyntax } from './file-syntax.ts';
import {
  holdsOnlySecrets,
  isCountryCode,
  isShortForPassword,
  KEY_HINT,
  type Key,
  type KeyStrength,
  keyStrength,
  type LocatedKey,
  namesPassword,
} from './key-names.ts';
import { neighbouringValue } from './named-pairs.ts';
import { nestedValues } from './nested-values.ts';
import { hasPlaceholder } from './placeholder.ts';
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
import {
  isFamiliar,
  isSecretValue,
  isSentence,
  isStandIn,
  isUnfamiliar,
  looksGenerated,
  looksLikePassword,
} from './secret-values.ts';

const MAX_KEY_LENGTH = 100;
const IN_KEY = /[\w.-]/;
const LONG_VALUE = 100;
const REST_LENGTH = 40;
const NAMES_A_USER = /(?:user|login|email|ssid|host)\w{0,4}["']?\s{0,20}:?[=:>]/i;
/** In a Kubernetes manifest, `secret: shop-tls` says which Secret to read. */
const NAMES_A_SECRET = /: ["']?(?=[a-z\d/-]{0,60}(?:secret|cred|tls|cert|auth|\bca|\/))[a-z\d/-]{1,80}(?![^\s"'])/y;
const PLAIN_VALUE = /[:=] ?["']?([^\s"']{1,100})/y;

interface FileState {
  readonly strengths: Map<string, KeyStrength | null>;
  readonly isManifest: boolean;
  readonly namesSecrets: boolean;
}

/** The values of keys whose names say that they hold a secret. */
export function findAssignedSecrets(text: string, syntax: ValueSyntax): SecretSpan[] {
  const spans: SecretSpan[] = [];
  const skipUntil = new Map<AssignmentForm, number>();
  const file: FileState = {
    strengths: new Map(),
    namesSecrets: text.includes('secretName'),
    isManifest: /\bapiVersion: /.test(text),
  };
  for (let hint = matchAt(KEY_HINT, text, 0); hint; ) {
    const word = wordAround(text, hint.index);
    const key = word.end - word.start <= MAX_KEY_LENGTH ? readKey(text, word, syntax, file) : null;
    let end = word.end;
    if (key) {
      const value = secretOf(text, key, syntax, skipUntil) ?? neighbouringValue(text, key, syntax);
      const grouped = value ? [value] : groupedValues(text, key, syntax);
      const values = grouped.length > 0 || hasBareValues(syntax) ? grouped : expressionValues(text, key, syntax);
      // The scan goes on into a nested group, whose other entries may be secrets by their own keys.
      end = Math.max(end, values.at(-1)?.end ?? 0);
      const nested = value ? [] : nestedValues(text, key, syntax);
      for (const span of [...values, ...nested]) spans.push(keyedSecret(key, text, span));
    }
    hint = matchAt(KEY_HINT, text, end);
  }
  return spans;
}

/** The span of a key's value. Under an uncertain key it is a guess, unless it looks like a chosen password. */
export function keyedSecret({ name, strength }: Key, text: string, { start, end }: Span): SecretSpan {
  const value = text.slice(start, end);
  const isChosen = looksLikePassword(value) && !looksGenerated(value) && /pass|pw|secret|credential/i.test(name);
  return { start, end, name, kind: strength === 'sure' || holdsOnlySecrets(name) || isChosen ? 'credential' : 'guess' };
}

function wordAround(text: string, index: number): Span {
  let [start, end] = [index, index];
  while (IN_KEY.test(text.charAt(start - 1))) start--;
  while (IN_KEY.test(text.charAt(end))) end++;
  return { start, end };
}

function readKey(
  text: string,
  { start, end }: Span,
  syntax: ValueSyntax,
  { strengths, isManifest, namesSecrets }: FileState,
): LocatedKey | null {
  const name = text.slice(start, end);
  if (!strengths.has(name)) strengths.set(name, hasPlaceholder(name) ? null : keyStrength(name));
  const strength = strengths.get(name);
  // A full stop ends a sentence, not a key.
  if (!strength || name.endsWith('.') || isCountryCode(text, end - 2)) return null;
  const isPassword =
    strength !== 'sure' &&
    /pass|pw/i.test(name) &&
    isShortForPassword(name) &&
    // A test's report says `--- PASS: TestName`.
    !text.startsWith('PASS:', start) &&
    (hasBareValues(syntax) || NAMES_A_USER.test(text.slice(Math.max(0, start - MAX_KEY_LENGTH), end + MAX_KEY_LENGTH)));
  const before = lineBefore(text, start, MAX_KEY_LENGTH);
  // `secretKey` beside `secretName` only says which entry of that Secret to read.
  if (/(?:^|\.)secretKey$/.test(name) && namesSecrets && isFamiliar(matchAt(PLAIN_VALUE, text, end)?.[1] ?? ''))
    return null;
  if (/^key$/i.test(name) && /public $/i.test(before)) return null;
  if (/[sS]ecret$/.test(name) && matchAt(NAMES_A_SECRET, text, end) && !/client|jwt/i.test(name) && isManifest)
    return null;
  return { start, end, name, strength: isPassword ? 'sure' : strength, before };
}

/**
 * The key's value, by the first form that yields a secret. `skipUntil` keeps the scan linear: a form does not read a
 * long value again for each key inside it.
 */
function secretOf(
  text: string,
  key: LocatedKey,
  syntax: ValueSyntax,
  skipUntil: Map<AssignmentForm, number>,
): Span | null {
  for (const form of FORMS) {
    const found = key.end < (skipUntil.get(form) ?? 0) ? null : valueAt(form.after, text, key.end);
    if (!found) continue;
    const { value, next } = found;
    const applies = form.applies?.({ key, value, syntax, rest: text.slice(next, next + REST_LENGTH) }) !== false;
    if (applies && isSecretValue(key, value, syntax)) return found;
    if (found.end === next && value.length > LONG_VALUE) skipUntil.set(form, next);
  }
  return null;
}

const LIST_START = /["']?\]?[ \t]{0,60}(?::=|=>|[=:])\s{0,80}[([]?/y;
/** A list's item holds no bracket or space, so that one list cannot start inside another and be read again. */
const ITEM = /\s{0,80}(?:f|r#)?(["'])(?<value>[\w+/=.~!@#$%^&*:-]{1,500})\1(?![ \t]?(?:=>|:)),?/dy;
const YAML_ITEM = /\s{0,80}(["']?)(?<value>[\w+/=.~!@#$%^&*:-]{1,500})\1[ \t]{0,60}(?:,|(?=\s{0,80}\]))/dy;
const ROWS = /["']?[ \t]{0,60}=[ \t]{0,60}("""|'''|["'])(?<value>[^"' \n]{0,500}\n[^"' ]{0,4000})\1/dy;

const HEREDOC =
  /["']?[ \t]{0,60}(?:=>|[=:])[ \t]{0,60}(?:<<[<~-]?["']?\w{1,20}["']?[,;]?|"""|'''|@["'])\r?\n[ \t]{0,60}(?<value>\S{3,200})\r?\n[ \t]{0,60}(?:[A-Z]{2}|["'])/dy;

/** The items of a list, or the rows of a string of several lines, that follow `key`. */
function groupedValues(text: string, key: Key & Span, syntax: ValueSyntax): Span[] {
  const { strength, end: from } = key;
  const rows = syntax === 'settings' && strength !== 'possible' ? matchAt(ROWS, text, from) : null;
  if (rows) {
    const { start, end } = valueSpan(rows);
    return [...text.slice(start, end).matchAll(/\S+/g)]
      .filter(([row]) => !isStandIn(row))
      .map(({ index, 0: row }) => ({ start: start + index, end: start + index + row.length }));
  }

  const heredoc = strength === 'sure' ? matchAt(HEREDOC, text, from) : null;
  if (heredoc) return isSecretValue(key, heredoc.groups?.value ?? '', syntax) ? [valueSpan(heredoc)] : [];

  const spans: Span[] = [];
  const opening = matchAt(LIST_START, text, from);
  const pattern = syntax === 'yaml' && opening?.[0].endsWith('[') ? YAML_ITEM : ITEM;
  const first =
    opening &&
    (/[([]$|\n/.test(opening[0]) || !holdsOnlySecrets(key.name)) &&
    matchAt(pattern, text, from + opening[0].length);
  for (let item = first; item; item = matchAt(pattern, text, item.index + item[0].length)) {
    if (isSecretItem(key, item.groups?.value ?? '')) spans.push(valueSpan(item));
  }
  return spans;
}

export function isSecretItem(key: Key, value: string): boolean {
  if (holdsOnlySecrets(key.name)) return isSecretValue({ ...key, strength: 'sure' }, value, 'code');
  // Other lists more often hold the names of secrets, or rules for a password, than their values.
  const isChosen = /pass|secret|credential/i.test(key.name) && looksLikePassword(value);
  return (looksGenerated(value) || isChosen) && isSecretValue(key, value, 'prose');
}

const MAX_EXPRESSION_LENGTH = 240;
const TYPE_ANNOTATION = String.raw`(?:[?!]?:${SPACE}[\w&][\w&'.<>[\]|?, ]{0,40}?| (?:As )?[sS]tring|\[\w{0,20}\])`;
/** The code between a key and its value: an assignment, a state hook, a getter's body, a setter's argument. */
const EXPRESSION_START = new RegExp(
  [
    String.raw`(?:, set\w{1,40}|["'])?\]?${TYPE_ANNOTATION}?${SPACE}(?::=|=>|<-|(?:\|\||\?\?)?=(?!=))`,
    `["']?${SPACE}(?::(?!:)|::(?= ))| by | (?=[A-Z]\\w{0,20}\\()`,
    String.raw`(?:\(\)${TYPE_ANNOTATION}?(?: -> [\w&' ]{1,20}| const)?|${TYPE_ANNOTATION})?\s{0,40}(?:=>?(?!=)|\{\s{0,80}(?:get\s{0,40}\{\s{0,80})?(?=return\b|["']))`,
    String.raw`(?=\((?!["']))`,
  ].join('|'),
  'y',
);
const COMMENT = /\/\*[^\n]{0,100}?\*\/|(?<=\s)(?:\/\/|#) .{0,200}/y;
const CODE = /[\w$.]{1,100}|\s{1,100}/y;
/** A line break ends an expression, unless an operator stands on either side of it. */
const ENDS_IN_OPERATOR = /^\s*$|[|?:\\]\s*$/;
const STARTS_WITH_OPERATOR = /^(?:[.?]|: |\|\|)/;

/** The code right before a literal that the expression may evaluate to. Other literals name, format or describe. */
const BEFORE_RESULT = new RegExp(
  `(?:${[
    String.raw`^[\s(\\]*\{?|String\.raw`,
    String.raw`\|\||\?\?|\?:|\b(?:or|else|then|return)|(?:\)|\b_) ?[=-]>|\|_?\||(?:\)|lazy) \{`,
    String.raw`(?:default|fallback|initial)\w{0,6}\s?[=:(]|\b(?:or_?else|or|unwrap_or|getOrElse|value_or)\(`,
    String.raw`(?:env|\bget(?!value|attr)|fetch|config|setting|property|coalesce)[\w.<>]{0,20}\([^(),]{1,60},`,
    String.raw`(?:\b(?:F|_T|TEXT|PSTR|of|from|ref|signal|Some|Just|str|bytes?|String|encode|pack)|\w*(?:State|StateOf|StateFlow)(?:<\w+>)?|(?:secret|secure|sensitive|plain|hash|crypt)\w{0,12}(?:(?:::|\.)(?:new|make|create))?(?<=(?:str|string|text|value|bytes|sensitive|crypt|hash|sync|new|make|create)))\(`,
  ].join('|')})\\s*$`,
  'i',
);
const IS_BRANCH = /\s\?(?:\s[^?]*\s:)?\s*$/;
/** The code after a literal that is a key, or is compared, joined or formatted. */
const IS_OPERAND = /^(?::|\s*(?:=>|[=!]=|[+%]|\. ?[$"'])|\s+in\b|\.(?:join|format|repeat))/;
const STATUS_WORD = /^(?:(?:un|not )?(?:set|defined|changed|valid|configured|provided)|present|missing|empty|error)$/i;

/** The literals that the expression under a secret's key may evaluate to: defaults, branches and wrapped values. */
function expressionValues(text: string, key: LocatedKey, syntax: ValueSyntax): Literal[] {
  const opening =
    key.strength === 'sure' || isShortForPassword(key.name) ? matchAt(EXPRESSION_START, text, key.end)?.[0] : undefined;
  if (opening === undefined || isNotAssignment(key)) return [];
  const isCall = opening === '';
  if (isCall && !/(?:^|\.)(?:set|with|password$)/i.test(key.name)) return [];
  // The key ends a string, as in `"password=" + value`.
  if (/^["']/.test(text.charAt(key.end + opening.length))) return [];
  return literalsOf(text, key.end + opening.length, isCall)
    .filter(([lead, { value, next }]) => {
      if (IS_OPERAND.test(text.slice(next, next + 10)) || isSentence(value) || STATUS_WORD.test(value)) return false;
      if (IS_BRANCH.test(lead) && isFamiliar(value) && /[_.-]/.test(value)) return false;
      if (BEFORE_RESULT.test(lead) || IS_BRANCH.test(lead))
        return namesPassword(key.name) || !/^[a-z]{1,5}$/.test(value);
      const isChosen = looksLikePassword(value) || isUnfamiliar(value) || looksGenerated(value);
      return (
        isChosen &&
        namesPassword(key.name) &&
        /^\s*(?:(?:new |await )?[\w.:]+\(){1,2}$/.test(lead) &&
        !/get|env|read|ask|prompt/i.test(lead)
      );
    })
    .map(([, literal]) => literal)
    .filter(({ value }) => isSecretValue(key, value, syntax) && !/^\s|\s$/.test(value));
}

/** Each literal of the expression at `index`, with the code before it, comments left out. */
function literalsOf(text: string, index: number, isCall: boolean): Array<[lead: string, literal: Literal]> {
  const found: Array<[string, Literal]> = [];
  const end = Math.min(text.length, index + MAX_EXPRESSION_LENGTH);
  for (let [at, depth, lead] = [index, 0, '']; at < end; ) {
    at += matchAt(COMMENT, text, at)?.[0].length ?? 0;
    const literal = literalAt(text, at);
    if (literal) found.push([lead, literal]);
    const token = literal ? '""' : (matchAt(CODE, text, at)?.[0] ?? text.charAt(at));
    at = literal?.next ?? at + token.length;
    if (/[([{]/.test(token)) depth++;
    if (/[)\]}]/.test(token) && --depth < (isCall ? 1 : 0)) break;
    // A mapping or a block has entries and statements of its own.
    if (/[:=]/.test(token) && /\{\s*[\w"]+\s*$/.test(lead)) break;
    if (token === ';' || (token === ',' && depth === (isCall ? 1 : 0))) break;
    const isLineEnd = token.includes('\n') && depth === 0;
    if (isLineEnd && !ENDS_IN_OPERATOR.test(lead) && !STARTS_WITH_OPERATOR.test(text.slice(at, at + 2))) break;
    lead += token;
  }
  return found;
}
