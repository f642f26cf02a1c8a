import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { buggyPullRequest } from '../ci/jobs.ts';
import { runCli } from '../support/cli.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { listen, listenPrivately } from '../support/http-server.ts';
import { TestRepository } from '../support/repository.ts';

const gitlab = await startFakeGitLab();
afterAll(() => gitlab.stop());
const { project, pull } = await buggyPullRequest(gitlab);
const env = { GITLAB_TOKEN: gitlab.env.GITLAB_TOKEN, SECONDLOOK_MODEL: 'none' };

function cloneOf(remote: string) {
  const repository = new TestRepository({ 'a.txt': 'a\n' });
  repository.git('remote', 'add', 'origin', remote);
  return {
    repository,
    run: (args: string[], more = {}, input?: string) =>
      runCli(args, { cwd: repository.path, env: { ...env, ...more }, input }),
    remembered: () =>
      repository
        .git('config', '--local', '--list')
        .split('\n')
        .filter((line) => line.startsWith('secondlook.')),
  };
}

async function unknownServer() {
  const requests = [];
  const server = await listen((request, response) => {
    requests.push(request);
    response.writeHead(404).end();
  });
  onTestFinished(server.close);
  return { ...server, requests };
}

/** A proxy that refuses every host, and so shows where requests would have gone. */
async function refusingProxy() {
  const hosts = new Set<string>();
  const { server, url, close } = await listen((request, response) => {
    hosts.add(request.headers.host);
    response.writeHead(403).end();
  });
  server.on('connect', (request, socket) => {
    hosts.add(request.url);
    socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  onTestFinished(close);
  return { hosts, env: { HTTPS_PROXY: url, HTTP_PROXY: url } };
}

const questionsSince = (start: number) =>
  gitlab.server.requests.slice(start).filter(({ path }) => /\/(version|api|meta|application-properties)$/.test(path));

test('init recognises a GitLab under a sub-path with no credentials, and no later command asks or needs a flag', async () => {
  const { run, remembered } = cloneOf(`${project.url.replace('//', '//someone:password-in-remote@')}.git`);
  let start = gitlab.server.requests.length;
  const init = await run(['init', '--yes', '--pipeline', 'none']);
  expect(init).toMatchObject({ code: 0, stdout: expect.stringContaining('Wrote .gitlab-ci.yml') });
  expect(remembered()).toEqual([`secondlook.${gitlab.server.url}.forge=gitlab`]);
  const sent = gitlab.server.requests.slice(start).flatMap(({ headers }) => [...headers.keys()]);
  expect(sent).toContain('user-agent');
  expect(sent.filter((name) => /authorization|token|cookie/.test(name))).toEqual([]);

  start = gitlab.server.requests.length;
  for (const args of [['init', '--yes'], ['doctor'], ['stats', project.url], ['review', '--dry-run', pull.url]]) {
    const { code, stderr } = await run(args);
    expect([args[0], code, stderr.includes('remembers')], stderr).toEqual([args[0], 0, false]);
  }
  expect((await run(['learn', project.url])).stderr).toContain('Lessons are written by a model');
  expect(questionsSince(start)).toEqual([]);
});

test('doctor remembers a forge only once the token has worked, and replaces a wrong one', async () => {
  const { run, remembered } = cloneOf(`${project.url}.git`);
  expect((await run(['doctor'], { GITLAB_TOKEN: '' })).stdout).toContain('set GITLAB_TOKEN');
  expect((await run(['doctor', '--forge', 'gitea'], { GITEA_TOKEN: 'wrong' })).code).not.toBe(0);
  expect(remembered()).toEqual([]);

  await run(['init', '--yes', '--forge', 'gitea']);
  expect(remembered()).toEqual([`secondlook.${gitlab.server.origin}.forge=gitea`]);
  const { code, stderr } = await run(['doctor', '--forge', 'gitlab', '--forge-url', gitlab.server.url]);
  expect([code, stderr]).toEqual([0, expect.stringContaining(`remembers that ${gitlab.server.url} runs gitlab`)]);
  expect(remembered()).toEqual([`secondlook.${gitlab.server.url}.forge=gitlab`]);
});

test('stats recognises a forge outside any clone', async () => {
  expect(await runCli(['stats', project.url], { env })).toMatchObject({ code: 0 });
});

test.each([
  ['a variable names it', () => cloneOf(`${project.url}.git`), gitlab.env],
  ['it runs in a CI job', () => cloneOf(`${project.url}.git`), { GITLAB_CI: 'true', CI_SERVER_URL: gitlab.server.url }],
  ['it runs in an unknown CI system', () => cloneOf(`${project.url}.git`), { CI: 'true' }],
  ['the clone is of another server', () => cloneOf('../elsewhere.git'), {}],
])('doctor writes nothing when %s', async (_name, makeClone, variables) => {
  const { run, remembered } = makeClone();
  expect((await run(['doctor', project.url], variables)).code).toBe(0);
  expect(remembered()).toEqual([]);
});

test('an unknown server gets no token, the fix is named, and the answer to the question is remembered', async () => {
  const { url, requests } = await unknownServer();
  const { run, remembered } = cloneOf(`${url}/acme/shop.git`);
  expect((await run(['doctor'])).stdout).toMatch(/✗ Forge +Cannot tell which forge .* fit none.* Pass --forge /);
  expect(await run(['init', '--yes'])).toMatchObject({ code: 2, stderr: expect.stringContaining('Pass --forge') });
  expect(JSON.stringify(requests.map(({ headers }) => headers))).not.toContain(env.GITLAB_TOKEN);

  expect((await run(['init'], {}, 'what\nGitea\n\n\n')).stdout).toContain('.gitea/workflows/secondlook.yml');
  expect(remembered()).toEqual([`secondlook.${url}.forge=gitea`]);
});

test('a server that never answers is given up', async () => {
  const { url, close } = await listen(() => {});
  onTestFinished(close);
  const { stderr } = await cloneOf(`${url}/acme/shop.git`).run(['init', '--yes']);
  expect(stderr).toContain('gave no answer (none within 5 seconds)');
});

test("an SSH remote's host is asked over HTTPS, through the proxy and with the private authority", async () => {
  const server = await listenPrivately((request, response) => {
    const isAsked = request.url === '/rest/api/1.0/application-properties';
    response.writeHead(isAsked ? 200 : 404).end(isAsked ? '{"version":"9.4.2","displayName":"Bitbucket"}' : '');
  });
  const proxy = await listen(() => {});
  proxy.server.on('connect', (_request, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(server.port, '127.0.0.1'), socket, () => {});
  });
  onTestFinished(() => Promise.all([server.close(), proxy.close()]));
  const { run, remembered } = cloneOf('ssh://git@127.0.0.1:2222/acme/shop.git');
  expect((await run(['init', '--yes'], { HTTPS_PROXY: proxy.url })).stderr).toContain('pass --ca-file');
  const { stdout } = await run(['init', '--yes', '--ca-file', server.caFile], { HTTPS_PROXY: proxy.url });
  expect(stdout).toContain('Wrote Jenkinsfile.secondlook');
  expect(remembered()).toEqual(['secondlook.https://127.0.0.1.forge=bitbucket-dc']);
});

test('an entry for another origin is never used, not even for an SSH remote on its host', async () => {
  const proxy = await refusingProxy();
  const { run, repository } = cloneOf('git@127.0.0.1:acme/platform/project-1.git');
  repository.git('config', `secondlook.${gitlab.server.url}.forge`, 'gitlab');
  expect((await run(['doctor'], proxy.env)).stdout).toContain('Cannot tell which forge 127.0.0.1 runs');
  expect([...proxy.hosts]).toEqual(['127.0.0.1:443']);
  expect((await run(['doctor', '--forge-url', gitlab.server.url])).code).toBe(0);
});

test("an entry does not let the token leave a CI job's server", async () => {
  const { url } = await unknownServer();
  const { run, repository } = cloneOf(`${project.url}.git`);
  repository.git('config', `secondlook.${gitlab.server.url}.forge`, 'gitlab');
  for (const args of [
    ['review', pull.url],
    ['stats', project.url],
  ]) {
    const { stderr } = await run(args, { GITLAB_CI: 'true', CI_SERVER_URL: url });
    expect(stderr).toContain("this CI job's server, so it is not sent the token");
  }
});

test('a bare repository that was committed cannot name the forge', async () => {
  const { url, requests } = await unknownServer();
  const { repository } = cloneOf(`${url}/acme/shop.git`);
  repository.commit({
    'inner/HEAD': 'ref: refs/heads/main\n',
    'inner/objects/keep': '',
    'inner/refs/keep': '',
    'inner/config': `[secondlook "${url}"]\nforge = gitlab\n`,
  });
  const { stderr } = await runCli(['stats', `${url}/acme/shop`], { cwd: join(repository.path, 'inner'), env });
  expect(stderr).toContain('Cannot tell which forge');
  expect(JSON.stringify(requests.map(({ headers }) => headers))).not.toContain(env.GITLAB_TOKEN);
});

test('a config that cannot be written is a warning', async () => {
  const { run, repository } = cloneOf(`${project.url}.git`);
  writeFileSync(join(repository.path, '.git/config.lock'), '');
  const { code, stderr } = await run(['init', '--yes']);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/Cannot remember .* Set SECONDLOOK_FORGE=gitlab/)]);
});
