import { expect, test } from 'vitest';
import { flushFences } from '../../../src/forges/bitbucket/threads.ts';
import { sanitiseMarkdown } from '../../../src/report/sanitise.ts';

const BLOCK = '```js\nif (a) {\n\n  b();\n}\n```';
const nested = (first: string, rest: string) => first + BLOCK.replaceAll('\n', `\n${rest}`);

test.each([
  ['a numbered item', `1. Try\n${nested('   ', '   ')}\n2. Then`],
  ['the start of an item', nested('- ', '  ')],
  ['a quotation', nested('> ', '> ')],
  ['an item in a quotation', nested('> - ', '>   ')],
])('a code block in %s moves to the margin, whole', (_, text) => {
  expect(flushFences(sanitiseMarkdown(text))).toContain(`\n${BLOCK}\n`);
});

test.each([
  ['a fence shown in code', '````diff\n ```js\n- ```\n+ > ```\n````\n\nAfter'],
  ['a code span', '- ``` `` ``` opens nothing\n  and this stays'],
])('%s is left alone', (_, text) => {
  expect(flushFences(text)).toBe(text);
});
