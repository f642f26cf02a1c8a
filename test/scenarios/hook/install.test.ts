import {
  appendFileSync,
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { defectIn, file, pushRig } from './pushing.ts';

const { model, clone } = await pushRig();

function program(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o755 });
}

/** Every name, mode, link and content below a folder, but for what a push changes. */
function stateOf(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => !/^\.git\/(objects|refs|logs|index)/.test(name))
    .sort()
    .map((name) => {
      const path = join(folder, name);
      const stats = lstatSync(path);
      const content = stats.isSymbolicLink() ? readlinkSync(path) : stats.isFile() && readFileSync(path, 'utf8');
      return `${name} ${stats.mode} ${content}`;
    });
}

function withCommit() {
  const repository = clone();
  repository.commit(file('one'));
  return Object.assign(repository, { hook: join(repository.path, '.git/hooks/pre-push') });
}

test('installed twice it reviews once, and uninstalling leaves no trace, not even the folder', async () => {
  const repository = withCommit();
  const before = stateOf(repository.path);
  expect((await repository.secondlook('hook', 'install')).stdout).toContain('Installed');
  expect((await repository.secondlook('hook', 'install', '--no-cache')).stdout).toContain('Updated');
  expect((await repository.push('origin', 'main')).reviews).toEqual([['one']]);
  expect((await repository.secondlook('hook', 'uninstall')).stdout).toContain('Removed');
  expect(stateOf(repository.path)).toEqual(before);
  expect(await repository.secondlook('hook', 'uninstall')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('No hook'),
  });
});

test('an earlier hook gets the same input and arguments, and its failure stops the push before any review', async () => {
  const repository = withCommit();
  const log = join(scratchFolder(), 'log');
  program(repository.hook, `#!/bin/sh\n{ printf '[%s]' "$PWD" "$@"; cat; } > ${log}\nexit \${RESULT:-0}\n`);
  const args = ['--dry-run', 'origin', 'main', 'main:other'];
  await repository.push(...args);
  const [alone, before] = [readFileSync(log, 'utf8'), stateOf(repository.path)];
  rmSync(log);

  for (const _ of [1, 2]) await repository.secondlook('hook', 'install', '--no-cache');
  expect((await repository.push(...args)).reviews).toEqual([['one']]);
  expect(readFileSync(log, 'utf8')).toBe(alone);
  expect(await repository.run('git', ['push', ...args], { env: { RESULT: '7' } })).toMatchObject({
    code: 1,
    reviews: [],
  });
  await repository.secondlook('hook', 'uninstall');
  expect(stateOf(repository.path)).toEqual(before);
});

test('a relative link to a dispatcher that goes by its name and its neighbours goes on working', async () => {
  const repository = withCommit();
  program(join(repository.path, 'tools/dispatch'), '#!/bin/sh\nfor hook in "$0.d"/*; do "$hook" || exit; done\n');
  program(`${repository.hook}.d/first`, '#!/bin/sh\necho first ran >&2\n');
  symlinkSync('../../tools/dispatch', repository.hook);
  const before = stateOf(repository.path);
  await repository.secondlook('hook', 'install');
  expect(await repository.push('origin', 'main')).toMatchObject({
    code: 0,
    reviews: [['one']],
    stderr: expect.stringContaining('first ran'),
  });
  await repository.secondlook('hook', 'uninstall');
  expect(stateOf(repository.path)).toEqual(before);
});

test('a hook that was switched off stays off', async () => {
  const repository = withCommit();
  program(repository.hook, '#!/bin/sh\nexit 1\n');
  chmodSync(repository.hook, 0o644);
  await repository.secondlook('hook', 'install');
  expect(await repository.push('origin', 'main')).toMatchObject({ code: 0, reviews: [['one']] });
});

test('options stay text, and paths hold from any folder', async () => {
  const repository = withCommit();
  const config = `it's "$(touch made)" \`touch made\`; &.yml`;
  repository.write({ [`sub/${config}`]: 'minSeverity: critical\n' });
  repository.commit({ ...file('closed'), ...file('shut') });
  const args = [
    'hook',
    'install',
    '--config',
    config,
    '--never-send',
    'clo*',
    '--never-send',
    'shut.js',
    '--fail-on',
    'major',
  ];
  expect((await runCli(args, { cwd: join(repository.path, 'sub'), env: repository.env })).code).toBe(0);
  model.script = { find: () => defectIn('one') };
  expect(await repository.push('origin', 'main')).toMatchObject({ code: 0, reviews: [['one']] });
  expect(existsSync(join(repository.path, 'made'))).toBe(false);
});

test('a folder that all repositories share is changed only with --force', async () => {
  const repository = withCommit();
  const home = repository.env.HOME;
  repository.env.GIT_CONFIG_GLOBAL = join(home, '.gitconfig');
  repository.git('config', '--file', join(home, '.gitconfig'), 'core.hooksPath', "~/my hook's/folder");
  const before = stateOf(home);
  expect(await repository.secondlook('hook', 'install')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--force'),
  });
  expect(stateOf(home)).toEqual(before);
  await repository.secondlook('hook', 'install', '--force', '--no-cache');
  expect((await repository.push('origin', 'main')).reviews).toEqual([['one']]);
  await repository.secondlook('hook', 'uninstall');
  expect(existsSync(join(home, "my hook's"))).toBe(false);
});

test.each(['core.hooksPath', 'a link'])('a folder of the work tree, named by %s, is left alone', async (way) => {
  const repository = withCommit();
  repository.commit({ 'githooks/pre-commit': '' });
  if (way === 'a link') symlinkSync('../githooks', dirname(repository.hook));
  else repository.git('config', 'core.hooksPath', 'githooks');
  expect((await repository.secondlook('hook', 'install')).stderr).toContain('could be committed');

  program(join(repository.path, 'githooks/pre-push'), '#!/bin/sh\n');
  repository.commit({});
  const { code, stderr } = await repository.secondlook('hook', 'install', '--force', '--fail-on', 'major');
  expect([code, repository.git('status', '--porcelain')]).toEqual([2, '']);

  // The line that it offers in its place works.
  appendFileSync(join(repository.path, 'githooks/pre-push'), /Add this line to it: (.*\n)/.exec(stderr)[1]);
  const bin = scratchFolder();
  symlinkSync(join(process.cwd(), 'bin/secondlook.js'), join(bin, 'secondlook'));
  model.script = { find: () => defectIn('one') };
  const pushed = await repository.run('git', ['push', 'origin', 'main'], {
    env: { PATH: `${bin}:${process.env.PATH}` },
  });
  expect(pushed).toMatchObject({ code: 1, reviews: [['one']] });
});

test('loses neither edits of our hook nor a hook that replaced it', async () => {
  const repository = withCommit();
  program(repository.hook, '#!/bin/sh\necho first\n');
  await repository.secondlook('hook', 'install');
  appendFileSync(repository.hook, 'echo mine\n');
  for (const action of ['install', 'uninstall'])
    expect((await repository.secondlook('hook', action)).stderr).toContain('was edited');

  program(repository.hook, '#!/bin/sh\necho second\n');
  const before = stateOf(repository.path);
  for (const action of ['install', 'uninstall'])
    expect((await repository.secondlook('hook', action, '--force')).stderr).toContain('has replaced our hook');
  expect(stateOf(repository.path)).toEqual(before);
});

test.each([
  [['instal'], 'Give install, uninstall or run'],
  [['install', '--fail-on', 'grave'], '--fail-on'],
  [['install', '--depth', 'bottomless'], '--depth'],
  [['install', '-C', '/'], 'not a git repository'],
  [['run'], 'Nothing is being pushed'],
])('hook %j is refused, and installs nothing', async (args, cause) => {
  const repository = withCommit();
  expect(await repository.secondlook('hook', ...args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(cause),
  });
  expect(existsSync(repository.hook)).toBe(false);
});

test('says so where hooks are switched off', async () => {
  const repository = withCommit();
  repository.git('config', 'core.hooksPath', '/dev/null');
  expect((await repository.secondlook('hook', 'install', '--force')).stderr).toContain('Git runs no hooks here');
});
