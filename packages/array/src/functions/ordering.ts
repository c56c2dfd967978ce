// Sorting and searching in the order of `sort`, for real and complex elements alike.
import * as fusion from '@warpline/fusion';
import { type ArrayDType, type IndexType, indexType, isComplex } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import { apply, argsort, cast, derive, gather, sort } from '../primitives.ts';
import { partsOf } from './moments.ts';

/**
 * What to sort by, the least significant first. Complex numbers go by real and then imaginary part,
 * and those with a NaN come last, as in NumPy: a + NaN i, then NaN + bi, then NaN + NaN i.
 */
function keysOf(x: NDArray): NDArray[] {
  const [re, im] = partsOf(x) as [NDArray, NDArray?];
  if (!im) return [re];
  const hasNaN = apply('or', apply('notEqual', re, re), apply('notEqual', im, im));
  const isReNaN = cast(apply('notEqual', re, re), 'u8');
  return [im, re, apply('add', cast(hasNaN, 'u8'), isReNaN)];
}

/** The positions that sort `x` along `axis`. Equal elements keep their order in both directions. */
export function orderOf(x: NDArray, axis: number, descending = false): NDArray<IndexType> {
  const positions = (key: NDArray): NDArray<IndexType> =>
    argsort(key, axis, descending, indexType(x.shape[axis] as number));
  const [least, ...others] = keysOf(x);
  return others.reduce<NDArray<IndexType>>(
    (order, key) => gather(order, axis, positions(gather(key, axis, order))),
    positions(least as NDArray),
  );
}

export function inOrder<T extends ArrayDType>(
  x: NDArray<T>,
  axis: number,
  descending = false,
): NDArray<T> {
  if (isComplex(x.dtype)) return gather(x, axis, orderOf(x, axis, descending));
  return sort(x, axis, descending);
}

/** Where each of `values` would go in the ascending 1-D `table`, which has the same real type. */
export function search(table: NDArray, values: NDArray, side: fusion.Side): NDArray<IndexType> {
  const dtype = indexType(table.size);
  return derive(dtype, values.shape, [table, values], {
    kind: 'operation',
    key: `search ${side}`,
    cost: 'stored',
    lower: (operands) => [
      fusion.searchSorted(...(operands.flat() as [fusion.Node, fusion.Node]), side, dtype),
    ],
  });
}
