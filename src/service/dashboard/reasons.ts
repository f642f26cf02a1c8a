import { html } from 'hono/html';
import type { DroppedFinding, DropReason } from '../../core/finding.ts';
import type { FileReport, Report } from '../../core/report.ts';
import { ENGLISH } from '../../i18n/en.ts';
import type { Html } from '../../render/html.ts';
import { confidenceCutAt } from '../../report/digest.ts';
import { prose } from './format.ts';

// Why a run did not post a finding or read a file.

/** In the order in which they are listed. */
export const DROP_REASONS: Readonly<Record<DropReason, string>> = {
  unverified: 'Could not be verified',
  'over-limit': 'Over the limit on comments',
  'reviewed-before': 'A lesser finding in code reviewed before',
  'low-confidence': 'Under the confidence cut',
  'below-severity': ENGLISH.heldBack['below-severity'],
  lesson: 'Ruled out by a lesson',
  'not-worth-fixing': 'Judged not worth fixing',
  refuted: 'Refuted when verified',
  duplicate: 'The same as another finding',
  'already-raised': 'Already raised on the pull request',
  'quote-not-found': 'The code that it quotes is not in the change',
  'rule-not-found': 'The rule that it cites was not found',
};

export function whyDropped({ reason, detail, confidence, path }: DroppedFinding, report: Report): Html {
  const { findings, settled = [], dropped } = report;
  const minConfidence = confidenceCutAt(report, path);
  const cut = minConfidence === undefined ? '' : ` of ${minConfidence}`;
  const figures = { 'low-confidence': `${cut}, at ${confidence}`, refuted: `, with a confidence of ${confidence}` };
  const label = DROP_REASONS[reason] + (reason === 'low-confidence' || reason === 'refuted' ? figures[reason] : '');
  // A repeat names the other finding by its id, which means nothing to a reader.
  const isRepeat = reason === 'duplicate' || reason === 'already-raised';
  const why = isRepeat ? [...findings, ...settled, ...dropped].find(({ id }) => id === detail)?.title : detail;
  return html`${label}${why && html`: ${prose(why)}`}`;
}

export function isUnread({ status, reason }: FileReport): boolean {
  return status !== 'reviewed' && reason !== 'unchanged';
}

export function whyUnread({ reason }: FileReport): string {
  return reason === null || reason === 'unchanged' ? ENGLISH.notReviewed : ENGLISH.fileReason[reason];
}
