import { afterAll, afterEach, expect, test } from 'vitest';
import { startFakeAzure } from '../../support/forges/azure/fake-azure.ts';
import { createFixture, forgeFor } from '../contract-fixture.ts';

const host = await startFakeAzure();
const { open, project, head } = await createFixture(host);
const { people } = await open();

afterEach(() => expect(host.violations.splice(0)).toEqual([]));
afterAll(host.stop);

async function readItem(
  fields: Record<string, string>,
  multilineFieldsFormat?: Record<string, string>,
  env = host.env,
) {
  const { number, reference } = await project.createIssue({ title: 'Item' });
  const item = host.instance.workItems.get(number);
  Object.assign(item, { fields: { ...item.fields, ...fields }, multilineFieldsFormat });
  const forge = await forgeFor(people, env);
  return forge.ticket(forge.ticketsNamedIn(reference)[0]);
}

test("a work item's HTML fields become text, word for word, and a Markdown field stays", async () => {
  const fields = {
    'System.Description': 'Keep `<b></b>`\nas it is',
    'Microsoft.VSTS.TCM.ReproSteps':
      '<h2>Steps</h2><ol><li>Open <a href="/x">the cart</a></li><li>Pay<img src="a.png"></li></ol>',
    'Microsoft.VSTS.Common.AcceptanceCriteria':
      '<style>p{}</style><!-- hint --><ul><li>Total&nbsp;&lt;&nbsp;100 &euro;</li></ul>',
  };
  expect((await readItem(fields, { 'System.Description': 'markdown' })).text).toBe(
    'Keep `<b></b>`\nas it is\n\nRepro Steps:\nSteps\n\n 1. Open the cart\n 2. Pay\n\nAcceptance Criteria:\n- Total < 100 €',
  );
});

test('a work item below the root area is restricted in a public project', async () => {
  const fields = { 'System.AreaPath': 'Dev Project\\Security' };
  expect(await readItem(fields)).toMatchObject({ isRestricted: true });
  await project.setPublic(false);
  expect(await readItem(fields)).toMatchObject({ isRestricted: false });
});

test('a token without the scope for work items is told so', async () => {
  await expect(readItem({}, undefined, host.readOnlyEnv)).rejects.toThrow('Work Items (Read)');
});

test.each([[undefined], [{ transitionWorkItems: true }]])(
  'linked work items close only if completion does: %j',
  async (completionOptions) => {
    const { forge, people } = await open();
    Object.assign(people.state, { linkedWorkItems: [7], completionOptions });
    expect(await forge.linkedTickets(await forge.pullRequest())).toEqual([
      { key: '#7', project: null, number: 7, closes: completionOptions !== undefined },
    ]);
  },
);

test('a required build of the head counts, and no optional or outdated build or status, nor a missing vote', async () => {
  const { forge, people } = await open();
  const policy = (id: string, settings: object, isBlocking: boolean, context?: object, status = 'rejected') => ({
    status,
    context,
    configuration: { isEnabled: true, isBlocking, type: { id }, settings },
  });
  const build = (name: string, context = {}, isBlocking = true, status?: string) =>
    policy(
      '0609b952-1397-4640-95ec-e00a01b2c241',
      { displayName: null },
      isBlocking,
      { buildId: 9, buildDefinitionName: name, lastMergeSourceCommitId: head, ...context },
      status,
    );
  people.state.evaluations.push(
    build('CI'),
    build('Green', {}, true, 'approved'),
    build('Optional', {}, false),
    build('Expired', { isExpired: true }),
    build('Earlier', { lastMergeSourceCommitId: 'a'.repeat(40) }),
    policy('fa4e907d-c16b-4a4c-9dfa-4906e5d171dd', { minimumApproverCount: 2 }, true),
    policy('cbdc66da-9728-4af8-aada-9a5a32e4a226', { statusGenre: 'scan', statusName: 'style' }, false),
  );
  const status = (name: string, creationDate: Date) => ({
    id: 1,
    state: 'error',
    context: { genre: 'scan', name },
    creationDate,
  });
  const now = host.server.clock.now();
  people.state.statuses.push(status('style', now), status('safety', now), status('before the push', new Date(0)));
  expect(await forge.failedChecks(await forge.pullRequest())).toEqual([
    { name: 'CI', description: '', url: `${host.server.url}/Dev%20Project/_build/results?buildId=9` },
    { name: 'scan/safety', description: '', url: null },
  ]);
});
