import { setTimeout as sleep } from 'node:timers/promises';

/** Waits, and ends early without an error when the signal aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal }).catch(() => {});
}

/** Repeats `work` until the signal aborts. Only the first failure in a row is reported, to keep an outage quiet. */
export async function repeat(
  everyMs: number,
  signal: AbortSignal,
  work: () => Promise<void>,
  onFailure: (error: unknown) => void,
): Promise<void> {
  let isFailing = false;
  while (!signal.aborted) {
    const startedAt = performance.now();
    try {
      await work();
      isFailing = false;
    } catch (error) {
      if (!isFailing && !signal.aborted) onFailure(error);
      isFailing = true;
    }
    // The interval runs from start to start, but slow work still gets a rest.
    await pause(Math.max(everyMs - (performance.now() - startedAt), everyMs / 2), signal);
  }
}
