import { WarplineError } from '@warpline/core';
import { type Handle, leavesEstate } from '@warpline/core/internal';
import { Completion } from '../streams/completion.ts';
import type { Fence } from '../streams/fence.ts';
import type { StreamState } from '../streams/stream-state.ts';
import { type CopyShape, type Rows, splitShape, withRows } from './copy-shape.ts';
import type { DevicePlace } from './device-copy.ts';
import { type CopyEnd, enqueueCopy } from './enqueue-copy.ts';
import { copyOnHost } from './host-copy.ts';
import { findLocked } from './host-memory.ts';
import { partSize, type Slot } from './staging.ts';

export interface TransferRequest {
  readonly direction: 'upload' | 'download';
  readonly stream: StreamState;
  readonly device: DevicePlace;
  readonly host: ArrayBufferView;
  /** Must not be empty. */
  readonly shape: CopyShape;
  /** Once aborted, the transfer leaves the host array alone. */
  readonly signal?: AbortSignal | undefined;
  /** Whether somebody waits for the copy to arrive. */
  readonly isAwaited: boolean;
}

/** A part on its way through the slot. Its fence is left out where it has already arrived. */
interface Part {
  readonly fence: Fence | undefined;
  readonly shape: CopyShape;
  readonly staged: Rows;
}

/** The page-locked memory that the device can copy directly, if the host array is such. */
function directRange({ host, direction }: TransferRequest): ReturnType<typeof findLocked> {
  const locked = findLocked(host);
  // A Worker's own memory is freed when it is terminated, and the device would go on writing.
  return locked?.isRegistered && leavesEstate && direction === 'download' ? undefined : locked;
}

type Steps = Generator<Fence | Transfer, void, void>;

/**
 * A copy between the host and the device. Ordinary memory passes through a slot of our own in
 * parts, one being filled while others are in flight, so the driver never sees an address
 * that JavaScript could take away. The steps are resumed by polling, or by whoever must block.
 */
export class Transfer extends Completion {
  readonly #request: TransferRequest;
  readonly #deviceEnd: CopyEnd;
  readonly #hostBytes: number;
  readonly #holds: Handle[];
  readonly #slot: Slot | undefined;
  readonly #steps: Steps;
  #awaited: Fence | Transfer | undefined;

  constructor(request: TransferRequest) {
    super();
    const { stream, device, host, shape } = request;
    const { usage, context } = device.block;
    const locked = directRange(request);
    const isLinearUpload = request.direction === 'upload' && shape.rows === 1;
    const slot = locked
      ? undefined
      : stream.context.staging.slotFor(shape.rows * shape.rowBytes, isLinearUpload);
    this.#request = request;
    this.#deviceEnd = { address: device.address, context };
    this.#hostBytes = host.byteLength;
    this.#holds = [usage.handle, stream.handle];
    if (locked) this.#holds.push(locked.handle);
    for (const handle of this.#holds) handle.retain();
    this.#slot = slot;
    this.#steps = this.#run([usage.pendingTransfer, slot?.claimant], locked);
    if (slot) slot.claimant = this;
    usage.pendingTransfer = this;
    usage.lastStream = undefined;
    stream.pendingTransfers.add(this);
    this.#resume();
  }

  /** Settles once the host array is the user's again. Gives no promise where it already is. */
  finish(): Promise<void> | undefined {
    if (!this.settled) return this.#awaitEnd();
    this.throwIfFailed();
    return undefined;
  }

  async #awaitEnd(): Promise<void> {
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

  /** Blocks until an upload has no more need of the host array. */
  releaseHost(): void {
    if (this.#slot) this.enqueueRest();
    else this.waitSync();
    this.throwIfFailed();
  }

  protected blockOnce(): void {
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
    if (this.#slot?.claimant === this) this.#slot.claimant = undefined;
    for (const handle of this.#holds) handle.release();
    this.settle(failure);
  }

  #markEnqueued(): void {
    const { stream, device } = this.#request;
    stream.pendingTransfers.delete(this);
    if (device.block.usage.pendingTransfer === this) device.block.usage.pendingTransfer = undefined;
  }

  *#run(predecessors: (Transfer | undefined)[], locked: CopyEnd | undefined): Steps {
    // Emptied as it goes, or a long queue of finished transfers would stay reachable.
    while (predecessors.length > 0) {
      const earlier = predecessors.pop();
      if (earlier) yield earlier;
    }
    const { stream, device, shape, signal } = this.#request;
    stream.useAfterOthers(device.block.usage);
    if (this.#slot) {
      yield* this.#stage(this.#slot);
    } else if (locked) {
      if (signal) {
        // A direct copy cannot be called back, so it is not started behind work of unknown length.
        yield stream.fence();
        signal.throwIfAborted();
      }
      const fence = this.#enqueue(locked, shape, true);
      this.#markEnqueued();
      if (fence) yield fence;
      fence?.throwIfFailed();
    }
  }

  *#stage(slot: Slot): Steps {
    const { direction, shape } = this.#request;
    const isUpload = direction === 'upload';
    const partBytes = partSize(slot, shape.rows * shape.rowBytes);
    const room = Math.floor(slot.bytes.length / partBytes);
    const isWhole = shape.rows * shape.rowBytes <= partBytes;
    const inFlight: Part[] = [];
    try {
      let turn = 0;
      for (const part of isWhole ? [shape] : splitShape(shape, partBytes)) {
        if (inFlight.length === room) yield* this.#receive(slot, inFlight.shift() as Part);
        const staged = { offset: (turn++ % room) * partBytes, pitch: part.rowBytes };
        if (isUpload) this.#copyOnHost(slot, withRows(part, part.source, staged));
        const crossing = isUpload
          ? withRows(part, staged, part.target)
          : withRows(part, part.source, staged);
        inFlight.push({ fence: this.#enqueue(slot, crossing, isWhole), shape: part, staged });
      }
      this.#markEnqueued();
      while (inFlight.length > 0) yield* this.#receive(slot, inFlight.shift() as Part);
    } finally {
      // After a failure, the slot is not free until the device has left it.
      for (const { fence } of inFlight) if (fence) yield fence;
    }
  }

  *#receive(slot: Slot, { fence, shape, staged }: Part): Steps {
    if (fence) yield fence;
    fence?.throwIfFailed();
    if (this.#request.direction === 'download') {
      this.#copyOnHost(slot, withRows(shape, staged, shape.target));
    }
  }

  /** Gives the fence behind the copy, or nothing where a copy in one part has ended at once. */
  #enqueue(hostEnd: CopyEnd, shape: CopyShape, isWhole: boolean): Fence | undefined {
    const { stream, direction, isAwaited } = this.#request;
    if (direction === 'upload') enqueueCopy(stream, hostEnd, this.#deviceEnd, shape);
    else enqueueCopy(stream, this.#deviceEnd, hostEnd, shape);
    const mayLinger = isWhole && isAwaited && !this.#awaited;
    return stream.guard(() => (mayLinger && stream.drainsSoon() ? undefined : stream.fence()));
  }

  #copyOnHost(slot: Slot, shape: CopyShape): void {
    const { stream, direction, host, signal } = this.#request;
    signal?.throwIfAborted();
    if (host.byteLength < this.#hostBytes) {
      const problem = 'The host array was transferred, shrunk or disposed during a copy';
      throw new WarplineError('INVALID_STATE', problem);
    }
    copyOnHost(stream.context.backend, direction, host, slot, shape);
  }
}
