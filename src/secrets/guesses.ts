import type { ValueSyntax } from './file-syntax.ts';
import { isCountryCode } from './key-names.ts';
import { type Literal, lineBefore, literalAt, matchAt, type SecretSpan } from './scanning.ts';
import { isUnfamiliar, isWordWithDigit, looksChosen } from './secret-values.ts';

const LOOKALIKE_REACH = 160;
/** A candidate is a whole string, element or word that has both a letter and a digit. */
const CANDIDATE =
  /(?<=(?<open>["'`>])|[\s=])(?=[^\s\d"'`<]{0,40}\d)(?<value>[\w\u00c0-\u04ff!@#$%^&*?~+.-]{6,40}?)(?=(?:\\[rn])?(?<close>["'`<])|[.,;)]?(?:\s|$))/g;
/** A file's line as a prompt shows it, after its number. */
const NUMBERED_LINE = /^[\s+-]*(?:old )?\d+[ :]/;
const SAYS_PASSWORD = /passw|passphrase|\bpass\b|pwd\b|pw\b|credential|log_?in\b|log in|sign_?in|sign in/i;
const SAYS_ACCOUNT =
  /connect|user|admin|\broot\b|auth(?!or\b)|secret|account|smtp|imap|ftp|ssh|ldap|redis|jedis|mongo|sql|jdbc|wifi|keystore|crypt|\w@\w+\.\w|localhost/i;
/** A capitalised word, a number and a symbol, which nothing but a password is written as. */
const MEETS_PASSWORD_RULES = /^\p{Lu}\p{Ll}{3,}(?:\d{2,4}[!@#$%*]{1,2}|[!@#$%]\d{2,4})$/u;
/** A key or option before a candidate that shows it to be no password. */
const IS_OTHER =
  /(?:name|id|user|login|host|version|type|class|model|tag|label|title|region|database|db|schema|ref|hash|sha\d*|image|method|algorithm|format|cipher|group|role|domain|file|path|code|text|message|event|-u)s?["'\]]{0,2}(?: ?(?:=>|:?=+|[:>(])? ?)["']?$/i;

/**
 * Values that look like a password and stand near a word for one, in a form that no other detector knows: the argument
 * of any library's call, a word of any command, a remark.
 */
export function findLookalikes(text: string, syntax: ValueSyntax): SecretSpan[] {
  if (syntax === 'translation') return [];
  const spans: SecretSpan[] = [];
  for (const { index, 0: value, groups: { open, close } = {} } of text.matchAll(CANDIDATE)) {
    const isQuoted = open !== undefined && close === (open === '>' ? '<' : open);
    const hasSign = /[!#$%^&*@]/.test(value);
    const isWeak = !looksChosen(value);
    if (isWeak && !(isWordWithDigit(value) && /^\p{L}{5}/u.test(value) && (isQuoted || syntax === 'shell'))) continue;
    const [line = '', above = ''] = text
      .slice(Math.max(0, index - LOOKALIKE_REACH), index)
      .split('\n')
      .reverse();
    // In code, a bare word is a name unless it holds a sign that no name has.
    const isCode =
      syntax === 'code' || (syntax === 'prose' && (line.length === LOOKALIKE_REACH || NUMBERED_LINE.test(line)));
    if (isCode && !isQuoted && !hasSign) continue;
    if ((IS_OTHER.test(line) && !/clear-text/.test(line)) || /\b(?:the|in|of|for|from|on) $/.test(line)) continue;
    // A word with a digit is weak evidence, so "password" or "login" itself must stand on the same line.
    if (isWeak && !/passw(?:or)?d\b|\b(?:pass|pwd?|login):? /i.test(line)) continue;
    const isMarked = SAYS_PASSWORD.test(line) || (isQuoted && SAYS_PASSWORD.test(above));
    if (
      isMarked ||
      (isQuoted && MEETS_PASSWORD_RULES.test(value)) ||
      ((isQuoted || hasSign || syntax === 'shell') && SAYS_ACCOUNT.test(line))
    ) {
      spans.push({ start: index, end: index + value.length, kind: 'guess', name: '' });
    }
  }
  return spans;
}

const REACH = 120;
const MAX_STRINGS = 4;
const MAX_NAME_LENGTH = 30;
/** A password's name, as long as it does not go on to name something about the password. */
const PASSWORD = String.raw`(?:passw(?:or)?d|passphrase|(?:\bpass|(?<![a-z])pwd?)(?![a-z.]|_\w|\s+\w))(?![_ -]?(?:file|path|url|hash(?:er)?\b|toggle|strength|reset|polic|rule|label|error|name|type|algo|enc))`;
/** Calls that unlock a key or a key store with their one unfamiliar string. */
const UNLOCKS = String.raw`(?:\b(?:aes|des)\.(?:en|de)crypt|\b(?:argon2|[bs]crypt|pbkdf2)\w{0,8}(?:\.\w{1,20})?|pbekeyspec|signwith|(?:private_?key|security_?key|key_?store|trust_?store|key_?material|getkey(?=\("\w+", ")|pkcs12|addidentity|pkey::\w+\.new|kmf\.init)\w{0,12})\(|\.(?:pfx|p12|jks|kdbx|key)(?=["'],)`;
/** Words that make a pair of strings a user and a password. */
const SIGNS_IN = String.raw`log_?[io]n|sign_?in|auth(?!or)|cred(?:s\b|ential)|smtp|imap|gmail|userinfo|bind(?:_s)?\(|pw_set|connect(?:ion)?(?:factory)?\(|wifi\w{0,5}\.|database\((?=["'])|\.open\(|context\(\w{1,20}\.domain|url\.create`;
/** A server's address, which makes the two strings after it a user and a password. */
const ADDRESS = String.raw`\w:\/\/[\w.:-]{1,60}\/?["'],|jdbc:|["']\\\\\w{1,60}\\|['"]auth['"] => |:basic, `;
const CUE = new RegExp(`(?<password>${PASSWORD})|(?<unlocks>${UNLOCKS})|(?<address>${ADDRESS})|${SIGNS_IN}`, 'gi');

/** A name that is called or assigned to, and not only passed on, so that a value may follow. */
const CALLED_OR_ASSIGNED =
  /[\w:]{1,60}(?:\.\w{1,20})?(?:\??\(|(?:: [\w[\]<>, ]{1,30})? ?[=!]?= ?|: \[|\)? \{|\) = \()|\.open\(|context\(/iy;
const SETS_OR_COMPARES =
  /(?:cmp|compare\w*|equals?|\bput|\bset\w*|setopt|\.type)\((?:\$?\w+, |[\w.[\]]+\()?[\w.$/>-]*$/i;
/** Code at which the search ends: prose, a definition, or a further call that does not fill in a field. */
const ENDS_SEARCH =
  /^, ?\[|\w \w+ \w|\b(?:func|function|def)\b|\)(?:\.|->)(?!val|fill|type|send|set|text|basic|preemptive|enter)\w/;
/** The start of a list of names: a bracket, a comment or other names. `[['password', '…']]` is a pair instead. */
const OPENS_LIST = /(?:(?:(?<!\[)\[|\/\/.*|#.*)(?:["']\w+["'], )*|^\s*(?:["']\w+["'], )+)["']\w*$/;
const MORE_NAMES = /(?:, ["']\w{1,40}["']){3}/y;
const TO_QUOTE = /[^"'`\n;]{0,120}(?=["'])/y;
/** The code before an argument, an item or an assigned value, as against a subscript, a key or a part of a string. */
const BEFORE_VALUE =
  /(?:[(,{]|[:=>] ?\[|\(\) ?[=-]>|= <\w+>|[\])] ?[=!]?==?|\.(?:value|text) ?[=!]?==?|\b(?:text|with|value|default\w*) ?[:=])\s*[bu@LN]?$/i;
const AFTER_VALUE = /^(?:\s*(?:[,)}\];\r\n]|$)|\.(?:to|get)\w+\(\))/;
const AFTER_USER = /(?:["'][^\W_][\w.@\\-]{1,60}["']|\b(?:user(?:name)?|null)|(?:\b|_|bind)[dD][nN])\s*,\s*$/;
/** An unfamiliar string is the user if it follows a host, or precedes a string that calls itself a password. */
const AFTER_HOST = /["'][\w.-]+\.[a-z]{2,4}["'], $/;
const BEFORE_PASSWORD = /^, ["']\w*(?:pass|secret|token)/;
/** Calls that take the names of fields, messages and settings, in any spelling. */
const TAKES_NAMES =
  /(?:\bget(?!Bytes)\w*|\bhas(?!h)\w*|\b_{1,2}|\$?\bt|trans\w*|log\w*\.\w+|error\w*|print\w*|include\w*|contain\w*|env\w*|\b(?:it|test|describe|run))\(\s*$/i;

/**
 * Strings that no programmer would write as a name, shortly after a word that announces a password. This needs no
 * knowledge of the library: `$('#password').val('…')`, `gmail('ann@shop.test', '…')`.
 */
export function findNearbyStrings(text: string, syntax: ValueSyntax): SecretSpan[] {
  if (syntax === 'translation') return [];
  const spans: SecretSpan[] = [];
  for (const { index, groups: { password, unlocks, address } = {} } of text.matchAll(CUE)) {
    if (isCountryCode(text, index)) continue;
    const line = lineBefore(text, index, REACH);
    const needsUser = password === undefined && unlocks === undefined;
    const start = endOfOpenString(text, index, line);
    const expectsValue =
      start > index
        ? !needsUser && !(password && isInList(text, start, line))
        : matchAt(CALLED_OR_ASSIGNED, text, index) || SETS_OR_COMPARES.test(line);
    const found = expectsValue || address ? unfamiliarString(text, start, index + REACH, needsUser) : null;
    if (found) spans.push({ start: found.start, end: found.end, kind: 'guess', name: '' });
  }
  return spans;
}

/** The last of the first run of unfamiliar strings, since a user's name may be as unfamiliar as the password. */
function unfamiliarString(text: string, from: number, to: number, needsUser: boolean): Literal | null {
  let found: Literal | null = null;
  for (let at = from, count = 0; at < to && count < MAX_STRINGS; count++) {
    const code = matchAt(TO_QUOTE, text, at)?.[0];
    if (code === undefined || ENDS_SEARCH.test(code)) break;
    const literal = literalAt(text, at + code.length);
    if (!literal) break;
    const after = text.slice(literal.next, literal.next + MAX_NAME_LENGTH);
    const isValue = BEFORE_VALUE.test(code) && AFTER_VALUE.test(after) && !TAKES_NAMES.test(code);
    const before = lineBefore(text, at + code.length, REACH);
    const isPlaced =
      !needsUser || (AFTER_USER.test(before) && !AFTER_HOST.test(before) && !BEFORE_PASSWORD.test(after));
    if (isValue && isPlaced && isUnfamiliar(literal.value)) found = literal;
    else if (found) break;
    at = literal.next;
  }
  return found;
}

/** Whether the string that ends at `end` is one name among others, as in `['password', 'creditCard']`. */
function isInList(text: string, end: number, line: string): boolean {
  return text[end] === ',' && (OPENS_LIST.test(line) || matchAt(MORE_NAMES, text, end) !== null);
}

/** The place after the string that holds `index`, or `index` itself if it is in none. */
function endOfOpenString(text: string, index: number, line: string): number {
  const open = /^(?:[^"']|"[^"]*"|'[^']*')*(["'])?/.exec(line)?.[1];
  if (open === undefined) return index;
  const length = text.slice(index, index + REACH).indexOf(open);
  // A long string is a message.
  return length < 0 || length > MAX_NAME_LENGTH ? index + REACH : index + length + 1;
}
