import { type WaitOptions, WarplineError } from '@warpline/core';
import { areFreesPostponed, RefCount } from '@warpline/core/internal';
import type { CopyHooks, Copying, Engine, MemoryKind, Queue, Storage } from './engine/engine.ts';
import { UnfinishedCopies } from './unfinished-copies.ts';
import { waitWith } from './waiting.ts';

/** Memory that is shared by an array and its views. */
export interface Allocation {
  /** A pool changes this, `byteOffset` and `lent` together, when it moves a reservation. */
  readonly storage: Storage;
  readonly byteOffset: number;
  /** Held by each of them. */
  readonly refCount: RefCount;
  readonly kind: MemoryKind | 'wrapped';
  /** The bytes that count as allocated: none for wrapped memory. */
  readonly countedBytes: number;
  /** The host buffer that it lies in, unless that is empty. */
  readonly lent: ArrayBufferLike | undefined;
  detached: boolean;
  /** For a pool's reservation: who has been given its place, and could not follow it to another. */
  readonly exposure: { toHost: boolean; toCuda: boolean } | undefined;
}

/** What a device's memory, kernels and streams share, and keep using after it is disposed. */
export class DeviceState {
  readonly engine: Engine;
  /** The queue of the current stream. */
  queue: Queue;
  allocatedBytes = 0;
  /** The queues of the streams that exist. */
  readonly queues = new Set<Queue>();
  readonly #unfinished = new UnfinishedCopies();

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
    const refCount = new RefCount(() => {
      if (allocation.detached) return;
      this.allocatedBytes -= countedBytes;
      storage.refCount.release();
    });
    const { host } = storage;
    const lent = host?.byteLength ? host.buffer : undefined;
    const allocation: Allocation = {
      storage,
      byteOffset: 0,
      refCount,
      kind,
      countedBytes,
      lent,
      detached: false,
      exposure: undefined,
    };
    return allocation;
  }

  /** Gives up a stream's queue. Its work goes on, and comes before the default stream's next. */
  retire(queue: Queue): void {
    const { defaultQueue } = this.engine;
    if (this.queue === queue) this.queue = defaultQueue;
    this.queues.delete(queue);
    for (const copy of this.#unfinished.in([queue])) copy.queue = defaultQueue;
    try {
      defaultQueue.follow?.(queue);
    } catch (error) {
      // A shared CUDA context that was disposed first has no later work to order.
      if (!(error instanceof WarplineError && error.code === 'DISPOSED')) throw error;
    } finally {
      queue.refCount.release();
    }
  }

  /** False where a copy should block instead. None may while a graph is being captured. */
  get mayLeaveRunning(): boolean {
    return !this.#unfinished.isFull || areFreesPostponed();
  }

  /** Leaves the copy that `start` begins to end by itself. Its stream's `finish` reports a failure. */
  leaveRunning(start: (watch: CopyHooks) => Copying): void {
    this.#unfinished.add(this.queue, start);
  }

  /** An aborted wait leaves any failure to the next. */
  async finish(queues: readonly Queue[], options: WaitOptions): Promise<void> {
    const copies = this.#unfinished.in(queues);
    await waitWith(options, () =>
      Promise.all([
        ...queues.map((queue) => queue.finish()),
        ...copies.map(({ settled }) => settled),
      ]),
    );
    this.#unfinished.conclude(copies);
    for (const queue of queues) queue.reportFailure?.();
  }

  finishSync(queues: readonly Queue[]): void {
    const copies = this.#unfinished.in(queues);
    const origins = copies.flatMap(({ origin }) => origin ?? []);
    for (const queue of new Set([...origins, ...queues])) queue.finishSync();
    for (const { block } of copies) block?.();
    this.#unfinished.conclude(copies);
  }
}
