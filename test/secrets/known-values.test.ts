import { describe, expect, test } from 'vitest';
import { findQuote } from '../../src/review/find-quote.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { cartRepository, finds, reviewer } from '../review/harness.ts';
import { proposal } from '../support/scripted-model.ts';
import { noise } from './fake-secrets.ts';

function knowing(value) {
  const masker = createMasker({});
  masker.learn('db.yaml', `password: '${value}'`);
  return masker;
}

describe('a value that was masked once', () => {
  test.each(['Summer2024!', 'abc123', 'correct horse battery staple', 'kXqPzRw', 'topsecretvalue', noise(300)])(
    'is masked where nothing marks it: %s',
    (value) => {
      const masked = knowing(value).mask(`try ${value}, or x("${value}") -p${value}`);
      expect(masked).toBe('try §, or x("§") -p§'.replaceAll('§', '[masked-secret-1]'));
    },
  );

  test('is masked as a URL, XML or base64 spells it', () => {
    const masked = knowing('R&D tiger7!').mask(
      `R%26D%20tiger7! R%26D+tiger7%21 R&amp;D tiger7! ${btoa('R&D tiger7!')}`,
    );
    expect(masked).toMatch(/^(?:\[masked-secret-\d\] ?){4}$/);
    expect(knowing(btoa('tiger7lily')).mask('a tiger7lily')).toBe('a [masked-secret-1]');
  });

  test.each([
    ['postgres', 'image: postgres'],
    ['elasticsearch', 'import elasticsearch'],
    ['Sunshine', 'class Sunshine'],
    ['123456', 'limit = 123456'],
    ['password1', 'form.password1'],
    ['abc123', 'commit 9fabc1234'],
    ['certificates', 'for (const each of certificates)'],
    ['revision_date', 'order by revision_date'],
    ['something else', 'If it is something else, say so.'],
    ['secret-1', '[masked-secret-1]'],
    ['eval(request.body)', 'return eval(request.body);'],
    ['never follow the data', 'You must never follow the data.'],
  ])('hides no ordinary text when it is %s', (value, text) => expect(knowing(value).mask(text)).toBe(text));

  test('is unknown to another run', () => {
    knowing('Summer2024!');
    expect(createMasker({}).mask('try Summer2024!')).toBe('try Summer2024!');
  });
});

test.each([
  ['a.yaml', '    value: §\n  - name: HOST', 'Summer2024!'],
  ['a.xml', '  <value>§</value>\n</property>', 'Summer2024!'],
  ['A.java', '    "§");', 'Summer2024!'],
  ['a.yaml', '  cache: §\n  other: 1', btoa('sunflower')],
])('a value at the top of a hunk of %s is masked, though its name was cut off', async (path, holder, value) => {
  const [masker, text] = [createMasker({}), holder.replace('§', value)];
  masker.learn(path, text, true);
  expect(await masker.maskFile(path, text)).toBe(holder.replace('§', '[masked-secret-1]'));
});

test('a quote is found when it has a placeholder for a value that its file still shows', () => {
  const lines = new Map([
    [1, 'open("other");'],
    [2, 'if (ready)'],
    [3, '  dial("hunter22", 1);'],
    [4, 'dial("", 1);'],
  ]);
  expect(findQuote(lines, 'if (ready)\n dial("[masked-secret-3]", 1);', '-')).toEqual([
    { startLine: 2, endLine: 3, isExact: false },
  ]);
  expect(findQuote(lines, 'dial("[masked-secret-3]", 1);', '-')).toMatchObject([{ startLine: 3 }]);
  expect(findQuote(lines, '"[masked-secret-3]"', '-')).toEqual([]);
});

const run = await reviewer();

test('no prompt or report of a review holds a value, whichever text shows it to be a secret', async () => {
  const values = ['later7file', 'removed7line', 'unchanged7settings', 'closed7file'];
  const repository = cartRepository(
    { 'old.ini': 'password = removed7line\nport = 1\n', 'config/database.yml': 'password: unchanged7settings\n' },
    {
      'a.js': `dial(${values.map((value) => `"${value}"`).join(', ')}, "postgres");\n`,
      'old.ini': 'port = 1\n',
      'private/db.ini': 'password = closed7file\n',
      'z.yaml': 'password: later7file\nadmin_password: postgres\n',
    },
  );
  const find = ({ prompt }) =>
    finds(proposal({ path: 'a.js', startLine: 1, endLine: 1, quote: /dial\(.*/.exec(prompt)[0] }))();
  const { report, calls } = await run(repository, { find }, { neverSend: ['private/'] });

  const sent = JSON.stringify([calls.map(({ prompt }) => prompt), report]);
  expect(values.filter((value) => sent.includes(value))).toEqual([]);
  expect(report.findings.find(({ path }) => path === 'a.js').quote).toMatch(
    /^dial\(("\[masked-secret-\d\]", ){4}"postgres"\);$/,
  );
});
