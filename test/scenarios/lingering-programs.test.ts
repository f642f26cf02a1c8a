import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { GOOD, open } from '../engines/harness.ts';
import { scratchFolder } from '../support/scratch.ts';

const claudeResult = (fields: object) => ({ type: 'result', subtype: 'success', is_error: false, ...fields });

/** A gateway to a stand-in for a CLI, which prints these lines and then does `afterwards`. */
async function openStandIn(name: string, model: string, lines: object[], afterwards: string) {
  const folder = scratchFolder();
  const printing = lines.map((line) => `console.log(${JSON.stringify(JSON.stringify(line))});`).join('');
  writeFileSync(join(folder, name), `#!${process.execPath}\n${printing}\n${afterwards}\n`, { mode: 0o755 });
  const env = { PATH: folder, ANTHROPIC_API_KEY: 'dummy', CODEX_API_KEY: 'dummy' };
  return open({ model: [model] }, { env });
}

test.each([
  ['claude', 'claude-code', [claudeResult({ result: GOOD })]],
  [
    'codex',
    'codex',
    [
      { type: 'item.completed', item: { type: 'agent_message', text: GOOD } },
      { type: 'turn.completed', usage: {} },
    ],
  ],
])('the answer of a %s that never exits is used', async (name, model, lines) => {
  const { ask } = await openStandIn(name, model, lines, 'setTimeout(() => {}, 600_000);');
  expect((await ask()).value).toMatchObject({ reply: 'fine' });
});

test('a result marked both "success" and as an error is a failure, whatever it holds', async () => {
  const result = claudeResult({ is_error: true, api_error_status: 401, result: GOOD });
  const { ask } = await openStandIn('claude', 'claude-code', [result], '');
  await expect(ask()).rejects.toThrow('Check ANTHROPIC_API_KEY');
});

test('a daemon that a program leaves on its output does not hold up the answer', async () => {
  const pidFile = join(scratchFolder(), 'pid');
  const daemon = `const { spawn } = require('node:child_process');
    const child = spawn(process.execPath, ['-e', 'setTimeout(() => {}, 600_000)'], { detached: true, stdio: 'inherit' });
    require('node:fs').writeFileSync(${JSON.stringify(pidFile)}, String(child.pid));
    child.unref();`;
  const { ask } = await openStandIn('ask', 'command:ask', [JSON.parse(GOOD)], daemon);
  onTestFinished(() => void process.kill(Number(readFileSync(pidFile, 'utf8'))));
  expect((await ask()).value).toMatchObject({ reply: 'fine' });
});
