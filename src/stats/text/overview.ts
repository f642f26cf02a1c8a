import { plural } from '../../i18n/format.ts';
import { compact, count, percent, usd } from '../../render/numbers.ts';
import type { Figures, Spending } from '../figures.ts';
import { interval, sample } from '../labels.ts';
import type { Rate } from '../measures.ts';
import { day } from '../period.ts';
import type { ReportedPeriod, StatsReport } from '../report.ts';
import { NOT_APPLICABLE, type Section } from './section.ts';

export const VERDICTS = {
  complete: '',
  partial: 'Incomplete: the figures lack what is named under Problems.',
  failed: 'Failed: nothing could be read, so there are no figures.',
} as const;

export function subjectOf({ projects }: StatsReport): string {
  return projects.length === 1 ? (projects[0]?.name ?? '') : plural(projects.length, 'project');
}

export function describePeriods({ period, baseline }: StatsReport): string {
  const days = ({ since, until }: ReportedPeriod): string =>
    [...new Set([day(since), day(new Date(Date.parse(until) - 1))])].join(' to ');
  return `Opened ${days(period)} (UTC)${baseline ? `; baseline ${days(baseline)}` : ''}`;
}

export function share({ value }: Rate): string {
  return value === null ? NOT_APPLICABLE : percent(value);
}

export function shareOfSample(rate: Rate): string {
  return rate.of === 0 ? NOT_APPLICABLE : `${share(rate)} of ${count(rate.of)}`;
}

export function costOf({ costUsd, knownCostUsd }: Spending): string {
  return costUsd === null && knownCostUsd > 0 ? `at least ${usd(knownCostUsd)}` : usd(costUsd);
}

export function headline({ pullRequests, outcomes, cost }: Figures): Section {
  const { opened, reviewed, attempted, summaryOnlyFindings } = pullRequests;
  const row = (name: string, rate: Rate): string[] => [name, share(rate), interval(rate), sample(rate)];
  const labelled = outcomes.modelLabelled;
  const rows = [
    row('Acted on', outcomes.actedOn),
    row('False positives', outcomes.falsePositive),
    ...(labelled ? [row('False positives, with model labels', labelled.falsePositive)] : []),
    row('No verdict', outcomes.noVerdict),
  ];
  const spent = `${plural(outcomes.threads, 'thread')}, ${compact(cost.inputTokens + cost.outputTokens)} tokens, cost ${costOf(cost)}`;
  return {
    heading:
      opened === 0
        ? 'No pull requests to count'
        : `Reviewed ${count(reviewed)} of ${plural(opened, 'pull request')}${reviewed > 0 ? `: ${spent}` : ''}`,
    tables: outcomes.threads > 0 ? [{ header: ['', 'Rate', '95% interval', 'Threads'], rows }] : [],
    notes: [
      outcomes.threads > 0
        ? 'Acted on: fixed, out of all threads. False positives: withdrawn as wrong, out of the threads with a verdict. A thread with no verdict never counts as good.'
        : '',
      attempted > 0 ? `On ${plural(attempted, 'pull request')}, Secondlook ran but completed no review.` : '',
      summaryOnlyFindings > 0 ? `In no rate: ${plural(summaryOnlyFindings, 'finding')} without a thread.` : '',
    ],
  };
}

export function byProject({ projects, total }: StatsReport): Section {
  const row = (name: string, figures: Figures | null): string[] => {
    if (!figures) return [name, 'not read'];
    const { pullRequests, outcomes, cost } = figures;
    const rates = [outcomes.actedOn, outcomes.falsePositive].map(shareOfSample);
    return [name, `${count(pullRequests.reviewed)} of ${count(pullRequests.opened)}`, ...rates, costOf(cost)];
  };
  const rows = [...projects.map(({ name, figures }) => row(name, figures)), row('Total', total)];
  return {
    heading: 'Projects',
    tables: [{ header: ['', 'Reviewed', 'Acted on', 'False positives', 'Cost'], rows }],
    notes: [],
  };
}

export function aboutWindow({ afterMergeDays: days, records }: StatsReport): string {
  const isTraced = days !== null && records.some(({ afterMerge }) => afterMerge !== null);
  return isTraced ? `A revert or fix counts within ${plural(days, 'day')} of the merge.` : '';
}

export function aboutClassification({ classification, total }: StatsReport): string {
  if (!classification) return '';
  const { model, usage } = classification;
  const labelled = plural(total.outcomes.modelLabelled?.threads ?? 0, 'unclear thread');
  return `Model-labelled: ${labelled}, by ${model}. That took ${plural(usage.calls, 'call')} (cost ${usd(usage.costUsd)}), which no figure above includes.`;
}
