import { expect, onTestFinished, test } from 'vitest';
import { definition as bitbucketDataCenter } from '../../src/forges/bitbucket-dc/definition.ts';
import { connect, createFixture, forgeFor } from '../forges/contract-fixture.ts';
import { startFakeDataCenter } from '../support/forges/bitbucket-dc/fake-data-center.ts';
import { USERS } from '../support/forges/fake-server.ts';

const SUGGESTION = 'Try:\n\n```suggestion\nboth\n```';

async function start(options?: Parameters<typeof startFakeDataCenter>[0], fields = {}) {
  const host = await startFakeDataCenter(options);
  onTestFinished(async () => {
    await host.stop();
    expect(host.violations).toEqual([]);
  });
  const fixture = await createFixture(host);
  return { host, ...fixture, ...(await fixture.open(fields)) };
}

test.each([
  ['7.21.0', false],
  ['9.2.1', false],
  ['9.3.0', true],
  ['10.0.2', true],
])('on version %s, ranges and suggestions of several lines: %s', async (version, ranges) => {
  const { host, forge } = await start();
  host.instance.version = version;
  const { capabilities } = await forge.access();
  expect([capabilities.ranges, capabilities.suggestionFence(1), capabilities.suggestionFence(2)]).toEqual([
    ranges,
    'suggestion',
    ranges ? 'suggestion' : null,
  ]);
});

test('a suggestion whose range the server drops becomes plain code', async () => {
  const { host, people, post, draft } = await start();
  host.instance.keepsRanges = false;
  await post(draft('src/app.txt', 'new', 10, 11, SUGGESTION), draft('src/app.txt', 'new', 10, 10, SUGGESTION));
  expect((await people.threads()).map(({ comments }) => comments[0].body)).toEqual([
    SUGGESTION.replace('suggestion', ''),
    SUGGESTION,
  ]);
});

test('a version that changes under an edit is read again, and a comment with replies is kept', async () => {
  const { host, forge, people } = await start();
  const posted = await forge.postComment('First');
  let hasRaced = false;
  host.server.fail({
    match({ method }) {
      if (method === 'PUT' && !hasRaced) people.state.find(posted.id).version++;
      hasRaced ||= method === 'PUT';
      return false;
    },
  });
  await forge.editComment(posted, 'Second');
  await people.reply('dev', posted.id, 'A reply');
  await expect(forge.deleteComment(posted)).rejects.toMatchObject({ status: 409 });
  const writes = host.server.requests
    .filter(({ isWrite }) => isWrite)
    .map(({ method, status }) => `${method} ${status}`);
  expect(writes).toEqual(['POST 201', 'PUT 409', 'PUT 200', 'DELETE 409']);
  expect(await people.threads()).toMatchObject([{ comments: [{ body: 'Second' }, { body: 'A reply' }] }]);
});

test("a fork's latest head is fetched from the target repository", async () => {
  const { forge, project, push } = await start({}, { fork: true });
  const head = await push({ 'only-in-fork.txt': 'new\n' });
  const pullRequest = await forge.pullRequest();
  const { url, headRef } = await forge.gitRemote(pullRequest);
  expect([pullRequest.isFork, headRef.url, project.state.git.tip(headRef.ref)]).toEqual([true, url, head]);
});

test("a repository's token is a bot, an archive is noticed, and access writes nothing", async () => {
  const { host, people, project } = await start({ owner: '~dev' });
  project.state.isArchived = true;
  expect(await (await forgeFor(people, host.accessTokenEnv)).access()).toMatchObject({
    self: { login: 'access-token-user/2/17', isBot: true },
    cannotComment: '~dev/shop-1 is archived. Unarchive it to allow comments.',
  });
  expect(host.server.requests.filter(({ isWrite }) => isWrite)).toEqual([]);
});

test('a rewritten line is lost track of, a moved one is followed, and a draft is not read', async () => {
  const { people, post, draft, push, threads } = await start();
  await post(draft('src/new.txt', 'new', 1), draft('src/new.txt', 'new', 5));
  people.state.add(USERS.dev, 'Draft').isPending = true;
  await push({ 'src/new.txt': 'one\nmore\nfresh 2\nfresh 3\nfresh 4\nfresh 5\n' });
  expect((await threads()).map(({ anchor }) => anchor.line)).toEqual([null, 6]);
});

test('a finished task is a resolved thread, and names who finished it', async () => {
  const { forge, people, threads } = await start();
  people.state.find((await forge.postComment('To do')).id).finishedBy = USERS.dev;
  expect(await threads()).toMatchObject([{ status: 'resolved', resolvedBy: { login: 'dev' } }]);
});

test("a plug-in's activity may have any shape, but a comment that cannot be read fails the reading", async () => {
  const { host, forge } = await start();
  const answerWith = (row: object) =>
    host.server.fail({ match: /activities/, status: 200, body: JSON.stringify({ values: [row], isLastPage: true }) });
  answerWith({ action: { name: 'SCANNED' }, comment: 7 });
  expect((await forge.conversation()).threads).toEqual([]);
  answerWith({ action: 'COMMENTED', createdDate: 1, comment: 7 });
  await expect(forge.conversation()).rejects.toThrow('unexpected answer');
});

test('a refusal is passed on in the words of the server', async () => {
  const { host, people } = await start();
  const forge = await forgeFor(people, host.readOnlyEnv);
  await expect(forge.pullRequest()).rejects.toThrow('(401: You are not permitted to access this resource)');
});

test('the event of a deleted pull request starts no job', async () => {
  const request = await (await start()).people.webhook('secret');
  expect(bitbucketDataCenter.readWebhook(request)).toMatchObject({ number: 1 });
  request.headers.set('x-event-key', 'pr:deleted');
  expect(bitbucketDataCenter.readWebhook(request)).toBeNull();
});

test('an old pull request with a new comment does not end a listing by date', async () => {
  const { host, people, open, project } = await start();
  host.server.clock.advance(60_000);
  const createdSince = host.server.clock.now();
  await open();
  await open();
  await people.comment('dev', 'Still here');
  const numbers = [];
  for await (const { number } of (await connect(project.address, host.env)).list({ state: 'all', createdSince })) {
    numbers.push(number);
  }
  expect(numbers).toEqual([3, 2]);
});

test.each([true, false])(
  "a repository's token knows its comments in a later run; X-AUSERID is sent: %s",
  async (sendsUserId) => {
    const { host, people } = await start();
    host.instance.sendsUserId = sendsUserId;
    await people.comment('dev', 'Not ours');
    const { author } = await (await forgeFor(people, host.accessTokenEnv)).postComment('Ours');
    const later = await forgeFor(people, host.accessTokenEnv);
    const { self } = await later.access();
    expect(self.id).toBe(sendsUserId ? author.id : '');
    await later.conversation();
    expect(self).toEqual(author);
  },
);
