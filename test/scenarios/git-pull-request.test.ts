import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ServiceError } from '../../src/core/errors.ts';
import {
  AUTHORIZATION,
  clone,
  commits,
  edits,
  fingerprint,
  openRemote,
  remoteAt,
  serve,
  texts,
  word,
} from '../git/support.ts';
import { answerGit } from '../support/git-http.ts';
import { listen } from '../support/http-server.ts';
import { repositoryWithChange, TestRepository } from '../support/repository.ts';
import { cleanEnvironment, scratchFolder, testScope } from '../support/scratch.ts';

const origin = repositoryWithChange(
  { 'a.txt': 'one\n', 'rules.md': 'old\n', 'other.txt': 'two\n' },
  { 'a.txt': 'two\n', '.gitattributes': '* linguist-generated binary\n' },
);
const [head, fork] = [origin.git('rev-parse', 'feature'), origin.git('rev-parse', 'main')];
origin.git('checkout', '--quiet', 'main');
origin.commit({ 'rules.md': 'new\n', '.gitattributes': 'other.txt gitlab-generated\n' });
const expected = { '.gitattributes': ['+* linguist-generated binary'], 'a.txt': ['-one', '+two'] };

async function handWritten(answer: (request: Request) => Response | Promise<Response>) {
  const server = await listen(getRequestListener(answer, { overrideGlobalObjects: false }));
  onTestFinished(() => server.close());
  return server;
}

describe.each([
  ['partial clone', {}, [fork, null]],
  ['no partial clone', { filters: false }, [null]],
  ['no fetching by id', { fetchById: false }, [fork]],
])('a server with %s', (_, options, mergeBases) => {
  test.each(mergeBases)('gives the change from merge base %s, with rules from the target branch', async (mergeBase) => {
    const server = await serve({ 'team/app': origin.path }, options);
    const repository = await openRemote(`${server.url}/team/app.git`);
    const source = await repository.openChange(commits(head, mergeBase));
    expect([source.change.base, edits(source.change.files)]).toEqual([fork, expected]);
    expect(texts(await source.rules.read(['rules.md', 'none']))).toEqual({ 'rules.md': 'new\n' });
    expect([...(await source.attributes(['a.txt', 'other.txt']))]).toEqual([['other.txt', 'generated']]);
    const found = await source.head.search(word('two'));
    expect([found.hits.map(({ path }) => path), found.partial]).toEqual([['a.txt', 'other.txt'], false]);
  });
});

test.each([[['--depth=1']], [[]]])("the job's checkout (%j) is used and left as it was", async (flags) => {
  const server = await serve({ 'team/app': origin.path });
  const checkout = clone(origin, '--branch=feature', ...flags);
  checkout.git('remote', 'set-url', 'origin', 'git@internal:team/app.git');
  checkout.write({ 'a.txt': 'built\n', 'node_modules/qs/index.js': 'qs\n' });
  const before = fingerprint(checkout.path);
  const repository = await openRemote(`${server.url}/team/app.git`, { checkout: checkout.path });
  const source = await repository.openChange(commits(head));
  expect(edits(source.change.files)).toEqual(expected);
  expect((await source.roots()).map(({ mount }) => mount)).toEqual(['node_modules/qs']);
  await repository.close();
  expect(fingerprint(checkout.path)).toEqual(before);
});

test('a change past a limit is refused, unless the target branch ignores the excess', async () => {
  const server = await serve({ app: origin.path }, { filters: false });
  const repository = await openRemote(`${server.url}/app.git`, {}, { maxChangedLines: 1 });
  await expect(repository.openChange(commits(head, fork))).rejects.toThrow(/3 changed lines/);
  expect(
    (await repository.openChange(commits(head, fork), async () => ({ ignore: ['a.txt'], encodings: [] }))).change.files,
  ).toHaveLength(2);
});

test("another project's checkout is passed over", async () => {
  const server = await serve({ 'team/app': origin.path });
  const other = new TestRepository({ 'node_modules/qs/index.js': 'qs\n' });
  const repository = await openRemote(`${server.url}/team/app.git`, { checkout: other.path });
  expect(await (await repository.openChange(commits(head, fork))).roots()).toEqual([]);
});

test('a merge base far back is found, even when a shortcut leads to an older one', async () => {
  const long = new TestRepository({ 'a.txt': 'one\n' });
  const start = long.git('rev-parse', 'HEAD');
  const base = long.commit({ 'upstream.txt': 'upstream\n' });
  long.git('checkout', '--quiet', '-b', 'feature');
  const tip = long.commit({ 'a.txt': 'two\n' });
  const commitOn = (...parents: string[]) =>
    long.git('commit-tree', '-m', 'On', ...parents.flatMap((id) => ['-p', id]), `${base}^{tree}`);
  const far = Array.from({ length: 18 }).reduce((parent) => commitOn(parent), base);
  long.git('update-ref', 'refs/heads/main', commitOn(far, commitOn(start)));
  const server = await serve({ long: long.path });
  const { change } = await (await openRemote(`${server.url}/long.git`)).openChange(commits(tip));
  expect([change.base, edits(change.files)]).toEqual([base, { 'a.txt': ['-one', '+two'] }]);
});

test("a fork's head is fetched from the fork, and another origin gets no token", async () => {
  const forked = clone(origin);
  forked.git('checkout', '--quiet', '-b', 'feature');
  const tip = forked.commit({ 'a.txt': 'forked\n' });
  const server = await serve({ app: origin.path });
  const elsewhere = await serve({ fork: forked.path }, { authorization: undefined });
  const headRef = { url: `${elsewhere.url}/fork.git`, ref: 'refs/heads/feature' };
  const repository = await openRemote('', { remote: { ...remoteAt(`${server.url}/app.git`), headRef } });
  expect(edits((await repository.openChange(commits(tip))).change.files)).toEqual({ 'a.txt': ['-one', '+forked'] });
  expect(new Set(elsewhere.requests.map(({ authorization }) => authorization))).toEqual(new Set([null]));
});

test('the token is in no command line and no file', async () => {
  const server = await serve({ app: origin.path });
  const [bin, cacheDir] = [scratchFolder(), scratchFolder()];
  const log = join(bin, 'log');
  const spy = `#!/bin/sh\necho "$@" >> ${log}\ncat "$GIT_DIR/config" >> ${log}\nPATH='${process.env.PATH}' exec git "$@"\n`;
  writeFileSync(join(bin, 'git'), spy, { mode: 0o755 });
  const scope = testScope({ env: cleanEnvironment({ PATH: `${bin}:${process.env.PATH}` }) });
  await (await openRemote(`${server.url}/app.git`, {}, { cacheDir }, scope)).openChange(commits(head, fork));
  expect(readFileSync(log, 'utf8')).toContain('fetch');
  expect(readFileSync(log, 'utf8')).not.toContain(AUTHORIZATION.split(' ')[1]);
  // A remote on record would let git fetch missing blobs one by one.
  expect(readFileSync(log, 'utf8')).not.toContain('promisor');
});

test('a redirect is not followed', async () => {
  const elsewhere = await serve({ app: origin.path });
  const server = await handWritten(() =>
    Response.redirect(`${elsewhere.url}/app.git/info/refs?service=git-upload-pack`),
  );
  await expect((await openRemote(`${server.url}/app.git`)).target()).rejects.toThrow(/redirects/);
  expect(elsewhere.requests).toEqual([]);
});

test('a passing failure is retried, through the proxy that the environment names', async () => {
  const direct = await serve({});
  let requests = 0;
  const proxy = await handWritten((request) =>
    requests++ === 0 ? new Response('', { status: 503 }) : answerGit(request, origin.path),
  );
  const scope = testScope({ env: cleanEnvironment({ HTTP_PROXY: proxy.url }) });
  const { commit } = await (await openRemote(`${direct.url}/app.git`, {}, {}, scope)).target();
  expect([commit, direct.requests]).toEqual([origin.git('rev-parse', 'main'), []]);
});

test('failures name the cause and the fix', async () => {
  const server = await serve({ app: origin.path });
  const url = `${server.url}/app.git`;
  const refused = await (await openRemote(url, { remote: remoteAt(url, 'Basic d3Jvbmc=') }))
    .target()
    .catch((error) => error);
  expect(refused).toBeInstanceOf(ServiceError);
  expect(refused.message).toMatch(/^Cannot fetch .* use a token that may read the repository's code\.$/);
  await expect((await openRemote(`${server.url}/none.git`)).target()).rejects.toThrow(/Check the address/);
  await expect((await openRemote(url)).openChange(commits('1'.repeat(40)))).rejects.toThrow(/does not have commit/);
});
