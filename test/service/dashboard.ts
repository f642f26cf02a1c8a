import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Database } from '../../src/service/storage/database.ts';
import { countJobs } from '../../src/service/storage/jobs.ts';
import { saveRecord, saveRun } from '../../src/service/storage/runs.ts';
import { finding, report } from '../report/samples.ts';
import { record, thread } from '../stats/made-up-history.ts';
import { startService, TOKEN } from './harness.ts';
import { addFailedJob, emptyTables, LABEL, runRecord } from './storage.ts';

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
    const run = runRecord({ outcome: 'failed', reason: 'The forge is down.', costUsd: null });
    await saveRun(database(), run);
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
