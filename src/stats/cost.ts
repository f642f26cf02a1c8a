import type { TokenUsage } from '../core/report.ts';
import { sumUsage } from '../pull-request/spending.ts';
import { countOf, ratio, sum } from './measures.ts';
import { isActedOn } from './outcomes.ts';
import { DAY_MS, type Period } from './period.ts';
import type { PullRequestRecord } from './record.ts';

/** What the cost figures need of a pull request. Its spending counts from `createdAt`. */
export type Spender = Pick<PullRequestRecord, 'usage' | 'isLowerBound' | 'review' | 'threads' | 'createdAt'>;

/** A cost that may be known only in part. */
export interface Cost {
  /** Null unless all of it is known. */
  readonly costUsd: number | null;
  /** What is known to have been spent: the least that `costUsd` can be. */
  readonly knownCostUsd: number;
  /** Calls may be missing, so the tokens too are the least that they can be. */
  readonly isLowerBound?: true;
}

export interface Spending extends Omit<TokenUsage, 'costUsd'>, Cost {
  readonly unknownCostPullRequests: number;
  /** What the figures per pull request and per accepted finding are divided by. */
  readonly reviewedPullRequests: number;
  readonly acceptedFindings: number;
  readonly costPerPullRequestUsd: number | null;
  readonly costPerAcceptedFindingUsd: number | null;
  readonly tokensPerPullRequest: number | null;
  readonly tokensPerAcceptedFinding: number | null;
}

export interface CostFigures extends Spending {
  readonly byModel: ReadonlyArray<Spending & { readonly name: string }>;
  /** The expected spending in a month. Null when nothing ran. */
  readonly forecast: (Cost & { readonly fromDays: number; readonly tokens: number }) | null;
}

const DAYS_IN_MONTH = 365.25 / 12;

export function costFigures(spenders: readonly Spender[], period: Period): CostFigures {
  const total = spendingOf(spenders);
  const models = [...new Set(spenders.flatMap(({ usage }) => Object.keys(usage ?? {})))].sort();
  const byModel = models.map((name) => ({ name, ...spendingOf(spenders.flatMap((each) => shareOf(each, name))) }));
  return { ...total, byModel, forecast: forecast(spenders, total, period) };
}

export function spendingOf(spenders: readonly Spender[]): Spending {
  const { byModel: _, ...usage } = sumUsage(...spenders.map((each) => ({ byModel: each.usage ?? {} })));
  const isLowerBound = spenders.some(lacksCalls);
  const unknownCostPullRequests = countOf(spenders, (each) => lacksCalls(each) || modelsOf(each).some(isUnpriced));
  const knownCostUsd = sum(spenders.flatMap(modelsOf).map(({ costUsd }) => costUsd ?? 0));
  const costUsd = unknownCostPullRequests > 0 ? null : knownCostUsd;
  const tokens = isLowerBound ? null : usage.inputTokens + usage.outputTokens;
  const reviewed = countOf(spenders, ({ review }) => review === 'reviewed');
  const accepted = sum(spenders.map(({ threads }) => countOf(threads, isActedOn)));
  return {
    ...usage,
    costUsd,
    knownCostUsd,
    ...(isLowerBound && { isLowerBound }),
    unknownCostPullRequests,
    reviewedPullRequests: reviewed,
    acceptedFindings: accepted,
    costPerPullRequestUsd: ratio(costUsd, reviewed),
    costPerAcceptedFindingUsd: ratio(costUsd, accepted),
    tokensPerPullRequest: ratio(tokens, reviewed),
    tokensPerAcceptedFinding: ratio(tokens, accepted),
  };
}

function lacksCalls({ usage, isLowerBound }: Spender): boolean {
  return usage === null || isLowerBound === true;
}

function modelsOf({ usage }: Spender): TokenUsage[] {
  return Object.values(usage ?? {});
}

/** A call that was turned away unread cost nothing, whatever the model's price. */
function isUnpriced({ costUsd, inputTokens, outputTokens }: TokenUsage): boolean {
  return costUsd === null && inputTokens + outputTokens > 0;
}

/** The pull request as if only this model had worked on it. */
function shareOf(spender: Spender, model: string): Spender[] {
  const usage = spender.usage?.[model];
  const threads = spender.threads.filter(({ sources }) => sources.includes(model));
  return usage ? [{ ...spender, usage: { [model]: usage }, threads }] : [];
}

/**
 * Scales the spending to a month. Days before the first review are left out: they would make a new installation look
 * cheap.
 */
function forecast(spenders: readonly Spender[], total: Spending, { until }: Period): CostFigures['forecast'] {
  const starts = spenders
    .filter((each) => each.review !== 'none' || modelsOf(each).length > 0)
    .map(({ createdAt }) => Date.parse(createdAt));
  if (starts.length === 0) return null;
  const fromDays = Math.max(Math.ceil((+until - starts.reduce((a, b) => Math.min(a, b))) / DAY_MS), 1);
  const months = fromDays / DAYS_IN_MONTH;
  return {
    fromDays,
    costUsd: ratio(total.costUsd, months),
    knownCostUsd: total.knownCostUsd / months,
    ...(total.isLowerBound && { isLowerBound: true }),
    tokens: Math.round((total.inputTokens + total.outputTokens) / months),
  };
}
