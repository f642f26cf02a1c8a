import { html } from 'hono/html';
import { ENGLISH } from '../../../i18n/en.ts';
import { plural } from '../../../i18n/format.ts';
import { meter } from '../../../render/charts.ts';
import { BAR, card, figure, grid, type Html, numberColumns, section, table, tag } from '../../../render/html.ts';
import { count, percent } from '../../../render/numbers.ts';
import { printable } from '../../../report/safe-code.ts';
import type { Figures } from '../../figures.ts';
import { CAUSE_NAMES, FATE_LABELS, interval, rateCell, sample } from '../../labels.ts';
import { sum } from '../../measures.ts';
import type { NamedOutcomes, ThreadFigures } from '../../outcomes.ts';

export function findingsSection({ outcomes }: Figures): Html {
  const title = 'Were the findings right?';
  if (outcomes.threads === 0) return section(title, 'No thread was raised in this period.');
  const cards = [
    fatesCard(outcomes),
    causesCard(outcomes),
    breakdown('By severity', 'Severity', outcomes.bySeverity, ENGLISH.severity),
    breakdown('By confidence', 'Confidence', outcomes.byConfidence),
    breakdown('By category', 'Category', outcomes.byCategory, ENGLISH.category),
    breakdown('By model', 'Model or check', outcomes.byModel),
  ];
  const lead = 'Beside each rate is its 95% interval. A thread without a verdict is never counted as good.';
  return section(title, lead, grid(cards));
}

function fatesCard({ fates, threads, reactions }: ThreadFigures): Html {
  const rows = fates.map((fate) => {
    const [name, tone] = FATE_LABELS[fate.name];
    const share = fate.threads / threads;
    return [name, meter(share, tone === 'plain' ? 'muted' : tone), figure(count(fate.threads)), percent(share)];
  });
  const columns = [{ heading: 'Fate' }, BAR, ...numberColumns('Threads', 'Share')];
  const reacted = reactions
    ? `Reactions: ${count(reactions.up)} thumbs up, ${count(reactions.down)} thumbs down.`
    : 'Reactions: unknown, as the forge has none.';
  return card('What became of each thread', html`${table(columns, rows)}<p class="note">${reacted}</p>`);
}

function causesCard({ causes, modelLabelled }: ThreadFigures): Html {
  const title = html`Causes of false positives ${tag('model-labelled')}`;
  const total = sum(causes.map((cause) => cause.recorded + cause.modelLabelled));
  const rows = causes.map((cause) => [
    CAUSE_NAMES[cause.name],
    meter((cause.recorded + cause.modelLabelled) / Math.max(total, 1), cause.name === 'unknown' ? 'muted' : 'bad'),
    figure(count(cause.recorded)),
    ...(modelLabelled ? [figure(count(cause.modelLabelled))] : []),
  ]);
  const counts = modelLabelled ? numberColumns('When withdrawn', 'Labelled later') : numberColumns('Threads');
  const note = modelLabelled
    ? withLabels(modelLabelled)
    : 'The reviewing model names a cause as it withdraws a finding.';
  return card(title, html`${table([{ heading: 'Cause' }, BAR, ...counts], rows)}<p class="note">${note}</p>`);
}

function withLabels({ threads, falsePositive }: NonNullable<ThreadFigures['modelLabelled']>): string {
  const basis = falsePositive.of > 0 ? ` (${sample(falsePositive)}; ${interval(falsePositive)})` : '';
  return `With a model's labels on ${plural(threads, 'unclear thread')}, the false-positive rate is ${percent(falsePositive.value)}${basis}.`;
}

function breakdown(
  title: string,
  heading: string,
  groups: readonly NamedOutcomes[],
  names: Readonly<Record<string, string>> = {},
): Html {
  const rows = groups.map(({ name, actedOn, falsePositive }) => [
    (Object.hasOwn(names, name) && names[name]) || printable(name),
    rateCell(actedOn),
    rateCell(falsePositive),
  ]);
  return card(title, table([{ heading }, ...numberColumns('Acted on', 'False positives')], rows));
}
