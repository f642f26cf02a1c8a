import { expect, test } from 'vitest';
import { controlLongTimers, HOUR } from '../support/clock.ts';
import { cartRepository, finds, offByOne, reviewer } from './harness.ts';

const run = await reviewer();

test('a model that hangs leaves time to verify what another has found', async () => {
  const passTime = controlLongTimers();
  let onProgress: (event: { done?: number }) => void;
  const otherHasFinished = new Promise<void>((resolve) => {
    onProgress = ({ done }) => done === 1 && resolve();
  });
  const hang = () => new Promise(() => otherHasFinished.then(() => passTime(9 * HOUR)));
  const find = ({ model }) => (model === 'slow' ? hang() : finds(offByOne())());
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
});
