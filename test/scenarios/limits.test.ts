import { execFileSync, spawn } from 'node:child_process';
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { type CliOptions, runCli } from '../support/cli.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

const MIB = 1024 * 1024;
const small = repositoryWithChange({ 'a.txt': 'one\n' }, { 'a.txt': 'two\n' });

/** A run that takes in too much before it refuses dies of this heap. */
function review(flags: string[], { env, ...options }: CliOptions = {}) {
  const capped = { NODE_OPTIONS: '--max-old-space-size=256', SECONDLOOK_MODEL: 'none', ...env };
  return runCli(['review', '--format', 'json', ...flags], { ...options, env: capped });
}

function fileOf(content: string, size = content.length): string {
  const path = join(scratchFolder(), 'input');
  writeFileSync(path, content);
  truncateSync(path, size);
  return path;
}

/** As the shell's `<(…)` gives: it has no size to check first. */
function endlessPipe(): string {
  const path = join(scratchFolder(), 'pipe');
  execFileSync('mkfifo', [path]);
  const writer = spawn('sh', ['-c', 'exec yes > "$0"', path], { stdio: 'ignore' });
  onTestFinished(() => void writer.kill());
  return path;
}

const added = (path: string, count: number, line = 'x') =>
  `--- /dev/null\n+++ b/${path}\n@@ -0,0 +1,${count} @@\n${`+${line}\n`.repeat(count)}`;
const addedFiles = (count: number) => Array.from({ length: count }, (_, index) => added(`${index}.txt`, 1)).join('');
const refusal = (cause: string) => ({ code: 2, stdout: '', stderr: expect.stringContaining(cause) });

test.each([
  ['100001 changed lines', () => fileOf(added('a.txt', 100_001))],
  ['3001 files', () => fileOf(addedFiles(3001))],
  ['200000 files', () => fileOf(addedFiles(200_000))],
  ['over 1000000 lines', () => fileOf(added('a.txt', 20_000_000))],
  ['over 100 MB', () => fileOf('', 101 * MIB)],
])('a patch of %s is refused', async (cause, make) => {
  expect(await review(['--patch', make()])).toMatchObject(refusal(cause));
});

test('a file past the size limit is named and left out, also when only its hunks are at hand', async () => {
  const input = added('big.py', 1, 'x = 1; '.repeat(MIB)) + added('small.py', 1);
  expect(JSON.parse((await review(['--patch', '-'], { input })).stdout).files).toMatchObject([
    { path: 'big.py', reason: 'too-large' },
    { path: 'small.py', reason: 'no-model' },
  ]);
});

test.each([
  ['3001 files', () => Object.fromEntries(Array.from({ length: 3001 }, (_, index) => [`${index}.txt`, 'x\n']))],
  ['257 MiB', () => Object.fromEntries(Array.from({ length: 257 }, (_, index) => [`${index}.bin`, Buffer.alloc(MIB)]))],
  ['5000000 changed lines', () => Object.fromEntries([...'abcdefghij'].map((name) => [name, 'x\n'.repeat(500_000)]))],
])('a branch of %s is refused', async (cause, make) => {
  const { path } = repositoryWithChange({ 'a.txt': 'one\n' }, make());
  expect(await review([], { cwd: path })).toMatchObject(refusal(cause));
});

test.each([
  ['--config', 'over 256 KiB', () => fileOf('\n'.repeat(50 * MIB))],
  ['--config', 'over 256 KiB', endlessPipe],
  ['--import-sarif', 'over 64 MB', () => fileOf('', 65 * MIB)],
  ['--import-sarif', 'over 64 MB', endlessPipe],
  [
    '--import-sarif',
    '"runs[0].results[0].message"',
    () => fileOf(`{"runs":[{"tool":{"driver":{"name":"L"}},"results":[${'{},'.repeat(1_000_000)}{}]}]}`),
  ],
])('%s is refused with "%s" (%#)', async (flag, cause, make) => {
  expect(await review([flag, make()], { cwd: small.path })).toMatchObject(refusal(cause));
});

test('a glob that backtracks without end is stopped and named', async () => {
  const glob = `${'*a'.repeat(20)}*b`;
  const { path } = repositoryWithChange({ '.secondlook.yml': `ignore: ["${glob}"]` }, { ['a'.repeat(100)]: 'x\n' });
  expect(await review([], { cwd: path })).toMatchObject(refusal(`"${glob}" takes too long`));
});

test('a file that exhausts the parser costs only its own syntax check', async () => {
  const broken = { 'b.java': 'class B { void f( {} }\n', 'c.js': 'function c() {\n' };
  const { path } = repositoryWithChange({ 'a.txt': 'one\n' }, { 'a.java': `${'a<'.repeat(8000)}\n`, ...broken });
  const model = await startScriptedModel();
  onTestFinished(model.close);
  const { code, stdout, stderr } = await review([], { cwd: path, env: model.env });
  expect([code, stderr]).toEqual([0, expect.not.stringContaining('Aborted')]);
  expect(JSON.parse(stdout).findings.map((finding) => finding.path)).toEqual(Object.keys(broken));
});

test('a file that is slow to parse does not fail the review', async () => {
  const slow = 'a ? ( { <\n'.repeat(40_000);
  const { path } = repositoryWithChange({ 'a.js': `one();\n${slow}` }, { 'a.js': `two();\n${slow}` });
  const model = await startScriptedModel();
  onTestFinished(model.close);
  const { code, stdout } = await review([], { cwd: path, env: model.env });
  expect([code, JSON.parse(stdout).outcome]).toEqual([0, 'complete']);
});

test('many files that are slow to parse get a share of the time limit, and the report says so', async () => {
  // Each parse moves the command's clock on by ten minutes, however fast the processor is.
  const slowParser = fileOf(`
    const Module = require('node:module');
    const [load, now] = [Module._load, performance.now.bind(performance)];
    let parses = 0;
    performance.now = () => now() + parses * 600_000;
    Module._load = (name, ...rest) => {
      const loaded = load(name, ...rest);
      if (name !== 'web-tree-sitter') return loaded;
      const { parse } = loaded.Parser.prototype;
      loaded.Parser.prototype.parse = function (...args) {
        parses++;
        return parse.apply(this, args);
      };
      return loaded;
    };`);
  const files = (first: string) =>
    Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`${index}.js`, `${first}();\n`]));
  const { path } = repositoryWithChange(files('one'), files('two'));
  const model = await startScriptedModel();
  onTestFinished(model.close);
  const env = { ...model.env, NODE_OPTIONS: `--require=${slowParser}` };
  expect(JSON.parse((await review(['--timeout', '36000'], { cwd: path, env })).stdout).notices).toEqual([
    { kind: 'check-stopped', detail: 'check:syntax' },
    { kind: 'parsing-stopped', detail: '' },
  ]);
});

test('a program that never stops writing fails the run', async () => {
  const { code, stdout } = await review(['--model', 'command:yes'], { cwd: small.path });
  expect([code, JSON.parse(stdout).outcome]).toEqual([3, 'failed']);
});

test.each([
  ['--token-budget', '100', 'budget'],
  ['--timeout', '0.5', 'deadline'],
])('past %s %s the file is reported as failed', async (flag, value, reason) => {
  const model = await startScriptedModel({ find: () => new Promise(() => {}) });
  onTestFinished(model.close);
  const { code, stdout } = await review([flag, value], { cwd: small.path, env: model.env });
  expect([code, JSON.parse(stdout).files]).toEqual([3, [{ path: 'a.txt', status: 'failed', reason }]]);
});
