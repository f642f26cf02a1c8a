import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { flagName } from '../../src/config/options.ts';
import { FILE_KEYS, PROJECT_CAPS, REPOSITORY_SETTINGS, SETTINGS } from '../../src/config/settings.ts';

const page = readFileSync('docs/configuration.md', 'utf8');
const KEYS = { ...SETTINGS, ...FILE_KEYS };
const repositoryKeys = Object.keys({ ...REPOSITORY_SETTINGS, ...FILE_KEYS });
const operatorKeys = Object.keys(SETTINGS).filter((key) => !repositoryKeys.includes(key));

const codeIn = (text: string) => [...text.matchAll(/`([^` ]+)[^`]*`/g)].map(([, word]) => word);
const flagOf = (key: string) => flagName(key).replace('--', KEYS[key].flag?.negated ? '--no-' : '--');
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
  expect(listedIn('| Flag | Default |')).toEqual(operatorKeys.filter((key) => KEYS[key].flag).sort());
});

test.each([...rowsOf('| Key | Default |'), ...rowsOf('| Flag | Default |')])(
  'the default of $keys',
  ({ keys, cell }) => {
    const numbers = [...cell.matchAll(/(\d[\d,]*)( MiB)?/g)].map(
      ([, digits, mib]) => Number(digits.replaceAll(',', '')) * (mib ? 2 ** 20 : 1),
    );
    const declared = keys
      .map((key) => KEYS[key].flag?.shownDefault ?? KEYS[key].default)
      .filter((value) => typeof value === 'string' || typeof value === 'number');
    expect([...codeIn(cell), ...numbers]).toEqual(declared);
  },
);

const keysWith = (has: (setting) => unknown, keys = Object.keys(KEYS)) => keys.filter((key) => has(KEYS[key])).sort();

test.each([
  [/^(.*) are also flags\./m, keysWith(({ flag }) => flag, repositoryKeys)],
  [/; (.*) have no flag/, keysWith(({ flag }) => !flag, operatorKeys)],
  [/It can set (.*); other keys/, keysWith(({ byFolder }) => byFolder)],
  [/They cannot set (.*?)\./, keysWith(({ isPerProcess }) => isPerProcess)],
  [/Only entries set (.*`)\. They/, Object.keys(PROJECT_CAPS).sort()],
])('the sentence %s names the right keys', (sentence, keys) => {
  expect(codeIn(sentence.exec(page)[1]).sort()).toEqual(keys);
});

test("the page has a row for each of the repository's lists that does more than add up", () => {
  const special = keysWith(({ merge }) => merge && merge !== 'append', repositoryKeys);
  expect(listedIn('| Key | Where layers disagree |')).toEqual(special);
});
