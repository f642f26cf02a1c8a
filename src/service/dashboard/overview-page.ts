import { html } from 'hono/html';
import { columnChart } from '../../render/charts.ts';
import { BAR, card, figure, grid, type Html, meter, numberColumns, section, table } from '../../render/html.ts';
import { count, UNKNOWN, usd } from '../../render/numbers.ts';
import { computeFigures } from '../../stats/figures.ts';
import { atAGlance, inDetail, termsSection } from '../../stats/formats/html-sections.ts';
import { stepLabel } from '../../stats/formats/trend-charts.ts';
import { sum } from '../../stats/measures.ts';
import { isWithin, type Period, splitPeriod } from '../../stats/period.ts';
import { listRecords, listRuns, RUN_OUTCOMES, type RunTotal, totalRuns } from '../storage/runs.ts';
import { OUTCOMES } from './format.ts';
import { emptyState, href, type PageQuery, type PageRequest, type View } from './page.ts';
import { filterForm, lastDays, runTable } from './runs-page.ts';

/** The default period, as for `stats`. It is charted by week: one day has too few threads for a rate. */
const DEFAULT_DAYS = 90;
const LATEST_RUNS = 5;

const SCOPE: Html = html`<footer class="note">These figures cover the pull requests that this service has handled, each as its
last run left it. <code>secondlook stats</code> reads all from the forge, and adds a baseline and defects after merge.</footer>`;

export async function overviewPage(request: PageRequest): Promise<View> {
  const { service, query, now } = request;
  const { project, days } = query;
  const defaultDays = Math.min(DEFAULT_DAYS, service.options.retentionDays);
  const period = lastDays(days ?? defaultDays, now);
  const filter = { project, since: period.since };
  const [form, totals, latest, records] = await Promise.all([
    filterForm(request, { view: 'overview', defaultDays }),
    totalRuns(service.database, filter),
    listRuns(service.database, { ...filter, limit: LATEST_RUNS }),
    listRecords(service.database, period.since, project),
  ]);
  const figures = records.length > 0 && computeFigures(records, period, null);
  const runsLink = { view: 'runs', project, days: days ?? defaultDays } as const;
  const runs =
    totals.length === 0
      ? emptyState('No runs in this period', 'Open a pull request, or push to one.')
      : section(
          'Runs',
          'Every run that began in this period, also on older pull requests.',
          html`${runFigures(totals, period, runsLink)}<section class="card"><div class="heading"><h3>Latest runs</h3><a href="${href(runsLink)}">All runs</a></div>${runTable(latest, now)}</section>`,
        );
  return {
    tab: 'overview',
    title: 'Overview',
    body: html`<div class="heading"><h1>Overview</h1>${form}</div>
${figures ? html`${atAGlance(figures)}${runs}${inDetail(figures)}${termsSection()}${SCOPE}` : runs}`,
  };
}

/** The chart and table of runs by outcome. Each outcome links to the list at `list`, narrowed to it. */
function runFigures(totals: readonly RunTotal[], period: Period, list: PageQuery): Html {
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
