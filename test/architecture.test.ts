import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

const ROWS = [
  ['cli'],
  ['service', 'eval'],
  ['app'],
  ['stats', 'learn', 'ci'],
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

const sources = readdirSync('src', { recursive: true, encoding: 'utf8' })
  .map((path) => path.replaceAll('\\', '/'))
  .filter((path) => path.endsWith('.ts') && path !== 'index.ts')
  .map((path) => ({ path, text: readFileSync(`src/${path}`, 'utf8') }));

const imports = sources
  .flatMap(({ path, text }) =>
    [...text.matchAll(/(?:from |import\(|import )'(\.[^']+\.ts)'/g)].map(([, target]) => ({
      path,
      from: folderOf(path),
      to: folderOf(posix.join(posix.dirname(path), target)),
    })),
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
  const reachable = (folder: string, seen = new Set<string>()) => {
    for (const { from, to } of imports) if (from === folder && !seen.has(to)) reachable(to, seen.add(to));
    return seen;
  };
  expect(ROWS.flat().filter((folder) => reachable(folder).has(folder))).toEqual([]);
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

test('only the entry points read the process environment', () => {
  const readers = sources.filter(({ text }) => /process\.env\b/.test(text)).map(({ path }) => path);
  expect(readers.filter((path) => folderOf(path) !== 'cli')).toEqual([]);
});
