import { expect, test } from 'vitest';
import { GUARD, SHARE, share, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { filler, finds, followUp, lines, type Scene } from '../../pull-request/scene.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { confirmAll, proposal } from '../../support/scripted-model.ts';

const gitlab = useGitLab();
const broken = () => new Response('{"error":{"message":"No"}}', { status: 400 });

/** Amends the last commit, and lets the server and the cache forget the old one. */
async function rewriteHistory(scene: Scene, files: Record<string, string>) {
  const old = scene.head();
  scene.clone.write(files);
  scene.clone.git('add', '--all');
  scene.clone.git('commit', '--quiet', '--amend', '--message', `In place of ${old}`);
  await scene.push();
  const { repository } = scene.project.state;
  repository.git('prune', '--expire=now');
  expect(() => repository.tip(old)).toThrow();
  return { settings: { cacheDir: scratchFolder() } };
}

test('a merge from the target costs nothing, a rebase with edits shows the edits, and upstream code is never read', async () => {
  const scene = await gitlab.open();
  await scene.run();
  await scene.pushUpstream({ 'upstream.js': 'export const fromUpstream = 1;\n' });
  scene.clone.git('merge', '--quiet', '--no-edit', 'main');
  await scene.push();
  expect(await scene.run()).toMatchObject({ outcome: 'skipped', calls: [] });

  await scene.pushUpstream({ 'upstream.js': 'export const fromUpstream = 2;\n' });
  scene.clone.git('rebase', '--quiet', 'main');
  await scene.push({ 'mine.js': 'export const mine = 1;\n' });
  const { calls } = await scene.run();
  expect(calls).toHaveLength(1);
  expect(calls[0].prompt).toContain('+export const mine');
  expect(calls[0].prompt).not.toMatch(/fromUpstream|\+ {2}return amount/);
});

test('a push that takes back part of the change is looked at', async () => {
  const scene = await gitlab.open({ after: { 'share.js': share(GUARD) } });
  scene.model.script.find = finds([]);
  await scene.run();
  await scene.push({ 'share.js': share() });
  expect((await scene.run()).calls[0].prompt).toContain(`-${GUARD}`);
});

test('with the old head gone, digests say what is new, and a fix still needs evidence', async () => {
  const scene = await gitlab.open({ after: { 'share.js': share(), 'other.js': lines(filler('other')) } });
  await scene.run();
  expect(await scene.run(await rewriteHistory(scene, {}))).toMatchObject({ outcome: 'skipped', calls: [] });

  scene.model.script['follow-up'] = () => followUp('fixed', 'All well.', { evidence: SHARE.quote });
  const lie = await scene.run(await rewriteHistory(scene, { 'share.js': share('  // Safe now.') }));
  expect(lie.tasks).toEqual(['follow-up', 'find']);
  expect(lie.calls[1].prompt).not.toContain('other0');
  expect(lie.findings).toMatchObject([{ title: SHARE.title, status: 'open', startLine: 15 }]);

  scene.model.script['follow-up'] = () => followUp('fixed', '', { evidence: GUARD });
  expect((await scene.run(await rewriteHistory(scene, { 'share.js': share(GUARD) }))).findings).toEqual([]);
  expect(await scene.comments('reply')).toMatchObject([{ body: expect.stringContaining('LGTM') }]);
});

test('a file that failed shows on the pull request, is not recorded as reviewed, and is retried alone', async () => {
  const scene = await gitlab.open({ after: { 'share.js': share(), 'other.js': lines(filler('other')) } });
  scene.model.script.verify = broken;
  const partial = await scene.run();
  expect(partial.outcome).toBe('partial');
  expect(await scene.summary()).toMatch(/incomplete|partial/i);

  scene.model.script.verify = () => confirmAll();
  const retry = await scene.run();
  expect(retry).toMatchObject({ outcome: 'complete', findings: [{ title: SHARE.title, status: 'new' }] });
  expect(retry.calls[0].prompt).not.toContain('+export const other0');
  expect(await scene.summary()).not.toMatch(/incomplete|partial/i);
});

test('a failed run keeps the earlier checkpoint and the open findings', async () => {
  const scene = await gitlab.open();
  await scene.run();
  const reviewed = scene.head();
  await scene.push({ 'next.js': 'export const next = 1;\n' });
  scene.model.script.find = broken;
  expect(await scene.run()).toMatchObject({ outcome: 'failed', findings: [{ status: 'open' }] });
  expect(await scene.summary()).toContain(`Reviewed commit: ${reviewed}`);

  scene.model.script.find = finds([]);
  expect((await scene.run()).calls[0].prompt).toContain('+export const next');
});

test('a rejected claim does not return as critical when the same commit is reviewed again', async () => {
  const scene = await gitlab.open();
  scene.model.script.verify = () => confirmAll({ confidence: 70 });
  expect((await scene.run()).dropped).toMatchObject([{ reason: 'low-confidence' }]);

  scene.model.script = { find: finds([{ ...SHARE, title: 'Crashes in production', severity: 'critical' }]) };
  expect((await scene.run({ full: true })).findings).toEqual([]);
  expect(await scene.summary()).toContain(SHARE.title);
});

test.each([
  ['refuted', { confidence: 10 }],
  ['not-worth-fixing', { worthFixing: false }],
])('a small point that was %s does not hide a defect on its line', async (reason, verdict) => {
  const scene = await gitlab.open();
  const small = { ...SHARE, title: 'The name is vague', severity: 'info' };
  scene.model.script = { find: finds([small]), verify: () => confirmAll(verdict) };
  expect((await scene.run()).dropped).toMatchObject([{ reason }]);

  scene.model.script = { find: finds([{ ...small, title: 'The name says too little' }, SHARE]) };
  const report = await scene.run({ full: true });
  expect(report.findings).toMatchObject([{ title: SHARE.title, status: 'new' }]);
  expect(await scene.summary()).not.toContain('The name');
});

test('a refuted defect does not return in other words, although its verdict said that it need not be fixed', async () => {
  const scene = await gitlab.open();
  scene.model.script.verify = () => confirmAll({ confidence: 10, mustFix: false });
  await scene.run();
  scene.model.script = { find: finds([{ ...SHARE, title: 'Crashes in production' }]) };
  expect((await scene.run({ full: true })).findings).toEqual([]);
});

test('on lines that were reviewed before, only serious findings are posted', async () => {
  const scene = await gitlab.open();
  scene.model.script.find = finds([]);
  await scene.run();
  await scene.push({ 'next.js': 'export const next = 1;\n' });
  const findings = [
    proposal({ ...SHARE, title: 'Old and serious' }),
    proposal({ path: 'share.js', quote: 'export const top3 = 3;', title: 'Old and small', severity: 'minor' }),
    proposal({ path: 'next.js', quote: 'export const next = 1;', title: 'New and small', severity: 'minor' }),
  ];
  scene.model.script.find = () => ({ summary: '', findings });
  expect((await scene.run()).findings.map(({ title, unposted }) => [title, unposted])).toEqual([
    ['Old and serious', undefined],
    ['Old and small', 'reviewed-before'],
    ['New and small', undefined],
  ]);
  await scene.push({ 'last.js': 'export const last = 1;\n' });
  expect((await scene.run()).findings).toHaveLength(3);
  expect(await scene.comments('finding')).toHaveLength(2);
});

test('what a member has raised is not posted again, and internal notes reach no model', async () => {
  const scene = await gitlab.open();
  await scene.pr.comment('member', 'What if count is nought?', { path: 'share.js', line: 14 });
  await scene.pr.comment('member', '/secondlook The customer is Initech.');
  scene.pr.state.discussions.at(-1).notes[0].internal = true;
  scene.model.script.verify = () => ({ verdicts: confirmAll({ duplicateOf: 2 }).verdicts.slice(0, 1) });
  const { findings, calls } = await scene.run();
  expect(findings).toMatchObject([{ title: SHARE.title, unposted: 'already-raised' }]);
  expect(await scene.comments('finding')).toEqual([]);
  expect(calls.map(({ prompt }) => prompt.match(/nought|Initech/g))).toEqual([null, ['nought']]);
});

test('a push during the review leads to one review of the newest head, and both are paid for', async () => {
  const scene = await gitlab.open();
  scene.model.script.find = async (call) => {
    if (scene.model.calls.length === 1) await scene.push({ 'share.js': share('  // Shifted.') });
    return finds([SHARE])(call);
  };
  const report = await scene.run();
  expect(report).toMatchObject({ outcome: 'complete', head: scene.head(), usage: { calls: 4 } });
  expect((await scene.thread(SHARE.title)).line).toBe(15);
});

test('a head that never rests ends the run as partial, with nothing recorded as reviewed', async () => {
  const scene = await gitlab.open();
  scene.model.script.find = async () => {
    await scene.push({ 'busy.js': `export const busy = ${scene.model.calls.length};\n` });
    return { summary: '', findings: [] };
  };
  expect(await scene.run()).toMatchObject({ outcome: 'partial', tasks: ['find', 'find', 'find'] });
  expect(await scene.summary()).toContain('kept arriving');
  expect((await scene.history()).summary.payload.reviewed).toBeNull();
});

test('past the ceiling on spend no model is called, and the run does not look clean', async () => {
  const scene = await gitlab.open({}, { maxPrTokens: 100 });
  await scene.run();
  await scene.push({ 'next.js': 'export const next = 1;\n' });
  const stopped = { outcome: 'partial', reason: expect.stringContaining('maxPrTokens'), calls: [] };
  expect(await scene.run()).toMatchObject(stopped);
  const writes = gitlab.writes();
  expect(await scene.run()).toMatchObject(stopped);
  expect(gitlab.writes()).toBe(writes);
  expect((await scene.run({ settings: { maxPrTokens: 1e6 } })).calls[0].prompt).toContain('+export const next');
});
