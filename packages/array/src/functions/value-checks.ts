// Checks of positions that, unlike indices, do not count from the end when they are negative.
import { ArgumentError } from '@warpline/core';
import { describe } from '@warpline/core/library';
import { type IndexType, isInteger } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import { apply, cast, checked, knownValues } from '../primitives.ts';

/**
 * Integers or bools as a type that `gather` and `scatter` take. One outside [0, limit) throws where the
 * host has the values, and else makes the await reject.
 */
export function checkPositions(x: NDArray, limit: number, argument: string): NDArray<IndexType> {
  if (!isInteger(x.dtype) && x.dtype !== 'bool') {
    throw new ArgumentError(argument, 'an array of integers', `one of ${x.dtype}`);
  }
  const isWide = x.dtype === 'i64' || x.dtype === 'u64' || x.dtype === 'u32';
  const positions = cast(x, isWide ? 'i64' : 'i32');
  const subject = `Each element of ${argument}`;
  const known = knownValues(x);
  if (known) {
    const expected = limit === Infinity ? '0 or more' : `0 or more, and less than ${limit}`;
    for (const value of known) {
      if (value < 0 || value >= limit) throw new ArgumentError(subject, expected, describe(value));
    }
    return positions;
  }
  const isNegative = apply('less', positions, 0);
  const greatest = Math.min(limit - 1, isWide ? Number.MAX_SAFE_INTEGER : 2 ** 31 - 1);
  const isWrong = apply('or', isNegative, apply('greater', positions, greatest));
  const expected = limit === Infinity ? '0 or more' : '0 or more, and less than the length';
  return checked(positions, isWrong, [subject, expected, 'one that is not']);
}
