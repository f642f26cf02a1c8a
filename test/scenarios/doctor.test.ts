import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { buggyPullRequest } from '../ci/jobs.ts';
import { ENGINES, KEY } from '../engines/fake-providers.ts';
import { asAsked } from '../engines/fake-wire.ts';
import { completion, refuse, serve } from '../engines/harness.ts';
import { runCli } from '../support/cli.ts';
import { azureRoute, bedrockRoute, vertexRoute } from '../support/clouds/routes.ts';
import { startFakeJira } from '../support/fake-jira.ts';
import { startFakeAzure } from '../support/forges/azure/fake-azure.ts';
import { startFakeBitbucket } from '../support/forges/bitbucket/fake-bitbucket.ts';
import { startFakeDataCenter } from '../support/forges/bitbucket-dc/fake-data-center.ts';
import { startFakeGitHub } from '../support/forges/github/fake-github.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { scratchFolder } from '../support/scratch.ts';

const TOKEN = ['gw', '7c41e09a55d2'].join('-');
const lineOf = (topic: string, { stdout }) => stdout.split('\n').find((line) => line.slice(2).startsWith(topic));

describe("a model's route", () => {
  async function ask(kind: string, env: object, respond = (request) => ENGINES[kind].answer(request, false)) {
    const server = await serve(async (request) => {
      const answer = await respond(request);
      return answer instanceof Response ? answer : asAsked(request, answer);
    });
    const result = await runCli(['doctor', '--model', ENGINES[kind].model], {
      env: { SECONDLOOK_BASE_URL: server.url, ...ENGINES[kind].env(server.url), ...env },
    });
    for (const secret of [KEY, TOKEN]) expect(result.stdout + result.stderr).not.toContain(secret);
    return lineOf('Model', result).replaceAll(server.url, 'SERVER');
  }

  test.each([
    ['anthropic', 'SERVER/v1/messages with ANTHROPIC_API_KEY, and streams.'],
    ['google', ':streamGenerateContent with GEMINI_API_KEY, and streams.'],
    ['bedrock', '/converse-stream with AWS_BEARER_TOKEN_BEDROCK, and streams.'],
    ['ollama', 'SERVER/api/chat with no credentials, and streams.'],
  ])('of %s is named with its variable', async (kind, words) => {
    expect(await ask(kind, {})).toContain(words);
  });

  test('names a bearer token and the headers of a call that is refused', async () => {
    const env = {
      ANTHROPIC_API_KEY: '',
      ANTHROPIC_AUTH_TOKEN: TOKEN,
      ANTHROPIC_CUSTOM_HEADERS: 'X-Team: core\nX-Zone: 1',
    };
    expect(await ask('anthropic', env, () => refuse(401, 'Unknown team'))).toMatch(
      /^✗ .*Unknown team.* The call carried ANTHROPIC_AUTH_TOKEN and your headers x-team, x-zone\.$/,
    );
  });

  test('does not name a key that a header replaces, and says when the answer comes whole', async () => {
    const env = { SECONDLOOK_API_KEY: KEY, SECONDLOOK_CUSTOM_HEADERS: `Authorization: Bearer ${TOKEN}` };
    expect(await ask('compatible', env, () => Response.json(completion()))).toMatch(
      /^✓ .* with your header authorization, but does not stream/,
    );
  });

  test.each([bedrockRoute, vertexRoute, azureRoute])("%o names the cloud's sign-in", async (connect) => {
    expect(lineOf('Model', await (await connect()).run(['doctor']))).toMatch(/^✓ .* with the cloud's own sign-in, and/);
  });

  test("names the variable of an AWS key that signed, and none for a program's own connection", async () => {
    const keys = { AWS_BEARER_TOKEN_BEDROCK: '', AWS_ACCESS_KEY_ID: 'key-id-1', AWS_SECRET_ACCESS_KEY: TOKEN };
    expect(await ask('bedrock', keys, () => refuse(403, 'No'))).toContain('The call carried AWS_ACCESS_KEY_ID.');
    const program = await runCli(['doctor', '--model', `command:echo '{"reply":"ok"}'`]);
    expect(lineOf('Model', program)).toMatch(/^✓ .* answers\.$/);
  });
});

describe("what a review reads of a pull request's purpose", () => {
  async function setUp(start) {
    const forge = await start();
    onTestFinished(forge.stop);
    const { project, pull } = await buggyPullRequest(forge);
    const doctor = (env = forge.env, ...args: string[]) =>
      runCli(['doctor', pull.url, '--model', 'none', ...args], { env });
    return { forge, project, pull, doctor };
  }

  test.each([
    ['GitLab', startFakeGitLab],
    ['GitHub', startFakeGitHub],
    ['Azure DevOps', startFakeAzure],
    ['Bitbucket Cloud', startFakeBitbucket],
    ['Bitbucket Data Center', startFakeDataCenter],
  ])('on %s, builds are read, and tickets where it has them', async (_name, start) => {
    const { forge, project, pull, doctor } = await setUp(start);
    const issue = await project.createIssue?.({ title: 'Not for the terminal' });
    if (issue) await pull.edit({ description: `Closes ${issue.reference}` });
    const result = await doctor();
    expect([result.code, lineOf('Builds', result), lineOf('Tickets', result)]).toEqual([
      0,
      expect.stringMatching(/^✓/),
      issue && expect.stringMatching(/^✓ .*reads \S*#\d+\.$/),
    ]);
    expect(forge.violations).toEqual([]);
  });

  test('a right that is missing is a warning that names it, unless tickets are off', async () => {
    const { forge, project, pull, doctor } = await setUp(startFakeGitHub);
    await pull.edit({ description: `Closes ${(await project.createIssue({ title: 'One' })).reference}` });
    await project.setPublic(false);
    const result = await doctor(forge.actionsEnv);
    expect([result.code, lineOf('Builds', result), lineOf('Tickets', result)]).toEqual([
      0,
      expect.stringMatching(/^! .*go without.*checks: read/),
      expect.stringMatching(/^! .*go without.*issues: read/),
    ]);
    expect(lineOf('Tickets', await doctor(forge.actionsEnv, '--no-tickets'))).toBeUndefined();
  });

  test('Jira is checked with or without a forge, and a public project is told that it reads none', async () => {
    const jira = await startFakeJira('cloud');
    onTestFinished(jira.close);
    jira.issues['SHOP-1'] = { summary: 'One' };
    const set = { ...jira.env, SECONDLOOK_JIRA_URL: jira.url, SECONDLOOK_JIRA_PROJECTS: 'SHOP' };
    const alone = async (env: object) => {
      const result = await runCli(['doctor', '--model', 'none'], { env: { ...set, ...env } });
      return `${result.code} ${lineOf('Jira', result)}`;
    };
    expect(await alone({})).toMatch(/^0 ✓ .*shows SHOP to Review bot/);
    expect(await alone({ JIRA_EMAIL: '' })).toMatch(/^2 ✗ .*refused JIRA_TOKEN.*JIRA_EMAIL/);
    expect(await alone({ SECONDLOOK_JIRA_PROJECTS: 'SHPO' })).toMatch(/^2 ✗ .*no project SHPO/);
    expect(await alone({ SECONDLOOK_JIRA_PROJECTS: '' })).toMatch(/^2 ✗ .*needs jiraProjects/);

    const { forge, project, doctor } = await setUp(startFakeGitLab);
    for (const isPublic of [true, false]) {
      await project.setPublic(isPublic);
      expect((await doctor({ ...forge.env, ...set })).stdout.includes('--restricted-tickets')).toBe(isPublic);
    }
  });
});

test('a folder that cannot be written is named: the temporary one fails, the cache only warns', async () => {
  const file = join(scratchFolder(), 'file');
  writeFileSync(file, '');
  const doctor = (env: object) => runCli(['doctor', '--model', 'none'], { env });
  const [temporary, cache] = [await doctor({ TMPDIR: file }), await doctor({ SECONDLOOK_CACHE_DIR: file })];
  expect([temporary.code, lineOf('Folders', temporary)]).toEqual([
    2,
    expect.stringMatching(/^✗ .*ENOTDIR.*Set TMPDIR/),
  ]);
  expect([cache.code, lineOf('Folders', cache)]).toEqual([0, expect.stringMatching(/^! .*--cache-dir/)]);
  expect(lineOf('Folders', await doctor({}))).toBeUndefined();
});
