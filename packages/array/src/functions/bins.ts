// The edges of a histogram, and the bin that each element falls in. The arithmetic is NumPy's, step
// for step, so that an element next to an edge falls on the same side of it.

import { ArgumentError } from '@warpline/core';
import { checkInteger, checkLeftOut, describe } from '@warpline/core/library';
import { viewAlong } from '../along-axis.ts';
import { type ArrayDType, type DefaultFloat, indexType } from '../dtypes.ts';
import { currentEngine } from '../engine/engine.ts';
import { NDArray } from '../ndarray.ts';
import { promoted } from '../operands.ts';
import {
  apply,
  cast,
  checked,
  fromHost,
  gather,
  iota,
  reduce,
  scalar,
  select,
} from '../primitives.ts';
import { search } from './ordering.ts';
import { checkReal, checkVector, type MeanType, meanType, widened } from './reducing.ts';

/** A number of bins of equal width, or the edges of bins. */
export type Bins = number | readonly number[] | NDArray;

/** The type of a histogram's edges. */
export type EdgeType<T extends ArrayDType, B extends Bins, F extends DefaultFloat> =
  B extends NDArray<infer E> ? E : B extends number ? MeanType<T, F> : F;

interface Binned {
  readonly edges: NDArray;
  /** The bin of each element. It is negative or past the last for one that is in none. */
  readonly positions: NDArray;
}

/** The ends of the edges, in the type that the others are computed in. */
function endsOf(x: NDArray, range: unknown): [first: NDArray, last: NDArray] {
  if (range === undefined && x.size > 0) {
    // An integer is cast only after the reduction, so that the ends are rounded once.
    const dtype = x.dtype === meanType(x) ? widened(x).dtype : 'f64';
    return [cast(reduce('min', x, [0]), dtype), cast(reduce('max', x, [0]), dtype)];
  }
  const ends = range ?? [0, 1];
  const [first, last] = Array.isArray(ends) && ends.length === 2 ? ends : [];
  if (Number.isFinite(first) && Number.isFinite(last) && first <= last) {
    return [scalar('f64', first), scalar('f64', last)];
  }
  const received = Array.isArray(range) ? `[${range.map(describe).join(', ')}]` : describe(range);
  throw new ArgumentError('range', 'two finite numbers in ascending order', received);
}

/** For each bin, whether its edges compare so. */
function compareEdges(edges: NDArray, comparison: 'less' | 'lessOrEqual'): NDArray {
  const bins = edges.size - 1;
  return apply(
    comparison,
    viewAlong(edges, 0, { length: bins }),
    viewAlong(edges, 0, { length: bins, offset: 1 }),
  );
}

function equalEdges(x: NDArray, bins: number, range: unknown): NDArray {
  const [least, greatest] = endsOf(x, range);
  const margin = apply('divide', cast(apply('equal', least, greatest), least.dtype), 2);
  const [first, last] = [apply('subtract', least, margin), apply('add', greatest, margin)];
  const step = apply('divide', apply('subtract', last, first), bins);
  const index = iota(indexType(bins + 1), [bins + 1], [1]);
  const inner = apply('add', apply('multiply', cast(index, step.dtype), step), first);
  const edges = cast(select(apply('equal', index, bins), last, inner), meanType(x));
  const isWrong = apply('not', compareEdges(edges, 'less'));
  return checked(edges, isWrong, [
    'The range of a histogram',
    `finite, and wide enough for distinct edges of ${edges.dtype}`,
    range === undefined ? 'that of x, which is not' : 'one that is not',
  ]);
}

/** Division finds the bin to within one, and the edges themselves then decide. */
function inEqualBins(x: NDArray, bins: number, range: unknown): Binned {
  const edges = equalEdges(x, bins, range);
  const table = widened(edges);
  const values = widened(x, edges.dtype);
  const [first, last] = [
    viewAlong(table, 0, { length: 1 }),
    viewAlong(table, 0, { length: 1, offset: bins }),
  ];
  const share = apply('divide', apply('subtract', values, first), apply('subtract', last, first));
  const index = indexType(bins + 1);
  const guess = apply('min', cast(apply('multiply', share, bins), index), bins - 1);
  const isBelow = apply('less', values, gather(table, 0, guess));
  const isAbove = apply('greaterOrEqual', values, gather(table, 0, apply('add', guess, 1)));
  const shift = apply('subtract', cast(isAbove, index), cast(isBelow, index));
  const bin = apply('min', apply('add', guess, shift), bins - 1);
  const isInside = apply(
    'and',
    apply('greaterOrEqual', values, first),
    apply('lessOrEqual', values, last),
  );
  return { edges, positions: apply('select', isInside, bin, -1) };
}

function checkEdges(bins: readonly number[] | NDArray): NDArray {
  const expected = 'one or more edges in ascending order';
  if (bins instanceof NDArray) {
    if (checkVector(checkReal(bins, 'bins'), 'bins').size === 0) {
      throw new ArgumentError('bins', expected, 'none');
    }
    const isWrong = apply('not', compareEdges(bins, 'lessOrEqual'));
    return checked(bins, isWrong, ['bins', expected, 'an array in another order']);
  }
  if (bins.length === 0) throw new ArgumentError('bins', expected, 'none');
  for (const [at, edge] of bins.entries()) {
    if (typeof edge === 'number' && edge >= (bins[at - 1] ?? -Infinity)) continue;
    throw new ArgumentError('bins', expected, `${describe(edge)} at position ${at}`);
  }
  return cast(
    fromHost('f64', [bins.length], Float64Array.from(bins)),
    currentEngine().defaultDType,
  );
}

function betweenEdges(x: NDArray, edges: NDArray): Binned {
  const [values, table] = promoted('histogram', x, edges) as [NDArray, NDArray];
  const isAtEnd = apply(
    'equal',
    values,
    viewAlong(table, 0, { length: 1, offset: edges.size - 1 }),
  );
  const bin = apply('subtract', search(table, values, 'right'), 1);
  return { edges, positions: apply('select', isAtEnd, edges.size - 2, bin) };
}

/** Checks `bins` and `range`, and bins the real 1-D `x`. */
export function binsOf(x: NDArray, bins: Bins, range: unknown): Binned {
  if (!Array.isArray(bins) && !(bins instanceof NDArray)) {
    return inEqualBins(x, checkInteger(bins, 'bins', 1), range);
  }
  checkLeftOut({ range }, 'range', 'since bins gives the edges');
  return betweenEdges(x, checkEdges(bins));
}
