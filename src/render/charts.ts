import { html } from 'hono/html';
import type { Html } from './html.ts';
import { atLeast, compact } from './numbers.ts';
import type { Tone } from './stylesheet.ts';

// Positions are percentages, so a chart fills any width while its text keeps its size.

export interface Series {
  /** Which of the values are lower bounds. */
  readonly bounds?: readonly boolean[];
  readonly name: string;
  readonly tone: Tone;
  /** A value for each label. Null is unknown, and is never drawn as zero. */
  readonly values: ReadonlyArray<number | null>;
  /** The interval around each value, which a line chart shades. */
  readonly band?: ReadonlyArray<readonly [low: number, high: number] | null>;
}

export interface Chart {
  /** The chart's name, for screen readers. */
  readonly title: string;
  readonly labels: readonly string[];
  readonly series: readonly Series[];
  readonly format?: (value: number) => string;
  /** The top of the scale. Default: a round number above the data. */
  readonly max?: number;
}

const GRID_STEPS = 4;
/** The number of axis labels that fit on a phone. */
const MAX_LABELS = 5;
const COLUMN_SHARE = 0.7;
const MAX_COLUMN_WIDTH = 12;

/** Draws the series as stacked columns. A column with nothing known shows a question mark. */
export function columnChart(chart: Chart): Html {
  const { labels, series } = chart;
  const stack = (index: number, count: number): number =>
    series.slice(0, count).reduce((sum, { values }) => sum + (values[index] ?? 0), 0);
  const top = chart.max ?? roundTop(labels.map((_, index) => stack(index, series.length)));
  const width = Math.min((100 / labels.length) * COLUMN_SHARE, MAX_COLUMN_WIDTH);
  const columns = labels.map((_, index) => {
    const x = across(index, chart);
    if (series.every(({ values }) => values[index] === null)) {
      return html`<text x="${x}%" y="100%" dy="-4" text-anchor="middle">?</text>`;
    }
    return series.map((each, layer) => {
      const value = each.values[index];
      if (!value) return '';
      const y = down(stack(index, layer + 1), top);
      return html`<rect class="fill ${each.tone}" x="${round(x - width / 2)}%" y="${y}%" width="${round(width)}%" height="${round((value / top) * 100)}%">${tooltip(chart, each, index)}</rect>`;
    });
  });
  return frame(chart, top, html`${columns}`);
}

export function lineChart(chart: Chart): Html {
  const highest = chart.series.flatMap(({ values, band }) => values.map((value, at) => band?.[at]?.[1] ?? value ?? 0));
  const top = chart.max ?? roundTop(highest);
  const point = (index: number, value = 0): string => `${across(index, chart)},${down(value, top)}`;
  const shapes = chart.series.flatMap(({ values, band, tone }) =>
    knownRuns(values).map((run) => {
      const edge = (side: 0 | 1): string[] => run.map((index) => point(index, band?.[index]?.[side]));
      const shade =
        band && html`<polygon class="band ${tone}" points="${[...edge(0), ...edge(1).reverse()].join(' ')}"/>`;
      return html`${shade}<polyline class="line ${tone}" points="${run.map((index) => point(index, values[index] ?? 0)).join(' ')}"/>`;
    }),
  );
  const whiskers = chart.series.flatMap((each) => each.values.map((_, index) => whisker(chart, each, index, top)));
  const dots = chart.series.flatMap((each) =>
    each.values.map((value, index) =>
      value === null
        ? ''
        : html`<circle class="fill ${each.tone}" cx="${across(index, chart)}%" cy="${down(value, top)}%" r="3.5">${tooltip(chart, each, index)}</circle>`,
    ),
  );
  return frame(
    chart,
    top,
    html`<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">${shapes}</svg>${whiskers}${dots}`,
  );
}

/** The interval of a value with no known neighbour, drawn as a bar since it has no area to shade. */
function whisker(chart: Chart, { values, band, tone }: Series, index: number, top: number): Html | '' {
  const range = band?.[index];
  if (!range || (values[index - 1] ?? values[index + 1] ?? null) !== null) return '';
  const x = across(index, chart);
  return html`<line class="whisker ${tone}" x1="${x}%" x2="${x}%" y1="${down(range[0], top)}%" y2="${down(range[1], top)}%"/>`;
}

function frame({ title, labels, series, format = compact }: Chart, top: number, marks: Html): Html {
  if (series.every(({ values }) => values.every((value) => value === null))) {
    return html`<p class="blank note">Unknown for the whole period</p>`;
  }
  const rules = Array.from({ length: GRID_STEPS + 1 }, (_, step) => {
    const value = (top * step) / GRID_STEPS;
    const y = down(value, top);
    return html`<line class="rule" x2="100%" y1="${y}%" y2="${y}%"/><text x="-8" y="${y}%" dy="4" text-anchor="end">${format(value)}</text>`;
  });
  const every = Math.ceil(labels.length / MAX_LABELS);
  const ticks = labels.map((label, index) =>
    index % every === 0
      ? html`<text x="${across(index, { labels })}%" y="100%" dy="18" text-anchor="middle">${label}</text>`
      : '',
  );
  const drawn = series.filter(({ values }) => values.some((value) => value !== null));
  const legend = drawn.map(({ name, tone }) => html`<li class="${tone}">${name}</li>`);
  return html`<figure><div class="chart"><svg role="img" aria-label="${title}">${rules}${ticks}${marks}</svg></div><ul class="legend">${legend}</ul></figure>`;
}

function tooltip({ labels, format = compact }: Chart, { name, values, bounds }: Series, index: number): Html {
  return html`<title>${labels[index]} · ${name}: ${atLeast(format(values[index] ?? 0), bounds?.[index])}</title>`;
}

/** The indexes of each unbroken stretch of known values. */
function knownRuns(values: ReadonlyArray<number | null>): number[][] {
  const runs: number[][] = [[]];
  for (const [index, value] of values.entries()) {
    if (value === null) runs.push([]);
    else runs.at(-1)?.push(index);
  }
  return runs.filter((run) => run.length > 1);
}

/** The top of the scale, chosen so that every grid line has a round value, and a whole one for counts. */
function roundTop(values: readonly number[]): number {
  const least = Math.max(...values, values.every(Number.isInteger) ? GRID_STEPS : 0) / GRID_STEPS;
  const magnitude = 10 ** Math.floor(Math.log10(least));
  return ([1, 2, 3, 4, 5].find((step) => step * magnitude >= least) ?? 10) * magnitude * GRID_STEPS;
}

function across(index: number, { labels }: Pick<Chart, 'labels'>): number {
  return round(((index + 0.5) / labels.length) * 100);
}

function down(value: number, top: number): number {
  return round(100 - (value / top) * 100);
}

function round(value: number): number {
  return Math.round(value * 100) / 100;
}
