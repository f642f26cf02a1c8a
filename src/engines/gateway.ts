import { resolve } from 'node:path';
import pLimit from 'p-limit';
import type { Settings } from '../config/settings.ts';
import type { Estimate, Notice, Usage } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Network } from '../http/network.ts';
import type { Masker } from '../secrets/masker.ts';
import { AnswerCache } from './answer-cache.ts';
import type { AnswerFormat } from './answer-format.ts';
import { type Asking, askModel } from './ask-model.ts';
import { Budget, PHASE_SHARES, type Phase } from './budget.ts';
import type { ConnectedModel } from './connect-model.ts';
import { Deadline } from './deadline.ts';
import { type EngineWrapper, ModelError, type PromptPart } from './engine.ts';
import { connectRoster, type Roster } from './model-roster.ts';
import { estimateInputTokens } from './prompt-text.ts';
import { openTrace } from './trace.ts';
import { type MeteredCall, summariseUsage } from './usage.ts';

export interface Model {
  /** Distinct within a run and safe to publish: it never holds a command's arguments. */
  readonly name: string;
  /** How much prompt fits, after room for the answer. */
  maxPromptTokens(): Promise<number>;
}

export interface Question<T> {
  /** The question's name for `command:` programs, traces, the cache and recordings: `find`, `follow-up`, and so on. */
  readonly task: string;
  /** The phase decides how much of the budget and the time the question may use. */
  readonly phase: Phase;
  /** The sample number keeps apart the cached answers of a question that is asked several times on purpose. */
  readonly sample?: number;
  readonly model: Model;
  readonly parts: readonly PromptPart[];
  readonly format: AnswerFormat<T>;
}

export interface Answer<T> {
  readonly value: T;
  /** The fallback's name when it took over. */
  readonly answeredBy: string;
}

/** The one door to every model, for one run: budget, deadline, masking, validation, retry, fallback and usage. */
export interface Gateway {
  /** Each finds independently. Empty when no model is configured. */
  readonly finders: readonly Model[];
  /** `--verify-model`, else another finder, else the same one. */
  verifierFor(finder: Model): Model;
  /** Waits its turn, first come first served. Throws a `ModelError`, or the run's abort reason. */
  ask<T>(question: Question<T>): Promise<Answer<T>>;
  /** What the questions would take; calls no model. */
  estimate(questions: ReadonlyArray<Question<unknown>>): Promise<Estimate>;
  /** So far, failed calls included. */
  usage(): Usage;
  notices(): readonly Notice[];
  close(): Promise<void>;
}

/** An assumption: a few findings and the reasoning behind them. */
const TYPICAL_OUTPUT_TOKENS = 3000;

interface GatewayOptions {
  readonly cacheAnswers: boolean;
  /** For `estimate` alone: no key is needed, no server is reached and nothing is downloaded. */
  readonly preview?: boolean;
  readonly wrapEngine?: EngineWrapper;
}

/** Throws a `UsageError` for a bad spec, a missing key or program, or `--max-cost` with no price to assume. */
export async function createGateway(
  settings: Settings,
  masker: Masker,
  network: Network,
  scope: RunScope,
  { cacheAnswers, preview = false, wrapEngine }: GatewayOptions,
): Promise<Gateway> {
  const budget = new Budget(settings);
  const trace = settings.trace === null ? null : await openTrace(settings.trace, masker, scope);
  const roster = await connectRoster({ settings, network, scope, budget, preview, wrapEngine });
  // The clock starts only now, so that downloading a local model does not use up the review's time.
  const deadlineOf = (phase: Phase): Deadline => new Deadline(settings.timeout, scope.signal, PHASE_SHARES[phase].time);
  const deadlines = { find: deadlineOf('find'), verify: deadlineOf('verify'), other: deadlineOf('other') };
  const cache = cacheAnswers && settings.cache ? new AnswerCache(resolve(scope.cwd, settings.cacheDir)) : null;
  const inTurn = pLimit(settings.concurrency);
  const run: Asking = {
    settings,
    scope,
    masker,
    budget,
    trace,
    deadline: deadlines.other,
    cache,
    inTurn,
    calls: [],
    asked: new Set(),
    hasFallback: false,
  };
  const notices = new Map<string, Notice>();
  const askedModels = new Set<ConnectedModel>();

  async function ask<T>({ task, phase, sample, model: asked, parts, format }: Question<T>): Promise<Answer<T>> {
    const model = member(roster, asked);
    const fallback = roster.fallback === model ? null : roster.fallback;
    const masked = parts.map((part) => ({ ...part, text: masker.mask(part.text) }));
    const prompt = { task, phase, sample, parts: masked, schema: format.schema };
    const asking = { ...run, deadline: deadlines[phase] };
    try {
      askedModels.add(model);
      const value = await askModel(model, prompt, format, { ...asking, hasFallback: fallback !== null });
      return { value, answeredBy: model.name };
    } catch (error) {
      if (!fallback || !(error instanceof ModelError) || error.failure !== 'unavailable') throw error;
      if (!notices.has(model.name)) {
        scope.progress({ kind: 'warning', text: `${fallback.name} takes over: ${error.message}` });
        notices.set(model.name, { kind: 'fallback-used', detail: `${model.name} → ${fallback.name}` });
      }
      askedModels.add(fallback);
      return { value: await askModel(fallback, prompt, format, asking), answeredBy: fallback.name };
    }
  }

  return {
    finders: roster.finders,
    verifierFor: (finder) => verifierFor(roster, finder),
    ask,
    estimate: (questions) => estimate(roster, questions),
    usage: () => summariseUsage(run.calls),
    notices: () => [...notices.values(), ...assumedPrices(askedModels, run.calls)],
    async close(): Promise<void> {
      for (const deadline of Object.values(deadlines)) deadline.close();
      await Promise.all([cache?.removeOld(), ...roster.all.map(({ engine }) => engine?.close?.())]);
    },
  };
}

/** Leaves out an engine that said itself what each call cost, as Claude Code does. */
function assumedPrices(models: ReadonlySet<ConnectedModel>, calls: readonly MeteredCall[]): Notice[] {
  const { byModel } = summariseUsage(calls);
  return [...models]
    .filter(({ name, assumedPricing }) => assumedPricing !== null && byModel[name]?.costUsd == null)
    .map(({ name }) => ({ kind: 'assumed-price', detail: name }));
}

function member(roster: Roster, { name }: Model): ConnectedModel {
  const model = roster.all.find((candidate) => candidate.name === name);
  if (!model) throw new Error(`${name} is not one of this run's models`);
  return model;
}

/** The next finder in the ring, passing over any that is known to be down. */
function verifierFor({ verifier, finders }: Roster, finder: Model): Model {
  const index = finders.findIndex(({ name }) => name === finder.name);
  const others = [...finders.slice(index + 1), ...finders.slice(0, Math.max(index, 0))];
  return verifier ?? others.find(({ health }) => !health.failing) ?? finder;
}

async function estimate(roster: Roster, questions: ReadonlyArray<Question<unknown>>): Promise<Estimate> {
  const expected = questions.map(async ({ model: asked, parts, format }) => {
    const model = member(roster, asked);
    const output = Math.min(TYPICAL_OUTPUT_TOKENS, await model.maxOutputTokens());
    const tokens = { input: estimateInputTokens(parts, format.schema), output };
    return { model: model.name, tokens, costUsd: model.pricing?.(tokens) ?? null };
  });
  const { calls, inputTokens, outputTokens, costUsd } = summariseUsage(await Promise.all(expected));
  return { calls, inputTokens, outputTokens, costUsd };
}
