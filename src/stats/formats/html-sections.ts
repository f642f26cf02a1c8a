import { html } from 'hono/html';
import { plural } from '../../i18n/format.ts';
import { card, grid, type Html, section, sectionCard, sectionContent, type Tile, tiles } from '../../render/html.ts';
import { count, duration, percent, UNKNOWN } from '../../render/numbers.ts';
import type { CostFigures, Spending } from '../cost.ts';
import type { Figures } from '../figures.ts';
import type { Rate } from '../measures.ts';
import { companyRulesTable } from './rank-tables.ts';
import {
  causesTable,
  costTable,
  costText,
  fatesTable,
  interval,
  paceTable,
  rateTables,
  sample,
  tokens,
  tokensText,
} from './tables.ts';
import { commentsTrend, costTrends, mergeTimeTrend, ratesTrend, volumeTrend } from './trend-charts.ts';

// The statistics that both the HTML report and the service's dashboard show.

const TERMS: ReadonlyArray<readonly [term: string, meaning: string]> = [
  ['Thread', 'One finding, posted on the lines that it is about.'],
  ['Verdict', "The thread was fixed, had its suggestion applied, was withdrawn as wrong, or was marked won't fix."],
  ['Acted on, accepted', 'Fixed or suggestion applied, as a share of all threads. Threads without a verdict lower it.'],
  [
    'False positives',
    'Withdrawn as wrong, as a share of threads with a verdict. Threads without a verdict cannot lower it.',
  ],
  ['95% interval', "The range of true rates that fits a sample of this size, by Wilson's method."],
  ['At least', 'Part of the cost is not known: a call was cut off, a record is gone, or a model has no price.'],
  ['Unknown', 'There is no sample, no price or no record. It is never counted as zero.'],
];

export function atAGlance(figures: Figures): Html {
  return html`${headline(figures)}${grid([ratesTrend(figures.trend), volumeTrend(figures.trend)])}`;
}

export function inDetail(figures: Figures): Html {
  return html`${findingsSection(figures)}${costSection(figures)}${paceSection(figures)}`;
}

export function rulesCard({ companyRules }: Figures): Html {
  const rules = companyRulesTable(companyRules);
  return rules ? sectionCard(rules) : html``;
}

/** `more` is a further sentence on how the figures are counted. */
export function termsSection(more = ''): Html {
  const terms = TERMS.map(([term, meaning]) => html`<div><dt>${term}</dt><dd>${meaning}</dd></div>`);
  const lead = `A pull request counts, with all that followed, on the day it was opened, in UTC. ${more}`.trim();
  return section('How to read this', lead, html`<dl class="terms">${terms}</dl>`);
}

function headline({ pullRequests, outcomes, cost, speed }: Figures): Html {
  const { opened, reviewed, attempted, summaryOnlyFindings } = pullRequests;
  return tiles([
    {
      label: 'Reviewed',
      value: count(reviewed),
      note: lines(
        `of ${plural(opened, 'pull request')}`,
        attempted > 0 && `${count(attempted)} tried without a review`,
      ),
    },
    {
      label: 'Threads raised',
      value: count(outcomes.threads),
      note: lines(
        `${count(outcomes.noVerdict.count)} without a verdict`,
        summaryOnlyFindings > 0 && `${plural(summaryOnlyFindings, 'finding')} had no thread`,
      ),
    },
    { ...rateTile('Acted on', outcomes.actedOn, 'threads'), tone: 'good' },
    { ...rateTile('False positives', outcomes.falsePositive, 'with a verdict'), tone: 'bad' },
    costTile(cost),
    {
      label: 'Time to first review',
      value: duration(speed.secondsToFirstReview.median),
      note: `median of ${count(speed.secondsToFirstReview.sample)}`,
    },
  ]);
}

function rateTile(label: string, rate: Rate, among: string): Tile {
  const note = rate.of > 0 ? `${sample(rate)} ${among}\n95% interval ${interval(rate)}` : 'no sample';
  return { label, value: percent(rate.value), note };
}

/** Where no price is known, the cost tile has the tokens. */
function costTile(cost: Spending): Tile {
  const { reviewedPullRequests: reviewed } = cost;
  const total = costText(cost);
  return {
    label: 'Cost per pull request',
    value: costText(cost, reviewed),
    note: lines(
      total === UNKNOWN ? tokensText(cost, reviewed) : `${total} in all`,
      total !== UNKNOWN && reviewed > 0 && `for ${count(reviewed)} reviewed`,
    ),
  };
}

function lines(...each: ReadonlyArray<string | false>): string {
  return each.filter(Boolean).join('\n');
}

function findingsSection({ outcomes }: Figures): Html {
  const title = 'Were the findings right?';
  if (outcomes.threads === 0) return section(title, 'No thread was raised in this period.');
  const lead = 'Beside each rate is its 95% interval. A thread without a verdict is never counted as good.';
  return section(
    title,
    lead,
    grid([fatesTable(outcomes), causesTable(outcomes), ...rateTables(outcomes)].map(sectionCard)),
  );
}

function costSection({ cost, speed, trend }: Figures): Html {
  const title = 'What did it cost?';
  if (cost.forecast === null) return section(title, 'No review ran in this period.');
  const { median, p90, sample } = speed.reviewSeconds;
  const totals = tiles([
    { label: 'In the period', value: costText(cost), note: tokensText(cost) },
    forecastTile(cost.forecast),
    {
      label: 'Per accepted finding',
      value: costText(cost, cost.acceptedFindings),
      note: tokensText(cost, cost.acceptedFindings),
    },
    {
      label: 'Review time per pull request',
      value: duration(median),
      note: sample > 0 ? `median of ${count(sample)}\n90% within ${duration(p90)}` : '',
    },
  ]);
  const byModel = costTable(cost);
  return section(
    title,
    byModel.lead,
    html`${totals}${grid([costTrends(trend)])}${cost.byModel.length > 0 && sectionCard(byModel)}`,
  );
}

function forecastTile(forecast: NonNullable<CostFigures['forecast']>): Tile {
  const note = `${tokens(forecast.tokens, forecast.isLowerBound)}\nat the pace of ${plural(forecast.fromDays, 'day')}`;
  return { label: 'Monthly forecast', mark: 'estimate', value: costText(forecast), note };
}

function paceSection(figures: Figures): Html {
  const pace = paceTable(figures);
  const trends = grid([mergeTimeTrend(figures.trend), commentsTrend(figures.trend)]);
  return section(pace.heading, pace.lead, html`${card('Side by side', sectionContent(pace))}${trends}`);
}
