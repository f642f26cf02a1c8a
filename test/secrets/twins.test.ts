import { describe, expect, test } from 'vitest';
import { createMasker } from '../../src/secrets/masker.ts';
import { cartRepository, finds, reviewer } from '../review/harness.ts';

const MASK = '[masked-secret-1]';
const WEAK = ['test', 'pw1', 'secret', 'test-key', '123456', 'password1', 'Sunshine', 'test_token', 'postgres'];
const SETS = "const client = connect({ password: '§' });\n";

/** Masks a file in a run that has read a test which sets the value as a password. */
async function masked(path: string, text: string, value: string) {
  const masker = createMasker({});
  await masker.maskFile('test/setup.ts', SETS.replace('§', value));
  const once = await masker.maskFile(path, text.replaceAll('§', value));
  expect(await masker.maskFile(path, once)).toBe(once);
  return once;
}

describe.each(WEAK)('the weak password %s', (value) => {
  test.each([
    ['a.test.ts', `${SETS}expect(sent[0]).toBe('§');`],
    ['a.test.ts', `${SETS}const expected = "§";`],
    ['a.test.ts', `${SETS}expect(body).toBe("[\\"§\\"]");`],
    ['b.test.ts', "expect(client.options.password).toBe('§');"],
    ['b.test.ts', "expect(client.apiKey).toEqual(\n  '§',\n);"],
    ['b.test.ts', "expect(url).toBe('/a?api_key=§&b=1');"],
    ['b.test.ts', "expect(lines).toContain('X-Api-Key: §');"],
    ['tests/test_b.py', 'assert decode(request.auth) == "ann:§"'],
    ['BTests.cs', 'Assert.Equal("§", options.ClientSecret);'],
    ['src/mock-server.ts', "if (header !== 'Bearer §') deny();"],
    ['src/lib.rs', 'let password = "§";\nassert_eq!(url.password(), Some("§"));'],
  ])('is masked with its twin in %s: %s', async (path, text) => {
    expect(await masked(path, text, value)).toBe(text.replaceAll('§', MASK));
  });

  test('is masked in a header that encodes it with its user', async () => {
    const text = `expect(header).toBe('Basic ${btoa(`al:${value}`)}');`;
    expect(await masked('b.test.ts', text, value)).toMatch(/'Basic \[masked-secret-\d\]'/);
  });
});

test.each([
  ['src/a.ts', "if (mode === '§') login('§');"],
  ['b.test.ts', "expect(process.env.NODE_ENV).toBe('§');"],
  ['b.test.ts', "login({ user: '§' });"],
  ['b_test.go', 'Login{User:     "§"}'],
  ['b.test.ts', "const token = tokens['§'] ?? { '§': 1 };"],
  ['b.test.ts', "describe('§', () => checkPassword());"],
  ['b.test.ts', "// The § of a password\nconst auth=§; run('a § of the password');"],
])('a common word stays readable in %s: %s', async (path, text) => {
  expect(await masked(path, text, 'test')).toBe(text.replaceAll('§', 'test'));
});

test('a word that is both a user and a password is masked only as the password', async () => {
  const text = (password: string) =>
    `const c = open({ user: 'test', password: '${password}' });\nexpect(c.user).toBe('test');\nexpect(c.pwd).toBe('${password}');`;
  expect(await masked('a.test.ts', text('test'), 'test')).toBe(text(MASK));
});

test('a field that is named like a password stays readable', async () => {
  const masker = createMasker({});
  masker.learn('db.yml', 'password: password');
  const text = "fill_in 'password', with: options[:password]";
  expect(await masker.maskFile('a_test.rb', text)).toBe(text);
});

test('a value that was only guessed to be a password is masked with its twin', async () => {
  const text = "$('#password').val('§');\nsubmit();\nwait();\nexpect(sent[0]).toBe('§');";
  const shown = await createMasker({}).maskFile('a.test.js', text.replaceAll('§', 'marigold'));
  expect(shown).toBe(text.replaceAll('§', MASK));
});

const run = await reviewer();

test('a review shows one placeholder for both, though the twin is in an earlier file', async () => {
  const repository = cartRepository(
    {},
    {
      'test/a.test.js': "expect(sent.authorization).toBe('Bearer test-key');\n",
      'test/z.js': SETS.replace('§', 'test-key'),
    },
  );
  const { calls } = await run(repository, { find: finds() });
  const prompts = calls.map(({ prompt }) => prompt).join('\n');
  expect(prompts).toContain(`toBe('Bearer ${MASK}')`);
  expect(prompts).toContain(`password: '${MASK}'`);
});
