import { expect, test } from 'vitest';
import { ServiceError, UsageError } from '../../../src/core/errors.ts';
import { SHARE, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds, markerKind, type Scene, withMethods } from '../../pull-request/scene.ts';

const gitlab = useGitLab();
const OTHER = { path: 'share.js', quote: 'export const top3 = 3;', title: 'Wrong constant' };
const kinds = async (scene: Scene) => (await scene.comments()).map(({ body }) => markerKind(body));

/** Does something else in place of posting the first `times` summaries. */
function onSummary(times: number, instead: (post: () => Promise<unknown>) => Promise<never>, more = (_forge) => ({})) {
  let left = times;
  return withMethods((forge) => ({
    postComment: (body) =>
      markerKind(body) === 'summary' && left-- > 0 ? instead(() => forge.postComment(body)) : forge.postComment(body),
    ...more(forge),
  }));
}

test('a first review makes as many new comments as it leaves, and the lock, and counts its spend once', async () => {
  const scene = await gitlab.open();
  const { requests } = gitlab.forge().server;
  const earlier = requests.length;
  const { usage } = await scene.run();
  expect(await kinds(scene)).toEqual(['summary', 'finding']);
  expect(requests.slice(earlier).filter(({ isWrite, method }) => isWrite && method === 'POST')).toHaveLength(3);
  expect((await scene.history()).summary.payload.totals).toMatchObject({ runs: 1, byModel: usage.byModel });
});

test('a run that dies among its threads leaves its findings and no record, and the next one fills the same place', async () => {
  const scene = await gitlab.open();
  scene.model.script.find = finds([SHARE, OTHER]);
  const wrapForge = withMethods((forge) => ({
    async postThreads(pullRequest, drafts) {
      await forge.postThreads(pullRequest, drafts.slice(0, 1));
      throw new Error('Crashed');
    },
  }));
  await expect(scene.run({ wrapForge })).rejects.toThrow('Crashed');
  const [left] = await scene.comments('summary');
  for (const part of ['2 findings', SHARE.title, OTHER.title]) expect(left.body).toContain(part);
  expect(left.body).not.toContain('Reviewed commit');
  expect((await scene.history()).summary.payload).toMatchObject({ reviewed: null, ledger: { findings: [] } });

  expect(await scene.run()).toMatchObject({ outcome: 'complete', tasks: ['find', 'verify'] });
  expect(await kinds(scene)).toEqual(['summary', 'finding', 'finding']);
  expect(await scene.comments('summary')).toMatchObject([{ id: left.id, body: expect.stringContaining(scene.head()) }]);
  expect((await scene.history()).summary.payload.totals.runs).toBe(2);
});

test.each([
  ['is lost on its way', () => Promise.reject(new ServiceError('Reset')), ['summary', 'finding']],
  [
    'is stored unheard of',
    (post) => post().then(() => Promise.reject(new ServiceError('Reset'))),
    ['summary', 'finding'],
  ],
  ['is refused', () => Promise.reject(new UsageError('Spam')), ['finding', 'summary']],
])('a placeholder that %s costs no finding and makes no second summary', async (_, instead, expected) => {
  const scene = await gitlab.open();
  expect((await scene.run({ wrapForge: onSummary(1, instead) })).outcome).toBe('complete');
  expect(await kinds(scene)).toEqual(expected);
  expect(await scene.summary()).toContain(scene.head());
});

test('while it cannot be told whether the placeholder was stored, no summary is posted beside it', async () => {
  const scene = await gitlab.open();
  let isDown = false;
  const storeAndFail = async (post) => {
    await post();
    isDown = true;
    throw new ServiceError('Reset');
  };
  const wrapForge = onSummary(1, storeAndFail, (forge) => ({
    conversation: () => (isDown ? Promise.reject(new ServiceError('Down')) : forge.conversation()),
  }));
  expect((await scene.run({ wrapForge })).outcome).toBe('partial');
  expect(await kinds(scene)).toEqual(['lock', 'summary', 'finding']);
  await scene.run();
  expect(await kinds(scene)).toEqual(['summary', 'finding']);
  expect(await scene.summary()).toContain(`${scene.model.calls.length} model calls`);
  expect(await scene.summary()).toContain(scene.head());
});

test('a clean first review posts its summary once, and later threads come below it', async () => {
  const scene = await gitlab.open();
  scene.model.script.find = finds([]);
  expect((await scene.run({ dryRun: true })).plan).toMatchObject([{ action: 'summary' }]);
  await scene.run();
  scene.model.script.find = finds([SHARE]);
  await scene.run({ full: true });
  expect(await kinds(scene)).toEqual(['summary', 'finding']);
});
