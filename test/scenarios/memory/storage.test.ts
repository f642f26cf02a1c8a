import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { startEagerModel } from '../../support/eager-model.ts';
import { TestRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { DEFECT, model, Project, source } from './harness.ts';

const TOKEN = ['ghp', 'aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5'].join('_');

function filesIn(folder: string): string[] {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name));
  return paths.filter((path) => statSync(path).isFile());
}

const records = ({ cache }: Project) => filesIn(cache).filter((path) => path.startsWith(join(cache, 'reviews')));

test('another model, other settings, --full and --no-cache start afresh, and say why', async () => {
  const project = new Project();
  await project.review();
  const afresh = async (...args: string[]) => {
    const { report, open } = await project.review(...args);
    expect(open).toEqual(['a.js:15 new']);
    return report.memory.afresh;
  };
  expect(await afresh('--full')).toEqual({ cause: 'full' });
  expect(model.calls.map(({ task }) => task)).toEqual(['find', 'verify']);
  expect(await afresh('--no-cache')).toEqual({ cause: 'no-cache' });
  expect(
    (await project.review('--timeout', '500', '--token-budget', '90000', '--preview')).report.memory.isContinued,
  ).toBe(true);
  expect((await project.run('review', '--min-confidence', '70')).stdout).toContain('have changed: minConfidence');
  expect(await afresh('--model', 'compatible:other')).toEqual({ cause: 'model' });
});

test('naming the model that a key had chosen continues the review', async () => {
  const anthropic = await startEagerModel({ manner: 'with-findings', reads: [] });
  onTestFinished(anthropic.close);
  const project = new Project();
  const env = { ...anthropic.env, SECONDLOOK_CACHE_DIR: project.cache };
  const review = (...args: string[]) => runCli(['review', ...args], { cwd: project.path, env });
  const [, chosen] = /Using (\S+), because/.exec((await review()).stderr);
  anthropic.calls.length = 0;
  expect((await review('--model', chosen)).stdout).toContain('Nothing is new since the last review.');
  expect(anthropic.calls).toEqual([]);
});

test('guidelines start afresh when they, or what they import, change', async () => {
  const project = new Project();
  await project.review();
  project.write({ 'AGENTS.md': 'See @docs/style.md\n', 'docs/style.md': 'Be brief.\n' });
  expect((await project.review()).report.memory.afresh).toEqual({ cause: 'guidelines' });
  project.write({ 'docs/style.md': 'Be thorough.\n' });
  expect((await project.review()).report.memory.afresh).toEqual({ cause: 'guidelines' });
});

test('a folder’s settings start afresh when they change, and not when the change first reaches the folder', async () => {
  const project = new Project();
  await project.review();
  project.write({ 'lib/.secondlook.yml': 'minConfidence: 70\n', 'lib/AGENTS.md': 'Be brief.\n', 'lib/c.js': '1;\n' });
  expect(await project.review()).toMatchObject({ read: ['lib/c.js'], open: ['a.js:15 open'] });
  project.write({ 'lib/.secondlook.yml': 'minConfidence: 60\n' });
  expect((await project.review()).report.memory.afresh).toEqual({ cause: 'settings', settings: ['folders'] });
});

test('a file that its folder closes is not sent when it leaves the change', async () => {
  const project = new Project();
  project.git('checkout', '--quiet', 'main');
  project.commit({ 'lib/.secondlook.yml': 'neverSend: [closed.js]\n' });
  project.git('checkout', '--quiet', 'feature');
  project.git('rebase', '--quiet', 'main');
  project.commit({ 'lib/closed.js': 'const closedCode = 1;\n' });
  await project.review('--max-context', 'diff');
  project.commit({ 'lib/closed.js': null, 'c.js': '1;\n' });
  expect((await project.review('--max-context', 'diff')).read).toContain('c.js');
  expect(model.calls.map(({ prompt }) => prompt).join()).not.toContain('closedCode');
});

test('a fresh start that fails leaves the last review in place', async () => {
  const project = new Project();
  await project.review();
  model.script.find = () => new Response('Refused', { status: 400 });
  expect((await project.review('--model', 'compatible:typo')).code).toBe(3);
  expect(await project.review()).toMatchObject({ tasks: [], open: ['a.js:15 open'] });
});

test('--head and --patch keep no memory', async () => {
  const project = new Project();
  const patch = join(scratchFolder(), 'change.patch');
  writeFileSync(patch, `${project.git('diff', 'main')}\n`);
  for (const args of [
    ['--head', 'feature'],
    ['--patch', patch],
  ]) {
    const { report } = await project.review(...args);
    expect([report.findings.length, report.findings[0].shortId, report.memory]).toEqual([1, undefined, undefined]);
  }
  expect(records(project)).toEqual([]);
});

test('the memory follows a branch through a rename and into another work tree, and is no other branch’s', async () => {
  const project = new Project();
  await project.review();
  const odd = 'con/ü.%$(x)&"Name';
  project.git('branch', '--move', odd);
  expect(await project.review()).toMatchObject({ tasks: [], open: ['a.js:15 open'] });
  project.git('checkout', '--quiet', '--detach');
  expect((await project.review()).open).toEqual(['a.js:15 new']);
  expect((await project.review()).open).toEqual(['a.js:15 open']);
  const other = join(scratchFolder(), 'tree');
  project.git('worktree', 'add', '--quiet', other, odd);
  expect(await project.review('-C', other)).toMatchObject({ tasks: [], open: ['a.js:15 open'] });
  project.git('checkout', '--quiet', '-b', 'feature');
  expect((await project.review()).open).toEqual(['a.js:15 new']);
});

test('a damaged record, or one of another version, means reviewing again', async () => {
  const project = new Project();
  await project.review();
  const [path] = records(project);
  const text = readFileSync(path, 'utf8');
  for (const damaged of [text.slice(0, 200), text.replace('"version":1', '"version":2')]) {
    writeFileSync(path, damaged);
    const { open, report } = await project.review();
    expect([open, report.memory.afresh]).toEqual([['a.js:15 new'], { cause: 'unreadable' }]);
  }
});

test('only the owner can read the record, which holds no secret, no closed file and no committed one', async () => {
  const project = new Project();
  const withToken = (above: string) => source('share', DEFECT, { above, below: `const token = '${TOKEN}';\n` });
  project.write({ 'new.js': withToken(''), 'closed.js': 'const closedCode = 1;\n' });
  const before = filesIn(join(project.path, '.git')).map((path) => [path, statSync(path).mtimeMs]);
  await project.review('--never-send', 'closed.js');
  expect(filesIn(join(project.path, '.git')).map((path) => [path, statSync(path).mtimeMs])).toEqual(before);
  const [path] = records(project);
  expect([statSync(path).mode & 0o777, statSync(dirname(path)).mode & 0o777]).toEqual([0o600, 0o700]);
  const text = readFileSync(path, 'utf8');
  expect(text).toContain('function share');
  for (const absent of [TOKEN, 'closedCode', 'function mean']) expect(text).not.toContain(absent);

  project.write({ 'new.js': withToken('// One\n'), 'closed.js': 'const closedCode = 2;\n' });
  const { open } = await project.review('--never-send', 'closed.js');
  expect(open).toEqual(['a.js:15 open', 'new.js:16 open', 'new.js:31 open']);
  expect(model.calls.map(({ prompt }) => prompt.match(/^\d+ \+.*/gm))).toEqual([['1 +// One']]);
});

test('a file whose earlier content git has pruned is read whole', async () => {
  const project = new Project({ 'a.js': source('mean', DEFECT), 'b.js': source('ratio', '  return 2;') });
  await project.review();
  project.write({ 'a.js': source('mean', DEFECT, { above: '// One\n' }) });
  project.git('commit', '--quiet', '--all', '--amend', '--no-edit');
  project.git('reflog', 'expire', '--expire=now', '--all');
  project.git('gc', '--quiet', '--prune=now');
  expect(await project.review()).toMatchObject({ read: ['a.js'], open: ['a.js:16 open'] });
});

test('two runs at once leave one whole record', async () => {
  const project = new Project();
  await Promise.all([project.review(), project.review()]);
  expect(records(project)).toHaveLength(1);
  expect(await project.review()).toMatchObject({ tasks: [], open: ['a.js:15 open'] });
});

test('a branch that was not reviewed for a month is forgotten', async () => {
  const project = new Project();
  await project.review();
  const [old] = records(project);
  const longAgo = new Date(Date.now() - 31 * 86_400_000);
  for (const path of [old, dirname(old)]) utimesSync(path, longAgo, longAgo);
  project.git('checkout', '--quiet', '-b', 'next');
  await project.review();
  expect(records(project)).toEqual([expect.not.stringContaining(dirname(old))]);
});

test('a cache folder that cannot be written costs only the memory', async () => {
  const project = new Project();
  writeFileSync(join(project.cache, 'reviews'), '');
  const { code, open, stderr } = await project.review();
  expect([code, open, stderr]).toEqual([0, ['a.js:15 new'], expect.stringContaining('is not remembered')]);
});

test.each(['sha1', 'sha256'])('work before the first commit is remembered, with %s', async (format) => {
  const [project, unborn] = [new Project(), new TestRepository(undefined, format)];
  unborn.write({ 'a.js': source('mean', DEFECT) });
  await project.review('-C', unborn.path);
  unborn.write({ 'a.js': source('mean', DEFECT, { above: '// One\n' }) });
  expect(await project.review('-C', unborn.path)).toMatchObject({ tasks: ['find'], open: ['a.js:16 open'] });
});
