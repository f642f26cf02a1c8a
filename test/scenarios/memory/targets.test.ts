import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DEFECT, Project, source } from './harness.ts';

const TWO = { 'a.js': source('mean', DEFECT), 'lib/c.js': source('share', DEFECT) };

test('--path reviews the files that match, and names the others', async () => {
  const project = new Project({ ...TWO, 'notes.txt': '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n' });
  const { open, read, report } = await project.review('--path', 'lib', '--path', '*.py');
  expect([open, read]).toEqual([['lib/c.js:15 new'], ['lib/c.js']]);
  expect(report.files).toContainEqual({ path: 'a.js', status: 'skipped', reason: 'outside-path' });
  expect((await project.run('review', '--path', 'lib')).stdout).toContain('Outside --path: a.js, notes.txt');
});

test('--path takes what a shell or an editor writes, and lifts the limits off the rest', async () => {
  const project = new Project(TWO);
  for (const args of [
    ['-C', 'lib', '--path', '.'],
    ['--path', join(project.path, 'lib/c.js')],
    ['--path', '!a.js'],
  ]) {
    const { report } = await project.review('--preview', '--max-files', '1', ...args);
    expect(report.files.map(({ reason }) => reason)).toEqual(['outside-path', 'preview']);
  }
  expect((await project.review('--path', 'nowhere')).stderr).toContain('No changed file matches --path nowhere');
  expect((await project.run('review', '--path', '../other')).stderr).toContain('is outside the repository');
});

test('--path is refused on a pull request', async () => {
  const { code, stderr } = await new Project().run('review', '--path', 'lib', 'http://127.0.0.1:1/a/b/pulls/1');
  expect([code, stderr]).toEqual([2, expect.stringContaining('--path narrows a local review only')]);
});

test('--head alone starts where that commit left the default branch', async () => {
  const project = new Project();
  const fork = project.git('rev-parse', 'main');
  project.git('checkout', '--quiet', 'main');
  project.commit({ 'b.js': source('ratio', DEFECT) });
  const { open, report } = await project.review('--head', 'feature');
  expect([open, report.base]).toEqual([['a.js:15 new'], fork]);
  expect((await project.run('review', '--head', 'feature', '--staged')).stderr).toContain('Both --head and --staged');
});
