import commonWords from '../../data/common-words.json' with { type: 'json' };
import { hasBareValues, type ValueSyntax } from './file-syntax.ts';
import { isShortForPassword, type Key, namesPassword, snakeCase } from './key-names.ts';
import { hasPlaceholder } from './placeholder.ts';

/** References to a secret: variables, templates, format slots and `<your key>`. */
const REFERENCE =
  /\$\{|\$\(|\{\{|\{%|#\{|<%|<\?|\{\$|^\$\w+\(|%\{\w+ |^\\(?:u[\dA-Fa-f]{4}|x[\dA-Fa-f]{2})$|^\\?\$[A-Za-z_][A-Za-z_:.]*(?:\d|->\w+)?$|^\$[A-Z_\d]+$|^\$(?:\d{1,2}$|[@*[])|^%[\w.():]+%$|^(?:%(?:\(\w+\))?[a-z]\W?)+$|^%\{\w+\}$|^[~^]?\d+(?:\.\d+){2,}$|^(?:your|YOUR)[_-][A-Za-z_-]+$|^\{[\w.[\]!:()'"]*\}$|^<.*>$|^<[a-z-]+$|^\[[\w -]*\]$|^@[\w./]+@$|^__\w+__$|^\(\([\w.-]+\)\)$|^\{\w+\}\/|^\$[\w:]+\{\w+\}$|^(?:required|nullable|sometimes)\||^(?:[A-Z]+_){0,5}(?:TOKEN|PASSWORD)(?:&|$)/;
/** A shell's variables inside a longer word, and the groups of a regular expression. */
const EXPANDS =
  /^(?:\$[a-z_]{3,}[:/@]?){1,3}\$[a-z_]{3,}$| \| |^\.\$|^\}\}|^\\[a-zA-Z]$|^\[[\w-]+\][+*]|^(?:[A-Z]\w+\()?b?'[^']*'\)?$|^\$\w+\[|^\w+:"|"\$[A-Z]+"|^\$[A-Za-z\d]*_\w*(?:$|[&/])|^\$[a-z]+[&/]|\$[A-Z]{2,}_[A-Z]|^\\\(|\[\[:\w+:\]|^:\w+:\]|^pass:$|^\+.*\+$|^pass:<|^(?:Basic|Bearer) $/;
/** A format string's slot that holds code. Spring's `{noop}` and LDAP's `{SSHA}` stand before real passwords. */
const HAS_SLOT = /\{[A-Za-z]{0,40}[_.(][A-Za-z][\w.()'"]{0,80}\}/;
const KEYWORD =
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|string|str|number|int|integer|boolean|bool|object|function|symbol|text|any|auto|required|optional|hidden|include|omit|same-origin|inherit|read|write|bearer|basic|utf-?8|ascii|latin-?1|base64|sha\d+|md5|oauth2?|bcrypt|placeholder|x+|enabled|disabled|always|never|prompt|stdin|redacted|filtered|hashed|encrypted|sufficient|requisite)$/i;
/** Paths, URLs and other things that say where a secret is. A URL's own credentials are found apart. */
const LOCATION =
  /^(?:\.{1,2}\/|\.[a-z_]+$|os\.environ\/|~\/|[A-Z]:\\|[a-z][a-z+]{1,20}:\/\/|arn:|urn:|(?:env|file|fd|vault|classpath|npm):|\w+:\/[a-z]+\/|\/(?:Users|[a-z._-]+)(?:\/|$)|(?:\/(?:[A-Z][a-z]{2,})+){2}\/|--?[a-z-]+$|[a-z]+(?:::[A-Za-z]+)+$)|\.(?:pem|key|crt|pub|json|ya?ml|txt|[jt]sx?|py|html|p12|jks)$/;
/** A relative path. Base64 has slashes too, but no dashes or dots beside them. */
const PATH = /^(?=[^$]*[.-])[\w.:-]+(?:\/[\w.#-]+){2,}$|^[a-z\d.:-]+\/[a-z#-]+$/;
/** How an SSH public key begins, and a certificate that was encoded once more. */
const PUBLIC = /^(?:AAAA[BCE][23][NV]|LS0tLS1CRUdJTiBDRVJU)/;
const NAMES_A_CREDENTIAL = /pass|pwd|secret|token|key|credential|auth/i;
/** "Password" and "secret" as the labels of other languages have them. */
const LABEL =
  /passwort|kennwort|mot de passe|contraseña|clave|senha|palavra-passe|wachtwoord|hasło|heslo|lösenord|adgangskode|passord|salasana|jelszó|şifre|parol|lozinka|geslo|mật khẩu|kata sandi|парол|секрет|κωδικ|סיסמ|كلمة|パスワード|密码|密碼|비밀번호/i;
/** Words that make a sentence of the words around them. */
const SMALL_WORDS =
  'a|an|the|is|are|was|be|to|of|for|in|on|or|and|not|no|if|as|at|by|it|this|that|with|from|your|you|must|should|can|cannot|will|has|have|when|please|enter|options?|flag|argument|parameter|instead|environment|variable';
const SMALL_WORD = new RegExp(`^(?:${SMALL_WORDS})[.,:]?$`, 'i');
const HAS_SMALL_WORD = new RegExp(`(?:^| )(?:${SMALL_WORDS})(?: |$)`, 'i');
const TECHNICAL_NAME =
  /^(?:sha|md|aes|rsa|hs|rs|es|utf|u?int|float|base|x|oauth|argon|pbkdf|latin|urllib|tls|ssl|http|ipv|v)-?v?\d/i;
/** Symbols as code uses them: in operators, format slots, versions, anchors and CSS. */
const SIGNS_OF_CODE =
  /^[!#$%&*@^~+._-]|!important|&#\d|^xn--|%$|#[a-f\d]{7,}$|#[a-z]+_|_\w+\*$|^[a-z]?\d+#|%[a-z]+\d$|\*\d$|%[\dA-Fsdn]|@v?[\d^~]|\d[.*^]\d|\d[+*?]|[#$]\d$/i;
const MAX_PASSWORD_LENGTH = 100;

/** Whether a value only stands in for a secret, or is public or too empty to be one. */
export function isStandIn(value: string): boolean {
  return (
    !/[\p{L}\d]/u.test(value) ||
    hasPlaceholder(value) ||
    [REFERENCE, EXPANDS, HAS_SLOT, KEYWORD, PUBLIC].some((pattern) => pattern.test(value))
  );
}

export function isLocation(value: string): boolean {
  return LOCATION.test(value);
}

export function isSentence(value: string): boolean {
  return value.includes(' ') && HAS_SMALL_WORD.test(value);
}

/** The printable text that a value holds in base64, if it does. */
export function decodeBase64(value: string): string | null {
  if (value.length % 4 !== 0 || !/^[A-Za-z\d+/]+={0,2}$/.test(value)) return null;
  const text = Buffer.from(value, 'base64').toString('latin1');
  return /^[ -~]{4,}\n?$/.test(text) ? text.trimEnd() : null;
}

/** Whether a value looks random: it changes between cases and digits far more often than names do. */
export function looksGenerated(value: string): boolean {
  if (value.length < 12 || !/^[\w+/=.~!@#$%^&*:-]+$/.test(value)) return false;
  if (/^[a-f\d-]{16,}$/i.test(value)) return /\d/.test(value) && /[a-f]/i.test(value);
  // A header's name, a query, and a path such as `file3.l1.k2`.
  if (/^X-|&[a-z]{3,}\d?=|^[a-z]+\d?(?:\.[a-z]+\d?)+$/.test(value)) return false;
  const pieces = value.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const words = value.split(/[^A-Za-z\d]+/).length;
  const meanLength = pieces.join('').length / pieces.length;
  return pieces.length - words >= 4 && meanLength < (/\d/.test(value) ? 3.1 : 2.4);
}

/** Whether a value is what password rules make people write: letters and a digit, with a symbol or with both cases. */
export function looksLikePassword(value: string): boolean {
  if (value.length < 6 || value.length > MAX_PASSWORD_LENGTH || !/^[\p{L}\d!@#$%^&*?~+=_.-]+$/u.test(value))
    return false;
  if (!/\d/.test(value) || !/\p{L}{2}/u.test(value) || isStandIn(value) || isLocation(value)) return false;
  if (TECHNICAL_NAME.test(value) || /^[*&][\w.]+$|\.[a-z]{2,}$|^[a-z]+\.[a-z]/i.test(value)) return false;
  return /[!@#$%^&*?]/.test(value) || (/\p{Lu}/u.test(value) && /\p{Ll}/u.test(value));
}

/**
 * A stricter `looksLikePassword`, since names mix cases and digits too. It asks for a symbol, a digit in place of a
 * letter, or a word and a number.
 */
export function looksChosen(value: string): boolean {
  if (/^[a-f\d-]+$/i.test(value) || isStandIn(value) || SIGNS_OF_CODE.test(value)) return false;
  if (looksGenerated(value) && /^[\w-]{12,24}$/.test(value)) return true;
  if (!looksLikePassword(value) || isFamiliar(value.replace(/\d$/, ''))) return false;
  if (/[!#$%^&*]|\w@[\w-]+$/.test(value)) return /^[^.]*[a-z][^.]*$/.test(value);
  return /^[A-Z][a-z]*[013457]{1,2}[a-z]{2}|^[A-Z][a-z]{2,}\d[a-z]_|^\p{Lu}\p{Ll}{3,}[_.-]?\d{2,4}$/u.test(value);
}

/** Whether a value is one word with a digit, such as `hunter2`. That is evidence only together with its position. */
export function isWordWithDigit(value: string): boolean {
  return (
    /^\p{L}\p{Ll}{2,}\d[a-z\d]*$/u.test(value) &&
    value.length >= 6 &&
    !TECHNICAL_NAME.test(value) &&
    !NAMES_A_CREDENTIAL.test(value)
  );
}

/** Whether a value is no name, address, format or message. Near a password's name, it can then be little else. */
export function isUnfamiliar(value: string): boolean {
  if (value.length < 5 || value.length > MAX_PASSWORD_LENGTH || isStandIn(value) || isLocation(value)) return false;
  if (looksChosen(value) || /^\d{6,12}$/.test(value)) return true;
  if (isFamiliar(value) || isSentence(value) || TECHNICAL_NAME.test(value) || LABEL.test(value)) return false;
  // Names that are written as one word, and the ids of commits.
  if (/pass|pwd|user|auth|token|name|test|^(?:my|some|other|sub)|(?:file|dir)$|^[a-f\d]+$/i.test(value)) return false;
  return /^[A-Za-z][A-Za-z\d]*(?:\.[A-Z][a-z]+)?$|^\p{L}+\d+$|^[a-z]+(?: [a-z]+){2,5}$/u.test(value);
}

/** Judges the value at the position where a command, a call or a file has its password: all but a stand-in counts. */
export function isPositionalPassword(value: string): boolean {
  if (value.length < 3 || isStandIn(value) || isLocation(value) || SMALL_WORD.test(value)) return false;
  return (
    !/^(?:pass(?:word|wd|phrase)?|pwd|token)[.,:]?$/i.test(value) && !/^(?:[A-Z]+_)+(?:PASS\w*|TOKEN|KEY)$/.test(value)
  );
}

/** Judges a literal by the key that holds it. In a settings file, a key's name is better evidence than in code. */
export function isSecretValue({ name, strength }: Key, value: string, syntax: ValueSyntax): boolean {
  const inSettings = hasBareValues(syntax);
  if (value.length < (inSettings && strength === 'sure' ? 2 : 3) || isStandIn(value) || isLocation(value)) return false;
  if (strength !== 'sure' && PATH.test(value)) return false;
  // `pass` alone may be a compiler's or a test's, but then its value is a name.
  if (strength !== 'sure' && syntax === 'code' && isShortForPassword(name) && isUnfamiliar(value)) return true;
  if (strength === 'possible') {
    return (value.length >= 16 && looksGenerated(value)) || (looksLikePassword(value) && namesPassword(name));
  }
  if (looksGenerated(value)) return true;
  if (syntax === 'translation') return looksLikePassword(value) && /^\p{ASCII}+$/u.test(value);
  if (strength === 'sure' && inSettings && namesPassword(name)) return isPasswordInSettings(name, value);
  if (isName(name, value) || isLabelOrMessage(value, strength === 'sure' && (inSettings || syntax === 'code')))
    return false;
  if (strength === 'sure') return value.length >= 3 && !/^\d{1,3}$/.test(value);
  if (/[\s()[\]{}|\\]/.test(value)) return false;
  if (/key_?\d*$/i.test(name) && isLookUpKey(name, value)) return false;
  // `next_step_token: NextStep` names a field, and a fraction is a rate.
  if (/^[a-z]+_\w+$/.test(name) && /^[A-Za-z]*[a-z][A-Z][A-Za-z]+$/.test(value) && isFamiliar(value)) return false;
  if (/^\d\.\d|^\de-\d/.test(value)) return false;
  if (inSettings) return value.length >= 6 && !/^[a-z_]+(?:\.[a-z_]+)+$/i.test(value);
  return (
    value.length >= 8 &&
    /[a-z]/i.test(value) &&
    (/\d/.test(value) || (/^[a-z]+(?:-[a-z]+){2,}$/.test(value) && !/key$/i.test(name)))
  );
}

/** Whether a `key` only indexes something. Its value then reads as a name: `user:123`, `testStream1`, `large_file`. */
function isLookUpKey(key: string, value: string): boolean {
  if (/^[a-z]+$/i.test(value)) return !/^[A-Z_]+$/.test(key) && (value.length < 8 || isFamiliar(value));
  return isFamiliar(value.replace(/\d{1,3}(?!\d)/g, '_')) && /[a-z][A-Z]|[_:.-]/.test(value);
}

/** In settings any literal is a password, except a label, a sentence about it or the name of its variable. */
function isPasswordInSettings(key: string, value: string): boolean {
  if (/^\d{1,2}$/.test(value) || (key === 'passwd' && /^(?:files|compat)\b/.test(value))) return false;
  if (/\d/.test(value) && !value.includes(' ')) return true;
  // An environment variable holds no label.
  if (/^[A-Z]+_[A-Z_]+$/.test(key) && value.includes(' ') && !isSentence(value)) return true;
  if (isLabel(value) || (isSentence(value) && (NAMES_A_CREDENTIAL.test(value) || /^[A-Z].*\.$/.test(value))))
    return false;
  return !(NAMES_A_CREDENTIAL.test(value) && /^[A-Z]+(?:_[A-Z]+)+$|^[\w-]+(?:\.[\w-]+)+$/.test(value));
}

/** Whether a value names a field or variable: `ACCESS_TOKEN = "access_token"`, `secret: "STRIPE_SECRET"`. */
function isName(key: string, value: string): boolean {
  const [keyName, valueName] = [snakeCase(key), snakeCase(value)];
  const isAscii = /^\p{ASCII}+$/u.test(value);
  if (isAscii && keyName.replaceAll('_', '').endsWith(valueName.replaceAll('_', ''))) return true;
  if (isAscii && /[a-z][A-Z]/.test(value) && key.replace(/\d+$/, '') === value.replace(/\d+$/, '')) return true;
  // A route's `users#password`, and two words in snake case that could not describe a secret.
  if (/^[a-z_]+#[a-z_]+$/.test(value) && isFamiliar(value.replace('#', '_'))) return true;
  if (/^[a-z]+[_.][a-z]+$/.test(value) && !namesPassword(key) && !/pass|secret|token|key/.test(value)) return true;
  if (/^[A-Z][A-Z\d]*(?:_[A-Z\d]+)*_(?:KEY|TOKEN|SECRET|PASSWORD|JWT|LOGIN)$/.test(value)) return true;
  if (!/^[A-Za-z_.:/-]+$/.test(value.replace(/^OAUTH2/, ''))) return false;
  return (
    NAMES_A_CREDENTIAL.test(value) &&
    (/^[A-Z]+2?(?:_[A-Z]+)+$|^[Xx]-|\w\.\w|\/[A-Z_]+$/.test(value) || valueName.startsWith(keyName))
  );
}

function isLabel(value: string): boolean {
  return !/\d/.test(value) && (LABEL.test(value) || /^(?:\p{Lu}\p{L}* (?:\p{L}+ )*[Pp]|P)assword\b(?!!)/u.test(value));
}

/**
 * Whether a value is a label or a message, in any language. Under a trusted key, one word is a label only if it means
 * "password".
 */
function isLabelOrMessage(value: string, isKeyTrusted: boolean): boolean {
  if (isLabel(value) || /[\p{sc=Han}\p{sc=Hiragana}]{3}/u.test(value)) return true;
  if (!/\s/.test(value) && isKeyTrusted) return /^(?:Secret|Token|Key|Invalid|Missing|Unknown)$|:$/.test(value);
  if (/^\p{Lu}\p{Ll}+[:.]?$|^\p{Lu}\p{L}+(?:-\p{L}+)+$/u.test(value)) return true;
  if (/[^\p{ASCII}]/u.test(value) && !/\d/.test(value)) return true;
  if (!/\s/.test(value)) return false;
  const hasDigitInWord = /[A-Za-z][013457]+[a-z]{2}|^[A-Za-z]+\d+ \S+$/.test(value);
  if (isKeyTrusted && hasDigitInWord && !/^(?:IPv|OAuth|Base)\d/.test(value) && !isSentence(value)) return false;
  if (/pass(?:word|phrase)|secret|token|\bkey|credential|auth/i.test(value) && !/^(?:my|super|top|very) /.test(value))
    return true;
  const endsInNumber = /^\p{L}+(?: \p{L}+){0,3} ?\d+!?$/u.test(value) && !isSentence(value);
  return /^[^a-z]|[.:?!,)\s]$/.test(value) && !(isKeyTrusted && endsInNumber);
}

/**
 * The words that programs are written in: those that most packages of Go's, Python's and Perl's libraries and of this
 * project's dependencies use, and the words of sign-in pages and servers. Regular endings are left out.
 */
const COMMON_WORDS = new Set(commonWords.join(' ').split(' '));
const ENDINGS = ['s', 'es', 'ed', 'ing', 'er', 'ers', 'ly', 'able', 'ation'];

function isCommonWord(word: string): boolean {
  if (COMMON_WORDS.has(word)) return true;
  return ENDINGS.some((ending) => {
    const stem = word.slice(0, -ending.length);
    return word.endsWith(ending) && (COMMON_WORDS.has(stem) || COMMON_WORDS.has(`${stem}e`));
  });
}

/** Whether a value is made of common words, as `revision_date` and `testStream1` are, and `marigold` is not. */
export function isFamiliar(value: string): boolean {
  if (!/^[A-Za-z][A-Za-z_ .:-]*\d?$/.test(value)) return false;
  const words = value.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g) ?? [];
  const long = words.filter((word) => word.length > 2);
  // Random letters fall into many short pieces.
  return long.length * 2 >= words.length && long.every((word) => isCommonWord(word.toLowerCase()));
}
