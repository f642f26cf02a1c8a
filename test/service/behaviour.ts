import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import type { Database } from '../../src/service/storage/database.ts';
import { countJobs, listJobs, retryJob } from '../../src/service/storage/jobs.ts';
import { listRecords } from '../../src/service/storage/runs.ts';
import { withinOneDay } from '../support/clock.ts';
import { type FakeGitLab, startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import {
  eventually,
  FILES,
  findsTheBug,
  gate,
  openBuggy,
  ourComments,
  SECRET,
  startService,
  TOKEN,
} from './harness.ts';
import { claimDue, emptyTables, letPass } from './storage.ts';
import { getRun, listRuns } from './stored-runs.ts';

const refusesTheKey = () => Response.json({ error: { message: 'Invalid key' } }, { status: 401 });

/** What the service does, against a fake GitLab, on whichever database is given. `isQuick` leaves out the slow tests. */
export function serviceBehaviour(database: () => Database, { isQuick = false } = {}) {
  const slowTest = isQuick ? () => {} : test;
  let forge: FakeGitLab;
  let model: Awaited<ReturnType<typeof startScriptedModel>>;
  let project: Awaited<ReturnType<FakeGitLab['createProject']>>;

  beforeAll(async () => {
    [forge, model] = await Promise.all([startFakeGitLab(), startScriptedModel()]);
    project = await forge.createProject(FILES);
  });
  afterAll(() => Promise.all([forge.stop(), model.close()]));
  beforeEach(async () => {
    Object.assign(model, { script: { find: findsTheBug }, calls: [] });
    forge.server.clearFaults();
    forge.server.clock.set(new Date());
    await emptyTables(database());
  });

  const start = (options = {}, settings = {}, env = {}) =>
    startService(database(), { ...forge.env, ...model.env, ...env }, options, settings);
  const finds = () => model.calls.filter(({ task }) => task === 'find').length;
  const outcomes = async () => (await listRuns(database())).map(({ outcome }) => outcome).reverse();
  const requestsFor = (path: RegExp) => forge.server.requests.filter((request) => path.test(request.path)).length;
  const reads = () => requestsFor(/merge_requests\/\d+(\?|$)/);
  async function afterPolls(count: number) {
    const listings = () => requestsFor(/merge_requests(\?|$)/);
    const wanted = listings() + count;
    await eventually(() => expect(listings()).toBeGreaterThanOrEqual(wanted));
  }
  /** From here on, whatever happens on the forge looks five minutes old. */
  const backdate = () => forge.server.clock.advance(-300_000);
  const records = () => listRecords(database(), new Date(0));
  const jobs = (counts = {}) =>
    eventually(async () =>
      expect(await countJobs(database())).toEqual({
        active: 0,
        waiting: 0,
        retrying: 0,
        deferred: 0,
        dead: 0,
        ...counts,
      }),
    );

  describe('webhooks', () => {
    test('review a pull request, and the events of our own comments then cost nothing', async () => {
      const [service, pullRequest] = await Promise.all([start(), openBuggy(project)]);
      expect(await service.deliver(pullRequest)).toBe(202);
      await jobs();

      const comments = await ourComments(pullRequest);
      expect(comments).toHaveLength(2);
      const [run] = await listRuns(database());
      const { number } = pullRequest.address;
      expect(run).toMatchObject({ project: project.address.project, number, url: pullRequest.url, findings: 1 });
      expect(run).toMatchObject({ title: 'Change the total', outcome: 'complete', costUsd: null });
      const { report } = await getRun(database(), run.id);
      expect(report.findings).toMatchObject([{ title: 'Tax is subtracted' }]);
      expect(run.inputTokens).toBe(report.usage.inputTokens);

      expect(await records()).toMatchObject([{ number, review: 'reviewed', threads: [{ fate: 'open' }] }]);

      const calls = model.calls.length;
      await service.deliver(pullRequest);
      await jobs();
      expect([model.calls.length, await outcomes(), await ourComments(pullRequest)]).toEqual([
        calls,
        ['complete'],
        comments,
      ]);

      const metrics = await service.metrics();
      expect(metrics).toContain('secondlook_webhooks_total{result="queued"} 2');
      expect(metrics).toContain('secondlook_runs_total{outcome="complete"} 1');
      expect(metrics).toContain(`secondlook_tokens_total{direction="input"} ${run.inputTokens}`);
      expect(metrics).not.toContain(project.address.project);
    });

    test('are stored only when authentic, within the size limit and about a pull request of this forge', async () => {
      const service = await start({ jobs: 0 });
      const post = async (body: string | Uint8Array, token = SECRET, kind = 'gitlab') =>
        (await fetch(`${service.url}/webhooks/${kind}`, { method: 'POST', headers: { 'x-gitlab-token': token }, body }))
          .status;
      const about = (name: string) =>
        JSON.stringify({
          object_kind: 'merge_request',
          project: { path_with_namespace: name },
          object_attributes: { iid: 1 },
        });

      expect(await post(about('a/b'), 'wrong')).toBe(401);
      expect(await post(about('a/b'), '')).toBe(401);
      expect(await post(about('a/b'), SECRET, 'github')).toBe(404);
      expect(await post('{"object_kind":"push"}')).toBe(200);
      expect(await post('not JSON')).toBe(200);
      expect(await post(about('a/../../b'))).toBe(200);
      expect(await post(about('a/b').padEnd(25 * 1024 * 1024 + 1))).toBe(413);
      expect(await listJobs(database())).toEqual([]);

      expect(await post(about('a/b').padEnd(25 * 1024 * 1024))).toBe(202);
      expect(await post(about('A/B'), SECRET, 'gitlab/')).toBe(202);
      expect(await listJobs(database())).toMatchObject([{ project: 'a/b', state: 'waiting' }]);
      expect(await (await fetch(`${service.url}/healthz`)).json()).toEqual({ status: 'ok' });
      expect(await service.metrics()).toContain('secondlook_jobs{state="waiting"} 1');
    });

    slowTest('are off when there is no secret, and --watch catches up instead', async () => {
      const watched = await forge.createProject(FILES);
      const pullRequest = await openBuggy(watched);
      const service = await start({ watch: [watched.url], watchInterval: 0.1 }, {}, { SECONDLOOK_WEBHOOK_SECRET: '' });
      expect(await service.deliver(pullRequest, await pullRequest.webhook(''))).toBe(404);
      await eventually(async () => expect(await outcomes()).toEqual(['complete']));

      model.script['follow-up'] = () => ({ reasoning: '', outcome: 'answered', reply: 'Tax is owed.' });
      await pullRequest.reply('dev', (await pullRequest.threads()).find(({ path }) => path).id, 'Why?');
      await eventually(async () => expect((await ourComments(pullRequest)).join()).toContain('Tax is owed.'));
      expect(finds()).toBe(1);
    });
  });

  describe('--watch', () => {
    test('answers a reply that leaves the listing as it was', async () => {
      const watched = await forge.createProject(FILES);
      const pullRequest = await openBuggy(watched);
      await pullRequest.comment('dev', 'A remark');
      await start({ watch: [watched.url], watchInterval: 0.1 });
      await eventually(async () => expect(await outcomes()).toEqual(['complete']));
      await afterPolls(10);

      model.script['follow-up'] = () => ({ reasoning: '', outcome: 'answered', reply: 'Tax is owed.' });
      const threads = await pullRequest.threads();
      pullRequest.state.deleteNote(threads[0].comments[0].id);
      await pullRequest.reply('dev', threads.find(({ path }) => path).id, 'Why?');
      await eventually(async () => expect((await ourComments(pullRequest)).join()).toContain('Tax is owed.'));
    });

    slowTest('does not read a pull request that has been quiet for a while', async () => {
      backdate();
      const watched = await forge.createProject(FILES);
      await openBuggy(watched);
      await start({ watch: [watched.url], watchInterval: 0.1 });
      await eventually(async () => expect(await outcomes()).toEqual(['complete']));
      await eventually(async () => {
        const before = reads();
        await afterPolls(10);
        expect(reads()).toBe(before);
      }, 30_000);
    });
  });

  describe('one job a pull request', () => {
    slowTest('a burst of pushes to two workers becomes one review, of the last head', async () => {
      const intake = await start({ jobs: 0 });
      const pullRequest = await openBuggy(project);
      let head: string;
      for (const text of ['one', 'two', 'three']) {
        head = await pullRequest.push({ 'notes.txt': `${text}\n` });
        await intake.deliver(pullRequest);
      }
      await Promise.all([start(), start()]);
      await jobs();
      const runs = await listRuns(database());
      expect([runs.length, finds(), (await getRun(database(), runs[0].id)).report.head]).toEqual([1, 1, head]);
    });

    test("a newer head cancels another worker's run, and what that run spent is counted", async () => {
      model.script.find = gate(findsTheBug).answer;
      const [, intake, pullRequest] = await Promise.all([start(), start({ jobs: 0 }), openBuggy(project)]);
      await intake.deliver(pullRequest);
      await eventually(() => expect(finds()).toBe(1));

      model.script.find = findsTheBug;
      const head = await pullRequest.push({ 'notes.txt': 'more\n' });
      await intake.deliver(pullRequest);
      await jobs();
      const [second, first] = await listRuns(database());
      expect(first).toMatchObject({ outcome: 'cancelled', reason: `A newer head, ${head.slice(0, 8)}, was pushed.` });
      expect(first.inputTokens).toBeGreaterThan(0);
      expect(second.outcome).toBe('complete');
      expect(await ourComments(pullRequest)).toHaveLength(2);
    });

    slowTest('a stale event or a comment does not cancel a run, and the comment is answered afterwards', async () => {
      const slow = gate(findsTheBug);
      model.script = { find: slow.answer, answer: () => ({ reasoning: '', reply: 'It changes the total.' }) };
      const [service, , pullRequest] = await Promise.all([start(), start(), openBuggy(project)]);
      const stale = await pullRequest.webhook(SECRET);
      await pullRequest.push({ 'notes.txt': 'more\n' });
      await service.deliver(pullRequest);
      await eventually(() => expect(finds()).toBe(1));

      const before = reads();
      await service.deliver(pullRequest, stale);
      await eventually(() => expect(reads()).toBeGreaterThan(before));
      await pullRequest.comment('dev', '@bot what does this change?');
      await service.deliver(pullRequest);
      slow.open();
      await jobs();
      expect([await outcomes(), finds()]).toEqual([['complete', 'complete'], 1]);
      expect((await ourComments(pullRequest)).join()).toContain('It changes the total.');
    });

    slowTest('a run that ends within the grace at shutdown is posted, and webhooks are stored meanwhile', async () => {
      const slow = gate(findsTheBug);
      model.script.find = slow.answer;
      const [service, pullRequest] = await Promise.all([start({ shutdownGrace: 60 }), openBuggy(project)]);
      await service.deliver(pullRequest);
      await eventually(() => expect(finds()).toBe(1));
      const stopped = service.stop();
      expect([(await fetch(`${service.url}/healthz`)).status, await service.deliver(pullRequest)]).toEqual([503, 202]);
      slow.open();
      await stopped;
      expect([await outcomes(), (await ourComments(pullRequest)).length]).toEqual([['complete'], 2]);
    });

    slowTest('a run that outlasts the grace at shutdown gives up its lock and goes back to the queue', async () => {
      model.script.find = gate(findsTheBug).answer;
      const [service, pullRequest] = await Promise.all([start(), openBuggy(project)]);
      await service.deliver(pullRequest);
      await eventually(() => expect(finds()).toBe(1));
      await service.stop();
      expect(await ourComments(pullRequest)).toEqual([expect.stringContaining('was stopped')]);
      expect(await listJobs(database())).toMatchObject([{ state: 'waiting', attempts: 0 }]);
    });
  });

  slowTest(
    'statistics follow a thread to its verdict, and take approvals and reactions when it is merged',
    async () => {
      const watched = await forge.createProject(FILES);
      const pullRequest = await openBuggy(watched);
      await start({ watch: [watched.url], watchInterval: 0.1 });
      const recorded = (fields: object) => eventually(async () => expect(await records()).toMatchObject([fields]));
      await recorded({ state: 'open', usage: { 'compatible:scripted': { calls: 2 } } });

      const verdict = { outcome: 'withdrawn', cause: 'deliberate-design', reply: 'Then it is right.' };
      model.script['follow-up'] = () => ({ reasoning: '', ...verdict });
      const thread = (await pullRequest.threads()).find(({ path }) => path);
      await pullRequest.reply('dev', thread.id, 'This is a refund.');
      await recorded({ threads: [{ fate: 'withdrawn', cause: 'deliberate-design' }], approvedAt: null });

      await pullRequest.react('dev', thread.comments[0].id, 'down');
      await pullRequest.approve('member');
      await pullRequest.merge();
      await recorded({ state: 'merged', approvedAt: expect.any(String), threads: [{ reactions: { up: 0, down: 1 } }] });
    },
  );

  slowTest('statistics that cannot be read do not fail the review', async () => {
    const [service, pullRequest] = await Promise.all([start(), openBuggy(project)]);
    onTestFinished(forge.server.fail({ match: /award_emoji/, times: 99, status: 400 }));
    await service.deliver(pullRequest);
    await jobs();
    expect([await outcomes(), await records()]).toEqual([['complete'], []]);
    expect(service.logs.map(({ msg }) => msg)).toContain('Could not read a pull request for the statistics');
  });

  describe('failures', () => {
    slowTest(
      'a failing run is retried, dies, is not revived by its own comments, and can be retried by hand',
      async () => {
        model.script.find = refusesTheKey;
        const [service, pullRequest] = await Promise.all([start({ maxAttempts: 2 }), openBuggy(project)]);
        await service.deliver(pullRequest);
        await jobs({ dead: 1 });
        await service.deliver(pullRequest);
        await jobs({ dead: 1 });
        expect(await outcomes()).toEqual(['failed', 'failed']);
        const [dead] = await listJobs(database());
        expect(dead).toMatchObject({ attempts: 2, reason: expect.stringContaining('401') });

        model.script.find = findsTheBug;
        expect(await retryJob(database(), dead.id)).toBe(true);
        await jobs();
        expect(await outcomes()).toEqual(['failed', 'failed', 'complete']);
      },
    );

    slowTest('with --watch alone, the dead job of a pull request that is then closed leaves the queue', async () => {
      backdate();
      model.script.find = refusesTheKey;
      const watched = await forge.createProject(FILES);
      const pullRequest = await openBuggy(watched);
      await start({ watch: [watched.url], watchInterval: 0.1, maxAttempts: 1 });
      await jobs({ dead: 1 });
      await pullRequest.close();
      await jobs();
      expect(await outcomes()).toEqual(['failed', 'skipped']);
    });

    test('a job whose workers keep stopping is dead, and says so', async () => {
      const [intake, pullRequest] = await Promise.all([start({ jobs: 0 }), openBuggy(project)]);
      await intake.deliver(pullRequest);
      await claimDue(database(), 1, pullRequest.address.baseUrl);
      await letPass(database(), 86_400);
      const { logs } = await start({ maxAttempts: 1 });
      await eventually(() => expect(logs.map(({ msg }) => msg)).toContain('A job is dead'));
      expect(await listJobs(database())).toMatchObject([
        { state: 'dead', reason: expect.stringContaining('kept stopping') },
      ]);
      expect([await outcomes(), model.calls]).toEqual([['failed'], []]);
    });

    test('a refused token is dead at once, and the log does not show it', async () => {
      const [service, pullRequest] = await Promise.all([start(), openBuggy(project)]);
      onTestFinished(forge.server.fail({ match: /./, times: 99, status: 401, body: forge.env.GITLAB_TOKEN }));
      await service.deliver(pullRequest);
      await jobs({ dead: 1 });
      expect(await listJobs(database())).toMatchObject([
        { attempts: 1, reason: expect.stringContaining('GITLAB_TOKEN') },
      ]);
      await eventually(() =>
        expect(service.logs).toContainEqual(expect.objectContaining({ level: 'error', msg: 'A job is dead' })),
      );
      expect(JSON.stringify(service.logs)).not.toContain(forge.env.GITLAB_TOKEN);
    });
  });

  describe('spending caps', () => {
    beforeEach(withinOneDay);

    test('hold under parallel jobs, and the pull request that must wait is told until when', async () => {
      const prices = { 'compatible:scripted': { input: 1, output: 1 } };
      const usage = { prompt_tokens: 950_000, completion_tokens: 0 };
      const message = { role: 'assistant', content: '{"summary":"Fine.","findings":[]}' };
      model.script.find = () => Response.json({ choices: [{ index: 0, message, finish_reason: 'stop' }], usage });
      const service = await start({ maxDailyCost: 1 }, { prices });
      const pullRequests = [await openBuggy(project), await openBuggy(project)];
      await Promise.all(pullRequests.map((pullRequest) => service.deliver(pullRequest)));
      await jobs({ deferred: 1 });

      expect([finds(), (await outcomes()).sort()]).toEqual([1, ['complete', 'deferred']]);
      const [deferred] = await listJobs(database());
      expect(deferred.retryAt.getTime()).toBe(new Date(deferred.since).setUTCHours(24, 0, 0, 0));
      const waiting = pullRequests.find(({ address }) => address.number === deferred.number);
      expect(await ourComments(waiting)).toEqual([expect.stringContaining('daily spending cap')]);

      await database().query(`UPDATE secondlook.spending SET at = at - interval '1 day'`);
      await letPass(database(), 86_400);
      await jobs();
      expect(finds()).toBe(2);
      expect((await ourComments(waiting)).join()).not.toContain('spending cap');
    });

    slowTest('count a model of unknown price at an assumed one, which is not shown as its cost', async () => {
      const usage = { prompt_tokens: 190_000, completion_tokens: 0 };
      const message = { role: 'assistant', content: '{"summary":"Fine.","findings":[]}' };
      model.script.find = () => Response.json({ choices: [{ index: 0, message, finish_reason: 'stop' }], usage });
      const env = { SECONDLOOK_MODEL: 'compatible:claude-opus-9', SECONDLOOK_DASHBOARD_TOKEN: TOKEN };
      const service = await start({ maxDailyCost: 1 }, {}, env);
      const pullRequests = [await openBuggy(project), await openBuggy(project)];
      await Promise.all(pullRequests.map((pullRequest) => service.deliver(pullRequest)));
      await jobs({ deferred: 1 });

      const [run] = await listRuns(database(), { outcome: 'complete' });
      expect([finds(), run.costUsd]).toEqual([1, null]);
      const reviewed = pullRequests.find(({ address }) => address.number === run.number);
      expect((await ourComments(reviewed)).join()).toContain('assumed price');
      const queue = await fetch(`${service.url}/?view=queue`, { headers: { authorization: `Bearer ${TOKEN}` } });
      expect(await queue.text()).toContain('$0.95 of $1.00, counted at an assumed price');
    });
  });
}
