import { setTimeout as sleep } from 'node:timers/promises';
import type { LimitFunction } from 'p-limit';
import { DEFAULT_IDLE_SECONDS, type Settings } from '../config/settings.ts';
import { errorMessage } from '../core/errors.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { Notice } from '../core/report.ts';
import { estimateTokens, tokensInBytes } from '../core/text.ts';
import { backOffMs } from '../http/api-client.ts';
import type { Run } from '../run/run.ts';
import type { Masker } from '../secrets/masker.ts';
import { CallActivity } from './activity.ts';
import type { AnswerCache } from './answer-cache.ts';
import { schemaFor } from './answer-format.ts';
import type { Budget, Deadline, Phase, Reservation } from './budget.ts';
import {
  type EngineRequest,
  estimateInputTokens,
  type JsonSchema,
  limitError,
  ModelError,
  type PromptPart,
  type TokenCounts,
} from './engine.ts';
import type { ConnectedModel, ModelRoles } from './models.ts';
import { MIN_ANNOUNCED_WAIT_MS, type QueuePosition } from './rate-limit.ts';
import type { Trace } from './trace.ts';
import { type MeteredCall, summariseUsage } from './usage.ts';

const BACK_OFF = { attempts: 4, firstMs: 500 };
const MAX_ATTEMPTS_WHEN_TOLD_TO_WAIT = 8;
/** A lost answer is paid for, so fewer are tried. A question that cannot be made smaller gets one attempt more. */
const LOST_ANSWERS = { 'timed-out': 1, broken: 2 };
/** A longer wait is not worth it when a fallback can answer. */
const MAX_WAIT_WITH_FALLBACK_MS = 10_000;
const MAX_MESSAGE_LENGTH = 500;
/** No tokenizer counts less than this share of our estimate. */
const LEAST_SHARE_OF_ESTIMATE = 0.5;
const NO_TOKENS: TokenCounts = { input: 0, output: 0 };

/** The state that all the model calls of one run share. */
export interface GatewayState {
  readonly run: Run;
  readonly settings: Settings;
  readonly models: ModelRoles;
  readonly budget: Budget;
  readonly deadlines: Readonly<Record<Phase, Deadline>>;
  readonly limitConcurrency: LimitFunction;
  readonly cache: AnswerCache | null;
  readonly trace: Trace | null;
  readonly calls: MeteredCall[];
  /** How long each answered call took: from its first attempt, and in the one that was answered. */
  readonly answerTimes: Array<{ readonly withWaitsMs: number; readonly ms: number }>;
  readonly inFlight: Set<{ readonly sentAt: number }>;
  /** The cache keys of the questions asked so far. */
  readonly askedKeys: Set<string>;
  readonly askedModels: Set<ConnectedModel>;
  /** The models that turned out to be Claude under another name, and are asked for no written reasoning. */
  readonly hiddenClaudes: Set<string>;
  /** A notice for each model that the fallback took over from, by that model's name. */
  readonly fallbackNotices: Map<string, Notice>;
}

/** A question after masking, ready to send. */
export interface Prompt extends Pick<EngineRequest, 'task' | 'parts' | 'schema'> {
  readonly phase: Phase;
  /** Spells out the schema even for an engine that sends it apart, in case the server ignores it there. */
  readonly showSchema?: boolean;
  /** Another model will take the question if this one is slow or turns it away. */
  readonly hasFallback?: boolean;
  /** The caller will ask for less if this takes a gateway too long. */
  readonly canShrink?: boolean;
}

/** What a call remembers between its attempts. */
interface Attempts {
  readonly place: QueuePosition;
  /** The failures so far, a rate limit's refusals left out. */
  failures: number;
  lostAnswers: number;
  firstSentAt?: number;
}

/** Calls a model until it gives a finished answer, or another attempt is not worth the wait. Returns the text. */
export async function callWithRetries(state: GatewayState, model: ConnectedModel, prompt: Prompt): Promise<string> {
  const { rateLimit, throttle, health } = model;
  const deadline = state.deadlines[prompt.phase];
  const { signal } = deadline;
  const attempts: Attempts = { place: rateLimit.takePlace(), failures: 0, lostAnswers: 0 };
  let limitedSince: number | undefined;
  // No slot is held while waiting, so that one model's rate limit does not hold back another.
  for (;;) {
    if (rateLimit.isPaused) limitedSince ??= Date.now();
    const latest = latestAttempt(deadline, prompt, limitedSince ?? Date.now());
    await rateLimit.turn(attempts.place, latest, signal).catch((error: unknown) => {
      if (error instanceof ModelError) health.gaveUp(error);
      throw error;
    });
    const outcome = await throttle.run(() => state.limitConcurrency(() => attemptOnce(state, model, prompt, attempts)));
    if (typeof outcome === 'string') return outcome;
    if (outcome.waitMs > 0) await sleep(outcome.waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}

/** Gives the answer's text, or the call's own wait before it asks the rate limit for another turn. */
async function attemptOnce(
  state: GatewayState,
  model: ConnectedModel,
  prompt: Prompt,
  attempts: Attempts,
): Promise<string | { waitMs: number }> {
  const { rateLimit, health } = model;
  const deadline = state.deadlines[prompt.phase];
  deadline.signal.throwIfAborted();
  health.throwIfDown();
  const promptTokens = estimateInputTokens(prompt.parts, prompt.schema);
  // Only finders' prompts are alike enough for one's time-out to foretell another's.
  const isShard = prompt.canShrink === true && prompt.phase === 'find';
  if (isShard) health.throwIfTooSlow(promptTokens);
  // Another call has met the limit while this one waited for a slot.
  if (rateLimit.isPaused) return { waitMs: 0 };
  const call = { sentAt: Date.now() };
  attempts.firstSentAt ??= call.sentAt;
  state.inFlight.add(call);
  try {
    const signal = deadline.halfway(model.name, () => prompt.hasFallback === true || holdsUpOthers(state, model));
    const text = await callModel(state, model, prompt, signal);
    health.answered(promptTokens);
    rateLimit.answered();
    state.answerTimes.push({ withWaitsMs: Date.now() - attempts.firstSentAt, ms: Date.now() - call.sentAt });
    return text;
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    if (error.details.isRateLimit) {
      // The calls that were in flight together are refused together.
      if (!rateLimit.isPaused) model.throttle.refused();
      rateLimit.refused(attempts.place, error);
      return { waitMs: 0 };
    }
    const { lost } = error.details;
    const isTooSlow = lost !== undefined && ++attempts.lostAnswers >= LOST_ANSWERS[lost] + (prompt.canShrink ? 0 : 1);
    if (isTooSlow && prompt.canShrink) {
      if (isShard) health.timedOut(promptTokens, error);
      throw error;
    }
    const waitMs = isTooSlow ? null : retryDelayMs(error, ++attempts.failures);
    const now = Date.now();
    if (waitMs === null || now + waitMs >= latestAttempt(deadline, prompt, now)) {
      health.gaveUp(error);
      throw error;
    }
    if (waitMs >= MIN_ANNOUNCED_WAIT_MS) {
      state.run.progress({ kind: 'note', text: `Trying again in ${Math.round(waitMs / 1000)} s: ${error.message}` });
    }
    return { waitMs };
  } finally {
    state.inFlight.delete(call);
  }
}

/** Whether a finder has answered nothing while another has, whose findings wait for it and for its slots. */
function holdsUpOthers({ models: { finders, verifier } }: GatewayState, model: ConnectedModel): boolean {
  const isSpare = finders.includes(model) && model !== verifier;
  return isSpare && !model.health.hasAnswered && finders.some(({ health }) => health.hasAnswered);
}

/** The time after which a call that has been waiting since `since` is not sent again. */
function latestAttempt(deadline: Deadline, { hasFallback }: Prompt, since: number): number {
  return Math.min(Date.now() + deadline.remainingMs(), hasFallback ? since + MAX_WAIT_WITH_FALLBACK_MS : Infinity);
}

/** The wait before trying again after this failure (counted from 1); null to give up. */
function retryDelayMs({ details: { retry } }: ModelError, failures: number): number | null {
  if (retry === undefined) return null;
  if (typeof retry === 'number') return failures < MAX_ATTEMPTS_WHEN_TOLD_TO_WAIT ? retry : null;
  return failures < BACK_OFF.attempts ? backOffMs(failures, BACK_OFF.firstMs) : null;
}

/** Makes one call, which is reserved, traced and counted however it ends. Returns the text of a finished answer. */
async function callModel(
  state: GatewayState,
  model: ConnectedModel,
  prompt: Prompt,
  signal: AbortSignal,
): Promise<string> {
  const { engine, headers, assumedPricing, throttle, tokenScale } = model;
  if (!engine) throw new Error('A preview calls no model');
  const { masker } = state.run;
  const { task, phase } = prompt;
  const schema = schemaFor(model.spec, prompt.schema);
  const parts = withSchema(prompt, schema, engine.needsSchemaInPrompt?.() === true);
  const estimate = estimateInputTokens(parts, schema);
  const inputTokens = tokenScale.of(estimate);
  const usualLimit = await model.maxOutputTokens();
  const { outputLimit: wanted, answered } = throttle.admit(usualLimit);
  const price = { pricing: model.pricing ?? assumedPricing, isPriceAssumed: assumedPricing !== null };
  const reservation = await state.budget.reserve({ phase, inputTokens, maxOutputTokens: wanted, ...price }, signal);
  try {
    signal.throwIfAborted();
    model.health.throwIfDown();
  } catch (error) {
    reservation.settle({ tokens: 0, usd: 0 });
    throw error;
  }

  const { maxOutputTokens } = reservation;
  const { idleTimeout, timeout } = state.settings;
  const activity = new CallActivity(signal, idleTimeout ?? Math.max(DEFAULT_IDLE_SECONDS, timeout / 3), model.inFlight);
  const request = { task, parts, schema, maxOutputTokens, headers, signal: activity.signal };
  const traceOutcome = await state.trace?.(model.name, request);
  const reply = await activity
    .during(() => engine.generate(request))
    .catch(async (cause: unknown) => {
      const error = namedFailure(model.name, activity.signal.aborted ? activity.signal.reason : cause, masker);
      const { tokens } = error.details;
      meter(state, model, reservation, tokens ? { tokens } : usedInVain(activity, error, inputTokens));
      await traceOutcome?.('error', errorMessage(signal.aborted ? signal.reason : error));
      throw signal.aborted ? signal.reason : error;
    });
  const tokens = reply.tokens ?? { input: inputTokens, output: tokenScale.of(estimateTokens(reply.text)) };
  if (reply.tokens) tokenScale.learn(estimate, reply.tokens.input);
  meter(state, model, reservation, { tokens });
  await traceOutcome?.('answer', reply.text);

  if (reply.finish === 'refused') throw declined(model.name, reply.refusal, masker);
  if (reply.finish === 'cut-off' && maxOutputTokens === wanted && wanted < usualLimit) {
    throttle.cutOffAt(wanted);
    throw new ModelError('cut-off', `${model.name} ran into the output limit that a rate limit had lowered.`, {
      retry: 0,
    });
  }
  if (reply.finish === 'cut-off') throw cutOff(state.budget, model.name, maxOutputTokens, wanted);
  answered(tokens.output);
  return reply.text;
}

interface Used {
  readonly tokens: TokenCounts;
  /** Only for a call that nobody has counted: `tokens` are what it is likely to have used, and this is the least. */
  readonly least?: TokenCounts;
}

/** A provider bills a call that its model has begun, whether or not the answer reaches us. */
function usedInVain({ signal, reported, outputBytes }: CallActivity, error: ModelError, input: number): Used {
  const hasBegun = signal.aborted || error.details.lost !== undefined || reported !== null || outputBytes > 0;
  if (!hasBegun) return { tokens: NO_TOKENS };
  const known = { ...reported, output: tokensInBytes(outputBytes) };
  return { tokens: { input, ...known }, least: { input: Math.floor(input * LEAST_SHARE_OF_ESTIMATE), ...known } };
}

/** The schema also follows each earlier round, where it stood then, so that a later round only adds to the prompt. */
function withSchema({ parts, showSchema }: Prompt, schema: JsonSchema, isAlwaysShown: boolean): readonly PromptPart[] {
  if (!isAlwaysShown && !showSchema) return parts;
  const text = loadPrompt('answer-schema', { schema: JSON.stringify(schema) });
  return parts.flatMap((part, index) =>
    index === parts.length - 1 || (isAlwaysShown && part.endsRound) ? [part, { role: 'user', text }] : [part],
  );
}

/** Limits count what a call is likely to have used. Reports show the least, so that their "at least" is true. */
function meter(
  { calls }: GatewayState,
  model: ConnectedModel,
  reservation: Reservation,
  { tokens, least }: Used,
): void {
  const costOf = (counts: TokenCounts): number | null => model.pricing?.(counts) ?? counts.costUsd ?? null;
  const shown = least ?? tokens;
  const call = { model: model.name, tokens: shown, costUsd: costOf(shown), isLowerBound: least !== undefined };
  calls.push(call);
  const usd = costOf(tokens) ?? model.assumedPricing?.(tokens) ?? 0;
  reservation.settle({ tokens: tokens.input + tokens.output, usd }, summariseUsage([call]));
}

/** A failure's message is masked and cut, because it is published and a server may echo a key or a whole page. */
function namedFailure(name: string, cause: unknown, masker: Masker): ModelError {
  const known = cause instanceof ModelError ? cause : new ModelError('unavailable', `failed: ${errorMessage(cause)}`);
  const line = masker.mask(`${name} ${known.message}`).replace(/\s+/g, ' ').trim();
  const message = line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}…` : line;
  return new ModelError(known.failure, message, known.details);
}

/** A refusal goes to the fallback: safety filters also stop harmless code, above all security code, and they differ. */
function declined(name: string, reason: string | undefined, masker: Masker): ModelError {
  const message = `declined to answer${reason ? ` (${reason})` : ''}. A --fallback-model takes over such prompts.`;
  return namedFailure(name, new ModelError('unavailable', message, { isDeclined: true }), masker);
}

function cutOff(budget: Budget, model: string, tokens: number, wanted: number): ModelError {
  return tokens < wanted
    ? limitError('budget', budget.cutOffByMeter() ?? { code: 'budget-cut-off', model, tokens })
    : limitError('cut-off', { code: 'output-limit', model, tokens });
}
