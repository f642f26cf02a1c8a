import { html } from 'hono/html';
import { shorten } from '../../core/text.ts';
import { plural } from '../../i18n/format.ts';
import { type Html, theirs } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { printable } from '../../report/safe-code.ts';
import { sum } from '../../stats/measures.ts';
import { type Period, readPeriods } from '../../stats/period.ts';
import { listProjects, listRuns, RUN_OUTCOMES, type RunFilter, type RunRow, totalRuns } from '../storage/runs.ts';
import { badge, costOf, findingsOf, nameOf, OUTCOMES, relativeTime, timeTaken, titleOf } from './format.ts';
import { emptyState, href, type PageQuery, type PageRequest, type View } from './page.ts';

const PAGE_SIZE = 50;
const MAX_TEXT_LENGTH = 160;
const USUAL_DAYS = [1, 7, 30, 90, 365];

type Choice = readonly [value: string, text: string];

export async function runsPage(request: PageRequest): Promise<View> {
  const { service, query, now } = request;
  const { project, outcome, days, search } = query;
  const filter = { project, outcome, since: days ? lastDays(days, now).since : undefined, ...searchFilter(search) };
  const total = sum((await totalRuns(service.database, filter)).map(({ runs }) => runs));
  const page = Math.min(query.page ?? 1, Math.max(Math.ceil(total / PAGE_SIZE), 1));
  const runs = await listRuns(service.database, { ...filter, limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE });

  const outcomes = RUN_OUTCOMES.map((each) => [each, OUTCOMES[each].name] as const);
  const more = html`${select('Outcome', 'outcome', [['', 'Any outcome'], ...outcomes], outcome)}
<label>Pull request<input type="search" name="search" value="${search}" placeholder="Title or number"></label>`;
  const none = Object.values(filter).some((value) => value !== undefined)
    ? emptyState('No run matches', html`<a href="${href({ view: 'runs' })}">Show all runs</a>`)
    : emptyState('No runs yet', 'A run is listed here once it has ended.');
  return {
    tab: 'runs',
    title: 'Runs',
    body: html`<div class="heading"><h1>Runs</h1>${await filterForm(request, { view: 'runs', more })}</div>
${runs.length === 0 ? none : html`<section class="card">${runTable(runs, now)}</section>${pager(query, page, total)}`}`,
  };
}

/** The form that filters runs by project, period and `more`. Without `defaultDays`, the default is any time. */
export async function filterForm(
  { service, query }: PageRequest,
  { view, defaultDays, more }: { view: 'overview' | 'runs'; defaultDays?: number; more?: Html },
): Promise<Html> {
  const projects = (await listProjects(service.database)).map((name): Choice => [name, name]);
  const days = query.days ?? defaultDays;
  const kept = USUAL_DAYS.filter((each) => each <= service.options.retentionDays);
  const periods = [...new Set(days ? [...kept, days] : kept)]
    .sort((a, b) => a - b)
    .map((each): Choice => [`${each}`, each === 1 ? 'Today' : `Last ${plural(each, 'day')}`]);
  return html`<form class="filters"><input type="hidden" name="view" value="${view}">
${select('Project', 'project', [['', 'All projects'], ...projects], query.project)}
${select('Period', 'days', defaultDays ? periods : [['', 'Any time'], ...periods], days?.toString())}
${more}<button class="primary">Show</button></form>`;
}

/** The table of runs. On a phone the stylesheet makes each row a card, with `data-label` in place of the headings. */
export function runTable(runs: readonly RunRow[], now: Date): Html {
  const rows = runs.map(
    (run) => html`<tr>
<td class="subject"><a href="${href({ run: run.id })}">${theirs(shorten(titleOf(run), MAX_TEXT_LENGTH))}</a>
<span class="note">${nameOf(run)}${run.reason && html` · ${theirs(shorten(run.reason, MAX_TEXT_LENGTH))}`}</span></td>
<td>${badge(OUTCOMES[run.outcome])}</td>
<td class="number" data-label="Findings">${findingsOf(run)}</td>
<td class="number" data-label="Cost">${costOf(run)}</td>
<td class="number minor">${timeTaken(run)}</td>
<td class="number when">${relativeTime(run.startedAt, now)}</td></tr>\n`,
  );
  const figures = ['Findings', 'Cost', 'Took', 'Started'].map(
    (name) => html`<th scope="col" class="number">${name}</th>`,
  );
  return html`<table class="runs"><thead><tr><th scope="col">Pull request</th><th scope="col">Outcome</th>${figures}</tr></thead><tbody>${rows}</tbody></table>`;
}

/** Reads a search as a number or else a title. A number may come as its forge writes it, and in full-width digits. */
function searchFilter(search: string | undefined): RunFilter {
  const number = /^[#!]?(\d{1,15})$/.exec(search?.normalize('NFKC') ?? '')?.[1];
  return number ? { number: Number(number) } : { title: search };
}

function pager(query: PageQuery, page: number, total: number): Html {
  const last = Math.min(page * PAGE_SIZE, total);
  const link = (to: number, text: string): Html =>
    html`<a class="button" href="${href({ ...query, page: to })}">${text}</a>`;
  return html`<div class="pager"><span class="note">${count((page - 1) * PAGE_SIZE + 1)}–${count(last)} of ${count(total)}</span>
${page > 1 && link(page - 1, 'Newer')}${last < total && link(page + 1, 'Older')}</div>`;
}

/** The period of so many whole UTC days, today being the last. */
export function lastDays(days: number, now: Date): Period {
  return readPeriods({ since: `${days - 1}d` }, now).period;
}

function select(label: string, name: string, choices: readonly Choice[], chosen = ''): Html {
  const isChosen = (value: string): boolean => value.toLowerCase() === chosen.toLowerCase();
  // An address may name what is not on offer, and the form must still show what it filters by.
  const all: readonly Choice[] = choices.some(([value]) => isChosen(value)) ? choices : [...choices, [chosen, chosen]];
  const options = all.map(
    ([value, text]) => html`<option value="${value}"${isChosen(value) && ' selected'}>${printable(text)}</option>`,
  );
  return html`<label>${label}<select name="${name}">${options}</select></label>`;
}
