// Arrays extended past their edges.
import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  checkLeftOut,
  checkOneOf,
  type Shape,
  showShape,
} from '@warpline/core/library';
import { cyclicPositions, gatherAxes, oneAxis, positionsAlong, sizeOf } from '../along-axis.ts';
import { namedArguments } from '../arguments.ts';
import type { ArrayDType } from '../dtypes.ts';
import { runsOf } from '../host-data.ts';
import type { NDArray } from '../ndarray.ts';
import { checkArray, checkShape, operandAs, type WeakScalar } from '../operands.ts';
import { apply, select, view } from '../primitives.ts';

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
  shape: Shape,
  widths: readonly Pair<number>[],
  constants: readonly Pair<NDArray<T>>[],
): NDArray<T> {
  const maps = widths.map(([before], axis) => ({
    steps: oneAxis(x.ndim, axis, 1),
    offset: 0 - before,
  }));
  return constants.reduce(
    (padded, [first, last], axis) => {
      const [before, after] = widths[axis] as Pair<number>;
      if (before + after === 0) return padded;
      const positions = positionsAlong(x.ndim, axis, shape[axis] as number);
      const inner = select(apply('less', positions, before + sizeOf(x, axis)), padded, last);
      return select(apply('less', positions, before), first, inner);
    },
    view(x, shape, maps),
  );
}

/** For each position along a padded axis, the one of the array that it repeats. */
function sourcesOf(
  axis: number,
  size: number,
  [before, after]: Pair<number>,
  mode: PadMode,
): NDArray | undefined {
  if (before + after === 0) return undefined;
  const length = before + size + after;
  if (size === 0) {
    throw new ArgumentError('mode', `'constant', since axis ${axis} is empty`, `'${mode}'`);
  }
  if (mode === 'wrap' || size === 1) return cyclicPositions(length, -before, size);
  if (mode === 'edge') {
    const shifted = apply('subtract', positionsAlong(1, 0, length), before);
    return apply('min', apply('max', shifted, 0), size - 1);
  }
  // A period is the axis and its mirror image, in which a position and its source have this sum.
  const [period, sum] =
    mode === 'reflect' ? [2 * size - 2, 2 * size - 2] : [2 * size, 2 * size - 1];
  const phases = cyclicPositions(length, -before, period);
  return apply('min', phases, apply('subtract', sum, phases));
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
  if (how === 'constant') return padWithConstants(x, sizes, widths, constants);
  return gatherAxes(
    x,
    widths.map((pair, axis) => sourcesOf(axis, sizeOf(x, axis), pair, how)),
  );
}
