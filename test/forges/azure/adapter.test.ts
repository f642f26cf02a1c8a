import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { UsageError } from '../../../src/core/errors.ts';
import { HttpError } from '../../../src/http/api-client.ts';
import { startFakeAzure } from '../../support/forges/azure/fake-azure.ts';
import { IDENTITIES, Pull, TEAM_PROJECT } from '../../support/forges/azure/state.ts';
import { APP_LINES, connect, createFixture, forgeFor, text } from '../contract-fixture.ts';

const host = await startFakeAzure();
const { server, instance } = host;
const { open, draft, project, head } = await createFixture(host);
const untouched = await open();
const { newestVersion, visibility, hasCodeSearch, retryAfter } = instance;

afterEach(() => {
  server.clearFaults();
  server.requests.length = 0;
  Object.assign(instance, { newestVersion, visibility, hasCodeSearch, retryAfter, denied: new Set() });
  expect(host.violations.splice(0)).toEqual([]);
});
afterAll(host.stop);

describe('tokens', () => {
  test("a pipeline's token is used when the personal one is an unexpanded macro, and knows its own comments", async () => {
    const forge = await forgeFor((await open()).people, {
      ...host.pipelineEnv,
      AZURE_DEVOPS_TOKEN: '$(AZURE_DEVOPS_TOKEN)',
    });
    const { self } = await forge.access();
    expect(self).toMatchObject({ id: IDENTITIES.build.id, isBot: true });
    expect((await forge.postComment('Summary')).author).toEqual(self);
    expect(server.requests[0].headers.get('authorization')).toMatch(/^Bearer /);
  });

  test('the sign-in page, with status 203, is a wrong token, on a write too', async () => {
    const forge = await forgeFor(untouched.people, { AZURE_DEVOPS_TOKEN: 'expired' });
    for (const call of [() => forge.conversation(), () => forge.postComment('Hello')]) {
      await expect(call()).rejects.toThrow(/^AZURE_DEVOPS_TOKEN is wrong, expired or revoked/);
    }
  });

  test('a Build Service that may not contribute is told where to allow it', async () => {
    instance.denied.add(IDENTITIES.build);
    const forge = await forgeFor(untouched.people, host.pipelineEnv);
    expect((await forge.access()).cannotComment).toMatch(/SYSTEM_ACCESSTOKEN.*Contribute to pull requests/);
  });

  test('a token without the scopes to read permissions and policies can still review', async () => {
    server.fail({ match: /permissions|policy/, status: 401, times: 2 });
    expect(await untouched.forge.access()).toMatchObject({ cannotComment: null, threadsBlockMerge: null });
  });
});

describe('API versions', () => {
  test.each([[5.1], [5], [4.1]])('a server whose newest is %s is found out once', async (version) => {
    instance.newestVersion = version;
    const { forge, people, post } = await open();
    expect((await forge.access()).cannotComment).toBeNull();
    server.requests.length = 0;
    expect(await post(draft('src/app.txt', 'new', 10))).toEqual([{ kind: 'posted' }]);
    await people.approve('member');
    expect((await forge.engagement([])).reviews).toMatchObject([
      { author: { id: IDENTITIES.member.id }, approved: true },
    ]);
    expect(
      server.requests.filter(
        ({ path }) => !path.replace(/-preview$/, '').endsWith(`api-version=${version.toFixed(1)}`),
      ),
    ).toEqual([]);
  });

  test('a named version is used as it is, and a wrong one is a usage error', async () => {
    const read = async (version: string) =>
      (await forgeFor(untouched.people, { ...host.env, AZURE_DEVOPS_API_VERSION: version })).conversation();
    await read('5');
    expect(server.requests[0].path).toMatch(/api-version=5\.0$/);
    await expect(read('9.0')).rejects.toThrow(/no API version 9\.0/);
    await expect(read('latest')).rejects.toThrow(UsageError);
  });
});

describe('threads', () => {
  test('a push during the review does not shift an anchor, and its suggestion still applies', async () => {
    const { forge, people, push, threads } = await open();
    const reviewed = await forge.pullRequest();
    await push({ 'src/app.txt': text(['on top', ...APP_LINES]) });
    await forge.postThreads(reviewed, [draft('src/app.txt', 'new', 11, 11, '```suggestion\nfixed\n```')]);
    const [thread] = await threads();
    expect(thread.anchor.line).toBe(12);
    expect(await people.suggestedContent(thread.id)).toBe(text(['on top', ...APP_LINES.with(10, 'fixed')]));
  });

  test('a file or a commit that no iteration has is refused here, since the server would take it', async () => {
    const { forge, post, people } = untouched;
    const sound = draft('src/app.txt', 'new', 1);
    const unknownHead = { ...(await forge.pullRequest()), head: 'f'.repeat(40) };
    expect(await post({ ...sound, file: { ...sound.file, path: 'untouched.txt' } })).toMatchObject([
      { kind: 'refused' },
    ]);
    expect(await forge.postThreads(unknownHead, [sound])).toMatchObject([{ kind: 'refused' }]);
    expect(await people.threads()).toEqual([]);
  });

  test("each status is told apart, and a person's won't-fix is not overwritten", async () => {
    const { forge, people, threads } = await open();
    const statuses = {
      active: 'open',
      pending: 'open',
      fixed: 'resolved',
      closed: 'resolved',
      wontFix: 'wont-fix',
      byDesign: 'wont-fix',
    };
    for (const status of Object.keys(statuses)) people.state.addThread(IDENTITIES.bot, status, { status });
    const read = await threads();
    expect(read.map(({ status }) => status)).toEqual(Object.values(statuses));
    expect(new Set(read.map(({ comments }) => comments[0].id)).size).toBe(read.length);
    await forge.resolve(read.at(-1));
    expect(people.state.threads.at(-1).status).toBe('byDesign');
  });

  test('under the comment resolution policy, a general comment and a reply to it do not hold up the merge', async () => {
    const { forge, people, reply, threads } = await (await createFixture(host, { threadsBlockMerge: true })).open();
    expect((await forge.access()).threadsBlockMerge).toBe(true);
    await forge.postComment('Summary');
    await reply([(await threads())[0], 'Answer']);
    await people.merge();
    expect((await forge.pullRequest()).state).toBe('merged');
  });

  test('no write is repeated after it was stored and its answer lost', async () => {
    const { forge, people, post, reply, threads } = await open();
    server.fail({ when: 'after', status: 503, times: 9 });
    expect(await post(draft('src/app.txt', 'new', 10))).toMatchObject([{ kind: 'unclear' }]);
    expect(await reply([(await threads())[0], 'Reply'])).toMatchObject([{ kind: 'unclear' }]);
    await expect(forge.postComment('Summary')).rejects.toThrow(HttpError);
    expect((await people.threads()).map(({ comments }) => comments.length)).toEqual([2, 1]);
  });

  test('Retry-After on a success delays the next request and repeats nothing', async () => {
    const { forge, people } = await open();
    instance.retryAfter = '0.2';
    const start = Date.now();
    await forge.postComment('One');
    await forge.postComment('Two');
    expect(Date.now() - start).toBeGreaterThan(190);
    expect(await people.threads()).toHaveLength(2);
  });
});

test("another tool's thread with half an anchor, or no comment, does not hide the conversation", async () => {
  const publishedDate = '2026-01-01T00:00:00Z';
  const threadContext = { filePath: '/a', rightFileEnd: { offset: 1 } };
  const value = [
    { id: 1, publishedDate },
    { id: 2, publishedDate, threadContext, comments: [{ id: 1, publishedDate, content: 'Hm' }] },
  ];
  server.fail({ match: /iterations/, status: 200, body: '{"value":[{"id":1}]}' });
  server.fail({ match: /threads/, status: 200, body: JSON.stringify({ value }) });
  expect((await untouched.threads()).map(({ anchor }) => anchor)).toEqual([{ path: 'a', side: 'new', line: null }]);
});

test('whoever takes part in a private project is a member', async () => {
  instance.visibility = 'private';
  expect(await untouched.forge.isMember({ id: IDENTITIES.member.id, login: 'member', isBot: false })).toBe(true);
});

test("a fork's head is fetched from the target's copy of it", async () => {
  const people = await project.openPullRequest({ branch: 'feature', fork: true });
  const forge = await forgeFor(people, host.env);
  const pullRequest = await forge.pullRequest();
  expect(pullRequest).toMatchObject({ isFork: true, sourceBranch: 'feature', head });
  const { url, headRef } = await forge.gitRemote(pullRequest);
  expect([headRef.url, project.state.git.tip(headRef.ref)]).toEqual([url, head]);
});

test('the ids from an old comment event reach the pull request, and its links have names', async () => {
  const address = { ...untouched.people.address, project: `${TEAM_PROJECT.id}/${project.state.id}` };
  const forge = await forgeFor({ address }, host.env);
  const pullRequest = await forge.pullRequest();
  expect([pullRequest.url, (await forge.gitRemote(pullRequest)).url]).toEqual([untouched.people.url, project.url]);
});

test('a server without the search extension has no code search', async () => {
  instance.hasCodeSearch = false;
  expect(await untouched.forge.searchCode('rareword')).toBeNull();
});

test('a listing goes past its first page', async () => {
  for (let count = 0; count < 100; count++) {
    new Pull(instance, project.state, { branch: 'feature', title: 'Many', fork: false }).iterations.push({ head });
  }
  const numbers = [];
  for await (const { number } of (await connect(project.address, host.env)).list({ state: 'all' }))
    numbers.push(number);
  expect(numbers).toEqual(project.state.pulls.map(({ id }) => id).reverse());
});
