import { expect, test } from 'vitest';
import { outlineOf } from '../../src/syntax/outline.ts';
import { OutlineThread } from '../../src/syntax/outline-thread.ts';

const source = (name: string) => `// Adds.\nexport function ${name}(a) {\n  return sum(a, 1);\n}\n`;

test('a thread gives the outline of the very text that is asked for, expected or not', async () => {
  const thread = new OutlineThread();
  thread.expect('a.js', source('expected'));
  const files = [
    ['a.js', source('other')],
    ['a.js', source('expected')],
    ['a.js', source('other')],
    ['a.txt', 'Prose'],
  ];
  const outlines = await Promise.all(files.map(([path, text]) => thread.outlineOf(path, text)));
  await thread.close();
  expect(outlines.map((outline) => outline?.definitions[0].names[0])).toEqual([
    'other',
    'expected',
    'other',
    undefined,
  ]);
  expect(outlines[1]).toEqual(await outlineOf('a.js', source('expected')));
});

test('what a thread leaves undone, or is asked once it has ended, is outlined without it', async () => {
  const thread = new OutlineThread();
  const waiting = thread.outlineOf('a.js', source('waiting'));
  await thread.close();
  expect((await waiting).definitions[0].names).toEqual(['waiting']);
  expect((await thread.outlineOf('a.js', source('late'))).definitions[0].names).toEqual(['late']);
});
