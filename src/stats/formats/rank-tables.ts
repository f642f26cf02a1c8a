import { plural } from '../../i18n/format.ts';
import type { Cell, Section } from '../../render/document.ts';
import { count, UNKNOWN } from '../../render/numbers.ts';
import type { RuleFigures } from '../company-rules.ts';
import type { Rate } from '../measures.ts';
import { MIN_RANKED_SAMPLE, type Order, type Ranked, type RankedProject, type Standing } from '../ranking.ts';
import { costText, rateCell } from './tables.ts';

// The tables that compare projects and company rules, for every format and for the dashboard.

export const RANKING_NAMES = { 'acted-on': 'Acted on', 'false-positives': 'False positives', cost: 'Cost' } as const;

const MAX_RULES = 10;
const COLUMNS = ['Reviewed', ...Object.values(RANKING_NAMES), 'Per pull request'];

/** `total` is of all projects, also where `ranked` holds only some. */
export function projectsTable(
  ranked: ReadonlyArray<Ranked<RankedProject & { readonly url: string }>>,
  total: Standing,
  order: Order,
): Section {
  const rows = ranked.map(({ name, url, figures, rank }) => {
    const text = rank === null ? name : `${rank}. ${name}`;
    if (!figures) return [{ text, url, note: 'Could not be read' }, ...COLUMNS.map(() => ({ text: UNKNOWN }))];
    return [{ text, url, note: rank === null ? 'not ranked' : undefined }, ...standingCells(figures)];
  });
  return {
    heading: 'By project',
    table: { header: ['Project', ...COLUMNS], rows: [...rows, ['Total', ...standingCells(total)]] },
    notes: [rankingNote(order)],
  };
}

function standingCells({ pullRequests, outcomes, cost }: Standing): Cell[] {
  const sampled = (rate: Rate): Cell => ({ ...rateCell(rate), isWeak: rate.of < MIN_RANKED_SAMPLE });
  return [
    { text: count(pullRequests.reviewed), note: `of ${count(pullRequests.opened)}` },
    sampled(outcomes.actedOn),
    sampled(outcomes.falsePositive),
    { text: costText(cost) },
    { text: costText(cost, cost.reviewedPullRequests) },
  ];
}

function rankingNote({ by, isLowestFirst }: Order): string {
  const first = isLowestFirst ? 'lowest first' : 'highest first';
  if (by === 'cost') return `Ranked by cost, ${first}.`;
  const [name, sample] = by === 'acted-on' ? ['acted-on', 'threads'] : ['false-positive', 'threads with a verdict'];
  const end = isLowestFirst ? 'upper' : 'lower';
  return `Ranked by the ${name} rate, ${first}: by the ${end} end of its 95% interval, so that a small sample does not lead by chance. A rank takes ${MIN_RANKED_SAMPLE} ${sample}.`;
}

/** Null when no finding has cited a company rule. */
export function companyRulesTable(rules: readonly RuleFigures[] = []): Section | null {
  if (rules.length === 0) return null;
  const heading = 'Company rules dismissed most';
  const dismissed = rules.filter((rule) => rule.dismissed.count > 0);
  if (dismissed.length === 0) {
    return { heading, notes: [`Findings cited ${plural(rules.length, 'company rule')}, and none was dismissed.`] };
  }
  const rows = dismissed
    .slice(0, MAX_RULES)
    .map((rule) => [
      { text: rule.text, note: `From ${rule.path}` },
      rateCell(rule.dismissed),
      ...[rule.wontFix, rule.withdrawn, rule.resolved, rule.projects].map(count),
    ]);
  const cut =
    dismissed.length > rows.length ? `These are ${rows.length} of ${count(dismissed.length)} such rules.` : '';
  return {
    heading,
    table: { header: ['Rule', 'Dismissed', "Won't fix", 'Withdrawn', 'Just closed', 'Projects'], rows },
    notes: [
      `Dismissed: closed with the code left as it was, out of the findings and notes that cite the rule. ${cut}`.trim(),
    ],
  };
}
