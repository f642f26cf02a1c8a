import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ModelError } from '../../src/engines/engine.ts';
import { RateLimit } from '../../src/engines/rate-limit.ts';
import { controlLongTimers, HOUR } from '../support/clock.ts';
import { completion, openChat, refuse, saying } from './harness.ts';

const limited = (seconds: number) => refuse(429, 'Slow down', { 'retry-after': String(seconds) });

describe('through the gateway', () => {
  /** Ends every pause of one to two hours soon after it begins. */
  function skipPauses(): void {
    const passTime = controlLongTimers();
    const interval = setInterval(() => {
      passTime(2 * HOUR);
      const { calls } = vi.mocked(setTimeout).mock;
      calls.splice(0, calls.length, ...calls.filter(([, ms]) => ms > 2 * HOUR * 1000));
    }, 2);
    onTestFinished(() => clearInterval(interval));
  }

  test('a long stretch of refusals is waited out, with one note', async () => {
    skipPauses();
    const { ask, scope } = await openChat((_, count) => (count <= 30 ? limited(1.5 * HOUR) : completion()), {
      timeout: 100 * HOUR,
    });
    const answers = await Promise.all(['1', '2', '3', '4', '5', '6'].map((words) => ask(saying(words))));
    expect(answers.map(({ value }) => value.reply)).toEqual(Array(6).fill('fine'));
    expect(scope.events).toMatchObject([{ kind: 'note', text: expect.stringMatching(/^Trying again in 5400 s/) }]);
  });

  test('a question that has no time to wait does not fail one that has', async () => {
    // Finding ends after 85% of the time.
    const { ask } = await openChat((_, count) => (count === 1 ? limited(1.9 * HOUR) : completion()), {
      timeout: 2.2 * HOUR,
    });
    skipPauses();
    await expect(ask({ phase: 'find' })).rejects.toMatchObject({ failure: 'unavailable' });
    expect((await ask({ phase: 'verify' })).value.reply).toBe('fine');
  });

  test("one model's pause holds no slot, and calls that wait for a slot are not sent into it", async () => {
    const { ask, gateway, server } = await openChat(({ model }) => (model === 'a' ? limited(HOUR) : completion()), {
      model: ['compatible:a', 'compatible:b'],
      concurrency: 1,
      timeout: 10 * HOUR,
    });
    const waiting = Promise.allSettled([ask(), ask(), ask()]);
    expect((await ask({ model: gateway.finders[1] })).value.reply).toBe('fine');
    expect(server.posts().map(({ body }) => body.model)).toEqual(['a', 'b']);
    await gateway.close();
    await waiting;
  });

  test('the wait goes on when the fallback cannot answer either', async () => {
    skipPauses();
    const respond = ({ model }, count) => {
      if (model === 'b') return refuse(402, 'No credit');
      return count === 1 ? limited(1.5 * HOUR) : completion();
    };
    const { ask } = await openChat(respond, { fallbackModel: 'compatible:b', timeout: 100 * HOUR });
    expect((await ask()).answeredBy).toBe('compatible:a');
  });

  test('a limit passed on inside a successful response is waited for like any other', async () => {
    skipPauses();
    const passedOn = () =>
      Response.json({ error: { message: 'Busy', code: 429 } }, { headers: { 'retry-after': String(1.5 * HOUR) } });
    const { ask } = await openChat((_, count) => (count <= 10 ? passedOn() : completion()), { timeout: 100 * HOUR });
    expect((await ask()).value.reply).toBe('fine');
  });

  test.each([
    'You exceeded your current quota (insufficient_quota)',
    'Rate limit exceeded: free-models-per-day',
    'Too many tokens per day, please wait before trying again',
    "You've hit your weekly limit",
  ])('a quota that no wait mends is asked once: %s', async (message) => {
    const { ask, server } = await openChat(() => refuse(429, message));
    for (const _ of [1, 2]) await expect(ask()).rejects.toMatchObject({ failure: 'unavailable' });
    expect(server.posts()).toHaveLength(1);
  });
});

describe('the line', () => {
  const { signal } = new AbortController();
  const refusal = (retry: number | 'back-off') => new ModelError('unavailable', 'No', { isRateLimit: true, retry });

  /** A limit on a fake clock. Only promises are awaited here, so no other test's timer can be set meanwhile. */
  function line() {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const notes: string[] = [];
    const limit = new RateLimit((text) => notes.push(text));
    const sent: string[] = [];
    const call = (name: string) => {
      const place = limit.takePlace();
      const wait = (latest = Number.POSITIVE_INFINITY) => limit.turn(place, latest, signal).then(() => sent.push(name));
      const refuse = (retry: number | 'back-off' = 10_000) => {
        limit.refused(place, refusal(retry));
        return wait();
      };
      return { wait, refuse };
    };
    /** Runs the next timer, and gives the milliseconds that passed. */
    async function next(): Promise<number> {
      const before = Date.now();
      vi.advanceTimersToNextTimer();
      for (let turn = 0; turn < 10; turn++) await Promise.resolve();
      return Date.now() - before;
    }
    return { limit, notes, sent, call, next };
  }

  test('after a pause the calls go one by one, oldest first', async () => {
    const { call, next, sent } = line();
    const [a, b, c] = ['a', 'b', 'c'].map(call);
    void Promise.all([c.refuse(), a.refuse(), b.wait()]);
    expect([await next(), ...sent]).toEqual([10_000, 'a']);
    void call('d').wait();
    expect([await next(), await next(), await next(), ...sent]).toEqual([1000, 1000, 1000, 'a', 'b', 'c', 'd']);
    expect(vi.getTimerCount()).toBe(0);
  });

  test('a call keeps its place when refused, but not for ever', async () => {
    const { call, next, sent } = line();
    const [large, small] = ['large', 'small'].map(call);
    void Promise.all([large.refuse(), small.wait()]);
    for (const _ of [1, 2]) {
      await next();
      void large.refuse();
    }
    await next();
    expect(sent).toEqual(['large', 'large', 'small']);
  });

  test.each([
    ['back-off', 3000, 30_000],
    [0, 15, 5000],
  ] as const)(
    'with the wait %s, pauses grow to a bound and start again after an answer',
    async (retry, first, most) => {
      const { limit, call, next, notes } = line();
      const { refuse } = call('a');
      const pause = () => {
        void refuse(retry);
        return next();
      };
      const pauses = [];
      for (let count = 0; count < 40; count++) pauses.push(await pause());
      expect(pauses[0]).toSatisfy((ms) => ms >= first && ms < 2 * first);
      expect(pauses.slice(10)).toEqual(Array(30).fill(most));
      expect(notes.length).toSatisfy((count) => count > 1 && count <= Math.ceil((40 * most) / 60_000));
      limit.answered();
      expect(await pause()).toBeLessThan(2 * first);
    },
  );

  test('calls that are refused together count as one refusal', async () => {
    const { call, next } = line();
    for (const name of ['a', 'b', 'c', 'd']) void call(name).refuse('back-off');
    expect(await next()).toBeLessThanOrEqual(5000);
  });

  test('a waiting call fails as soon as a further pause takes it past its time', async () => {
    const { call, next } = line();
    const [a, b] = ['a', 'b'].map(call);
    void a.refuse();
    const failed = b.wait(Date.now() + 15_000).catch((error) => error.message);
    await next();
    void a.refuse();
    expect(await failed).toBe('No');
  });
});
