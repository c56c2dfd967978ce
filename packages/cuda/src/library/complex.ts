// Complex data is a device array of f32 or f64, in which each real part is followed by its imaginary part.
import { ArgumentError, bytesPerElement } from '@warpline/core';
import type { DeviceArray } from '../memory/device-array.ts';

/** A complex number. */
export interface Complex {
  /** The real part. */
  readonly re: number;
  /** The imaginary part. */
  readonly im: number;
}

/**
 * How many real or complex elements an array holds. Libraries load a pair of floats as one word, so
 * a complex array must be aligned to that.
 */
export function elementCount(array: DeviceArray, argument: string, isComplex: boolean): number {
  if (!isComplex) return array.length;
  const alignment = 2 * bytesPerElement(array.dtype);
  if ((Number(array.address) & (alignment - 1)) !== 0) {
    const expected = `at an address that is a multiple of ${alignment} bytes, as complex numbers are`;
    throw new ArgumentError(argument, expected, 'a view that starts at an odd element');
  }
  return Math.floor(array.length / 2);
}
