import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fetchSnapshot } from '../../src/git/links.ts';
import { Mirror } from '../../src/git/mirror.ts';
import { openNetwork } from '../../src/http/network.ts';
import { commits, edits, openRemote, remoteAt, serve, word } from '../git/support.ts';
import { gitAsync } from '../support/git-http.ts';
import { repositoryWithChange, TestRepository } from '../support/repository.ts';
import { scratchFolder, testScope, testSettings } from '../support/scratch.ts';

/** About 20 KB once compressed. */
const noise = (seed: string) => createHash('shake256', { outputLength: 20_000 }).update(seed).digest('base64');
const filler = Array.from({ length: 40 }, (_, index) => [`far/${index}.c`, `caller\n${noise(String(index))}\n`]);
const origin = repositoryWithChange(
  { ...Object.fromEntries(filler), 'near/a.c': 'one\n', 'near/b.c': 'caller\n' },
  { 'near/a.c': 'two\n' },
);
const change = commits(origin.git('rev-parse', 'feature'), origin.git('rev-parse', 'main'));

async function review(url: string, settings = {}, where = {}, scope = testScope()) {
  const repository = await openRemote(url, where, settings, scope);
  const source = await repository.openChange(change);
  expect(edits(source.change.files)).toEqual({ 'near/a.c': ['-one', '+two'] });
  const found = await source.head.search(word('caller'));
  await repository.close();
  return found;
}

const packsIn = (cacheDir: string) =>
  readdirSync(cacheDir, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.pack'));

test('files come in a few batches, and a second run fetches only the tip of the target', async () => {
  const server = await serve({ app: origin.path });
  const cacheDir = scratchFolder();
  const fetches = () => server.requests.splice(0).filter(({ method }) => method === 'GET').length;
  expect((await review(`${server.url}/app.git`, { cacheDir })).hits).toHaveLength(41);
  expect(fetches()).toBe(4);
  expect((await review(`${server.url}/app.git`, { cacheDir })).hits).toHaveLength(41);
  expect(fetches()).toBe(1);
});

test("past the fetch budget a search is partial: it covers the nearest files and the forge's hits", async () => {
  const server = await serve({ app: origin.path });
  const searchCode = async () => ['far/9.c', 'not/in/this/commit.c'];
  const found = await review(`${server.url}/app.git`, { fetchBudgetMb: 0.1 }, { searchCode });
  expect(found.partial).toBe(true);
  expect(found.hits.map(({ path }) => path)).toEqual(expect.arrayContaining(['near/b.c', 'far/9.c']));
  expect(found.hits.length).toBeLessThan(9);
});

test('runs that share a cache at the same time all succeed and leave it whole', async () => {
  const server = await serve({ app: origin.path });
  const cacheDir = scratchFolder();
  const url = `${server.url}/app.git`;
  await Promise.all([40, 0, 0].map((fetchBudgetMb) => review(url, { cacheDir, fetchBudgetMb })));
  expect(await review(url, { cacheDir, fetchBudgetMb: 0 })).toMatchObject({ partial: false });
  expect(readdirSync(join(cacheDir, 'git-v1/runs'))).toEqual([]);
});

test('the project used longest ago is evicted, without harm to a run that is reading it', async () => {
  const server = await serve({ first: origin.path, second: origin.path });
  const settings = { cacheDir: scratchFolder(), cacheSizeMb: 1.2, fetchBudgetMb: 40 };
  await review(`${server.url}/first.git`, settings);
  const running = await openRemote(`${server.url}/first.git`, {}, { ...settings, fetchBudgetMb: 0 });
  await review(`${server.url}/second.git`, settings);
  expect(await review(`${server.url}/second.git`, { ...settings, fetchBudgetMb: 0 })).toMatchObject({ partial: false });
  expect(await review(`${server.url}/first.git`, { ...settings, fetchBudgetMb: 0 })).toMatchObject({ partial: true });
  expect((await (await running.openChange(change)).head.search(word('caller'))).hits).toHaveLength(41);
});

test('what a killed run left blocks nothing and is swept a day later', async () => {
  const server = await serve({ app: origin.path });
  const cacheDir = scratchFolder();
  const left = join(cacheDir, 'git-v1/runs/secondlook-killed');
  mkdirSync(left, { recursive: true });
  writeFileSync(join(left, 'shallow.lock'), '');
  utimesSync(left, new Date(), new Date(Date.now() - 25 * 3_600_000));
  await review(`${server.url}/app.git`, { cacheDir, fetchBudgetMb: 0 });
  expect(existsSync(left)).toBe(false);
});

test('many small packs are merged into one that still serves', async () => {
  const url = `${(await serve({ app: origin.path })).url}/app.git`;
  const [cacheDir, scope] = [scratchFolder(), testScope()];
  const connection = { settings: testSettings({ cacheDir }), network: await openNetwork(null, scope), scope };
  const mirror = await Mirror.open(remoteAt(url), null, connection);
  await mirror.fetchTip('main');
  for (const id of origin.git('rev-parse', ...filler.slice(0, 33).map(([path]) => `main:${path}`)).split('\n')) {
    await gitAsync(origin.path, ['pack-objects', join(mirror.packFolder, 'pack')], { input: Buffer.from(`${id}\n`) });
  }
  await mirror.close();
  expect(packsIn(cacheDir)).toHaveLength(1);
  expect((await review(url, { cacheDir, fetchBudgetMb: 0 })).hits).toHaveLength(33);
});

test('a cache that cannot be written costs a warning, not the review', async () => {
  const server = await serve({ app: origin.path });
  const scope = testScope();
  await review(`${server.url}/app.git`, { cacheDir: join(origin.path, 'near/a.c'), fetchBudgetMb: 0 }, {}, scope);
  expect(scope.events).toContainEqual({ kind: 'warning', text: expect.stringContaining('--cache-dir') });
});

test('a cache that fails in the middle of a run costs a warning, not the review', async () => {
  const url = `${(await serve({ app: origin.path })).url}/app.git`;
  const [cacheDir, scope] = [scratchFolder(), testScope()];
  await review(url, { cacheDir, fetchBudgetMb: 0 });
  const repository = await openRemote(url, {}, { cacheDir }, scope);
  rmSync(cacheDir, { recursive: true });
  writeFileSync(cacheDir, '');
  expect((await (await repository.openChange(change)).head.search(word('caller'))).hits).toHaveLength(41);
  await repository.close();
  expect(scope.events).toContainEqual({ kind: 'warning', text: expect.stringContaining('--cache-dir') });
});

test.each([true, false])(
  'a SHA-256 project needs no checkout, also where a SHA-1 one was (by id: %s)',
  async (fetchById) => {
    const project = new TestRepository({ 'a.c': 'one\n' }, 'sha256');
    const base = project.git('rev-parse', 'main');
    project.git('checkout', '--quiet', '-b', 'feature');
    const [first, head] = [project.commit({ 'a.c': 'two\n' }), project.commit({ 'b.c': 'new\n' })];
    const server = await serve({ app: origin.path }, { fetchById });
    const [url, cacheDir] = [`${server.url}/app.git`, scratchFolder()];
    const earlier = await openRemote(url, {}, { cacheDir });
    await earlier.target();
    await earlier.close();
    server.repositories.app = project.path;

    const cold = await openRemote(url, {}, { cacheDir });
    expect(edits((await cold.openChange(commits(first))).change.files)).toEqual({ 'a.c': ['-one', '+two'] });
    await cold.close();
    const warm = await openRemote(url, {}, { cacheDir });
    expect(edits(await warm.increment({ base, head: first }, { base, head }))).toEqual({ 'b.c': ['+new'] });
  },
);

test('a SHA-256 link or submodule can be fetched by a commit id alone', async () => {
  const project = new TestRepository({ 'a.c': 'one\n' }, 'sha256');
  const [url, scope, opened] = [`${(await serve({ app: project.path })).url}/app.git`, testScope(), []];
  const connection = { settings: testSettings(), network: await openNetwork(null, scope), scope };
  const snapshot = await fetchSnapshot(remoteAt(url), project.git('rev-parse', 'main'), connection, opened);
  expect(await snapshot.paths()).toEqual(['a.c']);
  await opened[0].close();
});
