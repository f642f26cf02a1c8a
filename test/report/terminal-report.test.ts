import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { NO_USAGE } from '../../src/core/report.ts';
import { formatReport } from '../../src/report/format-report.ts';
import { dropped, finding, report } from './samples.ts';

const show = (fields, options = {}) =>
  formatReport(report(fields), 'terminal', { colour: false, columns: 80, ...options });

test('a finding has a code frame, the reason and a diff, and the outcome comes last', async () => {
  const lines = ['// far above', '', '  let total = 0;', ...finding().quote.split('\n'), '  }', '  return total;', '}'];
  expect(await show({ findings: [finding()] }, { excerpt: async () => ({ startLine: 9, lines }) })).toBe(`\
Adds up the cart.

● Major  The last item is never counted
  src/cart.js:12-13
  Bug · compatible:m · Confidence: 92/100

    11 │ let total = 0;
  > 12 │ for (let i = 0; i < items.length - 1; i++) {
  > 13 │   total += items[i].price;
    14 │ }
    15 │ return total;

  The loop stops one short, so \`total\` leaves out the last item.

  Suggested fix
     - │ for (let i = 0; i < items.length - 1; i++) {
     + │ for (let i = 0; i < items.length; i++) {
       │   total += items[i].price;

■ 1 finding
  1 of 1 file reviewed · 2 model calls · Tokens: 12,300 in, 800 out
  Cost: $0.04
`);
});

test('colour highlights the code and changes none of it', async () => {
  const fields = { findings: [finding({ body: 'Wrong.', quote: '/* a\nb */ return "x";' })] };
  const coloured = await show(fields, { colour: true });
  expect(coloured).toContain('\x1b[35mreturn\x1b[39m');
  expect(stripVTControlCharacters(coloured)).toBe(await show(fields));
});

test('in colour, the words that a fix changes stand out and Markdown marks give way', async () => {
  const body = 'It is **never** `a ** b ** c`.';
  const output = await show({ findings: [finding({ body, quote: 'a < b', suggestion: 'a <= b' })] }, { colour: true });
  expect(output).toContain('a <\x1b[7m=\x1b[27m b');
  expect(stripVTControlCharacters(output)).toContain('It is never a ** b ** c.');
});

test('a control character in a suggestion is shown, not hidden', async () => {
  expect(await show({ findings: [finding({ suggestion: 'a\x1b[8mb' })] })).toMatch(/a.*001B.*\[8mb/i);
});

test('no line is wider than the window and no text is lost, in any script', async () => {
  const word = fc.constantFrom(
    'total ',
    '合計が',
    '誤っています。',
    '（注意）',
    'итоговая ',
    '😀',
    'x'.repeat(70),
    '`a b` ',
  );
  const text = fc.array(word, { minLength: 1, maxLength: 25 }).map((words) => words.join(''));
  const language = fc.constantFrom('en', 'ja', 'ru');
  await fc.assert(
    fc.asyncProperty(text, fc.integer({ min: 40, max: 130 }), language, async (body, columns, language) => {
      const findings = [finding({ title: body, body, quote: `\t${body}`, suggestion: `${body};` })];
      const output = await show({ language, findings, dropped: [dropped('unverified')] }, { columns });
      expect(output.split('\n').filter((line) => stringWidth(line) > columns)).toEqual([]);
      expect(output.replace(/\s/g, '').split(body.replace(/\s/g, '')).length).toBeGreaterThan(2);
    }),
    { seed: 2, numRuns: 20 },
  );
});

test('Japanese fills its lines, and none starts with a full stop', async () => {
  const output = await show({ summary: `a ${'あ'.repeat(19)}。${'い'.repeat(5)}` }, { columns: 40 });
  expect(output.split('\n').slice(0, 2)).toEqual([`a ${'あ'.repeat(18)}`, 'あ。いいいいい']);
});

test.each([false, true])(
  'wrapping cannot bring a runner command to the start of a line (colour: %s)',
  async (colour) => {
    const output = await show({ summary: `${'a'.repeat(38)} ::error::x` }, { columns: 40, colour });
    expect(output).not.toMatch(/^\s*::/m);
  },
);

test('list items hang and fenced code keeps its shape', async () => {
  const output = await show({ summary: `- ${'word '.repeat(9)}\n\n\`\`\`js\nif (a)\n  b();\n\`\`\`` }, { columns: 40 });
  expect(output).toContain(`- ${'word '.repeat(7).trim()}\n  word word\n\n│ if (a)\n│   b();\n`);
});

test('a finding over hundreds of lines gets a short frame', async () => {
  const quote = Array(300).fill('line();').join('\n');
  const output = await show({ findings: [finding({ quote, endLine: 311, suggestion: null })] });
  expect(output.match(/line\(\);/g)).toHaveLength(16);
  expect(output).toContain('│ …');
});

test.each([
  ['clean', {}, /✓ No issues found/],
  ['failed', { outcome: 'failed', reason: 'HTTP 503' }, /✗ Review failed\n {2}HTTP 503/],
  [
    'partial',
    { outcome: 'partial', files: [{ path: 'b.js', status: 'failed', reason: 'deadline' }] },
    /Time ran out: b\.js/,
  ],
  [
    'checks-only',
    { outcome: 'checks-only', files: [{ path: 'a.js', status: 'skipped', reason: 'no-model' }] },
    /no model read this change\n {2}To add a model/,
  ],
  ['empty', { outcome: 'skipped', reason: 'There are no changes', files: [] }, /Nothing to review\n.*--base REF/],
  ['skipped', { outcome: 'skipped', reason: 'It is a draft.', files: [] }, /Review skipped\n {2}It is a draft/],
])('a %s run says so, and only a clean one gets a tick', async (name, fields, expected) => {
  const output = await show(fields);
  expect(output).toMatch(expected);
  expect(output.includes('✓')).toBe(name === 'clean');
});

test.each(['terminal', 'markdown'])('a preview lists the files, tokens and cost as %s', async (format) => {
  const preview = report({
    usage: NO_USAGE,
    files: [{ path: 'src/cart.js', status: 'skipped', reason: 'preview' }],
    estimate: { calls: 1, inputTokens: 4200, outputTokens: 1500, costUsd: null },
  });
  const output = await formatReport(preview, format, { colour: false, columns: 80 });
  for (const part of ['src/cart.js', '4,200 in', 'Cost: unknown', 'nothing was sent']) expect(output).toContain(part);
  expect(output).not.toMatch(/No issues|Reviewed commit/);
});

test('a preview with no model to price says how to add one', async () => {
  const files = [{ path: 'a.js', status: 'skipped', reason: 'preview' }];
  expect(await show({ files, estimate: NO_USAGE })).toContain('To add a model');
});

test('a dry run prints each write that it would make, less the hidden marker', async () => {
  const plan = [
    { action: 'post', path: 'a.js', line: 3, body: 'First\nSecond\n\n[//]: # (secondlook:v1:finding:1VVfb9s2-_8q)' },
    { action: 'resolve', threadId: '77', body: null },
  ];
  expect(await show({ plan })).toContain(
    '→ Post a comment: a.js:3\n    │ First\n    │ Second\n\n  → Resolve a thread: 77',
  );
  expect(await show({ plan: [] })).toContain('There is nothing to post.');
});
