import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Database } from '../../src/service/storage/database.ts';
import { countJobs } from '../../src/service/storage/jobs.ts';
import { listRecords } from '../../src/service/storage/runs.ts';
import { spendingBy } from '../../src/service/storage/spending.ts';
import { FAKE_FORGES } from '../support/forges/fake-forges.ts';
import type { FakeForge } from '../support/forges/fake-server.ts';
import { addProject, type FakeGitLab, startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { MergeRequest } from '../support/forges/gitlab/state.ts';
import type { TestPullRequest } from '../support/forges/test-forge.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { eventually, FILES, findsTheBug, gate, openBuggy, ourComments, startService } from './harness.ts';
import { pricedConfig } from './spending.ts';
import { emptyTables, letPass } from './storage.ts';
import { listRuns } from './stored-runs.ts';

const MINUTE = 60_000;
const DAY = 86_400_000;

/** What `--watch` does with a whole owner, on whichever database is given. */
export function ownersBehaviour(database: () => Database, { onlyGitLab = false } = {}) {
  let forge: FakeForge;
  let model: Awaited<ReturnType<typeof startScriptedModel>>;

  beforeEach(async () => {
    model = await startScriptedModel({ find: findsTheBug });
    await emptyTables(database());
    await database().script('DELETE FROM secondlook.watched_projects; DELETE FROM secondlook.backlog');
  });
  afterEach(async () => {
    await model.close();
    expect(forge.violations).toEqual([]);
  });

  async function use<Forge extends FakeForge>(startForge: () => Promise<Forge>): Promise<Forge> {
    const started = await startForge();
    onTestFinished(started.stop);
    forge = started;
    return started;
  }

  async function start(options = {}, settings = {}) {
    const all = { watch: [forge.owner.url], watchInterval: 0.1, ...options };
    const service = await startService(database(), { ...forge.env, ...model.env }, all, settings);
    const logged = (message: string) => service.logs.filter(({ msg }) => msg === message);
    async function afterPolls(count: number) {
      const wanted = logged('Polled').length + count;
      await vi.waitUntil(() => logged('Polled').length >= wanted, { timeout: 60_000, interval: 20 });
    }
    return { ...service, logged, afterPolls };
  }

  /** Does something on the forge at a time that lies this far back. */
  async function ago<T>(milliseconds: number, act: () => Promise<T>): Promise<T> {
    forge.server.clock.advance(-milliseconds);
    return act().finally(() => forge.server.clock.advance(milliseconds));
  }

  const finds = () => model.calls.filter(({ task }) => task === 'find').length;
  const reviewed = (pullRequest: TestPullRequest) =>
    eventually(async () => {
      const runs = await listRuns(database());
      const { number, project } = pullRequest.address;
      const name = (path: string) => path.split('/').at(-1);
      const own = runs.filter((run) => run.number === number && name(run.project) === name(project));
      expect(own.map(({ outcome }) => outcome)).toContain('complete');
    });
  const known = () =>
    database().query<{ project: string; number: number; revision: string }>(
      'SELECT project, number::int, revision FROM secondlook.pull_requests ORDER BY project, number',
    );
  const idle = () =>
    eventually(async () => expect(await countJobs(database())).toMatchObject({ active: 0, waiting: 0 }));

  describe.each(FAKE_FORGES.filter(([name]) => !onlyGitLab || name === 'GitLab'))('on %s', (_name, startForge) => {
    test('idle pull requests wait, through a restart and the rereads, until a push or a command', async () => {
      await use(startForge);
      const [shop, api] = [await forge.createProject(FILES), await forge.createProject(FILES)];
      const [pushed, commanded, discussed] = await ago(30 * DAY, async () => [
        await openBuggy(shop),
        await openBuggy(api),
        await openBuggy(api),
      ]);
      await ago(6 * DAY, () => discussed.comment('member', 'Still wanted'));

      const first = await start();
      await reviewed(discussed);
      expect(first.logged('Idle pull requests wait until they change').length).toBeGreaterThan(0);
      await first.stop();
      await letPass(database(), 3600);
      const second = await start();
      await second.afterPolls(12);
      expect([(await known()).length, finds()]).toEqual([1, 1]);

      await pushed.push({ 'more.txt': 'More\n' });
      await reviewed(pushed);
      expect(await ourComments(commanded)).toEqual([]);
      await commanded.comment('dev', `${forge.botMention ?? '@bot'} review`);
      await reviewed(commanded);
    });

    test('a label, a check or an event wakes no idle pull request, but a push or being marked ready then does', async () => {
      await use(startForge);
      const project = await forge.createProject(FILES);
      const [pushed, drafted] = await ago(30 * DAY, async () => {
        const opened = [await openBuggy(project), await openBuggy(project)] as const;
        await opened[1].edit({ draft: true });
        return opened;
      });
      const service = await start();
      await service.afterPolls(1);
      await service.stop();
      await pushed.reportCheck({ name: 'build', state: 'passed' });
      await pushed.setLabels?.(['stale']);
      const restarted = await start();
      await restarted.afterPolls(1);
      expect(await restarted.deliver(pushed)).toBe(202);
      await eventually(() => expect(restarted.logged('No run was needed')[0]).toMatchObject({ why: 'backlog' }));
      await restarted.afterPolls(2);
      expect([finds(), await ourComments(pushed), await listRuns(database())]).toEqual([0, [], []]);

      await pushed.push({ 'more.txt': 'More\n' });
      await reviewed(pushed);
      await drafted.edit({ draft: false });
      await restarted.deliver(drafted);
      await reviewed(drafted);
    });

    test('a new project is picked up without its idle pull requests, and a closing gets a last read', async () => {
      await use(startForge);
      await forge.createProject(FILES);
      await (await start()).stop();
      const late = await forge.createProject(FILES);
      const old = await ago(8 * DAY, () => openBuggy(late));
      const service = await start();
      await service.afterPolls(1);

      const fresh = await openBuggy(await forge.createProject(FILES));
      await reviewed(fresh);
      await Promise.all([old.close(), fresh.close()]);
      await eventually(async () =>
        expect(await listRecords(database(), new Date(0))).toMatchObject([{ state: 'closed' }]),
      );
      await eventually(async () => expect(await database().query('SELECT FROM secondlook.backlog')).toEqual([]));
      expect([(await known()).length, await ourComments(old)]).toEqual([1, []]);
    });
  });

  describe('on GitLab', () => {
    let gitlab: FakeGitLab;
    beforeEach(async () => {
      gitlab = await use(startFakeGitLab);
    });

    /** Open merge requests that can be listed and read. Only drafts, so none is reviewed. */
    async function crowd(projects: number, each: number, ageMs: (index: number) => number) {
      const { repository } = (await gitlab.createProject(FILES)).state;
      const head = repository.tip('main');
      for (let index = 0; index < projects; index++) {
        const project = addProject(gitlab.instance, repository);
        for (let count = 0; count < each; count++) {
          const fields = { branch: 'main', title: 'Draft: A change', description: null, fork: false };
          const opened = await ago(ageMs(index), async () => new MergeRequest(gitlab.instance, project, fields));
          opened.versions.push({ base_sha: head, start_sha: head, head_sha: head });
        }
      }
    }

    test('a quiet poll of 500 projects takes at most 20 requests, with all rereads due', async () => {
      await crowd(499, 4, (index) => (index < 10 ? DAY : 30 * DAY));
      const service = await start({ watchInterval: 0.3 });
      await service.afterPolls(1);
      await idle();
      expect(service.logged('Idle pull requests wait until they change')).toMatchObject([{ pullRequests: 1956 }]);

      await letPass(database(), 3600);
      const [polls, asked] = [service.logged('Polled').length, gitlab.server.requests.length];
      await service.afterPolls(10);
      await service.stop();
      const paths = gitlab.server.requests.slice(asked).map(({ path }) => path);
      const polled = service.logged('Polled').length - polls;
      const count = (route: RegExp) => paths.filter((path) => route.test(path)).length;
      expect(paths.length).toBeLessThanOrEqual(20 * polled);
      expect(count(/groups\/\d+\/merge_requests/)).toBeLessThanOrEqual(polled + 1);
      expect(count(/groups\/\d+\/projects/)).toBeGreaterThanOrEqual(5);
      expect(count(/merge_requests\/\d+$/)).toBeGreaterThan(0);
      expect(await known()).toHaveLength(40);
    });

    test('polls and jobs together stay within the rate limit', async () => {
      await crowd(4, 4, () => DAY);
      gitlab.instance.rateLimit = { requests: 50, seconds: 3 };
      await (await start()).afterPolls(1);
      await idle();
      expect(gitlab.server.requests.length).toBeGreaterThan(100);
      expect(gitlab.server.requests.filter(({ status }) => status === 429)).toEqual([]);
    });

    test('after a Retry-After, no poll of any project asks before its time', async () => {
      const projects = [await gitlab.createProject(FILES), await gitlab.createProject(FILES)];
      gitlab.server.fail({
        match: /groups\/\d+\/merge_requests/,
        nth: 3,
        status: 429,
        headers: { 'retry-after': '3600' },
      });
      const service = await start({ watch: [gitlab.owner.url, ...projects.map(({ url }) => url)] });
      await eventually(() => expect(service.logged('Could not poll a project')).toHaveLength(3));
      const asked = gitlab.server.requests.length;
      await service.deliver(await openBuggy(projects[0]));
      await eventually(async () => expect(await countJobs(database())).toMatchObject({ dead: 1 }));
      expect(gitlab.server.requests.length).toBe(asked);
    });

    test('two processes leave the backlog alone and review the rest once', async () => {
      const project = await gitlab.createProject(FILES);
      const [old, fresh] = [await ago(8 * DAY, () => openBuggy(project)), await openBuggy(project)];
      const services = await Promise.all([start(), start()]);
      await reviewed(fresh);
      await Promise.all(services.map(({ afterPolls }) => afterPolls(12)));
      expect([finds(), await ourComments(old)]).toEqual([1, []]);
      expect(services.flatMap(({ logs }) => logs).filter(({ level }) => level === 'error')).toEqual([]);
    });

    test('what changed while the service was down for over a week is reviewed', async () => {
      const project = await gitlab.createProject(FILES);
      const service = await start();
      await service.afterPolls(1);
      await service.stop();
      const missed = await openBuggy(project);
      gitlab.server.clock.advance(10 * DAY);
      await start();
      await reviewed(missed);
    });

    test('a project that was out of sight for over a week has what changed reviewed, and keeps its backlog', async () => {
      const project = await gitlab.createProject(FILES);
      const old = await ago(30 * DAY, () => openBuggy(project));
      const service = await start();
      await service.afterPolls(1);
      const hide = gitlab.server.fail({ match: /groups\/\d+\/projects/, times: 1e6, status: 200, body: '[]' });
      await eventually(() => expect(service.logged('Watching projects').at(-1)).toMatchObject({ left: 1 }));
      const missed = await openBuggy(project);
      gitlab.server.clock.advance(10 * DAY);
      await old.setLabels(['stale']);
      hide();
      await reviewed(missed);
      await service.afterPolls(2);
      expect([finds(), await ourComments(old)]).toEqual([1, []]);
    });

    test('a job that died while the forge could not be read is taken up again by a reread', async () => {
      const pullRequest = await ago(5 * MINUTE, async () => openBuggy(await gitlab.createProject(FILES)));
      const recover = gitlab.server.fail({ match: /merge_requests\/\d+(\?|$)/, times: 1e6, status: 200, body: '{}' });
      const service = await start({ maxAttempts: 2 });
      await eventually(async () => expect(await countJobs(database())).toMatchObject({ dead: 1 }));
      recover();
      await service.afterPolls(1);
      await letPass(database(), 1801);
      await reviewed(pullRequest);
    });

    test('the label that `onlyLabels` asks for starts a review, also of an idle pull request', async () => {
      const project = await gitlab.createProject(FILES);
      const [old, fresh] = [await ago(30 * DAY, () => openBuggy(project)), await openBuggy(project)];
      await start({}, { config: pricedConfig({ onlyLabels: ['review'] }) });
      await eventually(async () => expect(await listRuns(database())).toMatchObject([{ outcome: 'skipped' }]));
      for (const pullRequest of [fresh, old]) {
        await pullRequest.setLabels(['review']);
        await reviewed(pullRequest);
      }
    });

    test('a run that its project is renamed under is stored once, with its spending', async () => {
      const project = await gitlab.createProject(FILES);
      const pullRequest = await openBuggy(project);
      const slow = gate(findsTheBug);
      model.script.find = slow.answer;
      const service = await start();
      await eventually(() => expect(finds()).toBe(1));
      const renamed = await project.rename('shop');
      await eventually(() => expect(service.logged('A project was renamed')).toHaveLength(1));
      slow.open();
      await reviewed({ ...pullRequest, address: { ...pullRequest.address, project: renamed } });
      const rows = [await listRuns(database()), await spendingBy(database(), 'project')].flat();
      expect(new Set(rows.map(({ project }) => project))).toEqual(new Set([renamed]));
      await eventually(async () =>
        expect(await listRecords(database(), new Date(0))).toMatchObject([{ project: renamed }]),
      );
    });

    test('a project that is named by itself has all reviewed, also beside its group', async () => {
      const [named, other] = [await gitlab.createProject(FILES), await gitlab.createProject(FILES)];
      const [wanted, waiting] = await ago(30 * DAY, async () => [await openBuggy(named), await openBuggy(other)]);
      const service = await start({ watch: ['acme/**', named.address.project] });
      await reviewed(wanted);
      await service.afterPolls(3);
      expect(await ourComments(waiting)).toEqual([]);
    });

    test('naming a project by itself later has its backlog reviewed', async () => {
      const project = await gitlab.createProject(FILES);
      const old = await ago(30 * DAY, () => openBuggy(project));
      const service = await start();
      await service.afterPolls(1);
      await service.stop();
      await start({ watch: [project.url] });
      await reviewed(old);
    });

    test('a renamed project keeps one job, one record and its backlog, and an archived one is dropped', async () => {
      const project = await gitlab.createProject(FILES);
      const old = await ago(8 * DAY, () => openBuggy(project));
      const fresh = await ago(5 * MINUTE, () => openBuggy(project));
      const before = await start();
      await reviewed(fresh);
      await before.stop();
      await database().script('DELETE FROM secondlook_queue.job');

      const renamed = await project.rename('shop');
      // As if an event had told of the new name first.
      await database().query(
        `INSERT INTO secondlook.pull_requests (forge, project, number, url, seen)
         SELECT forge, $1, number, url, seen FROM secondlook.pull_requests`,
        [renamed],
      );
      const service = await start();
      await eventually(() => expect(service.logged('A project was renamed')).toMatchObject([{ to: renamed }]));
      await service.afterPolls(2);
      const rows = [await known(), await listRecords(database(), new Date(0)), await listRuns(database())];
      expect(rows).toMatchObject([[{ project: renamed }], [{ project: renamed }], [{ project: renamed }]]);
      expect([finds(), await ourComments(old)]).toEqual([1, []]);

      await project.archive();
      await eventually(() => expect(service.logged('Watching projects').at(-1)).toMatchObject({ left: 1 }));
      await service.afterPolls(1);
      await idle();
      await letPass(database(), 3600);
      const asked = gitlab.server.requests.length;
      await service.afterPolls(3);
      expect(gitlab.server.requests.slice(asked).filter(({ path }) => !path.includes('/groups/'))).toEqual([]);
    });

    test('a resolved thread, which no listing shows, is found by a reread', async () => {
      const pullRequest = await ago(5 * MINUTE, async () => openBuggy(await gitlab.createProject(FILES)));
      const service = await start();
      await reviewed(pullRequest);
      await idle();
      gitlab.server.clock.advance(10 * MINUTE);
      await service.afterPolls(3);
      await idle();
      await pullRequest.resolve('dev', (await pullRequest.threads()).find(({ path }) => path).id);
      const fate = async () => (await listRecords(database(), new Date(0)))[0].threads[0].fate;
      await service.afterPolls(3);
      expect(await fate()).toBe('open');
      await letPass(database(), 1801);
      await eventually(async () => expect(await fate()).not.toBe('open'));
    });

    test("a user's project that cannot be listed is named once, and holds up no other", async () => {
      const [broken, sound] = [await gitlab.createProject(FILES), await gitlab.createProject(FILES)];
      for (const { state } of [broken, sound]) {
        state.path = `dev/project-${state.id}`;
        gitlab.server.repositories.set(`/${state.path}`, state.repository);
      }
      gitlab.server.fail({ match: /projects\/1\/merge_requests/, times: 1e6, status: 403 });
      const service = await start({ watch: [`${gitlab.server.url}/dev`] });
      await reviewed(await openBuggy(sound));
      await service.afterPolls(2);
      expect(service.logged('Could not poll a project')).toMatchObject([{ project: 'dev/project-1' }]);
    });
  });
}
