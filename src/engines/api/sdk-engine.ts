import { isDeepStrictEqual } from 'node:util';
import type {
  LanguageModelV3,
  LanguageModelV3Content,
  LanguageModelV3GenerateResult,
  LanguageModelV3Prompt,
  LanguageModelV3TextPart,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import { finishOf, unfinished } from '../classify-response.ts';
import {
  type Engine,
  type EngineReply,
  MIN_LOWERED_OUTPUT_TOKENS,
  ModelError,
  type PromptPart,
  splitByRole,
} from '../engine.ts';

/** Anthropic and Bedrock refuse a request with more cache points. */
const MAX_CACHE_POINTS = 4;
/** The words in which providers name the largest answer that a model can give. */
const OUTPUT_LIMIT =
  /(?:at most|max_tokens: \d+ >|model limit of|range of max_tokens is \[1,|or equal to|\(inclusive\) to) `?(\d{3,})( \(exclusive)?/;

/** vLLM's words for an output limit above the whole window, which a gateway has kept us from asking for. */
const OVER_WINDOW = /cannot be greater than max_model_len=(?:max_total_tokens=)?(\d+)/;
const OUTPUT_SHARE_OF_WINDOW = 0.25;
/** OpenAI's and Groq's words for a request that is larger than a whole minute's quota. */
const OVER_QUOTA = /request too large.*Limit (\d+), Requested (\d+)/is;
/** OpenRouter's words for a request whose worst case costs more than the credit. */
const AFFORDABLE = /can only afford (\d+)/;
const OVER_BUDGET_IN_FLIGHT = /weight_exceeds_budget/;
const ROOM_SHARE = 0.8;
const EFFORT_REFUSAL =
  /thinking[._ ]?(type|level|budget|config)|\beffort\b|reasoning[._]?effort|reasoning is mandatory/i;

const OTHER_PROTOCOL =
  "answered in another protocol than this provider's. Check the address; a server of chat completions needs compatible:.";

const StopDetails = z.object({ category: z.string() });

export interface SdkOptions {
  /** The provider's stop reasons for a whole answer, as `finishOf` takes them. */
  readonly finished: ReadonlyArray<string | null>;
  /** Reads the stop reason from the response's body, where the client overlooks a part of it. */
  readonly stopReason?: (body: unknown) => string | undefined;
  readonly providerOptions?: SharedV3ProviderOptions;
  /** Replaces them when a model refuses the effort `none`. */
  readonly lowEffortOptions?: SharedV3ProviderOptions;
  /** Marks the end of a shared prefix, for providers that cache only when told to. */
  readonly cachePoint?: SharedV3ProviderOptions;
  /** Matches the refusal of a model that cannot be held to a schema, and must read it in the prompt. */
  readonly schemaRefusal?: RegExp;
}

/** Tells the gateway to send the request again at once, because the engine has learnt what this server wants. */
export function sendAgain(refusal: ModelError): ModelError {
  return new ModelError('rejected', refusal.message, { retry: 0 });
}

/** Calls a provider's model directly: the SDK's own retries, tool loop and logging would bypass the gateway. */
export function sdkEngine(model: Pick<LanguageModelV3, 'doGenerate'>, settings: Settings, options: SdkOptions): Engine {
  let outputLimit = Number.POSITIVE_INFINITY;
  let takesSchema = true;
  let { providerOptions } = options;
  return {
    needsSchemaInPrompt: () => !takesSchema,
    async generate(request): Promise<EngineReply> {
      const maxOutputTokens = Math.min(request.maxOutputTokens, outputLimit);
      const sendsSchema = takesSchema;
      const sentOptions = providerOptions;
      try {
        const result = await model.doGenerate({
          prompt: options.cachePoint ? markedPrompt(request.parts, options.cachePoint) : plainPrompt(request.parts),
          responseFormat: sendsSchema ? { type: 'json', name: 'answer', schema: request.schema } : undefined,
          maxOutputTokens,
          temperature: settings.temperature ?? undefined,
          providerOptions: sentOptions,
          headers: request.headers,
          abortSignal: request.signal,
        });
        return toReply(result, options, maxOutputTokens);
      } catch (error) {
        if (!(error instanceof ModelError))
          throw isUnreadable(error) ? new ModelError('unavailable', OTHER_PROTOCOL) : error;
        const fitting = outputThatFits(error, maxOutputTokens);
        if (fitting < maxOutputTokens) {
          outputLimit = Math.min(outputLimit, fitting);
          throw sendAgain(error);
        }
        if (error.failure !== 'rejected') throw error;
        const refusesEffort = settings.reasoningEffort !== null && EFFORT_REFUSAL.test(error.message);
        const { lowEffortOptions = sentOptions } = options;
        if (refusesEffort && settings.reasoningEffort === 'none' && !isDeepStrictEqual(sentOptions, lowEffortOptions)) {
          providerOptions = lowEffortOptions;
          throw sendAgain(error);
        }
        if (refusesEffort) throw wrongSetting(error, '--reasoning-effort');
        if (sendsSchema && options.schemaRefusal?.test(error.message)) {
          takesSchema = false;
          throw sendAgain(error);
        }
        const refusesTemperature = settings.temperature !== null && /\btemperature\b/i.test(error.message);
        throw refusesTemperature ? wrongSetting(error, '--temperature') : error;
      }
    },
  };
}

/** The output limit under which a refused request would pass, where the refusal tells; else the one that was sent. */
function outputThatFits({ failure, message }: ModelError, sent: number): number {
  const [, limit, exclusive] = OUTPUT_LIMIT.exec(message) ?? [];
  if (failure === 'rejected' && limit && /token/i.test(message)) return Number(limit) - (exclusive ? 1 : 0);
  const window = Number(OVER_WINDOW.exec(message)?.[1]);
  if (window > 0) return Math.floor(window * OUTPUT_SHARE_OF_WINDOW);
  // These limits count the whole output allowance in advance, and change from one request to the next.
  const [, quota, requested] = OVER_QUOTA.exec(message) ?? [];
  const room = quota ? sent - (Number(requested) - Number(quota)) : Number(AFFORDABLE.exec(message)?.[1]);
  const fitting = Number.isNaN(room) && OVER_BUDGET_IN_FLIGHT.test(message) ? sent / 2 : room * ROOM_SHARE;
  return fitting >= MIN_LOWERED_OUTPUT_TOKENS ? Math.floor(fitting) : sent;
}

function isUnreadable(error: unknown): boolean {
  return error instanceof Error && error.message === 'Invalid JSON response';
}

function wrongSetting(refusal: ModelError, flag: string): ModelError {
  return new ModelError('rejected', `refuses ${flag}. Change it or leave it out. It ${refusal.message}`, {
    lasting: true,
  });
}

/** The prompt is sent as plain strings, because the chat templates of many open models take nothing else. */
function plainPrompt(parts: readonly PromptPart[]): LanguageModelV3Prompt {
  const { system, user } = splitByRole(parts);
  const prompt: LanguageModelV3Prompt = [{ role: 'user', content: [{ type: 'text', text: user }] }];
  return system === '' ? prompt : [{ role: 'system', content: system }, ...prompt];
}

function markedPrompt(allParts: readonly PromptPart[], cachePoint: SharedV3ProviderOptions): LanguageModelV3Prompt {
  const parts = allParts.filter(({ text }) => text.trim() !== '');
  const marked = new Set(parts.filter((part) => part.endsSharedPrefix).slice(-MAX_CACHE_POINTS));
  const blocks = (role: PromptPart['role']): LanguageModelV3TextPart[] =>
    parts
      .filter((part) => part.role === role)
      .map((part) => ({ type: 'text', text: part.text, providerOptions: marked.has(part) ? cachePoint : undefined }));
  return [
    ...blocks('system').map(({ text, providerOptions }) => ({
      role: 'system' as const,
      content: text,
      providerOptions,
    })),
    { role: 'user', content: blocks('user') },
  ];
}

function toReply(result: LanguageModelV3GenerateResult, options: SdkOptions, maxOutputTokens: number): EngineReply {
  const { content, finishReason, usage, providerMetadata, response } = result;
  const { total: input, cacheRead, cacheWrite } = usage.inputTokens;
  const output = usage.outputTokens.total ?? 0;
  const tokens = input ? { input, output, cacheRead, cacheWrite } : null;
  const text = content.map(answerText).join('');
  const reason = options.stopReason?.(response?.body) ?? finishReason.raw;

  if (finishReason.unified === 'length' || (!reason && output >= maxOutputTokens)) {
    return { text, finish: 'cut-off', tokens };
  }
  const finish = finishReason.unified === 'content-filter' ? 'refused' : finishOf(reason, options.finished, tokens);
  if (finish === 'refused') {
    const refusal = StopDetails.safeParse(providerMetadata?.anthropic?.stopDetails).data?.category ?? reason;
    return { text, finish, refusal: options.finished.includes(refusal ?? null) ? undefined : refusal, tokens };
  }
  // The clients turn a call of the answer's own tool into text. After any other, the model expects to go on.
  const callsTool = finishReason.unified === 'tool-calls' || content.some(({ type }) => type === 'tool-call');
  if (finish === 'complete' && callsTool) throw unfinished('it called a tool that it was not given', tokens);
  return { text, finish, tokens };
}

/** OpenAI's models may talk, in the answer's format, about what they are going to do. */
function answerText(part: LanguageModelV3Content): string {
  return part.type === 'text' && part.providerMetadata?.openai?.phase !== 'commentary' ? part.text : '';
}
