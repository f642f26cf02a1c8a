import { expect, test } from 'vitest';
import { controlLongTimers, HOUR } from '../support/clock.ts';
import { confirmAll } from '../support/scripted-model.ts';
import { cartRepository, finds, offByOne, reviewer } from './harness.ts';

const run = await reviewer();

test('a model that hangs leaves time to verify what another has found', async () => {
  const passTime = controlLongTimers();
  let onProgress: (event: { done?: number }) => void;
  const otherHasFinished = new Promise<void>((resolve) => {
    onProgress = ({ done }) => done === 1 && resolve();
  });
  const hang = () => new Promise(() => otherHasFinished.then(() => passTime(9 * HOUR)));
  // Its first answer is of no use, but keeps it from being given up early.
  let asked = 0;
  const slow = () => (asked++ === 0 ? { findings: 'none' } : hang());
  const find = ({ model }) => (model === 'slow' ? slow() : finds(offByOne())());
  const options = {
    model: ['compatible:a', 'compatible:slow'],
    verifyModel: 'compatible:a',
    timeout: 10 * HOUR,
    context: 'diff',
    onProgress,
  };
  const { report } = await run(cartRepository(), { find }, options);
  expect(report).toMatchObject({ outcome: 'partial', findings: [{ sources: ['compatible:a'] }] });
  expect(report.reason).toContain('--timeout');
  expect(report.reasons).toMatchObject([{ code: 'deadline' }]);
});

const twoModels = { model: ['compatible:a', 'compatible:slow'], timeout: 10 * HOUR, context: 'diff' };

test('a model that never answers is given up at half time, and the other verifies its own findings', async () => {
  const passTime = controlLongTimers();
  const find = ({ model }) => (model === 'slow' ? new Promise(() => {}) : finds(offByOne())());
  const verify = ({ model }) => (model === 'slow' ? new Promise(() => passTime(5 * HOUR)) : confirmAll());
  const { report } = await run(cartRepository(), { find, verify }, twoModels);
  expect(report).toMatchObject({ outcome: 'partial', findings: [{ sources: ['compatible:a'] }] });
  expect(report.files).toMatchObject([{ status: 'reviewed' }]);
  expect(report.reason).toContain('compatible:slow gave no answer');
});

test('two models that are both slow keep all of the time', async () => {
  const passTime = controlLongTimers();
  const asked: Array<() => void> = [];
  const find = async () => {
    await new Promise<void>((resolve) => {
      if (asked.push(resolve) < 2) return;
      passTime(5 * HOUR);
      for (const answer of asked) answer();
    });
    return finds(offByOne())();
  };
  const { report } = await run(cartRepository(), { find }, twoModels);
  expect(report).toMatchObject({ outcome: 'complete', findings: [{ sources: ['compatible:a', 'compatible:slow'] }] });
});
