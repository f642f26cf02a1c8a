import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TestRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { file, pushRig } from './pushing.ts';

const { clone } = await pushRig();

async function hooked(options = {}) {
  const repository = clone(options);
  expect((await repository.secondlook('hook', 'install', '--no-cache')).code).toBe(0);
  return repository;
}

function branch(repository: TestRepository, name: string, from = 'main'): string {
  repository.git('checkout', '--quiet', '-b', name, from);
  return repository.commit(file(name), `Add ${name}`);
}

function advanceMain(repository: TestRepository, files = file('upstream')): void {
  repository.git('checkout', '--quiet', 'main');
  repository.commit(files, 'Work of others');
  repository.git('push', '--quiet', '--no-verify', 'origin', 'main');
  repository.git('checkout', '--quiet', '-');
}

test('a new branch, then only its update, and never uncommitted work', async () => {
  const repository = await hooked();
  const head = branch(repository, 'one');
  repository.write({ ...file('staged'), 'one.js': "export const edited = 'code of edited';\n" });
  repository.git('add', 'staged.js');
  repository.write(file('untracked'));
  const first = await repository.push('--porcelain', 'origin', 'one');
  expect(first).toMatchObject({ code: 0, reviews: [['one']] });
  expect(first.stderr).toContain('1 commit of one');
  expect(first.stdout).toMatch(/^To .*\n\*\t.*\nDone\n$/);
  expect(repository.onRemote('one')).toBe(head);

  repository.git('stash', '--include-untracked');
  repository.commit(file('two'));
  expect((await repository.push('origin', 'HEAD')).reviews).toEqual([['two']]);
  expect(await repository.push('origin', 'HEAD')).toMatchObject({ reviews: [], stderr: 'Everything up-to-date\n' });
});

test('after a rebase, the rewritten commits without upstream; after an amend, that commit', async () => {
  const repository = await hooked();
  branch(repository, 'one');
  repository.git('push', '--no-verify', 'origin', 'one');
  advanceMain(repository);
  repository.git('rebase', 'main');
  repository.commit(file('two'));
  expect((await repository.push('--force', 'origin', 'one')).reviews).toEqual([['one', 'two']]);
  repository.git('commit', '--amend', '--message', 'Reworded');
  expect((await repository.push('--force', 'origin', 'one')).reviews).toEqual([['two']]);
});

test('after merging the default branch, neither its code nor what was pushed before, but the resolution', async () => {
  const repository = await hooked();
  const startIs = (name: string) => ({ 'start.js': `export const start = 'code of ${name}';\n` });
  branch(repository, 'one');
  repository.commit(startIs('ours'));
  repository.git('push', '--no-verify', 'origin', 'one');
  repository.commit(file('two'));
  advanceMain(repository, { ...file('upstream'), ...startIs('theirs') });
  expect(() => repository.git('merge', 'main')).toThrow();
  repository.commit(startIs('resolved'));
  const { reviews, prompts } = await repository.push('origin', 'one');
  expect(reviews).toEqual([['resolved', 'two']]);
  expect(prompts[0]).not.toMatch(/Work of others|Add one|<<<<<<</);

  advanceMain(repository, file('later'));
  repository.git('merge', '--no-edit', 'main');
  expect(await repository.push('origin', 'one')).toMatchObject({
    code: 0,
    reviews: [],
    stderr: expect.stringMatching(/Nothing to review/i),
  });
});

test('a merge of three pushed branches shows only what came with it', async () => {
  const repository = await hooked();
  for (const name of ['one', 'two', 'three']) branch(repository, name);
  repository.git('push', '--no-verify', 'origin', 'one', 'two', 'three');
  repository.git('merge', '--no-edit', 'one', 'two');
  repository.commit(file('four'));
  expect((await repository.push('origin', 'three')).reviews).toEqual([['four']]);
});

test('several refs, none of them checked out, have each commit read once', async () => {
  const repository = await hooked();
  branch(repository, 'bottom');
  branch(repository, 'above', 'bottom');
  repository.git('tag', '--annotate', '--message', 'Release', 'v1');
  branch(repository, 'other');
  branch(repository, 'kept');
  const { reviews } = await repository.push('origin', 'v1', 'above', 'bottom', 'other:renamed', 'other:copy');
  expect(reviews).toEqual([['bottom'], ['other'], ['above']]);
});

test('a tag brings its new commits; old commits, files, notes and deletions bring none', async () => {
  const repository = await hooked();
  repository.git('push', '--no-verify', 'origin', 'main:gone');
  repository.git('tag', 'old');
  repository.git('tag', 'blob', 'main:start.js');
  repository.git('notes', 'add', '--message', 'A note');
  const nothing = await repository.push('origin', 'old', 'blob', 'refs/notes/commits', ':gone');
  expect(nothing).toMatchObject({ code: 0, reviews: [] });
  expect(nothing.stderr).toMatch(/^To /);

  branch(repository, 'one');
  repository.git('tag', '--annotate', '--message', 'Release', 'v1');
  expect((await repository.push('origin', 'v1')).reviews).toEqual([['one']]);
});

test('a first push to an empty remote is read from its first commit', async () => {
  const repository = await hooked({ isEmpty: true });
  repository.commit(file('one'));
  expect((await repository.push('origin', 'main')).reviews).toEqual([['one', 'start']]);
});

test('over a remote tip that the clone lacks', async () => {
  const repository = await hooked();
  branch(repository, 'one');
  new TestRepository(file('stranger')).git('push', repository.remote, 'main:one');
  expect(await repository.push('--force', 'origin', 'one')).toMatchObject({ code: 0, reviews: [['one']] });
});

test("to a remote's URL, and to a fork that lacks the default branch", async () => {
  const repository = await hooked();
  branch(repository, 'one');
  repository.git('push', '--no-verify', 'origin', 'one');
  branch(repository, 'two', 'one');
  expect((await repository.push(repository.remote, 'two')).reviews).toEqual([['two']]);
  const fork = join(scratchFolder(), "a fork's.git");
  repository.git('init', '--bare', fork);
  expect((await repository.push(`file://${fork}`, 'two')).reviews).toEqual([['one', 'two']]);
});

test('from a linked work tree, and with --git-dir from inside another repository', async () => {
  const repository = await hooked();
  branch(repository, 'one');
  branch(repository, 'two');
  const linked = join(scratchFolder(), 'linked');
  repository.git('worktree', 'add', linked, 'one');
  expect((await repository.run('git', ['push', 'origin', 'HEAD'], { cwd: linked })).reviews).toEqual([['one']]);

  const gitDirectory = join(repository.path, '.git');
  const cwd = new TestRepository(file('elsewhere')).path;
  const { reviews } = await repository.run('git', ['--git-dir', gitDirectory, 'push', 'origin', 'two'], { cwd });
  expect(reviews).toEqual([['two']]);
});

test("with the repository apart from its work tree, the work tree's settings still hold", async () => {
  const repository = await hooked();
  repository.commit({ ...file('open'), ...file('closed'), '.secondlook.yml': 'ignore: [closed.js]\n' });
  const apart = join(scratchFolder(), 'apart');
  renameSync(join(repository.path, '.git'), apart);
  const args = ['--git-dir', apart, '--work-tree', repository.path, 'push', 'origin', 'main'];
  expect((await repository.run('git', args, { cwd: scratchFolder() })).reviews).toEqual([['open']]);
});

test('names the refs beyond ten, which are not reviewed', async () => {
  const repository = await hooked();
  for (const letter of 'abcdefghijk') branch(repository, letter);
  const { code, reviews, stderr } = await repository.push('--all', 'origin');
  expect([code, reviews.length]).toEqual([0, 10]);
  expect(stderr).toMatch(/Not reviewed.*: k\n/);
});
