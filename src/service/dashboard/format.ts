import { html } from 'hono/html';
import { sumBy } from '../../core/collections.ts';
import type { Finding, Location } from '../../core/finding.ts';
import type { Severity } from '../../core/severity.ts';
import { ENGLISH } from '../../i18n/en.ts';
import { type Html, theirs } from '../../render/html.ts';
import { atLeast, count } from '../../render/numbers.ts';
import type { Tone } from '../../render/stylesheet.ts';
import { lineRange, SEPARATOR } from '../../report/digest.ts';
import { describeActions } from '../../report/run-actions.ts';
import { printable } from '../../report/safe-code.ts';
import type { Cost } from '../../stats/cost.ts';
import { costText } from '../../stats/formats/tables.ts';
import type { PullRequestLabel } from '../storage/database.ts';
import type { RunState, ShownRun } from '../storage/run-search.ts';
import type { Spending } from '../storage/spending.ts';

export interface StatusLabel {
  readonly name: string;
  readonly tone: Tone;
}

export const OUTCOMES: Readonly<Record<RunState, StatusLabel>> = {
  running: { name: 'Running', tone: 'accent' },
  complete: { name: 'Complete', tone: 'good' },
  'checks-only': { name: 'Checks only', tone: 'good-soft' },
  partial: { name: 'Partial', tone: 'warn' },
  failed: { name: 'Failed', tone: 'bad' },
  deferred: { name: 'Deferred', tone: 'violet' },
  cancelled: { name: 'Cancelled', tone: 'muted' },
  killed: { name: 'Killed', tone: 'bad' },
  skipped: { name: 'Skipped', tone: 'faint' },
};

const SEVERITY_TONES: Record<Severity, Tone> = { critical: 'bad', major: 'warn', minor: 'accent', info: 'muted' };

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat('en');

export function badge({ name, tone }: StatusLabel): Html {
  return html`<span class="badge ${tone}">${name}</span>`;
}

export function nameOf({ project, number }: PullRequestLabel): string {
  return `${printable(project)} #${number}`;
}

export function titleOf(pullRequest: PullRequestLabel): string {
  return pullRequest.title?.trim() || nameOf(pullRequest);
}

export function severityBadge({ severity }: Finding): Html {
  return badge({ name: ENGLISH.severity[severity], tone: SEVERITY_TONES[severity] });
}

export function place(location: Location): Html {
  const text = `${location.path}:${lineRange(location)}`;
  return html`<code>${theirs(location.side === 'old' ? ENGLISH.removed(text) : text)}</code>`;
}

export function sumSpent(parts: readonly Spending[]): Spending {
  return {
    calls: sumBy(parts, ({ calls }) => calls),
    inputTokens: sumBy(parts, ({ inputTokens }) => inputTokens),
    outputTokens: sumBy(parts, ({ outputTokens }) => outputTokens),
    // The store keeps eight decimals. A float's error in the last could round a half cent otherwise than its own sums.
    knownCostUsd: sumBy(parts, ({ knownCostUsd }) => Math.round(knownCostUsd * 1e8)) / 1e8,
    hasUnpriced: parts.some(({ hasUnpriced }) => hasUnpriced),
    isLowerBound: parts.some(({ isLowerBound }) => isLowerBound),
  };
}

export function asCost({ knownCostUsd, hasUnpriced, isLowerBound }: Spending): Cost {
  const costUsd = hasUnpriced || isLowerBound ? null : knownCostUsd;
  return { costUsd, knownCostUsd, isLowerBound: isLowerBound || undefined };
}

function isNothing({ inputTokens, outputTokens, knownCostUsd, isLowerBound }: Spending): boolean {
  return !isLowerBound && inputTokens + outputTokens + knownCostUsd === 0;
}

export function costOf(spent: Spending): string {
  return isNothing(spent) ? '–' : costText(asCost(spent));
}

export function tokensOf({ inputTokens, outputTokens, isLowerBound }: Spending): string {
  const tokens = inputTokens + outputTokens;
  return tokens === 0 ? '' : atLeast(`${count(tokens)} tokens`, isLowerBound);
}

export function spentInWords(spent: Spending): string {
  return isNothing(spent) ? 'no cost' : [`cost ${costOf(spent)}`, tokensOf(spent)].filter(Boolean).join(SEPARATOR);
}

/** A sentence on what a run wrote, or nothing. */
export function whatItDid({ actions }: ShownRun): string {
  return describeActions(actions ?? {});
}

/** A run's count of findings. One that ended early shows a dash, since it has not shown that there are none. */
export function findingsOf({ outcome, findings }: ShownRun): string {
  return findings > 0 || outcome === 'complete' || outcome === 'checks-only' ? count(findings) : '–';
}

export function timeTaken({ startedAt, finishedAt }: ShownRun): string {
  const seconds = (+finishedAt - +startedAt) / 1000;
  const whole = Math.round(seconds);
  if (whole < 10) return `${seconds.toFixed(1)} s`;
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export function utc(time: Date): string {
  return `${time.toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

/** A time such as "3 hours ago", which needs no time zone. */
export function relativeTime(time: Date, now: Date): Html {
  const seconds = (+time - +now) / 1000;
  const [unit, size] = UNITS.find(([, each]) => Math.abs(seconds) >= each) ?? [];
  const text = unit && size ? RELATIVE.format(Math.trunc(seconds / size), unit) : 'now';
  return html`<time datetime="${time.toISOString()}" title="${utc(time)}">${text}</time>`;
}

/** Shows Markdown as it was written, apart from its code, which is set off. */
export function prose(markdown: string): Html {
  const parts = printable(markdown.trim()).split(/\n*^```.*\n([^`]*?)\n```$\n*|`([^`\n]+)`/m);
  const shown = parts.map((part, index) => {
    if (part === undefined || index % 3 === 0) return part;
    return html`<code class="${index % 3 === 1 ? 'block' : ''}">${part}</code>`;
  });
  return html`<bdi>${shown}</bdi>`;
}
