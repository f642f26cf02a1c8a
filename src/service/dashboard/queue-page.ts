import { html } from 'hono/html';
import type { Cap } from '../../core/reason.ts';
import { shorten } from '../../core/text.ts';
import { formatUsd, plural } from '../../i18n/format.ts';
import { card, type Html, meter, table, theirs, tiles, webLink } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { SEPARATOR } from '../../report/digest.ts';
import { capsFor } from '../caps.ts';
import { type ProjectSpending, spendingByProject } from '../storage/caps.ts';
import { JOB_STATES, type JobRow, type JobState, listJobs } from '../storage/jobs.ts';
import { nameOf, prose, relativeTime, type StatusLabel, titleOf } from './format.ts';
import { actionButton, emptyState, href, type PageRequest, type View } from './page.ts';

const RELOAD_SECONDS = 10;
const MAX_REASON_LENGTH = 600;
const NEAR_CAP = 0.8;

/** The job states in the order of the page: what needs a person comes first. */
const STATES: Readonly<Record<JobState, StatusLabel & { readonly meaning: string; readonly since: string }>> = {
  dead: { name: 'Dead', tone: 'bad', meaning: 'Given up until a retry, a push or a comment.', since: 'last looked at' },
  active: { name: 'Running', tone: 'accent', meaning: 'A worker has these now.', since: 'started' },
  retrying: {
    name: 'Retrying',
    tone: 'warn',
    meaning: 'These are tried again by themselves.',
    since: 'last looked at',
  },
  deferred: {
    name: 'Deferred',
    tone: 'violet',
    meaning: 'Their project is at a spending cap.',
    since: 'last looked at',
  },
  waiting: { name: 'Waiting', tone: 'muted', meaning: 'For further pushes, or a free worker.', since: 'queued' },
};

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
  return {
    tab: 'queue',
    title: 'Queue',
    reloadSeconds: isMoving ? RELOAD_SECONDS : undefined,
    body: html`<div class="heading"><h1>Queue</h1>${isMoving && html`<p class="note">Reloads every ${RELOAD_SECONDS} seconds</p>`}</div>
${query.done && html`<p class="notice ${query.done === 'nothing' ? 'warn' : 'good'}" role="status">${DONE[query.done]}</p>`}
${tiles(totals)}${jobs.length > 0 ? groups : emptyState('The queue is empty', 'No pull request is waiting for a review.')}
${await capsCard(request)}`,
  };
}

function jobGroup(request: PageRequest, state: JobState, jobs: readonly JobRow[]): Html {
  if (jobs.length === 0) return html``;
  const { name, meaning } = STATES[state];
  const total = request.jobs[state];
  const cut = total > jobs.length ? ` These are the oldest ${count(jobs.length)} of ${count(total)}.` : '';
  return html`<section class="card" id="${state}"><div class="heading"><div><h3>${name}</h3><p class="note">${meaning}${cut}</p></div>
${state === 'dead' && total > 1 && actionButton(request, `Retry all ${count(total)}`, 'retry-dead')}</div>
<ul class="jobs">${jobs.map((job) => jobItem(request, job))}</ul></section>\n`;
}

function jobItem(request: PageRequest, job: JobRow): Html {
  const { id, state, project, number, attempts, reason, retryAt } = job;
  const isSetBack = state !== 'active' && state !== 'waiting';
  const facts = [
    webLink(nameOf(job), job.url),
    isSetBack && retryAt
      ? html`runs again ${relativeTime(new Date(Math.max(+retryAt, +request.now)), request.now)}`
      : html`${STATES[state].since} ${relativeTime(job.since, request.now)}`,
    ...(attempts > 0 ? [plural(attempts, 'failed attempt')] : []),
  ];
  const runs = href({ view: 'runs', project, search: `#${number}` });
  return html`<li><div><a class="subject" href="${runs}">${theirs(titleOf(job))}</a>
<p class="note">${facts.map((fact, index) => html`${index > 0 && SEPARATOR}${fact}`)}</p>
${isSetBack && reason && html`<p class="reason ${STATES[state].tone}">${prose(shorten(reason, MAX_REASON_LENGTH))}</p>`}</div>
<div class="actions">${isSetBack && actionButton(request, state === 'dead' ? 'Retry' : 'Try now', 'retry', id)}${state === 'dead' && actionButton(request, 'Dismiss', 'dismiss', id)}</div></li>\n`;
}

async function capsCard({ service }: PageRequest): Promise<Html> {
  const caps = capsFor(service, '').filter(({ scope }) => scope !== 'service');
  const projects = caps.length > 0 ? await spendingByProject(service.database, service.forge.baseUrl) : [];
  if (projects.length === 0) return html``;
  const columns = caps.map(({ period, unit }) => ({
    heading: `${unit === 'tokens' ? 'Tokens' : 'Cost'} ${period === 'day' ? 'today' : 'this month'}`,
  }));
  const rows = projects.map((each) => [theirs(each.project), ...caps.map((cap) => capUse(each, cap))]);
  const note = 'Days and months are those of UTC. A call in flight counts with the most that it can cost.';
  return card('Spending caps', table([{ heading: 'Project' }, ...columns], rows), note);
}

function capUse(spending: ProjectSpending, { period, unit, limit }: Cap): Html {
  const used = spending[period][unit];
  const format = unit === 'tokens' ? count : formatUsd;
  const share = used >= limit ? 1 : used / limit;
  const caveat = unit === 'costUsd' && spending[period].isPriceAssumed && ', counted at an assumed price';
  return html`${meter(share, share < NEAR_CAP ? 'accent' : 'warn')}<span class="note">${format(used)} of ${format(limit)}${caveat}</span>`;
}
