import { expect, test } from 'vitest';
import { commentObstacle } from '../../src/forges/forge.ts';
import { gitAsync } from '../support/git-http.ts';
import { TestRepository } from '../support/repository.ts';
import type { Contract } from './contract.ts';
import { connect, createFixture, forgeFor, ODD_PATH } from './contract-fixture.ts';

const MINUTES = 60_000;

async function collect<T>(rows: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const row of rows) all.push(row);
  return all;
}

export function pullRequestContract(c: Contract): void {
  test('is read with its people, branches and commits', async () => {
    const { forge, people, branch } = c.shared;
    const pullRequest = await forge.pullRequest();
    expect(forge.kind).toBe(people.address.kind);
    expect(pullRequest).toMatchObject({
      number: people.address.number,
      url: people.url,
      title: 'Überall 日本語',
      description: 'Two\nlines',
      author: { login: 'dev', isBot: false },
      state: 'open',
      isDraft: false,
      isFork: false,
      sourceBranch: branch,
      targetBranch: 'main',
      head: c.head,
      closedAt: null,
      mergeCommit: null,
    });
    expect([c.base, null]).toContain(pullRequest.mergeBase);
    expect(Math.abs(pullRequest.createdAt.getTime() - Date.now())).toBeLessThan(10 * MINUTES);
  });

  test('shows an edit, a draft, a push and its closing when read again', async () => {
    const { forge, people, push } = await c.open();
    expect((await forge.pullRequest()).description).toBe('');
    await people.edit({ title: 'Renamed', description: 'Now described', draft: true });
    const head = await push({ 'later.txt': 'later\n' });
    const title = expect.stringContaining('Renamed');
    expect(await forge.pullRequest()).toMatchObject({ title, description: 'Now described', isDraft: true, head });
    await people.close();
    expect(await forge.pullRequest()).toMatchObject({ state: 'closed', closedAt: expect.any(Date), mergeCommit: null });
  });

  test('access names the bot, finds no obstacle and leaves no trace', async () => {
    const access = await c.shared.forge.access();
    expect(await commentObstacle(c.shared.forge, access)).toBeNull();
    expect(access.threadsBlockMerge).not.toBe(true);
    expect(access.capabilities.maxCommentLength).toBeGreaterThan(10_000);
    expect(await c.shared.people.threads()).toEqual([]);
  });

  test('has its labels, where the forge has any', async () => {
    const { forge, people } = await c.open();
    expect((await forge.pullRequest()).labels).toEqual([]);
    expect((await forge.access()).capabilities.labels).toBe(people.setLabels !== undefined);
    await people.setLabels?.(['no review', 'срочно']);
    expect((await forge.pullRequest()).labels.toSorted()).toEqual(people.setLabels ? ['no review', 'срочно'] : []);
  });

  test('access tells whether anyone can read it, and how the bot is mentioned', async () => {
    const isPublic = async () => (await (await forgeFor(c.shared.people, c.host.env)).access()).isPublic;
    const { self, mentionsOf, isPublic: before } = await c.shared.forge.access();
    await c.project.setPublic(!before);
    const flipped = await isPublic();
    await c.project.setPublic(before);
    expect([before, flipped].toSorted()).toEqual([false, true]);
    expect(mentionsOf(self)).toContain(c.host.botMention ?? '@bot');
  });

  test('git fetches the head and the target branch from its remote, with no token in a URL', async () => {
    const { forge } = c.shared;
    const { url, authorization, headRef } = await forge.gitRemote(await forge.pullRequest());
    const local = new TestRepository();
    const fetchRef = (from: string, ref: string, to: string) =>
      gitAsync(local.path, [
        '-c',
        `http.extraHeader=Authorization: ${authorization}`,
        'fetch',
        from,
        `${ref}:refs/${to}`,
      ]);
    await fetchRef(headRef.url, headRef.ref, 'got/head');
    await fetchRef(url, 'refs/heads/main', 'got/target');
    expect(local.git('rev-parse', 'got/head', 'got/target')).toBe(`${c.head}\n${c.base}`);
    for (const used of [url, headRef.url]) expect(new URL(used)).toMatchObject({ username: '', password: '' });
  });

  test('a link to a file holds the commit, the path and the line, whatever the name', () => {
    const link = c.shared.forge.fileUrl(c.head, ODD_PATH, 1234567);
    expect(link).toMatch(/^https?:\/\/\S+$/);
    const { pathname, searchParams, hash } = new URL(link);
    const named = [decodeURIComponent(pathname), ...searchParams.values()].join('\n');
    expect(named).toContain(ODD_PATH);
    expect(named).toContain(c.head);
    expect(named + hash).toContain('1234567');
    expect(c.shared.forge.fileUrl(c.head, 'a.txt', null)).not.toContain('null');
  });

  test('code search, where there is one, names each file once', async ({ skip }) => {
    if (!c.shared.forge.searchCode) skip();
    expect(await c.shared.forge.searchCode('rareword')).toEqual(['untouched.txt']);
    expect(await c.shared.forge.searchCode('nowhereword')).toEqual([]);
  });

  test('a project lists its pull requests newest first, and a merge shows', async () => {
    const fixture = await createFixture(c.host);
    const [older, newer] = [await fixture.open(), await fixture.open()];
    const project = await connect(fixture.project.address, c.host.env);
    const list = (filter) => collect(project.list(filter));
    const numbers = async (filter) => (await list(filter)).map(({ number }) => number);
    const both = [newer, older].map(({ people }) => people.address.number);

    const [before] = await list({ state: 'open' });
    expect((await list({ state: 'open' }))[0]).toEqual(before);
    expect(before.sourceBranch).toBe((await newer.forge.pullRequest()).sourceBranch);
    await newer.people.comment('dev', 'A remark');
    if (before.revision !== null) expect((await list({ state: 'open' }))[0].revision).not.toEqual(before.revision);

    await older.people.merge();
    const merged = await older.forge.pullRequest();
    expect(merged).toMatchObject({ state: 'merged', head: fixture.head, closedAt: expect.any(Date) });
    expect(merged.mergeCommit ?? fixture.head).toMatch(/^[0-9a-f]{40}$/);
    expect(await numbers({ state: 'all' })).toEqual(both);
    expect(await numbers({ state: 'open' })).not.toContain(both[1]);
    expect(await numbers({ state: 'all', createdSince: new Date(Date.now() - 10 * MINUTES) })).toEqual(both);
    expect(await numbers({ state: 'all', createdSince: new Date(Date.now() + 10 * MINUTES) })).toEqual([]);
  });
}
