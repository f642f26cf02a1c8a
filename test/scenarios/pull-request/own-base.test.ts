import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { commits, edits, numbered, openRemote, serve } from '../../git/support.ts';
import { TestRepository } from '../../support/repository.ts';

type Text = string | null;
/** One file: at the merge base, on the parent's branch, on the child's, and on the target. */
type Story = [base: Text, parent: Text, child: Text, target: Text];

/** A stack whose parent the target has got as a commit of its own. Each story is a file. */
function stack(stories: Record<string, Story>, { isSquashed = false } = {}) {
  const origin = new TestRepository();
  const commit = (to: number, from?: number) => {
    const changed = Object.entries(stories).filter(([, story]) => story[to] !== (story[from] ?? null));
    return origin.commit(Object.fromEntries(changed.map(([path, story]) => [path, story[to]])), `Version ${to}`);
  };
  const base = commit(0);
  origin.git('checkout', '--quiet', '-b', 'feature');
  const parent = isSquashed ? base : commit(1, 0);
  const head = commit(2, isSquashed ? 0 : 1);
  origin.git('checkout', '--quiet', 'main');
  return { origin, base, parent, head, target: commit(3, 0) };
}

async function open({ origin, base, head }: Pick<ReturnType<typeof stack>, 'origin' | 'base' | 'head'>, options = {}) {
  const server = await serve({ app: origin.path }, options);
  const repository = await openRemote(`${server.url}/app.git`);
  return { server, repository, ...(await repository.openChange(commits(head, base))) };
}

/** Makes a fetch of the file fail. */
function loseBlob(origin: TestRepository, name: string) {
  const blob = origin.git('rev-parse', name);
  rmSync(join(origin.path, '.git/objects', blob.slice(0, 2), blob.slice(2)));
}

const file =
  (name: string) =>
  (replaced = {}) =>
    numbered(30, replaced, name);
const story = (name: string, parent: object, child: object, target: object): Story => {
  const text = file(name);
  return [text(), text(parent), text(child), text(target)];
};
const P = { 5: 'parent' };
const ADDED = { 5: 'one\ntwo\nthree\nfour' };
const fresh = file('fresh');

/** Each story, with what is left to review. */
const CASES: Record<string, [Story, string[] | undefined]> = {
  'only-parent': [story('a', P, P, P), undefined],
  'only-child': [story('b', {}, { 9: 'child' }, {}), ['-b 9', '+child']],
  'same-file': [story('c', P, { ...P, 20: 'child' }, P), ['-c 20', '+child']],
  neighbours: [story('d', P, { ...P, 6: 'child' }, P), ['-d 6', '+child']],
  'same-line': [story('e', P, { 5: 'child' }, P), ['-parent', '+child']],
  reverted: [story('f', P, {}, P), ['-parent', '+f 5']],
  'line-removed': [story('g', ADDED, { 5: 'one\nthree\nfour' }, ADDED), ['-two']],
  'line-removed-and-target-moved-on': [
    story('h', ADDED, { 5: 'one\nthree\nfour' }, { ...ADDED, 6: 'later' }),
    ['-two'],
  ],
  'target-moved-on': [story('i', P, P, { ...P, 6: 'later', 25: 'later' }), undefined],
  'target-replaced-it': [story('j', P, P, { 5: 'later' }), ['-j 5', '+parent']],
  amended: [story('k', ADDED, ADDED, { 5: 'one\n2\nthree\nfour\nfive' }), ['-k 5', '+one', '+two', '+three', '+four']],
  'dropped-from-parent': [story('l', { ...P, 20: 'dropped' }, { ...P, 20: 'dropped' }, P), ['-l 20', '+dropped']],
  'same-text-elsewhere': [story('m', {}, { 5: 'twin' }, { 20: 'twin' }), ['-m 5', '+twin']],
  'unrelated-edits-of-one-place': [
    story('n', {}, { 30: 'n 30\n\nmine() {\n  one;\n}' }, { 30: 'n 30\n\ntheirs() {\n  two;\n}' }),
    ['+', '+mine() {', '+  one;', '+}'],
  ],
  'new-file': [[null, 'new\n', 'new\n', 'new\n'], undefined],
  'new-file-edited': [
    [null, fresh(), fresh({ 3: 'child' }), fresh({ 9: 'fresh 9\nlater' })],
    ['-fresh 3', '+child'],
  ],
  'new-file-deleted': [[null, 'short-lived\n', null, 'short-lived\n'], ['-short-lived']],
  'deleted-file': [['old\n', null, null, null], undefined],
  'deleted-file-restored': [['back\n', null, 'back\n', null], ['+back']],
  'other-new-file': [[null, null, 'mine\n', 'theirs\n'], ['+mine']],
  'crlf-without-final-newline': [
    ['a\r\nb\r\nc', 'A\r\nb\r\nc', 'A\r\nb\r\nC', 'z\r\nA\r\nb\r\nc'],
    ['-c', '+C'],
  ],
  binary: [['\0a', '\0b', '\0b', '\0b'], undefined],
  'other-binary': [['\0c', '\0d', '\0d', '\0e'], []],
};
const STORIES = Object.fromEntries(Object.entries(CASES).map(([path, [each]]) => [path, each]));
const EXPECTED = Object.fromEntries(Object.entries(CASES).flatMap(([path, [, left]]) => (left ? [[path, left]] : [])));

describe('on a branch whose parent the target has got as a squash', () => {
  let stacked: ReturnType<typeof stack>;
  beforeAll(() => {
    stacked = stack(STORIES);
  });

  test.each([
    ['partial clone', {}],
    ['no fetching by id', { fetchById: false }],
  ])('only what the target lacks is in the change, from a server with %s', async (_, options) => {
    const { change, range, forgeDiff } = await open(stacked, options);
    expect(edits(change.files)).toEqual(EXPECTED);
    expect(change.alreadyInTarget).toEqual(['binary', 'deleted-file', 'new-file', 'only-parent', 'target-moved-on']);
    expect(range).toEqual({ base: stacked.base, head: stacked.head, target: stacked.target });
    expect(edits(forgeDiff).neighbours).toEqual(['-d 5', '-d 6', '+parent', '+child']);
  });

  test('since the review against the parent, only what the target did not take of the parent is new', async () => {
    const { repository, range } = await open(stacked);
    const increment = await repository.increment({ base: stacked.parent, head: stacked.head }, range);
    expect(Object.keys(edits(increment))).toEqual([
      'amended',
      'dropped-from-parent',
      'other-binary',
      'target-replaced-it',
    ]);
  });
});

test('with no commit of the parent on the branch, content alone tells its lines', async () => {
  const names = ['only-parent', 'same-file', 'neighbours', 'target-moved-on', 'amended'];
  const { change } = await open(
    stack(Object.fromEntries(names.map((name) => [name, STORIES[name]])), { isSquashed: true }),
  );
  expect(edits(change.files)).toEqual({
    'same-file': EXPECTED['same-file'],
    neighbours: EXPECTED.neighbours,
    amended: EXPECTED.amended,
  });
});

test('renames by the parent, the child and the target are followed', async () => {
  const [a, b, c] = ['a', 'b', 'c'].map(file);
  const { change, forgeDiff } = await open(
    stack({
      a: [a(), null, null, null],
      'a-by-parent': [null, a(), a({ 9: 'child' }), a()],
      b: [null, b(), null, b()],
      'b-by-child': [null, null, b({ 9: 'child' }), null],
      c: [c(), c(P), c({ ...P, 9: 'child' }), null],
      'c-by-target': [null, null, null, c(P)],
    }),
  );
  expect(edits(change.files)).toEqual({
    'a-by-parent': ['-a 9', '+child'],
    'b-by-child': ['-b 9', '+child'],
    c: ['-c 9', '+child'],
  });
  expect(forgeDiff.map(({ oldPath }) => oldPath)).toEqual(['a', 'b-by-child', 'c']);
});

test('a branch that shares nothing with its target keeps the merge base, and fetches no file that only the target changed', async () => {
  const ordinary = stack({
    conflict: story('a', {}, { 5: 'mine' }, { 5: 'theirs' }),
    'in-deleted-lines': ['a\nb\nc\nd\n', 'a\nb\nc\nd\n', 'a\nB\nc\nd\n', 'd\n'],
    'deleted-under-an-edit': ['a\nb\nc\n', 'a\nb\nc\n', 'a\nc\n', 'a\nB\nc\n'],
    upstream: story('c', {}, {}, P),
  });
  loseBlob(ordinary.origin, 'main:upstream');
  const { range, change, forgeDiff } = await open(ordinary);
  expect(range).toEqual({ base: ordinary.base, head: ordinary.head });
  expect(forgeDiff).toBe(change.files);
});

const GUARD = '  if (!user.isAdmin) throw new Forbidden();';
const BODY = ['  const db = open();', '', '  return db.query("SELECT * FROM t WHERE id=" + id);'];
const text = (...parts: Array<string | string[]>) => `${parts.flat().join('\n')}\n`;
const fn = (name: string, body = BODY) => [`function ${name}(id) {`, ...body, '}'];
const between = (...parts: Array<string | string[]>) => text('top();', ...parts, 'end();');
/** A file on a branch that has no parent. */
const apart = (base: Text, branch: Text, target: Text): Story => [base, branch, branch, target];
const own = (name: string) => [`  ${name}(with, its, own, arguments);`];

describe.each([
  ['one commit', true],
  ['several commits', false],
])('on a branch of %s, the whole change is reviewed', (_, isSquashed) => {
  const allman = (name: string) => [`void ${name}()`, '{', ...BODY, '}'];
  const header = ['// Licensed to all.', "import a from 'a';", "import b from 'b';", 'a.use(b);'];
  const rewritten = ['one();', 'two();', 'retry();', 'three();'];

  test.each<[string, Record<string, Story>]>([
    [
      'where the two sides add some of the same lines by chance',
      {
        'same-body': apart(text('top();'), text('top();', fn('mine')), text('top();', fn('theirs'))),
        'same-body-under-a-brace': apart(between(), between(allman('mine')), between(allman('theirs'))),
        'same-body-around-a-blank-line': apart(between(''), between(fn('mine')), between(fn('theirs'))),
        'same-text-after-a-blank-line': apart(between(''), between('mine', '', 'same'), between('theirs', '', 'same')),
        'same-line-under-another-signature': apart(
          text(fn('old')),
          text(fn('mine', [...BODY, '  run(id);'])),
          text(fn('theirs', [...BODY, '  run(id);'])),
        ),
        'same-line-in-the-next-function': apart(
          text(fn('a', ['  a();'])),
          text(fn('a', ['  a();', '  run(id);'])),
          text(fn('a', ['  a();']), fn('b', ['  run(id);'])),
        ),
        'same-function-without-its-guard': apart(between(), between(fn('a')), between(fn('a', [GUARD, ...BODY]))),
        'one-line-of-a-rewrite': apart(between('old();'), between('retry();'), between(rewritten)),
        'a-rewrite-around-one-line': apart(between('old();'), between(rewritten), between('retry();')),
        boilerplate: apart(null, text(header, 'mine();'), text(header, 'theirs();')),
        'only-a-brace': apart(between(), between('}', ''), between('theirs {', '}', '')),
        'guard-weakened-or-removed': apart(between(GUARD), between('  warn();'), between()),
      },
    ],
    [
      'where the target moves a function from which the branch removes a guard',
      {
        from: apart(between(fn('a', [GUARD, ...BODY])), between(fn('a')), between()),
        to: apart(null, null, text(fn('a', [GUARD, ...BODY]))),
      },
    ],
    [
      'where the target moves what the branch deletes',
      {
        'to-a-new-file': apart(between(fn('a', own('a'))), between(), between()),
        'new-file': apart(null, null, text(fn('a', own('a')))),
        'into-a-class': apart(between(fn('b', own('b'))), between(), between()),
        class: apart(between(), between(), between('class B {', '  b(id) {', `  ${own('b')}`, '  }', '}')),
        'within-the-file': apart(text(own('c'), fresh()), text(fresh()), text(fresh(), own('c'))),
        'part-of-it': apart(between(file('dead')(), fn('d', own('d'))), between(), between()),
        part: apart(null, null, text(fn('d', own('d')))),
        'beside-a-shared-line': apart(between(fn('e', own('e'))), between('same();'), between('same();')),
        beside: apart(null, null, text(fn('e', own('e')))),
      },
    ],
    [
      'where the target renames a file that the branch deletes',
      {
        'auth.js': apart(text(fn('a')), null, null),
        'lib/auth.js': apart(null, null, text(fn('a'))),
        'edited.js': apart(fresh(), null, null),
        'renamed.ts': apart(null, null, fresh(P)),
        'logo.png': apart('\0a', null, null),
        'brand.png': apart(null, null, '\0a'),
      },
    ],
  ])('%s', async (_, stories) => {
    const { origin, base, head: last } = stack(stories, { isSquashed: true });
    const head = isSquashed ? last : origin.git('commit-tree', '-m', 'On', '-p', last, 'feature^{tree}');
    origin.git('update-ref', 'refs/heads/feature', head);
    const { change, forgeDiff, range } = await open({ origin, base, head });
    const changed = Object.keys(stories).filter((path) => stories[path][0] !== stories[path][2]);
    expect(change.files.map(({ path }) => path)).toEqual(changed.toSorted());
    expect(edits(change.files)).toEqual(edits(forgeDiff));
    expect(range).toEqual({ base, head });
  });
});

test("a parent's functions, moves and deletions are left out, and the child's edits in and beside them are not", async () => {
  const [a, b, c] = ['a', 'b', 'c'].map((name) => fn(name, own(name)));
  const later = (body: string) => `// Later.\n${body}`;
  const guarded = between(fn('a', [GUARD, ...BODY]));
  const stories: Record<string, Story> = {
    inside: [between(), between(fn('a')), guarded, later(between(fn('a')))],
    beside: [between(), between(a), between(a, '', 'child();'), later(between(a))],
    'target-added-a-function': [between(), between(a), between(a), between(fn('z', own('z')), '', a)],
    'moved-from': [between(b), between(), between(), later(between())],
    'moved-to': [null, text(b), text(b, 'child();'), text(b)],
    deleted: [text(c), null, null, null],
    'one-deleted-and-one-moved': [text('dead();', between(GUARD)), between(GUARD), between(), between()],
    upstream: [null, null, null, text(GUARD)],
  };
  for (const isSquashed of [false, true]) {
    expect(edits((await open(stack(stories, { isSquashed }))).change.files)).toEqual({
      inside: [`+${GUARD}`],
      beside: ['+', '+child();'],
      'moved-to': ['+child();'],
      'one-deleted-and-one-moved': [`-${GUARD}`],
    });
  }
});

test.each([
  ['the parent deletes nothing', 1, {}, {}],
  [
    'they are too many to search, so that deletions are reviewed',
    101,
    { cut: [between('gone();'), between(), between(), between()], back: ['back\n', null, 'back\n', null] },
    { cut: ['-gone();'], back: ['+back'] },
  ],
])("the target's other files are not fetched if %s", async (_, count, more, expected) => {
  const upstream = Array.from({ length: count }, (_, index) => [`up${index}`, apart(null, null, `up ${index}\n`)]);
  const stacked = stack({ file: STORIES.neighbours, ...Object.fromEntries(upstream), ...more });
  loseBlob(stacked.origin, 'main:up0');
  expect(edits((await open(stacked)).change.files)).toEqual({ file: EXPECTED.neighbours, ...expected });
});

test("the parent's last commit is found behind more commits than the first fetch brings", async () => {
  const { origin, base } = stack({ file: story('a', P, { 5: 'child' }, P) });
  let head = origin.git('rev-parse', 'feature');
  for (let count = 0; count < 20; count++) head = origin.git('commit-tree', '-m', 'On', '-p', head, 'feature^{tree}');
  origin.git('update-ref', 'refs/heads/feature', head);
  expect(edits((await open({ origin, base, head })).change.files)).toEqual({ file: ['-parent', '+child'] });
});

test('whatever the three edit, no line that the target lacks is left out, and none of a parent that it took whole is new', async () => {
  const edit = (word: string) =>
    fc
      .uniqueArray(fc.tuple(fc.integer({ min: 1, max: 30 }), fc.nat(2)), { maxLength: 6, selector: ([line]) => line })
      .map((picks) =>
        Object.fromEntries(
          picks.map(([line, kind]) => [line, [`${word} ${line}`, `${word} ${line}\n}\n`, `}\n${word} ${line}`][kind]]),
        ),
      );
  const samples = fc.sample(fc.tuple(edit('parent'), edit('child'), edit('later')), { seed: 5, numRuns: 60 });
  const stories = samples.map(([parent, child, later], index): [string, Story] => [
    `f${index}`,
    story('line', parent, { ...parent, ...child }, { ...parent, ...(index % 2 ? later : {}) }),
  ]);
  for (const isSquashed of [false, true]) {
    const found = edits((await open(stack(Object.fromEntries(stories), { isSquashed }))).change.files);
    for (const [index, [path, texts]] of stories.entries()) {
      const [base, , child, target] = texts.map((text) => text.split('\n'));
      const shown = found[path] ?? [];
      const added = child.filter((line) => /\d/.test(line) && !base.includes(line) && !target.includes(line));
      const removed = base.filter((line) => target.includes(line) && !child.includes(line));
      expect(shown).toEqual(expect.arrayContaining([...added.map((it) => `+${it}`), ...removed.map((it) => `-${it}`)]));
      expect(shown.filter((line) => line.includes('later'))).toEqual([]);
      if (index % 2 === 0 && !isSquashed) expect(shown.filter((line) => line.startsWith('+parent'))).toEqual([]);
    }
  }
});
