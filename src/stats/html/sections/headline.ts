import { plural } from '../../../i18n/format.ts';
import { type Html, type Tile, tiles } from '../../../render/html.ts';
import { compact, count, duration, percent, usd } from '../../../render/numbers.ts';
import type { Figures, Spending } from '../../figures.ts';
import { interval, sample } from '../../labels.ts';
import type { Rate } from '../../measures.ts';
import { atLeast } from './cost.ts';

export function headline({ pullRequests, outcomes, cost, speed }: Figures): Html {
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

/** Where there is no price, the tokens still tell something. */
function costTile(cost: Spending): Tile {
  const { costPerPullRequestUsd, costUsd, tokensPerPullRequest } = cost;
  return {
    label: 'Cost per pull request',
    value: usd(costPerPullRequestUsd),
    note: lines(
      tokensPerPullRequest !== null && `${compact(tokensPerPullRequest)} tokens`,
      costUsd === null ? atLeast(cost) && `${atLeast(cost)} in all` : `${usd(costUsd)} in all`,
    ),
  };
}

function lines(...each: ReadonlyArray<string | false>): string {
  return each.filter(Boolean).join('\n');
}
