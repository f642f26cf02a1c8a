import { html } from 'hono/html';
import { sumBy } from '../../core/collections.ts';
import type { Cap } from '../../core/reason.ts';
import { formatUsd } from '../../i18n/format.ts';
import { card, type Html, meter, section, type Tile, table, theirs, tiles } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { capsFor, serviceCaps } from '../caps.ts';
import { type ProjectSpending, periodAround, spendingByProject } from '../storage/caps.ts';
import { JOB_STATES, type JobRow, type JobState, listJobs } from '../storage/jobs.ts';
import { totalSpending } from '../storage/spending.ts';
import { costOf, tokensOf } from './format.ts';
import { jobList, STATES } from './job-list.ts';
import { actionButton, emptyState, href, type PageRequest, type View } from './page.ts';

const RELOAD_SECONDS = 10;
const NEAR_CAP = 0.8;
const MAX_PROJECTS = 20;
const PERIODS = { day: 'today', month: 'this month' } as const;

const DONE = {
  retried: 'Queued again. A worker takes it up within seconds.',
  dismissed: 'Dismissed. A push or a comment starts it afresh.',
  nothing: 'Nothing was done: that job has moved on meanwhile.',
};

export async function queuePage(request: PageRequest): Promise<View> {
  const { service, query, jobs: counts } = request;
  const jobs = await listJobs(service.database);
  const states = JOB_STATES.toSorted((a, b) => Object.keys(STATES).indexOf(a) - Object.keys(STATES).indexOf(b));
  const groups = states.map((state) =>
    jobGroup(
      request,
      state,
      jobs.filter((job) => job.state === state),
    ),
  );
  const totals = JOB_STATES.map((state) => ({
    label: STATES[state].name,
    value: count(counts[state]),
    tone: counts[state] > 0 && state !== 'waiting' ? STATES[state].tone : undefined,
  }));
  const isMoving = counts.active + counts.waiting + counts.retrying > 0;
  const spent = await Promise.all([spentTile(request, 'day'), spentTile(request, 'month')]);
  return {
    tab: 'queue',
    title: 'Queue',
    reloadSeconds: isMoving ? RELOAD_SECONDS : undefined,
    body: html`<div class="heading"><h1>Queue</h1>${isMoving && html`<p class="note">Reloads every ${RELOAD_SECONDS} seconds</p>`}</div>
${query.done && html`<p class="notice ${query.done === 'nothing' ? 'warn' : 'good'}" role="status">${DONE[query.done]}</p>`}
${tiles(totals)}${jobs.length > 0 ? groups : emptyState('The queue is empty', 'No pull request is waiting for a review.')}
${section('Spending', 'Days and months are those of UTC.', html`${tiles(spent)}${await capsCard(request)}`)}`,
  };
}

function jobGroup(request: PageRequest, state: JobState, jobs: readonly JobRow[]): Html {
  if (jobs.length === 0) return html``;
  const { name, meaning } = STATES[state];
  const total = request.jobs[state];
  const cut = total > jobs.length ? ` These are the oldest ${count(jobs.length)} of ${count(total)}.` : '';
  return html`<section class="card" id="${state}"><div class="heading"><div><h3>${name}</h3><p class="note">${meaning}${cut}</p></div>
${state === 'dead' && total > 1 && actionButton(request, `Retry all ${count(total)}`, 'retry-dead')}</div>
${jobList(request, jobs)}</section>\n`;
}

async function spentTile({ service, now }: PageRequest, period: Cap['period']): Promise<Tile> {
  const spent = await totalSpending(service.database, { since: periodAround(period, now).start });
  return { label: `Spent ${PERIODS[period]}`, value: costOf(spent), note: tokensOf(spent) };
}

/** How much of a cap is used. */
interface CapUse {
  readonly cap: Cap;
  readonly used: number;
  readonly share: number;
  readonly isPriceAssumed: boolean;
}

function capUse(cap: Cap, projects: readonly ProjectSpending[]): CapUse {
  const { period, unit, limit } = cap;
  const used = sumBy(projects, (each) => each[period][unit]);
  const isPriceAssumed = unit === 'costUsd' && projects.some((each) => each[period].isPriceAssumed);
  return { cap, used, share: used >= limit ? 1 : used / limit, isPriceAssumed };
}

/** The whole service's caps, then the projects that are nearest to one of their own. */
async function capsCard({ service }: PageRequest): Promise<Html> {
  const spending = await spendingByProject(service.database, service.forge.baseUrl);
  const fullest = ({ uses }: { uses: CapUse[] }): number => Math.max(...uses.map(({ share }) => share));
  const projects = spending
    .map((each) => {
      const own = capsFor(service, each.project).filter(({ scope }) => scope !== 'service');
      const name = html`<a href="${href({ project: each.project })}">${theirs(each.project)}</a>`;
      return { name, uses: own.map((cap) => capUse(cap, [each])) };
    })
    .filter(({ uses }) => uses.length > 0)
    .sort((a, b) => fullest(b) - fullest(a));
  const whole = {
    name: html`<b>All projects</b>`,
    uses: serviceCaps(service.options).map((cap) => capUse(cap, spending)),
  };
  const shown = [...(whole.uses.length > 0 ? [whole] : []), ...projects.slice(0, MAX_PROJECTS)];
  if (shown.length === 0) return html``;

  const kindOf = ({ cap }: CapUse): string => `${cap.unit === 'tokens' ? 'Tokens' : 'Cost'} ${PERIODS[cap.period]}`;
  const kinds = [...new Set(shown.flatMap(({ uses }) => uses.map(kindOf)))].sort().reverse();
  const rows = shown.map(({ name, uses }) => [
    name,
    ...kinds.map((kind) => capCell(uses.find((use) => kindOf(use) === kind))),
  ]);
  const cut =
    projects.length > MAX_PROJECTS
      ? ` These are the ${MAX_PROJECTS} of ${count(projects.length)} projects nearest to a cap.`
      : '';
  const note = `Caps count a call whose cost is not known, because it is in flight or was cut off, with the most that it can cost. So they can show more than was spent.${cut}`;
  return card('Spending caps', table([{ heading: 'Project' }, ...kinds.map((heading) => ({ heading }))], rows), note);
}

function capCell(use: CapUse | undefined): Html {
  if (!use) return html`<span class="note">No cap</span>`;
  const { cap, used, share, isPriceAssumed } = use;
  const format = cap.unit === 'tokens' ? count : formatUsd;
  const caveat = isPriceAssumed && ', counted at an assumed price';
  return html`${meter(share, share < NEAR_CAP ? 'accent' : 'warn')}<span class="note">${format(used)} of ${format(cap.limit)}${caveat}</span>`;
}
