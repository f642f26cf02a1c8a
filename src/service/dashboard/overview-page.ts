import { html } from 'hono/html';
import { type Html, section } from '../../render/html.ts';
import { computeFigures } from '../../stats/figures.ts';
import { atAGlance, inDetail, termsSection } from '../../stats/formats/html-sections.ts';
import { listRecords } from '../storage/records.ts';
import { listRuns, totalRuns } from '../storage/run-list.ts';
import { href } from './address.ts';
import { filterForm, lastDays } from './filters.ts';
import { emptyState, type View, type Visit } from './layout.ts';
import { runFigures } from './run-figures.ts';
import { runTable } from './run-table.ts';

/** As for `stats`. It is charted by week: one day has too few threads for a rate. */
const DEFAULT_DAYS = 90;
const LATEST_RUNS = 5;

const SCOPE: Html = html`<footer class="note">These figures cover the pull requests that this service has handled, each as its
last run left it. <code>secondlook stats</code> reads all from the forge, and adds a baseline and defects after merge.</footer>`;

export async function overviewPage(visit: Visit): Promise<View> {
  const { service, address, now } = visit;
  const { project, days } = address;
  const defaultDays = Math.min(DEFAULT_DAYS, service.options.retentionDays);
  const period = lastDays(days ?? defaultDays, now);
  const filter = { project, since: period.since };
  const [form, totals, latest, records] = await Promise.all([
    filterForm(visit, { view: 'overview', defaultDays }),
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
