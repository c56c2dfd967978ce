// Finding and counting elements.
import { type IndexType, isFloat } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import { apply, cast, reduce, reshape } from '../primitives.ts';
import { type ArgOptions, checkSearch, firstTrue } from './extremes.ts';
import { countTrue } from './moments.ts';
import { checkReduction, type ReduceOptions, widened } from './reducing.ts';

function positionOf(extreme: 'min' | 'max', x: NDArray, options: ArgOptions): NDArray<IndexType> {
  const search = checkSearch(`arg${extreme}`, x, options);
  const values = widened(x);
  const isEqual = apply('equal', values, reduce(extreme, values, search.axes));
  const wins = isFloat(x.dtype) ? apply('or', isEqual, apply('notEqual', values, values)) : isEqual;
  return reshape(firstTrue(wins, search), search.shape);
}

/** The position of the first greatest element of a real array, or of its first NaN. */
export function argmax(x: NDArray, options: ArgOptions = {}): NDArray<IndexType> {
  return positionOf('max', x, options);
}

/** The position of the first least element of a real array, or of its first NaN. */
export function argmin(x: NDArray, options: ArgOptions = {}): NDArray<IndexType> {
  return positionOf('min', x, options);
}

/** How many elements are neither 0 nor false. */
export function countNonzero(x: NDArray, options: ReduceOptions = {}): NDArray<'i64'> {
  const { axes, shape } = checkReduction(x, options);
  return reshape(cast(countTrue(cast(x, 'bool'), axes), 'i64'), shape);
}
