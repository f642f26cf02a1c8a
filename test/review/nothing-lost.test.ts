import { describe, expect, test } from 'vitest';
import { estimateTokens } from '../../src/core/text.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { confirmAll, proposal } from '../support/scripted-model.ts';
import { cartRepository, FIXED_LOOP, finds, offByOne, reviewer } from './harness.ts';

const run = await reviewer();
const cart = cartRepository({ 'tax.js': 'export const TAX_RATE = 0.19;\n' }, { 'fee.js': 'export const FEE = 2.5;\n' });
const sum = (fields = {}) => offByOne({ quote: '    sum += items[i].price;', title: 'Ignores quantity', ...fields });
const asking = { lookups: [{ kind: 'read', path: 'tax.js' }] };
const listed = ({ findings }) => findings.map(({ title, severity }) => `${severity}: ${title}`);

describe('a finder', () => {
  test('that still only asks in the last round, beside a summary, has not found the code clean', async () => {
    const find = ({ schema }) => ('lookups' in schema.properties ? { ...finds()(), ...asking } : finds(offByOne())());
    expect(listed((await run(cart, { find })).report)).toEqual(['major: Reads past the end']);
  });

  test('keeps the findings of its first round when the second is cut off and the shard is split', async () => {
    const choices = [{ index: 0, message: { role: 'assistant', content: '{"summ' }, finish_reason: 'length' }];
    const find = ({ prompt }) => {
      if (prompt.includes('Your findings so far')) return Response.json({ choices });
      const isWhole = prompt.includes('+export const FEE') && prompt.includes('i <= items');
      return isWhole ? { ...finds(offByOne())(), ...asking } : finds()();
    };
    const { report } = await run(cart, { find });
    expect([report.outcome, listed(report)]).toEqual(['complete', ['major: Reads past the end']]);
  });
});

describe('an exact repeat', () => {
  test('that is more serious is not lost in a surer note', async () => {
    const find = finds(offByOne({ severity: 'info', confidence: 99 }), offByOne({ severity: 'critical' }));
    expect(listed((await run(cart, { find })).report)).toEqual(['critical: Reads past the end']);
  });

  test('by a second model is not lost in the note of the first', async () => {
    const find = ({ model }) => finds(offByOne({ severity: model === 'a' ? 'info' : 'critical' }))();
    const { report } = await run(cart, { find }, { model: ['compatible:a', 'compatible:b'] });
    expect([listed(report), report.dropped]).toEqual([['critical: Reads past the end'], []]);
    expect(report.findings[0].sources.toSorted()).toEqual(['compatible:a', 'compatible:b']);
  });

  test('at another place, in another shard, is not refuted along with the first', async () => {
    const rows = Array.from({ length: 3000 }, (_, index) => `step ${index} does some ordinary work;`);
    const text = rows.with(9, 'free(buffer);').with(2989, 'free(buffer);').join('\n');
    const repository = repositoryWithChange({ README: '' }, { 'long.txt': `${text}\n` });
    const find = ({ prompt }) => {
      const lines = [...prompt.matchAll(/^(\d+) \+free/gm)].map(([, line]) => Number(line));
      return finds(...lines.map((startLine) => proposal({ path: 'long.txt', startLine, quote: 'free(buffer);' })))();
    };
    const verify = ({ prompt }) => confirmAll({ confidence: /^2990 \+free/m.test(prompt) ? 95 : 10 });
    const { report } = await run(repository, { find, verify });
    expect(report.findings).toMatchObject([{ startLine: 2990, alsoAt: [] }]);
  });
});

describe('a finding that got no verdict', () => {
  /** Judges only the finding about the quantity, as a repeat of the other. */
  const judgingOne =
    (fields) =>
    ({ prompt }) => {
      const id = Number(/is="candidate (\d)">\n.*\nTitle: Ignores quantity/.exec(prompt)?.[1]);
      return { verdicts: id ? [{ ...confirmAll(fields).verdicts[0], id, duplicateOf: 3 - id }] : [] };
    };
  const find = finds(offByOne(), sum());

  test.each([{ mustFix: false }, { confidence: 10, severity: 'critical' }])(
    'is not hidden by a twin that is judged %j',
    async (fields) => {
      const { report } = await run(cart, { find, verify: judgingOne(fields) });
      expect(report.outcome).toBe('partial');
      expect(report.dropped).toContainEqual(expect.objectContaining({ reason: 'unverified', severity: 'major' }));
    },
  );

  test('is covered by a twin that stands and is as serious', async () => {
    const { report, reasons } = await run(cart, { find, verify: judgingOne({ mustFix: true }) });
    expect([report.outcome, reasons]).toEqual(['complete', ['duplicate']]);
  });
});

test.each(['null', 'None', 'N/A'])('a verifier that writes %j for nothing changes nothing', async (nothing) => {
  const find = finds(offByOne({ suggestion: FIXED_LOOP }), sum());
  const verify = () => confirmAll({ title: nothing, body: nothing, quote: null, suggestion: nothing });
  expect((await run(cart, { find, verify })).report.findings).toMatchObject([
    { title: 'Reads past the end', body: 'This gives the wrong result.', suggestion: FIXED_LOOP },
    { title: 'Ignores quantity', suggestion: null },
  ]);
});

test.each([
  [4096, 'standard'],
  [4096, 'thorough'],
  [8192, 'thorough'],
])('a window of %i tokens holds a %s review', async (contextWindow, depth) => {
  const { report, calls } = await run(cart, { find: finds(offByOne()) }, { contextWindow, depth });
  expect([report.outcome, listed(report)]).toEqual(['complete', ['major: Reads past the end']]);
  for (const { prompt } of calls) expect(estimateTokens(prompt)).toBeLessThan(contextWindow * 0.75);
});
