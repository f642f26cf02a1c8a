import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { review } from '../../../src/index.ts';
import { startCli } from '../../support/cli.ts';
import { cleanEnvironment } from '../../support/scratch.ts';
import { DEFECT, MENDED, model, Project, SLIP, source } from './harness.ts';

const GUARD = "  if (count === 0) throw new Error('empty');";
const REFUSED = () => new Response('Refused', { status: 400 });

beforeEach(() => {
  model.script['follow-up'] = ({ prompt }) =>
    prompt.includes(`+${GUARD}`)
      ? { outcome: 'fixed', reply: 'Guarded.', evidence: GUARD }
      : { outcome: 'still-open', reply: 'Still divides.' };
});

test('a commit, an amend, a reword, a squash and a rebase cost nothing, and the finding moves with its line', async () => {
  const project = new Project();
  project.write({ 'new.js': source('share', DEFECT) });
  const first = await project.review();
  expect(first.open).toEqual(['a.js:15 new', 'new.js:15 new']);
  const steps = [
    () => project.commit({}, 'Add a share'),
    () => project.git('commit', '--quiet', '--amend', '--message', 'Other words'),
    () => {
      project.git('reset', '--quiet', '--soft', 'main');
      project.commit({}, 'All in one');
    },
  ];
  for (const step of steps) {
    step();
    expect(await project.review()).toMatchObject({ tasks: [], open: ['a.js:15 open', 'new.js:15 open'] });
  }
  project.git('checkout', '--quiet', 'main');
  project.commit({ 'a.js': source('mean', '  return 0;', { above: '// One\n// Two\n' }), 'other.js': DEFECT });
  project.git('checkout', '--quiet', 'feature');
  project.git('rebase', '--quiet', 'main');
  const rebased = await project.review('--fail-on', 'major');
  expect(rebased).toMatchObject({ code: 1, tasks: [], open: ['a.js:17 open', 'new.js:15 open'] });
  expect(rebased.report).toMatchObject({ outcome: 'complete', summary: 'Adds a mean.' });
  const ids = ({ report }: typeof first) => report.findings.map(({ shortId }) => shortId).sort();
  expect(ids(rebased)).toEqual(ids(first));
  expect((await project.run('review')).stdout).toMatch(/Still open[\s\S]*Nothing is new since the last review/);
});

test('a second run reads only the new lines of work that was never committed', async () => {
  const project = new Project();
  project.write({ 'new.js': source('share', DEFECT) });
  expect((await project.review()).stderr).toContain('About to send files that git does not track: new.js');
  expect((await project.review()).stderr).not.toContain('About to send');
  project.write({ 'new.js': source('share', DEFECT, { above: 'export const first = 1;\n' }) });
  const second = await project.review();
  expect(second).toMatchObject({ tasks: ['find'], read: ['new.js'], open: ['a.js:15 open', 'new.js:16 open'] });
  expect(model.calls[0].prompt.match(/^\d+ \+.*/gm)).toEqual(['1 +export const first = 1;']);
});

test('a fix is told, and undoing it brings the finding back though no model finds it again', async () => {
  const project = new Project();
  const [{ id }] = (await project.review()).report.findings;
  project.write({ 'a.js': source('mean', `${GUARD}\n${DEFECT}`) });
  const fixed = await project.run('review', '--fail-on', 'minor');
  expect(fixed).toMatchObject({ code: 0, tasks: ['follow-up', 'find'] });
  expect(fixed.stdout).toMatch(/Fixed\n {2}✓ Divides by zero[\s\S]*No open findings\n {2}Fixed: 1/);
  expect(await project.review()).toMatchObject({ tasks: [], open: [], settled: ['a.js fixed'] });

  project.git('checkout', '--', 'a.js');
  const back = await project.review('--fail-on', 'minor');
  expect(back).toMatchObject({ code: 1, open: ['a.js:15 open'], settled: [] });
  expect(back.report.findings[0].id).toBe(id);
});

test('a fixed finding stays fixed, at no cost, when a rebase brings the same line from upstream', async () => {
  const project = new Project();
  await project.review();
  project.commit({ 'a.js': source('mean', MENDED) });
  await project.review();
  project.git('checkout', '--quiet', 'main');
  project.commit({
    'a.js': source('mean', '  return 0;', { above: `function other(total, count) {\n${DEFECT}\n}\n` }),
  });
  project.git('checkout', '--quiet', 'feature');
  project.git('rebase', '--quiet', 'main');
  expect(await project.review()).toMatchObject({ tasks: [], open: [], settled: ['a.js fixed'] });
});

test('taking back a fix that was made in another file brings the finding back', async () => {
  const project = new Project();
  await project.review();
  project.write({ 'b.js': source('ratio', `${GUARD}\n  return mean(total, count);`) });
  expect((await project.review()).settled).toEqual(['a.js fixed']);
  project.git('checkout', '--', 'b.js');
  expect((await project.review()).open).toEqual(['a.js:15 open']);
});

test('--fix and SARIF work on a remembered finding, and the applied suggestion costs no call', async () => {
  const project = new Project();
  await project.review();
  project.write({ 'a.js': source('mean', DEFECT, { above: '// One\n' }) });
  await project.review();
  const [result] = JSON.parse((await project.run('review', '--format', 'sarif')).stdout).runs[0].results;
  expect(result.locations[0].physicalLocation.region.startLine).toBe(16);
  expect((await project.run('review', '--fix')).tasks).toEqual([]);
  expect(readFileSync(join(project.path, 'a.js'), 'utf8')).toContain(MENDED);
  expect(await project.review()).toMatchObject({ tasks: [], open: [], settled: ['a.js fixed'] });
  project.git('checkout', '--', 'a.js');
  expect((await project.review()).open).toEqual(['a.js:15 open']);
});

test.each([
  ['all of the change', {}],
  ['a part of it', { 'b.js': source('ratio', '  return 2;') }],
])('stashing %s and restoring it brings the finding back', async (_, committed) => {
  const project = new Project(committed);
  project.write({ 'a.js': source('mean', DEFECT) });
  const [{ id }] = (await project.review()).report.findings;
  project.git('stash');
  expect((await project.review()).open).toEqual([]);
  project.git('stash', 'pop');
  model.script.find = () => ({ summary: 'Fine.', findings: [] });
  expect((await project.review()).report.findings).toMatchObject([{ id, startLine: 15 }]);
});

test('a preview, a failure and a cancelled run mark nothing as read', async () => {
  const project = new Project();
  const { find } = model.script;
  await project.review();
  project.write({ 'b.js': source('ratio', DEFECT) });
  const preview = await project.review('--preview');
  expect(preview.report.files.map(({ reason }) => reason)).toEqual(['unchanged', 'preview']);

  model.script.find = REFUSED;
  expect(await project.review()).toMatchObject({ code: 3, open: ['a.js:15 open'] });
  const { child, done } = startCli(['review'], { cwd: project.path, env: project.env });
  model.script.find = () => {
    child.kill('SIGINT');
    return done.then(REFUSED);
  };
  expect((await done).code).not.toBe(0);

  model.script.find = find;
  expect(await project.review()).toMatchObject({ read: ['b.js'], open: ['a.js:15 open', 'b.js:15 new'] });
});

test('what could not be verified, or followed up, is met again by the next run', async () => {
  const project = new Project();
  const working = { ...model.script };
  model.script.verify = REFUSED;
  expect(await project.review()).toMatchObject({ code: 3, open: [] });
  model.script = { ...working, 'follow-up': REFUSED };
  expect((await project.review()).open).toEqual(['a.js:15 new']);
  project.write({ 'a.js': source('mean', `${GUARD}\n${DEFECT}`) });
  expect(await project.review()).toMatchObject({ code: 3, open: ['a.js:16 open'] });
  model.script = working;
  expect(await project.review()).toMatchObject({ code: 0, tasks: ['follow-up'], settled: ['a.js fixed'] });
});

test('--path neither reads nor settles what lies outside it, and forgets nothing', async () => {
  const project = new Project({ 'a.js': source('mean', DEFECT), 'b.js': source('ratio', DEFECT), 'c.js': '1;\n' });
  expect((await project.review('--path', 'a.js')).read).toEqual(['a.js']);
  expect((await project.review()).read).toEqual(['b.js', 'c.js']);
  project.write({ 'a.js': source('mean', MENDED) });
  const narrow = await project.review('--path', 'b.js');
  expect(narrow).toMatchObject({ tasks: [], open: ['b.js:15 open'], settled: [] });
  expect(narrow.report.memory.openElsewhere).toBe(1);
  expect(await project.review()).toMatchObject({ read: ['a.js'], open: ['b.js:15 open'], settled: ['a.js fixed'] });
});

test('--staged, --base and the checks alone each have a memory of their own', async () => {
  const project = new Project();
  await project.review();
  project.write({ 'b.js': source('ratio', DEFECT) });
  project.git('add', 'b.js');
  expect((await project.review('--staged')).open).toEqual(['b.js:15 new']);
  expect(await project.review('--staged')).toMatchObject({ tasks: [], open: ['b.js:15 open'] });
  expect((await project.review('--base', 'HEAD')).settled).toEqual([]);
  expect((await project.review('--model', 'none')).report.outcome).toBe('checks-only');
  expect(await project.review()).toMatchObject({ read: ['b.js'], open: ['a.js:15 open', 'b.js:15 new'] });

  project.commit({});
  project.write({ 'b.js': source('ratio', DEFECT, { above: '// One\n' }) });
  project.git('add', 'b.js');
  expect(await project.review('--staged')).toMatchObject({ open: [], settled: ['b.js outdated'] });
});

test('a note stays until it is mended', async () => {
  const project = new Project({ 'a.js': source('mean', `${SLIP}\n  return 0;`) });
  model.script.verify = () => ({ verdicts: [{ id: 1, reasoning: 'True.', confidence: 95, worthFixing: true }] });
  model.script['check-notes'] = () => ({ notes: [{ id: 1, mended: true }] });
  const { dropped } = (await project.review()).report;
  expect(dropped).toMatchObject([{ title: 'Misspelt comment', shortId: expect.any(String) }]);
  expect(await project.review()).toMatchObject({ tasks: [], report: { dropped } });
  project.write({ 'a.js': source('mean', '  // returns the sum\n  return 0;') });
  expect((await project.review()).report.dropped).toEqual([]);
});

test('the library shares the memory of the command', async () => {
  const project = new Project();
  await project.review();
  model.calls.length = 0;
  project.git('commit', '--quiet', '--amend', '--message', 'Other words');
  const options = { cwd: project.path, env: cleanEnvironment(project.env) };
  expect(await review(options)).toMatchObject({ findings: [{ status: 'open' }], memory: { isContinued: true } });
  expect(model.calls).toEqual([]);
  expect((await review({ ...options, full: true })).memory.afresh).toEqual({ cause: 'full' });
});
