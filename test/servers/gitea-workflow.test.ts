import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { findsTheBug } from '../ci/jobs.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { actRunner } from './runners/act.ts';
import { registerRunner } from './runners/gitea-runner.ts';
import { startJobSource } from './runners/job-source.ts';
import { FINDING, filesWith, initialisedProject } from './runners/projects.ts';

const [gitea, model, source] = await Promise.all([
  startGitea(),
  startScriptedModel({ find: findsTheBug() }),
  startJobSource(),
]);
afterAll(() => Promise.all([gitea.stop(), model.close(), source.close()]));

const nextJob = await registerRunner(gitea);
const act = actRunner(source.runnerEnvironment, [model.url, source.url]);

// The tarball is where `init` says to put it: in the package registry, here of a private organisation.
await gitea.api('POST', '/orgs', { username: 'tools', visibility: 'private' }, 'member');
const [writer, reader] = [
  await gitea.createToken('member', ['write:package']),
  await gitea.createToken('member', ['read:package']),
];
const tarballUrl = `${gitea.url}/api/packages/tools/generic/secondlook/0.1.0/secondlook.tgz`;
await fetch(tarballUrl, { method: 'PUT', headers: { authorization: `token ${writer}` }, body: source.tarball });

const secrets = {
  SECONDLOOK_SOURCE: tarballUrl.replace('//', `//member:${reader}@`),
  SECONDLOOK_TOKEN: gitea.env.GITEA_TOKEN,
  SECONDLOOK_BASE_URL: model.env.SECONDLOOK_BASE_URL,
};
for (const [name, data] of Object.entries(secrets))
  await gitea.api('PUT', `/user/actions/secrets/${name}`, { data }, 'dev');

async function workflowOf(setUp: Parameters<typeof initialisedProject>[1] = {}) {
  const { project, pull } = await initialisedProject(gitea, setUp);
  const queued = (login: string) => nextJob(project.address.project, login);
  return {
    project,
    pull,
    queued,
    async runJobOf(login: string) {
      const job = await queued(login);
      const result = await act(join(project.clone.path, '.gitea/workflows/secondlook.yml'), project.address, job);
      expect(result.code, result.log).toBe(0);
      return { ...job, ...result };
    },
  };
}

const PASSED = 'Success - Main Review';

test("a new pull request is reviewed from a private package, and a stranger's review then calls no model", async () => {
  expect((await fetch(tarballUrl)).status).toBe(401);
  const { pull, runJobOf } = await workflowOf();
  const { log, folders } = await runJobOf('dev');
  expect(log).toContain(PASSED);
  expect(await pull.threads()).toContainEqual(FINDING);
  expect(log).not.toContain(reader);
  expect(filesWith(reader, ...folders)).toEqual([]);

  const calls = model.calls.length;
  await pull.comment('outsider', '@bot why?', { path: 'cart.js', line: 2 });
  const job = await runJobOf('outsider');
  expect(job).toMatchObject({ event: 'pull_request_review_comment', log: expect.stringContaining('neither a member') });
  expect(model.calls.length).toBe(calls);
});

test("a stranger's mention starts nothing, and a member's reviews", async () => {
  const { pull, runJobOf } = await workflowOf();
  await pull.comment('outsider', '@bot review');
  expect(await runJobOf('outsider')).toMatchObject({ event: 'issue_comment', started: false });
  await pull.comment('member', '@bot review');
  expect((await runJobOf('member')).log).toContain(PASSED);
  expect(await pull.threads()).toContainEqual(FINDING);
});

test('adding a label starts a job, and so does taking it off, which lets the review go ahead', async () => {
  const { pull, queued, runJobOf } = await workflowOf({ main: { '.secondlook.yml': 'skipLabels: [hold]\n' } });
  const repository = `/repos/${pull.address.project}`;
  const { id } = await gitea.api('POST', `${repository}/labels`, { name: 'hold', color: '#000000' });
  await gitea.api('POST', `${repository}/issues/1/labels`, { labels: [id] }, 'member');
  expect(await queued('member')).toMatchObject({ payload: { action: 'label_updated' } });
  await gitea.api('DELETE', `${repository}/issues/1/labels/${id}`, undefined, 'member');
  expect((await runJobOf('member')).log).toContain(PASSED);
  expect(await pull.threads()).toContainEqual(FINDING);
});

test("a fork's job gets the variables and no secret, and logs what the checks find", async () => {
  const { project, runJobOf } = await workflowOf();
  const repository = `/repos/${project.address.project}`;
  await gitea.api('PATCH', repository, { private: false });
  await gitea.api('POST', `${repository}/actions/variables/SECONDLOOK_SOURCE`, { value: source.openUrl }, 'dev');
  const fork = await gitea.api('POST', `${repository}/forks`, {}, 'member');
  const file = { content: btoa('{,}\n'), new_branch: 'forked' };
  await gitea.api('POST', `/repos/${fork.full_name}/contents/broken.json`, file, 'member');
  await gitea.api('POST', `${repository}/pulls`, { head: 'member:forked', base: 'main', title: 'A change' }, 'member');
  const job = await runJobOf('member');
  expect(Object.keys(job.secrets).filter((name) => name in secrets)).toEqual([]);
  expect(job.log).toContain(PASSED);
  expect(job.log).toContain('::warning file=broken.json');
});
