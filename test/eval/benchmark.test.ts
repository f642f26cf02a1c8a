import { expect, test } from 'vitest';
import { formatEvalReport } from '../../src/eval/format-eval-report.ts';
import { finds } from '../review/harness.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { confirmAll, proposal } from '../support/scripted-model.ts';
import { evaluator, fileWith } from './harness.ts';

const run = await evaluator();
const line = (n: number) => `export const value${n} = compute(${n});`;
const code = Array.from({ length: 70 }, (_, index) => `${line(index + 1)}\n`).join('');
const repository = repositoryWithChange({ 'README.md': 'A shop.\n' }, { 'a.js': code, 'b.js': code });
const change = { id: 'shop', repository: repository.path, base: 'main', head: 'feature' };

const comment = (title: string, at: number, fields = {}) =>
  proposal({ path: 'a.js', startLine: at, endLine: at, quote: line(at), title, ...fields });
const note = (title: string, at: number) => comment(title, at, { severity: 'info' });
const label = (gist: string, kind: 'tp' | 'fp', at: number, path = 'a.js') => {
  return { path, line: at, label: kind, severity: 'low', category: 'testing', gist };
};

type Opinion = { matches?: string[]; sameAs?: string; mustFix?: boolean; isTrue?: boolean; worthReading?: boolean };

/** A judge that goes by the titles and gists in its prompt, and so can name only what it is shown. */
const judge =
  (opinions: Record<string, Opinion>) =>
  ({ prompt }) => {
    const numbered = (pattern: RegExp) =>
      new Map([...prompt.matchAll(pattern)].map(([, n, text]) => [text, Number(n)]));
    const issues = numbered(/listed issue (\d+)\W*\n.*\n(.*)/g);
    const own = numbered(/comment (\d+)\W*\n.*\nTitle: (.*)/g);
    const all = new Map([...own, ...numbered(/^(\d+)\. \S+, lines \d+ to \d+: ([^.\n]*)/gm)]);
    const plain = { explanation: 'Traced.', isTrue: true, worthReading: true, worthFixing: true, serious: false };
    const entry = (text: string, id: number, others: Map<string, number>) => {
      const { matches = [], sameAs = '', ...fields } = opinions[text] ?? {};
      const knownDefects = matches.map((gist) => issues.get(gist));
      return { id, ...plain, mustFix: false, knownDefects, sameCauseAs: others.get(sameAs) ?? null, ...fields };
    };
    return {
      judgements: [...own].map(([title, id]) => entry(title, id, all)),
      listedIssues: [...issues].map(([gist, id]) => entry(gist, id, issues)),
    };
  };

test('a comment counts once: as true if any label that it matches in its own file is true', async () => {
  const findings = [
    ...['T1', 'T2', 'T3', 'T4', 'T5'].map((gist, index) => label(gist, 'tp', 60 - index)),
    label('Far', 'tp', 1, 'b.js'),
    label('F1', 'fp', 2),
    label('F2', 'fp', 1),
  ];
  const find = finds(
    comment('Two true', 1, { suggestion: 'export const value1 = 1;' }),
    comment('Both kinds', 3),
    comment('False only', 5),
    comment('Other file', 7),
    comment('Over the limit', 9, { severity: 'minor' }),
    note('Good note', 11),
    note('Repeating note', 13),
    note('Idle note', 15),
    note('Wrong note', 17),
  );
  const other = judge({
    'Two true': { matches: ['T1', 'T2'], mustFix: true },
    'Both kinds': { matches: ['F1', 'T3'] },
    'False only': { matches: ['F1', 'F2'], isTrue: false, mustFix: true },
    'Other file': { matches: ['Far'] },
    'Over the limit': { matches: ['T5'] },
    'Good note': { matches: ['T4'] },
    'Repeating note': { matches: ['T1'] },
    'Idle note': { worthReading: false },
    'Wrong note': { isTrue: false },
  });
  const settings = { maxComments: 4, depth: 'standard' };
  const verify = () => confirmAll();
  const { report, first } = await run([{ ...change, findings }], { find, verify, other }, {}, settings);

  expect(first.benchmark).toMatchObject({
    threads: { matching: 3, matchingTrue: 2, matchingBoth: 1, trueLabels: 6, trueLabelsMatched: 3, recall: 0.5 },
    threadsAndNotes: { matching: 5, matchingTrue: 4, trueLabelsMatched: 4, precision: 0.8 },
    withOverLimit: { matching: 6, trueLabelsMatched: 5 },
  });
  expect(first.benchmark.threads.f1).toBeCloseTo(4 / 7);
  expect(first).toMatchObject({
    comments: 4,
    notes: 4,
    overLimit: 1,
    untrue: 1,
    untrueNotes: 1,
    mustFixThreads: { count: 1, of: 4 },
    notesNotWorthReading: { count: 2, of: 4 },
    threadsWithSuggestion: { count: 1, of: 4 },
    missedLabels: [
      { summary: 'T5', dropped: { reason: 'over-limit' } },
      { summary: 'Far', dropped: null },
    ],
  });
  for (const format of ['terminal', 'markdown'] as const) {
    const text = formatEvalReport(report, format, { colour: false, columns: 200 }).replaceAll('\\', '');
    expect(text).toMatch(/with notes: precision.*4 of 5 \(80%\).*\n.*recall.*4 of 6 \(66%\).*\n.*F1.*72%/);
    expect(text).toMatch(/Unwanted notes: baseline.*Idle note.*Not worth reading.*Wrong note.*Untrue/s);
  }
});

test("the judge's prompt is the same whichever labels are true, and whichever comments are notes", async () => {
  const other = judge({});
  const one = await run([{ ...change, findings: [label('X', 'tp', 9), label('Y', 'fp', 2)] }], {
    find: finds(comment('A', 1, { severity: 'critical', confidence: 99 }), note('B', 3)),
    other,
  });
  const findings = [{ ...label('Y', 'tp', 2), severity: 'high' }, label('X', 'fp', 9)];
  const two = await run([{ ...change, findings }], { find: finds(comment('B', 3), note('A', 1)), other });
  expect(one.judged).toHaveLength(1);
  expect(one.judged).toEqual(two.judged);
});

test('must-fix defects are the causes that any column found, and the true labels that none covers', async () => {
  const findings = [
    label('Found', 'tp', 1),
    label('Unfound', 'tp', 20),
    label('Unfound, in other words', 'tp', 21),
    label('Small', 'tp', 30),
    label('Labelled false', 'fp', 40),
  ];
  const other = judge({
    Crash: { matches: ['Found'], mustFix: true },
    'Crash again': { sameAs: 'Crash', mustFix: true },
    Leak: { mustFix: true },
    Race: { mustFix: true },
    Found: { mustFix: true },
    Unfound: { mustFix: true },
    'Unfound, in other words': { sameAs: 'Unfound', mustFix: true },
    'Labelled false': { mustFix: true },
  });
  const find = (call) =>
    call.model === 'scripted'
      ? finds(comment('Crash', 1), note('Leak', 5))()
      : finds(comment('Crash again', 2), comment('Race', 9))();
  const against = [fileWith('rival.yml', 'model: compatible:rival')];
  const { report, first } = await run([{ ...change, findings }], { find, other }, { against });

  expect(report.configurations.map((each) => each.mustFixDefectsWithThread)).toEqual([
    { count: 1, of: 4 },
    { count: 2, of: 4 },
  ]);
  expect(first.missedMustFix.map(({ summary, dropped }) => [summary, dropped?.reason])).toEqual([
    ['Leak', 'below-severity'],
    ['Race', undefined],
    ['Unfound', undefined],
  ]);
});

test('a review that found nothing still misses what the labels say must be fixed', async () => {
  const cases = [{ ...change, findings: [label('Crash', 'tp', 1)] }];
  const { first } = await run(cases, { other: judge({ Crash: { mustFix: true } }) });
  expect(first.mustFixDefectsWithThread).toEqual({ count: 0, of: 1 });
  expect(first.benchmark.threads).toMatchObject({ precision: null, recall: 0, f1: 0 });
});

test('60 comments and 45 labels take several calls, and one cause is followed across them', async () => {
  const comments = Array.from({ length: 60 }, (_, index) => comment(`C${index + 1}`, index + 1));
  const findings = Array.from({ length: 45 }, (_, index) => label(`L${index + 1}`, 'tp', index + 1));
  const other = judge({
    C1: { mustFix: true, matches: ['L45'] },
    C30: { mustFix: true, sameAs: 'C1' },
    C60: { mustFix: true, sameAs: 'C30', matches: ['L2'] },
  });
  const script = { find: finds(...comments), other };
  const { report, first, judged } = await run([{ ...change, findings }], script, {}, { maxComments: 60 });

  expect(judged.map((prompt) => prompt.match(/^Title: C(1|30|60)$/gm)?.length)).toEqual([1, 1, 1]);
  expect(first).toMatchObject({ comments: 60, repeats: 2, mustFixDefectsWithThread: { count: 1, of: 1 } });
  expect(first.benchmark.threads.trueLabelsMatched).toBe(2);
  expect(report.labels[0].labels.filter(({ verdict }) => verdict !== null)).toHaveLength(45);
});

test('a judge that leaves out a label, or one must-fix, is asked again', async () => {
  const cases = [{ ...change, findings: [label('X', 'tp', 9)] }];
  const spoilers = [
    (answer) => ({ ...answer, listedIssues: [] }),
    (answer) => ({ ...answer, judgements: answer.judgements.map(({ mustFix: _, ...rest }) => rest) }),
  ];
  for (const spoil of spoilers) {
    let calls = 0;
    const other = (call) => (calls++ === 0 ? spoil(judge({})(call)) : judge({})(call));
    const { first, judged } = await run(cases, { find: finds(comment('A', 1)), other });
    expect(judged[1]).toMatch(/Listed issue 1 has no entry|Comment 1 needs both/);
    expect(first.mustFixThreads).toEqual({ count: 0, of: 1 });
  }
});
