import type { Backend, NativeArgument, NativeResult } from '../native/backend.ts';

/**
 * When an entry's call is made: in this order. Those of `idle` release nothing, and unless each
 * returns zero, the later stages wait for another time. Those of `synchronizing` spoil captures.
 */
const STAGES = ['interrupt', 'idle', 'contents', 'synchronizing', 'containers', 'root'] as const;
export type Stage = (typeof STAGES)[number];

/** Among a listed call's arguments, these stand for the entry's handle and for its address. */
export const HANDLE: bigint = 2n ** 64n - 1n;
export const HANDLE_ADDRESS: bigint = HANDLE - 1n;

/** How many arguments a listed call is given. A C function ignores those that it does not take. */
export const ARGUMENT_COUNT = 6;

/** `enter(scope)`, unless `enter` is zero, and then `call(...args)`. */
export type Calls = readonly [enter: bigint, scope: bigint, call: bigint, ...args: bigint[]];

/** A backend's own function, with no JavaScript around it. */
export type Unchecked = (...args: NativeArgument[]) => NativeResult;

/** An entry is a tag, which is zero in a free slot, a handle, and its `Calls`. */
const ENTRY_WORDS = 5 + ARGUMENT_COUNT;
const SLOTS = 200_000;
const OWNER = 0;
const SLOTS_USED = 1;
const LOCK_HOLDER = 2;
const HEADER_BYTES = 16;

const tagOf = (stage: Stage): bigint => BigInt(STAGES.indexOf(stage) + 1);

/**
 * A list in zeroed native memory that one thread at a time keeps. It is whole at every step, so
 * another thread can take it over wherever its owner stopped.
 */
export class CleanupList {
  static readonly BYTES: number = HEADER_BYTES + 8 * SLOTS * ENTRY_WORDS;
  readonly #backend: Backend;
  readonly #address: bigint;
  readonly #header: Int32Array;
  readonly #freeSlots: number[] = [];
  #viewed: BigUint64Array | undefined;

  constructor(backend: Backend, address: bigint) {
    this.#backend = backend;
    this.#address = address;
    this.#header = new Int32Array(backend.view(address, HEADER_BYTES));
  }

  /** Viewed late, because V8 counts a view's size as its own memory. */
  get #words(): BigUint64Array {
    this.#viewed ??= new BigUint64Array(
      this.#backend.view(this.#address + BigInt(HEADER_BYTES), CleanupList.BYTES - HEADER_BYTES),
    );
    return this.#viewed;
  }

  get owner(): number {
    return Atomics.load(this.#header, OWNER);
  }

  /** Changes the owner, unless another thread has done so first. */
  changeOwner(from: number, to: number): boolean {
    if (Atomics.compareExchange(this.#header, OWNER, from, to) !== from) return false;
    // Under another owner, these slots may be taken or cleared away.
    this.#freeSlots.length = 0;
    return true;
  }

  /** Changes the holder of its capture lock, if that is `from`. Gives the holder that it found. */
  exchangeLock(from: number, to: number): number {
    return Atomics.compareExchange(this.#header, LOCK_HOLDER, from, to);
  }

  /** Gives the slot of a new entry, or undefined where the list is full. It has no handle yet. */
  add(stage: Stage, calls: Calls): number | undefined {
    const isFull = this.#header[SLOTS_USED] === SLOTS;
    const slot =
      this.#freeSlots.pop() ?? (isFull ? undefined : Atomics.add(this.#header, SLOTS_USED, 1));
    if (slot === undefined) return undefined;
    const start = slot * ENTRY_WORDS;
    this.#words.fill(0n, start, start + ENTRY_WORDS).set(calls, start + 2);
    this.#words[start] = tagOf(stage);
    return slot;
  }

  /** Where an entry's handle is written. The entry counts only once that is not zero. */
  handleOf(slot: number): BigUint64Array {
    return this.#words.subarray(slot * ENTRY_WORDS + 1, slot * ENTRY_WORDS + 2);
  }

  remove(slot: number): void {
    this.#words[slot * ENTRY_WORDS] = 0n;
    this.#freeSlots.push(slot);
  }

  /**
   * Removes an entry and makes a call, both or neither. V8 terminates a thread only where it enters
   * a JavaScript function or repeats a loop, so neither may come between the two.
   */
  removeAndCall(slot: number, call: Unchecked, args: readonly NativeArgument[]): NativeResult {
    this.#freeSlots.push(slot);
    this.#words[slot * ENTRY_WORDS] = 0n;
    return call(...args);
  }

  /** Those of a stage that have a handle, which is filled in among their arguments. */
  entries(stage: Stage): { slot: number; calls: Calls }[] {
    const [words, tag] = [this.#words, tagOf(stage)];
    const found = [];
    for (let slot = 0; slot < (this.#header[SLOTS_USED] as number); slot++) {
      const start = slot * ENTRY_WORDS;
      const handle = words[start] === tag && words[start + 1];
      if (!handle) continue;
      const listed = [...words.subarray(start + 2, start + ENTRY_WORDS)];
      const calls = listed.map((word) => {
        if (word === HANDLE_ADDRESS) return this.#backend.addressOf(this.handleOf(slot));
        return word === HANDLE ? handle : word;
      });
      found.push({ slot, calls: calls as unknown as Calls });
    }
    return found;
  }

  /** Drops every entry, and starts again from the first slot. */
  clear(): void {
    this.#words.fill(0n, 0, (this.#header[SLOTS_USED] as number) * ENTRY_WORDS);
    this.#header[SLOTS_USED] = 0;
    this.#freeSlots.length = 0;
  }
}
