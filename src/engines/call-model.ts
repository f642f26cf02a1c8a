import { errorMessage } from '../core/errors.ts';
import { loadPrompt } from '../core/package-files.ts';
import { estimateTokens } from '../core/text.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Budget, Phase, Spend } from './budget.ts';
import type { ConnectedModel } from './connect-model.ts';
import { type EngineRequest, type JsonSchema, ModelError, type PromptPart, type TokenCounts } from './engine.ts';
import { estimateInputTokens } from './prompt-text.ts';
import type { Trace } from './trace.ts';
import type { MeteredCall } from './usage.ts';
import { schemaFor } from './written-reasoning.ts';

const NO_TOKENS: TokenCounts = { input: 0, output: 0 };
const MAX_MESSAGE_LENGTH = 500;

export interface Prompt extends Pick<EngineRequest, 'task' | 'parts' | 'schema'> {
  readonly phase: Phase;
  readonly sample?: number;
  /** Spells out the schema even for an engine that sends it apart, in case the server ignores it there. */
  readonly showSchema?: boolean;
}

export interface Accounts {
  readonly budget: Budget;
  readonly calls: MeteredCall[];
  readonly trace: Trace | null;
  readonly masker: Masker;
}

/** One attempt: reserved, traced and counted however it ends. Returns the text of an answer that was finished. */
export async function callModel(
  model: ConnectedModel,
  prompt: Prompt,
  signal: AbortSignal,
  accounts: Accounts,
): Promise<string> {
  const { engine, assumedPricing } = model;
  if (!engine) throw new Error('A preview calls no model');
  const { task, phase } = prompt;
  const schema = schemaFor(model.spec, prompt.schema);
  const showSchema = prompt.showSchema || engine.needsSchemaInPrompt?.();
  const parts = showSchema ? [...prompt.parts, schemaPart(schema)] : prompt.parts;
  const inputTokens = estimateInputTokens(parts, schema);
  const wanted = await model.maxOutputTokens();
  const price = { pricing: model.pricing ?? assumedPricing, isPriceAssumed: assumedPricing !== null };
  const reservation = await accounts.budget.reserve({ phase, inputTokens, maxOutputTokens: wanted, ...price });
  const request = { task, parts, schema, maxOutputTokens: reservation.maxOutputTokens, signal };
  try {
    signal.throwIfAborted();
    model.health.throwIfDown();
  } catch (error) {
    reservation.settle({ tokens: 0, usd: 0 });
    throw error;
  }

  const traceOutcome = await accounts.trace?.(model.name, request);
  const reply = await engine.generate(request).catch(async (cause: unknown) => {
    const error = namedFailure(model.name, cause, accounts.masker);
    // A provider bills the input of a call that we abandon.
    const tokens = signal.aborted ? { input: inputTokens, output: 0 } : (error.details.tokens ?? NO_TOKENS);
    reservation.settle(meter(model, tokens, accounts));
    await traceOutcome?.('error', errorMessage(signal.aborted ? signal.reason : error));
    throw signal.aborted ? signal.reason : error;
  });
  const tokens = reply.tokens ?? { input: inputTokens, output: estimateTokens(reply.text) };
  reservation.settle(meter(model, tokens, accounts));
  await traceOutcome?.('answer', reply.text);

  if (reply.finish === 'refused') throw declined(model.name, reply.refusal, accounts.masker);
  if (reply.finish === 'cut-off') throw cutOff(model.name, request.maxOutputTokens, wanted);
  return reply.text;
}

function schemaPart(schema: JsonSchema): PromptPart {
  return { role: 'user', text: loadPrompt('answer-schema', { schema: JSON.stringify(schema) }) };
}

function meter(model: ConnectedModel, tokens: TokenCounts, accounts: Accounts): Spend {
  const costUsd = model.pricing?.(tokens) ?? tokens.costUsd ?? null;
  accounts.calls.push({ model: model.name, tokens, costUsd });
  return { tokens: tokens.input + tokens.output, usd: costUsd ?? model.assumedPricing?.(tokens) ?? 0 };
}

/** The message is published, and a server's words may echo a key or a whole page. */
function namedFailure(name: string, cause: unknown, masker: Masker): ModelError {
  const known = cause instanceof ModelError ? cause : new ModelError('unavailable', `failed: ${errorMessage(cause)}`);
  const line = masker.mask(`${name} ${known.message}`).replace(/\s+/g, ' ').trim();
  const message = line.length > MAX_MESSAGE_LENGTH ? `${line.slice(0, MAX_MESSAGE_LENGTH)}…` : line;
  return new ModelError(known.failure, message, known.details);
}

/** Safety filters also stop harmless code, above all security code, and differ from model to model. */
function declined(name: string, reason: string | undefined, masker: Masker): ModelError {
  const message = `declined to answer${reason ? ` (${reason})` : ''}. A --fallback-model takes over such prompts.`;
  return namedFailure(name, new ModelError('unavailable', message), masker);
}

function cutOff(name: string, allowed: number, wanted: number): ModelError {
  const cause = `The answer of ${name} was cut off at ${allowed} tokens`;
  return allowed < wanted
    ? new ModelError('budget', `${cause}, all that the budget had left. Raise --token-budget or --max-cost.`)
    : new ModelError('cut-off', `${cause}. Raise --max-output-tokens or lower --reasoning-effort.`);
}
