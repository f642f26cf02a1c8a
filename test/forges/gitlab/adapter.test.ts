import { createHmac } from 'node:crypto';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { definition as gitlab } from '../../../src/forges/gitlab/definition.ts';
import { USERS } from '../../support/forges/fake-server.ts';
import { type FakeGitLab, startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';
import { APP_LINES, connect, createFixture, forgeFor, numbered, text } from '../contract-fixture.ts';

let host: FakeGitLab;
let fixture: Awaited<ReturnType<typeof createFixture>>;
const at = (line: number) => fixture.draft('src/app.txt', 'new', line);

beforeAll(async () => {
  host = await startFakeGitLab();
  fixture = await createFixture(host, { threadsBlockMerge: true });
});
afterEach(() => {
  host.server.clearFaults();
  host.instance.diffLag = 0;
  host.instance.rangeNumbersAreStrings = false;
  expect(host.violations.splice(0)).toEqual([]);
});
afterAll(() => host.stop());

test('a range carries the line codes of the running counters', async () => {
  const { people, post } = await fixture.open();
  await post(fixture.draft('src/app.txt', 'new', 10, 12));
  expect(people.state.discussions[0].position.line_range).toMatchObject({
    start: { line_code: expect.stringMatching(/^[0-9a-f]{40}_11_10$/), type: 'new' },
    end: { line_code: expect.stringMatching(/_11_12$/), type: 'old' },
  });
});

test('a server that refuses every range gets the thread on its last line', async () => {
  host.instance.rangeNumbersAreStrings = true;
  const { post, threads } = await fixture.open();
  expect(await post(fixture.draft('src/app.txt', 'new', 10, 12))).toEqual([{ kind: 'posted' }]);
  expect((await threads()).map(({ anchor }) => anchor.line)).toEqual([12]);
});

test('a diff that is not built yet is waited for', async () => {
  host.instance.diffLag = 1;
  const { forge, people } = await fixture.open();
  const pullRequest = await forge.pullRequest();
  people.state.unbuiltReads = 1;
  expect(await forge.postThreads(pullRequest, [at(10)])).toEqual([{ kind: 'posted' }]);
});

test('threads go to the reviewed version after a push, then move or lose their line', async () => {
  const { forge, push, threads } = await fixture.open();
  const reviewed = await forge.pullRequest();
  await push({ 'src/app.txt': text(['on top', ...APP_LINES.toSpliced(9, 1, 'rewritten')]) });
  await forge.postThreads(reviewed, [at(10), at(11)]);
  expect((await threads()).map(({ anchor, comments }) => [anchor.line, comments.length])).toEqual([
    [null, 1],
    [12, 1],
  ]);
});

test('a thread is not posted again after a 500, and both kinds of 429 are waited out', async () => {
  const { people, post } = await fixture.open();
  const later = { status: 429, headers: { 'retry-after': '0' } };
  host.server.fail({ nth: 1, when: 'after' });
  host.server.fail({ nth: 2, ...later, body: 'Retry later' });
  host.server.fail({ nth: 3, ...later, body: '{"message":{"error":"Too many times."}}' });
  expect(await post(at(10), at(11))).toMatchObject([{ kind: 'unclear' }, { kind: 'posted' }]);
  expect(await people.threads()).toHaveLength(2);
});

test('a note deleted between two pages hides no other', async () => {
  const { people, threads } = await fixture.open();
  for (const body of numbered('Note', 102)) await people.comment('dev', body);
  const { discussions } = people.state;
  host.server.fail({
    match: ({ path }) => path.endsWith('&page=2') && discussions.length === 102 && !discussions.shift(),
  });
  expect((await threads()).map(({ comments }) => comments[0].body)).toEqual(numbered('Note', 102).slice(1));
});

test("answering a person's note does not hold up the merge", async () => {
  const { forge, people, reply, threads } = await fixture.open();
  expect((await forge.access()).threadsBlockMerge).toBe(true);
  await people.comment('dev', 'A question');
  await reply([(await threads())[0], 'An answer']);
  expect(await threads()).toHaveLength(2);
  expect(people.state.blocksMerge).toBe(false);
});

test('forks, old drafts, deleted accounts, token users and internal notes are recognised', async () => {
  const { forge, people, threads } = await fixture.open({ fork: true });
  const { state } = people;
  state.overrides = { draft: null, work_in_progress: true, author: null };
  state.addNote(state.startDiscussion(null, true), null, 'Gone').internal = true;
  state.addNote(state.startDiscussion(null, true), { id: 9, login: 'project_1_bot_0a1b' }, 'Beep');
  expect(await forge.pullRequest()).toMatchObject({ isFork: true, isDraft: true, author: null });
  expect((await threads()).map(({ comments }) => comments[0])).toMatchObject([
    { author: null, isInternal: true },
    { author: { isBot: true } },
  ]);
});

test('a moved project is written to by its id, and links use the address that browsers do', async () => {
  const { people } = await fixture.open();
  fixture.project.state.formerPaths.push('old/name');
  host.instance.externalUrl = 'https://public.test';
  const forge = await forgeFor({ address: { ...people.address, project: 'old/name' } }, host.env);
  expect((await forge.postComment('Hello')).url).toMatch(/^https:\/\/public.test\/acme\/.*#note_\d+$/);
  expect((await forge.gitRemote(await forge.pullRequest())).url).toBe(`${fixture.project.url}.git`);
});

test('a locked discussion and an archived project are noticed; a Reporter cannot resolve', async () => {
  const { open, project, draft } = await createFixture(host);
  const { forge, people, post, threads } = await open();
  project.state.members.set(USERS.bot.id, 20);
  await post(draft('src/app.txt', 'new', 10));
  expect(await forge.resolve((await threads())[0])).toBe(false);
  people.state.locked = true;
  project.state.members.delete(USERS.bot.id);
  expect((await forge.access()).cannotComment).toMatch(/locked/);
  project.state.archived = true;
  expect((await forge.access()).cannotComment).toMatch(/archived/);
});

test('a job token is refused before any request', () =>
  expect(connect(fixture.project.address, { GITLAB_TOKEN: 'j', CI_JOB_TOKEN: 'j' })).rejects.toThrow(/CI job token/));

test('no suggestion is offered that GitLab would cut, and a throttled search is skipped', async () => {
  const { forge } = await fixture.open();
  const { suggestionFence } = (await forge.access()).capabilities;
  expect([1, 101, 102].map(suggestionFence)).toEqual(['suggestion:-0+0', 'suggestion:-100+0', null]);
  host.server.fail({ match: /search/, status: 429 });
  expect(await forge.searchCode('rareword')).toBeNull();
});

test('the fake reports quick actions and mentions, but not those in code', async () => {
  const { forge } = await fixture.open();
  await forge.postComment('Hi @all `@me`\n/APPROVE\n\n```\n/close\n```');
  expect(host.violations.splice(0)).toEqual(['quick action: /APPROVE', 'mention: @all']);
});

test('a signed note event is authentic until its body changes, and notes on issues are no event', () => {
  const key = Buffer.alloc(32, 7);
  const secret = `whsec_${key.toString('base64')}`;
  const onIssue = { object_kind: 'note', project: { path_with_namespace: 'a/b' } };
  const body = Buffer.from(JSON.stringify({ ...onIssue, merge_request: { iid: 3 } }));
  const signature = createHmac('sha256', key).update(`id.1.${body}`).digest('base64');
  const headers = new Headers({
    'webhook-id': 'id',
    'webhook-timestamp': '1',
    'webhook-signature': `v1,x v1,${signature}`,
  });
  const other = { headers, body: Buffer.from(JSON.stringify(onIssue)) };
  expect([{ headers, body }, other].map((request) => gitlab.isAuthenticWebhook(request, secret))).toEqual([
    true,
    false,
  ]);
  expect([{ headers, body }, other].map(gitlab.readWebhook)).toEqual([{ project: 'a/b', number: 3, head: null }, null]);
});

test("the fake holds a request against GitLab's description", async () => {
  const headers = { 'private-token': host.env.GITLAB_TOKEN };
  await fetch(`${host.server.url}/api/v4/projects/1/merge_requests?orderby=created_at`, { headers });
  expect(host.violations.splice(0)).toEqual([expect.stringContaining('orderby')]);
});
