import { afterAll, describe, expect, test } from 'vitest';
import { estimateTokens } from '../../src/core/text.ts';
import { makeShards, shardPaths } from '../../src/review/shards.ts';
import { numbered, openChange, unwrap } from './open-context.ts';

const functions = numbered(30, (n) => `function part${n}(a) {\n${numbered(28, (m) => `  work(${n}, ${m});`)}}`);
const LANGUAGES = ['ar', 'de', 'en', 'es', 'fr', 'it', 'ja', 'ko', 'pl', 'pt-BR', 'ru', 'uk', 'zh-CN'];
const filler = (topic) => `## ${topic}\n\n${numbered(60, (n) => `Paragraph ${n} tells of ${topic} at some length.`)}\n`;
const AGENTS = [
  '# Project\n\n',
  ...Array.from({ length: 20 }, (_, n) => filler(`history${n}`)),
  '## Billing\n\n### Amounts\n\nKeep amounts in cents.\n\n',
  filler('deployment'),
  '## Helpers\n\nCall `roundHalfEven` only once for an invoice.\n',
].join('');

const change = await openChange(
  {
    'AGENTS.md': AGENTS,
    'big.js': functions,
    'twin.js': functions,
    'guide.md': numbered(20, (n) => `## Chapter ${n}\n${numbered(40, () => 'Some words of prose.')}`),
    'billing/invoice.js': 'send();\n',
    ...Object.fromEntries(
      LANGUAGES.map((tag) => [`billing/locales/${tag}/common.json`, numbered(9, () => '"pay_now": 1,')]),
    ),
    ...Object.fromEntries([1, 2, 10].map((n) => [`site/versioned_docs/version-${n}.0/pay.md`, 'Use pay_now.\n'])),
    'site/docs/pay.md': 'Use pay_now.\n',
    'web/far/away/button.js': "t('pay_now');\n",
    ...Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`api/v${n}/use.js`, numbered(12, () => 'popular();')])),
  },
  { 'big.js': functions.replace('work(2, 5)', 'rest(2, 5)'), 'billing/invoice.js': 'send(roundHalfEven(1));\n' },
);
afterAll(change.close);
const context = change.context();
const read = async (path, maxTokens, prompt = '') =>
  unwrap(await context.lookUp([{ kind: 'read', path }], maxTokens, prompt));

describe('a read', () => {
  test('that is cut fills its room, and outlines the rest with line numbers', async () => {
    const answer = await read('twin.js', 2000);
    const [, last, next] = /\n(\d+) {2}.*\n\[cut: no room for the rest; read on from line (\d+)/.exec(answer);
    expect(Number(next)).toBe(Number(last) + 1);
    expect(answer).toMatch(/\n\[871-900\] function part30\(a\) \{$/);
    expect(answer).not.toContain('] function part1(');
    expect(estimateTokens(answer)).toBeGreaterThan(1700);
    expect(estimateTokens(answer)).toBeLessThanOrEqual(2000);
  });

  test('of a document outlines its headings', async () => {
    expect(await read('guide.md', 1000)).toContain('\n[757-798] ## Chapter 19\n');
  });

  test('leaves out what an excerpt or an earlier round shows, but only of the same file', async () => {
    const [{ text }] = await context.excerptsOf('big.js');
    expect(text).toContain('big.js (modified, 900 lines)');
    expect(await read('big.js', 20_000, text)).toContain('\n30  }\n[lines 31-60 are shown above]\n61  function part3');
    expect(await read('twin.js', 20_000, text)).not.toContain('shown above');
    const first = await read('twin.js', 2000);
    const next = Number(/read on from line (\d+)/.exec(first)[1]);
    expect(await read('twin.js', 20_000, first)).toContain(`[lines 1-${next - 1} are shown above]\n${next}  `);
  });
});

describe('a search', () => {
  test('reaches code first, and shows one of the translations and of the versions', async () => {
    const answer = await context.ask({ kind: 'search', query: 'pay_now' });
    expect(answer.match(/^[\w/.-]+\.(js|md|json)\b/gm)).toEqual([
      'web/far/away/button.js',
      'site/docs/pay.md',
      'billing/locales/en/common.json',
    ]);
    expect(answer).toContain('Also in: billing/locales/ar/common.json');
  });

  test('shows or names every file of code, whatever its version', async () => {
    const answer = await context.ask({ kind: 'search', query: 'popular' });
    expect(new Set(answer.match(/api\/v\d+/g)).size).toBe(20);
    expect(answer.match(/^api\/v\d+/gm).length).toBeGreaterThan(10);
  });
});

test('a long guideline keeps what concerns the changed paths and code, under its headings', async () => {
  const [{ text, wholeText }] = await context.guidelines(['billing/invoice.js']);
  expect(text.length).toBeLessThanOrEqual(32_000);
  expect(text).toMatch(/are not shown\]\n## Billing\n\n### Amounts\n\nKeep amounts in cents\./);
  expect(text).toContain('Call `roundHalfEven` only once');
  expect(wholeText).toBe(AGENTS.trimEnd());
  expect((await context.guidelines(['big.js']))[0].text).not.toContain('Paragraph 60 tells of deployment');
});

test('tests and documents share a shard with their code, and unrelated documents come last', async () => {
  const file = (line) => `${line}\n${numbered(60)}`;
  const other = await openChange(
    { 'keep.txt': 'a\n' },
    {
      'src/cart.js': file('export function addItem() {}'),
      'src/login.js': file("flag('--session-timeout');"),
      'src/mail.js': file('send();'),
      'test/mail.test.js': file('check();'),
      'docs/a-history.md': file('Long ago.'),
      'docs/flags.md': file('Pass `--session-timeout`.'),
      'docs/shop.md': file('Call `addItem`.'),
    },
  );
  const own = other.context();
  const views = await Promise.all(other.source.change.files.map(own.view));
  const [{ tokens }] = await own.excerptsOf('src/cart.js');
  const shards = await makeShards(own, views, tokens * 2.5);
  await other.close();
  expect(shards.map(shardPaths)).toEqual([
    ['src/cart.js', 'docs/shop.md'],
    ['src/login.js', 'docs/flags.md'],
    ['src/mail.js', 'test/mail.test.js'],
    ['docs/a-history.md'],
  ]);
});
