import { html } from 'hono/html';
import { plural } from '../../i18n/format.ts';
import type { Html } from '../../render/html.ts';
import { printable } from '../../report/safe-code.ts';
import { type Period, readPeriods } from '../../stats/period.ts';
import { listProjects } from '../storage/run-list.ts';
import type { Visit } from './layout.ts';

type Choice = readonly [value: string, text: string];

const USUAL_DAYS = [1, 7, 30, 90, 365];

/** Whole UTC days, today being the last. */
export function lastDays(days: number, now: Date): Period {
  return readPeriods({ since: `${days - 1}d` }, now).period;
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

/** Project and period, then a page's own fields. Without `defaultDays`, the default is all that is kept. */
export async function filterForm(
  { service, address }: Visit,
  { view, defaultDays, more }: { view: 'overview' | 'runs'; defaultDays?: number; more?: Html },
): Promise<Html> {
  const projects = (await listProjects(service.database)).map((name): Choice => [name, name]);
  const days = address.days ?? defaultDays;
  const kept = USUAL_DAYS.filter((each) => each <= service.options.retentionDays);
  const periods = [...new Set(days ? [...kept, days] : kept)]
    .sort((a, b) => a - b)
    .map((each): Choice => [`${each}`, each === 1 ? 'Today' : `Last ${plural(each, 'day')}`]);
  return html`<form class="filters"><input type="hidden" name="view" value="${view}">
${select('Project', 'project', [['', 'All projects'], ...projects], address.project)}
${select('Period', 'days', defaultDays ? periods : [['', 'Any time'], ...periods], days?.toString())}
${more}<button class="primary">Show</button></form>`;
}
