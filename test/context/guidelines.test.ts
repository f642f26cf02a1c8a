import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { guidelineAt, isRulesFile } from '../../src/context/rules/rules-files.ts';
import { frontMatterOf } from '../../src/context/rules/rules-syntax.ts';
import { contextOn, numbered, openChange, TOKEN, withParts } from './open-context.ts';

const change = await openChange(
  {
    'AGENTS.md': `\uFEFFSee @docs/style.md, not \`@docs/span.md\`, a@docs/mail.md or @../out.md.\r\n\r\n\`\`\`\r\n@docs/fence.md\r\n\`\`\`\r\n${TOKEN}\r\n`,
    'docs/style.md': 'Money is in cents. @../AGENTS.md and @deep_er.md.\n',
    'docs/deep_er.md': 'Dates are UTC. @style.md\n',
    'docs/span.md': 'span',
    'docs/mail.md': 'mail',
    'docs/fence.md': 'fence',
    'api/REVIEW.md': 'Validate input.\n',
    'api/CLAUDE.md': 'Validate input.\n',
    'web/REVIEW.md': 'Validate input.\n',
    'apiary/CLAUDE.md': 'Bees.\n',
    'big/CLAUDE.md': numbered(5000, (n) => `Rule number ${n}.`),
    '.github/copilot-instructions.md': 'No globals.\n',
    '.cursor/rules/sql.mdc': '---\nglobs: *.sql\nalwaysApply: false\n---\nUse indexes.\n',
    '.cursor/rules/manual.mdc': '---\ndescription: Releases\nglobs:\n---\nTag it.\n',
    'web/.cursor/rules/ui/react.mdc': '---\nglobs: src/*.tsx\n---\nUse hooks.\n',
    '.secondlook/lessons.md': '- Everywhere.\n\n## `api/**`\n\n- Retries are deliberate.\n',
  },
  { 'a.txt': 'a\n' },
  (repository) => {
    symlinkSync('AGENTS.md', join(repository.path, 'CLAUDE.md'));
    repository.commit({});
  },
);
afterAll(change.close);
const AT_ROOT = ['AGENTS.md', '.github/copilot-instructions.md', 'docs/style.md', 'docs/deep_er.md'];
const OUTSIDE = { kind: 'guideline-unreadable', detail: 'AGENTS.md: @../out.md' };
const pathsFor = async (paths, settings = {}) =>
  (await change.context(settings).guidelines(paths)).map(({ path }) => path);
const beyondRoot = async (...paths) => (await pathsFor(paths)).filter((path) => !AT_ROOT.includes(path));

test('imports are followed once each, but not from code or out of the repository', async () => {
  expect(await pathsFor(['a.txt'])).toEqual(AT_ROOT);
});

test('guidelines are masked', async () => {
  const [{ text }] = await change.context().guidelines(['a.txt']);
  expect(text).toMatch(/^See .*\[masked-secret-1\]$/s);
});

test('a file applies only beneath its folder, and identical ones are sent once', async () => {
  expect(await beyondRoot('api/v1/a.js', 'web/b.js')).toEqual(['api/REVIEW.md']);
  const [guideline] = await change.context().guidelines(['api/v1/a.js', 'web/b.js']);
  expect(guideline.scope).toBe('api/; web/');
  expect(['api/x', 'web/x', 'apiary/x', 'x'].map(guideline.appliesTo)).toEqual([true, true, false, false]);
});

test('a Cursor rule applies to its globs, from its own folder', async () => {
  expect(await beyondRoot('db/a.sql')).toEqual(['.cursor/rules/sql.mdc']);
  expect(await beyondRoot('web/src/a.tsx')).toContain('web/.cursor/rules/ui/react.mdc');
  expect(await beyondRoot('src/a.tsx')).toEqual([]);
});

test.each([
  ['globs: *.ts,src/**/*.{js,jsx}', ['*.ts', 'src/**/*.{js,jsx}']],
  ['globs: ["*.ts", \'*.js\'] # both', ['*.ts', '*.js']],
  ['globs:\n  - "*.ts"\n  - docs/**\nalwaysApply: false', ['*.ts', 'docs/**']],
  ['globs: *.ts\nalwaysApply: True', ['**']],
  ['globs: \nalwaysApply: false', []],
  ['globs: null', []],
  ['globs: {a,b/{c,d}}/**,e', ['{a,b/{c,d}}/**', 'e']],
  ['Globs :\u00a0“*.ts, *.js”', ['*.ts', '*.js']],
  ['globs: [\n  "*.ts",\n  "*.{a,b}",\n]\ndescription: x', ['*.ts', '*.{a,b}']],
  ['globs:\n- **/*.ts\n# and\n\n\t- app/[id]/**', ['**/*.ts', 'app/[id]/**']],
  ['globs: >-\n  *.ts,\n  *.js', ['*.ts', '*.js']],
  ['  description: |\n    globs: no\n  "globs": *.ts', ['*.ts']],
])('reads the Cursor front matter %j', (fields, globs) => {
  const { source } = guidelineAt('.cursor/rules/a.mdc');
  expect(source.globs(frontMatterOf(`---\n${fields}\n---\nText`))).toEqual(globs);
});

test('instructions from the settings apply to their paths', async () => {
  const instructions = [
    { paths: ['*.sql'], text: 'No SELECT *.' },
    { paths: ['*.go'], text: 'Wrap errors.' },
  ];
  const guidelines = await change.context({ instructions }).guidelines(['a.sql']);
  expect(guidelines.filter(({ isWholeFile }) => !isWholeFile)).toMatchObject([
    { text: 'No SELECT *.', scope: '*.sql' },
  ]);
});

test('a huge file is cut, with a notice, and pushes out no other', async () => {
  const context = change.context();
  const [big, ...others] = await context.guidelines(['big/a.js']);
  expect(big.text).toMatch(/^Rule number 1\..*\.\n\[cut: /s);
  expect(big.text.length).toBeLessThanOrEqual(32_000);
  expect(others.map(({ path }) => path)).toEqual(AT_ROOT);
  expect(context.notices()).toEqual([OUTSIDE, { kind: 'guidelines-cut', detail: 'big/CLAUDE.md' }]);
});

test("the operator's text has room of its own, and is never cut in silence", async () => {
  const sent = async (length) => {
    const instructions = [
      { paths: ['**'], text: 'o'.repeat(length) },
      { paths: ['**'], text: 'r'.repeat(24_000), file: '.secondlook.yml' },
    ];
    const context = change.context({ instructions });
    const [operator, repository] = await context.guidelines(['big/a.js']);
    const capped = context.notices().filter(({ kind }) => kind === 'context-capped');
    return [operator.path, operator.text.length, repository.text.length, capped.map(({ detail }) => detail)];
  };
  expect(await sent(32_000)).toEqual(['--config', 32_000, 24_000, []]);
  expect(await sent(32_001)).toEqual(['--config', 32_000, 24_000, ['--config']]);
});

test('neverSend holds for guidelines, their imports and lessons', async () => {
  expect(await pathsFor(['a.txt'], { neverSend: ['docs/', '.github'] })).toEqual(['AGENTS.md']);
  expect(await change.context({ neverSend: ['lessons.md'] }).lessons(['a.txt'])).toEqual([]);
});

test('a maxContext below repo keeps rule files in and says so; a lower context alone does not', async () => {
  const capped = change.context({ context: 'files', maxContext: 'files' });
  expect([await capped.guidelines(['a.txt']), await capped.lessons(['a.txt'])]).toEqual([[], []]);
  const heldBack = [...AT_ROOT, '.secondlook/lessons.md'].map((detail) => ({ kind: 'context-capped', detail }));
  expect(capped.notices()).toEqual([OUTSIDE, ...heldBack]);
  expect(await pathsFor(['a.txt'], { context: 'diff' })).toEqual(AT_ROOT);
});

test('rules never come from the head of the change', async () => {
  const context = contextOn(withParts(change.source, { rules: null }));
  expect([await context.guidelines(['a.txt']), await context.lessons(['a.txt'])]).toEqual([[], []]);
});

test('lessons apply to their paths', async () => {
  const textsFor = async (path) => (await change.context().lessons([path])).map(({ text }) => text);
  expect(await textsFor('api/a.js')).toEqual(['Everywhere.', 'Retries are deliberate.']);
  expect(await textsFor('web/a.js')).toEqual(['Everywhere.']);
});

test('knows the files that steer a review', () => {
  const rules = [
    '.secondlook.yml',
    'a/.secondlook.yml',
    'a/b/CLAUDE.md',
    'REVIEW.md',
    'a/.cursor/rules/x.mdc',
    '.secondlook/lessons.md',
    'a/.gitattributes',
    '.github/instructions/a.instructions.md',
  ];
  expect([...rules, 'README.md', 'NOT-AGENTS.md', 'a/not.secondlook.yml'].filter(isRulesFile)).toEqual(rules);
});
