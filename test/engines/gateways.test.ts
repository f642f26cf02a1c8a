import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { operatorFile, repositoryFile } from '../../src/config/schemas.ts';
import { review } from '../../src/index.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { cartRepository, finds, offByOne } from '../review/harness.ts';
import { cleanEnvironment, scratchFolder } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';
import { claudeBehind, ENGINES, KEY } from './fake-providers.ts';
import { completion, open, openChat, openProvider, refuse, serve } from './harness.ts';

const TOKEN = ['gw', '7c41e09a55d2'].join('-');
const { anthropic, openai, compatible } = ENGINES;
const withEnv = (provider, env) => ({ ...provider, env: (url) => ({ ...provider.env(url), ...env }) });

/** The headers of a provider's first call, under these variables. */
async function headersSent(provider, env, settings = {}) {
  const { ask, server } = await openProvider(withEnv(provider, env), settings, () => refuse(400, 'Seen'));
  await expect(ask()).rejects.toThrow('Seen');
  return server.posts().at(-1).headers;
}

describe('custom headers', () => {
  const VARIABLES = {
    ANTHROPIC_CUSTOM_HEADERS: 'X-For-Anthropic: 1',
    OPENAI_CUSTOM_HEADERS: 'X-For-OpenAI: 1',
    SECONDLOOK_CUSTOM_HEADERS: 'X-For-Compatible: 1',
  };
  const headers = Object.fromEntries(Object.keys(ENGINES).map((kind) => [kind, { [`X-File-${kind}`]: 'yes' }]));

  test.each(Object.keys(ENGINES))('%s gets its own in every request, and no other', async (kind) => {
    const { ask, server } = await openProvider(withEnv(ENGINES[kind], VARIABLES), { headers });
    await ask();
    const own = [`x-file-${kind}`, ...(['anthropic', 'openai', 'compatible'].includes(kind) ? [`x-for-${kind}`] : [])];
    for (const request of server.requests) {
      expect(Object.keys(request.headers).filter((name) => /^x-f(or|ile)-/.test(name))).toEqual(own);
    }
  });

  test('a variable holds one a line, and goes before the file and before our own', async () => {
    const env = { OPENAI_CUSTOM_HEADERS: 'X-A: one: two\r\n\n x-b:3\\nAuthorization: Basic abc\n', TEAM: 'core' };
    const file = { openai: { 'X-B': 'file', 'X-C': `team=$\{TEAM}` } };
    expect(await headersSent(openai, env, { headers: file })).toMatchObject({
      'x-a': 'one: two',
      'x-b': '3',
      'x-c': 'team=core',
      authorization: 'Basic abc',
    });
  });

  test.each([
    [{ ANTHROPIC_CUSTOM_HEADERS: `X-A: 1\nX-Key=${TOKEN}` }, {}, 'Line 2 of ANTHROPIC_CUSTOM_HEADERS has no colon'],
    [{ ANTHROPIC_CUSTOM_HEADERS: `{"X-Key": "${TOKEN}"}` }, {}, "does not start with a header's name"],
    [{ ANTHROPIC_CUSTOM_HEADERS: `X-Key: “${TOKEN}”` }, {}, 'outside ASCII'],
    [{ ANTHROPIC_CUSTOM_HEADERS: `Host: ${TOKEN}` }, {}, 'sets host, which Secondlook sets itself'],
    [{}, { anthropic: { 'X-Key': `${TOKEN}\nX-More: 1` } }, 'Header 1 of headers.anthropic holds a line break'],
    [{}, { anthropic: { 'X-Key': `$\{GATEWAY_KEY}` } }, 'needs GATEWAY_KEY, which is not set'],
    [{}, { antropic: { 'X-Key': TOKEN } }, 'must be a provider'],
  ])('%j %j is refused without being quoted', async (env, headers, words) => {
    const error = await openProvider(withEnv(anthropic, env), { headers }).catch((error) => error);
    expect(error).toMatchObject({ name: 'UsageError', message: expect.stringContaining(words) });
    expect(error.message).not.toContain(TOKEN);
  });

  test("only the operator's file may set them, and under a provider", () => {
    expect(operatorFile().parse({ headers: { openai: { A: 1, B: true } } }).headers).toEqual({
      openai: { A: '1', B: 'true' },
    });
    expect(operatorFile().safeParse({ headers: { 'X-Key': TOKEN } }).error.message).toContain('of one provider');
    expect(repositoryFile().safeParse({ headers: {} }).success).toBe(false);
  });

  test.each([[`Bearer ${TOKEN}`], [`Bearer $\{PLAIN}`]])(
    "the file's %s is masked wherever it turns up",
    async (value) => {
      const trace = scratchFolder();
      const model = await startScriptedModel({
        find: finds(offByOne({ body: `It prints ${TOKEN}.` })),
        verify: () => new Response(`Unknown ${TOKEN}`, { status: 403 }),
      });
      onTestFinished(() => model.close());
      const report = await review({
        cwd: cartRepository({}, { 'a.js': `print('${TOKEN}');\n` }).path,
        env: cleanEnvironment({ ...model.env, PLAIN: TOKEN }),
        headers: { compatible: { 'X-Gateway': value } },
        trace,
      });
      expect(report.reason).toContain('Unknown [masked-secret-');
      const traced = readdirSync(trace).map((name) => readFileSync(join(trace, name), 'utf8'));
      expect(JSON.stringify([report, model.calls, traced])).not.toContain(TOKEN);
    },
  );

  test("the file's may name a variable", async () => {
    const settings = { headers: { compatible: { 'X-Gateway': `Bearer $\{PLAIN}` } } };
    const { ask, server } = await openChat(() => completion(), settings, { env: { PLAIN: TOKEN } });
    await ask();
    expect(server.posts()[0].headers['x-gateway']).toBe(`Bearer ${TOKEN}`);
  });

  test("a variable's are known to every masker, but a team's name and a version are left readable", () => {
    const lines = [`X-Route: ${TOKEN}`, 'Cookie: a=1; sid=abc123def', 'X-Api-Key: open-sesame-please'];
    const harmless = ['X-Team: payments-core', 'anthropic-version: 2023-06-01'];
    const { mask } = createMasker({ OPENAI_CUSTOM_HEADERS: [...lines, ...harmless].join('\n') });
    expect(mask(`${TOKEN} abc123def open-sesame-please payments-core 2023-06-01`)).toBe(
      '[masked-secret-1] [masked-secret-2] [masked-secret-3] payments-core 2023-06-01',
    );
  });

  test('an answer is not reused under other headers, which may choose another model', async () => {
    const server = await serve(({ method }) => (method === 'POST' ? completion() : refuse(404, 'No route')));
    const settings = { model: ['compatible:a'], baseUrl: server.url, cacheDir: scratchFolder() };
    for (const route of ['one', 'two', 'one']) {
      const env = { SECONDLOOK_CUSTOM_HEADERS: `X-Route: ${route}` };
      await (await open(settings, { cacheAnswers: true, env })).ask();
    }
    expect(server.posts().map(({ headers }) => headers['x-route'])).toEqual(['one', 'two']);
  });
});

describe('credentials', () => {
  const credentials = ({ authorization, 'x-api-key': key }) => [authorization, key];

  test.each([
    [anthropic, { ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: TOKEN }, [`Bearer ${TOKEN}`, undefined]],
    [anthropic, { ANTHROPIC_AUTH_TOKEN: TOKEN }, [`Bearer ${TOKEN}`, KEY]],
    [anthropic, { ANTHROPIC_API_KEY: '', ANTHROPIC_CUSTOM_HEADERS: 'X-Key: 1' }, [undefined, undefined]],
    [openai, { OPENAI_API_KEY: '', OPENAI_CUSTOM_HEADERS: 'X-Key: 1' }, [undefined, undefined]],
  ])('a gateway is sent what is set, and no more: %#', async (provider, env, sent) => {
    expect(credentials(await headersSent(provider, env))).toEqual(sent);
  });

  test("OpenAI is told the organisation and the project, and another server isn't", async () => {
    const env = { OPENAI_ORG_ID: 'org-1', OPENAI_PROJECT_ID: 'proj_1' };
    expect(await headersSent(openai, env)).toMatchObject({
      'openai-organization': 'org-1',
      'openai-project': 'proj_1',
    });
    expect(await headersSent(compatible, env)).not.toHaveProperty('openai-project');
  });

  test('a refusal names the variables that were used', async () => {
    const provider = withEnv(anthropic, { ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: TOKEN });
    const { ask } = await openProvider(provider, {}, () => refuse(401, 'No'));
    await expect(ask()).rejects.toThrow('Check ANTHROPIC_AUTH_TOKEN, and that ANTHROPIC_CUSTOM_HEADERS has');
  });
});

describe('Claude', () => {
  const named = (id: string, served = id, settings = {}) =>
    openProvider({ ...anthropic, model: `anthropic:${id}` }, settings, claudeBehind(served));

  test("under a gateway's own name is not forced to call a tool", async () => {
    const { ask, gateway } = await named('team-default', 'claude-sonnet-5-5');
    expect([(await ask()).value.reply, gateway.usage().calls]).toEqual(['fine', 1]);
  });

  test.each(['team-default', 'claude-sonnet-5-5'])(
    'as %s reads the schema if a gateway refuses the format',
    async (id) => {
      const { ask, server } = await openProvider({ ...anthropic, model: `anthropic:${id}` }, {}, (request) =>
        request.body.output_config
          ? refuse(400, 'output_config.format: Extra inputs are not permitted')
          : claudeBehind('claude-sonnet-5-5')(request),
      );
      expect((await ask()).value.reply).toBe('fine');
      expect(server.posts()[1].body.messages[0].content.at(-1).text).toContain('"required":["reply","note"]');
    },
  );

  test.each([
    ['claude-haiku-4-5', 'claude-haiku-4-5', ['disabled']],
    ['claude-sonnet-5-5', 'claude-sonnet-5-5', ['between_tools']],
    ['claude-opus-5-5', 'claude-opus-5-5', ['low']],
    ['claude-sonnet-5-6', 'claude-sonnet-5-6', ['low']],
    ['claude-fable-5-2', 'claude-fable-5-2', ['low']],
    ['team-default', 'claude-opus-5-6', ['disabled', 'low', 'low']],
  ])('%s thinks as little as %s can with the effort none', async (id, served, sent) => {
    const { ask, server } = await named(id, served, { reasoningEffort: 'none' });
    await ask();
    if (sent.length > 1) await ask();
    expect(server.posts().map(({ body }) => body.thinking?.type ?? body.output_config.effort)).toEqual(sent);
  });

  test.each([
    ['claude-haiku-4-5', { reasoningEffort: 'high' }, 'refuses --reasoning-effort. Change it or leave it out'],
    ['claude-opus-5-5', { temperature: 0.2 }, 'refuses --temperature'],
  ])('a setting that %s refuses is named, and not tried again', async (served, settings, words) => {
    const { ask, server } = await named('team-default', served, settings);
    for (const _ of [1, 2]) await expect(ask()).rejects.toThrow(words);
    expect(server.posts()).toHaveLength(1);
  });
});

test.each([
  'Reasoning is mandatory for this endpoint and cannot be disabled.',
  "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
])('a server that says "%s" gets the effort low', async (words) => {
  const respond = (body) => (body.reasoning_effort === 'low' ? completion() : refuse(400, words));
  expect((await (await openChat(respond, { reasoningEffort: 'none' })).ask()).value.reply).toBe('fine');
});

describe('a limit that counts the output allowance in advance', () => {
  const openRouter = (message: string, metadata = {}, headers = {}) =>
    Response.json({ error: { code: 402, message, metadata } }, { status: 402, headers });

  test("OpenRouter's 402 for calls in flight is waited out", async () => {
    const metadata = { reason: 'in_flight_budget_exhausted', limit_source: 'openrouter_in_flight_budget' };
    const { ask } = await openChat((_, count) =>
      count === 1 ? openRouter('Retry later', metadata, { 'retry-after': '0' }) : completion(),
    );
    expect((await ask()).value.reply).toBe('fine');
  });

  test.each([
    (wanted) => openRouter(`You requested up to ${wanted} tokens, but can only afford 9000.`),
    () => openRouter('Too costly', { reason: 'weight_exceeds_budget', limit_source: 'openrouter_credits' }),
    (wanted) =>
      refuse(429, `Request too large for a on tokens per min (TPM): Limit 10000, Requested ${wanted + 1000}.`),
  ])('is got under with less output: %#', async (refusal) => {
    const { ask, server } = await openChat(({ max_tokens }) =>
      max_tokens > 9000 ? refusal(max_tokens) : completion(),
    );
    await ask();
    await ask();
    expect(server.posts().map(({ body }) => body.max_tokens <= 9000)).toEqual([false, true, true]);
  });

  test('that leaves no room for an answer ends the asking', async () => {
    const { ask, server } = await openChat(() =>
      openRouter('You requested up to 16000 tokens, but can only afford 12.'),
    );
    for (const _ of [1, 2]) await expect(ask()).rejects.toThrow('Add credit');
    expect(server.posts()).toHaveLength(1);
  });
});

describe('vLLM behind a gateway that does not name its window', () => {
  test('gets an output limit that leaves room for a prompt', async () => {
    const { ask, server } = await openChat(({ max_tokens }) =>
      max_tokens > 8192
        ? refuse(400, `max_tokens=${max_tokens} cannot be greater than max_model_len=max_total_tokens=8192.`)
        : completion(),
    );
    await ask();
    expect(server.posts().map(({ body }) => body.max_tokens)).toEqual([16_000, 2048]);
  });

  test('is understood when it finds the prompt too long inside its stream', async () => {
    const message = 'The decoder prompt (length 9254) is longer than the maximum model length of 8192.';
    const event = JSON.stringify({ error: { message, type: 'BadRequestError', code: 400 } });
    const { ask } = await openChat(() => new Response(`data: ${event}\n\ndata: [DONE]\n\n`));
    await expect(ask()).rejects.toMatchObject({ failure: 'context-too-long' });
  });
});

test.each([
  [() => refuse(400, 'Invalid model name passed in model=team.'), 'Check the model id and ANTHROPIC_BASE_URL'],
  [() => new Response(null, { status: 302, headers: { location: '/sso' } }), /sign-in page. Check ANTHROPIC_API_KEY/],
  [() => completion(), 'a server of chat completions needs compatible:'],
  [() => refuse(529, 'Overloaded', { 'retry-after': '5000' }), 'Try again later, or set a --fallback-model'],
])("a gateway's refusal names the fix: %#", async (respond, words) => {
  await expect((await openProvider(anthropic, {}, respond)).ask()).rejects.toThrow(words);
});
