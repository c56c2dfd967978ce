// Where the least and the greatest elements are.
import { ArgumentError } from '@warpline/core';
import { describe } from '@warpline/core/library';
import type { IndexType } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import { apply, reduce } from '../primitives.ts';
import {
  checkNotEmpty,
  checkReal,
  checkReduction,
  positionsAmong,
  type Reduction,
} from './reducing.ts';

/** The options of a search for the least or the greatest element. */
export interface ArgOptions {
  /** The axis to search along. By default the result is a position in the flattened array. */
  readonly axis?: number | null | undefined;
  /** Whether the searched axes stay, with size 1. */
  readonly keepdims?: boolean | undefined;
}

export function checkSearch(name: string, x: NDArray, options: ArgOptions): Reduction {
  const reduction = checkReduction(checkReal(x, 'x'), options);
  if (Array.isArray(options.axis)) {
    throw new ArgumentError('axis', 'one axis', describe(options.axis));
  }
  checkNotEmpty(name, x, reduction);
  return reduction;
}

/** The position of the first true flag, or `count` where there is none. The axes stay, with size 1. */
export function firstTrue(flags: NDArray, { axes, count }: Reduction): NDArray<IndexType> {
  const candidates = apply('select', flags, positionsAmong(flags, axes), count);
  return reduce('min', candidates, axes) as NDArray<IndexType>;
}
