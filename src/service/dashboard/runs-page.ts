import { html } from 'hono/html';
import { shorten } from '../../core/text.ts';
import { plural } from '../../i18n/format.ts';
import { bounded, card, type Html, theirs } from '../../render/html.ts';
import { SEPARATOR } from '../../report/digest.ts';
import { findQueuedJobs, findRuns, RUN_STATES, type ShownRun, totalOfRuns } from '../storage/run-search.ts';
import { filterForm, lastDays, readSearch, select } from './filters.ts';
import {
  badge,
  costOf,
  findingsOf,
  nameOf,
  OUTCOMES,
  relativeTime,
  spentInWords,
  timeTaken,
  titleOf,
  whatItDid,
} from './format.ts';
import { jobList } from './job-list.ts';
import { emptyState, href, type PageRequest, pagerOf, pullRequestHref, type View } from './page.ts';

const MAX_TEXT_LENGTH = 160;
const MAX_JOBS = 10;

export async function runsPage(request: PageRequest): Promise<View> {
  const { service, query, now } = request;
  const { database } = service;
  const { project, outcome, days, search } = query;
  const since = days ? lastDays(days, now).since : undefined;
  const filter = { project, outcome, since, ...readSearch(search, service.forge) };
  const total = await totalOfRuns(database, filter);
  const pager = pagerOf(query, total.runs, ['Newer', 'Older']);
  const runs = await findRuns(database, filter, pager.limit, pager.offset);
  const jobs = search && !outcome ? await findQueuedJobs(database, filter, MAX_JOBS) : [];

  const outcomes = RUN_STATES.map((each) => [each, OUTCOMES[each].name] as const);
  const more = html`${select('Outcome', 'outcome', [['', 'Any outcome'], ...outcomes], outcome)}
<label>Pull request<input type="search" name="search" value="${search}" placeholder="Title, number or URL"></label>`;
  const none = Object.values(filter).some((value) => value !== undefined)
    ? emptyState('No run matches', html`<a href="${href({ view: 'runs' })}">Show all runs</a>`)
    : emptyState('No runs yet', 'Open a pull request, or push to one.');
  const sums = html`<p class="note" id="total">${plural(total.runs, 'run')}${SEPARATOR}${spentInWords(total.spent)}</p>`;
  return {
    tab: 'runs',
    title: 'Runs',
    body: html`<div class="heading"><h1>Runs</h1>${await filterForm(request, { kept: { view: 'runs' }, isOpenEnded: true, more })}</div>
${jobs.length > 0 && card('In the queue', jobList(request, jobs, { showsState: true }))}
${runs.length > 0 ? html`${sums}<section class="card">${runTable(request, runs)}</section>${pager.links}` : jobs.length === 0 && none}`,
  };
}

/** The table of runs. On a phone the stylesheet makes each row a card, with `data-label` in place of the headings. */
export function runTable(request: PageRequest, runs: readonly ShownRun[]): Html {
  const rows = runs.map((run) => {
    const told = [whatItDid(run), run.reason].filter(Boolean).join(' ');
    return html`<tr>
<td class="subject"><a href="${href({ run: run.id })}">${theirs(shorten(titleOf(run), MAX_TEXT_LENGTH))}</a>
<span class="note"><a href="${pullRequestHref(request, run)}">${nameOf(run)}</a>${told && html`${SEPARATOR}${theirs(shorten(told, MAX_TEXT_LENGTH))}`}</span></td>
<td>${badge(OUTCOMES[run.outcome])}</td>
<td class="number" data-label="Findings">${findingsOf(run)}</td>
<td class="number" data-label="Cost">${bounded(costOf(run.spent))}</td>
<td class="number minor">${timeTaken(run)}</td>
<td class="number when">${relativeTime(run.startedAt, request.now)}</td></tr>\n`;
  });
  const figures = ['Open findings', 'Cost', 'Took', 'Started'].map(
    (name) => html`<th scope="col" class="number">${name}</th>`,
  );
  return html`<table class="runs"><thead><tr><th scope="col">Pull request</th><th scope="col">Outcome</th>${figures}</tr></thead><tbody>${rows}</tbody></table>`;
}
