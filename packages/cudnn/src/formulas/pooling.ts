import { packedStrides, product, rowMajorOrder, type Shape } from '@warpline/core/internal';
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
} from '@warpline/fusion/internal';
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

/**
 * `y` [N, C, ...positions] as [...`shape`, ...overlaps]: for each element of the input, the last
 * window that begins at or before it, and as many earlier ones as may hold it too.
 */
function byInput(y: Node, shape: Shape, { size, stride, before }: Pooling, fill: number): Node {
  const overlaps = size.map((extent, axis) => Math.ceil(extent / (stride[axis] as number)));
  const rank = shape.length + size.length;
  const maps = shape.map((_, axis) => {
    if (axis < LEADING) return { steps: stepsOf(rank, { [axis]: 1 }) };
    const divisor = stride[axis - LEADING] as number;
    const steps = stepsOf(rank, { [axis]: 1, [axis + size.length]: -divisor });
    return { steps, offset: before[axis - LEADING], divisor };
  });
  return view(y, [...shape, ...overlaps], maps, fill);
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
    if (extent % step === 0) return kept;
    const padded = cast(along(shares.shape, LEADING + axis, 1, before[axis] as number), 'i64');
    const earlier = cast(along(shares.shape, shape.length + axis, step, 0), 'i64');
    const tap = apply('add', apply('remainder', padded, step), earlier);
    return apply('select', apply('less', tap, extent), kept, 0);
  }, shares);
}

/** Only the gradient of a maximum needs `x`. */
export function poolGradient(dy: Node, shape: Shape, pooling: Pooling, x?: Node): Node {
  const terms = x ? maxGradient(dy, x, pooling) : averageGradient(dy, shape, pooling);
  return overWindows('add', terms, shape.length);
}
