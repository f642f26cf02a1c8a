import { html } from 'hono/html';
import { plural } from '../../../i18n/format.ts';
import {
  card,
  figure,
  grid,
  type Html,
  numberColumns,
  section,
  type Tile,
  table,
  theirs,
  tiles,
} from '../../../render/html.ts';
import { compact, count, duration, usd } from '../../../render/numbers.ts';
import type { CostFigures, Figures, Spending } from '../../figures.ts';
import { costTrends } from './trends.ts';

export function costSection({ cost, speed, trend }: Figures): Html {
  const title = 'What did it cost?';
  if (cost.forecast === null) return section(title, 'No review ran in this period.');
  const { median, p90, sample } = speed.reviewSeconds;
  const totals = tiles([
    { label: 'In the period', value: usd(cost.costUsd), note: atLeast(cost) || totalTokens(cost) },
    forecastTile(cost.forecast),
    {
      label: 'Per accepted finding',
      value: usd(cost.costPerAcceptedFindingUsd),
      note: tokens(cost.tokensPerAcceptedFinding),
    },
    {
      label: 'Review time per pull request',
      value: duration(median),
      note: sample > 0 ? `median of ${count(sample)}\n90% within ${duration(p90)}` : '',
    },
  ]);
  const unknown = cost.unknownCostPullRequests;
  const lead =
    unknown > 0
      ? `The cost of ${plural(unknown, 'pull request')} is unknown: a model has no known price, or the summary that held it is gone.`
      : 'What the models were paid for, at the prices known when each review ran.';
  return section(
    title,
    lead,
    html`${totals}${grid([costTrends(trend)])}${cost.byModel.length > 0 && modelsCard(cost)}`,
  );
}

function forecastTile({ costUsd, tokens: monthly, fromDays }: NonNullable<CostFigures['forecast']>): Tile {
  const note = `${tokens(monthly)}\nat the pace of ${plural(fromDays, 'day')}`;
  return { label: 'Monthly forecast', mark: 'estimate', value: usd(costUsd), note };
}

function modelsCard({ byModel }: CostFigures): Html {
  const rows = byModel.map((model) => [
    html`${theirs(model.name)}<span class="note">${traffic(model)}</span>`,
    figure(usd(model.costUsd), atLeast(model)),
    figure(usd(model.costPerPullRequestUsd), tokens(model.tokensPerPullRequest)),
    figure(usd(model.costPerAcceptedFindingUsd), tokens(model.tokensPerAcceptedFinding)),
  ]);
  const figures = numberColumns('Cost', 'Per pull request', 'Per accepted finding');
  return card('By model', table([{ heading: 'Model' }, ...figures], rows));
}

function traffic({ calls, inputTokens, cachedInputTokens, outputTokens }: Spending): string {
  const cached = cachedInputTokens > 0 ? ` (${compact(cachedInputTokens)} cached)` : '';
  return `${plural(calls, 'call')}, ${compact(inputTokens)} tokens in${cached}, ${compact(outputTokens)} out`;
}

export function atLeast({ costUsd, knownCostUsd }: Spending): string {
  return costUsd === null && knownCostUsd > 0 ? `at least ${usd(knownCostUsd)}` : '';
}

function totalTokens({ inputTokens, outputTokens, tokensPerPullRequest }: Spending): string {
  return `${tokensPerPullRequest === null ? 'at least ' : ''}${tokens(inputTokens + outputTokens)}`;
}

function tokens(amount: number | null): string {
  return amount === null ? '' : `${compact(amount)} tokens`;
}
