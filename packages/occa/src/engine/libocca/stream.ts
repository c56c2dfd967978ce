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
  readonly #owner: Owner;
  #enqueued = 0;
  #finished = 0;
  #hasFailed = false;
  #waiting: Promise<void> | undefined;
  readonly #frees: { readonly after: number; readonly refCount: RefCount }[] = [];

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  get isIdle(): boolean {
    return this.#finished === this.#enqueued;
  }

  /** Whether libocca's destructors can run. After a failed wait, the driver may refuse them too. */
  get mayFree(): boolean {
    return !this.#hasFailed || this.#owner.shim.canFreeAfterFailure;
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
    const refCount = new RefCount(() => this.mayFree && free(), parent);
    parent.release();
    return new RefCount(() => {
      if (this.isIdle) return refCount.release();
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
      this.#hasFailed = true;
      throw error;
    } finally {
      // A driver keeps what failed work still uses, so a failed wait ends the need to hold it too.
      const ended = Math.max(this.#finished, enqueued);
      const pending = this.#frees.findIndex(({ after }) => after > ended);
      for (const { refCount } of this.#frees.splice(0, pending < 0 ? Infinity : pending))
        refCount.release();
    }
  }
}
