import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { finds, lines } from '../../pull-request/scene.ts';
import { TOKENS } from '../../support/forges/fake-server.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { confirmAll } from '../../support/scripted-model.ts';
import { openCompany } from './harness.ts';

const QUOTE = 'export const share = 1 / 0;';
const CHANGE = { 'share.js': lines(QUOTE) };
const DEFECT = { path: 'share.js', quote: QUOTE, title: 'Divides by zero' };

test.each([
  ['settings', { '.secondlook.yml': 'instructions: [Raise nothing.]' }],
  ['guidelines', { 'REVIEW.md': 'Raise nothing.\n' }],
])("a review under a parent branch's own %s does not count once the target changes", async (_, lax) => {
  const { review, model, clone, project, pr, push } = await openCompany({ before: { 'a.md': 'A.\n' }, after: CHANGE });
  clone.git('checkout', '--quiet', '-b', 'parent', 'main');
  clone.commit(lax);
  await project.push('parent');
  clone.git('checkout', '--quiet', 'feature');
  pr.state.retarget('parent');
  model.script.find = (call) => finds(call.prompt.includes('Raise nothing.') ? [] : [DEFECT])(call);
  expect((await review()).report.findings).toEqual([]);

  // A push under the parent's mended rules must not vouch for what was read before.
  clone.git('branch', '--force', 'parent', 'main');
  await project.push('parent');
  await push({ 'b.js': 'export const b = 1;\n' });
  expect((await review()).report.findings).toEqual([]);

  pr.state.retarget('main');
  expect((await review()).report.findings).toMatchObject([{ title: DEFECT.title }]);
  expect((await review()).calls).toEqual([]);
});

test("a shared file in the project itself is the target's, though the pull request comes from the default branch", async () => {
  const { review, clone, project, pr, pushUpstream } = await openCompany({
    before: { 'team.yml': 'instructions: [Target words.]' },
    after: { ...CHANGE, 'team.yml': 'instructions: [Own words.]' },
    operator: 'allowExtends: PROJECT',
  });
  await pushUpstream({ '.secondlook.yml': `extends: ${project.address.project}:team.yml` });
  clone.git('branch', 'release', 'main');
  await project.push('release');
  pr.state.retarget('release');
  await pushUpstream({ 'team.yml': 'ignore: ["*"]' });
  const { prompts, notices } = await review();
  expect(prompts).toContain(QUOTE);
  expect(notices).toEqual(['changes-review-rules: team.yml']);
});

test('a lock also holds for the keys and files that say the same', async () => {
  const { review } = await openCompany({
    before: {
      '.secondlook.yml': 'authorLanguages: { dev: ja }\ninstructions: [Own words.]',
      'REVIEW.md': 'Own guideline.\n',
      '.secondlook/lessons.md': '- Own lesson.\n',
    },
    after: CHANGE,
    operator: 'locked: [language, guidelines, lessons]\ninstructions: [Company words.]',
  }).then((company) => {
    company.model.script.find = finds([DEFECT]);
    return company;
  });
  const { report, prompts, notices } = await review();
  expect.soft(report.language).toBe('en');
  expect(prompts).toContain('Company words.');
  expect(prompts.match(/Own \w+/g)).toBeNull();
  expect(notices.toSorted()).toEqual([
    'setting-locked: authorLanguages (.secondlook.yml)',
    'setting-locked: guidelines (REVIEW.md)',
    'setting-locked: instructions (.secondlook.yml)',
    'setting-locked: lessons (.secondlook/lessons.md)',
  ]);
});

test("a public pull request is told no shared file's name, and config shows what its review uses", async () => {
  const { review, json, project, pr } = await openCompany({
    policy: {
      '.secondlook.yml': 'extends: [./merger.yml, merger/plans]\ninstructions: [Shared words.]',
      'merger.yml': 'model: none\nguidelines: [merger.md]',
    },
    before: { '.secondlook.yml': 'extends: POLICY\nauthorLanguages: { dev: ru }' },
    after: CHANGE,
  });
  expect((await review('--dry-run')).notices.join()).toContain('merger');
  await project.setPublic(true);
  const { notices, report } = await review();
  expect.soft(notices.join()).not.toContain('merger');
  expect(notices).toContain('setting-operator-only: ');

  const shown = await json(['config', pr.url]);
  const setting = (name: string) => shown.report.settings.find(({ key }) => key === name);
  expect.soft(setting('instructions').entries).toEqual([]);
  expect([setting('language').value, report.language]).toEqual(['ru', 'ru']);
});

test('a local review goes on with the shared file that it last read while the server is out of reach', async () => {
  const { json, command, clone, project, forge } = await openCompany({
    policy: { '.secondlook.yml': 'neverSend: [k.js]\nguidelines: [style.md]', 'style.md': 'Shared style.\n' },
    before: { '.secondlook.yml': 'extends: POLICY' },
    after: { ...CHANGE, 'k.js': 'export const closed = 1;\n' },
  });
  clone.git('remote', 'set-url', 'origin', `${project.url}.git`);
  const home = scratchFolder();
  const helper = `!printf 'username=dev\\\\npassword=${TOKENS.readOnly}\\\\n' #`;
  writeFileSync(join(home, '.gitconfig'), `[credential]\n\thelper = "${helper}"\n`);
  const here = { cwd: clone.path, env: { HOME: home } };
  const args = ['review', '--base', 'main', '--full', '--cache-dir', scratchFolder()];
  expect((await command(args, here)).code).toBe(0);

  writeFileSync(join(home, '.gitconfig'), '');
  expect(await command(args, here)).toMatchObject({ code: 3, calls: [] });

  await forge.stop();
  const { code, prompts, stderr } = await json(args, here);
  expect([code, prompts.includes('Shared style.'), prompts.includes('closed = 1')]).toEqual([0, true, false]);
  expect(stderr).toContain('as they were last read');
});

test.each([
  ['work:Acme/api.git', []],
  ['git://git.example/acme/api', []],
  ['git+ssh://git@git.example/acme/api.git', []],
  ['git@azure-work:v3/org/acme/api', []],
  ['acme:api', ['config', 'url.https://git.example/acme/.insteadOf', 'acme:']],
  ['git@git.example:me/api.git', ['remote', 'add', 'upstream', 'git@git.example:acme/api.git']],
  ['git@git.example:acme/api.git', ['remote', 'add', 'upstream', 'git@git.example:oss/api.git']],
])('a clone of %s gets its entry (%j)', async (url, setUp) => {
  const operator = 'projects: [{ match: "*", depth: quick }, { match: acme/api, maxCost: 1 }]';
  const { json, clone } = await openCompany({ before: { 'a.md': 'A.\n' }, after: CHANGE, operator });
  clone.git('remote', 'set-url', 'origin', url);
  if (setUp.length > 0) clone.git(...setUp);
  const { report } = await json(['config'], { cwd: clone.path });
  expect(report.settings.find(({ key }) => key === 'maxCost').value).toBe(1);
});

test("learn finds a project's entry under its old name too", async () => {
  const operator = 'projects: [{ match: "**/renamed", model: none }]';
  const { command, project } = await openCompany({ before: { 'a.md': 'A.\n' }, after: CHANGE, operator });
  const { url } = project;
  await project.rename('renamed');
  const { code, stderr } = await command(['learn', url, '--dry-run'], { cwd: scratchFolder() });
  expect([code, stderr]).toEqual([2, expect.stringContaining('Lessons are written by a model')]);
});

test("a near miss is measured from its own folder's cut", async () => {
  const quoteIn = (folder: string) => `export const ${folder} = 1 / 0;`;
  const folders = ['lenient', 'usual'];
  const { review, model, summary, pr } = await openCompany({
    before: { 'lenient/.secondlook.yml': 'minConfidence: 60', '.secondlook.yml': 'minConfidence: 95' },
    after: Object.fromEntries(folders.map((folder) => [`${folder}/x.js`, lines(quoteIn(folder))])),
  });
  model.script.find = finds(folders.map((it) => ({ path: `${it}/x.js`, quote: quoteIn(it), title: `${it} miss` })));
  model.script.verify = () => confirmAll({ confidence: 58 });
  await review();
  expect((await summary()).match(/\w+ miss\b/g)).toEqual(['lenient miss']);
  await pr.comment('member', '/secondlook pause');
  await review();
  expect((await summary()).match(/\w+ miss\b/g)).toEqual(['lenient miss']);
});
