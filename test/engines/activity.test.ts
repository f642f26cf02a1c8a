import { expect, onTestFinished, test, vi } from 'vitest';
import { CallActivity } from '../../src/engines/activity.ts';

/** Calls to one model on a fake clock, with an idle limit of 10 seconds. */
function model() {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const inFlight = new Set<CallActivity>();
  return (isStreamed = true) => {
    const call = Object.assign(new CallActivity(new AbortController().signal, 10, inFlight), { isStreamed });
    void call.during(() => new Promise(() => {}));
    return call;
  };
}

/** The second in which a call is ended and why, with `each` done once a second; null if it lasts a minute. */
function endOf(call: CallActivity, each: (second: number) => unknown = () => {}): string | null {
  for (let second = 0; second < 60; second++) {
    each(second);
    vi.advanceTimersByTime(1000);
    if (call.signal.aborted) return `${second + 1}: ${call.signal.reason.message}`;
  }
  return null;
}

function write(call: CallActivity): void {
  call.heardBytes();
  call.heardOutput(5);
}

test('a stream that has begun may be silent for the idle limit', () => {
  const call = model()();
  expect(endOf(call, (second) => second <= 30 && write(call))).toBe(
    '40: fell silent for 10 s. If the model is only slow, raise --idle-timeout.',
  );
});

test('the first byte and keep-alives are waited for twice as long', () => {
  const start = model();
  expect(endOf(start())).toMatch(/^20: sent nothing for 20 s/);
  const call = start();
  expect(endOf(call, () => call.heardBytes())).toMatch(/^20: sent only keep-alives for 20 s/);
});

test('a call that is not streamed has no idle limit', () => {
  expect(endOf(model()(false))).toBeNull();
});

test("a call in a busy server's queue waits, but one that has stalled beside it does not", () => {
  const start = model();
  const [busy, queued, stalled] = [start(), start(), start()];
  write(stalled);
  expect(endOf(queued, () => write(busy))).toBeNull();
  expect(stalled.signal.aborted).toBe(true);
});
