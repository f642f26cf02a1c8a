import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { review } from '../../src/index.ts';
import { actionsJob, BEFORE, buggyPullRequest, findsTheBug, gitlabJob } from '../ci/jobs.ts';
import { runCli } from '../support/cli.ts';
import { startFakeGitHub } from '../support/forges/github/fake-github.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { cleanEnvironment, scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

const [gitlab, github, model] = await Promise.all([
  startFakeGitLab(),
  startFakeGitHub(),
  startScriptedModel({ find: findsTheBug({ suggestion: 'last = items[items.length - 1];' }) }),
]);
afterAll(() => Promise.all([gitlab.stop(), github.stop(), model.close()]));

const reviewIn = (env) => review({ env: cleanEnvironment({ ...model.env, ...env }), cwd: scratchFolder() });

test("with no target, the job's merge request is reviewed; a missing or read-only token is an error", async () => {
  const { pull } = await buggyPullRequest(gitlab);
  const job = gitlabJob(pull.address);
  await expect(reviewIn(job)).rejects.toThrow('set GITLAB_TOKEN');
  await expect(reviewIn({ ...job, GITLAB_TOKEN: gitlab.readOnlyEnv.GITLAB_TOKEN })).rejects.toThrow('read-only');
  expect(await reviewIn({ ...job, GITLAB_TOKEN: gitlab.env.GITLAB_TOKEN })).toMatchObject({ outcome: 'complete' });
  expect(await pull.threads()).toContainEqual(expect.objectContaining({ path: 'cart.js', line: 2 }));
});

test("a fork's job with no token reviews by the target branch's settings, or runs the checks without a key", async () => {
  const settings = { main: { '.secondlook.yml': 'language: ru\n' }, branch: { '.secondlook.yml': 'ignore: ["**"]\n' } };
  const { pull, head } = await buggyPullRequest(gitlab, { ...settings, fork: true });
  const fork = {
    CI_MERGE_REQUEST_SOURCE_PROJECT_ID: '2',
    CI_COMMIT_SHA: head,
    CI_JOB_TOKEN: gitlab.readOnlyEnv.GITLAB_TOKEN,
  };
  const job = gitlabJob(pull.address, fork);
  expect(await reviewIn(job)).toMatchObject({
    outcome: 'complete',
    language: 'ru',
    head,
    findings: [{ path: 'cart.js' }],
  });
  expect(await reviewIn({ ...job, SECONDLOOK_MODEL: 'anthropic:any' })).toMatchObject({ outcome: 'checks-only' });
  expect(await reviewIn({ ...job, CI_MERGE_REQUEST_TITLE: '[skip ai]' })).toMatchObject({ outcome: 'skipped' });
  expect(await pull.threads()).toEqual([]);
});

test("a fork's job with a read-only token annotates and writes a summary, and stdout stays JSON", async () => {
  const { pull } = await buggyPullRequest(github, { fork: true });
  const event = { pull_request: { number: pull.address.number, head: { repo: { full_name: 'someone/fork' } } } };
  const summary = join(scratchFolder(), 'summary.md');
  const env = { ...model.env, GITHUB_TOKEN: github.readOnlyEnv.GITHUB_TOKEN, GITHUB_STEP_SUMMARY: summary };
  const { code, stdout, stderr } = await runCli(['review', '--format', 'json'], {
    env: { ...env, ...actionsJob(pull.address, 'pull_request', event) },
  });
  expect(stderr).toMatch(/^::warning file=cart.js,line=2,endLine=2,title=Wrong result \(major\)::This gives/m);
  expect(JSON.parse(stdout)).toMatchObject({ outcome: 'complete', findings: [{ path: 'cart.js' }] });
  expect(readFileSync(summary, 'utf8')).toMatch(/^> Nothing is posted.*cannot comment[\s\S]*Wrong result/);
  expect(code).toBe(0);
  expect(await reviewIn({ ...env, ...actionsJob(pull.address, 'pull_request_review_comment', event) })).toMatchObject({
    outcome: 'skipped',
  });
});

test("--fix on a pull request changes only a work tree that has the pull request's head", async () => {
  const { pull, project } = await buggyPullRequest(gitlab);
  const fix = (cwd: string) => runCli(['review', pull.url, '--fix'], { cwd, env: { ...model.env, ...gitlab.env } });
  project.clone.git('checkout', '--quiet', 'main');
  expect(await fix(project.clone.path)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is not checked out here'),
  });
  project.clone.git('checkout', '--quiet', 'feature');
  expect(await fix(project.clone.path)).toMatchObject({ code: 0 });
  expect(readFileSync(join(project.clone.path, 'cart.js'), 'utf8')).toBe(BEFORE['cart.js']);
});
