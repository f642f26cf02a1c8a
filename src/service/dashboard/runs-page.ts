import { html } from 'hono/html';
import type { Html } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { sum } from '../../stats/measures.ts';
import { listRuns, RUN_OUTCOMES, type RunFilter, totalRuns } from '../storage/run-list.ts';
import { type Address, href } from './address.ts';
import { filterForm, lastDays, select } from './filters.ts';
import { OUTCOMES } from './format.ts';
import { emptyState, type View, type Visit } from './layout.ts';
import { runTable } from './run-table.ts';

const PAGE_SIZE = 50;

export async function runsPage(visit: Visit): Promise<View> {
  const { service, address, now } = visit;
  const { project, outcome, days, search } = address;
  const filter = { project, outcome, since: days ? lastDays(days, now).since : undefined, ...searchFilter(search) };
  const total = sum((await totalRuns(service.database, filter)).map(({ runs }) => runs));
  const page = Math.min(address.page ?? 1, Math.max(Math.ceil(total / PAGE_SIZE), 1));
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
    body: html`<div class="heading"><h1>Runs</h1>${await filterForm(visit, { view: 'runs', more })}</div>
${runs.length === 0 ? none : html`<section class="card">${runTable(runs, now)}</section>${pager(address, page, total)}`}`,
  };
}

/** A number may come as its forge writes it, and in full-width digits. */
function searchFilter(search: string | undefined): RunFilter {
  const number = /^[#!]?(\d{1,15})$/.exec(search?.normalize('NFKC') ?? '')?.[1];
  return number ? { number: Number(number) } : { title: search };
}

function pager(address: Address, page: number, total: number): Html {
  const last = Math.min(page * PAGE_SIZE, total);
  const link = (to: number, text: string): Html =>
    html`<a class="button" href="${href({ ...address, page: to })}">${text}</a>`;
  return html`<div class="pager"><span class="note">${count((page - 1) * PAGE_SIZE + 1)}–${count(last)} of ${count(total)}</span>
${page > 1 && link(page - 1, 'Newer')}${last < total && link(page + 1, 'Older')}</div>`;
}
