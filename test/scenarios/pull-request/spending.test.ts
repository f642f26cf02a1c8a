import { expect, test } from 'vitest';
import { readHistory } from '../../../src/pull-request/markers/history.ts';
import { recordedTotals, sumUsage } from '../../../src/pull-request/spending.ts';
import { SHARE, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds, type Scene, withMethods } from '../../pull-request/scene.ts';
import { confirmAll } from '../../support/scripted-model.ts';

const gitlab = useGitLab();
const PRICED = { prices: { 'compatible:scripted': { input: 10, output: 10 } } };

/** What `stats` reads from the forge alone. */
async function onRecord(scene: Scene) {
  const forge = await scene.connect();
  const [conversation, { self }] = await Promise.all([forge.conversation(), forge.access()]);
  const accounts = { self, botAccounts: [] };
  return sumUsage(recordedTotals({ conversation, accounts, history: readHistory(conversation, accounts) }));
}

const billedInput = ({ model }: Scene) =>
  model.calls.reduce((sum, { prompt }) => sum + Math.ceil(prompt.length / 4), 0);

/** Runs until the verifier is asked, and is cancelled while that call is in flight. */
async function cancelWhileVerifying(scene: Scene, options = {}) {
  const cancel = new AbortController();
  scene.model.script.verify = () => {
    cancel.abort(new Error('Cancelled.'));
    return new Promise(() => {});
  };
  await expect(scene.run({ signal: cancel.signal, ...options })).rejects.toThrow('Cancelled.');
  scene.model.script.verify = () => confirmAll();
}

test("cancelled runs' calls are on record at once, and the next summary counts each of them once", async () => {
  const scene = await gitlab.open({}, PRICED);
  await cancelWhileVerifying(scene);
  await cancelWhileVerifying(scene);
  expect(await onRecord(scene)).toMatchObject({ calls: 4, isLowerBound: true });

  await scene.run();
  const recorded = await onRecord(scene);
  expect([recorded.calls, await scene.comments('lock')]).toEqual([scene.model.calls.length, []]);
  expect(recorded.inputTokens).toBeLessThan(billedInput(scene));
  expect(recorded.inputTokens).toBeGreaterThan(0.8 * billedInput(scene));
  expect(await scene.summary()).toContain(`Cost: at least $${recorded.costUsd.toFixed(2)}`);
});

test('a run that is cancelled between its calls and its writes is counted exactly', async () => {
  const scene = await gitlab.open({}, PRICED);
  const cancel = new AbortController();
  const wrapForge = withMethods((forge) => ({
    pullRequest() {
      if (scene.model.calls.length > 0) cancel.abort(new Error('Cancelled.'));
      return forge.pullRequest();
    },
  }));
  await expect(scene.run({ signal: cancel.signal, wrapForge })).rejects.toThrow('Cancelled.');
  await scene.run();
  expect(await onRecord(scene)).toMatchObject({ calls: 4, inputTokens: billedInput(scene) });
  expect(await scene.summary()).not.toContain('at least');
});

test('what a cancelled run left is not counted again when it can be neither deleted nor edited', async () => {
  const scene = await gitlab.open({}, PRICED);
  await cancelWhileVerifying(scene);
  const [left] = await scene.comments('lock');
  const keeping = (write: 'deleteComment' | 'editComment', forge) => (comment, body?) =>
    comment.body === left.body ? Promise.reject(new Error('Refused.')) : forge[write](comment, body);
  const wrapForge = withMethods((forge) => ({
    deleteComment: keeping('deleteComment', forge),
    editComment: keeping('editComment', forge),
  }));
  await scene.run({ wrapForge });
  await scene.run({ wrapForge, full: true });
  expect(await scene.comments('lock')).toHaveLength(1);
  expect((await onRecord(scene)).calls).toBe(scene.model.calls.length);
});

test('a run whose pull request is closed meanwhile leaves what it spent', async () => {
  const scene = await gitlab.open({}, PRICED);
  scene.model.script.find = (call) => scene.pr.close().then(() => finds([SHARE])(call));
  expect((await scene.run()).outcome).toBe('skipped');
  expect(await onRecord(scene)).toMatchObject({ calls: 2, inputTokens: billedInput(scene) });
});

test("cancelled runs count towards the pull request's ceiling", async () => {
  const scene = await gitlab.open({}, { ...PRICED, maxPrTokens: 1000 });
  await cancelWhileVerifying(scene);
  expect(await scene.run()).toMatchObject({ reasons: [{ code: 'spend-ceiling' }], calls: [] });
});

test('the totals are a lower bound from the moment that the summary is deleted, and stay one', async () => {
  const scene = await gitlab.open({}, PRICED);
  await scene.run();
  expect((await onRecord(scene)).isLowerBound).toBeUndefined();
  await (await scene.connect()).deleteComment((await scene.history()).summary.comment);
  expect(await onRecord(scene)).toMatchObject({ calls: 0, isLowerBound: true });
  await scene.run();
  await scene.run({ full: true });
  expect(await onRecord(scene)).toMatchObject({ calls: scene.model.calls.length - 2, isLowerBound: true });
});
