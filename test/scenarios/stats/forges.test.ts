import { describe, expect, onTestFinished, test } from 'vitest';
import { SHARE, share, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds, followUp, openScene } from '../../pull-request/scene.ts';
import { runCli } from '../../support/cli.ts';
import { startFakeAzure } from '../../support/forges/azure/fake-azure.ts';
import { startFakeBitbucket } from '../../support/forges/bitbucket/fake-bitbucket.ts';
import { startFakeDataCenter } from '../../support/forges/bitbucket-dc/fake-data-center.ts';
import { startFakeGitHub } from '../../support/forges/github/fake-github.ts';
import { startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';

async function stats(url: string, env: Record<string, string>) {
  const { code, stdout, stderr } = await runCli(['stats', url, '--format', 'json', '--no-after-merge'], { env });
  return { code, stderr, report: stdout && JSON.parse(stdout) };
}

async function withAccessToken() {
  const host = await startFakeBitbucket();
  return { ...host, env: host.accessTokenEnv };
}

test.each([
  ['GitLab', startFakeGitLab, { up: 1, down: 0 }],
  ['GitHub', startFakeGitHub, { up: 1, down: 0 }],
  ['Azure DevOps', startFakeAzure, { up: 1, down: 0 }],
  ['Bitbucket Data Center', startFakeDataCenter, { up: 1, down: 0 }],
  ['Bitbucket Cloud, whose access token is not told its own account', withAccessToken, null],
])('statistics on %s', async (_, start, reactions) => {
  const forge = await start();
  onTestFinished(() => forge.stop());
  const scene = await openScene(forge, { after: { 'share.js': share() } });
  onTestFinished(() => scene.close());
  const { pr, model, project, clone } = scene;
  model.script.find = finds([SHARE]);
  model.script['follow-up'] = () => followUp('withdrawn', 'So it is.', { cause: 'deliberate-design' });
  const first = await scene.run();
  const thread = await scene.thread(SHARE.title);
  if (reactions) await pr.react('member', thread.comments[0].id, 'up');
  await pr.reply('dev', thread.id, 'NaN is what we want here.');
  const second = await scene.run();
  await pr.comment('member', 'Rename this.');
  await pr.approve('member');
  await pr.merge();
  clone.git('checkout', '--quiet', '-b', 'later');
  clone.commit({ 'later.txt': 'Later.\n' });
  await project.openPullRequest({ branch: 'later' });

  forge.server.requests.length = 0;
  const { code, stderr, report } = await stats(project.url, forge.env);
  expect(code, stderr).toBe(0);
  expect(forge.server.requests.filter(({ isWrite }) => isWrite)).toEqual([]);
  expect(pr.url.startsWith(`${report.projects[0].url}/`)).toBe(true);
  expect(report.problems).toEqual([]);
  expect(report.records).toMatchObject([
    { state: 'open', review: 'none', threads: [], humanComments: 0, approvedAt: null, firstHumanReviewAt: null },
    {
      ...{ url: pr.url, state: 'merged', review: 'reviewed', humanComments: 1 },
      ...{ approvedAt: expect.any(String), mergedAt: expect.any(String), firstHumanReviewAt: expect.any(String) },
      threads: [{ fate: 'withdrawn', cause: 'deliberate-design', reactions }],
    },
  ]);
  expect(report.total.cost).toMatchObject({
    inputTokens: first.usage.inputTokens + second.usage.inputTokens,
    costUsd: null,
  });
});

describe('when the forge lets us down', () => {
  const gitlab = useGitLab();

  async function projectOf(count: number) {
    const { project, clone, env, run } = await gitlab.open();
    await run();
    for (let number = 2; number <= count; number++) {
      clone.git('branch', `copy-${number}`);
      await project.openPullRequest({ branch: `copy-${number}` });
    }
    return () => stats(project.url, env);
  }
  const fail = (match: RegExp, status: number) =>
    gitlab.forge().server.fail({ match, status, times: Infinity, headers: { 'retry-after': '0' } });

  test('an unreadable pull request is named, and counted neither as reviewed nor as unreviewed', async () => {
    const run = await projectOf(3);
    fail(/merge_requests\/1\/discussions/, 502);
    const { code, stderr, report } = await run();
    expect(code).toBe(3);
    expect(stderr).toMatch(/#1 could not be read: .*502/);
    expect(report).toMatchObject({ outcome: 'partial', total: { pullRequests: { opened: 2, reviewed: 0 } } });
  });

  test('a forge that keeps failing is left in peace, and the run fails', async () => {
    const run = await projectOf(20);
    fail(/\/discussions/, 502);
    const { code, report } = await run();
    expect({ code, ...report }).toMatchObject({ code: 3, outcome: 'failed', projects: [{ figures: null }] });
    expect(report.problems.map(({ number }) => number)).toEqual(Array.from({ length: 20 }, (_, index) => 20 - index));
    expect(report.problems.filter(({ message }) => message.startsWith('Not tried'))).toHaveLength(3);
  });

  test('a listing that fails is no empty project', async () => {
    const run = await projectOf(1);
    fail(/merge_requests\?/, 502);
    expect(await run()).toMatchObject({ code: 3, report: { outcome: 'failed', problems: [{ kind: 'project' }] } });
  });

  test('wrong usage is told before the forge is asked', async () => {
    const { project, env } = await gitlab.open();
    const { requests, origin } = gitlab.forge().server;
    const asked = requests.length;
    const refusal = async (args: string[], variables = {}) => {
      const { code, stderr } = await runCli(['stats', project.url, ...args], { env: { ...env, ...variables } });
      expect([code, requests.length]).toEqual([2, asked]);
      return stderr;
    };
    expect(await refusal(['--classify', '--model', 'none'])).toContain('--classify needs a model');
    expect(await refusal(['--rows', 'threads'])).toContain('Add --format csv');
    expect(await refusal(['--since', '1/2/2026'])).toContain('ambiguous');
    const elsewhere = `${origin.replace('127.0.0.1', 'localhost')}/group/other`;
    expect(await refusal([elsewhere], { SECONDLOOK_FORGE_URL: '' })).toContain('GITLAB_TOKEN would go to both');
  });
});
