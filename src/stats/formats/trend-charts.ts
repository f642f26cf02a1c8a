import { html } from 'hono/html';
import { columnChart, lineChart, type Series } from '../../render/charts.ts';
import { card, type Html } from '../../render/html.ts';
import { compact, decimal, percent, usd } from '../../render/numbers.ts';
import type { Figures, TrendPoint } from '../figures.ts';
import type { Rate } from '../measures.ts';
import type { TimeStep } from '../period.ts';

type Trend = Figures['trend'];
type Compared = TrendPoint['meanHumanComments'];

const DAY_LABEL = new Intl.DateTimeFormat('en', { timeZone: 'UTC', month: 'short', day: 'numeric' });
const MONTH_LABEL = new Intl.DateTimeFormat('en', { timeZone: 'UTC', month: 'short', year: 'numeric' });
const TIME_UNITS = [
  ['d', 86_400],
  ['h', 3600],
] as const;
/** A time unit is used once the longest value is this many of it. */
const MIN_UNITS = 3;

export function stepLabel(since: Date | string, step: TimeStep): string {
  return (step === 'month' ? MONTH_LABEL : DAY_LABEL).format(new Date(since));
}

export function ratesTrend(trend: Trend): Html {
  const shares = (pick: (point: TrendPoint) => Rate): Pick<Series, 'values' | 'band'> => {
    const rates = trend.points.map(pick);
    return {
      values: rates.map(({ value }) => value),
      band: rates.map(({ low, high }) => (low === null || high === null ? null : [low, high])),
    };
  };
  const series: Series[] = [
    { name: 'Acted on', tone: 'good', ...shares((point) => point.actedOn) },
    { name: 'False positives', tone: 'bad', ...shares((point) => point.falsePositive) },
  ];
  const title = 'Acted-on and false-positive rates';
  const chart = lineChart({ title, labels: labelsOf(trend), series, format: percent, max: 1 });
  return card(title, chart, `By ${trend.step}, with 95% intervals shaded`);
}

export function volumeTrend(trend: Trend): Html {
  const series: Series[] = [
    { name: 'Reviewed', tone: 'accent', values: trend.points.map(({ reviewed }) => reviewed) },
    { name: 'Not reviewed', tone: 'faint', values: trend.points.map(({ notReviewed }) => notReviewed) },
  ];
  const title = 'Pull requests opened';
  return card(title, columnChart({ title, labels: labelsOf(trend), series }), totalsBy(trend));
}

export function costTrends(trend: Trend): Html {
  const { points } = trend;
  const labels = labelsOf(trend);
  const costs = points.map(({ costUsd, knownCostUsd }) => costUsd ?? (knownCostUsd || null));
  // With no price at all, the steps in which nothing ran would make a chart of zeros.
  const isUnpriced = costs.includes(null) && !costs.some(Boolean);
  const dollars: Series = {
    name: 'US dollars',
    tone: 'accent',
    values: isUnpriced ? costs.map(() => null) : costs,
    bounds: points.map(({ costUsd, knownCostUsd }) => costUsd === null && knownCostUsd > 0),
  };
  const tokens: Series = {
    name: 'Input and output',
    tone: 'violet',
    values: points.map((point) => point.tokens),
    bounds: points.map(({ isLowerBound }) => isLowerBound === true),
  };
  const note = ({ bounds }: Series): string =>
    `${totalsBy(trend)}${bounds?.includes(true) ? '. Some bars are lower bounds' : ''}`;
  const unknown = costs.includes(null) && !isUnpriced ? '. A question mark is unknown.' : '';
  const cost = columnChart({
    title: 'Cost',
    labels,
    series: [dollars],
    format: (value) => (value < 10 ? usd(value) : `$${compact(value)}`),
  });
  const tokenChart = columnChart({ title: 'Tokens', labels, series: [tokens] });
  return html`${card('Cost', cost, note(dollars) + unknown)}${card('Tokens', tokenChart, note(tokens))}`;
}

export function mergeTimeTrend(trend: Trend): Html {
  const times = trend.points.map((point) => point.medianSecondsToMerge);
  const title = 'Time to merge';
  const longest = Math.max(...times.flatMap(({ reviewed, notReviewed }) => [reviewed ?? 0, notReviewed ?? 0]));
  const [unit, seconds] = TIME_UNITS.find(([, size]) => longest >= MIN_UNITS * size) ?? ['min', 60];
  const series = compared(times, seconds);
  const chart = lineChart({ title, labels: labelsOf(trend), series, format: (time) => `${compact(time)} ${unit}` });
  return card(title, chart, `Median, by ${trend.step}. Recent ones look fast while the slow are still open.`);
}

export function commentsTrend(trend: Trend): Html {
  const title = "People's own comments";
  const series = compared(trend.points.map((point) => point.meanHumanComments));
  const chart = lineChart({ title, labels: labelsOf(trend), series, format: decimal });
  return card(title, chart, `Mean per merged pull request, by ${trend.step}. A fall may mean less careful reading.`);
}

function compared(points: readonly Compared[], unit = 1): Series[] {
  const values = (group: keyof Compared): Series['values'] =>
    points.map(({ [group]: value }) => (value === null ? null : value / unit));
  return [
    { name: 'Reviewed', tone: 'accent', values: values('reviewed') },
    { name: 'Not reviewed', tone: 'muted', values: values('notReviewed') },
  ];
}

function totalsBy({ step }: Trend): string {
  return step === 'day' ? 'By day' : `By ${step}; the first and last may be partial`;
}

function labelsOf({ points, step }: Trend): string[] {
  return points.map(({ since }) => stepLabel(since, step));
}
