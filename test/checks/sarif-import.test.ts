import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { importSarif } from '../../src/checks/sarif-import.ts';
import { UsageError } from '../../src/core/errors.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { openChange } from '../context/open-context.ts';
import { githubToken } from '../secrets/fake-secrets.ts';
import { testScope, testSettings } from '../support/scratch.ts';
import { changedFile } from './changed-file.ts';

const scope = testScope();
mkdirSync(join(scope.cwd, '.git'));
const PATH = 'src/café 1.js';
const URI = 'src/caf%C3%A9%201.js';
const files = [changedFile(PATH, 'old\n', 'old\nsecond\nthird\n'), changedFile('index.js', 'old\n', 'old\nsecond\n')];

const result = (artifactLocation = { uri: URI }, extra = {}, region = { startLine: 2 }) => ({
  ruleId: 'no-eval',
  message: { text: 'Do not use eval.' },
  locations: [{ physicalLocation: { artifactLocation, region } }],
  ...extra,
});
const log = (results, extra = {}, rules = []) =>
  JSON.stringify(
    { version: '2.1.0', runs: [{ tool: { driver: { name: 'Lint', rules } }, results, ...extra }] },
    null,
    1,
  );

function importedFrom(source, text, settings = {}) {
  const all = testSettings({ importSarif: ['lint.sarif'], ...settings });
  writeFileSync(join(scope.cwd, settings.importSarif?.[0].replace('absent', 'lint') ?? 'lint.sarif'), text);
  return importSarif(source.change.files, { source, settings: all, masker: createMasker({}), cwd: scope.cwd });
}
const patch = { change: { files }, head: null };
const imported = async (text, settings = {}) => (await importedFrom(patch, text, settings)).findings;

test('a result on an added line becomes a finding', async () => {
  const rules = [{ id: 'no-eval', helpUri: 'https://lint.example/no-eval' }];
  expect(await imported(log([result()], {}, rules))).toMatchObject([
    {
      path: PATH,
      startLine: 2,
      quote: 'second',
      title: 'Do not use eval.',
      body: 'Reported by Lint (`no-eval`).\n\nhttps://lint.example/no-eval',
      severity: 'minor',
      confidence: 100,
      sources: ['sarif:Lint'],
    },
  ]);
});

test.each([
  ['an unencoded path', { uri: `./${PATH}` }, {}],
  ['a decomposed name', { uri: PATH.normalize('NFD') }, {}],
  ['a file URI in this checkout', { uri: `file://${scope.cwd}/${URI}` }, {}],
  ['a path in a container', { uri: `/src/${URI}` }, {}],
  ['a Windows URI', { uri: `file:///C:/agent/work/${URI}` }, {}],
  ['a Windows path', { uri: 'd:\\a\\src\\café 1.js' }, {}],
  ['a base that is not defined', { uri: URI, uriBaseId: '%SRCROOT%' }, {}],
  [
    'a chain of bases',
    { uri: 'caf%C3%A9%201.js', uriBaseId: 'SRC' },
    { originalUriBaseIds: { SRC: { uri: 'src/', uriBaseId: 'ROOT' }, ROOT: { uri: 'file:///builds/shop/' } } },
  ],
  ['an index into the artifacts', { index: 0 }, { artifacts: [{ location: { uri: URI } }] }],
])('the file is found from %s', async (_, location, run) => {
  expect(await imported(log([result(location)], run))).toMatchObject([{ path: PATH }]);
});

test.each([
  ['on an unchanged line', [result(undefined, {}, { startLine: 1 })]],
  ['in a file of the same name in another folder', [result({ uri: `file://${scope.cwd}/lib/index.js` })]],
  ['in such a file in a container', [result({ uri: '/w/lib/index.js' }), result({ uri: '/w/other.js' })]],
  ['that is suppressed', [result(undefined, { suppressions: [{ kind: 'inSource' }] })]],
  ['that passed', [result(undefined, { kind: 'pass' })]],
  ['that is gone', [result(undefined, { baselineState: 'absent' })]],
  ['with no place', [result(undefined, { locations: [] })]],
])('a result %s is left out', async (_, results) => expect(await imported(log(results))).toEqual([]));

test.each([
  [{ startLine: null }, 2],
  [null, 2],
  [{ startLine: 0, endLine: 0 }, 2],
  [{ startLine: -1, charOffset: -1, byteOffset: -1 }, 2],
  [{ startLine: null, endLine: 3 }, 3],
  [{ startLine: 3, endLine: null, snippet: null }, 3],
  [{ startLine: 3, endLine: 1 }, 3],
  [{ charOffset: 12 }, 3],
  [{ byteOffset: 12 }, 3],
])('a result with the region %j is kept, on line %i', async (region, startLine) => {
  expect(await imported(log([result(undefined, {}, region)]))).toMatchObject([{ path: PATH, startLine }]);
});

test.each([
  [{ ruleId: null, ruleIndex: null, rule: null, kind: null, level: null, baselineState: null, suppressions: [null] }],
  [{ ruleId: 1234, message: { text: null } }],
  [{ kind: 'review' }],
  [{ locations: null, analysisTarget: { uri: URI } }],
  [{ locations: [null, { logicalLocations: [] }, ...result().locations] }],
])('a result with %j is kept', async (extra) => {
  const run = { invocations: [null], artifacts: [null], originalUriBaseIds: { ROOT: null } };
  expect(await imported(log([result(undefined, extra)], run, [null]))).toMatchObject([{ path: PATH }]);
});

test('of results with one title, the most serious sets the severity', async () => {
  const results = [result(undefined, { level: 'note' }), result(undefined, { level: 'error' }, { startLine: 3 })];
  expect(await imported(log(results))).toMatchObject([{ severity: 'major' }]);
});

describe('in a repository with namesakes', async () => {
  const CHANGED = ['app.py', 'api/app.py', 'api/pkg/db.py', 'api/auth.py', 'web/auth.py', 'lib/Only.py', 'api/same.py'];
  const UNCHANGED = ['api/quiet.py', 'web/same.py', 'api/old.py', 'web/old.py'];
  const codeOf = (path) => `run("${path.endsWith('same.py') ? '' : path}")`;
  const written = (paths) => Object.fromEntries(paths.map((path) => [path, `${codeOf(path)}\n`]));
  const { source, close } = await openChange(written(UNCHANGED), written(CHANGED));
  afterAll(close);
  mkdirSync(join(scope.cwd, 'api'));

  /** `uri`, or `uri=path` for a result that quotes the code of that file. */
  async function outcome(uris, run = {}, settings = {}) {
    const results = uris.map((entry) => {
      const [uri, quoted] = entry.split('=');
      return result({ uri }, {}, { startLine: 1, snippet: quoted && { text: `${codeOf(quoted)}\n` } });
    });
    const { findings, notices } = await importedFrom(source, log(results, run), settings);
    return [...findings.map(({ path }) => path), ...notices.map(({ kind, detail }) => `${kind} ${detail}`)];
  }
  const unmatched = (path) => `unmatched-results lint.sarif (1): ${path}`;

  test.each([
    ['a subfolder', ['pkg/db.py'], ['api/pkg/db.py']],
    ['a subfolder that another path shows', ['./app.py', 'quiet.py'], ['api/app.py']],
    ['a subfolder that quoted code shows', ['app.py=api/app.py'], ['api/app.py']],
    ['a subfolder on Windows', ['.\\PKG\\db.py', '.\\auth.py'], ['api/pkg/db.py', 'api/auth.py']],
    ['a subfolder, reaching out of it', ['../lib/Only.py', 'pkg/db.py'], ['lib/Only.py', 'api/pkg/db.py']],
    ['two subfolders, merged', ['pkg/db.py', 'quiet.py', 'Only.py=lib/Only.py'], ['api/pkg/db.py', 'lib/Only.py']],
    ['the root', ['app.py'], ['app.py']],
    ['the root, with redacted quotes', ['app.py=REDACTED'], ['app.py']],
    ['the folder above', ['shop/app.py', 'shop/api/quiet.py'], ['app.py']],
    ['another machine', ['/builds/shop/api/app.py'], ['api/app.py']],
    ['the root of another machine', ['/builds/shop/app.py'], ['app.py']],
    ['a Windows machine', ['file:///c%3A/a/shop/LIB/only.py'], ['lib/Only.py']],
    ['a subfolder mounted in a container', ['/src/pkg/db.py'], ['api/pkg/db.py']],
    ['a subfolder mounted deeper', ['/usr/src/app.py', '/usr/src/quiet.py'], ['api/app.py']],
  ])('a report from %s lands', async (_, uris, expected) => expect(await outcome(uris)).toEqual(expected));

  test.each([
    ['fits two folders', ['auth.py'], [unmatched('auth.py')]],
    ['fits two files with the same code', ['same.py=api/same.py'], [unmatched('same.py')]],
    ['fits two mounted folders', ['/src/auth.py'], [unmatched('/src/auth.py')]],
    ['fits only unchanged files', ['old.py'], []],
    ['fits no file', ['gone.py', 'app.py'], ['app.py', unmatched('gone.py')]],
    ['quotes other code than its namesake', ['Only.py=other'], [unmatched('Only.py')]],
    ['is missing where the others are', ['app.py', 'api/quiet.py', 'Only.py'], ['app.py', unmatched('Only.py')]],
    ['is of build output', ['dist/app.py'], [unmatched('dist/app.py')]],
    ['is of a package', ['/w/node_modules/x/app.py'], [unmatched('/w/node_modules/x/app.py')]],
    ['is in this checkout, untracked', [`${scope.cwd}/Only.py`], [unmatched(`${scope.cwd}/Only.py`)]],
    ['is empty', [''], [unmatched('no-eval')]],
  ])('a path that %s is put on no file', async (_, uris, expected) => expect(await outcome(uris)).toEqual(expected));

  test("the linter's working folder, or the report's own, settles a tie", async () => {
    const invocations = [{ workingDirectory: { uri: 'file:///builds/shop/web' } }];
    expect(await outcome(['auth.py'], { invocations })).toEqual(['web/auth.py']);
    expect(await outcome(['app.py'], {}, { importSarif: ['api/lint.sarif'] })).toEqual(['api/app.py']);
  });
});

test('a range is reported on its first added line, and repeats are grouped', async () => {
  const results = [result(undefined, {}, { startLine: 1, endLine: 3 }), result(undefined, {}, { startLine: 3 })];
  expect(await imported(log(results))).toMatchObject([{ startLine: 2, alsoAt: [{ startLine: 3 }] }]);
});

test.each([
  [{}, { defaultConfiguration: { level: 'error' } }, { severity: 'major', category: 'other' }],
  [{ level: 'Note' }, { defaultConfiguration: { level: 'error' } }, { severity: 'info' }],
  [{}, { properties: { 'security-severity': '9.8' } }, { severity: 'critical', category: 'security' }],
  [{ suppressions: [{ status: 'rejected' }] }, { properties: { tags: ['CWE-95'] } }, { category: 'security' }],
  [
    { ruleId: null, ruleIndex: 0, message: { id: 'm', arguments: ['eval'] } },
    { messageStrings: { m: { text: 'Avoid {0}. It runs code.' } } },
    { title: 'Avoid eval.' },
  ],
])('result %j under rule %j gives %j', async (extra, rule, expected) => {
  expect(await imported(log([result(undefined, extra)], {}, [{ id: 'no-eval', ...rule }]))).toMatchObject([expected]);
});

test('a byte-order mark and CRLF change nothing', async () => {
  expect(await imported(`\ufeff${log([result()]).replaceAll('\n', '\r\n')}`)).toEqual(await imported(log([result()])));
});

test('a message is masked, and for a neverSend file it is left out', async () => {
  const text = log([result(undefined, { message: { text: `Found ${githubToken()}` } })]);
  expect(await imported(text)).toMatchObject([{ title: 'Found [masked-secret-1]' }]);
  expect(await imported(text, { neverSend: ['src'] })).toMatchObject([{ title: 'no-eval', quote: '' }]);
});

test.each([log([], { invocations: [{ executionSuccessful: false }] }), log(null)])(
  'a linter that failed does not pass for a clean one (%#)',
  async (text) => {
    expect((await importedFrom(patch, text)).notices).toEqual([{ kind: 'check-stopped', detail: 'sarif:Lint' }]);
  },
);

test.each([
  ['', {}, 'lint.sarif is empty'],
  ['{\n"runs": [],\n}', {}, 'not valid JSON at line 3'],
  ['{\n"runs": NaN}', {}, 'not valid JSON at line 2'],
  [Buffer.from('\uFEFF{}', 'utf16le'), {}, 'is UTF-16'],
  ['[{"filePath": "a.js"}]', {}, 'not a SARIF 2.1.0 report: "runs"'],
  [log([{ ruleId: 'a' }]), {}, '"runs[0].results[0].message"'],
  [log([result(undefined, { level: 'fatal' })]), {}, '"runs[0].results[0].level"'],
  ['', { importSarif: ['absent.sarif'] }, 'Cannot read the SARIF report absent.sarif (ENOENT)'],
])('bad report %# is refused with its cause', async (text, settings, message) => {
  const error = await imported(text, settings).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
});
