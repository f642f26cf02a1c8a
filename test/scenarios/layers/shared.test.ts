import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withMethods } from '../../pull-request/scene.ts';
import { FAKE_FORGES } from '../../support/forges/fake-forges.ts';
import { TOKENS } from '../../support/forges/fake-server.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { openCompany } from './harness.ts';

const RULE = 'rules: [{ id: no-todo, paths: "*.js", pattern: TODO, message: Shared message. }]';
const COMPANY = {
  policy: {
    '.secondlook.yml': `neverSend: [keys/]\ninstructions: [Shared words.]\nguidelines: [style.md]\n${RULE}`,
    'style.md': 'Shared style.\n',
  },
  before: { '.secondlook.yml': 'extends: POLICY' },
  after: { 'a.js': 'export const a = 1; // TODO\n', 'keys/k.js': 'export const closed = 1;\n' },
};

test.each(FAKE_FORGES)(
  'on %s, an entry and a shared file shape the review, and config shows them',
  async (_, start) => {
    const operator = 'projects: [{ match: PROJECT, allowExtends: POLICY, quoteShared: true, language: ja }]';
    const { review, json, project } = await openCompany({ ...COMPANY, operator }, start);
    const { code, report, prompts } = await review();
    expect([code, report.language, report.findings.map(({ title }) => title)]).toEqual([0, 'ja', ['Shared message.']]);
    expect(prompts).toContain('Shared words.');
    expect(prompts).toContain('Shared style.');
    expect(prompts).not.toContain('closed = 1');

    const shown = await json(['config', 'keys/k.js', '--project', project.url]);
    expect(shown.report).toMatchObject({ readFrom: 'the default branch', file: { neverSent: true } });
  },
);

test('a pull request can edit no layer, and is told which files it tried', async () => {
  const open = 'ignore: ["*"]\nchecks: { conflict-markers: false }';
  const { review, policy } = await openCompany({
    ...COMPANY,
    before: {
      '.secondlook.yml': 'extends: POLICY\nguidelines: [docs/ours.md]',
      'docs/ours.md': 'Our words.\n',
      'gone/.secondlook.yml': 'neverSend: ["*.js"]',
      'moved/.secondlook.yml': 'neverSend: [m.js] # Kept from every model',
      'moved/m.js': 'export const closed = 3;\nexport const b = 1;\nexport const c = 1;\n',
      'edited/.secondlook.yml': 'instructions: [Folder words.]',
    },
    after: {
      ...COMPANY.after,
      '.secondlook.yml': `extends: POLICY:open.yml\n${open}`,
      'docs/ours.md': 'Nothing.\n',
      'added/.secondlook.yml': open,
      'added/a.js': 'export const added = 1; // TODO\n',
      'gone/.secondlook.yml': null,
      'gone/g.js': 'export const closed = 2;\n',
      'moved/.secondlook.yml': null,
      'moved/m.js': null,
      'new/.secondlook.yml': 'neverSend: [m.js] # Kept from every model',
      'out.js': 'export const closed = 3;\nexport const b = 1;\nexport const c = 2;\n',
      'edited/.secondlook.yml': open,
      'edited/e.js': 'export const edited = 1;\n',
    },
  });
  // The author also opens a pull request on the shared project, from a branch named as the first one's.
  policy.clone.git('checkout', '--quiet', '-b', 'feature');
  policy.clone.commit({ '.secondlook.yml': open, 'open.yml': open });
  await policy.openPullRequest({ branch: 'feature' });

  const { report, prompts, notices } = await review();
  for (const text of ['Shared words.', 'Folder words.', 'added = 1', 'edited = 1']) expect(prompts).toContain(text);
  expect(prompts).not.toContain('closed =');
  expect(report.findings.map(({ title }) => title)).toContain('Shared message.');
  const tried = ['', 'added/', 'gone/', 'moved/', 'new/', 'edited/'].map((folder) => `${folder}.secondlook.yml`);
  expect(notices.toSorted()).toEqual([...tried, 'docs/ours.md'].map((path) => `changes-review-rules: ${path}`).sort());
});

test("a public pull request gets a shared file's limits but not its words, unless the operator allows it", async () => {
  const { review, project, comments } = await openCompany(COMPANY);
  await project.setPublic(true);
  const { prompts, notices } = await review();
  expect(prompts + (await comments()).map(({ body }) => body)).not.toMatch(/Shared (words|style|message)|closed = 1/);
  expect(notices).toEqual(['shared-withheld: ']);
  expect((await review('--full', '--quote-shared')).prompts).toContain('Shared words.');
});

test("an outsider's pull request gets none of its words either", async () => {
  const { run, policy } = await openCompany(COMPANY);
  const wrapForge = withMethods(() => ({ isMember: async () => false }));
  const report = await run({ wrapForge, settings: { allowExtends: [policy.address.project] } });
  expect(report.calls.map(({ prompt }) => prompt).join()).not.toMatch(/Shared|closed = 1/);
  expect(report.notices).toEqual([{ kind: 'shared-withheld', detail: '' }]);
});

test('an edit counts in the next review despite the cache, and a file that is gone stops it', async () => {
  const { review, command, policy, pr } = await openCompany(COMPANY);
  const cache = ['--cache-dir', scratchFolder(), '--dry-run'];
  await review(...cache);
  policy.clone.commit({ 'style.md': 'Newer style.\n' });
  await policy.push('main');
  expect((await review(...cache)).prompts).toContain('Newer style.');

  policy.clone.commit({ '.secondlook.yml': null });
  await policy.push('main');
  const stopped = await command(['review', pr.url, ...cache]);
  expect(stopped).toMatchObject({ code: 2, calls: [], stderr: expect.stringContaining('which the default branch of') });
});

test('a project that cannot be fetched fails the review aloud, before any model is called', async () => {
  const before = { '.secondlook.yml': 'extends: acme/gone' };
  const { review, summary } = await openCompany({ ...COMPANY, before, operator: 'allowExtends: acme/*' });
  expect(await review()).toMatchObject({ code: 3, calls: [] });
  expect(await summary()).toMatch(/extends acme\/gone, which cannot be read/);
});

test("a local review takes its project from the remote, and reads shared files with the user's own access", async () => {
  const operator = 'projects: [{ match: PROJECT, allowExtends: POLICY, instructions: [Entry words.] }]';
  const { json, command, clone, project, forge } = await openCompany({ ...COMPANY, operator });
  clone.git('remote', 'set-url', 'origin', `${project.url}.git`);
  const home = scratchFolder();
  const here = {
    cwd: clone.path,
    env: { HOME: home, GITLAB_TOKEN: '', SECONDLOOK_FORGE: '', SECONDLOOK_FORGE_URL: forge.server.url },
  };
  expect(await json(['review', '--base', 'main'], here)).toMatchObject({ code: 3, calls: [] });
  expect((await command(['doctor'], here)).stdout).toContain('! Settings A local review here would fail.');

  const helper = `!printf 'username=dev\\\\npassword=${TOKENS.readOnly}\\\\n' #`;
  writeFileSync(join(home, '.gitconfig'), `[credential]\n\thelper = "${helper}"\n`);
  const requests = forge.server.requests.length;
  const { prompts } = await json(['review', '--base', 'main'], here);
  expect(prompts).toMatch(/Entry words\..*Shared words\./s);
  expect(prompts).not.toContain('closed = 1');
  expect(forge.server.requests).toHaveLength(requests);
  expect((await command(['doctor'], here)).stdout).toMatch(/:\.secondlook\.yml, \.secondlook\.yml are valid/);
});

test("a CI job that knows its project only by id gets the project's entry", async () => {
  const operator = 'projects: [{ match: PROJECT, allowExtends: POLICY }]';
  const { json, pr, forge, env } = await openCompany({ ...COMPANY, operator });
  const headers = { 'private-token': env.GITLAB_TOKEN };
  const url = `${forge.server.url}/api/v4/projects/${encodeURIComponent(pr.address.project)}`;
  const { id } = await (await fetch(url, { headers })).json();
  const job = {
    GITLAB_CI: 'true',
    CI_SERVER_URL: forge.server.url,
    CI_MERGE_REQUEST_PROJECT_ID: String(id),
    CI_MERGE_REQUEST_IID: String(pr.address.number),
  };
  expect((await json(['review'], { env: job })).prompts).toContain('Shared words.');
});
