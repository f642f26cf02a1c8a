import { describe, expect, test } from 'vitest';
import { outlineOf } from '../../src/syntax/outline.ts';
import { findSyntaxErrors } from '../../src/syntax/parser.ts';

/** The named definitions as `kind name lines`, and the calls as `name:line`. */
async function summary(path: string, lines: string[]) {
  const { definitions, calls, imports, hasSyntaxErrors } = await outlineOf(path, `${lines.join('\n')}\n`);
  expect(hasSyntaxErrors).toBe(false);
  return {
    definitions: definitions
      .filter(({ names }) => names.length > 0)
      .map(({ kind, names, startLine, endLine }) => `${kind} ${names} ${startLine}-${endLine}`),
    calls: calls.map(({ name, line }) => `${name}:${line}`).join(' '),
    imports: imports.map(({ startLine, endLine }) => `${startLine}-${endLine}`).join(' '),
  };
}

test('Kotlin', async () => {
  const code = [
    'import shop.Money',
    '',
    '/** A cart. */',
    'class Cart',
    '  @JvmOverloads',
    '  internal constructor(val id: Int) : Base() {',
    '  constructor() : this(0b01)',
    '  val size: Int',
    '    get() { val local = count(); return local }',
    '  companion object { const val MAX = 3',
    '  }',
    '}',
    'fun interface Listener {',
    '  fun on(block: Cart.Builder.() -> Unit)',
    '}',
    'fun <T> List<T>.grade(n: Int) = when (n) {',
    '  0 -> shop.fold(1) { it }',
    '  in 1..9 -> 2',
    '}',
  ];
  expect(await summary('a.kt', code)).toEqual({
    definitions: [
      'type Cart 3-12',
      'function Cart 7-7',
      'value size 8-9',
      'value MAX 10-10',
      'type Listener 13-15',
      'function on 14-14',
      'function grade 16-19',
    ],
    calls: 'Base:6 count:9 fold:17',
    imports: '1-1',
  });
});

test('Swift', async () => {
  const code = [
    'enum Kind { case small, large(Int) }',
    'extension Shop.Cart {',
    '  #if os(iOS)',
    '  init(id: Int) { self.done(.success(())) }',
    '  #endif',
    '  /// How many.',
    '  var size: Int {',
    '    let local = 1 + count(Box<Int>(1))',
    '    return local',
    '  }',
    '  subscript(at: Int) -> Item { items[at] }',
    '}',
  ];
  const { definitions, calls } = await summary('a.swift', code);
  expect(definitions).toEqual([
    'type Kind 1-1',
    'value small,large 1-1',
    'type Cart 2-12',
    'function Cart 4-4',
    'function size 6-10',
  ]);
  expect(calls).toContain('done:4 success:4 count:8 Box:8');
});

test('a Swift file parses the same whatever was parsed before it', async () => {
  for (const earlier of ['let a = 1\n', 'let a = ##"open \\##(b\n', 'func a( {\n']) {
    await outlineOf('a.swift', earlier);
    expect(await findSyntaxErrors('a.swift', 'let a = #file\nlet b = #"c"#\n')).toEqual([]);
  }
});

test('Dart', async () => {
  const code = [
    "part 'cart.g.dart';",
    'const limit = 3;',
    'typedef Price = int;',
    'mixin Priced {}',
    'class Cart {',
    '  factory Cart.empty() = Other.named;',
    '  int get size => items.count();',
    '  /// Builds.',
    '  @override',
    '  Widget build(',
    '    Context context,',
    '  ) {',
    '    return const Box()..add(context?.read<int>());',
    '  }',
    '}',
  ];
  expect(await summary('a.dart', code)).toEqual({
    definitions: [
      'value limit 2-2',
      'type Price 3-3',
      'type Priced 4-4',
      'type Cart 5-15',
      'function empty 6-6',
      'function size 7-7',
      'function build 8-14',
    ],
    calls: 'count:7 Box:13 add:13 read:13',
    imports: '1-1',
  });
});

test('Scala', async () => {
  const code = [
    'object Cart:',
    '  val Limit = 3',
    '  def total(a: Int): Int =',
    '    new Box[Int](a) plus fold(1)(2)',
    '',
    '  /** Empty. */',
    '  def empty = 0',
  ];
  expect(await summary('a.scala', code)).toMatchObject({
    definitions: ['type Cart 1-7', 'value Limit 2-2', 'function total 3-4', 'function empty 6-7'],
    calls: 'plus:4 Box:4 fold:4',
  });
});

test('Perl', async () => {
  const code = [
    'require Shop::Money;',
    'use constant { MIN => 1, MAX => 3 };',
    'our $LIMIT = 3;',
    "has size => (is => 'ro');",
    '',
    '=head1 METHODS',
    '',
    '=head2 total',
    '',
    '=cut',
    '',
    'sub total { $self->sum(&old(1)) }',
  ];
  expect(await summary('a.pl', code)).toEqual({
    definitions: ['value MIN,MAX 2-2', 'value LIMIT 3-3', 'value size 4-4', 'function total 8-12'],
    calls: 'sum:12 old:12',
    imports: '1-1',
  });
});

test('shell', async () => {
  const code = [
    'source lib.sh',
    'readonly LIMIT=3',
    '# Logs.',
    'log::info() {',
    '  local a=$(to-text)',
    '}',
    'LANG=C sort',
  ];
  expect(await summary('a.sh', code)).toEqual({
    definitions: ['value LIMIT 2-2', 'function log::info 3-6'],
    calls: 'to-text:5 sort:7',
    imports: '1-1',
  });
});

test.each([
  ['bin/run', '#!/bin/sh', true],
  ['run.in', '#! /usr/bin/env -S LANG=C bash -e\r', true],
  ['bin/run', '#!/usr/bin/env fish', false],
  ['bin/run', '#!/opt/bash/shellcheck', false],
  ['bin/run', '\n#!/bin/sh', false],
])('whether %s with %j is a shell script', async (path, first, isShell) => {
  const outline = await outlineOf(path, `${first}\nrun() { :; }\n`);
  expect(outline?.definitions).toEqual(
    isShell ? [expect.objectContaining({ names: ['run'], startLine: 2 })] : undefined,
  );
});

test.each([
  ['a.kt', 'fun a(b: Int): Int {\n  return 1\n}'],
  ['a.kt', 'fun a(b: Int) = 1'],
  ['a.swift', 'var a: Int {\n  return 1\n}'],
  ['a.dart', 'int a(int b) => 1;'],
  ['a.scala', 'def a(b: Int) = 1'],
  ['a.pl', 'sub a { 1 }'],
])('a new body is no new signature in %s: %j', async (path, text) => {
  const signature = async (code: string) => (await outlineOf(path, `${code}\n`)).definitions[0].signature;
  expect(await signature(text.replace('1', '2'))).toBe(await signature(text));
});

describe('a component', () => {
  test('of Vue has both its scripts read, and the uses in its template', async () => {
    const code = [
      '<template>',
      '  <PriceTag :title="label(item)" @click.stop="save">Item(s): {{ money.format(1) }}</PriceTag>',
      '</template>',
      '<!--',
      '<script>function old() {}</script>',
      '-->',
      '<script>export const LIMIT = 3</script>',
      '<script setup lang="ts" generic="T extends Array<string>">',
      "import PriceTag from './PriceTag.vue';",
      'function save(item: T) {}',
      '</script>',
      '<style>a { color: rgb(0, 0, 0) }</style>',
    ];
    expect(await summary('a.vue', code)).toEqual({
      definitions: ['value LIMIT 7-7', 'function save 10-10'],
      calls: 'PriceTag:2 label:2 save:2 format:2',
      imports: '9-9',
    });
  });

  test('of Svelte has its module script read, and no script of the page', async () => {
    const code = [
      '<script context="module" lang="ts">export const load = (): void => {};</script>',
      '<script>let count = 0;</script>',
      '<svelte:head>',
      '  <script>function track() {}</script>',
      '</svelte:head>',
      '<script type="application/ld+json">{ "a": 1, "b": 2 }</script>',
      '{#if isOpen(count)}<button onclick={close} use:focus>{@html "<script>("}</button>{/if}',
    ];
    expect(await summary('a.svelte', code)).toMatchObject({
      definitions: ['function load 1-1', 'value count 2-2'],
      calls: expect.stringContaining('isOpen:7 close:7 focus:7'),
    });
  });

  test('has its errors on its own lines, and none in a language that is not read', async () => {
    expect(await findSyntaxErrors('a.vue', '<template>é😀</template>\n\n<script>\ngo(1));\n</script>')).toEqual([
      { line: 4 },
    ]);
    expect(await findSyntaxErrors('a.vue', '<script lang="coffee">\ngo = -> 1\n</script>')).toEqual([]);
  });
});
