import { formatCount, formatUsd } from '../i18n/format.ts';

// Figures in English, for statistics and the dashboard. Null reads as unknown, never as zero.

export const UNKNOWN = 'unknown';

export const AT_LEAST = 'at least ';

/** Marks a figure as a lower bound, if it is one. */
export function atLeast(figure: string, isLowerBound = false): string {
  return isLowerBound && figure !== UNKNOWN ? AT_LEAST + figure : figure;
}

export function count(value: number | null): string {
  return value === null ? UNKNOWN : formatCount(Math.round(value), 'en');
}

export function compact(value: number | null): string {
  return value?.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 }) ?? UNKNOWN;
}

export function decimal(value: number | null): string {
  return value?.toFixed(1) ?? UNKNOWN;
}

export function usd(value: number | null): string {
  return value === null ? UNKNOWN : formatUsd(value);
}

/** A share as a whole percentage. Rounding never makes it look like none or all. */
export function percent(share: number | null): string {
  if (share === null) return UNKNOWN;
  const whole = Math.round(share * 100);
  if (whole === 0 && share > 0) return '<1%';
  return whole === 100 && share < 1 ? '>99%' : `${whole}%`;
}

export function duration(seconds: number | null): string {
  if (seconds === null) return UNKNOWN;
  if (seconds < 100) return `${Math.round(seconds)} s`;
  if (seconds < 100 * 60) return `${(seconds / 60).toFixed(1)} min`;
  return seconds < 48 * 3600 ? `${(seconds / 3600).toFixed(1)} h` : `${(seconds / 86_400).toFixed(1)} days`;
}
