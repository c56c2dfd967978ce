// Arrays with first contents. Inside a capture they get those at once, on the stream that allocates
// them, and again at each replay.
import type { DType, TypedArray } from '@warpline/core';
import type { Context } from '../context.ts';
import { capturing } from '../streams/capture.ts';
import type { StreamState } from '../streams/stream-state.ts';
import { linearShape } from './copy-shape.ts';
import { DeviceArray } from './device-array.ts';
import { fillOnDevice } from './device-copy.ts';
import { startTransfer } from './start-transfer.ts';

export function createZeros<T extends DType>(
  context: Context,
  stream: StreamState,
  dtype: T,
  length: number,
): DeviceArray<T> {
  return DeviceArray.create(context, stream, dtype, length, (place) => {
    const { home = stream } = place.usage;
    fillOnDevice(home, place, place.block.byteLength, Uint8Array.of(0));
    if (stream !== home) fillOnDevice(stream, place, place.block.byteLength, Uint8Array.of(0));
  });
}

/** It is done with `host` when it returns. */
export function createFrom(
  context: Context,
  stream: StreamState,
  dtype: DType,
  host: TypedArray,
): DeviceArray {
  return DeviceArray.create(context, stream, dtype, host.length, (device) => {
    if (host.length === 0) return;
    const { home = stream } = device.usage;
    const shape = linearShape(host.byteLength);
    startTransfer({ direction: 'upload', stream: home, device, host, shape }).releaseHost();
    capturing.current?.uploads.push(device);
  });
}
