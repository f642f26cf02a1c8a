import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { controlDate } from '../support/clock.ts';
import { ENGINES } from './fake-providers.ts';
import { asAsked, awsFrame, type Wire, wireFor } from './fake-wire.ts';
import { completion, GOOD, openChat, openProvider, refuse, saying } from './harness.ts';

/** Without its jitter and its length, the wait between two attempts would only slow these tests. */
function shortenBackOff(): void {
  const random = vi.spyOn(Math, 'random').mockReturnValue(-1.499);
  onTestFinished(() => random.mockRestore());
}

/** A provider whose `play` writes each response itself, given the stream of a good answer and the request's number. */
function playing(provider, play: (wire: Wire, outgoing, count: number) => unknown, settings = {}, answer = {}) {
  shortenBackOff();
  let count = 0;
  return openProvider(provider, settings, (request) => {
    const wire = wireFor(request, { ...provider.answer(request, false), ...answer });
    return (outgoing) => play(wire, outgoing.writeHead(200, { 'content-type': wire.contentType }), ++count);
  });
}

const bytesOf = (chunks) => Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)));
const whole = ({ start, end }: Wire) => bytesOf([...start, ...end]);

/** Each of these has sent all of a valid answer's text. */
const BREAKS = {
  'ends before its last event': ({ start }, outgoing) => outgoing.end(bytesOf(start)),
  'is cut': ({ start }, outgoing) => outgoing.write(bytesOf(start), () => outgoing.destroy()),
  'ends inside its last event': ({ start, end }, outgoing) => outgoing.end(bytesOf([...start, end[0].slice(0, 30)])),
  'reports an error': ({ start, error }, outgoing) => outgoing.end(bytesOf([...start, error])),
};

describe.each(Object.entries(ENGINES))('%s', (name, provider) => {
  test('reads a stream that arrives in arbitrary pieces, between keep-alives', async () => {
    const { ask, gateway } = await playing(provider, async ({ start, end, keepAlive }, outgoing) => {
      const bytes = bytesOf([...start.slice(0, 2), keepAlive, ...start.slice(2), ...end]);
      for (let at = 0, size = 1; at < bytes.length; at += size, size += 7) {
        await new Promise((resolve) => outgoing.write(bytes.subarray(at, at + size), () => setImmediate(resolve)));
      }
      outgoing.end();
    });
    expect((await ask()).value.reply).toBe('fine');
    expect(gateway.usage()).toMatchObject({ calls: 1, inputTokens: 1000, outputTokens: 100 });
  });

  test('takes one body although it asked for a stream', async () => {
    const { ask, gateway } = await openProvider(provider, {}, (request) => {
      const answer = provider.answer(request, false);
      expect(wireFor(request, answer)).not.toBeNull();
      return new Response(`\n \n${JSON.stringify(answer, null, 2)}`, {
        headers: { 'content-type': 'text/event-stream' },
      });
    });
    expect([(await ask()).value.reply, gateway.usage().inputTokens]).toEqual(['fine', 1000]);
  });

  test('stops asking for a stream once the server has refused one', async () => {
    const { ask, server, gateway } = await openProvider(provider, {}, (request) => {
      const answer = provider.answer(request, false);
      return wireFor(request, answer) ? refuse(400, 'Streaming is not supported for this model') : answer;
    });
    for (const words of ['one', 'two']) expect((await ask(saying(words))).value.reply).toBe('fine');
    expect([server.posts().filter(({ url }) => url !== '/api/show').length, gateway.usage().calls]).toEqual([3, 2]);
  });

  test.each(Object.entries(BREAKS))('a stream that %s is paid for and asked for again', async (_, breakOff) => {
    const { ask, gateway } = await playing(provider, (wire, outgoing, count) =>
      count === 1 ? breakOff(wire, outgoing) : outgoing.end(whole(wire)),
    );
    expect((await ask()).value.reply).toBe('fine');
    const { calls, inputTokens, outputTokens } = gateway.usage();
    expect([calls, inputTokens > 1000, outputTokens > 100]).toEqual([2, true, true]);
    // Anthropic names its input at the start of a stream.
    if (name === 'anthropic') expect(inputTokens).toBe(2000);
  });

  test('a stream that always breaks is never an answer', async () => {
    const { ask, gateway } = await playing(provider, BREAKS['ends before its last event']);
    await expect(ask()).rejects.toMatchObject({
      failure: 'cut-off',
      reason: { code: 'model-unavailable' },
      message: expect.stringMatching(/broke off its answer at http:.* \(the stream ended before its last event\)/),
    });
    expect(gateway.usage().calls).toBe(3);
  });
});

describe('a relay', () => {
  const sse = (...events) => new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
  const delta = (content, finish_reason = null) => ({ choices: [{ delta: { content }, finish_reason }] });

  test.each([
    ['mislabels its stream and sends no [DONE]', () => sse(delta(GOOD), delta('', 'stop'))],
    ['gives no reason, only [DONE]', () => new Response(`data: ${JSON.stringify(delta(GOOD))}\n\ndata: [DONE]`)],
    ['puts a whole completion in one event', () => sse(completion())],
    [
      'has keep-alives of its own',
      () => new Response(`event: ping\ndata: alive\n\ndata:${JSON.stringify(completion())}`),
    ],
    ['writes thinking as a part', () => sse(delta([{ type: 'thinking', thinking: [] }]), delta(GOOD, 'stop'))],
  ])('is understood when it %s', async (_, respond) => {
    const { ask, gateway } = await openChat(respond);
    expect([(await ask()).value.reply, gateway.usage().calls]).toEqual(['fine', 1]);
  });

  test.each([
    ['sends only [DONE]', () => new Response(': wait\n\ndata: [DONE]\n\n'), 'before its last event'],
    ['sends nothing', () => new Response('\n\n'), 'it was empty'],
    ['sends half a body', () => new Response(JSON.stringify(completion()).slice(0, -9)), 'its JSON ends early'],
    ['garbles an event', () => new Response(`data: {"cho\n\ndata: ${JSON.stringify(completion())}\n\n`), 'not be read'],
  ])('has failed when it %s', async (_, respond, words) => {
    shortenBackOff();
    await expect((await openChat(respond)).ask()).rejects.toThrow(words);
  });

  test('that refuses stream_options still streams, and the usage is estimated', async () => {
    const { ask, server, gateway } = await openProvider(ENGINES.compatible, {}, (request) =>
      request.body.stream_options
        ? Response.json({ detail: [{ type: 'extra_forbidden', loc: ['body', 'stream_options'] }] }, { status: 422 })
        : asAsked(request, completion()),
    );
    await ask();
    await ask();
    expect(server.posts().map(({ body }) => `${body.stream} ${'stream_options' in body}`)).toEqual([
      'true true',
      'true false',
      'true false',
    ]);
    expect(gateway.usage().inputTokens).toBeGreaterThan(0);
  });

  test('that only mentions a stream in its error is asked for one again', async () => {
    shortenBackOff();
    const { ask, server } = await openChat((_, count) =>
      count === 1 ? refuse(500, 'The upstream is not available') : completion(),
    );
    await ask();
    expect(server.posts().map(({ body }) => body.stream)).toEqual([true, true]);
  });

  test('that has no route for streams is asked at the usual one', async () => {
    const { google } = ENGINES;
    const { ask } = await openProvider(google, {}, (request) =>
      request.url.includes(':generateContent') ? google.answer(request, false) : refuse(404, 'No route'),
    );
    expect((await ask()).value.reply).toBe('fine');
  });

  test("that drops Gemini's query gets its list of chunks read", async () => {
    const { google } = ENGINES;
    const { ask } = await openProvider(google, {}, (request) => {
      const { start, end } = wireFor(request, google.answer(request, false));
      return [...start, ...end].map((chunk) => JSON.parse(chunk.slice('data:'.length)));
    });
    expect((await ask()).value.reply).toBe('fine');
  });

  test("that leaves the output out of OpenAI's last event has it taken from the items", async () => {
    const last = 'data: {"type":"response.completed","response":{"id":"resp_1","output":[]}}\n\n';
    const { ask } = await playing(ENGINES.openai, ({ start }, outgoing) => outgoing.end(bytesOf([...start, last])));
    expect((await ask()).value.reply).toBe('fine');
  });

  test('that keeps the connection open after the last event is not waited for', async () => {
    const { ask } = await playing(ENGINES.anthropic, (wire, outgoing) => outgoing.write(whole(wire)));
    expect((await ask()).value.reply).toBe('fine');
  });

  test('that splits a character between two packets leaves it whole', async () => {
    const play = async (wire, outgoing) => {
      const bytes = whole(wire);
      outgoing.write(bytes.subarray(0, bytes.indexOf('語') + 1));
      await sleep(5);
      outgoing.end(bytes.subarray(bytes.indexOf('語') + 1));
    };
    const { ask } = await playing(ENGINES.compatible, play, {}, completion('{"reply":"日本語","note":null}'));
    expect((await ask()).value.reply).toBe('日本語');
  });
});

test.each([
  ['anthropic', 'event: error\ndata: {"type":"error","error":{"type":"rate_limit_error","message":"Slow"}}\n\n', true],
  ['openai', 'data: {"type":"error","code":"rate_limit_exceeded","message":"Slow"}\n\n', true],
  ['bedrock', awsFrame('throttlingException', { message: 'Slow' }, 'exception'), true],
  ['openai', 'data: {"type":"error","code":"context_length_exceeded","message":"Long"}\n\n', false],
  ['bedrock', awsFrame('validationException', { message: 'Input is too long' }, 'exception'), false],
])('a refusal at the start of a stream from %s is sorted like any other, and is free', async (name, event, isLimit) => {
  const { ask, gateway } = await playing(ENGINES[name], (_, outgoing) => outgoing.end(event), { timeout: 1000 });
  // The pause after a rate limit would outlast the time limit.
  Math.random.mockReturnValue(1);
  controlDate()(999);
  await expect(ask()).rejects.toMatchObject(
    isLimit ? { details: { isRateLimit: true } } : { failure: 'context-too-long' },
  );
  expect(gateway.usage()).toMatchObject({ calls: 1, inputTokens: 0 });
});

test.each([
  ['some output', ({ start }) => bytesOf(start)],
  ['keep-alives', ({ keepAlive }) => keepAlive],
  ['no byte', () => ''],
])('a stream that hangs after %s is ended, paid for and asked for again', async (_, sent) => {
  const pass = controlDate();
  const play = (wire, outgoing, count) => {
    if (count > 1) return outgoing.end(whole(wire));
    outgoing.write(sent(wire));
    const clock = setInterval(() => gateway.usage().calls === 0 && pass(100), 20);
    outgoing.on('close', () => clearInterval(clock));
  };
  const { ask, gateway } = await playing(ENGINES.compatible, play, { timeout: 1_000_000, idleTimeout: 300 });
  expect((await ask()).value.reply).toBe('fine');
  expect(gateway.usage()).toMatchObject({ calls: 2, inputTokens: expect.toSatisfy((tokens) => tokens > 1000) });
});

describe("a gateway's time-out", () => {
  const page = (status: number) => new Response('<html>Gateway Time-out</html>', { status });

  test.each([
    () => page(504),
    () => page(524),
    () => refuse(408, 'litellm.Timeout: Request timed out'),
    () => refuse(502, 'upstream request timeout'),
  ])('is paid for, and handed to a caller that can ask for less: %#', async (respond) => {
    const prices = { 'compatible:a': { input: 100, output: 100 } };
    const { ask, gateway } = await openChat(respond, { prices });
    await expect(ask({ canShrink: true })).rejects.toMatchObject({
      failure: 'cut-off',
      message: expect.stringContaining("Raise the gateway's time limit"),
    });
    expect(gateway.usage()).toMatchObject({ calls: 1, costUsd: expect.toSatisfy((usd) => usd > 0) });
  });

  test('is tried once more for any other caller', async () => {
    shortenBackOff();
    const { ask, server } = await openChat(() => page(504));
    await expect(ask()).rejects.toThrow('HTTP 504');
    expect(server.posts()).toHaveLength(2);
  });

  test('is not waited for again with a prompt as large, until one has been answered', async () => {
    const { ask, server } = await openChat((_, count) => (count === 1 ? page(504) : completion()));
    const large = { ...saying('word '.repeat(1000)), canShrink: true, phase: 'find' };
    for (const _ of [1, 2]) await expect(ask(large)).rejects.toThrow('HTTP 504');
    await ask({ canShrink: true });
    expect(server.posts()).toHaveLength(2);
    await ask({ ...large, canShrink: false });
    expect((await ask(large)).value.reply).toBe('fine');
  });

  test('goes to the fallback', async () => {
    const { ask } = await openChat(({ model }) => (model === 'a' ? page(504) : completion()), {
      fallbackModel: 'compatible:b',
    });
    expect((await ask({ canShrink: true })).answeredBy).toBe('compatible:b');
  });

  test('is not what a failed connection upstream is', async () => {
    shortenBackOff();
    const { ask, gateway } = await openChat(() => refuse(503, 'upstream connect error: connection timeout'));
    await expect(ask({ canShrink: true })).rejects.toMatchObject({ failure: 'unavailable' });
    expect(gateway.usage()).toMatchObject({ calls: 4, inputTokens: 0 });
  });
});
