import type { NativeCall } from '@warpline/core';
import { cleanUp, debug, inWorker } from '@warpline/core/internal';
import type { BackgroundCall, DriverConnection } from '../driver/connection.ts';
import { faultOf } from '../driver/failures.ts';
import { IdleQueue } from '../streams/idle-queue.ts';

/** How much a context keeps even when the device is idle. compute-sanitizer must see true lifetimes. */
const MOST_KEPT_BYTES = debug.faults ? 0 : 256 * 2 ** 20;
/** What an object of unknown size counts as. */
const NOMINAL_BYTES = 2 * 2 ** 20;
/** The driver takes milliseconds to free this much, even on an idle device. */
const SLOW_BYTES = 128 * 2 ** 20;

/** A native object that no work depends on any more, and that can stand in for a new one. */
export interface Spare {
  /** Says what it can stand in for. */
  readonly key: string;
  readonly handle: bigint;
  /** Left out if it is not known. */
  readonly byteLength?: number;
  free(): void;
  /** `free` as a call for a background thread. */
  readonly prepareFree?: () => NativeCall;
}

const sizeOf = ({ byteLength }: Spare): number => byteLength ?? NOMINAL_BYTES;

/**
 * Keeps for reuse what the driver frees only by waiting for the whole device: pinned and managed
 * memory, and modules. The oldest go to the `IdleQueue`, and can be taken until it has freed them,
 * so a device that is never idle needs no free at all.
 */
export class Spares {
  readonly #context: DriverConnection;
  readonly #byKey = new Map<string, Spare[]>();
  /** The oldest first. */
  readonly #kept = new Set<Spare>();
  /** The others, each with the function that takes it off the queue. */
  readonly #queued = new Map<Spare, () => void>();
  #keptBytes = 0;

  constructor(context: DriverConnection) {
    this.#context = context;
  }

  /** The handle of the latest spare of that key, which is then the caller's. */
  take(key: string): bigint | undefined {
    // After a fault the caller must ask the driver, and fail as any other call does.
    const spare = faultOf(this.#context.device.ordinal) ? undefined : this.#byKey.get(key)?.at(-1);
    if (spare) this.#remove(spare);
    return spare?.handle;
  }

  put(spare: Spare): void {
    if (sizeOf(spare) > MOST_KEPT_BYTES) {
      this.putUntilIdle(spare);
      return;
    }
    this.#list(spare);
    this.#kept.add(spare);
    this.#keptBytes += sizeOf(spare);
    this.#evictDownTo(MOST_KEPT_BYTES);
  }

  /** As `put`, for what must not be kept once it can be freed without a wait. */
  putUntilIdle(spare: Spare): void {
    this.#list(spare);
    this.#enqueue(spare);
  }

  /** Has all freed when the device is idle. */
  trim(): void {
    this.#evictDownTo(-1);
  }

  /** Frees all at once, which blocks if the device is busy. */
  freeAll(): void {
    for (const spare of [...this.#kept, ...this.#queued.keys()]) cleanUp(() => this.#free(spare));
  }

  #list(spare: Spare): void {
    const alike = this.#byKey.get(spare.key);
    if (alike) alike.push(spare);
    else this.#byKey.set(spare.key, [spare]);
  }

  #evictDownTo(mostBytes: number): void {
    for (const spare of this.#kept) {
      if (this.#keptBytes <= mostBytes) return;
      this.#kept.delete(spare);
      this.#keptBytes -= sizeOf(spare);
      this.#enqueue(spare);
    }
  }

  #enqueue(spare: Spare): void {
    this.#queued.set(spare, () => {});
    const context = this.#context;
    const run = (mayDelegate: boolean) => this.#free(spare, mayDelegate);
    const { byteLength } = spare;
    const cancel = IdleQueue.of(context.device.ordinal).add({ context, run, byteLength });
    // An idle device has had it freed already.
    if (this.#queued.has(spare)) this.#queued.set(spare, cancel);
  }

  #free(spare: Spare, mayDelegate = false): BackgroundCall | undefined {
    // Adding it to the queue may have run the context's end first, which frees all.
    if (!this.#kept.has(spare) && !this.#queued.has(spare)) return undefined;
    this.#remove(spare);
    // A Worker could end before a background thread had begun the call.
    const isDelegated = mayDelegate && !inWorker() && sizeOf(spare) >= SLOW_BYTES;
    if (!isDelegated || !spare.prepareFree) return void spare.free();
    return this.#context.startInBackground(spare.prepareFree());
  }

  #remove(spare: Spare): void {
    if (this.#kept.delete(spare)) this.#keptBytes -= sizeOf(spare);
    this.#queued.get(spare)?.();
    this.#queued.delete(spare);
    const alike = this.#byKey.get(spare.key) as Spare[];
    alike.splice(alike.lastIndexOf(spare), 1);
    if (alike.length === 0) this.#byKey.delete(spare.key);
  }
}
