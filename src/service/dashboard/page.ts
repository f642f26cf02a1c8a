import { html, raw } from 'hono/html';
import * as z from 'zod';
import { choice, wholeNumber } from '../../config/value-types.ts';
import { UsageError } from '../../core/errors.ts';
import { type Html, renderPage } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { RANKINGS } from '../../stats/ranking.ts';
import type { Service } from '../service.ts';
import type { PullRequestLabel } from '../storage/database.ts';
import type { JobState } from '../storage/jobs.ts';
import { RUN_STATES } from '../storage/run-search.ts';
import { DASHBOARD_CSS } from './stylesheet.ts';

// Every page is `/` with a query. Links are then only `?...`, which holds under any sub-path that a proxy gives us.

const querySchema = z
  .object({
    view: choice(['overview', 'projects', 'runs', 'queue']),
    run: z.string(),
    project: z.string(),
    /** With `project`, a pull request. `forge` is given where that is not the service's own. */
    number: wholeNumber(1, Number.MAX_SAFE_INTEGER),
    forge: z.string(),
    sort: choice(RANKINGS),
    order: choice(['highest', 'lowest']),
    days: wholeNumber(1, 3660),
    outcome: choice(RUN_STATES),
    search: z.string(),
    page: wholeNumber(1, 1_000_000),
    /** The result of the last action on the queue. */
    done: choice(['retried', 'dismissed', 'nothing']),
  })
  .partial();

const LENS =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="#4a7bea" stroke-width="2.6" stroke-linecap="round" stroke-linejoin="round" aria-hidden="true"><circle cx="10.5" cy="10.5" r="8"/><path d="m16.5 16.5 5.5 5.5M7.2 10.8l2.3 2.3 4.3-4.6"/></svg>';

export const BRAND = html`${raw(LENS)}Secondlook`;
export const ICON = html`<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(LENS)}">`;

export type PageQuery = z.output<typeof querySchema>;

/** What a page is made from. */
export interface PageRequest {
  readonly service: Service;
  readonly query: PageQuery;
  /** The key that forms must send back. Null for a program that sent the token in a header, which can only read. */
  readonly formKey: string | null;
  readonly jobs: Readonly<Record<JobState, number>>;
  readonly now: Date;
}

export interface View {
  readonly tab: Tab;
  readonly title: string;
  readonly body: Html;
  readonly status?: 404;
  readonly reloadSeconds?: number;
}

type Tab = NonNullable<PageQuery['view']>;

const TABS: ReadonlyArray<readonly [Tab, string]> = [
  ['overview', 'Overview'],
  ['projects', 'Projects'],
  ['runs', 'Runs'],
  ['queue', 'Queue'],
];

/** Reads a page's query. Empty fields are left out, since a form sends them too. */
export function readPageQuery(fields: Readonly<Record<string, string>>): PageQuery {
  const given = Object.entries(fields).flatMap(([name, value]) => (value.trim() ? [[name, value.trim()]] : []));
  const { data, error } = querySchema.safeParse(Object.fromEntries(given));
  if (data) return data;
  throw new UsageError(
    error.issues.map(({ path, message }) => `In the address, "${path.join()}" ${message}.`).join(' '),
  );
}

export function href(query: PageQuery): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]));
  return `?${new URLSearchParams(Object.fromEntries(given)).toString() || 'view=overview'}`;
}

export function pullRequestHref({ service }: PageRequest, { forge, project, number }: PullRequestLabel): string {
  return href({ project, number, forge: forge === service.forge.baseUrl ? undefined : forge });
}

const PAGE_SIZE = 50;

interface Pager {
  readonly offset: number;
  readonly limit: number;
  readonly links: Html;
}

/** The part of a list that the query asks for. A page past the end is the last. */
export function pagerOf(query: PageQuery, total: number, [back, on]: readonly [string, string]): Pager {
  const page = Math.min(query.page ?? 1, Math.max(Math.ceil(total / PAGE_SIZE), 1));
  const [offset, last] = [(page - 1) * PAGE_SIZE, Math.min(page * PAGE_SIZE, total)];
  const link = (to: number, text: string): Html =>
    html`<a class="button" href="${href({ ...query, page: to })}">${text}</a>`;
  const links = html`<div class="pager"><span class="note">${count(offset + 1)}–${count(last)} of ${count(total)}</span>
${page > 1 && link(page - 1, back)}${last < total && link(page + 1, on)}</div>`;
  return { offset, limit: PAGE_SIZE, links: total > PAGE_SIZE ? links : html`` };
}

/** Puts a page's body under the bar with the tabs. */
export function renderView(request: PageRequest, { tab, title, body, reloadSeconds }: View): Promise<string> {
  const { query, jobs } = request;
  const stuck = [
    jobs.dead > 0 && html`<span class="badge bad">${count(jobs.dead)} dead</span>`,
    jobs.deferred > 0 && html`<span class="badge violet">${count(jobs.deferred)} held</span>`,
  ];
  const links = TABS.map(([view, name]) => {
    const kept = {
      project: view === 'runs' ? query.project : undefined,
      days: view === 'queue' ? undefined : query.days,
    };
    return html`<a href="${href({ view, ...kept })}" aria-current="${view === tab ? 'page' : 'false'}">${name}${view === 'queue' && stuck}</a>`;
  });
  const reload =
    reloadSeconds && html`<meta http-equiv="refresh" content="${reloadSeconds};url=${href({ view: tab })}">`;
  return renderPage({
    title: `${title} · Secondlook`,
    css: DASHBOARD_CSS,
    head: html`${ICON}${reload}`,
    body: html`<div class="top"><a class="brand" href="${href({})}">${BRAND}</a><nav>${links}</nav>${actionButton(request, 'Sign out', 'sign-out')}</div>
${body}`,
  });
}

export function actionButton(
  { formKey }: PageRequest,
  label: string,
  action: 'sign-out' | 'retry' | 'retry-dead' | 'dismiss',
  job = '',
): Html {
  if (formKey === null) return html``;
  return html`<form method="post"><input type="hidden" name="key" value="${formKey}"><input type="hidden" name="job" value="${job}"><button name="action" value="${action}">${label}</button></form>`;
}

export function emptyState(title: string, hint: string | Html): Html {
  return html`<section class="card empty"><h3>${title}</h3><p class="note">${hint}</p></section>`;
}
