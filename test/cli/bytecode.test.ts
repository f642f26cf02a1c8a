import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cartRepository } from '../review/harness.ts';
import { runCli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';

const SPY = `const vm = require('node:vm');
vm.Script = class extends vm.Script {
  constructor(source, options) {
    super(source, options);
    if (options?.cachedData) console.error(this.cachedDataRejected ? 'bytecode refused' : 'bytecode taken');
  }
};`;

test.each([
  ['', 'taken'],
  ['--stack-trace-limit=33', 'refused'],
])("with the V8 flags %j, the build's bytecode is %s and the review runs", async (flags, fate) => {
  const spy = join(scratchFolder(), 'spy.cjs');
  writeFileSync(spy, SPY);
  const env = { NODE_OPTIONS: `--require=${spy} ${flags}` };
  const { stdout, stderr } = await runCli(['review', '--format', 'json'], { cwd: cartRepository().path, env });
  expect(JSON.parse(stdout).outcome).toBe('checks-only');
  expect([...new Set(stderr.match(/^bytecode \w+/gm))]).toEqual([`bytecode ${fate}`]);
});
