import { html } from 'hono/html';
import { plural } from '../../i18n/format.ts';
import type { Html } from '../../render/html.ts';
import { printable } from '../../report/safe-code.ts';
import { type Period, readPeriods } from '../../stats/period.ts';
import type { ServedForge } from '../served-forge.ts';
import { listProjects, type PullRequestFilter } from '../storage/run-search.ts';
import type { PageQuery, PageRequest } from './page.ts';

/** The default period, as for `stats`. It is charted by week: one day has too few threads for a rate. */
const DEFAULT_DAYS = 90;
const USUAL_DAYS = [1, 7, 30, 90, 365];

type Choice = readonly [value: string, text: string];

/** The days that a page covers. Every page has the same default, so that their totals agree. */
export function daysOf({ service, query }: PageRequest): number {
  return query.days ?? Math.min(DEFAULT_DAYS, service.options.retentionDays);
}

/** The period of so many whole UTC days, today being the last. */
export function lastDays(days: number, now: Date): Period {
  return readPeriods({ since: `${days - 1}d` }, now).period;
}

interface FilterFields {
  /** What the form keeps of the query. */
  readonly kept: PageQuery;
  readonly hasProject?: boolean;
  /** Offers "Any time", which is then the default. */
  readonly isOpenEnded?: boolean;
  readonly more?: Html;
}

export async function filterForm(request: PageRequest, fields: FilterFields): Promise<Html> {
  const { service, query } = request;
  const { kept, hasProject = true, isOpenEnded, more } = fields;
  const projects = hasProject ? (await listProjects(service.database)).map((name): Choice => [name, name]) : null;
  const days = isOpenEnded ? query.days : daysOf(request);
  const usual = USUAL_DAYS.filter((each) => each <= service.options.retentionDays);
  const periods = [...new Set(days ? [...usual, days] : usual)]
    .sort((a, b) => a - b)
    .map((each): Choice => [`${each}`, each === 1 ? 'Today' : `Last ${plural(each, 'day')}`]);
  const hidden = Object.entries(kept).map(
    ([name, value]) => value !== undefined && html`<input type="hidden" name="${name}" value="${value}">`,
  );
  return html`<form class="filters">${hidden}
${projects && select('Project', 'project', [['', 'All projects'], ...projects], query.project)}
${select('Period', 'days', isOpenEnded ? [['', 'Any time'], ...periods] : periods, days?.toString())}
${more}<button class="primary">Show</button></form>`;
}

export function select(label: string, name: string, choices: readonly Choice[], chosen = ''): Html {
  const isChosen = (value: string): boolean => value.toLowerCase() === chosen.toLowerCase();
  // An address may name what is not on offer, and the form must still show what it filters by.
  const all: readonly Choice[] = choices.some(([value]) => isChosen(value)) ? choices : [...choices, [chosen, chosen]];
  const options = all.map(
    ([value, text]) => html`<option value="${value}"${isChosen(value) && ' selected'}>${printable(text)}</option>`,
  );
  return html`<label>${label}<select name="${name}">${options}</select></label>`;
}

/** A number as any forge writes it, after a project or alone. */
const REFERENCE = /^(?:([^#!]*[^#!\s])(?:\s*[#!]|\s+)|[#!])?(\d{1,15})$/;
const MAX_SEARCH_LENGTH = 1000;

/** Reads a search: a pull request's or a project's URL, a reference such as `dev/shop #9`, or words. */
export function readSearch(typed: string | undefined, { definition, baseUrl }: ServedForge): PullRequestFilter {
  if (typed === undefined) return {};
  const text = typed.slice(0, MAX_SEARCH_LENGTH);
  const url = /^https?:\/\/\S+$/i.test(text) ? URL.parse(text) : null;
  const address = url && definition.parsePullRequestUrl(url, baseUrl);
  if (address) return { forge: address.baseUrl, project: address.project, number: address.number };
  const path = text.startsWith(`${baseUrl}/`) && text.slice(baseUrl.length + 1).replace(/(?:\.git)?\/?$/, '');

  // Digits may be full-width. The words are left as they were typed, since titles are stored so.
  const [, project = null, number] = REFERENCE.exec(text.normalize('NFKC')) ?? [];
  const words = path ? [path] : text.split(/\s+/);
  return { search: { words, reference: number === undefined ? undefined : { project, number: Number(number) } } };
}
