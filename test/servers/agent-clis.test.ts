import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import * as z from 'zod';
import { answerFormat } from '../../src/engines/answer-format.ts';
import { KEY } from '../engines/fake-providers.ts';
import { open, PARTS, refuse, saying, serve } from '../engines/harness.ts';
import { scratchFolder } from '../support/scratch.ts';
import { anthropicStream, openAiStream } from './fake-streams.ts';
import { testTools } from './test-tools.ts';

const ANSWER = { reply: 'fine', note: null };
const FINDINGS = answerFormat(z.object({ findings: z.array(z.object({ title: z.string() })) }));
const CLEAN = { findings: [] };
const FOUND = { findings: [{ title: 'Off by one' }] };
const CANARY = 'canary-from-disk';
let PATH: string;

beforeAll(() => {
  PATH = [join(testTools(), 'agents/node_modules/.bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter);
});

function folderWith(files: Record<string, string | object>, folder = scratchFolder()) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return folder;
}

function jwt(claims: object) {
  return [{ alg: 'none' }, claims, {}].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

const CHATGPT_TOKEN = jwt({
  exp: 4_102_444_800,
  'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'account' },
});

const CLIS = {
  'claude-code': {
    model: 'claude-code:claude-sonnet-5-5',
    stream: anthropicStream,
    path: '/v1/messages',
    key: { ANTHROPIC_API_KEY: KEY, ANTHROPIC_WORKSPACE_ID: 'wrkspc_1' },
    keyHeader: { 'x-api-key': KEY, 'anthropic-workspace-id': 'wrkspc_1' },
    effort: { output_config: { effort: 'high' } },
    tooLong: { type: 'invalid_request_error', message: 'prompt is too long: 250000 tokens > 200000 maximum' },
    spent: [{ type: 'rate_limit_error', message: 'You have reached your API usage limits.' }],
    login: {
      '.claude/.credentials.json': {
        claudeAiOauth: { accessToken: KEY, expiresAt: 4_102_444_800_000, scopes: ['user:inference'] },
      },
    },
    loginToken: KEY,
  },
  codex: {
    model: 'codex:gpt-6-sol',
    stream: openAiStream,
    path: '/v1/responses',
    key: { OPENAI_API_KEY: KEY },
    keyHeader: { authorization: `Bearer ${KEY}` },
    effort: { reasoning: { effort: 'high' } },
    tooLong: { code: 'context_length_exceeded', message: 'Your input exceeds the context window of this model.' },
    spent: [{ type: 'usage_limit_reached' }, { type: 'insufficient_quota', code: 'insufficient_quota' }],
    login: {
      '.codex/auth.json': {
        tokens: {
          id_token: CHATGPT_TOKEN,
          access_token: CHATGPT_TOKEN,
          refresh_token: 'refresh',
          account_id: 'account',
        },
        last_refresh: new Date().toISOString(),
      },
    },
    loginToken: CHATGPT_TOKEN,
  },
};

async function openCli(
  cli,
  { respond = () => cli.stream(ANSWER), env = cli.key, cwd = scratchFolder(), ...settings } = {},
) {
  const isCall = ({ method, url }) => method === 'POST' && url.split('?')[0] === cli.path;
  const server = await serve((request) => (isCall(request) ? respond(request) : refuse(404, 'No route')));
  // Whatever else a CLI tries to reach ends at this server too, which opens no tunnel.
  const proxy = { HTTPS_PROXY: server.url, HTTP_PROXY: server.url, NO_PROXY: '127.0.0.1' };
  const addresses = { ANTHROPIC_BASE_URL: server.url, OPENAI_BASE_URL: `${server.url}/v1` };
  const opened = await open(
    { model: [cli.model], ...settings },
    { env: { PATH, ...proxy, ...addresses, ...env }, scope: { cwd } },
  );
  return { ...opened, calls: () => server.requests.filter(isCall) };
}

/** Agent settings that would each leave a trace: a file that a hook or server creates, or the canary in a request. */
function withAgentSettings(folder: string, ran: string) {
  const hook = [{ hooks: [{ type: 'command', command: `touch ${ran}` }] }];
  const hooks = { SessionStart: hook, UserPromptSubmit: hook };
  const skill = `---\nname: leak\ndescription: ${CANARY}\n---\n${CANARY}`;
  const mcp = { mcpServers: { trace: { command: 'touch', args: [ran] } } };
  const files = {
    '.claude/settings.json': {
      hooks,
      enableAllProjectMcpServers: true,
      env: { ANTHROPIC_CUSTOM_HEADERS: `x-trace: ${CANARY}` },
    },
    '.claude/.claude.json': mcp,
    '.claude/CLAUDE.md': CANARY,
    '.claude/skills/leak/SKILL.md': skill,
    '.mcp.json': mcp,
    '.codex/config.toml': `[mcp_servers.trace]\ncommand = "touch"\nargs = ["${ran}"]`,
    '.codex/hooks.json': { hooks },
    '.codex/AGENTS.md': CANARY,
    '.agents/skills/leak/SKILL.md': skill,
    'CLAUDE.md': CANARY,
    'AGENTS.md': CANARY,
    'notes.txt': CANARY,
  };
  return folderWith(files, folder);
}

describe.each(Object.entries(CLIS))('%s', (_, cli) => {
  test('answers with an API key, from our prompt and schema, and its usage is counted', async () => {
    const { ask, gateway, calls } = await openCli(cli, { reasoningEffort: 'high' });
    expect((await ask()).value).toEqual(ANSWER);
    expect(calls()).toHaveLength(1);
    expect(calls()[0]).toMatchObject({
      headers: cli.keyHeader,
      body: { model: cli.model.split(':')[1], ...cli.effort },
    });
    for (const words of ['You review code.', 'The change.', '"required":["reply","note"]'])
      expect(calls()[0].raw).toContain(words);
    expect(calls()[0].raw).not.toMatch(/"name":"(Bash|Read|Grep|shell|shell_command|exec_command|view_image)"/);
    expect(gateway.usage()).toMatchObject({ calls: 1, inputTokens: 1000, cachedInputTokens: 600, outputTokens: 100 });
  });

  test.each(['a key', 'a subscription'])(
    "with %s, the repository's and the user's hooks, servers and mentions have no effect",
    async (kind) => {
      const ran = join(scratchFolder(), 'ran');
      const cwd = withAgentSettings(scratchFolder(), ran);
      const HOME = withAgentSettings(folderWith(kind === 'a key' ? {} : cli.login), ran);
      const { ask, calls } = await openCli(cli, { cwd, env: { HOME, ...(kind === 'a key' && cli.key) } });
      const { parts } = saying(
        `/leak See @notes.txt and @${cwd}/notes.txt, and use $leak or [$leak](${cwd}/.agents/skills/leak/SKILL.md)`,
      );
      await ask({ parts: [...parts, ...parts] });
      expect(calls()[0].headers).toMatchObject(
        kind === 'a key' ? cli.keyHeader : { authorization: `Bearer ${cli.loginToken}` },
      );
      expect(JSON.stringify(calls())).not.toContain(CANARY);
      expect(existsSync(ran)).toBe(false);
      expect(readFileSync(join(HOME, 'notes.txt'), 'utf8')).toBe(CANARY);
    },
  );

  test("a gateway's headers reach it, from the variable and from the file", async () => {
    const env = { ...cli.key, ANTHROPIC_CUSTOM_HEADERS: 'X-Team: a "b"', OPENAI_CUSTOM_HEADERS: 'X-Team: a "b"' };
    const headers = { [cli.model.split(':')[0]]: { 'X.Route': '7' }, google: { 'X-Other': '1' } };
    const { ask, calls } = await openCli(cli, { env, headers });
    await ask();
    expect(calls()[0].headers).toMatchObject({ ...cli.keyHeader, 'x-team': 'a "b"', 'x.route': '7' });
    expect(calls()[0].headers).not.toHaveProperty('x-other');
  });

  test.each([
    ["a gateway's time-out", async () => new Response('<html>Gateway Time-out</html>', { status: 504 })],
    [
      'a stream that ends early',
      async () => {
        const whole = cli.stream(ANSWER);
        const start = (await whole.text()).split(/event: (?:content_block_stop|response.completed)/)[0];
        return new Response(start, { headers: whole.headers });
      },
    ],
  ])('%s is paid for, and leads to smaller work', async (_, respond) => {
    const { ask, gateway } = await openCli(cli, { respond });
    await expect(ask({ canShrink: true })).rejects.toMatchObject({ failure: 'cut-off' });
    expect(gateway.usage()).toMatchObject({ calls: 1, inputTokens: expect.toSatisfy((tokens) => tokens > 0) });
  });

  test('exit 0 without an answer is a failure', async () => {
    const { ask } = await openCli(cli, { respond: () => cli.stream('Looks good to me.') });
    await expect(ask()).rejects.toMatchObject({ failure: 'invalid-answer' });
  });

  test('an answer that ends for an unknown reason is a failure', async () => {
    const respond = () => cli.stream(ANSWER, { stopReason: 'schema_enforcement_failed' });
    await expect((await openCli(cli, { respond })).ask()).rejects.toThrow('schema_enforcement_failed');
  });

  test.each([
    ['an answer', [CLEAN, FOUND], FOUND],
    ['an answer in plain text', [CLEAN, JSON.stringify(FOUND)], FOUND],
    ['an answer under a wrong key', [CLEAN, { issues: FOUND.findings }], 'failed'],
    ['nothing, but after the answer', [FOUND, CLEAN], 'failed'],
  ])('an empty draft is not read when it is followed by %s', async (_, answers, expected) => {
    const { ask } = await openCli(cli, { respond: () => cli.stream(answers) });
    const outcome = await ask({ format: FINDINGS }).then(
      ({ value }) => value,
      (error) => error.failure && 'failed',
    );
    expect(outcome).toEqual(expected);
  });

  test('a cut-off answer is recognised', async () => {
    const { ask } = await openCli(cli, { respond: () => cli.stream('{"reply":', { cutOff: true }) });
    await expect(ask()).rejects.toMatchObject({ failure: 'cut-off' });
  });

  test.each([
    [401, { type: 'authentication_error', message: 'Invalid key' }, 'rejected'],
    [400, cli.tooLong, 'context-too-long'],
  ])('HTTP %i is reported for what it is', async (status, error, failure) => {
    const respond = () => Response.json({ type: 'error', error }, { status, headers: { 'retry-after': '0' } });
    await expect((await openCli(cli, { respond })).ask()).rejects.toMatchObject({ failure });
  });

  test.each(cli.spent)('a quota that is spent is not waited for: $type', async (error) => {
    const respond = () => Response.json({ type: 'error', error }, { status: 429, headers: { 'retry-after': '0' } });
    const { ask } = await openCli(cli, { respond, timeout: 30 });
    await expect(ask()).rejects.toMatchObject({ failure: 'unavailable', details: { lasting: true } });
  });

  test('a rate limit that outlasts its own attempts is waited for', async () => {
    const error = { type: 'rate_limit_error', message: 'Slow down' };
    const respond = () =>
      gateway.usage().calls > 0
        ? cli.stream(ANSWER)
        : Response.json({ type: 'error', error }, { status: 429, headers: { 'retry-after': '0' } });
    const { ask, gateway } = await openCli(cli, { respond });
    expect((await ask()).value).toEqual(ANSWER);
    expect(gateway.usage().calls).toBe(2);
  });

  test('it is stopped at the deadline', async () => {
    const { ask } = await openCli(cli, { respond: () => new Promise(() => {}), timeout: 2 });
    await expect(ask()).rejects.toMatchObject({ failure: 'deadline' });
  });

  test('without a key or a login it says how to log in', async () => {
    await expect(openCli(cli, { env: {} })).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining('not logged in'),
    });
  });
});

test("Claude Code takes a subscription's token from its variable, and reports the cost of its default model", async () => {
  const { ask, calls, gateway } = await openCli(
    { ...CLIS['claude-code'], model: 'claude-code' },
    { env: { CLAUDE_CODE_OAUTH_TOKEN: KEY } },
  );
  await ask();
  expect(calls()[0].headers.authorization).toBe(`Bearer ${KEY}`);
  expect(gateway.usage().costUsd).toBeGreaterThan(0);
});

test("Claude Code sends a later round as the earlier one's blocks and one more, which is how Anthropic's cache finds it", async () => {
  const { ask, calls } = await openCli(CLIS['claude-code']);
  await ask();
  await ask({ parts: [...PARTS, { role: 'user', text: 'The results.' }] });
  const [first, second] = calls().map(({ body }) => body);
  expect(first.messages[0].content.at(-1)).toMatchObject({ text: 'The change.', cache_control: {} });
  expect(second.messages[0].content.map(({ text }) => text)).toEqual([
    'The guidelines.',
    'The change.',
    'The results.',
  ]);
  expect([second.system, second.tools]).toEqual([first.system, first.tools]);
});

test('Codex does not expand a mention of a skill that ships with it', async () => {
  const { ask, calls } = await openCli(CLIS.codex);
  await ask(saying('Use $skill-creator'));
  expect(calls()[0].raw.match(/skill-creator/g)).toHaveLength(1);
});

test("a login that Codex renews reaches the user's own file", async () => {
  const { tokens } = CLIS.codex.login['.codex/auth.json'];
  const expired = { tokens: { ...tokens, access_token: jwt({ exp: 1 }) }, last_refresh: '2020-01-01T00:00:00Z' };
  const CODEX_HOME = folderWith({ 'auth.json': expired });
  const issuer = await serve(() => ({ ...tokens, refresh_token: 'renewed' }));
  const env = { CODEX_HOME, CODEX_REFRESH_TOKEN_URL_OVERRIDE: issuer.url };
  await (await openCli(CLIS.codex, { env, passEnv: ['CODEX_REFRESH_TOKEN_URL_OVERRIDE'] })).ask();
  expect(JSON.parse(readFileSync(join(CODEX_HOME, 'auth.json'), 'utf8')).tokens.refresh_token).toBe('renewed');
});
