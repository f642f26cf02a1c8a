import { describe, expect, it } from 'vitest';
import { contextOn, TOKEN, unwrap } from '../context/open-context.ts';
import { clone, commits, openLocal, openRemote, serve } from '../git/support.ts';
import { TestRepository } from '../support/repository.ts';

const code = (...body) =>
  ['export function send(socket, data) {', ...body, '  socket.write(data);', '}', ''].join('\n');
const GUARD = '  if (socket.destroyed) return;';
const CORK = ['  socket.cork();', '  process.nextTick(() => socket.uncork());'];
const FIX = 'Fix a crash on closed sockets\n\nWriting after the end throws.';

/** Commits each `[files, message]` on `main`, and the last on `feature`. */
function repositoryOf(...steps) {
  const repository = new TestRepository({ 'send.js': code() });
  const ids = steps.map(([files, message], index) => {
    if (index === steps.length - 1) repository.git('checkout', '--quiet', '-b', 'feature');
    return repository.commit(typeof files === 'string' ? { 'send.js': files } : files, message);
  });
  return { repository, ids };
}

async function hintsOn(source, settings = {}, paths = source.change.files.map(({ path }) => path)) {
  const context = contextOn(source, settings);
  await context.prepare(await Promise.all(source.change.files.map(context.view)));
  const pieces = paths.map(async (path) => ({
    view: await context.viewOf(path),
    excerpt: (await context.excerptsOf(path))[0],
  }));
  const text = await context.undoneCommits(await Promise.all(pieces));
  return text && unwrap(text);
}

const open = ({ repository }) => openLocal(repository.path, { kind: 'range', base: 'main', head: 'feature' });
const hintsAfter = async (...steps) => hintsOn(await open(repositoryOf(...steps)));

describe('hints from history', () => {
  it('names the fix whose line the change removes, after the line has moved', async () => {
    const made = repositoryOf([code(GUARD), FIX], [`// Sends.\n${code(GUARD)}`, 'Explain'], [`// Sends.\n${code()}`]);
    expect((await hintsOn(await open(made))).replace(/\d{4}-\d\d-\d\d/, 'DATE')).toBe(
      [
        'send.js, line 3: the change removes the line `if (socket.destroyed) return;`, which this commit added.',
        `commit ${made.ids[0].slice(0, 10)}, DATE: Fix a crash on closed sockets`,
        '    Writing after the end throws.',
      ].join('\n'),
    );
  });

  it('names the fix whose faulty line the change puts back', async () => {
    const [faulty, mended] = [code('  if (data.length > LIMIT) return;'), code('  if (data.length >= LIMIT) return;')];
    expect(await hintsAfter([faulty, 'Limit'], [mended, 'fix: off by one'], [faulty])).toContain('fix: off by one');
  });

  it('names the fix whose guard the change takes from around other lines', async () => {
    const guarded = code('  if (socket.writable) {', ...CORK.map((line) => `  ${line}`), '  }');
    expect(await hintsAfter([code(...CORK)], [guarded, FIX], [code(...CORK)])).toContain('`if (socket.writable) {`');
  });

  it('takes a revert that keeps recurring for a routine', async () => {
    const release = [
      [code(...CORK), 'Release'],
      [code(), 'Reverting release changes'],
    ];
    expect((await hintsAfter(...release, ...release, release[0])).match(/^commit /gm)).toHaveLength(1);
    expect(await hintsAfter(...release, ...release, ...release, release[0])).toBe('');
  });

  it('names the revert whose code the change brings back, also in a file that it deleted', async () => {
    const revert = 'Revert "Cork writes"\n\nIt hangs under load.';
    const expected =
      /line \d: the change brings back code that this commit reverted.\n.*"Cork writes"\n +It hangs under load.$/;
    expect(await hintsAfter([code(...CORK), 'Cork writes'], [code(), revert], [code(...CORK)])).toMatch(expected);
    const file = { 'cork.js': code(...CORK).replace('send', 'cork') };
    expect(await hintsAfter([file, 'Cork writes'], [{ 'cork.js': null }, revert], [file])).toMatch(expected);
  });

  it.each([
    ['the line came from no fix', [code(GUARD), 'Skip closed sockets'], [code()]],
    ['the fix was of a typo', [code(GUARD), 'Fix a typo'], [code()]],
    ['the line is an import', [`using System.Text;\n${code()}`, FIX], [code()]],
    ['the line is reworded', [code(GUARD), FIX], [code('  if (socket.destroyed || !data) return;')]],
    ['the line moves to another file', [code(GUARD), FIX], [{ 'send.js': code(), 'guard.js': `${GUARD}\n` }]],
    ['the code that was mended goes too', [code(GUARD), FIX], ['export {};\n']],
    ['a later commit rewrote the line', [code('  if (!socket) return;'), FIX], [code(GUARD), 'Tidy'], [code()]],
    [
      'the reverted code is back already',
      [code(...CORK)],
      [code(), 'Revert "Change"'],
      [code(...CORK)],
      [code(...CORK) + code(...CORK)],
    ],
    [
      'only a squashed feature mentions a revert',
      [code(...CORK)],
      [code(), 'Plain writes\n\n* Revert "Change"'],
      [code(...CORK)],
    ],
  ])('says nothing when %s', async (_, ...steps) => {
    expect(await hintsAfter(...steps)).toBe('');
  });

  it('goes only to the shard that shows the place, and nowhere below the `repo` context', async () => {
    const source = await open(repositoryOf([code(GUARD), FIX], [{ 'send.js': code(), 'other.js': 'other();\n' }]));
    expect(await hintsOn(source, {}, ['send.js'])).toContain('Fix a crash');
    expect(await hintsOn(source, {}, ['other.js'])).toBe('');
    expect(await hintsOn(source, { context: 'files' })).toBe('');
  });

  it('tells the report when a shallow clone kept it from looking, and not otherwise', async () => {
    const { repository } = repositoryOf([code(GUARD), FIX], [code()]);
    const noticesIn = async ({ path }) => {
      const context = contextOn(await openLocal(path, { kind: 'range', base: 'HEAD~1', head: 'HEAD' }));
      await context.prepare([await context.viewOf('send.js')]);
      return context.notices();
    };
    expect(await noticesIn(clone(repository, '--depth=2'))).toEqual([{ kind: 'partial-history', detail: '' }]);
    expect(await noticesIn(repository)).toEqual([]);
  });

  it('masks the line and the message', async () => {
    const hints = await hintsAfter([code(`  login('${TOKEN}');`), `Fix the login with ${TOKEN}`], [code()]);
    expect(hints).toMatch(/login\('.*\n.*Fix the login with/);
    expect(hints).not.toContain(TOKEN.slice(0, 12));
  });

  it('is the same on a pull request with no checkout, and absent with no budget', async () => {
    const made = repositoryOf([code(GUARD), FIX], [{ 'other.js': 'other();\n' }, 'Fix another thing'], [code()]);
    const { url } = await serve({ app: made.repository.path });
    const hintsWith = async (settings) =>
      hintsOn(await (await openRemote(`${url}/app.git`, {}, settings)).openChange(commits(made.ids[2], made.ids[1])));
    expect(await hintsWith({})).toBe(await hintsOn(await open(made)));
    expect(await hintsWith({ fetchBudgetMb: 0 })).toBe('');
  });
});
