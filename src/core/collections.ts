/** The cached value for a key, computed on first use. */
export function remember<Key, Value>(known: Map<Key, Value>, key: Key, compute: () => Value): Value {
  const value = known.get(key) ?? compute();
  known.set(key, value);
  return value;
}

/** Groups items by key, in the order of first appearance. Node 20 has no `Map.groupBy`. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Array<[Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

/** A map of those entries that have a value. */
export function compactMap<Key, Value>(entries: ReadonlyArray<[Key, Value | null | undefined]>): Map<Key, Value> {
  return new Map(entries.filter((entry): entry is [Key, Value] => entry[1] !== null && entry[1] !== undefined));
}

export function sumBy<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + amountOf(item), 0);
}

/** Takes the items in order, and passes over each that is larger than the room left. */
export function thoseThatFit<Item>(items: readonly Item[], room: number, sizeOf: (item: Item) => number): Item[] {
  let left = room;
  return items.filter((item) => {
    const size = sizeOf(item);
    if (size > left) return false;
    left -= size;
    return true;
  });
}

/** Fits items into `room` by equal shares, of which what the small ones leave goes to the large ones. */
export function shareRoom<Item>(
  items: readonly Item[],
  room: number,
  sizeOf: (item: Item) => number,
  cutTo: (item: Item, size: number) => Item,
): Map<Item, Item> {
  const fitted = new Map<Item, Item>();
  let left = room;
  for (const item of items.toSorted((a, b) => sizeOf(a) - sizeOf(b))) {
    const share = Math.floor(left / (items.length - fitted.size));
    const kept = sizeOf(item) <= share ? item : cutTo(item, share);
    fitted.set(item, kept);
    left -= sizeOf(kept);
  }
  return fitted;
}

/** A binary search for the first item that passes a test which all later ones pass too; the length if none does. */
export function firstIndexWhere<Item>(items: readonly Item[], holds: (item: Item) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(items[middle] as Item)) high = middle;
    else low = middle + 1;
  }
  return low;
}
