import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { split } from 'shlex';
import { expect, test } from 'vitest';
import { KEY } from '../engines/fake-providers.ts';
import { refuse, serve } from '../engines/harness.ts';
import { LAST, openAsAuthor, SHARE } from '../scenarios/agents/reviewed.ts';
import { BINARY } from '../support/cli.ts';
import { cleanEnvironment, scratchFolder } from '../support/scratch.ts';
import { anthropicStream, eventStream, openAiStream } from './fake-streams.ts';
import { runOnLoopback } from './runners/loopback-only.ts';
import { testTools } from './test-tools.ts';

// The set-up of each agent is the manual's.
const CLAUDE_SET_UP = 'claude mcp add secondlook -- secondlook mcp';
const CODEX_SET_UP = `[mcp_servers.secondlook]
command = "secondlook"
args = ["mcp"]
env_vars = ["SECONDLOOK_MODEL", "SECONDLOOK_BASE_URL", "GITHUB_TOKEN"]
tool_timeout_sec = 960
`;

/** What the agent's model does next, given the results that it has been shown; null once it is done. */
function nextCall(results): { tool: string; input: object } | null {
  const id = results[0]?.findings.find(({ title }) => title === SHARE.title).id;
  const calls = [
    { tool: 'review', input: {} },
    { tool: 'dismiss', input: { ids: [id], reason: 'It is a rate.' } },
    { tool: 'review', input: {} },
    { tool: 'findings', input: {} },
  ];
  const call = calls[results.length];
  return call ? { ...call, tool: `mcp__secondlook__${call.tool}` } : null;
}

/** A reviewed pull request's clone, and a way to run an agent in it that reaches only the test's servers. */
async function openAgent(path: string, respond: (body) => Response) {
  const scene = await openAsAuthor();
  const { clone, github, model, project } = scene;
  clone.git('config', `secondlook.${project.address.baseUrl}.forge`, 'github');
  const agent = await serve(({ url, body }) => (url.split('?')[0] === path ? respond(body) : refuse(404, 'No route')));
  const bin = scratchFolder();
  symlinkSync(BINARY, join(bin, 'secondlook'));
  const folders = [bin, join(testTools(), 'agents/node_modules/.bin'), dirname(process.execPath), '/usr/bin', '/bin'];
  const env = cleanEnvironment({
    ...model.env,
    GITHUB_TOKEN: scene.authorEnv.GITHUB_TOKEN,
    PATH: folders.join(delimiter),
  });

  async function run(line: string, more: Record<string, string> = {}) {
    const [program, ...args] = split(line);
    const servers = [agent.url, model.url, github.server.url];
    const { code, log } = await runOnLoopback(program, args, { cwd: clone.path, env: { ...env, ...more }, servers });
    expect(code, log).toBe(0);
    return log;
  }
  const writes = () => github.server.requests.filter(({ isWrite }) => isWrite).length;
  return { url: agent.url, home: env.HOME, run, writes };
}

const EXPECTED = [
  { status: 'findings', findings: expect.arrayContaining([expect.objectContaining(LAST)]) },
  { message: 'Dismissed 1 finding.' },
  { status: 'findings', findings: [{ title: LAST.title }], usage: { modelCalls: 0 } },
  { status: 'findings', findings: [{ postedBy: expect.stringMatching(/^bot /) }, {}] },
];

test('Claude Code reviews, dismisses, reviews again and lists the findings of the pull request', async () => {
  let results = [];
  const { url, run, writes } = await openAgent('/v1/messages', ({ messages }) => {
    const [search, ...blocks] = messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result');
    // It offers a server's tools only once the model has searched for them.
    if (!search) return anthropicStream({ query: 'secondlook', max_results: 5 }, { tool: 'ToolSearch' });
    results = blocks.map(({ content }) => JSON.parse((content[0].text ?? content).split('\n')[0]));
    const call = nextCall(results);
    return call ? anthropicStream(call.input, { tool: call.tool }) : anthropicStream('All done.');
  });
  const env = { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' };
  const before = writes();
  await run(CLAUDE_SET_UP, env);
  expect(await run('claude -p "Review my work" --allowedTools mcp__secondlook', env)).toContain('All done.');
  expect(results).toMatchObject(EXPECTED);
  expect(writes()).toBe(before);
});

/** Codex's default model calls every tool from a script. */
function codexCall({ tool, input }: { tool: string; input: object }, index: number): Response {
  const script = `// @exec: {"yield_time_ms": 300000}
text((await tools.${tool}(${JSON.stringify(input)})).structuredContent);`;
  const item = { type: 'custom_tool_call', call_id: `call_${index}`, name: 'exec', input: script };
  return eventStream([
    { type: 'response.created', response: { id: `resp_${index}` } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id: `resp_${index}` } },
  ]);
}

test('Codex does the same', async () => {
  let results = [];
  const { url, home, run, writes } = await openAgent('/v1/responses', ({ input }) => {
    const outputs = input.filter(({ type }) => type === 'custom_tool_call_output');
    results = outputs.map(({ output }) => JSON.parse(output.at(-1).text));
    const call = nextCall(results);
    return call ? codexCall(call, results.length) : openAiStream('All done.');
  });
  const provider = `name = "loopback"\nbase_url = "${url}/v1"\nenv_key = "CODEX_API_KEY"\nwire_api = "responses"`;
  mkdirSync(join(home, '.codex'));
  writeFileSync(
    join(home, '.codex/config.toml'),
    `model_provider = "loopback"\n[model_providers.loopback]\n${provider}\n${CODEX_SET_UP}`,
  );
  const before = writes();
  expect(await run('codex exec --strict-config "Review my work"', { CODEX_API_KEY: KEY })).toContain('All done.');
  expect(results).toMatchObject(EXPECTED);
  expect(writes()).toBe(before);
});
