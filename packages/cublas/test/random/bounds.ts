// How far a right result can be from the exact one.
import { FORMATS, type Format, isFp8 } from './formats.ts';

/** An exact value, and how far off it may be before it is rounded to its type. */
export interface Expected {
  value: number;
  error: number;
}

/** The relative error of a step in the sums for `dtype`. A whole unit, as tensor cores truncate. */
export function stepError(dtype: Format): number {
  // In f64 the reference errs as much again.
  return dtype === 'f64' ? 2 ** -51 : 2 ** -23;
}

/** The relative error of rounding to nearest. */
export function roundingError(dtype: Format): number {
  return 2 ** -(FORMATS[dtype].fractionBits + 1);
}

/** A scalar as the GPU gets it, for arrays of `dtype`. */
export function asScalar(dtype: Format, value: number): number {
  return dtype === 'f64' ? value : Math.fround(value);
}

/** Makes the test of whether a stored value can be the rounding of an expected one. */
export function acceptsFor(dtype: Format): (actual: number, expected: Expected) => boolean {
  const { fractionBits, leastExponent, largest } = FORMATS[dtype];
  const relative = roundingError(dtype);
  const leastSpacing = 2 ** (leastExponent - fractionBits);
  const overflow = isFp8(dtype) ? largest : Infinity;
  return (actual, { value, error }) => {
    if (!Number.isFinite(value)) return Object.is(actual, value);
    const most = Math.abs(value) + error;
    if (most > largest && actual === Math.sign(value) * overflow) return true;
    return Math.abs(actual - value) <= error + relative * most + leastSpacing;
  };
}

export function mismatch(what: string, actual: number, { value, error }: Expected): string {
  return `${what} is ${actual}, not ${value} (within ${error.toPrecision(2)} and one rounding)`;
}
