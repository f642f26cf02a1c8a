import { describe, expect, test } from 'vitest';
import { withSchema } from '../engines/harness.ts';
import { confirmAll, proposal } from '../support/scripted-model.ts';
import { cartRepository, FIXED_LOOP, finds, LOOP, offByOne, reviewer } from './harness.ts';

const run = await reviewer();
const cart = cartRepository({ 'tax.js': 'export const TAX_RATE = 0.19;\n' });
const verdicts = (...list: object[]) => ({
  verdicts: list.map((fields, index) => ({
    id: index + 1,
    reasoning: '',
    confidence: 90,
    worthFixing: true,
    ...fields,
  })),
});
const lostGuard = proposal({ path: 'cart.js', side: 'old', quote: "if (sum < 0) throw new Error('negative total');" });

describe('a finding', () => {
  test('is placed by its quote, verified, and reported with its fix', async () => {
    const find = finds(offByOne({ startLine: 40, endLine: 41, confidence: 77, suggestion: FIXED_LOOP }));
    const { report, calls } = await run(cart, { find });

    expect(calls.map((call) => call.task)).toEqual(['find', 'verify']);
    expect(report).toMatchObject({ version: 1, outcome: 'complete', reason: null, summary: 'Changes the total.' });
    expect(report.files).toEqual([{ path: 'cart.js', status: 'reviewed', reason: null }]);
    expect(report.findings).toMatchObject([
      { status: 'new', side: 'new', startLine: 3, endLine: 3, confidence: 92, suggestion: FIXED_LOOP },
    ]);
    expect(report.findings[0].sources).toEqual(['compatible:scripted']);
    expect(JSON.stringify(report)).not.toContain('Private reasoning');
  });

  test("reaches the verifier without the finder's reasoning or score", async () => {
    const { prompts } = await run(cart, { find: finds(offByOne({ confidence: 77 })) });
    expect(prompts('verify')[0]).toContain('Reads past the end');
    expect(prompts('verify')[0].replace(/data-\w+/g, '')).not.toMatch(/Private reasoning|\b77\b/);
  });

  test('about a removed line is placed on the old side', async () => {
    const { report } = await run(cart, { find: finds({ ...lostGuard, side: null, suggestion: 'x' }) });
    expect(report.findings).toMatchObject([{ side: 'old', startLine: 6, endLine: 6, suggestion: null }]);
  });

  test.each([
    ['quotes code that is not there', { quote: 'items.forEach(add)' }, 'quote-not-found'],
    ['names a file that did not change', { path: 'tax.js', quote: 'TAX_RATE' }, 'quote-not-found'],
    ['concludes that nothing is wrong', { worthFixing: false }, 'not-worth-fixing'],
    ['cites no written rule for a guideline', { category: 'guideline' }, 'rule-not-found'],
  ])('that %s is dropped with no second call', async (_, fields, reason) => {
    const { report, reasons, calls } = await run(cart, { find: finds(offByOne(fields)) });
    expect([report.findings, reasons, calls.length]).toEqual([[], [reason], 1]);
    expect(report.notices.map(({ kind }) => kind)).toEqual(reason === 'quote-not-found' ? ['unplaced-findings'] : []);
  });

  test.each([
    [{ confidence: 80 }, []],
    [{ confidence: 79 }, ['low-confidence']],
    [{ confidence: 20 }, ['refuted']],
    [{ worthFixing: false }, ['not-worth-fixing']],
    [{ severity: 'info' }, ['below-severity']],
  ])('with the verdict %j is dropped as %j', async (verdict, expected) => {
    const { report, reasons } = await run(cart, { find: finds(offByOne()), verify: () => verdicts(verdict) });
    expect([reasons, report.findings.length]).toEqual([expected, 1 - expected.length]);
  });

  test.each([false, null])('keeps its comment and loses a suggestion that the verifier calls %s', async (answer) => {
    const find = finds(offByOne({ suggestion: FIXED_LOOP }));
    const { report } = await run(cart, { find, verify: () => confirmAll({ suggestionCorrect: answer }) });
    expect(report.findings).toMatchObject([{ suggestion: null }]);
  });

  test('shows the verifier a look-alike character by its code point', async () => {
    const { prompts } = await run(cart, { find: finds(offByOne({ suggestion: `${FIXED_LOOP} // a\u3000b` })) });
    expect(prompts('verify')[0]).toContain('// a<U+3000>b');
  });

  test.each([
    'cart.js (modified)',
    './cart.js (modified, part 1 of 2)',
    'cart.js (renamed from old (1).js)',
    'cart.js (was old.js)',
  ])('is placed when its path is copied from a heading: %s', async (path) => {
    const { report } = await run(cart, { find: finds(offByOne({ path })) }, { depth: 'quick' });
    expect(report.findings).toMatchObject([{ path: 'cart.js', startLine: 3 }]);
  });

  test('is read in the spellings that unconstrained models use', async () => {
    const loose = offByOne({
      path: './cart.js',
      severity: 'Major',
      category: 'logic',
      confidence: 0.9,
      startLine: '3',
    });
    const { report } = await run(cart, { find: finds(loose) }, { depth: 'quick' });
    expect(report.findings).toMatchObject([{ path: 'cart.js', severity: 'major', category: 'other', confidence: 90 }]);
  });
});

describe('several findings', () => {
  test('with the same path, quote and title are merged before verifying', async () => {
    const { report, prompts } = await run(cart, { find: finds(offByOne(), offByOne({ body: 'Other words.' })) });
    expect(report.findings).toHaveLength(1);
    expect(prompts('verify')[0]).not.toContain('candidate 2');
  });

  test('with one cause become one comment, even when each names the other', async () => {
    const second = offByOne({ quote: 'sum += items[i].price;', title: 'Throws', severity: 'critical' });
    const verify = () => verdicts({ duplicateOf: 2 }, { duplicateOf: 1 });
    const { report, reasons } = await run(cart, { find: finds(offByOne(), second), verify });
    expect(report.findings).toMatchObject([{ title: 'Throws', startLine: 4, alsoAt: [{ startLine: 3 }] }]);
    expect(reasons).toEqual(['duplicate']);
  });

  test('with one cause in two verifying batches leave one, though each batch names the other', async () => {
    const titles = Array.from({ length: 31 }, (_, index) => `Point ${index + 1}`);
    const twinOf = { 'Point 1': 'Point 31', 'Point 31': 'Point 1' };
    const verify = ({ prompt }) => {
      const numberOf = (title) =>
        Number(new RegExp(`^(\\d+)\\. another candidate .*: ${title}\\.`, 'm').exec(prompt)?.[1]) || null;
      return verdicts(
        ...[...prompt.matchAll(/^Title: (.*)/gm)].map(([, title]) => ({ duplicateOf: numberOf(twinOf[title]) })),
      );
    };
    const { report, reasons, prompts } = await run(cart, {
      find: finds(...titles.map((title) => offByOne({ title }))),
      verify,
    });
    expect([prompts('verify').length, report.findings.length, reasons]).toEqual([2, 30, ['duplicate']]);
  });

  test('with two causes on one line stay apart, and only one keeps its suggestion', async () => {
    const other = offByOne({ title: 'Slow', severity: 'minor', suggestion: LOOP.replace('i++', '++i') });
    const { report } = await run(cart, { find: finds(other, offByOne({ suggestion: FIXED_LOOP })) });
    expect(report.findings.map((finding) => finding.suggestion)).toEqual([FIXED_LOOP, null]);
  });

  test('past the cap stay open with no comment, the least serious first', async () => {
    const find = finds(offByOne({ severity: 'minor' }), { ...lostGuard, severity: 'critical' });
    const { report, reasons } = await run(cart, { find }, { maxComments: 1 });
    expect(report.findings.map(({ severity, unposted }) => [severity, unposted])).toEqual([
      ['critical', undefined],
      ['minor', 'over-limit'],
    ]);
    expect(reasons).toEqual([]);
  });

  test('are not sunk by one invalid finding', async () => {
    const { report } = await run(cart, { find: finds({ title: 7 }, offByOne()) });
    expect(report.findings).toHaveLength(1);
    expect(report.notices).toContainEqual({ kind: 'invalid-findings', detail: 'compatible:scripted' });
  });
});

describe('a failure never looks clean', () => {
  test.each([
    ['prose', () => 'Looks good to me!'],
    ['no findings field', () => ({ summary: 'Fine.' })],
    ['only invalid findings', finds({ title: 'Bad' })],
    ['an invalid finding beside one that is withdrawn', finds({ title: 'Bad' }, offByOne({ worthFixing: false }))],
    ['an empty draft, then an answer that breaks off', () => '{"findings": []}\n{"findings": [{"path": "cart.js"'],
    ['a refused key', () => new Response('{}', { status: 401 })],
  ])('%s', async (_, find) => {
    const { report } = await run(cart, { find });
    expect(report.outcome).toBe('failed');
    expect(report.reason).toContain('compatible:scripted');
    expect(report.files).toEqual([{ path: 'cart.js', status: 'failed', reason: 'model-error' }]);
  });

  test.each([
    ['fails', () => new Response('{}', { status: 400 })],
    ['gives no verdict', () => ({ verdicts: [] })],
  ])('a verifier that %s leaves the finding unverified and the file to be retried', async (_, verify) => {
    const { report, reasons } = await run(cart, { find: finds(offByOne()), verify });
    expect([report.outcome, report.findings, reasons]).toEqual(['partial', [], ['unverified']]);
    expect(report.files[0].status).toBe('failed');
  });
});

describe('look-ups', () => {
  const asking = { lookups: [{ kind: 'read', path: 'tax.js' }] };

  test('are served, and the model is asked again with the results', async () => {
    const find = ({ prompt }) => (prompt.includes('TAX_RATE = 0.19') ? finds(offByOne())() : asking);
    const { report, calls } = await run(cart, { find });
    expect(report.findings).toHaveLength(1);
    expect(calls[1].prompt.startsWith(`${calls[0].prompt}\n\n## Results of your look-ups`)).toBe(true);
    expect(calls[1].prompt).toBe(
      withSchema(calls[1].prompt.split(/\n\nAnswer with one JSON[^\n]*\n\n.*$/)[0], calls[0].schema),
    );
  });

  const isLast = (prompt) => prompt.includes('No more look-ups can be served');

  test('end after three rounds, each an extension of the one before with the same schema', async () => {
    const queries = ['TAX_RATE', 'price', 'items'];
    const find = ({ prompt }) => (isLast(prompt) ? finds()() : { lookups: [{ kind: 'search', query: queries.pop() }] });
    const { report, calls } = await run(cart, { find });
    expect(calls.map(({ prompt }) => isLast(prompt))).toEqual([false, false, false, true]);
    for (const [index, { prompt, schema }] of calls.slice(1).entries()) {
      expect([prompt.startsWith(calls[index].prompt), schema]).toEqual([true, calls[0].schema]);
    }
    expect(report.notices).toContainEqual({ kind: 'look-up-limit', detail: 'compatible:scripted' });
    expect(report.usage.roundsInARow).toBe(4);
  });

  test('end when a round repeats an earlier one, whose results are not sent again', async () => {
    const { calls } = await run(cart, { find: ({ prompt }) => (isLast(prompt) ? finds()() : asking) });
    expect(calls.map(({ prompt }) => isLast(prompt))).toEqual([false, false, true]);
    expect(calls[2].prompt.match(/## Results of your look-ups/g)).toHaveLength(1);
  });

  test('are taken out of the schema for a model that asks even in the last round', async () => {
    const find = ({ schema }) => ('lookups' in schema.properties ? asking : finds(offByOne())());
    const { report, calls } = await run(cart, { find }, { depth: 'quick' });
    expect(calls.map(({ schema }) => 'lookups' in schema.properties)).toEqual([true, true, true, false]);
    expect([report.outcome, report.findings.length]).toEqual(['complete', 1]);
  });

  test('that never give way to an answer are a failure, not a clean review', async () => {
    const { report } = await run(cart, { find: () => ({ ...asking, summary: '', findings: [] }) });
    expect(report.outcome).toBe('failed');
  });

  test('in a linked folder that does not exist are refused before any call', async () => {
    await expect(run(cart, { find: finds() }, { link: ['std=no-such-folder'] })).rejects.toThrow(
      '--link std: no-such-folder does not exist',
    );
  });

  test.each([{ context: 'diff' }, { context: 'repo', maxContext: 'files' }])(
    'are not served with %j',
    async (options) => {
      const { calls } = await run(cart, { find: () => ({ ...asking, ...finds()() }) }, options);
      expect(calls).toHaveLength(1);
      expect(calls[0].schema.properties).not.toHaveProperty('lookups');
    },
  );
});

describe('two models', () => {
  const both = { model: ['compatible:a', 'compatible:b'] };

  test('verify each other, and one cause becomes one comment that names both', async () => {
    const find = ({ model }) => finds(offByOne({ title: `Seen by ${model}` }))();
    const { report, calls } = await run(cart, { find, verify: () => verdicts({ duplicateOf: 2 }) }, both);
    const verifying = calls.filter((call) => call.task === 'verify');
    expect(verifying.map(({ model, prompt }) => [model, /Title: (.*)/.exec(prompt)[1]]).sort()).toEqual([
      ['a', 'Seen by b'],
      ['b', 'Seen by a'],
    ]);
    expect(report.findings.map((finding) => finding.sources)).toEqual([['compatible:a', 'compatible:b']]);
    expect(report.opinions.map((opinion) => opinion.model)).toEqual(both.model);
  });

  test("with one down, the other's review stands and the report says so", async () => {
    const unlessDown = (answer) => (call) => (call.model === 'b' ? new Response('{}', { status: 401 }) : answer());
    const { report } = await run(cart, { find: unlessDown(finds(offByOne())), verify: unlessDown(confirmAll) }, both);
    expect(report).toMatchObject({ outcome: 'partial', findings: [{ sources: ['compatible:a'] }] });
    expect(report.files[0].status).toBe('reviewed');
    expect(report.opinions.map((opinion) => opinion.error !== null)).toEqual([false, true]);
  });
});
