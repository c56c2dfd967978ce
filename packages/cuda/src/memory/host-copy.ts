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
/** An array of this size would not stay in the cache for its reader anyway. */
const UNCACHED_BYTES = 32 * 2 ** 20;

/**
 * Moves rows between a user's array and a slot, where they lie end to end. Other threads touch the
 * array only while this one is in here, so JavaScript cannot take it away under them.
 */
export function copyOnHost(
  backend: Backend,
  { direction, host }: HostSide,
  slot: Slot,
  slotOffset: number,
  { rows, rowBytes, source, target }: CopyShape,
): void {
  const isUpload = direction === 'upload';
  const onHost = isUpload ? source : target;
  for (let row = 0; row < rows; row++) {
    const hostOffset = onHost.offset + row * onHost.pitch;
    const start = slotOffset + row * rowBytes;
    // A window for each row: on Node 20 no Uint8Array can span more than 4 GiB.
    const theirs = new Uint8Array(host.buffer, host.byteOffset + hostOffset, rowBytes);
    if (rowBytes >= SHARED_COPY_BYTES && backend.copy) {
      const [ours, address] = [slot.address + BigInt(start), backend.addressOf(theirs)];
      if (isUpload) backend.copy(ours, address, rowBytes, true);
      else backend.copy(address, ours, rowBytes, host.byteLength >= UNCACHED_BYTES);
    } else if (isUpload) {
      slot.bytes.set(theirs, start);
    } else {
      theirs.set(slot.bytes.subarray(start, start + rowBytes));
    }
  }
}
