import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { fixFindings } from '../../src/cli/fix.ts';
import { finding, report } from '../report/samples.ts';
import { TestRepository } from '../support/repository.ts';
import { scratchFolder, testScope } from '../support/scratch.ts';

const repository = new TestRepository();
const FINDINGS = ['a', 'b', 'c'].map((quote, index) =>
  finding({ path: 'src/f.txt', startLine: index + 1, endLine: index + 1, quote, suggestion: quote.toUpperCase() }),
);

/** `typed` is null when the input is no terminal. */
async function run(
  typed: string | null,
  { findings = FINDINGS, dropped = [], directory = join(repository.path, 'src') } = {},
) {
  repository.write({ 'src/f.txt': 'a\nb\nc\n' });
  const input = Object.assign(new PassThrough().end(typed ?? ''), { isTTY: typed !== null });
  const output = new PassThrough({ encoding: 'utf8' });
  await fixFindings(report({ findings, dropped }), directory, testScope(), { encodings: [] }, { input, output });
  return { shown: output.read(), file: readFileSync(join(repository.path, 'src/f.txt'), 'utf8').replaceAll('\n', '') };
}

test('away from a terminal every suggestion is applied, from any folder of the repository', async () => {
  const { shown, file } = await run(null);
  expect(file).toBe('ABC');
  expect(shown).toContain('Applied 3 of 3 suggestions.');
  expect(shown).not.toContain('Apply this fix?');
});

test.each([
  ['y\nn\nYES\n', 'AbC', 3],
  ['\na\n', 'aBC', 2],
  ['ｙ\nq\n', 'Abc', 2],
  ['what\ny\n', 'Abc', 3],
])('at a terminal, typing %j gives %s', async (typed, expected, questions) => {
  const { shown, file } = await run(typed);
  expect(file).toBe(expected);
  expect(shown.match(/Apply this fix\?/g)).toHaveLength(questions);
  expect(shown).toContain('- │ a\n');
});

test('Ctrl-C at a question stops there and still says what was applied', async () => {
  repository.write({ 'src/f.txt': 'a\nb\nc\n' });
  const interruption = new AbortController();
  const input = Object.assign(new PassThrough(), { isTTY: true });
  let shown = '';
  const output = new PassThrough().on('data', (text) => {
    shown += text;
    if (shown.split('Apply this fix?').length === 3) interruption.abort(new Error('Stopped'));
  });
  input.write('y\n');
  const scope = testScope({ signal: interruption.signal });
  const fixing = fixFindings(
    report({ findings: FINDINGS }),
    repository.path,
    scope,
    { encodings: [] },
    { input, output },
  );
  await expect(fixing).rejects.toThrow('Stopped');
  expect(shown).toContain('Applied 1 of 3 suggestions.');
  expect(readFileSync(join(repository.path, 'src/f.txt'), 'utf8')).toBe('A\nb\nc\n');
});

test('a suggestion that is not applied is named with the cause', async () => {
  const { shown } = await run(null, { findings: [{ ...FINDINGS[0], quote: 'old' }] });
  expect(shown).toContain('Left src/f.txt:1 as it is: the lines differ from those that were reviewed.');
});

test('findings on removed lines or with no suggestion change nothing', async () => {
  const findings = [
    { ...FINDINGS[0], side: 'old' },
    { ...FINDINGS[1], suggestion: null },
  ];
  expect(await run(null, { findings })).toEqual({ shown: 'There are no suggestions to apply.\n', file: 'abc' });
});

test("a note's suggestion is left out, with the way to have it", async () => {
  const dropped = [{ ...FINDINGS[1], severity: 'info', reason: 'below-severity', detail: null }];
  const { shown, file } = await run(null, { findings: [FINDINGS[0]], dropped });
  expect(file).toBe('Abc');
  expect(shown).toContain('Left out the suggestions of 1 note. Add `--min-severity info`');
});

test('outside a repository it asks for one', async () => {
  await expect(run(null, { directory: scratchFolder() })).rejects.toThrow('--fix needs a work tree');
});
