import { readFileSync } from 'node:fs';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Database } from '../../src/service/storage/database.ts';
import { countJobs, requestJob, saveTitle } from '../../src/service/storage/jobs.ts';
import { saveRecord, saveRun } from '../../src/service/storage/runs.ts';
import { dropped, finding, report } from '../report/samples.ts';
import { record, thread, usage } from '../stats/made-up-history.ts';
import { withinOneDay } from '../support/clock.ts';
import { startService, TOKEN } from './harness.ts';
import { addFailedJob, addSpending, claimDue, emptyTables, LABEL, runRecord } from './storage.ts';

/** The dashboard over plain HTTP, on whichever database is given. */
export function dashboardBehaviour(database: () => Database) {
  beforeEach(() => emptyTables(database()));

  async function start(token = TOKEN, store = database()) {
    const env = { SECONDLOOK_FORGE: 'gitlab', SECONDLOOK_FORGE_URL: LABEL.forge, SECONDLOOK_DASHBOARD_TOKEN: token };
    const service = await startService(store, env, { jobs: 0 });
    async function send(query: string, headers = {}, form?: Record<string, string>) {
      const post = form && { method: 'POST', body: new URLSearchParams(form) };
      const response = await fetch(`${service.url}/${query}`, { headers, redirect: 'manual', ...post });
      return { status: response.status, headers: response.headers, text: await response.text() };
    }
    async function signIn() {
      const cookie = (await send('', {}, { token })).headers.get('set-cookie').split(';')[0];
      return { cookie, key: /name="key" value="([^"]+)"/.exec((await send('', { cookie })).text)[1] };
    }
    return { ...service, send, signIn, read: (query: string) => send(query, { authorization: `Bearer ${token}` }) };
  }

  async function addRun(fields = {}, spending = {}) {
    const run = runRecord(fields);
    await saveRun(database(), run);
    await addSpending(database(), run, spending);
    return run;
  }

  /** A page's words, without its markup. */
  async function wordsOf(query: string, service?: Awaited<ReturnType<typeof start>>) {
    const { status, text } = await (service ?? (await start())).read(query);
    expect(status).toBe(200);
    return text
      .split('<body>')[1]
      .replace(/<[^>]+>/g, ' ')
      .replace(/&#39;|&quot;/g, "'")
      .replace(/\s+/g, ' ');
  }

  const deadJob = (number: number) => addFailedJob(database(), { ...LABEL, number });

  describe('access', () => {
    test('without a token there is no dashboard, and the answer says how to turn it on', async () => {
      const { send } = await start(' ');
      for (const answer of [await send(''), await send('', {}, { token: '' })]) {
        expect(answer).toMatchObject({ status: 404, text: expect.stringContaining('set SECONDLOOK_DASHBOARD_TOKEN') });
      }
    });

    test('every page needs the token, which is never taken from a URL, repeated or logged', async () => {
      const run = runRecord({ title: 'Private plans' });
      await saveRun(database(), run);
      const { send, read, logs } = await start();
      for (const query of ['', '?view=runs', '?view=queue', `?run=${run.id}`, `?token=${TOKEN}`]) {
        for (const headers of [{}, { authorization: `Bearer ${TOKEN}x` }, { authorization: 'Bearer ' }]) {
          const { status, text } = await send(query, headers);
          expect([status, /Private plans|acme/.test(text), text.includes(TOKEN)]).toEqual([401, false, false]);
        }
      }
      const wrong = await send('', {}, { token: TOKEN.slice(0, -1) });
      expect([wrong.status, wrong.headers.get('set-cookie')]).toEqual([401, null]);

      const { text, headers } = await read(`?run=${run.id}`);
      expect(text).toContain('Private plans');
      expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; .*frame-ancestors 'none'$/);
      expect(headers.get('content-security-policy')).not.toMatch(/script-src|unsafe/);
      expect(headers.get('cache-control')).toBe('no-store');
      expect(JSON.stringify(logs)).not.toContain(TOKEN.slice(0, -1));
    });

    test('a session holds on every process with that token, for a week, and cannot be altered', async () => {
      const [first, second, other] = await Promise.all([start(), start(`"${TOKEN}"\n`), start(`${TOKEN}-new`)]);
      const signedIn = await first.send(`?view=runs&token=${TOKEN}`, {}, { token: ` ${TOKEN}\n` });
      expect([signedIn.status, signedIn.headers.get('location')]).toEqual([303, '?view=runs']);
      const [cookie, ...attributes] = signedIn.headers.get('set-cookie').split('; ');
      expect([cookie.includes(TOKEN), attributes]).toEqual([false, ['Max-Age=604800', 'HttpOnly', 'SameSite=Lax']]);
      const overTls = await first.send('', { origin: 'https://tools.example.test' }, { token: TOKEN });
      expect(overTls.headers.get('set-cookie')).toContain('; Secure');

      expect((await second.send('', { cookie })).status).toBe(200);
      expect((await other.send('', { cookie })).status).toBe(401);
      expect((await first.send('', { cookie: cookie.replace('=', '=9') })).status).toBe(401);
      vi.setSystemTime(Date.now() + 604_801_000);
      onTestFinished(() => void vi.useRealTimers());
      expect((await first.send('', { cookie })).status).toBe(401);
    });

    test('signing out ends that session alone, on every process and after a restart', async () => {
      const job = await deadJob(1);
      const [first, second] = await Promise.all([start(), start()]);
      const [{ cookie, key }, another] = [await first.signIn(), await first.signIn()];
      expect((await second.send('', { cookie })).status).toBe(200);
      expect((await first.send('', { cookie }, { action: 'sign-out', key })).status).toBe(303);
      await first.stop();

      for (const { send } of [second, await start()]) {
        const signInPage = { status: 401, text: expect.stringContaining('name="token"') };
        expect(await send('?view=queue', { cookie })).toMatchObject(signInPage);
        expect(await send('', { cookie }, { action: 'dismiss', job, key })).toMatchObject(signInPage);
        expect((await send('', { cookie: another.cookie })).status).toBe(200);
      }
      expect(await countJobs(database())).toMatchObject({ dead: 1 });
    });

    test('a session ends when its browser signs in again, and for good when the token is changed', async () => {
      const { send, signIn } = await start();
      const [replaced, other] = [await signIn(), await signIn()];
      await send('', { cookie: replaced.cookie }, { token: TOKEN });
      expect((await send('', { cookie: replaced.cookie })).status).toBe(401);

      await start(' ');
      expect((await send('', { cookie: other.cookie })).status).toBe(200);
      await start(`${TOKEN}-new`);
      expect((await send('', { cookie: other.cookie })).status).toBe(401);
    });

    test('guesses at a short token are limited, which ends no session and never locks a long token', async () => {
      const [short, long] = await Promise.all([start('letmein'), start()]);
      const { cookie } = await short.signIn();
      // The limit counts a minute's tries, so the clock stands still.
      vi.setSystemTime(Date.now());
      onTestFinished(() => void vi.useRealTimers());
      for (let tries = 0; tries < 10; tries++) {
        for (const { send } of [short, long]) await send('', {}, { token: `guess-${tries}` });
      }
      const answers = [await short.read(''), await short.send('', { cookie }), await long.read('')];
      expect(answers.map(({ status }) => status)).toEqual([429, 200, 200]);
      expect([short, long].map(({ logs }) => JSON.stringify(logs).includes('short enough'))).toEqual([true, false]);
    });
  });

  test("only a session's own form can retry or dismiss a job", async () => {
    const [job, dismissed] = [await deadJob(1), await deadJob(2), await deadJob(3), await deadJob(4)];
    const { send, signIn } = await start();
    const [{ cookie, key }, another] = [await signIn(), await signIn()];
    const retry = { action: 'retry', job };
    const refused = [
      await send('', {}, { ...retry, key }),
      await send('', { cookie }, retry),
      await send('', { cookie }, { ...retry, key: another.key }),
      await send('', { cookie, 'sec-fetch-site': 'same-site' }, { ...retry, key }),
      await send('', { cookie }, { action: 'drop', key }),
      await send('', { cookie }, { ...retry, key, padding: 'x'.repeat(20_000) }),
    ];
    expect(refused.map(({ status }) => status)).toEqual([401, 403, 403, 403, 400, 413]);
    await send(`?${new URLSearchParams({ ...retry, key })}`, { cookie });
    expect(await countJobs(database())).toMatchObject({ dead: 4 });

    const act = async (form: object) => (await send('', { cookie }, { key, ...form })).headers.get('location');
    expect(await act(retry)).toBe('?view=queue&done=retried');
    expect(await act({ action: 'dismiss', job })).toBe('?view=queue&done=nothing');
    expect(await act({ action: 'dismiss', job: dismissed })).toBe('?view=queue&done=dismissed');
    expect(await countJobs(database())).toMatchObject({ dead: 2, retrying: 1 });
    await act({ action: 'retry-dead' });
    expect(await countJobs(database())).toMatchObject({ dead: 0, retrying: 3 });
  });

  test('runs are filtered and paged, and an address that makes no sense is explained', async () => {
    for (let number = 1; number <= 53; number++) {
      const startedAt = new Date(Date.now() - (number - 1) * 86_400_000);
      const fields = number === 2 ? { title: '100% Sure', outcome: 'failed', project: 'acme/blog' } : {};
      await saveRun(database(), runRecord({ number, startedAt, finishedAt: startedAt, ...fields }));
    }
    const { read } = await start();
    const listed = async (query: string) =>
      [...(await read(`?view=runs&${query}`)).text.matchAll(/acme\/\w+ #(\d+)/g)].map(([, number]) => Number(number));
    expect(await listed('project=&days=&outcome=&search=')).toHaveLength(50);
    for (const query of ['page=2', 'page=99']) expect(await listed(query)).toEqual([51, 52, 53]);
    expect(await listed('days=3&project=acme/shop')).toEqual([1, 3]);
    const findsTheSecond = [
      'outcome=failed',
      'project=ACME/blog',
      'search=%25',
      'search=sure',
      'search=+!2',
      'search=＃２',
    ];
    for (const query of findsTheSecond) expect(await listed(query)).toEqual([2]);
    expect((await read('?view=runs&project=acme/shop')).text).toContain(
      '?view=runs&amp;project=acme%2Fshop&amp;page=2',
    );

    for (const query of ['?view=runs&search=%00', "?view=runs&search='--", `?view=runs&search=${'9'.repeat(30)}`]) {
      expect(await read(query)).toMatchObject({ status: 200, text: expect.stringContaining('No run matches') });
    }
    expect((await read('?project=%00')).status).toBe(200);
    expect(await read('?days=soon')).toMatchObject({ status: 400, text: expect.stringContaining('a whole number') });
    expect(await read('?run=nonsense')).toMatchObject({ status: 404, text: expect.stringContaining('90 days') });
  });

  test('a run that failed never reads as clean, and an unknown cost never as free', async () => {
    const run = await addRun({ outcome: 'failed', reason: 'The forge is down.', costUsd: null });
    const { read } = await start();
    const { text } = await read(`?run=${run.id}`);
    expect(text).toContain('The forge is down.');
    expect(text).toContain('Open findings</dt><dd class="value">–<');
    expect(text).toContain('Cost</dt><dd class="value">unknown<');
    expect((await read('')).text).not.toContain('$0.00');
  });

  test("a run's page says where each finding stands", async () => {
    const findings = [
      finding({ title: 'Waiting', severity: 'critical', unposted: 'over-limit' }),
      finding({ title: 'Disputed', status: 'open', needsPerson: true, suggestion: null, uncheckedSuggestion: 'sum()' }),
    ];
    const settled = [{ ...finding({ title: 'Declined' }), state: 'wont-fix' }];
    const run = runRecord({ findings: 2, report: report({ findings, settled }) });
    await saveRun(database(), run);
    const { text } = await (await start()).read(`?run=${run.id}`);
    expect(text).toMatch(
      /1 new · 1 needs a person.*Disputed.*Needs a person.*not checked.*Waiting.*over the limit.*Settled.*Declined.*Won&#39;t fix/s,
    );
  });

  test('the overview counts the pull requests of the chosen project and period, each once', async () => {
    const lastMonth = new Date(Date.now() - 40 * 86_400_000).toISOString();
    for (const each of [
      record({ threads: [thread({ fate: 'open' })] }),
      record({ project: 'ACME/shop', title: 'a\0b', threads: [thread()] }),
      record({ number: 2, createdAt: lastMonth, threads: [thread({ fate: 'withdrawn' })] }),
      record({ project: 'acme/blog', threads: [thread(), thread({ fate: 'open' })] }),
    ]) {
      await saveRecord(database(), LABEL.forge, each);
    }
    const { read } = await start();
    const actedOn = async (query: string) => /(\d+ of \d+) threads/.exec((await read(query)).text)?.[1];
    const queries = ['', '?days=30', '?project=acme/shop', '?project=acme/shop&days=30', '?project=acme/none'];
    expect(await Promise.all(queries.map(actedOn))).toEqual(['2 of 4', '2 of 3', '1 of 2', '1 of 1', undefined]);
  });

  test('a run is found by reference, URL or a number in its title, also while it runs or waits', async () => {
    await addRun({ project: 'dev/shop', number: 9, title: 'Round totals' });
    await addRun({ project: 'dev/blog', number: 9, title: 'Show a 404 page' });
    await addRun({ project: 'dev/workshop', number: 404, title: 'ページ１を直す' });
    const queue = (number: number) =>
      requestJob(database(), { ...LABEL, project: 'dev/shop', number, head: null, revision: null }, 0);
    await queue(10);
    const [running] = await claimDue(database());
    await saveTitle(database(), running, 'Cache the prices');
    await queue(11);
    const service = await start();
    const found = async (search: string) =>
      (await wordsOf(`?${new URLSearchParams({ view: 'runs', search })}`, service)).match(/dev\/\w+ #\d+/g)?.sort();

    const url = `${LABEL.forge}/dev/shop/-/merge_requests/9`;
    for (const search of ['dev/shop #9', 'DEV/shop!9', 'shop 9', url, `${url}/diffs?view=inline#note_3`]) {
      expect(await found(search), search).toEqual(['dev/shop #9']);
    }
    expect(await found('404')).toEqual(['dev/blog #9', 'dev/workshop #404']);
    expect(await found('page blog')).toEqual(['dev/blog #9']);
    expect(await found('ページ１')).toEqual(['dev/workshop #404']);
    expect(await found(`${LABEL.forge}/dev/blog`)).toEqual(['dev/blog #9']);
    expect(await found('https://other.example.test/dev/shop/-/merge_requests/9')).toBeUndefined();
    expect(await wordsOf('?view=runs&search=prices', service)).toContain('Cache the prices dev/shop #10 Running');
    expect(await wordsOf('?view=runs&search=shop+%2311', service)).toContain('In the queue dev/shop #11 Waiting');
    expect(await wordsOf(`?run=${running.lease}`, service)).toContain('Cache the prices Running');
  });

  test("every page has the service's own costs, which a deleted summary does not change", async () => {
    await withinOneDay();
    await saveRecord(database(), LABEL.forge, record({ number: 7, usage: null, isLowerBound: true }));
    await addRun({ costUsd: 0.06 });
    await addRun({ costUsd: 0.09, outcome: 'cancelled' });
    const longAgo = new Date(Date.now() - 100 * 86_400_000);
    await addRun({ number: 1, costUsd: 5, startedAt: longAgo });
    const service = await start();
    const totals = {
      '?days=7': ['Cost per pull request COST COST in all', 'Total 2 COST', 'In the period COST'],
      '?days=7&project=acme/shop': ['#7 A change open – COST', 'In the period COST'],
      '?days=7&view=projects': ['COST COST Total'],
      '?days=7&view=runs': ['2 runs · cost COST'],
      '?project=acme/shop&number=7': ['Cost COST'],
      '?view=queue': ['Spent this month COST'],
    };
    async function expectEverywhere(cost: string) {
      for (const [query, phrases] of Object.entries(totals)) {
        const words = await wordsOf(query, service);
        for (const phrase of phrases) expect(words, query).toContain(phrase.replaceAll('COST', cost));
      }
    }
    await expectEverywhere('$0.15');

    // The same model without a price, and then a call that was cut off.
    for (const [costUsd, spending] of [[null], [0, { isLowerBound: true }]] as const) {
      await database().query(`DELETE FROM secondlook.runs WHERE outcome = 'failed'`);
      await database().query('DELETE FROM secondlook.spending WHERE run NOT IN (SELECT id FROM secondlook.runs)');
      await addRun({ costUsd, outcome: 'failed' }, spending);
      totals['?days=7'][1] = 'Total 3 COST';
      totals['?days=7&view=runs'][0] = '3 runs · cost COST';
      await expectEverywhere('at least $0.15');
    }
  });

  test('a cost belongs to the day of its run, also on a pull request from before the period', async () => {
    const createdAt = new Date(Date.now() - 40 * 86_400_000).toISOString();
    await saveRecord(database(), LABEL.forge, record({ number: 7, createdAt, usage: { m: usage(9) } }));
    await addRun({ costUsd: 0.5 });
    expect(await wordsOf('?days=7')).toMatch(/Reviewed 0 of 0 .*Cost per pull request \$0\.50 \$0\.50 in all/);
  });

  test('the latest runs say what they did, and leave out those that only noted a merge', async () => {
    const actions = [{ kind: 'wont-fix', finding: { id: 'f1', title: 'Declined' } }, { kind: 'summary' }];
    const run = await addRun({ number: 1, report: report({ findings: [], files: [], actions }) });
    for (let number = 2; number < 9; number++) {
      await saveRun(database(), runRecord({ number, outcome: 'skipped', reason: 'The pull request is closed.' }));
    }
    const service = await start();
    const overview = await wordsOf('', service);
    expect(overview).toContain("acme/shop #1 · Accepted 'won't fix' on 1 finding.");
    expect(overview).not.toContain('is closed');
    const page = await wordsOf(`?run=${run.id}`, service);
    expect(page).toContain("Accepted 'won't fix' on 1 finding. Accepted won't fix Declined");
    expect(page).not.toMatch(/No issues found|Nothing to review/);
  });

  test("a pull request's page tells each thing once, in its run, also of runs stored without their actions", async () => {
    const held = [
      dropped('refuted', { id: 'r', title: 'Doubtful', confidence: 5, detail: 'The caller checks it.' }),
      dropped('low-confidence', { id: 'l', title: 'Unsure', confidence: 75, detail: null }),
    ];
    const [raised, waiting] = [finding({ id: 'a', title: 'Raised' }), finding({ id: 'w', title: 'Waiting' })];
    const first = report({
      findings: [raised, { ...waiting, unposted: 'over-limit' }],
      dropped: held,
      minConfidence: 80,
    });
    const second = report({ findings: [], settled: [{ ...raised, state: 'resolved' }], dropped: held, actions: [] });
    await addRun({ report: first, startedAt: new Date(Date.now() - 60_000) });
    await addRun({ report: second });
    await addRun({ forge: 'https://other.example.test' });
    const service = await start();
    const [head, one, two, ...more] = (await wordsOf('?project=ACME/shop&number=7', service)).split(/Run \d/);
    expect([head, more]).toEqual([expect.stringContaining('Runs 2 Open findings 0 Settled 1'), []]);
    expect(one).toMatch(/Posted \w+ Raised .*Held back \w+ Waiting .*over the limit/);
    expect(one).toMatch(/Doubtful .*with a confidence of 5: The caller checks it\..*Unsure .*cut of 80, at 75/);
    expect(two).toMatch(/Settled \w+ Raised/);
    expect(two).not.toMatch(/Posted|Held back/);
    expect((await service.read('?project=acme/shop&number=8')).status).toBe(404);
    expect((await service.read('?number=7')).status).toBe(400);
  });

  test('the runs that the first release stored still open, and tell what they can', async () => {
    const [review, wontFix] = JSON.parse(
      readFileSync(new URL('fixtures/released-reports.json', import.meta.url), 'utf8'),
    );
    const first = await addRun({ report: review, findings: 1, startedAt: new Date(Date.now() - 60_000) });
    const second = await addRun({ report: wontFix, outcome: wontFix.outcome, reason: wontFix.reason });
    const service = await start();
    for (const { id } of [first, second]) expect(await wordsOf(`?run=${id}`, service)).toContain('cut of 80, at 70');
    expect(await wordsOf('?project=acme/shop&number=7', service)).toMatch(
      /Settled – .*Run 1 .*Read total\.txt Posted Major Tax is subtracted .*Run 2 .*Settled Major Tax is subtracted .*No longer open/,
    );
  });

  test('projects are ranked by the chosen figure, in pages', async () => {
    for (let index = 0; index < 52; index++) {
      const project = `acme/p${index}`;
      const fates = [...Array(index).fill('fixed'), ...Array(index > 0 ? 52 - index : 1).fill('withdrawn')];
      await saveRecord(database(), LABEL.forge, record({ project, threads: fates.map((fate) => thread({ fate })) }));
      await addRun({ project, number: 1, costUsd: index === 7 ? 9 : 1 });
    }
    const service = await start();
    const ranked = async (query: string) =>
      (await wordsOf(query, service)).match(/\d+\. acme\/p\d+|acme\/p\d+ not ranked/g);
    expect((await ranked('')).slice(0, 3)).toEqual(['1. acme/p7', '2. acme/p0', '2. acme/p1']);
    const best = await ranked('?sort=acted-on');
    expect([best.length, best[0]]).toEqual([10, '1. acme/p51']);
    expect((await ranked('?sort=acted-on&order=lowest'))[0]).toBe('1. acme/p1');
    expect(await ranked('?view=projects&sort=false-positives&page=2')).toEqual(['51. acme/p51', 'acme/p0 not ranked']);
    expect((await service.read('?sort=luck')).status).toBe(400);
  });

  test('says so when the database is down', async () => {
    let isDown = false;
    const query = (text, values) => (isDown ? Promise.reject(new Error('Refused')) : database().query(text, values));
    const { read } = await start(TOKEN, { ...database(), query });
    isDown = true;
    const answer = await read('').finally(() => {
      isDown = false;
    });
    expect(answer).toMatchObject({ status: 503, text: expect.stringContaining('The database is down') });
  });
}
