import { html } from 'hono/html';
import { figure, type Html } from '../render/html.ts';
import { count, percent, UNKNOWN } from '../render/numbers.ts';
import type { Rate } from './measures.ts';
import type { CauseCount } from './outcomes.ts';
import type { ThreadFate } from './record.ts';

export const FATE_LABELS: Readonly<Record<ThreadFate, readonly [name: string, tone: 'good' | 'bad' | 'plain']>> = {
  fixed: ['Fixed', 'good'],
  'suggestion-applied': ['Suggestion applied', 'good'],
  withdrawn: ['Withdrawn as wrong', 'bad'],
  'wont-fix': ["Won't fix", 'plain'],
  'handed-over': ['Handed to a human', 'plain'],
  resolved: ['Closed without a word', 'plain'],
  open: ['Still open', 'plain'],
};

export const CAUSE_NAMES: Readonly<Record<CauseCount['name'], string>> = {
  'deliberate-design': 'Deliberate design misread',
  'existing-code-overlooked': 'Existing code overlooked',
  'guideline-applied-mechanically': 'Guideline applied mechanically',
  'language-misunderstood': 'Language or framework misunderstood',
  'domain-knowledge': 'Domain knowledge lacking',
  other: 'Other',
  unknown: 'Unknown',
};

export function interval({ low, high }: Rate): string {
  return low === null || high === null ? '' : `${Math.floor(low * 100)}–${Math.ceil(high * 100)}%`;
}

export function sample(rate: Rate): string {
  return `${count(rate.count)} of ${count(rate.of)}`;
}

export function rateCell(rate: Rate): Html {
  if (rate.of === 0) return figure(UNKNOWN, 'no sample');
  return html`<b>${percent(rate.value)}</b> <span class="range">${interval(rate)}</span><span class="note">${sample(rate)}</span>`;
}
