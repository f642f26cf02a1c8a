import { expect, test } from 'vitest';
import { ServiceError, UsageError } from '../../../src/core/errors.ts';
import { sha256 } from '../../../src/core/text.ts';
import { envelopeOf } from '../../../src/pull-request/markers/marker.ts';
import { CannotCommentError } from '../../../src/pull-request/review.ts';
import { GUARD, SHARE, share, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { defects, units } from '../../pull-request/numbered-defects.ts';
import { filler, finds, followUp, lines, markerKind, withMethods } from '../../pull-request/scene.ts';
import { TestRepository } from '../../support/repository.ts';

const gitlab = useGitLab();
/** Text that does not compress, so that a few findings outgrow the summary's marker. */
const noise = (seed: number) => Array.from({ length: 6 }, (_, index) => sha256(`${seed} ${index}`)).join(' ');
const NEW_THREAD = /^POST .*\/discussions$/;

test('no model, or a token that cannot comment, is refused before anything is spent or written', async () => {
  const scene = await gitlab.open();
  const writes = gitlab.writes();
  await expect(scene.run({ env: { SECONDLOOK_MODEL: '' } })).rejects.toThrow(/^No model is configured/);
  await expect(scene.run({ env: gitlab.forge().readOnlyEnv })).rejects.toBeInstanceOf(CannotCommentError);
  expect(gitlab.writes()).toBe(writes);

  gitlab.forge().server.fail({ status: 403 });
  await expect(scene.run()).rejects.toBeInstanceOf(CannotCommentError);
  expect(scene.model.calls).toEqual([]);
});

test('a dry run and a preview work with a read-only token, and write nothing', async () => {
  const scene = await gitlab.open();
  const [writes, env] = [gitlab.writes(), gitlab.forge().readOnlyEnv];
  expect(await scene.run({ preview: true, env })).toMatchObject({ estimate: { calls: 1 }, calls: [] });
  expect((await scene.run({ dryRun: true, env })).plan).toMatchObject([
    { action: 'post', body: expect.stringContaining('## Secondlook') },
    { action: 'post', path: 'share.js', line: 14, body: expect.stringContaining(SHARE.title) },
    { action: 'summary' },
  ]);
  expect(gitlab.writes()).toBe(writes);
});

test('a dry run lists the very writes that a run then makes, in their order', async () => {
  const many = defects(24).map((defect, index) => ({ ...defect, body: noise(index) }));
  const scene = await gitlab.open({ after: { 'a.js': units(24) }, threadsBlockMerge: true }, { maxComments: 2 });
  scene.model.script.find = finds(many);
  await scene.pr.comment('dev', '/secondlook review');
  const { plan } = await scene.run({ dryRun: true });

  const made: unknown[] = [];
  const textOf = (body) => body && envelopeOf(body).text.replace(/\]\(http[^)]*\)/g, ']');
  const wrapForge = withMethods((forge) => {
    const watched = (name, bodiesOf) => [
      name,
      (...args) => {
        made.push(...bodiesOf(...args).filter((body) => markerKind(body ?? '') !== 'lock'));
        return forge[name](...args);
      },
    ];
    return Object.fromEntries([
      watched('postThreads', (_, drafts) => drafts.map(({ body }) => body)),
      watched('postComment', (body) => [body]),
      watched('editComment', (_, body) => [body]),
      watched('postReplies', (_, drafts) => drafts.map(({ body }) => body)),
      watched('resolve', () => [null]),
    ]);
  });
  await scene.run({ wrapForge });

  expect(plan.map(({ action, body }) => `${action} ${markerKind(body ?? '')}`)).toEqual([
    ...['post summary', 'post finding', 'post finding', 'resolve null', 'resolve null'],
    ...['post ledger', 'summary summary', 'reply reply'],
  ]);
  expect(made.map(textOf)).toEqual(plan.map(({ body }) => textOf(body)));
});

test("a review says so when maxContext lowers the repository's context", async () => {
  const scene = await gitlab.open({ before: { '.secondlook.yml': 'context: repo\n' } }, { maxContext: 'files' });
  expect((await scene.run()).notices).toContainEqual({ kind: 'context-capped', detail: 'maxContext: files' });
});

test('a summary that was not written is among the reasons, however many answers failed', async () => {
  const scene = await gitlab.open();
  await scene.run();
  for (const word of ['alpha', 'beta', 'gamma']) await scene.pr.comment('dev', `/secondlook why ${word}?`);
  scene.model.script.answer = ({ prompt }) =>
    Response.json({ error: { message: `No ${/why (\w+)\?\n<\/data[^\n]*$/m.exec(prompt)[1]}` } }, { status: 400 });
  const wrapForge = withMethods(() => ({ editComment: () => Promise.reject(new UsageError('Summary refused')) }));
  const { outcome, reason } = await scene.run({ wrapForge });
  expect([outcome, reason.match(/alpha|beta|gamma|Summary refused/g)]).toEqual([
    'partial',
    ['alpha', 'beta', 'gamma', 'Summary refused'],
  ]);
});

test('a draft is skipped with its reason, until [force ai]; the author chooses the language', async () => {
  const scene = await gitlab.open({ title: 'Draft: Share' }, { language: 'ru', authorLanguages: { Dev: 'ja' } });
  const writes = gitlab.writes();
  expect(await scene.run()).toMatchObject({
    outcome: 'skipped',
    reason: expect.stringContaining('ドラフト'),
    calls: [],
  });
  expect(gitlab.writes()).toBe(writes);
  await scene.pr.edit({ description: '[Force AI]' });
  expect(await scene.run()).toMatchObject({ outcome: 'complete', language: 'ja' });
});

test('a refused comment lives whole in the summary, stays open, and is followed there', async () => {
  const other = { path: 'share.js', quote: 'export const top3 = 3;', title: 'Wrong constant' };
  const scene = await gitlab.open();
  scene.model.script.find = finds([{ ...SHARE, severity: 'critical', body: 'An empty cart gives NaN.' }, other]);
  gitlab.forge().server.fail({ match: NEW_THREAD, status: 400 });
  expect((await scene.run()).outcome).toBe('complete');
  expect(await scene.comments('finding')).toMatchObject([{ body: expect.stringContaining(other.title) }]);

  await scene.push({ 'share.js': `// Shifted.\n${share()}` });
  expect((await scene.run({ full: true })).findings[0]).toMatchObject({
    title: SHARE.title,
    status: 'open',
    startLine: 15,
  });
  expect((await scene.summary()).split('An empty cart gives NaN.')).toHaveLength(2);

  await scene.push({ 'share.js': `// Shifted.\n${share(GUARD)}` });
  scene.model.script['follow-up'] = () => followUp('fixed', '', { evidence: GUARD });
  expect((await scene.run()).findings).toMatchObject([other]);
  expect(await scene.comments()).toHaveLength(2);
});

test('past the ceiling on threads no finding is lost, though the summary marker stays under 8 KB', async () => {
  const defects = Array.from({ length: 24 }, (_, index) => ({
    path: 'many.js',
    quote: `export const value${index} = compute(${index});`,
    title: `Defect number ${index}.`,
    body: Array.from({ length: 12 }, (_, part) => sha256(`${index} ${part}`).replace(/.{6}/g, '$& ')).join(''),
  }));
  const after = { 'many.js': lines(defects.map(({ quote }) => quote)) };
  const scene = await gitlab.open({ after }, { maxThreads: 2, maxComments: 30, depth: 'quick' });
  scene.model.script.find = finds(defects);
  const first = await scene.run();
  expect(await scene.comments('finding')).toHaveLength(2);
  expect(await scene.comments('ledger')).toHaveLength(1);
  expect((await scene.summary()).split('\n').at(-1).length).toBeLessThanOrEqual(8000);

  await scene.pr.comment('dev', `/secondlook won't fix: ${defects[20].title}`);
  const bodies = ({ findings }) => findings.map(({ body }) => body).toSorted();
  expect(first.findings).toHaveLength(24);
  expect(bodies(await scene.run())).toEqual(bodies(first).filter((body) => !body.startsWith(defects[20].body.trim())));
  expect(await scene.comments('ledger')).toHaveLength(1);
});

test('a forge that fails after the review gives a partial run with its findings, and the next run posts them', async () => {
  const scene = await gitlab.open();
  const mend = gitlab.forge().server.fail({ match: NEW_THREAD, times: 2 });
  expect(await scene.run()).toMatchObject({ outcome: 'partial', findings: [{ title: SHARE.title }] });
  expect(await scene.summary()).toContain('This gives the wrong result.');
  mend();
  expect(await scene.run()).toMatchObject({ tasks: [], findings: [{ title: SHARE.title }] });
  expect((await scene.thread(SHARE.title)).line).toBe(14);
});

test('a write that fails after it was stored is not repeated', async () => {
  const scene = await gitlab.open();
  gitlab.forge().server.fail({ match: /^POST /, when: 'after', times: 9 });
  expect((await scene.run()).outcome).toBe('complete');
  expect(await scene.comments()).toHaveLength(2);
});

test('a change past the limits is refused on the pull request too', async () => {
  const scene = await gitlab.open({}, { maxChangedLines: 5 });
  await expect(scene.run()).rejects.toBeInstanceOf(UsageError);
  expect(await scene.summary()).toMatch(/failed/i);
  expect(await scene.comments()).toHaveLength(1);
});

test('after a token is replaced, the markers of an account in botAccounts count, and no others', async () => {
  const scene = await gitlab.open();
  await scene.run();
  for (const { notes } of scene.pr.state.discussions) notes[0].author = { id: 99, login: 'old-bot' };
  expect((await scene.run({ dryRun: true })).findings).toMatchObject([{ status: 'new' }]);

  await scene.push({ 'next.js': 'export const next = 1;\n' });
  const settings = { botAccounts: ['old-bot'] };
  expect(await scene.run({ settings })).toMatchObject({ outcome: 'complete', findings: [{ status: 'open' }] });
  expect(await scene.summary()).toContain(scene.head());
  expect(await scene.run({ settings })).toMatchObject({ outcome: 'skipped', calls: [] });
});

test("linked repositories are closed on an outsider's pull request", async () => {
  const link = [
    { name: 'vault', location: new TestRepository({ 'plan.js': 'const privatePlan = 1;\n' }).path, ref: null },
  ];
  const scene = await gitlab.open({}, { link });
  const lookups = [{ kind: 'read', path: '@vault/plan.js' }];
  scene.model.script.find = ({ prompt }) => ({
    summary: '',
    findings: [],
    lookups: /round 1/.test(prompt) ? [] : lookups,
  });
  expect((await scene.run({ dryRun: true })).calls[1].prompt).toContain('privatePlan');

  const closed = await scene.run({ wrapForge: withMethods(() => ({ isMember: async () => false })) });
  expect(closed.calls[1].prompt).not.toContain('privatePlan');
  expect(closed.notices).toContainEqual({ kind: 'links-closed', detail: '' });
});

test('secrets in replies reach neither the model nor the pull request, and a neverSend file stays unsent', async () => {
  const token = `ghp_${'a1B2c3D4e5'.repeat(4).slice(0, 36)}`;
  const scene = await gitlab.open(
    { after: { 'share.js': share(), 'private.js': 'export const a = 1;\n' } },
    { neverSend: ['private.js'] },
  );
  await scene.run();
  await scene.push({ 'private.js': 'export const hidden = share(1, 0);\n' });
  await scene.pr.reply('dev', (await scene.thread(SHARE.title)).id, `Try it with ${token}`);
  await scene.pr.comment('dev', '/secondlook What is in private.js?');
  scene.model.script['follow-up'] = () => followUp('answered', `I used ${token}.`);
  scene.model.script.answer = () => ({ reasoning: '', reply: 'I cannot see it.' });
  const { tasks, calls } = await scene.run();
  expect(tasks).toEqual(['follow-up', 'answer']);
  const sent = [...calls.map(({ prompt }) => prompt), ...(await scene.comments()).map(({ body }) => body)].join();
  expect(sent).not.toMatch(new RegExp(`${token}|const hidden`));
});

test('a pull request cannot change the rules of its own review, and the summary says that it tries', async () => {
  const scene = await gitlab.open({ after: { 'share.js': share(), '.secondlook.yml': 'ignore: [share.js]\n' } });
  const { findings, notices } = await scene.run();
  expect(findings).toMatchObject([{ title: SHARE.title }]);
  expect(notices).toEqual([{ kind: 'changes-review-rules', detail: '.secondlook.yml' }]);
  expect(await scene.summary()).toContain('edits the review rules');
});

test('when git fails, the run fails on the pull request and keeps its open findings', async () => {
  const scene = await gitlab.open();
  await scene.run();
  await scene.push({ 'next.js': 'export const next = 1;\n' });
  const wrapForge = withMethods(() => ({ gitRemote: () => Promise.reject(new ServiceError('Git is down')) }));
  expect(await scene.run({ wrapForge })).toMatchObject({ outcome: 'failed', findings: [{ status: 'open' }] });
  expect(await scene.summary()).toContain('Git is down');
  expect((await scene.run()).calls[0].prompt).toContain('+export const next');
});

test('a finding gets its thread in a file that GitLab takes for renamed, though under half of it is left', async () => {
  const before = { 'old.js': lines(filler('top'), filler('gone', 18)) };
  const scene = await gitlab.open({ before, after: { 'old.js': null, 'share.js': share() } });
  expect(scene.clone.git('diff', '--name-status', '-M30%', 'main', 'feature')).toMatch(/^R0[34]\d/);
  await scene.run();
  expect(await scene.thread(SHARE.title)).toMatchObject({ path: 'share.js', line: 14 });
});
