import type { Backend } from '@warpline/core';
import type { CopyShape } from './copy-shape.ts';
import type { Slot } from './staging.ts';

/** The user's array in a copy between host and device, and which way the data goes. */
export interface HostSide {
  readonly direction: 'upload' | 'download';
  readonly host: ArrayBufferView;
}

/** Below this size, one thread is done before others could wake. */
const SHARED_COPY_BYTES = 256 * 1024;
/** An array or a slot of this size would not stay in the caches of the cores anyway. */
const LONG_BYTES = 32 * 2 ** 20;

/** A window for each row: on Node 20 no Uint8Array can span more than 4 GiB. */
function rowOf({ direction, host }: HostSide, shape: CopyShape, row: number): Uint8Array {
  const { offset, pitch } = direction === 'upload' ? shape.source : shape.target;
  return new Uint8Array(host.buffer, host.byteOffset + offset + row * pitch, shape.rowBytes);
}

/**
 * Moves rows between a user's array and a slot, where they lie end to end. Other threads touch the
 * array only while this one is in here, so JavaScript cannot take it away under them.
 */
export function copyOnHost(
  backend: Backend,
  side: HostSide,
  slot: Slot,
  slotOffset: number,
  shape: CopyShape,
): void {
  const { rows, rowBytes } = shape;
  const isUpload = side.direction === 'upload';
  for (let row = 0; row < rows; row++) {
    const start = slotOffset + row * rowBytes;
    const theirs = rowOf(side, shape, row);
    if (rowBytes >= SHARED_COPY_BYTES && backend.copy) {
      const ours = start === 0 ? slot.address : slot.address + BigInt(start);
      if (isUpload) backend.copy(ours, backend.addressOf(theirs), rowBytes, true);
      else
        backend.copy(backend.addressOf(theirs), ours, rowBytes, side.host.byteLength >= LONG_BYTES);
    } else if (isUpload) {
      slot.bytes.set(theirs, start);
    } else {
      theirs.set(slot.bytes.subarray(start, start + rowBytes));
    }
  }
}

/** Returns once no thread touches the user's array. It may be called again. */
export type HostCopy = () => void;

/** Keeps the arrays that other threads are copying, even if this thread is terminated meanwhile. */
const inUse = new Set<Uint8Array>();

/** As `copyOnHost`, but other threads may go on with it. Finish it before any of the user's code can run. */
export function startCopyOnHost(
  backend: Backend,
  side: HostSide,
  slot: Slot,
  slotOffset: number,
  shape: CopyShape,
): HostCopy {
  const { rows, rowBytes } = shape;
  if (rows > 1 || rowBytes < SHARED_COPY_BYTES || !backend.startCopy) {
    copyOnHost(backend, side, slot, slotOffset, shape);
    return () => {};
  }
  const theirs = rowOf(side, shape, 0);
  const address = backend.addressOf(theirs);
  const ours = slot.address + BigInt(slotOffset);
  const isUpload = side.direction === 'upload';
  const isLong = (isUpload ? slot.bytes : side.host).byteLength >= LONG_BYTES;
  inUse.add(theirs);
  const finish = isUpload
    ? backend.startCopy(ours, address, rowBytes, isLong ? 'long upload' : 'short upload')
    : backend.startCopy(address, ours, rowBytes, isLong ? 'long download' : 'short download');
  return () => {
    if (inUse.has(theirs)) finish();
    inUse.delete(theirs);
  };
}
