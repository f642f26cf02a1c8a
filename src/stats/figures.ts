import type { TokenUsage } from '../core/report.ts';
import { sumUsage } from '../pull-request/spending.ts';
import { countOf, type Rate, rate, ratio, type Spread, spread, sum } from './measures.ts';
import { isActedOn, type Outcomes, outcomesOf, type ThreadFigures, threadFigures } from './outcomes.ts';
import { DAY_MS, isWithin, type Period, splitPeriod, type TimeStep } from './period.ts';
import type { Defect, PullRequestRecord } from './record.ts';

/** How one group of pull requests fared. */
export interface Cohort {
  readonly pullRequests: number;
  readonly merged: number;
  readonly secondsToFirstHumanReview: Spread;
  readonly secondsToApproval: Spread;
  readonly secondsToMerge: Spread;
  /** Comments on merged pull requests only, since an open one may still get more. */
  readonly humanComments: Spread;
  /** Defects after merge, which are an estimate. */
  readonly afterMerge: {
    readonly traced: number;
    readonly withDefect: Rate;
    readonly reverts: number;
    readonly fixes: number;
    readonly flagged: number;
  };
}

export interface TrendPoint extends Outcomes {
  readonly since: string;
  readonly reviewed: number;
  readonly notReviewed: number;
  readonly costUsd: number | null;
  readonly tokens: number;
  readonly medianSecondsToMerge: { readonly reviewed: number | null; readonly notReviewed: number | null };
  readonly meanHumanComments: { readonly reviewed: number | null; readonly notReviewed: number | null };
}

export interface Figures {
  readonly pullRequests: {
    readonly opened: number;
    readonly reviewed: number;
    readonly attempted: number;
    readonly summaryOnlyFindings: number;
  };
  readonly outcomes: ThreadFigures;
  readonly cost: CostFigures;
  readonly speed: { readonly reviewSeconds: Spread; readonly secondsToFirstReview: Spread };
  readonly comparison: { readonly reviewed: Cohort; readonly notReviewed: Cohort; readonly baseline: Cohort | null };
  readonly trend: { readonly step: TimeStep; readonly points: readonly TrendPoint[] };
}

export interface Spending extends TokenUsage {
  /** What is known to have been spent: the least that `costUsd` can be. */
  readonly knownCostUsd: number;
  readonly unknownCostPullRequests: number;
  readonly costPerPullRequestUsd: number | null;
  readonly costPerAcceptedFindingUsd: number | null;
  readonly tokensPerPullRequest: number | null;
  readonly tokensPerAcceptedFinding: number | null;
}

export interface CostFigures extends Spending {
  readonly byModel: ReadonlyArray<Spending & { readonly name: string }>;
  /** The expected spending in a month. Null when nothing ran. */
  readonly forecast: { readonly fromDays: number; readonly costUsd: number | null; readonly tokens: number } | null;
}

const DAYS_IN_MONTH = 365.25 / 12;

/** Computes every figure from the records. A pull request belongs to the period in which it was opened. */
export function computeFigures(all: readonly PullRequestRecord[], period: Period, baseline: Period | null): Figures {
  const records = openedIn(all, period);
  const { reviewed, notReviewed } = byReview(records);
  const { step, parts } = splitPeriod(period);
  return {
    pullRequests: {
      opened: records.length,
      reviewed: reviewed.length,
      attempted: countOf(records, ({ review }) => review === 'attempted'),
      summaryOnlyFindings: sum(records.map((record) => record.summaryOnlyFindings)),
    },
    outcomes: threadFigures(records.flatMap(({ threads }) => threads)),
    cost: costFigures(records, period),
    speed: {
      reviewSeconds: spread(reviewed.map((record) => record.reviewSeconds)),
      secondsToFirstReview: secondsTo('firstReviewAt', reviewed),
    },
    comparison: {
      reviewed: cohortOf(reviewed),
      notReviewed: cohortOf(notReviewed),
      baseline: baseline && cohortOf(byReview(openedIn(all, baseline)).notReviewed),
    },
    trend: { step, points: parts.map((part) => trendPoint(openedIn(records, part), part)) },
  };
}

function openedIn(records: readonly PullRequestRecord[], period: Period): PullRequestRecord[] {
  return records.filter(({ createdAt }) => isWithin(createdAt, period));
}

function byReview(records: readonly PullRequestRecord[]): Record<'reviewed' | 'notReviewed', PullRequestRecord[]> {
  return {
    reviewed: records.filter(({ review }) => review === 'reviewed'),
    notReviewed: records.filter(({ review }) => review !== 'reviewed'),
  };
}

function secondsTo(event: Extract<keyof PullRequestRecord, `${string}At`>, records: PullRequestRecord[]): Spread {
  // Some forges tell the time in whole seconds, so an event may seem to come before the opening.
  const seconds = ({ [event]: at, createdAt }: PullRequestRecord): number | null =>
    at === null ? null : Math.max(Date.parse(at) - Date.parse(createdAt), 0) / 1000;
  return spread(records.map(seconds));
}

function cohortOf(records: PullRequestRecord[]): Cohort {
  const merged = records.filter(({ state }) => state === 'merged');
  const traced = merged.flatMap(({ afterMerge }) => afterMerge ?? []);
  const watched = traced.filter(({ isWindowOver }) => isWindowOver);
  const withDefect = countOf(watched, ({ defects }) => defects.length > 0);
  const defects = traced.flatMap((each) => each.defects);
  // One commit may repair several pull requests.
  const commits = (matches: (defect: Defect) => unknown): number =>
    new Set(defects.filter(matches).map(({ commit }) => commit)).size;
  return {
    pullRequests: records.length,
    merged: merged.length,
    secondsToFirstHumanReview: secondsTo('firstHumanReviewAt', records),
    secondsToApproval: secondsTo('approvedAt', records),
    secondsToMerge: secondsTo('mergedAt', records),
    humanComments: spread(merged.map((record) => record.humanComments)),
    afterMerge: {
      traced: traced.length,
      withDefect: rate(withDefect, watched.length),
      reverts: commits(({ kind }) => kind === 'revert'),
      fixes: commits(({ kind }) => kind === 'fix'),
      flagged: commits(({ flagged }) => flagged),
    },
  };
}

function trendPoint(records: readonly PullRequestRecord[], { since }: Period): TrendPoint {
  const groups = byReview(records);
  const [reviewed, notReviewed] = [cohortOf(groups.reviewed), cohortOf(groups.notReviewed)];
  const { costUsd, inputTokens, outputTokens } = spendingOf(records);
  return {
    since: since.toISOString(),
    reviewed: reviewed.pullRequests,
    notReviewed: notReviewed.pullRequests,
    ...outcomesOf(records.flatMap(({ threads }) => threads)),
    costUsd,
    tokens: inputTokens + outputTokens,
    medianSecondsToMerge: { reviewed: reviewed.secondsToMerge.median, notReviewed: notReviewed.secondsToMerge.median },
    meanHumanComments: { reviewed: reviewed.humanComments.mean, notReviewed: notReviewed.humanComments.mean },
  };
}

function costFigures(records: readonly PullRequestRecord[], period: Period): CostFigures {
  const total = spendingOf(records);
  const models = [...new Set(records.flatMap(({ usage }) => Object.keys(usage ?? {})))].sort();
  const byModel = models.map((name) => ({ name, ...spendingOf(records.flatMap((each) => shareOf(each, name))) }));
  return { ...total, byModel, forecast: forecast(records, total, period) };
}

export function spendingOf(records: readonly PullRequestRecord[]): Spending {
  const { byModel: _, ...usage } = sumUsage(...records.map((record) => ({ byModel: record.usage ?? {} })));
  const isUnknown = ({ usage }: PullRequestRecord): boolean =>
    usage === null || Object.values(usage).some(({ costUsd }) => costUsd === null);
  const unknownCostPullRequests = countOf(records, isUnknown);
  const knownCostUsd = sum(records.flatMap(({ usage }) => Object.values(usage ?? {}).map((each) => each.costUsd ?? 0)));
  const costUsd = unknownCostPullRequests > 0 ? null : knownCostUsd;
  const tokens = records.some((record) => record.usage === null) ? null : usage.inputTokens + usage.outputTokens;
  const reviewed = countOf(records, ({ review }) => review === 'reviewed');
  const accepted = sum(records.map(({ threads }) => countOf(threads, isActedOn)));
  return {
    ...usage,
    costUsd,
    knownCostUsd,
    unknownCostPullRequests,
    costPerPullRequestUsd: ratio(costUsd, reviewed),
    costPerAcceptedFindingUsd: ratio(costUsd, accepted),
    tokensPerPullRequest: ratio(tokens, reviewed),
    tokensPerAcceptedFinding: ratio(tokens, accepted),
  };
}

/** The pull request as if only this model had worked on it. */
function shareOf(record: PullRequestRecord, model: string): PullRequestRecord[] {
  const usage = record.usage?.[model];
  const threads = record.threads.filter(({ sources }) => sources.includes(model));
  return usage ? [{ ...record, usage: { [model]: usage }, threads }] : [];
}

/**
 * Scales the spending to a month. Days before the first review are left out: they would make a new installation look
 * cheap.
 */
function forecast(records: readonly PullRequestRecord[], total: Spending, { until }: Period): CostFigures['forecast'] {
  const starts = records.filter(({ review }) => review !== 'none').map(({ createdAt }) => Date.parse(createdAt));
  if (starts.length === 0) return null;
  const fromDays = Math.ceil((+until - starts.reduce((a, b) => Math.min(a, b))) / DAY_MS);
  const months = fromDays / DAYS_IN_MONTH;
  return {
    fromDays,
    costUsd: ratio(total.costUsd, months),
    tokens: Math.round((total.inputTokens + total.outputTokens) / months),
  };
}
