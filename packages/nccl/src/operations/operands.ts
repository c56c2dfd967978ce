import { ArgumentError, type DType } from '@warpline/core';
import { describe } from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import { checkDeviceArray, checkOnDevice } from '@warpline/cuda/library';

/** A live array that the device `ordinal` can use, of one of `dtypes` if they are given. */
export function checkArray(
  value: unknown,
  name: string,
  ordinal: number,
  dtypes?: readonly DType[],
): DeviceArray {
  const array = checkDeviceArray(value, name, dtypes);
  checkOnDevice(array, name, ordinal);
  return array;
}

/** An array argument and what it is called. */
type Named = readonly [name: string, array: DeviceArray];

/**
 * Checks that `whole` has room for exactly `count` of `part`. NCCL lets the two share memory in one
 * way only: `part` may be the one at `index`.
 */
export function checkParts(
  [wholeName, whole]: Named,
  [partName, part]: Named,
  count: number,
  index: number,
): void {
  if (whole.length !== count * part.length) {
    const reason = `as ${count === 1 ? 'long as' : `many as ${count} ranks have in`} ${partName}`;
    const expected = `an array of ${count * part.length} elements, ${reason}`;
    throw new ArgumentError(wholeName, expected, describe(whole));
  }
  const offset = Number(part.address - whole.address);
  const overlaps = offset < whole.byteLength && -offset < part.byteLength;
  if (overlaps && offset !== index * part.byteLength) {
    const inPlace =
      count === 1 ? 'the same array' : `its view(${index * part.length}, ${part.length})`;
    const expected = `apart from ${wholeName}, or ${inPlace}`;
    throw new ArgumentError(partName, expected, 'memory that overlaps it otherwise');
  }
}
