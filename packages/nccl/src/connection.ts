import { WarplineError } from '@warpline/core';
import { RefCount } from '@warpline/core/library';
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

/** The native parts of a connection. They are valid for as long as the context is. */
export interface ConnectionParts {
  readonly context: ContextState;
  /** The `ncclComm_t`, non-blocking and perhaps still joining. */
  readonly native: bigint;
  /** The progress word and the ordering event. Both are borrowed from the context until close. */
  readonly markAddress: bigint;
  readonly event: bigint;
  readonly timeoutMs: number;
}

/**
 * An `ncclComm_t` that the watchdog monitors. It retains its context until NCCL has destroyed it.
 */
export class Connection {
  readonly context: ContextState;
  readonly health: Health;
  /** The last release closes the communicator, once the device is idle. */
  readonly refCount: RefCount;
  /**
   * Resolves once NCCL has destroyed or aborted it. Only `finishClosing` keeps Node alive for that.
   */
  readonly closed: Promise<void>;
  readonly #parts: ConnectionParts;
  readonly #watched: Watched;
  /** Fails the context's waits if the communicator failed with operations unfinished. */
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

  /** NCCL, bound through the context's current backend. */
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

  /** Marks the communicator as permanently failed, and aborts its operations. */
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

  /**
   * Adds the lost-work check to `context`, because the driver reports an aborted kernel as a
   * success.
   */
  guard(context: Pick<ContextState, 'resultChecks'>): void {
    context.resultChecks.add(this.#guard);
  }

  /** Marks the start of an operation in `stream`. The function returned marks its end. */
  beginOperation(stream: StreamState): () => void {
    const { event, markAddress } = this.#parts;
    // NCCL runs a communicator's operations in order, so the time-out must not start before the
    // previous one has ended on its own stream.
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

  /**
   * Waits for the communicator to close. If NCCL takes too long after the request, warns and gives
   * up.
   */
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

  /** Lets waits succeed again after a failure, once the work that it affected has ended. */
  async dismissFailure(): Promise<void> {
    this.closeNow();
    await this.finishClosing();
    // The check has spread to every context that used the results.
    await Promise.allSettled(streamsWithFailedChecks().map((stream) => stream.awaitEnd(undefined)));
    this.#guard.check = undefined;
  }
}
