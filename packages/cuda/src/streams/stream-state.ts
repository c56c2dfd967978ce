import { WarplineError } from '@warpline/core';
import { maySpin, RefCount, type TrackedHandle } from '@warpline/core/internal';
import { CUresult, CUstream_flags } from '@warpline/core/raw';
import type { ContextState } from '../context-state.ts';
import { isWrongContext } from '../driver/failures.ts';
import type { Transfer } from '../memory/transfer.ts';
import { AccessLog } from './access-log.ts';
import { capturing } from './capture.ts';
import { Fence } from './fence.ts';
import { checkNoPendingWrite } from './pending-writes.ts';
import { poller } from './poller.ts';
import { Timeline, type TimelineStream } from './timeline.ts';
import { type Accesses, type MemoryRange, type ReadyEvent, Usage } from './usage.ts';

/** How long a wait may keep the thread, in the hope of being over without a trip through the poller. */
const SPIN_MS = 0.03;
const MOST_WAITS_SKIPPED = 63;

/**
 * An event between two pieces of work lets another stream wait for the first alone, but costs a
 * microsecond. So a stream records only this many after a sign that others may be about to wait.
 */
const CHECKPOINTS_IN_A_ROW = 8;

const liveStreams = new Set<StreamState>();
/** Those of `liveStreams` that a program can enqueue work on. */
const programStreams = new Set<StreamState>();
/** The stream that was last given work. */
let latestStream: StreamState | undefined;

export interface StreamSettings {
  readonly priority: number;
  /** Whether its work waits for conflicting work of other such streams. */
  readonly isOrdered: boolean;
}

const USUAL: StreamSettings = { priority: 0, isOrdered: true };

/** This thread's streams on a device, those of every context. */
export function streamsOn(ordinal: number): StreamState[] {
  return [...liveStreams].filter(({ context }) => context.device.ordinal === ordinal);
}

/** This thread's streams whose waits now fail for a result check. */
export function streamsWithFailedChecks(): StreamState[] {
  return [...liveStreams].filter(({ context }) => context.resultChecks.firstFailure());
}

/** A stream, and the bookkeeping that keeps memory alive and work in order across streams. */
export class StreamState implements TimelineStream {
  readonly context: ContextState;
  /** The `CUstream`. */
  readonly native: bigint;
  readonly refCount: RefCount;
  /** Whether it has been destroyed, which happens only after all its work has ended. */
  retired = false;
  /** What libraries keep for this stream alone. Each is released when it is destroyed. */
  readonly dependents = new Set<RefCount>();
  /** Host copies that have parts yet to enqueue here, and those taken over by `follow`. */
  readonly pendingTransfers = new Set<Transfer>();
  readonly timeline: Timeline;
  /** Keeps a terminated Worker's objects from being freed while work is left here. */
  readonly #idleProbe: TrackedHandle;
  #unrecordedReady: ReadyEvent | undefined;
  /** Whether `#unrecordedReady` must be recorded before more work gets in front of it. */
  #recordIsDue = false;
  #readyCount = 0;
  /** Whether downloads of other streams may count as its own. */
  #hasFollowed = false;
  #checkpointsLeft = 0;
  /** After spinning in vain, ever more waits go straight to the poller. */
  #waitsToSkip = 0;
  #nextSkip = 1;
  #lastFence: Fence | undefined;

  private constructor(context: ContextState, settings: StreamSettings, refCount?: RefCount) {
    // The new stream may use the arrays made so far, and must not wait for a long kernel after them.
    for (const stream of liveStreams) stream.#recordReady();
    this.context = context;
    this.timeline = new Timeline(this, settings.isOrdered);
    const flags = CUstream_flags.CU_STREAM_NON_BLOCKING;
    this.native = context.registry.create('cuStreamDestroy_v2', (out) =>
      context.cu.cuStreamCreateWithPriority(out, flags, settings.priority),
    );
    this.refCount =
      refCount ??
      new RefCount(() => context.afterWork([this], () => this.#retire()), context.refCount);
    this.#idleProbe = context.registry.own('cuStreamQuery', (out) => out.fill(this.native));
    liveStreams.add(this);
    context.streams.add(this);
  }

  /** A stream with a life of its own. */
  static create(context: ContextState, settings: StreamSettings): StreamState {
    StreamState.#expectAnother();
    const stream = new StreamState(context, settings);
    programStreams.add(stream);
    return stream;
  }

  /** A context's default stream. */
  static defaultOf(context: ContextState): StreamState {
    StreamState.#expectAnother();
    const stream = StreamState.ownedBy(context);
    programStreams.add(stream);
    return stream;
  }

  /** A stream for Warpline's own work, which lasts as long as its context. */
  static ownedBy(context: ContextState): StreamState {
    const stream = new StreamState(context, USUAL, context.refCount);
    context.atEnd(() => stream.#retire());
    return stream;
  }

  static #expectAnother(): void {
    for (const stream of programStreams) stream.#checkpointsLeft = CHECKPOINTS_IN_A_ROW;
  }

  get isCapturing(): boolean {
    return capturing.current?.streams.has(this) ?? false;
  }

  /** Refuses work that would run at once while its author believes it to be recorded. */
  checkRecordable(): void {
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
    this.orderAll(accesses);
    try {
      return work();
    } finally {
      this.noteAll(accesses);
    }
  }

  /** The half of `enqueue` that comes before the work. */
  orderAll({ reads, writes }: Accesses): void {
    this.beginWork();
    for (const range of reads) this.order(range, false);
    for (const range of writes) this.order(range, true);
  }

  /** The half that comes after. Until then, an event that is recorded here does not follow the work. */
  noteAll({ reads, writes }: Accesses): void {
    for (const range of reads) this.note(range, false);
    for (const range of writes) this.note(range, true);
  }

  /** It grows whenever its epoch ends, or any memory is used in a way that others may have to wait for. */
  get version(): number {
    return this.timeline.epoch + Usage.invalidations;
  }

  /** Whether work that was logged at `version` can be enqueued again with no `order` and no `note`. */
  isUnchangedSince(version: number): boolean {
    return (
      version === this.version &&
      latestStream === this &&
      this.#checkpointsLeft === 0 &&
      !this.#recordIsDue &&
      !capturing.current
    );
  }

  /** Call before each piece of work, and before its calls of `order`. */
  beginWork(): void {
    if (latestStream !== this || this.#checkpointsLeft > 0) this.#separateWork();
  }

  /** Call before enqueueing work that reads or writes a range. */
  order(range: MemoryRange, isWrite: boolean): void {
    const { usage } = range;
    const free = isWrite || range.isAlwaysWritten ? usage.freeToWrite : usage.freeToRead;
    if (free === this && !this.#recordIsDue && !capturing.current) return;
    if (!this.isCapturing) checkNoPendingWrite(range);
    usage.pendingTransfer?.enqueueRest();
    this.#orderAnew(range, isWrite, usage.isExclusive);
  }

  /** As `order` for a host copy, which waits on a stream that is not ordered too. It never blocks. */
  orderHostCopy(range: MemoryRange, isWrite: boolean): void {
    const { usage } = range;
    if (usage.freeToWrite !== this || this.#recordIsDue) this.#orderAnew(range, isWrite, true);
  }

  /** Call after enqueueing work that reads or writes a range. */
  note(range: MemoryRange, isWrite: boolean): void {
    const { access } = range;
    const { timeline } = this;
    timeline.hasOpenWork = true;
    if (access?.timeline !== timeline || range.usage.freeToRead !== this || capturing.current)
      this.#noteAnew(range, isWrite || range.isAlwaysWritten);
    else if (isWrite || range.isAlwaysWritten) access.writtenIn = timeline.epoch;
    else access.readIn = timeline.epoch;
  }

  /** Call before enqueueing work that needs a resource alive, and has no order to keep by it. */
  use(usage: Usage): void {
    if (usage.freeToRead === this && !this.#recordIsDue && !capturing.current) return;
    this.recordDueReady();
    usage.pendingTransfer?.enqueueRest();
    if (this.isCapturing) {
      capturing.current?.keep(usage);
      return;
    }
    this.#track(usage);
    if (!usage.log && !usage.pendingWrites) usage.freeToRead = this;
  }

  #separateWork(): void {
    if (this.isCapturing) return;
    if (latestStream !== this) this.#allowCheckpoints();
    latestStream = this;
    if (this.#checkpointsLeft === 0) return;
    this.#checkpointsLeft--;
    if (this.timeline.hasOpenWork) this.timeline.checkpoint();
  }

  #allowCheckpoints(): void {
    this.#checkpointsLeft = programStreams.size > 1 ? CHECKPOINTS_IN_A_ROW : 0;
  }

  #orderAnew(range: MemoryRange, isWritten: boolean, isForced: boolean): void {
    const { usage } = range;
    const isWrite = isWritten || range.isAlwaysWritten;
    const capture = this.isCapturing && capturing.current;
    this.recordDueReady();
    if (capture) {
      capture.order(this, range, isWrite, isForced);
      return;
    }
    const { timeline } = this;
    const { log } = usage;
    this.#track(usage);
    log?.order(timeline, range, isWrite, isForced);
    const followsAll = log?.isFreeFor(timeline, true) ?? true;
    // The memory can then be freed, or reused, in this stream's order alone.
    if (followsAll && usage.streams.length > 1) usage.streams = [this];
    if (usage.pendingTransfer || usage.pendingWrites) return;
    if (followsAll) usage.freeToWrite = this;
    if (followsAll || log?.isFreeFor(timeline, false)) usage.freeToRead = this;
  }

  #noteAnew(range: MemoryRange, isWrite: boolean): void {
    const { usage } = range;
    if (this.isCapturing) {
      capturing.current?.note(this, range, isWrite);
      return;
    }
    usage.log ??= new AccessLog();
    range.access = usage.log.note(this.timeline, range, isWrite);
    // Another stream may have been ordered between this one's `order` and now.
    if (usage.freeToRead === this) return;
    usage.invalidate();
    if (!usage.streams.includes(this)) usage.streams = [...usage.streams, this];
  }

  /** Call before its work goes into a capture, inside which no event can follow its earlier work. */
  prepareForCapture(): void {
    if (!this.isCapturing && this.timeline.hasOpenWork) this.timeline.checkpoint();
  }

  /** That of the work that it is given now: inside a capture, the graph's. */
  get currentTimeline(): Timeline {
    return capturing.current?.streams.get(this) ?? this.timeline;
  }

  /** Call after enqueueing what makes a new array, so that other streams can wait for just that. */
  noteReady(usage: Usage): void {
    this.#unrecordedReady ??= {};
    usage.ready = this.#unrecordedReady;
    // Every stream waits for that event, so the first contents need no entry.
    usage.log?.clear();
    if (this.#recordIsDue || liveStreams.size === 1) return;
    this.#recordIsDue = true;
    // A loop that never yields would otherwise pile up events.
    if (++this.#readyCount % 256 === 0) poller.poll();
  }

  /** Call before enqueueing what may take long, unless through `use`. */
  recordDueReady(): void {
    if (this.#recordIsDue) this.#recordReady();
  }

  /** Orders later work here after the work now in `other`. The host does not wait. */
  waitFor(other: StreamState): void {
    if (other === this) return;
    this.recordDueReady();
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

  /** Blocks until no host copy has parts yet to enqueue here. */
  enqueueTransfers(): void {
    for (const transfer of this.pendingTransfers) transfer.enqueueRest();
  }

  /** Whether enqueued work has yet to end. */
  isBusy(): boolean {
    const { context } = this;
    let status = context.raw.cuStreamQuery.unchecked(this.native) as number;
    // Setting the context costs a native call, and it is nearly always current already.
    if (isWrongContext(status)) {
      context.makeCurrent();
      status = context.raw.cuStreamQuery(this.native);
    }
    if (status === 0 || status === CUresult.CUDA_ERROR_NOT_READY) return status !== 0;
    throw context.failure('cuStreamQuery', status);
  }

  /** Whether all that is enqueued ends within moments, for which this keeps the thread. */
  drainsSoon(extraMs = 0): boolean {
    if (this.#waitsToSkip > 0) {
      this.#waitsToSkip--;
      return false;
    }
    const start = performance.now();
    if (!maySpin(start)) return false;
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
    const epoch = this.timeline.endEpoch();
    const fence = new Fence(this.context, this, event);
    fence.onSettled(() => {
      this.returnEvent(event);
      this.timeline.noteEnded(epoch);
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
    this.enqueueTransfers();
    // A transfer that has just ended may have been the stream's last holder.
    if (this.retired) return;
    this.context.cu.cuStreamSynchronize(this.native);
    this.noteIdle();
  }

  /** Call once all work here has ended. The last parts of downloads then reach their arrays. */
  noteIdle(): void {
    const { timeline } = this;
    timeline.noteEnded(timeline.endEpoch());
    timeline.hasOpenWork = false;
    this.#allowCheckpoints();
    this.#settleFences();
    if (this.#hasFollowed) poller.poll();
  }

  /** Keeps a resource alive for this stream's work, which comes after its first contents. */
  #track(usage: Usage): void {
    usage.invalidate();
    const others = usage.activeStreams();
    for (const { context } of others) {
      if (context !== this.context) this.context.resultChecks.inherit(context.resultChecks);
    }
    if (others.includes(this)) return;
    const { home, ready } = usage;
    if (home && home !== this && !home.retired) {
      if (ready === home.#unrecordedReady) home.#recordReady();
      if (ready?.fence?.settled === false) this.waitForEvent(ready.fence.event);
    }
    usage.streams = [...others, this];
  }

  /** For when all work here is known to have ended. */
  #settleFences(): void {
    if (this.#lastFence?.settled === false) poller.completeThrough(this, this.#lastFence);
  }

  #recordReady(): void {
    if (!this.#unrecordedReady || this.isCapturing) return;
    this.#unrecordedReady.fence = this.fence();
    this.#unrecordedReady = undefined;
    this.#recordIsDue = false;
  }

  #retire(): void {
    this.retired = true;
    liveStreams.delete(this);
    programStreams.delete(this);
    if (latestStream === this) latestStream = undefined;
    this.timeline.noteEnded(Infinity);
    this.context.streams.delete(this);
    // All its work has ended, and its fences must not be polled once their events are gone.
    this.#settleFences();
    // The allocator is missing where the context could not be made.
    this.context.allocator?.forgetStream(this);
    for (const refCount of this.dependents) refCount.release();
    this.dependents.clear();
    this.#idleProbe.untrack();
    this.context.registry.release('cuStreamDestroy_v2', this.native);
  }
}
