import { keyStrength } from './key-names.ts';
import { argumentsAt, credential, literalAt, matchAt, type SecretSpan, valueAt } from './scanning.ts';
import { isPositionalPassword, isSecretValue } from './secret-values.ts';

const REACH = 200;
/** What precedes the password in the account statements of MySQL, Oracle, PostgreSQL, SQL Server and their kin. */
const BEFORE_PASSWORD =
  /\b(?:(?<identified>IDENTIFIED)\s{1,40}(?:(?:WITH|VIA)\s{1,40}\S{1,40}\s{1,40})?(?:BY|AS|USING)\b\s{0,40}(?:(?:PASSWORD|VALUES)[ (]{1,40})?|SET PASSWORD(?: FOR \S{1,100})? ?= ?(?:PASSWORD\()?|PASSWORD\s{1,40}(?=[EN]?\\?["']|\$\$)|(?<procedure>sp_addlogin|sp_password)\s{1,40}(?:NULL|N?'[^'\n]{1,100}'), ?)/gi;
const ACCOUNT_STATEMENT =
  /\b(?:(?:CREATE|ALTER)\s+(?:OR REPLACE\s+)?(?:\w+\s+)?(?:USER|ROLE|LOGIN|DATABASE LINK)\s|GRANT\s[^;]*\sTO\s|SET PASSWORD)[^;]*$|\b(?:WITH|ENCRYPTED|LOGIN)\s+PASSWORD\s+$/i;
const BARE_PASSWORD = /(?<value>(?!RANDOM\b|&)[^\s;"'`,)]{3,200})/iy;
const OLD_PASSWORD = / REPLACE /iy;

const INSERT =
  /\bINSERT\s{1,40}INTO\s{1,40}[^\s(]{1,100}\s{0,40}\((?<columns>[^()]{1,1000})\)\s{0,40}VALUES\s{0,40}\(/gi;
const NEXT_ROW = /\s{0,80},\s{0,80}\(/y;

/** Passwords in account statements, and in the password column of an `INSERT`. */
export function findSqlPasswords(text: string): SecretSpan[] {
  return [...accountPasswords(text), ...insertedPasswords(text)];
}

function accountPasswords(text: string): SecretSpan[] {
  return [...text.matchAll(BEFORE_PASSWORD)].flatMap(({ index, 0: lead, groups: { identified, procedure } = {} }) => {
    const start = index + lead.length;
    const isStatement =
      procedure !== undefined || ACCOUNT_STATEMENT.test(text.slice(Math.max(0, index - REACH), start));
    const quoted = isStatement || identified === 'IDENTIFIED' ? literalAt(text, start) : null;
    const password = quoted ?? (identified && isStatement ? valueAt(BARE_PASSWORD, text, start) : null);
    if (!password) return [];
    const replaces = matchAt(OLD_PASSWORD, text, password.next);
    const oldStart = password.next + (replaces?.[0].length ?? 0);
    const old = replaces && (literalAt(text, oldStart) ?? valueAt(BARE_PASSWORD, text, oldStart));
    return [password, ...(old ? [old] : [])]
      .filter(({ value }) => isPositionalPassword(value) && !/^["' ]|^:\w+$/.test(value))
      .map((span) => credential(span, identified ? 'IDENTIFIED BY' : 'PASSWORD'));
  });
}

function insertedPasswords(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  for (let insert = matchAt(INSERT, text, 0), at = 0; insert; insert = matchAt(INSERT, text, at)) {
    const names = (insert.groups?.columns ?? '').split(',').map((column) => column.replace(/\W/g, ''));
    const secret = [...names.entries()].filter(([, name]) => keyStrength(name) === 'sure');
    at = insert.index + insert[0].length;
    for (let hasRow = secret.length > 0; hasRow; ) {
      const { items, end } = argumentsAt(text, at);
      for (const [position, name] of secret) {
        const item = items[position];
        if (item && isSecretValue({ name, strength: 'sure' }, item.value, 'code')) spans.push(credential(item, name));
      }
      const next = matchAt(NEXT_ROW, text, end);
      hasRow = next !== null;
      at = end + (next?.[0].length ?? 0);
    }
  }
  return spans;
}
