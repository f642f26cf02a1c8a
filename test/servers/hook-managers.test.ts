import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject, test } from 'vitest';
import { defectIn, file, pushRig } from '../scenarios/hook/pushing.ts';
import { scratchFolder } from '../support/scratch.ts';

// These need pre-commit and git-lfs on the PATH.

const { model, clone } = await pushRig();

const exec = promisify(execFile);

test('pre-commit installs it from a clone, shows its findings, and stops a push only with --fail-on', async () => {
  // The last commit, which is what a user's clone has.
  const rev = (await exec('git', ['rev-parse', 'HEAD'])).stdout.trim();
  const config = (...args: string[]) => ({
    '.pre-commit-config.yaml': JSON.stringify({
      repos: [{ repo: process.cwd(), rev, hooks: [{ id: 'secondlook', args }] }],
    }),
  });
  const repository = clone({ isEmpty: true });
  repository.env.PRE_COMMIT_HOME = scratchFolder();
  repository.commit(config());
  const install = ['install', '--install-hooks', '--hook-type', 'pre-push'];
  const installed = await repository.run('pre-commit', install, { env: inject('installEnvironment') });
  expect(installed.code, installed.stdout).toBe(0);

  model.script = { find: () => defectIn('start') };
  const first = await repository.push('origin', 'main');
  expect(first).toMatchObject({ code: 0, reviews: [['start']] });
  expect(first.stdout + first.stderr).toMatch(/Secondlook\.+Passed[\s\S]*Wrong result/);

  repository.git('checkout', '--quiet', '-b', 'one');
  repository.commit({ ...file('one'), ...config('--fail-on', 'major') });
  model.script = { find: () => new Response('{}', { status: 401 }) };
  expect(await repository.push('origin', 'one')).toMatchObject({ code: 0, reviews: [['one']] });
  repository.commit(file('two'));
  model.script = { find: () => defectIn('two') };
  expect(await repository.push('origin', 'one')).toMatchObject({ code: 1, reviews: [['two']] });
});

test.each(['before', 'after'])("our hook runs beside pre-commit's, installed %s it", async (order) => {
  const repository = clone();
  const hooks = [{ id: 'theirs', name: 'Theirs', entry: 'true', language: 'system', stages: ['pre-push'] }];
  repository.commit({
    ...file('one'),
    '.pre-commit-config.yaml': JSON.stringify({ repos: [{ repo: 'local', hooks }] }),
  });
  const theirs = () => repository.run('pre-commit', ['install', '--hook-type', 'pre-push']);
  if (order === 'after') await theirs();
  await repository.secondlook('hook', 'install');
  await theirs();
  await repository.secondlook('hook', 'install', '--no-cache');
  const pushed = await repository.push('origin', 'main');
  expect(pushed).toMatchObject({ code: 0, reviews: [['one']] });
  expect(pushed.stdout + pushed.stderr).toMatch(/Theirs\.+Passed/);
  await repository.secondlook('hook', 'uninstall');
  expect(readdirSync(join(repository.path, '.git/hooks'))).toEqual(['pre-push']);
});

test('git-lfs still uploads its files', async () => {
  const repository = clone();
  repository.git('lfs', 'install', '--local');
  repository.git('lfs', 'track', '*.bin');
  repository.commit({ ...file('one'), 'large.bin': 'Held by LFS' });
  await repository.secondlook('hook', 'install');
  expect(await repository.push('origin', 'main')).toMatchObject({ code: 0, reviews: [['one']] });
  const stored = readdirSync(join(repository.remote, 'lfs/objects'), { recursive: true, encoding: 'utf8' })
    .sort()
    .at(-1);
  expect(readFileSync(join(repository.remote, 'lfs/objects', stored), 'utf8')).toBe('Held by LFS');
});

test("husky's hook still runs, nothing shows in git status, and installing again repairs what husky overwrote", async () => {
  const prefix = scratchFolder();
  await exec('npm', ['install', '--prefix', prefix, 'husky@9.1.7'], { env: inject('installEnvironment') });
  const repository = clone();
  const husky = () => repository.run(join(prefix, 'node_modules/.bin/husky'), []);
  repository.commit({ ...file('one'), '.husky/pre-push': 'read ref rest; echo "Husky saw $1 $ref" >&2\n' });
  for (const _ of [1, 2]) {
    expect(await husky()).toMatchObject({ code: 0 });
    expect((await repository.secondlook('hook', 'install', '--no-cache')).stdout).toContain('Husky overwrites this');
    const pushed = await repository.push('--dry-run', 'origin', 'main');
    expect(pushed).toMatchObject({ code: 0, reviews: [['one']] });
    expect(pushed.stderr).toContain('Husky saw origin refs/heads/main');
    expect(repository.git('status', '--porcelain')).toBe('');
  }
  await repository.secondlook('hook', 'uninstall');
  expect(readdirSync(join(repository.path, '.husky'))).toEqual(['_', 'pre-push']);
});
