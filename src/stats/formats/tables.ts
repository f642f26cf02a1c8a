import { ENGLISH } from '../../i18n/en.ts';
import { plural } from '../../i18n/format.ts';
import type { Cell, Section, Table } from '../../render/document.ts';
import { atLeast, compact, count, decimal, duration, percent, UNKNOWN, usd } from '../../render/numbers.ts';
import type { Cost, CostFigures, Spending } from '../cost.ts';
import type { Cohort, Figures } from '../figures.ts';
import { type Rate, type Spread, sum } from '../measures.ts';
import type { CauseCount, NamedOutcomes, ThreadFigures } from '../outcomes.ts';
import type { ThreadFate } from '../record.ts';
import type { StatsReport } from '../report.ts';

// The tables and phrases that the terminal, Markdown and HTML all show.

const FATES: Readonly<Record<ThreadFate, { name: string; tone: 'good' | 'bad' | 'muted' }>> = {
  fixed: { name: 'Fixed', tone: 'good' },
  'suggestion-applied': { name: 'Suggestion applied', tone: 'good' },
  withdrawn: { name: 'Withdrawn as wrong', tone: 'bad' },
  'wont-fix': { name: "Won't fix", tone: 'muted' },
  'handed-over': { name: 'Handed to a human', tone: 'muted' },
  resolved: { name: 'Closed without a word', tone: 'muted' },
  open: { name: 'Still open', tone: 'muted' },
};

export const CAUSE_NAMES: Readonly<Record<CauseCount['name'], string>> = {
  'deliberate-design': 'Deliberate design misread',
  'existing-code-overlooked': 'Existing code overlooked',
  'guideline-applied-mechanically': 'Guideline applied mechanically',
  'language-misunderstood': 'Language or framework misunderstood',
  'domain-knowledge': 'Domain knowledge lacking',
  other: 'Other',
  unknown: 'Unknown',
};

const NO_SAMPLE: Cell = { text: UNKNOWN, note: 'no sample' };

export function fatesTable({ fates, threads: all, reactions }: ThreadFigures): Section {
  return {
    heading: 'What became of each thread',
    table: {
      header: ['Fate', 'Threads', 'Share'],
      rows: fates.map(({ name, threads }) => [FATES[name].name, { text: count(threads) }, percent(threads / all)]),
      bars: fates.map(({ name, threads }) => ({ share: threads / all, tone: FATES[name].tone })),
    },
    notes: [
      reactions
        ? `Reactions: ${count(reactions.up)} thumbs up, ${count(reactions.down)} thumbs down.`
        : 'Reactions: unknown, as the forge has none.',
    ],
  };
}

export function causesTable({ causes, modelLabelled: labels }: ThreadFigures): Section {
  const threadsOf = (cause: CauseCount): number => cause.recorded + cause.modelLabelled;
  const all = Math.max(sum(causes.map(threadsOf)), 1);
  return {
    heading: 'Causes of false positives',
    mark: 'model-labelled',
    table: {
      header: ['Cause', ...(labels ? ['When withdrawn', 'Labelled later'] : ['Threads'])],
      rows: causes.map(({ name, recorded, modelLabelled }) => [
        CAUSE_NAMES[name],
        { text: count(recorded) },
        ...(labels ? [{ text: count(modelLabelled) }] : []),
      ]),
      bars: causes.map((cause) => ({
        share: threadsOf(cause) / all,
        tone: cause.name === 'unknown' ? 'muted' : 'bad',
      })),
    },
    notes: [labels ? labelledRate(labels) : 'The reviewing model names a cause as it withdraws a finding.'],
  };
}

function labelledRate({ threads, falsePositive }: NonNullable<ThreadFigures['modelLabelled']>): string {
  const basis = falsePositive.of > 0 ? ` (${sample(falsePositive)}; ${interval(falsePositive)})` : '';
  return `With a model's labels on ${plural(threads, 'unclear thread')}, the false-positive rate is ${percent(falsePositive.value)}${basis}.`;
}

/** The acted-on and false-positive rates, split in four ways. */
export function rateTables(outcomes: ThreadFigures): Section[] {
  const rates = (heading: string, column: string, groups: readonly NamedOutcomes[], names = {}): Section => {
    const labels = new Map(Object.entries<string>(names));
    const rows = groups.map(({ name, actedOn, falsePositive }) => [
      labels.get(name) ?? name,
      rateCell(actedOn),
      rateCell(falsePositive),
    ]);
    return { heading, table: { header: [column, 'Acted on', 'False positives'], rows } };
  };
  return [
    rates('By severity', 'Severity', outcomes.bySeverity, ENGLISH.severity),
    rates('By confidence', 'Confidence', outcomes.byConfidence),
    rates('By category', 'Category', outcomes.byCategory, ENGLISH.category),
    rates('By model', 'Model or check', outcomes.byModel),
  ];
}

export function costTable(cost: CostFigures): Section {
  const { byModel, unknownCostPullRequests: unknown } = cost;
  const spenders = byModel.length === 1 ? byModel : [...byModel, { ...cost, name: 'Total' }];
  const rows = spenders.map((spent) => [
    { text: spent.name, note: traffic(spent) },
    { text: costText(spent) },
    ...[spent.reviewedPullRequests, spent.acceptedFindings].map((among) => ({
      text: costText(spent, among),
      note: tokensText(spent, among),
    })),
  ]);
  return {
    heading: 'Cost by model',
    lead:
      unknown > 0
        ? `The cost of ${plural(unknown, 'pull request')} is not wholly known: a model has no known price, a run was cut off or is still at work, or the record of it is gone.`
        : 'What the models were paid for, at the prices known when each review ran.',
    table: { header: ['Model', 'Cost', 'Per pull request', 'Per accepted finding'], rows },
  };
}

function traffic({ calls, inputTokens, cachedInputTokens, outputTokens, isLowerBound }: Spending): string {
  const cached = cachedInputTokens > 0 ? ` (${compact(cachedInputTokens)} cached)` : '';
  return `${atLeast(plural(calls, 'call'), isLowerBound)}, ${compact(inputTokens)} tokens in${cached}, ${compact(outputTokens)} out`;
}

export function paceTable({ comparison }: Figures): Section {
  const time = ({ median, p90, sample }: Spread): Cell =>
    sample === 0
      ? NO_SAMPLE
      : { text: duration(median), note: `of ${count(sample)}`, detail: `90% within ${duration(p90)}` };
  return {
    heading: 'Did the team work differently?',
    lead: 'The groups differ in more than the review, so a gap between them does not prove its cause.',
    table: sideBySide(comparison, {
      'Pull requests': ({ pullRequests, merged }) => ({ text: count(pullRequests), note: `${count(merged)} merged` }),
      "Time to a person's first review": (cohort) => time(cohort.secondsToFirstHumanReview),
      'Time to approval': (cohort) => time(cohort.secondsToApproval),
      'Time to merge': (cohort) => time(cohort.secondsToMerge),
      "People's own comments per pull request": ({ humanComments: { mean, sample } }) =>
        sample === 0 ? NO_SAMPLE : { text: decimal(mean), note: `mean of ${count(sample)}` },
    }),
    notes: ['Times are medians, from the opening of the pull request.'],
  };
}

/** `days` is for how long after a merge a fix counts, or null when defects were not looked for. */
export function defectsTable({ comparison }: Figures, days: number | null): Section {
  const heading = 'Defects after merge';
  if (days === null) return { heading, lead: 'Unknown: they were not looked for.' };
  // Where no merge was traced, the count is unknown and not zero.
  const commits = ({ afterMerge }: Cohort, kind: 'reverts' | 'fixes' | 'flagged'): Cell => ({
    text: count(afterMerge.traced > 0 ? afterMerge[kind] : null),
  });
  return {
    heading,
    mark: 'estimate',
    lead: "Later reverts and fix commits that touch a pull request's lines, found with git. Some are missed, and some are no defect.",
    table: sideBySide(comparison, {
      'Merged pull requests traced': ({ afterMerge, merged }) => ({
        text: count(afterMerge.traced),
        note: `of ${count(merged)}`,
      }),
      'Later reverted or fixed': ({ afterMerge }) => rateCell(afterMerge.withDefect),
      Reverts: (cohort) => commits(cohort, 'reverts'),
      'Fix commits': (cohort) => commits(cohort, 'fixes'),
      'Of these, at a place we had flagged': (cohort) => commits(cohort, 'flagged'),
    }),
    notes: [
      `A revert or fix counts within ${plural(days, 'day')} of the merge. The rate leaves out merges more recent than that.`,
    ],
  };
}

/** A table with a column for each cohort, and a row for each entry of `rows`. */
function sideBySide(
  { reviewed, notReviewed, baseline }: Figures['comparison'],
  rows: Readonly<Record<string, (cohort: Cohort) => Cell>>,
): Table {
  const cohorts = baseline ? [reviewed, notReviewed, baseline] : [reviewed, notReviewed];
  return {
    header: ['', 'Reviewed', 'Not reviewed', ...(baseline ? ['Baseline'] : [])],
    rows: Object.entries(rows).map(([name, cell]) => [name, ...cohorts.map(cell)]),
  };
}

export function rateCell(rate: Rate): Cell {
  return rate.of === 0 ? NO_SAMPLE : { text: percent(rate.value), range: interval(rate), note: sample(rate) };
}

/** What `--classify` did and cost. Empty without it. */
export function classificationNote({ classification, total }: StatsReport): string {
  if (!classification) return '';
  const { model, usage } = classification;
  const labelled = plural(total.outcomes.modelLabelled?.threads ?? 0, 'unclear thread');
  return `Model-labelled: ${labelled}, by ${model}. That took ${plural(usage.calls, 'call')} (cost ${atLeast(usd(usage.costUsd), usage.isLowerBound)}), which no figure above includes.`;
}

export function interval({ low, high }: Rate): string {
  return low === null || high === null ? '' : `${Math.floor(low * 100)}–${Math.ceil(high * 100)}%`;
}

export function sample(rate: Rate): string {
  return `${count(rate.count)} of ${count(rate.of)}`;
}

/** A cost, or its share for each of so many. One that is known only in part is given as its lower bound. */
export function costText({ costUsd, knownCostUsd }: Cost, among = 1): string {
  if (among === 0 || (costUsd === null && knownCostUsd === 0)) return UNKNOWN;
  return atLeast(usd(knownCostUsd / among), costUsd === null);
}

/** The tokens of some spending, or their share for each of so many. Empty where nothing is known. */
export function tokensText({ inputTokens, outputTokens, isLowerBound }: Spending, among = 1): string {
  const all = inputTokens + outputTokens;
  return among === 0 || (isLowerBound && all === 0) ? '' : tokens(all / among, isLowerBound);
}

export function tokens(amount: number, isLowerBound = false): string {
  return atLeast(`${compact(amount)} tokens`, isLowerBound);
}
