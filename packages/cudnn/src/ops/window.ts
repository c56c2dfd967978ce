import { ArgumentError } from '@warpline/core';
import { checkInteger, checkOptions, type Shape, showShape } from '@warpline/core/library';
import { checkSizes } from '../shape.ts';

/** One number for all spatial axes, or one for each. */
export type PerAxis = number | readonly number[];

/** Padding on both sides alike, or on each. */
export type Padding = PerAxis | { readonly before: PerAxis; readonly after: PerAxis };

/** How a window slides over the spatial axes. */
export interface Sliding {
  readonly stride: Shape;
  readonly dilation: Shape;
  readonly before: Shape;
  readonly after: Shape;
}

const INT_MAX = 2 ** 31 - 1;

export function perAxis(value: unknown, argument: string, axes: number, minimum = 1): Shape {
  const list = typeof value === 'number' ? Array<number>(axes).fill(value) : value;
  return checkSizes(list, argument, axes, minimum).map((size) =>
    checkInteger(size, argument, minimum, INT_MAX),
  );
}

export function checkSliding(
  axes: number,
  stride: PerAxis = 1,
  padding: Padding = 0,
  dilation: PerAxis = 1,
): Sliding {
  const isSided = typeof padding === 'object' && !Array.isArray(padding);
  if (isSided) checkOptions(padding, 'padding', ['before', 'after']);
  const sides = padding as { before: unknown; after: unknown };
  return {
    stride: perAxis(stride, 'stride', axes),
    dilation: perAxis(dilation, 'dilation', axes),
    before: perAxis(isSided ? sides.before : padding, 'padding', axes, 0),
    after: perAxis(isSided ? sides.after : padding, 'padding', axes, 0),
  };
}

/** How many positions the window takes along each axis. */
export function positions(input: Shape, window: Shape, sliding: Sliding): Shape {
  return input.map((size, axis) => {
    const at = (list: Shape): number => list[axis] as number;
    const reach = at(sliding.dilation) * (at(window) - 1) + 1;
    const padded = at(sliding.before) + size + at(sliding.after);
    if (reach > padded) {
      const expected = `small enough for the padded input ${showShape(input)}`;
      throw new ArgumentError('The window', expected, `${showShape(window)}, which spans ${reach}`);
    }
    return Math.floor((padded - reach) / at(sliding.stride)) + 1;
  });
}

/** A list for at least two spatial axes. See `Operation.isWidened`. */
export function widen(list: Shape, neutral: number): Shape {
  return list.length === 1 ? [neutral, ...list] : list;
}
