import { html } from 'hono/html';
import { figure, type Html, numberColumns, section, table, theirs, webLink } from '../../../render/html.ts';
import { count, UNKNOWN, usd } from '../../../render/numbers.ts';
import type { Figures } from '../../figures.ts';
import { rateCell } from '../../labels.ts';
import type { ProjectFigures } from '../../report.ts';
import { atLeast } from './cost.ts';

const COLUMNS = numberColumns('Reviewed', 'Acted on', 'False positives', 'Cost', 'Per pull request');

export function projectsSection(projects: readonly ProjectFigures[]): Html {
  const rows = projects.map(({ name, url, figures }) =>
    figures
      ? [webLink(name, url), ...mainFigures(figures)]
      : [html`${webLink(name, url)}<span class="note">Could not be read</span>`, ...COLUMNS.map(() => figure(UNKNOWN))],
  );
  const overview = html`<section class="card">${table([{ heading: 'Project' }, ...COLUMNS], rows)}</section>`;
  return section('By project', 'All other figures are of these projects together.', overview);
}

/** Folded, so that the page stays short and prints only those that were opened. */
export function projectDetails(projects: readonly ProjectFigures[], show: (figures: Figures) => Html): Html {
  const folds = projects.map(
    ({ name, figures }) =>
      figures &&
      html`<details class="project"><summary>All figures of ${theirs(name)}</summary><div class="part">${show(figures)}</div></details>\n`,
  );
  return html`${folds}`;
}

function mainFigures({ pullRequests, outcomes, cost }: Figures): Html[] {
  return [
    figure(count(pullRequests.reviewed), `of ${count(pullRequests.opened)}`),
    rateCell(outcomes.actedOn),
    rateCell(outcomes.falsePositive),
    figure(usd(cost.costUsd), atLeast(cost)),
    figure(usd(cost.costPerPullRequestUsd)),
  ];
}
