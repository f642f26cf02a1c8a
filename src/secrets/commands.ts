import { keyStrength } from './key-names.ts';
import { credential, type Literal, lineBefore, literalAt, matchAt, type SecretSpan, shifted } from './scanning.ts';
import { isPositionalPassword } from './secret-values.ts';

/** Where a command takes a password. Options that say so in their name, such as `--password`, need no entry. */
interface PasswordCommand {
  /** The program's names, separated by spaces as all lists here are. */
  readonly names: string;
  /** The word that makes it a command with a password, such as `login`. */
  readonly verb?: RegExp;
  /** Options whose password is the next word, or is attached to them. */
  readonly options?: string;
  /** Options whose password is always attached; the next word is something else. */
  readonly attached?: string;
  /** What precedes the password in an option's value, as `user:` does. A value without it holds none. */
  readonly prefix?: RegExp;
  /** Matches the words, joined by tabs, up to a password that has no option. */
  readonly position?: RegExp;
}

const LOGIN = /^(?:login|auth|log-in)$/;
const USER = /^[^:]*:/;
const COMMANDS: readonly PasswordCommand[] = [
  {
    names: 'mysql mysqldump mysqlimport mysqlcheck mysqlpump mysqlsh mariadb mariadb-dump mariadb-admin',
    attached: '-p',
  },
  { names: 'mysqladmin', attached: '-p', position: /(?:^|\t)password\t/ },
  {
    names:
      'mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat cqlsh cypher-shell beeline couchbase-cli',
    options: '-p',
  },
  {
    names: 'redis-cli valkey-cli keydb-cli redis-benchmark',
    options: '-a',
    position: /(?:^|\t)(?:auth|requirepass)\t(?:\w+\t(?=[^\t]+$))?/i,
  },
  { names: 'sqlcmd bcp osql isql tsql ipmitool mosquitto_pub mosquitto_sub zip unzip', options: '-P' },
  { names: 'sqlplus expdp impdp sqlldr rman', position: /(?:^|\t)(?:userid=)?\w+\/(?=[^\t/]+(?:@|\t|$))/ },
  { names: 'ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami', options: '-w' },
  { names: 'ldappasswd slappasswd', options: '-w -s' },
  { names: 'sshpass', position: /^-p\t?/ },
  { names: 'plink pscp psftp putty', options: '-pw' },
  { names: 'ssh-keygen', options: '-N -P' },
  { names: 'openssl', options: '-pass -passin -passout -password', prefix: /^pass:/ },
  { names: 'openssl', verb: /^(?:enc|dgst|aes-.*|des3)$/, options: '-k -K -hmac' },
  { names: 'openssl', position: /^passwd\t(?:-salt\t[^\t]+\t|-\w+\t)*/ },
  { names: 'curl', options: '-u --user -U --proxy-user', prefix: USER },
  { names: 'http https xh', options: '-a --auth', prefix: USER },
  { names: 'ab', options: '-A', prefix: USER },
  { names: 'etcdctl', options: '--user', prefix: USER },
  { names: 'lftp', options: '-u', prefix: /^[^,]*,/ },
  { names: 'smbclient rpcclient smbget', options: '-U --user', prefix: /^[^%]*%/ },
  { names: 'docker podman buildah nerdctl skopeo oras crane helm az oc cf argocd fly', verb: LOGIN, options: '-p' },
  { names: 'grafana-cli grafana', position: /\breset-admin-password\t/ },
  { names: 'pihole', verb: /^-a$/, options: '-p' },
  { names: 'ansible-vault', position: /^encrypt_string\t(?!-)/ },
  { names: 'composer', position: /\bhttp-basic\.[^\t]+\t[^\t]+\t/ },
  { names: 'samba-tool', position: /^user\t(?:create|add)\t[^\t]+\t/ },
  { names: 'twine', verb: /^upload$/, options: '-p' },
  { names: 'useradd usermod certutil psexec PsExec rdesktop ncftpput ncftpget', options: '-p' },
  { names: 'security', verb: /-keychain$|^import$|-password$|^set-key-/, options: '-p -P -w' },
  { names: 'signtool', options: '/p' },
  { names: 'schtasks', options: '/RP /rp /P /p' },
  { names: 'xfreerdp cmdkey sqlpackage SqlPackage', attached: '/p: /pass: /tp: /sp:' },
  { names: '7z 7za 7zz rar unrar', attached: '-p -hp' },
  { names: 'snmpwalk snmpget snmpset snmpbulkwalk', options: '-c -A -X' },
  { names: 'dotnet nuget', verb: /^push$/, options: '-k' },
  { names: 'htpasswd', position: /^(?=-\w*b|-\w+\t-\w*b)(?:[^\t]+\t){2,}(?=[^\t]+$)/ },
  { names: 'mosquitto_passwd', position: /^(?:-c\t)?-b\t(?:[^\t]+\t){2,}(?=[^\t]+$)/ },
  { names: 'rabbitmqctl', position: /\b(?:add_user|change_password|authenticate_user)\t[^\t]+\t/ },
  { names: 'net', position: /^(?:user\t[^\t]+\t|use\t(?:\w:\t)?\\[^\t]+\t(?:\/[^\t]+\t)*)(?![/*])/ },
  { names: 'nmcli', position: /\t(?:password|wifi-sec\.psk)\t/ },
  { names: 'wpa_passphrase', position: /^[^\t]+\t(?=[^\t]+$)/ },
  { names: 'mc', position: /^(?:alias\tset|config\thost\tadd)\t(?:[^\t]+\t){3}/ },
  { names: 'vault', position: /^login\t(?=[^\t=]+$)/ },
  { names: 'gh', verb: /^secret$/, options: '-b --body' },
  { names: 'az', verb: /^secret$/, options: '--value' },
  { names: 'aws', verb: /^SecureString$/, options: '--value' },
  {
    names: 'kubectl oc',
    verb: /^secret$/,
    options: '--from-literal',
    prefix: /^(?![\w.-]*(?:user|name|host|port)=)[^=]*=/i,
  },
  { names: 'ConvertTo-SecureString', verb: /^-AsPlainText$/i, position: /^(?:-(?:AsPlainText|Force|String)\t)*/i },
];

/** Commands that read a password from their input, and what precedes it there. */
const READERS: ReadonlyArray<readonly [reader: RegExp, prefix: RegExp]> = [
  [/^(?:(?:sudo )?chpasswd|base64\b(?! -[-dD]))/, /^[\w.@-]+:(?!\/)/],
  [/^(?:sudo (?:-\w+ )*-S|(?:sudo )?(?:passwd|smbpasswd|kinit|vncpasswd|cryptsetup)\b|ConvertTo-SecureString)/, /^/],
  [/^[^|;]*(?:--password-stdin|--passphrase-fd|--with-token|secrets? (?:create|put))/, /^/],
];

const BY_NAME = new Map<string, PasswordCommand[]>();
for (const command of COMMANDS) {
  for (const name of command.names.split(' ')) BY_NAME.set(name, [...(BY_NAME.get(name) ?? []), command]);
}
const COMMAND_NAME = new RegExp(
  String.raw`\b(?<![\w.]-|\.)(${[...BY_NAME.keys()].join('|')})(?:\.exe)?(?=(["'],)|["']?[ \t]|\r?\n[ \t]{0,60}- )`,
  'g',
);
const PIPED =
  /(?<=\S) ?\| ?(?=sudo|base64|chpasswd|passwd|smbpasswd|kinit|vnc|crypt|Convert|docker|podman|helm|gpg|gh |gcloud)/g;
const ECHOED =
  /(?:\b(?:echo|printf)(?: -\w+| ["']%s["'])* |^\s*(?:\$\w+ = )?(?=["']))(["']?)(?<value>[^"'|]+?)(?:\\n[^"']*)?\1$/d;

const MAX_WORDS = 40;
const MAX_LINE_LENGTH = 300;
/** What separates a command's words: spaces, a continued line, or an option on the next line. */
const WORD_GAP = /["']?(?:[ \t]{0,60}[\\`^]\r?\n[ \t+]{0,60}|[ \t]{1,60}|\r?\n[ \t]{1,60}(?=--?\w))/y;
const YAML_GAP = /\r?\n[ \t]{0,60}- /y;
const LIST_GAP = /["']?,\s{0,80}\[?/y;
const BARE = /(?:[^\s"'`;|&<>\\]|\\[^\s"']|(?<=\w)[;&](?=\w)){0,300}/y;
const LIST_ITEM = /[^\s,\])]{1,100}/y;

/** A command's word: a bare part and then a quoted part, as in `--user="app:secret"`. */
interface Word {
  readonly text: string;
  readonly start: number;
  readonly bare: string;
  readonly quoted: Literal | null;
}

/** The password arguments of well-known commands: in a script, in a string, or as a list of arguments. */
export function findCommandPasswords(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (const match of text.matchAll(COMMAND_NAME)) {
    const [whole, name = '', isList] = match;
    const commands = (BY_NAME.get(name) ?? []).filter((command) => mayHavePassword(command, text, match.index));
    if (commands.length === 0) continue;
    const words = wordsAt(text, match.index + whole.length, isList !== undefined);
    for (const command of commands) {
      for (const [word, offset] of passwordsAmong(words, command)) {
        const { start, value } = partOf(word, offset);
        // Oracle's tools go on with `@service`.
        const password = command.names.startsWith('sqlplus') ? value.replace(/@[^@]*$/, '') : value;
        if (isPassword(password)) spans.push(credential({ start, end: start + password.length }, name));
      }
    }
  }
  return [...spans, ...pipedPasswords(text)];
}

/** A quick test before the slow reading of words, since names such as `ab` and `http` are ordinary words too. */
function mayHavePassword({ position }: PasswordCommand, text: string, index: number): boolean {
  return position !== undefined || /[\s"'][-/]/.test(text.slice(index, index + MAX_LINE_LENGTH));
}

function isPassword(value: string): boolean {
  return isPositionalPassword(value) && !/^-|^\$\w+$|^[[{]\w+[\]}]|^\(\W|%[sv]\b/.test(value);
}

function wordsAt(text: string, index: number, isList: boolean): Word[] {
  const gap = isList ? LIST_GAP : [YAML_GAP, WORD_GAP].find((pattern) => matchAt(pattern, text, index));
  const words: Word[] = [];
  for (let at = index; gap && words.length < MAX_WORDS; ) {
    const space = matchAt(gap, text, at)?.[0];
    // A quote after a word closes the string that holds the command.
    if (space === undefined || (words.length > 0 && /^["']/.test(space))) break;
    const start = at + space.length;
    const bare = isList ? '' : (matchAt(BARE, text, start)?.[0] ?? '');
    const quoted = /^(?:-\w{1,2}|.*[=:%])?$/.test(bare) ? literalAt(text, start + bare.length) : null;
    const variable = isList && !quoted ? matchAt(LIST_ITEM, text, start)?.[0] : undefined;
    if (bare === '' && !quoted && !variable) break;
    words.push({ text: bare + (quoted?.value ?? ''), start, bare, quoted });
    at = quoted?.next ?? start + (variable ?? bare).length;
  }
  return words;
}

/** Each word that holds a password, and how far into it the password starts. */
function passwordsAmong(words: readonly Word[], command: PasswordCommand): Array<[Word, number]> {
  const { verb, prefix, position } = command;
  if (verb && !words.some(({ text }) => verb.test(text))) return [];
  const [options, attached] = [command.options?.split(' ') ?? [], command.attached?.split(' ') ?? []];
  const found: Array<[Word, number]> = [];
  for (const [index, word] of words.entries()) {
    const previous = words[index - 1]?.text ?? '';
    const joined = [...attached, ...options.map((option) => (option.length > 2 ? `${option}=` : option))];
    const own = joined.find((option) => word.text.startsWith(option) && !/^-pass/.test(word.text));
    const offset = options.includes(previous) ? 0 : own?.length;
    const skipped = offset === undefined ? undefined : (prefix ?? /^/).exec(word.text.slice(offset))?.[0];
    if (offset !== undefined && skipped !== undefined) found.push([word, offset + skipped.length]);
    else if (/^--?\w\S*$/.test(previous) && !command.attached && !prefix && keyStrength(previous) === 'sure')
      found.push([word, 0]);
  }
  const lead = position?.exec(words.map(({ text }) => text).join('\t'));
  const before = lead ? lead.input.slice(0, lead.index + lead[0].length).split('\t') : [];
  const word = words[before.length - 1];
  return word ? [...found, [word, before.at(-1)?.length ?? 0]] : found;
}

function partOf({ start, bare, quoted }: Word, offset: number): { start: number; value: string } {
  if (!quoted || offset < bare.length) return { start: start + offset, value: bare.slice(offset) };
  return { start: quoted.start + offset - bare.length, value: quoted.value.slice(offset - bare.length) };
}

function pipedPasswords(text: string): SecretSpan[] {
  return [...text.matchAll(PIPED)].flatMap(({ index, 0: pipe }) => {
    const [after = ''] = text.slice(index + pipe.length, index + MAX_LINE_LENGTH).split('\n', 1);
    const prefix = READERS.find(([reader]) => reader.test(after))?.[1];
    const before = lineBefore(text, index, MAX_LINE_LENGTH);
    const echoed = prefix && ECHOED.exec(before);
    const [from = 0, to = 0] = echoed?.indices?.groups?.value ?? [];
    const skipped = prefix?.exec(before.slice(from, to))?.[0];
    if (skipped === undefined || !isPassword(before.slice(from + skipped.length, to))) return [];
    const start = index - before.length;
    const first = credential({ start: start + from + skipped.length, end: start + to }, 'echo');
    // `passwd` asks twice.
    const again = before.indexOf(`\\n${before.slice(from, to)}`, to) + 2;
    return again < 2 ? [first] : [first, shifted(first, again - from)];
  });
}
