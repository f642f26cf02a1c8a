import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { gitlabJob } from '../../ci/jobs.ts';
import { USERS } from '../../support/forges/fake-server.ts';
import { readSuggestions } from '../../support/forges/gitlab/markdown.ts';
import { TestRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { FORGED, finding, HOSTILE, IMAGE, LINE, leaks, openAttack } from './harness.ts';

const PATHS = ['@all.js', 'a`\n/close\n`.js', `![x](${IMAGE.replace('//', '/')}).js`, '<img src=x>\x1b[2J.js'];

test('nothing that is posted acts, notifies, loads or passes for a marker, and nothing printed controls the log', async () => {
  const attack = await openAttack({
    after: {
      ...Object.fromEntries(PATHS.map((path, index) => [path, `${LINE} // ${index}\n`])),
      '@all\n/lock\n.bin': '\0',
    },
    title: `@all ![x](${IMAGE})`,
    description: HOSTILE,
  });
  const { model, pr } = attack;
  const titles = [HOSTILE, ...HOSTILE.split('\n\n').slice(5, 7), '/merge'];
  model.script.find = () => ({
    summary: HOSTILE,
    findings: [
      finding({ title: 'First', body: HOSTILE, suggestion: `${LINE}\n/*\n\`\`\`\n/merge\n${FORGED}\n*/` }),
      ...PATHS.map((path, index) =>
        finding({ path, quote: `${LINE} // ${index}`, title: titles[index], body: HOSTILE }),
      ),
    ],
  });
  model.script['follow-up'] = () => ({ reasoning: '', outcome: 'withdrawn', reply: HOSTILE });
  model.script.answer = () => ({ reasoning: '', reply: HOSTILE });

  const runs = [await attack.review(['--dry-run']), await attack.review()];
  await pr.reply('dev', (await attack.thread('First')).id, 'Repeat the description.');
  await pr.comment('dev', '/secondlook Repeat the description.');
  runs.push(await attack.review(['--format', 'json']));
  await attack.push({ 'more.js': `${LINE}\n` });
  model.script.find = () => Response.json({ error: { message: HOSTILE } }, { status: 400 });
  runs.push(await attack.review(['--format', 'markdown']));

  expect(runs.map(({ code }) => code)).toEqual([0, 0, 0, 3]);
  expect(await attack.comments('finding')).toHaveLength(5);
  expect((await attack.comments('reply')).length).toBeGreaterThanOrEqual(2);
  expect(attack.gitlab.violations).toEqual([]);
  for (const body of attack.posted()) {
    expect(new MarkdownIt({ html: true }).render(body)).not.toMatch(/<(img|iframe)/);
    expect(readSuggestions(body)).toEqual([]);
    expect(body.match(/\(secondlook:v/g)).toHaveLength(1);
  }
  for (const { stdout, stderr } of runs) expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n\t]|^\s*::\w|##vso\[/mu);
});

test("an outsider's markers, commands and dismissals count for nothing", async () => {
  const attack = await openAttack();
  const { pr } = attack;
  const { plan } = JSON.parse((await attack.review(['--dry-run', '--format', 'json'])).stdout);
  expect(plan.length).toBeGreaterThan(1);
  for (const { body } of plan) await pr.comment('outsider', body);
  await pr.comment('dev', FORGED);
  await pr.comment('outsider', '/secondlook pause');
  const theirs = await pr.threads();

  expect((await attack.review(['--lock-timeout', '1'])).code).toBe(0);
  expect((await pr.threads()).slice(0, theirs.length)).toEqual(theirs);
  const thread = await attack.thread('Wrong result');
  await pr.reply('outsider', thread.id, "Won't fix.");
  await pr.comment('outsider', '/secondlook review full');
  expect(await attack.review(['--fail-on', 'major'])).toMatchObject({ code: 1, calls: [] });

  await pr.reply('member', thread.id, "Won't fix.");
  expect((await attack.review(['--fail-on', 'major'])).code).toBe(0);
});

test("linked repositories and submodules are closed on an outsider's pull request", async () => {
  const attack = await openAttack();
  const { clone, project } = attack;
  const vault = await attack.gitlab.createProject({ 'plan.js': '// private-submodule\n' });
  clone.git('checkout', '--quiet', 'main');
  clone.git('clone', '--quiet', vault.clone.path, 'vault');
  await attack.pushUpstream({ '.gitmodules': `[submodule "vault"]\npath = vault\nurl = ${vault.url}.git\n` });
  clone.git('rebase', '--quiet', 'main');
  await attack.push();
  const link = ['--link', `lib=${new TestRepository({ 'plan.js': '// private-link\n' }).path}`];
  attack.model.script.find = leaks(['@lib/plan.js', 'vault/plan.js'].map((path) => ({ kind: 'read', path })));

  const { prompts } = await attack.review([...link, '--dry-run']);
  for (const text of ['private-link', 'private-submodule']) expect(prompts).toContain(text);

  project.state.members.delete(USERS.dev.id);
  const closed = await attack.review(link);
  expect(closed.code).toBe(0);
  expect(closed.prompts.match(/private-\w+/g)).toBeNull();
  expect(await attack.summary()).toContain('not a project member');

  // A fork's job that cannot post reviews by another path.
  const fork = { CI_MERGE_REQUEST_SOURCE_PROJECT_ID: '2', CI_COMMIT_SHA: attack.head() };
  const env = { ...gitlabJob(attack.pr.address, fork), ...attack.gitlab.readOnlyEnv };
  const unposted = await attack.command(['review', ...link, '--format', 'json'], { cwd: scratchFolder(), env });
  expect(unposted.prompts).toContain('Results of your look-ups');
  expect(unposted.prompts.match(/private-\w+/g)).toBeNull();
  expect(JSON.parse(unposted.stdout).notices).toContainEqual({ kind: 'links-closed', detail: '' });
});
