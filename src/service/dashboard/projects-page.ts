import { html } from 'hono/html';
import { type Column, type Html, sectionContent } from '../../render/html.ts';
import { projectsTable, RANKING_NAMES } from '../../stats/formats/rank-tables.ts';
import { type Order, RANKINGS, rankProjects } from '../../stats/ranking.ts';
import { daysOf, filterForm, lastDays } from './filters.ts';
import { emptyState, href, type PageQuery, type PageRequest, pagerOf, type View } from './page.ts';
import { readFigures, type ServiceFigures } from './service-figures.ts';

export async function projectsPage(request: PageRequest): Promise<View> {
  const { service, query, now } = request;
  const figures = await readFigures(service.database, lastDays(daysOf(request), now));
  const { sort, order } = query;
  const form = await filterForm(request, { kept: { view: 'projects', sort, order }, hasProject: false });
  const pager = pagerOf(query, figures.projects.length, ['Previous', 'Next']);
  const ranking = html`<section class="card" id="ranking">${rankingTable(query, figures, pager)}</section>${pager.links}`;
  return {
    tab: 'projects',
    title: 'Projects',
    body: html`<div class="heading"><h1>Projects</h1>${form}</div>
${figures.projects.length > 0 ? ranking : emptyState('No project in this period', 'Open a pull request, or push to one.')}`,
  };
}

/** A part of the ranking. A heading is a link that ranks by its figure, or turns that ranking round. */
export function rankingTable(
  query: PageQuery,
  { projects, total }: ServiceFigures,
  { offset, limit }: { readonly offset: number; readonly limit: number },
): Html {
  const order: Order = { by: query.sort ?? 'cost', isLowestFirst: query.order === 'lowest' };
  const shown = rankProjects(projects, order)
    .slice(offset, offset + limit)
    .map((each) => ({ ...each, url: href({ project: each.name, days: query.days }) }));

  function linked(column: Column): Column {
    const sort = RANKINGS.find((each) => RANKING_NAMES[each] === column.heading);
    if (!sort) return column;
    const label = RANKING_NAMES[sort];
    const isChosen = sort === order.by;
    const turned = isChosen && !order.isLowestFirst ? 'lowest' : undefined;
    const heading = html`<a href="${href({ view: query.view, days: query.days, sort, order: turned })}#ranking">${label}</a>`;
    const direction = order.isLowestFirst ? 'ascending' : 'descending';
    return { ...column, heading, label, sort: isChosen ? direction : undefined };
  }
  return sectionContent(projectsTable(shown, total, order), linked);
}
