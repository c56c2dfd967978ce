import { setImmediate } from 'node:timers/promises';
import { RefCount } from '@warpline/core/internal';
import { Failure, type Shim } from './shim.ts';

/** What the stream needs of its device. */
interface Owner {
  readonly refCount: RefCount;
  readonly shim: Shim;
  readonly native: bigint;
}

/**
 * A libocca device's one stream. libocca has only a blocking wait, so that runs on a background
 * thread. In the CPU modes calls are synchronous, and nothing is ever enqueued.
 */
export class NativeStream {
  /** Whether a call has failed in a way that makes libocca's destructors throw, and so abort. */
  isBroken = false;
  readonly #owner: Owner;
  #enqueued = 0;
  #finished = 0;
  #waiting: Promise<void> | undefined;
  readonly #frees: { readonly after: number; readonly refCount: RefCount }[] = [];

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  get isIdle(): boolean {
    return this.#finished === this.#enqueued;
  }

  /** Notes a call that may leave work in the stream. */
  noteWork(): void {
    this.#enqueued++;
  }

  /** Resolves when the work enqueued so far has ended. All who wait share one thread. */
  async finish(): Promise<void> {
    for (const wanted = this.#enqueued; this.#finished < wanted; ) {
      this.#waiting ??= this.#waitInBackground().finally(() => {
        this.#waiting = undefined;
      });
      await this.#waiting;
    }
  }

  finishSync(): void {
    if (this.isIdle) return;
    const { shim, native } = this.#owner;
    this.#conclude(this.#enqueued, () => shim.call('finish', native));
  }

  pause(): Promise<void> {
    return this.isIdle ? setImmediate() : this.finish();
  }

  /**
   * A `RefCount` whose last release runs `free` after the work enqueued by then. Consumes one count
   * of `parent`, which is released after `free`.
   */
  owning(free: () => void, parent: RefCount): RefCount {
    const refCount = new RefCount(() => this.isBroken || free(), parent);
    parent.release();
    return new RefCount(() => {
      if (this.isIdle || this.isBroken) return refCount.release();
      this.#frees.push({ after: this.#enqueued, refCount });
      // A failure is reported to whoever waits for a result.
      this.finish().catch(() => {});
    });
  }

  async #waitInBackground(): Promise<void> {
    const { refCount, shim, native } = this.#owner;
    const [enqueued, failure] = [this.#enqueued, new Failure()];
    refCount.retain();
    try {
      const [status] = await shim.backend.run([
        shim.raw.warpline_occa_finish.prepare(failure.bytes, native),
      ]);
      this.#conclude(enqueued, () => failure.check('warpline_occa_finish', status));
    } finally {
      refCount.release();
    }
  }

  #conclude(enqueued: number, check: () => void): void {
    try {
      check();
      this.#finished = Math.max(this.#finished, enqueued);
    } catch (error) {
      this.isBroken = true;
      throw error;
    } finally {
      const pending = this.#frees.findIndex(
        ({ after }) => after > this.#finished && !this.isBroken,
      );
      for (const { refCount } of this.#frees.splice(0, pending < 0 ? Infinity : pending))
        refCount.release();
    }
  }
}
