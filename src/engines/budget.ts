import { setMaxListeners } from 'node:events';
import { DEFAULT_MAX_COST_USD, type Settings } from '../config/settings.ts';
import type { Reason } from '../core/reason.ts';
import { NO_USAGE, type Usage } from '../core/report.ts';
import type { Amounts, CallMeter } from '../run/run.ts';
import { limitError, ModelError } from './engine.ts';
import type { Pricing } from './pricing.ts';

/** An answer needs at least this much room to be of use. */
const MIN_OUTPUT_TOKENS = 1024;
/** A longer delay overflows a timer, which then fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** The phase of a run that a question belongs to. `other` covers follow-ups, replies and work outside a review. */
export type Phase = 'find' | 'guide' | 'verify' | 'other';

/** The share of the budget and of the time limit at which a phase stops. The rest is kept for verifying. */
export const PHASE_SHARES: Readonly<Record<Phase, { readonly budget: number; readonly time: number }>> = {
  find: { budget: 0.95, time: 0.85 },
  guide: { budget: 0.95, time: 0.85 },
  verify: { budget: 1, time: 1 },
  other: { budget: 1, time: 1 },
};

export interface Spend {
  readonly tokens: number;
  readonly usd: number;
}

const UNITS = { tokens: 'tokens', usd: 'costUsd' } as const;

interface PlannedCall {
  readonly phase: Phase;
  readonly inputTokens: number;
  readonly maxOutputTokens: number;
  readonly pricing: Pricing | null;
  readonly isPriceAssumed?: boolean;
}

interface PricedCall extends Pick<PlannedCall, 'inputTokens' | 'pricing' | 'isPriceAssumed'> {
  readonly outputTokens: number;
}

export interface Reservation {
  /** The output limit is lower than was planned when the budget is nearly spent. */
  readonly maxOutputTokens: number;
  /** `usage` is left out for a call that was not made after all. */
  settle(actual: Spend, usage?: Usage): void;
}

/** The budget holds each call's worst case until its real use is known, so that parallel calls cannot overspend. */
export class Budget {
  readonly #own: Spend;
  readonly #meter: CallMeter | undefined;
  readonly #held = new Set<Spend>();
  readonly #waiting: Array<() => void> = [];
  #spent: Spend = { tokens: 0, usd: 0 };
  #assumesPrice = false;

  constructor(settings: Pick<Settings, 'tokenBudget' | 'maxCost'>, meter?: CallMeter) {
    this.#meter = meter;
    this.#own = { tokens: settings.tokenBudget, usd: settings.maxCost ?? DEFAULT_MAX_COST_USD };
  }

  /** The run's own limits, or the meter's where those are lower. */
  get #limit(): Spend {
    const lower = (unit: keyof Spend): number =>
      Math.min(this.#own[unit], this.#meter?.ceiling(UNITS[unit]) ?? Infinity);
    return { tokens: lower('tokens'), usd: lower('usd') };
  }

  /** A reservation waits while only the calls in flight stand in the way, since most will use far less than they hold. */
  async reserve(call: PlannedCall, signal: AbortSignal = new AbortController().signal): Promise<Reservation> {
    this.#assumesPrice ||= call.isPriceAssumed === true;
    const smallest = worstCase(call, Math.min(call.maxOutputTokens, MIN_OUTPUT_TOKENS));
    for (;;) {
      const exceeded = this.#exceeded(call.phase, [this.#spent, smallest]);
      if (exceeded)
        throw limitError(
          'budget',
          this.#explain(exceeded, (this.#spent[exceeded] + smallest[exceeded]) / PHASE_SHARES[call.phase].budget),
        );
      const fits = (output: number): boolean =>
        !this.#exceeded(call.phase, [this.#spent, ...this.#held, worstCase(call, output)]);
      if (fits(call.maxOutputTokens) || this.#held.size === 0) {
        const reservation = await this.#hold(call, largestThat(fits, call.maxOutputTokens), signal);
        if (reservation) return reservation;
      } else {
        await new Promise<void>((resolve) => this.#waiting.push(resolve));
      }
    }
  }

  /** The share of the tighter limit that would be spent after these calls, and the error for reaching that limit. */
  forecast(calls: readonly PricedCall[]): { readonly share: number; readonly error: ModelError } {
    const { tokens, usd } = total([this.#spent, ...calls.map((call) => worstCase(call, call.outputTokens))]);
    const shares = { tokens: tokens / this.#limit.tokens, usd: usd === 0 ? 0 : usd / this.#limit.usd };
    const tighter = shares.usd > shares.tokens ? 'usd' : 'tokens';
    const isPriceAssumed = this.#assumesPrice || calls.some((call) => call.isPriceAssumed);
    return {
      share: shares[tighter],
      error: limitError('budget', this.#explain(tighter, this.#spent[tighter], isPriceAssumed)),
    };
  }

  /** Why an answer that was given less room than usual was cut off: the meter's reason, if its limit is the one. */
  cutOffByMeter(): Reason | null {
    const { tokens, usd } = this.#limit;
    const tighter = this.#spent.usd / usd > this.#spent.tokens / tokens ? 'usd' : 'tokens';
    return this.#meterReason(tighter, this.#spent[tighter]);
  }

  /** The largest prompt that the whole budget could pay to have read once. */
  largestPrompt(pricing: Pricing | null): number {
    const fits = (inputTokens: number): boolean =>
      !this.#exceeded('find', [worstCase({ inputTokens, pricing }, MIN_OUTPUT_TOKENS)]);
    return largestThat(fits, this.#limit.tokens);
  }

  /** Null if other runs have meanwhile left too little for the call at this size. */
  async #hold(call: PlannedCall, maxOutputTokens: number, signal: AbortSignal): Promise<Reservation | null> {
    const held = worstCase(call, maxOutputTokens);
    this.#held.add(held);
    const release = (): void => {
      this.#held.delete(held);
      for (const wake of this.#waiting.splice(0)) wake();
    };
    const end = await this.#meter?.start(asAmounts(held), signal).catch((error: unknown) => {
      release();
      throw error;
    });
    if (end === null) {
      release();
      return null;
    }
    return {
      maxOutputTokens,
      settle: (actual, usage = NO_USAGE) => {
        this.#spent = total([this.#spent, actual]);
        end?.(usage, asAmounts(actual));
        release();
      },
    };
  }

  #exceeded(phase: Phase, spends: readonly Spend[]): keyof Spend | null {
    const share = PHASE_SHARES[phase].budget;
    const { tokens, usd } = total(spends);
    if (tokens > this.#limit.tokens * share) return 'tokens';
    return usd > this.#limit.usd * share ? 'usd' : null;
  }

  #meterReason(unit: keyof Spend, needed: number): Reason | null {
    return (this.#limit[unit] < this.#own[unit] && this.#meter?.explain(UNITS[unit], needed)) || null;
  }

  /** `needed` is the least that the run is known to need in all. */
  #explain(exceeded: keyof Spend, needed: number, isPriceAssumed = this.#assumesPrice): Reason {
    const { tokens, usd } = this.#own;
    const ofMeter = this.#meterReason(exceeded, needed);
    if (ofMeter) return ofMeter;
    if (exceeded === 'tokens') return { code: 'token-budget', tokens };
    return { code: 'cost-budget', usd, isPriceAssumed };
  }
}

function worstCase({ inputTokens, pricing }: Pick<PlannedCall, 'inputTokens' | 'pricing'>, output: number): Spend {
  // Writing to a provider's cache costs more than plain input.
  return { tokens: inputTokens + output, usd: pricing?.({ input: inputTokens, cacheWrite: inputTokens, output }) ?? 0 };
}

function asAmounts({ tokens, usd }: Spend): Amounts {
  return { tokens, costUsd: usd };
}

function total(spends: readonly Spend[]): Spend {
  return spends.reduce((sum, spend) => ({ tokens: sum.tokens + spend.tokens, usd: sum.usd + spend.usd }));
}

function largestThat(fits: (value: number) => boolean, upTo: number): number {
  let [low, high] = [0, upTo];
  while (low < high) {
    const middle = low + Math.ceil((high - low) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Starts the clock of every phase, at `--timeout`. */
export function startDeadlines(seconds: number, runSignal: AbortSignal): Record<Phase, Deadline> {
  const start = (phase: Phase): Deadline => new Deadline(seconds, runSignal, PHASE_SHARES[phase].time);
  return { find: start('find'), guide: start('guide'), verify: start('verify'), other: start('other') };
}

/** The deadline that the model calls of one phase share. */
export class Deadline {
  /** The signal aborts with a `ModelError` when time is up, or with the run's own reason. */
  readonly signal: AbortSignal;
  readonly error: ModelError;
  readonly #endsAt: number;
  readonly #closed = new AbortController();
  readonly #timers: NodeJS.Timeout[] = [];

  constructor(seconds: number, runSignal: AbortSignal, share: number) {
    this.#endsAt = Date.now() + seconds * share * 1000;
    this.error = limitError('deadline', { code: 'deadline', seconds });
    this.signal = AbortSignal.any([runSignal, this.#closed.signal, this.#after(this.remainingMs(), this.error)]);
    // Every waiting question listens. Zero also means no limit, but then `fetch` throws on Node 20.
    setMaxListeners(Number.POSITIVE_INFINITY, this.signal);
  }

  remainingMs(): number {
    return this.#endsAt - Date.now();
  }

  /** A signal that aborts after half of the remaining time if `givesWay` then, which leaves another model the rest. */
  halfway(model: string, givesWay: () => boolean): AbortSignal {
    const ms = this.remainingMs() / 2;
    const message = `${model} gave no answer in ${Math.ceil(ms / 1000)} s, half of what --timeout had left.`;
    const reason = new ModelError('unavailable', message, { lasting: true });
    return AbortSignal.any([this.signal, this.#after(ms, reason, givesWay)]);
  }

  /** Closing also ends the calls that are still in flight. */
  close(): void {
    for (const timer of this.#timers) clearTimeout(timer);
    this.#closed.abort();
  }

  #after(ms: number, reason: ModelError, isDue = (): boolean => true): AbortSignal {
    const controller = new AbortController();
    this.#timers.push(setTimeout(() => isDue() && controller.abort(reason), Math.min(ms, MAX_TIMER_MS)).unref());
    return controller.signal;
  }
}
