// Arrays too large for the host: filled on the device, and read or written one element at a time.
import type { DeviceArray, DType } from '@warpline/cuda';
import { afterEach, beforeEach } from 'vitest';
import type { Rig } from './support.ts';

/** Gives a maker of filled arrays, whose memory goes back to the driver after each test. */
export function useLargeArrays(
  rig: Rig,
): (dtype: DType, length: number, value: number) => DeviceArray {
  const made: DeviceArray[] = [];
  beforeEach(({ skip }) => {
    skip(rig.gpu.device.totalBytes < 36 * 2 ** 30, 'needs 36 GiB of GPU memory');
  });
  afterEach(async () => {
    for (const array of made.splice(0)) array.dispose();
    await rig.gpu.synchronize();
    rig.gpu.pool.trim();
  });
  return (dtype, length, value) => {
    const array = rig.gpu.alloc(dtype, length);
    made.push(array);
    array.fill(value);
    return array;
  };
}

export function plant(array: DeviceArray, index: number, value: number): void {
  using element = array.view(index, 1);
  element.fill(value);
}

export function valueAt(array: DeviceArray, index: number): number {
  using element = array.view(index, 1);
  return element.readSync({ as: 'f64' })[0];
}
