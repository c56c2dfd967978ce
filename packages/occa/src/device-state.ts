import { type HostArray, WarplineError } from '@warpline/core';
import { Handle } from '@warpline/core/internal';
import type { Engine, Marker, MemoryKind, Queue, Storage } from './engine/engine.ts';
import { lostArrayError } from './engine/host-copy.ts';

/** Memory that is shared by an array and its views. */
export interface Allocation {
  readonly storage: Storage;
  /** Held by each of them. */
  readonly handle: Handle;
  readonly kind: MemoryKind | 'wrapped';
  /** The bytes that count as allocated: none for wrapped memory. */
  readonly countedBytes: number;
  /** The host buffer that it lies in, unless that is empty. */
  readonly lent: ArrayBufferLike | undefined;
  detached: boolean;
}

/** A copy made with `async`, which the next `finish` of its stream waits for. */
interface UnfinishedCopy {
  readonly settled: Promise<void>;
  /** The queue that it went into, which it holds. */
  readonly origin: Queue;
  /** The one whose `finish` waits for it: the default one, if that stream has been disposed. */
  queue: Queue;
  isArrayLost(): boolean;
}

/** What a device's memory, kernels and streams share, and keep using after it is disposed. */
export class DeviceState {
  readonly engine: Engine;
  /** The queue of the current stream. */
  queue: Queue;
  allocatedBytes = 0;
  /** The queues of the streams that exist. */
  readonly queues = new Set<Queue>();
  readonly #unfinished = new Set<UnfinishedCopy>();
  #failure: { error: unknown } | undefined;

  constructor(engine: Engine) {
    this.engine = engine;
    this.queue = engine.defaultQueue;
    this.queues.add(this.queue);
  }

  allocate(byteLength: number, kind: MemoryKind): Allocation {
    return this.adopt(this.engine.allocate(this.queue, byteLength, kind), kind, byteLength);
  }

  /** Takes over the caller's hold on `storage`. */
  adopt(storage: Storage, kind: Allocation['kind'], countedBytes = 0): Allocation {
    this.allocatedBytes += countedBytes;
    const handle = new Handle(() => {
      if (allocation.detached) return;
      this.allocatedBytes -= countedBytes;
      storage.handle.release();
    });
    const { host } = storage;
    const lent = host?.byteLength ? host.buffer : undefined;
    const allocation: Allocation = { storage, handle, kind, countedBytes, lent, detached: false };
    return allocation;
  }

  /** Gives up a stream's queue. Its work goes on, and comes before the default stream's next. */
  retire(queue: Queue): void {
    const { defaultQueue } = this.engine;
    if (this.queue === queue) this.queue = defaultQueue;
    this.queues.delete(queue);
    for (const copy of this.#unfinished) if (copy.queue === queue) copy.queue = defaultQueue;
    let marker: Marker | undefined;
    try {
      marker = queue.mark();
      defaultQueue.waitFor(marker);
    } catch (error) {
      // A shared CUDA context that was disposed first has no later work to order.
      if (!(error instanceof WarplineError && error.code === 'DISPOSED')) throw error;
    } finally {
      marker?.handle.release();
      queue.handle.release();
    }
  }

  /** Leaves a copy with `array` to end by itself. A failure is reported by the next `finish`. */
  leaveRunning(running: Promise<void>, array: HostArray): void {
    const { byteLength } = array;
    const { queue } = this;
    queue.handle.retain();
    const settled = running
      .catch((error) => {
        if (this.#unfinished.has(copy)) this.#failure ??= { error };
      })
      .finally(() => {
        this.#unfinished.delete(copy);
        queue.handle.release();
      });
    const copy: UnfinishedCopy = {
      settled,
      origin: queue,
      queue,
      isArrayLost: () => array.byteLength < byteLength,
    };
    this.#unfinished.add(copy);
  }

  async finish(queues: readonly Queue[]): Promise<void> {
    const copies = this.#copiesIn(queues).map(({ settled }) => settled);
    await Promise.all([...queues.map((queue) => queue.finish()), ...copies]);
    this.#reportFailure();
  }

  finishSync(queues: readonly Queue[]): void {
    const copies = this.#copiesIn(queues);
    for (const queue of new Set([...copies.map(({ origin }) => origin), ...queues]))
      queue.finishSync();
    // Their promises cannot settle before this returns, and the caller will trust the data.
    for (const copy of copies.filter(({ isArrayLost }) => isArrayLost())) {
      this.#unfinished.delete(copy);
      this.#failure ??= { error: lostArrayError() };
    }
    this.#reportFailure();
  }

  #copiesIn(queues: readonly Queue[]): UnfinishedCopy[] {
    return [...this.#unfinished].filter(({ queue }) => queues.includes(queue));
  }

  #reportFailure(): void {
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) throw failure.error;
  }
}
