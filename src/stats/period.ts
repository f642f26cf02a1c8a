import { UsageError } from '../core/errors.ts';

export const DAY_MS = 24 * 60 * 60 * 1000;

/** The time from `since` up to, but not including, `until`. */
export interface Period {
  readonly since: Date;
  readonly until: Date;
}

export interface PeriodOptions {
  readonly since?: string | undefined;
  readonly until?: string | undefined;
  readonly baselineSince?: string | undefined;
  readonly baselineUntil?: string | undefined;
}

const DEFAULT_DAYS = 90;
const CALENDAR = /^(\d{4})([-/.])(\d\d?)(?:\2(\d\d?))?$/;
const INSTANT = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?$/i;
const AGO = /^(\d{1,4}) ?(d|w|days?|weeks?)(?: ago)?$/i;
const YEAR_LAST = /^\d\d?[-/.]\d\d?([-/.](\d\d|\d{4}))?$/;

/** Parses the date options. The period ends now at the latest, so that future days do not lower a rate. */
export function readPeriods(options: PeriodOptions, now: Date): { period: Period; baseline: Period | null } {
  const read = (flag: string, text: string | undefined): Period | null =>
    text === undefined ? null : readDate(flag, text, now);
  const until = new Date(Math.min(+(read('--until', options.until)?.until ?? now), +now));
  const since = read('--since', options.since)?.since ?? startOfDay(new Date(+until - DEFAULT_DAYS * DAY_MS));
  if (since >= now) throw new UsageError(`--since ${options.since} is in the future. Give an earlier date.`);
  if (since >= until) throw new UsageError('--since is not before --until. Swap or correct them.');
  const period = { since, until };

  const baselineSince = read('--baseline-since', options.baselineSince)?.since;
  const baselineUntil = read('--baseline-until', options.baselineUntil)?.until;
  if (!baselineSince) {
    if (baselineUntil) throw new UsageError('--baseline-until needs --baseline-since: add the day it starts.');
    return { period, baseline: null };
  }
  const baseline = { since: baselineSince, until: baselineUntil ?? since };
  if (baseline.since >= since || baseline.until > since) {
    throw new UsageError(`The baseline must end before the period starts on ${day(since)}. Correct it or --since.`);
  }
  if (baseline.since >= baseline.until) {
    throw new UsageError('--baseline-since is not before --baseline-until. Swap or correct them.');
  }
  return { period, baseline };
}

/** All the time that the text names: a month, a day in UTC, or an instant. */
function readDate(flag: string, typed: string, now: Date): Period {
  const text = typed.normalize('NFKC').trim();
  const refusal = (why: string): UsageError => new UsageError(`${flag} ${text} ${why}.`);
  const [, amount, unit = ''] = AGO.exec(text) ?? [];
  if (amount) return wholeDay(new Date(+now - Number(amount) * (/^w/i.test(unit) ? 7 : 1) * DAY_MS));

  const [, date, time, zone] = INSTANT.exec(text) ?? [];
  if (date && !zone) throw refusal('has no time zone. Add Z or an offset such as +09:00, or give the day alone');
  const [, year, , month, dayOfMonth] = CALENDAR.exec(date ?? text) ?? [];
  if (!year) {
    throw refusal(
      YEAR_LAST.test(text)
        ? 'is ambiguous: day and month change places between countries. Write it as YYYY-MM-DD'
        : 'is not a date. Write YYYY-MM-DD, YYYY-MM, or a distance such as 30d or 12w',
    );
  }
  const start = new Date(Date.UTC(Number(year), Number(month) - 1, Number(dayOfMonth ?? 1)));
  const instant = date ? new Date(`${date}T${time}${zone?.toUpperCase()}`) : start;
  const exists = start.getUTCFullYear() === Number(year) && start.getUTCMonth() === Number(month) - 1;
  if (!exists || Number.isNaN(+instant)) throw refusal('is not in the calendar. Write it as YYYY-MM-DD');
  if (date) return { since: instant, until: instant };
  return dayOfMonth ? wholeDay(start) : { since: start, until: nextMonth(start) };
}

export function isWithin(time: Date | string, { since, until }: Period): boolean {
  const ms = typeof time === 'string' ? Date.parse(time) : time.getTime();
  return ms >= since.getTime() && ms < until.getTime();
}

export type TimeStep = 'day' | 'week' | 'month';

const MAX_DAYS: ReadonlyArray<readonly [TimeStep, number]> = [
  ['day', 31],
  ['week', 26 * 7],
];

/** Splits a period into days, weeks from Monday or months, in UTC. The first and the last are cut to the period. */
export function splitPeriod({ since, until }: Period): { step: TimeStep; parts: Period[] } {
  const step = MAX_DAYS.find(([, days]) => +until - +since <= days * DAY_MS)?.[0] ?? 'month';
  const parts: Period[] = [];
  for (let start = since; start < until; ) {
    const days = step === 'week' ? 7 - ((start.getUTCDay() + 6) % 7) : 1;
    const next = step === 'month' ? nextMonth(start) : new Date(+startOfDay(start) + days * DAY_MS);
    parts.push({ since: start, until: next < until ? next : until });
    start = next;
  }
  return { step, parts };
}

export function day(time: Date | string): string {
  return new Date(time).toISOString().slice(0, 10);
}

function startOfDay(time: Date): Date {
  return new Date(day(time));
}

function wholeDay(time: Date): Period {
  return { since: startOfDay(time), until: new Date(+startOfDay(time) + DAY_MS) };
}

function nextMonth(time: Date): Date {
  return new Date(Date.UTC(time.getUTCFullYear(), time.getUTCMonth() + 1));
}
