import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, inject, test } from 'vitest';
import { cartRepository, FIXED_LOOP, finds, offByOne } from '../review/harness.ts';
import { cleanEnvironment, scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { SAMPLES } from '../syntax/samples.ts';

const model = await startScriptedModel({ find: finds(offByOne({ suggestion: FIXED_LOOP })) });
afterAll(() => model.close());

// The last commit, which is what a user's clone has.
const source = `git+file://${process.cwd()}`;
const reviewed = { outcome: 'complete', findings: [{ path: 'cart.js', startLine: 3, suggestion: FIXED_LOOP }] };

const run = async (program: string, args: string[], cwd: string, env = inject('installEnvironment')) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;

async function reviewWith(binary: string) {
  const stdout = await run(binary, ['review', '--format', 'json'], cartRepository().path, cleanEnvironment(model.env));
  return JSON.parse(stdout);
}

test('installed from a tarball, it reviews, parses every language and takes under 150 MB', async () => {
  const [folder, prefix] = [scratchFolder(), scratchFolder()];
  const tarball = (await run('npm', ['pack', '--silent', '--allow-git=all', source], folder)).trim();
  await run('npm', ['install', '--global', '--prefix', prefix, join(folder, tarball)], folder);
  expect(await reviewWith(join(prefix, 'bin/secondlook'))).toMatchObject(reviewed);
  const samples = Object.entries(SAMPLES).map(([name, text]) => [name, text.replace(/\$?items(?!.*items)/s, '1')]);
  const everyLanguage = cartRepository(SAMPLES, Object.fromEntries(samples)).path;
  const report = await run(
    join(prefix, 'bin/secondlook'),
    ['review', '--format', 'json'],
    everyLanguage,
    cleanEnvironment(model.env),
  );
  expect(JSON.parse(report)).toMatchObject({ outcome: 'complete' });
  expect(Number.parseInt(await run('du', ['-sm', prefix], folder), 10)).toBeLessThanOrEqual(150);
});

test('installed from a git URL, it reviews as a command and as a typed library', async () => {
  const prefix = scratchFolder();
  await run('npm', ['install', '--prefix', prefix, '--allow-git=root', source], prefix);
  expect(await reviewWith(join(prefix, 'node_modules/.bin/secondlook'))).toMatchObject(reviewed);

  writeFileSync(
    join(prefix, 'use.mts'),
    `import { review, type Report } from 'secondlook';
     const report: Report = await review({ directory: ${JSON.stringify(cartRepository().path)}, model: 'none' });
     // @ts-expect-error: the types are real
     const wrong: number = report.outcome;
     console.log(wrong);`,
  );
  const compile = ['--strict', '--module', 'nodenext', '--target', 'es2022', 'use.mts'];
  await run(join(process.cwd(), 'node_modules/.bin/tsc'), compile, prefix);
  expect(await run(process.execPath, ['use.mjs'], prefix, cleanEnvironment())).toBe('checks-only\n');
});
