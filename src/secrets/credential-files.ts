import { plainName } from './file-syntax.ts';
import { keyStrength, namesPassword } from './key-names.ts';
import { credential, type SecretSpan, shifted, valueSpan } from './scanning.ts';
import { isPositionalPassword, isStandIn, looksLikePassword } from './secret-values.ts';

const ONLY_LINE = /^\s*(?<value>[^\s=#](?:[^\s=]|(?<!:) (?=\S))*={0,2})\s*$/dg;

/** Files in which a password is known by its place, with no key: the file's name, and the pattern of an entry. */
const FILES: ReadonlyArray<readonly [name: RegExp, entry: RegExp]> = [
  [/pgpass(?:\.conf)?$/, /^(?!#)(?:(?:[^:\\\n]|\\.)*:){4}(?<value>.+)/dgm],
  [/(?:netrc|authinfo|fetchmailrc)$/, /(?<!\S)(?:password|account)[ \t]+"?(?<value>(?<=")[^"\n]+|\S+)/dg],
  [/(?:htdigest|passwd-s3fs)$/, /^(?!#)(?:[^:\n]*:){1,2}(?<value>[^:\s]+)\r?$/dgm],
  [/(?:^|\/)(?:passwd|g?shadow)$/, /^[^#:\n]+:(?<value>[^:\s]{4,})/dgm],
  [
    /(?:htpasswd[\w.-]*|[._]passwd|rsyncd\.secrets|pcp\.conf|pwfile)$/,
    /^(?!#)(?:\[[^\]\n]*\]:\d+[ \t]+|\S+[ \t]+)?[^#:\s]+:(?<value>\S+)/dgm,
  ],
  [/userlist\.txt$/, /^[ \t]?"[^"\n]*"[ \t]+"(?<value>(?:[^"\n]|"")+)"/dgm],
  [/[pc]h?ap-secrets$/, /^[ \t]?[^#\s]+[ \t]+\S+[ \t]+"?(?<value>(?<=")[^"\n]+|\S+)/dgm],
  [/ipsec\.secrets$/, /\b(?:PSK|EAP|XAUTH)[ \t]+"?(?<value>(?<=")[^"\n]+|\S+)/dg],
  [/jmxremote\.password$|davfs2\/secrets$/, /^[^#\s]+(?:[ \t]+\S+)??[ \t]+(?<value>\S+)\r?$/dgm],
  [/(?:users|realm)\.properties$/, /^[^#!=:\s]+ ?[=:] ?(?<value>[^,\s]+)/dgm],
  [/\.bundle\/config$/, /^BUNDLE_\w*__\w+: "?[^\s:"]+:(?!\/\/)(?<value>[^\s"]+)/dgm],
  [/(?:^|\/)(?:credentials|passwords|logins|accounts|users)\.txt$/, /^[\w.@-]+:(?<value>[^:\s]+)\r?$/dgm],
  // A user's name on one line and the password on the next, as OpenVPN reads them.
  [
    /(?:auth|creds|credentials|login|user-?pass)(?:\.txt|\.conf)$|\.auth$/,
    /(?:^|\n) ?[\w.@+-]+\r?\n ?(?<value>\S+)\s*$/dg,
  ],
  // A file that holds the one secret and nothing else, as Docker, Ansible and Rails read them.
  [
    /^(?!.*(?:pam\.d\/|sasl_passwd))(?:.*[/._-])?(?:password|passwd|pass|passphrase|pw|pwd|secret|token|api_?key|(?:secret|master)[._-]key|erlang\.cookie)(?:[._-]?file)?(?:\.txt)?$|(?:^|\/)\.?secrets\/[\w-]+(?:\.txt)?$|credentials\/\w+\.key$/,
    ONLY_LINE,
  ],
];

export function findFileCredentials(text: string, path: string): SecretSpan[] {
  const name = plainName(path);
  const label = path.slice(path.lastIndexOf('/') + 1);
  return FILES.filter(([pattern]) => pattern.test(name)).flatMap(([, entry]) =>
    [...text.matchAll(entry)]
      .filter(({ groups: { value = '' } = {} }) => !isStandIn(value))
      .map((match) => credential(valueSpan(match), label)),
  );
}

const PIPE_TABLE = /^[ \t]{0,20}\|.*(?:\r?\n[ \t]{0,20}\|.*)+/gm;

/** The password columns of a CSV file, and of the tables in Markdown and Gherkin. */
export function findColumnPasswords(text: string, path: string): SecretSpan[] {
  if (/\.[ct]sv$/i.test(path)) return passwordCells(text, /[,;\t]/.exec(text)?.[0] ?? ',', isPositionalPassword);
  // A document's table may as well say what each password is for.
  const isPassword = (value: string): boolean => looksLikePassword(value) || /^[a-z]{3,}\d+$/.test(value);
  return [...text.matchAll(PIPE_TABLE)].flatMap(({ index, 0: table }) =>
    passwordCells(table, '|', isPassword).map((span) => shifted(span, index)),
  );
}

function passwordCells(table: string, separator: string, isPassword: (value: string) => boolean): SecretSpan[] {
  const cell = new RegExp(`(?:^|[${separator}]) *(?:["\`](?<value>(?:[^"\`]|"")*)["\`] *|[^${separator}]*)`, 'dg');
  const cellsOf = (row: string): Array<{ start: number; value: string }> =>
    [...row.matchAll(cell)].map((match) => {
      const value = match.groups?.value ?? match[0].replace(separator, '').trim();
      return { start: match.index + match[0].lastIndexOf(value), value };
    });
  const [header = ''] = table.split('\n', 1);
  const columns = cellsOf(header).map(({ value }) =>
    value.length <= 40 && namesPassword(value) && keyStrength(value) === 'sure' ? value : null,
  );
  if (!columns.some(Boolean)) return [];
  return [...table.matchAll(/(?<=\n).+/g)].flatMap((row) =>
    cellsOf(row[0]).flatMap(({ start, value }, position) => {
      const name = columns[position];
      return name && isPassword(value)
        ? [credential(shifted({ start, end: start + value.length }, row.index), name)]
        : [];
    }),
  );
}
