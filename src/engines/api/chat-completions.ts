import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import type { Fetch } from '../../http/network.ts';
import { CLAUDE_FINISHED, isKnownFault } from '../classify-response.ts';
import { type Engine, type EngineReply, ModelError } from '../engine.ts';
import { sdkEngine, sendAgain } from './sdk-engine.ts';

/** The stop reasons of a whole answer: OpenAI's, Together's, TGI's and those that gateways pass on. Some give none. */
const FINISHED = ['stop', 'eos', 'eos_token', 'complete', 'completed', ...CLAUDE_FINISHED, null];

const Choices = z.object({
  choices: z.array(
    z.object({
      message: z.object({ refusal: z.string().nullish().catch(null) }),
      // OpenRouter adds these two.
      error: z.unknown().optional(),
      native_finish_reason: z.string().nullish().catch(null),
    }),
  ),
});

/** Servers that speak this protocol differ in two ways, which they tell us only by refusing. */
interface Dialect {
  readonly tokenParameter: 'max_tokens' | 'max_completion_tokens';
  readonly format: 'json_schema' | 'json_object' | 'text';
}

export interface ChatServer {
  readonly baseURL: string;
  readonly headers: Record<string, string>;
  readonly queryParams?: Record<string, string>;
  readonly fetch: Fetch;
  readonly tokenParameter: Dialect['tokenParameter'];
}

export function chatCompletionsEngine(id: string, server: ChatServer, settings: Settings): Engine {
  let dialect: Dialect = { tokenParameter: server.tokenParameter, format: 'json_schema' };
  const provider = createOpenAICompatible({
    ...server,
    name: 'chat',
    supportsStructuredOutputs: true,
    transformRequestBody: (body) => inDialect(body, dialect),
  });
  const providerOptions = { chat: { reasoningEffort: settings.reasoningEffort ?? undefined } };
  const engine = sdkEngine(provider.chatModel(id), settings, {
    finished: FINISHED,
    stopReason,
    providerOptions,
    lowEffortOptions: { chat: { reasoningEffort: 'low' } },
  });

  return {
    needsSchemaInPrompt: () => dialect.format !== 'json_schema',
    async generate(request): Promise<EngineReply> {
      const used = dialect;
      try {
        return await engine.generate(request);
      } catch (error) {
        if (!(error instanceof ModelError) || error.failure === 'context-too-long') throw error;
        const next = nextDialect(used, error.message, server);
        if (!next || error.details.retry === 0) throw error;
        if (dialect === used) dialect = next;
        throw sendAgain(error);
      }
    },
  };
}

/** Finds a fault that the response reports apart from its `finish_reason`. */
function stopReason(body: unknown): string | undefined {
  const [choice] = Choices.parse(body).choices;
  if (choice?.error) return 'error';
  if (choice?.message.refusal) return 'refusal';
  const native = choice?.native_finish_reason;
  return native && isKnownFault(native) ? native : undefined;
}

function inDialect(body: Record<string, unknown>, { tokenParameter, format }: Dialect): Record<string, unknown> {
  const { max_tokens: maxTokens, response_format: schemaFormat, ...rest } = body;
  const formats = { json_schema: schemaFormat, json_object: { type: 'json_object' }, text: undefined };
  return { ...rest, [tokenParameter]: maxTokens, response_format: formats[format] };
}

function nextDialect(used: Dialect, refusal: string, server: ChatServer): Dialect | null {
  if (used.tokenParameter === server.tokenParameter && refusal.includes('max_completion_tokens')) {
    return { ...used, tokenParameter: used.tokenParameter === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens' };
  }
  if (used.format !== 'text' && /response[_ ]format|json[_ ](schema|object|mode)|structured output/i.test(refusal)) {
    return { ...used, format: used.format === 'json_schema' ? 'json_object' : 'text' };
  }
  return null;
}
