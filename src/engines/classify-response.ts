import { type EngineReply, type FailureDetails, ModelError, type ModelFailure, type TokenCounts } from './engine.ts';

/** Every provider's names for an answer that ran out of room, or that a safety filter stopped; in lower case. */
const CUT_OFF = ['length', 'max_tokens', 'max_output_tokens', 'model_length', 'model_context_window_exceeded'];
const REFUSED = [
  ...['refusal', 'content_filter', 'content_filtered', 'guardrail_intervened'],
  ...['safety', 'recitation', 'blocklist', 'prohibited_content', 'spii'], // Google
];
/** These stop reasons are faults that pass, and so are worth another attempt. */
const TRANSIENT = ['error', 'malformed_function_call', 'insufficient_system_resource'];

/** The stop reasons of Claude, wherever it runs, that end a whole answer. */
export const CLAUDE_FINISHED = ['end_turn', 'stop_sequence'];
/** Claude's stop reasons where the answer may come as a call of our tool. */
export const CLAUDE_FINISHED_WITH_TOOL = [...CLAUDE_FINISHED, 'tool_use'];

const CONTEXT_TOO_LONG = [
  /(prompt|input) is too long|input length and .max_tokens. exceed/i, // Anthropic, Bedrock
  /context_length_exceeded|maximum context length|exceeds? the context (window|length)/i, // OpenAI, vLLM, Ollama
  /longer than the maximum model length/i, // vLLM
  /input token count.*exceeds/i, // Google
  /too many (input|total text) (tokens|bytes)/i, // Bedrock
  /exceeds? the available context|exceed_context_size|greater than the context length/i, // llama.cpp, LM Studio
  /longer than the context length|maximum prompt length is|reduce the length of the messages/i, // Ollama, xAI, Groq
  /ContextWindowExceeded|Input exceeds the maximum length|ran out of room in the model's context/i, // LiteLLM, Codex
];
const OUT_OF_CREDIT = [
  /insufficient_quota|credit.balance.(is too low|exhausted)|usage.limit|spend_limit|quota exceeded. check your plan|upgrade to Plus/i,
  // Google names a wait of seconds even when the day's quota is spent, or the plan has none for this model.
  /"quotaId":\s*"[^"]*(PerDay|Daily)|\blimit: 0\b|credits are depleted/,
];
/** A limit of hours or days is worth waiting for only if the server says for how long. */
const LONG_QUOTA =
  /per.(day|week|month)|\b(daily|weekly|monthly|session|\d+-hour) (\w+ )?(limit|quota)|hit your limit/i;
/** Cloudflare's status is 524, and some proxies' 598 or 599. */
const TIME_OUT_STATUSES = [408, 504, 524, 598, 599];
const TIMED_OUT = /time[d _-]{0,2}out|deadline.exceeded/i;
const NEVER_CONNECTED = /connect(ion)?[ _-]?(error|time)|while connecting|dial tcp/i;
/** The statuses that errors inside a stream stand for, by the names that Anthropic, OpenAI and Bedrock give them. */
const ERROR_TYPES: ReadonlyArray<readonly [RegExp, number]> = [
  [/"(rate_limit_error|rate_limit_exceeded|too_many_requests|throttlingException)"/i, 429],
  [/"(invalid_request_error|validationException)"/i, 400],
  [/"(authentication_error|permission_error)"/, 401],
];
const FILTERED = /"(content_filter|content_policy_violation|invalid_prompt|cyber_policy)"/; // Azure, OpenAI
const WRONG_KEY = /API_KEY_INVALID|API key not valid/i;
const WRONG_MODEL =
  /invalid model name|not a valid model id|model identifier is invalid|on-demand throughput isn.t supported|location is not supported/i;
const RAISE_TIME_LIMIT =
  "That is a time-out. Raise the gateway's time limit, let it pass streams on, or lower --reasoning-effort.";
const OVERLOADED = /overloaded|at capacity/i;
const WHEN_OVERLOADED = 'Try again later, or set a --fallback-model.';
const REDIRECTED = 'A redirect is not followed: give the final address, unless it is a sign-in page.';
const NO_CREDIT = 'Add credit or quota, or set a --fallback-model.';
const NEEDS_WORKSPACE = 'Check ANTHROPIC_WORKSPACE_ID, or use a key that is tied to one workspace.';

/** A provider's refusal of a request. */
export interface ErrorResponse extends Pick<FailureDetails, 'tokens'> {
  /** The HTTP status, where there was one. */
  readonly status: number | null;
  /** The body is all that the server said, codes included. */
  readonly body: string;
  /** The wait in milliseconds: null when the server named none, `never` when the client has made its own retries. */
  readonly retryAfter: number | null | 'never';
  /** The advice says what to check when the key or the address is wrong. */
  readonly advice: { readonly key: string; readonly address: string };
}

/** Whether a reason is known to mean that the answer is not whole. */
export function isKnownFault(reason: string): boolean {
  return [CUT_OFF, REFUSED, TRANSIENT].some((reasons) => reasons.includes(reason.toLowerCase()));
}

/**
 * Sorts a stop reason. `finished` holds the provider's reasons for a whole answer, in lower case, and `null` if it may
 * give none. Any reason that is not known throws, because the text before it may be a draft that parses.
 */
export function finishOf(
  reason: string | null | undefined,
  finished: ReadonlyArray<string | null>,
  tokens: TokenCounts | null,
): EngineReply['finish'] {
  const name = reason?.toLowerCase() || null;
  if (finished.includes(name)) return 'complete';
  if (name === null) throw unfinished('no stop reason', tokens);
  if (CUT_OFF.includes(name)) return 'cut-off';
  if (REFUSED.includes(name)) return 'refused';
  if (!TRANSIENT.includes(name)) throw unfinished(`stop reason ${reason}`, tokens);
  throw new ModelError('unavailable', `stopped with an error (${reason}).`, { retry: 'back-off', tokens });
}

/** An unfinished answer is not tried again, since each attempt is paid for in full; a fallback takes over. */
export function unfinished(why: string, tokens: TokenCounts | null): ModelError {
  return new ModelError('unavailable', `did not finish its answer (${why}).`, { tokens });
}

export function brokenStream(message: string): ModelError {
  return new ModelError('unavailable', message, { retry: 'back-off', lost: 'broken' });
}

/** Marks an outage as one that struck in the middle of an answer. Any other failure stays what it is. */
export function asBroken(error: ModelError): ModelError {
  const { lasting, isRateLimit, lost = 'broken' } = error.details;
  if (error.failure !== 'unavailable' || lasting || isRateLimit) return error;
  return new ModelError('unavailable', error.message, { ...error.details, lost });
}

/** The status that an error names for itself, when it comes inside a successful response. */
export function statusInBody(body: string): number | null {
  const code = /"code":\s*"?([45]\d\d)\b/.exec(body)?.[1];
  return code ? Number(code) : (ERROR_TYPES.find(([type]) => type.test(body))?.[1] ?? null);
}

export function isContextTooLong(text: string): boolean {
  return CONTEXT_TOO_LONG.some((pattern) => pattern.test(text));
}

function isTimeOut({ status, body }: ErrorResponse): boolean {
  if (status !== null && TIME_OUT_STATUSES.includes(status)) return true;
  // A web page may hold any word, such as `setTimeout`.
  const saysSo = !/^\s*</.test(body) && TIMED_OUT.test(body) && !NEVER_CONNECTED.test(body);
  return saysSo && (status === null || status >= 500);
}

/** Sorts a provider's refusal by what can be done about it. */
export function classifyFailure(message: string, response: ErrorResponse): ModelError {
  const { status, body, retryAfter, advice, tokens } = response;
  const error = (failure: ModelFailure, details: FailureDetails, fix = ''): ModelError =>
    new ModelError(failure, `${message.replace(/[.\s]+$/, '')}. ${fix}`.trim(), { ...details, tokens });

  // Bedrock words its throttling like a prompt that is too long, and OpenAI sends 429 for one that can never fit.
  const tooLong = status === 429 ? /request too large/i.test(body) : status === 413 || isContextTooLong(body);
  if (tooLong) return error('context-too-long', {});
  // OpenRouter holds each running call's worst case against the credit, and says when to come back.
  if (
    status === 402 &&
    (typeof retryAfter === 'number' || /in_flight_budget/.test(body)) &&
    !/weight_exceeds/.test(body)
  ) {
    return error('unavailable', { isRateLimit: true, retry: typeof retryAfter === 'number' ? retryAfter : 'back-off' });
  }
  if (status === 402 || OUT_OF_CREDIT.some((pattern) => pattern.test(body)))
    return error('unavailable', { lasting: true }, NO_CREDIT);
  if (FILTERED.test(body)) return error('unavailable', {});
  if (body.includes('anthropic-workspace-id')) return error('rejected', { lasting: true }, NEEDS_WORKSPACE);
  if (status === 401 || status === 403 || WRONG_KEY.test(body)) return error('rejected', { lasting: true }, advice.key);
  if (status === 429) {
    if (typeof retryAfter === 'number') return error('unavailable', { isRateLimit: true, retry: retryAfter });
    return error('unavailable', LONG_QUOTA.test(body) ? { lasting: true } : { isRateLimit: true, retry: 'back-off' });
  }
  if (isTimeOut(response)) {
    const retry = retryAfter === 'never' ? undefined : (retryAfter ?? 'back-off');
    return error('unavailable', { lost: 'timed-out', retry }, RAISE_TIME_LIMIT);
  }
  if (status === null || status >= 500 || [409, 424].includes(status)) {
    return error(
      'unavailable',
      retryAfter === 'never' ? {} : { retry: retryAfter ?? 'back-off' },
      OVERLOADED.test(body) ? WHEN_OVERLOADED : '',
    );
  }
  if ((status === 400 || status === 422) && !WRONG_MODEL.test(body)) return error('rejected', {});
  const isRedirect = status >= 300 && status < 400;
  return error('rejected', { lasting: true }, isRedirect ? `${REDIRECTED} ${advice.key}` : advice.address);
}
