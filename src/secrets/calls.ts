import {
  type Arguments,
  argumentsAt,
  credential,
  type Literal,
  literalAt,
  matchAt,
  type SecretSpan,
} from './scanning.ts';
import {
  isPositionalPassword,
  isSentence,
  isUnfamiliar,
  isWordWithDigit,
  looksChosen,
  looksLikePassword,
} from './secret-values.ts';

/** Calls by the end of their name, and which argument is the password: from 0, or from the end if negative. */
const CALLS: ReadonlyArray<readonly [name: RegExp, position: number, minArguments: number]> = [
  [/(?:getConnection|DriverManagerDataSource)$/, -1, 2],
  [
    /\b(?:PDO|mysqli|mysqli?_p?connect|odbc_p?connect|db2_connect|ldap_bind|ftp_login|imap_open|ssh2_auth_password)$/,
    2,
    3,
  ],
  [/(?:DBI(?:->|\.)connect(?:_cached)?|(?:MySQLdb|pymysql|pymssql)\.connect|\bFTP(?:_TLS|\.open|\.new)?)$/, 2, 3],
  [
    /(?:\bSequelize|Sql\.newInstance|\bPlainAuth|\bcreate_(?:super)?user|\bSmbAuthentication|\bNtlmPasswordAuthentication)$/,
    2,
    3,
  ],
  [/\b(?:SshClient|SftpClient|ScpClient|PasswordConnectionInfo)$/, -1, 3],
  [/\bmysql_real_connect$/, 3, 4],
  [/\b(?:DirectoryEntry|createCredential|createScramSha\d+Credential)$/, 2, 3],
  [/\bPQsetdbLogin$/, -1, 7],
  [/\bSQLConnect[AW]?$/, 5, 7],
  [/\b(?:pgp_sym_(?:en|de)crypt|AES_(?:EN|DE)CRYPT)$/, 1, 2],
  [/\b(?:Fernet|SecretKeySpec|AES\.new|URLSafe(?:Timed)?Serializer|NewCookieStore|cookieParser)$/, 0, 1],
  [
    /(?:\boci_p?connect|(?:cx_Oracle|oracledb)\.connect|\bWiFi\.(?:begin|softAP)|\bwlan\.connect|\bNetworkCredential)$/,
    1,
    2,
  ],
  [
    /\b(?:username_pw_set|simple_bind(?:_s)?|UserPassword|CRAMMD5Auth|authPassword|X509Certificate2|jwt\.(?:sign|verify|encode|decode)|JWT(?:\.|::)(?:en|de)code)$/,
    1,
    2,
  ],
  [/(?:\bcreateHmac|\bNewStaticCredentials(?:Provider)?|\bNewStaticV4|[kK]ey[sS]tore\.load|\bks\.load)$/, 1, 2],
  [/\bClientSecretCredential$/, 2, 3],
  [/(?:red(?:is)?|jedis|client|conn)\d?(?:[.:]|->)auth$/, -1, 1],
  [/\b(?:[uU]serManager\.(?:Create|AddPassword|CheckPassword)(?:Async)?)$/, -1, 2],
  [
    /(?:bcrypt\.(?:hash|compare)(?:Sync)?|\b(?:hashpw|password_hash|password_verify|generate_password_hash|GenerateFromPassword|bcrypt|crypt|HMAC(?:256|384|512))|Hash::make|Password\.create|asswordEncoder(?:\(\))?\.encode|asswordHasher\.hash|(?:pdf|reader|doc)\.(?:de|en)crypt)$/,
    0,
    1,
  ],
];
/** Calls that take a user and then a password, whichever library they are from. */
const SIGNS_IN =
  /(?:credentials?(?:(?:\]?::|\.)(?:new|of|create))?|basic_?auth\w*|(?:digest|ntlm)_?auth|\bauth|auth_?provider|authenticat(?:e|or|ion)(?:async)?|password_?(?:authentication_?)?token|\blog_?[io]n(?:_?as|async)?|\bsign_?in\w*|(?:credentials|tokens|auth)\.basic)$/i;
const READ_ONLY_CALL = /(?:^|[.>:])(?:get|has|is|find|load|read|remove|delete|resolve|require|assert|func|def)\w*$/i;
/** Calls in which an argument that looks like a password is one. */
const CONNECTS =
  /connect|client|session|log_?in|auth|credential|account|user|passw|\bopen|\bbind|source|smtp|imap|mailbox/i;

/** Calls that may take an address, a user and a password, by their name's last word before `new` or the like. */
const OPENS_CONNECTION =
  /(?:conn(?:ect(?:ion|or)?)?(?:info|factory|pool|to\w+)?|client|session|pool|dialer|source|bind|log_?[io]n|auth\w*|credentials?|smtp\w*|imap\w*|pop3\w*|ftp\w*|ssh|ldap|mailer|transport|proxy|database|driver)(?:_?a?sync)?(?:(?:\.|::|->)(?:new|open|start|create|of|init|begin))?$/i;
const ADDRESS = /^(?:[a-z][a-z\d+:]+:\/\/\S*|jdbc:\S+|localhost(?::\d+)?|[\w-]+(?:\.[\w-]+)+(?::\d+)?)$/;
const HOST = /^[\w.-]+\.(?:com|org|net|io)$|:\/\//;
const ADDRESS_VARIABLE = /(?:host(?:name)?|server|ur[il]|addr(?:ess)?|endpoint|dsn|port)$|^\d{2,5}$/i;
const ACCOUNT = /^(?:[\w.+-]+@[\w.-]+|(?:cn|uid)=.+|\w+\\{1,2}\w+|admin(?:istrator)?|root|sa|postgres|guest)$/i;
const ACCOUNT_VARIABLE = /(?:user_?name|(?:db|\w_)user|^user|login|e?mail|access_?key(?:_?id)?|client_?id)$/i;

const CALL = /\w(?:\(| \((?=["'])| ?[=:] ?[([]| (?=["']))/g;
const NAME = /(?<=((?:[\w$]{1,40}(?:\.|->|\]?::?|\(\)\.)){0,2}[\w$]{1,60}))/y;
/** Arguments that are no password: an address, a path, a constant or a name in snake case. */
const NO_PASSWORD = /\/|@.*\.|^[A-Z_]+$|^[a-z]+(?:[_.][a-z]+)+$|^(?:cn|uid|dc|ou)=/;
const NEXT_WITHOUT_BRACKETS = /, ?/y;

interface CallKind {
  readonly known: (typeof CALLS)[number] | undefined;
  readonly opens: boolean;
  readonly connects: boolean;
}

/** The password arguments of calls that connect or sign in. */
export function findCallPasswords(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  const kinds = new Map<string, CallKind | null>();
  for (const { index, 0: call } of text.matchAll(CALL)) {
    const start = index + call.length;
    const name = matchAt(NAME, text, index + 1)?.[1] ?? '';
    if (!kinds.has(name)) kinds.set(name, kindOf(name));
    const kind = kinds.get(name);
    if (!kind) continue;
    // `auth=("app", "…")` and Ruby's calls without brackets are pairs only under these names.
    if (!/^\w ?\($/.test(call) && !/(?:^|[._])(?:basic_|http_)?auth$|\.login$|cred(?:ential)?s$/i.test(name)) continue;
    const { items, heads } = call.endsWith(' ') ? pairAt(text, start) : argumentsAt(text, start);
    const password = [
      kind.known && items.length >= kind.known[2] && !heads.some((head, at) => !items[at] && /^\$?password$/.test(head))
        ? items.at(kind.known[1])
        : signInPassword(name, items),
      kind.connects ? items.slice(1).findLast((item) => item && looksChosen(item.value)) : null,
      kind.opens && !kind.known ? passwordAfterUser({ items, heads }) : null,
      kind.connects ? weakPassword(name, items) : null,
    ].find((item) => item && isPassword(item.value));
    if (password) spans.push(credential(password, name.replace(/^\$/, '')));
  }
  return spans;
}

function kindOf(name: string): CallKind | null {
  const known = CALLS.find(([pattern]) => pattern.test(name));
  const opens = OPENS_CONNECTION.test(name) && !/(?:^|[.>:])(?:assert|expect|is|has)\w*$/.test(name);
  const connects = CONNECTS.test(name.replace(/^.*[.>:](?!new$|open$|create$)/, ''));
  return known || opens || connects || SIGNS_IN.test(name) ? { known, opens, connects } : null;
}

function pairAt(text: string, index: number): Omit<Arguments, 'end'> {
  const first = literalAt(text, index);
  const comma = first && matchAt(NEXT_WITHOUT_BRACKETS, text, first.next);
  return { items: comma ? [first, literalAt(text, comma.index + comma[0].length)] : [], heads: [] };
}

/**
 * The argument after the user, since every library takes address, user and password in that order. A user is known by
 * its spelling or by following the address.
 */
function passwordAfterUser({ items, heads }: Omit<Arguments, 'end'>): Literal | null {
  const isAddress = (at: number): boolean => (items[at] ? ADDRESS : ADDRESS_VARIABLE).test(heads[at] ?? '');
  const isUser = (at: number): boolean => {
    const head = heads[at] ?? '';
    if (!items[at]) return ACCOUNT_VARIABLE.test(head);
    return ACCOUNT.test(head) || (isAddress(at - 1) && /^[a-z][\w-]*$/.test(head));
  };
  // Caches have no users, so there the password follows the port and a time limit.
  const isPlace = (at: number): boolean =>
    isUser(at - 1) ||
    (at === items.length - 1 && /^\d{2,5}$/.test(heads[at - 1] ?? '') && isUnfamiliar(heads[at] ?? ''));
  return items.find((item, at) => item && isPlace(at) && !NO_PASSWORD.test(item.value)) ?? null;
}

function signInPassword(name: string, items: ReadonlyArray<Literal | null>): Literal | null {
  // A host before the user is not one of the pair.
  const strings = items.filter((item) => item !== null).filter((item, at) => at > 0 || !HOST.test(item.value));
  const [first, second] = strings;
  const isMailbox = /smtp|imap|mail(?:box)?$/i.test(name) && items.length === 2 && /^\S+@\S+$/.test(first?.value ?? '');
  if (!first || items.length < 2 || !(isMailbox || SIGNS_IN.test(name)) || READ_ONLY_CALL.test(name)) return null;
  // Without a user's name in sight, `login(request, "view")` is as likely.
  if (!second)
    return first === items[1] && !items[0] && (isUnfamiliar(first.value) || /credential/i.test(name)) ? first : null;
  return strings.length === 2
    ? second
    : (strings.slice(1).findLast(({ value }) => /^\S*\d[^\s.]*$/.test(value)) ?? null);
}

function isPassword(value: string): boolean {
  return isPositionalPassword(value) && !isSentence(value);
}

/** The last of several string arguments, if it has a digit or the call does nothing but set a password. */
function weakPassword(name: string, items: ReadonlyArray<Literal | null>): Literal | null {
  const [user, last] = items.slice(0, items.findLastIndex(Boolean) + 1).slice(-2);
  if (!user || !last || !isPassword(last.value)) return null;
  return /(?:(?:set|change|reset|update|check|verify)(?:user)?_?password|createConnection)$/i.test(name) ||
    (/(?:connect(?:ion)?|bind|user|account|register)$/i.test(name) &&
      (isWordWithDigit(last.value) || looksLikePassword(last.value)))
    ? last
    : null;
}
