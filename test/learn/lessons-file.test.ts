import { expect, test } from 'vitest';
import { pathMatcher } from '../../src/config/globs.ts';
import { parseLessons } from '../../src/context/rules/lessons.ts';
import { linksTo, readDismissalKeys, textToExtend, withLessons } from '../../src/learn/lessons-file.ts';
import { lessonPaths } from '../../src/learn/new-lessons.ts';

const URL = 'https://git.example.test/shop/pulls/7#c2';
const lesson = (paths = ['src/api/**'], url = URL) => ({ text: 'New.', paths, dismissals: [{ number: 7, url }] });
const MEMORY = { learnt: new Set(['aaaaaaaa']), passed: new Set(['bbbbbbbb', 'cccccccc']) };
const ENDING = '<!-- secondlook-learnt: aaaaaaaa -->\n<!-- secondlook-passed: bbbbbbbb cccccccc -->\n';
const EDITED = `# Ours

<!-- Ask the API team first. -->

## The API: \`src/api/**\`

* Reworded,
  over two lines.  

A remark.

## All files

1. Logs stay in English.
`;

test('starts a file that the reader understands', async () => {
  const text = await withLessons('', [lesson(), lesson(['**'], 'https://example.test/My Shop (EU)/7')], MEMORY);
  expect(await parseLessons(text)).toMatchObject([
    { text: 'New.', paths: ['src/api/**'], threads: [URL] },
    { text: 'New.', paths: ['**'], threads: ['https://example.test/My%20Shop%20%28EU%29/7'] },
  ]);
  expect(readDismissalKeys(text)).toEqual(MEMORY);
});

test.each([
  ['as it is', (text) => text],
  ['with CRLF and a byte-order mark', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
])("adds to people's file, %s, in its own style", async (_, saved) => {
  const added = EDITED.replace('lines.  \n', `$&* New.\n  [#7](${URL})\n`);
  const expected = `${added}2. New.\n   [#7](${URL})\n\n## \`/a.js\`, \`lib/**\`\n\n- New.\n  [#7](${URL})\n\n${ENDING}`;
  const lessons = [lesson(), lesson(['**']), lesson(['/a.js', 'lib/**'])];
  for (const before of [EDITED, EDITED.trimEnd(), `${EDITED}\n<!-- secondlook-learnt: aaaaaaaa -->\n`]) {
    expect(await withLessons(saved(before), lessons, MEMORY)).toBe(saved(expected));
  }
});

test.each([
  ['##\u00a0`src/api/**`\n\n•\u00a0Old.\n', ''],
  ['## `src/api/**`\n\n\t- Old.\n', '\t'],
])('adds to the list in %j and leaves it as typed', async (before, indent) => {
  expect(await withLessons(before, [lesson()], MEMORY)).toBe(
    `${before}${indent}- New.\n${indent}  [#7](${URL})\n\n${ENDING}`,
  );
});

test.each(['```\n', '<!-- old\n'])('refuses to add behind an open %j', async (opening) => {
  await expect(withLessons(`${EDITED}\n${opening}`, [lesson(['lib/**'])], MEMORY)).rejects.toThrow(/left open/);
});

test('knows a thread by its whole link', () => {
  expect(linksTo(`<!-- - Old. [#7](${URL}) -->`, { url: URL })).toBe(true);
  expect(linksTo(`- Ours, see ${URL}.`, { url: URL })).toBe(true);
  expect(linksTo(`- Other. [#7](${URL}1)`, { url: URL })).toBe(false);
});

test.each([
  [['./src/api/**', 'docs/**'], ['src/api/a.js'], ['src/api/**']],
  [['src/api/**'], ['src/api/a.js', 'b.js'], ['/b.js', 'src/api/**']],
  [['**', '*.js', '**/*', '/*', '/', '.', '{src,lib}/**'], ['src/a.js'], ['src/a.js']],
  [['*.{js,ts}'], ['src/a.js', 'lib/b.ts'], ['*.{js,ts}']],
  [['**', 'src/**'], ['src/a.js', 'lib/b.ts'], ['**']],
  [['!docs/**', 'src/{a.js,`\n## x}', 'src/*a*.*j*s*'], ['src/a.js'], ['src/a.js']],
])('the globs %j for %j become %j', (proposed, files, expected) => {
  expect(lessonPaths(proposed, files)).toEqual(expected);
});

test.each(['app/(shop)/[id]/page.tsx', 'a,b/`c`{d}.js', '!x/資料 😀.js', 'c++/a\\b\n.cc', '(1).js', ' a/b '])(
  'a lesson for the file %j applies to it when read back',
  async (file) => {
    const [read] = await parseLessons(await withLessons('', [lesson(lessonPaths([], [file]))], MEMORY));
    expect([file, `other/${file}`].map(pathMatcher(read.paths))).toEqual([true, false]);
  },
);

test.each([
  ['no copy yet', '', '- A.\n', { text: '- A.\n', isBehind: false }],
  ['a copy that was taken', '- A.\n', '- A.\r\n- B.\r\n', { text: '- A.\r\n- B.\r\n', isBehind: false }],
  ['a copy that is ahead', '- A.\n- B.\n', '- A.\n', { text: '- A.\n- B.\n', isBehind: false }],
  ['a copy that has parted', '- A.\n- B.\n', '- A.\n- C.\n', { text: '- A.\n- B.\n', isBehind: true }],
  [
    'a lesson deleted from it',
    '<!-- secondlook-learnt: 0a -->\n',
    '- A.\n',
    { text: '<!-- secondlook-learnt: 0a -->\n', isBehind: true },
  ],
])('with %s, nothing that people wrote is lost', (_, copy, inForce, expected) => {
  expect(textToExtend(copy, inForce)).toEqual(expected);
});
