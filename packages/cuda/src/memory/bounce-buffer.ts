// A staged copy is fed in parts, each when the device has passed an earlier one. Work that conflicts
// with it would have to block until the stream gets that far. So the rest of the copy goes through a
// temporary on the device instead: one device copy takes its place in the stream at once, and the bus
// is crossed on the side stream, which waits for no other work.
import type { PendingTransfer } from '../streams/pending-transfer.ts';
import type { Block } from './block.ts';
import { withRows } from './copy-shape.ts';
import { type DevicePlace, placeIn } from './device-copy.ts';
import { enqueueCopy } from './enqueue-copy.ts';
import { deviceRangeOf, type TransferRequest } from './transfer-request.ts';

/**
 * A loop that never waits would otherwise fill the device. These limit the buffers of unfinished
 * copies, by number and as a share of the device's memory, but one of any size is allowed.
 */
const MOST_BUFFERS = 1024;
const MOST_OF_MEMORY = 1 / 4;

let [buffersInUse, bytesInUse] = [0, 0];

/** Device memory that holds the rest of a host copy, with its rows end to end. */
export class BounceBuffer {
  /** The caller releases its `usage.refCount`. */
  readonly place: DevicePlace;
  readonly #rest: TransferRequest;

  private constructor(block: Block, rest: TransferRequest) {
    this.place = placeIn(block, 0, block.byteLength);
    this.#rest = rest;
  }

  /** Undefined where there is no room. It counts against the limits until `transfer` has settled. */
  static tryFor(transfer: PendingTransfer, rest: TransferRequest): BounceBuffer | undefined {
    const { stream, direction, shape } = rest;
    const { allocator, device, sideStream } = stream.context;
    const byteLength = shape.rows * shape.rowBytes;
    const isTooMuch = bytesInUse + byteLength > MOST_OF_MEMORY * device.totalBytes;
    if (buffersInUse >= MOST_BUFFERS || (buffersInUse > 0 && isTooMuch)) return undefined;
    const block = allocator.tryAllocate(byteLength, direction === 'upload' ? sideStream : stream);
    if (!block) return undefined;
    buffersInUse++;
    bytesInUse += byteLength;
    transfer.onSettled(() => {
      buffersInUse--;
      bytesInUse -= byteLength;
    });
    return new BounceBuffer(block, rest);
  }

  /** The download from this buffer to the host array. */
  get download(): TransferRequest {
    const { host, signal, stream, shape } = this.#rest;
    return {
      direction: 'download',
      host,
      signal,
      stream: stream.context.sideStream,
      device: this.place,
      shape: withRows(shape, { offset: 0, pitch: shape.rowBytes }, shape.target),
    };
  }

  /** Enqueues the copy from the device array to this buffer, ordered as a host copy is. */
  takeSnapshot(): void {
    const { stream, device, shape } = this.#rest;
    const { context, ordering } = stream;
    const range = deviceRangeOf(this.#rest);
    const packed = withRows(shape, shape.source, { offset: 0, pitch: shape.rowBytes });
    ordering.beginWork();
    ordering.orderHostCopy(range, false);
    ordering.orderHostCopy(this.place, true);
    try {
      const [source, target] = [device.address, this.place.address];
      enqueueCopy(stream, { address: source, context }, { address: target, context }, packed);
    } finally {
      ordering.note(range, false);
      ordering.note(this.place, true);
    }
  }
}
