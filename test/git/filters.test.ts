import { createHash } from 'node:crypto';
import { appendFileSync, copyFileSync, existsSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runReview } from '../../src/app/run-review.ts';
import { readLayers } from '../../src/config/load.ts';
import { isCiphertext } from '../../src/git/ciphertext.ts';
import { driverNamed, filterEffect, isUnedited } from '../../src/git/filter-drivers.ts';
import { openLinks } from '../../src/git/links.ts';
import { openNetwork } from '../../src/http/network.ts';
import { type Files, repositoryWithChange, TestRepository } from '../support/repository.ts';
import { cleanEnvironment, scratchFolder, testScope, testSettings } from '../support/scratch.ts';
import { commits, edits, numbered, openLocal, openRemote, serve, texts, word } from './support.ts';

const SECRET = 'the launch is on Tuesday\n';
const ROT13 = 'tr a-zA-Z n-za-mN-ZA-M';
const VAULT = `$ANSIBLE_VAULT;1.1;AES256\n${'3861'.repeat(20)}\n`;

/** The filter's programs are scripts whose names say nothing, and which leave a mark when they run. */
function repositoryWithFilter(attributes: string, files: Files, clean: string, smudge = clean) {
  const [repository, folder] = [new TestRepository(), scratchFolder()];
  const mark = join(folder, 'ran');
  for (const [step, command] of Object.entries({ clean, smudge })) {
    writeFileSync(join(folder, step), `#!/bin/sh\necho >> ${mark}\n${command}\n`, { mode: 0o755 });
    repository.git('config', `filter.own.${step}`, join(folder, step));
  }
  repository.commit({ '.gitattributes': attributes, ...files });
  const hasRun = () => {
    const ran = existsSync(mark);
    if (ran) renameSync(mark, `${mark}.old`);
    return ran;
  };
  return Object.assign(repository, { hasRun, at: (path: string) => join(repository.path, path) });
}

function touch(...paths: string[]) {
  for (const path of paths) utimesSync(path, new Date(), new Date(Date.now() + 5000));
}

const kinds = ({ change }) => Object.fromEntries(change.files.map(({ path, kind }) => [path, kind]));

describe('a file that git stores encrypted', () => {
  const encrypting = (files: Files = { 'a.key': SECRET }) => repositoryWithFilter('*.key filter=own\n', files, ROT13);

  test('is no change when touched, is only named when changed, new or deleted, and can never be read', async () => {
    const repository = encrypting({ 'touched.key': SECRET, 'changed.key': `${SECRET}1`, 'gone.key': `${SECRET}22` });
    touch(repository.at('touched.key'));
    repository.write({
      'changed.key': `${SECRET}and more\n`,
      'gone.key': null,
      'new.key': 'launch soon\n',
      'a.js': 'launch\n',
    });
    repository.hasRun();
    const scope = testScope();
    const source = await openLocal(repository.path, undefined, {}, scope);

    expect(kinds(source)).toEqual({
      'a.js': 'text',
      'changed.key': 'encrypted',
      'gone.key': 'encrypted',
      'new.key': 'encrypted',
    });
    expect(JSON.stringify(source.change.files.slice(1))).not.toMatch(/"bytes":\{|"text"/);
    expect(scope.events).toEqual([{ kind: 'note', text: expect.stringMatching(/size is the same: touched\.key$/) }]);
    for (const snapshot of [source.head, source.rules]) {
      expect(texts(await snapshot.read(['touched.key', 'changed.key', 'new.key', 'a.js']))).toEqual({
        'a.js': 'launch\n',
      });
      expect((await snapshot.search(word('launch'))).hits).toEqual([{ path: 'a.js', line: 1 }]);
    }
    expect(repository.hasRun()).toBe(false);

    repository.git('add', '--all');
    expect(kinds(await openLocal(repository.path, { kind: 'staged' }))).toEqual(kinds(source));
  });

  test('stays closed when it is moved or copied out of its pattern, or loses its attribute', async () => {
    const files = Object.fromEntries(
      ['a', 'b', 'c', 'd'].map((name, at) => [`${name}.key`, numbered(9 + at, {}, `secret ${name}`)]),
    );
    const repository = encrypting(files);
    renameSync(repository.at('a.key'), repository.at('moved.txt'));
    copyFileSync(repository.at('b.key'), repository.at('earlier.txt'));
    repository.git('mv', 'b.key', 'staged.txt');
    appendFileSync(repository.at('staged.txt'), 'more\n');
    copyFileSync(repository.at('c.key'), repository.at('copy.txt'));
    appendFileSync(repository.at('copy.txt'), 'more\n');
    repository.write({ '.gitattributes': '', 'd.key': `${SECRET}and more\n`, 'other.txt': 'other\n' });
    const open = Object.entries(kinds(await openLocal(repository.path))).filter(([, kind]) => kind !== 'encrypted');
    expect(Object.keys(Object.fromEntries(open))).toEqual(['.gitattributes', 'other.txt']);
  });

  test("is known by the user's own attributes, and by a process filter's name", async () => {
    const repository = new TestRepository({ 'a.js': 'a\n' });
    repository.git('config', 'filter.z.process', '/opt/bin/git-agecrypt process');
    repository.write({ '.git/info/attributes': 'a.txt filter=z\n', 'a.txt': SECRET, 'b.txt': `${SECRET}\n` });
    const env = cleanEnvironment({ XDG_CONFIG_HOME: repository.path });
    repository.write({ 'git/attributes': 'b.txt filter=z\n' });
    const source = await openLocal(repository.path, undefined, {}, testScope({ env }));
    expect(kinds(source)).toEqual({ 'a.txt': 'encrypted', 'b.txt': 'encrypted', 'git/attributes': 'text' });
  });

  test('is left out of a patch that shows it decrypted, whether or not the patch fits', async () => {
    const repository = encrypting({ 'a.key': SECRET, 'vault.yml': VAULT, 'a.js': 'one\n' });
    repository.write({ '.git/info/attributes': 'vault.yml diff=view\n' });
    repository.git('config', 'diff.view.textconv', './view');
    const diff = (path: string, old: string) => `--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-${old}\n+two\n`;
    for (const old of ['one', 'unfit']) {
      const patch = ['a.js', 'a.key', 'vault.yml', 'elsewhere.key'].map((path) => diff(path, old)).join('');
      const source = await openLocal(repository.path, { kind: 'patch', bytes: Buffer.from(patch) });
      expect(edits(source.change.files)).toEqual({
        'a.js': [`-${old}`, '+two'],
        'a.key': [],
        'vault.yml': [],
        'elsewhere.key': [],
      });
      expect(Object.values(kinds(source))).toEqual(['text', 'encrypted', 'encrypted', 'encrypted']);
      expect(source.head === null).toBe(old === 'unfit');
    }
  });

  test('cannot be read through a link to its checkout, or to a folder above that', async () => {
    const repository = encrypting({ 'keys/a.key': SECRET, 'a.js': 'a\n' });
    const [parent, scope] = [scratchFolder(), testScope()];
    renameSync(repository.path, join(parent, 'app'));
    const link = ['', 'app', 'app/keys'].map((folder, at) => ({
      name: `l${at}`,
      location: join(parent, folder),
      ref: null,
    }));
    const links = openLinks(testSettings({ link }), null, await openNetwork(null, scope), scope);
    const listed = await Promise.all(links.roots.map(async (root) => (await root.open()).paths()));
    await links.close();
    expect(listed).toEqual([['app/.gitattributes', 'app/a.js'], ['.gitattributes', 'a.js'], []]);
  });

  test('is closed after it was decrypted by hand, and encrypted settings are refused', async () => {
    const repository = new TestRepository({
      'vault.yml': VAULT,
      '.gitattributes': '.secondlook.yml filter=git-crypt\n',
    });
    repository.write({ 'vault.yml': SECRET, '.secondlook.yml': 'instructions: secret\n' });
    const source = await openLocal(repository.path);
    expect(kinds(source)).toEqual({ '.secondlook.yml': 'encrypted', 'vault.yml': 'encrypted' });
    expect((await source.head.read(['vault.yml'])).size).toBe(0);
    await expect(source.rules.readIn([''], (name) => name === '.secondlook.yml', 1000)).rejects.toThrow(/!filter/);
  });
});

test('a vault that was decrypted by hand is closed, wherever git has its ciphertext', async () => {
  const repository = repositoryWithChange(
    { 'base.yml': VAULT, 'a.yml': `${VAULT}61\n`, 'b.yml': `${VAULT}62\n`, 'kept.yml': VAULT },
    { 'branch.yml': VAULT },
  );
  repository.write({ 'staged.yml': VAULT });
  repository.git('add', '--all');
  repository.git('mv', 'a.yml', 'moved.yml');
  const paths = ['base.yml', 'branch.yml', 'staged.yml', 'moved.yml', 'd/b.yml', 'kept.yml.dec'];
  repository.write({ 'b.yml': null, ...Object.fromEntries(paths.map((path) => [path, SECRET])) });
  expect(new Set(Object.values(kinds(await openLocal(repository.path))))).toEqual(new Set(['encrypted']));

  const bytes = Buffer.from('--- /dev/null\n+++ b/x.js\n@@ -0,0 +1 @@\n+x\n');
  const { head, rules } = await openLocal(repository.path, { kind: 'patch', bytes });
  for (const snapshot of [head, rules]) {
    expect((await snapshot.read(paths)).size).toBe(0);
    expect((await snapshot.search(word('launch'))).hits).toEqual([]);
  }
});

test('backups of an encrypted file are closed, and an example beside it is not', async () => {
  const repository = new TestRepository({ '.gitattributes': 'prod.yml filter=git-crypt\n', 'prod.yml': 'x\n' });
  const backups = ['prod.yml.bak', 'prod.yml~', '.prod.yml.swp', '#prod.yml#', 'prod.yml.orig', 'prod copy.yml'];
  repository.write(Object.fromEntries([...backups, 'prod.yml.example', 'dev.yml.bak'].map((path) => [path, SECRET])));
  const open = (await openLocal(repository.path)).change.files.filter(({ kind }) => kind !== 'encrypted');
  expect(open.map(({ path }) => path)).toEqual(['dev.yml.bak', 'prod.yml.example']);
});

test('a file that is only guessed to be encrypted makes the review partial, and is read once git has stored it', async () => {
  const repository = repositoryWithFilter('*.py filter=own\n', {}, 'cat');
  repository.write({ 'a.py': 'print(1)\n' });
  const scope = testScope({ cwd: repository.path });
  const review = async () => (await runReview({}, await readLayers({ model: ['none'] }, scope), scope)).report;
  expect(await review()).toMatchObject({ outcome: 'partial', files: [{ status: 'failed', reason: 'encrypted' }] });
  repository.git('add', '--all');
  expect(await review()).toMatchObject({ outcome: 'checks-only', files: [{ reason: 'no-model' }] });
});

describe('a harmless filter neither hides an edit nor pretends one', () => {
  test('keyword expansion', async () => {
    const body = (replaced = {}) => `$Date: Friday $\n${numbered(9, replaced)}`;
    const files = { 'touched.c': body(), 'edited.c': body() };
    const repository = repositoryWithFilter('*.c filter=own\n', files, `sed 's/[$]Date[^$]*[$]/$Date$/'`);
    expect(repository.git('show', 'HEAD:edited.c')).toMatch(/^\$Date\$\n/);
    repository.write({ 'edited.c': body({ 5: 'lime 5' }), 'new.c': 'new\n' });
    touch(repository.at('touched.c'), repository.at('edited.c'));
    const { change } = await openLocal(repository.path);
    expect(edits(change.files)).toEqual({ 'edited.c': ['-line 5', '+lime 5'], 'new.c': ['+new'] });
  });

  test('Git LFS', async () => {
    const [before, after] = [numbered(9), numbered(9, { 5: 'lime 5' })];
    const oid = createHash('sha256').update(before).digest('hex');
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${before.length}\n`;
    const repository = new TestRepository({
      '.gitattributes': '*.sql filter=lfs\n',
      'a.sql': pointer,
      'b.sql': pointer,
    });
    const object = `.git/lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`;
    repository.write({ [object]: before, 'a.sql': before, 'b.sql': after });
    expect(edits((await openLocal(repository.path)).change.files)).toEqual({ 'b.sql': ['-line 5', '+lime 5'] });
  });

  const driver = (command: string) => driverNamed('own', new Map([['filter.own.clean', command]]));
  const pair = (stored: string, disk: string, recordedSize = disk.length) => ({
    stored: Buffer.from(stored),
    disk: Buffer.from(disk),
    recordedSize,
    isUntouched: false,
  });
  const notebook = (source: string, outputs: string[]) =>
    JSON.stringify({ cells: [{ cell_type: 'code', source: [source], outputs }] });

  test.each([
    ['a.ipynb', 'nbstripout', pair(notebook('a', []), notebook('a', ['plot'])), true],
    ['a.ipynb', 'nbstripout', pair(notebook('a', []), notebook('b', ['plot'])), false],
    ['a.h', 'sed s/1.2/@VERSION@/', pair('version "@VERSION@"\n', 'version "1.2"\n'), true],
    ['a.ini', 'sed s/mine/CHANGE_ME/', pair('word=CHANGE_ME\n', 'word=mine\n'), true],
    ['a.py', "sed 's/^password = .*/password = X/'", pair('password = X\n', 'password = mine\n', 99), true],
    ['a.sql', './recode', { ...pair('a;\n', ''), disk: Buffer.from('\ufeffa;\n', 'utf16le') }, true],
    ['a.py', 'expand', pair('if a:\n    b\n', 'if a:\n\tb\n'), true],
    ['a.py', 'expand -t 2', pair('if a:\n  b\n', 'if a:\n\tb\n', 99), true],
    ['a.py', 'expand -t 2', pair('if a:\n  b\n', 'if a:\n\t\tb\n', 99), false],
    ['a.py', 'sed /local/d', pair('a\nb\n', 'a\nlocal\nb\n'), true],
    ['a.py', 'sed /local/d', pair('a\nb\n', 'b\nlocal\na\n'), false],
    ['a.py', 'cat', pair('if a:\n b\n  c\n', 'if a:\n  b\n c\n'), false],
    ['a.ps1', 'cat', pair('$Env:A;$b\n', '$Env:B;$b\n'), false],
  ])('%s under %s, case %#', (path, command, sides, expected) => {
    expect(isUnedited(path, sides, driver(command))).toBe(expected);
  });

  test.each([
    ['"git-crypt" clean', 'encrypting'],
    ['"$(git config transcrypt.crypt-dir)"/transcrypt clean %f', 'encrypting'],
    ['sops --encrypt /dev/stdin', 'encrypting'],
    ['age -r age1abc -a', 'encrypting'],
    ['/home/me/secret-project/bin/python -m nbstripout', 'harmless'],
    ['sed /DEBUG/d', 'editing'],
    ['sed y/abc/xyz/', 'unknown'],
    ['./scripts/manage-page.sh', 'unknown'],
  ])('%s is %s', (command, kind) => {
    expect(driver(command).kind).toBe(kind);
  });

  const settings = (value: string) => `hostname: database\nusername: application\nword: ${value}\n`;
  test.each([
    ['one value encrypted', pair(settings('c2VjcmV0IHdvcmQ='), `${settings('secret word')}port: 1\n`, 60), 'encrypted'],
    ['one value replaced', pair(settings('xxx'), settings('secret word')), 'replaced'],
    [
      'UTF-16 stored as UTF-8',
      { ...pair('select one;\n', '', 26), disk: Buffer.from('\ufeffselect one;\ntwo;\n', 'utf16le') },
      'plain',
    ],
    ['an edit', pair(settings('one'), settings('three'), settings('one').length), 'plain'],
    ['all encrypted', pair('c2VjcmV0IHdvcmQ=\n', 'secret word, edited', 11), 'encrypted'],
    ['rewritten, or encrypted to the same size', pair('one\n', 'two\n'), null],
  ])('an unknown filter, %s', (_, sides, verdict) => {
    expect(filterEffect(sides, driver('./filter'))).toBe(verdict);
  });
});

test("a pull request's ciphertext is named, and what it stores as plain text is read", async () => {
  const before = { '.gitattributes': '*.key filter=git-crypt\n' };
  const after = { 'a.key': Buffer.from('\0GITCRYPT\0\xff\0\xfe', 'latin1'), 'b.key': SECRET, 'vault.yml': VAULT };
  const origin = repositoryWithChange(before, after);
  const repository = await openRemote(`${(await serve({ app: origin.path })).url}/app.git`);
  const source = await repository.openChange(commits(origin.git('rev-parse', 'feature')));
  expect(kinds(source)).toEqual({ 'a.key': 'encrypted', 'b.key': 'text', 'vault.yml': 'encrypted' });
});

test.each([
  [Buffer.from('\0GITCRYPT\0\xff\xfe', 'latin1'), true],
  ['U2FsdGVkX1+abc\nabc==\n', true],
  [VAULT, true],
  ['-----BEGIN AGE ENCRYPTED FILE-----\nYWdl\n-----END AGE ENCRYPTED FILE-----\n', true],
  [`${VAULT}rm -rf build\n`, false],
  ['\0GITCRYPT\0\nrm -rf build\n', false],
])('ciphertext is known by all of its content, case %#', (content, expected) => {
  expect(isCiphertext(Buffer.from(content))).toBe(expected);
});
