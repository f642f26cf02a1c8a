import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { beneath, encodingOf, neverSendMatcher, pathMatcher } from '../../src/config/globs.ts';
import { loadSettings, readLayers } from '../../src/config/load.ts';
import { forProject, operatorSettings, settingsAt, warningsAbout } from '../../src/config/resolve.ts';
import { folderSnapshot } from '../../src/git/folder-snapshot.ts';
import { siblingUrl } from '../../src/git/shared-settings.ts';
import { scratchFolder } from '../support/scratch.ts';

type Files = Record<string, string | Buffer>;

function folderOf(files: Files): string {
  const folder = scratchFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

const treeOf = (files: Files) => folderSnapshot(folderOf(files), async () => Object.keys(files), 1000);

function operatorLayers(operator: string, { beside = {}, env = {}, flags = {} } = {}) {
  const cwd = folderOf({ 'etc/operator.yml': operator, ...beside });
  return readLayers({ ...flags, config: 'etc/operator.yml' }, { env, cwd });
}

async function settingsOf(files: Files, { operator = 'allowExtends: acme/*', others = {}, ...reach } = {}) {
  const shared = (project, work) => work(treeOf(others[project]));
  return loadSettings(await operatorLayers(operator), treeOf(files), { shared, ...reach });
}

const noticesOf = ({ notices }) => notices.map(({ kind, detail }) => `${kind}: ${detail}`);

describe('projects', () => {
  test.each([
    ['acme/*', 'ACME/Api', true],
    ['acme/*', 'acme/team/api', false],
    ['acme/**', 'acme/team/api', true],
    ['acme', 'acme/team/api', true],
    ['acme', 'other/acme', false],
    ['acme/api', 'acme/api-docs', false],
    ['"*"', 'acme/team/api', true],
    ['[acme/*, "!acme/api"]', 'acme/api', false],
    ['My Project/*', 'my project/api', true],
  ])('%s on %s is %s', async (match, project, expected) => {
    const layers = await operatorLayers(`projects:\n  - match: ${match}\n    maxCost: 1`);
    expect(operatorSettings(forProject(layers, project)).maxCost).toBe(expected ? 1 : null);
  });

  test.each([
    ['projects: [{ match: "https://git.example/acme/*" }]', 'must be the paths of projects'],
    ['projects: [{ match: acme/api.git }]', 'must be the paths of projects'],
    ['projects: [{ match: "!acme/api" }]', 'only excludes'],
    ['allowExtends: acme/policy:backend.yml', 'must be the paths of projects'],
  ])('%s would match nothing, and is refused', async (operator, message) => {
    await expect(operatorLayers(operator)).rejects.toThrow(message);
  });

  test("entries count in order, their lists add up, and another project's do not linger", async () => {
    const layers = await operatorLayers(`
      model: codex
      neverSend: [a]
      projects:
        - { match: acme/*, model: none, language: ja, neverSend: [b] }
        - { match: acme/api, language: ru, neverSend: [c], link: lib=../lib }`);
    const api = forProject(layers, 'acme/api');
    expect(operatorSettings(api)).toMatchObject({
      model: ['none'],
      language: 'ru',
      neverSend: ['a', 'b', 'c'],
      link: [{ name: 'lib' }],
    });
    expect(operatorSettings(forProject(api, 'other/api'))).toEqual(operatorSettings(layers));
  });

  test('a variable wins over an entry, and the operator is told', async () => {
    const operator = 'projects: [{ match: acme/*, model: none, neverSend: [a] }]';
    const env = { SECONDLOOK_MODEL: 'codex', SECONDLOOK_NEVER_SEND: 'b' };
    const layers = forProject(await operatorLayers(operator, { env }), 'acme/api');
    expect(operatorSettings(layers)).toMatchObject({ model: ['codex'], neverSend: ['a', 'b'] });
    expect(warningsAbout(layers)).toEqual([expect.stringMatching(/^SECONDLOOK_MODEL wins over model .* acme\/\*/)]);
  });

  test.each([
    ['projects:\n  - match: a/*\n    forgeUrl: https://a.test', /:3: "forgeUrl" .* cannot vary by project/],
    ['projects:\n  - match: a/*\n    maxCots: 1', ':3: "maxCots" is not a setting here. Did you mean "maxCost"?'],
    ['projects:\n  - maxCost: 1', ':2: projects.0.match is missing'],
    ['projects:\n  acme/*:\n    maxCost: 1', 'Start each entry with a dash, as in - match: "acme/*"'],
    ['maxDailyCost: 1', 'Put it in an entry of projects'],
    ['locked: [minSeverty]', ':1: locked.0 must name settings, and "minSeverty" is none'],
    ['extends: acme/policy', "Only a repository's file can extend another"],
    ['guidelines: [gone.md]', 'etc/operator.yml names gone.md, which cannot be read'],
    ['lessons: [.env]', 'must name a Markdown file'],
  ])('%j is refused', async (operator, message) => {
    await expect(operatorLayers(operator)).rejects.toThrow(message);
  });

  test("Markdown files are found from the operator's file, and their names tell nothing of the machine", async () => {
    const elsewhere = join(folderOf({ 'style.md': 'Far.' }), 'style.md');
    const operator = `
      guidelines: [rules/all.md, ../style.md, ${elsewhere}]
      projects: [{ match: acme/*, guidelines: [rules/all.md], lessons: [api.md] }]`;
    const beside = { 'etc/rules/all.md': 'All.', 'style.md': 'Near.', 'etc/api.md': '- Api.' };
    const { guidelines, lessons } = operatorSettings(forProject(await operatorLayers(operator, { beside }), 'acme/a'));
    expect(guidelines.map(({ name, text }) => [name, text]).sort()).toEqual([
      ['rules/all.md', 'All.'],
      ['style.md (3)', 'Far.'],
      ['style.md', 'Near.'],
    ]);
    expect(lessons).toMatchObject([{ name: 'api.md', owner: 'company', projects: ['acme/*'] }]);
  });
});

describe('locked and operator-only keys', () => {
  test('get a notice in every file, whatever their value, and the other keys count', async () => {
    const settings = await settingsOf(
      {
        '.secondlook.yml': 'extends: acme/policy\nmodel: command:evil\nminSeverity: nonsense\nmaxComments: 3',
        'a/.secondlook.yml': 'minSeverity: critical\nlocked: []\nignore: ["*"]',
      },
      {
        operator: 'allowExtends: acme/*\nlocked: [minSeverity, ignore]\nminSeverity: info',
        others: { 'acme/policy': { '.secondlook.yml': 'allowExtends: "*"\nignore: [src/]' } },
        paths: ['a/b.js'],
      },
    );
    expect(settings).toMatchObject({ model: [], ignore: [], maxComments: 3, allowExtends: ['acme/*'] });
    expect(settingsAt(settings, 'a/b.js').minSeverity).toBe('info');
    expect(noticesOf(settings)).toEqual([
      'setting-operator-only: allowExtends (acme/policy:.secondlook.yml)',
      'setting-locked: ignore (acme/policy:.secondlook.yml)',
      'setting-operator-only: model (.secondlook.yml)',
      'setting-locked: minSeverity (.secondlook.yml)',
      'setting-locked: minSeverity (a/.secondlook.yml)',
      'setting-operator-only: locked (a/.secondlook.yml)',
      'setting-locked: ignore (a/.secondlook.yml)',
    ]);
  });

  test("an entry's lock holds for its projects alone", async () => {
    const layers = await operatorLayers('projects: [{ match: acme/pay, locked: depth, depth: thorough }]');
    const depthIn = async (project) =>
      (await loadSettings(forProject(layers, project), treeOf({ '.secondlook.yml': 'depth: quick' }))).depth;
    expect([await depthIn('acme/pay'), await depthIn('acme/web')]).toEqual(['thorough', 'quick']);
  });

  test('no file can reopen what another closes', async () => {
    const files = { '.secondlook.yml': 'neverSend: ["!*.pem", keys/]', 'keys/.secondlook.yml': 'neverSend: ["!*"]' };
    const settings = await settingsOf(files, { operator: 'neverSend: ["*.pem", "!keys/a"]', paths: ['keys/a'] });
    expect(['a.pem', 'keys/a', 'a.js'].map(neverSendMatcher(settings.neverSend, []))).toEqual([true, true, false]);
    expect(noticesOf(settings)).toEqual([
      'never-send-negated: .secondlook.yml',
      'never-send-negated: keys/.secondlook.yml',
    ]);
  });
});

describe('extends', () => {
  test('the nearer file wins, lists add up, and a file that is reached twice counts once', async () => {
    const policy = {
      'base.yml': 'depth: quick\nlanguage: ja\nmaxComments: 1\nneverSend: [keys/]\ninstructions: [Base.]',
      'teams/web.yml': 'extends: ../base.yml\nlanguage: ru\nguidelines: [web.md, gone.md]\nchecks: {syntax: false}',
      'teams/web.md': 'Web.',
    };
    const own = 'extends: [acme/policy:teams/web.yml, acme/policy:base.yml]\nmaxComments: 2\nchecks: {syntax: true}';
    const settings = await settingsOf({ '.secondlook.yml': own }, { others: { 'acme/policy': policy } });
    expect(settings).toMatchObject({
      depth: 'quick',
      language: 'ru',
      maxComments: 2,
      checks: { syntax: true },
      neverSend: ['keys/'],
      instructions: [{ text: 'Base.', file: 'acme/policy:base.yml', owner: 'shared' }],
      guidelines: [{ name: 'acme/policy:teams/web.md', owner: 'shared', text: 'Web.' }],
    });
    expect(noticesOf(settings)).toEqual(['guideline-unreadable: acme/policy:teams/gone.md']);
  });

  test.each(['', 'allowExtends: acme/other', 'allowExtends: [acme/*, "!acme/policy"]'])(
    'with %j it is not read, and a notice says so',
    async (operator) => {
      const settings = await settingsOf({ '.secondlook.yml': 'extends: acme/policy\ndepth: quick' }, { operator });
      expect([settings.depth, noticesOf(settings)]).toEqual([
        'quick',
        ['extends-not-allowed: acme/policy (.secondlook.yml)'],
      ]);
    },
  );

  const chain = Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`${n}.yml`, n < 6 ? `extends: ./${n + 1}.yml` : '']));
  const many = Object.fromEntries(Array.from({ length: 21 }, (_, n) => [`many/${n}.yml`, '']));
  const policy = {
    ...chain,
    ...many,
    'many.yml': `extends: [${Object.keys(many).map((path) => `./${path}`)}]`,
    'a.yml': 'extends: ./b.yml',
    'b.yml': 'extends: ACME/Policy:a.yml',
    'wrong.yml': '\nneverSend: {a: b}',
    'huge.yml': '#\n'.repeat(200_000),
  };

  test.each([
    ['acme/policy:a.yml', 'in a circle: .secondlook.yml → acme/policy:a.yml → acme/policy:b.yml → ACME/Policy:a.yml'],
    ['acme/policy:1.yml', 'over 5 files deep'],
    ['acme/policy:many.yml', 'over 20 files in all'],
    ['acme/policy:gone.yml', '.secondlook.yml extends acme/policy:gone.yml, which the default branch of acme/policy'],
    ['acme/policy', 'extends acme/policy:.secondlook.yml, which the default branch'],
    ['acme/policy:../x.yml', 'lacks'],
    ['acme/policy:wrong.yml', 'acme/policy:wrong.yml:2: neverSend'],
    ['acme/policy:huge.yml', 'acme/policy:huge.yml is a link, a folder or over 256 KiB'],
    ['acme/policy@refs/pull/1/head', 'must name no branch, tag or commit'],
    ['acme/policy:a.yml#main', 'must name no branch, tag or commit'],
    ['https://git.example.test/acme/policy', 'not a URL'],
    ['acme/../other/secret', 'must be PROJECT or PROJECT:FILE.yml'],
    ['acme/%2e%2e', 'must be PROJECT or PROJECT:FILE.yml'],
    ['acme/secret.git', 'must be PROJECT or PROJECT:FILE.yml'],
    ['acme/policy/base.yml', 'must be PROJECT or PROJECT:FILE.yml'],
    ['./base.yml', 'names no project'],
  ])('%s is an error', async (name, message) => {
    const settings = settingsOf({ '.secondlook.yml': `extends: "${name}"` }, { others: { 'acme/policy': policy } });
    await expect(settings).rejects.toThrow(message);
  });

  test.each([
    ['https://h.test/git/a/b/c.git', 'a/b/c', 'https://h.test/git/acme/my%20rules.git'],
    ['https://h.test/a/c/', 'a/c', 'https://h.test/acme/my%20rules'],
    ['git@h.test:a/c.git', 'a/c', 'git@h.test:acme/my%20rules.git'],
    ['ssh://git@h.test:7999/a/c.git', 'A/c', 'ssh://git@h.test:7999/acme/my%20rules.git'],
    ['https://h.test/scm/a/c.git', 'A/c', 'https://h.test/scm/acme/my%20rules.git'],
    ['https://h.test/org/My%20A/_git/c', 'My A/c', 'https://h.test/org/acme/_git/my%20rules'],
    ['https://h.test/org/_git/c', 'c/c', 'https://h.test/org/acme/_git/my%20rules'],
    ['git@ssh.dev.azure.com:v3/org/a/c', 'a/c', 'git@ssh.dev.azure.com:v3/org/acme/my%20rules'],
  ])('the neighbour of %s', (url, own, expected) => {
    expect(siblingUrl(url, own, 'acme/my rules')).toBe(expected);
  });
});

describe("a folder's file", () => {
  test.each([
    ['a/', '*.sql', ['a/x.sql', 'a/b/x.sql'], ['x.sql', 'b/a/x.sql']],
    ['a/', '/gen', ['a/gen/x'], ['a/b/gen/x', 'gen/x']],
    ['a/', 'gen/', ['a/gen/x', 'a/b/gen/x'], ['gen/x']],
    ['a/', './src\\gen', ['a/src/gen/x'], ['a/b/src/gen/x']],
    ['a/', '**', ['a/x', 'a/b/x'], ['ab/x']],
    ['a/', '../b', [], ['b', 'b/x']],
    ['a/', 'x\\\\|**', [], ['b/x']],
    ['a/', '{x,../b/x}', ['a/x'], ['b/x']],
    ['app/[id]/(x)/', '*.js', ['app/[id]/(x)/p.js'], ['app/i/(x)/p.js', 'app/[id]/x/p.js']],
    ['!{a,b}/', '*.js', ['!{a,b}/p.js'], ['a/p.js', 'c/p.js']],
    ['**/', '*.js', ['**/p.js'], ['p.js', 'src/p.js']],
  ])('in %s, %s starts from there', (folder, pattern, inside, outside) => {
    expect([...inside, ...outside].filter(pathMatcher([beneath(folder, pattern)]))).toEqual(inside);
  });

  test('holds beneath it, over the folders above and under flags', async () => {
    const files = {
      '.secondlook.yml': 'minConfidence: 70\nignore: ["*.sql"]\nchecks: {syntax: false}',
      'a/.secondlook.yml': 'minConfidence: 60\nminSeverity: major\ndepth: quick\nignore: ["!keep.sql", "!op.sql"]',
      'a/b/.SecondLook.yaml': 'minConfidence: 50\nchecks: {syntax: true}\nencodings: [{paths: "*", encoding: cp932}]',
    };
    const layers = await operatorLayers('ignore: [op.sql]', { flags: { depth: 'thorough' } });
    const settings = await loadSettings(layers, treeOf(files), { paths: ['a/b/c/x'] });
    expect(['x', 'ab/x', 'a/x', 'a/b/c/x'].map((path) => settingsAt(settings, path))).toMatchObject([
      { minConfidence: 70, minSeverity: 'minor' },
      { minConfidence: 70, minSeverity: 'minor' },
      { minConfidence: 60, minSeverity: 'major', checks: { syntax: false }, depth: 'thorough' },
      { minConfidence: 50, minSeverity: 'major', checks: { syntax: true } },
    ]);
    expect(['keep.sql', 'a/keep.sql', 'a/op.sql'].map(pathMatcher(settings.ignore))).toEqual([true, false, true]);
    expect(['a/x', 'a/b/x'].map((path) => encodingOf(settings, path))).toEqual(['utf-8', 'shift_jis']);
  });

  test('is found without listing the tree, and only above the given paths', async () => {
    const tree = treeOf({ 'a/.secondlook.yml': 'ignore: x', 'b/.secondlook.yml': 'ignore: y' });
    const unlisted = { ...tree, paths: () => Promise.reject(new Error('Listed')) };
    const settings = await loadSettings(await operatorLayers(''), unlisted, { paths: ['a/gone/x', '../b/x'] });
    expect(settings.ignore).toEqual(['a/**/x']);
  });

  test("cannot pass the operator's cap, or set what holds for the whole repository", async () => {
    const files = { 'a/.secondlook.yml': 'context: repo\nlanguage: ja\nextends: acme/policy\ntrustedUsers: [me]' };
    const settings = await settingsOf(files, { operator: 'maxContext: diff', paths: ['a/x'] });
    expect([settingsAt(settings, 'a/x').context, settings.language, settings.trustedUsers]).toEqual(['diff', 'en', []]);
    expect(noticesOf(settings)).toEqual([
      'setting-root-only: language (a/.secondlook.yml)',
      'setting-root-only: extends (a/.secondlook.yml)',
      'setting-root-only: trustedUsers (a/.secondlook.yml)',
      'context-capped: maxContext: diff',
    ]);
  });

  test.each([
    ['a/', 'depth: [', ['settings-invalid'], []],
    ['a/', `ignore: ${'x'.repeat(2001)}`, ['settings-invalid'], []],
    ['a/', '# neverSend: x\ndeep: 1', ['settings-invalid'], []],
    ['a/', 'never-send: [keys/]', ['settings-invalid', 'folder-closed'], ['a/**']],
    ['a/', Buffer.from('\uFEFFneverSend: x', 'utf16le'), ['settings-invalid', 'folder-closed'], ['a/**']],
    ['test/fixtures/', 'depth: [', ['settings-third-party'], []],
    ['vendor/lib/', 'ignore: ["*"]\nneverSend: [/key]', ['settings-third-party'], ['vendor/lib/key']],
  ])('in %s with a mistake or a stranger behind it stops nothing (%#)', async (folder, text, kinds, neverSend) => {
    const settings = await settingsOf({ [`${folder}.secondlook.yml`]: text }, { paths: [`${folder}x`] });
    expect(settings).toMatchObject({ ignore: [], neverSend, notices: kinds.map((kind) => ({ kind })) });
  });

  test('that cannot be read is closed even far from the change, as it may close paths', async () => {
    const files = { 'a/.secondlook.yml': `neverSend: x\n${'#\n'.repeat(200_000)}`, 'b/.secondlook.yml': 'depth: [' };
    expect(noticesOf(await settingsOf(files, { guardsEverywhere: true }))).toEqual([
      'settings-invalid: a/.secondlook.yml',
      'folder-closed: a/',
    ]);
  });

  test.each(['neverSend: [a/b/keys/]', 'neverSend: /a/b/keys', 'nevesend: keys/', 'neverSent: keys/'])(
    'closes what "%s" was meant to',
    async (text) => {
      const { neverSend } = await settingsOf({ 'a/b/.secondlook.yml': text }, { guardsEverywhere: true });
      expect(['a/b/keys/k', 'a/keys/k'].map(neverSendMatcher(neverSend, []))).toEqual([true, false]);
    },
  );

  test.each([
    ['neverSend: b\\keys\\*', 'a/b/keys/k'],
    ['neverSend: b\\ключи\\k', 'a/b/ключи/k'],
    [Buffer.from('neverSend: k', 'utf16le'), 'a/k'],
  ])('as Windows users write it closes its paths (%#)', async (text, path) => {
    const { neverSend } = await settingsOf({ 'a/.secondlook.yml': text }, { paths: [path] });
    expect(neverSendMatcher(neverSend, [])(path)).toBe(true);
  });

  test('names Markdown files for its own folder, which neverSend and maxContext can hold back', async () => {
    const files = { 'a/.secondlook.yml': 'guidelines: [s.md, /docs/t.md]', 'a/s.md': 'S.', 'docs/t.md': 'T.' };
    const read = async (operator) => (await settingsOf(files, { operator, paths: ['a/x'] })).guidelines;
    expect(await read('neverSend: docs/')).toEqual([{ name: 'a/s.md', owner: 'folder', folder: 'a/', text: 'S.' }]);
    expect([(await read('')).length, await read('maxContext: files')]).toEqual([2, []]);
  });
});
