import { readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { sha256 } from '../../src/core/text.ts';
import { controlLongTimers, HOUR } from '../support/clock.ts';
import { scratchFolder } from '../support/scratch.ts';
import { completion, FORMAT, GOOD, open, openChat, PARTS, refuse, SECRET, saying, withSchema } from './harness.ts';

const never = () => new Promise(() => {});
const now = { 'retry-after': '0' };

describe('answers', () => {
  test('an invalid answer is asked for once more, with the error and the schema', async () => {
    const { ask, server } = await openChat((_, count) => completion(count === 1 ? '{"reply":7}' : GOOD));
    expect((await ask()).value.reply).toBe('fine');
    expect(server.posts()[1].body.messages[1].content).toMatch(/The change.*"reply":7.*expected string.*JSON Schema/s);
  });

  test('two invalid answers are a failure, and both are counted', async () => {
    const { ask, gateway } = await openChat(() => completion('Looks good to me!'));
    await expect(ask()).rejects.toMatchObject({ failure: 'invalid-answer' });
    expect(gateway.usage()).toMatchObject({ calls: 2, inputTokens: 200, outputTokens: 20 });
  });

  test.each([
    ['length', 'cut-off'],
    ['content_filter', 'unavailable'],
  ])('an answer that ends with %s is not accepted even when it parses', async (finish, failure) => {
    const { ask, gateway } = await openChat(() => completion(GOOD, { finish }));
    await expect(ask()).rejects.toMatchObject({ failure });
    expect(gateway.usage().outputTokens).toBe(10);
  });

  test('tokens are estimated when the server counts none', async () => {
    const { ask, gateway } = await openChat(() => completion(GOOD, { usage: null }));
    await ask(saying('x'.repeat(3300)));
    expect(gateway.usage().inputTokens).toBeGreaterThan(1000);
    expect(gateway.usage().outputTokens).toBe(9);
  });
});

describe('retries', () => {
  test('a 90 second Retry-After is waited for, aloud', async () => {
    const stop = new AbortController();
    const { ask, scope, server } = await openChat(
      () => refuse(429, 'Slow down', { 'retry-after': '90' }),
      {},
      { scope: { signal: stop.signal } },
    );
    const asked = ask();
    await vi.waitUntil(() => scope.events.length > 0, { timeout: 90_000 });
    expect(scope.events[0].text).toMatch(/^Trying again in 90 s: compatible:a got HTTP 429/);
    stop.abort(new Error('Interrupted'));
    await expect(asked).rejects.toThrow('Interrupted');
    expect(server.posts()).toHaveLength(1);
  });

  test('the next attempt comes no sooner than the server asked', async () => {
    const times = [];
    const { ask } = await openChat(() =>
      times.push(Date.now()) === 1 ? refuse(503, 'Busy', { 'retry-after-ms': '60' }) : completion(),
    );
    await ask();
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(59);
  });

  test('a wait beyond the deadline fails at once, and later questions do not ask', async () => {
    const { ask, server } = await openChat(() => refuse(429, 'Slow down', { 'retry-after': '3600' }));
    await expect(ask()).rejects.toMatchObject({ failure: 'unavailable' });
    await expect(ask()).rejects.toMatchObject({ failure: 'unavailable' });
    expect(server.posts()).toHaveLength(1);
  });

  test('after three questions fail in a row the model is down', async () => {
    const { ask, server } = await openChat(() => refuse(500, 'Broken', now));
    for (let index = 0; index < 5; index++) await expect(ask()).rejects.toMatchObject({ failure: 'unavailable' });
    expect(server.posts()).toHaveLength(3 * 8);
  });

  test('a wrong key is tried once, however many questions wait', async () => {
    const { ask, server } = await openChat(() => refuse(401, `Bad key ${SECRET}`), { concurrency: 1 });
    const results = await Promise.allSettled([ask(), ask(), ask()]);
    expect(results.map(({ reason }) => reason.failure)).toEqual(['rejected', 'rejected', 'rejected']);
    expect(results[2].reason.message).toMatch(/HTTP 401 .*Bad key \[masked\]\. Check SECONDLOOK_API_KEY, and/);
    expect(server.posts()).toHaveLength(1);
  });

  test('one refused prompt does not stop the others', async () => {
    const { ask } = await openChat((_, count) => (count === 1 ? refuse(400, 'Filtered') : completion()));
    await expect(ask()).rejects.toMatchObject({ failure: 'rejected' });
    expect((await ask()).value.reply).toBe('fine');
  });

  test('the deadline ends the call in flight and those that wait', async () => {
    const passTime = controlLongTimers();
    const hang = () => {
      passTime(10 * HOUR);
      return never();
    };
    const { ask, gateway } = await openChat(hang, { timeout: 10 * HOUR, concurrency: 1 });
    const results = await Promise.allSettled([ask(), ask()]);
    expect(results.map(({ reason }) => reason.failure)).toEqual(['deadline', 'deadline']);
    expect(gateway.usage().calls).toBe(1);
    expect(gateway.usage().inputTokens).toBeGreaterThan(0);
  });

  test('no more calls than --concurrency are in flight, first come first served', async () => {
    const release = [];
    const { ask, server } = await openChat(() => new Promise((resolve) => release.push(() => resolve(completion()))), {
      concurrency: 2,
    });
    const asked = Promise.all(['1', '2', '3', '4'].map((words) => ask(saying(words))));
    for (const [index, arrived] of [2, 3, 4, 4].entries()) {
      await vi.waitUntil(() => release.length === arrived, { timeout: 90_000, interval: 5 });
      release[index]();
    }
    await asked;
    expect(
      server
        .posts()
        .slice(2)
        .map(({ body }) => body.messages[0].content),
    ).toEqual([withSchema('3'), withSchema('4')]);
  });
});

describe('several models', () => {
  const fallbackModel = 'compatible:b';

  test('the fallback takes over from a rate limit, and the run says so once', async () => {
    const { ask, gateway } = await openChat(
      ({ model }) => (model === 'a' ? refuse(429, 'Slow down', { 'retry-after': '60' }) : completion()),
      { fallbackModel },
    );
    expect([(await ask()).answeredBy, (await ask()).answeredBy]).toEqual([fallbackModel, fallbackModel]);
    expect(gateway.notices()).toEqual([{ kind: 'fallback-used', detail: 'compatible:a → compatible:b' }]);
    expect(gateway.usage().byModel).toMatchObject({ 'compatible:a': { calls: 1 }, 'compatible:b': { calls: 2 } });
  });

  test('the fallback takes over from a model that hangs for half of the time', async () => {
    const passTime = controlLongTimers();
    const respond = ({ model }) => {
      if (model !== 'a') return completion();
      passTime(5 * HOUR);
      return never();
    };
    const { ask } = await openChat(respond, { fallbackModel, timeout: 10 * HOUR });
    expect((await ask()).answeredBy).toBe(fallbackModel);
  });

  test('the fallback does not hide a wrong key', async () => {
    const { ask } = await openChat(({ model }) => (model === 'a' ? refuse(401, 'No') : completion()), {
      fallbackModel,
    });
    await expect(ask()).rejects.toMatchObject({ failure: 'rejected' });
  });

  test('each finder is verified by the other, unless that one is down', async () => {
    const { gateway, ask } = await openChat(() => refuse(401, 'No'), { model: ['compatible:a', 'compatible:b'] });
    const [a, b] = gateway.finders;
    expect([gateway.verifierFor(a), gateway.verifierFor(b)]).toEqual([b, a]);
    await ask({ model: b }).catch(() => {});
    expect(gateway.verifierFor(a)).toBe(a);
  });

  test('models that would share a name are numbered, and --verify-model verifies for all', async () => {
    const { gateway } = await open({ model: ['command:sh one', 'command:sh two'], verifyModel: 'command:sh three' });
    expect(gateway.finders.map(({ name }) => name)).toEqual(['command:sh', 'command:sh#2']);
    expect(gateway.finders.map((finder) => gateway.verifierFor(finder).name)).toEqual(['command:sh#3', 'command:sh#3']);
  });
});

describe('the trace', () => {
  test('holds every prompt, answer and error, and neither it nor the server sees a secret', async () => {
    const trace = join(scratchFolder(), 'new', 'trace');
    const { ask, server } = await openChat(
      (_, count) => (count === 1 ? refuse(500, 'Broken', now) : completion(`{"reply":"${SECRET}"}`)),
      { trace },
    );
    await ask(saying(`password ${SECRET}`));
    const files = readdirSync(trace).map((name) => [
      name.replace(/^\w+-/, ''),
      readFileSync(join(trace, name), 'utf8'),
    ]);
    expect(Object.fromEntries(files)).toMatchObject({
      '001-answer-compatible-a.error.txt': expect.stringContaining('HTTP 500'),
      '002-answer-compatible-a.prompt.txt': withSchema('password [masked]'),
      '002-answer-compatible-a.answer.txt': '{"reply":"[masked]"}',
    });
    expect(JSON.stringify([files, server.requests])).not.toContain(SECRET);
  });

  test('a folder that cannot be made is refused before any call', async () => {
    const trace = join(scratchFolder(), 'file');
    writeFileSync(trace, '');
    await expect(openChat(completion, { trace })).rejects.toMatchObject({ name: 'UsageError' });
  });
});

describe('the answer cache', () => {
  async function cachedChat() {
    const first = await openChat((_, count) => completion(`{"reply":"${count}"}`), {}, { cacheAnswers: true });
    await first.ask();
    const again = (overrides = {}, cacheAnswers = true) => open({ ...first.settings, ...overrides }, { cacheAnswers });
    const folder = join(first.settings.cacheDir, 'answers', 'v1');
    return { again, folder, baseUrl: first.settings.baseUrl, entry: join(folder, readdirSync(folder)[0]) };
  }

  test('the same question is free in a later run, and any other is asked', async () => {
    const { again } = await cachedChat();
    const second = await again();
    expect((await second.ask()).value.reply).toBe('1');
    expect(second.gateway.usage().calls).toBe(0);
    expect((await second.ask(saying('Another'))).value.reply).toBe('2');
    for (const other of [{ model: ['compatible:b'] }, { reasoningEffort: 'high' }, { cache: false }]) {
      expect((await (await again(other)).ask()).value.reply).not.toBe('1');
    }
    expect((await (await again({}, false)).ask()).value.reply).not.toBe('1');
  });

  test('the phase makes no difference to a cached answer', async () => {
    const { again } = await cachedChat();
    expect((await (await again()).ask({ phase: 'find' })).value.reply).toBe('1');
  });

  test('an entry is named as earlier releases named it', async () => {
    const { entry, baseUrl } = await cachedChat();
    const prompt = { task: 'answer', parts: PARTS, schema: FORMAT.schema };
    expect(basename(entry)).toBe(sha256(JSON.stringify([2, 'compatible:a', 'a', baseUrl, null, null, prompt])));
  });

  test('a damaged entry or an unusable folder only costs a call', async () => {
    const { again, entry } = await cachedChat();
    writeFileSync(entry, '{"reply":');
    expect((await (await again()).ask()).value.reply).toBe('2');
    expect((await (await again({ cacheDir: entry })).ask()).value.reply).toBe('3');
  });

  test('entries are removed after a month', async () => {
    const { again, entry, folder } = await cachedChat();
    await (await again()).gateway.close();
    expect(readdirSync(folder)).toHaveLength(1);
    utimesSync(entry, 0, 0);
    await (await again()).gateway.close();
    expect(readdirSync(folder)).toEqual([]);
  });
});
