import { html } from 'hono/html';
import { type Html, renderPage } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import type { Service } from '../service.ts';
import type { JobState } from '../storage/jobs.ts';
import { type Address, href } from './address.ts';
import { BRAND, ICON } from './brand.ts';
import { DASHBOARD_CSS } from './stylesheet.ts';

/** What a page is made from. */
export interface Visit {
  readonly service: Service;
  readonly address: Address;
  /** Null for a program that sent the token in a header, which can only read. */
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

type Tab = NonNullable<Address['view']>;

const TABS: ReadonlyArray<readonly [Tab, string]> = [
  ['overview', 'Overview'],
  ['runs', 'Runs'],
  ['queue', 'Queue'],
];

export function renderView(visit: Visit, { tab, title, body, reloadSeconds }: View): Promise<string> {
  const { address, jobs } = visit;
  const links = TABS.map(([view, name]) => {
    const dead = view === 'queue' && jobs.dead > 0 && html`<span class="badge bad">${count(jobs.dead)} dead</span>`;
    const kept = view === 'queue' ? {} : { project: address.project, days: address.days };
    return html`<a href="${href({ view, ...kept })}" aria-current="${view === tab ? 'page' : 'false'}">${name}${dead}</a>`;
  });
  const reload =
    reloadSeconds && html`<meta http-equiv="refresh" content="${reloadSeconds};url=${href({ view: tab })}">`;
  return renderPage({
    title: `${title} · Secondlook`,
    css: DASHBOARD_CSS,
    head: html`${ICON}${reload}`,
    body: html`<div class="top"><a class="brand" href="${href({})}">${BRAND}</a><nav>${links}</nav>${actionButton(visit, 'Sign out', 'sign-out')}</div>
${body}`,
  });
}

export function actionButton(
  { formKey }: Visit,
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
