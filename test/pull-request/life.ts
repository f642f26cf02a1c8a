import { expect, onTestFinished } from 'vitest';
import { messagesFor } from '../../src/i18n/messages.ts';
import type { TestForge } from '../support/forges/test-forge.ts';
import { type Defect, filler, finds, followUp, lines, openScene, withMethods } from './scene.ts';

export const LANGUAGES = ['en', 'ja', 'ru'] as const;

const TEXTS = {
  en: {
    name: 'English',
    titles: ['Loop reads past the end', 'Discount is added', 'Empty cart divides by zero', 'Refund ignores tax'],
    objection: 'Discounts are stored as negative numbers.',
    concession: 'You are right: they are negative.',
    question: 'Why is the total rounded?',
    answer: 'Prices are in whole cents.',
    withdrawn: 'I withdraw this finding.',
  },
  ja: {
    name: 'Japanese',
    titles: ['ループが末尾を越える', '割引が加算される', '空のカートでゼロ除算', '返金が税を無視する'],
    objection: '割引は負の数で保存されています。',
    concession: 'ご指摘のとおり、負の数でした。',
    question: 'なぜ合計を丸めるのですか？',
    answer: '価格は整数だからです。',
    withdrawn: 'この指摘は取り下げます。',
  },
  ru: {
    name: 'Russian',
    titles: ['Цикл выходит за границу', 'Скидка прибавляется', 'Деление на ноль', 'Возврат без налога'],
    objection: 'Скидки хранятся как отрицательные числа.',
    concession: 'Вы правы: они отрицательные.',
    question: 'Зачем округлять сумму?',
    answer: 'Цены заданы в целых копейках.',
    withdrawn: 'Снимаю это замечание.',
  },
};

const LOOP = '  for (let i = 0; i <= items.length; i++) sum += items[i].price;';
const FIXED_LOOP = LOOP.replace('<=', '<');
const DISCOUNT = '  return price + discount;';
const AVERAGE = '  return amount / count;';
const GUARD = '  if (count === 0) return 0;';
const REFUND = '  return order.net;';

function cart({ loop = LOOP, guard = [] } = {}) {
  return lines(
    filler('top'),
    ['export function total(items) {', '  let sum = 0;', loop, '  return Math.round(sum);', '}'],
    filler('upper'),
    ['export function reduced(price, discount) {', DISCOUNT, '}'],
    filler('lower'),
    ['export function average(amount, count) {', ...guard, AVERAGE, '}'],
  );
}

/** Open, review, push, object, fix, ask, rebase, squash, merge. Stops the forge that `start` gives it. */
export async function liveAPullRequest(start: () => Promise<TestForge>, language: (typeof LANGUAGES)[number]) {
  const text = TEXTS[language];
  const [loopTitle, discountTitle, averageTitle, refundTitle] = text.titles;
  const defects: Defect[] = [
    { path: 'src/cart.js', quote: LOOP, title: loopTitle, severity: 'critical', suggestion: FIXED_LOOP },
    { path: 'src/cart.js', quote: DISCOUNT, title: discountTitle },
    { path: 'src/cart.js', quote: AVERAGE, title: averageTitle },
    { path: 'src/返金 order.js', quote: REFUND, title: refundTitle },
  ];
  const forge = await start();
  onTestFinished(() => forge.stop());
  const scene = await openScene(forge, {
    before: {
      '.secondlook.yml': `language: ${language}\n`,
      'src/cart.js': lines(filler('top')),
      'src/返金 order.js': lines(filler('rate')),
    },
    after: { 'src/cart.js': cart() },
  });
  onTestFinished(() => scene.close());
  const { pr, model, clone, run } = scene;
  const open = (report) => report.findings.map(({ title, status, startLine }) => [title, status, startLine]);
  const replies = async () => (await scene.comments('reply')).map(({ body }) => body);
  const isShownSettled = async (title: string, fate: string) => {
    const { resolved, comments } = await scene.thread(title);
    return resolved || comments[0].body.startsWith(`> **${messagesFor(language).pullRequest.banner[fate]}**`);
  };
  model.script.find = finds(defects);

  // Looking ahead sends no write, not even one that the forge would refuse.
  const writes: string[] = [];
  const wrapFetch = (fetch) => (url, init) => {
    const isQuery = String(url).endsWith('/graphql') && !String(init?.body).includes('mutation');
    if ((init?.method ?? 'GET') !== 'GET' && !isQuery) writes.push(`${init.method} ${url}`);
    return fetch(url, init);
  };
  if ((await scene.connect()).probeWrite) {
    await run({ preview: true, wrapFetch });
    expect((await run({ dryRun: true, wrapFetch })).findings).toHaveLength(3);
    expect(writes).toEqual([]);
  }

  // The first review posts each finding on its line, below one summary, which gets its state last.
  let above = null;
  const wrapForge = withMethods((adapter) => ({
    async postThreads(...args) {
      above ??= { comments: await scene.comments('summary'), state: (await scene.history()).summary?.payload };
      return adapter.postThreads(...args);
    },
  }));
  const first = await run({ wrapForge });
  expect(first.outcome).toBe('complete');
  expect(above).toMatchObject({
    comments: [{ id: (await scene.comments('summary'))[0].id }],
    state: { reviewed: null },
  });
  expect(first.calls[0].prompt).toContain(text.name);
  expect(await Promise.all(text.titles.slice(0, 3).map(scene.thread))).toMatchObject(
    [15, 31, 46].map((line) => ({ path: 'src/cart.js', line, resolved: false })),
  );
  expect(await scene.summary()).toContain(scene.head());

  // Running again asks nothing and writes nothing, but stays red.
  const before = await pr.threads();
  const again = await run({ wrapFetch });
  expect(writes).toEqual([]);
  expect(again).toMatchObject({ outcome: 'skipped', calls: [] });
  expect(open(again).toSorted()).toEqual(
    open(first)
      .map(([title, , line]) => [title, 'open', line])
      .toSorted(),
  );
  expect(await pr.threads()).toEqual(before);

  // A push is reviewed alone, and leaves the other threads in peace.
  await scene.push({ 'src/返金 order.js': lines(filler('rate'), 'export function refund(order) {', REFUND, '}') });
  const second = await run();
  expect(second.tasks).toEqual(['find', 'verify']);
  expect(second.calls[0].prompt).not.toContain(LOOP);
  expect(open(second)).toContainEqual([refundTitle, 'new', 14]);
  expect(second.findings).toHaveLength(4);

  // An outsider is not heard; the author's objection is.
  const discount = await scene.thread(discountTitle);
  await pr.reply('outsider', discount.id, "Won't fix.");
  await pr.reply('dev', discount.id, text.objection);
  model.script['follow-up'] = () => followUp('withdrawn', text.concession, { cause: 'domain-knowledge' });
  const objected = await run();
  expect(objected.tasks).toEqual(['follow-up']);
  expect(objected.calls[0].prompt).toContain(text.objection);
  expect(await replies()).toEqual([expect.stringContaining(`${text.concession}\n\n${text.withdrawn}`)]);
  expect(await isShownSettled(discountTitle, 'withdrawn')).toBe(true);

  // Applying our suggestion settles its thread with no model call.
  await scene.push({ 'src/cart.js': cart({ loop: FIXED_LOOP }) });
  expect(await run()).toMatchObject({ outcome: 'skipped', calls: [] });
  expect(await isShownSettled(loopTitle, 'suggestion-applied')).toBe(true);

  // A fix of the author's own is checked against the code.
  await scene.push({ 'src/cart.js': cart({ loop: FIXED_LOOP, guard: [GUARD] }) });
  model.script['follow-up'] = () => followUp('fixed', '', { evidence: GUARD });
  const fixed = await run();
  expect(fixed.tasks).toEqual(['follow-up', 'find']);
  expect(open(fixed)).toEqual([[refundTitle, 'open', 14]]);
  expect((await replies()).filter((body) => body.includes('LGTM'))).toHaveLength(2);
  expect(await isShownSettled(averageTitle, 'fixed')).toBe(true);

  // A question is answered once.
  await pr.comment('dev', `/secondlook ${text.question}`);
  model.script.answer = () => ({ reasoning: 'Private reasoning.', reply: text.answer });
  expect((await run()).tasks).toEqual(['answer']);
  expect((await replies()).filter((body) => body.includes(text.answer))).toHaveLength(1);

  // So is one that mentions our account.
  const { self, mentionsOf } = await (await scene.connect()).access();
  const [mention] = mentionsOf((await scene.history()).summary.comment.author ?? self);
  await pr.comment('dev', `cc ${mention}`);
  await pr.comment('dev', `${mention} ${text.question}`);
  expect((await run()).tasks).toEqual(['answer']);

  // A rebase and a squash cost nothing, and the open finding moves with its line.
  const header = ['// Upstream', '// has', '// moved.'];
  await scene.pushUpstream({ 'src/返金 order.js': lines(header, filler('rate')), 'src/other.js': lines(LOOP) });
  clone.git('rebase', '--quiet', 'main');
  await scene.push();
  const rebased = await run();
  expect(rebased).toMatchObject({ outcome: 'skipped', calls: [] });
  expect(open(rebased)).toEqual([[refundTitle, 'open', 17]]);

  clone.git('reset', '--quiet', '--soft', 'main');
  clone.git('commit', '--quiet', '--message', 'All in one');
  await scene.push();
  expect(await run()).toMatchObject({ outcome: 'skipped', calls: [] });
  const summary = await scene.summary();
  for (const part of [scene.head(), ...text.titles]) expect(summary).toContain(part);

  // Not even a full review brings back what was raised or withdrawn.
  const full = await run({ full: true });
  expect(full.tasks).toContain('find');
  expect(open(full)).toEqual([[refundTitle, 'open', 17]]);

  await pr.merge();
  expect(await run({ full: true, wrapFetch })).toMatchObject({ outcome: 'skipped', calls: [] });
  expect(writes).toEqual([]);
  const { findings } = await scene.history();
  expect(Object.fromEntries(findings.map(({ finding, state, cause }) => [finding.title, [state, cause]]))).toEqual({
    [loopTitle]: ['suggestion-applied', null],
    [discountTitle]: ['withdrawn', 'domain-knowledge'],
    [averageTitle]: ['fixed', null],
    [refundTitle]: ['open', null],
  });
  // Four findings, five replies and the summary: no lock is left.
  const ours = await scene.comments();
  expect(ours).toHaveLength(10);
  expect(ours.filter(({ body }) => body.includes('Private reasoning'))).toEqual([]);
  expect(forge.violations).toEqual([]);
}
