// Frees in which the driver waits for the whole device, such as those of pinned memory and modules.
// It waits under a lock that stalls every thread, so a background thread would not help.
import { totalmem } from 'node:os';
import { setImmediate } from 'node:timers';
import { cleanUp } from '@warpline/core/internal';
import { afterWork } from './deferred-frees.ts';
import { streamsOn } from './stream-state.ts';

/** The queue is full when it holds this many objects of unknown size, or this share of the host's memory. */
const MOST_OBJECTS = 256;
const MOST_OF_MEMORY = 1 / 8;
/** How many times a full queue still waits for the enqueued work, in the hope of an idle moment. */
const WAITS_WHEN_FULL = 16;
/** How long frees may keep the thread before the event loop has its turn. */
const SLICE_MS = 4;

interface Entry {
  readonly free: () => void;
  /** Undefined if it is not known. */
  readonly byteLength: number | undefined;
  /** Whether it now counts as filling the queue alone. */
  readonly isUrgent: (() => boolean) | undefined;
}

const queues = new Map<number, IdleQueue>();

/**
 * The frees that wait for a device to be idle, as far as this thread's streams show. A device may
 * never be, so a queue that stays full frees anyway, which blocks for the work then enqueued.
 */
export class IdleQueue {
  readonly #ordinal: number;
  readonly #entries = new Set<Entry>();
  #isRunning = false;
  #isWatching = false;
  #waitsWhileFull = 0;
  #nextSlice: Promise<void> | undefined;

  private constructor(ordinal: number) {
    this.#ordinal = ordinal;
  }

  static of(ordinal: number): IdleQueue {
    const queue = queues.get(ordinal) ?? new IdleQueue(ordinal);
    queues.set(ordinal, queue);
    return queue;
  }

  /** `free` runs after all work now enqueued, perhaps at once. The result takes it off the queue. */
  add(free: () => void, byteLength?: number, isUrgent?: () => boolean): () => void {
    const entry = { free, byteLength, isUrgent };
    this.#entries.add(entry);
    // One free may lead to another, which the run in progress goes on to.
    if (!this.#isRunning) this.#advance();
    return () => void this.#entries.delete(entry);
  }

  /** Runs all frees now if the device is idle, however long they take. */
  flush(): void {
    this.#advance(Infinity);
  }

  /** Resolves when the queue is empty, or has to wait for the device. */
  async settle(): Promise<void> {
    while (this.#nextSlice) await this.#nextSlice;
  }

  #isIdle(): boolean {
    return streamsOn(this.#ordinal).every((stream) => {
      try {
        return !stream.guard(() => stream.isBusy());
      } catch {
        // `guard` has waited for it, or the device has faulted.
        return true;
      }
    });
  }

  #isFull(): boolean {
    const mostBytes =
      MOST_OF_MEMORY * Math.min(totalmem(), process.constrainedMemory() || Infinity);
    let share = 0;
    for (const { byteLength, isUrgent } of this.#entries) {
      if (isUrgent?.()) return true;
      share += byteLength === undefined ? 1 / MOST_OBJECTS : byteLength / mostBytes;
    }
    return share > 1;
  }

  #run(entries: readonly Entry[], deadline: number): void {
    const wasRunning = this.#isRunning;
    this.#isRunning = true;
    this.#waitsWhileFull = 0;
    for (const entry of entries) {
      if (this.#entries.delete(entry)) cleanUp(entry.free);
      if (performance.now() > deadline) break;
    }
    this.#isRunning = wasRunning;
  }

  #advance(deadline = performance.now() + SLICE_MS): void {
    while (this.#entries.size > 0) {
      if (!this.#isIdle()) {
        this.#watch();
        return;
      }
      this.#run([...this.#entries], deadline);
      if (performance.now() > deadline) break;
    }
    if (this.#entries.size === 0) return;
    this.#nextSlice ??= new Promise((resolve) => setImmediate(resolve)).then(() => {
      this.#nextSlice = undefined;
      this.#advance();
    });
  }

  /** Looks again when the work now enqueued has ended. */
  #watch(): void {
    if (this.#isWatching) return;
    this.#isWatching = true;
    // Later entries may be in use by work that this wait does not cover.
    const covered = [...this.#entries];
    afterWork(streamsOn(this.#ordinal), () => {
      this.#isWatching = false;
      this.#waitsWhileFull = this.#isFull() ? this.#waitsWhileFull + 1 : 0;
      if (this.#waitsWhileFull >= WAITS_WHEN_FULL) this.#run(covered, Infinity);
      if (!this.#isRunning) this.#advance();
    });
  }
}
