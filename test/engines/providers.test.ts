import { afterEach, describe, expect, test, vi } from 'vitest';
import { KEY, PROVIDERS } from './fake-providers.ts';
import { completion, open, openProvider, PARTS, refuse, serve } from './harness.ts';

afterEach(() => vi.unstubAllEnvs());

describe.each(Object.entries(PROVIDERS))('%s', (name, provider) => {
  test('answers in its own protocol, with no sampling parameter, and its usage is counted', async () => {
    const { ask, gateway, server } = await openProvider(provider);
    expect((await ask()).value.reply).toBe('fine');
    expect(server.posts()[0].raw).toMatch(
      /You review code.*The guidelines.*The change|The guidelines.*The change.*You review code/,
    );
    expect(server.posts()[0].raw).not.toMatch(/temperature|top_?p|top_?k|effort|thinkingLevel/i);
    expect(gateway.usage()).toMatchObject({ calls: 1, inputTokens: 1000, cachedInputTokens: 600, outputTokens: 100 });
    expect(gateway.usage().costUsd).toEqual(
      name === 'compatible' ? null : expect.toSatisfy((usd) => usd > 0 && usd < 0.01),
    );
  });

  test('is sent the reasoning effort', async () => {
    const { ask, server } = await openProvider(provider, { reasoningEffort: 'high' });
    await ask();
    expect(server.posts()[0].body).toMatchObject(provider.effort);
  });

  test('a cut-off answer is recognised', async () => {
    const { ask } = await openProvider(provider, {}, (request) => provider.answer(request, true));
    await expect(ask()).rejects.toMatchObject({ failure: 'cut-off' });
  });

  test('a prompt that is too long is recognised', async () => {
    const [status, body] = provider.tooLong;
    const { ask } = await openProvider(provider, {}, () => Response.json(body, { status }));
    await expect(ask()).rejects.toMatchObject({ failure: 'context-too-long' });
  });

  test.each([404, 200])('a web page with status %i names the endpoint', async (status) => {
    const { ask, server } = await openProvider(provider, {}, () => new Response('<html>Sign in</html>', { status }));
    const { failure, message } = await ask().catch((error) => error);
    expect(failure).toBe('rejected');
    expect(message).toContain(
      `HTTP ${status} from ${server.url}${server.posts().at(-1).url.split('?')[0]}: a web page, not an API answer. Check`,
    );
  });

  test("the process's own variables are never used", async () => {
    const other = await serve(() => refuse(401, 'Wrong server'));
    for (const [variable, value] of Object.entries(provider.env(other.url)))
      vi.stubEnv(variable, value.replace(KEY, 'other'));
    vi.stubEnv('AWS_BEARER_TOKEN_BEDROCK', 'other');
    vi.stubEnv('AWS_SESSION_TOKEN', 'other');
    await expect(open({ model: [provider.model] })).rejects.toMatchObject({ name: 'UsageError' });
    const { ask, server } = await openProvider(provider);
    await ask();
    expect(JSON.stringify(server.posts()[0].headers)).not.toContain('other');
    expect(other.requests).toEqual([]);
  });
});

test.each([
  ['google:gemini-3.8-flash', 'none', '"thinkingConfig":{"thinkingLevel":"low"}'],
  ['google:gemini-2.5-flash', 'none', '"thinkingConfig":{"thinkingBudget":0}'],
  ['google:gemini-2.5-pro', 'none', '"thinkingConfig":{"thinkingBudget":1024}'],
  ['openai:gpt-6.1-sol', 'none', '"effort":"low"'],
  ['openai:gpt-6-sol', 'none', '"effort":"none"'],
  ['bedrock:us.amazon.nova-2-lite-v1:0', 'low', '"reasoningConfig":{"type":"enabled","maxReasoningEffort":"low"}'],
])('%s with effort %s is sent %s', async (model, reasoningEffort, sent) => {
  const provider = { ...PROVIDERS[model.split(':')[0]], model };
  const { ask, server } = await openProvider(provider, { reasoningEffort }, () => refuse(400, 'Seen'));
  await expect(ask()).rejects.toThrow('Seen');
  expect(server.posts()[0].raw).toContain(sent);
});

test('an Anthropic key that is not tied to one workspace names one, or is told to', async () => {
  const { anthropic } = PROVIDERS;
  const respond = (request) =>
    request.headers['anthropic-workspace-id'] === 'wrkspc_1'
      ? anthropic.answer(request, false)
      : refuse(400, 'anthropic-workspace-id is required when authenticating with an identity-linked API key');
  await expect((await openProvider(anthropic, {}, respond)).ask()).rejects.toThrow('Check ANTHROPIC_WORKSPACE_ID');
  const env = (url) => ({ ...anthropic.env(url), ANTHROPIC_WORKSPACE_ID: 'wrkspc_1' });
  expect((await (await openProvider({ ...anthropic, env }, {}, respond)).ask()).value.reply).toBe('fine');
});

describe('prompt caches', () => {
  test('Anthropic gets a marker at the end of each shared prefix, and bills reads and writes at their own prices', async () => {
    const { ask, server, gateway } = await openProvider(PROVIDERS.anthropic);
    await ask();
    const cache_control = { type: 'ephemeral' };
    const { system, messages } = server.posts()[0].body;
    expect(system).toEqual([{ type: 'text', text: 'You review code.', cache_control }]);
    expect(messages[0].content).toEqual([
      { type: 'text', text: 'The guidelines.', cache_control },
      { type: 'text', text: 'The change.' },
    ]);
    expect(gateway.usage().costUsd).toBeCloseTo((300 * 2 + 100 * 2.5 + 600 * 0.1 + 100 * 10) / 1e6, 8);
  });

  test('many shared prefixes and empty parts stay within what Anthropic accepts', async () => {
    const { ask } = await openProvider(PROVIDERS.anthropic);
    const parts = ['a', 'b', '', 'c', 'd', 'e'].map((text) => ({ role: 'user', text, endsSharedPrefix: true }));
    expect((await ask({ parts })).value.reply).toBe('fine');
  });

  test('Bedrock gets cache points', async () => {
    const { ask, server } = await openProvider(PROVIDERS.bedrock);
    await ask();
    const cachePoint = { cachePoint: { type: 'default' } };
    expect(server.posts()[0].body.messages[0].content).toEqual([
      { text: 'The guidelines.' },
      cachePoint,
      { text: 'The change.' },
    ]);
  });

  test.each([
    ['gpt-6.1-sol', { mode: 'explicit' }],
    ['gpt-5.5', undefined],
  ])("OpenAI's %s gets the breakpoint %j, which earlier models refuse", async (id, explicit) => {
    const { ask, server } = await openProvider({ ...PROVIDERS.openai, model: `openai:${id}` });
    await ask();
    const { input, prompt_cache_options } = server.posts()[0].body;
    expect(prompt_cache_options).toEqual(explicit);
    expect(input[1].content[0].prompt_cache_breakpoint).toEqual(explicit);
    expect(input[1].content.at(-1).prompt_cache_breakpoint).toBeUndefined();
  });

  test('two calls with a shared prefix start with the same bytes', async () => {
    const { ask, server } = await openProvider(PROVIDERS.openai);
    await ask();
    await ask({ parts: [...PARTS.slice(0, 2), { role: 'user', text: 'Another change.' }] });
    const [first, second] = server.posts().map(({ raw }) => raw);
    expect(second).toBe(first.replace('The change.', 'Another change.'));
  });
});

test.each(["This model doesn't support the toolConfig.toolChoice.any field.", "This model doesn't support tool use."])(
  'a Bedrock model that says "%s" reads the schema in the prompt',
  async (message) => {
    const { ask, server } = await openProvider(
      { ...PROVIDERS.bedrock, model: 'bedrock:us.meta.llama4' },
      {},
      (request) =>
        request.body.toolConfig
          ? Response.json({ message }, { status: 400 })
          : PROVIDERS.bedrock.answer({ ...request, url: '/model/global.anthropic.claude-sonnet-5-5/converse' }, false),
    );
    expect((await ask()).value.reply).toBe('fine');
    expect(server.posts()[1].body.messages[0].content[0].text).toContain('"required":["reply","note"]');
  },
);

describe('azure', () => {
  test('a pasted request address, an API version and an Entra token reach the deployment', async () => {
    const env = (url) => ({
      AZURE_OPENAI_ENDPOINT: `${url}/openai/deployments/x/chat/completions?api-version=1`,
      AZURE_OPENAI_API_VERSION: '2024-10-21',
      AZURE_OPENAI_AD_TOKEN: KEY,
    });
    const { ask, server } = await openProvider({ model: 'azure:mine', env }, {}, () => completion());
    await ask();
    expect(server.posts()[0]).toMatchObject({
      url: '/openai/deployments/mine/chat/completions?api-version=2024-10-21',
      headers: { authorization: `Bearer ${KEY}` },
    });
  });

  test.each(['/api/projects/mine', '/models/chat/completions?api-version=1'])('a Foundry address, %s', async (path) => {
    const env = (url) => ({ AZURE_OPENAI_ENDPOINT: url + path, AZURE_OPENAI_API_KEY: KEY });
    const { ask } = await openProvider({ ...PROVIDERS.azure, env });
    expect((await ask()).value.reply).toBe('fine');
  });

  test('a deployment reads the schema in the prompt only once it has refused it as a format', async () => {
    const { ask, server } = await openProvider(PROVIDERS.azure, {}, ({ body }) =>
      body.response_format.type === 'json_schema' ? refuse(400, 'json_schema is not supported') : completion(),
    );
    await ask();
    const showsSchema = ({ body }) => body.messages[1].content.includes('"required":["reply","note"]');
    expect(server.posts().map(showsSchema)).toEqual([false, true]);
  });

  test('a deployment that knows only max_tokens gets that', async () => {
    const { ask } = await openProvider(PROVIDERS.azure, {}, ({ body }) =>
      body.max_tokens ? completion() : refuse(400, 'Unrecognized request argument supplied: max_completion_tokens'),
    );
    expect((await ask()).value.reply).toBe('fine');
  });
});

test.each([
  [
    'google',
    400,
    { error: { message: 'API key not valid. Please pass a valid API key.' } },
    'rejected',
    'Check GEMINI_API_KEY',
  ],
  ['google', 429, { error: { message: 'Quota', details: [{ retryDelay: '3600s' }] } }, 'unavailable', 'Quota'],
  [
    'openai',
    429,
    { error: { message: 'Check your plan', code: 'insufficient_quota' } },
    'unavailable',
    'Check your plan',
  ],
  [
    'google',
    429,
    {
      error: {
        message: 'Quota',
        details: [
          { violations: [{ quotaId: 'GenerateRequestsPerDayPerProjectPerModel-FreeTier' }] },
          { retryDelay: '0s' },
        ],
      },
    },
    'unavailable',
    'Quota',
  ],
  ['google', 400, { error: { message: 'User location is not supported for the API use.' } }, 'rejected', 'location'],
  ['bedrock', 400, { message: 'The provided model identifier is invalid.' }, 'rejected', 'Check the model id'],
  ['bedrock', 400, { message: 'Invocation with on-demand throughput isn’t supported.' }, 'rejected', 'global.'],
  ['openai', 429, { error: { message: 'No credit', code: 'credit_balance_exhausted' } }, 'unavailable', 'No credit'],
  [
    'anthropic',
    429,
    { error: { message: 'Monthly cap', details: { error_code: 'enforced_spend_limit_reached' } } },
    'unavailable',
    'Monthly cap',
  ],
  ['anthropic', 400, { error: { message: 'Your credit balance is too low' } }, 'unavailable', 'credit'],
])('%s: HTTP %i %j ends the asking at once', async (name, status, body, failure, words) => {
  const { ask, server } = await openProvider(PROVIDERS[name], {}, () => Response.json(body, { status }));
  await expect(ask()).rejects.toMatchObject({ failure, message: expect.stringContaining(words) });
  await expect(ask()).rejects.toMatchObject({ failure });
  expect(server.posts()).toHaveLength(1);
});
