import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Settings } from '../config/settings.ts';
import { groupBy, sumBy } from '../core/collections.ts';
import { errorMessage } from '../core/errors.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { Estimate, Notice, Usage } from '../core/report.ts';
import { asData } from '../core/text.ts';
import type { Run } from '../run/run.ts';
import type { Masker } from '../secrets/masker.ts';
import { AnswerCache, cacheKey } from './answer-cache.ts';
import { type AnswerFormat, withoutReasoning } from './answer-format.ts';
import { callWithRetries, type GatewayState, type Prompt } from './attempt.ts';
import { Budget, type Phase, startDeadlines } from './budget.ts';
import { estimateInputTokens, ModelError, type PromptPart } from './engine.ts';
import { startHeartbeat } from './heartbeat.ts';
import { isAlias } from './model-spec.ts';
import { type ConnectedModel, type ConnectOptions, connectModels, type Model, type ModelRoles } from './models.ts';
import { listsItems, type ReadAnswer, readAnswer } from './read-answer.ts';
import { openTrace } from './trace.ts';
import { addUp, summariseUsage } from './usage.ts';

/** An estimate assumes this much output: a few findings and the reasoning behind them. */
const TYPICAL_OUTPUT_TOKENS = 3000;
const MAX_QUOTED_CHARACTERS = 600;

export interface Question<T> {
  /** The question's name for `command:` programs, traces, the cache and recordings: `find`, `follow-up`, and so on. */
  readonly task: string;
  /** The phase decides how much of the budget and the time the question may use. */
  readonly phase: Phase;
  readonly model: Model;
  readonly parts: readonly PromptPart[];
  readonly format: AnswerFormat<T>;
  /** The review can do without the answer, so a failure does not keep other questions from the model. */
  readonly isOptional?: boolean;
  /** The caller asks for less after a `cut-off`, so a call that takes a gateway too long is not tried again as it is. */
  readonly canShrink?: boolean;
}

export interface Answer<T> {
  readonly value: T;
  /** The name of the model that answered, which is the fallback's when that took over. */
  readonly answeredBy: string;
  /** How many answers it took, one after another. Trying again after an outage or a rate limit is not one. */
  readonly rounds: number;
}

export interface ExpectedCall {
  readonly model: Model;
  readonly inputTokens: number;
}

/** Where the run would stand once some further calls were made. A share above 1 is over the limit. */
export interface Forecast {
  /** The share of the budget that would be spent: of the tokens or of the dollars, whichever is higher. */
  readonly budgetShare: number;
  /** The share of `--timeout` that would be gone, if calls go on waiting for rate limits as they have so far. */
  readonly timeShare: number;
  readonly timeShareWithoutWaits: number;
  /** The error that the budget would give for the tighter of its two limits. */
  readonly budgetError: ModelError;
  readonly timeError: ModelError;
}

/** The gateway takes every model call of one run: budget, deadline, masking, validation, retry, fallback and usage. */
export interface Gateway {
  /** The models that look for defects, each independently. Empty when no model is configured. */
  readonly finders: readonly Model[];
  /** The verifier is `--verify-model`, else another finder, else the same one. */
  verifierFor(finder: Model): Model;
  /** Questions are served in the order asked. Throws a `ModelError`, or the run's abort reason. */
  ask<T>(question: Question<T>): Promise<Answer<T>>;
  /** The tokens and money that the questions would take. No model is called. */
  estimate(questions: ReadonlyArray<Question<unknown>>): Promise<Estimate>;
  /** Looks ahead from the run's calls so far. `calls` includes those in flight; `inARow` must follow each other. */
  forecast(calls: readonly ExpectedCall[], inARow: number): Forecast;
  /** Ends a phase early. Its questions are counted as far as they came, and reject with an `AbortError`. */
  endPhase(phase: Phase): void;
  /** Ends every phase, and waits until the calls that were in flight are counted. */
  endCalls(): Promise<void>;
  /** The usage so far, failed calls included. */
  usage(): Usage;
  notices(): readonly Notice[];
  close(): Promise<void>;
}

export interface GatewayOptions extends ConnectOptions {
  readonly cacheAnswers: boolean;
  /** A budget that several runs share. By default a run has its own. */
  readonly budget?: Budget;
}

/** A model's text with the answer read from it, or the problem with it. A partly valid answer has both. */
type ParsedReply<T> = { readonly text: string } & (
  | { readonly answer: ReadAnswer<T>; readonly problem: string | null }
  | { readonly answer: null; readonly problem: string }
);

/** Throws a `UsageError` for a bad spec, a missing key or program, or `--max-cost` with no price to assume. */
export async function createGateway(run: Run, settings: Settings, options: GatewayOptions): Promise<Gateway> {
  const budget = options.budget ?? new Budget(settings, run.meter);
  const trace = settings.trace === null ? null : await openTrace(run, settings.trace);
  const models = await connectModels(run, settings, budget, options);
  const state: GatewayState = {
    run,
    settings,
    models,
    budget,
    // The clock starts only now, so that downloading a local model does not use up the review's time.
    deadlines: startDeadlines(settings.timeout, run.signal),
    limitConcurrency: pLimit(settings.concurrency),
    cache: options.cacheAnswers && settings.cache ? new AnswerCache(resolve(run.cwd, settings.cacheDir)) : null,
    trace,
    calls: [],
    answerTimes: [],
    inFlight: new Set(),
    askedKeys: new Set(),
    askedModels: new Set(),
    hiddenClaudes: new Set(),
    fallbackNotices: new Map(),
  };
  const stopHeartbeat = startHeartbeat(models.all, run.progress);
  const unanswered = new Set<Promise<unknown>>();
  async function endCalls(): Promise<void> {
    for (const deadline of Object.values(state.deadlines)) deadline.close();
    await Promise.allSettled(unanswered);
  }
  return {
    finders: models.finders,
    verifierFor: (finder) => verifierFor(models, finder),
    ask<T>(question: Question<T>): Promise<Answer<T>> {
      const answer = ask(state, question).catch(throwLostAsCutOff);
      unanswered.add(answer);
      return answer.finally(() => unanswered.delete(answer));
    },
    estimate: (questions) => estimate(models, questions),
    forecast: (calls, inARow) => forecast(state, calls, inARow),
    endPhase: (phase) => state.deadlines[phase].close(),
    endCalls,
    usage: () => summariseUsage(state.calls),
    notices: () => [...state.fallbackNotices.values(), ...assumedPriceNotices(state)],
    async close(): Promise<void> {
      stopHeartbeat();
      await endCalls();
      await Promise.all([state.cache?.removeOld(), ...models.all.map(({ engine }) => engine?.close?.())]);
    },
  };
}

/** Masks the question and puts it to its model, then to the fallback if that model is unavailable. */
async function ask<T>(state: GatewayState, question: Question<T>): Promise<Answer<T>> {
  const { run, models, fallbackNotices } = state;
  const { task, phase, format, canShrink } = question;
  const model = connected(models, question.model);
  const parts = question.parts.map((part) => ({ ...part, text: run.masker.mask(part.text) }));
  const prompt = { task, phase, parts, schema: format.schema, canShrink };
  const aside = (asked: ConnectedModel): ConnectedModel =>
    question.isOptional ? { ...asked, health: asked.health.copy() } : asked;
  const put = async (asked: ConnectedModel, hasFallback = false): Promise<Answer<T>> => ({
    ...(await askModel(state, aside(asked), { ...prompt, hasFallback }, format)),
    answeredBy: asked.name,
  });
  const { fallback } = models;
  if (!fallback || fallback === model) return put(model);
  try {
    return await put(model, !fallback.health.isDown);
  } catch (error) {
    if (!(error instanceof ModelError) || error.failure !== 'unavailable') throw error;
    if (!fallbackNotices.has(model.name)) {
      run.progress({ kind: 'warning', text: `${fallback.name} takes over: ${error.message}` });
      fallbackNotices.set(model.name, { kind: 'fallback-used', detail: `${model.name} → ${fallback.name}` });
    }
    return put(fallback).catch((second: unknown) => {
      const cannotAnswer = second instanceof ModelError && ['unavailable', 'rejected'].includes(second.failure);
      // With no other model left, the rate limit is worth waiting out after all.
      if (cannotAnswer && error.details.isRateLimit) return put(model);
      throw second;
    });
  }
}

/** To a caller, an answer that a gateway cut off is like one that its limit did: the remedy is less work. */
function throwLostAsCutOff(error: unknown): never {
  if (!(error instanceof ModelError) || !error.details.lost) throw error;
  throw new ModelError('cut-off', error.message, { ...error.details, reason: error.reason });
}

/** Gets a valid answer from one model: from the cache, else by a call, and another if that was not wholly valid. */
async function askModel<T>(
  state: GatewayState,
  model: ConnectedModel,
  prompt: Prompt,
  format: AnswerFormat<T>,
): Promise<Omit<Answer<T>, 'answeredBy'>> {
  const { masker } = state.run;
  state.askedModels.add(model);
  // A program may answer differently at any time, and may be run for its side effects.
  const cache = model.spec.kind === 'command' ? null : state.cache;
  const key = cacheKey(model, prompt, state.settings);
  // A run repeats a question only when the answer was of no use to it.
  const isRepeat = state.askedKeys.has(key);
  state.askedKeys.add(key);
  const cached = cache && !isRepeat ? parseReply((await cache.read(key)) ?? '', format) : null;
  if (cached?.answer && cached.problem === null) return { value: cached.answer.value, rounds: 1 };

  let best = parseReply(await call(state, model, prompt), format);
  const rounds = best.problem === null ? 1 : 2;
  if (best.problem !== null) {
    try {
      const text = await call(state, model, withCorrection(prompt, best.text, best.problem, masker));
      best = betterReply(best, parseReply(text, format), format);
    } catch (error) {
      if (!best.answer || !(error instanceof ModelError)) throw error;
    }
  }
  if (!best.answer) {
    const problem = masker.mask(best.problem).replace(/\s+/g, ' ').slice(0, 200);
    throw new ModelError('invalid-answer', `${model.name} twice gave an answer that cannot be used: ${problem}`);
  }
  if (best.problem === null) await cache?.write(key, best.text);
  return { value: best.answer.value, rounds };
}

/** An alias may hide a Claude, which declines to write its reasoning out. So a refusal is tried once without that field. */
async function call(state: GatewayState, model: ConnectedModel, prompt: Prompt): Promise<string> {
  const plain = (): Prompt => ({ ...prompt, schema: withoutReasoning(prompt.schema) });
  if (state.hiddenClaudes.has(model.name)) return callWithRetries(state, model, plain());
  try {
    return await callWithRetries(state, model, prompt);
  } catch (error) {
    const mayHelp = error instanceof ModelError && error.details.isDeclined && isAlias(model.spec);
    if (!mayHelp || isDeepStrictEqual(plain().schema, prompt.schema)) throw error;
    const text = await callWithRetries(state, model, plain());
    state.hiddenClaudes.add(model.name);
    return text;
  }
}

function parseReply<T>(text: string, format: AnswerFormat<T>): ParsedReply<T> {
  try {
    const answer = readAnswer(text, format);
    return { text, answer, problem: format.flaw?.(answer.value) ?? null };
  } catch (error) {
    return { text, answer: null, problem: errorMessage(error) };
  }
}

function withCorrection(prompt: Prompt, answer: string, problem: string, masker: Masker): Prompt {
  const quote = (label: string, text: string): string =>
    asData(label, masker.mask(text).slice(0, MAX_QUOTED_CHARACTERS));
  const text = loadPrompt('invalid-answer', { answer: quote('answer', answer), problem: quote('problem', problem) });
  const asked = prompt.parts.map((part, index, { length }) =>
    index < length - 1 ? part : { ...part, endsRound: true },
  );
  return { ...prompt, parts: [...asked, { role: 'user', text }], showSchema: true };
}

/** Chooses between a reply and its correction. Mending a broken list by shortening it does not count. */
function betterReply<T>(first: ParsedReply<T>, second: ParsedReply<T>, format: AnswerFormat<T>): ParsedReply<T> {
  if (first.answer) return (second.answer?.items ?? 0) >= (first.answer.items ?? 0) && second.answer ? second : first;
  if (second.answer?.items !== 0 || !listsItems(first.text, format)) return second;
  return { ...first, problem: `The second left out all that the first had listed. ${first.problem}` };
}

function connected(models: ModelRoles, { name }: Model): ConnectedModel {
  const model = models.all.find((candidate) => candidate.name === name);
  if (!model) throw new Error(`${name} is not one of this run's models`);
  return model;
}

/** Without `--verify-model`, the verifier is the next finder in the ring that is not known to be failing. */
function verifierFor({ verifier, finders }: ModelRoles, finder: Model): Model {
  const index = finders.findIndex(({ name }) => name === finder.name);
  const others = [...finders.slice(index + 1), ...finders.slice(0, Math.max(index, 0))];
  return verifier ?? others.find(({ health }) => !health.failing) ?? finder;
}

async function estimate(models: ModelRoles, questions: ReadonlyArray<Question<unknown>>): Promise<Estimate> {
  const expected = questions.map(async ({ model: asked, parts, format }) => {
    const model = connected(models, asked);
    const output = Math.min(TYPICAL_OUTPUT_TOKENS, await model.maxOutputTokens());
    const tokens = { input: model.tokenScale.of(estimateInputTokens(parts, format.schema)), output };
    return { model: model.name, tokens, costUsd: model.pricing?.(tokens) ?? null };
  });
  const { calls, inputTokens, outputTokens, costUsd } = addUp(await Promise.all(expected));
  return { calls, inputTokens, outputTokens, costUsd };
}

function forecast(state: GatewayState, expected: readonly ExpectedCall[], inARow: number): Forecast {
  const { models, budget, settings, deadlines, answerTimes } = state;
  const priced = groupBy(expected, ({ model }) => model.name).flatMap((own) => {
    const model = connected(models, own[0].model);
    const written = state.calls.filter((call) => call.model === model.name).map(({ tokens }) => tokens.output);
    const typical = Math.min(TYPICAL_OUTPUT_TOKENS, model.knownOutputLimit());
    const outputTokens = Math.max(typical, Math.ceil(mean(written.filter((tokens) => tokens > 0))));
    const price = { pricing: model.pricing ?? model.assumedPricing, isPriceAssumed: model.assumedPricing !== null };
    return own.map(({ inputTokens }) => ({ inputTokens: model.tokenScale.of(inputTokens), outputTokens, ...price }));
  });
  const { share, error } = budget.forecast(priced);
  const timeShare = (times: readonly number[]): number => {
    const callMs = mean(times);
    const neededMs = Math.max(inARow * callMs, msSideBySide(state, expected.length, callMs));
    return 1 - (deadlines.other.remainingMs() - neededMs) / (settings.timeout * 1000);
  };
  return {
    budgetShare: share,
    timeShare: timeShare(answerTimes.map(({ withWaitsMs }) => withWaitsMs)),
    timeShareWithoutWaits: timeShare(answerTimes.map(({ ms }) => ms)),
    budgetError: error,
    timeError: deadlines.other.error,
  };
}

/** How long so many calls take when each goes into the first free slot. Those in flight are among them, and partly done. */
function msSideBySide({ inFlight, settings }: GatewayState, count: number, callMs: number): number {
  const busy = [...inFlight].slice(0, count).map(({ sentAt }) => Math.max(0, sentAt + callMs - Date.now()));
  const queued = count - busy.length;
  if (queued === 0) return Math.max(0, ...busy);
  const { concurrency } = settings;
  // The slots come free in the same order in every turn, since all calls are taken to be equally long.
  const freeAfter = [...Array<number>(concurrency - busy.length).fill(0), ...busy];
  return (freeAfter[(queued - 1) % concurrency] ?? 0) + Math.ceil(queued / concurrency) * callMs;
}

function mean(values: readonly number[]): number {
  return values.length === 0 ? 0 : sumBy(values, (value) => value) / values.length;
}

/** An engine that reports what each call cost, as Claude Code does, needs no notice. */
function assumedPriceNotices({ askedModels, calls }: GatewayState): Notice[] {
  const { byModel } = summariseUsage(calls);
  return [...askedModels]
    .filter(({ name, assumedPricing }) => assumedPricing !== null && byModel[name]?.costUsd == null)
    .map(({ name }) => ({ kind: 'assumed-price', detail: name }));
}
