import fc from 'fast-check';
import { expect, test } from 'vitest';
import { usableSuggestion } from '../../src/review/suggestion.ts';
import { PLACEHOLDER_EXAMPLE } from '../../src/secrets/placeholder.ts';
import { viewOf } from './views.ts';

const source = 'function f(a, b) {\n  log(a);\n  if (a) {\n    return a - b;\n  }\n  return b;\n}\n';
const view = viewOf('', source);
const tryOn = (file, suggestion: string, startLine = 4, endLine = startLine, quote?: string) =>
  usableSuggestion(
    { startLine, endLine, suggestion, quote: quote ?? file.newLines.slice(startLine - 1, endLine).join('\n') },
    file,
  );

test.each([
  ['as it is', '    return a + b;'],
  ['without its indentation', 'return a + b;'],
  ['with tabs in a file of spaces', '\t\treturn a + b;'],
  ['in a fence, with CRLF', '```js\r\n    return a + b;\r\n```'],
  ['with its neighbours', '  log(a);\n  if (a) {\n    return a + b;\n  }'],
])('a fix written %s replaces exactly its line', async (_, suggestion) => {
  expect(await tryOn(view, suggestion)).toBe('    return a + b;');
});

test('a fix for part of a line keeps the rest of it', async () => {
  expect(await tryOn(view, 'a + b', 4, 4, 'a - b')).toBe('    return a + b;');
});

test.each(['if (b) {\n  return a;\n}', 'if (b) {\n    return a;\n  }'])(
  'the block %j is indented as the file is',
  async (block) => {
    expect(await tryOn(view, block, 3, 5)).toBe('  if (b) {\n    return a;\n  }');
  },
);

test('spaces become tabs in a file of tabs', async () => {
  expect(await tryOn(viewOf('', source.replaceAll('  ', '\t')), '        return a + b;')).toBe('\t\treturn a + b;');
});

test.each([
  ['changes nothing', 'return a - b;'],
  ['is empty', ' \n'],
  ['adds a syntax error', '    return (a + b;'],
  ['leaves code out', '    // ... existing code\n    return a + b;'],
  ['holds a masked value', `    return '${PLACEHOLDER_EXAMPLE}';`],
  ['only repeats a neighbour', '  if (a) {'],
])('a suggestion that %s is dropped', async (_, suggestion) => {
  expect(await tryOn(view, suggestion)).toBeNull();
});

test.each([
  ['a.kt', 'fun a() {\n  go(1)\n}\n'],
  ['a.swift', 'func a() {\n  go(1)\n}\n'],
  ['a.dart', 'void a() {\n  go(1);\n}\n'],
  ['a.scala', 'def a() = {\n  go(1)\n}\n'],
  ['a.pl', 'sub a {\n  go(1);\n}\n'],
  ['bin/run', '#!/bin/sh\n  a=$(go 1)\n'],
  ['a.vue', '<script>\n  go(1);\n</script>\n'],
])('a suggestion for %s is kept only if it parses', async (path, text) => {
  const fix = text.split('\n')[1].replace('1', '2');
  expect(await tryOn(viewOf('', text, path), fix, 2)).toBe(fix);
  expect(await tryOn(viewOf('', text, path), fix.replace(')', ''), 2)).toBeNull();
});

test.each([
  ['a.yml', 'server:\n  port: 80\n', 'server:\n  port: 81', '  port: 81'],
  ['a.py', 'def f(a):\n    return a - 1\n', 'def f(a):\n    return a + 1', '    return a + 1'],
])('a copied neighbour at the margin of %s is not indented and doubled', async (path, text, suggestion, fix) => {
  expect(await tryOn(viewOf('', text, path), suggestion, 2)).toBe(fix);
});

test.each([
  ['a.json', '{\n  "a": 1,\n  "b": 2\n}\n', '  "a": 2', '  "a": 2,'],
  ['a.yml', 'a:\n  b: 1\n  c: 2\n', '  b: x: y', '  b: "x: y"'],
])('a suggestion that breaks %s is dropped', async (path, text, broken, sound) => {
  expect(await tryOn(viewOf('', text, path), broken, 2)).toBeNull();
  expect(await tryOn(viewOf('', text, path), sound, 2)).toBe(sound);
});

test.each(['+  log(b);', '2 +  log(b);', '-  log(a);\n+  log(b);'])(
  'the signs and numbers of a diff in %j never reach the file',
  async (suggestion) => {
    expect(await tryOn(view, suggestion, 2)).toBeNull();
  },
);

test('a fix of several lines must keep what its quote left out of the first and the last', async () => {
  const call = viewOf('', 'total = add(a,\n  b) * 2;\n');
  expect(await tryOn(call, 'add(b,\n  a)', 1, 2, 'add(a,\n  b)')).toBeNull();
  expect(await tryOn(call, 'total = add(b,\n  a) * 2;', 1, 2, 'add(a,\n  b)')).toBe('total = add(b,\n  a) * 2;');
});

test('a fix that reaches past its quote, and so would run a neighbour twice, is dropped', async () => {
  const steps = viewOf('', 'open(a);\ncharge(a);\nclose(a);\n');
  expect(await tryOn(steps, 'open(b);\ncharge(a);\nclose(b);', 1)).toBeNull();
  expect(await tryOn(steps, 'close(a);\ncharge(a);', 2)).toBeNull();
  expect(await tryOn(steps, 'check(a);\ncharge(a);', 2)).toBe('check(a);\ncharge(a);');
});

test('a spread is not taken for left-out code', async () => {
  expect(await tryOn(view, '    return { ...a, ...b };')).toBe('    return { ...a, ...b };');
});

test('nothing is offered where a forge would corrupt the file', async () => {
  expect(await tryOn({ ...view, encoding: 'windows-1251' }, '    return a + b;')).toBeNull();
  expect(await tryOn({ ...view, isLossy: true }, '    return a + b;')).toBeNull();
  const marked = viewOf('', `\uFEFF${source}`);
  expect(await tryOn(marked, 'function f(a, b = 0) {', 1)).toBeNull();
  expect(await tryOn(marked, '    return a + b;')).toBe('    return a + b;');
});

test('however many neighbours a fix repeats, applying it gives the intended file', async () => {
  const lines = Array.from({ length: 12 }, (_, index) => `  step ${index}`);
  const file = viewOf('', `${lines.join('\n')}\n`, 'steps.txt');
  await fc.assert(
    fc.asyncProperty(fc.nat(9), fc.nat(2), fc.nat(3), fc.nat(3), fc.nat(2), async (at, more, above, below, grown) => {
      const fix = Array.from({ length: grown + 1 }, (_, index) => `  fixed ${index}`);
      const end = at + more + 1;
      const written = [...lines.slice(Math.max(0, at - above), at), ...fix, ...lines.slice(end, end + below)];
      expect(await tryOn(file, written.join('\n'), at + 1, end)).toBe(fix.join('\n'));
    }),
    { seed: 1, numRuns: 200 },
  );
});
