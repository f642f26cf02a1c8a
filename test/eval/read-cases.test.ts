import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { readCases } from '../../src/eval/cases.ts';
import { fileWith } from './harness.ts';

const good = { id: 'a', repository: 'shop', base: 'main', head: 'next' };

test('commit ids that look like numbers stay as typed, in a file saved on Windows', async () => {
  const file = fileWith(
    'c.yml',
    '\uFEFF- id: 7\r\n  repository: shop\r\n  base: 0123456\r\n  head: 12e4567\r\n  defects:\r\n',
  );
  expect(await readCases(file, [], '/')).toMatchObject([
    { id: '7', repository: join(dirname(file), 'shop'), base: '0123456', head: '12e4567', defects: [] },
  ]);
});

test('a benchmark case loads, and owner/name is on GitHub unless a folder has the name of the owner', async () => {
  const findings = [{ path: 'a.rs', line: 4, label: 'fp', severity: 'medium', category: 'testing', gist: 'Races.' }];
  const labelled = { ...good, repository: 'acme/shop.js', pr: 7, language: 'Rust', golden: 'golden/7.json', findings };
  const file = fileWith('c.json', [labelled, { ...good, id: 'b', repository: 'repos/misspelt' }]);
  mkdirSync(join(dirname(file), 'repos'));
  expect(await readCases(file, [], '/')).toMatchObject([
    { repository: 'https://github.com/acme/shop.js.git', findings, defects: [] },
    { repository: join(dirname(file), 'repos/misspelt'), findings: [] },
  ]);
});

test.each([
  [[{ ...good, findings: [{ path: 'a', line: 1, gist: 'g', label: 'maybe' }] }], 'findings.0.label must be'],
  [[], 'expected a list of cases'],
  ['[{', 'not valid JSON or YAML'],
  [Buffer.from('[]', 'utf16le'), 'not UTF-8'],
  [[good, good], 'two cases have the id "a"'],
  [[{ ...good, head: undefined }], 'case "a": head is missing'],
  [[{ ...good, defect: [] }], '"defect" is not a field'],
  [[{ ...good, kind: 'clean', defects: [{ path: 'a', line: 1, summary: 's' }] }], 'is clean but lists defects'],
])('explains a bad case file: %#', async (content, message) => {
  await expect(readCases(fileWith('c.json', content), [], '/')).rejects.toThrow(message);
});

test('--case picks from the built-in cases, and names the nearest to a misspelt id', async () => {
  expect(await readCases(undefined, ['express-4.18.3-to-4.19.0'], '/')).toHaveLength(1);
  await expect(readCases(undefined, ['expres-4.18.3-to-4.19.0'], '/')).rejects.toThrow('"express-4.18.3-to-4.19.0"');
});
