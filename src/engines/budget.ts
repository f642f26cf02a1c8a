import type { Settings } from '../config/settings.ts';
import type { Pricing } from './catalogue.ts';
import { ModelError } from './engine.ts';

export const DEFAULT_MAX_COST_USD = 5;

/** The stage of a run that a question belongs to. `other` is all that is no part of finding or verifying. */
export type Phase = 'find' | 'verify' | 'other';

/** The share of the budget and of the time limit at which a phase stops. Finding leaves enough to verify what it found. */
export const PHASE_SHARES: Readonly<Record<Phase, { readonly budget: number; readonly time: number }>> = {
  find: { budget: 0.75, time: 0.85 },
  verify: { budget: 1, time: 1 },
  other: { budget: 1, time: 1 },
};

/** Less than this cannot hold a useful answer. */
const SMALLEST_OUTPUT_TOKENS = 1024;

export interface Spend {
  readonly tokens: number;
  readonly usd: number;
}

export interface Claim {
  readonly phase: Phase;
  readonly inputTokens: number;
  readonly maxOutputTokens: number;
  readonly pricing: Pricing | null;
  readonly isPriceAssumed?: boolean;
}

export interface Reservation {
  /** Lower than was claimed when the budget is nearly spent. */
  readonly maxOutputTokens: number;
  settle(actual: Spend): void;
}

/** Holds each call's worst case until its real use is known, so that parallel calls cannot overspend together. */
export class Budget {
  readonly #limit: Spend;
  readonly #held = new Set<Spend>();
  readonly #waiting: Array<() => void> = [];
  #spent: Spend = { tokens: 0, usd: 0 };
  #assumesPrice = false;

  constructor(settings: Pick<Settings, 'tokenBudget' | 'maxCost'>) {
    this.#limit = { tokens: settings.tokenBudget, usd: settings.maxCost ?? DEFAULT_MAX_COST_USD };
  }

  /** Waits while only the calls in flight stand in the way, since most will use far less than they hold. */
  async reserve(claim: Claim): Promise<Reservation> {
    this.#assumesPrice ||= claim.isPriceAssumed === true;
    const smallest = worstCase(claim, Math.min(claim.maxOutputTokens, SMALLEST_OUTPUT_TOKENS));
    for (;;) {
      const exceeded = this.#exceeded(claim.phase, [this.#spent, smallest]);
      if (exceeded) throw new ModelError('budget', this.#explain(exceeded));
      const fits = (output: number): boolean =>
        !this.#exceeded(claim.phase, [this.#spent, ...this.#held, worstCase(claim, output)]);
      if (fits(claim.maxOutputTokens)) return this.#hold(claim, claim.maxOutputTokens);
      if (this.#held.size === 0) return this.#hold(claim, largestThat(fits, claim.maxOutputTokens));
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
  }

  /** The largest prompt that the whole budget could pay to have read once. */
  largestPrompt(pricing: Pricing | null): number {
    const fits = (inputTokens: number): boolean =>
      !this.#exceeded('find', [worstCase({ inputTokens, pricing }, SMALLEST_OUTPUT_TOKENS)]);
    return largestThat(fits, this.#limit.tokens);
  }

  #hold(claim: Claim, maxOutputTokens: number): Reservation {
    const held = worstCase(claim, maxOutputTokens);
    this.#held.add(held);
    return {
      maxOutputTokens,
      settle: (actual) => {
        this.#held.delete(held);
        this.#spent = total([this.#spent, actual]);
        for (const wake of this.#waiting.splice(0)) wake();
      },
    };
  }

  #exceeded(phase: Phase, spends: readonly Spend[]): keyof Spend | null {
    const share = PHASE_SHARES[phase].budget;
    const { tokens, usd } = total(spends);
    if (tokens > this.#limit.tokens * share) return 'tokens';
    return usd > this.#limit.usd * share ? 'usd' : null;
  }

  #explain(exceeded: keyof Spend): string {
    const { tokens, usd } = this.#limit;
    if (exceeded === 'tokens')
      return `The budget of ${tokens} tokens does not cover another call. Raise --token-budget.`;
    return this.#assumesPrice
      ? `The budget of $${usd} does not cover another call at an assumed price. Set the real one under "prices" in the --config file, or raise --max-cost.`
      : `The budget of $${usd} does not cover another call. Raise --max-cost.`;
  }
}

function worstCase({ inputTokens, pricing }: Pick<Claim, 'inputTokens' | 'pricing'>, output: number): Spend {
  // Writing to a provider's cache costs more than plain input.
  return { tokens: inputTokens + output, usd: pricing?.({ input: inputTokens, cacheWrite: inputTokens, output }) ?? 0 };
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
