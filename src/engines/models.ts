import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { Run } from '../run/run.ts';
import type { CallActivity } from './activity.ts';
import type { Budget } from './budget.ts';
import type { CustomHeaders, Engine, EngineWrapper, ModelError } from './engine.ts';
import { customHeaders } from './headers.ts';
import { chooseFinders, isClaude, isNone, type ModelSpec, parseModelSpec } from './model-spec.ts';
import { lookUpModel, type Pricing } from './pricing.ts';
import { PROVIDERS } from './providers.ts';
import { RateLimit } from './rate-limit.ts';
import { Throttle } from './throttle.ts';
import { TokenScale } from './token-scale.ts';

const ASSUMED_WINDOW = 128_000;
const CACHE_SCHEMAS = ['openai', 'azure', 'codex'];
const WITHOUT_HTTP = ['local', 'command'];
const WINDOW_QUERY_TIMEOUT_MS = 3000;
/** The margin leaves room for the schema, the chat template and the request to correct an answer. */
const PROMPT_MARGIN_TOKENS = 800;
/** Prompts stay large enough to hold the instructions and some code, however small the budget. */
const MIN_BUDGETED_PROMPT_TOKENS = 8000;
/** Fewer failures in a row may be the fault of those prompts rather than of the model. */
const FAILED_QUESTIONS_UNTIL_DOWN = 3;
const DOWN_MS = 60_000;
/** Two halves of a shard differ by about this much. */
const SIMILAR_SIZE = 0.9;

/** A model as the gateway's callers see it. */
export interface Model {
  /** The name is distinct within a run and safe to publish: it never holds a command's arguments. */
  readonly name: string;
  /** Its provider caches the schema ahead of the prompt, so with another schema all is paid for again. */
  readonly cachesSchema?: boolean;
  /** The largest prompt that fits, after room for the answer, as `estimateTokens` counts. */
  maxPromptTokens(): Promise<number>;
}

export interface ConnectedModel extends Model {
  readonly spec: ModelSpec;
  /** The engine is null in a preview. */
  readonly engine: Engine | null;
  readonly headers: CustomHeaders;
  readonly pricing: Pricing | null;
  /** The price that the budget counts when the real one is unknown. */
  readonly assumedPricing: Pricing | null;
  readonly health: ModelHealth;
  readonly rateLimit: RateLimit;
  readonly throttle: Throttle;
  readonly tokenScale: TokenScale;
  readonly inFlight: Set<CallActivity>;
  maxOutputTokens(): Promise<number>;
  /** The output limit as far as it is known without waiting for the server to name its window. */
  knownOutputLimit(): number;
}

/** The models of a run, by role. One model may have several roles. */
export interface ModelRoles {
  readonly finders: readonly ConnectedModel[];
  readonly verifier: ConnectedModel | null;
  readonly fallback: ConnectedModel | null;
  readonly all: readonly ConnectedModel[];
}

export interface ConnectOptions {
  /** A preview only estimates: no key is needed, no server is reached and nothing is downloaded. */
  readonly preview?: boolean;
  readonly wrapEngine?: EngineWrapper;
}

/** Connects the models that the settings name. Two of one name are numbered: `command:node`, `command:node#2`. */
export async function connectModels(
  run: Run,
  settings: Settings,
  budget: Budget,
  { preview = false, wrapEngine }: ConnectOptions,
): Promise<ModelRoles> {
  checkProvidersOfHeaders(settings);
  const all: ConnectedModel[] = [];

  async function add(spec: ModelSpec): Promise<ConnectedModel> {
    const namesakes = all.filter((model) => model.spec.name === spec.name).length;
    const name = namesakes === 0 ? spec.name : `${spec.name}#${namesakes + 1}`;
    const { pricing, assumedPricing, contextWindow } = await lookUpModel(spec, settings);
    // A preview or a replay connects to nothing, and so needs none of the variables that headers refer to.
    let headers: CustomHeaders = {};
    const connect = async (): Promise<Engine> => {
      headers = customHeaders(spec.kind, settings, run.env);
      return (await spec.provider.load()).createEngine(spec.id, settings, run);
    };
    const engine = preview ? null : await (wrapEngine?.(name, connect) ?? connect());
    const usualWindow = contextWindow ?? spec.provider.assumedWindow ?? ASSUMED_WINDOW;
    const tokenScale = new TokenScale(spec);
    const affordable = (): number => budget.largestPrompt(pricing ?? assumedPricing);
    const limits = tokenLimits(engine, usualWindow, affordable, tokenScale.guess, settings);
    const rateLimit = new RateLimit((text) => run.progress({ kind: 'note', text }));
    const cachesSchema = isClaude(spec) || CACHE_SCHEMAS.includes(spec.kind);
    const state = {
      health: new ModelHealth(),
      rateLimit,
      throttle: new Throttle(settings.concurrency),
      tokenScale,
      inFlight: new Set<CallActivity>(),
    };
    const model = { name, spec, cachesSchema, engine, headers, pricing, assumedPricing, ...state, ...limits };
    all.push(model);
    return model;
  }
  async function findOrAdd(text: string | null): Promise<ConnectedModel | null> {
    if (text === null || isNone(text) || all.length === 0) return null;
    const spec = parseModelSpec(text);
    return all.find((model) => model.spec.kind === spec.kind && model.spec.id === spec.id) ?? add(spec);
  }

  for (const spec of chooseFinders(settings.model, run, preview).map(parseModelSpec)) await add(spec);
  const finders = [...all];
  const verifier = await findOrAdd(settings.verifyModel);
  const fallback = await findOrAdd(settings.fallbackModel);
  return { finders, verifier, fallback, all };
}

function checkProvidersOfHeaders({ headers }: Settings): void {
  const known = [...PROVIDERS.keys()].filter((kind) => !WITHOUT_HTTP.includes(kind));
  if (Object.keys(headers).every((kind) => known.includes(kind))) return;
  throw new UsageError(`Each key of headers must be a provider, with its headers below it. Use ${known.join(', ')}.`);
}

/** The limits follow from the context window: the settings', else the server's, else `usualWindow`. */
function tokenLimits(
  engine: Engine | null,
  usualWindow: number,
  maxAffordablePrompt: () => number,
  scale: number,
  settings: Settings,
): Pick<ConnectedModel, 'maxOutputTokens' | 'knownOutputLimit' | 'maxPromptTokens'> {
  let window = settings.contextWindow ?? usualWindow;
  let served: Promise<number | null> | undefined;
  async function contextWindow(): Promise<number> {
    if (settings.contextWindow !== null) return settings.contextWindow;
    // A server that cannot name its window will explain itself on the first real call.
    served ??= engine?.contextWindow?.(AbortSignal.timeout(WINDOW_QUERY_TIMEOUT_MS)).catch(() => null);
    window = (await served) ?? usualWindow;
    return window;
  }
  const knownOutputLimit = (): number => settings.maxOutputTokens ?? outputShare(window);
  async function maxOutputTokens(): Promise<number> {
    return settings.maxOutputTokens ?? outputShare(await contextWindow());
  }
  async function maxPromptTokens(): Promise<number> {
    const room = (await contextWindow()) - (await maxOutputTokens()) - PROMPT_MARGIN_TOKENS;
    return Math.max(
      0,
      Math.floor(Math.min(room / scale, Math.max(maxAffordablePrompt() / scale, MIN_BUDGETED_PROMPT_TOKENS))),
    );
  }
  return { maxOutputTokens, knownOutputLimit, maxPromptTokens };
}

/** Output gets a quarter of a small window and an eighth of a large one, whose models also spend it on reasoning. */
function outputShare(window: number): number {
  return Math.floor(Math.max(Math.min(window / 4, 4096), Math.min(window / 8, 32_000)));
}

/** A model's health is remembered for the run, so that a hundred questions do not each discover that it is down. */
class ModelHealth {
  #hasAnswered = false;
  #failing = false;
  #failedInARow = 0;
  #largestAnswered = 0;
  #smallestTimedOut: { readonly tokens: number; readonly error: ModelError } | null = null;
  #down: { readonly error: ModelError; readonly until: number } | null = null;

  get hasAnswered(): boolean {
    return this.#hasAnswered;
  }

  /** Whether the model's last question ended in an outage or a refusal. */
  get failing(): boolean {
    return this.#failing;
  }

  get isDown(): boolean {
    return this.#down !== null && Date.now() < this.#down.until;
  }

  /** A copy, for a question whose failure must not count against the model. */
  copy(): ModelHealth {
    const copy = new ModelHealth();
    copy.#hasAnswered = this.#hasAnswered;
    copy.#down = this.#down;
    return copy;
  }

  throwIfDown(): void {
    if (this.#down && this.isDown) throw this.#down.error;
  }

  /** Spares a prompt the wait for a time-out, if one of its size has had it and none as large has been answered. */
  throwIfTooSlow(promptTokens: number): void {
    const known = this.#smallestTimedOut;
    if (known && promptTokens >= known.tokens * SIMILAR_SIZE && promptTokens > this.#largestAnswered) throw known.error;
  }

  timedOut(promptTokens: number, error: ModelError): void {
    if (promptTokens < (this.#smallestTimedOut?.tokens ?? Infinity)) {
      this.#smallestTimedOut = { tokens: promptTokens, error };
    }
  }

  answered(promptTokens: number): void {
    this.#largestAnswered = Math.max(this.#largestAnswered, promptTokens);
    this.#hasAnswered = true;
    this.#failing = false;
    this.#failedInARow = 0;
  }

  gaveUp(error: ModelError): void {
    if (error === this.#down?.error) return;
    if (error.failure === 'unavailable' || error.failure === 'rejected') this.#failing = true;
    const { lasting, retry, isRateLimit, lost } = error.details;
    // Another question may have the time to wait.
    if (isRateLimit) return;
    // A smaller question may get through where another has.
    if (lost && this.#hasAnswered) return;
    if (lasting) this.#down = { error, until: Number.POSITIVE_INFINITY };
    else if (typeof retry === 'number' && retry > 0) this.#down = { error, until: Date.now() + retry };
    else if (retry !== undefined && ++this.#failedInARow >= FAILED_QUESTIONS_UNTIL_DOWN) {
      this.#down = { error, until: Date.now() + DOWN_MS };
    }
  }
}
