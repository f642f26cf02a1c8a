import { afterAll, expect, test } from 'vitest';
import { examine } from '../../src/app/doctor.ts';
import { readLayers } from '../../src/config/load.ts';
import { withRun } from '../../src/run/run.ts';
import { runCli } from '../support/cli.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { TestRepository } from '../support/repository.ts';
import { cleanEnvironment, testScope } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { buggyPullRequest } from './jobs.ts';

const gitlab = await startFakeGitLab();
const model = await startScriptedModel({
  answer: (call) => (call.model === 'gone' ? new Response('{}', { status: 401 }) : { reasoning: '', reply: 'ok' }),
});
afterAll(() => Promise.all([gitlab.stop(), model.close()]));
const { project, pull } = await buggyPullRequest(gitlab);

async function doctor(url: string, env: object) {
  const scope = testScope({ env: cleanEnvironment({ ...model.env, ...env }) });
  return withRun(await readLayers({}, scope), scope, async (run) => {
    const lines = [];
    for await (const { status, topic, text } of examine(run, { url, directory: '.' }))
      lines.push(`${status} ${topic}: ${text}`);
    return lines.join('\n');
  });
}

test('a sound set-up passes with one model call and no comment', async () => {
  project.state.threadsBlockMerge = true;
  const result = await doctor(project.url, gitlab.env);
  expect(result).toMatch(
    /ok Git.*\nok Settings.*\nok Forge.*\nok Token: It comments as bot.\nok Code.*\nok Merges: Open threads block.*\nok Builds.*\nwarning Tickets: Not checked.*\nok Model.*$/,
  );
  expect([model.calls.length, await pull.threads()]).toEqual([1, []]);
});

test('a read-only token and a broken model each name their fix, and a fallback hides nothing', async () => {
  const models = { SECONDLOOK_MODEL: 'compatible:gone', SECONDLOOK_FALLBACK_MODEL: 'compatible:spare' };
  const result = await doctor(pull.url, { ...gitlab.readOnlyEnv, ...models });
  expect(result).toMatch(/^misconfigured Token: .*read-only.*api scope/m);
  expect(result).toMatch(/^(misconfigured|unreachable) Model: .*SECONDLOOK_API_KEY.*\nok Model: compatible:spare/m);
});

test('a project with no pull request does not claim that the token can comment', async () => {
  expect(await doctor((await gitlab.createProject({ a: 'a' })).url, gitlab.env)).toMatch(/^warning Token: /m);
});

test('every failure is listed, and the exit code tells', async () => {
  const repository = new TestRepository({ '.secondlook.yml': 'langauge: en\n' });
  repository.git('remote', 'add', 'origin', `${project.url}.git`);
  const { code, stdout } = await runCli(['doctor'], { cwd: repository.path, env: { ...gitlab.env, GITLAB_TOKEN: '' } });
  expect(stdout).toMatch(
    /✗ Settings .*Did you mean "language".*\n✗ Forge .*set GITLAB_TOKEN.*\n✗ Model .*--model.\n\n3 checks failed/,
  );
  expect(code).toBe(2);
});
