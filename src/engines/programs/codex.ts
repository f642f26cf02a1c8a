import { existsSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import type { ProcessResult } from '../../process/run-process.ts';
import type { Run } from '../../run/run.ts';
import { asBroken, classifyFailure, isContextTooLong } from '../classify-response.ts';
import { type Engine, type EngineReply, ModelError, splitByRole } from '../engine.ts';
import { openAiEffort, readVariable } from '../engine-config.ts';
import { endedWithoutResult, jsonLines, loginFolder, requireCli, runProgram } from './run-program.ts';

const LOCKED_DOWN = [
  '--ephemeral',
  '--ignore-rules',
  '--skip-git-repo-check',
  '--strict-config',
  '--sandbox=read-only',
];
const FEATURES_OFF = [
  ...['shell_tool', 'multi_agent', 'hooks', 'plugins', 'apps', 'goals', 'view_image', 'image_generation'],
  ...['sleep_tool', 'shell_snapshot', 'unbounded_connection_retries', 'tool_suggest'],
];
const ADVICE = { key: 'Check CODEX_API_KEY, or run "codex login".', address: 'Check the model id.' };

/** A 400 comes as the bare body, a rate limit inside a stream as OpenAI's sentence, and a stale login as Codex's own. */
const IMPLIED_STATUSES: ReadonlyArray<readonly [RegExp, number]> = [
  [/^\{/, 400],
  [/rate limit (reached|exceeded)/i, 429],
  [/access token could not be refreshed/i, 401],
];
const BROKEN_STREAM = /^stream disconnected before completion: (?!error sending request|Incomplete response)/;

const count = z.number().catch(0);
const Message = z.object({
  type: z.literal('item.completed'),
  item: z.object({ type: z.literal('agent_message'), text: z.string() }),
});
const Completed = z.object({
  type: z.literal('turn.completed'),
  usage: z.object({
    input_tokens: count,
    cached_input_tokens: count,
    cache_write_input_tokens: count,
    output_tokens: count,
  }),
});
const Failed = z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) });

type Login = { readonly key: string } | { readonly file: string };

interface CodexChoices {
  readonly model: string | undefined;
  readonly effort: string | undefined;
  readonly baseUrl: string | undefined;
  readonly subscription: boolean;
  readonly instructionsFile: string;
  readonly headerNames: readonly string[];
}

/** Codex gives each call a cache key of its own, so a later round's hit in the prompt cache is up to the provider. */
export async function createEngine(id: string, settings: Settings, run: Run): Promise<Engine> {
  const program = await requireCli('codex', '@openai/codex', run);
  const login = findLogin(run);
  const choices = {
    model: id || undefined,
    effort: openAiEffort(id, settings) ?? undefined,
    baseUrl: readVariable(run.env, 'OPENAI_BASE_URL'),
    subscription: 'file' in login,
  };

  return {
    async generate({ parts, schema, headers = {}, signal }): Promise<EngineReply> {
      const { system, user } = splitByRole(parts);
      const result = await runProgram(program, settings, run, signal, async (folder) => {
        const home = await folder.makeFolder('codex');
        const instructionsFile = await folder.write('system.md', system || '.');
        await folder.write(
          'codex/config.toml',
          codexConfig({ ...choices, instructionsFile, headerNames: Object.keys(headers) }),
        );
        // A link, not a copy: each refresh token works once, so the next one must reach the user's own file.
        if ('file' in login) await symlink(login.file, join(home, 'auth.json'));
        const schemaFile = await folder.write('schema.json', JSON.stringify(schema));
        return {
          args: ['exec', '--json', ...LOCKED_DOWN, '--output-schema', schemaFile, '-'],
          input: user,
          completionMarker: '"type":"turn.completed"',
          env: {
            HOME: await folder.makeFolder('home'),
            CODEX_HOME: home,
            ...Object.fromEntries(Object.values(headers).map((value, index) => [headerVariable(index), value])),
            ...('key' in login && { CODEX_API_KEY: login.key }),
          },
        };
      });
      return toReply(result);
    },
  };
}

/** A login goes before the general OpenAI key, as it does in Codex itself. */
function findLogin(run: Run): Login {
  const file = join(loginFolder(run, 'CODEX_HOME', '.codex'), 'auth.json');
  const key = readVariable(run.env, 'CODEX_API_KEY', ...(existsSync(file) ? [] : ['OPENAI_API_KEY']));
  if (key) return { key };
  if (existsSync(file)) return { file };
  throw new UsageError('Codex is not logged in. Run "codex login", or set CODEX_API_KEY.');
}

/** A header's value reaches Codex in a variable, so that it is never written to disk. */
function headerVariable(index: number): string {
  return `SECONDLOOK_HEADER_${index}`;
}

/** The `config.toml` turns the shell off: Codex's read-only sandbox limits what commands write, not what they read. */
function codexConfig(choices: CodexChoices): string {
  const entries = {
    model: choices.model,
    model_reasoning_effort: choices.effort,
    model_instructions_file: choices.instructionsFile,
    model_provider: 'secondlook',
    'model_providers.secondlook.name': 'Secondlook',
    'model_providers.secondlook.base_url': choices.baseUrl,
    'model_providers.secondlook.env_key': choices.subscription ? undefined : 'CODEX_API_KEY',
    'model_providers.secondlook.requires_openai_auth': choices.subscription,
    'model_providers.secondlook.wire_api': 'responses',
    'model_providers.secondlook.request_max_retries': 1,
    'model_providers.secondlook.stream_max_retries': 1,
    ...Object.fromEntries(
      choices.headerNames.map((name, index) => [
        `model_providers.secondlook.env_http_headers."${name}"`,
        headerVariable(index),
      ]),
    ),
    approval_policy: 'never',
    web_search: 'disabled',
    project_doc_max_bytes: 0,
    check_for_update_on_startup: false,
    include_permissions_instructions: false,
    include_environment_context: false,
    'analytics.enabled': false,
    'feedback.enabled': false,
    'agents.enabled': false,
    'skills.include_instructions': false,
    'skills.bundled.enabled': false,
    ...Object.fromEntries(FEATURES_OFF.map((feature) => [`features.${feature}`, false])),
  };
  // JSON's strings, numbers and booleans are TOML's too.
  return Object.entries(entries)
    .flatMap(([key, value]) => (value === undefined ? [] : `${key} = ${JSON.stringify(value)}\n`))
    .join('');
}

/** The status appears only in the words, if at all. */
function failureOf(words: string): ModelError {
  const status =
    Number(/status:? (\d{3})/.exec(words)?.[1]) || IMPLIED_STATUSES.find(([form]) => form.test(words))?.[1];
  const response = { status: status ?? null, body: words, retryAfter: 'never', advice: ADVICE } as const;
  const error = classifyFailure(`failed: ${words}`, response);
  return !status && BROKEN_STREAM.test(words) ? asBroken(error) : error;
}

function toReply(output: ProcessResult): EngineReply {
  const failure = jsonLines(output, Failed).at(-1)?.error.message;
  if (failure?.includes('max_output_tokens')) return { text: '', finish: 'cut-off', tokens: null };
  if (failure !== undefined) throw failureOf(failure);
  const usage = jsonLines(output, Completed).at(-1)?.usage;
  if (!usage && isContextTooLong(output.stderr)) throw new ModelError('context-too-long', 'found the prompt too long.');
  if (!usage) throw endedWithoutResult(output);
  const tokens = {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: usage.cached_input_tokens,
    cacheWrite: usage.cache_write_input_tokens,
  };
  const messages = jsonLines(output, Message).map(({ item }) => item.text);
  // The answer is in the last message. The earlier ones only show whether it is the whole of it.
  const last = messages.at(-1) ?? '';
  const text = last.trimStart().startsWith('{') ? messages.join('\n') : last;
  return { text, finish: 'complete', tokens: tokens.input > 0 ? tokens : null };
}
