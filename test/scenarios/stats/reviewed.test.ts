import { expect, test } from 'vitest';
import { SHARE, share, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds, type Scene } from '../../pull-request/scene.ts';
import { runCli } from '../../support/cli.ts';

const gitlab = useGitLab();
const LOCK_FILE = { 'package-lock.json': '{ "lockfileVersion": 3 }\n' };
const refusal = () => Response.json({ error: { message: 'Invalid key' } }, { status: 401 });

async function counted({ project }: Scene) {
  const args = ['stats', project.url, '--format', 'json', '--no-after-merge'];
  const { total, records } = JSON.parse((await runCli(args, { env: gitlab.forge().env })).stdout);
  const { reviewed, attempted } = total.pullRequests;
  return { reviewed, attempted, isTimed: records[0].firstReviewAt !== null };
}
const REVIEWED = { reviewed: 1, attempted: 0, isTimed: true };
const NOT_REVIEWED = { reviewed: 0, attempted: 1, isTimed: false };

test('a pull request with only a lock file is not reviewed, even after a question, until it gains code', async () => {
  const scene = await gitlab.open({ after: LOCK_FILE });
  scene.model.script.answer = () => ({ reasoning: '', reply: 'Nothing to read.' });
  await scene.run();
  await scene.pr.comment('dev', '/secondlook anything?');
  expect((await scene.run()).tasks).toEqual(['answer']);
  expect(await counted(scene)).toEqual(NOT_REVIEWED);

  await scene.push({ 'fine.js': 'export const fine = 1;\n' });
  await scene.run();
  expect(await counted(scene)).toEqual(REVIEWED);
});

test.each([
  ['the finder fails', 'find', {}],
  ['the verifier fails', 'verify', {}],
  ['the finder fails, and a check finds something', 'find', { 'a.js': '<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n' }],
])('a pull request on which %s is not reviewed, until a run gets through', async (_, task, more) => {
  const scene = await gitlab.open({ after: { 'share.js': share(), ...more } });
  const { script } = scene.model;
  scene.model.script = { ...script, [task]: refusal };
  await scene.run();
  expect(await counted(scene)).toEqual(NOT_REVIEWED);

  scene.model.script = { find: finds([SHARE]) };
  await scene.run();
  expect(await counted(scene)).toEqual(REVIEWED);
});
