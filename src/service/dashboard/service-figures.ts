import { groupBy } from '../../core/collections.ts';
import { costFigures, type Spender, type Spending, spendingOf } from '../../stats/cost.ts';
import { computeFigures, type Figures } from '../../stats/figures.ts';
import { countOf } from '../../stats/measures.ts';
import { outcomesOf } from '../../stats/outcomes.ts';
import { isWithin, type Period, splitPeriod } from '../../stats/period.ts';
import type { Standing } from '../../stats/ranking.ts';
import type { PullRequestRecord } from '../../stats/record.ts';
import type { Sql } from '../storage/database.ts';
import { listRecords } from '../storage/runs.ts';
import { type Spending as Spent, spendingBy, usageByPullRequest } from '../storage/spending.ts';
import { asCost, sumSpent } from './format.ts';

// The figures of `stats`, with the service's own costs in place of those in the summaries. These stand when a summary
// is deleted, and belong to the day of their run, as on every other page.

export interface ProjectStanding {
  readonly name: string;
  readonly figures: Standing;
}

export interface ServiceFigures {
  readonly total: Figures;
  readonly projects: readonly ProjectStanding[];
  /** Those that were opened or had a run in the period. */
  readonly records: readonly PullRequestRecord[];
}

export async function readFigures(sql: Sql, period: Period, project?: string): Promise<ServiceFigures> {
  const filter = { project, since: period.since };
  const [records, usages, byDay, byProject] = await Promise.all([
    listRecords(sql, period.since, project),
    usageByPullRequest(sql, filter),
    spendingBy(sql, 'day', filter),
    spendingBy(sql, 'project', filter),
  ]);
  const recordOf = new Map(records.map((record) => [keyOf(record), record]));
  const firstDay = new Date(Math.min(+period.until, ...byDay.map(({ day }) => +day))).toISOString();
  const spenders = usages
    .filter(({ usage, isLowerBound }) => isLowerBound || Object.keys(usage).length > 0)
    .map((each): Spender & { project: string } => {
      const { review = 'attempted', threads = [] } = recordOf.get(keyOf(each)) ?? {};
      const { project, usage, isLowerBound } = each;
      return { project, usage, isLowerBound: isLowerBound || undefined, review, threads, createdAt: firstDay };
    });

  const figures = computeFigures(records, period, null);
  const { parts } = splitPeriod(period);
  const points = figures.trend.points.map((point, index) => {
    const part = parts[index];
    const spent = sumSpent(byDay.filter(({ day }) => part && isWithin(day, part)));
    return { ...point, ...asCost(spent), tokens: spent.inputTokens + spent.outputTokens };
  });
  const cost = withSpent(costFigures(spenders, period), byDay);

  const opened = groupByProject(records.filter(({ createdAt }) => isWithin(createdAt, period)));
  const [spendersIn, spentIn] = [groupByProject(spenders), groupByProject(byProject)];
  const names = new Map<string, readonly [{ project: string }, ...unknown[]]>([...opened, ...spentIn]);
  const projects = [...names].map(([key, [{ project: name }]]): ProjectStanding => {
    const own: PullRequestRecord[] = opened.get(key) ?? [];
    const pullRequests = { opened: own.length, reviewed: countOf(own, ({ review }) => review === 'reviewed') };
    const outcomes = outcomesOf(own.flatMap(({ threads }) => threads));
    const spending = withSpent(spendingOf(spendersIn.get(key) ?? []), spentIn.get(key) ?? []);
    return { name, figures: { pullRequests, outcomes, cost: spending } };
  });
  return { total: { ...figures, cost, trend: { ...figures.trend, points } }, projects, records };
}

/** Takes the sums from the store itself: usage by model cannot hold what is known of a model priced only in part. */
function withSpent<Sum extends Spending>(spending: Sum, spent: readonly Spent[]): Sum {
  const all = sumSpent(spent);
  return { ...spending, ...asCost(all), inputTokens: all.inputTokens, outputTokens: all.outputTokens };
}

export function keyOf({ project, number }: { readonly project: string; readonly number: number }): string {
  return `${project.toLowerCase()} ${number}`;
}

function groupByProject<Item extends { readonly project: string }>(
  items: readonly Item[],
): Map<string, [Item, ...Item[]]> {
  const groups = groupBy(items, ({ project }) => project.toLowerCase());
  return new Map(groups.map((own) => [own[0].project.toLowerCase(), own]));
}
