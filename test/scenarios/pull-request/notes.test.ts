import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { marker, withMarker } from '../../../src/pull-request/markers/marker.ts';
import { hasOpenFinding, notesByFile, notesOf } from '../../../src/report/digest.ts';
import { useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { defects, units } from '../../pull-request/numbered-defects.ts';
import { type Defect, finds, lines, type Scene, withMethods } from '../../pull-request/scene.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { confirmAll, type ModelCall } from '../../support/scripted-model.ts';

const gitlab = useGitLab();
const UNTESTED = '`unit1` has no test';

function notes(count: number): Defect[] {
  return defects(count).map((each, index) => ({
    ...each,
    title: `\`unit${index + 1}\` has no test`,
    body: `Nothing would notice if unit ${index + 1} broke.`,
    severity: 'info',
  }));
}

/** A pull request with notes that have been reviewed once. The finder finds nothing after that. */
async function open(count = 2, above = '') {
  const scene = await gitlab.open({ after: { 'a.js': above + units(count) } });
  scene.model.script.find = finds(notes(count));
  const first = await scene.run();
  scene.model.script.find = finds([]);
  return { ...scene, first };
}

const places = (report) =>
  notesByFile(notesOf(report))
    .flat()
    .map(({ path, startLine }) => `${path}:${startLine}`);
const judges =
  (fields: object) =>
  ({ prompt }: ModelCall) => ({
    notes: [...prompt.matchAll(/is="note (\d+)"/g)].map(([, id]) => ({ id: Number(id), ...fields })),
  });
/** A verifier that takes its one candidate for the first note that it is told of. */
const repeatsNote =
  (fields: object) =>
  ({ prompt }: ModelCall) => ({
    verdicts: confirmAll({ duplicateOf: Number(/^(\d+)\. our note/m.exec(prompt)[1]), ...fields }).verdicts.slice(0, 1),
  });
const visible = async (scene: Scene) => (await scene.summary()).replace(/\[\/\/\].*$/, '');
const TEST_FILE = { 'a.test.js': lines('assert(unit1());') };
const editFirst = (text: string) => ({ 'a.js': units(2).replace('broken(1)', text) });

test('notes are lines in the summary, and no thread, finding or second comment', async () => {
  const scene = await open();
  expect(scene.first).toMatchObject({ outcome: 'complete', findings: [], settled: [] });
  expect(hasOpenFinding(scene.first, 'info')).toBe(false);
  expect(await scene.comments()).toHaveLength(1);
  expect((await scene.history()).findings).toEqual([]);
  const summary = await scene.summary();
  expect(summary).toContain('## Secondlook: No open findings · 2 notes');
  expect(summary).toContain(`${scene.head()}/a.js#L2): ${UNTESTED} → \`return mended(1);\``);

  const writes = gitlab.writes();
  const again = await scene.run();
  expect([places(again), again.calls, gitlab.writes()]).toEqual([['a.js:2', 'a.js:11'], [], writes]);
});

describe('notes stay, at their new lines', () => {
  test('across a push, a rebase, a squash and a rename, with no call to check them', async () => {
    const heading = lines('// One.', '// Two.', '// Three.');
    const scene = await open(2, heading);
    const shifted = lines('// Far', '// above', '// them.') + heading + units(2);
    const steps = [
      () => scene.push({ 'a.js': shifted }),
      async () => {
        await scene.pushUpstream({ 'other.js': 'export {};\n' });
        scene.clone.git('rebase', '--quiet', 'main');
      },
      () => {
        scene.clone.git('reset', '--soft', 'main');
        scene.clone.git('commit', '--quiet', '-m', 'Squashed');
      },
    ];
    for (const step of steps) {
      await step();
      await scene.push();
      const report = await scene.run();
      expect(places(report)).toEqual(['a.js:8', 'a.js:17']);
      expect(report.tasks).not.toContain('check-notes');
    }
    await scene.push({ 'a.js': null, 'b.js': shifted });
    expect(places(await scene.run())).toEqual(['b.js:8', 'b.js:17']);
    expect(await scene.summary()).toContain(`${scene.head()}/b.js#L17`);
  });

  test('across a rename when the reviewed commit is gone', async () => {
    const scene = await open();
    const { comment, payload } = (await scene.history()).summary;
    const at = { ...payload.notes.at, head: 'f'.repeat(40) };
    const lost = { ...payload, reviewed: { ...payload.reviewed, at }, notes: { ...payload.notes, at } };
    scene.pr.state.findNote(comment.id).note.body = withMarker('Old.', marker('summary', lost));
    await scene.push({ 'a.js': null, 'b.js': `\n${units(2)}` });
    scene.model.script['check-notes'] = judges({ mended: false });
    expect(places(await scene.run())).toEqual(['b.js:3', 'b.js:12']);
  });

  test('across a failed run and a pause', async () => {
    const scene = await open();
    await scene.push({ 'a.js': `// One.\n\n\n\n\n${units(2)}` });
    scene.model.script.find = () => new Response('No.', { status: 400 });
    const failed = await scene.run();
    expect([failed.outcome, places(failed)]).toEqual(['failed', ['a.js:7', 'a.js:16']]);
    expect(await scene.summary()).toContain('Review failed · 2 notes');

    await scene.pr.comment('dev', '/secondlook pause');
    await scene.run();
    await scene.push({ 'a.js': units(2) });
    expect(places(await scene.run())).toEqual(['a.js:2', 'a.js:11']);
  });

  test('when the released version kept them among its verdicts', async () => {
    const scene = await open();
    const { comment, payload } = (await scene.history()).summary;
    const verdicts = payload.notes.kept.map(({ finding }) => ({ finding, reason: 'below-severity', digest: '' }));
    const old = marker('summary', { ...payload, notes: undefined, verdicts });
    scene.pr.state.findNote(comment.id).note.body = withMarker('Old.', old);
    await scene.push({ 'a.js': `// One.\n\n\n\n\n${units(2)}` });
    expect(places(await scene.run())).toEqual(['a.js:7', 'a.js:16']);
    expect((await scene.history()).summary.payload.verdicts).toEqual([]);
  });

  test('120 of them, in one comment; and those that a small comment has no room for are counted', async () => {
    const scene = await gitlab.open({ after: { 'a.js': units(120) } }, { depth: 'quick' });
    scene.model.script.find = finds(notes(120));
    await scene.run();
    await scene.push({ 'b.js': 'export {};\n' });
    expect(notesOf(await scene.run())).toHaveLength(120);
    expect((await scene.summary()).match(/has no test/g)).toHaveLength(120);

    const wrapForge = withMethods((forge) => ({
      async access() {
        const access = await forge.access();
        return { ...access, capabilities: { ...access.capabilities, maxCommentLength: 8000 } };
      },
    }));
    for (const path of ['c.js', 'd.js']) {
      await scene.push({ [path]: 'export {};\n' });
      await scene.run({ wrapForge });
      const summary = await scene.summary();
      const counts = [/(\d+) notes did not fit/, /keep (\d+) more notes/].map((it) => Number(it.exec(summary)[1]));
      expect(summary.match(/has no test/g).length + counts[0] + counts[1]).toBe(120);
      expect(summary).toContain('120 notes\n');
      expect(summary.length).toBeLessThanOrEqual(8000);
    }
    expect(notesOf(await scene.run({ full: true }))).toHaveLength(120);
    expect(await scene.summary()).not.toContain('no room');
    expect(await scene.comments()).toHaveLength(1);
  });
});

describe('a note goes', () => {
  test('with no call, when its suggestion is applied or its file leaves', async () => {
    const scene = await open();
    await scene.push({ 'a.js': units(2, (number) => number === 1) });
    const applied = await scene.run();
    await scene.push({ 'a.js': null, 'b.js': 'export {};\n' });
    const removed = await scene.run();
    expect([places(applied), places(removed)]).toEqual([['a.js:11'], []]);
    expect([...applied.tasks, ...removed.tasks]).not.toContain('check-notes');
    expect(await scene.summary()).toContain('No issues found\n');
  });

  test('when its lines reach the target branch by another way', async () => {
    const scene = await open();
    await scene.pushUpstream({ 'a.js': units(1) });
    scene.clone.git('merge', '--quiet', '-X', 'ours', 'main');
    await scene.push();
    expect(places(await scene.run())).toEqual(['a.js:11']);
  });

  test('when a push mends it elsewhere, and the model quotes the edit', async () => {
    const scene = await open(3);
    await scene.push({ 'a.test.js': lines('assert(unit1());', 'assert(unit2);') });
    scene.model.script['check-notes'] = () => ({
      notes: [
        { id: 1, mended: true, evidence: 'assert(unit1());' },
        { id: 2, mended: true, evidence: 'a line that nobody wrote' },
      ],
    });
    const report = await scene.run();
    expect(places(report)).toEqual(['a.js:11', 'a.js:20']);
    const [check, ...more] = report.calls.filter(({ task }) => task === 'check-notes');
    expect([check.prompt.match(/unit\d(?=` has no test)/g), more]).toEqual([['unit1', 'unit2'], []]);

    await scene.push({ 'b.js': 'export {};\n' });
    expect((await scene.run()).tasks).toEqual(['find']);
  });

  test('at the next push, if the check failed, which leaves the run complete', async () => {
    const scene = await open();
    await scene.push(TEST_FILE);
    const failed = await scene.run();
    expect([failed.outcome, places(failed)]).toEqual(['complete', ['a.js:2', 'a.js:11']]);
    expect((await scene.run()).calls).toEqual([]);

    scene.model.script['check-notes'] = judges({ mended: true, evidence: 'assert(unit1());' });
    await scene.push({ 'b.js': 'export {};\n' });
    expect(places(await scene.run())).toEqual(['a.js:11']);
  });

  test("when its linter no longer reports it; and the linter's error is never taken for it", async () => {
    const file = join(scratchFolder(), 'lint.sarif');
    const lint = (...results: Array<[number, string]>) => {
      const found = results.map(([startLine, level]) => ({
        level,
        ruleId: `rule${startLine}`,
        message: { text: `Untidy ${startLine}.` },
        locations: [{ physicalLocation: { artifactLocation: { uri: 'a.js' }, region: { startLine } } }],
      }));
      const runs = [{ tool: { driver: { name: 'lint' } }, results: found }];
      writeFileSync(file, JSON.stringify({ version: '2.1.0', runs }));
    };
    const scene = await gitlab.open({ after: { 'a.js': units(2) } }, { importSarif: [file] });
    lint([2, 'note'], [11, 'note']);
    expect(places(await scene.run())).toEqual(['a.js:2', 'a.js:11']);
    await scene.push(editFirst('tidy(1)'));
    lint([11, 'error']);
    const report = await scene.run();
    expect([places(report), report.findings.length, report.tasks]).toEqual([[], 1, ['find']]);
  });
});

describe("after an edit of a note's own lines", () => {
  test.each([
    [true, ['a.js:11']],
    [false, ['a.js:2', 'a.js:11']],
  ])('the model says whether it is mended: %s', async (mended, expected) => {
    const scene = await open();
    scene.model.script['check-notes'] = judges({ mended });
    await scene.push(editFirst('broken(1, true)'));
    expect(places(await scene.run())).toEqual(expected);
    await scene.push({ 'b.js': 'export {};\n' });
    const later = await scene.run();
    expect([places(later), later.tasks]).toEqual([expected, ['find']]);
  });

  test('with no verdict it goes, and comes back once a check says that it holds', async () => {
    const scene = await open();
    await scene.push(editFirst('broken(1, true)'));
    const report = await scene.run();
    expect([report.outcome, places(report)]).toEqual(['complete', ['a.js:11']]);
    scene.model.script['check-notes'] = judges({ mended: false });
    await scene.push({ 'b.js': 'export {};\n' });
    expect(places(await scene.run())).toEqual(['a.js:2', 'a.js:11']);
  });

  test('with no verdict the review of those lines can make it again, once', async () => {
    const scene = await open();
    scene.model.script.find = finds([{ ...notes(1)[0], quote: '  return broken(1, true);', title: 'Untested' }]);
    await scene.push(editFirst('broken(1, true)'));
    expect(places(await scene.run())).toEqual(['a.js:2', 'a.js:11']);
    expect((await scene.history()).notes.kept).toHaveLength(2);
  });

  test('with no verdict and no review it stays', async () => {
    const scene = await open();
    scene.model.script.find = () => new Response('No.', { status: 400 });
    await scene.push(editFirst('broken(1, true)'));
    expect(places(await scene.run())).toEqual(['a.js:2', 'a.js:11']);
  });
});

describe('a later review', () => {
  const again = { path: 'a.js', quote: 'export function unit1() {', title: 'In other words', severity: 'info' };

  test('is told of the notes, and a repeat only adds its place', async () => {
    const scene = await open();
    Object.assign(scene.model.script, { find: finds([again]), verify: repeatsNote({}) });
    const report = await scene.run({ full: true });
    expect(report.calls[0].prompt).toContain(`our note (open) at a.js:2: ${UNTESTED}`);
    expect(notesOf(report).map(({ title, alsoAt }) => [title, alsoAt.length])).toEqual([
      [UNTESTED, 1],
      ['`unit2` has no test', 0],
    ]);
  });

  test.each([
    ['note', 'info', [UNTESTED, 'Another point', '`unit2` has no test']],
    ['thread', 'major', [UNTESTED, '`unit2` has no test']],
  ])('keeps a note beside a %s with another cause on its line', async (_, severity, titles) => {
    const scene = await open();
    scene.model.script.find = finds([{ ...notes(1)[0], title: 'Another point', severity }]);
    const report = await scene.run({ full: true });
    const listed = notesOf(report).map(({ title }) => title);
    expect([listed.toSorted(), report.findings.length]).toEqual([titles.toSorted(), 3 - titles.length]);
  });

  test.each([
    ['in other words', again, repeatsNote({ severity: 'major' })],
    ['in the same words', notes(1)[0], () => confirmAll({ severity: 'minor' })],
  ])('gives a thread to a must-fix with the cause of a note, %s, and the note goes', async (_, found, verify) => {
    const scene = await open();
    Object.assign(scene.model.script, { find: finds([found]), verify });
    expect(places(await scene.run({ full: true }))).toEqual(['a.js:11']);
    expect(await scene.comments('finding')).toHaveLength(1);
    expect(await scene.summary()).toContain('1 finding · 1 note\n');
  });
});

describe("won't fix", () => {
  test('takes a title as the page shows it, is answered once, and holds against a full review', async () => {
    const scene = await open();
    await scene.pr.comment('outsider', "/secondlook won't fix: unit2 has no test");
    await scene.pr.comment('dev', "/secondlook won't fix: unit1 has no test");
    const report = await scene.run();
    expect([places(report), report.calls]).toEqual([['a.js:11'], []]);
    scene.model.script.find = finds([...notes(2), { ...notes(1)[0], title: 'Reworded' }]);
    expect(places(await scene.run({ full: true }))).toEqual(['a.js:11']);
    expect((await scene.comments('reply')).map(({ body }) => body.split(':')[0])).toEqual(['Understood']);
    expect(await visible(scene)).not.toContain('unit1');
  });

  test('declines notes and findings in one comment', async () => {
    const scene = await gitlab.open({ after: { 'a.js': units(4) } }, { maxThreads: 0 });
    scene.model.script.find = finds([...notes(3), ...defects(1, 'a.js', 4)]);
    await scene.run();
    const titles = [UNTESTED, 'Defect 4.', '`unit3` has no test'];
    await scene.pr.comment('dev', titles.map((title) => `/secondlook won't fix: ${title}`).join('\n'));
    const report = await scene.run();
    expect([places(report), report.findings]).toEqual([['a.js:11'], []]);
    const writes = gitlab.writes();
    await scene.run();
    expect(gitlab.writes()).toBe(writes);
  });
});

test('lowering minSeverity turns notes into comments, with no model call', async () => {
  const scene = await open();
  const settings = { minSeverity: 'info' } as const;
  const report = await scene.run({ settings });
  expect([report.findings.length, places(report), report.calls]).toEqual([2, [], []]);
  expect((await scene.thread(UNTESTED)).comments[0].body).toMatch(/unit 1 broke[\s\S]*```suggestion/);
  scene.model.script.find = finds(notes(2));
  await scene.run({ settings, full: true });
  expect(await scene.comments('finding')).toHaveLength(2);
});

test('a question is answered with the notes at hand', async () => {
  const scene = await open();
  scene.model.script.answer = () => ({ reply: 'Because.' });
  await scene.pr.comment('dev', '/secondlook why do you say that unit2 has no test?');
  const report = await scene.run();
  expect(report.calls[0].prompt).toMatch(/your notes[\s\S]*unit 2 broke[\s\S]*a\.js:2: `unit1` has no test/);
  expect(places(report)).toHaveLength(2);
});
