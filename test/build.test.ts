import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cleanEnvironment, scratchFolder } from './support/scratch.ts';

const MIT = readFileSync('LICENSE', 'utf8').trim();
const APACHE = readFileSync('scripts/licences/Apache-2.0.txt', 'utf8').trim();
const APACHE_HEADER = 'Copyright Acme. Licensed under the Apache License, Version 2.0.';

/** The files of a package that is installed in `folder`. */
function library(folder: string, { files = { LICENSE: MIT }, code = 'console.log(1);', ...manifest } = {}) {
  const name = folder.split('node_modules/').at(-1);
  const json = JSON.stringify({ name, version: '1.0.0', license: 'MIT', ...manifest });
  const all = Object.entries({ 'package.json': json, 'index.js': code, ...files });
  return Object.fromEntries(all.map(([path, text]) => [`node_modules/${folder}/${path}`, text]));
}

/** Runs the real build script on a small project whose command is `main`. */
function build(main: string, files: Record<string, string>) {
  const root = scratchFolder();
  const manifest = { name: 'app', version: '2.0.0', license: 'MIT', type: 'module', devDependencies: { a: '1.0.0' } };
  const project = {
    'package.json': JSON.stringify(manifest),
    'src/cli/main.ts': main,
    'src/index.ts': '',
    'src/engines/credentials/main.ts': '',
    'src/syntax/outline-worker.ts': '',
    'data/copied-grammars.json': '{}',
    'data/parser-flags.json': '[]',
    // The empty database of an earlier build, since making one takes seconds.
    ...library('@electric-sql/pglite'),
    'node_modules/.cache/secondlook/empty-database-1.0.0.tar.br': '',
    ...files,
  };
  for (const [path, text] of Object.entries(project)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  for (const folder of ['scripts', 'bin']) cpSync(folder, join(root, folder), { recursive: true });
  symlinkSync(resolve('node_modules/esbuild'), join(root, 'node_modules/esbuild'), 'junction');
  const options = { cwd: root, env: cleanEnvironment(), encoding: 'utf8' } as const;
  const { status, stderr } = spawnSync(process.execPath, ['scripts/build.mjs'], options);
  const read = (name: string) => readFileSync(join(root, 'dist', name), 'utf8');
  return { status, stderr, read, hasOutput: existsSync(join(root, 'dist')) };
}

const GRAMMARS = {
  'data/copied-grammars.json': JSON.stringify({ dart: { repository: 'https://example.com/dart', license: 'MIT' } }),
  ...library('tree-sitter-wasm', {
    files: { LICENSE: MIT, 'out/dart/tree-sitter-dart.wasm': 'dart', 'out/zig/tree-sitter-zig.wasm': 'zig' },
  }),
};

describe('the build fails, and writes nothing, for', () => {
  const twoCopies = (version: string) => ({
    ...library('a', { code: "import 'b';" }),
    ...library('a/node_modules/b', { version }),
    ...library('b'),
  });

  test.each([
    [
      'two versions of a library',
      "import 'a'; import 'b';",
      twoCopies('2.0.0'),
      'b 2.0.0 in node_modules/a/node_modules/b',
    ],
    ['two copies of one version', "import 'a'; import 'b';", twoCopies('1.0.0'), 'b 1.0.0 in node_modules/b'],
    ['a library without its licence', "import 'a';", library('a', { files: {} }), 'a ships no full text of MIT'],
    [
      'a licence that is cut short',
      "import 'a';",
      library('a', { files: { LICENSE: MIT.slice(0, 600) } }),
      'a ships no full text of MIT',
    ],
    ['the text of another licence', "import 'a';", library('a', { license: 'ISC' }), 'a ships no full text of ISC'],
    [
      'a text that covers only copied code',
      "import 'a';",
      library('a', { files: { 'vendor/LICENSE': MIT } }),
      'a ships no full text of MIT',
    ],
    [
      'a licence that is not listed',
      "import 'a';",
      library('a', { license: 'GPL-3.0-only' }),
      'a has the licence "GPL-3.0-only"',
    ],
    [
      'a library that names no licence',
      "import 'a';",
      library('a', { license: undefined }),
      'a has the licence undefined',
    ],
    [
      "a grammar without its maker's licence",
      '',
      { ...GRAMMARS, 'data/copied-grammars.json': JSON.stringify({ zig: { license: 'MIT' } }) },
      'The grammar zig has no full text of MIT',
    ],
    [
      'a named export of a CommonJS chunk',
      "import('a').then(({ b }) => b());",
      library('a', { code: 'exports.b = () => {};' }),
      'a is CommonJS',
    ],
    [
      'a library that takes one',
      "import 'a';",
      { ...library('a', { code: "import('b').then(({ c }) => c());" }), ...library('b', { code: 'exports.c = 1;' }) },
      'b is CommonJS',
    ],
    [
      'a part of import.meta that is lost',
      'console.log(import.meta.dirname);',
      library('a'),
      'the bundle has only url',
    ],
  ])('%s', (_, main, files, message) => {
    expect(build(main, files)).toMatchObject({ status: 1, stderr: expect.stringContaining(message), hasOutput: false });
  });
});

test('the notices hold every legal file, and the standard text where a package has less', () => {
  const { status, read } = build("import 'a'; import 'b'; import 'c';", {
    ...library('a', { files: { 'license.md': MIT, 'vendor/COPYING': 'Of the copied code.', 'license.js': 'code();' } }),
    ...library('b', { license: 'Apache-2.0', files: { LICENSE: APACHE_HEADER, NOTICE: 'Made at Acme.' } }),
    ...library('c', { license: 'Apache-2.0', files: {} }),
    ...library('unused', { license: 'GPL-3.0-only' }),
  });
  const pointer = 'The full text of Apache-2.0 is at the end of this file.';
  expect(status).toBe(0);
  expect(
    read('THIRD-PARTY-LICENCES.txt')
      .split(/^== /m)
      .map((notice) => notice.trim()),
  ).toEqual([
    '',
    `a 1.0.0 (MIT) ==\n\n-- license.md --\n\n${MIT}\n\n-- vendor/COPYING --\n\nOf the copied code.`,
    `b 1.0.0 (Apache-2.0) ==\n\n-- LICENSE --\n\n${APACHE_HEADER}\n\n-- NOTICE --\n\nMade at Acme.\n\n${pointer}`,
    `c 1.0.0 (Apache-2.0) ==\n\n${pointer}`,
    expect.stringContaining(APACHE),
  ]);
});

test("only the listed grammars are copied, each with its maker's licence", () => {
  const { read } = build('', GRAMMARS);
  expect(read('grammars/tree-sitter-dart.wasm')).toBe('dart');
  expect(() => read('grammars/tree-sitter-zig.wasm')).toThrow('ENOENT');
  expect(read('THIRD-PARTY-LICENCES.txt')).toContain(
    readFileSync('scripts/licences/tree-sitter-dart.txt', 'utf8').trim(),
  );
  expect(JSON.parse(read('sbom.cdx.json')).components).toMatchObject([
    { name: 'tree-sitter-wasm', components: [{ name: 'tree-sitter-dart' }] },
  ]);
});

test('the bill of materials lists what is bundled, and what imports it', () => {
  const { read } = build("import 'a';", {
    ...library('a', { code: "import '@acme/b';" }),
    ...library('@acme/b', { version: '3.1.0', license: 'Apache-2.0' }),
    ...library('unused'),
  });
  const [app, a, b] = ['pkg:npm/app@2.0.0', 'pkg:npm/a@1.0.0', 'pkg:npm/%40acme/b@3.1.0'];
  expect(JSON.parse(read('sbom.cdx.json'))).toMatchObject({
    bomFormat: 'CycloneDX',
    metadata: { component: { type: 'application', purl: app } },
    components: [
      { group: '@acme', name: 'b', version: '3.1.0', purl: b, licenses: [{ license: { id: 'Apache-2.0' } }] },
      { name: 'a', 'bom-ref': a },
    ],
    dependencies: [
      { ref: app, dependsOn: [a] },
      { ref: b, dependsOn: [] },
      { ref: a, dependsOn: [b] },
    ],
  });
});

test("the lock file names no registry, so that it installs from the user's own", () => {
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  expect(Object.keys(packages).filter((path) => 'resolved' in packages[path])).toEqual([]);
});

test.runIf(process.env.TEST_NODE_MAJOR)(
  'the tests, and the programs that they start, run on the Node that CI names',
  () => {
    // Most tests start `process.execPath`; scripts and the command's first line take `node` from PATH.
    const versions = [process.execPath, 'node'].map((node) =>
      execFileSync(node, ['--print', 'process.versions.node'], { env: cleanEnvironment(), encoding: 'utf8' }),
    );
    const majors = [process.versions.node, ...versions].map((version) => version.split('.')[0]);
    expect(majors).toEqual(Array(3).fill(process.env.TEST_NODE_MAJOR));
  },
);
