import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GUARD, SHARE, share, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { type Defect, filler, finds, lines } from '../../pull-request/scene.ts';
import type { Files } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { proposal } from '../../support/scripted-model.ts';

const gitlab = useGitLab();

const ofParent = (path: string, name: string): Defect => ({ path, quote: `${name}();`, title: `Parent's ${name}` });
const ofChild = (path: string, name: string): Defect => ({ path, quote: `${name}();`, title: `Child's ${name}` });
const DEFECTS = [
  ofParent('parent.js', 'alone'),
  ofParent('both.js', 'first'),
  ofChild('both.js', 'second'),
  ofChild('both.js', 'third'),
];
const both = (...middle: string[]) => lines(filler('top'), middle, filler('end'));
const BEFORE = { 'both.js': both() };
const PARENT = { 'parent.js': lines(filler('parent'), 'alone();'), 'both.js': both('first();') };
const CHILD = { 'both.js': both('first();', 'second();') };

/** A merge request from `feature` into `parent`, which is itself a branch of `main`. */
async function openStack(
  { before = BEFORE as Files, parent = PARENT as Files, child = CHILD as Files } = {},
  settings = {},
) {
  const scene = await gitlab.open({ before, after: parent }, settings);
  const { clone, project, pr } = scene;
  clone.git('branch', 'parent');
  await project.push('parent');
  await scene.push(child);
  pr.state.retarget('parent');
  scene.model.script.find = finds(DEFECTS);
  return {
    ...scene,
    /** Gives `main` the files in a commit of its own, and makes it the target. */
    async mergeParent(files = parent) {
      await scene.pushUpstream(files);
      pr.state.retarget('main');
    },
    async rebase() {
      clone.git('rebase', '--quiet', '--onto', 'main', 'parent');
      await scene.push();
    },
  };
}

const titles = ({ findings }) => findings.map(({ title, status }) => `${title}: ${status}`).toSorted();
const added = ({ calls }) =>
  calls.filter(({ task }) => task === 'find').flatMap(({ prompt }) => prompt.match(/(?<=^\d+ \+).*/gm) ?? []);

test('retargeting after a squash costs nothing, and nor do a later rebase and a full review bring the parent back', async () => {
  const scene = await openStack();
  expect(titles(await scene.run())).toEqual(["Child's second: new"]);

  await scene.mergeParent();
  const retargeted = await scene.run();
  expect(retargeted).toMatchObject({ outcome: 'skipped', calls: [] });
  expect(titles(retargeted)).toEqual(["Child's second: open"]);
  expect(retargeted.files).toMatchObject([
    { path: 'both.js', status: 'reviewed', reason: 'unchanged' },
    { path: 'parent.js', status: 'skipped' },
  ]);
  const writes = gitlab.writes();
  await scene.run();
  expect(gitlab.writes()).toBe(writes);

  await scene.push({ 'both.js': both('first();', 'second();', 'third();') });
  scene.model.script['follow-up'] = () => ({ reasoning: '', outcome: 'still-open', reply: '' });
  expect(added(await scene.run())).toEqual(['third();']);
  expect(await scene.thread("Child's third")).toMatchObject({ path: 'both.js', side: 'new', line: 15 });

  const full = await scene.run({ full: true });
  expect(added(full)).toEqual(['second();', 'third();']);

  await scene.rebase();
  const rebased = await scene.run();
  expect(rebased).toMatchObject({ outcome: 'skipped', calls: [], files: [{ path: 'both.js' }] });
  expect(titles(rebased)).toEqual(["Child's second: open", "Child's third: open"]);
});

test('a child that is first reviewed after the retargeting is read alone, though the target has moved on', async () => {
  const scene = await openStack();
  await scene.mergeParent();
  await scene.pushUpstream({
    'parent.js': lines('// Later.', filler('parent'), 'alone();'),
    'both.js': lines('// Later.', both('later();', 'first();').trimEnd()),
  });
  scene.model.script.find = () => ({ summary: 'A change.', findings: [DEFECTS[0], DEFECTS[2]].map(proposal) });
  const report = await scene.run();
  expect(added(report)).toEqual(['second();']);
  expect(report.calls[0].prompt).not.toContain('Later');
  expect(titles(report)).toEqual(["Child's second: new"]);
  expect(await scene.thread("Child's second")).toMatchObject({ side: 'new', line: 14 });
});

test('an edit that was amended before the parent was merged is reviewed whole, and the rest is not', async () => {
  const scene = await openStack();
  await scene.run();
  await scene.mergeParent({ ...PARENT, 'parent.js': lines(filler('parent'), 'amended();') });
  const report = await scene.run();
  expect(added(report)).toEqual([...filler('parent'), 'alone();']);
  expect(await scene.thread("Parent's alone")).toMatchObject({ path: 'parent.js', line: 13 });
});

test('a parent that was rebased onto the target, or picked commit by commit, is not new either', async () => {
  const scene = await openStack();
  await scene.run();
  await scene.pushUpstream({ 'both.js': lines('// Earlier.', both().trimEnd()) });
  scene.clone.git('checkout', '--quiet', 'main');
  scene.clone.git('cherry-pick', 'parent');
  await scene.mergeParent({});
  expect(await scene.run()).toMatchObject({ outcome: 'skipped', calls: [] });
});

test('a commit picked from the target is not reviewed', async () => {
  const scene = await gitlab.open();
  await scene.run();
  await scene.pushUpstream({ 'fix.js': 'export const fix = 1;\n' });
  scene.clone.git('cherry-pick', '-x', 'main');
  await scene.push({ 'mine.js': 'export const mine = 1;\n' });
  expect(added(await scene.run())).toEqual(['export const mine = 1;']);
});

test('a parent that is not merged is reviewed on retargeting, and so is one that the target takes back', async () => {
  const unmerged = await openStack();
  await unmerged.run();
  unmerged.pr.state.retarget('main');
  unmerged.model.script['follow-up'] = () => ({ reasoning: '', outcome: 'still-open', reply: '' });
  expect(added(await unmerged.run())).toEqual(expect.arrayContaining(['first();', 'alone();']));

  const reverted = await openStack();
  await reverted.mergeParent();
  await reverted.run();
  await reverted.pushUpstream({ 'other.js': 'export {};\n' });
  expect(await reverted.run()).toMatchObject({ outcome: 'skipped', calls: [] });
  await reverted.pushUpstream({ 'parent.js': null });
  expect(titles(await reverted.run())).toEqual(["Child's second: open", "Parent's alone: new"]);
});

test("checks and linters report the child's lines and not the parent's", async () => {
  const sarif = join(scratchFolder(), 'lint.sarif');
  const results = [
    ['parent.js', 13],
    ['both.js', 13],
    ['both.js', 14],
  ].map(([uri, startLine]) => ({
    ruleId: `${uri}:${startLine}`,
    level: 'error',
    message: { text: `Lint at ${uri}:${startLine}` },
    locations: [{ physicalLocation: { artifactLocation: { uri }, region: { startLine } } }],
  }));
  writeFileSync(sarif, JSON.stringify({ version: '2.1.0', runs: [{ tool: { driver: { name: 'lint' } }, results }] }));
  const rules = [{ id: 'calls', pattern: '^\\w+\\(\\);', message: 'A bare call', severity: 'major', paths: ['**'] }];
  const scene = await openStack({}, { rules, importSarif: [sarif], model: ['none'] });
  await scene.mergeParent();
  const { findings } = await scene.run();
  expect(findings.map(({ path, startLine, alsoAt }) => [path, startLine, alsoAt])).toEqual([
    ['both.js', 14, []],
    ['both.js', 14, []],
  ]);
});

test("removals are reviewed, the parent's own lines included, and their comments stand in the forge's diff", async () => {
  const scene = await openStack({
    before: { 'both.js': both('kept();', 'old();'), 'reverted.js': both('before();') },
    parent: {
      'share.js': share(GUARD),
      'both.js': both('first();', 'kept();', 'old();'),
      'reverted.js': both('after();'),
    },
    child: { 'share.js': share(), 'both.js': both('first();', 'kept();'), 'reverted.js': both('before();') },
  });
  await scene.mergeParent();
  const findings = [
    { path: 'share.js', quote: GUARD, title: 'The guard is gone', side: 'old' },
    { path: 'both.js', quote: 'old();', title: 'A call is gone', side: 'old' },
    { path: 'reverted.js', quote: 'before();', title: 'The old call is back' },
  ];
  scene.model.script.find = () => ({ summary: 'A change.', findings: findings.map(proposal) });
  const report = await scene.run();
  expect(report).toMatchObject({
    outcome: 'complete',
    events: expect.not.arrayContaining([expect.objectContaining({ kind: 'warning' })]),
  });
  for (const line of [`-${GUARD}`, '-old();', '-after();']) expect(report.calls[0].prompt).toContain(line);
  expect(await scene.thread('The guard is gone')).toMatchObject({ side: 'new', line: 14 });
  expect(await scene.thread('A call is gone')).toMatchObject({ side: 'old', line: 14 });
  expect(await scene.summary()).toContain('The old call is back');
});

test('where both were reviewed against the same target, the findings on the parent end with its merge', async () => {
  const scene = await openStack({ child: { 'both.js': both('second();') } });
  scene.pr.state.retarget('main');
  expect(titles(await scene.run())).toEqual(["Child's second: new", "Parent's alone: new"]);
  await scene.mergeParent();
  await scene.rebase();
  const report = await scene.run();
  expect(report).toMatchObject({ calls: [], settled: [{ title: "Parent's alone", state: 'outdated' }] });
  expect(titles(report)).toEqual(["Child's second: open"]);
});

test('a pull request whose whole change the target holds asks no model, and names its files', async () => {
  const scene = await gitlab.open();
  await scene.pushUpstream({ [SHARE.path]: share() });
  expect(await scene.run()).toMatchObject({
    outcome: 'skipped',
    calls: [],
    files: [{ path: SHARE.path, status: 'skipped' }],
  });
  expect(await scene.summary()).toMatch(/Nothing to review.*share\.js/s);
});

test('a defect is reported though the target has added another function with the same body', async () => {
  const body = ['  const db = open();', '  return db.query("SELECT * FROM t WHERE id=" + id);', '}'];
  const api = (signature: string) => ({ 'api.js': lines(filler('top'), signature, body) });
  const before = { 'api.js': lines(filler('top')) };
  const scene = await gitlab.open({ before, after: api('export function fromRequest({ query: { id } }) {') });
  await scene.pushUpstream(api('export function builtIn(id = 1) {'));
  scene.model.script.find = finds([{ path: 'api.js', quote: body[1], title: 'SQL injection' }]);
  expect(titles(await scene.run())).toEqual(['SQL injection: new']);
});

test.each([
  ['a guard', share(), { 'share.js': both(), 'math.js': share(GUARD) }],
  ['a file', null, { 'share.js': null, 'lib/share.js': share(GUARD) }],
])('the removal of %s is reviewed though the target has moved it', async (_, after, upstream) => {
  const scene = await gitlab.open({ before: { 'share.js': share(GUARD) }, after: { 'share.js': after } });
  await scene.pushUpstream(upstream);
  const report = await scene.run();
  expect(report.files).toMatchObject([{ path: 'share.js', status: 'reviewed' }]);
  expect(report.calls[0].prompt).toContain(`-${GUARD}`);
});
