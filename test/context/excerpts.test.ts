import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { openLocalChange } from '../../src/git/local-change.ts';
import { scratchFolder, testScope, testSettings } from '../support/scratch.ts';
import { contextOn, numbered, OTHER_TOKEN, openChange, TOKEN, unwrap } from './open-context.ts';

const cart = (rate) => `import { round } from './money.js';
import { unused } from './other.js';
${numbered(30)}
/** Never negative. */
export function total(items) {
${numbered(10)}  const sum = round(items * ${rate});
${numbered(10)}}
${numbered(30)}`;
const huge = (value) =>
  `class Big {\n${numbered(50, (n) => `  field${n} = 1;`)}  // Runs.\n  run(job) {\n${numbered(99)}  const retries = 3;\n${numbered(50)}  go(retries, ${value});\n${numbered(150)}  }\n}\n`;
const warned = (value) =>
  `# WARNING: keep in sync with the proxy,\n# or requests are dropped.\nport: 80\n${numbered(12, (n) => `a${n}: 1`)}timeout: ${value}\n${numbered(30, (n) => `b${n}: 1`)}`;
const keyBody = (n) => `MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8c${String(n).padStart(2, 'K')}`;
const key = (middle) =>
  `-----BEGIN ${'PRIVATE'} KEY-----\n${numbered(8, keyBody)}${keyBody(middle)}\n${numbered(8, keyBody)}-----END ${'PRIVATE'} KEY-----\n`;
const removal = (line) =>
  `def first():\n${numbered(9, (n) => `    a(${n})`)}${line}${numbered(9, (n) => `    b(${n})`)}`;
const windows1251 = (last) => Uint8Array.from([0xcf, 0xf0, 0xe8, 0xe2, 0xe5, 0xf2, last, 0x0a]);
const many = (edited) =>
  numbered(400, (n) => (edited && (n % 37 === 0 || (n > 100 && n < 250)) ? `правка(${n}, 'x');` : `step(${n});`));

const change = await openChange(
  {
    'cart.js': cart(1),
    'huge.js': huge(1),
    'warned.yml': warned(1),
    'old name.txt': numbered(20),
    'gone.txt': 'bye\n',
    'secret.js': `use('${TOKEN}');\n`,
    'key.txt': key(50),
    'crlf.txt': '\uFEFFa\r\nb\r\n',
    'legacy.txt': windows1251(0x31),
    'removal.py': removal('    guard()\n'),
    'many.txt': `first\n${many(false)}`,
  },
  {
    'cart.js': cart(2),
    'huge.js': huge(2),
    'warned.yml': warned(2),
    'old name.txt': null,
    'новое.txt': numbered(20).replace('step(10);', '+ten\n\t-eleven '),
    'gone.txt': null,
    'secret.js': `use('${OTHER_TOKEN}');\n`,
    'key.txt': key(60),
    'crlf.txt': '\uFEFFa\r\nc',
    'legacy.txt': windows1251(0x32),
    'removal.py': removal(''),
    'many.txt': many(true),
    'long.txt': `${'語'.repeat(5000)}\nend\n`,
    'two\n1 +lines.txt': 'x\n',
  },
);
afterAll(change.close);
const at = (context) => change.context({ context });

describe('the format', () => {
  test('numbers each line and leaves its code exactly as it is', async () => {
    expect((await at('diff').shown('новое.txt')).split('\n')).toEqual([
      'новое.txt (renamed from old name.txt, 21 lines)',
      ...['7  step(7);', '8  step(8);', '9  step(9);', 'old 10 -step(10);', '10 ++ten', '11 +\t-eleven '],
      ...['12  step(11);', '13  step(12);', '14  step(13);'],
    ]);
  });

  test('gives the lines shown on both sides', async () => {
    expect(await at('files').excerptsOf('новое.txt')).toMatchObject([
      { newRanges: [{ startLine: 1, endLine: 21 }], oldRanges: [{ startLine: 1, endLine: 20 }] },
    ]);
  });

  test.each(['diff', 'files', 'repo'])('shows a deleted file with context %s', async (level) => {
    expect(await at(level).shown('gone.txt')).toBe('gone.txt (deleted)\nold 1 -bye');
  });

  test('drops carriage returns and the byte-order mark', async () => {
    expect(await at('diff').shown('crlf.txt')).toBe('crlf.txt (modified, 2 lines)\n1  a\nold 2 -b\n2 +c');
  });

  test('a path cannot pose as a line of code', async () => {
    expect(await at('diff').shown('two\n1 +lines.txt')).toBe('"two\\n1 +lines.txt" (added, 1 line)\n1 +x');
  });

  test('a legacy encoding arrives intact once it is named, and is flagged until then', async () => {
    const named = change.context({ encodings: [{ paths: ['legacy.txt'], encoding: 'windows-1251' }] });
    expect(await named.shown('legacy.txt')).toContain('old 1 -Привет1\n1 +Привет2');
    expect(await named.viewOf('legacy.txt')).toMatchObject({ isLossy: false, encoding: 'windows-1251' });
    expect(await at('repo').viewOf('legacy.txt')).toMatchObject({ isLossy: true });
  });
});

describe('secrets', () => {
  test('a replaced secret is still a changed line', async () => {
    expect(await at('diff').shown('secret.js')).toContain(
      "old 1 -use('[masked-secret-1]');\n1 +use('[masked-secret-2]');",
    );
  });

  test('a hunk in the middle of a private key is masked', async () => {
    const shown = await at('diff').shown('key.txt');
    expect(shown).toContain('10 +');
    expect(shown).not.toContain('MIIEvQ');
  });

  test('a patch with no files at hand is masked, and has no look-ups', async () => {
    const patch = `--- a/a.js\n+++ b/a.js\n@@ -7,2 +7,2 @@\n keep();\n-use('${TOKEN}');\n+use('${OTHER_TOKEN}');\n`;
    const source = await openLocalChange(
      { kind: 'patch', bytes: Buffer.from(patch) },
      scratchFolder(),
      testSettings(),
      testScope(),
    );
    const context = contextOn(source);
    expect(await context.shown('a.js')).toBe(
      "a.js (modified)\n7  keep();\nold 8 -use('[masked-secret-1]');\n8 +use('[masked-secret-2]');",
    );
    expect(context.canLookUp).toBe(false);
    expect(await context.relatedTo('a.js')).toBe('');
    await source.close();
  });
});

describe('context repo', () => {
  test('shows the enclosing function with its doc comment and the import that the change uses', async () => {
    const [excerpt] = await at('repo').excerptsOf('cart.js');
    expect(excerpt.newRanges).toEqual([
      { startLine: 1, endLine: 1 },
      { startLine: 34, endLine: 57 },
    ]);
    expect(excerpt.text).toContain("1  import { round } from './money.js';\n...\n34  /** Never negative. */");
  });

  test('shows the headings, the nearby lines and the variables used of a huge function', async () => {
    const [{ newRanges }] = await at('repo').excerptsOf('huge.js');
    expect(newRanges.map(({ startLine, endLine }) => [startLine, endLine])).toEqual([
      [1, 1],
      [52, 53],
      [153, 153],
      [189, 219],
    ]);
  });

  test('widens a plain removal', async () => {
    expect(await at('repo').excerptsOf('removal.py')).toMatchObject([{ newRanges: [{ startLine: 1, endLine: 19 }] }]);
  });

  test('shows a nearby warning with the line that it is about', async () => {
    expect(await at('repo').shown('warned.yml')).toContain('proxy,\n2  # or requests are dropped.\n3  port: 80\n...\n');
    expect(await at('diff').shown('warned.yml')).not.toContain('WARNING');
  });
});

describe('a file too big for one excerpt', () => {
  test('is split with nothing lost or repeated, and every part fits', async () => {
    const contexts = ['diff', 'files', 'repo'].map(at);
    const rows = (excerpts) =>
      excerpts.flatMap(({ text }) => unwrap(text).split('\n').slice(1)).filter((row) => row !== '...');
    const fits = fc.asyncProperty(
      fc.constantFrom(...contexts),
      fc.integer({ min: 80, max: 2000 }),
      async (context, maxTokens) => {
        const parts = await context.excerptsOf('many.txt', maxTokens);
        expect(rows(parts)).toEqual(rows(await context.excerptsOf('many.txt')));
        expect(Math.max(...parts.map(({ tokens }) => tokens))).toBeLessThanOrEqual(maxTokens);
        expect(parts.at(-1).text).toContain(`part ${parts.length} of ${parts.length})`);
      },
    );
    await fc.assert(fits, { seed: 1, numRuns: 40 });
  });

  test('keeps a very long changed line if it fits, and sends it in parts if not', async () => {
    expect(await at('diff').shown('long.txt')).toContain('語'.repeat(5000));
    const parts = await at('diff').excerptsOf('long.txt', 500);
    expect(parts[0].text).toMatch(/1 \+語+\[the line goes on\]/);
    expect(parts[1].text).toMatch(/1 \+\[rest of the line\]語+/);
    expect(parts.flatMap(({ text }) => text.match(/語/g) ?? []).length).toBeGreaterThanOrEqual(5000);
    expect(Math.max(...parts.map(({ tokens }) => tokens))).toBeLessThanOrEqual(500);
    expect(parts.at(-1).text).toContain('2 +end');
  });
});
