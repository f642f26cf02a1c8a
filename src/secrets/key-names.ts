import type { Span } from './scanning.ts';

/**
 * How much a key's name says about its value. `sure`: a password, whatever it looks like. `likely`: often a secret,
 * but lexers have tokens too. `possible`: a secret only if the value looks like one.
 */
export type KeyStrength = 'sure' | 'likely' | 'possible';

export interface Key {
  readonly name: string;
  readonly strength: KeyStrength;
}

export interface LocatedKey extends Key, Span {
  /** The end of its line before it. */
  readonly before: string;
}

/** Every key that may hold a secret contains one of these, so the scan jumps from one to the next. */
export const KEY_HINT = /pass|pw|psk|secret|token|credential|key|auth|salt|kennwort|senha|contrasena|wachtwoord/gi;

const PASSWORD =
  /(?:pass_?word|passwd|passwort|kennwort|senha|contrasena|wachtwoord|mot_?de_?passe|pass_?phrase|passcode|(?:db|database|user|admin|root|smtp|imap|mail|ftp|sql|redis|mongo|pg|postgres|rabbit(?:mq)?|mqtt|ldap|bind|sasl|ssh|ssl|cert|vnc|vpn|wifi|become|sudo|login|control|proxy|auth|store|key|require|default|master|app|api|http)_?(?:pass|pwd?)|(?:^|_)(?:pwd|pswd|psw)|psk|_pw|masterauth|wireless_\w+_key|redis_auth|authtok)$/;
const SHORT_PASSWORD = /(?:^|_)(?:pass|pw)$/;
const SURE =
  /(?:secret|(?:api|access|private|secret|signing|encryption|master|licen[cs]e|auth|account|subscription|hmac|aes|jwt|pre_?shared|secret_or)_?key|(?:api|access|auth|refresh|bearer|bot|private|personal|oauth|admin|security|session|deploy|github|gitlab|slack|npm|vault)_?token|(?:security|bind)_credentials?|key_material)$/;
const LIKELY = /(?:token|credentials?|_key|_pass|_pw|passwords|secrets|api_?keys)$/;
const POSSIBLE = /(?:^|_)(?:keys?|tokens|auth|auth_users|authorization|salt|pass|pw)$/;
/** `password` with a qualifier. `PASSWORD_ADMIN` says whose it is, but `PASSWORD_FILE` holds no password. */
const QUALIFIED_PASSWORD =
  /(?:^|_)password_(?!.*(?:file|path|url|hash|regex|pattern|chars|characters|field|id|name|format|algorithm|encoder|hasher|type|label|class)$)/;
/** Keys and tokens that index, name or parse things, and nginx's ways to pass a request on. */
const HARMLESS =
  /(?:^|_)(?:(?:sort|primary|foreign|partition|range|hash|row|cache|storage|public|pub|publishable|site|idempotency|routing|group|object|map|index|unique|lookup|translation|i18n|message|label|title|name|id|config|setting|settings|context|meta|metadata|query|state|data|field|column|prop|property|attribute|env|header|hot|short|shortcut|project|topology|ref|gpg|registry|parameter|thread|target|string|lang|var|prefix|socket|identifier|websocket|recv|repository|resource|taint|path|source|dest|stream|list|result|limit)_key|(?:start|end|next|prev|previous|last|first|current|page|continuation|cancel|cancellation|eos|bos|eof|pad|unk|sep|cls|mask|stop|open|close|injection|asset|design|key|input|output|per|pagination|idempotency)_token|(?:fastcgi|uwsgi|scgi|grpc|memcached|first|second|render|single|multi|two|on)_pass)$/;
/** Endings that pick a variant of the same secret: `SECRET_KEY_BASE` is a secret, and `SECRET_KEY_FILE` is not. */
const VARIANT =
  /(?:_?\d+|_(?:value|base|b64|base64|hex|plain|raw|str|string|prod|production|staging|dev|test|live|old|new|confirm|confirmation|repeat|again|equals)|(?<=password)_(?:admin|root|db|database|user|mysql|postgres|redis|smtp|mail|ftp|ldap))+$/;
/** Keys that say something about a secret and hold none, such as `has_password` and `tls_secret`. */
const FLAG =
  /(?:^|_)(?:is|has|use|show|hide|allow|forgot|reset|change|update|generate|invalid|missing|wrong|existing|enter|no|disabled?|without|skip|ask|label|error|from)_[a-z]+$|^(?:is|has|existing)_|^(?:list|describe)_|^nopass|(?:^|_)(?:tls|ssl|ca|cert|pull|token|password|id)_secret(?:_key)?$/;

/** `dbPassword`, `DB_PASSWORD` and `db.password` all become `db_password`. */
export function snakeCase(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[^A-Za-z\d]+/g, '_')
    .replace(/^_|_$/g, '')
    .toLowerCase();
}

function stem(key: string): string {
  return snakeCase(key).replace(VARIANT, '');
}

export function keyStrength(key: string): KeyStrength | null {
  const name = stem(key);
  if (HARMLESS.test(name)) return null;
  if (PASSWORD.test(name) || SURE.test(name)) return FLAG.test(name) ? 'possible' : 'sure';
  if (LIKELY.test(name)) return key.endsWith('.key') ? 'possible' : 'likely';
  return POSSIBLE.test(name) || QUALIFIED_PASSWORD.test(name) ? 'possible' : null;
}

/** Whether a key's value would be one that a person chose, as against a token or a key that was issued. */
export function namesPassword(key: string): boolean {
  const name = stem(key);
  return [PASSWORD, SHORT_PASSWORD, QUALIFIED_PASSWORD].some((pattern) => pattern.test(name));
}

/** Whether a key ends in `pass` or `pw`, which mean a password only in a settings file or beside a user's name. */
export function isShortForPassword(key: string): boolean {
  return SHORT_PASSWORD.test(stem(key));
}

/** Whether the `PW` at `index` is Palau, in a list of countries. */
export function isCountryCode(text: string, index: number): boolean {
  return (
    /^PW\b/.test(text.slice(index, index + 3)) &&
    /(?:\b|_)P[STY]\b/.test(text.slice(Math.max(0, index - 200), index + 200))
  );
}

export function holdsOnlySecrets(name: string): boolean {
  return /(?:passwords|api_?keys)$/.test(snakeCase(name));
}
