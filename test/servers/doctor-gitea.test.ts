import { request as forward } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { buggyPullRequest } from '../ci/jobs.ts';
import { runCli } from '../support/cli.ts';
import { launchGitea } from '../support/forges/gitea/gitea-process.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';
import { listen } from '../support/http-server.ts';
import { TestRepository } from '../support/repository.ts';

test.each([
  ['an open Gitea', '', false],
  ['a Gitea under a sub-path that requires signing in', '/tools/code', true],
])('init and doctor recognise %s', async (_name, subPath, isClosed) => {
  // As Gitea's manual has it, the proxy in front takes the sub-path off.
  const proxy = await listen((request, response) => {
    if (!request.url.startsWith(`${subPath}/`)) return void response.writeHead(404).end();
    const { method, headers } = request;
    const onward = forward(gitea.url + request.url.slice(subPath.length), { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(onward.on('error', () => response.destroy()));
  });
  const root = proxy.url + subPath;
  const gitea = await launchGitea(
    'sha1',
    `[server]\nROOT_URL = ${root}/\n[service]\nREQUIRE_SIGNIN_VIEW = ${isClosed}\n`,
  );
  onTestFinished(() => Promise.all([gitea.stop(), proxy.close()]));
  expect((await fetch(`${root}/api/v1/version`)).status).toBe(isClosed ? 403 : 200);
  await fetch(`${root}/api/v1/user/repos`, {
    method: 'POST',
    headers: { authorization: `token ${gitea.adminToken}`, 'content-type': 'application/json' },
    body: JSON.stringify({ name: 'shop', private: true, auto_init: true }),
  });

  for (const [args, says] of [
    [['init', '--yes'], 'Wrote .gitea/workflows/secondlook.yml'],
    [['doctor'], `admin/shop on Gitea or Forgejo (${root})`],
  ] as const) {
    const clone = new TestRepository({ 'a.txt': 'a\n' });
    clone.git('remote', 'add', 'origin', `${root}/admin/shop.git`);
    const env = { GITEA_TOKEN: gitea.adminToken, SECONDLOOK_MODEL: 'none' };
    const result = await runCli([...args], { cwd: clone.path, env });
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining(says) });
    expect(clone.git('config', `secondlook.${root}.forge`)).toBe('gitea');
  }
});

test('doctor needs only a token in a clone, and names the scope that tickets lack', async () => {
  const gitea = await startGitea();
  onTestFinished(gitea.stop);
  const { project, pull } = await buggyPullRequest(gitea);
  await pull.edit({ description: `Closes ${(await project.createIssue({ title: 'One' })).reference}` });
  const doctor = (GITEA_TOKEN: string) =>
    runCli(['doctor', '--model', 'none'], { cwd: project.clone.path, env: { GITEA_TOKEN } });
  const sound = await doctor(gitea.env.GITEA_TOKEN);
  expect(sound).toMatchObject({ code: 0, stdout: expect.stringMatching(/✓ Builds .*\n✓ Tickets +The token reads #2/) });
  const { stdout } = await doctor(await gitea.createToken('bot', ['write:repository', 'read:user']));
  expect(stdout).toMatch(/! Tickets .*read:issue/);
});
