import type { Settings } from '../config/settings.ts';
import { sumBy } from '../core/collections.ts';
import { NO_USAGE, type TokenUsage, type Usage } from '../core/report.ts';
import { assumedPricing, flatPricing } from '../engines/pricing.ts';
import type { Totals } from './markers/payloads.ts';

export const NO_TOTALS: Totals = { runs: 0, reviewMs: 0, firstReviewAt: null, byModel: {} };

function add(a: TokenUsage, b: TokenUsage): TokenUsage {
  return {
    calls: a.calls + b.calls,
    inputTokens: a.inputTokens + b.inputTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: addCosts(a, b),
  };
}

/** Adds costs. Calls that were turned away unread cost nothing, whatever the model's price. */
function addCosts(...parts: readonly TokenUsage[]): number | null {
  const paid = parts.filter(
    ({ costUsd, inputTokens, outputTokens }) => costUsd !== null || inputTokens + outputTokens > 0,
  );
  const isKnown = paid.length > 0 && paid.every(({ costUsd }) => costUsd !== null);
  return isKnown ? sumBy(paid, ({ costUsd }) => costUsd ?? 0) : null;
}

/** Adds usages, model by model. One unknown price makes the total cost unknown. */
export function sumUsage(...parts: ReadonlyArray<Pick<Usage, 'byModel' | 'isLowerBound'>>): Usage {
  const byModel = new Map<string, TokenUsage>();
  for (const [model, usage] of parts.flatMap((part) => Object.entries(part.byModel))) {
    const earlier = byModel.get(model);
    byModel.set(model, earlier ? add(earlier, usage) : usage);
  }
  const bound = parts.some(({ isLowerBound }) => isLowerBound) && { isLowerBound: true as const };
  if (byModel.size === 0) return { ...NO_USAGE, ...bound };
  return { ...[...byModel.values()].reduce(add), byModel: Object.fromEntries(byModel), ...bound };
}

export function isPastSpendCeiling(spent: Pick<Usage, 'byModel'>, settings: Settings): boolean {
  const { inputTokens, outputTokens } = sumUsage(spent);
  const { costUsd } = countedCost(spent, settings);
  return inputTokens + outputTokens >= settings.maxPrTokens || (costUsd > 0 && costUsd >= settings.maxPrCost);
}

/** The cost that limits count. It is not what was paid, so it is never shown as a cost. */
interface CountedCost {
  readonly costUsd: number;
  /** The models that are counted at an assumed price. */
  readonly assumed: readonly string[];
}

/** Tokens of unknown cost are priced now: at the operator's price if one has been set since, else at an assumed one. */
export function countedCost({ byModel }: Pick<Usage, 'byModel'>, settings: Settings): CountedCost {
  const costs = Object.entries(byModel).map(([model, usage]) => {
    if (usage.costUsd !== null) return { model, costUsd: usage.costUsd, isAssumed: false };
    const name = model.replace(/#\d+$/, '');
    const price = settings.prices[name];
    const pricing = price ? flatPricing(price) : assumedPricing(name, settings);
    const tokens = { input: usage.inputTokens, cacheRead: usage.cachedInputTokens, output: usage.outputTokens };
    const costUsd = pricing?.(tokens) ?? 0;
    return { model, costUsd, isAssumed: !price && costUsd > 0 };
  });
  const assumed = costs.filter(({ isAssumed }) => isAssumed).map(({ model }) => model);
  return { costUsd: sumBy(costs, ({ costUsd }) => costUsd), assumed };
}
