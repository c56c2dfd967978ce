import type { Backend } from './backend.ts';

/** An entry is a tag, which is zero in a free slot, and four words. */
const ENTRY_WORDS = 5;
const SLOTS = 200_000;
const KEEPER = 0;
const SLOTS_USED = 1;

/**
 * A list in zeroed native memory that one thread at a time keeps. It is whole at every step, so
 * another thread can take it over wherever its keeper stopped.
 */
export class Ledger {
  static readonly BYTES: number = 8 * (1 + SLOTS * ENTRY_WORDS);
  readonly #backend: Backend;
  readonly #address: bigint;
  readonly #header: Int32Array;
  readonly #freeSlots: number[] = [];
  #viewed: BigUint64Array | undefined;

  constructor(backend: Backend, address: bigint) {
    this.#backend = backend;
    this.#address = address;
    this.#header = new Int32Array(backend.view(address, 8));
  }

  /** Viewed late, because V8 counts a view's size as its own memory. */
  get #words(): BigUint64Array {
    this.#viewed ??= new BigUint64Array(this.#backend.view(this.#address + 8n, Ledger.BYTES - 8));
    return this.#viewed;
  }

  get keeper(): number {
    return Atomics.load(this.#header, KEEPER);
  }

  /** Changes the keeper, unless another thread has done so first. */
  passOn(from: number, to: number): boolean {
    return Atomics.compareExchange(this.#header, KEEPER, from, to) === from;
  }

  /** Gives the entry's slot, or undefined where the ledger is full. `tag` must not be zero. */
  add(tag: number, words: readonly [bigint, bigint, bigint, bigint]): number | undefined {
    const isFull = this.#header[SLOTS_USED] === SLOTS;
    const slot =
      this.#freeSlots.pop() ?? (isFull ? undefined : Atomics.add(this.#header, SLOTS_USED, 1));
    if (slot === undefined) return undefined;
    this.#words.set(words, slot * ENTRY_WORDS + 1);
    this.#words[slot * ENTRY_WORDS] = BigInt(tag);
    return slot;
  }

  remove(slot: number): void {
    this.#words[slot * ENTRY_WORDS] = 0n;
    this.#freeSlots.push(slot);
  }

  entries(tag: number): { slot: number; words: bigint[] }[] {
    const found = [];
    for (let slot = 0; slot < (this.#header[SLOTS_USED] as number); slot++) {
      const [own, ...words] = this.#words.subarray(slot * ENTRY_WORDS, (slot + 1) * ENTRY_WORDS);
      if (own === BigInt(tag)) found.push({ slot, words });
    }
    return found;
  }

  /** Starts again from the first slot. Every entry must have been removed. */
  clear(): void {
    this.#header[SLOTS_USED] = 0;
    this.#freeSlots.length = 0;
  }
}
