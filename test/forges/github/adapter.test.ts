import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { UsageError } from '../../../src/core/errors.ts';
import { limitWaitMs, throttledMs } from '../../../src/forges/github/client.ts';
import { definition as github } from '../../../src/forges/github/definition.ts';
import { HttpError } from '../../../src/http/api-client.ts';
import { credentialsOf } from '../../support/forges/fake-server.ts';
import { startFakeGitHub } from '../../support/forges/github/fake-github.ts';
import { ACCOUNTS } from '../../support/forges/github/state.ts';
import { testScope } from '../../support/scratch.ts';
import { createFixture, forgeFor, numbered } from '../contract-fixture.ts';

const host = await startFakeGitHub();
const { server, instance } = host;
const { open, draft, project } = await createFixture(host);
const untouched = await open();
const posted = { kind: 'posted' };
const sound = () => [draft('src/app.txt', 'new', 10), draft('src/new.txt', 'new', 1, 2)];
const marked = (text: string) => `${text}\n\n[//]: # (secondlook:v1:reply:e30)`;
const sent = (pattern: RegExp) => server.requests.filter(({ method, path }) => pattern.test(`${method} ${path}`));

afterEach(() => {
  server.clearFaults();
  server.requests.length = 0;
  expect(host.violations.splice(0)).toEqual([]);
});
afterAll(host.stop);

describe('identity', () => {
  const appEnv = host.registerApp();
  const { people } = untouched;

  test('the Actions token, which may not read /user, knows its own comments', async () => {
    const forge = await forgeFor((await open()).people, host.actionsEnv);
    const { self } = await forge.access();
    expect([self, await forge.probeWrite()]).toEqual([
      { id: '41898282', login: 'github-actions[bot]', isBot: true },
      null,
    ]);
    expect((await forge.postComment('Summary')).author).toEqual(self);
    expect((await forge.conversation()).threads[0].comments[0].author).toEqual(self);
  });

  test('an App wins over a token, finds its installation once, and fetches with its token', async () => {
    const forge = await forgeFor(people, { ...host.env, ...appEnv });
    expect((await forge.access()).self).toEqual({ id: '7001', login: 'secondlook[bot]', isBot: true });
    const { self, mentionsOf } = await forge.access();
    expect(mentionsOf(self)).toEqual(['@secondlook[bot]', '@secondlook']);
    const { authorization } = await forge.gitRemote(await forge.pullRequest());
    expect(credentialsOf(authorization)).toEqual({
      user: 'x-access-token',
      token: expect.stringMatching(/^installation/),
    });
    expect(sent(/installation/)).toHaveLength(2);
  });

  test("an App's token is renewed before its hour is over", async ({ onTestFinished }) => {
    const forge = await forgeFor(people, appEnv);
    await forge.pullRequest();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 59.5 * 60_000 });
    onTestFinished(() => void vi.useRealTimers());
    await forge.pullRequest();
    expect(sent(/access_tokens/)).toHaveLength(2);
  });

  test.each([['\\n'], [' '], ['\r\n']])(
    'a private key whose line breaks became %j works, in quotes too',
    async (ending) => {
      const key = `"${appEnv.GITHUB_APP_PRIVATE_KEY.replaceAll('\n', ending)}"`;
      const forge = await forgeFor(people, { ...appEnv, GITHUB_APP_PRIVATE_KEY: key });
      expect((await forge.pullRequest()).state).toBe('open');
    },
  );

  test.each([
    [{ GITHUB_APP_PRIVATE_KEY: 'app.pem' }, /whole text of the .pem file/],
    [{ GITHUB_APP_ID: '' }, /without GITHUB_APP_ID/],
    [{ GITHUB_APP_ID: '1' }, /key belongs to GITHUB_APP_ID/],
  ])('an App with %j is told the fix', async (wrong, message) => {
    const error = await forgeFor(people, { ...appEnv, ...wrong })
      .then((forge) => forge.access())
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  });

  test('an App that is not installed says so', async ({ onTestFinished }) => {
    instance.app.isInstalled = false;
    onTestFinished(() => void Object.assign(instance.app, { isInstalled: true }));
    await expect((await forgeFor(people, appEnv)).pullRequest()).rejects.toThrow(/not installed on acme\/project-1/);
  });

  test("a fork's job, which sees the App's id but no key, uses its own token", async () => {
    const forge = await forgeFor(people, { ...host.readOnlyEnv, GITHUB_APP_ID: '4242', GITHUB_APP_PRIVATE_KEY: '' });
    expect(await forge.probeWrite()).toMatch(/forks/);
  });
});

describe('posting threads', () => {
  test('makes one review of event COMMENT, which is not listed as a comment', async () => {
    const { people, post, threads } = await open();
    await post(...sound());
    expect(people.state.reviews).toMatchObject([{ state: 'COMMENTED' }]);
    expect(await threads()).toHaveLength(2);
  });

  test('after a refused anchor the sound ones still make one review, and one without a patch is tried alone', async () => {
    const { people, post } = await open();
    const results = await post(draft('src/app.txt', 'new', 13, 39), ...sound(), draft('src/gone.txt', 'old', 1));
    expect(results).toEqual([
      { kind: 'refused', reason: expect.stringContaining('same hunk') },
      posted,
      posted,
      posted,
    ]);
    expect(people.state.reviews).toHaveLength(2);
    expect(people.state.threads).toHaveLength(3);
  });

  test('a body that is too long loses only itself', async () => {
    const { post } = await open();
    const results = await post(draft('src/app.txt', 'new', 11, 11, 'x'.repeat(65_537)), ...sound());
    expect(results).toMatchObject([{ kind: 'refused' }, posted, posted]);
  });

  test('more than 30 are split between reviews', async () => {
    const { people, post } = await open();
    const results = await post(...numbered('Finding', 31).map((body) => draft('src/app.txt', 'new', 10, 10, body)));
    expect(results).toEqual(Array(31).fill(posted));
    expect(people.state.reviews).toHaveLength(2);
  });

  test.each([[502], ['drop']])('no write is repeated after it was stored and ended in %s', async (status) => {
    const { forge, people, post, reply, threads } = await open();
    server.fail({ when: 'after', status, times: 9 });
    expect(await post(...sound())).toMatchObject([{ kind: 'unclear' }, { kind: 'unclear' }]);
    expect(await reply([(await threads())[0], 'Reply'])).toMatchObject([{ kind: 'unclear' }]);
    await expect(forge.postComment('Summary')).rejects.toThrow(HttpError);
    expect((await people.threads()).map(({ comments }) => comments.length)).toEqual([2, 1, 1]);
  });

  test('a pending review that we left behind is hidden, then dropped', async () => {
    const { people, post, reply, threads } = await open();
    people.state.addReview(ACCOUNTS.bot, 'PENDING', 'Secondlook', [
      { path: 'src/app.txt', line: 9, body: marked('Draft') },
    ]);
    expect(await threads()).toEqual([]);
    expect(await post(...sound())).toEqual([posted, posted]);
    people.state.addReview(ACCOUNTS.bot, 'PENDING');
    await reply([(await threads())[0], 'Reply']);
    expect(people.state.threads.map(({ comments }) => comments.length)).toEqual([2, 1]);
  });

  test("the unsubmitted review of a personal token's owner is kept", async () => {
    const { people, post } = await open();
    people.state.addReview(ACCOUNTS.bot, 'PENDING', '', [{ path: 'src/app.txt', line: 9, body: 'Half a thought' }]);
    expect(await post(sound()[0])).toEqual([{ kind: 'refused', reason: expect.stringContaining('Submit or discard') }]);
    expect(people.state.threads).toMatchObject([{ comments: [{ body: 'Half a thought' }] }]);
  });
});

describe('several replies', () => {
  const isMutation = ({ body }) => body.includes('"mutation');
  async function withThreads() {
    const opened = await open();
    await opened.post(...sound());
    const [first, second] = await opened.threads();
    return {
      ...opened,
      replyToBoth: () => opened.reply([first, marked('One')], [second, marked('Two')]),
      lengths: async () => (await opened.threads()).map(({ comments }) => comments.length),
    };
  }

  test('make one review', async () => {
    const { people, replyToBoth, lengths } = await withThreads();
    expect(await replyToBoth()).toEqual([posted, posted]);
    expect(people.state.reviews).toMatchObject([{ state: 'COMMENTED' }, { state: 'COMMENTED' }]);
    expect(await lengths()).toEqual([2, 2]);
  });

  test.each([[{ status: 502 }], [{ status: 200, body: '{"errors":[{"message":"Something went wrong"}]}' }]])(
    'none is added twice after it was stored and ended in %j',
    async (ending) => {
      const { replyToBoth, lengths } = await withThreads();
      server.fail({ match: isMutation, when: 'after', ...ending });
      expect(await replyToBoth()).toMatchObject([{ kind: 'unclear' }, posted]);
      expect(await lengths()).toEqual([2, 2]);
    },
  );

  test('that were never submitted are seen by nobody, and dropped by the next run', async () => {
    const { people, replyToBoth, lengths } = await withThreads();
    server.fail({ match: /events/ });
    expect(await replyToBoth()).toMatchObject([{ kind: 'unclear' }, { kind: 'unclear' }]);
    expect(await lengths()).toEqual([1, 1]);
    expect(await replyToBoth()).toEqual([posted, posted]);
    expect([await lengths(), people.state.reviews.length]).toEqual([[2, 2], 2]);
  });

  test.each([
    ['the mutation', isMutation],
    ['the submission', /events/],
  ])('go one by one where %s is refused', async (_, match) => {
    const { people, replyToBoth, lengths } = await withThreads();
    server.fail({ match, times: 2, status: 403 });
    expect(await replyToBoth()).toEqual([posted, posted]);
    expect(await lengths()).toEqual([2, 2]);
    expect(people.state.reviews.map(({ state }) => state)).not.toContain('PENDING');
  });

  test("neither publish nor drop what the token's owner drafts into their review meanwhile", async () => {
    const { people, replyToBoth, lengths } = await withThreads();
    const { state } = people;
    function draftOnce(request): boolean {
      if (isMutation(request) && request.body.includes('Two'))
        state.addReply(ACCOUNTS.bot, state.threads[0], 'Half a thought', state.reviews.at(-1));
      return false;
    }
    server.fail({ match: draftOnce });
    const refused = { kind: 'refused', reason: expect.stringContaining('Submit or discard') };
    expect(await replyToBoth()).toEqual([refused, refused]);
    expect(await lengths()).toEqual([1, 1]);
    expect(state.threads[0].comments.at(-1).body).toBe('Half a thought');
  });
});

describe('the conversation', () => {
  test('is paged at both levels', async () => {
    const { people, post, threads } = await open();
    const bodies = numbered('Text', instance.pageSize * 2 + 1);
    await post(...bodies.map((body) => draft('src/app.txt', 'new', 10, 10, body)));
    for (const body of bodies) await people.reply('dev', people.state.threads.at(-1).id, body);
    const read = await threads();
    expect(read.map(({ comments }) => comments[0].body)).toEqual(bodies);
    expect(
      read
        .at(-1)
        .comments.slice(1)
        .map(({ body }) => body),
    ).toEqual(bodies);
  });

  test('our comment is no longer ours once someone else has edited it', async () => {
    const { forge, people, threads } = await open();
    await forge.editComment(await forge.postComment('Summary'), 'Edited by us');
    expect((await threads())[0].comments[0].author.login).toBe('bot');
    people.state.editNote(people.state.comments[0], ACCOUNTS.member, 'Edited by a member');
    expect((await threads())[0].comments[0].author).toBeNull();
  });

  test("holds a person's review text, a deleted account's comment and an outdated thread", async () => {
    const { people, post, push, threads } = await open();
    people.state.addComment(ACCOUNTS.outsider, 'Bye').author = null;
    people.state.addReview(ACCOUNTS.member, 'CHANGES_REQUESTED', '/secondlook review');
    await post(draft('src/new.txt', 'new', 1));
    await push({ 'src/new.txt': 'rewritten\n' });
    expect(await threads()).toMatchObject([
      { comments: [{ author: null }] },
      { anchor: null, comments: [{ body: '/secondlook review', author: { login: 'member' } }] },
      { anchor: { path: 'src/new.txt', line: null } },
    ]);
  });

  test('resolving is false without contents: write, and for a general comment', async () => {
    const { forge, people, post, threads } = await open();
    await forge.postComment('Summary');
    await post(sound()[0]);
    const [general, inline] = await threads();
    expect(await (await forgeFor(people, host.actionsEnv)).resolve(inline)).toBe(false);
    expect(await forge.resolve(general)).toBe(false);
    expect((await threads())[1].status).toBe('open');
  });

  test('a GraphQL failure with status 200 is never an empty conversation', async () => {
    const { forge } = untouched;
    server.fail({
      match: /graphql/,
      times: 4,
      status: 200,
      body: '{"data":null,"errors":[{"message":"Something went wrong"}]}',
    });
    await expect(forge.conversation()).rejects.toThrow(/Something went wrong/);
  });
});

describe('access', () => {
  test('tells whether a ruleset or branch protection makes open threads block the merge', async () => {
    const { forge } = untouched;
    for (const setting of ['ruleset', 'branch-protection', null] as const) {
      project.state.requiresResolution = setting;
      expect((await forge.access()).threadsBlockMerge).toBe(setting !== null);
    }
    server.fail({ match: /rules/, status: 403, body: '{"message":"Upgrade to GitHub Pro"}' });
    expect((await forge.access()).threadsBlockMerge).toBe(false);
  });

  test('a custom role that is based on triage makes a member', async () => {
    const role = { permission: 'read', role_name: 'support', user: { permissions: { pull: true, triage: true } } };
    server.fail({ match: /permission/, status: 200, body: JSON.stringify(role) });
    expect(await untouched.forge.isMember({ id: '104', login: 'outsider', isBot: false })).toBe(true);
  });

  test('a renamed repository, which redirects, is named as the cause', async () => {
    const { forge } = untouched;
    server.fail({ match: /^POST .*issues/, status: 307, headers: { location: `${server.url}/api/v3/repositories/1` } });
    expect(await forge.probeWrite()).toMatch(/renamed or moved/);
  });

  test("a locked conversation is named, and a deleted fork's pull request is still read", async () => {
    const people = await project.openPullRequest({ branch: 'feature', fork: true });
    people.state.locked = true;
    const forge = await forgeFor(people, host.env);
    expect(await forge.probeWrite()).toMatch(/locked/);
    expect((await forge.pullRequest()).isFork).toBe(true);
  });
});

test('a query that timed out behind status 200 is sent again', async () => {
  const body = '{"data":null,"errors":[{"message":"Something went wrong while executing your query."}]}';
  server.fail({ match: /graphql/, status: 200, body });
  expect(await untouched.threads()).toEqual([]);
});

test("an organisation's reason for refusing a token is passed on, by REST and GraphQL alike", async () => {
  const message = 'Resource protected by organization SAML enforcement.';
  server.fail({ match: /pulls/, status: 403, body: JSON.stringify({ message }) });
  await expect(untouched.forge.pullRequest()).rejects.toThrow(`(403: ${message})`);
  server.fail({ match: /graphql/, status: 200, body: JSON.stringify({ errors: [{ type: 'FORBIDDEN', message }] }) });
  await expect(untouched.forge.conversation()).rejects.toThrow(`(403: ${message})`);
});

describe('rate limits', () => {
  const secondary = { status: 403, body: '{"message":"You have exceeded a secondary rate limit."}' };
  const exhausted = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1' };

  test('a write is sent again after a secondary limit, and a query after a primary one', async () => {
    const { post, threads } = await open();
    server.fail({ ...secondary, headers: { 'retry-after': '0' } });
    expect(await post(...sound())).toEqual([posted, posted]);
    server.fail({
      match: /graphql/,
      status: 200,
      headers: exhausted,
      body: '{"errors":[{"type":"RATE_LIMITED","message":"x"}]}',
    });
    expect(await threads()).toHaveLength(2);
  });

  test('a query is sent again after a secondary limit behind status 200', async () => {
    server.fail({
      match: /graphql/,
      status: 200,
      headers: { 'retry-after': '0' },
      body: `{"errors":[${secondary.body}]}`,
    });
    expect(await untouched.threads()).toEqual([]);
  });

  test('a limit that lasts too long is a failure, not a missing right; search does not wait at all', async () => {
    const { forge } = untouched;
    server.fail({ ...secondary, match: /issues|permission/, times: 9, headers: { 'retry-after': '3000' } });
    await expect(forge.probeWrite()).rejects.toThrow(HttpError);
    await expect(forge.isMember({ id: '1', login: 'dev', isBot: false })).rejects.toThrow(HttpError);
    server.fail({ ...secondary, match: /search/ });
    expect(await forge.searchCode('rareword')).toBeNull();
  });

  test("the wait is retry-after, else until the reset by the server's clock, else a minute", () => {
    const reset = { ...exhausted, date: new Date(100_000).toUTCString(), 'x-ratelimit-reset': '130' };
    const waits = [{ ...reset, 'retry-after': '7' }, reset, { ...reset, 'x-ratelimit-remaining': '9' }];
    expect(waits.map((headers) => limitWaitMs(new Headers(headers)))).toEqual([7000, 30_000, 60_000]);
    expect(throttledMs(new Response('', { status: 403 }), 'Resource not accessible by integration')).toBeNull();
  });

  test('on github.com, requests go to its API host and writes wait their turn', async () => {
    const { people } = await open();
    const toFake = (url, init) => {
      expect(url.origin).toBe('https://api.github.com');
      return fetch(`${server.url}/api/v3${url.pathname}`, init);
    };
    const address = { ...people.address, baseUrl: 'https://github.com' };
    const forge = (await github.connect(address, toFake, testScope({ env: host.env }))).pullRequest(address.number);
    const start = Date.now();
    await Promise.all([forge.postComment('One'), forge.postComment('Two')]);
    expect(Date.now() - start).toBeGreaterThan(900);
  });
});

test('a next page on another origin is refused', async () => {
  const { forge } = untouched;
  server.fail({
    match: /reviews/,
    status: 200,
    body: '[]',
    headers: { link: `<${server.url.replace('http:', 'https:')}/2>; rel="next"` },
  });
  await expect(forge.engagement([])).rejects.toThrow(/Refused to send the token/);
});

test('a pull request that a newer one pushes onto the next page is listed once', async () => {
  const address = { kind: 'github', baseUrl: 'https://code.example.test', project: 'a/b' } as const;
  const time = '2026-01-01T00:00:00Z';
  const page = (numbers: number[], headers = {}) =>
    Response.json(
      numbers.map((number) => ({
        number,
        created_at: time,
        updated_at: time,
        head: { ref: 'x', sha: 'a', repo: null },
      })),
      { headers },
    );
  const pages = [page([3, 2], { link: `<${address.baseUrl}/api/v3/next>; rel="next"` }), page([2, 1])];
  const project = await github.connect(address, async () => pages.shift(), testScope({ env: { GITHUB_TOKEN: 'x' } }));
  const listed = [];
  for await (const { number } of project.list({ state: 'all' })) listed.push(number);
  expect(listed).toEqual([3, 2, 1]);
});
