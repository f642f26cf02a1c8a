import * as z from 'zod';
import { sumBy } from '../core/collections.ts';
import type { Gateway } from '../engines/gateway.ts';

export const spendSchema = z.object({
  calls: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  /** Null when a price is unknown. */
  costUsd: z.number().nullable(),
  seconds: z.number(),
});

export type EvalSpend = z.output<typeof spendSchema>;

/** Starts a clock, and returns a function that reads it together with the gateway's usage. */
export function startMeter(gateway: Gateway): () => EvalSpend {
  const startedAt = Date.now();
  return () => {
    const { calls, inputTokens, outputTokens, costUsd } = gateway.usage();
    return { calls, inputTokens, outputTokens, costUsd, seconds: (Date.now() - startedAt) / 1000 };
  };
}

export function totalSpend(spends: readonly EvalSpend[]): EvalSpend {
  const paid = spends.filter(({ calls }) => calls > 0);
  const isPriced = paid.length > 0 && paid.every(({ costUsd }) => costUsd !== null);
  return {
    calls: sumBy(spends, ({ calls }) => calls),
    inputTokens: sumBy(spends, ({ inputTokens }) => inputTokens),
    outputTokens: sumBy(spends, ({ outputTokens }) => outputTokens),
    costUsd: isPriced ? Number(sumBy(paid, ({ costUsd }) => costUsd ?? 0).toFixed(8)) : null,
    seconds: Number(sumBy(spends, ({ seconds }) => seconds).toFixed(3)),
  };
}
