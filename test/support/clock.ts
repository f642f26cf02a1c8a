import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';

/** An hour in seconds, as settings count time. */
export const HOUR = 3600;

/**
 * Lets a test choose when a time limit of an hour or more runs out, while shorter timers keep to the real clock. The
 * result fires every such timer that was set for up to that many seconds.
 */
export function controlLongTimers(): (seconds: number) => void {
  const spy = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => spy.mockRestore());
  return (seconds) => {
    const due = spy.mock.calls.filter(([, ms]) => ms >= HOUR * 1000 && ms <= seconds * 1000);
    for (const [fire] of due.toSorted(([, a], [, b]) => a - b)) fire();
  };
}

/** Stops `Date.now()` for a test, while timers keep to the real clock. The result moves it on by so many seconds. */
export function controlDate(): (seconds: number) => void {
  let now = Date.now();
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now);
  onTestFinished(() => spy.mockRestore());
  return (seconds) => {
    now += seconds * 1000;
  };
}

/** Fakes all timers for synchronous work only, so that no timer left by another test file can end up among them. */
export function withFakeTimers(work: () => void): void {
  vi.useFakeTimers();
  try {
    work();
  } finally {
    vi.useRealTimers();
  }
}

/** Waits out the last minute of a day in UTC, so that a test of spending lies within one day by the database's clock. */
export async function withinOneDay(): Promise<void> {
  const left = new Date().setUTCHours(24, 0, 0, 0) - Date.now();
  if (left < 60_000) await sleep(left + 1000);
}
