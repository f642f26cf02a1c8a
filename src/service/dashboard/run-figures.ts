import { html } from 'hono/html';
import { columnChart } from '../../render/charts.ts';
import { BAR, card, figure, grid, type Html, meter, numberColumns, table } from '../../render/html.ts';
import { count, UNKNOWN, usd } from '../../render/numbers.ts';
import { stepLabel } from '../../stats/formats/trend-charts.ts';
import { sum } from '../../stats/measures.ts';
import { isWithin, type Period, splitPeriod } from '../../stats/period.ts';
import { RUN_OUTCOMES, type RunTotal } from '../storage/run-list.ts';
import { type Address, href } from './address.ts';
import { OUTCOMES } from './format.ts';

/** `list` is the address of the same runs, which each outcome narrows. */
export function runFigures(totals: readonly RunTotal[], period: Period, list: Address): Html {
  const groups = RUN_OUTCOMES.map((outcome) => ({
    outcome,
    ...OUTCOMES[outcome],
    days: totals.filter((each) => each.outcome === outcome),
  })).filter(({ days }) => days.length > 0);
  const { step, parts } = splitPeriod(period);
  const title = `Runs by ${step}`;
  const labels = parts.map(({ since }) => stepLabel(since, step));
  const series = groups.map(({ name, tone, days }) => ({
    name,
    tone,
    values: parts.map((part) => runsIn(days.filter(({ day }) => isWithin(day, part)))),
  }));
  const rows = groups.map(({ outcome, name, tone, days }) => [
    html`<a href="${href({ ...list, outcome })}">${name}</a>`,
    meter(runsIn(days) / runsIn(totals), tone),
    figure(count(runsIn(days))),
    costCell(days),
  ]);
  const columns = [{ heading: 'Outcome' }, BAR, ...numberColumns('Runs', 'Cost')];
  return grid([card(title, columnChart({ title, labels, series })), card('How they ended', table(columns, rows))]);
}

function runsIn(totals: readonly RunTotal[]): number {
  return sum(totals.map(({ runs }) => runs));
}

function costCell(totals: readonly RunTotal[]): Html | string {
  if (totals.every(({ tokens }) => tokens === 0)) return '–';
  const known = sum(totals.map(({ knownCostUsd }) => knownCostUsd));
  if (totals.every(({ unpriced }) => unpriced === 0)) return usd(known);
  return figure(UNKNOWN, known > 0 ? `at least ${usd(known)}` : '');
}
