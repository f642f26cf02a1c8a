import { describe, expect, test } from 'vitest';
import { checkSecrets } from '../../src/checks/committed-secrets.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { changedFile } from '../checks/changed-file.ts';
import { testSettings } from '../support/scratch.ts';
import { noise } from './fake-secrets.ts';
import { leaksOf, readForms } from './forms.ts';

const FORMS = [...readForms('forms'), ...readForms('more-forms')];
const settings = testSettings();
const maskFile = (path, text) => createMasker({}).maskFile(path, text);
const mask = (text) => createMasker({}).mask(text);
const named = (path, text) =>
  checkSecrets(changedFile(path, null, text), { settings, masker: createMasker({}), files: [] });
const withValue = (form, value) => {
  const marked = form.marked.replace(/«.*?»/g, () => `«${value}»`);
  return { ...form, marked, text: marked.replace(/[«»]/g, '') };
};

/** The paths of the forms that leak, so that one run shows them all. */
async function leaking(forms, masked) {
  const leaks = await Promise.all(forms.map(async (form) => leaksOf(form, await masked(form))));
  return forms.filter((_, index) => leaks[index].length > 0).map(({ path }) => path);
}

describe('every form', () => {
  test('is masked in its file', async () => {
    expect(FORMS.length).toBeGreaterThan(280);
    expect(await leaking(FORMS, ({ text }) => text)).toHaveLength(FORMS.length);
    expect(await leaking(FORMS, ({ path, text }) => maskFile(path, text))).toEqual([]);
  });

  test('is masked with CRLF, behind a byte-order mark, and with no last line break', async () => {
    expect(await leaking(FORMS, ({ path, text }) => maskFile(path, text.replaceAll('\n', '\r\n')))).toEqual([]);
    expect(await leaking(FORMS, async ({ path, text }) => (await maskFile(path, `\ufeff${text}`)).slice(1))).toEqual(
      [],
    );
    expect(await leaking(FORMS, ({ path, text }) => maskFile(path, text.trimEnd()))).toEqual([]);
  });

  test.each(['Summer2024!', noise(20)])('is masked with the password %s', async (value) => {
    // These are known by their own values: a hash, or `user:password` in base64.
    const forms = FORMS.filter(({ path }) => !/^(?:ci\/\.npmrc|\.docker\/|conf\/Caddyfile)/.test(path)).map((form) =>
      withValue(form, value),
    );
    expect(await leaking(forms, ({ path, text }) => maskFile(path, text))).toEqual([]);
  });

  test.each(['+', '-', ' '])('is masked in a diff that is pasted into a comment, on lines with "%s"', async (sign) => {
    const masked = ({ path, text }) =>
      mask(`See:\n+++ b/${path}\n@@ -1 +1 @@\n${text.replace(/^(?=.)/gm, sign)}`)
        .split('\n')
        .slice(3)
        .map((line) => line.slice(1))
        .join('\n');
    expect(await leaking(FORMS, masked)).toEqual([]);
  });
});

test('a plain word is masked where only its place shows it to be a password', async () => {
  const forms = readForms('plain-words');
  expect(await leaking(forms, ({ text }) => text)).toHaveLength(forms.length);
  const leaks = await Promise.all(forms.map(async (form) => leaksOf(form, await maskFile(form.path, form.text))));
  expect(leaks.flat()).toEqual([]);
});

test.each(readForms('readable'))(
  '$path stays readable, also in a prompt, and raises no alarm',
  async ({ path, text }) => {
    const numbered = text.replace(/^/gm, '12 + ');
    expect([await maskFile(path, text), mask(numbered), named(path, text)]).toEqual([text, numbered, []]);
  },
);

test.each([
  ['Staging:\n```yaml\ndb:\n  password: §\n```', 'Sunshine'],
  ['Staging:\r\n```\r\n[db]\r\npassword = §\r\n```', 'sunflower'],
  ['```\ndb:\n  password: §\n```', 'sunflower'],
  ['```diff\n env:\n-  - name: DB_PASSWORD\n-    value: §\n```', 'sunflower'],
  ['User: ops\n**Password:** §\n', 'sunflower'],
  ['The password for staging is §.', 'Summer2024!'],
  ['| User | Password |\n|---|---|\n| ops | `§` |', 'hunter22'],
])('a description or a comment is masked in %j', (holder, value) => {
  expect(mask(holder.replace('§', value))).toBe(holder.replace('§', '[masked-secret-1]'));
});

test.each([
  ['setup.sh', 'cat > /etc/shop.ini <<EOF\n[db]\npassword = §\nEOF\npassword = shown'],
  ['users.csv', 'name,password,role\r\n"Doe, J",§,admin\r\n'],
  [
    'list.yaml',
    'items:\n  - kind: Secret\n    stringData:\n      db: "§"\n  - kind: ConfigMap\n    data:\n      db: shown',
  ],
  ['all.json', '[{"data":{"a":"shown"},"kind":"ConfigMap"},{"data":{"a":"§"},"kind":"Secret"}]'],
])('a plain word is masked, and nothing else, in %s', async (path, holder) => {
  expect(await maskFile(path, holder.replace('§', 'sunflower'))).toBe(holder.replace('§', '[masked-secret-1]'));
});

describe('the secrets check', () => {
  test.each(['Summer2024!', noise(20)])('names %s in the forms that leave no doubt, and never shows it', (value) => {
    const forms = readForms('forms').filter(({ path }) => !/^(?:docs|e2e|ci|\.docker)\/|^template\./.test(path));
    const hits = forms.map((form) => named(form.path, withValue(form, value).text));
    expect(forms.filter((_, index) => hits[index].length === 0).map(({ path }) => path)).toEqual([]);
    expect(JSON.stringify(hits)).not.toContain(value);
  });

  test.each([
    ['config.yaml', 'password: Sunshine'],
    ['.env', 'DB_PASSWORD=Wintergrün'],
    ['values.yaml', 'secrets:\n  cache: Autumn2021!'],
    ['users.py', 'passwords = ["dragon7"]'],
    ['db.py', 'password = "MyPassw0rd#2024"'],
  ])('names an ordinary password in %s', (path, text) => expect(named(path, text)).toHaveLength(1));

  test.each([
    ['test/login.py', 'password = "Summer2024!"'],
    ['.env.example', 'DB_PASSWORD=Summer2024!'],
    ['README.md', 'mysql -u root -pSummer2024!'],
    ['.env', 'DB_PASSWORD=changeme\nSMTP_PASSWORD=my-secret\nADMIN_PASSWORD=admin123'],
    ['compose.yaml', 'POSTGRES_USER: webshop\nPOSTGRES_PASSWORD: webshop'],
    ['t/unit/login.py', 'password = "Summer2024!"'],
    ['src/options.rs', '/// .password("Summer2024!")'],
    ['src/backend.go', 'if password == "INTERNAL" {'],
    ['secret.yaml', `api_key: ${btoa('example-key-for-docs')}`],
    ['cache.py', `cache.key = "${noise(20)}"`],
  ])('is silent about a sample, a default or a guess in %s', (path, text) => expect(named(path, text)).toEqual([]));
});
