import { html } from 'hono/html';
import { plural } from '../../../i18n/format.ts';
import { card, figure, grid, type Html, numberColumns, section, table, tag } from '../../../render/html.ts';
import { count, decimal, duration } from '../../../render/numbers.ts';
import type { Cohort, Figures } from '../../figures.ts';
import { rateCell } from '../../labels.ts';
import type { Spread } from '../../measures.ts';
import { commentsTrend, mergeTimeTrend } from './trends.ts';

type Row = readonly [name: string, cell: (cohort: Cohort) => Html];

const PACE: readonly Row[] = [
  ['Pull requests', ({ pullRequests, merged }) => figure(count(pullRequests), `${count(merged)} merged`)],
  ["Time to a person's first review", (cohort) => timeCell(cohort.secondsToFirstHumanReview)],
  ['Time to approval', (cohort) => timeCell(cohort.secondsToApproval)],
  ['Time to merge', (cohort) => timeCell(cohort.secondsToMerge)],
  [
    "People's own comments per pull request",
    ({ humanComments: { mean, sample } }) =>
      figure(decimal(mean), sample > 0 ? `mean of ${count(sample)}` : 'no sample'),
  ],
];

const DEFECTS: readonly Row[] = [
  ['Merged pull requests traced', ({ afterMerge, merged }) => figure(count(afterMerge.traced), `of ${count(merged)}`)],
  ['Later reverted or fixed', ({ afterMerge }) => rateCell(afterMerge.withDefect)],
  ['Reverts', tracedCount('reverts')],
  ['Fix commits', tracedCount('fixes')],
  ['Of these, at a place we had flagged', tracedCount('flagged')],
];

export function paceSection({ comparison, trend }: Figures): Html {
  const note = 'Times are medians, from the opening of the pull request.';
  return section(
    'Did the team work differently?',
    'The groups differ in more than the review, so a gap between them does not prove its cause.',
    html`${card('Side by side', sideBySide(comparison, PACE), note)}${grid([mergeTimeTrend(trend), commentsTrend(trend)])}`,
  );
}

/** `days` is how long after a merge a fix counts, and `list` names the defects themselves. */
export function defectsSection({ comparison }: Figures, days: number | null, list?: Html): Html {
  const title = 'Defects after merge';
  if (days === null) return section(title, 'Unknown: they were not looked for.');
  const note = `Within ${plural(days, 'day')} of the merge. The rate leaves out merges more recent than that.`;
  return section(
    html`${title} ${tag('estimate')}`,
    "Later reverts and fix commits that touch a pull request's lines, found with git. Some are missed, and some are no defect.",
    html`${card('Side by side', sideBySide(comparison, DEFECTS), note)}${list}`,
  );
}

function sideBySide({ reviewed, notReviewed, baseline }: Figures['comparison'], rows: readonly Row[]): Html {
  const cohorts = [reviewed, notReviewed, ...(baseline ? [baseline] : [])];
  const headings = ['Reviewed', 'Not reviewed', 'Baseline'].slice(0, cohorts.length);
  return table(
    [{ heading: '' }, ...numberColumns(...headings)],
    rows.map(([name, cell]) => [name, ...cohorts.map(cell)]),
  );
}

function timeCell({ median, p90, sample }: Spread): Html {
  if (sample === 0) return figure(duration(null), 'no sample');
  return html`${figure(duration(median))}<span class="note">of ${count(sample)}<span class="wide">; 90% within ${duration(p90)}</span></span>`;
}

/** Where nothing was traced, none found is not none. */
function tracedCount(kind: 'reverts' | 'fixes' | 'flagged'): Row[1] {
  return ({ afterMerge }) => figure(count(afterMerge.traced > 0 ? afterMerge[kind] : null));
}
