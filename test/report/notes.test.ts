import { expect, test } from 'vitest';
import { formatReport } from '../../src/report/format-report.ts';
import { renderSummary } from '../../src/report/summary-comment.ts';
import { dropped, finding, HOSTILE, liveParts, nodes, report, target } from './samples.ts';

const note = (title: string, fields = {}) =>
  dropped('below-severity', { id: title, title, severity: 'info', confidence: 90, ...fields });
const many = (count: number) => Array.from({ length: count }, (_, index) => note(`Point ${index}`));
const heading = (fields, language = 'en') => renderSummary(report(fields), target({ language }), null).split('\n')[0];
const PLAIN = { colour: false, columns: 60 };

const NOTES = [
  note('The count has no test', { path: 'src/sum.js', startLine: 140, endLine: 140, suggestion: null }),
  note('The name hides the unit', {
    startLine: 30,
    endLine: 30,
    suggestion: '  const cents = 0;',
    rule: { path: 'REVIEW.md', line: 3, quote: 'Name units.' },
    alsoAt: [{ path: 'src/sum.js', side: 'new', startLine: 7, endLine: 7 }],
  }),
  note('The comment that explained the rounding is gone, and nothing else says why', { side: 'old' }),
];

test('notes are one folded part, by file and line, with a short fix, the rule and other places', () => {
  expect(renderSummary(report({ dropped: NOTES }), target(), null)).toContain(`\
<details>
<summary>Notes (3)</summary>

Worth an edit, but no reason to hold the merge.

\`src/cart.js\`

- [Lines 12–13](https://forge.test/base/src/cart.js#L12) (removed): ${NOTES[2].title}
- [Line 30](https://forge.test/head/src/cart.js#L30): The name hides the unit → \`const cents = 0;\` · [\`REVIEW.md:3\`](https://forge.test/rules/REVIEW.md#L3) · also at [\`src/sum.js:7\`](https://forge.test/head/src/sum.js#L7)

\`src/sum.js\`

- [Line 140](https://forge.test/head/src/sum.js#L140): The count has no test

</details>`);
});

test('where nothing can be folded, and in Markdown, they are a plain list', async () => {
  const markdown = await formatReport(report({ dropped: NOTES }), 'markdown', PLAIN);
  for (const text of [markdown, renderSummary(report({ dropped: NOTES }), target({ html: false }), null)]) {
    expect([nodes(text, 'html'), nodes(text, 'listItem').length]).toEqual([[], 3]);
  }
  expect(markdown).toContain('**Notes (3)**');
});

test.each([
  [{}, 'en', 'No open findings · 3 notes'],
  [{}, 'ja', '未解決の指摘はありません · メモ3件'],
  [{}, 'ru', 'Открытых замечаний нет · 3 заметки'],
  [{ findings: [finding()] }, 'en', '1 finding · 3 notes'],
  [{ outcome: 'partial' }, 'en', 'Review incomplete · 3 notes'],
  [{ dropped: [NOTES[0], dropped('below-severity')] }, 'en', 'No comments, but see the findings held back · 1 note'],
])('the heading counts notes apart: %j in %s', (fields, language, expected) => {
  expect(heading({ dropped: NOTES, ...fields }, language)).toBe(`## Secondlook: ${expected}`);
});

test('a near miss of severity info is not listed', () => {
  const summary = renderSummary(report({ dropped: [dropped('low-confidence', { severity: 'info' })] }), target(), null);
  expect(summary).not.toContain('<details>');
});

test('a summary that is too long gives up notes before a finding, and says how many', () => {
  const summary = renderSummary(
    report({ findings: [finding()], dropped: many(50) }),
    target({ maxLength: 2500 }),
    null,
  );
  const shown = summary.match(/Point \d+/g).length;
  expect(summary.length).toBeLessThanOrEqual(2500);
  expect(summary).toContain(`${50 - shown} notes did not fit here`);
  expect(summary).toContain(finding().body);
});

test('nothing in a note can mention anyone or leave the fold', () => {
  const line = HOSTILE.replace(/\s/g, ' ').slice(0, 90);
  const hostile = note(HOSTILE, { path: HOSTILE, endLine: 12, suggestion: line });
  expect(liveParts(renderSummary(report({ dropped: [hostile] }), target(), null))).toEqual([]);
});

test('the terminal gives each a line, and stops at forty', async () => {
  expect(await formatReport(report({ dropped: NOTES }), 'terminal', PLAIN)).toContain(`\
Notes (3)
  src/cart.js
    12-13  The comment that explained the rounding is gone,
           and nothing else says why (removed)
       30  The name hides the unit
  src/sum.js
      140  The count has no test

■ No open findings · 3 notes
`);
  const long = await formatReport(report({ dropped: many(45) }), 'terminal', PLAIN);
  expect(long.match(/Point \d+/g)).toHaveLength(40);
  expect(long).toContain('and 5 more');
});

test.each(['sarif', 'codequality'] as const)('%s holds no note', async (format) => {
  expect(await formatReport(report({ dropped: NOTES }), format, PLAIN)).toBe(
    await formatReport(report(), format, PLAIN),
  );
});
