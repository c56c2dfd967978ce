// Ordinary memory passes through a slot of our own in parts, so the driver never sees an address that
// JavaScript could take away. Some parts cross the bus while others are copied on the host.
import { backlog } from '../driver/backlog.ts';
import type { Fence } from '../streams/fence.ts';
import { NextPoll } from './convert-in-turns.ts';
import { type CopyShape, linearShape, remainderOf, splitShape, withRows } from './copy-shape.ts';
import { type HostCopy, startCopyOnHost } from './host-copy.ts';
import { PAGE_BYTES, partSize, type Slot } from './staging.ts';
import type { TransferRequest } from './transfer-request.ts';

/** How long a copy with parts left to enqueue keeps the thread before the event loop has its turn. */
const SLICE_MS = 1;

/** What the parts need of the copy that they belong to. */
export interface WholeCopy {
  /** Throws if the host array may no longer be touched, and otherwise gives the request. */
  checkedRequest(): TransferRequest;
  /** Enqueues a part, whose host side lies in the slot, and gives its end. */
  enqueue(shape: CopyShape): Fence;
}

interface Part {
  readonly shape: CopyShape;
  readonly slotOffset: number;
  /** Its copy on the host, once that has been started. */
  onHost?: HostCopy;
}

type SentPart = Part & { readonly fence: Fence };
type Steps = Generator<Fence | NextPoll, void, void>;

/**
 * The parts of one copy. The next one's copy on the host is started before the last is finished, so
 * that the threads which help need not pause. None is under way when a step yields or throws.
 */
export class StagedParts {
  enqueuedBytes = 0;
  readonly #whole: WholeCopy;
  readonly #slot: Slot;
  readonly #isUpload: boolean;
  /** The oldest first. */
  readonly #inFlight: SentPart[] = [];
  /** The part of an upload that is being copied into the slot. */
  #filling: Part | undefined;
  #sliceEnd = 0;

  constructor(whole: WholeCopy, slot: Slot, direction: TransferRequest['direction']) {
    this.#whole = whole;
    this.#slot = slot;
    this.#isUpload = direction === 'upload';
  }

  /** For a copy in one part, which is in the stream already. */
  adopt(shape: CopyShape, fence: Fence): void {
    this.#inFlight.push({ shape, slotOffset: 0, fence });
  }

  /** Enqueues all parts, and calls `onEnqueued` before it receives the last ones. */
  *copy(shape: CopyShape, onEnqueued: () => void): Steps {
    const slotBytes = this.#slot.bytes.length;
    const byteLength = shape.rows * shape.rowBytes;
    const partBytes = partSize(this.#slot, byteLength);
    const room = Math.floor(slotBytes / partBytes);
    // A copy that fits in its slot is enqueued whole.
    const isLong = byteLength > slotBytes;
    let turn = 0;
    this.#beginSlice();
    try {
      for (const part of isLong ? this.#splitAtPages(shape, partBytes) : splitShape(shape, partBytes)) {
        if (isLong && this.#isSliceOver() && !this.#inFlight[0]?.onHost) yield* this.#endSlice();
        if (turn >= room) yield* this.#receiveOldest(isLong);
        this.#send({ shape: part, slotOffset: (turn++ % room) * partBytes });
      }
      this.#sendFilled();
      onEnqueued();
      yield* this.receiveAll();
    } finally {
      this.#finishOnHost();
    }
  }

  /** It waits for nothing but fences, so a wait for the stream brings a download to its array. */
  *receiveAll(): Steps {
    try {
      while (this.#inFlight.length > 0) yield* this.#receiveOldest(false);
    } finally {
      this.#finishOnHost();
    }
  }

  /** After a failure, the slot is not free until the device has left it. */
  *abandon(): Steps {
    for (const { fence } of this.#inFlight.splice(0)) yield fence;
  }

  /** Processors copy fastest between addresses that are aligned alike, so the first part ends with a page. */
  *#splitAtPages(shape: CopyShape, partBytes: number): Generator<CopyShape, void> {
    const { stream, host } = this.#whole.checkedRequest();
    const { offset } = this.#isUpload ? shape.source : shape.target;
    const address = stream.context.backend.addressOf(host) + BigInt(offset);
    if (shape.rows > 1 || (globalThis as { KNOBS?: Record<string, number> }).KNOBS?.unaligned) return yield* splitShape(shape, partBytes);
    const firstBytes = partBytes - Number(address % BigInt(PAGE_BYTES));
    yield linearShape(firstBytes, shape.source.offset, shape.target.offset);
    yield* splitShape(remainderOf(shape, firstBytes), partBytes);
  }

  #send(part: Part): void {
    if (!this.#isUpload) {
      this.#enqueue(part);
      return;
    }
    this.#startOnHost(part);
    const last = this.#filling;
    this.#filling = part;
    if (last) this.#enqueue(last);
    if (!mayOverlap()) this.#sendFilled();
  }

  #sendFilled(): void {
    const part = this.#filling;
    this.#filling = undefined;
    if (part) this.#enqueue(part);
  }

  #enqueue({ shape, slotOffset, onHost }: Part): void {
    onHost?.();
    const staged = { offset: slotOffset, pitch: shape.rowBytes };
    const fence = this.#whole.enqueue(
      this.#isUpload ? withRows(shape, staged, shape.target) : withRows(shape, shape.source, staged),
    );
    this.enqueuedBytes += shape.rows * shape.rowBytes;
    this.#inFlight.push({ shape, slotOffset, fence });
  }

  /** Frees the oldest part's place in the slot. With `isSliced`, it begins no other once the slice is over. */
  *#receiveOldest(isSliced: boolean): Steps {
    const oldest = this.#inFlight[0] as SentPart;
    if (!oldest.onHost && !oldest.fence.hasSucceeded()) yield* this.#await(oldest.fence);
    if (!this.#isUpload) {
      if (!oldest.onHost) this.#startOnHost(oldest);
      const next = mayOverlap() && !(isSliced && this.#isSliceOver()) && this.#inFlight[1];
      if (next && next.fence.hasSucceeded()) this.#startOnHost(next);
      oldest.onHost?.();
    }
    this.#inFlight.shift();
  }

  *#await(fence: Fence): Steps {
    this.#sendFilled();
    const isWait = !fence.settled;
    yield fence;
    fence.throwIfFailed();
    if (isWait) this.#beginSlice();
  }

  /** A caller who blocks gives the poller no turn, so a wait for a fence is what settles the earlier ones. */
  *#endSlice(): Steps {
    this.#sendFilled();
    const fence = this.#inFlight[0]?.fence;
    yield fence?.settled === false ? fence : new NextPoll();
    this.#beginSlice();
  }

  #beginSlice(): void {
    this.#sliceEnd = performance.now() + ((globalThis as { KNOBS?: Record<string, number> }).KNOBS?.slice ?? SLICE_MS);
  }

  #isSliceOver(): boolean {
    return performance.now() > this.#sliceEnd;
  }

  #startOnHost(part: Part): void {
    const request = this.#whole.checkedRequest();
    const { backend } = request.stream.context;
    part.onHost = startCopyOnHost(backend, request, this.#slot, part.slotOffset, part.shape);
  }

  #finishOnHost(): void {
    for (const part of [this.#filling, ...this.#inFlight]) part?.onHost?.();
  }
}

/** A call that joins the backlog may have earlier ones made, whose conversions run the user's code. */
const mayOverlap = (): boolean => !backlog.isActive && !(globalThis as { KNOBS?: Record<string, number> }).KNOBS?.forkJoin;
