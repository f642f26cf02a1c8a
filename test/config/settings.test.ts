import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { operatorSchema, repositorySchema } from '../../scripts/config-schema.ts';
import { encodingOf, pathMatcher } from '../../src/config/globs.ts';
import { loadSettings, readLayers } from '../../src/config/load.ts';
import { operatorSettings, withOverrides } from '../../src/config/resolve.ts';
import { scratchFolder } from '../support/scratch.ts';

const cwd = scratchFolder();

async function settingsOf({ flags = {}, env = {}, file = undefined, operator = undefined }) {
  if (operator !== undefined) writeFileSync(join(cwd, 'operator.yml'), operator);
  const layers = await readLayers({ ...flags, config: operator && 'operator.yml' }, { env, cwd });
  return loadSettings(layers, {
    readIn: async () => new Map(file === undefined ? [] : [['.secondlook.yml', Buffer.from(file)]]),
  });
}

test("flags beat variables, which beat the repository's file, which beats the operator's", async () => {
  const settings = await settingsOf({
    flags: { language: 'flag' },
    env: { SECONDLOOK_LANGUAGE: 'variable', SECONDLOOK_MAX_COMMENTS: '2', SECONDLOOK_DEPTH: '' },
    file: 'language: file\nmaxComments: 3\ndepth: quick\n',
    operator: 'language: operator\nmaxComments: 4\ndepth: thorough\nminConfidence: 70\n',
  });
  expect(settings).toMatchObject({
    language: 'flag',
    maxComments: 2,
    depth: 'quick',
    minConfidence: 70,
    context: 'repo',
  });
});

test("the operator's bounds hold against the repository and against a flag", async () => {
  const operator = 'maxContext: files\nneverSend: [keys/]\n';
  const settings = await settingsOf({ operator, file: 'context: repo', flags: { neverSend: ['*.pem'] } });
  expect(settings).toMatchObject({ context: 'files', neverSend: ['keys/', '*.pem'] });
});

test.each([
  [{ file: 'context: repo' }, [{ kind: 'context-capped', detail: 'maxContext: files' }]],
  [{ file: 'context: files' }, []],
  [{ file: 'context: repo', flags: { context: 'files' } }, []],
  [{ file: 'depth: quick' }, []],
])('maxContext is reported only when it narrows what the repository asks for: %j', async (given, notices) => {
  expect(await settingsOf({ operator: 'maxContext: files', ...given })).toMatchObject({ context: 'files', notices });
});

test('an override replaces values and lists, but cannot lift neverSend or pass maxContext', async () => {
  const layers = await readLayers(
    { depth: 'quick', ignore: 'a', neverSend: 'a', maxContext: 'diff' },
    { env: {}, cwd },
  );
  const overrides = { depth: 'thorough', ignore: ['b'], neverSend: ['b'], context: 'repo' };
  expect(operatorSettings(withOverrides(layers, overrides))).toMatchObject({
    ...overrides,
    neverSend: ['a', 'b'],
    context: 'diff',
  });
});

test('a flag gets round a wrong variable', async () => {
  const settings = await settingsOf({ env: { SECONDLOOK_DEPTH: 'deep' }, flags: { depth: 'quick' } });
  expect(settings.depth).toBe('quick');
});

describe("the operator's lists and the repository's", () => {
  const rule = (id, pattern) => ({ id, paths: ['**'], pattern, message: 'No.', severity: 'major' });
  const both = (operator, file, rest = {}) =>
    settingsOf({ operator: JSON.stringify(operator), file: JSON.stringify(file), ...rest });

  test.each([
    ['skipAuthors', ['a', 'b'], ['b', 'c'], ['a', 'b', 'c']],
    ['skipTargetBranches', ['a/*'], ['b'], ['a/*', 'b']],
    ['trustedUsers', ['a'], [], ['a']],
    [
      'rules',
      [rule('a', 'x')],
      [rule('a', 'x'), rule('a', 'y')],
      [rule('a', 'x'), { ...rule('a', 'y'), file: '.secondlook.yml', owner: 'repository' }],
    ],
    [
      'checks',
      { syntax: false, secrets: true },
      { encoding: false, secrets: false },
      { syntax: false, secrets: true, encoding: false },
    ],
    ['authorLanguages', { a: 'ja' }, { a: 'en', b: 'ru' }, { a: 'ja', b: 'ru' }],
    [
      'instructions',
      ['Ours.'],
      ['Ours.', 'Theirs.'],
      [
        { paths: ['**'], text: 'Ours.' },
        { paths: ['**'], text: 'Theirs.', file: '.secondlook.yml', owner: 'repository' },
      ],
    ],
  ])('add up: %s', async (key, ours, theirs, expected) => {
    expect((await both({ [key]: ours }, { [key]: theirs }))[key]).toEqual(expected);
    expect((await both({}, { [key]: theirs }, { flags: { [key]: ours } }))[key]).toEqual(expected);
  });

  test("in ignore, the operator's patterns have the last word", async () => {
    const { ignore } = await both({ ignore: ['gen/', '!pay/'] }, { ignore: ['!gen/', '*.sql', '!keep.sql'] });
    expect(['gen/a.js', 'a.sql', 'keep.sql', 'pay/a.sql', 'a.js'].filter(pathMatcher(ignore))).toEqual([
      'gen/a.js',
      'a.sql',
    ]);
  });

  test('in encodings, the repository knows its own files best', async () => {
    const settings = await both(
      { encodings: [{ paths: ['*.sql'], encoding: 'windows-1251' }] },
      { encodings: [{ paths: ['jp/'], encoding: 'shift_jis' }] },
    );
    expect(['a.sql', 'jp/a.sql'].map((path) => encodingOf(settings, path))).toEqual(['windows-1251', 'shift_jis']);
  });
});

test("lists in flags, variables and the operator's file add up, but a model is a choice", async () => {
  const settings = await settingsOf({
    operator: 'neverSend: [a]\nimportSarif: [a]\nbotAccounts: [a]\npassEnv: [A]\nlink: [x=a, y=a]\nmodel: codex',
    env: { SECONDLOOK_NEVER_SEND: 'b', SECONDLOOK_IMPORT_SARIF: 'b', SECONDLOOK_PASS_ENV: 'B', SECONDLOOK_LINK: 'y=b' },
    flags: { neverSend: ['c'], importSarif: ['a'], botAccounts: ['c'], link: ['z=c'], model: ['none'] },
  });
  expect(settings).toMatchObject({
    neverSend: ['a', 'b', 'c'],
    importSarif: ['b', 'a'],
    botAccounts: ['a', 'c'],
    passEnv: ['A', 'B'],
    link: [
      { name: 'x', location: 'a' },
      { name: 'y', location: 'b' },
      { name: 'z', location: 'c' },
    ],
    model: ['none'],
  });
});

test.each([
  { flags: { neverSend: ['keys/,*.pem'] } },
  { flags: { neverSend: ['"keys/", "*.pem"'] } },
  { flags: { neverSend: ['keys/;*.pem'] } },
  { env: { SECONDLOOK_NEVER_SEND: '*.pem keys/' } },
  { env: { SECONDLOOK_NEVER_SEND: '"keys/,*.pem"' } },
  { operator: 'neverSend: [“keys/”, ‘*.pem’]' },
])('%j closes both paths', async (given) => {
  const isClosed = pathMatcher((await settingsOf(given)).neverSend);
  expect(['keys/a', 'b.pem', 'c.js'].map(isClosed)).toEqual([true, true, false]);
});

test('lists in variables split at commas and new lines, but not in quotes or braces', async () => {
  const env = {
    SECONDLOOK_MODEL: 'codex, command:ask "a,b"\r\nnone\n',
    SECONDLOOK_NEVER_SEND: '*.{pem,key},keys/',
    SECONDLOOK_LINK: 'lib=https://git.example.test/lib.git#v2',
    SECONDLOOK_NO_CACHE: '1',
  };
  expect(await settingsOf({ env })).toMatchObject({
    model: ['codex', 'command:ask "a,b"', 'none'],
    neverSend: ['*.{pem,key}', 'keys/'],
    link: [{ name: 'lib', location: 'https://git.example.test/lib.git', ref: 'v2' }],
    cache: false,
  });
});

test.each([
  [{ flags: { minConfidence: '101' } }, '--min-confidence must be a whole number from 0 to 100.'],
  [{ flags: { maxCost: '1,5' } }, '--max-cost must be a number such as 2.5.'],
  [{ env: { SECONDLOOK_DEPTH: 'deep' } }, 'SECONDLOOK_DEPTH must be one of quick, standard, thorough.'],
  [{ flags: { forgeUrl: 'https://me:pw@git.example.test' } }, '--forge-url must not hold a user name or password.'],
  [{ flags: { forgeUrl: 'git.example.test' } }, '--forge-url must be a URL that starts with https:// or http://.'],
  [{ flags: { modle: 'none' } }, '"modle" is not an option.'],
])('%j is refused by name', async (given, message) => {
  await expect(settingsOf(given)).rejects.toThrow(message);
});

describe('.secondlook.yml', () => {
  const clean = 'minSeverity: major\nminConfidence: 85\nignore:\n  - dist/\nchecks:\n  syntax: false\n';

  test.each([
    ['CRLF and a byte-order mark', `\uFEFF${clean.replaceAll('\n', '\r\n')}`],
    ['CR alone', clean.replaceAll('\n', '\r')],
    ['comments and a document marker', `# Ours\n---\n${clean.replace('85', '85 # strict')}`],
    ['empty values', `${clean}rules:\nlanguage: ""\nskipAuthors:\n  -\n`],
    ['other spellings of values', 'minSeverity: Major\nminConfidence: "85"\nignore: dist/\nchecks: {syntax: off}'],
  ])('saved with %s means the same', async (_, file) => {
    expect(await settingsOf({ file })).toEqual(await settingsOf({ file: clean }));
  });

  test.each(['ignore: "*.{a,b}, dist/"', 'ignore: |\n  # Built, not written\n  *.{a,b}\n\n  dist/\n'])(
    '%j is two patterns',
    async (file) => expect((await settingsOf({ file })).ignore).toEqual(['*.{a,b}', 'dist/']),
  );

  test.each(['', '# nothing yet\n', '---\n'])('%j means the defaults', async (file) => {
    expect(await settingsOf({ file })).toEqual(await settingsOf({}));
  });

  test.each([
    ['depth: quick\nminConfidance: 9', ':2: "minConfidance" is not a setting here. Did you mean "minConfidence"?'],
    ['Max_Comments: 9', ':1: "Max_Comments" is not a setting here. Did you mean "maxComments"?'],
    ['\nminSeverity: high', ':2: minSeverity must be one of critical, major, minor, info.'],
    ['rules:\n  - id: a\n    pattern: x\n    message: m', ':2: rules.0.paths is missing.'],
    ['rules:\n  - {id: a, paths: a, message: m, pattern: "("}', ':2: rules.0.pattern must be a regular expression'],
    ['encodings:\n  - paths: a\n    encoding: klingon', ':3: encodings.0.encoding must be an encoding'],
    ['checks:\n  sintax: false', ':2: "sintax" is not a setting here. checks must have the keys encoding,'],
    ['ignore:\n  - *.snap', /:2: .*Put quotes round a value that starts with \*/],
    ['ignore:\n  - !keep.js', /:2: .*Put quotes round a value that starts with !/],
    ['ignore: !include /etc/passwd', ':1: Unresolved tag'],
    ['depth: quick\ndepth: thorough', ':2: not valid YAML: Map keys must be unique'],
    ['checks:\n\tsyntax: false', ':2: not valid YAML: Tabs'],
    ['ignore:\n  -dist/\n  -gen/', ':1: ignore must be a list, with a space after each dash'],
    ['instructions:\n  - paths: [a]\n    text:', ':3: instructions.0.text is missing.'],
    ['```yaml\ndepth: quick\n```', ':1: remove the ``` lines.'],
    ['depth: quick\nignore:\u00a0dist/', ':2: replace no-break spaces'],
    ['instructions:\n  - text:\u00a0Ours.', ':2: replace no-break spaces'],
    ['ignore: &a [*a]', ':1: its aliases repeat too much'],
    ['- depth', ':1: expected settings'],
    [Buffer.from('\uFEFFdepth: quick', 'utf16le'), ':1: the file is not UTF-8'],
    [Buffer.from('depth: quick\nlanguage: fran\xe7ais', 'latin1'), ':2: this line is not UTF-8'],
  ])('%j names the line and the cause', async (file, message) => {
    await expect(settingsOf({ file })).rejects.toThrow(message);
  });

  test('has a published schema that is up to date and takes the documented example', () => {
    const published = JSON.parse(readFileSync('schema/secondlook.schema.json', 'utf8'));
    expect(published).toEqual(repositorySchema());
    const example = /```yaml\n(# \.secondlook\.yml\n.*?)```/s.exec(readFileSync('docs/configuration.md', 'utf8'))[1];
    const validate = new Ajv({ allowUnionTypes: true }).compile(published);
    expect([validate(parse(example)), validate({ depth: 'deep' })]).toEqual([true, false]);
  });
});

test("the operator's file has a published schema too", () => {
  const published = JSON.parse(readFileSync('schema/operator.schema.json', 'utf8'));
  expect(published).toEqual(operatorSchema());
  const example = /```yaml\n(# operator\.yml\n.*?)```/s.exec(readFileSync('docs/configuration.md', 'utf8'))[1];
  const validate = new Ajv({ allowUnionTypes: true, validateFormats: false }).compile(published);
  const perProcess = { projects: [{ match: ['a/*'], forge: 'github' }] };
  expect([validate(parse(example)), validate(perProcess)]).toEqual([true, false]);
});

test.each([
  ['*.snap', 'a/b/.c.snap', true],
  ['dist/', 'web/dist/a.js', true],
  ['/dist', 'web/dist/a.js', false],
  ['./src/gen', 'src/gen/a/b.js', true],
  ['src\\gen\\**', 'src/gen/a.js', true],
  ['src/*.js', 'lib/src/a.js', false],
  ['keys/', 'keys/new\nline.txt', true],
  ['app/(admin)/', 'app/(admin)/page.js', true],
  ['c++/*.h', 'c++/a.h', true],
  ['app/(admin)/', 'app/admin/page.js', false],
  ['cafe\u0301/', 'caf\u00e9/a.js', true],
  ['*-*-*-*-*-*.log', 'some/long/folder/2026-01-02-03-04-05.log', true],
  ['*-*-*-*-*-*.log', 'some/long/folder/2026-01-02-03-04-05.txt', false],
  ['app/[id]/', 'app/[id]/page.js', true],
])('the pattern %j on %j is %s', (pattern, path, expected) => {
  expect(pathMatcher([pattern])(path)).toBe(expected);
});

test('a later !pattern takes paths back', () => {
  expect(['gen/a.js', 'gen/keep.js'].map(pathMatcher(['gen/', '!keep.js']))).toEqual([true, false]);
});
