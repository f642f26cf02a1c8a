import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect, createFixture, numbered } from '../forges/contract-fixture.ts';
import { type RealGitea, startGitea } from '../support/forges/gitea/real-gitea.ts';

let host: RealGitea;
let fixture: Awaited<ReturnType<typeof createFixture>>;
const at = (line: number, body: string) => fixture.draft('src/app.txt', 'new', line, line, body);
const reviewsOf = ({ address }) => `/repos/${address.project}/pulls/${address.number}/reviews`;

beforeAll(async () => {
  host = await startGitea();
  fixture = await createFixture(host);
});
afterAll(() => host?.stop());

test('long Japanese, Russian and emoji text is stored unharmed, wherever its characters fall', async () => {
  const { forge, post, threads } = await fixture.open();
  const bodies = ['語'.repeat(65_000)];
  for (let shift = 0; shift < 13; shift++) {
    bodies.push('a'.repeat(shift) + '😀'.repeat(3000), 'a'.repeat(shift) + 'я語😀\n"x'.repeat(1500));
  }
  for (const body of bodies) await forge.postComment(body);
  await post(...bodies.map((body) => at(10, body)));
  const stored = (await threads()).flatMap(({ comments }) => comments.map(({ body }) => body));
  expect(stored.map((body) => bodies.indexOf(body))).toEqual([...bodies.keys(), ...bodies.keys()]);
});

test("a pending review left by a failed post is not published, and a person's is kept", async () => {
  const { people, post, threads } = await fixture.open();
  const leavePending = (body: string) =>
    host.api(
      'POST',
      reviewsOf(people),
      { event: 'PENDING', body: 'Draft', comments: [{ path: 'src/app.txt', new_position: 9, body }] },
      'bot',
    );

  await leavePending('Left over\n\n[//]: # (secondlook:v1:finding:e30)');
  expect(await post(at(10, 'Finding'))).toEqual([{ kind: 'posted' }]);
  await leavePending('Half a thought');
  expect(await post(at(11, 'Another'))).toEqual([{ kind: 'refused', reason: expect.stringMatching(/unfinished/) }]);
  expect((await threads()).map(({ comments }) => comments[0].body)).toEqual(['Finding']);
});

test("findings on one line share a thread, none hides in a resolved one, and a review's text is read", async () => {
  const { people, post, threads } = await fixture.open();
  await post(at(10, 'First'), at(10, 'Second'));
  await people.resolve('dev', (await threads())[0].id);
  expect(await post(at(10, 'Third'))).toMatchObject([{ kind: 'refused' }]);
  await host.api('POST', reviewsOf(people), { event: 'COMMENT', body: 'Overall' }, 'member');
  expect((await threads()).map(({ comments }) => comments.map(({ body }) => body))).toEqual([
    ['First', 'Second'],
    ['Overall'],
  ]);
});

test('several replies make one review, each with a labelled link to what it answers', async () => {
  const { people, post, reply, threads } = await fixture.open();
  await post(at(10, 'First'), at(11, 'Second'));
  const before = await threads();
  await reply([before[0], 'One'], [before[1], 'Two']);
  expect(await host.api('GET', reviewsOf(people))).toMatchObject([{ comments_count: 2 }, { comments_count: 2 }]);
  expect((await threads())[0].comments[1].body).toBe(`↪ [Asked](${before[0].comments[0].url})\n\nOne`);
});

test("a pull request's number is no ticket, and a renamed repository's issue tells its present name", async () => {
  const { forge, people } = await fixture.open();
  const ticketAt = (text: string) => forge.ticket(forge.ticketsNamedIn(text)[0]);
  expect(await ticketAt(`#${people.address.number}`)).toBeNull();
  const { project, reference } = await fixture.project.createIssue({ title: 'Elsewhere', elsewhere: true });
  await host.api('PATCH', `/repos/${project}`, { name: 'renamed' });
  expect(await ticketAt(reference)).toMatchObject({ project: 'dev/renamed' });
  const external_tracker = {
    external_tracker_url: 'https://tracker.example.test',
    external_tracker_format: 'https://tracker.example.test/{index}',
  };
  await host.api('PATCH', '/repos/dev/renamed', { has_issues: true, external_tracker });
  expect(await ticketAt(reference)).toBeNull();
});

test('issues are restricted where a team reads pull requests without them', async () => {
  await host.api('POST', '/orgs', { username: 'acme' });
  await host.api('POST', '/orgs/acme/repos', { name: 'shop', private: true });
  await host.api('PUT', '/repos/acme/shop/collaborators/bot', { permission: 'read' });
  await host.api('POST', '/repos/acme/shop/issues', { title: 'Plan' });
  async function isRestrictedWith(name: string, units: string[]) {
    const units_map = Object.fromEntries(units.map((unit) => [`repo.${unit}`, 'read']));
    await host.api('POST', '/orgs/acme/teams', { name, permission: 'read', units_map });
    await host.api('PUT', `/repos/acme/shop/teams/${name}`);
    const forge = (await connect({ ...fixture.project.address, project: 'acme/shop' }, host.env)).pullRequest(2);
    return (await forge.ticket(forge.ticketsNamedIn('#1')[0])).isRestricted;
  }
  expect(await isRestrictedWith('staff', ['code', 'pulls', 'issues'])).toBe(false);
  expect(await isRestrictedWith('contractors', ['code', 'pulls'])).toBe(true);
});

test('a failed check is found among more than a page of them', async () => {
  const { forge, people, push } = await fixture.open();
  await push({ 'many.txt': 'checks\n' });
  await people.reportCheck({ name: 'first', state: 'failed', url: '/dev/shop/actions/runs/1' });
  for (const name of numbered('job', 50)) await people.reportCheck({ name, state: 'passed' });
  expect(await forge.failedChecks(await forge.pullRequest())).toEqual([
    { name: 'first', description: '', url: `${host.url}/dev/shop/actions/runs/1` },
  ]);
});

test('a repository with no commit yet has no pull requests, though the server answers 404', async () => {
  const { full_name: project } = await host.api('POST', '/user/repos', { name: 'empty' }, 'bot');
  const listed = (await connect({ ...fixture.project.address, project }, host.env)).list({ state: 'open' });
  expect(await listed[Symbol.asyncIterator]().next()).toMatchObject({ done: true });
});
