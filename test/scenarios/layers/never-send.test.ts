import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { finds, followUp, lines } from '../../pull-request/scene.ts';
import { leaks } from '../trust/harness.ts';
import { openCompany } from './harness.ts';

const KEYS = { 'keys/.secondlook.yml': 'neverSend: ["*.js"]', 'keys/k.js': 'export const closed = 1;\n' };
const OPEN = { 'share.js': 'export const share = 1;\n' };

test('a file that a push takes out of the pull request stays closed under maxContext', async () => {
  const { review, push } = await openCompany({
    before: KEYS,
    after: { ...OPEN, 'keys/k.js': 'export const closed = 2;\n' },
    operator: 'maxContext: files',
  });
  await review();
  await push({ ...KEYS, 'share.js': 'export const share = 2;\n' });
  const { prompts } = await review();
  expect(prompts).toContain('share = 2');
  expect(prompts).not.toContain('closed =');
});

test('a local review keeps a folder closed whose settings are committed but not on disk', async () => {
  const { json, clone } = await openCompany({ before: { 'README.md': 'A.\n' }, after: { ...OPEN, ...KEYS } });
  const promptsOf = async (...flags: string[]) =>
    (await json(['review', '--full', '--no-guide', ...flags], { cwd: clone.path })).prompts;

  clone.git('checkout', '--quiet', 'main');
  const otherBranch = await promptsOf('--base', 'main', '--head', 'feature');
  clone.git('checkout', '--quiet', 'feature');
  clone.commit({ 'share.js': 'export const share = 2;\n', 'keys/k.js': null, 'keys/.secondlook.yml': null });
  const deleted = await promptsOf('--base', 'feature~');
  for (const prompts of [otherBranch, deleted]) {
    expect.soft(prompts).toContain('share = 1');
    expect.soft(prompts).not.toContain('closed = 1');
  }
});

test("a linked repository's own neverSend holds for look-ups in it", async () => {
  const { review, model, policy } = await openCompany({
    policy: {
      '.secondlook.yml': 'neverSend: [/top.js]',
      'top.js': 'export const closed = 0; // needle\n',
      'keys/.secondlook.yml': 'neverSend: [k.js]',
      'keys/k.js': 'export const closed = 1; // needle\n',
      'k.js': 'export const open = 1; // needle\n',
    },
    before: { 'README.md': 'A.\n' },
    after: OPEN,
  });
  const reads = ['top.js', 'keys/k.js', 'k.js'].map((path) => ({ kind: 'read', path: `@lib/${path}` }));
  model.script.find = leaks([...reads, { kind: 'search', text: 'needle', path: '@lib' }]);
  const { prompts } = await review('--link', `lib=${policy.url}.git`);
  expect(prompts).toContain('open = 1');
  expect(prompts).not.toContain('closed =');
});

test('a folder whose settings are a symbolic link is closed, near the change or far from it', async () => {
  const { review, model, clone, project, push } = await openCompany({
    before: { ...KEYS, 'near/k.js': 'export const closed = 2;\n', 'far/k.js': 'export const closed = 3;\n' },
    after: { ...OPEN, 'near/k.js': 'export const closed = 4;\n' },
  });
  clone.git('checkout', '--quiet', 'main');
  for (const folder of ['near', 'far'])
    symlinkSync('../keys/.secondlook.yml', join(clone.path, folder, '.secondlook.yml'));
  clone.git('add', '.');
  clone.git('commit', '--quiet', '-m', 'Links');
  await project.push('main');
  clone.git('checkout', '--quiet', 'feature');
  await push();
  model.script.find = leaks([{ kind: 'read', path: 'far/k.js' }]);
  const { prompts, notices } = await review();
  expect(prompts).not.toContain('closed =');
  expect(notices).toEqual(expect.arrayContaining(['folder-closed: near/', 'folder-closed: far/']));
});

/** A finding in each of four files, to which a member has replied. The settings that close three come afterwards. */
async function openThreads(operator: string, reply: object) {
  const names = ['root', 'shared', 'folder', 'open'];
  const quoteOf = (name: string) => `export const ${name}Text = 1 / 0;`;
  const company = await openCompany({
    policy: { '.secondlook.yml': 'neverSend: [shared/]' },
    before: { 'README.md': 'A.\n' },
    after: Object.fromEntries(names.map((name) => [`${name}/x.js`, lines(quoteOf(name))])),
    operator: `allowExtends: POLICY\n${operator}`,
  });
  const { model, run, pr, thread, pushUpstream, policy } = company;
  model.script.find = finds(
    names.map((name) => ({ path: `${name}/x.js`, quote: quoteOf(name), title: `${name}Title` })),
  );
  await run();
  for (const name of names) await pr.reply('member', (await thread(`${name}Title`)).id, 'Is that so?');
  model.script['follow-up'] = () => reply;
  await run();
  await pushUpstream({
    '.secondlook.yml': `extends: ${policy.address.project}\nneverSend: [root/]\nlessons: [notes/l.md]`,
    'folder/.secondlook.yml': 'neverSend: [x.js]',
    'notes/.secondlook.yml': 'neverSend: [l.md]',
    'notes/l.md': '- A closed lesson.\n',
  });
  model.script.other = () => ({ verdict: 'true-positive', cause: null });
  return company;
}

test("stats --classify obeys every layer's neverSend", async () => {
  const { command, project } = await openThreads('', followUp('still-open', 'It is.'));
  const { prompts, code } = await command(['stats', project.url, '--classify']);
  expect([code, [...new Set(prompts.match(/\w+Title/g))]]).toEqual([0, ['openTitle']]);
});

test('stats --classify sends nothing of a project whose entry names another model', async () => {
  const operator = 'projects: [{ match: PROJECT, model: none }]';
  const { command, project } = await openThreads(operator, followUp('still-open', 'It is.'));
  const { calls, stdout, stderr } = await command(['stats', project.url, '--classify']);
  expect(calls).toEqual([]);
  expect(stdout + stderr).toContain('another model');
});

test('learn and config know what a far folder closes, as a review does', async () => {
  const { command, json, project, config } = await openThreads('', followUp('withdrawn', 'No.', { cause: 'other' }));
  const { prompts } = await command(['learn', project.url, '--dry-run'], { cwd: join(config, '..') });
  expect([...new Set(prompts.match(/\w+Title/g))]).toEqual(['openTitle']);
  expect.soft(prompts).not.toContain('A closed lesson');
  const { report } = await json(['config', project.url]);
  expect(report.settings.find(({ key }) => key === 'lessons').entries).toEqual([]);
});
