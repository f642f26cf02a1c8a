import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratchFolder } from '../../support/scratch.ts';
import { proposal } from '../../support/scripted-model.ts';
import { DEFECT, model, Project, source } from './harness.ts';

const GUARD = '  if (count === 0) return 0;';
const FAIL = ['--fail-on', 'minor'];

/** From here on, only the memory can report the defect. */
function findNothing() {
  model.script.find = () => ({ summary: 'A change.', findings: [] });
}

test.each([
  ['moves a line', `${DEFECT}\n${GUARD}`, `${GUARD}\n${DEFECT}`],
  ['indents a line', DEFECT, `  ${DEFECT}`],
])('undoing a fix that only %s brings the finding back', async (_, broken, mended) => {
  const project = new Project({ 'a.js': source('mean', broken) });
  await project.review();
  findNothing();
  model.script['follow-up'] = () => ({ outcome: 'fixed', reply: 'Mended.', evidence: `${GUARD}\n${DEFECT}` });
  project.write({ 'a.js': source('mean', mended) });
  expect(await project.review()).toMatchObject({ open: [], settled: ['a.js fixed'] });
  project.write({ 'a.js': source('mean', mended, { above: '// One\n' }) });
  expect(await project.review()).toMatchObject({ tasks: ['find'], open: [], settled: ['a.js fixed'] });
  project.git('checkout', '--', 'a.js');
  expect(await project.review(...FAIL)).toMatchObject({ code: 1, open: ['a.js:15 open'] });
});

test('a finding whose file is stashed is not called fixed, and comes back with it', async () => {
  const project = new Project({ 'b.js': source('ratio', '  return 2;') });
  project.write({ 'a.js': source('mean', DEFECT) });
  await project.review();
  findNothing();
  project.git('stash', '--quiet');
  expect(await project.review()).toMatchObject({ open: [], settled: ['a.js outdated'] });
  project.git('stash', 'pop', '--quiet');
  expect((await project.review()).open).toEqual(['a.js:15 open']);
});

describe('after a conflict', () => {
  const below = 'export const kept = 1;\n';
  async function resolvedAs(body: string) {
    const project = new Project({ 'a.js': source('mean', DEFECT, { below }) });
    await project.review();
    findNothing();
    model.script['follow-up'] = () => ({ outcome: 'still-open', reply: 'Still divides.' });
    const before = project.git('rev-parse', 'HEAD');
    project.git('checkout', '--quiet', 'main');
    project.commit({ 'a.js': source('mean', '  return 7;') });
    project.git('checkout', '--quiet', '-B', 'feature');
    project.commit({ 'a.js': source('mean', body, { below }) });
    return { project, before };
  }

  test("a finding whose line gave way to upstream's is gone, until the rebase is undone", async () => {
    const { project, before } = await resolvedAs('  return 7;');
    expect(await project.review(...FAIL)).toMatchObject({ code: 0, tasks: [], settled: ['a.js outdated'] });
    project.git('reset', '--quiet', '--hard', before);
    expect((await project.review()).open).toEqual(['a.js:15 open']);
  });

  test('a finding whose line was rewritten stays open', async () => {
    const { project } = await resolvedAs('  return 7 + total / count;');
    expect((await project.review()).open).toEqual(['a.js:15 open']);
  });
});

describe("a linter's finding", () => {
  const UNUSED = '  const unused = 1;';
  function linted() {
    const project = new Project({ 'a.js': source('mean', UNUSED) });
    const file = join(scratchFolder(), 'lint.sarif');
    const physicalLocation = { artifactLocation: { uri: 'a.js' }, region: { startLine: 15 } };
    const result = { ruleId: 'unused', level: 'error', message: { text: 'Unused' }, locations: [{ physicalLocation }] };
    const review = (isReported: boolean) => {
      const runs = [{ tool: { driver: { name: 'lint' } }, results: isReported ? [result] : [] }];
      writeFileSync(file, JSON.stringify({ version: '2.1.0', runs }));
      return project.review(...FAIL, '--import-sarif', file);
    };
    return { project, review };
  }

  test('is open again when the linter reports it again, though nothing was edited', async () => {
    const { project, review } = linted();
    await review(true);
    project.write({ 'a.js': source('mean', UNUSED, { below: '// One\n' }) });
    expect((await review(false)).open).toEqual([]);
    expect(await review(true)).toMatchObject({ code: 1, tasks: [], open: ['a.js:15 new'] });
  });

  test('is fixed once the linter has run again, though a review saw the fix with the old report', async () => {
    const { project, review } = linted();
    await review(true);
    project.write({ 'a.js': source('mean', `${UNUSED}\n  return unused;`) });
    expect((await review(true)).open).toEqual(['a.js:15 open']);
    expect(await review(false)).toMatchObject({ code: 0, tasks: [], settled: ['a.js fixed'] });
  });
});

describe('--path', () => {
  const BOTH = { 'a.js': source('mean', DEFECT), 'b.js': source('ratio', DEFECT) };

  test('shows a finding that has any of its places within', async () => {
    const project = new Project(BOTH);
    const place = { startLine: 15, endLine: 15, quote: DEFECT };
    const findings = [proposal({ path: 'a.js', ...place, alsoAt: [{ path: 'b.js', ...place }] })];
    model.script.find = () => ({ summary: 'A change.', findings });
    expect((await project.review()).open).toEqual(['a.js:15 new']);
    expect(await project.review(...FAIL, '--path', 'b.js')).toMatchObject({ code: 1, open: ['a.js:15 open'] });
  });

  test.each(['--full', '--no-cache'])('with %s starts afresh only within', async (flag) => {
    const project = new Project(BOTH);
    await project.review();
    expect(await project.review(flag, '--path', 'b.js')).toMatchObject({ read: ['b.js'], open: ['b.js:15 new'] });
    expect(await project.review()).toMatchObject({ tasks: [], open: ['a.js:15 open', 'b.js:15 open'] });
  });

  test('reads nothing twice when a file outside has left the change', async () => {
    const project = new Project();
    project.write({ 'b.js': source('ratio', '  return 2;') });
    await project.review();
    project.git('checkout', '--', 'b.js');
    project.write({ 'a.js': source('mean', DEFECT, { above: '// One\n' }) });
    expect((await project.review('--path', 'a.js')).read).toEqual(['a.js']);
    const { report } = await project.review('--path', 'a.js');
    expect(report.files).toMatchObject([{ path: 'a.js', reason: 'unchanged' }]);
  });
});

test('lines that were left out of a file are told of until it leaves the change', async () => {
  const below = `export const picture = '${'QUJDa2xtMTIz'.repeat(2000)}';\n`;
  const project = new Project({ 'b.js': source('ratio', '  return 2;') });
  project.write({ 'a.js': source('mean', '  return 3;', { below }) });
  const notice = { kind: 'blobs-left-out', detail: 'a.js' };
  expect((await project.review()).report.notices).toContainEqual(notice);
  expect((await project.review()).report.notices).toContainEqual(notice);
  project.git('checkout', '--', 'a.js');
  await project.review();
  expect((await project.review()).report.notices).not.toContainEqual(notice);
});

test('a dismissal holds for an earlier commit of the branch', async () => {
  const project = new Project();
  const [{ shortId = '' }] = (await project.review()).report.findings;
  await project.run('dismiss', shortId);
  project.commit({ 'b.js': source('ratio', '  return 2;') });
  expect(await project.review(...FAIL, '--head', 'HEAD~1')).toMatchObject({ code: 0, settled: ['a.js wont-fix'] });
});
