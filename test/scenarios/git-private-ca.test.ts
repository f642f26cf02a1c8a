import { getRequestListener } from '@hono/node-server';
import { expect, onTestFinished, test } from 'vitest';
import { openRemote } from '../git/support.ts';
import { answerGit } from '../support/git-http.ts';
import { listenPrivately } from '../support/http-server.ts';
import { TestRepository } from '../support/repository.ts';
import { cleanEnvironment, testScope } from '../support/scratch.ts';

test('git trusts the same private authority as the rest of the run, and says so when none is named', async () => {
  const origin = new TestRepository({ 'a.txt': 'one\n' });
  const answer = getRequestListener((each) => answerGit(each, origin.path), { overrideGlobalObjects: false });
  const server = await listenPrivately(answer);
  onTestFinished(server.close);
  const url = `${server.url}/app.git`;

  await expect((await openRemote(url)).target()).rejects.toThrow(/--ca-file/);
  const scope = testScope({ env: cleanEnvironment({ CI_SERVER_TLS_CA_FILE: server.caFile }) });
  expect((await (await openRemote(url, {}, {}, scope)).target()).commit).toBe(origin.git('rev-parse', 'main'));
});
