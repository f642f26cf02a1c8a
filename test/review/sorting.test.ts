import { describe, expect, test } from 'vitest';
import { repositoryWithChange } from '../support/repository.ts';
import { confirmAll, proposal } from '../support/scripted-model.ts';
import { cartRepository, FIXED_LOOP, finds, LOOP, offByOne, reviewer } from './harness.ts';

const run = await reviewer();
const cart = cartRepository({ 'tax.js': 'export const TAX_RATE = 0.19;\n', 'fee.js': 'export const FEE = 2.5;\n' });
const verdict = (fields) => () => confirmAll(fields);
const sum = (fields = {}) => offByOne({ quote: '    sum += items[i].price;', title: 'Ignores quantity', ...fields });
const titles = ({ findings }) => findings.map(({ title }) => title);

describe('the verifier', () => {
  test.each([
    ['major', { mustFix: true }, 'major'],
    ['info', { mustFix: true }, 'minor'],
    ['info', { mustFix: true, severity: 'critical' }, 'critical'],
    ['minor', {}, 'minor'],
  ])('opens a thread for a finding rated %s when it says %j', async (severity, fields, expected) => {
    const { report } = await run(cart, { find: finds(offByOne({ severity })), verify: verdict(fields) });
    expect([report.findings.map((finding) => finding.severity), report.dropped]).toEqual([[expected], []]);
  });

  test('makes a note of what is true but can wait, which --min-severity info makes a comment', async () => {
    const script = { find: finds(offByOne({ severity: 'major' })), verify: verdict({ mustFix: false }) };
    const { report } = await run(cart, script);
    expect(report).toMatchObject({ findings: [], dropped: [{ severity: 'info', reason: 'below-severity' }] });
    expect((await run(cart, script, { minSeverity: 'info' })).report.findings).toMatchObject([{ severity: 'info' }]);
  });

  test('keeps a false finding out of the notes, however it would matter', async () => {
    const { reasons } = await run(cart, {
      find: finds(offByOne()),
      verify: verdict({ mustFix: false, confidence: 20 }),
    });
    expect(reasons).toEqual(['refuted']);
  });

  test('corrects the words, which are masked like any others', async () => {
    const body = 'It throws. Seen with password = "Zq8vTn4xW2pL9s".';
    const { report } = await run(cart, {
      find: finds(offByOne()),
      verify: verdict({ title: 'Throws\non any cart', body }),
    });
    expect(report.findings).toMatchObject([{ title: 'Throws on any cart', body: expect.stringMatching(/^It throws/) }]);
    expect(JSON.stringify(report)).not.toContain('Zq8vTn4xW2pL9s');
  });

  const other = LOOP.replace('i <=', 'i !==');
  test.each([
    ['supplies a suggestion', null, { suggestion: FIXED_LOOP.trim(), suggestionCorrect: null }, FIXED_LOOP],
    ['mends a suggestion', other, { suggestion: FIXED_LOOP, suggestionCorrect: false }, FIXED_LOOP],
    ['cannot offer broken code', other, { suggestion: 'for (let i = 0; {', suggestionCorrect: false }, null],
    [
      'cannot rewrite a line that it does not replace',
      null,
      { suggestion: `${FIXED_LOOP}\n    sum += items[i]?.price;` },
      null,
    ],
    [
      'may add a new line',
      null,
      { suggestion: `${FIXED_LOOP}\n    if (!items[i]) continue;` },
      `${FIXED_LOOP}\n    if (!items[i]) continue;`,
    ],
    ['leaves a right one when its own is broken', other, { suggestion: 'for ({', suggestionCorrect: true }, other],
  ])('%s', async (_, suggestion, fields, expected) => {
    const { report } = await run(cart, { find: finds(offByOne({ suggestion })), verify: verdict(fields) });
    expect(report.findings).toMatchObject([{ suggestion: expected }]);
  });

  const ADD = '    sum += items[i].price;';
  test.each([
    ['may widen the lines that its suggestion replaces', `${LOOP}\n${ADD}`, [3, 4, `${FIXED_LOOP}\n${ADD}`]],
    ['cannot move the comment to other lines', '  return sum;', [3, 3, null]],
    ['cannot replace lines that are not there', `${LOOP}\n    made up`, [3, 3, null]],
  ])('%s', async (_, quote, expected) => {
    const verify = verdict({ quote, suggestion: `${FIXED_LOOP}\n${ADD}` });
    const [{ startLine, endLine, suggestion }] = (await run(cart, { find: finds(offByOne()), verify })).report.findings;
    expect([startLine, endLine, suggestion]).toEqual(expected);
  });

  test('cannot suggest a replacement for removed lines', async () => {
    const removed = proposal({
      path: 'cart.js',
      side: 'old',
      quote: "if (sum < 0) throw new Error('negative total');",
    });
    const { report } = await run(cart, { find: finds(removed), verify: verdict({ suggestion: '  return 0;' }) });
    expect(report.findings).toMatchObject([{ side: 'old', suggestion: null }]);
  });

  test('gets what the finder looked up and what it names for the verifier, which costs no round', async () => {
    const find = ({ prompt }) =>
      prompt.includes('0.19')
        ? { ...finds(offByOne())(), verifierLookups: [{ kind: 'read', path: 'fee.js' }] }
        : { lookups: [{ kind: 'read', path: 'tax.js' }] };
    const { report, prompts } = await run(cart, { find });
    expect(prompts('find').join()).not.toContain('FEE = 2.5');
    for (const text of ['TAX_RATE = 0.19', 'FEE = 2.5']) expect(prompts('verify')[0]).toContain(text);
    expect(report.usage.roundsInARow).toBe(3);
  });

  test.each([{ neverSend: ['fee.js'] }, { context: 'files' }])(
    'gets no closed file through a finder, with %j',
    async (options) => {
      const find = () => ({ ...finds(offByOne())(), verifierLookups: [{ kind: 'read', path: 'fee.js' }] });
      const { prompts } = await run(cart, { find }, options);
      expect(prompts('verify')[0]).not.toContain('FEE = 2.5');
    },
  );

  test('is asked again in halves when its answer is cut off', async () => {
    const choices = [{ index: 0, message: { role: 'assistant', content: '{"verd' }, finish_reason: 'length' }];
    const verify = ({ prompt }) => (prompt.includes('candidate 2"') ? Response.json({ choices }) : confirmAll());
    const { report } = await run(cart, { find: finds(offByOne(), sum()), verify });
    expect([report.outcome, report.findings.length]).toEqual(['complete', 2]);
  });
});

describe('a finder that answers and asks in one reply', () => {
  const asking = { lookups: [{ kind: 'read', path: 'tax.js' }] };
  const inTwoRounds =
    (first, second) =>
    ({ prompt }) =>
      prompt.includes('0.19') ? second : { ...first, ...asking };

  test('keeps its findings and its summary, and is told of them', async () => {
    const find = inTwoRounds(finds(offByOne())(), { summary: '', findings: [sum()] });
    const { report, prompts } = await run(cart, { find });
    expect(prompts('find')[1]).toMatch(/Your findings so far[\s\S]*\n1\. cart\.js:3: Reads past the end/);
    expect([titles(report), report.summary]).toEqual([
      ['Reads past the end', 'Ignores quantity'],
      'Changes the total.',
    ]);
  });

  test('can retract one, but none of the reply that retracts', async () => {
    const find = inTwoRounds(finds(offByOne())(), { summary: '', findings: [sum()], retract: [1, 2] });
    expect(titles((await run(cart, { find })).report)).toEqual(['Ignores quantity']);
  });

  test('may repeat them all, as a program that knows nothing of this does', async () => {
    const find = inTwoRounds(finds(offByOne())(), finds(offByOne(), sum())());
    const { report } = await run(cart, { find });
    expect([titles(report), report.dropped]).toEqual([['Reads past the end', 'Ignores quantity'], []]);
  });

  test('loses nothing when the next round fails, and the file is not done', async () => {
    const find = inTwoRounds(finds(offByOne())(), new Response('{}', { status: 400 }));
    const { report } = await run(cart, { find });
    expect([report.outcome, titles(report), report.files[0].status]).toEqual([
      'partial',
      ['Reads past the end'],
      'failed',
    ]);
  });
});

test('a finding names its other places, but only those whose quote is there', async () => {
  const alsoAt = [
    { path: 'other.js', startLine: 9, quote: 'use(b[b.length]);' },
    { path: 'other.js', startLine: 1, quote: 'made up' },
    { path: 'tax.js', startLine: 1, quote: 'export const TAX_RATE = 0.19;' },
  ];
  const repository = cartRepository(
    { 'tax.js': 'export const TAX_RATE = 0.19;\n' },
    { 'other.js': 'start();\nuse(b[b.length]);\n' },
  );
  const { report, prompts } = await run(repository, { find: finds(offByOne({ alsoAt })) });
  expect(report.findings[0].alsoAt).toEqual([{ path: 'other.js', side: 'new', startLine: 2, endLine: 2 }]);
  expect(prompts('verify')[0]).toContain('Also at: other.js:2');
});

test('the second pass of thorough is told what the first found, and adds to it', async () => {
  const find = ({ prompt }) => (prompt.includes('A first reviewer') ? finds(sum())() : finds(offByOne())());
  const { report, prompts } = await run(cart, { find }, { depth: 'thorough' });
  expect(prompts('find')[1]).toMatch(/A first reviewer[\s\S]*cart\.js:3: Reads past the end/);
  expect([titles(report), prompts('verify').length]).toEqual([['Reads past the end', 'Ignores quantity'], 1]);
  expect(report.usage.roundsInARow).toBe(3);
});

describe('a change of several shards', () => {
  const names = ['a', 'b', 'c', 'd'];
  const content = (name) => Array.from({ length: 2200 }, (_, line) => `${name} says thing ${line};\n`).join('');
  const repository = repositoryWithChange(
    { README: '' },
    Object.fromEntries(names.map((name) => [`${name}.txt`, content(name)])),
  );
  const shownIn = (prompt) => names.filter((name) => prompt.includes(`+${name} says thing 7;`));
  const defectIn = (name, fields = {}) =>
    proposal({ path: `${name}.txt`, startLine: 8, quote: `${name} says thing 7;`, title: `Wrong ${name}`, ...fields });
  const find = ({ prompt }) => finds(...shownIn(prompt).map((name) => defectIn(name)))();

  test('tells each shard which files the others read', async () => {
    const [first] = (await run(repository, {}, { concurrency: 1 })).prompts('find');
    expect(first).toMatch(/files that others read">\nb\.txt\nc\.txt\nd\.txt\n/);
  });

  test('verifies a shard before the last one is read', async () => {
    const { calls } = await run(repository, { find }, { concurrency: 1 });
    const tasks = calls.map(({ task }) => task);
    expect(tasks.indexOf('verify')).toBeLessThan(tasks.lastIndexOf('find'));
  });

  test('compares a finding with those of the shards before it, whichever is read first', async () => {
    let release: () => void;
    const lastIsRead = new Promise<void>((resolve) => {
      release = resolve;
    });
    const slowFirst = async (call) => {
      if (shownIn(call.prompt).includes('d')) release();
      if (shownIn(call.prompt).includes('a')) await lastIsRead;
      return find(call);
    };
    const verify = ({ prompt }) =>
      confirmAll({ duplicateOf: Number(/^(\d+)\. another .*Wrong a/m.exec(prompt)?.[1]) || null });
    const { report, prompts } = await run(repository, { find: slowFirst, verify });
    expect(report.findings.map(({ title, alsoAt }) => [title, alsoAt.length])).toEqual([['Wrong a', 3]]);
    const inOrder = await run(repository, { find, verify }, { concurrency: 1 });
    expect(prompts('verify').toSorted()).toEqual(inOrder.prompts('verify').toSorted());
  });

  test("shows the verifier another shard's file that a finding names", async () => {
    const small = repositoryWithChange(
      { README: '' },
      { 'a.txt': content('a'), 'b.txt': content('b'), 'z/limits.txt': 'limit is 12\n' },
    );
    const naming = ({ prompt }) =>
      shownIn(prompt).includes('a') ? finds(defectIn('a', { body: 'It ignores limits.txt.' }))() : finds()();
    const { prompts } = await run(small, { find: naming });
    expect(prompts('find').find((prompt) => shownIn(prompt).includes('a'))).not.toContain('limit is 12');
    expect(prompts('verify')[0]).toContain('limit is 12');
  });
});
