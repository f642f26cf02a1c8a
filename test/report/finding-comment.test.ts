import fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderFindingComment } from '../../src/report/finding-comment.ts';
import { finding, HOSTILE, liveParts, nodes, target } from './samples.ts';

test('a comment gives the severity, title, reason, fix, lines, source and confidence', () => {
  expect(renderFindingComment(finding(), target(), 'suggestion:-1+0')).toBe(
    [
      '❗ **Major: The last item is never counted**',
      'The loop stops one short, so `total` leaves out the last item.',
      '```suggestion:-1+0\n  for (let i = 0; i < items.length; i++) {\n    total += items[i].price;\n```',
      '<sub>Bug · Lines 12–13 · `compatible:m` · Confidence: 92/100</sub>',
    ].join('\n\n'),
  );
});

test('with no one-click fence the fix is a diff of only what changes, and with no HTML there is none', () => {
  const comment = renderFindingComment(finding(), target({ html: false }), null);
  expect(nodes(comment, 'code')).toMatchObject([
    {
      lang: 'diff',
      value:
        '-  for (let i = 0; i < items.length - 1; i++) {\n+  for (let i = 0; i < items.length; i++) {\n     total += items[i].price;',
    },
  ]);
  expect(nodes(comment, 'html')).toEqual([]);
});

test.each([
  ['a fence', 'const doc = `\n```js\nx\n```\n`;'],
  ['mentions, tags and slashes', '@Override\n/regex/.test("<b>")'],
  ['odd white space', '\tname = "a\u3000b";  \n\n'],
])('a suggestion that holds %s arrives byte for byte', (_, suggestion) => {
  const comment = renderFindingComment(finding({ suggestion }), target(), 'suggestion');
  expect(nodes(comment, 'code')).toMatchObject([{ lang: 'suggestion', value: suggestion }]);
});

test('a suggestion that deletes leaves no blank line behind', () => {
  expect(renderFindingComment(finding({ suggestion: '' }), target(), 'suggestion')).toContain('```suggestion\n```');
});

test('removed lines are labelled and never get a one-click suggestion', () => {
  const comment = renderFindingComment(finding({ side: 'old', endLine: 12 }), target(), 'suggestion');
  expect(comment).toContain('Line 12 (removed)');
  expect(comment).not.toContain('```suggestion');
});

test('the rule links to the target branch, and other places to their own side', () => {
  const comment = renderFindingComment(
    finding({
      rule: { path: 'REVIEW.md', line: 3, quote: 'Money is in cents.' },
      alsoAt: [
        { path: 'app/(shop) x/a].js', side: 'new', startLine: 4, endLine: 4 },
        { path: 'b.js', side: 'old', startLine: 7, endLine: 9 },
      ],
    }),
    target(),
    null,
  );
  expect(comment).toContain('> Money is in cents.');
  expect(nodes(comment, 'link').map(({ url, children }) => [children[0].value, url])).toEqual([
    ['REVIEW.md:3', 'https://forge.test/rules/REVIEW.md#L3'],
    ['app/(shop) x/a].js:4', 'https://forge.test/head/app/%28shop%29%20x/a].js#L4'],
    ['b.js:7-9', 'https://forge.test/base/b.js#L7'],
  ]);
});

test('no field can act on the forge', () => {
  const hostile = finding({
    title: HOSTILE,
    body: HOSTILE,
    quote: HOSTILE.replace('\r', ''),
    sources: [HOSTILE],
    rule: { path: HOSTILE, line: null, quote: HOSTILE },
    alsoAt: [{ path: HOSTILE, side: 'new', startLine: 1, endLine: 1 }],
  });
  expect(liveParts(HOSTILE)).not.toEqual([]);
  expect(liveParts(renderFindingComment(hostile, target(), null))).toEqual([]);
});

test('a long explanation is shortened before the fix is given up', () => {
  const comment = renderFindingComment(
    finding({ body: 'word '.repeat(2000) }),
    target({ maxLength: 2000 }),
    'suggestion',
  );
  expect(comment).toContain('Shortened to fit');
  expect(nodes(comment, 'code')).toMatchObject([{ value: finding().suggestion }]);
});

test('at any limit the comment fits, and its suggestion is whole or absent', () => {
  const sizes = fc.tuple(fc.integer({ min: 20, max: 3000 }), fc.nat(40), fc.integer({ min: 1, max: 60 }));
  fc.assert(
    fc.property(sizes, ([maxLength, paragraphs, lines]) => {
      const suggestion = Array(lines).fill('call(argument);').join('\n');
      const body = '理由 😀 <b>\n\n```js\ncode()\n```\n\n'.repeat(paragraphs);
      const comment = renderFindingComment(finding({ body, suggestion }), target({ maxLength }), 'suggestion');
      expect(comment.length).toBeLessThanOrEqual(maxLength);
      expect(comment.isWellFormed()).toBe(true);
      const fixes = nodes(comment, 'code').filter(({ lang }) => lang === 'suggestion');
      expect(fixes.map(({ value }) => value)).toEqual(comment.includes('call(') ? [suggestion] : []);
      expect(nodes(comment, 'code').filter(({ value }) => value.includes('Shortened'))).toEqual([]);
    }),
    { seed: 1, numRuns: 30 },
  );
});
