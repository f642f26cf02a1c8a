import { plural } from '../../i18n/format.ts';
import { compact, count, decimal, duration, percent, usd } from '../../render/numbers.ts';
import type { Cohort, Figures, Spending } from '../figures.ts';
import { CAUSE_NAMES, FATE_LABELS, interval, sample } from '../labels.ts';
import type { Spread } from '../measures.ts';
import type { NamedOutcomes } from '../outcomes.ts';
import { day } from '../period.ts';
import { costOf, headline, share, shareOfSample } from './overview.ts';
import { NOT_APPLICABLE, type Section } from './section.ts';

const STEPS = { day: 'Day', week: 'Week from', month: 'Month from' } as const;

/** A section with nothing to show is left out. */
export function figureSections(figures: Figures): Section[] {
  const details = [fates, rates, causes, costs, speed, comparison, afterMerge, trend].map((section) =>
    section(figures),
  );
  return [headline(figures), ...details.filter(({ tables }) => tables.some(({ rows }) => rows.length > 0))];
}

function section(heading: string, header: string[], rows: string[][], ...notes: string[]): Section {
  return { heading, tables: [{ header, rows }], notes };
}

function fates({ outcomes }: Figures): Section {
  const { threads: all, reactions } = outcomes;
  const shown = all === 0 ? [] : outcomes.fates;
  const rows = shown.map(({ name, threads }) => [FATE_LABELS[name][0], count(threads), percent(threads / all)]);
  const bars = shown.map(({ name, threads }) => ({ share: threads / all, tone: FATE_LABELS[name][1] }));
  return {
    heading: 'What became of the threads',
    tables: [{ header: ['', 'Threads', 'Share'], rows, bars }],
    notes: reactions ? [`Reactions to findings: ${count(reactions.up)} up, ${count(reactions.down)} down.`] : [],
  };
}

function rates({ outcomes }: Figures): Section {
  const group = (name: string, members: readonly NamedOutcomes[]): string[][] => [
    [name],
    ...members.map(({ name, actedOn, falsePositive }) => [
      name,
      ...[actedOn, falsePositive].flatMap((rate) => [count(rate.of), share(rate), interval(rate)]),
    ]),
  ];
  const rows = [
    ...group('By severity', outcomes.bySeverity),
    ...group('By category', outcomes.byCategory),
    ...group('By model or check', outcomes.byModel),
    ...group('By confidence', outcomes.byConfidence),
  ];
  const header = ['', 'Threads', 'Acted on', '95% interval', 'With verdict', 'False positives', '95% interval'];
  return section('Rates', header, outcomes.threads === 0 ? [] : rows);
}

function causes({ outcomes }: Figures): Section {
  const hasLabels = outcomes.modelLabelled !== null;
  const rows = outcomes.causes
    .filter(({ recorded, modelLabelled }) => recorded + modelLabelled > 0)
    .map(({ name, recorded, modelLabelled }) => [
      CAUSE_NAMES[name],
      count(recorded),
      ...(hasLabels ? [count(modelLabelled)] : []),
    ]);
  return section(
    'Causes of false positives',
    ['', 'When withdrawn', ...(hasLabels ? ['Model-labelled later'] : [])],
    rows,
    'A cause is model-labelled: the reviewing model names it as it withdraws a finding.',
  );
}

function costs({ cost }: Figures): Section {
  const row = (
    name: string,
    spent: Spending,
    total: string,
    each: Array<number | null>,
    show: typeof usd,
  ): string[] => {
    const isKnown = show === usd ? spent.costUsd !== null : true;
    return [name, total, ...each.map((value) => (value === null && isKnown ? NOT_APPLICABLE : show(value)))];
  };
  const spenders = cost.byModel.length === 1 ? cost.byModel : [...cost.byModel, { ...cost, name: 'All' }];
  const rows = [
    ['Cost'],
    ...spenders.map((it) =>
      row(it.name, it, costOf(it), [it.costPerPullRequestUsd, it.costPerAcceptedFindingUsd], usd),
    ),
    ['Tokens'],
    ...spenders.map((it) =>
      row(
        it.name,
        it,
        compact(it.inputTokens + it.outputTokens),
        [it.tokensPerPullRequest, it.tokensPerAcceptedFinding],
        compact,
      ),
    ),
  ];
  const { forecast, unknownCostPullRequests: unknown } = cost;
  return section(
    'Spending',
    ['', 'In all', 'Per pull request', 'Per accepted finding'],
    cost.byModel.length === 0 ? [] : rows,
    forecast
      ? `Forecast for a month, at the pace of ${plural(forecast.fromDays, 'day')}: ${compact(forecast.tokens)} tokens, cost ${usd(forecast.costUsd)}.`
      : '',
    unknown > 0
      ? `The cost of ${plural(unknown, 'pull request')} is unknown: a model has no known price, or a summary is lost.`
      : '',
  );
}

function speed({ speed }: Figures): Section {
  const row = (name: string, { sample, median, p90 }: Spread): string[][] =>
    sample === 0 ? [] : [[name, duration(median), duration(p90), count(sample)]];
  return section(
    "Secondlook's speed",
    ['', 'Median', '90th percentile', 'Pull requests'],
    [
      ...row('From opening to its first review', speed.secondsToFirstReview),
      ...row('At work, all runs together', speed.reviewSeconds),
    ],
  );
}

function cohortTable({ comparison }: Figures): {
  header: string[];
  row(name: string, cell: (cohort: Cohort) => string): string[];
} {
  const { reviewed, notReviewed, baseline } = comparison;
  const cohorts = baseline ? [reviewed, notReviewed, baseline] : [reviewed, notReviewed];
  return {
    header: ['', 'Reviewed', 'Not reviewed', ...(baseline ? ['Baseline'] : [])],
    row: (name, cell) => [name, ...cohorts.map(cell)],
  };
}

function comparison(figures: Figures): Section {
  const { header, row } = cohortTable(figures);
  const sampled = (text: string, { sample }: Spread): string =>
    sample === 0 ? NOT_APPLICABLE : `${text} (${count(sample)})`;
  const median = (spread: Spread): string => sampled(duration(spread.median), spread);
  const rows = [
    row('Pull requests', ({ pullRequests }) => count(pullRequests)),
    row('Merged', ({ merged }) => count(merged)),
    row("To a person's first review", ({ secondsToFirstHumanReview }) => median(secondsToFirstHumanReview)),
    row('To approval', ({ secondsToApproval }) => median(secondsToApproval)),
    row('To merge', ({ secondsToMerge }) => median(secondsToMerge)),
    row("People's own comments", ({ humanComments }) => sampled(decimal(humanComments.mean), humanComments)),
  ];
  return section(
    'How people review',
    header,
    figures.pullRequests.opened + (figures.comparison.baseline?.pullRequests ?? 0) === 0 ? [] : rows,
    'Times are medians from opening, and comments the mean for a merged pull request; the sample is in brackets. The groups differ in more than the review, so a gap is not proof of its effect.',
  );
}

function afterMerge(figures: Figures): Section {
  const { header, row } = cohortTable(figures);
  const rows = [
    row('Merges traced', ({ afterMerge }) => count(afterMerge.traced)),
    row('With a later defect', ({ afterMerge: { withDefect } }) =>
      withDefect.of === 0 ? NOT_APPLICABLE : `${share(withDefect)} (${sample(withDefect)})`,
    ),
    row('95% interval', ({ afterMerge }) => interval(afterMerge.withDefect) || NOT_APPLICABLE),
    row('Reverts', ({ afterMerge }) => count(afterMerge.reverts)),
    row('Fix commits', ({ afterMerge }) => count(afterMerge.fixes)),
    row('At a place we had flagged', ({ afterMerge }) => count(afterMerge.flagged)),
  ];
  const isTraced = Object.values(figures.comparison).some((cohort) => cohort?.afterMerge.traced);
  return section(
    'Defects after merge (an estimate)',
    header,
    isTraced ? rows : [],
    'Found with git, from later commits that revert or fix the same lines. The rate counts only merges that have been watched for the whole window.',
  );
}

function trend({ trend: { step, points } }: Figures): Section {
  const first = points.findIndex(({ reviewed }) => reviewed > 0);
  const rows = (first < 0 ? [] : points.slice(first)).map((point) => [
    day(point.since),
    `${count(point.reviewed)} of ${count(point.reviewed + point.notReviewed)}`,
    ...[point.actedOn, point.falsePositive].map(shareOfSample),
    usd(point.costUsd),
  ]);
  return section(
    'Trend',
    [STEPS[step], 'Reviewed', 'Acted on', 'False positives', 'Cost'],
    rows.length > 1 ? rows : [],
  );
}
