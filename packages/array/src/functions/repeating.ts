// Arrays whose elements are those of another, repeated or rotated along its axes.
import { ArgumentError, type HostArray } from '@warpline/core';
import { checkInteger, padShape, product, type Shape, showShape } from '@warpline/core/library';
import {
  cyclicPositions,
  flatten,
  gatherAlong,
  gatherAxes,
  positionsAlong,
  sizeOf,
  viewAlong,
} from '../along-axis.ts';
import { checkOffset, namedArguments } from '../arguments.ts';
import { type ArrayDType, indexType } from '../dtypes.ts';
import { checkIntegers, fromPositions, type IntegerData } from '../index-data.ts';
import type { NDArray } from '../ndarray.ts';
import { type Axes, checkArray, checkAxis, checkShape } from '../operands.ts';
import { dependOnValues } from '../pending.ts';
import { apply, broadcast, cast, checked, reduce, reshape, scan, scatter } from '../primitives.ts';
import type { Named } from './manipulation.ts';

/** `x` repeated as a whole, so many times along each axis. The shorter of the two gets ones in front. */
export function tile<T extends ArrayDType>(x: NDArray<T>, repetitions: number | Shape): NDArray<T> {
  const given = checkShape(repetitions, 'repetitions');
  const rank = Math.max(checkArray(x, 'x').ndim, given.length);
  const own = padShape(x.shape, rank);
  const sizes = padShape(given, rank).map((count, axis) => count * (own[axis] as number));
  const indices = checkShape(sizes, 'the result').map((length, axis) =>
    length === own[axis] ? undefined : cyclicPositions(length, 0, own[axis] as number),
  );
  return gatherAxes(reshape(x, own), indices);
}

/**
 * `x` with its elements moved `shift` places along `axis`. Those that leave at one end enter at the
 * other. Without an axis they move in row-major order.
 */
export function roll<T extends ArrayDType>(
  x: NDArray<T>,
  shift:
    | number
    | readonly number[]
    | { readonly shift: Axes; readonly axis?: Axes | null | undefined },
  axis?: Named<'axis', Axes | null>,
): NDArray<T> {
  const named = namedArguments([shift, axis], ['shift', 'axis']);
  const isFlat = named.axis === undefined || named.axis === null;
  checkArray(x, 'x');
  const source = isFlat ? flatten(x) : x;
  const shifts = [named.shift].flat().map((each) => checkOffset(each, 'shift'));
  const axes = [named.axis ?? 0].flat().map((each) => checkAxis(each, source.ndim));
  const count = shifts.length === 1 ? axes.length : shifts.length;
  if (axes.length !== count && axes.length !== 1) {
    throw new ArgumentError('shift', `one number, or ${axes.length} of them`, showShape(shifts));
  }
  if (x.size === 0) return x;
  const starts: number[] = [];
  for (let at = 0; at < count; at++) {
    const along = axes[at % axes.length] as number;
    const places = (shifts[at % shifts.length] as number) % sizeOf(source, along);
    starts[along] = (starts[along] ?? 0) - places;
  }
  const indices = source.shape.map((size, along) => {
    const start = starts[along];
    return start === undefined ? undefined : cyclicPositions(size, start, size);
  });
  return reshape(gatherAxes(source, indices), x.shape);
}

/** `x` with each slice along `axis` repeated from its place in `starts` on, up to `length` in all. */
function spread<T extends ArrayDType>(
  x: NDArray<T>,
  axis: number,
  starts: NDArray,
  length: number,
): NDArray<T> {
  checkShape(x.shape.with(axis, length), 'the result');
  // Of slices that start at one place, all but the last are repeated no times.
  const firsts = scatter('max', length, starts, positionsAlong(2, 0, starts.size));
  return gatherAlong(x, axis, scan('max', flatten(firsts), 0));
}

function repeatByKnown<T extends ArrayDType>(
  x: NDArray<T>,
  axis: number,
  counts: HostArray,
): NDArray<T> {
  const starts = new Float64Array(counts.length);
  let length = 0;
  for (let at = 0; at < counts.length; at++) {
    starts[at] = length;
    length += checkInteger(Number(counts[at]), 'Each of repeats');
  }
  if (counts.length !== 1)
    return spread(x, axis, fromPositions([counts.length], starts, length), length);
  const shape = checkShape(x.shape.with(axis, sizeOf(x, axis) * length), 'the result');
  return viewAlong(x, axis, { length: shape[axis] as number, divisor: Math.max(length, 1) });
}

function repeatByArray<T extends ArrayDType>(
  x: NDArray<T>,
  axis: number,
  repeats: NDArray,
): NDArray<T> {
  const counts = broadcast(flatten(repeats), [sizeOf(x, axis)]);
  // A sum of integers could wrap round to a plausible size. One of floats is exact below 2⁵³.
  const sum = reduce('add', cast(counts, 'f64'), [0]);
  const total = checked(sum, apply('less', repeats, 0), [
    'Each of repeats',
    '0 or more',
    'a negative count',
  ]);
  const [result] = dependOnValues(total, { inputs: [x, counts] }, [x.dtype], (sizes, arrays) => {
    const length = checkInteger(sizes[0], 'The sum of repeats');
    const narrow = cast(arrays[1] as NDArray, indexType(length));
    const starts = apply('subtract', scan('add', narrow, 0), narrow);
    return [spread(arrays[0] as NDArray, axis, starts, length)];
  });
  return result as NDArray<T>;
}

/**
 * Each slice of `x` along `axis` repeated: all as often, or each as often as its own count says. Without
 * an axis `x` is flattened first. Counts that are on the device make a shape that depends on values.
 */
export function repeat<T extends ArrayDType>(
  x: NDArray<T>,
  repeats: IntegerData,
  axis?: Named<'axis', number | null>,
): NDArray<T> {
  const given = namedArguments([axis], ['axis']).axis ?? undefined;
  checkArray(x, 'x');
  const source = given === undefined ? flatten(x) : x;
  const along = checkAxis(given ?? 0, source.ndim);
  const { shape, values, array } = checkIntegers(repeats, 'repeats');
  const size = sizeOf(source, along);
  if (shape.length > 1 || ![1, size].includes(product(shape))) {
    throw new ArgumentError(
      'repeats',
      `one count, or ${size} of them`,
      `shape ${showShape(shape)}`,
    );
  }
  return values
    ? repeatByKnown(source, along, values)
    : repeatByArray(source, along, array as NDArray);
}
