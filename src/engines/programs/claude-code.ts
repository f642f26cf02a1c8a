import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import { groupBy } from '../../core/collections.ts';
import { UsageError } from '../../core/errors.ts';
import type { ProcessResult } from '../../process/run-process.ts';
import type { Run } from '../../run/run.ts';
import { asBroken, CLAUDE_FINISHED_WITH_TOOL, classifyFailure, finishOf, unfinished } from '../classify-response.ts';
import {
  type Engine,
  type EngineReply,
  ModelError,
  type PromptPart,
  splitByRole,
  type TokenCounts,
} from '../engine.ts';
import { readVariable } from '../engine-config.ts';
import { endedWithoutResult, jsonLines, loginFolder, requireCli, runProgram } from './run-program.ts';

/** The CLI gets no tools, hooks, MCP servers, skills or settings: it may read nothing but our masked prompt. */
const LOCKED_DOWN = [
  ...[
    '--print',
    '--input-format',
    'stream-json',
    '--output-format',
    'stream-json',
    '--verbose',
    '--no-session-persistence',
  ],
  ...['--safe-mode', '--restricted', '--strict-mcp-config', '--disable-slash-commands'],
  ...['--permission-mode', 'dontAsk', '--tools', ''],
  // It asks again by itself when an answer breaks the schema, which must not go on unbudgeted.
  ...['--max-turns', '3'],
];
const QUIET = {
  DISABLE_TELEMETRY: '1',
  DISABLE_AUTOUPDATER: '1',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  // Otherwise `@path` in the code under review attaches that file.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
  CLAUDE_CODE_MAX_RETRIES: '2',
};
/** The package's install script fetches the program, and npm 12 runs none unless told to. */
const NPM_ARGUMENTS = '@anthropic-ai/claude-code --allow-scripts=@anthropic-ai/claude-code';
const ADVICE = {
  key: 'Check ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN or CLAUDE_CODE_OAUTH_TOKEN, or log in again with "claude".',
  address: 'Check the model id.',
};

const BROKEN_STREAM = /empty or malformed response|mid-(response|stream)|stream ended/i;

const count = z.number().catch(0);
const Result = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().nullish(),
  structured_output: z.unknown().optional(),
  stop_reason: z.string().nullish(),
  api_error_status: z.number().nullish(),
  total_cost_usd: count,
  usage: z
    .object({
      input_tokens: count,
      output_tokens: count,
      cache_read_input_tokens: count,
      cache_creation_input_tokens: count,
    })
    .nullish(),
});
const Block = z.object({
  type: z.string(),
  text: z.string().optional(),
  input: z.unknown().optional(),
  is_error: z.boolean().optional(),
});
/** The CLI prints each block of a message as an event of its own. */
const Message = z.object({
  type: z.enum(['assistant', 'user']),
  message: z.object({ id: z.string().optional(), content: z.array(Block) }),
});

export async function createEngine(id: string, settings: Settings, run: Run): Promise<Engine> {
  const program = await requireCli('claude', NPM_ARGUMENTS, run);
  const login = loginVariables(settings, run);
  const baseUrl = readVariable(run.env, 'ANTHROPIC_BASE_URL')?.replace(/\/v1\/?$/, '');
  const workspace = readVariable(run.env, 'ANTHROPIC_WORKSPACE_ID');
  const effort = settings.reasoningEffort;
  const choices = [
    ...(id ? [`--model=${id}`] : []),
    ...(effort ? [`--effort=${effort === 'none' ? 'low' : effort}`] : []),
    // `--bare` also skips the login, so it goes only with a key.
    ...(login.ANTHROPIC_API_KEY ? ['--bare'] : []),
  ];

  return {
    async generate({ parts, schema, maxOutputTokens, headers, signal }): Promise<EngineReply> {
      const lines = Object.entries({ ...(workspace && { 'anthropic-workspace-id': workspace }), ...headers }).map(
        ([name, value]) => `${name}: ${value}`,
      );
      const { system } = splitByRole(parts);
      const result = await runProgram(program, settings, run, signal, async (folder) => ({
        args: [
          ...LOCKED_DOWN,
          ...choices,
          ...['--json-schema', JSON.stringify(schema)],
          ...['--system-prompt-file', await folder.write('system.md', system || '.')],
        ],
        input: userMessage(parts),
        completionMarker: '"type":"result"',
        env: {
          ...QUIET,
          CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(maxOutputTokens),
          HOME: await folder.makeFolder('home'),
          ...(baseUrl && { ANTHROPIC_BASE_URL: baseUrl }),
          ...(lines.length > 0 && { ANTHROPIC_CUSTOM_HEADERS: lines.join('\n') }),
          ...login,
        },
      }));
      return toReply(result);
    },
  };
}

/** Each part is a block of its own, because Anthropic finds an earlier round in its cache only at a block's end. */
function userMessage(parts: readonly PromptPart[]): string {
  const content = parts.flatMap(({ role, text }) => (role === 'user' && text.trim() ? { type: 'text', text } : []));
  return `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`;
}

/** The CLI gets one credential and nothing else, chosen in the order of its own preference. */
function loginVariables(settings: Settings, run: Run): Record<string, string> {
  // The operator has set it up for Bedrock, Vertex or Foundry.
  if (settings.passEnv.some((name) => name.startsWith('CLAUDE_CODE_USE_'))) return {};
  for (const name of ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY', 'CLAUDE_CODE_OAUTH_TOKEN']) {
    const value = readVariable(run.env, name);
    if (value) return { [name]: value };
  }
  const folder = loginFolder(run, 'CLAUDE_CONFIG_DIR', '.claude');
  const { HOME, CLAUDE_CONFIG_DIR } = run.env;
  // On macOS the login is in the keychain, which is found through the real home and named after this variable.
  if (process.platform === 'darwin' && HOME) return { HOME, ...(CLAUDE_CONFIG_DIR && { CLAUDE_CONFIG_DIR }) };
  if (existsSync(join(folder, '.credentials.json'))) return { CLAUDE_CONFIG_DIR: folder };
  throw new UsageError(
    'Claude Code is not logged in. Run "claude" and log in, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN.',
  );
}

function toReply(output: ProcessResult): EngineReply {
  const result = jsonLines(output, Result).at(-1);
  if (!result) throw endedWithoutResult(output);
  const tokens = tokenCounts(result);
  const said = result.result ?? '';
  if (result.stop_reason === 'refusal') return { text: said, finish: 'refused', tokens };
  if (result.stop_reason === 'max_tokens' || (result.is_error && /output token maximum/.test(said))) {
    return { text: said, finish: 'cut-off', tokens };
  }
  // `subtype` says "success" even for a refused key; its other values mean that the model never met the schema.
  if (result.is_error && result.subtype === 'success') {
    const status = result.api_error_status ?? (/\/login/.test(said) ? 401 : null);
    const error = classifyFailure(`failed: ${said}`, {
      status,
      body: said,
      retryAfter: 'never',
      advice: ADVICE,
      tokens,
    });
    throw status === null && BROKEN_STREAM.test(said) ? asBroken(error) : error;
  }
  if (result.is_error) throw new ModelError('invalid-answer', `gave no valid answer (${result.subtype}).`, { tokens });
  const finish =
    result.stop_reason === undefined ? 'complete' : finishOf(result.stop_reason, CLAUDE_FINISHED_WITH_TOOL, tokens);
  if (finish !== 'complete' || result.structured_output == null) return { text: said, finish, tokens };

  // `structured_output` is the last call that met the schema, even when a broken one or more text came after it.
  const events = jsonLines(output, Message);
  const blocks = events.flatMap(({ message }) => message.content);
  if (blocks.findLast(({ type }) => type === 'tool_result')?.is_error) {
    throw unfinished('its last version broke the schema', tokens);
  }
  return { text: transcript(events, result.structured_output), finish, tokens };
}

/** Joins all that the model wrote, calls as JSON, with a rule between messages: each may correct the last. */
function transcript(events: ReadonlyArray<z.infer<typeof Message>>, output: unknown): string {
  const own = events.flatMap(({ type, message }) => (type === 'assistant' ? message : []));
  const lastCall = own.flatMap(({ content }) => content).findLast(({ type }) => type === 'tool_use');
  if (!lastCall) return JSON.stringify(output);
  const textOf = (block: z.infer<typeof Block>): string =>
    block.type === 'tool_use' ? JSON.stringify(block === lastCall ? output : block.input) : (block.text ?? '');
  const messages = groupBy(own, ({ id }) => id).map((parts) => parts.flatMap(({ content }) => content));
  return messages.map((blocks) => blocks.map(textOf).join('')).join('\n---\n');
}

function tokenCounts({ usage, total_cost_usd: costUsd }: z.infer<typeof Result>): TokenCounts | null {
  if (!usage) return null;
  const { cache_read_input_tokens: cacheRead, cache_creation_input_tokens: cacheWrite } = usage;
  const input = usage.input_tokens + cacheRead + cacheWrite;
  return input > 0
    ? { input, output: usage.output_tokens, cacheRead, cacheWrite, costUsd: costUsd || undefined }
    : null;
}
