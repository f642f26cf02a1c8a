import { expect, test } from 'vitest';
import { SHARE, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds } from '../../pull-request/scene.ts';

const gitlab = useGitLab();

test("a member's mention commands and asks, an outsider's does nothing, and nor does a passing one", async () => {
  const scene = await gitlab.open({ title: 'Draft: Share' });
  await scene.pr.comment('outsider', '@bot review');
  await scene.pr.comment('dev', 'cc @bot');
  const writes = gitlab.writes();
  expect(await scene.run()).toMatchObject({ outcome: 'skipped', calls: [] });
  expect(gitlab.writes()).toBe(writes);

  // The question arrives after the run has read the conversation, and before its summary.
  await scene.pr.comment('member', '@bot review');
  scene.model.script.find = async (call) => {
    await scene.pr.comment('member', 'hey @bot, why is it divided?');
    return finds([SHARE])(call);
  };
  expect((await scene.run()).tasks).toEqual(['find', 'verify']);
  scene.model.script.answer = () => ({ reply: 'To share it.' });
  expect((await scene.run()).tasks).toEqual(['answer']);
  expect((await scene.run()).calls).toEqual([]);
  expect(await scene.comments('reply')).toMatchObject([
    { body: expect.stringContaining('Reviewed') },
    { body: expect.stringContaining('To share it.') },
  ]);
});

test('mentions decline findings without a thread by their titles, with no model call', async () => {
  const scene = await gitlab.open({}, { maxThreads: 0 });
  const others = [0, 1].map((index) => ({
    ...SHARE,
    quote: `export const top${index} = ${index};`,
    title: `Unused top${index}`,
  }));
  scene.model.script.find = finds([SHARE, ...others]);
  await scene.run();
  await scene.pr.comment('dev', `@bot won't fix: ${SHARE.title}\n@bot won't fix: Unused top1`);
  const report = await scene.run();
  expect(report).toMatchObject({ calls: [], findings: [{ title: 'Unused top0' }] });
  expect(report.settled.map(({ state }) => state)).toEqual(['wont-fix', 'wont-fix']);
});
