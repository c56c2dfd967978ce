import { packedStrides, product, rowMajorOrder, type Shape } from '@warpline/core/library';
import {
  apply,
  cast,
  constant,
  dropLastAxes,
  iota,
  type Node,
  type ReductionName,
  reduce,
  stepsOf,
  view,
  type Windows,
  windows,
} from '@warpline/fusion';
import { widened } from './types.ts';

export interface Pooling extends Windows {
  readonly mode: 'max' | 'average' | 'averageWithoutPadding';
}

/** The axes before the spatial ones: N and C. */
const LEADING = 2;

/** Reduces the axes past `rank`, and drops them. */
function overWindows(reduction: ReductionName, x: Node, rank: number): Node {
  return dropLastAxes(reduce(reduction, x, rowMajorOrder(x.shape.length).slice(rank)), rank);
}

/** `offset + step × index` along one axis of `shape`, with size 1 along the others. */
function along(shape: Shape, axis: number, step: number, offset: number): Node {
  const sizes = shape.map((size, each) => (each === axis ? size : 1));
  const reach = Math.abs(offset) + step * (shape[axis] as number);
  return iota(
    reach < 2 ** 30 ? 'i32' : 'i64',
    sizes,
    stepsOf(shape.length, { [axis]: step }),
    offset,
  );
}

/** `sums` [N, C, ...positions], each divided by the number of elements that its window averages. */
function averaged(
  sums: Node,
  space: Shape,
  { mode, size, stride, before, positions }: Pooling,
): Node {
  if (mode === 'average') return apply('divide', sums, product(size));
  const counts = space.map((extent, axis) => {
    const at = (list: Shape): number => list[axis] as number;
    const start = cast(along(positions, axis, at(stride), -at(before)), 'i64');
    const end = apply('min', apply('add', start, at(size)), extent);
    return cast(apply('subtract', end, apply('max', start, 0)), sums.dtype);
  });
  return apply(
    'divide',
    sums,
    counts.reduce((a, b) => apply('multiply', a, b)),
  );
}

export function pool(x: Node, pooling: Pooling): Node {
  const rank = x.shape.length;
  if (pooling.mode === 'max') return overWindows('max', windows(x, pooling, -Infinity), rank);
  return averaged(overWindows('add', windows(x, pooling), rank), x.shape.slice(LEADING), pooling);
}

/** How many windows along an axis can hold one element, and whether that is all of them. */
function overlapAlong(
  { size, stride, positions }: Pooling,
  axis: number,
): { count: number; isAll: boolean } {
  const most = Math.ceil((size[axis] as number) / (stride[axis] as number));
  const all = positions[axis] as number;
  return { count: Math.min(most, all), isAll: all < most };
}

/**
 * `y` [N, C, ...positions] as [...`shape`, ...overlaps]: for each element of the input, the windows
 * that may hold it. Those are all, or the last that begins at or before it and some earlier ones.
 */
function byInput(y: Node, shape: Shape, pooling: Pooling, fill: number): Node {
  const overlaps = pooling.size.map((_, axis) => overlapAlong(pooling, axis));
  const rank = shape.length + overlaps.length;
  const maps = shape.map((_, axis) => {
    const overlap = overlaps[axis - LEADING];
    if (!overlap) return { steps: stepsOf(rank, { [axis]: 1 }) };
    const windowAxis = axis + overlaps.length;
    if (overlap.isAll) return { steps: stepsOf(rank, { [windowAxis]: 1 }) };
    const divisor = pooling.stride[axis - LEADING] as number;
    const steps = stepsOf(rank, { [axis]: 1, [windowAxis]: -divisor });
    return { steps, offset: pooling.before[axis - LEADING], divisor };
  });
  return view(y, [...shape, ...overlaps.map(({ count }) => count)], maps, fill);
}

function maxGradient(dy: Node, x: Node, pooling: Pooling): Node {
  const { shape } = x;
  const { size, stride, before } = pooling;
  const space = shape.slice(LEADING);
  const [pixels, steps] = [product(space), packedStrides(space)];
  const indexType = pixels < 2 ** 31 ? 'i32' : 'i64';
  const seen = windows(x, pooling, -Infinity);
  const taps = rowMajorOrder(seen.shape.length).slice(shape.length);
  // Padding of NaN equals no maximum, not even -Infinity.
  const isEqual = apply(
    'equal',
    ...widened([windows(x, pooling, Number.NaN), reduce('max', seen, taps)]),
  );
  const isPeak = apply('or', isEqual, apply('notEqual', seen, seen));
  const pixel = iota(
    indexType,
    seen.shape.slice(LEADING),
    [...steps.map((step, axis) => step * (stride[axis] as number)), ...steps],
    -steps.reduce((offset, step, axis) => offset + step * (before[axis] as number), 0),
  );
  const none = constant(indexType, pixels);
  const firstPeak = overWindows('min', apply('select', isPeak, pixel, none), shape.length);
  const own = iota(indexType, [...space, ...size.map(() => 1)], [...steps, ...size.map(() => 0)]);
  const isOwn = apply('equal', byInput(firstPeak, shape, pooling, -1), own);
  return apply('select', isOwn, ...widened([byInput(dy, shape, pooling, 0)]), 0);
}

function averageGradient(dy: Node, shape: Shape, pooling: Pooling): Node {
  const { size, stride, before } = pooling;
  const shares = byInput(
    averaged(...widened([dy]), shape.slice(LEADING), pooling),
    shape,
    pooling,
    0,
  );
  return size.reduce((kept, extent, axis) => {
    const step = stride[axis] as number;
    const { isAll } = overlapAlong(pooling, axis);
    if (!isAll && extent % step === 0) return kept;
    const padded = cast(along(shares.shape, LEADING + axis, 1, before[axis] as number), 'i64');
    const distance = cast(along(shares.shape, shape.length + axis, step, 0), 'i64');
    const tap = isAll
      ? apply('subtract', padded, distance)
      : apply('add', apply('remainder', padded, step), distance);
    const isHeld = apply('and', apply('greaterOrEqual', tap, 0), apply('less', tap, extent));
    return apply('select', isHeld, kept, 0);
  }, shares);
}

/** Only the gradient of a maximum needs `x`. */
export function poolGradient(dy: Node, shape: Shape, pooling: Pooling, x?: Node): Node {
  const terms = x ? maxGradient(dy, x, pooling) : averageGradient(dy, shape, pooling);
  return overWindows('add', terms, shape.length);
}
