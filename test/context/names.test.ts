import { afterAll, describe, expect, test } from 'vitest';
import { dialectOf } from '../../src/context/names/imports.ts';
import { moduleFinder } from '../../src/context/names/modules.ts';
import { numbered, openChange } from './open-context.ts';

const gap = numbered(12, () => '');
const headings = (text) => text.match(/^\S+ \((uses|defines) .*\)$/gm) ?? [];

/** Each story: the files, the changed file with what is replaced in it, and the related code's headings. */
const STORIES = {
  'a path alias and a barrel, but not a namesake of a library': {
    files: {
      'tsconfig.json': '// Aliases\n{ "compilerOptions": { "paths": { "@kit": ["web/kit/index.ts"], } } }\n',
      'web/kit/index.ts': "export * from './price.js';\nexport * from './select.js';\n",
      'web/kit/price.ts': 'export function format(n) {}\n',
      'web/kit/select.tsx': 'export function Select() {}\n',
      'web/format.ts': 'export function format(n) {}\n',
      'web/page.tsx': `import { Select } from '@mui/material';\nimport { format as show } from '@kit';\n${gap}OLD;\n`,
    },
    edit: ['web/page.tsx', '<Select title={show(1)} />'],
    related: ['web/kit/price.ts (defines format)'],
  },
  'a package of the workspace': {
    files: {
      'packages/money/package.json': '{ "name": "@shop/cash" }\n',
      'packages/money/src/index.js': 'export function round(n) {}\n',
      'app/main.js': `import * as cash from '@shop/cash';\n${gap}OLD;\n`,
    },
    edit: ['app/main.js', 'cash.round(Math.floor(1))'],
    related: ['packages/money/src/index.js (defines round)'],
  },
  'callers of the changed function, under any name': {
    files: {
      'a/parse.js': 'export function parseHeader(OLD) {}\n',
      'b/parse.js': 'export function parseHeader(text) {}\n',
      'one.js': "import { parseHeader as read } from './a/parse.js';\nread(1);\n",
      'two.js': "import { parseHeader } from './b/parse.js';\nparseHeader(1);\n",
    },
    edit: ['a/parse.js', 'text, limit'],
    related: ['one.js (uses parseHeader, whose signature changes)'],
  },
  'Go packages and receivers': {
    files: {
      'go.mod': 'module example.com/shop\n',
      'errors/errors.go': 'package errors\nfunc New(text string) {\n}\n',
      'cmd/new.go': 'package main\nfunc New(text string) {\n}\n',
      'cmd/file.go': 'package main\nfunc (f *File) Close() {\n}\n',
      'store/db.go': 'package store\nfunc (d *DB) Close() {\n}\n',
      'cmd/main.go': `package main\nimport (\n"errors"\n"example.com/shop/store"\n)\nfunc run(d *store.DB) {\nOLD\n}\n`,
    },
    edit: ['cmd/main.go', 'errors.New("a")\nd.Close()'],
    related: ['store/db.go (defines Close)'],
  },
  'Python modules': {
    files: {
      'src/shop/__init__.py': '',
      'src/shop/json.py': 'def loads(text):\n    pass\n',
      'src/shop/auth/__init__.py': 'from .tokens import issue\n',
      'src/shop/auth/tokens.py': 'def issue():\n    pass\nclass Session:\n    token = 1\n',
      'src/shop/view.py': `import json\nfrom shop.auth import issue\n${gap}OLD\n`,
    },
    edit: ['src/shop/view.py', 'token = json.loads(issue())'],
    related: ['src/shop/auth/tokens.py (defines issue)'],
  },
  'Java packages, declared types and overloads': {
    files: {
      'a/Cart.java': `package shop.a;\nclass Cart {\n  void add(int a) {}\n${gap}  void add(OLD) {}\n}\n`,
      'a/One.java': 'package shop.a;\nclass One {\n  void f(Cart c) { c.add(1); }\n}\n',
      'a/Two.java': 'package shop.a;\nclass Two {\n  void f(Cart c) { c.add(g(2, 3)); }\n}\n',
      'b/Three.java': 'package shop.b;\nimport other.Cart;\nclass Three {\n  void f(Cart c) { c.add(1, 2); }\n}\n',
      'b/Four.java': 'package shop.b;\nimport shop.a.*;\nclass Four {\n  void f(Cart c) { c.add(1, 2); }\n}\n',
      'a/Five.java': 'package shop.a;\nclass Five {\n  void f(List<Integer> c) { c.add(1, 2); }\n}\n',
    },
    old: 'int a, int b',
    edit: ['a/Cart.java', 'int a, long b'],
    related: ['b/Four.java (uses add, whose signature changes)'],
  },
  'C# members and extension methods': {
    files: {
      'Shop/Auth.cs': 'namespace Shop;\nclass Auth {\n  public void InvokeAsync(int a) {}\n}\n',
      'Shop/Text/Helpers.cs':
        'namespace Shop.Text;\nstatic class Helpers {\n  public static void Tidy(this string a) {}\n}\n',
      'Shop/Log.cs':
        'using Shop.Text;\nnamespace Shop;\nclass Log {\n  void Run(RequestDelegate next, string s) {\n    OLD;\n  }\n}\n',
    },
    edit: ['Shop/Log.cs', 'next.InvokeAsync(1); s.Tidy()'],
    related: ['Shop/Text/Helpers.cs (defines Tidy)'],
  },
  'Rust paths': {
    files: {
      'src/lib.rs': 'mod io;\nmod net;\n',
      'src/io.rs': 'pub fn read() {}\npub fn open() {}\n',
      'src/net/mod.rs': 'pub fn open() {}\n',
      'src/net/tcp.rs': `use std::fs::read;\nuse crate::{io::{self}};\n${gap}fn run() {\n  OLD;\n}\n`,
    },
    edit: ['src/net/tcp.rs', 'read(io::open())'],
    related: ['src/io.rs (defines open)'],
  },
  'includes, but not what is static elsewhere': {
    files: {
      'include/lib/list.h': '#define LIST_SIZE 4\n',
      'src/other.c': 'static int grow_list(void) {\n}\n',
      'src/main.c': `#include <lib/list.h>\n${gap}int run(void) {\n  OLD;\n}\n`,
    },
    edit: ['src/main.c', 'grow_list() + LIST_SIZE'],
    related: ['include/lib/list.h (defines LIST_SIZE)'],
  },
  'only the users of the very method that is removed': {
    files: {
      'm/body.go': 'package m\nOLD\n',
      'm/match.go': 'package m\nfunc (m *Match) Provision() {\n}\n',
      'm/one.go': 'package m\nfunc one() {\n\tx := &Match{}\n\tx.Provision()\n}\n',
      'm/two.go': 'package m\nfunc two() {\n\tx := &Body{}\n\tx.Provision()\n}\n',
    },
    old: 'func (b *Body) Provision() {\n}',
    edit: ['m/body.go', ''],
    related: ['m/two.go (uses Provision, which the change removes)'],
  },
  'a function that only moves within its package': {
    files: { 'm/a.go': 'package m\nOLD\n', 'm/use.go': 'package m\nfunc use() {\n\tcleanUp()\n}\n' },
    old: 'func cleanUp() {\n}',
    edit: ['m/a.go', ''],
    added: { 'm/b.go': 'package m\n\n// Moved here.\nfunc cleanUp() {\n}\n' },
    related: ['m/b.go (defines cleanUp)'],
  },
  'no removal of a function that is now passed on': {
    files: { 'a.js': 'OLD\n', 'use.js': "import { tidy } from './a.js';\ntidy();\n" },
    old: 'export function tidy() {}',
    edit: ['a.js', "export { tidy } from 'tidier';"],
    related: ['use.js (uses tidy, which changes)'],
  },
};

test.each(Object.entries(STORIES))(
  'related code follows %s',
  async (_, { files, old = 'before', edit, added, related }) => {
    const [path, text] = edit;
    const change = await openChange(
      { ...files, [path]: files[path].replace('OLD', old) },
      { ...added, [path]: files[path].replace('OLD', text) },
    );
    const found = await change.context().relatedTo(path);
    await change.close();
    expect(headings(found)).toEqual(related);
  },
);

test.each([
  ['app/lib/a.dart', "import 'package:app/ui/b.dart' as b;", 'app/lib/ui/b.dart', 'other/lib/ui/b.dart'],
  ['src/shop/A.kt', 'import shop.text.tidy', 'src/shop/text/Strings.kt', 'src/shop/net/Strings.kt'],
  ['src/A.scala', 'import shop.{Cart => Basket}', 'src/shop/Cart.scala', 'src/shop/Basket.scala'],
  ['src/A.php', 'use Shop\\Cart as Basket;', 'src/Shop/Cart.php', 'src/Shop/Basket.php'],
  ['bin/a.pl', 'use Shop::Cart qw(total);', 'lib/Shop/Cart.pm', 'lib/Other/Cart.pm'],
  ['bin/a.sh', 'source "$(dirname "$0")/common.sh"', 'bin/common.sh', 'test/common.sh'],
  ['src/pages/A.vue', "<script>import B from '@/ui/B.vue'</script>", 'src/ui/B.vue', 'src/pages/B.vue'],
  ['src/routes/a.svelte', "import { b } from '$lib/b';", 'src/lib/b.ts', 'src/routes/b.ts'],
  ['lib/a.rb', "require 'shop/cart'", 'lib/shop/cart.rb', 'lib/cart.rb'],
])('an import in %s is resolved', async (from, text, meant, namesake) => {
  const [imported] = dialectOf(from).importsIn(`${text}\n`);
  expect(await moduleFinder(null, [from, namesake, meant]).filesOf(imported, from, dialectOf(from))).toEqual([meant]);
});

describe('definition', async () => {
  const wrapper = (list) => `  void send(${list}) {\n    send(1, 2, 3, 4, 5);\n  }\n`;
  const use = (code) =>
    `package shop;\nimport shop.z.Mail;\nclass Use {\n  void run(Mail mail) {\n    ${code}\n  }\n}\n`;
  const change = await openChange(
    {
      'shop/Post.java': 'package shop;\nclass Post {\n  void send(int a, int b, int c, int d) {\n    go();\n  }\n}\n',
      'shop/z/Mail.java': `package shop.z;\nclass Mail {\n${['', 'int a', 'int a, int b', 'int a, int b, int c', 'int a, int b, int c, int d'].map(wrapper).join('')}  void send(int a, int b, int c, int d, int e) {\n    go();\n  }\n}\n`,
      'shop/Use.java': use(''),
    },
    { 'shop/Use.java': use('mail.send(1, f(2, 3), "4, 5", 6);') },
  );
  afterAll(change.close);
  const shown = async (query) =>
    (await change.context().ask({ kind: 'definition', query })).match(/^\S+\.java\n\d+/gm).slice(0, 2);

  test('gives the overload that the change calls, and then the one that does the work', async () => {
    expect(await shown('send')).toEqual(['shop/z/Mail.java\n15', 'shop/z/Mail.java\n18']);
  });

  test('goes by the class or the arguments in the query', async () => {
    expect((await shown('Post.send'))[0]).toBe('shop/Post.java\n3');
    expect((await shown('send(a, b)'))[0]).toBe('shop/z/Mail.java\n9');
  });
});
