// The first contents of new arrays. Inside a capture an array gets those at once, on the stream that
// allocates it, and again at each replay.
import type { TypedArray } from '@warpline/core';
import { capturing } from '../streams/capture.ts';
import type { StreamState } from '../streams/stream-state.ts';
import { linearShape } from './copy-shape.ts';
import { type DevicePlace, fillOnDevice } from './device-copy.ts';
import { startTransfer } from './start-transfer.ts';

/** `home` allocated the array for `stream`. The two differ only inside a capture. */
export function initializeToZero(place: DevicePlace, home: StreamState, stream: StreamState): void {
  fillOnDevice(home, place, place.block.byteLength, Uint8Array.of(0));
  if (stream !== home) fillOnDevice(stream, place, place.block.byteLength, Uint8Array.of(0));
}

/** `home` allocated the array. This is done with `host` when it returns. */
export function initializeFrom(device: DevicePlace, home: StreamState, host: TypedArray): void {
  if (host.length === 0) return;
  const shape = linearShape(host.byteLength);
  startTransfer({ direction: 'upload', stream: home, device, host, shape }).releaseHost();
  capturing.current?.uploads.push(device);
}
