import type { Settings } from '../config/settings.ts';
import { sumBy } from '../core/collections.ts';
import { NO_USAGE, type TokenUsage, type Usage } from '../core/report.ts';
import { assumedPricing, flatPricing } from '../engines/pricing.ts';
import type { Comment, Conversation } from '../forges/forge.ts';
import { type Accounts, markedComments } from './accounts.ts';
import type { History } from './markers/history.ts';
import { payloadOf } from './markers/marker.ts';
import type { Spent, Totals } from './markers/payloads.ts';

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

/** A lock comment that stands for a run: one that is going on, was killed, or has left what it spent. */
export interface RunTrace {
  readonly comment: Comment;
  readonly run: string;
  /** Null until the lock is released. */
  readonly spent: Spent | null;
}

/** A later version's lock counts too, since its age needs no payload. */
export function runTraces(conversation: Conversation, accounts: Accounts): RunTrace[] {
  return markedComments(conversation, accounts).flatMap(({ comment, envelope }) => {
    const payload = payloadOf('lock', envelope);
    if (envelope.kind !== 'lock' || (payload?.released && !payload.spent)) return [];
    return [{ comment, run: payload?.run ?? comment.id, spent: payload?.spent ?? null }];
  });
}

export const UNKNOWN_SPENT: Spent = { byModel: {}, isLowerBound: true };

interface Reading {
  readonly conversation: Conversation;
  readonly accounts: Accounts;
  readonly history: History;
}

/** All that the pull request's runs are known to have spent: the summary's totals, and the traces that it lacks. */
export function recordedTotals(
  { conversation, accounts, history }: Reading,
  traces = runTraces(conversation, accounts),
): Totals {
  const totals = history.summary?.payload?.totals ?? NO_TOTALS;
  // A trace is there twice if a write of it failed only in its answer.
  const distinct = new Map(traces.map((trace) => [trace.run, trace]));
  const uncounted = [...distinct.values()].filter(({ run }) => !totals.counted?.includes(run));
  const lost = hasLostTotals(history) ? [UNKNOWN_SPENT] : [];
  const { byModel, isLowerBound } = sumUsage(totals, ...uncounted.map(({ spent }) => spent ?? UNKNOWN_SPENT), ...lost);
  return { ...totals, runs: totals.runs + uncounted.length, byModel, ...(isLowerBound && { isLowerBound }) };
}

/** The tolerance for timestamps: forges give whole seconds, and stamp the parts of one action one after another. */
const CLOCK_SLACK_MS = 2000;

/** Whether a summary was damaged or deleted, which shows in comments of ours that today's does not account for. */
function hasLostTotals({ summary, findings, replies, unreadable }: History): boolean {
  const posted = findings.flatMap(({ posted }) => posted?.comment ?? []);
  if (!summary?.payload) return summary !== null || posted.length + replies.length + unreadable.length > 0;
  const { firstReviewAt, counted } = summary.payload.totals;
  // A summary that lists the runs that it counts has already looked for an earlier one.
  if (firstReviewAt === null || counted) return false;
  const knownSince = Math.min(Date.parse(firstReviewAt), +summary.comment.createdAt) - CLOCK_SLACK_MS;
  return posted.some(({ createdAt }) => +createdAt < knownSince);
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
