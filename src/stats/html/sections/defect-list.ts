import { html } from 'hono/html';
import { shorten } from '../../../core/text.ts';
import { card, type Html, numberColumns, table, theirs, webLink } from '../../../render/html.ts';
import { count } from '../../../render/numbers.ts';
import { day } from '../../period.ts';
import type { Defect, PullRequestRecord } from '../../record.ts';

const MAX_DEFECTS = 10;
const MAX_TEXT_LENGTH = 120;
const COLUMNS = [{ heading: 'Pull request' }, { heading: 'Later commit' }, ...numberColumns('Flagged by us')];

/** The latest in pull requests that we reviewed, so that a reader can judge the estimate. */
export function defectList(records: readonly PullRequestRecord[]): Html {
  const all = records
    .filter(({ review }) => review === 'reviewed')
    .flatMap((record) => (record.afterMerge?.defects ?? []).map((defect) => ({ record, defect })))
    .sort((a, b) => Date.parse(b.defect.committedAt) - Date.parse(a.defect.committedAt));
  if (all.length === 0) return html``;
  const rows = all.slice(0, MAX_DEFECTS).map(({ record, defect }) => defectRow(record, defect));
  const cut = all.length > rows.length && `The latest ${rows.length} of ${count(all.length)}. The JSON report has all.`;
  return card('In reviewed pull requests', table(COLUMNS, rows), cut || undefined);
}

function defectRow({ project, number, url, title }: PullRequestRecord, defect: Defect): Html[] {
  const { kind, commit, subject, committedAt, place, flagged } = defect;
  const where = place && html` · ${webLink(`${place.path}:${place.line}`, place.url)}`;
  return [
    html`${theirs(shorten(title, MAX_TEXT_LENGTH))}<span class="note">${webLink(`${project} #${number}`, url)}</span>`,
    html`${theirs(shorten(subject, MAX_TEXT_LENGTH))}<span class="note">${kind === 'revert' ? 'Revert' : 'Fix'} ${commit.slice(0, 8)} · ${day(committedAt)}${where}</span>`,
    flagged ? webLink('Yes', flagged.url) : html`No`,
  ];
}
