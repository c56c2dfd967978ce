import { checkHostIntact, cleanUp, type RefCount } from '@warpline/core/internal';
import { backlog } from '../driver/backlog.ts';
import { Completion } from '../streams/completion.ts';
import { Fence } from '../streams/fence.ts';
import type { PendingTransfer, TransferFollower } from '../streams/pending-transfer.ts';
import { hullOf, NO_SPAN, overlap, type Span } from '../streams/span.ts';
import type { StreamState } from '../streams/stream-state.ts';
import { BounceBuffer } from './bounce-buffer.ts';
import { convertInTurns, NextPoll } from './convert-in-turns.ts';
import { type CopyShape, remainderOf } from './copy-shape.ts';
import type { DevicePlace } from './device-copy.ts';
import { type CopyEnd, enqueueCopy } from './enqueue-copy.ts';
import { HeldCopy } from './held-copy.ts';
import type { LockedRange } from './host-memory.ts';
import { allCopies, lateDownloads } from './host-uses.ts';
import { StagedParts } from './staged-parts.ts';
import type { Slot } from './staging.ts';
import { deviceRangeOf, type TransferRequest } from './transfer-request.ts';

/** A part that takes longer than this is taken to be waiting for other work, and not for the bus. */
const LONGEST_PART_MS = 2;
/** Work that conflicts with an upload blocks for at most this much of it, which takes a millisecond or two. */
const LONGEST_FED_BYTES = 16 * 2 ** 20;

const NO_ARRAY = new Uint8Array(0);

type Steps = Generator<Fence | NextPoll | PendingTransfer, void, void>;

function* awaitSuccess(step: Fence | Transfer): Steps {
  yield step;
  step.throwIfFailed();
}

/**
 * A copy between the host and the device. It keeps its place in the program's order while it is
 * unfinished. The steps are resumed by polling, or by whoever must block.
 */
export class Transfer extends Completion implements PendingTransfer {
  #request: TransferRequest;
  readonly #deviceEnd: CopyEnd;
  readonly #range: DevicePlace;
  readonly #hostBytes: number;
  readonly #holds: Pick<RefCount, 'release'>[];
  readonly #slot: Slot | undefined;
  readonly #locked: CopyEnd | undefined;
  /** Undefined while `#skipQueue` replaces them. */
  #steps: Steps | undefined;
  /** The copies that must settle before it uses its slot or its host array. */
  readonly #predecessors: (PendingTransfer | undefined)[];
  /** Undefined for page-locked memory. */
  readonly #parts: StagedParts | undefined;
  /** Whether the stream has all that it does to the device array. */
  #isEnqueued = false;
  /** The copy of the same block that this one follows, until this one is enqueued. */
  #earlier: Transfer | undefined;
  /** Whether it is ordered as a write of its range. */
  readonly #isWrite: boolean;
  /** These cover what it and the earlier copies use, and write. A search for conflicts ends outside them. */
  readonly #allUsed: Span;
  readonly #allWritten: Span;
  /** It is reported once the device has left the slot. */
  #failure: { error: unknown } | undefined;
  #followers: TransferFollower[] | undefined;
  #awaited: Fence | NextPoll | PendingTransfer | undefined;

  /** With `isEnqueued`, the whole copy has just been put in the stream, from the route's start. */
  constructor(request: TransferRequest, route: Slot | LockedRange, isEnqueued = false) {
    super();
    const { stream, device, host } = request;
    const { usage, context } = device.block;
    const [slot, locked] = 'bytes' in route ? [route, undefined] : [undefined, route];
    this.#request = request;
    this.#deviceEnd = { address: device.address, context };
    this.#range = deviceRangeOf(request);
    this.#hostBytes = host.byteLength;
    this.#holds = [usage.refCount.retain(), stream.refCount.retain()];
    if (locked) this.#holds.push(locked.refCount.retain());
    this.#slot = slot;
    this.#parts = slot && this.#partsIn(slot);
    this.#locked = locked;
    const earlier = usage.pendingTransfer instanceof Transfer ? usage.pendingTransfer : undefined;
    const writtenEarlier = earlier ? earlier.#allWritten : NO_SPAN;
    this.#earlier = earlier;
    this.#isWrite = request.direction === 'upload' || this.#range.isAlwaysWritten;
    this.#allUsed = hullOf(this.#range, earlier ? earlier.#allUsed : NO_SPAN);
    this.#allWritten = this.#isWrite ? hullOf(this.#range, writtenEarlier) : writtenEarlier;
    this.#predecessors = [earlier, slot?.lastTransfer, ...(request.after ?? [])];
    if (slot) slot.lastTransfer = this;
    usage.pendingTransfer = this;
    usage.invalidate();
    stream.pendingTransfers.add(this);
    allCopies.add(this, host);
    this.#start(isEnqueued ? this.#awaitArrival() : this.#run());
  }

  get stream(): StreamState {
    return this.#request.stream;
  }

  get #enqueuedBytes(): number {
    return this.#parts?.enqueuedBytes ?? 0;
  }

  /** Settles once the host array is the user's again. */
  async finish(): Promise<void> {
    try {
      await this.wait(this.#request.signal);
    } catch (error) {
      if (!this.#slot && this.#isEnqueued) await this.wait();
      throw error;
    }
  }

  blockWhilePending(): void {
    while (this.#request.stream.pendingTransfers.has(this)) this.blockOnce();
  }

  enqueueRest(isTimed = false): void {
    const chain: Transfer[] = [];
    for (let copy: Transfer | undefined = this; copy; copy = copy.#earlier) chain.push(copy);
    for (const copy of chain.reverse()) {
      // The direct way needs no buffer.
      const prefersFeeding = copy.#request.direction === 'upload' ? !copy.#isLongUpload() : isTimed;
      while (prefersFeeding && !copy.#isEnqueued && copy.#advancesSoon()) copy.blockOnce();
      if (!copy.#isEnqueued) copy.#skipQueue();
      while (!copy.#isEnqueued) copy.blockOnce();
    }
  }

  enqueueConflicting(span: Span, isWrite: boolean): void {
    let copy: Transfer | undefined = this;
    for (; copy; copy = copy.#earlier) {
      if (!overlap(span, isWrite ? copy.#allUsed : copy.#allWritten)) return;
      if ((isWrite || copy.#isWrite) && overlap(span, copy.#range)) break;
    }
    copy?.enqueueRest();
  }

  addFollower(follower: TransferFollower): void {
    if (follower.pendingTransfers.has(this)) return;
    this.#followers = [...(this.#followers ?? []), follower];
    follower.pendingTransfers.add(this);
  }

  /** Blocks until an upload has no more need of the host array. */
  releaseHost(): void {
    if (this.#slot) this.blockWhilePending();
    else this.blockUntilSettled();
    if (this.#failure) throw this.#failure.error;
  }

  override blockOnce(): void {
    let awaited = this.#awaited;
    while (awaited instanceof Transfer) awaited = awaited.#awaited;
    awaited?.blockOnce();
  }

  #resume(): void {
    const steps = this.#steps as Steps;
    try {
      const step = steps.next();
      if (!step.done) {
        this.#awaited = step.value;
        step.value.onSettled(() => this.#steps === steps && this.#resume());
        return;
      }
    } catch (error) {
      this.#fail(error);
      return;
    }
    this.#awaited = undefined;
    this.#predecessors.length = 0;
    this.#markEnqueued();
    if (this.#slot?.lastTransfer === this) this.#slot.lastTransfer = undefined;
    for (const refCount of this.#holds) refCount.release();
    // A program that only blocks never runs the promise that holds this.
    this.#request = { ...this.#request, host: NO_ARRAY, conversion: undefined, after: undefined };
    this.settle(this.#failure);
  }

  /** Drops the steps so far, and whatever they wait for. */
  #start(steps: Steps): void {
    this.#steps = steps;
    this.#resume();
  }

  #fail(error: unknown): void {
    this.#failure = { error };
    this.#markEnqueued();
    this.#start(this.#abandonParts());
  }

  /** Call once later work on the device array may go ahead. */
  #releaseDevice(): void {
    if (this.#isEnqueued) return;
    const { stream, device } = this.#request;
    this.#isEnqueued = true;
    this.#earlier = undefined;
    for (const follower of this.#followers ?? []) {
      // No follower is capturing: a capture first enqueues the transfers of all who may join it.
      if (!follower.retired) cleanUp(() => stream.guard(() => follower.waitFor(stream)));
    }
    if (device.block.usage.pendingTransfer === this) device.block.usage.pendingTransfer = undefined;
  }

  /** Call once a wait for the stream's work covers all that is left of the copy. */
  #markEnqueued(): void {
    this.#releaseDevice();
    this.#request.stream.pendingTransfers.delete(this);
    for (const follower of this.#followers?.splice(0) ?? []) follower.pendingTransfers.delete(this);
  }

  /** Whether its next step waits for nothing but the bus. To find out, this keeps the thread briefly. */
  #advancesSoon(): boolean {
    const awaited = this.#awaited;
    if (!this.#slot || !(awaited instanceof Fence)) return awaited instanceof NextPoll;
    const deadline = performance.now() + LONGEST_PART_MS;
    while (!awaited.hasPassed()) if (performance.now() > deadline) return false;
    return true;
  }

  /**
   * Enqueues the rest without the waits that its steps have left: directly, through a bounce buffer,
   * or ahead of work that is held back. It does nothing where none is possible. A failure goes to the copy's own promise.
   */
  #skipQueue(): void {
    const { direction, shape, signal, after } = this.#request;
    const slot = this.#slot;
    const usesHostLater = slot && direction === 'download';
    if (!usesHostLater && after?.some(({ settled }) => !settled)) return;
    const steps = this.#steps;
    this.#steps = undefined;
    let last: Steps;
    try {
      signal?.throwIfAborted();
      const rest = { ...this.#request, shape: remainderOf(shape, this.#enqueuedBytes) };
      const buffer = slot && BounceBuffer.tryFor(this, rest);
      if (usesHostLater && buffer) {
        last = this.#bounceDownload(buffer, slot);
      } else if (usesHostLater && allCopies.of(rest.host)?.some((other) => other !== this)) {
        // The other copy must be done with the array first, and its steps would be held back.
        this.#steps = steps;
        return;
      } else {
        if (!slot) this.#enqueueDirectly();
        last = slot ? this.#holdBack(rest, buffer) : awaitSuccess(this.#fence());
        this.#markEnqueued();
      }
    } catch (error) {
      this.#fail(error);
      return;
    }
    if (usesHostLater) lateDownloads.add(this, this.#request.host);
    this.#start(this.#finishParts(last));
  }

  /** Gives the steps that follow it. A short rest with a buffer crosses at once, which spares later work the backlog. */
  #holdBack(rest: TransferRequest, buffer: BounceBuffer | undefined): Steps {
    const mustWait = !buffer || this.#isLongUpload();
    if (buffer) this.#holds.push(buffer.place.usage.refCount);
    const copy = new HeldCopy(rest, this.#hostBytes, buffer?.place.block);
    this.#holds.push(copy);
    if (!mustWait) backlog.flush();
    return this.#awaitHeld(copy, this.#fence());
  }

  *#awaitHeld(copy: HeldCopy, arrival: Fence): Steps {
    yield* awaitSuccess(arrival);
    if (copy.failure) throw copy.failure.error;
  }

  /** Whether feeding the rest of it now would keep the thread for long. */
  #isLongUpload(): boolean {
    const { direction, shape, conversion } = this.#request;
    const restBytes = shape.rows * shape.rowBytes - this.#enqueuedBytes;
    const mayBeConverting = conversion !== undefined && this.#enqueuedBytes === 0;
    const isLong = backlog.isActive || restBytes > LONGEST_FED_BYTES || mayBeConverting;
    return direction === 'upload' && isLong;
  }

  /** Takes a snapshot of the rest, and gives the steps that download it. It stays pending for them. */
  #bounceDownload(buffer: BounceBuffer, slot: Slot): Steps {
    this.#holds.push(buffer.place.usage.refCount);
    buffer.takeSnapshot();
    const taken = this.#fence();
    this.#releaseDevice();
    return this.#downloadFrom(buffer, taken, slot);
  }

  *#downloadFrom(buffer: BounceBuffer, taken: Fence, slot: Slot): Steps {
    yield* awaitSuccess(taken);
    checkHostIntact(this.#request.host, this.#hostBytes);
    // The slot is still this copy's, so the new one must not join the queue for it.
    yield* awaitSuccess(new Transfer(buffer.download, { ...slot, lastTransfer: undefined }));
  }

  #finishConversion(): void {
    while (this.#request.conversion?.advance() === false);
  }

  *#awaitPredecessors(): Steps {
    // Emptied as it goes, or a long queue of finished transfers would stay reachable.
    for (const predecessors = this.#predecessors; predecessors.length > 0; predecessors.pop()) {
      const earlier = predecessors.at(-1);
      if (earlier) yield earlier;
    }
  }

  /** The steps after `#skipQueue`. It must not settle before its slot is free for the next copy. */
  *#finishParts(last: Steps): Steps {
    if (this.#slot) yield* this.#awaitPredecessors();
    if (this.#parts) yield* this.#parts.receiveAll();
    yield* last;
  }

  /** After a failure, the slot is not free until the device has left it. */
  *#abandonParts(): Steps {
    if (!this.#parts) return;
    yield* this.#awaitPredecessors();
    yield* this.#parts.abandon();
  }

  *#run(): Steps {
    yield* this.#awaitPredecessors();
    const { stream, shape, signal, conversion } = this.#request;
    if (conversion) yield* convertInTurns(conversion, signal);
    if (this.#parts) {
      this.#order();
      return yield* this.#parts.copy(shape, () => this.#markEnqueued());
    }
    if (signal) {
      // A direct copy cannot be called back, so it is not started behind work of unknown length.
      this.#order();
      yield stream.fence();
      signal.throwIfAborted();
    }
    this.#enqueueDirectly();
    yield* this.#awaitArrival();
  }

  #order(): void {
    const { stream, direction } = this.#request;
    stream.ordering.beginWork();
    stream.ordering.orderHostCopy(this.#range, direction === 'upload');
  }

  #enqueueDirectly(): void {
    this.#finishConversion();
    this.#order();
    this.#enqueue(this.#locked as CopyEnd, this.#request.shape);
  }

  /** The end of a copy in one part. */
  *#awaitArrival(): Steps {
    const fence = this.#fence();
    this.#parts?.adopt(this.#request.shape, fence);
    this.#markEnqueued();
    yield* this.#parts?.receiveAll() ?? awaitSuccess(fence);
  }

  #partsIn(slot: Slot): StagedParts {
    const checkedRequest = (): TransferRequest => {
      this.#request.signal?.throwIfAborted();
      checkHostIntact(this.#request.host, this.#hostBytes);
      return this.#request;
    };
    const enqueue = (shape: CopyShape): Fence => {
      this.#enqueue(slot, shape);
      return this.#fence();
    };
    return new StagedParts({ checkedRequest, enqueue }, slot, this.#request.direction);
  }

  #enqueue(hostEnd: CopyEnd, shape: CopyShape): void {
    const { stream, direction } = this.#request;
    if (direction === 'upload') enqueueCopy(stream, hostEnd, this.#deviceEnd, shape);
    else enqueueCopy(stream, this.#deviceEnd, hostEnd, shape);
    stream.ordering.note(this.#range, direction === 'upload');
  }

  #fence(): Fence {
    const { stream } = this.#request;
    return stream.guard(() => stream.fence());
  }
}
