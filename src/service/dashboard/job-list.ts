import { html } from 'hono/html';
import { shorten } from '../../core/text.ts';
import { plural } from '../../i18n/format.ts';
import { type Html, theirs, webLink } from '../../render/html.ts';
import { SEPARATOR } from '../../report/digest.ts';
import type { JobRow, JobState } from '../storage/jobs.ts';
import { badge, nameOf, prose, relativeTime, type StatusLabel, titleOf } from './format.ts';
import { actionButton, type PageRequest, pullRequestHref } from './page.ts';

const MAX_REASON_LENGTH = 600;

/** The job states in the order of the queue's page: what needs a person comes first. */
export const STATES: Readonly<Record<JobState, StatusLabel & { readonly meaning: string; readonly since: string }>> = {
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
    meaning: 'A spending cap holds these. They go on by themselves.',
    since: 'last looked at',
  },
  waiting: { name: 'Waiting', tone: 'muted', meaning: 'For further pushes, or a free worker.', since: 'queued' },
};

/** `showsState` is for a list whose heading does not name it. */
export function jobList(request: PageRequest, jobs: readonly JobRow[], { showsState = false } = {}): Html {
  return html`<ul class="jobs">${jobs.map((job) => jobItem(request, job, showsState))}</ul>`;
}

function jobItem(request: PageRequest, job: JobRow, showsState: boolean): Html {
  const { id, state, attempts, reason, retryAt } = job;
  const isSetBack = state !== 'active' && state !== 'waiting';
  const facts = [
    webLink(nameOf(job), job.url),
    isSetBack && retryAt
      ? html`runs again ${relativeTime(new Date(Math.max(+retryAt, +request.now)), request.now)}`
      : html`${STATES[state].since} ${relativeTime(job.since, request.now)}`,
    ...(attempts > 0 ? [plural(attempts, 'failed attempt')] : []),
  ];
  return html`<li><div><div class="headline"><a class="subject" href="${pullRequestHref(request, job)}">${theirs(titleOf(job))}</a>${showsState && badge(STATES[state])}${isSetBack && capBadge(job)}</div>
<p class="note">${facts.map((fact, index) => html`${index > 0 && SEPARATOR}${fact}`)}</p>
${isSetBack && reason && html`<p class="reason ${STATES[state].tone}">${prose(shorten(reason, MAX_REASON_LENGTH))}</p>`}</div>
<div class="actions">${isSetBack && actionButton(request, state === 'dead' ? 'Retry' : 'Try now', 'retry', id)}${state === 'dead' && actionButton(request, 'Dismiss', 'dismiss', id)}</div></li>\n`;
}

function capBadge({ state, heldBy }: JobRow): Html | false {
  if (!heldBy) return state === 'deferred' && badge({ name: 'Held by a cap', tone: 'violet' });
  const { scope, period } = heldBy.cap;
  const cap = `the ${scope === 'service' ? "service's" : "project's"} ${period === 'day' ? 'daily' : 'monthly'} cap`;
  return badge({ name: `${state === 'dead' ? 'Needs more than' : 'Held by'} ${cap}`, tone: 'violet' });
}
