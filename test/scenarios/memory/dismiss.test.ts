import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { DEFECT, model, Project, SLIP, source } from './harness.ts';

const FAIL = ['--fail-on', 'minor'];

async function dismissedProject() {
  const project = new Project();
  const [, id] = /ID ([0-9a-f]{6})\b/.exec((await project.run('review')).stdout);
  expect(await project.run('dismiss', id, '--reason', 'Never empty')).toMatchObject({ code: 0, tasks: [] });
  return { project, id };
}

test('a dismissed finding is counted, trips nothing, and is open again after --undo', async () => {
  const { project, id } = await dismissedProject();
  const after = await project.run('review', ...FAIL);
  expect(after).toMatchObject({ code: 0, tasks: [], stdout: expect.stringContaining('Dismissed: 1') });
  expect((await project.run('dismiss')).stdout).toMatch(new RegExp(`${id} a.js:15 Divides.*\\(Never empty\\)`));
  project.write({ 'a.js': source('mean', DEFECT, { above: '// One\n' }) });
  expect((await project.review()).report.settled).toMatchObject([
    { shortId: id, state: 'wont-fix', dismissedBecause: 'Never empty', startLine: 16 },
  ]);
  await project.run('dismiss', '--undo', id);
  expect(await project.review(...FAIL)).toMatchObject({ code: 1, tasks: [], open: ['a.js:16 open'] });
});

test('a dismissal outlasts a fresh start and holds for a push, whatever words the model finds', async () => {
  const { project, id } = await dismissedProject();
  const commit = project.git('rev-parse', 'HEAD');
  for (const args of [['--model', 'compatible:other'], ['--full'], ['--base', 'main'], ['--head', commit]]) {
    const expected = { code: 0, read: ['a.js'], open: [], settled: ['a.js wont-fix'] };
    expect(await project.review(...FAIL, '--no-cache', ...args)).toMatchObject(expected);
  }
  await project.run('dismiss', '--undo', id);
  expect(await project.review()).toMatchObject({ tasks: [], open: ['a.js:15 open'] });
});

test('a dismissal settles the same finding in another review of the branch, and no other', async () => {
  const project = new Project({ 'a.js': source('mean', DEFECT), 'b.js': source('ratio', DEFECT) });
  const { findings } = (await project.review('--base', 'main', '--no-cache')).report;
  await project.review('--no-cache');
  await project.run('dismiss', findings.find(({ path }) => path === 'a.js').shortId);
  expect(await project.review()).toMatchObject({ open: ['b.js:15 open'], settled: ['a.js wont-fix'] });
});

test('a dismissal during a review is not lost', async () => {
  const project = new Project();
  const [{ shortId }] = (await project.review()).report.findings;
  project.write({ 'c.js': '1;\n' });
  model.script.find = async () => {
    await runCli(['dismiss', shortId], { cwd: project.path, env: project.env });
    return { summary: 'More.', findings: [] };
  };
  await project.review();
  expect((await project.review()).settled).toEqual(['a.js wont-fix']);
});

test('a note is dismissed like a finding', async () => {
  const project = new Project({ 'a.js': source('mean', `${SLIP}\n  return 0;`) });
  const [, id] = /Misspelt comment · ID (\w+)/.exec((await project.run('review')).stdout);
  await project.run('dismiss', id);
  for (const args of [[], ['--full']]) {
    const { stdout } = await project.run('review', ...args);
    expect([stdout.includes('Misspelt'), stdout.includes('Dismissed: 1')]).toEqual([false, true]);
  }
  await project.run('dismiss', '--undo', id);
  expect((await project.run('review')).stdout).toContain('Misspelt comment');
});

test('a dismissed dummy token does not hide another in its place', async () => {
  const withToken = (last: string) => ({
    'key.js': `const token = 'ghp${'_'}aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3x${last}';\n`,
  });
  const project = new Project(withToken('Y5'));
  const checks = (...args: string[]) => project.review('--model', 'none', ...args);
  await project.run('dismiss', (await checks()).report.findings[0].shortId);
  for (const args of [[], ['--head', 'feature']]) expect((await checks(...args)).open).toEqual([]);
  project.commit(withToken('Z6'));
  for (const args of [[], ['--head', 'feature'], ['--full']]) expect((await checks(...args)).open).toHaveLength(1);
  await project.run('dismiss', (await checks()).report.findings[0].shortId);
  expect((await checks()).open).toEqual([]);
});

test('a wrong id changes nothing, and the message says what is wrong', async () => {
  const project = new Project({ 'a.js': source('mean', DEFECT), 'b.js': source('ratio', DEFECT) });
  const [first, second] = (await project.review()).report.findings;
  const refusal = async (...args: string[]) => {
    const { code, stderr } = await project.run('dismiss', ...args);
    expect(code).toBe(2);
    return stderr;
  };
  expect(await refusal(first.shortId, '00000000')).toContain(
    'No finding with the ID "00000000" is open on branch feature',
  );
  expect(await refusal('../x')).toContain('"../x" is no ID');
  expect(await refusal('--undo', first.shortId)).toContain('is dismissed on branch feature');
  expect((await project.run('dismiss')).stdout).toContain('Nothing is dismissed');

  const names = readdirSync(project.cache, { recursive: true, encoding: 'utf8' });
  const record = join(
    project.cache,
    names.find((name) => name.includes('review-')),
  );
  const alike = `${first.shortId}000000`;
  writeFileSync(record, readFileSync(record, 'utf8').replaceAll(second.id, alike));
  expect(await refusal(first.shortId)).toContain(`${alike} (${second.path}:15)`);
  expect((await project.run('dismiss', alike)).code).toBe(0);
});
