import { setImmediate } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';
import pLimit from 'p-limit';

/**
 * Gives a function that runs its work and returns the result, or null if that takes longer than `ms`. A script's
 * timeout is the one thing that interrupts a regular expression in the middle of a match.
 */
export function timeLimiter(ms: number): <Result>(work: () => Result) => Result | null {
  const [script, context] = [new Script('work()'), createContext()];
  return (work) => {
    context.work = work;
    try {
      return script.runInContext(context, { timeout: ms });
    } catch {
      return null;
    }
  };
}

/** Runs its work and returns the result, or null once the time is spent or the run is aborted. */
type TimeAllowance = <Result>(work: () => Result | Promise<Result>) => Promise<Result | null>;

const SHARE_OF_TIMEOUT = 0.1;
const MIN_SECONDS = 5;

/** Bounds the sum of many steps that nothing can interrupt, such as parsing each of 3,000 crafted files. */
export function timeAllowance(timeoutSeconds: number, signal: AbortSignal): TimeAllowance {
  const inTurn = pLimit(1);
  let leftMs = Math.max(timeoutSeconds * SHARE_OF_TIMEOUT, MIN_SECONDS) * 1000;
  return (work) =>
    inTurn(async () => {
      // Yielding between steps lets signals, lock renewals and the service's other jobs run.
      await setImmediate();
      if (leftMs <= 0 || signal.aborted) return null;
      const start = performance.now();
      const result = await work();
      leftMs -= performance.now() - start;
      return result;
    });
}
