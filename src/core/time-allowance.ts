import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';

/** Runs its work and returns the result, or null once the time is spent or the run is aborted. */
export type TimeAllowance = <Result>(work: () => Result | Promise<Result>) => Promise<Result | null>;

const SHARE_OF_TIMEOUT = 0.1;
const MIN_SECONDS = 5;

/** Bounds the sum of many steps that nothing can interrupt, such as parsing each of 3,000 crafted files. */
export function timeAllowance(timeoutSeconds: number, signal: AbortSignal): TimeAllowance {
  const inTurn = pLimit(1);
  let leftMs = Math.max(timeoutSeconds * SHARE_OF_TIMEOUT, MIN_SECONDS) * 1000;
  return (work) =>
    inTurn(async () => {
      // Signals, lock renewals and the service's other jobs are heard between steps.
      await setImmediate();
      if (leftMs <= 0 || signal.aborted) return null;
      const start = performance.now();
      const result = await work();
      leftMs -= performance.now() - start;
      return result;
    });
}
