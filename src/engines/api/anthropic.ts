import { createAnthropic } from '@ai-sdk/anthropic';
import type { SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { Settings } from '../../config/settings.ts';
import type { Fetch } from '../../http/network.ts';
import type { Run } from '../../run/run.ts';
import { CLAUDE_FINISHED_WITH_TOOL } from '../classify-response.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, givenValue, readVariable, requireVariable } from '../engine-config.ts';
import { customHeaders, keyAdvice } from '../headers.ts';
import { endpointFetch } from './endpoint.ts';
import { sdkEngine } from './sdk-engine.ts';

const CREDENTIALS = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];
/** These models cannot stop thinking. The client would leave the setting out for some, and so ask for the default. */
const ALWAYS_THINKS = /claude-(fable|mythos|opus-5[-.][5-9]|sonnet-5[-.][6-9]|(opus|sonnet)-[6-9])/;
/** A gateway may not know structured outputs, a cloud's policy may forbid them, and a schema may be too large. */
const SCHEMA_REFUSAL =
  /output_(config\.)?format|output_config(?!\.effort)|structured.outputs?|tool_choice|compiled grammar|[Ss]chemas? (is|contains) too/;

/** A server that speaks Anthropic's protocol. */
export interface ClaudeServer {
  readonly apiKey: string;
  readonly baseURL: string;
  readonly headers?: Record<string, string>;
  readonly fetch: Fetch;
}

export function createEngine(id: string, settings: Settings, { network, env }: Run): Engine {
  const isGateway = givenValue(env, 'ANTHROPIC_BASE_URL') !== undefined;
  const custom = customHeaders('anthropic', settings, env);
  // A gateway may hold the key itself, and know us by a header of its own.
  if (!isGateway || Object.keys(custom).length === 0) requireVariable(env, 'anthropic', ...CREDENTIALS);
  const key = readVariable(env, 'ANTHROPIC_API_KEY');
  // A gateway may want its own token beside the key, but Anthropic takes only one of them.
  const token = isGateway || !key ? readVariable(env, 'ANTHROPIC_AUTH_TOKEN') : undefined;
  const workspace = readVariable(env, 'ANTHROPIC_WORKSPACE_ID');
  const sent = [key && 'ANTHROPIC_API_KEY', token && 'ANTHROPIC_AUTH_TOKEN'];
  const server = {
    apiKey: key ?? '',
    // Anthropic's own clients take this variable without the version, and others with it.
    baseURL: baseUrlFrom(env, 'ANTHROPIC_BASE_URL', 'https://api.anthropic.com').replace(/(\/v1)?$/, '/v1'),
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(workspace && { 'anthropic-workspace-id': workspace }),
    },
    fetch: endpointFetch(network, {
      key: keyAdvice('anthropic', sent, isGateway),
      address: 'Check the model id and ANTHROPIC_BASE_URL.',
    }),
  };
  return claudeEngine(id, server, settings);
}

/** Claude in Anthropic's protocol, wherever it is served. */
export function claudeEngine(id: string, server: ClaudeServer, settings: Settings): Engine {
  // For a name that it does not know the client would force a tool, which the newest models refuse.
  const isAlias = !id.includes('claude-');
  const optionsFor = (effort: Settings['reasoningEffort']): SharedV3ProviderOptions => ({
    anthropic: {
      structuredOutputMode: isAlias ? 'outputFormat' : 'auto',
      ...(effort === 'none' ? { thinking: { type: 'disabled' } } : { effort: effort ?? undefined }),
    },
  });
  const { reasoningEffort: effort } = settings;
  // The AI SDK asks in the protocol's version of 2023, where Anthropic's own newest SDK uses that of 2026.
  const engine = sdkEngine(createAnthropic(server)(id), settings, {
    finished: CLAUDE_FINISHED_WITH_TOOL,
    providerOptions: optionsFor(effort === 'none' && ALWAYS_THINKS.test(id) ? 'low' : effort),
    lowEffortOptions: optionsFor('low'),
    schemaRefusal: SCHEMA_REFUSAL,
    cachePoint: { anthropic: { cacheControl: { type: 'ephemeral' } } },
  });
  // An alias may hide another maker's model, whose server passes over the format in silence.
  return isAlias ? { ...engine, needsSchemaInPrompt: () => true } : engine;
}
