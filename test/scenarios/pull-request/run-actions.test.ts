import { expect, test } from 'vitest';
import { GUARD, SHARE, share, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds, followUp, withMethods } from '../../pull-request/scene.ts';
import { confirmAll } from '../../support/scripted-model.ts';

const gitlab = useGitLab();
const SUMMARY = { kind: 'summary' };
const finding = expect.objectContaining({ title: SHARE.title });

async function reviewed() {
  const scene = await gitlab.open();
  const first = await scene.run();
  return { ...scene, first, threadId: (await scene.thread(SHARE.title)).id };
}

test('a review says what it posted; a run that writes nothing, and a dry run, claim nothing', async () => {
  const { first, run } = await reviewed();
  expect(first.actions).toMatchObject([{ kind: 'posted', finding, url: expect.stringContaining('#note_') }, SUMMARY]);
  expect((await run()).actions).toBeUndefined();
  expect((await (await gitlab.open()).run({ dryRun: true })).actions).toBeUndefined();
});

test('a finding that gets no thread is told apart from one that does', async () => {
  const scene = await gitlab.open({}, { maxComments: 0 });
  expect((await scene.run()).actions).toMatchObject([{ kind: 'listed', finding }, SUMMARY]);
  await scene.push({ 'other.txt': 'More.\n' });
  expect((await scene.run()).actions).toMatchObject([SUMMARY]);
});

test('a run that accepts "won\'t fix" says so, and was not skipped', async () => {
  const { pr, run, threadId } = await reviewed();
  await pr.reply('dev', threadId, "Won't fix: no caller passes zero.");
  const report = await run();
  expect(report).toMatchObject({ outcome: 'complete', reason: null, calls: [] });
  expect(report.actions).toMatchObject([
    { kind: 'wont-fix', finding, inReplyTo: { author: 'dev', text: "Won't fix: no caller passes zero." } },
    SUMMARY,
  ]);
  expect(report.events).toContainEqual({ kind: 'note', text: 'Accepted "won\'t fix" on 1 finding.' });
});

test('a withdrawal has its cause, and no secret that was typed into the thread', async () => {
  const { pr, run, model, threadId } = await reviewed();
  const token = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
  model.script['follow-up'] = () => followUp('withdrawn', `So it is, ${token}.`, { cause: 'deliberate-design' });
  await pr.reply('dev', threadId, `NaN is what we want. Try it with ${token}`);
  const { actions } = await run();
  expect(actions).toMatchObject([
    { kind: 'withdrawn', finding, cause: 'deliberate-design', text: expect.stringContaining('So it is') },
    SUMMARY,
  ]);
  expect(JSON.stringify(actions)).not.toContain(token);
});

test('a confirmed fix and an answer are both told', async () => {
  const { pr, run, push, model } = await reviewed();
  model.script = {
    find: finds([]),
    'follow-up': () => followUp('fixed', 'Guarded now.', { evidence: GUARD }),
    answer: () => ({ reasoning: '', reply: 'It returns 0.' }),
  };
  await push({ 'share.js': share(GUARD) });
  await pr.comment('member', '/secondlook what happens at zero?');
  expect((await run()).actions).toMatchObject([
    { kind: 'fixed', finding, text: 'Guarded now.' },
    { kind: 'answered', text: 'It returns 0.', inReplyTo: { author: 'member' } },
    SUMMARY,
  ]);
});

test('a reply that the forge refused is not among what was done', async () => {
  const { pr, run, threadId } = await reviewed();
  await pr.reply('dev', threadId, "Won't fix.");
  const wrapForge = withMethods(() => ({
    postReplies: async (_, drafts) => drafts.map(() => ({ kind: 'refused', reason: 'The thread is locked.' })),
  }));
  expect(await run({ wrapForge })).toMatchObject({ outcome: 'partial', actions: [SUMMARY] });
});

test.each([
  ['refuted', { confidence: 5 }],
  ['not-worth-fixing', { worthFixing: false }],
  ['low-confidence', { confidence: 70 }],
])("a finding that is dropped as %s keeps the verifier's reason, masked, and off the forge", async (reason, fields) => {
  const scene = await gitlab.open();
  const token = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
  scene.model.script.verify = () => confirmAll({ ...fields, reasoning: `Every caller checks the count. ${token}` });
  const { dropped } = await scene.run();
  expect(dropped).toMatchObject([{ reason, detail: expect.stringContaining('Every caller checks the count.') }]);
  expect(dropped[0].detail).not.toContain(token);
  expect(await scene.summary()).not.toContain('Every caller');
});
