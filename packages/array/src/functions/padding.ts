// Arrays extended past their edges.
import { ArgumentError } from '@warpline/core';
import { checkInteger, checkLeftOut, checkOneOf, showShape } from '@warpline/core/library';
import {
  cycle,
  cyclicPositions,
  gatherAlong,
  positionsAlong,
  sizeOf,
  viewAlong,
} from '../along-axis.ts';
import { namedArguments } from '../arguments.ts';
import type { ArrayDType } from '../dtypes.ts';
import { runsOf } from '../host-data.ts';
import type { NDArray } from '../ndarray.ts';
import { checkArray, checkShape, operandAs, type WeakScalar } from '../operands.ts';
import { apply, select } from '../primitives.ts';

/** What `pad` puts past an edge of `a b c`: a constant, `c c`, `b a`, `c b` or `a b`. */
export type PadMode = 'constant' | 'edge' | 'reflect' | 'symmetric' | 'wrap';

/** One value for all sides, `[before, after]` for all axes, or such a pair for each axis. */
export type Sides<V> = V | readonly V[] | readonly (readonly V[])[];

/** The options of `pad`. */
export interface PadOptions {
  /** By default `'constant'`. */
  readonly mode?: PadMode | undefined;
  /** What the mode `'constant'` puts there, by default 0. A corner has the value of its last axis. */
  readonly constantValues?: Sides<WeakScalar> | undefined;
}

type Pair<V> = readonly [before: V, after: V];

const MODES: readonly PadMode[] = ['constant', 'edge', 'reflect', 'symmetric', 'wrap'];

/** Broadcasts `Sides` to a pair for each axis. */
function pairsOf<V>(
  sides: unknown,
  rank: number,
  argument: string,
  check: (value: unknown) => V,
): Pair<V>[] {
  const { shape, runs } = runsOf(sides, undefined, argument);
  const [rows = 1, columns = 1] = shape.length === 1 ? [1, ...shape] : shape;
  const isPlain = runs.every((run) => Array.isArray(run));
  const fits = [1, rank].includes(rows) && [1, 2].includes(columns) && shape.length <= 2;
  if (!isPlain || !(fits || rank + runs.length === 0)) {
    const expected = `a value, a list [before, after], or ${rank} such lists`;
    throw new ArgumentError(argument, expected, isPlain ? `shape ${showShape(shape)}` : 'an array');
  }
  const values = runs.flat().map(check);
  return Array.from({ length: rank }, (_, axis) => {
    const first = (axis % rows) * columns;
    return [values[first] as V, values[first + columns - 1] as V];
  });
}

function padWithConstants<T extends ArrayDType>(
  x: NDArray<T>,
  axis: number,
  [before, after]: Pair<number>,
  constants: Pair<NDArray<T>> | undefined,
): NDArray<T> {
  const end = before + sizeOf(x, axis);
  const padded = viewAlong(x, axis, { length: end + after, offset: 0 - before });
  if (!constants) return padded;
  const positions = positionsAlong(x.ndim, axis, end + after);
  const inner = select(apply('less', positions, end), padded, constants[1]);
  return select(apply('less', positions, before), constants[0], inner);
}

function padWithOwn<T extends ArrayDType>(
  x: NDArray<T>,
  axis: number,
  [before, after]: Pair<number>,
  mode: PadMode,
): NDArray<T> {
  const size = sizeOf(x, axis);
  const length = before + size + after;
  if (size === 0) {
    throw new ArgumentError('mode', `'constant', since axis ${axis} is empty`, `'${mode}'`);
  }
  if (mode === 'wrap' || size === 1) return cycle(x, axis, length, -before);
  if (mode === 'edge') {
    const shifted = apply('subtract', positionsAlong(1, 0, length), before);
    return gatherAlong(x, axis, apply('min', apply('max', shifted, 0), size - 1));
  }
  // A period is the axis and its mirror image, in which a position and its source have this sum.
  const [period, sum] =
    mode === 'reflect' ? [2 * size - 2, 2 * size - 2] : [2 * size, 2 * size - 1];
  const phases = cyclicPositions(length, -before, period);
  return gatherAlong(x, axis, apply('min', phases, apply('subtract', sum, phases)));
}

/** `x` extended by `width` elements before and after each axis. A width may exceed its axis. */
export function pad<T extends ArrayDType>(
  x: NDArray<T>,
  width: Sides<number>,
  mode?: PadMode | PadOptions,
  options?: PadOptions,
): NDArray<T> {
  const named = namedArguments([mode, options], ['mode'], ['constantValues']);
  const { ndim, shape } = checkArray(x, 'x');
  const how = checkOneOf(named.mode ?? 'constant', 'mode', MODES);
  if (how !== 'constant') checkLeftOut(named, 'constantValues', `for the mode '${how}'`);
  const widths = pairsOf(width, ndim, 'width', (each) => checkInteger(each, 'Each width'));
  const sizes = widths.map(([before, after], axis) => before + (shape[axis] as number) + after);
  checkShape(sizes, 'the result');
  const asConstant = (each: unknown): NDArray<T> =>
    operandAs(each as WeakScalar, x.dtype, 'constantValues');
  const { constantValues } = named;
  const constants =
    constantValues === undefined ? [] : pairsOf(constantValues, ndim, 'constantValues', asConstant);
  return widths.reduce((padded, pair, axis) => {
    if (sizes[axis] === shape[axis]) return padded;
    if (how === 'constant') return padWithConstants(padded, axis, pair, constants[axis]);
    return padWithOwn(padded, axis, pair, how);
  }, x);
}
