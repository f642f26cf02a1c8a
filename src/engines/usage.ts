import { groupBy, sumBy } from '../core/collections.ts';
import type { TokenUsage, Usage } from '../core/report.ts';
import type { TokenCounts } from './engine.ts';

export interface MeteredCall {
  readonly model: string;
  readonly tokens: TokenCounts;
  readonly costUsd: number | null;
  /** The call was cut off before its provider had counted it. */
  readonly isLowerBound?: boolean;
}

export function summariseUsage(calls: readonly MeteredCall[]): Usage {
  const byModel = groupBy(calls, ({ model }) => model).map((own) => [own[0].model, addUp(own)]);
  const bound = calls.some(({ isLowerBound }) => isLowerBound) && { isLowerBound: true as const };
  return { ...addUp(calls), byModel: Object.fromEntries(byModel), ...bound };
}

export function addUp(calls: readonly MeteredCall[]): TokenUsage {
  const unknown = calls.filter(({ costUsd }) => costUsd === null);
  // A call that was turned away unread costs nothing, whatever the model's price.
  const priced = unknown.length < calls.length && unknown.every(({ tokens }) => tokens.input + tokens.output === 0);
  return {
    calls: calls.length,
    inputTokens: sumBy(calls, ({ tokens }) => tokens.input),
    cachedInputTokens: sumBy(calls, ({ tokens }) => tokens.cacheRead ?? 0),
    outputTokens: sumBy(calls, ({ tokens }) => tokens.output),
    costUsd: priced ? Number(sumBy(calls, ({ costUsd }) => costUsd ?? 0).toFixed(8)) : null,
  };
}
