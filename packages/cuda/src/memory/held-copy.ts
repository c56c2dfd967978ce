// The rest of a host copy that later work must follow. Only this thread may touch the host array, and a
// stream that waited on the device for this thread would deadlock with any driver call that blocks it.
// So the later work waits in the backlog while the rest crosses the bus. With a bounce buffer an upload
// does that on the side stream. Without one, a copy first waits for its own stream.
import { checkHostIntact, cleanUp } from '@warpline/core/internal';
import { CUresult } from '@warpline/core/raw';
import { type Barrier, backlog } from '../driver/backlog.ts';
import { checkedDriver } from '../driver/driver.ts';
import { poller } from '../streams/poller.ts';
import type { StreamContext } from '../streams/stream-state.ts';
import type { Block } from './block.ts';
import { type CopyShape, splitShape, withRows } from './copy-shape.ts';
import { type CopyEnd, enqueueCopy } from './enqueue-copy.ts';
import { copyOnHost } from './host-copy.ts';
import type { Slot } from './staging.ts';
import { deviceRangeOf, type TransferRequest } from './transfer-request.ts';

/** One part is being filled, one crosses the bus, and one is ready between them. */
const PARTS = 3;
/** How long it keeps the thread before the event loop has its turn. */
const SLICE_MS = 2;
/** About how fast the driver page-locks new memory. */
const LOCKED_BYTES_PER_MS = 2.5e6;
/** Page-locking keeps the thread, so a wait that leaves it free goes on for at least this long. */
const FREE_WAIT_MS = 1000;
/** Every version of Node can view this much as one array. */
const LARGEST_VIEW_BYTES = 2 ** 30;

/** One for each part of a context's slot. A borrowed event would not do: a call in the backlog may yet wait for it. */
const eventsOf = new WeakMap<StreamContext, bigint[]>();

type Steps<R = void> = Generator<void, R, void>;

/** Its calls overtake those in the backlog, and come only once all before it have been made. */
export class HeldCopy {
  /** Why the data did not arrive. It is known once the stream has passed the upload. */
  failure: { error: unknown } | undefined;
  readonly #rest: TransferRequest;
  readonly #context: StreamContext;
  readonly #hostBytes: number;
  readonly #steps: Steps;
  readonly #barrier: Barrier;
  #pinned: Block | undefined;
  #isBlocking = false;

  /**
   * `buffer` is for an upload, and has room for `rest` with its rows end to end. It must last until the
   * stream has passed this.
   */
  constructor(rest: TransferRequest, hostBytes: number, buffer?: Block) {
    const { context, ordering } = rest.stream;
    const range = deviceRangeOf(rest);
    const isUpload = rest.direction === 'upload';
    this.#rest = rest;
    this.#context = context;
    this.#hostBytes = hostBytes;
    this.#steps = this.#run(buffer);
    ordering.beginWork();
    ordering.orderHostCopy(range, isUpload);
    this.#barrier = backlog.addBarrier(() => this.#advance(Infinity));
    ordering.note(range, isUpload);
    this.#watch();
  }

  /** Call once the stream has passed it. */
  release(): void {
    this.#pinned?.usage.refCount.release();
  }

  #watch(): void {
    const barrier = this.#barrier;
    poller.watch(this, {
      isReached: () => barrier.isReleased || barrier.isFirst(),
      complete: () => {
        if (barrier.isReleased || this.#advance(performance.now() + SLICE_MS)) barrier.release();
        else this.#watch();
      },
    });
  }

  /** Gives whether all is done. */
  #advance(deadline: number): boolean {
    this.#isBlocking = deadline === Infinity;
    return this.#context.whileCurrent(() => {
      try {
        while (!this.#steps.next().done) if (performance.now() > deadline) return false;
      } catch (error) {
        this.failure = { error };
      }
      return true;
    });
  }

  *#run(buffer: Block | undefined): Steps {
    const { stream, device, shape, conversion, signal } = this.#rest;
    const context = this.#context;
    while (conversion?.advance() === false) yield signal?.throwIfAborted();
    const array = { address: device.address, context };
    if (!buffer) return void (yield* this.#cross(stream.native, array, shape));
    const packed = { offset: 0, pitch: shape.rowBytes };
    const onDevice = { address: buffer.address, context };
    const side = context.sideStream.native;
    const hasCrossed = yield* this.#cross(
      side,
      onDevice,
      withRows(shape, shape.source, packed),
      true,
    );
    const source = hasCrossed ? onDevice : yield* this.#fillPinned(this.#pinned as Block);
    this.#copy(stream.native, source, array, withRows(shape, packed, shape.target));
  }

  /** Copies in parts on `stream`. With `mayPin`, it gives false where it has taken page-locked memory instead. */
  *#cross(stream: bigint, onDevice: CopyEnd, shape: CopyShape, mayPin = false): Steps<boolean> {
    const context = this.#context;
    const cu = checkedDriver(context.backend);
    const isUpload = this.#rest.direction === 'upload';
    const slot = context.staging.bounceSlot();
    const partBytes = slot.bytes.length / PARTS;
    const events = eventsOf.get(context) ?? [];
    eventsOf.set(context, events);
    while (events.length < PARTS) events.push(context.createEvent());
    const parts = splitShape(shape, partBytes);
    const inFlight: (CopyShape | undefined)[] = [];
    // Each turn waits for its third of the slot, which at first an earlier copy may have left in use.
    for (let turn = 0, hasParts = true; hasParts || inFlight.some(Boolean); turn++) {
      const index = turn % PARTS;
      const [event, offset, arrived] = [
        events[index] as bigint,
        index * partBytes,
        inFlight[index],
      ];
      if (!(yield* this.#awaitEvent(event, mayPin))) return false;
      if (arrived && !isUpload) this.#copyOnHost(slot, offset, arrived);
      const part = parts.next().value ?? undefined;
      inFlight[index] = part;
      hasParts = part !== undefined;
      if (!part) continue;
      const staged = { offset, pitch: part.rowBytes };
      if (isUpload) {
        this.#copyOnHost(slot, offset, part);
        this.#copy(stream, slot, onDevice, withRows(part, staged, part.target));
      } else this.#copy(stream, onDevice, slot, withRows(part, part.source, staged));
      cu.cuEventRecord(event, stream);
      yield;
    }
    return true;
  }

  /**
   * A GPU has few queues for copies, and other streams may hold up them all. So with `mayPin`, once a wait has
   * cost as much as page-locking the rest would, this takes such memory, if there is any, and gives false.
   */
  *#awaitEvent(event: bigint, mayPin: boolean): Steps<boolean> {
    const context = this.#context;
    const byteLength = this.#rest.shape.rows * this.#rest.shape.rowBytes;
    const lockingMs = mayPin ? byteLength / LOCKED_BYTES_PER_MS : Infinity;
    let deadline = performance.now() + SLICE_MS + lockingMs;
    for (;;) {
      const status = context.direct.cuEventQuery(event);
      if (status === 0) return true;
      if (status !== CUresult.CUDA_ERROR_NOT_READY) throw context.failure('cuEventQuery', status);
      if (performance.now() > deadline + (this.#isBlocking ? 0 : FREE_WAIT_MS)) {
        deadline = Infinity;
        cleanUp(() => {
          this.#pinned = context.tryPinnedBlock(byteLength);
        });
        if (this.#pinned) return false;
      }
      yield;
    }
  }

  *#fillPinned(block: Block): Steps<CopyEnd> {
    const partBytes = this.#context.staging.bounceSlot().bytes.length;
    let { address } = block;
    for (const window of splitShape(this.#rest.shape, LARGEST_VIEW_BYTES)) {
      const view = this.#context.backend.view(address, window.rows * window.rowBytes);
      const slot = { address, bytes: new Uint8Array(view), lastTransfer: undefined };
      let offset = 0;
      for (const part of splitShape(window, partBytes)) {
        this.#copyOnHost(slot, offset, part);
        offset += part.rows * part.rowBytes;
        yield;
      }
      address += BigInt(view.byteLength);
    }
    return { address: block.address };
  }

  #copyOnHost(slot: Slot, offset: number, part: CopyShape): void {
    this.#rest.signal?.throwIfAborted();
    checkHostIntact(this.#rest.host, this.#hostBytes);
    copyOnHost(this.#context.backend, this.#rest, slot, offset, part);
  }

  #copy(native: bigint, source: CopyEnd, target: CopyEnd, shape: CopyShape): void {
    const context = { cu: checkedDriver(this.#context.backend) };
    enqueueCopy({ context, native, isCapturing: false }, source, target, shape);
  }
}
