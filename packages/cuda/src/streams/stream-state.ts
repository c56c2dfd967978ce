import { type NativeResult, WarplineError } from '@warpline/core';
import { bindCall, maySpin, RefCount, type TrackedHandle } from '@warpline/core/internal';
import { CUresult, CUstream_flags } from '@warpline/core/raw';
import { backlog } from '../driver/backlog.ts';
import type { RawDriver } from '../driver/driver.ts';
import { isWrongContext } from '../driver/failures.ts';
import type { Block } from '../memory/block.ts';
import type { Staging } from '../memory/staging.ts';
import { capturing } from './capture.ts';
import type { DeferredFrees } from './deferred-frees.ts';
import { Fence, type FenceContext } from './fence.ts';
import { followHeldWork } from './lost-writes.ts';
import { Ordering } from './ordering.ts';
import type { PendingTransfer } from './pending-transfer.ts';
import { poller } from './poller.ts';
import type { Accesses, HomeStream } from './usage.ts';
import type { WaitableStream } from './waitable-stream.ts';

/** How long a wait may keep the thread, in the hope of being over without a trip through the poller. */
const SPIN_MS = 0.03;
const MOST_WAITS_SKIPPED = 63;

const liveStreams = new Set<StreamState>();

/** Device memory that is kept for reuse in the order of a context's streams. */
interface SpareMemory {
  /** A block with a count of one, if it can be had without a wait. */
  tryAllocate(byteLength: number, stream: HomeStream): Block | undefined;
  /** Frees what is kept for a stream that is about to be destroyed. */
  forgetStream(stream: WaitableStream): void;
  emptyCache(): void;
  trim(): void;
}

/** What the streams of one context share. */
export interface StreamContext extends FenceContext, DeferredFrees {
  /** Those that have not been destroyed. Each stream adds and removes itself. */
  readonly streams: Set<StreamState>;
  readonly defaultStream: StreamState;
  /** For work of Warpline's own that waits for none of the user's. */
  readonly sideStream: StreamState;
  /** What their copies to and from ordinary arrays pass through. */
  readonly staging: Staging;
  /** With `reclaimers`, what can be freed when any context of the device is short of memory. */
  readonly allocator: SpareMemory;
  readonly reclaimers: ReadonlySet<() => void>;
  /** A block of page-locked memory with a count of one, if it can be had without a wait. */
  tryPinnedBlock(byteLength: number): Block | undefined;
  createEvent(): bigint;
  borrowEvent(): bigint;
  returnEvent(event: bigint): void;
  /** Has `action` run just before the context is released. */
  atEnd(action: () => void): void;
}

export interface StreamSettings {
  readonly priority: number;
  /** Whether its work waits for conflicting work of other such streams. */
  readonly isOrdered: boolean;
  /** Whether it is for Warpline's own work alone. */
  readonly isInternal?: boolean;
}

/** This thread's streams on a device, those of every context. */
export function streamsOn(ordinal: number): StreamState[] {
  return [...liveStreams].filter(({ context }) => context.device.ordinal === ordinal);
}

/** This thread's streams whose waits now fail for a result check. */
export function streamsWithFailedChecks(): StreamState[] {
  return [...liveStreams].filter(({ context }) => context.resultChecks.firstFailure());
}

/** A native stream: its lifetime, its events, and the waits for its work. */
export class StreamState implements WaitableStream {
  readonly context: StreamContext;
  /** The `CUstream`. */
  readonly native: bigint;
  readonly refCount: RefCount;
  /** Whether it has been destroyed, which happens only after all its work has ended. */
  retired = false;
  readonly alone: readonly WaitableStream[] = [this];
  /** What libraries keep for this stream alone. Each is released when it is destroyed. */
  readonly dependents = new Set<RefCount>();
  /** Its host copies, and those that it follows, which a wait for its enqueued work would not cover. */
  readonly pendingTransfers = new Set<PendingTransfer>();
  readonly ordering: Ordering;
  /** Whether it is for Warpline's own work alone. */
  readonly isInternal: boolean;
  /** Keeps a terminated Worker's objects from being freed while work is left here. */
  readonly #idleProbe: TrackedHandle;
  /** Whether downloads of other streams may count as its own. */
  #hasFollowed = false;
  /** After spinning in vain, ever more waits go straight to the poller. */
  #waitsToSkip = 0;
  #nextSkip = 1;
  #lastFence: Fence | undefined;
  /** A short wait is mostly this call, so its argument is converted once. */
  #bound: { readonly driver: RawDriver; readonly query: () => NativeResult } | undefined;

  private constructor(context: StreamContext, settings: StreamSettings, refCount?: RefCount) {
    Ordering.expectStream();
    this.context = context;
    const flags = CUstream_flags.CU_STREAM_NON_BLOCKING;
    this.native = context.registry.create('cuStreamDestroy_v2', (out) =>
      context.cu.cuStreamCreateWithPriority(out, flags, settings.priority),
    );
    this.refCount =
      refCount ??
      new RefCount(() => context.afterWork([this], () => this.#retire()), context.refCount);
    this.#idleProbe = context.registry.own('cuStreamQuery', (out) => out.fill(this.native));
    this.isInternal = settings.isInternal ?? false;
    this.ordering = new Ordering(this, settings.isOrdered, this.isInternal);
    liveStreams.add(this);
    context.streams.add(this);
  }

  /** A stream with a life of its own. */
  static create(context: StreamContext, settings: StreamSettings): StreamState {
    return new StreamState(context, settings);
  }

  /** A stream that lasts as long as its context: the default one, or one for Warpline's own work. */
  static ownedBy(context: StreamContext, role: 'default' | 'internal'): StreamState {
    const settings = { priority: 0, isOrdered: true, isInternal: role === 'internal' };
    const stream = new StreamState(context, settings, context.refCount);
    context.atEnd(() => stream.#retire());
    return stream;
  }

  get isCapturing(): boolean {
    return capturing.current?.includes(this) ?? false;
  }

  /** Refuses work that would run at once while its author believes it to be recorded. */
  checkRecordable(): void {
    capturing.current?.checkNotEnclosing(this);
    if (capturing.current && !this.isCapturing) {
      throw new WarplineError(
        'INVALID_STATE',
        'This stream is not part of the running capture. Have it wait for an event that was ' +
          'recorded inside the capture, and join it back the same way.',
      );
    }
  }

  /** Runs `work`, which enqueues here, after other streams' work that conflicts with `accesses`. */
  enqueue<R>(accesses: Accesses, work: () => R): R {
    this.ordering.orderAll(accesses);
    const { lastCall } = backlog;
    try {
      return work();
    } finally {
      this.ordering.noteAll(accesses);
      if (backlog.lastCall !== lastCall) followHeldWork(accesses, lastCall);
    }
  }

  /** Orders later work here after the work now in `other`. The host does not wait. */
  waitFor(other: WaitableStream): void {
    if (other === this) return;
    this.ordering.recordDueReady();
    this.context.resultChecks.inherit(other.context.resultChecks);
    const event = other.recordEvent();
    other.returnEvent(event);
    this.waitForEvent(event);
  }

  recordEvent(): bigint {
    const event = this.context.borrowEvent();
    try {
      this.context.cu.cuEventRecord(event, this.native);
    } catch (error) {
      this.context.returnEvent(event);
      throw error;
    }
    return event;
  }

  returnEvent(event: bigint): void {
    this.context.returnEvent(event);
  }

  waitForEvent(event: bigint): void {
    this.context.cu.cuStreamWaitEvent(this.native, event, 0);
  }

  /** As `waitFor`, and its unfinished host copies count as this stream's. The host does not wait. */
  follow(other: StreamState): void {
    this.waitFor(other);
    this.#hasFollowed = true;
    for (const transfer of other.pendingTransfers) transfer.addFollower(this);
  }

  /** `enqueueRest` for each of its host copies. Those still pending then enqueue nothing more here. */
  enqueueTransfers(isTimed = false): void {
    for (const transfer of this.pendingTransfers) transfer.enqueueRest(isTimed);
  }

  /** Whether enqueued work has yet to end. */
  isBusy(): boolean {
    const { context } = this;
    let status = this.#query() as number;
    // Setting the context costs a native call, and it is nearly always current already.
    if (isWrongContext(status)) {
      context.makeCurrent();
      status = context.raw.cuStreamQuery(this.native);
    }
    if (status === 0 || status === CUresult.CUDA_ERROR_NOT_READY) return status !== 0;
    throw context.failure('cuStreamQuery', status);
  }

  #query(): NativeResult {
    const { backend, direct, raw } = this.context;
    if (backlog.isActive) return raw.cuStreamQuery.unchecked(this.native);
    if (this.#bound?.driver !== direct) {
      const query = bindCall(backend, direct.cuStreamQuery.prepare(this.native));
      this.#bound = { driver: direct, query };
    }
    return this.#bound.query();
  }

  /** Whether all that is enqueued ends within moments, for which this keeps the thread. */
  drainsSoon(extraMs = 0): boolean {
    if (this.#waitsToSkip > 0) {
      this.#waitsToSkip--;
      return false;
    }
    const start = performance.now();
    if (!maySpin(start) || this.context.deviceUsers.areWaitsPaused) return false;
    while (this.isBusy()) {
      if (performance.now() - start < SPIN_MS + extraMs) continue;
      this.#waitsToSkip = this.#nextSkip - 1;
      this.#nextSkip = Math.min(2 * this.#nextSkip, MOST_WAITS_SKIPPED + 1);
      return false;
    }
    this.#nextSkip = 1;
    this.noteIdle();
    this.context.resultChecks.throwIfFailed();
    return true;
  }

  /** The quick way through a wait for the stream. Where it gives false, `awaitEnd` must follow. */
  finishesSoon(): boolean {
    return this.pendingTransfers.size === 0 && this.drainsSoon();
  }

  /** The end of the work now enqueued. */
  fence(): Fence {
    const event = this.recordEvent();
    const { timeline } = this.ordering;
    const epoch = timeline.endEpoch();
    const fence = new Fence(this.context, this, event);
    fence.onSettled(() => {
      this.returnEvent(event);
      timeline.noteEnded(epoch);
    });
    this.#lastFence = fence;
    return fence;
  }

  /** Runs what protects memory from this stream's work. Should that fail, waits for the work instead. */
  guard<R>(protect: () => R): R {
    try {
      return protect();
    } catch (error) {
      this.context.raw.cuCtxSetCurrent(this.context.native);
      this.context.raw.cuStreamSynchronize(this.native);
      throw error;
    }
  }

  async awaitEnd(signal: AbortSignal | undefined): Promise<void> {
    const fence = this.fence();
    // A transfer's failure belongs to its own promise; a device fault fails the fence as well.
    const transfers = [...this.pendingTransfers].map((transfer) => transfer.wait(signal));
    const reached = fence.wait(signal);
    if (transfers.length > 0) {
      await Promise.allSettled([reached, ...transfers]);
      signal?.throwIfAborted();
    }
    await reached;
    if (this.#hasFollowed) poller.poll();
  }

  synchronizeSync(): void {
    this.drain();
    this.context.resultChecks.throwIfFailed();
  }

  /** Blocks until all work has ended, whatever its results are worth. */
  drain(): void {
    for (const transfer of this.pendingTransfers) transfer.blockWhilePending();
    // A transfer that has just ended may have been the stream's last holder.
    if (this.retired) return;
    this.context.cu.cuStreamSynchronize(this.native);
    this.noteIdle();
  }

  /** Call once all work here has ended. The last parts of downloads then reach their arrays. */
  noteIdle(): void {
    this.ordering.noteIdle();
    this.#settleFences();
    if (this.#hasFollowed) poller.poll();
  }

  /** For when all work here is known to have ended. */
  #settleFences(): void {
    if (this.#lastFence?.settled === false) poller.completeThrough(this, this.#lastFence);
  }

  #retire(): void {
    this.retired = true;
    liveStreams.delete(this);
    this.ordering.retire();
    this.context.streams.delete(this);
    // All its work has ended, and its fences must not be polled once their events are gone.
    this.#settleFences();
    // The allocator is missing where the context could not be made.
    this.context.allocator?.forgetStream(this);
    for (const refCount of this.dependents) refCount.release();
    this.dependents.clear();
    this.#idleProbe.untrack();
    backlog.forget(this.native);
    this.context.registry.release('cuStreamDestroy_v2', this.native);
  }
}
