/** A share from 0 to 1 with its 95% Wilson interval. With no sample, all three are null. */
export interface Rate {
  readonly count: number;
  readonly of: number;
  readonly value: number | null;
  readonly low: number | null;
  readonly high: number | null;
}

export interface Spread {
  readonly sample: number;
  readonly mean: number | null;
  readonly median: number | null;
  readonly p90: number | null;
}

const Z_95 = 1.959964;

export function rate(count: number, of: number): Rate {
  if (of === 0) return { count, of, value: null, low: null, high: null };
  const value = count / of;
  const weight = Z_95 ** 2 / of;
  const centre = (value + weight / 2) / (1 + weight);
  const margin = Math.sqrt(weight * value * (1 - value) + weight ** 2 / 4) / (1 + weight);
  return { count, of, value, low: count === 0 ? 0 : centre - margin, high: count === of ? 1 : centre + margin };
}

/** The mean and quantiles of the known values. A null is no part of the sample. */
export function spread(values: ReadonlyArray<number | null>): Spread {
  const known = values.filter((value) => value !== null).sort((a, b) => a - b);
  const quantile = (share: number): number | null => {
    const rank = (known.length - 1) * share;
    const [below, above] = [known[Math.floor(rank)], known[Math.ceil(rank)]];
    return below === undefined || above === undefined ? null : below + (above - below) * (rank % 1);
  };
  return { sample: known.length, mean: ratio(sum(known), known.length), median: quantile(0.5), p90: quantile(0.9) };
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function ratio(amount: number | null, count: number): number | null {
  return amount === null || count === 0 ? null : amount / count;
}

export function countOf<Item>(items: readonly Item[], matches: (item: Item) => unknown): number {
  return items.filter(matches).length;
}
