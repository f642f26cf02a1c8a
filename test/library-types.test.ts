import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from './support/scratch.ts';

const CALLER = `
import { type Report, review } from './types/index.js';

const report: Report = await review({ base: 'main', staged: false, model: 'none', depth: 'quick', maxCost: null });
await review({ patch: new Uint8Array(), ignore: ['dist/'], prices: { a: { input: 1, output: 2 } } });
export const line: number | undefined = report.findings[0]?.startLine;
// @ts-expect-error
await review({ depth: 'deep' });
// @ts-expect-error
await review({ dryRun: 'yes' });
// @ts-expect-error
await review({ minConfidence: null });
// @ts-expect-error
await review({ rules: [{ id: 'a' }] });
`;

function tsc(...args: string[]) {
  const { status, stdout } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', ...args], {
    encoding: 'utf8',
  });
  return { status, stdout };
}

test("the published types check a caller's options with none of our packages installed", () => {
  const folder = scratchFolder();
  expect(tsc('-p', 'tsconfig.types.json', '--outDir', join(folder, 'types'))).toEqual({ status: 0, stdout: '' });
  const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', target: 'es2023', types: [] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['caller.ts'] }));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  writeFileSync(join(folder, 'caller.ts'), CALLER);
  expect(tsc('-p', folder)).toEqual({ status: 0, stdout: '' });
});
