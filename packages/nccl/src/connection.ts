import { WarplineError } from '@warpline/core';
import { RefCount } from '@warpline/core/internal';
import {
  type ContextState,
  type ResultCheck,
  type StreamState,
  streamsWithFailedChecks,
} from '@warpline/cuda/internal';
import { CLOSING_GRACE_MS, closeAtExit } from './exit.ts';
import { returnMark } from './marks.ts';
import { ncclFailure, type RawNccl, rawNccl } from './native/library.ts';
import { type Failure, Health } from './watchdog/health.ts';
import type { Watchdog, Watched } from './watchdog/watchdog.ts';

/** What a connection is made of. All of it lasts as long as the context. */
export interface ConnectionParts {
  readonly context: ContextState;
  /** The `ncclComm_t`, non-blocking and perhaps still joining. */
  readonly native: bigint;
  /** Both are borrowed, and given back at the end. */
  readonly markAddress: bigint;
  readonly event: bigint;
  readonly timeoutMs: number;
}

/** A native communicator under watch. It holds its context until NCCL has let it go. */
export class Connection {
  readonly context: ContextState;
  readonly health: Health;
  /** The last release closes it, after the device's work. */
  readonly refCount: RefCount;
  /** Resolves once NCCL has let it go. Only `finishClosing` keeps Node alive for that. */
  readonly closed: Promise<void>;
  readonly #parts: ConnectionParts;
  readonly #watched: Watched;
  /** Makes waits fail if work is lost. */
  readonly #guard: ResultCheck = { check: () => (this.health.workLost ? this.error : undefined) };
  #lastStream: StreamState | undefined;
  #error: WarplineError | undefined;
  #onCloseRequested: () => void = () => {};
  readonly #closeRequested = new Promise<void>((resolve) => {
    this.#onCloseRequested = resolve;
  });

  constructor(watchdog: Watchdog, parts: ConnectionParts) {
    const { context, native, markAddress, event, timeoutMs } = parts;
    this.context = context;
    this.#parts = parts;
    this.health = Health.create(context.backend, native, markAddress);
    this.#watched = watchdog.watch({
      health: this.health.shared,
      timeoutMs,
      enterContext: context.raw.cuCtxSetCurrent.prepare(context.native),
    });
    // NCCL's frees make the driver wait for the whole device.
    this.refCount = new RefCount(() => context.whenIdle(() => this.closeNow()), context.refCount);
    context.refCount.retain();
    const forget = closeAtExit(this);
    this.closed = this.#watched.closed.then(() => {
      forget();
      if (!this.health.workLost) this.#guard.check = undefined;
      // After an abort, a stream may have yet to write the mark.
      const writers = this.#lastStream?.retired === false ? [this.#lastStream] : [];
      context.afterWork(writers, () => returnMark(context, markAddress));
      context.returnEvent(event);
      context.refCount.release();
    });
  }

  /** Through the context's backend of the moment. */
  get nccl(): RawNccl {
    return rawNccl(this.context.backend);
  }

  get error(): WarplineError | undefined {
    const failure = this.#error ? undefined : this.health.failure;
    if (failure) {
      this.#error =
        'problem' in failure
          ? new WarplineError('COMMUNICATION_FAILED', failure.problem)
          : ncclFailure(failure);
    }
    return this.#error;
  }

  throwIfFailed(): void {
    if (this.health.failed) throw this.error;
  }

  /** Ends it for good, and stops its operations. */
  fail(failure: Failure): void {
    this.health.fail(failure);
    this.closeNow();
  }

  /** Whether NCCL is done with the last call. Throws where that, or anything before, has failed. */
  isReady(functionName: string): boolean {
    const { health, nccl } = this;
    health.lock();
    try {
      const state = health.poll(nccl, functionName);
      if (state === 'failed') throw this.error;
      return state === 'ready';
    } finally {
      health.unlock();
    }
  }

  /** An aborted kernel ends as if all were well, so the waits of `context` must be told otherwise. */
  guard(context: ContextState): void {
    context.resultChecks.add(this.#guard);
  }

  /** Marks the start of an operation in `stream`. The function returned marks its end. */
  beginOperation(stream: StreamState): () => void {
    const { event, markAddress } = this.#parts;
    // NCCL runs a communicator's operations in order, and the clock must not start any earlier.
    if (this.#lastStream && this.#lastStream !== stream) {
      stream.context.cu.cuStreamWaitEvent(stream.native, event, 0);
    }
    this.#lastStream = stream;
    const mark = this.health.nextMark();
    stream.context.cu.cuStreamWriteValue32_v2(stream.native, markAddress, (mark - 1) >>> 0, 0);
    return () => {
      const { cu } = stream.context;
      cu.cuStreamWriteValue32_v2(stream.native, markAddress, mark, 0);
      cu.cuEventRecord(event, stream.native);
    };
  }

  /** Resolves when all operations enqueued so far have ended well. */
  async drain(): Promise<void> {
    if (this.#lastStream?.retired === false) await this.#lastStream.awaitEnd(undefined);
    this.throwIfFailed();
  }

  closeNow(): void {
    this.#watched.close();
    this.#onCloseRequested();
  }

  /** Waits for a close that has been set going. One that NCCL never ends is left behind. */
  async finishClosing(): Promise<void> {
    const limitMs = Math.max(this.#parts.timeoutMs, CLOSING_GRACE_MS);
    // Neither the watchdog nor a deferred release keeps Node alive.
    const timers = [setInterval(() => {}, limitMs)];
    await Promise.race([this.closed, this.#closeRequested]);
    const overdue = new Promise<boolean>((resolve) => {
      timers.push(setTimeout(resolve, limitMs, true));
    });
    if (await Promise.race([this.closed, overdue])) {
      process.emitWarning(`NCCL did not close within ${limitMs} ms`, 'WarplineWarning');
    }
    for (const timer of timers) clearTimeout(timer);
  }

  /** Lets waits succeed again after a failure, once those that it has spoiled are over. */
  async dismissFailure(): Promise<void> {
    this.closeNow();
    await this.finishClosing();
    // The check has spread to every context that used the results.
    await Promise.allSettled(streamsWithFailedChecks().map((stream) => stream.awaitEnd(undefined)));
    this.#guard.check = undefined;
  }
}
