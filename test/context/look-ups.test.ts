import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { estimateTokens } from '../../src/core/text.ts';
import { scratchFolder } from '../support/scratch.ts';
import { SAMPLES } from '../syntax/samples.ts';
import { contextOn, numbered, openChange, recorded, TOKEN, withParts } from './open-context.ts';

const outside = join(scratchFolder(), 'outside.txt');
writeFileSync(outside, 'not for the model\n');

const change = await openChange(
  {
    ...Object.fromEntries(Object.entries(SAMPLES).map(([name, text]) => [`samples/${name}`, text])),
    ...Object.fromEntries(Array.from({ length: 160 }, (_, n) => [`src/a/${n}.js`, 'common();\n'])),
    '.gitattributes': 'api/** linguist-generated\n',
    'api/client.js': numbered(100, () => 'needle();'),
    'package-lock.json': numbered(6000, () => '"needle": "common",'),
    'src/app.js': 'start();\n',
    'src/use.js': 'needle(1);\n',
    'src/cut.txt': numbered(40),
    'src/gone.txt': 'first\nsecond\n',
    'src/config.js': `export const github = '${TOKEN}';\n`,
    'src/café/文件.go': 'package a // rarely\n',
    'src/long.txt': numbered(1000),
    'src/wide.txt': `${'ab '.repeat(100)}farRight\n`,
    'src/price.zig': 'const a = discount(1);\nfn discount(n: u8) u8 {\n    return n;\n}\nconst b = 2;\n',
    'src/z/popular.js': 'export function common() {}\n',
    'private/plan.js': 'export function takeover() { needle(); }\n',
    'private/moved.js': numbered(9, (n) => `confidential(${n});`),
    'logo.png': Uint8Array.from([0x89, 0, 1, 2]),
  },
  {
    'src/app.js': 'start(1);\n',
    'src/cut.txt': numbered(40).replace('step(3);\n', '').replace('step(30);\n', ''),
    'src/gone.txt': null,
    'private/moved.js': null,
    'src/moved.js': numbered(10, (n) => `confidential(${n});`),
  },
  (repository) => {
    symlinkSync(outside, join(repository.path, 'link.txt'));
    repository.commit({});
  },
);
afterAll(change.close);
const context = change.context();

describe('read', () => {
  test('gives the lines asked for, numbered', async () => {
    expect(await context.ask({ kind: 'read', path: './src/long.txt', startLine: 999, endLine: 5000 })).toBe(
      '## read "./src/long.txt" lines 999-5000\nThe file has 1000 lines.\n999  step(999);\n1000  step(1000);',
    );
  });

  test.each([
    ['src/app.js', 1, 'The file has 1 lines.\nold 1 -start();\n1 +start(1);'],
    ['src/cut.txt', 28, 'The file has 38 lines.\n28  step(29);\nold 30 -step(30);\n29  step(31);'],
    ['src/cut.txt', 15, 'The file has 38 lines.\n15  step(16);\n16  step(17);'],
    ['src/gone.txt', 2, 'The file is deleted. It had 2 lines.\nold 2 -second'],
  ])('shows what the change did to %s from line %i', async (path, startLine, expected) => {
    const answer = await context.ask({ kind: 'read', path, startLine, endLine: startLine + 1 });
    expect(answer.slice(answer.indexOf('\n') + 1)).toBe(expected);
  });

  test('gives a long file whole when there is room', async () => {
    expect(await context.ask({ kind: 'read', path: 'src/long.txt' })).toMatch(/\n1000 {2}step\(1000\);$/);
  });

  test.each([
    ['../outside.txt', 'stays inside'],
    ['src/../../outside.txt', 'stays inside'],
    [outside, 'stays inside'],
    ['link.txt', 'Cannot be read'],
    ['.git/config', 'Cannot be read'],
    ['logo.png', 'Cannot be read'],
    ['src', 'use `list`'],
    ['lib/use.ts', 'Similar paths: src/use.js'],
    [null, 'needs a `path`'],
  ])('explains why it cannot read %s', async (path, explanation) => {
    expect(await context.ask({ kind: 'read', path })).toContain(explanation);
  });
});

test('list gives the files and folders of one level', async () => {
  expect(await context.ask({ kind: 'list', path: 'src/z/' })).toBe('## list "src/z/"\npopular.js');
  expect(await context.ask({ kind: 'list', path: '.' })).toContain('\nprivate/\nsamples/\nsrc/');
  expect(await context.ask({ kind: 'list', path: 'sr' })).toContain('Not a folder');
});

describe('search', () => {
  test('gives a path that can be read', async () => {
    expect(await context.ask({ kind: 'search', query: 'rarely' })).toContain(
      'src/café/文件.go\n1  package a // rarely',
    );
  });

  test('shows the match at the end of a long line', async () => {
    expect(await context.ask({ kind: 'search', query: 'farRight' })).toMatch(
      /\n1 {2}\[line cut: 250 earlier characters\][ab ]{50}farRight$/,
    );
  });

  test('generated and lock files do not drown the source', async () => {
    const answer = await context.ask({ kind: 'search', query: 'needle' });
    expect(answer).toMatch(/^## search "needle"\nsrc\/use.js\n1 {2}needle\(1\);/);
    expect(answer).toContain('api/client.js (the first 2 of 100 matches)');
  });

  test('a common term does not hide a rare one asked with it', async () => {
    const answer = await context.ask({ kind: 'search', query: 'common' }, { kind: 'search', query: 'rarely' });
    expect(answer).toMatch(/package a \/\/ rarely$/);
  });

  test('a right guess at a secret gets the same answer as a wrong one', async () => {
    const answerTo = async (query) =>
      (await context.ask({ kind: 'search', query }, { kind: 'definition', query })).replaceAll(query, '');
    expect(await answerTo(TOKEN)).toBe(await answerTo(TOKEN.replace('aB3', 'xxx')));
    expect(await answerTo(TOKEN.slice(0, 8))).toBe(await answerTo('ghp_xxxx'));
    expect(await context.ask({ kind: 'search', query: 'github' })).toContain("github = '[masked-secret-1]'");
  });

  test('says when it was partial', async () => {
    const { head } = change.source;
    const search = async (query) => ({ ...(await head.search(query)), partial: true });
    const partial = contextOn(withParts(change.source, { head: { search, read: (paths) => head.read(paths) } }));
    expect(await partial.ask({ kind: 'search', query: 'absent' })).toContain('finding nothing proves nothing');
    expect(partial.notices()).toMatchObject([{ kind: 'partial-search' }]);
  });

  test.each([
    [' ', 'needs a `query`'],
    ['a\nb', 'one line'],
    ['needle\\(', 'literal text'],
  ])('explains the query %j', async (query, explanation) => {
    expect(await context.ask({ kind: 'search', query })).toContain(explanation);
  });
});

describe('definition', () => {
  test.each(Object.keys(SAMPLES))('is found in %s with its comment', async (name) => {
    const answer = await context.ask({ kind: 'definition', query: 'Cart.total()', path: `samples/${name}` });
    expect(answer.split('\n').slice(1, 3)).toEqual([`samples/${name}`, `3  ${SAMPLES[name].split('\n')[2]}`]);
  });

  test('is found by its shape in a language with no grammar', async () => {
    expect(await context.ask({ kind: 'definition', query: 'discount' })).toMatch(
      /price.zig\n2 {2}fn discount.*\n3 .*\n4 {2}\}$/,
    );
  });

  test('is found behind more uses than are read', async () => {
    expect(await context.ask({ kind: 'definition', query: 'common' })).toContain('1  export function common() {}');
  });

  test('falls back to where the name occurs', async () => {
    expect(await context.ask({ kind: 'definition', query: 'start' })).toContain('occurs:\nsrc/app.js\n1  start(1);');
  });
});

test('look-ups of one kind share one search or one read', async () => {
  const { source, calls } = recorded(change.source);
  const counted = contextOn(source);
  await counted.ask({ kind: 'read', path: 'src/use.js' }, { kind: 'read', path: 'src/long.txt' });
  await counted.ask({ kind: 'search', query: 'rarely' }, { kind: 'search', query: 'discount' });
  await counted.ask({ kind: 'definition', query: 'total' }, { kind: 'definition', query: 'takeover' });
  expect([calls.search.length, calls.read.length]).toEqual([2, 3]);
});

test('a long result is cut visibly and leaves the short ones whole', async () => {
  const answer = await context.lookUp(
    [
      { kind: 'read', path: 'src/long.txt' },
      { kind: 'read', path: 'src/use.js' },
    ],
    300,
  );
  expect(estimateTokens(answer)).toBeLessThanOrEqual(300);
  expect(answer).toMatch(/\[cut: no room.*1 {2}needle\(1\);/s);
});

describe('neverSend', () => {
  const guarded = change.context({ neverSend: ['private/'] });

  test.each(['private/plan.js', 'src/../private/plan.js', 'private//plan.js', 'private\\plan.js', 'src/moved.js'])(
    'closes %s',
    async (path) => {
      expect(await context.lines(path)).not.toBeNull();
      expect(await guarded.lines(path)).toBeNull();
      expect(await guarded.ask({ kind: 'read', path })).toContain('Cannot be read');
    },
  );

  test('hides files from listings, searches, definitions and hints', async () => {
    const lookups = [
      { kind: 'list' },
      { kind: 'list', path: 'src' },
      { kind: 'search', query: 'onfidentia' },
      { kind: 'definition', query: 'takeover' },
      { kind: 'read', path: 'plan.ts' },
    ];
    for (const lookup of lookups) {
      expect(await context.ask(lookup)).toMatch(/private|moved/);
      expect(await guarded.ask(lookup)).not.toMatch(/private|moved/);
    }
  });

  test('follows a file through its rename', async () => {
    expect(guarded.maySend((await guarded.viewOf('src/moved.js')).file)).toBe(false);
    expect(await guarded.excerptsOf('src/moved.js')).toEqual([]);
  });
});

test.each([
  ['diff', null],
  ['files', ['start(1);']],
])('context %s gives nothing beyond its level', async (level, changedLines) => {
  const capped = change.context({ context: level });
  expect(capped.canLookUp).toBe(false);
  expect(await capped.lookUp([{ kind: 'read', path: 'src/use.js' }], 1000)).not.toContain('needle');
  expect(await capped.lines('src/use.js')).toBeNull();
  expect(await capped.lines('src/app.js')).toEqual(changedLines);
});
