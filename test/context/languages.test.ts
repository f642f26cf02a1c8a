import { afterAll, expect, test } from 'vitest';
import { numbered, openChange } from './open-context.ts';

const gap = numbered(20, () => '');
/** For each language: a file whose function gains a parameter and calls a helper, the helper's file, and a caller's. */
const PROJECTS = {
  'kt/Price.kt': [
    (more, body) => `fun netPrice(a: Int${more && ', b: Int'}): Int {\n  return ${body}\n}\n`,
    ['kt/Money.kt', '/** Rounds down. */\nfun roundCents(a: Int) = a\n'],
    ['kt/Pay.kt', 'fun pay() {\n  netPrice(1)\n}\n'],
  ],
  'swift/Price.swift': [
    (more, body) => `func netPrice(a: Int${more && ', b: Int'}) -> Int {\n  return ${body}\n}\n`,
    ['swift/Money.swift', '/// Rounds down.\nfunc roundCents(_ a: Int) -> Int { a }\n'],
    ['swift/Pay.swift', 'func pay() {\n  netPrice(a: 1)\n}\n'],
  ],
  'lib/price.dart': [
    (more, body) => `import 'money.dart';\nint netPrice(int a${more && ', int b'}) {\n  return ${body};\n}\n`,
    ['lib/money.dart', '/// Rounds down.\nint roundCents(int a) => a;\n'],
    ['lib/pay.dart', "import 'price.dart';\nvoid pay() {\n  netPrice(1);\n}\n"],
  ],
  'scala/Price.scala': [
    (more, body) => `def netPrice(a: Int${more && ', b: Int'}): Int =\n  ${body}\n`,
    ['scala/Money.scala', '/** Rounds down. */\ndef roundCents(a: Int): Int = a\n'],
    ['scala/Pay.scala', 'def pay() =\n  netPrice(1)\n'],
  ],
  'perl/Price.pm': [
    (more, body) => `use Money;\nsub netPrice ($a${more && ', $b'}) {\n  return ${body.replace('(a', '($a')};\n}\n`,
    ['perl/Money.pm', '# Rounds down.\nsub roundCents { shift }\n'],
    ['perl/pay', '#!/usr/bin/perl -w\nuse Price;\nnetPrice(1);\n'],
  ],
  'bin/price': [
    (more) => `#!/usr/bin/env bash\n. "$ROOT/functions"\nnetPrice() {\n  ${more ? 'roundCents' : 'echo'} "$1"\n}\n`,
    ['bin/functions', '#!/bin/sh\n# Rounds down.\nroundCents() { echo "$1"; }\n'],
    ['bin/pay.sh', '. ./price\nnetPrice 1\n'],
  ],
  'web/price.ts': [
    (more, body) =>
      `import { roundCents } from './Money.svelte';\nexport function netPrice(a${more && ', b'}) {\n  return ${body};\n}\n`,
    ['web/Money.svelte', '<script module>\n// Rounds down.\nexport function roundCents(a) {}\n</script>\n'],
    [
      'web/Pay.vue',
      `<template>\n  <p>{{ netPrice(1) }}</p>\n</template>\n${gap}<script setup>\nimport { netPrice } from './price';\nnetPrice(2);\n</script>\n`,
    ],
  ],
};
const projects = Object.entries(PROJECTS);

const change = await openChange(
  Object.fromEntries(projects.flatMap(([path, [text, helper, caller]]) => [[path, text('', 'a')], helper, caller])),
  Object.fromEntries(projects.map(([path, [text]]) => [path, text('more', 'roundCents(a)')])),
);
afterAll(change.close);
const context = change.context();

test.each(projects)('beside %s go its caller and the helper that it calls', async (path, [, [helper], [caller]]) => {
  const related = await context.relatedTo(path);
  expect(related).toContain(`${helper} (defines roundCents`);
  expect(related).toContain('Rounds down.');
  expect(related).toContain(`${caller} (uses netPrice`);
  expect(related).toMatch(/netPrice(?:\((?:a: )?| )1/);
});

test.each(projects)('`definition` finds the helper of %s', async (_, [, [helper]]) => {
  const answer = await context.ask({ kind: 'definition', query: 'roundCents', path: helper });
  expect(answer.split('\n').slice(1, 3).join('\n')).toMatch(new RegExp(`^${helper}\\n.*Rounds down`));
});

test('a change in a function shows all of it, and one in loose code six lines each way', async () => {
  const steps = (name: string) => numbered(12, (n) => `${name}${n}`);
  const files = (value: number) => ({
    'run.sh': `# Runs.\nrun() {\n${steps('  in')}  go ${value}\n}\n${gap}${steps('above')}exit ${value}\n`,
    'Page.vue': `<script>\nconst a = 1;\n</script>\n<template>\n${steps('above')}${value}\n</template>\n`,
  });
  const loose = await openChange(files(1), files(2));
  const [script, page] = [await loose.context().shown('run.sh'), await loose.context().shown('Page.vue')];
  await loose.close();
  expect(script).toContain('# Runs.');
  for (const shown of [script, page]) expect(/above\d+/.exec(shown)[0]).toBe('above7');
});
