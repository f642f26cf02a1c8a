import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { bitbucketJob } from '../ci/jobs.ts';
import { BUG, eventually, FILES, findsTheBug, openBuggy, ourComments, spawnService } from '../service/harness.ts';
import { runCli } from '../support/cli.ts';
import { startFakeBitbucket } from '../support/forges/bitbucket/fake-bitbucket.ts';
import { startFakeDataCenter } from '../support/forges/bitbucket-dc/fake-data-center.ts';
import { TestRepository } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

const REVIEWED = [expect.stringContaining('Reviewed commit'), expect.stringMatching(/Tax is subtracted.*:finding:/s)];

async function setUp(start: typeof startFakeBitbucket | typeof startFakeDataCenter) {
  const [host, model] = await Promise.all([start(), startScriptedModel({ find: findsTheBug })]);
  onTestFinished(async () => {
    await Promise.all([host.stop(), model.close()]);
    expect(host.violations).toEqual([]);
  });
  const project = await host.createProject(FILES);
  const env = { ...model.env, BITBUCKET_TOKEN: host.accessTokenEnv.BITBUCKET_TOKEN };
  return { host, model, project, env, pr: await openBuggy(project) };
}

describe.each([
  ['Bitbucket Cloud', startFakeBitbucket, 'git@bitbucket.org:acme/shop.git', 'bitbucket-pipelines.yml'],
  [
    'Bitbucket Data Center',
    startFakeDataCenter,
    'ssh://git@git.example.test:7999/acme/shop.git',
    'Jenkinsfile.secondlook',
  ],
])('the built command on %s', (name, start, remote, jobFile) => {
  test("reviews a fork's pull request, given its URL and a token", async () => {
    const { project, env } = await setUp(start);
    project.clone.git('checkout', '--quiet', '-b', 'forked', 'main');
    project.clone.commit({ 'total.txt': `${BUG}\n` }, 'Only in the fork');
    const pr = await project.openPullRequest({ branch: 'forked', fork: true });
    const { code, stderr } = await runCli(['review', pr.url], { env });
    expect(code, stderr).toBe(0);
    expect(await ourComments(pr)).toEqual(REVIEWED);
  });

  test('stops at a wrong or too weak token before any model call', async () => {
    const { host, model, env, pr } = await setUp(start);
    for (const [token, message] of [
      [{ BITBUCKET_TOKEN: 'not-the-token' }, /BITBUCKET_TOKEN.* wrong/],
      [host.readOnlyEnv, /BITBUCKET_TOKEN.* lacks a right/],
    ] as const) {
      const { code, stderr } = await runCli(['review', pr.url], { env: { ...env, ...token } });
      expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
    }
    expect(model.calls).toEqual([]);
  });

  test('passes doctor and a dry run without a write', async () => {
    const { host, project, env, pr } = await setUp(start);
    const doctor = await runCli(['doctor', project.url], { env: { ...host.accessTokenEnv, SECONDLOOK_MODEL: 'none' } });
    expect(doctor.stdout).toMatch(new RegExp(`${name}.*It comments as.*Git fetches main`, 's'));
    expect((await runCli(['review', '--dry-run', pr.url], { env })).stdout).toContain('Tax is subtracted');
    expect(host.server.requests.filter(({ isWrite }) => isWrite)).toEqual([]);
  });

  test('init knows the remote and names the token', async () => {
    const repository = new TestRepository(FILES);
    repository.git('remote', 'add', 'origin', remote);
    const { code, stdout } = await runCli(['init', '--yes', '--model', 'anthropic:x'], { cwd: repository.path });
    expect([code, stdout]).toEqual([0, expect.stringContaining('access token')]);
    expect(readFileSync(join(repository.path, jobFile), 'utf8')).toContain('anthropic:x');
  });

  test('serves a signed webhook, and no other', async () => {
    const { host, env, pr } = await setUp(start);
    const args = ['--data-dir', scratchFolder(), '--debounce', '0'];
    const service = await spawnService(args, { ...env, ...host.accessTokenEnv });
    expect(await service.deliver(pr, await pr.webhook('another-secret'))).toBe(401);
    expect(await service.deliver(pr)).toBe(202);
    await eventually(async () => expect(await ourComments(pr)).toEqual(REVIEWED));
  });
});

test('a Bitbucket Pipelines job reviews the head, not the merge in its work tree', async () => {
  const { model, project, env, pr } = await setUp(startFakeBitbucket);
  const { clone } = project;
  const branch = clone.git('branch', '--show-current');
  clone.git('checkout', '--quiet', 'main');
  clone.commit({ 'upstream.txt': 'not part of the change\n' });
  await project.push('main');
  clone.git('checkout', '--quiet', branch);
  clone.git('merge', '--quiet', '--no-edit', 'main');
  clone.git('remote', 'set-url', 'origin', project.url);
  const { code, stdout, stderr } = await runCli(['review', '--format', 'json'], {
    cwd: clone.path,
    env: { ...env, ...bitbucketJob(pr.address, clone.path) },
  });
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ head: pr.state.head, files: [{ path: 'total.txt' }] });
  expect(model.calls[0].prompt).not.toContain('not part of the change');
  expect(await ourComments(pr)).toEqual(REVIEWED);
});
