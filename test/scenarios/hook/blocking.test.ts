import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { split } from 'shlex';
import { expect, test } from 'vitest';
import { findCheckout } from '../../../src/git/checkout.ts';
import { findHookPlace, installHook } from '../../../src/git/push-hook.ts';
import { scratchFolder, testScope } from '../../support/scratch.ts';
import { defectIn, file, pushRig } from './pushing.ts';

const { model, clone } = await pushRig();

async function aboutToPush(...flags: string[]) {
  const repository = clone();
  await repository.secondlook('hook', 'install', ...flags);
  repository.git('checkout', '--quiet', '-b', 'one');
  repository.commit(file('one'));
  model.script = { find: () => defectIn('one') };
  return repository;
}

test('shows a finding and lets the push go, whatever variables are set for review', async () => {
  const repository = await aboutToPush();
  const env = { SECONDLOOK_FAIL_ON: 'info', SECONDLOOK_STAGED: '1', SECONDLOOK_FORMAT: 'sarif' };
  const { code, stderr } = await repository.run('git', ['push', 'origin', 'one'], { env });
  expect(code).toBe(0);
  expect(stderr).toMatch(/Wrong result[\s\S]*one\.js:1/);
});

test('--fail-on stops the push for a finding that is serious enough, and only then', async () => {
  const repository = await aboutToPush('--fail-on', 'major', '--format', 'lines');
  const stopped = await repository.push('origin', 'one');
  expect([stopped.code, repository.onRemote('one')]).toEqual([1, '']);
  expect(stopped.stderr).toMatch(/^one\.js:1: major: Wrong result\n.*--no-verify/m);

  await repository.secondlook('hook', 'install', '--fail-on', 'critical');
  expect(await repository.push('origin', 'one')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/Wrong result/i),
  });
});

test('a finding that was dismissed on the branch stops no push, however it is worded now', async () => {
  const repository = await aboutToPush('--fail-on', 'major', '--no-cache');
  const [{ shortId }] = JSON.parse((await repository.secondlook('review', '--format', 'json')).stdout).findings;
  expect((await repository.push('origin', 'one')).code).toBe(1);
  expect((await repository.secondlook('dismiss', shortId)).code).toBe(0);
  repository.commit(file('two'));
  repository.git('checkout', '--quiet', 'main');
  model.script = { find: () => defectIn('one', { title: 'Gives a wrong result' }) };
  expect(await repository.push('--dry-run', 'origin', 'one')).toMatchObject({ code: 0, reviews: [['one', 'two']] });
  model.script = { find: () => defectIn('two') };
  expect((await repository.push('origin', 'one')).code).toBe(1);
});

test.each(['one', 'main'])('the command that a stopped push names dismisses its finding, on %s', async (branch) => {
  const repository = await aboutToPush('--fail-on', 'major', '--no-cache', '--cache-dir', scratchFolder());
  repository.git('checkout', '--quiet', branch);
  const { stderr } = await repository.push('origin', 'one');
  const [, command = ''] = /To dismiss: secondlook (.+)/.exec(stderr) ?? [];
  expect((await repository.secondlook(...split(command))).stdout).toMatch(/Dismissed: \w{6} one\.js:1/);
  expect(await repository.push('origin', 'one')).toMatchObject({ code: 0, reviews: [['one']] });
});

test('a secret stops the push though a later commit removes it, until it is dismissed', async () => {
  const repository = await aboutToPush('--fail-on', 'major', '--format', 'lines');
  model.script = {};
  const token = `ghp_${'R8x2Kq7LmZ4vN9bT1cW6yH3dF5gJ0sPaE2uQ'}`;
  repository.commit({ 'key.js': `export const key = '${token}';\n` });
  const commit = repository.git('rev-parse', 'HEAD').slice(0, 7);
  repository.commit({ 'key.js': `// The key\nexport const key = '${token}';\n` });
  expect((await repository.push('origin', 'one')).stderr).toContain('stopped by 1 open finding');
  repository.commit({ 'key.js': 'export const key = process.env.KEY;\n' });
  const { code, stderr, prompts } = await repository.push('origin', 'one');
  expect([code, stderr]).toEqual([1, expect.stringMatching(`key.js:1: critical: .*${commit}.*\n.*1 open finding`)]);
  expect(stderr + prompts.join()).not.toContain(token);
  await repository.secondlook('dismiss', /dismiss (\w{6})/.exec(stderr)?.[1] ?? '');
  expect((await repository.push('origin', 'one')).code).toBe(0);
});

test.each([
  ['the model refuses', {}, /incomplete\. That does not stop the push/],
  ['there is no model', { SECONDLOOK_MODEL: '' }, /no model read/i],
  ['the model has no key', { SECONDLOOK_MODEL: 'anthropic:any' }, /not reviewed.*ANTHROPIC_API_KEY/],
  ['a variable is wrong', { SECONDLOOK_DEPTH: 'bottomless' }, /not reviewed.*SECONDLOOK_DEPTH/],
])('with --fail-on, the push goes through with a warning when %s', async (_, env, warning) => {
  const repository = await aboutToPush('--fail-on', 'info');
  model.script = { find: () => new Response('{}', { status: 401 }) };
  const { code, stderr } = await repository.run('git', ['push', 'origin', 'one'], { env });
  expect(code).toBe(0);
  expect(stderr).toMatch(warning);
});

test("the repository's broken settings stop no push", async () => {
  const repository = await aboutToPush('--fail-on', 'info');
  repository.commit({ '.secondlook.yml': 'depth: [\n' });
  const { code, stderr } = await repository.push('origin', 'one');
  expect(code).toBe(0);
  expect(stderr).toMatch(/not reviewed.*\.secondlook\.yml/);
});

test('an incomplete review still stops the push for what it did find', async () => {
  const repository = await aboutToPush('--fail-on', 'major');
  repository.commit({ 'broken.json': '{"a": }\n' });
  model.script = { find: () => new Response('{}', { status: 401 }) };
  expect((await repository.push('origin', 'one')).code).toBe(1);
});

test('a Secondlook that crashes or is gone stops no push, and one that has moved is found on the PATH', async () => {
  const repository = await aboutToPush();
  const folder = scratchFolder();
  const script = join(folder, 'secondlook.js');
  const place = await findHookPlace(await findCheckout(repository.path, testScope()));
  await installHook(place, { node: process.execPath, script, flags: ['--fail-on=info'] }, false);
  const push = () =>
    repository.run('git', ['push', '--dry-run', 'origin', 'one'], { env: { PATH: `${folder}/bin:/usr/bin:/bin` } });

  const gone = await push();
  expect([gone.code, gone.stderr]).toEqual([0, expect.stringContaining('Secondlook is gone')]);
  mkdirSync(join(folder, 'bin'));
  writeFileSync(join(folder, 'bin/secondlook'), '#!/bin/sh\nexit 20\n', { mode: 0o755 });
  expect((await push()).code).toBe(1);
  writeFileSync(script, 'throw new Error("Half removed");');
  const crashed = await push();
  expect([crashed.code, crashed.stderr]).toEqual([0, expect.stringContaining('Half removed')]);
});
