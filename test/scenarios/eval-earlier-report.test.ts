import { expect, test } from 'vitest';
import { formatEvalReport } from '../../src/eval/format-eval-report.ts';
import { evaluator, fileWith, judgeBy } from '../eval/harness.ts';
import { cartRepository, finds, offByOne } from '../review/harness.ts';
import { scratchFolder } from '../support/scratch.ts';

const run = await evaluator();
const repository = cartRepository();
const defects = [{ path: 'cart.js', line: 3, summary: 'Overruns.' }];
const cart = { id: 'cart', repository: repository.path, base: 'main', head: 'feature', defects };
const style = { colour: false, columns: 200 };
const saved = (report) => fileWith('before.json', formatEvalReport(report, 'json', style));
const then = { find: finds(offByOne({ title: 'Said then' })) };
const now = { find: finds(offByOne({ title: 'Said now' })), other: judgeBy({ 'Said then': { knownDefects: [1] } }) };

test("reviews collected with no judge are judged blind, in one call with today's, and on a replay", async () => {
  const before = await run([cart], then, { judgeModel: 'none' });
  expect([before.report.outcome, before.report.judged, before.judged]).toEqual(['complete', false, []]);
  expect(formatEvalReport(before.report, 'terminal', style)).toMatch(/Cases reviewed +1 of 1.*Nothing was judged/s);

  const [against, folder] = [[saved(before.report)], scratchFolder()];
  const { report, finds: asked, judged } = await run([cart], now, { against, record: folder });
  expect([asked.length, judged.length]).toEqual([1, 1]);
  expect(judged[0].match(/^Title: .*/gm).sort()).toEqual(['Title: Said now', 'Title: Said then']);
  expect(judged[0]).not.toMatch(/before\.json|baseline/);
  expect(report.configurations).toMatchObject([
    { name: 'baseline', defectsFound: 0, readFrom: null },
    { name: 'before', defectsFound: 1, spend: before.first.unjudged[0].spend, roundsInARow: { median: 1 } },
  ]);

  const replayed = await run([cart], {}, { against, replay: folder }, {}, {});
  expect(replayed.report.configurations[1]).toEqual(report.configurations[1]);
  const reviewsOnly = await run([cart], {}, { replay: folder, judgeModel: 'none' }, {}, {});
  expect(reviewsOnly.first).toMatchObject({ failures: [], unjudged: [{ findings: [{ title: 'Said now' }] }] });
});

test('a failed judging loses no review, and each column of a report is read', async () => {
  const before = await run([cart], then, { against: [fileWith('eager.yml', 'minConfidence: 60')] });
  expect(before.first.failures).toMatchObject([{ stage: 'judge' }]);
  const { report } = await run([cart], now, { against: [saved(before.report)] });
  expect(report.configurations.slice(1)).toMatchObject([
    { name: 'before/baseline', defectsFound: 1 },
    { name: 'before/eager', defectsFound: 1, minConfidence: 60 },
  ]);
});

test('a case that the report lacks, or reviewed at other commits, fails there, and the rest are compared apart', async () => {
  const before = await run([cart, { ...cart, id: 'moved' }], then, { judgeModel: 'none' });
  const moved = cartRepository({}, { 'more.js': 'export const more = 1;\n' });
  const cases = [cart, { ...cart, id: 'moved', repository: moved.path }, { ...cart, id: 'new' }];
  const { report, first } = await run(cases, now, { against: [saved(before.report)] });

  expect(report.configurations[1].failures).toMatchObject([
    { case: 'moved', reason: expect.stringContaining('reviewed other commits') },
    { case: 'new', reason: expect.stringContaining('has no review of it') },
  ]);
  expect([first.scoredCases, ...report.sharedCases.map(({ scoredCases }) => scoredCases)]).toEqual([3, 1, 1]);
  expect(formatEvalReport(report, 'markdown', style)).toContain('The 1 case that every configuration scored');
});

test('a report without commits, rounds or suggestions opens, and those figures are unknown', async () => {
  const { report: before } = await run([cart], { ...then, other: now.other });
  const added = ['base', 'head', 'roundsInARow', 'maxComments', 'hasSuggestion', 'shownAs', 'unjudged'];
  const old = JSON.stringify(before, (key, value) => (added.includes(key) ? undefined : value));
  const { report } = await run([cart], now, { against: [fileWith('old.json', old)] });
  expect(report.configurations[1]).toMatchObject({
    defectsFound: 1,
    roundsInARow: { median: null, reviews: 0 },
    threadsWithSuggestion: { of: 0 },
  });
});

test("an earlier finding's lines are not shown to a judge that may not read their file", async () => {
  const against = [saved((await run([cart], then, { judgeModel: 'none' })).report)];
  const options = { against, judgeModel: 'compatible:scripted' };
  const { judged } = await run([cart], now, options, { neverSend: ['cart.js'], model: ['none'] });
  expect(judged[0]).toContain('Said then');
  expect(judged[0]).not.toContain('items.length');
});

test('a JSON config file is still a config file, and a report that is cut short is explained', async () => {
  const { report } = await run([cart], now, { against: [fileWith('eager.json', { minConfidence: 60 })] });
  expect(report.configurations[1]).toMatchObject({ name: 'eager', minConfidence: 60, readFrom: null });
  const cut = fileWith('cut.json', JSON.stringify(report).slice(0, 300));
  await expect(run([cart], now, { against: [cut] })).rejects.toThrow('is not a whole report');
});
