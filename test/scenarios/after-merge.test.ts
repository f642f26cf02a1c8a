import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { commits, numbered, openRemote } from '../git/support.ts';
import { brief, MergedHistory } from '../stats/merged-history.ts';
import { GIT_ENVIRONMENT } from '../support/repository.ts';

const cart = (replaced: Record<number, string> = {}) => ({ 'cart.js': numbered(30, replaced) });
const OURS = { 10: 'a()\nb()\nc()' };

function withFeature(files = cart(OURS)) {
  const history = new MergedHistory(cart());
  return { history, change: history.merge({ commits: [files] }) };
}

test.each([
  ['rewrites a line', { 10: 'a()\nB()\nc()' }, 11],
  ['removes a line', { 10: 'a()\nb()' }, 12],
  ['adds a line among them', { 10: 'a()\nguard()\nb()\nc()' }, 11],
  ['adds a guard in front', { 10: 'guard()\na()\nb()\nc()' }, 10],
  ['adds a function in front', { 10: 'other()\n\na()\nb()\nc()' }, null],
  ['adds code behind', { 10: 'a()\nb()\nc()\nother()' }, null],
  ['adds only a comment', { 10: 'a()\n// why\nb()\nc()' }, null],
  ['only indents', { 10: '  a()\n  b()\n  c()' }, null],
  ['changes the line before', { ...OURS, 9: 'other()' }, null],
  ['changes the line after', { ...OURS, 11: 'other()' }, null],
])('a fix that %s', async (_, lines, line) => {
  const { history } = withFeature();
  history.commit(cart(lines), 'Fix it');
  expect(await history.defects()).toEqual([line === null ? [] : [`fix cart.js:${line} Fix it`]]);
});

test('a fix that puts back what the pull request removed', async () => {
  const { history } = withFeature({ 'cart.js': numbered(30).replace('line 10\n', '') });
  history.commit({ 'cart.js': `top()\n${numbered(30).replace('line 10\n', '')}` }, 'Fix the top');
  history.commit({ 'cart.js': `top()\n${numbered(30)}` }, 'Fix the check');
  expect(await history.defects()).toEqual([['fix cart.js:9 Fix the check']]);
});

test('lines outlive new line endings and indenting, but not a rewrite', async () => {
  const { history } = withFeature();
  const reformatted = (lines: string) => ({ 'cart.js': numbered(30, { 10: lines }).replace(/(.*)\n/g, '\t$1\r\n') });
  history.commit(reformatted(OURS[10]), 'Reformat');
  history.merge({ commits: [reformatted('A()\nb()\nc()')] });
  history.merge({ commits: [reformatted('AA()\nb()\nc()')], title: 'Fix A' });
  history.merge({ commits: [reformatted('AA()\nb()\nC()')], title: 'Fix C', method: 'squash' });
  expect(await history.defects()).toEqual([['fix cart.js:12 Fix C (#4)'], ['fix cart.js:10 Fix A'], [], []]);
});

test('a pull request does not own what it only moved, nor tests, documents and generated files', async () => {
  const history = new MergedHistory({ ...cart(), '.gitattributes': 'api.js linguist-generated\n' });
  const others = (text: string) =>
    Object.fromEntries(['cart.test.js', 'GUIDE.md', 'yarn.lock', 'api.js'].map((path) => [path, `${text} ${path}\n`]));
  const moved = (lines) => ({ 'lib/かご "1".js': numbered(30, lines) });
  history.merge({ commits: [{ 'cart.js': null, ...moved({ 5: 'new()' }), ...others('one') }] });
  history.commit({ ...moved({ 5: 'new()', 20: 'old()' }), ...others('two') }, 'Fix old code');
  history.commit(moved({ 5: 'mended()', 20: 'old()' }), 'Fix new code');
  expect(await history.defects()).toEqual([['fix lib/かご "1".js:5 Fix new code']]);
});

test('neither its own fixes, those inside a later feature, nor a sweep count', async () => {
  const history = new MergedHistory(cart());
  history.merge({ commits: [cart({ 10: 'x()' }), cart(OURS)], messages: ['Add', 'Fix it'], method: 'rebase' });
  history.merge({ commits: [cart({ 10: 'A()\nb()\nc()' })], messages: ['Fix my work'] });
  const many = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`${index}.js`, `${index}`]));
  history.commit({ ...many, ...cart({ 10: 'A()\nB()\nc()' }) }, 'Fix all warnings');
  expect(await history.defects()).toEqual([[], []]);
});

test('a revert counts against what it names, and against nothing beside it', async () => {
  const { history } = withFeature();
  const shortened = history.merge({ commits: [cart({ 10: 'a()\nc()' })] });
  const guide = history.merge({ commits: [{ 'GUIDE.md': 'Wrong.\n' }], method: 'squash', title: 'Explain' });
  history.git('revert', '--no-edit', '-m', '1', shortened.mergeCommit);
  history.git('revert', '--no-edit', guide.mergeCommit);
  expect(await history.defects()).toEqual([
    [],
    ['revert cart.js:10 Revert "Merge pull request #2 from dev/work"'],
    ['revert - Revert "Explain (#3)"'],
  ]);
});

test('a fix counts within the window, and the verdict tells whether that is over', async () => {
  const { history } = withFeature();
  history.wait(29);
  history.commit(cart({ 10: 'A()\nb()\nc()' }), 'Fix in time');
  history.wait(2);
  history.commit(cart({ 10: 'A()\nB()\nc()' }), 'Fix too late');
  history.merge({ commits: [{ 'new.js': 'new()\n' }] });
  expect([...(await (await history.open()).search()).values()]).toMatchObject([
    { isWindowOver: true, defects: [{ subject: 'Fix in time', committedAt: '2026-01-30T04:00:00.000Z' }] },
    { isWindowOver: false, defects: [] },
  ]);
});

test('follows a merge that `git pull` has pushed off the main line', async () => {
  const { history, change } = withFeature();
  const first = history.commit(cart({ 10: 'A()\nb()\nc()' }), 'Fix A');
  history.git('reset', '--hard', `${change.mergeCommit}~`);
  history.commit({ 'local.js': 'local()\n' }, 'Local work');
  history.git('merge', '-m', "Merge branch 'main' of example.test:shop", first);
  history.commit(cart({ 10: 'A()\nb()\nC()' }), 'Fix C');
  expect(await history.defects()).toEqual([['fix cart.js:10 Fix A', 'fix cart.js:12 Fix C']]);
});

test.each(['kept', 'pushed over'])('tells our finding at the place when its commit was %s', async (fate) => {
  const history = new MergedHistory(cart());
  const top = { 1: numbered(8, {}, 'top').trim() };
  const change = history.merge({ commits: [cart({ 10: 'a()', 25: 'z()' })], meanwhile: cart(top), method: 'squash' });
  const flag = (id: string, line: number, quote: string) => ({
    thread: { id, url: `thread/${id}`, fate: 'wont-fix' as const },
    commit: fate === 'kept' ? change.head : 'f'.repeat(40),
    location: { path: 'cart.js', side: 'new' as const, startLine: line, endLine: line },
    quote,
  });
  // Were it not shifted, the second would lie on the line of the first fix.
  change.flags = [flag('near', 10, 'a()'), flag('far', 17, 'line 17')];
  history.commit(cart({ ...top, 10: 'A()', 25: 'z()' }), 'Fix A');
  history.commit(cart({ ...top, 10: 'A()', 25: 'Z()' }), 'Fix Z');
  expect((await (await history.open()).search()).get(1).defects).toMatchObject([
    { place: { line: 17, url: `${change.mergeCommit}/cart.js#L17` }, flagged: { id: 'near', fate: 'wont-fix' } },
    { place: { line: 32 }, flagged: null },
  ]);
});

test('finds merges that the forge says little about, and those of a renamed branch', async () => {
  const { history, change } = withFeature();
  const forwarded = history.merge({ commits: [{ 'a.js': 'a()\n' }, { 'b.js': 'b()\n' }], method: 'fast-forward' });
  [change.mergeCommit, forwarded.mergeBase] = [null, null];
  history.commit({ ...cart({ 10: 'A()\nb()\nc()' }), 'a.js': 'A()\n' }, 'Fix both');
  history.git('branch', '--move', 'trunk');
  expect(await history.defects()).toEqual([['fix cart.js:10 Fix both'], ['fix a.js:1 Fix both']]);
});

test('what cannot be traced is unknown, and does not spoil the rest', async () => {
  const { history } = withFeature();
  const rebased = history.merge({ commits: [{ a: 'a' }, { b: 'b' }], method: 'rebase', meanwhile: { c: 'c' } });
  history.merge({ commits: [{ d: 'd' }, { e: 'e' }], method: 'rebase', meanwhile: { f: 'f' } });
  history.merge({ commits: [{ g: 'g' }] });
  rebased.head = 'f'.repeat(40);
  history.git('reset', '--hard', 'HEAD~');
  history.commit({ d: 'D' }, 'Fix d');
  expect(await history.defects()).toEqual([
    [],
    'The server no longer has the original commits.',
    ['fix d:1 Fix d'],
    'The merge is not in the history of main.',
  ]);
});

test('a refused token is a failure for every pull request', async () => {
  const { history } = withFeature();
  const verdicts = await (await history.open()).search('Basic d3Jvbmc=');
  expect([...verdicts]).toEqual([[1, { isFailure: true, unknown: expect.stringContaining('Access was refused') }]]);
});

test.each([{ filters: false }, { fetchById: false }])('works on a server with %j', async (options) => {
  const { history } = withFeature();
  history.commit(cart({ 10: 'a()\nB()\nc()' }), 'Fix it');
  history.commit(cart(), 'Move on');
  expect(await history.defects(options)).toEqual([['fix cart.js:11 Fix it']]);
});

test('the requests do not grow with the pull requests, and the cache serves a second search and a review', async () => {
  const requests = [];
  for (const count of [1, 8]) {
    const history = new MergedHistory(cart());
    const paths = Array.from({ length: count }, (_, index) => `${index}.js`);
    for (const path of paths) history.merge({ commits: [{ [path]: `${path}\n` }], method: 'rebase' });
    for (const path of paths) history.commit({ [path]: `mended ${path}\n` }, 'Fix it');
    const { server, search, url, settings } = await history.open();
    const expected = paths.map((path) => [`fix ${path}:1 Fix it`]);
    expect(brief(await search())).toEqual(expected);
    requests.push(server.requests.length);

    history.git('checkout', '--quiet', '-b', 'feature', 'HEAD~');
    const head = history.commit(cart(OURS), 'More');
    const repository = await openRemote(url, {}, settings);
    expect((await repository.openChange(commits(head))).change.files.map(({ path }) => path)).toEqual(['cart.js']);
    await repository.close();
    expect(brief(await search())).toEqual(expected);
  }
  expect(requests[1]).toBeLessThanOrEqual(requests[0] + 3);
});

test('reaches a merge that lies deeper than the first fetch', async () => {
  const { history } = withFeature();
  const filler = `commit refs/heads/main\ncommitter dev <dev@example.test> ${history.now / 1000} +0000\ndata 4\nWork\n`;
  const input = `${filler}from ${history.git('rev-parse', 'main')}\n${filler.repeat(300)}`;
  execFileSync('git', ['fast-import', '--quiet'], { cwd: history.repository.path, env: GIT_ENVIRONMENT, input });
  history.commit(cart({ 10: 'a()\nB()\nc()' }), 'Fix it');
  expect(await history.defects()).toEqual([['fix cart.js:11 Fix it']]);
});
