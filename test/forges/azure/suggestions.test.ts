import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anchorOf } from '../../../src/forges/azure/threads.ts';
import { replaceCharacters } from '../../support/forges/azure/positions.ts';
import { suggestionsOf } from '../../support/forges/markdown.ts';

function placed(content: string | Uint8Array | null, startLine: number, endLine: number, lines: string[]) {
  const file = { new: { bytes: content === null ? null : Buffer.from(content) } };
  return anchorOf({
    file,
    side: 'new',
    startLine,
    endLine,
    body: ['Fix:', '', '```suggestion', ...lines, '```'].join('\n'),
  });
}

function applied(content: string, startLine: number, endLine: number, lines: string[]) {
  const { start, end, body } = placed(content, startLine, endLine, lines);
  return replaceCharacters(content, start, end, suggestionsOf(body)[0]);
}

test.each([
  ['CRLF', 'a\r\nbb\r\nc\r\n', 2, 2, ['x', 'y'], 'a\r\nx\r\ny\r\nc\r\n'],
  ['a byte-order mark', '\uFEFFab\nc\n', 1, 1, ['x'], '\uFEFFx\nc\n'],
  ['astral characters', '😀😀;\nc\n', 1, 1, ['x'], 'x\nc\n'],
  ['an empty last line', 'a\n\nc\n', 1, 2, ['x'], 'x\nc\n'],
  ['an empty line alone', 'a\n\nc\n', 2, 2, ['x'], 'a\nx\nc\n'],
  ['no final newline', 'a\nb', 2, 2, ['x'], 'a\nx'],
  ['a deletion', 'a\nb\nc\n', 2, 2, [], 'a\nc\n'],
  ['a deletion of the first line', 'a\nb\n', 1, 1, [], 'b\n'],
  ['a deletion of the only line', 'a', 1, 1, [], ''],
])('a suggestion replaces whole lines with %s', (_name, content, from, to, lines, expected) => {
  expect(applied(content, from, to, lines)).toBe(expected);
});

test('any suggestion replaces exactly its lines', () => {
  const line = fc.string({ unit: fc.constantFrom('a', ' ', '\t', 'é', '語', '😀', '\u0301'), maxLength: 4 });
  const ending = fc.constantFrom('\n', '\r\n');
  const mark = fc.constantFrom('', '\uFEFF');
  fc.assert(
    fc.property(
      fc.array(line, { minLength: 1 }),
      fc.array(line),
      fc.nat(),
      fc.nat(),
      ending,
      mark,
      (lines, fresh, a, b, eol, bom) => {
        const [from, to] = [a % lines.length, b % lines.length].sort((x, y) => x - y);
        const file = (rows: string[]) => bom + rows.map((row) => row + eol).join('');
        expect(applied(file(lines), from + 1, to + 1, fresh)).toBe(
          file(lines.toSpliced(from, to - from + 1, ...fresh)),
        );
      },
    ),
    { seed: 6, numRuns: 200 },
  );
});

test.each([
  ['Shift_JIS', Uint8Array.of(0x93, 0xfa, 0x96, 0x7b, 0x0a, 0x61, 0x0a)],
  ['a lone carriage return', 'a\rb\nc\n'],
  ['no content at hand', null],
])('with %s the fix is shown as plain code, which cannot be applied wrongly', (_name, content) => {
  expect(placed(content, 2, 2, ['x'])).toMatchObject({ end: { line: 2 }, body: 'Fix:\n\n```\nx\n```' });
});

test('a line past the end has no place', () => {
  expect(placed('a\n', 2, 2, ['x'])).toBeNull();
});
