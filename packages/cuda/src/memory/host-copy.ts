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
/** An array of this size would not stay in the caches of the cores anyway. */
const LONG_BYTES = 32 * 2 ** 20;
const PURPOSES = {
  upload: ['short upload', 'long upload'],
  download: ['short download', 'long download'],
} as const;

/** Returns once no thread touches the user's array. It may be called again. */
export type HostCopy = () => void;

const DONE: HostCopy = () => {};

/** Keeps the arrays that other threads are copying, even if this thread is terminated meanwhile. */
const inUse = new Set<Uint8Array>();

function startSharedCopy(
  backend: Backend,
  { direction, host }: HostSide,
  theirs: Uint8Array,
  ours: bigint,
): HostCopy {
  const address = backend.addressOf(theirs);
  const isUpload = direction === 'upload';
  const isLong = host.byteLength >= ((globalThis as { KNOBS?: Record<string, number> }).KNOBS?.long ?? LONG_BYTES);
  const [target, source] = isUpload ? [ours, address] : [address, ours];
  if (!backend.startCopy) {
    backend.copy?.(target, source, theirs.length, isUpload || isLong);
    return DONE;
  }
  const [short, long] = PURPOSES[direction];
  inUse.add(theirs);
  const finish = backend.startCopy(target, source, theirs.length, isLong ? long : short);
  return () => {
    if (inUse.has(theirs)) finish();
    inUse.delete(theirs);
  };
}

/**
 * Starts to move rows between a user's array and a slot, where they lie end to end. Finish it before
 * any code of the user's can run, so that JavaScript cannot take the array away under other threads.
 */
export function startCopyOnHost(
  backend: Backend,
  side: HostSide,
  slot: Slot,
  slotOffset: number,
  { rows, rowBytes, source, target }: CopyShape,
): HostCopy {
  const { buffer, byteOffset } = side.host;
  const isUpload = side.direction === 'upload';
  const onHost = isUpload ? source : target;
  let finish = DONE;
  for (let row = 0; row < rows; row++) {
    const start = slotOffset + row * rowBytes;
    // A window for each row: on Node 20 no Uint8Array can span more than 4 GiB.
    const theirs = new Uint8Array(buffer, byteOffset + onHost.offset + row * onHost.pitch, rowBytes);
    if (rowBytes >= SHARED_COPY_BYTES && backend.copy) {
      finish();
      finish = startSharedCopy(backend, side, theirs, slot.address + BigInt(start));
    } else if (isUpload) {
      slot.bytes.set(theirs, start);
    } else {
      theirs.set(slot.bytes.subarray(start, start + rowBytes));
    }
  }
  return finish;
}

/** `startCopyOnHost`, finished at once. */
export function copyOnHost(
  backend: Backend,
  side: HostSide,
  slot: Slot,
  slotOffset: number,
  shape: CopyShape,
): void {
  startCopyOnHost(backend, side, slot, slotOffset, shape)();
}
