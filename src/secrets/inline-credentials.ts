import { lineBefore, type SecretSpan, valueSpan } from './scanning.ts';
import {
  decodeBase64,
  isPositionalPassword,
  isSecretValue,
  isStandIn,
  isUnfamiliar,
  looksGenerated,
  looksLikePassword,
} from './secret-values.ts';

interface InlinePattern {
  readonly name: string;
  readonly pattern: RegExp;
  readonly kind?: 'guess';
  readonly applies?: (value: string, before: string) => boolean;
}

const REACH = 120;
const PATTERNS: readonly InlinePattern[] = [
  {
    // People leave an `@` in a password unescaped, so the last one ends it.
    name: 'URL',
    pattern: /:\/\/[^\s/:"'`<>[\]]{0,200}(?:\[masked-secret-\d{1,9}\])?:(?<value>[^\s/"'`<>]{1,500})@(?=[\w[${%])/dg,
    applies: (value) => !/^(?:pass(?:word|wd)?|pwd|token|x-oauth-basic)$|^\d+[?#,]/i.test(value),
  },
  { name: 'URL', pattern: /:\/\/(?<value>[\w-]{16,500})(?::[\w-]{0,20})?@/dg, applies: looksGenerated },
  { name: 'URL', pattern: /:(?<value>[^\s:"'`]{3,200})@(?:tcp|unix)\(/dg },
  { name: 'URL', pattern: /[?&](?:sig|signature|X-Amz-Signature)=(?<value>[\w%+/=-]{20,500})/dgi },
  {
    name: 'Authorization',
    pattern:
      /authorization["'\]\\]{0,3}[ \t]{0,8}(?:[:=,]|=>)?[ \t]{0,8}["'`\\]{0,2}(?:bearer|basic|token|bot|apikey) (?<value>[\w+/=.~-]{6,}(?::[\w+/=.~-]{6,})?)/dgi,
    applies: (value) => /\d|=|[a-z][A-Z].*[a-z][A-Z]/.test(value) || isUnfamiliar(value) || /^[a-z-]{16,}$/.test(value),
  },
  {
    name: 'Authorization',
    pattern: /\bAuthorization: (?:Basic|Digest) [\w.@-]{1,60}[ :](?<value>[^\s"'`]{3,100})(?=["'`\r\n]|$)/dg,
  },
  {
    // The value comes first: `"…".equals(password)`, `"…" == password` and `setObject:@"…" forKey:@"password"`.
    name: 'password',
    pattern:
      /["'](?<value>[^"'\n]{3,100})["'](?:\.[eE]quals\(| ===? |,? forKey: ?@?"|\)\]\s{1,40}(?:pub )?(?<=default_value = [^\n]{1,110}\s{1,40}(?:pub )?))[\w.$>-]{0,40}?(?:[pP]assword|[pP]wd)(?:\(\))?(?![\w.([])/dg,
    applies: (value) => isSecretValue({ name: 'password', strength: 'sure' }, value, 'code'),
  },
  {
    // Accounts as a mapping of users to passwords.
    name: 'users',
    pattern:
      /(?:\b[bB]asic_?[aA]uth[^\n]{0,30}?\busers: ?|\bAccounts)\{\s{0,40}["']?(?!user|realm|name|login|type)\w{1,40}["']?: ?["'](?<value>[^"'\n]{3,100})/dg,
  },
  { name: 'key', pattern: /\bssid=\S{1,60} key=(?<value>[^\s"']{3,100})/dg },
  { name: 'AUTH', pattern: /"AUTH(?:", "| )(?<value>[^\s"]{3,100})"\)/dg, applies: isUnfamiliar },
  { name: 'key', pattern: /\bPRAGMA (?:re)?key ?= ?["'](?<value>[^"'\n]{3,200})/dgi },
  { name: 'auth-pass', pattern: /\bsentinel auth-pass \S{1,60} (?<value>\S{3,200})/dg },
  { name: 'Authorization', pattern: /\b(?:Bearer|Basic) (?<value>[\w+/=.~-]{16,})/dg, applies: looksGenerated },
  {
    // A database's address has no path that could hold an `@`, so there a slash may be part of the password.
    name: 'URL',
    pattern:
      /\b(?:postgres(?:ql)?|mysql|mariadb|mssql|mongodb|rediss?|amqps?)(?:\+\w{1,20})?:\/\/[\w.-]{0,60}:(?!\d{2,5}[/?,])(?<value>[^\s"'`<>@]{1,200})@(?=\w)/dg,
  },
  {
    name: 'URL',
    pattern: /\bjdbc:oracle:\w{1,10}:\w{1,60}\/\\?"?(?<value>[^\s"'`\\]{1,200})\\?"?@/dg,
    applies: isPositionalPassword,
  },
  {
    name: 'connect',
    pattern:
      /\b(?:conn(?:ect)?|CONN(?:ECT)?|userid=|USERID=)[ (]?["']?\w{1,60}\/(?<value>[^\s"'`/]{3,100})(?:@[\w/]| (?:as|AS) (?:sys|SYS))/dg,
    applies: isPositionalPassword,
  },
  {
    // `user:password`, about to be encoded for a header, or held by one key.
    name: 'Authorization',
    pattern:
      /(?:(?:btoa|b64encode|base64_encode|encode64|USERPWD,|USERPWD =>|(?:\b[Bb]asic\b|[aA]uth|[cC]red)[^\n]{0,60}?(?:from|GetBytes|encodeToString|byte))[( ]b?["'`]|(?:_AUTH|_CREDENTIALS|_CREDS|\bauth|[bB]asic_?[aA]uth|userpwd|user\.info|http_auth)["']? ?(?:=|:(?!\w)) ?["']?)[\w.@-]{1,60}:(?<value>[^\s"'`:/][^\s"'`]{2,200})(?=["'`\s]|$)/dg,
    applies: (value) => isPositionalPassword(value) && !/^\d{1,5}$|[,;)]$/.test(value),
  },
  { name: 'NEO4J_AUTH', pattern: /\bNEO4J_AUTH["']?[=:] ?["']?\w{1,60}\/(?<value>[^\s"']{3,200})/dg },
  {
    // Docker's and npm's `user:password` in base64.
    name: 'auth',
    pattern: /(?:\b|_)auth\\?["']? ?[=:] ?\\?["']?(?<value>[A-Za-z\d+/]{8,500}={0,2})/dg,
    applies: (value) => decodeBase64(value)?.includes(':') === true,
  },
  {
    name: 'password hash',
    kind: 'guess',
    pattern:
      /(?<value>\${1,2}(?:apr1|2[abxy]|[156y]|argon2(?:id?|d))\$[\w./$=,+]{22,300}|\{S?SHA\d{0,3}\}[A-Za-z\d+/]{26,200}={0,2})/dg,
  },
  {
    name: '.netrc',
    pattern:
      /\bmachine\s{1,20}\S{1,200}(?:\s|\\n){1,20}login\s{1,20}\S{1,200}?(?:\s|\\n){1,20}password\s{1,20}(?<value>[^\s"'`\\]{1,200})/dg,
    applies: isPositionalPassword,
  },
  {
    name: '.pgpass',
    pattern: /:(?<=[\w*]:)(?:[56]43\d|\*(?!:\*:\*:[a-z-]+')):[\w*-]{1,60}:[\w*.@-]{1,60}:(?<value>[^\s"'`]{3,200})/dg,
    applies: (value) => isPositionalPassword(value) && !/^[\w*-]*:|^[a-f\d]{4}\b/.test(value),
  },
  {
    // Any command that is given a user, and then a `-p` that is no port.
    name: '-p',
    pattern:
      / (?:-[uU]|--user(?:name)?)[ =]["']?[\w$@.{}\\-]{1,60}["']?(?: -\w [^\s-]\S{0,60}){0,2} -[pP] ["']?(?<value>(?<=["'])[^"'\n]{4,100}|[^\s"'`;|)]{4,100})/dg,
    applies: (value, before) =>
      isPositionalPassword(value) &&
      !/^(?!\d{6})[\d.:]+(?:\/\w+)?$|^[-$]/.test(value) &&
      !/mysql|maria|journalctl|sudo$|\b(?:run|exec)\b/.test(before),
  },
  {
    // An answer to a prompt, from a script.
    name: 'send',
    pattern:
      /assword:?[ *"')]{1,6}\{?\r?\n[^\n]{0,40}?\b(?:send(?:line)?|(?<=\b(?:tn|telnet)\.)write)(?: --)?[ (]b?["'](?<value>[^"'\\\n]{3,100})/dg,
    applies: isPositionalPassword,
  },
  {
    name: '<<<',
    pattern:
      /(?:sudo -S|--password-stdin|\bkinit)[^\n<]{0,100}<<< ?["']?(?<value>(?<=["'])[^\n"']{3,100}|[^\s"']{3,100})/dg,
    applies: isPositionalPassword,
  },
  {
    name: '<<',
    pattern:
      /\b(?:sudo -S|kinit|passwd|smbpasswd)\b[^\n<]{0,60}<<-? ?["']?\w{1,20}["']?\r?\n(?<value>\S{3,100})(?=\r?\n)/dg,
  },
  { name: 'chpasswd', pattern: /\bchpasswd <<< ?["']?[\w-]{1,40}:(?<value>[^\s"']{3,100})/dg },
  {
    name: 'ftp',
    pattern:
      /\bl?ftp [^\n]{0,100}<<[^\n]{1,20}\n(?:[^\n]{0,100}\n){0,2}?[ \t]{0,20}(?:user \S{1,60}|quote PASS) (?<value>\S{3,100})/dg,
  },
  {
    name: 'createUser',
    pattern: / (?:MD5|SHA|AES|DES)[\d-]{0,4} "?(?<value>[^\s"]{8,100})/dg,
    applies: (_, before) => /\bcreateUser /.test(before),
  },
  {
    // A URL that is joined from strings.
    name: 'URL',
    pattern: /:\/\/[\w.-]{1,60}:["'] ?[+.] ?["'](?<value>[^\s"']{3,100})["'] ?[+.] ?["']@/dg,
  },
  {
    name: 'CONNECT',
    pattern: /\bconnect to \w{1,60} user \w{1,60} using ["']?(?<value>[^\s"';]{3,100})/dgi,
    applies: isPositionalPassword,
  },
  {
    // A password that is written to a file of its own.
    name: 'echo',
    pattern:
      /\b(?:echo|printf)(?: -n)? ["']?(?<value>[^\s"'=:]{3,100})["']? ?> ?["']?[^\s>]{0,100}(?:pass(?:word|wd)?|secret|token)(?:\.txt)?["']?(?!\S)/dg,
    applies: isPositionalPassword,
  },
  { name: 'stats auth', pattern: /\bstats auth [^\s:]{1,60}:(?<value>\S{1,200})/dg },
  {
    name: 'ACL',
    pattern:
      /\b(?:user|SETUSER|setuser) [\w.-]{1,60} (?:on |reset |all\w{1,10} |[~&+]\S{1,40} ){1,6}["']?>(?<value>[^\s"']{3,200})/dg,
  },
  {
    // The directives of routers and switches, where a digit says how the value is encoded.
    name: 'password',
    pattern:
      /^[ +-]{0,8}(?:(?:enable|username \S{1,60}(?: privilege \d{1,2})?|neighbor \S{1,60}|user \S{1,60}) (?:secret|(?:insecure-)?password)(?: \d)?|snmp-server community|r[ow]community|(?:tacacs|radius)-server key(?: \d)?) (?<value>[^\s"']{3,200})(?=\r?$| R[OW]\b| groups )/dgm,
    applies: isPositionalPassword,
  },
  {
    name: 'debconf',
    pattern: /\/[\w/-]{0,60}pass[\w-]{0,30} password (?<value>[^\s"']{3,200})/dg,
    applies: isPositionalPassword,
  },
  { name: 'chpasswd', pattern: /\bchpasswd:\s[^|]{0,80}\|\r?\n[ +]{1,20}[\w-]{1,40}:(?<value>\S{3,200})/dg },
  {
    // A well-known account beside its password: ("admin", "…"), or admin / … in a note.
    name: 'account',
    pattern: /\b(?:admin|administrator|root|sa)(?:["'`], ?["'`]|`? \/ `?)(?<value>[^\s"'`]{6,100})/dg,
    applies: looksLikePassword,
  },
];

/** Credentials that are known by their place in a URL, a header or a server's directive, in whatever file. */
export function findInlineCredentials(text: string): SecretSpan[] {
  return PATTERNS.flatMap(({ name, pattern, applies, kind }) =>
    [...text.matchAll(pattern)]
      .filter(
        ({ index, groups: { value = '' } = {} }) =>
          !isStandIn(value) && applies?.(value, lineBefore(text, index, REACH)) !== false,
      )
      .map((match): SecretSpan => ({ ...valueSpan(match), kind: kind ?? 'credential', name })),
  );
}
