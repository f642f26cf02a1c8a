import { type RuleFigures, ruleFigures } from './company-rules.ts';
import { type Cost, type CostFigures, costFigures, spendingOf } from './cost.ts';
import { countOf, type Rate, rate, type Spread, spread, sum } from './measures.ts';
import { type Outcomes, outcomesOf, type ThreadFigures, threadFigures } from './outcomes.ts';
import { isWithin, type Period, splitPeriod, type TimeStep } from './period.ts';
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

export interface TrendPoint extends Outcomes, Cost {
  readonly since: string;
  readonly reviewed: number;
  readonly notReviewed: number;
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
  /** Absent when no finding cites one. */
  readonly companyRules?: readonly RuleFigures[];
  readonly speed: { readonly reviewSeconds: Spread; readonly secondsToFirstReview: Spread };
  readonly comparison: { readonly reviewed: Cohort; readonly notReviewed: Cohort; readonly baseline: Cohort | null };
  readonly trend: { readonly step: TimeStep; readonly points: readonly TrendPoint[] };
}

/** Computes every figure from the records. A pull request belongs to the period in which it was opened. */
export function computeFigures(all: readonly PullRequestRecord[], period: Period, baseline: Period | null): Figures {
  const records = openedIn(all, period);
  const { reviewed, notReviewed } = byReview(records);
  const { step, parts } = splitPeriod(period);
  // Each time is parsed once, since a company has tens of thousands of records.
  const dated = records.map((record) => ({ record, at: new Date(record.createdAt) }));
  const inPart = (part: Period): PullRequestRecord[] =>
    dated.filter(({ at }) => isWithin(at, part)).map(({ record }) => record);
  const companyRules = ruleFigures(records);
  return {
    pullRequests: {
      opened: records.length,
      reviewed: reviewed.length,
      attempted: countOf(records, ({ review }) => review === 'attempted'),
      summaryOnlyFindings: sum(records.map((record) => record.summaryOnlyFindings)),
    },
    outcomes: threadFigures(records.flatMap(({ threads }) => threads)),
    cost: costFigures(records, period),
    ...(companyRules.length > 0 && { companyRules }),
    speed: {
      reviewSeconds: spread(reviewed.map((record) => record.reviewSeconds)),
      secondsToFirstReview: secondsTo('firstReviewAt', reviewed),
    },
    comparison: {
      reviewed: cohortOf(reviewed),
      notReviewed: cohortOf(notReviewed),
      baseline: baseline && cohortOf(byReview(openedIn(all, baseline)).notReviewed),
    },
    trend: { step, points: parts.map((part) => trendPoint(inPart(part), part)) },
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
  const { costUsd, knownCostUsd, isLowerBound, inputTokens, outputTokens } = spendingOf(records);
  return {
    since: since.toISOString(),
    reviewed: reviewed.pullRequests,
    notReviewed: notReviewed.pullRequests,
    ...outcomesOf(records.flatMap(({ threads }) => threads)),
    costUsd,
    knownCostUsd,
    ...(isLowerBound && { isLowerBound }),
    tokens: inputTokens + outputTokens,
    medianSecondsToMerge: { reviewed: reviewed.secondsToMerge.median, notReviewed: notReviewed.secondsToMerge.median },
    meanHumanComments: { reviewed: reviewed.humanComments.mean, notReviewed: notReviewed.humanComments.mean },
  };
}
