import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { LOCK_TIMING, lockTimingFor } from '../../src/pull-request/lock.ts';
import { connect, createFixture, forgeFor } from '../forges/contract-fixture.ts';
import { finds, openScene } from '../pull-request/scene.ts';
import { BUG, FILES } from '../service/harness.ts';
import { uuidOf } from '../support/forges/bitbucket/entities.ts';
import { startFakeBitbucket } from '../support/forges/bitbucket/fake-bitbucket.ts';
import { ACCESS_TOKENS } from '../support/forges/bitbucket/gate.ts';
import { TOKEN_ACCOUNT } from '../support/forges/bitbucket/state.ts';
import { USERS } from '../support/forges/fake-server.ts';

let host: Awaited<ReturnType<typeof startFakeBitbucket>>;
let fixture: Awaited<ReturnType<typeof createFixture>>;

beforeAll(async () => {
  host = await startFakeBitbucket();
  fixture = await createFixture(host);
});
afterEach(() => {
  host.server.clearFaults();
  expect(host.violations.splice(0)).toEqual([]);
});
afterAll(() => host.stop());

async function writesDuring(act: () => Promise<unknown>) {
  const before = host.server.requests.length;
  await act();
  return host.server.requests.slice(before).filter(({ isWrite }) => isWrite);
}

async function reviewedScene(settings = {}) {
  const change = { before: FILES, after: { 'total.txt': `${BUG}\n` } };
  const scene = await openScene({ ...host, env: host.accessTokenEnv }, change, settings);
  onTestFinished(scene.close);
  scene.model.script.find = finds([{ path: 'total.txt', quote: BUG, title: 'Tax is subtracted' }]);
  await scene.run();
  return scene;
}

test("an access token knows its comments again without writing, and a copied seal is nobody's proof", async () => {
  const { people } = await fixture.open();
  const selfOfNewRun = async () => (await (await forgeFor(people, host.accessTokenEnv)).access()).self;
  const first = await forgeFor(people, host.accessTokenEnv);
  const { self } = await first.access();
  const lock = await first.postComment('Started');
  expect(self).toMatchObject({ id: uuidOf(TOKEN_ACCOUNT), login: 'Secondlook', isBot: true });
  const summary = await first.postComment('Summary');
  await first.deleteComment(lock);
  expect((await first.conversation()).threads).toMatchObject([{ comments: [{ body: 'Summary' }] }]);
  expect(await writesDuring(async () => expect(await selfOfNewRun()).toEqual(self))).toEqual([]);

  const other = await fixture.open();
  other.people.state.add({ id: 7, login: 'Secondlook', isToken: true }, people.state.find(summary.id).text);
  expect((await (await forgeFor(other.people, host.accessTokenEnv)).access()).self.id).toBe('');
});

test('an idle run with an access token writes nothing, and a rotated token reviews nothing twice', async () => {
  const scene = await reviewedScene();
  const idle = { outcome: 'skipped', calls: [], findings: [{ status: 'open' }] };
  expect(await writesDuring(async () => expect(await scene.run()).toMatchObject(idle))).toEqual([]);
  expect(await scene.run({ env: { BITBUCKET_TOKEN: ACCESS_TOKENS[1] } })).toMatchObject(idle);
  expect(await scene.comments()).toHaveLength(2);
});

test("a fork's head is found in the fork, and a fork that the token cannot read is named as the cause", async () => {
  const { forge, people, branch, push } = await fixture.open({ fork: true });
  const head = await push({ 'only-in-fork.txt': 'new\n' });
  const pullRequest = await forge.pullRequest();
  expect(pullRequest).toMatchObject({ head, isFork: true });
  expect((await forge.gitRemote(pullRequest)).headRef).toEqual({
    url: `${host.server.url}/${people.state.source.name}.git`,
    ref: `refs/heads/${branch}`,
  });
  people.state.source.isClosed = true;
  await expect((await forgeFor(people, host.env)).pullRequest()).rejects.toThrow(/private fork needs a token/);
});

test('a push after the review keeps its findings off the wrong lines', async () => {
  const { forge, people, push } = await fixture.open();
  const reviewed = await forge.pullRequest();
  await push({ 'later.txt': 'later\n' });
  expect(await forge.postThreads(reviewed, [fixture.draft('src/app.txt', 'new', 10)])).toMatchObject([
    { kind: 'refused' },
  ]);
  expect(await people.threads()).toEqual([]);
});

test('a thread outlives its first comment, a draft is not read, and a general one cannot be resolved', async () => {
  const { forge, people, reply, threads } = await fixture.open();
  const root = people.state.add(USERS.dev, 'First');
  await people.reply('member', String(root.id), 'Second');
  root.isDeleted = true;
  people.state.add(USERS.dev, 'Draft').isPending = true;
  await reply([(await threads())[0], 'Third']);
  const [thread, ...others] = await threads();
  expect([thread.id, thread.comments.map(({ body }) => body), others]).toEqual([`${root.id}`, ['Second', 'Third'], []]);
  expect(await forge.resolve(thread)).toBe(false);
});

test("a nickname cannot pass for another account's id", async () => {
  const { people, threads } = await fixture.open();
  const impostor = { id: 8, login: uuidOf(USERS.member) };
  people.state.add(impostor, 'Hello');
  expect((await threads())[0].comments[0].author.login).toBe(uuidOf(impostor));
});

test('a nickname earns no trust, since anyone can take it, and an id does', async () => {
  const scene = await reviewedScene();
  await scene.pr.comment('outsider', '/secondlook help');
  const { events } = await scene.run({ settings: { trustedUsers: ['outsider'] } });
  expect(events.filter(({ kind }) => kind === 'warning')).toMatchObject([
    { text: expect.stringContaining('"outsider" in trustedUsers does not count') },
  ]);
  expect(await scene.comments()).toHaveLength(2);
  await scene.run({ settings: { trustedUsers: [uuidOf(USERS.outsider)] } });
  expect(await scene.comments()).toHaveLength(3);
});

test("a person who takes an earlier account's name does not inherit its markers", async () => {
  const scene = await reviewedScene({ botAccounts: [TOKEN_ACCOUNT.login] });
  for (const comment of scene.project.state.pulls[0].comments) comment.author = { id: 9, login: TOKEN_ACCOUNT.login };
  expect((await scene.run()).tasks).toContain('find');
});

test("a thread that we posted resolved is settled once the resolution is a person's", async () => {
  const scene = await reviewedScene({ resolveOnPost: 'always' });
  expect((await scene.run()).findings).toMatchObject([{ status: 'open' }]);
  await scene.pr.resolve('dev', (await scene.thread('Tax is subtracted')).id);
  expect((await scene.run()).findings).toEqual([]);
});

test('code in a list is posted at the margin, and stays there after an edit', async () => {
  const { forge, people } = await fixture.open();
  const posted = await forge.postComment('- Try\n  ```\n  one\n  ```');
  expect(posted.body).toBe('- Try\n\n```\none\n```\n');
  await forge.editComment(posted, '- Try\n  ```\n  two\n  ```');
  expect(people.state.find(posted.id).text).toBe('- Try\n\n```\ntwo\n```\n');
});

test('a refusal is passed on in the words of the server', async () => {
  const { forge } = await fixture.open();
  const body = JSON.stringify({ type: 'error', error: { message: 'Your address is not on the allowlist' } });
  host.server.fail({ match: /^GET/, status: 403, body });
  await expect(forge.pullRequest()).rejects.toThrow('(403: Your address is not on the allowlist)');
});

test('a run that waits for the lock leaves most of the 1,000 requests an hour to its holder', async () => {
  const { capabilities } = await (await fixture.open()).forge.access();
  expect(3_600_000 / lockTimingFor(capabilities, LOCK_TIMING).pollMs).toBe(240);
});

test('an access token cannot tell members in a public repository, and need not in a private one', async () => {
  const { people } = await fixture.open();
  const outsider = { id: uuidOf(USERS.outsider), login: 'outsider', isBot: false };
  const isMember = async () => (await forgeFor(people, host.accessTokenEnv)).isMember(outsider);
  expect(await isMember()).toBeNull();
  fixture.project.state.isPrivate = true;
  expect(await isMember()).toBe(true);
});

test('a later comment does not move the time of closing, and votes come oldest first', async () => {
  const { forge, people } = await fixture.open();
  people.state.votes.push({ by: USERS.member, at: people.state.createdAt, approves: false });
  await people.approve('member');
  await people.close();
  host.server.clock.advance(60_000);
  await people.comment('dev', 'Afterwards');
  expect((await forge.pullRequest()).closedAt).toEqual(people.state.closedAt);
  expect((await forge.engagement([])).reviews.map(({ approved }) => approved)).toEqual([false, true]);
  const listed = (await connect(fixture.project.address, host.env)).list({ state: 'all' });
  expect((await listed[Symbol.asyncIterator]().next()).value.number).toBe(people.address.number);
});

test('a rate limit is waited out, and a write that ends unclear is not repeated', async () => {
  const { post, people } = await fixture.open();
  host.server.fail({ status: 429, headers: { 'retry-after': '0' } });
  host.server.fail({ nth: 3, when: 'after', status: 502 });
  const results = await post(fixture.draft('src/app.txt', 'new', 10), fixture.draft('src/app.txt', 'new', 11));
  expect(results).toMatchObject([{ kind: 'posted' }, { kind: 'unclear' }]);
  expect(await people.threads()).toHaveLength(2);
});
