import { html } from 'hono/html';
import { shorten } from '../../core/text.ts';
import { type Html, theirs } from '../../render/html.ts';
import type { RunRow } from '../storage/run-list.ts';
import { href } from './address.ts';
import { badge, costOf, findingsOf, nameOf, OUTCOMES, relativeTime, timeTaken, titleOf } from './format.ts';

const MAX_TEXT_LENGTH = 160;

/** On a phone the stylesheet makes each row a small card, with `data-label` in place of the headings. */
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
