const MOST_ENTRIES = 30_000;

const all: Map<object, unknown>[] = [];

/** Ends a translation's use of every {@link Memo}, which would otherwise keep its syntax alive. */
export function forgetMemos(): void {
  for (const values of all) values.clear();
}

/**
 * Remembers results for objects, but forgets them all now and then: a huge source must fit in memory.
 * A WeakMap would need no {@link forgetMemos}, but is slow to fill and to collect.
 */
export class Memo<Key extends object, Value> {
  readonly #values = new Map<Key, Value>();

  constructor() {
    all.push(this.#values);
  }

  get(key: Key, compute: (key: Key) => Value): Value {
    let value = this.#values.get(key);
    if (value !== undefined) return value;
    value = compute(key);
    if (this.#values.size >= MOST_ENTRIES) this.#values.clear();
    this.#values.set(key, value);
    return value;
  }
}
