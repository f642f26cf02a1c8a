import { expect, test } from 'vitest';
import { HttpError } from '../../src/http/api-client.ts';
import type { Contract } from './contract.ts';
import { forgeFor } from './contract-fixture.ts';

export function purposeContract(c: Contract): void {
  test('a ticket is named by number or URL and read, and tells if it is in another project', async ({ skip }) => {
    if (!c.project.createIssue) skip();
    const { forge } = c.shared;
    const body = 'Итог must be a < b & c.\nSecond line.';
    const own = await c.project.createIssue({ title: 'Share 日本語', body });
    const other = await c.project.createIssue({ title: 'Elsewhere', elsewhere: true });
    const named = forge.ticketsNamedIn(
      `See ${own.url} and ${other.url}. Fixes ${own.reference}, unlike ${other.reference}.`,
    );
    expect(named).toMatchObject([
      { key: own.reference, project: null, number: own.number, closes: true },
      { key: other.reference, number: other.number, closes: false },
    ]);
    expect(await Promise.all(named.map((reference) => forge.ticket(reference)))).toEqual([
      { url: own.url, title: 'Share 日本語', text: body, project: null, isRestricted: false },
      { url: other.url, title: 'Elsewhere', text: '', project: other.project, isRestricted: false },
    ]);
    expect(forge.ticketsNamedIn(own.url.replace('127.0.0.1', 'elsewhere.example.test'))).toEqual([]);
  });

  test('a missing ticket is a 404, and without a tracker none is named', async () => {
    const { forge } = c.shared;
    const named = forge.ticketsNamedIn('Fixes #987654');
    const hasTracker = c.project.createIssue !== undefined;
    expect([(await forge.access()).capabilities.tickets, named.length]).toEqual([hasTracker, Number(hasTracker)]);
    expect(await forge.linkedTickets(await forge.pullRequest())).toEqual([]);
    if (!hasTracker) return;
    const error = await forge.ticket(named[0]).catch((thrown) => thrown);
    expect([error instanceof HttpError, error.status]).toEqual([true, 404]);
  });

  test("a branch's number is a ticket, and its commits' messages come whole, oldest first and without merges", async () => {
    const { clone } = c.project;
    const commit = (message: string) => clone.git('commit', '--quiet', '--allow-empty', '-m', message);
    const long = `Share the total\n\n${'Потому что. '.repeat(30)}End.`;
    clone.git('checkout', '--quiet', '-b', 'feat/12-share', 'main');
    clone.commit({ 'share.txt': 'shared\n' });
    clone.git('commit', '--quiet', '--amend', '-m', long);
    clone.git('checkout', '--quiet', '-b', 'side', 'main');
    commit('On the side');
    clone.git('checkout', '--quiet', 'feat/12-share');
    clone.git('merge', '--quiet', '--no-ff', '--no-edit', 'side');
    commit('Last');
    const forge = await forgeFor(await c.project.openPullRequest({ branch: 'feat/12-share' }), c.host.env);
    const pullRequest = await forge.pullRequest();
    const messages = await forge.commitMessages(pullRequest);
    expect([messages.slice(0, 2).sort(), messages.slice(2)]).toEqual([['On the side', long], ['Last']]);
    const linked = c.project.createIssue ? [{ key: '#12', project: null, number: 12, closes: false }] : [];
    expect(await forge.linkedTickets(pullRequest)).toEqual(linked);
  });

  test('failed checks are those whose latest run on the head failed', async () => {
    const { forge, people, push } = await c.open();
    const failed = async () => forge.failedChecks(await forge.pullRequest());
    expect(await failed()).toEqual([]);
    await people.reportCheck({ name: 'earlier', state: 'failed' });
    await push({ 'checked.txt': 'checked\n' });
    expect(await failed()).toEqual([]);

    const unit = { name: 'unit tests', description: '2 of 9 failed', url: 'https://ci.example.test/7' };
    await people.reportCheck({ name: 'unit tests', state: 'running' });
    await people.reportCheck({ ...unit, state: 'failed' });
    await people.reportCheck({ name: 'lint', state: 'failed' });
    await people.reportCheck({ name: 'lint', state: 'passed' });
    await people.reportCheck({ name: 'build', state: 'failed' });
    await people.reportCheck({ name: 'build', state: 'running' });
    expect(await failed()).toEqual([unit]);
  });
}
