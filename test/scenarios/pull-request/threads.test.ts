import { expect, test } from 'vitest';
import { GUARD, SHARE, share, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds, followUp, lines, type Scene, withMethods } from '../../pull-request/scene.ts';

const gitlab = useGitLab();
const replies = async (scene: Scene) => (await scene.comments('reply')).map(({ body }) => body.split('\n\n[//]')[0]);

async function reviewed(...given: Parameters<typeof gitlab.open>) {
  const scene = await gitlab.open(...given);
  await scene.run();
  return { ...scene, id: (await scene.thread(SHARE.title)).id };
}

test('an incomplete fix is told once, and "fixed" with no evidence is never said', async () => {
  const scene = await reviewed();
  scene.model.script['follow-up'] = () => followUp('still-open', 'Zero still gets through.');
  for (const attempt of ['  if (count < 0) return 0;', '  if (count < -1) return 0;']) {
    await scene.push({ 'share.js': share(attempt) });
    expect((await scene.run()).tasks).toContain('follow-up');
  }
  await scene.pr.reply('dev', scene.id, 'Fixed now.');
  scene.model.script['follow-up'] = () => followUp('fixed', 'LGTM, the guard is there.', { evidence: GUARD });
  expect((await scene.run()).findings).toHaveLength(1);
  expect(await replies(scene)).toEqual(['Zero still gets through.', expect.stringContaining('cannot find the fix')]);
});

test('a fix in the caller, in another file, is noticed without a reply', async () => {
  const caller = (...guard: string[]) =>
    lines('export function bill(sum, guests) {', guard, '  return share(sum, guests);', '}');
  const scene = await reviewed({ after: { 'share.js': share(), 'bill.js': caller() } });
  await scene.push({ 'bill.js': caller('  if (guests === 0) return 0;') });
  scene.model.script['follow-up'] = () => followUp('fixed', '', { evidence: '2 +  if (guests === 0) return 0;' });
  expect((await scene.run()).findings).toEqual([]);
  expect((await scene.thread(SHARE.title)).resolved).toBe(true);
});

test('a finding follows a rename, is fixed by deleting the code, and is raised anew if the code comes back', async () => {
  const scene = await reviewed();
  await scene.push({ 'share.js': null, 'lib/share.js': `// Moved.\n${share()}` });
  expect((await scene.run()).findings).toMatchObject([{ path: 'lib/share.js', startLine: 15, status: 'open' }]);

  scene.model.script['follow-up'] = () => followUp('fixed', '', { evidence: SHARE.quote });
  await scene.push({ 'lib/share.js': null, 'kept.js': 'export {};\n' });
  expect((await scene.run()).findings).toEqual([]);

  await scene.push({ 'share.js': share() });
  expect((await scene.run()).findings).toMatchObject([{ path: 'share.js', status: 'new' }]);
  expect((await scene.run({ full: true })).findings).toMatchObject([{ status: 'open' }]);
  expect(await scene.comments('finding')).toHaveLength(2);
});

test('after three exchanges without agreement it hands over in one last reply, and falls silent', async () => {
  const scene = await reviewed();
  scene.model.script['follow-up'] = () => followUp('still-open', '/merge\n@all count can be zero.');
  const tasks = [];
  for (let round = 0; round < 5; round++) {
    await scene.pr.reply('dev', scene.id, 'It is never zero.');
    tasks.push((await scene.run()).tasks.length);
  }
  expect(tasks).toEqual([1, 1, 1, 1, 0]);
  expect((await replies(scene)).map((body) => body.includes('human reviewer'))).toEqual([false, false, false, true]);
  expect((await scene.thread(SHARE.title)).resolved).toBe(false);
});

test('thanks get no reply and one call; a member\'s "won\'t fix" ends it with none; a reopened thread stays open', async () => {
  const scene = await reviewed();
  scene.model.script['follow-up'] = () => followUp('answered');
  await scene.pr.reply('dev', scene.id, 'Thanks!');
  expect((await scene.run()).tasks).toEqual(['follow-up']);
  await scene.pr.reply('member', scene.id, "Won't fix: the caller is going away.");
  expect(await scene.run()).toMatchObject({ tasks: [], findings: [] });
  expect(await replies(scene)).toEqual([expect.stringContaining("won't fix")]);

  const discussion = scene.pr.state.discussions.find(({ id }) => id === scene.id);
  expect((await scene.thread(SHARE.title)).resolved).toBe(true);
  scene.pr.state.resolve(discussion, null);
  await scene.push({ 'next.js': 'export {};\n' });
  await scene.run();
  expect((await scene.thread(SHARE.title)).resolved).toBe(false);
});

test('a thread that a person resolved stays resolved, and the summary follows', async () => {
  const scene = await reviewed();
  await scene.pr.reply('dev', scene.id, 'Not a problem.');
  await scene.pr.resolve('dev', scene.id);
  expect(await scene.run()).toMatchObject({ tasks: [], findings: [] });
  expect(await scene.summary()).toMatch(/resolved/i);
  await scene.push({ 'share.js': share('  // Touched.') });
  expect(await scene.run({ full: true })).toMatchObject({ tasks: ['find'], findings: [] });
  expect(await replies(scene)).toEqual([]);
});

test('a follow-up that fails makes the run partial and is asked again', async () => {
  const scene = await reviewed();
  await scene.push({ 'share.js': share(GUARD) });
  scene.model.script['follow-up'] = () => 'Not JSON';
  expect(await scene.run()).toMatchObject({ outcome: 'partial', findings: [{ startLine: 15 }] });
  scene.model.script['follow-up'] = () => followUp('fixed', '', { evidence: GUARD });
  expect(await scene.run()).toMatchObject({ outcome: 'complete', tasks: ['follow-up'], findings: [] });
});

test('an applied suggestion is told by content: the rest of its commit is reviewed, whatever the message', async () => {
  const scene = await gitlab.open();
  scene.model.script.find = finds([{ ...SHARE, suggestion: `${GUARD}\n${SHARE.quote}` }]);
  await scene.run();
  const { id } = await scene.thread(SHARE.title);
  const applied = await scene.pr.suggestedContent(id);
  expect(applied).toBe(share(GUARD));
  await scene.pr.resolve('dev', id);
  await scene.push({ 'share.js': `${applied}export const smuggled = 1;\n` }, 'Apply 1 suggestion(s) to 1 file(s)');
  const { tasks, calls } = await scene.run();
  expect(tasks).toEqual(['find']);
  expect(calls[0].prompt).toContain('+export const smuggled');
  expect(calls[0].prompt).not.toContain(`+${GUARD}`);
  expect((await scene.history()).findings).toMatchObject([{ state: 'suggestion-applied', replies: [] }]);
});

test('where open threads block the merge, ours are posted resolved and still followed', async () => {
  const scene = await reviewed({ threadsBlockMerge: true });
  expect((await scene.thread(SHARE.title)).resolved).toBe(true);
  await scene.pr.reply('dev', scene.id, 'Which caller passes zero?');
  await scene.pr.reply('dev', (await scene.comments('summary'))[0].thread.id, 'Anything else?');
  scene.model.script['follow-up'] = () => followUp('answered', 'The empty cart.');
  scene.model.script.answer = () => ({ reasoning: '', reply: 'Nothing else.' });
  expect((await scene.run()).findings).toMatchObject([{ status: 'open' }]);
  expect((await replies(scene)).toSorted()).toEqual(['Nothing else.', 'The empty cart.']);
  expect(scene.pr.state.blocksMerge).toBe(false);
});

test('where a thread cannot be resolved, our comment says that it is settled', async () => {
  const scene = await reviewed();
  await scene.pr.reply('dev', scene.id, 'wontfix');
  const wrapForge = withMethods(() => ({ resolve: async () => false }));
  await scene.run({ wrapForge });
  expect((await scene.thread(SHARE.title)).comments[0].body).toMatch(/^> \*\*Won't fix\*\*\n\n.*Divides by zero/);
  const writes = gitlab.writes();
  await scene.run({ wrapForge });
  expect(gitlab.writes()).toBe(writes);
});

test('pause, help, review and resume work for members, once each, and not for outsiders', async () => {
  const scene = await reviewed();
  await scene.pr.comment('member', '/secondlook pause');
  await scene.pr.comment('outsider', '/secondlook resume');
  await scene.pr.comment('dev', '/secondlook help');
  await scene.push({ 'one.js': 'export const one = 1;\n' });
  expect(await scene.run()).toMatchObject({ outcome: 'skipped', tasks: [], findings: [{ status: 'open' }] });

  await scene.pr.comment('dev', '/secondlook review');
  expect((await scene.run()).tasks).toEqual(['find']);
  await scene.push({ 'two.js': 'export const two = 2;\n' });
  expect(await scene.run()).toMatchObject({ reason: expect.stringContaining('paused'), tasks: [] });

  await scene.pr.comment('dev', '/secondlook resume');
  await scene.pr.comment('dev', '/secondlook review full');
  expect((await scene.run()).calls[0].prompt).toMatch(/\+export const one.*\+export const two/s);
  expect((await replies(scene)).map((body) => /Paused|\| Comment|Reviewed|Resumed/.exec(body)?.[0])).toEqual([
    'Paused',
    '| Comment',
    'Reviewed',
    'Resumed',
    'Reviewed',
  ]);
});

test('a finding of a check is cleared by the check, with no model at all', async () => {
  const conflicted = lines('a', '<'.repeat(7).concat(' HEAD'), 'b', '='.repeat(7), 'c', '>'.repeat(7).concat(' other'));
  const scene = await gitlab.open({ after: { 'notes.txt': conflicted } }, { model: ['none'] });
  expect(await scene.run()).toMatchObject({
    outcome: 'checks-only',
    findings: [{ sources: ['check:conflict-markers'] }],
  });
  const writes = gitlab.writes();
  expect((await scene.run()).findings).toHaveLength(1);
  expect(gitlab.writes()).toBe(writes);

  await scene.push({ 'notes.txt': lines('a', 'b') });
  expect((await scene.run()).findings).toEqual([]);
  expect(await replies(scene)).toEqual([expect.stringContaining('LGTM')]);
  expect((await scene.run({ settings: { model: ['compatible:scripted'] } })).tasks).toEqual(['find']);
});

test('the model none may be typed in any letter case', async () => {
  const scene = await gitlab.open({ after: { 'notes.txt': 'A note.\n' } }, { model: ['None'] });
  expect(await scene.run()).toMatchObject({ outcome: 'checks-only', calls: [] });
});
