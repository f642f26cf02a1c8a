import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test, vi } from 'vitest';
import { formatEvalReport } from '../../src/eval/format-eval-report.ts';
import { evaluator, fileWith, judgeBy } from '../eval/harness.ts';
import { cartRepository, finds, offByOne } from '../review/harness.ts';
import { runCli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';
import { confirmAll } from '../support/scripted-model.ts';

const run = await evaluator();
const repository = cartRepository({ 'REVIEW.md': 'The rule at the base.\n' });
repository.write({ 'REVIEW.md': 'A rule from the future.\n' });
const change = { repository: repository.path, base: 'main', head: 'feature' };
const defects = [
  { path: 'cart.js', line: 3, summary: 'LABEL: overruns.' },
  { path: 'cart.js', line: 6, summary: 'LABEL: the guard is gone.', severity: 'minor' },
];
const labelled = { id: 'case-name', ...change, title: 'Tidy the total', defects };
const at = (startLine: number, quote: string, fields: object) =>
  offByOne({ startLine, endLine: startLine, quote, ...fields });
const script = {
  find: finds(
    offByOne(),
    at(6, '  return sum;', { title: 'Guard lost', confidence: 65 }),
    at(4, '    sum += items[i].price;', { title: 'Nonsense <img src=x> | \u001b[2J', confidence: 85 }),
  ),
  other: judgeBy({
    'Reads past the end': { knownDefects: [1], serious: true },
    'Guard lost': { knownDefects: [2], serious: true },
  }),
};
const refuse = () => new Response('No.', { status: 400 });

test('scores by cause, side by side, with one blind judge call and no label shown to the reviewer', async () => {
  const against = [fileWith('eager.yml', 'minConfidence: 60')];
  const { report, first, finds: asked, judged } = await run([labelled], script, { against }, { minConfidence: 80 });

  expect(first).toMatchObject({ defects: 2, defectsFound: 1, seriousFound: 1, comments: 2, precision: 0.5 });
  expect(report.configurations[1]).toMatchObject({ name: 'eager', defectsFound: 2, seriousFound: 1, comments: 3 });
  expect(first.missed).toMatchObject([{ line: 6, dropped: { reason: 'low-confidence', confidence: 65 } }]);
  expect(first.cuts.map(({ comments }) => comments)).toEqual([3, 3, 2, 2, 1, 0]);
  expect(asked[0]).toMatch(/Tidy the total.*The rule at the base/s);
  expect(asked.join()).not.toMatch(/LABEL|case-name|future/);
  expect(judged).toHaveLength(1);
  expect(judged[0].match(/^Title:/gm)).toHaveLength(3);
  expect(judged[0]).not.toMatch(/eager|baseline|confidence|scripted/);

  for (const format of ['terminal', 'markdown'] as const) {
    const text = formatEvalReport(report, format, { colour: false, columns: 200 });
    expect(text).toMatch(/model-labelled.*Missed defects: baseline.*Unwanted comments: eager/s);
    expect(text).not.toContain('\u001b');
  }
});

test('unlabelled and clean cases work from a bare repository and a URL, and only clean ones count as clean', async () => {
  const bare = join(scratchFolder(), 'shop.git');
  repository.git('clone', '--quiet', '--bare', '.', bare);
  const cases = [
    { id: 'bare', ...change, repository: bare },
    { id: 'url', kind: 'clean', repository: pathToFileURL(bare).href, base: 'feature~1', head: 'feature' },
  ];
  const other = judgeBy({ 'Reads past the end': { isTrue: true, worthFixing: true, serious: true } });
  const { first } = await run(cases, { ...script, other });
  expect(first).toMatchObject({ failures: [], defects: 0, unlabelledFound: 2, seriousFound: 2, unwantedOnClean: 1 });
  expect(first.threadsOnClean).toBe(2);
});

test('a failure is neither a miss nor clean, and a second run repeats only what failed or changed', async () => {
  const options = { results: scratchFolder() };
  const broken = await run([labelled, { ...labelled, id: 'typo', head: 'featur' }], { find: refuse }, options);
  expect(broken.report.outcome).toBe('failed');
  expect(broken.first).toMatchObject({ defects: 0, missed: [], failures: [{ stage: 'review' }, { stage: 'prepare' }] });

  const unjudged = await run([labelled], { ...script, other: () => ({ judgements: [] }) }, options);
  expect(unjudged.first).toMatchObject({ scoredCases: 0, missed: [], failures: [{ stage: 'judge' }] });

  const resumed = await run([labelled], script, options, { timeout: 60 });
  expect([resumed.report.outcome, resumed.finds.length, resumed.judged.length]).toEqual(['complete', 0, 1]);
  expect((await run([labelled], script, options, { context: 'diff' })).finds).toHaveLength(1);
  expect((await run([labelled], script, { ...options, fresh: true })).finds).toHaveLength(1);
});

test('a replay needs no model, works on another day, and fails clearly when an answer is missing', async () => {
  const folder = scratchFolder();
  const recorded = await run([labelled], script, { record: folder }, { depth: 'standard' });
  vi.setSystemTime(Date.now() + 3 * 86_400_000);
  const replayed = await run([labelled], {}, { replay: folder }, { depth: 'standard' }, {}).finally(vi.useRealTimers);
  expect(replayed.first.reviews[0].findings).toEqual(recorded.first.reviews[0].findings);
  expect(replayed.first.spend).toEqual({ ...recorded.first.spend, seconds: expect.any(Number) });

  const cases = fileWith('cases.json', [{ ...labelled, title: 'Another title' }]);
  const { code, stdout } = await runCli(['eval', '--cases', cases, '--replay', folder]);
  expect(code).toBe(3);
  expect(stdout.replace(/\s+/g, ' ')).toContain('has no recorded answer');
});

test('a judge that says nothing of must-fix is asked once, and those figures stay unknown', async () => {
  const { report, first, judged } = await run([labelled], script);
  expect(judged).toHaveLength(1);
  expect(first).toMatchObject({ defectsFound: 1, mustFixThreads: { of: 0 }, mustFixDefectsWithThread: { of: 0 } });
  const text = formatEvalReport(report, 'terminal', { colour: false, columns: 200 });
  expect(text).toMatch(/Threads that are must-fix +n\/a.*The judge did not say/s);
});

test('rounds in a row count look-ups and corrections, however the calls queue, and on a replay', async () => {
  const asks = { lookups: [{ kind: 'read', path: 'cart.js' }], summary: '', findings: [] };
  const slow = {
    ...script,
    find: ({ model, prompt }) => (model === 'a' && !prompt.includes('Results of your look-ups') ? asks : script.find()),
    verify: ({ prompt }) => (prompt.includes('Not an answer') ? confirmAll() : 'Not an answer'),
  };
  const settings = { depth: 'standard', model: ['compatible:a', 'compatible:b'] };
  const folder = scratchFolder();
  const runs = [
    await run([labelled], slow, { record: folder }, { ...settings, concurrency: 1 }),
    await run([labelled], slow, {}, { ...settings, concurrency: 8 }),
    await run([labelled], {}, { replay: folder }, settings, {}),
  ];
  for (const { first } of runs) {
    expect(first.roundsInARow).toEqual({ median: 4, highest: 4, reviews: 1 });
    expect(first.spend.calls).toBeGreaterThan(4);
  }
});

test('a misspelt judge stops the run before any review', async () => {
  await expect(run([labelled], script, { judgeModel: 'antropic:x' })).rejects.toThrow('Unknown model provider');
});
