import { expect, test, vi } from 'vitest';
import { createProgress } from '../../src/cli/progress.ts';
import { withFakeTimers } from '../support/clock.ts';

function start(isTTY: boolean, env = {}) {
  const stream = { isTTY, text: '', write: (text: string) => (stream.text += text) };
  const progress = createProgress(stream, env, (text) => text.replaceAll('hunter2', '[masked]'));
  /** What is left on each line after the erasures. */
  const screen = () =>
    stream.text
      .split('\n')
      .map((line) => line.split('\r\x1b[2K').at(-1).replaceAll('\x1b[?7l', '').replaceAll('\x1b[?7h', ''));
  return { stream, progress, screen };
}

test('at a terminal one live line is redrawn, notes stay above it, and stopping leaves nothing running', () =>
  withFakeTimers(() => {
    const { progress, screen } = start(true, { NO_COLOR: '1' });
    progress.report({ kind: 'step', text: 'Reading the change' });
    progress.report({ kind: 'warning', text: 'Retrying' });
    progress.report({ kind: 'step', text: 'Reviewing', done: 1, total: 4 });
    vi.advanceTimersByTime(65_100);
    expect(screen()).toEqual(['Warning: Retrying', expect.stringMatching(/^. Reviewing \(1\/4\) 1m 5s$/)]);
    progress.stop();
    expect(screen()).toEqual(['Warning: Retrying', '']);
    expect(vi.getTimerCount()).toBe(0);
  }));

test.each([
  ['a pipe', false, {}],
  ['a dumb terminal', true, { TERM: 'dumb' }],
  ["a CI job's terminal", true, { CI: 'true' }],
])('%s gets a plain line a step, and another only after a while', (_, isTTY, env) =>
  withFakeTimers(() => {
    const { progress, stream } = start(isTTY, env);
    progress.report({ kind: 'step', text: 'Reading the change' });
    for (let second = 0; second < 15; second++) {
      progress.report({ kind: 'download', text: 'Downloading', bytes: second * 1e8, totalBytes: 15e8 });
      vi.advanceTimersByTime(1000);
    }
    progress.stop();
    expect(stream.text).toBe('Reading the change\nDownloading (0 of 1,500 MB)\nDownloading (1,000 of 1,500 MB)\n');
  }),
);

test.each([true, false])('secrets and control sequences never reach the stream (terminal: %s)', (isTTY) => {
  const { progress, stream } = start(isTTY);
  for (const kind of ['step', 'note', 'warning'] as const) progress.report({ kind, text: 'hunter2 \x1b]0;title\x07' });
  progress.stop();
  expect(stream.text).toContain('[masked]');
  expect(stream.text).not.toContain('hunter2');
  expect(stream.text).not.toContain('\x1b]');
});
