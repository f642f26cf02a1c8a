import { html } from 'hono/html';
import { shorten } from '../../core/text.ts';
import { plural } from '../../i18n/format.ts';
import { columnChart } from '../../render/charts.ts';
import { BAR, card, figure, grid, type Html, meter, numberColumns, section, table, theirs } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { printable } from '../../report/safe-code.ts';
import { atAGlance, inDetail, rulesCard, termsSection } from '../../stats/formats/html-sections.ts';
import { stepLabel } from '../../stats/formats/trend-charts.ts';
import { countOf, sum } from '../../stats/measures.ts';
import { isActedOn } from '../../stats/outcomes.ts';
import { isWithin, type Period, splitPeriod } from '../../stats/period.ts';
import { type DayTotal, findRuns, RUN_STATES, totalsByDay } from '../storage/run-search.ts';
import { spendingBy } from '../storage/spending.ts';
import { daysOf, filterForm, lastDays } from './filters.ts';
import { costOf, OUTCOMES, sumSpent } from './format.ts';
import { emptyState, href, type PageQuery, type PageRequest, type View } from './page.ts';
import { rankingTable } from './projects-page.ts';
import { runTable } from './runs-page.ts';
import { keyOf, readFigures, type ServiceFigures } from './service-figures.ts';

const LATEST_RUNS = 5;
const TOP_ROWS = 10;
const MAX_TITLE_LENGTH = 160;

const COSTS = 'A cost counts on the day that its run began, also on an older pull request.';
const SCOPE: Html = html`<footer class="note">These figures cover the pull requests that this service has handled, each as its
last run left it, and the calls that it made itself. <code>secondlook stats</code> reads all from the forge, and adds a baseline and defects after merge.</footer>`;

/** The overview of all projects, or one project's page. */
export async function overviewPage(request: PageRequest): Promise<View> {
  const { service, query, now } = request;
  const { project } = query;
  const days = daysOf(request);
  const period = lastDays(days, now);
  const filter = { project, since: period.since };
  const [form, totals, latest, figures] = await Promise.all([
    filterForm(request, { kept: { view: 'overview' } }),
    totalsByDay(service.database, filter),
    findRuns(service.database, { ...filter, isEventful: true }, LATEST_RUNS),
    readFigures(service.database, period, project),
  ]);
  const runsLink = { view: 'runs', project, days } as const;
  const latestRuns =
    latest.length > 0 &&
    listCard('Latest runs', runTable(request, latest), html`<a href="${href(runsLink)}">All runs</a>`);
  const runs =
    totals.length === 0
      ? emptyState('No runs in this period', 'Open a pull request, or push to one.')
      : section(
          'Runs',
          'Every run that began in this period, also on older pull requests.',
          html`${runFigures(totals, period, runsLink)}${latestRuns}`,
        );
  const { total } = figures;
  const breakdown = project === undefined ? projectsCard(query, figures) : await dearest(request, period, figures);
  const hasFigures = total.pullRequests.opened > 0 || total.cost.forecast !== null;
  return {
    tab: project === undefined ? 'overview' : 'projects',
    title: printable(project ?? 'Overview'),
    body: html`<div class="heading"><h1>${theirs(project ?? 'Overview')}</h1>${form}</div>
${hasFigures ? html`${atAGlance(total)}${breakdown}${rulesCard(total)}${runs}${inDetail(total)}${termsSection(COSTS)}${SCOPE}` : runs}`,
  };
}

function listCard(title: string, content: Html, link?: Html, id?: string): Html {
  return html`<section class="card"${id && html` id="${id}"`}><div class="heading"><h3>${title}</h3>${link}</div>${content}</section>`;
}

function projectsCard(query: PageQuery, figures: ServiceFigures): Html {
  const { length } = figures.projects;
  if (length < 2) return html``;
  const { days, sort, order } = query;
  const all = html`<a href="${href({ view: 'projects', days, sort, order })}">All ${count(length)} projects</a>`;
  const ranking = rankingTable(query, figures, { offset: 0, limit: TOP_ROWS });
  return listCard('Projects', ranking, length > TOP_ROWS ? all : undefined, 'ranking');
}

/** The pull requests of one project that cost most in the period. */
async function dearest({ service, query }: PageRequest, period: Period, { records }: ServiceFigures): Promise<Html> {
  const groups = await spendingBy(service.database, 'pullRequest', { project: query.project, since: period.since });
  const paid = groups.filter(({ number, calls, isLowerBound }) => number && (calls > 0 || isLowerBound));
  if (paid.length === 0) return html``;
  const recordOf = new Map(records.map((record) => [keyOf(record), record]));
  const rows = paid.slice(0, TOP_ROWS).map((spent) => {
    const { project, number } = spent;
    const { title = '', state, threads = [] } = recordOf.get(keyOf(spent)) ?? {};
    const name = theirs(shorten(`#${number} ${title}`, MAX_TITLE_LENGTH));
    return [
      html`<a href="${href({ project, number })}">${name}</a><span class="note">${state}</span>`,
      threads.length > 0 ? `${count(countOf(threads, isActedOn))} of ${count(threads.length)}` : '–',
      figure(costOf(spent)),
    ];
  });
  const columns = [{ heading: 'Pull request' }, ...numberColumns('Acted on', 'Cost')];
  const cut =
    paid.length > rows.length ? `The first ${rows.length} of ${plural(paid.length, 'pull request')}` : undefined;
  return card('Pull requests by cost', table(columns, rows), cut);
}

/** The chart and table of runs by outcome. Each outcome links to the list at `list`, narrowed to it. */
function runFigures(totals: readonly DayTotal[], period: Period, list: PageQuery): Html {
  const groups = RUN_STATES.map((outcome) => ({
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
  const sums = (days: readonly DayTotal[]): Html[] => [
    figure(count(runsIn(days))),
    figure(costOf(sumSpent(days.map(({ spent }) => spent)))),
  ];
  const rows = groups.map(({ outcome, name, tone, days }) => [
    html`<a href="${href({ ...list, outcome })}">${name}</a>`,
    meter(runsIn(days) / runsIn(totals), tone),
    ...sums(days),
  ]);
  const columns = [{ heading: 'Outcome' }, BAR, ...numberColumns('Runs', 'Cost')];
  const ended = table(columns, [...rows, ['Total', '', ...sums(totals)]]);
  return grid([card(title, columnChart({ title, labels, series })), card('How they ended', ended)]);
}

function runsIn(totals: readonly DayTotal[]): number {
  return sum(totals.map(({ runs }) => runs));
}
