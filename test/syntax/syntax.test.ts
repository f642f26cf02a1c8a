import { describe, expect, test } from 'vitest';
import { outlineOf } from '../../src/syntax/outline.ts';
import { findSyntaxErrors } from '../../src/syntax/parser.ts';
import { SAMPLES } from './samples.ts';

describe.each(Object.entries(SAMPLES))('%s', (path, text) => {
  test('has no syntax error, with either line ending or no final one', async () => {
    for (const saved of [text, text.replaceAll('\n', '\r\n'), text.trimEnd()]) {
      expect(await findSyntaxErrors(path, saved)).toEqual([]);
    }
  });

  test('has a syntax error once a bracket is doubled', async () => {
    const errors = await findSyntaxErrors(path, text.replace(/\((\$?items)\)(?!.*items)/s, '($1))'));
    expect(errors.length).toBeGreaterThan(0);
    expect(errors[0].line).toBeGreaterThanOrEqual(4);
  });

  test('outlines its definitions with their comments, its calls and its imports', async () => {
    const { definitions, calls, imports } = await outlineOf(path, text);
    const named = (name) => definitions.filter(({ names }) => names.includes(name));
    expect(named('total')).toMatchObject([
      { kind: 'function', startLine: 3, endLine: 6, heading: { startLine: 4, endLine: 4 } },
    ]);
    expect(named('Cart')).toMatchObject([{ kind: 'type', startLine: 2 }]);
    expect([...named('money'), ...named('rate'), ...named('items')]).toEqual([]);
    expect(calls.map(({ name }) => name)).toEqual(['round']);
    expect(imports).toEqual([{ startLine: 1, endLine: 1 }]);
  });
});

test('a file with no grammar is not judged', async () => {
  expect(await findSyntaxErrors('a.ex', 'def (')).toBeNull();
  expect(await outlineOf('Makefile', 'all:')).toBeNull();
});

test('a missing closing brace is an error', async () => {
  expect(await findSyntaxErrors('a.JS', 'function a() {\n  b();\n')).toHaveLength(1);
});

test('deep nesting does not overflow the stack', async () => {
  expect((await outlineOf('a.c', `int ${'*'.repeat(20_000)}a;`)).definitions).toMatchObject([{ names: [] }]);
  expect(await findSyntaxErrors('a.js', `${'['.repeat(20_000)}@${']'.repeat(20_000)}`)).not.toEqual([]);
  expect((await outlineOf('a.js', `a${'()'.repeat(20_000)}`)).calls).toEqual([{ name: 'a', line: 1 }]);
});

test('a comment after the code on the line above is not a doc comment', async () => {
  const { definitions } = await outlineOf('a.js', 'go(); // now\nfunction a() {}\n');
  expect(definitions).toMatchObject([{ names: ['a'], startLine: 2 }]);
});

test('text outside ASCII does not shift signatures', async () => {
  const { definitions } = await outlineOf('a.py', '# 合計 😀\ndef сумма(a, b):\n    pass\n');
  expect(definitions).toMatchObject([{ names: ['сумма'], signature: 'defсумма(a,b):' }]);
});

test('a run of comments and attributes belongs to the definition under it, however long', async () => {
  const { definitions } = await outlineOf('a.rs', `// Other.\n\n${'/// Doc.\n'.repeat(5000)}#[inline]\nfn a() {}\n`);
  expect(definitions).toMatchObject([{ startLine: 3, heading: { startLine: 5004 } }]);
});
