// Keeps one stream's work in the program's order with that of others, and its memory alive for it.
import { AccessLog } from './access-log.ts';
import { capturing } from './capture.ts';
import { checkNoPendingWrite } from './pending-writes.ts';
import { poller } from './poller.ts';
import { Timeline } from './timeline.ts';
import { type Accesses, type MemoryRange, type ReadyEvent, Usage } from './usage.ts';
import type { WaitableStream } from './waitable-stream.ts';

/**
 * An event between two pieces of work lets another stream wait for the first alone, but costs a
 * microsecond. So a stream records only this many after a sign that others may be about to wait.
 */
const CHECKPOINTS_IN_A_ROW = 8;
const ARRAYS_BETWEEN_POLLS = 256;

/** Those of this thread's streams, and of the ones among them that a program can enqueue work on. */
const all = new Set<Ordering>();
const ofProgram = new Set<Ordering>();
/** That of the stream which was last given work. */
let latest: Ordering | undefined;

/** Each piece of work calls `beginWork`, then `order` for each range, is enqueued, and calls `note` for each. */
export class Ordering {
  readonly timeline: Timeline;
  readonly #stream: WaitableStream;
  #unrecordedReady: ReadyEvent | undefined;
  /** Whether `#unrecordedReady` must be recorded before more work gets in front of it. */
  #isReadyDue = false;
  #readyCount = 0;
  #checkpointsLeft = 0;

  /** Call before a stream is made. It may use the arrays made so far, and must not wait for what follows them. */
  static expectStream(): void {
    for (const ordering of all) ordering.#recordReady();
  }

  constructor(stream: WaitableStream, isOrdered: boolean, isInternal: boolean) {
    this.#stream = stream;
    this.timeline = new Timeline(stream, isOrdered);
    all.add(this);
    if (isInternal) return;
    ofProgram.add(this);
    for (const ordering of ofProgram) ordering.#allowCheckpoints();
  }

  /** That of the work that the stream is given now: inside a capture, the graph's. */
  get currentTimeline(): Timeline {
    return capturing.current?.streams.get(this.#stream) ?? this.timeline;
  }

  /** It grows whenever the epoch ends, or any memory is used in a way that others may have to wait for. */
  get version(): number {
    return this.timeline.epoch + Usage.invalidations;
  }

  /** Whether work that was logged at `version` can be enqueued again with no `order` and no `note`. */
  isUnchangedSince(version: number): boolean {
    return (
      version === this.version &&
      latest === this &&
      this.#checkpointsLeft === 0 &&
      !this.#isReadyDue &&
      !capturing.current
    );
  }

  /** All that comes before a piece of work. */
  orderAll({ reads, writes }: Accesses): void {
    if (this.#isReadyDue) this.#logFirstContents(writes);
    this.beginWork();
    for (const range of reads) this.order(range, false);
    for (const range of writes) {
      range.usage.lostWrite = undefined;
      this.order(range, true);
    }
  }

  /** All that comes after. It is not done beforehand, since an event recorded meanwhile would not follow the work. */
  noteAll({ reads, writes }: Accesses): void {
    for (const range of reads) this.note(range, false);
    for (const range of writes) this.note(range, true);
  }

  beginWork(): void {
    if (latest !== this || this.#checkpointsLeft > 0) this.#separateWork();
  }

  /** Has the stream wait for other streams' work that conflicts with a use of `range`. */
  order(range: MemoryRange, isWrite: boolean): void {
    const { usage } = range;
    const free = isWrite || range.isAlwaysWritten ? usage.freeToWrite : usage.freeToRead;
    if (free === this.#stream && !this.#isReadyDue && !capturing.current) return;
    if (!this.#stream.isCapturing) checkNoPendingWrite(range);
    usage.pendingTransfer?.enqueueConflicting(range, isWrite || range.isAlwaysWritten);
    this.#orderAnew(range, isWrite, usage.isExclusive);
  }

  /** As `order` for a host copy, which waits on a stream that is not ordered too. It never blocks. */
  orderHostCopy(range: MemoryRange, isWrite: boolean): void {
    if (isWrite) range.usage.lostWrite = undefined;
    if (range.usage.freeToWrite !== this.#stream || this.#isReadyDue)
      this.#orderAnew(range, isWrite, true);
  }

  /** Logs a use of `range` by the work that has just been enqueued. */
  note(range: MemoryRange, isWrite: boolean): void {
    const { access, usage } = range;
    const { timeline } = this;
    timeline.hasOpenWork = true;
    if (access?.timeline !== timeline || usage.freeToRead !== this.#stream || capturing.current)
      this.#noteAnew(range, isWrite || range.isAlwaysWritten);
    else if (isWrite || range.isAlwaysWritten) access.writtenIn = timeline.epoch;
    else access.readIn = timeline.epoch;
  }

  /** Call before enqueueing work that needs a resource alive, and has no order to keep by it. */
  keepAlive(usage: Usage): void {
    const stream = this.#stream;
    if (usage.freeToRead === stream && !this.#isReadyDue && !capturing.current) return;
    this.recordDueReady();
    if (stream.isCapturing) {
      capturing.current?.keep(usage);
      return;
    }
    this.#addUser(usage);
    if (!usage.log && !usage.pendingWrites && !usage.pendingTransfer) usage.freeToRead = stream;
  }

  /** Call after enqueueing what makes a new array, so that other streams can wait for just that. */
  noteReady(usage: Usage): void {
    this.#unrecordedReady ??= { arrayCount: 0 };
    this.#unrecordedReady.arrayCount++;
    usage.ready = this.#unrecordedReady;
    // Every stream waits for that event, so the first contents need no entry.
    usage.log?.clear();
    if (this.#isReadyDue || all.size === 1) return;
    this.#isReadyDue = true;
    // A loop that never yields would otherwise pile up events.
    if (++this.#readyCount % ARRAYS_BETWEEN_POLLS === 0) poller.poll();
  }

  /** Call before another stream waits for `ready`, which `noteReady` gave to an array. */
  ensureRecorded(ready: ReadyEvent | undefined): void {
    if (ready === this.#unrecordedReady) this.#recordReady();
  }

  /** Call before enqueueing what may take long, unless through `order` or `keepAlive`. */
  recordDueReady(): void {
    if (this.#isReadyDue) this.#recordReady();
  }

  /** Call before the stream joins a capture, inside which no event can follow its earlier work. */
  prepareForCapture(): void {
    if (!this.#stream.isCapturing && this.timeline.hasOpenWork) this.timeline.checkpoint();
  }

  /** Call once all the stream's work has ended. */
  noteIdle(): void {
    const { timeline } = this;
    timeline.noteEnded(timeline.endEpoch());
    timeline.hasOpenWork = false;
    this.#allowCheckpoints();
  }

  /** Call before the stream is destroyed. */
  retire(): void {
    all.delete(this);
    ofProgram.delete(this);
    if (latest === this) latest = undefined;
    this.timeline.noteEnded(Infinity);
  }

  #separateWork(): void {
    if (this.#stream.isCapturing) return;
    if (latest !== this) this.#allowCheckpoints();
    latest = this;
    if (this.#checkpointsLeft === 0) return;
    this.#checkpointsLeft--;
    if (this.timeline.hasOpenWork) this.timeline.checkpoint();
  }

  #allowCheckpoints(): void {
    this.#checkpointsLeft = ofProgram.size > 1 ? CHECKPOINTS_IN_A_ROW : 0;
  }

  #orderAnew(range: MemoryRange, isWritten: boolean, isForced: boolean): void {
    const stream = this.#stream;
    const { usage } = range;
    const isWrite = isWritten || range.isAlwaysWritten;
    this.recordDueReady();
    if (stream.isCapturing) {
      capturing.current?.order(this.currentTimeline, range, isWrite, isForced);
      return;
    }
    const { timeline } = this;
    const { log, lostWrite } = usage;
    usage.lostWrite = undefined;
    if (lostWrite) throw lostWrite;
    this.#addUser(usage);
    log?.order(timeline, range, isWrite, isForced);
    const followsAll = log?.isFreeFor(timeline, true) ?? true;
    // The memory can then be freed, or reused, in this stream's order alone.
    if (followsAll && usage.streams.length > 1) usage.streams = [stream];
    if (usage.pendingTransfer || usage.pendingWrites) return;
    if (followsAll) usage.freeToWrite = stream;
    if (followsAll || log?.isFreeFor(timeline, false)) usage.freeToRead = stream;
  }

  #noteAnew(range: MemoryRange, isWrite: boolean): void {
    const stream = this.#stream;
    const { usage } = range;
    if (stream.isCapturing) {
      capturing.current?.note(this.currentTimeline, range, isWrite);
      return;
    }
    usage.log ??= new AccessLog();
    range.access = usage.log.note(this.timeline, range, isWrite);
    if (usage.freeToRead === stream) return;
    // Another stream may have been ordered between this one's `order` and now.
    usage.invalidate();
    if (!usage.streams.includes(stream)) usage.streams = [...usage.streams, stream];
  }

  /** Keeps a resource alive for the stream's work, which comes after its first contents. */
  #addUser(usage: Usage): void {
    const stream = this.#stream;
    usage.invalidate();
    const others = usage.activeStreams();
    for (const { context } of others) {
      if (context !== stream.context) stream.context.resultChecks.inherit(context.resultChecks);
    }
    if (others.includes(stream)) return;
    const { home, ready } = usage;
    if (home && home !== stream && !home.retired) {
      home.ordering.ensureRecorded(ready);
      if (ready?.fence?.settled === false) stream.waitForEvent(ready.fence.event);
    }
    usage.streams = [...others, stream];
  }

  /**
   * Other streams must wait for work that writes all of a new array, which covers its first contents.
   * So those are logged as a write, and a result that is allocated and then computed costs no event.
   */
  #logFirstContents(writes: readonly MemoryRange[]): void {
    const ready = this.#unrecordedReady as ReadyEvent;
    if (!this.timeline.isOrdered || capturing.current) return;
    for (const range of writes) {
      const { usage } = range;
      if (usage.ready !== ready || range.start > 0 || range.end < usage.byteLength) continue;
      usage.ready = undefined;
      ready.arrayCount--;
      this.note(range, true);
    }
    if (ready.arrayCount > 0) return;
    this.#unrecordedReady = undefined;
    this.#isReadyDue = false;
  }

  #recordReady(): void {
    if (!this.#unrecordedReady || this.#stream.isCapturing) return;
    this.#unrecordedReady.fence = this.#stream.fence();
    this.#unrecordedReady = undefined;
    this.#isReadyDue = false;
  }
}
