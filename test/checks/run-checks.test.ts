import { describe, expect, test } from 'vitest';
import { runChecks } from '../../src/checks/run-checks.ts';
import { CHECK_NAMES } from '../../src/config/settings.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { githubToken, KEY_ROWS, noise, pem } from '../secrets/fake-secrets.ts';
import { testScope, testSettings } from '../support/scratch.ts';
import { changedFile } from './changed-file.ts';

const [scope, defaults] = [testScope(), testSettings()];
const run = (files, settings = {}, masker = createMasker({})) =>
  runChecks(files, { ...defaults, ...settings }, masker, scope);
const brief = async (files, settings = {}) =>
  (await run(files, settings)).findings.map(({ startLine, title }) => `${startLine} ${title}`);

const CP1251 = Buffer.from('a\n\xcf\xf0\xe8\xe2\xe5\xf2\n', 'latin1');
const CONFLICT = `a\n${'<'.repeat(7)} HEAD\nb\n=======\nc\n${'>'.repeat(7)} feature\n`;
const LARGE = new Uint8Array(3 * 1024 * 1024);

test.each([
  ['a.txt', CP1251, 'a\nПривет\n', '2 The encoding changed from a legacy encoding to UTF-8'],
  ['a.txt', 'a\nПривет\n', CP1251, '2 The encoding changed from UTF-8 to a legacy encoding'],
  ['a.txt', 'a\n', Buffer.from('\ufeffa\n', 'utf16le'), '1 The encoding changed from UTF-8 to UTF-16'],
  ['a.txt', CP1251, `b\n${'\ufffd'.repeat(5)}!\n`, '2 Characters were lost when the file was saved'],
  ['a.txt', 'a\n', '\ufeffa\n', '1 A byte-order mark was added'],
  ['a.txt', '\ufeffé\n', 'é\n', '1 The byte-order mark was removed'],
  ['a.txt', 'a\nb\n', 'a\r\nb\r\n', '1 Line endings changed from LF to CRLF'],
  ['a.txt', 'a\r\nb\r\n', 'a\r\nc\nb\r\n', '2 Line endings are mixed'],
  ['a.json', '{}\n', CONFLICT, '2 A merge conflict marker was left in the file'],
  ['a.md', 'a\n', CONFLICT, '2 A merge conflict marker was left in the file'],
  ['a.txt', 'a\n', `a\ntoken = "${githubToken()}"\n`, '2 A secret is committed: GitHub token'],
  ['test/a.txt', null, githubToken(), '1 A secret is committed: GitHub token'],
  ['id_rsa', null, pem().join('\n'), '2 A secret is committed: private key'],
  ['.env', null, `DB_PASSWORD=${noise(20)}\n`, '1 A secret is committed: the credential in `DB_PASSWORD`'],
  ['a.sql', 'a\n', 'a\n-- \u202e admin\n', '2 The control character U+202E reorders this line'],
  ['a.sql', 'a\n', 'is\u200bAdmin\n', '1 This line holds the invisible character U+200B'],
  ['AGENTS.md', 'a\n', 'Be kind.\u{e0064}\u{e006f}\n', '1 This line holds the invisible character U+E0064'],
  ['a.py', 'x = 1\n', 'x = 1\ndef f(:\n    pass\n', '2 The file has a new syntax error'],
  ['a.py', null, 'if ready\n    go()\n', '2 The file has a new syntax error'],
  ['a.ts', 'let a;\n', 'let a;\nconst b = ;\n', '2 The file has a new syntax error'],
  ['a.ts', null, 'const b = "open;\n', '1 The file has a new syntax error'],
  ['a.kt', null, 'fun a() {\n  go(1))\n}\n', '2 The file has a new syntax error'],
  ['a.dart', null, 'void a() {\n  go(1));\n}\n', '2 The file has a new syntax error'],
  ['a.vue', null, '<template />\n<script>\nconst b = ;\n</script>\n', '3 The file has a new syntax error'],
  ['package.json', '{\n"a": 1\n}\n', '{\n"a": 1,\n}\n', '2 The file is not valid JSON'],
  ['tsconfig.json', '{\n// c\n"a": 1\n}\n', '{\n// c\n"a": 1\n"b": 2\n}\n', '4 The file is not valid JSON'],
  ['a.yml', 'a:\n  b: 1\n', 'a:\n  b: 1\n c: 2\n', '3 The file is not valid YAML'],
  ['a.yml', 'a: 1\n', 'a: 1\na: 2\n', '2 The file is not valid YAML'],
  ['a.yml', 'a: 1\n', 'a: [1, 2\nb: 3\n', '2 The file is not valid YAML'],
  ['a.yml', 'a: 1\n', 'a: "open\nb: "shut"\n', '1 The file is not valid YAML'],
  ['ci.yml', 'a: $' + '{{ b }}\n', 'a: $' + '{{ b }}\nc:\n\td: 1\n', '3 The file is not valid YAML'],
  ['vendor/a.txt', null, CONFLICT, '2 A merge conflict marker was left in the file'],
  ['a.ipynb', '{"cells": []}\n', '{"cells": [}\n', '1 The file is not valid JSON'],
  ['a.bin', null, LARGE, '1 A large binary file is added'],
])('case %#, in %s, is reported once', async (path, before, after, expected) => {
  expect(await brief([changedFile(path, before, after)])).toEqual([expected]);
});

test.each([
  ['the first non-ASCII text in a file', 'a.txt', 'a\n', 'é\n'],
  ['an edit that keeps a legacy encoding', 'a.txt', CP1251, Buffer.concat([CP1251, CP1251])],
  ['a new file with a byte-order mark and CRLF', 'a.txt', null, '\ufeffa\r\nb\r\n'],
  ['endings that were mixed before', 'a.txt', 'a\r\nb\n', 'a\r\nb\nc\n'],
  ['an underlined heading', 'a.rst', null, 'Heading\n=======\n'],
  ['a conflict shown as an example', 'a.md', null, `\`\`\`\n${CONFLICT}\`\`\`\n`],
  ['a secret on a line that did not change', 'a.txt', `${githubToken()}\n`, `${githubToken()}\nb\n`],
  ['a secret that only moved', 'a.txt', `a ${githubToken()}\n`, `b ${githubToken()}\n`],
  ["a vendor's example key", 'a.txt', null, `AK${'IA'}IOSFODNN7EXAMPLE\n`],
  ['a throwaway key in a test', 'test/server.key', null, pem().join('\n')],
  ['a development password', 'compose.yml', null, 'POSTGRES_PASSWORD: postgres\n'],
  [
    'emoji, flags and Persian',
    'a.txt',
    null,
    '👩‍💻 ❤️ 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f} می\u200cخواهم\n',
  ],
  ['direction marks in a translation', 'locales/ar.txt', null, '\u2067مرحبا\u2069\n'],
  ['a syntax error that was there before', 'a.py', 'def f(:\n', 'def f(:\nx = 1\n'],
  ['syntax that is newer than the grammar', 'a.ts', 'let a;\n', "export type * as b from 'b'; // 1)\n"],
  [
    'new syntax in a component with a lone bracket',
    'a.svelte',
    null,
    `<script lang="ts">\nexport type * as b from 'b';\n</script>\n1) Pay\n`,
  ],
  [
    'shell that the grammar rejects',
    'bin/run',
    null,
    '#!/bin/sh\nfor file do\n  case $file in a) b="$' + '{b%%]*}";; esac\ndone\n',
  ],
  ['a sample that is broken on purpose', 'playground/has-error/tsconfig.json', null, '{'],
  ['a first comment in tsconfig', 'tsconfig.app.json', '{"a": 1}\n', '{\n// why\n"a": 1,\n}\n'],
  ['a record on each line', 'a.json', null, '{"a":1}\n{"a":2}\n'],
  ['a JSON template', 'a.json', null, '{"port": {{ port }}}\n'],
  ['a Helm template', 'a.yaml', null, '{{- if .Values.on }}\na: {{ .Values.a }}\n{{- end }}\n'],
  ['several documents and custom tags', 'a.yml', null, 'a: !Ref b\n---\na: !reference [.x, y]\n<<: {}\n<<: {}\n'],
  ['brackets closed without indentation', 'a.yml', null, 'a:\n  b: [\n  1,\n]\n'],
  ['a quote continued without indentation', 'a.yml', null, 'a:\n  b: "one\n  two"\n'],
  ['a broken fixture', 'test/fixtures/a.json', null, '{'],
  ['a small image', 'a.png', null, new Uint8Array(1000)],
  ['a large binary that was there before', 'a.bin', LARGE.slice(1), LARGE],
])('no alarm for %s', async (_, path, before, after) => {
  expect(await brief([changedFile(path, before, after)])).toEqual([]);
});

test('a declared legacy encoding is expected, named and quoted intact', async () => {
  const encodings = [{ paths: ['*.txt'], encoding: 'windows-1251' }];
  expect(await brief([changedFile('a.txt', 'a\n', CP1251)], { encodings })).toEqual([]);
  expect(await brief([changedFile('a.txt', CP1251, 'a\nПривет\n')], { encodings })).toEqual([
    '2 The encoding changed from windows-1251 to UTF-8',
  ]);
  const rules = [{ id: 'any', paths: ['*'], pattern: '.', message: 'Text', severity: 'minor' }];
  const { findings } = await run([changedFile('a.txt', 'a\n', CP1251)], { encodings, rules });
  expect(findings[0].quote).toBe('Привет');
});

test('a legacy encoding that is not declared gets a notice', async () => {
  const files = [changedFile('a.txt', null, CP1251), changedFile('b.txt', null, CP1251)];
  const { notices } = await run(files, { encodings: [{ paths: ['b.txt'], encoding: 'windows-1251' }] });
  expect(notices).toEqual([{ kind: 'unreadable-encoding', detail: 'a.txt' }]);
  const hunksAlone = { ...files[0], new: { ...files[0].new, bytes: null } };
  expect((await run([hunksAlone])).notices).toEqual(notices);
});

test('endings flipped in many files are one finding, and none when the change sets the rule for them', async () => {
  const flipped = ['a.txt', 'b.txt'].map((path) => changedFile(path, 'a\r\n', 'a\n'));
  expect((await run(flipped)).findings).toMatchObject([{ path: 'a.txt', alsoAt: [{ path: 'b.txt' }] }]);
  expect(await brief([...flipped, changedFile('.gitattributes', null, '* text=auto\n')])).toEqual([]);
});

test('a file broken by a deletion is reported on the removed line', async () => {
  const { findings } = await run([changedFile('a.json', '{\n"a": [\n1\n]\n}\n', '{\n"a": [\n1\n}\n')]);
  expect(findings).toMatchObject([{ side: 'old', startLine: 4, quote: ']' }]);
});

describe('with one fault of each kind', () => {
  const files = [
    changedFile('1.txt', 'a\n', '\ufeffa\n'),
    changedFile('2.txt', 'a\n', 'a\r\n'),
    changedFile('3.txt', null, CONFLICT),
    changedFile('4.txt', null, githubToken()),
    changedFile('5.txt', null, 'a\u202eb'),
    changedFile('6.json', null, '{'),
    changedFile('7.bin', null, LARGE),
  ];

  test.each(CHECK_NAMES)('%s can be switched off alone', async (name) => {
    const { findings } = await run(files, { checks: { [name]: false } });
    expect(findings.flatMap(({ sources }) => sources)).toEqual(
      CHECK_NAMES.filter((other) => other !== name).map((other) => `check:${other}`),
    );
  });

  test.each([
    ['ja', /[ぁ-ん]/],
    ['ru', /[а-я]/],
  ])('all are worded in %s', async (language, script) => {
    const { findings } = await run(files, { language });
    expect(findings.filter(({ title, body }) => script.test(title) && script.test(body))).toHaveLength(7);
  });

  test('ignored files are left alone', async () => expect(await brief(files, { ignore: ['*'] })).toEqual([]));
});

describe('a committed secret', () => {
  const file = changedFile('a.txt', null, `use("${githubToken()}")\n${pem().join('\n')}\n`);

  test('is named and never shown', async () => {
    const { findings } = await run([file]);
    expect(findings).toMatchObject([
      { quote: 'use("[masked-secret-1]")', confidence: 100, severity: 'critical' },
      { quote: '[masked-secret-2]', alsoAt: [] },
    ]);
    for (const secret of [githubToken(), ...KEY_ROWS]) expect(JSON.stringify(findings)).not.toContain(secret);
  });

  test('is found in a patch whose files are not at hand', async () => {
    const before = 'line\n'.repeat(50);
    const patched = { ...changedFile('a.txt', before, `${before}${githubToken()}\n`), old: null, new: null };
    expect((await run([patched])).findings).toMatchObject([{ startLine: 51, quote: '[masked-secret-1]' }]);
  });

  test.each(['*.txt', '*.TXT', 'keys/'])(
    'in a file that neverSend closes by %s is reported with no quote',
    async (glob) => {
      expect(
        (await run([{ ...file, oldPath: 'keys/old' }], { neverSend: [glob] })).findings.map(({ quote }) => quote),
      ).toEqual(['', '']);
    },
  );

  test('keeps its id when a run numbers its secrets otherwise', async () => {
    const masker = createMasker({});
    masker.mask(githubToken('other'));
    expect((await run([file], {}, masker)).findings[0].id).toBe((await run([file])).findings[0].id);
  });
});

describe('a custom rule', () => {
  const rule = {
    id: 'no-print',
    paths: ['src/*.txt'],
    pattern: '^print',
    message: 'Use the logger',
    severity: 'minor',
  };

  test('applies to added lines under its paths, and all its breaches are one finding', async () => {
    const files = [
      changedFile('src/a.txt', 'print 0\n', 'print 0\nprint 1\nok\nprint 2\n'),
      changedFile('src/b.txt', null, 'print 3\r\n'),
      changedFile('other/c.txt', null, 'print 4\n'),
    ];
    expect((await run(files, { rules: [rule] })).findings).toMatchObject([
      {
        title: 'Use the logger',
        quote: 'print 1',
        sources: ['rule:no-print'],
        alsoAt: [{ startLine: 4 }, { path: 'src/b.txt' }],
      },
    ]);
  });

  test('has its hits capped', async () => {
    const { findings } = await run([changedFile('src/a.txt', null, 'print\n'.repeat(500))], { rules: [rule] });
    expect(findings[0].alsoAt).toHaveLength(19);
  });

  test('that backtracks without end is stopped and named, and the others still run', async () => {
    const rules = [{ ...rule, id: 'slow', pattern: '(a+)+$' }, rule];
    const result = await run([changedFile('src/a.txt', null, `print ${'a'.repeat(80)}!\n`)], { rules });
    expect(result).toMatchObject({
      notices: [{ kind: 'check-stopped', detail: 'rule:slow' }],
      findings: [{ sources: ['rule:no-print'] }],
    });
  });
});
