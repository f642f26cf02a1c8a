import { setTimeout as sleep } from 'node:timers/promises';
import type { LimitFunction } from 'p-limit';
import type { Settings } from '../config/settings.ts';
import { errorMessage } from '../core/errors.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { RunScope } from '../core/run-scope.ts';
import { asData, sha256 } from '../core/text.ts';
import type { AnswerCache } from './answer-cache.ts';
import type { AnswerFormat } from './answer-format.ts';
import { type Accounts, callModel, type Prompt } from './call-model.ts';
import type { ConnectedModel } from './connect-model.ts';
import type { Deadline } from './deadline.ts';
import { ModelError } from './engine.ts';
import { retryDelayMs } from './model-health.ts';
import { listsItems, type ReadAnswer, readAnswer } from './read-answer.ts';

/** With a fallback at hand, a longer wait is not worth it. */
const PATIENCE_WITH_FALLBACK_MS = 10_000;
const ANNOUNCED_WAIT_MS = 3000;
const QUOTED_CHARACTERS = 600;
/** Raised when the rules for a finished answer become stricter, since an entry does not say how its answer ended. */
const CACHE_VERSION = 2;

export interface Asking extends Accounts {
  readonly settings: Settings;
  readonly scope: RunScope;
  readonly deadline: Deadline;
  readonly inTurn: LimitFunction;
  readonly cache: AnswerCache | null;
  /** The cache keys of this run's questions. */
  readonly asked: Set<string>;
  readonly hasFallback: boolean;
}

type Attempt<T> = { readonly text: string } & (
  | { readonly answer: ReadAnswer<T>; readonly problem: string | null }
  | { readonly answer: null; readonly problem: string }
);

/** A valid answer from one model: from the cache, else asked for, and once more if the first was not wholly valid. */
export async function askModel<T>(
  model: ConnectedModel,
  prompt: Prompt,
  format: AnswerFormat<T>,
  run: Asking,
): Promise<T> {
  // A program may answer differently at any time, and may be run for its side effects.
  const cache = model.spec.kind === 'command' ? null : run.cache;
  const key = cacheKey(model, prompt, run.settings);
  // A run repeats a question only when the answer was of no use to it.
  const isRepeat = run.asked.has(key);
  run.asked.add(key);
  const kept = cache && !isRepeat ? tryReading((await cache.read(key)) ?? '', format) : null;
  if (kept?.answer && kept.problem === null) return kept.answer.value;

  let best = tryReading(await callWithRetries(model, prompt, run), format);
  if (best.problem !== null) {
    try {
      const text = await callWithRetries(model, withCorrection(prompt, best.text, best.problem, run), run);
      best = afterCorrection(best, tryReading(text, format), format);
    } catch (error) {
      if (!best.answer || !(error instanceof ModelError)) throw error;
    }
  }
  if (!best.answer) {
    const problem = run.masker.mask(best.problem).replace(/\s+/g, ' ').slice(0, 200);
    throw new ModelError('invalid-answer', `${model.name} twice gave an answer that cannot be used: ${problem}`);
  }
  if (best.problem === null) await cache?.write(key, best.text);
  return best.answer.value;
}

function cacheKey(model: ConnectedModel, { task, parts, schema, sample }: Prompt, settings: Settings): string {
  const { baseUrl, reasoningEffort, temperature } = settings;
  // JSON leaves out a sample that is undefined.
  const asked = [model.name, model.spec.id, baseUrl, reasoningEffort, temperature, { task, parts, schema, sample }];
  return sha256(JSON.stringify([CACHE_VERSION, ...asked]));
}

function tryReading<T>(text: string, format: AnswerFormat<T>): Attempt<T> {
  try {
    const answer = readAnswer(text, format);
    return { text, answer, problem: format.flaw?.(answer.value) ?? null };
  } catch (error) {
    return { text, answer: null, problem: errorMessage(error) };
  }
}

/** The attempt to go on with. The easiest way to mend a broken list is to shorten it, which is no correction. */
function afterCorrection<T>(first: Attempt<T>, second: Attempt<T>, format: AnswerFormat<T>): Attempt<T> {
  if (first.answer) return (second.answer?.items ?? 0) >= (first.answer.items ?? 0) && second.answer ? second : first;
  if (second.answer?.items !== 0 || !listsItems(first.text, format)) return second;
  return { ...first, problem: `The second left out all that the first had listed. ${first.problem}` };
}

function withCorrection(prompt: Prompt, answer: string, problem: string, { masker }: Asking): Prompt {
  const quote = (label: string, text: string): string => asData(label, masker.mask(text).slice(0, QUOTED_CHARACTERS));
  const text = loadPrompt('invalid-answer', { answer: quote('answer', answer), problem: quote('problem', problem) });
  return { ...prompt, parts: [...prompt.parts, { role: 'user', text }], showSchema: true };
}

async function callWithRetries(model: ConnectedModel, prompt: Prompt, run: Asking): Promise<string> {
  const { signal } = run.deadline;
  for (let attempt = 1; ; attempt++) {
    // The turn is given up while waiting, so that one model's rate limit does not hold back another.
    const outcome = await run.inTurn(() => attemptOnce(model, prompt, attempt, run));
    if (typeof outcome === 'string') return outcome;
    await sleep(outcome.waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}

async function attemptOnce(
  model: ConnectedModel,
  prompt: Prompt,
  attempt: number,
  run: Asking,
): Promise<string | { waitMs: number }> {
  const { deadline, hasFallback } = run;
  deadline.signal.throwIfAborted();
  model.health.throwIfDown();
  try {
    const text = await callModel(model, prompt, hasFallback ? deadline.halfway(model.name) : deadline.signal, run);
    model.health.answered();
    return text;
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    const waitMs = retryDelayMs(error, attempt);
    const patience = Math.min(deadline.remainingMs(), hasFallback ? PATIENCE_WITH_FALLBACK_MS : Infinity);
    if (waitMs === null || waitMs >= patience) {
      model.health.gaveUp(error);
      throw error;
    }
    if (waitMs >= ANNOUNCED_WAIT_MS) {
      run.scope.progress({ kind: 'note', text: `Trying again in ${Math.round(waitMs / 1000)} s: ${error.message}` });
    }
    return { waitMs };
  }
}
