import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { flagName } from '../../src/config/options.ts';
import { REPOSITORY_SETTINGS, SETTINGS } from '../../src/config/settings.ts';

const page = readFileSync('docs/configuration.md', 'utf8');
const repositoryKeys = Object.keys(REPOSITORY_SETTINGS);
const operatorKeys = Object.keys(SETTINGS).filter((key) => !repositoryKeys.includes(key));

const codeIn = (text: string) => [...text.matchAll(/`([^` ]+)[^`]*`/g)].map(([, word]) => word);
const flagOf = (key: string) => flagName(key).replace('--', SETTINGS[key].flag?.negated ? '--no-' : '--');
const keyOf = (name: string) => operatorKeys.find((key) => flagOf(key) === name) ?? name;

/** The rows of the tables whose header starts so, each with the settings in its first cell and its second cell. */
function rowsOf(header: string) {
  return page
    .split('\n\n')
    .filter((block) => block.startsWith(header))
    .flatMap((table) => table.trim().split('\n').slice(2))
    .map((row) => row.split('|'))
    .map(([, names, cell]) => ({ keys: codeIn(names).map(keyOf), cell }));
}

const listedIn = (header: string) =>
  rowsOf(header)
    .flatMap(({ keys }) => keys)
    .sort();

test('the tables list every setting once, under who may set it', () => {
  expect(listedIn('| Key | Default |')).toEqual(repositoryKeys.toSorted());
  expect(listedIn('| Flag | Default |')).toEqual(operatorKeys.filter((key) => SETTINGS[key].flag).sort());
  for (const key of operatorKeys.filter((key) => !SETTINGS[key].flag)) {
    expect(page).toContain(`\`${key}\` exists only in the file`);
  }
});

test.each([...rowsOf('| Key | Default |'), ...rowsOf('| Flag | Default |')])(
  'the default of $keys',
  ({ keys, cell }) => {
    const numbers = [...cell.matchAll(/(\d[\d,]*)( MiB)?/g)].map(
      ([, digits, mib]) => Number(digits.replaceAll(',', '')) * (mib ? 2 ** 20 : 1),
    );
    const declared = keys
      .map((key) => SETTINGS[key].flag?.shownDefault ?? SETTINGS[key].default)
      .filter((value) => typeof value === 'string' || typeof value === 'number');
    expect([...codeIn(cell), ...numbers]).toEqual(declared);
  },
);

test("the page names the repository's keys that are flags, and the lists that add up", () => {
  const named = (sentence: RegExp) => codeIn(sentence.exec(page)[1]).map(keyOf).sort();
  const merged = (keys: string[]) => keys.filter((key) => SETTINGS[key].merge).sort();
  expect(named(/^(.*) are also flags\./m)).toEqual(repositoryKeys.filter((key) => SETTINGS[key].flag).sort());
  expect(listedIn('| Key | Where the two disagree |')).toEqual(merged(repositoryKeys));
  expect(named(/add up too: (.*) add to their variables/)).toEqual(
    merged(operatorKeys).filter((key) => SETTINGS[key].flag),
  );
});
