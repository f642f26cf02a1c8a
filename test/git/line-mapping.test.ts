import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type ChangedFile, linePosition } from '../../src/core/change.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';
import { openLocal } from './support.ts';

const line = fc.constantFrom(
  'a',
  'b',
  'c',
  'd',
  'e',
  '',
  ' ',
  '-- x',
  '++ y',
  '@@ -1 +1 @@',
  '\\ z',
  'diff --git a/0 b/0',
  'é\u2028',
);
const edit = fc.record({ at: fc.nat(60), remove: fc.nat(3), insert: fc.array(line, { maxLength: 3 }) });
const history = fc.record({
  start: fc.array(line, { maxLength: 60, size: 'max' }),
  steps: fc.array(fc.array(edit, { maxLength: 4 }), { minLength: 3, maxLength: 3 }),
  ending: fc.constantFrom('\n', '\r\n'),
});

// Each sample is a file of its own, so that one repository checks them all.
const samples = fc.sample(history, { seed: 8, numRuns: 150 }).map(({ start, steps, ending }) => {
  const versions = [start];
  for (const edits of steps) {
    versions.push(
      edits.reduce((lines, { at, remove, insert }) => lines.toSpliced(at, remove, ...insert), versions.at(-1)),
    );
  }
  return { versions, ending };
});
const filesAt = (step: number) =>
  Object.fromEntries(
    samples.map(({ versions, ending }, index) => [index, versions[step].map((text) => text + ending).join('')]),
  );
const repository = repositoryWithChange(filesAt(0), filesAt(1));
repository.commit(filesAt(2));
repository.commit(filesAt(3));

function expectTrueMapping(files: readonly ChangedFile[]) {
  const changed = samples.flatMap(({ versions }, index) =>
    isDeepStrictEqual(versions[0], versions[3]) ? [] : [String(index)],
  );
  expect(files.map(({ path }) => path)).toEqual(expect.arrayContaining(changed));
  for (const file of files) {
    const [before, , , after] = samples[Number(file.path)].versions;
    for (const { text, oldLine, newLine } of file.hunks.flatMap((hunk) => hunk.lines)) {
      expect([oldLine ? before[oldLine - 1] : text, newLine ? after[newLine - 1] : text]).toEqual([text, text]);
    }
    const kept = (lines: string[], side) =>
      lines.map((_, index) => linePosition(file, side, index + 1)).filter(({ kind }) => kind === 'context');
    const pairs = kept(after, 'new');
    expect(kept(before, 'old')).toEqual(pairs);
    expect(pairs.map(({ oldLine }) => before[oldLine - 1])).toEqual(pairs.map(({ newLine }) => after[newLine - 1]));
  }
}

test('every line maps to its twin on the other side, and hunks are cut where git cuts them', async () => {
  const { files } = (await openLocal(repository.path)).change;
  expectTrueMapping(files);
  const range = (start: number, count: number) => (count === 1 ? start : `${start},${count}`);
  const headers = files.flatMap(({ hunks }) =>
    hunks.map((hunk) => `@@ -${range(hunk.oldStart, hunk.oldCount)} +${range(hunk.newStart, hunk.newCount)} @@`),
  );
  expect(headers).toEqual(repository.git('diff', 'main').match(/^@@ .*? @@/gm));
});

test('so does every line of a series of mails, squashed without the files', async () => {
  const bytes = Buffer.from(repository.git('format-patch', '--stdout', 'main'));
  expectTrueMapping((await openLocal(scratchFolder(), { kind: 'patch', bytes })).change.files);
});
