import { structuredPatch } from 'diff';
import { describe, expect, test } from 'vitest';
import { splitLines } from '../../src/core/text.ts';
import { checkpointAfter, patchDigest, unreviewed } from '../../src/pull-request/markers/checkpoint.ts';
import { place } from '../../src/pull-request/placement.ts';
import { isApplied } from '../../src/pull-request/threads/applied-suggestion.ts';
import { isEvidence } from '../../src/pull-request/threads/judge.ts';
import { weighChanges } from '../../src/pull-request/threads/relevance.ts';
import { relocate } from '../../src/pull-request/threads/relocate.ts';
import { testSettings } from '../support/scratch.ts';
import { AT, aFinding } from './conversations.ts';
import { filler, lines } from './scene.ts';

const KINDS = { '+': 'added', '-': 'removed', ' ': 'context' };

function viewOf(before: string, after: string, path = 'share.js') {
  const hunks = structuredPatch(path, path, before, after, '', '', { context: 3 }).hunks.map((hunk) => {
    let [oldLine, newLine] = [hunk.oldStart, hunk.newStart];
    return {
      ...{ oldStart: oldLine, oldCount: hunk.oldLines, newStart: newLine, newCount: hunk.newLines },
      lines: hunk.lines.map((line) => ({
        kind: KINDS[line[0]],
        text: line.slice(1),
        oldLine: line[0] === '+' ? null : oldLine++,
        newLine: line[0] === '-' ? null : newLine++,
      })),
    };
  });
  const [old, today] = [before, after].map((text) => ({ bytes: Buffer.from(text) }));
  const file = { path, oldPath: path, status: 'modified', kind: 'text', old, new: today, hunks };
  return { file, oldLines: splitLines(before), newLines: splitLines(after) };
}

const changesOf = (...views) => ({ views, isExact: true });

describe('placement', () => {
  const settings = testSettings();
  const before = lines(filler('n', 30));
  const edited = before.replace('n4 = 4', 'n4 = 0').replace('n19 = 19', 'n19 = 0');
  const able = { ranges: true, linesOutsideHunks: true, suggestionFence: (count) => `suggestion:-${count - 1}+0` };
  const placed = (fields, capabilities = {}, bytes = Buffer.from(edited), encodings = []) => {
    const file = { ...viewOf(before, edited).file, new: { bytes } };
    const found = place(
      aFinding({ suggestion: 'x', ...fields }),
      [file],
      { ...able, ...capabilities },
      { ...settings, encodings },
    );
    return found && [found.startLine, found.endLine, found.fence];
  };
  const range = (startLine: number, endLine = startLine) => ({ startLine, endLine });

  test('a range across hunks is narrowed to one, and loses its one-click suggestion', () => {
    expect(placed(range(5, 20))).toEqual([5, 20, 'suggestion:-15+0']);
    expect(placed(range(5, 20), { linesOutsideHunks: false })).toEqual([17, 20, null]);
  });

  test('a line outside the hunks, or a path outside the diff, has no place', () => {
    expect(placed(range(12), { linesOutsideHunks: false })).toBeNull();
    expect(placed({ path: 'other.js' })).toBeNull();
  });

  test('no one-click suggestion on removed lines, nor over several where the forge anchors one', () => {
    expect(placed({ ...range(5), side: 'old' })).toEqual([5, 5, null]);
    expect(placed(range(4, 5), { ranges: false })).toEqual([4, 5, null]);
    expect(placed(range(5), { ranges: false })).toEqual([5, 5, 'suggestion:-0+0']);
  });

  test('no one-click suggestion that would corrupt line endings, an encoding or a byte-order mark', () => {
    const crlf = Buffer.from(edited.replaceAll('\n', '\r\n'));
    const fences = [
      placed(range(5), {}, crlf),
      placed(range(4, 5), {}, crlf),
      placed({ ...range(5), suggestion: 'x\ny' }, {}, crlf),
      placed(range(5), {}, Buffer.from(`${edited}é`, 'latin1')),
      placed(range(5), {}, Buffer.from(edited), [{ paths: ['*.js'], encoding: 'shift_jis' }]),
      placed(range(1), {}, Buffer.from(`\uFEFF${edited}`)),
    ].map(([, , fence]) => fence);
    expect(fences).toEqual(['suggestion:-0+0', null, null, null, null, null]);
  });
});

const BUG = aFinding().quote;
const SHARE = lines(
  'function share(amount, count) {',
  BUG,
  '}',
  filler('n'),
  'function other(amount, count) {',
  BUG,
  '}',
);

describe('evidence', () => {
  const changes = changesOf(viewOf(SHARE, SHARE.replace(BUG, `  if (!count) {\n    return 0;\n  }\n${BUG}`)));
  test.each([
    ['if (!count) {', true],
    ['3 +    return 0;', true],
    [`  }\n${BUG}`, false],
    ['count', false],
    ['if (count === 0) return 0;', false],
    ['', false],
  ])('%j: %s', (quotation, expected) => expect(isEvidence(quotation, changes)).toBe(expected));
});

describe('which changes bear on a finding', () => {
  const body = lines(
    'def share(amount, count):',
    filler('n').map((line) => `    ${line}`),
    '    return divide(amount, count, MAX_PARTS)',
    '',
    '',
    '',
    'def other():',
    '    return 1',
  );
  const finding = aFinding({ startLine: 14, endLine: 14, quote: splitLines(body)[13], body: 'See limits.toml.' });
  const own = (from: string, to: string) => viewOf(body, body.replace(from, to));
  const elsewhere = (before: string, after: string, path = 'b.js') => viewOf(lines(before), lines(after), path);
  test.each([
    ['a guard far above, in the same function', own('count):', 'count):\n    assert count'), 'own'],
    ['another function of the file', own('return 1', 'return 2'), 'none'],
    [
      'the body of a function that it calls',
      elsewhere('function divide(a, b) {\n  return a;\n}', 'function divide(a, b) {\n  return b;\n}'),
      'related',
    ],
    ['a constant that it uses', elsewhere('MAX_PARTS = 0', 'MAX_PARTS = 1'), 'related'],
    ['a file that it names', elsewhere('a = 1', 'a = 2', 'etc/limits.toml'), 'related'],
    ['code that only shares common words', elsewhere('x', 'return amount + count;'), 'none'],
  ])('%s', (_, view, relevance) => {
    expect(weighChanges(finding, splitLines(body), changesOf(view))[0].relevance).toBe(relevance);
  });
});

test('an edited finding is not mistaken for its twin further down', async () => {
  const view = viewOf(SHARE, `// Shifted.\n${SHARE.replace(BUG, '  return amount / (count || 0);')}`);
  const session = { commits: AT, change: { files: [view.file] }, context: { view: async () => view } };
  const where = async (startLine: number) => {
    const finding = aFinding({ startLine, endLine: startLine });
    const { location, edited } = await relocate(session, finding, { location: finding }, changesOf(view));
    return [location.startLine, edited];
  };
  expect([await where(2), await where(17)]).toEqual([
    [3, true],
    [18, false],
  ]);
});

test.each([
  ['replaces the lines', '  return 0;', SHARE.replace(BUG, '  return 0;'), true],
  ['deletes them', '', SHARE.replace(`${BUG}\n`, ''), true],
  ['keeps them and adds one', `  check();\n${BUG}`, SHARE.replace(BUG, `  check();\n${BUG}`), true],
  ['was changed on the way', '  return 0;', SHARE.replace(BUG, '  return 1;'), false],
  ['was put somewhere else', '  return 0;', `${SHARE}  return 0;\n`, false],
  ['would delete, but the lines were edited', '', SHARE.replace(BUG, '  return 1;'), false],
])('a suggestion that %s', (_, suggestion, after, expected) => {
  const finding = aFinding({ suggestion });
  expect(isApplied({ finding, seen: { location: finding } }, changesOf(viewOf(SHARE, after)))).toBe(expected);
});

describe('the checkpoint', () => {
  const patch = (path: string, above = '') =>
    viewOf(above + SHARE, above + SHARE.replace('n5 = 5', 'n5 = 0'), path).file;
  const failed = (...paths: string[]) => paths.map((path) => ({ path, status: 'failed' }));

  test('a digest holds on another base, and not for the same line put elsewhere', () => {
    expect(patchDigest(patch('a', '// Upstream.\n'))).toBe(patchDigest(patch('a')));
    const added = (above: string) => patchDigest(viewOf(SHARE, SHARE.replace(above, `check();\n${above}`)).file);
    expect(added('export const n1 ')).not.toBe(added('export const n8 '));
  });

  test('a file that failed is retried whole, also under a new name', () => {
    const checkpoint = checkpointAfter(AT, [patch('a'), patch('b')], failed('b'));
    const files = [patch('a'), patch('c')];
    expect(unreviewed(files, checkpoint, [{ ...patch('c'), oldPath: 'b', hunks: [] }])).toEqual([files[1]]);
  });

  test('failed files that are too many to list are still retried', () => {
    const files = Array.from({ length: 250 }, (_, index) => patch(`${index}`));
    const checkpoint = checkpointAfter(AT, files, failed(...files.slice(1).map(({ path }) => path)));
    expect(unreviewed(files, checkpoint, [])).toEqual(files.slice(1));
  });

  test('it stays where it was when the review of a file that was taken back fails', () => {
    expect(checkpointAfter(AT, [patch('a')], failed('gone'))).toBeNull();
  });
});
