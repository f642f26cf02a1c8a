import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { countJobs, requestJob } from '../../src/service/storage/jobs.ts';
import { MIGRATIONS, migrate } from '../../src/service/storage/migrations.ts';
import { connectPostgres } from '../../src/service/storage/postgres.ts';
import { serviceBehaviour } from '../service/behaviour.ts';
import { dashboardBehaviour } from '../service/dashboard.ts';
import {
  eventually,
  FILES,
  findsTheBug,
  gate,
  openBuggy,
  ourComments,
  SECRET,
  spawnService,
} from '../service/harness.ts';
import { claimDue, LABEL, loadFixtures, storageBehaviour } from '../service/storage.ts';
import { startFakeAzure } from '../support/forges/azure/fake-azure.ts';
import { startFakeBitbucket } from '../support/forges/bitbucket/fake-bitbucket.ts';
import { startFakeDataCenter } from '../support/forges/bitbucket-dc/fake-data-center.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';
import { startFakeGitHub } from '../support/forges/github/fake-github.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import type { TestForge } from '../support/forges/test-forge.ts';
import { scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { usePostgres } from './shared-postgres.ts';

const postgres = usePostgres();

describe('storage on PostgreSQL', () => storageBehaviour(() => postgres.database));
describe('the service on PostgreSQL', () => serviceBehaviour(() => postgres.database));
describe('the dashboard on PostgreSQL', () => dashboardBehaviour(() => postgres.database));

// A race shows only in some starts, so each kind is tried many times.
test.each([
  ['one forge', () => LABEL.forge],
  ['several forges', (index: number) => `${LABEL.forge}/${index % 3}`],
])('many services for %s can start at once on an empty database', async (_name, forgeOf) => {
  for (let round = 0; round < 15; round++) {
    const { url } = await postgres.server.createDatabase();
    const databases = await Promise.all(Array.from({ length: 6 }, () => connectPostgres(url)));
    await Promise.all(databases.map((each, index) => migrate(each, forgeOf(index))));
    await requestJob(databases[0], { ...LABEL, forge: forgeOf(0), head: null, revision: null }, 0);
    expect(await claimDue(databases[3], 5, forgeOf(3))).toHaveLength(1);
    await Promise.all(databases.map((each) => each.close()));
  }
});

test('several services can upgrade a version 2 database at once, after one that lost its connection midway', async () => {
  const { url } = await postgres.server.createDatabase();
  const databases = await Promise.all(Array.from({ length: 4 }, () => connectPostgres(url)));
  onTestFinished(() => Promise.all(databases.map((each) => each.close())));
  const [first] = databases;
  for (let round = 0; round < 5; round++) {
    await loadFixtures(first, '1', '2', '2-queue');
    const cutShort = [...MIGRATIONS, 'SELECT pg_terminate_backend(pg_backend_pid())'];
    await expect(migrate(first, LABEL.forge, cutShort)).rejects.toThrow('terminat');
    await Promise.all(databases.map((each) => migrate(each, LABEL.forge)));
    expect(await countJobs(first)).toEqual({ active: 2, waiting: 4, retrying: 2, deferred: 1, dead: 1 });
    const claimed = (await Promise.all(databases.map((each) => claimDue(each)))).flat();
    expect(claimed.map(({ number }) => number).sort()).toEqual([11, 15, 17, 19]);
  }
});

async function setUp<Forge extends TestForge>(starting: Promise<Forge>) {
  const [forge, model, store] = await Promise.all([
    starting,
    startScriptedModel({ find: findsTheBug }),
    postgres.server.createDatabase(),
  ]);
  onTestFinished(() => Promise.all([forge.stop(), model.close()]));
  const outcomes = async () =>
    (await store.query('SELECT outcome FROM secondlook.runs ORDER BY started_at')).map((run) => run.outcome);
  const env = { ...forge.env, ...model.env, DATABASE_URL: store.url };
  return { forge, model, env, store, outcomes, project: await forge.createProject(FILES) };
}

const idle = (service) =>
  eventually(async () => expect((await service.metrics()).match(/^secondlook_jobs\S+ 0$/gm)).toHaveLength(5));

describe('secondlook serve', () => {
  test.each([
    ['GitHub', startFakeGitHub],
    ['Azure DevOps', startFakeAzure],
    ['Bitbucket Cloud', startFakeBitbucket],
    ['Bitbucket Data Center', () => startFakeDataCenter()],
  ])("on a fake %s, takes the forge's webhooks, polls it, and gives both one job", async (_name, startForge) => {
    const { model, env, outcomes, project, store } = await setUp(startForge());
    const hooked = await openBuggy(project);
    const service = await spawnService([], env);
    expect(await service.deliver(hooked, await hooked.webhook('another'))).toBe(401);
    expect(await service.deliver(hooked)).toBe(202);
    await eventually(async () => expect(await outcomes()).toEqual(['complete']));

    await openBuggy(project);
    await spawnService(['--watch', project.url, '--watch-interval', '0.5', '--debounce', '0'], env);
    await eventually(async () => expect(await outcomes()).toEqual(['complete', 'complete']));
    const namesInUse = `SELECT project FROM secondlook.spending
        UNION SELECT project FROM secondlook.pull_requests WHERE seen IS NOT NULL`;
    expect(await store.query(namesInUse)).toEqual([{ project: project.address.project }]);
    expect(model.calls.filter(({ task }) => task === 'find')).toHaveLength(2);

    await hooked.merge();
    const records = 'SELECT record FROM secondlook.records ORDER BY number';
    await eventually(async () =>
      expect(await store.query(records)).toMatchObject(
        ['merged', 'open'].map((state) => ({ record: { state, review: 'reviewed', threads: [{ fate: 'open' }] } })),
      ),
    );
  });

  test("follows a pull request by a real Gitea's webhooks: review, reply, fix, and no loop", async () => {
    const { forge, model, env, outcomes, project } = await setUp(startGitea());
    const service = await spawnService([], env);
    await forge.addWebhook(project.address.project, `${service.url}/webhooks/gitea`, SECRET);
    const says = (text: string) =>
      eventually(async () => expect((await ourComments(pullRequest)).join()).toContain(text));

    const pullRequest = await openBuggy(project);
    await eventually(async () => expect(await outcomes()).toEqual(['complete']));
    await says('Tax is subtracted');

    model.script['follow-up'] = () => ({ reasoning: '', outcome: 'answered', reply: 'Tax is owed.' });
    await pullRequest.reply('dev', (await pullRequest.threads()).find(({ path }) => path).id, 'Why?');
    await says('Tax is owed.');

    const fix = 'total = tax + price';
    model.script = {
      'follow-up': () => ({ reasoning: '', outcome: 'fixed', evidence: fix, reply: 'Tax is added now.' }),
    };
    await pullRequest.push({ 'total.txt': `${fix}\n` });
    await says('Tax is added now.');
    await idle(service);

    expect(model.calls.map(({ task }) => task)).toEqual(['find', 'verify', 'follow-up', 'follow-up', 'find']);
    const deliveries = async () => Number(/result="queued"} (\d+)/.exec(await service.metrics())[1]);
    await eventually(async () => expect(await deliveries()).toBeGreaterThan(6));
    service.child.kill('SIGTERM');
    expect(await service.done).toMatchObject({ code: 0, stderr: '' });
    expect(service.logs().filter(({ level }) => level !== 'info')).toEqual([]);
  });

  test("starts twice at once on an empty database, and one takes over the other's job after SIGKILL", async () => {
    const { model, env, outcomes, project } = await setUp(startFakeGitLab());
    model.script.find = gate(findsTheBug).answer;
    const args = ['--takeover', '8', '--log-level', 'debug'];
    const services = await Promise.all([spawnService(args, env), spawnService(args, env)]);
    const pullRequest = await openBuggy(project);
    await services[0].deliver(pullRequest);
    await eventually(() => expect(model.calls).toHaveLength(1));

    model.script.find = findsTheBug;
    const busy = await vi.waitUntil(() => services.find(({ logs }) => logs().some(({ run }) => run)), 60_000);
    busy.child.kill('SIGKILL');
    await eventually(async () => expect(await outcomes()).toEqual(['killed', 'complete']));
    expect(await ourComments(pullRequest)).toHaveLength(2);
  });

  test('answers 503 while the database is down, and stores the run that ended meanwhile when it is back', async () => {
    const { model, env, outcomes, project } = await setUp(startFakeGitLab());
    const slow = gate(findsTheBug);
    model.script.find = slow.answer;
    const [service, first] = await Promise.all([spawnService([], env), openBuggy(project)]);
    await service.deliver(first);
    await eventually(() => expect(model.calls).toHaveLength(1));

    const second = await openBuggy(project);
    await postgres.server.stop();
    try {
      expect([await service.deliver(second), (await fetch(`${service.url}/healthz`)).status]).toEqual([503, 503]);
      expect(await service.metrics()).toContain('secondlook_database_up 0');
      slow.open();
      await eventually(async () => expect((await ourComments(first)).join()).toContain('Reviewed commit'));
    } finally {
      await postgres.server.start();
    }
    expect(await service.deliver(second)).toBe(202);
    await eventually(async () => expect(await outcomes()).toEqual(['complete', 'complete']));
  });

  test('names a database that does not exist, and a port that is taken', async () => {
    const { forge, env } = await setUp(startFakeGitLab());
    await expect(spawnService([], { ...env, DATABASE_URL: `${env.DATABASE_URL}x` })).rejects.toThrow(
      /^secondlook: Cannot connect to PostgreSQL \(database .* does not exist\)\. Check DATABASE_URL\.\n$/,
    );
    await expect(spawnService(['--port', new URL(forge.server.url).port], env)).rejects.toThrow(
      'Choose another --port',
    );
  });

  test('with the embedded database, keeps an event through SIGKILL, and lets only one process use the folder', async () => {
    const { env: shared, project } = await setUp(startFakeGitLab());
    const folder = scratchFolder();
    const env = { ...shared, DATABASE_URL: '', SECONDLOOK_DATA_DIR: folder };
    const [killed, pullRequest] = await Promise.all([spawnService(['--jobs', '0'], env), openBuggy(project)]);
    expect(killed.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    await expect(spawnService([], env)).rejects.toThrow(`Another Secondlook is using ${folder}`);
    expect(await killed.deliver(pullRequest)).toBe(202);
    killed.child.kill('SIGKILL');

    const stopped = await spawnService([], env);
    await eventually(async () => expect((await ourComments(pullRequest)).join()).toContain('Reviewed commit'));
    stopped.child.kill('SIGTERM');
    expect(await stopped.done).toMatchObject({ code: 0, stderr: '' });

    const robbed = await spawnService([], env);
    expect(robbed.logs().filter(({ level }) => level !== 'info')).toEqual([]);
    rmSync(join(folder, 'lock'), { recursive: true });
    expect(await robbed.done).toMatchObject({ code: 3, stderr: expect.stringContaining('Lost the lock') });
  });
});
