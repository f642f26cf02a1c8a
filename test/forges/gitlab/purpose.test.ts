import { afterAll, afterEach, expect, test } from 'vitest';
import { startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';
import { createFixture, forgeFor } from '../contract-fixture.ts';

const host = await startFakeGitLab();
const { open, project, head } = await createFixture(host);
const { people } = await open();
const { state } = project;

afterEach(() => expect(host.violations.splice(0)).toEqual([]));
afterAll(host.stop);

async function ticketAt(text: string) {
  const forge = await forgeFor(people, host.env);
  await forge.pullRequest();
  return forge.ticket(forge.ticketsNamedIn(text)[0]);
}

test('a confidential issue is restricted', async () => {
  const { reference } = await project.createIssue({ title: 'Secret', confidential: true });
  expect(await ticketAt(reference)).toMatchObject({ isRestricted: true });
});

test.each([
  ['public', 'private', 'enabled', true, true],
  ['internal', 'private', 'enabled', true, false],
  ['public', 'private', 'private', false, false],
  ['public', 'enabled', 'enabled', false, true],
  ['private', 'private', 'enabled', false, false],
] as const)(
  'a %s project with %s issues and %s merge requests: restricted %s, public %s',
  async (visibility, issues, merge_requests, isRestricted, isPublic) => {
    Object.assign(state, { visibility, accessLevels: { issues, merge_requests } });
    const { reference } = await project.createIssue({ title: 'Plain' });
    expect(await ticketAt(reference)).toMatchObject({ isRestricted });
    expect(await (await forgeFor(people, host.env)).access()).toMatchObject({ isPublic });
  },
);

test("a former path tells the ticket's project as it is today", async () => {
  const [own, other] = [
    await project.createIssue({ title: 'Own' }),
    await project.createIssue({ title: 'Other', elsewhere: true }),
  ];
  state.formerPaths.push('acme/was-ours');
  host.instance.projects.at(-1).formerPaths.push('acme/was-open');
  expect(await ticketAt(`acme/was-ours#${own.number}`)).toMatchObject({ title: 'Own', project: null });
  expect(await ticketAt(`acme/was-open#${other.number}`)).toMatchObject({ title: 'Other', project: other.project });
});

test("GitLab's own list of closed issues counts, under the address that browsers use", async ({ onTestFinished }) => {
  host.instance.externalUrl = 'https://gitlab.example.test';
  onTestFinished(() => void Object.assign(host.instance, { externalUrl: host.server.url }));
  const [own, other] = [
    await project.createIssue({ title: 'Own' }),
    await project.createIssue({ title: 'Other', elsewhere: true }),
  ];
  const { forge } = await open({ description: `Completes ${own.reference}, closes SHOP-1, fixes ${other.reference}` });
  expect(await forge.linkedTickets(await forge.pullRequest())).toMatchObject([
    { key: own.reference, project: null, closes: true },
    { key: other.reference, project: other.project, closes: true },
  ]);
  expect(forge.ticketsNamedIn(own.url)).toMatchObject([{ key: own.reference }]);
});

test("a merged-results pipeline's jobs count, unless they may fail or a push has come since", async () => {
  const { forge, people, push } = await open();
  const sha = state.repository.git('commit-tree', `${head}^{tree}`, '-p', 'main', '-p', head, '-m', 'Merge');
  people.state.pipelineSha = sha;
  state.statuses.push(
    { id: 1, sha, name: 'test', status: 'failed' },
    { id: 2, sha, name: 'flaky', status: 'failed', allow_failure: true },
    { id: 3, sha, name: 'deploy', status: 'canceled' },
  );
  const failed = async () => forge.failedChecks(await forge.pullRequest());
  expect(await failed()).toEqual([{ name: 'test', description: '', url: `${project.url}/-/pipelines/1` }]);
  await push({ 'later.txt': 'later\n' });
  expect(await failed()).toEqual([]);
});

test('of very many jobs, three pages of the newest are read', async () => {
  const { forge, people } = await open();
  for (let job = 0; job < 450; job++) await people.reportCheck({ name: `job ${job}`, state: 'failed' });
  const failed = await forge.failedChecks(await forge.pullRequest());
  expect([failed.length, failed[0].name]).toEqual([300, 'job 449']);
});
