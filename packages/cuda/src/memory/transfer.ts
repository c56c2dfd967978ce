import { checkHostIntact, cleanUp, type RefCount } from '@warpline/core/internal';
import type { Span } from '../streams/access-log.ts';
import { Completion } from '../streams/completion.ts';
import type { Fence } from '../streams/fence.ts';
import type { PendingTransfer, TransferFollower } from '../streams/pending-transfer.ts';
import type { StreamState } from '../streams/stream-state.ts';
import { convertInTurns, type NextPoll, type SlicedConversion } from './convert-in-turns.ts';
import { type CopyShape, splitShape, withRows } from './copy-shape.ts';
import { type DevicePlace, rangeOfRows } from './device-copy.ts';
import { type CopyEnd, enqueueCopy } from './enqueue-copy.ts';
import { copyOnHost, type HostSide } from './host-copy.ts';
import type { LockedRange } from './host-memory.ts';
import { partSize, type Slot } from './staging.ts';

export interface TransferRequest extends HostSide {
  readonly stream: StreamState;
  readonly device: DevicePlace;
  /** Must not be empty. */
  readonly shape: CopyShape;
  /** Once aborted, the transfer leaves the host array alone. */
  readonly signal?: AbortSignal | undefined;
  /** What has yet to set the elements of an upload's `host`. */
  readonly conversion?: SlicedConversion | undefined;
}

/** The device memory that a host copy reads or writes. */
export function deviceRangeOf({ direction, device, shape }: TransferRequest): DevicePlace {
  return rangeOfRows(device, shape, direction === 'upload' ? shape.target : shape.source);
}

/** A part on its way through the slot. */
interface Part {
  readonly fence: Fence;
  readonly shape: CopyShape;
  readonly slotOffset: number;
}

const NO_ARRAY = new Uint8Array(0);
const NO_SPAN: Span = { start: Infinity, end: 0 };

const overlap = (a: Span, b: Span): boolean => a.start < b.end && b.start < a.end;
const hullOf = (a: Span, b: Span): Span => ({
  start: Math.min(a.start, b.start),
  end: Math.max(a.end, b.end),
});

type Steps = Generator<Fence | NextPoll | PendingTransfer, void, void>;

/**
 * A copy between the host and the device. Ordinary memory passes through a slot of our own in
 * parts, one being filled while others are in flight, so the driver never sees an address
 * that JavaScript could take away. The steps are resumed by polling, or by whoever must block.
 */
export class Transfer extends Completion implements PendingTransfer {
  #request: TransferRequest;
  readonly #deviceEnd: CopyEnd;
  readonly #range: DevicePlace;
  readonly #hostBytes: number;
  readonly #holds: RefCount[];
  readonly #slot: Slot | undefined;
  readonly #steps: Steps;
  /** The copy of the same block that this one follows, until this one is enqueued. */
  #earlier: Transfer | undefined;
  /** Whether it is ordered as a write of its range. */
  readonly #isWrite: boolean;
  /** These cover what it and the earlier copies use, and write. A search for conflicts ends outside them. */
  readonly #allUsed: Span;
  readonly #allWritten: Span;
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
    this.#holds = [usage.refCount, stream.refCount];
    if (locked) this.#holds.push(locked.refCount);
    for (const refCount of this.#holds) refCount.retain();
    this.#slot = slot;
    const earlier = usage.pendingTransfer instanceof Transfer ? usage.pendingTransfer : undefined;
    const writtenEarlier = earlier ? earlier.#allWritten : NO_SPAN;
    this.#earlier = earlier;
    this.#isWrite = request.direction === 'upload' || this.#range.isAlwaysWritten;
    this.#allUsed = hullOf(this.#range, earlier ? earlier.#allUsed : NO_SPAN);
    this.#allWritten = this.#isWrite ? hullOf(this.#range, writtenEarlier) : writtenEarlier;
    this.#steps = isEnqueued
      ? this.#awaitArrival()
      : this.#run([usage.pendingTransfer, slot?.lastTransfer], locked);
    if (slot) slot.lastTransfer = this;
    usage.pendingTransfer = this;
    usage.invalidate();
    stream.pendingTransfers.add(this);
    this.#resume();
  }

  get stream(): StreamState {
    return this.#request.stream;
  }

  /** Settles once the host array is the user's again. */
  async finish(): Promise<void> {
    const { stream, signal } = this.#request;
    try {
      await this.wait(signal);
    } catch (error) {
      if (!this.#slot && !stream.pendingTransfers.has(this)) await this.wait();
      throw error;
    }
  }

  /** Blocks until the last part is in the stream, so that later work is ordered after it. */
  enqueueRest(): void {
    while (this.#request.stream.pendingTransfers.has(this)) this.blockOnce();
  }

  enqueueConflicting(span: Span, isWrite: boolean): void {
    let copy: Transfer | undefined = this;
    for (; copy; copy = copy.#earlier) {
      if (!overlap(span, isWrite ? copy.#allUsed : copy.#allWritten)) return;
      if ((isWrite || copy.#isWrite) && overlap(span, copy.#range)) break;
    }
    // It waits for all that came before it.
    copy?.enqueueRest();
  }

  /** Has `follower` count it as pending, and wait for it once its last part is enqueued. */
  addFollower(follower: TransferFollower): void {
    this.#followers = [...(this.#followers ?? []), follower];
    follower.pendingTransfers.add(this);
  }

  /** Blocks until an upload has no more need of the host array. */
  releaseHost(): void {
    if (this.#slot) this.enqueueRest();
    else this.waitSync();
    this.throwIfFailed();
  }

  override blockOnce(): void {
    let awaited = this.#awaited;
    while (awaited instanceof Transfer) awaited = awaited.#awaited;
    awaited?.blockOnce();
  }

  #resume(): void {
    let failure: { error: unknown } | undefined;
    try {
      const step = this.#steps.next();
      if (!step.done) {
        this.#awaited = step.value;
        step.value.onSettled(() => this.#resume());
        return;
      }
    } catch (error) {
      failure = { error };
    }
    this.#awaited = undefined;
    this.#markEnqueued();
    if (this.#slot?.lastTransfer === this) this.#slot.lastTransfer = undefined;
    for (const refCount of this.#holds) refCount.release();
    // A program that only blocks never runs the promise that holds this.
    this.#request = { ...this.#request, host: NO_ARRAY, conversion: undefined };
    this.settle(failure);
  }

  #markEnqueued(): void {
    const { stream, device } = this.#request;
    stream.pendingTransfers.delete(this);
    this.#earlier = undefined;
    for (const follower of this.#followers?.splice(0) ?? []) {
      follower.pendingTransfers.delete(this);
      // No follower is capturing: a capture first enqueues the transfers of all who may join it.
      if (!follower.retired) cleanUp(() => stream.guard(() => follower.waitFor(stream)));
    }
    if (device.block.usage.pendingTransfer === this) device.block.usage.pendingTransfer = undefined;
  }

  *#run(predecessors: (PendingTransfer | undefined)[], locked: CopyEnd | undefined): Steps {
    // Emptied as it goes, or a long queue of finished transfers would stay reachable.
    while (predecessors.length > 0) {
      const earlier = predecessors.pop();
      if (earlier) yield earlier;
    }
    const { stream, shape, signal, direction, conversion } = this.#request;
    if (conversion) yield* convertInTurns(conversion, signal);
    stream.ordering.beginWork();
    stream.ordering.orderHostCopy(this.#range, direction === 'upload');
    if (this.#slot) {
      yield* this.#stage(this.#slot);
    } else if (locked) {
      if (signal) {
        // A direct copy cannot be called back, so it is not started behind work of unknown length.
        yield stream.fence();
        signal.throwIfAborted();
      }
      this.#enqueue(locked, shape);
      yield* this.#awaitArrival();
    }
  }

  /** The end of a copy in one part. */
  *#awaitArrival(): Steps {
    const fence = this.#fence();
    this.#markEnqueued();
    yield* this.#receive({ fence, shape: this.#request.shape, slotOffset: 0 });
  }

  *#stage(slot: Slot): Steps {
    const { direction, shape } = this.#request;
    const isUpload = direction === 'upload';
    const partBytes = partSize(slot, shape.rows * shape.rowBytes);
    const room = Math.floor(slot.bytes.length / partBytes);
    const inFlight: Part[] = [];
    try {
      let turn = 0;
      for (const part of splitShape(shape, partBytes)) {
        if (inFlight.length === room) yield* this.#receive(inFlight.shift() as Part);
        const staged = { offset: (turn++ % room) * partBytes, pitch: part.rowBytes };
        if (isUpload) this.#copyOnHost(slot, staged.offset, part);
        this.#enqueue(
          slot,
          isUpload ? withRows(part, staged, part.target) : withRows(part, part.source, staged),
        );
        inFlight.push({ fence: this.#fence(), shape: part, slotOffset: staged.offset });
      }
      this.#markEnqueued();
      while (inFlight.length > 0) yield* this.#receive(inFlight.shift() as Part);
    } finally {
      // After a failure, the slot is not free until the device has left it.
      for (const { fence } of inFlight) yield fence;
    }
  }

  *#receive({ fence, shape, slotOffset }: Part): Steps {
    yield fence;
    fence.throwIfFailed();
    if (this.#slot && this.#request.direction === 'download')
      this.#copyOnHost(this.#slot, slotOffset, shape);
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

  #copyOnHost(slot: Slot, slotOffset: number, shape: CopyShape): void {
    const { stream, host, signal } = this.#request;
    signal?.throwIfAborted();
    checkHostIntact(host, this.#hostBytes);
    copyOnHost(stream.context.backend, this.#request, slot, slotOffset, shape);
  }
}
