import { html } from 'hono/html';
import { formatUsd } from '../../i18n/format.ts';
import type { Html } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import type { Tone } from '../../render/stylesheet.ts';
import { printable } from '../../report/safe-code.ts';
import type { PullRequestLabel } from '../storage/database.ts';
import type { RunOutcome, RunRow } from '../storage/runs.ts';

export interface StatusLabel {
  readonly name: string;
  readonly tone: Tone;
}

export const OUTCOMES: Readonly<Record<RunOutcome, StatusLabel>> = {
  complete: { name: 'Complete', tone: 'good' },
  'checks-only': { name: 'Checks only', tone: 'accent' },
  partial: { name: 'Partial', tone: 'warn' },
  failed: { name: 'Failed', tone: 'bad' },
  deferred: { name: 'Deferred', tone: 'violet' },
  cancelled: { name: 'Cancelled', tone: 'muted' },
  killed: { name: 'Killed', tone: 'bad' },
  skipped: { name: 'Skipped', tone: 'faint' },
};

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

export function costOf({
  costUsd,
  inputTokens,
  outputTokens,
}: Pick<RunRow, 'costUsd' | `${'in' | 'out'}putTokens`>): string {
  if (costUsd !== null) return formatUsd(costUsd);
  return inputTokens + outputTokens > 0 ? 'unknown' : '–';
}

/** A run's count of findings. One that ended early shows a dash, since it has not shown that there are none. */
export function findingsOf({ outcome, findings }: RunRow): string {
  return findings > 0 || outcome === 'complete' || outcome === 'checks-only' ? count(findings) : '–';
}

export function timeTaken({ startedAt, finishedAt }: RunRow): string {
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
