import { afterAll, afterEach, expect, test } from 'vitest';
import { startFakeGitHub } from '../../support/forges/github/fake-github.ts';
import { createFixture, forgeFor } from '../contract-fixture.ts';

const host = await startFakeGitHub();
const { open, project, head } = await createFixture(host);
const own = await project.createIssue({ title: 'Own' });
const other = await project.createIssue({ title: 'Other', elsewhere: true });
const [otherIssue] = host.instance.repositories.at(-1).issues;
const { forge, people } = await open({ description: `Closes ${own.reference}` });
const pullRequest = await forge.pullRequest();
const named = (text: string) => forge.ticketsNamedIn(text)[0];
await project.setPublic(false);

afterEach(() => {
  host.server.clearFaults();
  Object.assign(project.state, { checkRuns: [], statuses: [] });
  expect(host.violations.splice(0)).toEqual([]);
});
afterAll(host.stop);

test('the issues that the description closes and those linked by hand are linked', async () => {
  people.state.linkedIssues.push(otherIssue);
  expect(await forge.linkedTickets(pullRequest)).toMatchObject([
    { key: own.reference, project: null, closes: true },
    { key: other.reference, project: other.project, closes: true },
  ]);
});

test("a pull request's number is no ticket, and a transferred issue tells its new repository", async () => {
  expect(await forge.ticket(named(`#${pullRequest.number}`))).toBeNull();
  const { reference } = await project.createIssue({ title: 'Moved' });
  project.state.issues.at(-1).transferredTo = otherIssue;
  expect(await forge.ticket(named(reference))).toMatchObject({ url: other.url, project: other.project });
});

test('the latest check run of each name counts, beside the statuses and over several pages', async () => {
  const runs = [
    ['test', 'failure'],
    ['slow', 'timed_out'],
    ['title', 'failure'],
    ['title', 'success'],
    ['stopped', 'cancelled'],
    ['advice', 'neutral'],
    ['running', null],
  ];
  project.state.checkRuns = runs.map(([name, conclusion], id) => ({
    id,
    sha: head,
    name,
    conclusion,
    title: `Of ${name}`,
  }));
  await people.reportCheck({ name: 'outside', state: 'failed' });
  expect(await forge.failedChecks(pullRequest)).toEqual([
    { name: 'slow', description: 'Of slow', url: `${project.url}/runs/1` },
    { name: 'test', description: 'Of test', url: `${project.url}/runs/0` },
    { name: 'outside', description: '', url: null },
  ]);
});

test('a token without the rights is told which to add', async () => {
  const limited = await forgeFor(people, host.actionsEnv);
  await expect(limited.ticket(named(own.reference))).rejects.toThrow('issues: read');
  await expect(limited.linkedTickets(pullRequest)).rejects.toThrow('issues: read');
  await expect(limited.failedChecks(pullRequest)).rejects.toThrow('checks: read');
});

test('a token that cannot read check runs still tells of failed statuses, but never that nothing failed', async () => {
  host.server.fail({ match: /check-runs/, status: 403, times: 2 });
  await expect(forge.failedChecks(pullRequest)).rejects.toThrow('"Checks: read"');
  await people.reportCheck({ name: 'outside', state: 'failed' });
  expect(await forge.failedChecks(pullRequest)).toMatchObject([{ name: 'outside' }]);
});
