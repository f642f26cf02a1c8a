import type { Settings } from '../config/settings.ts';
import { ServiceError } from '../core/errors.ts';
import type { FailureCode, Reason } from '../core/reason.ts';
import { estimateTokens } from '../core/text.ts';
import { reasonText } from '../i18n/reasons.ts';
import type { Run } from '../run/run.ts';

/** An output limit is not lowered below this to get past a quota, since too many answers would be cut off. */
export const MIN_LOWERED_OUTPUT_TOKENS = 4096;

export type JsonSchema = Readonly<Record<string, unknown>>;

/** The operator's headers for one provider, by their names in lower case. */
export type CustomHeaders = Readonly<Record<string, string>>;

export interface PromptPart {
  readonly role: 'system' | 'user';
  readonly text: string;
  /** This part ends a prefix that other calls share, so a provider may cache it. */
  readonly endsSharedPrefix?: boolean;
  /** This part was the last of an earlier round, so what was sent after it then is sent after it again. */
  readonly endsRound?: boolean;
}

export interface TokenCounts {
  /** Input includes the tokens read from and written to the provider's cache. */
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
  /** The cost that the engine itself reports. */
  readonly costUsd?: number;
}

export interface EngineRequest {
  readonly task: string;
  readonly parts: readonly PromptPart[];
  readonly schema: JsonSchema;
  readonly maxOutputTokens: number;
  readonly headers?: CustomHeaders;
  readonly signal: AbortSignal;
}

export interface EngineReply {
  readonly text: string;
  readonly finish: 'complete' | 'cut-off' | 'refused';
  /** The provider's reason for a refusal. */
  readonly refusal?: string;
  /** The counts are null when the engine gives none. */
  readonly tokens: TokenCounts | null;
}

/** An engine is one way to reach a model. It makes one attempt; budgets, validation and retries are the gateway's. */
export interface Engine {
  /** Throws a `ModelError` whose message continues a sentence that begins with the model's name. */
  generate(request: EngineRequest): Promise<EngineReply>;
  /** True when the model sees the schema only if the prompt spells it out. */
  needsSchemaInPrompt?(): boolean;
  /** The window that this server really gives the model, where it can be asked. */
  contextWindow?(signal: AbortSignal): Promise<number | null>;
  close?(): Promise<void>;
}

/** `id` is what follows the colon of a model's spec. Throws a `UsageError` when a key or a program is missing. */
export type EngineFactory = (id: string, settings: Settings, run: Run) => Engine | Promise<Engine>;

/** A wrapper records or replays a model's answers. A model whose `connect` is not called needs no key. */
export type EngineWrapper = (modelName: string, connect: () => Promise<Engine>) => Promise<Engine>;

export type ModelFailure =
  | 'budget'
  | 'deadline'
  | 'context-too-long'
  /** The answer outgrew its limit, or the time that a gateway gives it: less work may get through. */
  | 'cut-off'
  | 'invalid-answer'
  /** An outage, a rate limit or a safety filter: another model may answer. */
  | 'unavailable'
  /** A wrong key, model or address: asking again will not help. */
  | 'rejected';

export interface FailureDetails {
  /** The failure is worth another attempt: after so many milliseconds, or after a wait of our choosing. */
  readonly retry?: number | 'back-off';
  /** The provider is working, and only turns calls away for now. */
  readonly isRateLimit?: boolean;
  /** The model or its safety filter declined this prompt. */
  readonly isDeclined?: boolean;
  /** The model took the question, but its answer was lost to a gateway's time limit or to a stream that broke. */
  readonly lost?: 'timed-out' | 'broken';
  /** Every other question would fail in the same way. */
  readonly lasting?: boolean;
  /** The tokens that the failed call used all the same. */
  readonly tokens?: TokenCounts | null;
  /** The message as a code. Without one, reports in other languages quote the message. */
  readonly reason?: Reason;
}

const FAILURE_CODES: Readonly<Partial<Record<ModelFailure, FailureCode>>> = {
  'context-too-long': 'context-too-long',
  'invalid-answer': 'invalid-answer',
  unavailable: 'model-unavailable',
  rejected: 'model-rejected',
};

export class ModelError extends ServiceError {
  override readonly name = 'ModelError';
  readonly failure: ModelFailure;
  readonly details: FailureDetails;

  constructor(failure: ModelFailure, message: string, details: FailureDetails = {}) {
    super(message, details.reason ?? { code: FAILURE_CODES[failure] ?? 'model-failed', detail: message });
    this.failure = failure;
    this.details = details;
  }
}

/** The error for a limit of ours that was reached, which reports can word in any language. */
export function limitError(failure: ModelFailure, reason: Reason): ModelError {
  return new ModelError(failure, reasonText(reason), { reason });
}

export function joinParts(parts: readonly PromptPart[]): string {
  return parts.map(({ text }) => text).join('\n\n');
}

/** Joins the parts for engines that take one system prompt and one message. */
export function splitByRole(parts: readonly PromptPart[]): { system: string; user: string } {
  return {
    system: joinParts(parts.filter(({ role }) => role === 'system')),
    user: joinParts(parts.filter(({ role }) => role === 'user')),
  };
}

/** The estimate includes the schema, which providers bill as input too. */
export function estimateInputTokens(parts: readonly PromptPart[], schema: JsonSchema): number {
  return estimateTokens(joinParts(parts)) + estimateTokens(JSON.stringify(schema));
}
