import { describe, expect, test } from 'vitest';
import { completion, GOOD, open, openChat, refuse, serve } from './harness.ts';

describe('a compatible server', () => {
  test('that wants max_completion_tokens gets it, from parallel calls too, and from then on', async () => {
    const { ask, server } = await openChat((body) =>
      body.max_tokens
        ? refuse(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        : completion(),
    );
    await Promise.all([ask(), ask()]);
    const before = server.posts().length;
    await ask();
    expect(
      server
        .posts()
        .slice(before)
        .map(({ body }) => body.max_completion_tokens),
    ).toEqual([16_000]);
  });

  test('that enforces the schema gets it in the prompt too, where the model can see it', async () => {
    const { ask, server } = await openChat(() => completion());
    await ask();
    const { response_format, messages } = server.posts()[0].body;
    expect(response_format.type).toBe('json_schema');
    expect(messages[1].content).toContain('"required":["reply","note"]');
  });

  test.each(['json_object', undefined])('that takes no format but %s gets the schema in the prompt', async (type) => {
    const { ask, server } = await openChat((body) =>
      body.response_format?.type === type ? completion() : refuse(400, 'This response_format type is unavailable now'),
    );
    expect((await ask()).value.reply).toBe('fine');
    expect(server.posts().at(-1).body.messages[1].content).toContain('"required":["reply","note"]');
  });

  test.each([
    'max_tokens is too large: 16000. This model supports at most 8192 completion tokens, whereas you provided 16000.',
    'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]',
    'max_tokens: 16000 > 8192, which is the maximum allowed number of output tokens',
    'It has a maxOutputTokens value of 16000 but the supported range is from 1 (inclusive) to 8193 (exclusive).',
    '#/max_tokens: 16000 is not less or equal to 8192, please reformat your input',
    'The maximum tokens you requested exceeds the model limit of 8192.',
    '`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens`',
  ])('that says "%s" is asked for no more', async (message) => {
    const { ask, server } = await openChat((body) => (body.max_tokens > 8192 ? refuse(400, message) : completion()));
    await ask();
    expect(server.posts().map(({ body }) => body.max_tokens)).toEqual([16_000, 8192]);
  });

  test("that relays a provider's refusal is understood", async () => {
    const error = { message: 'Provider returned error', metadata: { raw: 'json_schema is not supported' } };
    const { ask } = await openChat((body) =>
      body.response_format.type === 'json_schema' ? Response.json({ error }, { status: 400 }) : completion(),
    );
    expect((await ask()).value.reply).toBe('fine');
  });

  test('is sent a temperature that is configured, even zero', async () => {
    const { ask, server } = await openChat(() => completion(), { temperature: 0 });
    await ask();
    expect(server.posts()[0].body.temperature).toBe(0);
  });

  test('that reports an outage inside HTTP 200 is asked again', async () => {
    const { ask } = await openChat((_, count) =>
      count === 1 ? refuse(200, 'Upstream error', { 'retry-after': '0' }) : completion(),
    );
    expect((await ask()).value.reply).toBe('fine');
  });

  test('cannot redirect the code elsewhere', async () => {
    const elsewhere = await serve(() => completion());
    const { ask } = await openChat(() => new Response(null, { status: 307, headers: { location: elsewhere.url } }));
    await expect(ask()).rejects.toMatchObject({ failure: 'rejected' });
    expect(elsewhere.requests).toEqual([]);
  });

  test.each([
    [
      'llama.cpp',
      {
        '/v1/models': { data: [{ id: 'x.gguf', owned_by: 'llamacpp' }] },
        '/props?model=a': { default_generation_settings: { n_ctx: 8192 } },
      },
    ],
    [
      'vLLM',
      {
        '/v1/models': {
          data: [
            { id: 'b', max_model_len: 1 },
            { id: 'a', max_model_len: 8192 },
          ],
        },
      },
    ],
  ])("%s's window bounds the prompt and the answer", async (_, routes) => {
    const server = await serve(({ url }) => routes[url] ?? completion());
    const { gateway, ask } = await open({ model: ['compatible:a'], baseUrl: `${server.url}/v1/chat/completions/` });
    expect(await gateway.finders[0].maxPromptTokens()).toBe(8192 - 2048 - 800);
    await ask();
    expect(server.posts()[0]).toMatchObject({ url: '/v1/chat/completions', body: { max_tokens: 2048 } });
  });
});

describe('ollama', () => {
  async function openOllama(reply = {}, settings = {}, trained = 131_072) {
    const model_info = { 'general.architecture': 'qwen', 'qwen.context_length': trained };
    const chat = {
      message: { content: GOOD },
      done: true,
      done_reason: 'stop',
      prompt_eval_count: 50,
      eval_count: 5,
      ...reply,
    };
    const server = await serve(
      ({ url }) => ({ '/api/show': { model_info }, '/api/chat': chat })[url] ?? refuse(404, 'No route'),
    );
    const env = { OLLAMA_HOST: server.url.replace('http://', '') };
    return { server, ...(await open({ model: ['ollama:qwen:9b'], ...settings }, { env })) };
  }

  test.each([
    [131_072, null, 32_768],
    [8192, null, 8192],
    [131_072, 65_536, 65_536],
  ])('a model trained for %i tokens, with contextWindow %s, is run with %i', async (trained, contextWindow, window) => {
    const { ask, server, gateway } = await openOllama({}, { contextWindow }, trained);
    await ask();
    const { body } = server.posts().at(-1);
    expect(body).toMatchObject({ model: 'qwen:9b', stream: true, truncate: false, format: { type: 'object' } });
    expect(body.options).toEqual({ num_ctx: window, num_predict: expect.any(Number) });
    expect((await gateway.finders[0].maxPromptTokens()) + body.options.num_predict).toBeLessThan(window);
  });

  test.each([
    [null, [undefined, false]],
    ['high', ['high']],
  ])('with effort %s, a model that thinks until it is cut off is asked with %j', async (reasoningEffort, asked) => {
    const reply = { message: { content: '', thinking: 'Wait,' }, done_reason: 'length' };
    const { ask, server } = await openOllama(reply, { reasoningEffort, contextWindow: 8192 });
    await expect(ask()).rejects.toMatchObject({ failure: 'cut-off' });
    expect(server.posts().map(({ body }) => body.think)).toEqual(asked);
  });

  test.each([
    [{ done_reason: 'length' }, 'cut-off'],
    [{ prompt_eval_count: 32_768 }, 'context-too-long'],
    [{ error: 'the prompt is longer than the context length currently available to the model' }, 'context-too-long'],
    [{ error: 'the input length exceeds the context length' }, 'context-too-long'],
  ])('%j is a failure', async (reply, failure) => {
    await expect((await openOllama(reply)).ask()).rejects.toMatchObject({ failure });
  });
});
