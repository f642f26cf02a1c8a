import { describe, expect, it } from 'vitest';
import { formatReport } from '../../src/report/format-report.ts';
import { cartRepository, finds, offByOne, reviewer } from '../review/harness.ts';

const review = await reviewer();

const FILES = {
  'src/tax/rate.js': 'export const RATE = 0.2;\n',
  'src/tax/apply.js': 'export const apply = (sum) => sum * 1.2;\n',
  'src/ui/index.js': 'export const label = "Total";\n',
  'test/index.js': 'check(apply(1));\n',
  'package-lock.json': '{ "lockfileVersion": 3 }\n',
};
const ALL = ['cart.js', ...Object.keys(FILES)].sort();

const group = (title: string, paths: string[], mechanical = false) => ({
  title,
  summary: `About ${title}.`,
  paths,
  mechanical,
});
const guide =
  (groups: unknown[], decisions: unknown[] = []) =>
  () => ({ overview: 'Adds tax to the total, which the law now requires.', groups, decisions });
const placed = (report) => report.guide.groups.map(({ kind, paths }) => [kind, ...paths]);
const PLAIN = { colour: false, columns: 100 };

describe('the guide for the reviewer', () => {
  it('orders the groups, sets the mechanical ones apart, and is in every format', async () => {
    const groups = [
      group('Labels', ['src/ui/index.js'], true),
      group('Tax', ['src/tax/rate.js', 'src/tax/apply.js', 'test/index.js']),
      group('Cart', ['cart.js']),
    ];
    const decisions = [{ text: 'The rate is fixed in code.', path: 'src/tax/rate.js' }];
    const { report, prompts } = await review(cartRepository({}, FILES), {
      find: finds(offByOne()),
      guide: guide(groups, decisions),
    });

    expect(placed(report)).toEqual([
      ['main', 'src/tax/rate.js', 'src/tax/apply.js', 'test/index.js'],
      ['main', 'cart.js'],
      ['mechanical', 'src/ui/index.js'],
      ['generated', 'package-lock.json'],
    ]);
    expect(report).toMatchObject({ outcome: 'complete', guide: { decisions }, usage: { calls: 3, roundsInARow: 2 } });
    expect(report.summary).toBe('Adds tax to the total, which the law now requires.');
    expect(prompts('guide')[0]).toContain('+export const RATE = 0.2;');
    expect(prompts('guide')[0]).not.toContain('package-lock.json');
    for (const format of ['terminal', 'markdown'] as const) {
      const text = await formatReport(report, format, PLAIN);
      for (const path of ALL) expect(text).toContain(path);
      expect(text).toMatch(
        /judgement[\s\S]*fixed in code[\s\S]*1\. \W*Tax[\s\S]*2\. \W*Cart[\s\S]*Mechanical[\s\S]*Labels/,
      );
    }
  });

  it('drops invented paths, takes folders, and leaves no file out or in two groups', async () => {
    const groups = [
      group('Sweep', ['src/**', 'cart.js', 'package-lock.json'], true),
      group('Tax', ['./src/tax/', 'src/tax/gone.js', 'cart.js (modified, +1 -2)']),
      group('Invented', ['docs/tax.md']),
    ];
    const decisions = ['nowhere.js', 'cart.js', 'cart.js', 'cart.js', 'cart.js'].map((path, index) => ({
      text: `Choice ${index}`,
      path,
    }));
    const { report } = await review(cartRepository({}, FILES), { guide: guide(groups, decisions) });

    expect(placed(report)).toEqual([
      ['main', 'cart.js', 'src/tax/apply.js', 'src/tax/rate.js'],
      ['other', 'test/index.js'],
      ['mechanical', 'src/ui/index.js'],
      ['generated', 'package-lock.json'],
    ]);
    expect(report.guide.decisions.map(({ text }) => text)).toEqual(['Choice 1', 'Choice 2', 'Choice 3']);
  });

  it('never shows the model a closed file, and lists it all the same', async () => {
    const { report, prompts } = await review(
      cartRepository({}, { ...FILES, 'src/tax/private.js': 'export const hidden = 1;\n' }),
      { guide: guide([group('All', ['src/', 'test/', 'cart.js'], true), group('Cart', ['cart.js'])]) },
      { neverSend: ['private.js'] },
    );
    expect(prompts('guide')[0]).not.toMatch(/private\.js|hidden/);
    expect(placed(report)).toContainEqual(['other', 'src/tax/private.js']);
  });

  it('is asked for while the finder is at work', async () => {
    let release = () => {};
    const asked = new Promise<void>((resolve) => {
      release = resolve;
    });
    const { report } = await review(cartRepository({}, FILES), {
      find: () => asked.then(finds()),
      guide: () => {
        release();
        return guide([group('Cart', ['cart.js'])])();
      },
    });
    expect(report.guide.groups[0].title).toBe('Cart');
  });

  it.each([
    ['a refusal that would last', () => new Response('{"error":{"message":"No such key"}}', { status: 401 })],
    ['the answer to another task', finds()],
    ['groups of invented files', guide([group('Tax', ['tax.py'])])],
  ])('leaves the review complete after %s', async (_, answer) => {
    let release = () => {};
    const failed = new Promise<void>((resolve) => {
      release = resolve;
    });
    const onProgress = ({ text }) => text.includes('guide for the reviewer could not') && release();
    const script = { find: () => failed.then(finds(offByOne())), guide: answer };
    const { report } = await review(cartRepository({}, FILES), script, { onProgress });

    expect(report).toMatchObject({ outcome: 'complete', summary: 'Changes the total.', notices: [] });
    expect(report.findings).toHaveLength(1);
    expect(report.guide).toBeUndefined();
  });

  it('is not asked for on a small change, whatever was generated, nor when it is turned off', async () => {
    const { 'test/index.js': _, ...fewer } = FILES;
    const small = await review(cartRepository({}, fewer), {});
    const off = await review(cartRepository({ '.secondlook.yml': 'guide: false\n' }, FILES), {});
    for (const { report, calls } of [small, off]) {
      expect(calls.map(({ task }) => task)).toEqual(['find']);
      expect(report).not.toHaveProperty('guide');
    }
  });

  it('takes no budget that the findings need', async () => {
    const { report, calls } = await review(cartRepository({}, FILES), {}, { tokenBudget: 14_000 });
    expect([report.outcome, calls.map(({ task }) => task)]).toEqual(['complete', ['find']]);
  });

  it('is counted in a preview', async () => {
    const { report, calls } = await review(cartRepository({}, FILES), {}, { preview: true });
    expect([report.estimate.calls, calls.length]).toEqual([2, 0]);
  });

  it('shows the beginning of every file of a change too large for one prompt', async () => {
    const long = (name: string) =>
      Array.from({ length: 400 }, (_, line) => `export const ${name}Value${line} = compute(${line});\n`).join('');
    const files = Object.fromEntries([...'abcdefgh'].map((name) => [`src/${name}.js`, long(name)]));
    const { prompts } = await review(cartRepository({}, files), { guide: guide([group('All', ['src/'])]) });
    const [prompt] = prompts('guide');
    for (const name of 'abcdefgh') expect(prompt).toContain(`+export const ${name}Value0 =`);
    expect(prompt).toContain('src/a.js (only its beginning is shown)');
    expect(prompt).not.toContain('aValue399');
  });
});
