import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { contextOn, TOKEN } from '../context/open-context.ts';
import { AUTHORIZATION, clone, commits, fingerprint, numbered, openLocal, openRemote, serve } from '../git/support.ts';
import { TestRepository } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';

const RANGE = { kind: 'range', base: 'main', head: 'feature' } as const;
const history = (path, startLine?, endLine = startLine) => ({ kind: 'history', path, startLine, endLine });
const subjects = (answer) => [...answer.matchAll(/^commit \w+, [\d-]+: (.*)$/gm)].map(([, subject]) => subject);

/** `a.txt`, whose line 5 two commits have changed and line 15 one, and a branch that puts two lines on top. */
function project() {
  const repository = new TestRepository({ 'a.txt': numbered(20), 'other.txt': 'other\n' });
  repository.commit({ 'a.txt': numbered(20, { 5: 'first' }) }, 'Try the first way');
  repository.commit({ 'a.txt': numbered(20, { 5: 'first', 15: 'far' }) }, 'Edit far away');
  const lines = numbered(20, { 5: 'second', 15: 'far' });
  const last = repository.commit({ 'a.txt': lines }, 'Use the second way\n\nThe first one leaked.');
  repository.git('checkout', '--quiet', '-b', 'feature');
  const head = repository.commit({ 'a.txt': `new 1\nnew 2\n${lines}` }, 'The change itself');
  return { repository, last, head, lines };
}
const ALL = ['Use the second way', 'Try the first way', 'Start'];

function branch(repository, files = { 'unrelated.txt': 'new\n' }) {
  repository.git('checkout', '--quiet', '-b', 'feature');
  return repository.commit(files);
}

async function ask(repository, lookup, settings = {}, selection = RANGE) {
  return contextOn(await openLocal(repository.path, selection), settings).ask(lookup);
}

describe('the history look-up', () => {
  it("gives the commits on the head's lines, with their messages and what they did", async () => {
    const { repository, last } = project();
    const answer = await ask(repository, history('a.txt', 7));
    expect(subjects(answer)).toEqual(ALL);
    expect(answer).toContain('## history "a.txt" lines 7-7\n');
    expect(answer).toMatch(
      new RegExp(`commit ${last.slice(0, 10)}, .*\n    The first one leaked.\n  -first\n  \\+second\n`),
    );
    expect(answer).toMatch(/It added the file.\nThere are no earlier commits on these lines.$/);
  });

  it('never shows a commit after the base', async () => {
    const { repository } = project();
    repository.commit({ 'a.txt': 'mended\n' }, 'Fix what the change broke');
    repository.git('checkout', '--quiet', 'main');
    repository.commit({ 'a.txt': 'later\n' }, 'Later on main');
    const answer = await ask(repository, history('a.txt'), {}, { ...RANGE, head: 'feature~1' });
    expect(subjects(answer)).toEqual(['Use the second way', 'Edit far away', 'Try the first way', 'Start']);
  });

  it.each([
    ['replaces', (lines) => lines.replace('second', 'third'), 5],
    ['removes', (lines) => lines.replace('second\n', ''), 5],
    ['deletes with its file', () => null, 5],
  ])('traces a line that the change %s, staged or in the work tree', async (_, edit, line) => {
    const { repository, lines } = project();
    repository.git('checkout', '--quiet', 'main');
    repository.write({ 'a.txt': edit(lines) });
    expect(subjects(await ask(repository, history('a.txt', line), {}, { kind: 'branch' }))).toEqual(ALL);
    repository.git('add', '--all');
    expect(subjects(await ask(repository, history('a.txt', line), {}, { kind: 'staged' }))).toEqual(ALL);
  });

  it('says when the lines or the file are new, missing or not named', async () => {
    const { repository } = project();
    repository.commit({ 'new.txt': 'new\n' });
    const context = contextOn(await openLocal(repository.path, RANGE));
    expect(await context.ask(history('a.txt', 1, 2))).toMatch(/The change adds these lines.*\ncommit .*: Start\n/);
    expect(await context.ask(history('new.txt'))).toContain('The change adds this file');
    expect(await context.ask(history('a.txt', 99))).toContain('The file has 22 lines.');
    expect(await context.ask(history('gone.txt'))).toContain('Cannot be read');
    expect(await context.ask(history(null))).toContain('needs a `path`');
  });

  it('follows renames, with and without an edit, and past a change of indentation', async () => {
    const repository = new TestRepository({ 'one.txt': numbered(20) });
    repository.commit({ 'one.txt': numbered(20, { 5: 'kept' }) }, 'Write the line');
    repository.commit({ 'one.txt': null, 'two.txt': numbered(20, { 5: 'kept' }) }, 'Move');
    repository.commit({ 'two.txt': numbered(20, { 5: '  kept' }) }, 'Indent');
    const moved = `top\n${numbered(20, { 5: '  kept' })}`;
    repository.commit({ 'two.txt': null, 'lib/three.txt': moved }, 'Move and edit');
    branch(repository, { 'lib/three.txt': null, 'four.txt': moved });
    const answer = await ask(repository, history('four.txt', 6));
    expect(subjects(answer)).toEqual(['Move and edit', 'Move', 'Write the line', 'Start']);
    expect(answer).toContain('It renamed the file from one.txt.');
  });

  it('names the commit on a merged branch, and a merge only for what it wrote itself', async () => {
    const repository = new TestRepository({ 'a.txt': numbered(20) });
    repository.git('checkout', '--quiet', '-b', 'side');
    repository.commit({ 'a.txt': numbered(20, { 15: 'side' }) }, 'On the side');
    repository.git('checkout', '--quiet', 'main');
    repository.commit({ 'a.txt': `top\n${numbered(20)}` }, 'On main');
    repository.git('merge', '--quiet', '--no-commit', 'side');
    const message = 'Merge pull request #7 from ann/side\n\nBring in the side';
    repository.commit({ 'a.txt': `top\n${numbered(20, { 8: 'resolved', 15: 'side' })}` }, message);
    branch(repository);
    expect(subjects(await ask(repository, history('a.txt', 16)))).toEqual(['On the side', 'Start']);
    const answer = await ask(repository, history('a.txt', 9));
    expect(subjects(answer)).toEqual(['Bring in the side', 'Start']);
    expect(answer).not.toContain('ann');
  });

  it('shows a commit that only removed lines from among them, and stops after five', async () => {
    const repository = new TestRepository({ 'a.txt': numbered(9) });
    for (let n = 1; n <= 6; n++) repository.commit({ 'a.txt': numbered(9, { 4: `take ${n}` }) }, `Take ${n}`);
    repository.commit({ 'a.txt': numbered(9).replace('line 4\n', '') }, 'Drop it');
    branch(repository);
    const answer = await ask(repository, history('a.txt', 3, 4));
    expect(subjects(answer)).toEqual(['Drop it', 'Take 6', 'Take 5', 'Take 4', 'Take 3']);
    expect(answer).toMatch(/\[cut: there may be earlier commits.*$/);
  });

  it('shows the lines that were asked for, out of a long insertion', async () => {
    const repository = new TestRepository({ 'a.txt': 'top\n' });
    repository.commit({ 'a.txt': `top\n${numbered(40)}` }, 'Fill');
    branch(repository);
    expect(await ask(repository, history('a.txt', 31, 32))).toContain(': Fill\n  +line 30\n  +line 31\nThere are no');
  });

  it('masks messages and old lines, bounds a body, and names nobody', async () => {
    const repository = new TestRepository({ 'a.js': `const token = '${TOKEN}';\n` });
    repository.write({ 'a.js': 'const token = read();\n' });
    const body = `Was ${TOKEN}, as Ann Author told bob@corp.example.\n<!-- hidden -->\nSigned-off-by: carol\nCo-authored-by: Dan D <d@x.example>\n${'word '.repeat(500)}`;
    repository.git('commit', '-qam', `Read the token\n\n${body}`, '--author=Ann Author <ann@corp.example>');
    branch(repository);
    const answer = await ask(repository, history('a.js', 1));
    expect(answer).toContain('as [someone] told [someone].');
    expect(answer).toContain("  -const token = '");
    expect(answer).not.toMatch(/ghp_aB3|Ann|carol|Dan|example|hidden/);
    expect(answer.length).toBeLessThan(1000);
  });

  it('keeps `neverSend` paths closed, also under an earlier name', async () => {
    const repository = new TestRepository({ 'private/plan.txt': numbered(20, { 5: 'hush' }), 'private/b.txt': 'b\n' });
    repository.commit({ 'private/plan.txt': null, 'plan.txt': numbered(20) }, 'Publish');
    repository.commit({ 'plan.txt': numbered(20, { 5: 'open' }) }, 'Edit in the open');
    branch(repository);
    const settings = { neverSend: ['private/'] };
    const answer = await ask(repository, history('plan.txt', 5), settings);
    expect(subjects(answer)).toEqual(['Edit in the open']);
    expect(answer).toContain('older versions are withheld');
    expect(answer).not.toMatch(/hush|private/);
    expect(await ask(repository, history('private/b.txt'), settings)).toMatch(/^## .*\nCannot be read.*$/);
    expect(await ask(repository, history('plan.txt', 5))).toContain('-hush');
  });

  it('keeps a file closed that is stored encrypted, and stops at a version that was', async () => {
    const vault = '$ANSIBLE_VAULT;1.1;AES256\n6162636465\n';
    const repository = new TestRepository({ 'now.yml': 'plain: hush\n', 'once.yml': 'plain: hush\n' });
    repository.commit({ 'now.yml': vault, 'once.yml': vault }, 'Encrypt');
    repository.commit({ 'once.yml': 'plain: open\n' }, 'Decrypt');
    branch(repository);
    expect(await ask(repository, history('now.yml'))).toMatch(/^## .*\nCannot be read.*$/);
    expect(await ask(repository, history('once.yml'))).toMatch(/^## .*\n\[cut: older versions are withheld.*$/);
  });

  it('has none for a link, a patch outside a repository, or below the `repo` context', async () => {
    const { repository } = project();
    const source = await openLocal(repository.path, RANGE);
    const link = { mount: '@std', kind: 'link', open: async () => source.head };
    expect(await contextOn(source, {}, [link]).ask(history('@std/a.txt'))).toContain(
      'No history is at hand for a link',
    );
    const patch = { kind: 'patch', bytes: Buffer.from(`${repository.git('diff', 'main', 'feature')}\n`) } as const;
    for (const context of [
      contextOn(source, { context: 'files' }),
      contextOn(await openLocal(scratchFolder(), patch)),
    ]) {
      expect(await context.lookUp([history('a.txt', 7)], 1000)).toBe('Look-ups are not available in this review.');
    }
    expect(subjects(await ask(repository, history('a.txt', 7), {}, patch))).toEqual(ALL);
  });

  it('says that a shallow clone is cut, blames nothing on its edge, and leaves it as it is', async () => {
    const copy = clone(project().repository, '--depth=3');
    const before = fingerprint(copy.path);
    const answer = await ask(copy, history('a.txt', 7), {}, { kind: 'range', base: 'HEAD~1', head: 'HEAD' });
    expect(subjects(answer)).toEqual(['Use the second way']);
    expect(answer).toMatch(/\[cut: this clone is shallow.*$/);
    expect(fingerprint(copy.path)).toEqual(before);
  });

  it('fetches the versions that a partial clone lacks, within the budget and not into it', async () => {
    const { repository } = project();
    repository.git('config', 'uploadpack.allowFilter', 'true');
    const copy = clone(repository, '--filter=blob:none');
    const before = fingerprint(copy.path);
    expect(subjects(await ask(copy, history('a.txt', 7)))).toEqual(ALL);
    const penniless = contextOn(await openLocal(copy.path, RANGE, { fetchBudgetMb: 0 }));
    expect(await penniless.ask(history('a.txt', 7))).toMatch(/^## .*\n\[cut: the fetch budget.*$/);
    expect(fingerprint(copy.path)).toEqual(before);
  });
});

describe('the history look-up on a pull request', () => {
  async function askRemote({ repository, head, last }, { server = {}, where = {}, settings = {} } = {}) {
    const { url } = await serve({ 'acme/app': repository.path }, server);
    where.clone?.git('remote', 'set-url', 'origin', `${url}/acme/app.git`);
    const before = where.clone && fingerprint(where.clone.path);
    const remote = await openRemote(`${url}/acme/app.git`, { checkout: where.clone?.path ?? null }, settings);
    const answer = await contextOn(await remote.openChange(commits(head, last))).ask(history('a.txt', 7));
    await remote.close();
    expect(where.clone && fingerprint(where.clone.path)).toEqual(before);
    return answer;
  }

  it.each([
    ['a server with partial clone', {}],
    ['one without', { filters: false }],
    ['one that sends nothing by id either', { filters: false, fetchById: false }],
  ])('works with no checkout, from %s', async (_, server) => {
    const answer = await askRemote(project(), { server });
    expect(subjects(answer)).toEqual(ALL);
    expect(answer).toContain('There are no earlier commits');
  });

  it('works from a checkout of depth 1, and leaves it as it is', async () => {
    const made = project();
    expect(subjects(await askRemote(made, { where: { clone: clone(made.repository, '--depth=1') } }))).toEqual(ALL);
  });

  it("takes the base for a file's author when it is, though it was the edge of the clone at first", async () => {
    const repository = new TestRepository({ 'other.txt': 'other\n' });
    const last = repository.commit({ 'a.txt': numbered(9) }, 'Add it');
    const answer = await askRemote({ repository, last, head: branch(repository) });
    expect(answer).toMatch(/: Add it\n {2}It added the file.\nThere are no earlier commits on these lines.$/);
  });

  it('says so when there is no budget', async () => {
    expect(await askRemote(project(), { settings: { fetchBudgetMb: 0 } })).toMatch(
      /^## .*\n\[cut: the fetch budget.*$/,
    );
  });

  it('goes deeper in steps, and not to a depth that the budget cannot pay for', async () => {
    const { repository, lines } = project();
    repository.git('checkout', '--quiet', 'main');
    let last = '';
    for (let n = 0; n < 20; n++) last = repository.commit({ 'noise.bin': randomBytes(10_000) }, 'Noise');
    repository.git('checkout', '--quiet', '-B', 'feature');
    const made = { repository, last, head: repository.commit({ 'a.txt': `new 1\nnew 2\n${lines}` }) };
    expect(subjects(await askRemote(made))).toEqual(ALL);
    const answer = await askRemote(made, { server: { filters: false }, settings: { fetchBudgetMb: 1 } });
    expect(answer).toMatch(/^## .*\n\[cut: the fetch budget.*$/);
  });

  it('says so when the server goes away', async () => {
    const { repository, head, last } = project();
    const server = await serve({ app: repository.path });
    const context = contextOn(await (await openRemote(`${server.url}/app.git`)).openChange(commits(head, last)));
    await context.ask({ kind: 'read', path: 'a.txt' });
    server.options.authorization = `${AUTHORIZATION}-changed`;
    expect(await context.ask(history('a.txt', 7))).toMatch(/^## .*\n\[cut: older history could not be fetched.*$/);
  });
});
