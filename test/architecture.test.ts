import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { transformSync } from 'esbuild';
import { describe, expect, test } from 'vitest';

const ROWS = [
  ['cli'],
  ['service', 'eval', 'mcp'],
  ['app'],
  ['memory', 'stats', 'learn', 'ci'],
  ['pull-request', 'render'],
  ['review', 'report'],
  ['context', 'checks'],
  ['forges', 'engines'],
  ['run'],
  ['git', 'syntax', 'secrets', 'config', 'http', 'process'],
  ['i18n'],
  ['core'],
];

const rowOf = (folder: string) => ROWS.findIndex((row) => row.includes(folder));
const folderOf = (path: string) => path.split('/')[0];

interface Source {
  readonly path: string;
  readonly text: string;
}

function codeIn(folder: string): Source[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((path) => path.replaceAll('\\', '/'))
    .filter((path) => /\.(ts|mjs)$/.test(path) && !path.includes('/fixtures/'))
    .map((path) => ({ path, text: readFileSync(`${folder}/${path}`, 'utf8') }));
}

/** The project's own files that a file imports: for values, for types or through `import()`. */
function importsOf({ path, text }: Source): string[] {
  const specifiers = text.matchAll(/\b(?:from|import\(?)\s*'(\.[^']+\.ts)'/g);
  return [...specifiers].map(([, target]) => posix.join(posix.dirname(path), target));
}

/** The nodes that can reach themselves along the edges. */
function inCycles(edges: ReadonlyArray<{ from: string; to: string }>): string[] {
  const targets = new Map(edges.map(({ from }) => [from, [] as string[]]));
  for (const { from, to } of edges) targets.get(from).push(to);
  return [...targets.keys()].filter((start) => {
    const reached = new Set(targets.get(start));
    for (const node of reached) for (const next of targets.get(node) ?? []) reached.add(next);
    return reached.has(start);
  });
}

const allSources = codeIn('src');
const sources = allSources.filter(({ path }) => path !== 'index.ts');

const imports = sources
  .flatMap((source) =>
    importsOf(source).map((to) => ({ path: source.path, from: folderOf(source.path), to: folderOf(to) })),
  )
  .filter(({ from, to }) => from !== to);

test('every folder has a row', () => {
  expect(sources.filter(({ path }) => rowOf(folderOf(path)) < 0).map(({ path }) => path)).toEqual([]);
});

test('no folder imports from a row above it', () => {
  expect(imports.length).toBeGreaterThan(0);
  expect(imports.filter(({ from, to }) => rowOf(to) < rowOf(from))).toEqual([]);
});

test('folders in one row form no cycle', () => {
  expect(inCycles(imports)).toEqual([]);
});

test('only forges/ and ci/ branch on a forge, and only engines/ on a provider', () => {
  const branching = (names: string, allowed: string[]) =>
    sources
      .filter(({ path }) => !allowed.includes(folderOf(path)))
      .filter(({ text }) => new RegExp(`(?:[=!]== |case )'(?:${names})'`).test(text))
      .map(({ path }) => path);
  expect(branching('gitlab|github|azure|bitbucket|bitbucket-dc|gitea', ['forges', 'ci', 'engines'])).toEqual([]);
  expect(branching('anthropic|openai|google|bedrock|ollama|compatible|claude-code|codex', ['engines'])).toEqual([]);
});

describe('the process environment', () => {
  /** Any use of `process` counts, except to take one named member other than `env`. */
  function readsEnvironment(text: string): boolean {
    if (!text.includes('process')) return false;
    // esbuild tells the global from a word in a string, a comment or a local name.
    const define = { process: 'THE_PROCESS', 'globalThis.process': 'THE_PROCESS', 'global.process': 'THE_PROCESS' };
    const { code } = transformSync(text, { loader: 'ts', define, minifyWhitespace: true });
    return [
      /THE_PROCESS(?!\.(?!env\b)\w)/,
      /(?:from|\()["`](?:node:)?process["`]/,
      /\bprocess\b[^={]*\}=global(?:This)?\b/,
    ].some((idiom) => idiom.test(code));
  }

  test('is read only by the entry points', () => {
    const readers = allSources.filter(({ text }) => readsEnvironment(text)).map(({ path }) => folderOf(path));
    expect(new Set(readers)).toEqual(new Set(['cli', 'index.ts']));
  });

  test.each([
    'use(process.env.HOME);',
    'const { env } = process;',
    'const { env: { HOME } } = process;',
    "use(process['env']);",
    'use(process?.env);',
    'use(process\n  .env);',
    "use(Reflect.get(process, 'env'));",
    'const alias = process; use(alias.env);',
    'use(globalThis.process.env);',
    "use(globalThis['process'].env);",
    'use(global.process.env);',
    'const { process: alias } = globalThis; use(alias.env);',
    "import { env } from 'node:process'; use(env);",
    "import process from 'node:process'; use(process.env);",
    "import * as alias from 'process'; use(alias.env);",
    "export { env } from 'node:process';",
    "const { env } = await import('node:process');",
    "const { env } = createRequire(import.meta.url)('node:process');",
  ])('is seen to be read by %j', (text) => expect(readsEnvironment(text)).toBe(true));

  test.each([
    "use(process.platform === 'win32');",
    '// Unlike process.env, this is passed in.\nuse(run.env);',
    "use('this process', ['clean', 'process']);",
    'function stop(process) { use(process.env); }',
    "import { runProcess } from '../process/run-process.ts'; runProcess();",
  ])('is not read by %j', (text) => expect(readsEnvironment(text)).toBe(false));
});

describe('files of over 500 lines', () => {
  const tooLong = (files: Source[]) =>
    files.filter(({ text }) => text.trimEnd().split('\n').length > 500).map(({ path }) => path);

  test.each(['src', 'test', 'bench', 'scripts'])('%s/ has none', (folder) => {
    expect(tooLong(codeIn(folder))).toEqual([]);
  });

  test('are found', () => {
    const fileOf = (lines: number) => ({ path: `${lines}.ts`, text: 'work();\n'.repeat(lines) });
    expect(tooLong([fileOf(500), fileOf(501)])).toEqual(['501.ts']);
  });
});

describe('import cycles between files', () => {
  const filesInCycles = (files: Source[]) =>
    inCycles(files.flatMap((file) => importsOf(file).map((to) => ({ from: file.path, to }))));

  test('src/ has none', () => {
    expect(filesInCycles(allSources)).toEqual([]);
  });

  test.each([
    "import { a } from '../a.ts';",
    "import {\n  a,\n} from '../a.ts';",
    "import type { A } from '../a.ts';",
    "import '../a.ts';",
    "export { a } from '../a.ts';",
    "const load = () => import('../a.ts');",
    "const load = () =>\n  import(\n    '../a.ts'\n  );",
    "type A = typeof import('../a.ts');",
  ])('one that is closed by %j is found', (closing) => {
    const files = (last: string) => [
      { path: 'a.ts', text: "import { b } from './deep/b.ts';" },
      { path: 'deep/b.ts', text: "import { c } from './c.ts';" },
      { path: 'deep/c.ts', text: last },
      { path: 'outside.ts', text: "import { a } from './a.ts';\nimport { c } from './deep/c.ts';" },
    ];
    expect(filesInCycles(files(''))).toEqual([]);
    expect(filesInCycles(files(closing))).toEqual(['a.ts', 'deep/b.ts', 'deep/c.ts']);
  });
});
