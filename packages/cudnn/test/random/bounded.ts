// Tensors whose elements carry error bounds, and the steps that only move or round them.
import type { TensorDType } from '@warpline/cudnn';
import { axesOf, count, padded, type Shape } from './case.ts';
import { type Format, isHalf, ROUND } from './formats.ts';

/**
 * Row-major. A right result lies within `errors` of `values`. A value that is not finite has the
 * error 0 and must be met exactly. An element with the error Infinity may be anything, even NaN.
 */
export interface Bounded {
  readonly shape: Shape;
  readonly values: Float64Array;
  readonly errors: Float64Array;
  /** Only an input's zeros have a sign that can be relied on. */
  readonly hasSignedZeros?: boolean;
}

export function bounded(shape: Shape, values = new Float64Array(count(shape))): Bounded {
  return { shape, values, errors: new Float64Array(values.length), hasSignedZeros: false };
}

export const given = (shape: Shape, values: Float64Array): Bounded => ({
  ...bounded(shape, values),
  hasSignedZeros: true,
});

export const scalar = (value: number): Bounded => given([1], Float64Array.of(value));

export function forget({ values, errors }: Bounded, at: number): void {
  values[at] = 0;
  errors[at] = Infinity;
}

/** Sets an element whose error already includes its rounding, and decides whether it overflows. */
export function put(to: Bounded, at: number, value: number, error: number, format: Format): void {
  const size = Math.abs(value);
  if (size + error <= format.largest) {
    to.values[at] = value;
    to.errors[at] = error;
  } else if (!(size < Infinity) && error === 0) {
    to.values[at] = value;
    to.errors[at] = 0;
  } else if (!format.isInner && size - error > format.largest * (1 + 2 * format.unit)) {
    to.values[at] = value * Infinity;
    to.errors[at] = 0;
  } else forget(to, at);
}

/** Sets an element to a range, whose ends may be the same infinity or both NaN. */
export function putRange(to: Bounded, at: number, low: number, high: number): void {
  if (low === high || (Number.isNaN(low) && Number.isNaN(high))) {
    to.values[at] = low;
    to.errors[at] = 0;
  } else if (high - low < Infinity) {
    const middle = low + (high - low) / 2;
    to.values[at] = middle;
    to.errors[at] = Math.max(high - middle, middle - low);
  } else forget(to, at);
}

export function packedStrides(shape: Shape, order: Shape = axesOf(shape)): number[] {
  return shape.map((_, axis) => count(order.slice(order.indexOf(axis) + 1).map((a) => shape[a])));
}

/** Where each element lies, in row-major order. */
export function offsetsOf(shape: Shape, strides: Shape): Int32Array {
  const offsets = new Int32Array(count(shape));
  let filled = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const end = (filled * shape[axis]) | 0;
    const stride = strides[axis] | 0;
    for (let at = filled; at < end; at++) offsets[at] = offsets[at - filled] + stride;
    filled = end;
  }
  return offsets;
}

/** For each element of `to`, the element of `from` that is broadcast to it. */
export function spreadOffsets(from: Shape, to: Shape): Int32Array {
  const shape = padded(from, to.length);
  return offsetsOf(
    to,
    packedStrides(shape).map((stride, axis) => (shape[axis] === 1 ? 0 : stride)),
  );
}

export const reshape = (x: Bounded, shape: Shape): Bounded => ({ ...x, shape });

export function permute(x: Bounded, order: Shape): Bounded {
  const shape = order.map((axis) => x.shape[axis]);
  const moved = order.filter((axis) => x.shape[axis] > 1);
  if (moved.every((axis, at) => at === 0 || axis > moved[at - 1])) return reshape(x, shape);
  const strides = packedStrides(x.shape);
  const offsets = offsetsOf(
    shape,
    order.map((axis) => strides[axis]),
  );
  const y = bounded(shape);
  for (let at = 0; at < offsets.length; at++) {
    y.values[at] = x.values[offsets[at]];
    y.errors[at] = x.errors[offsets[at]];
  }
  return y;
}

/** Converts to a type. Rounding is monotonic, so the ends of each range give the new range. */
export function convert(x: Bounded, dtype: TensorDType): Bounded {
  const y = bounded(x.shape);
  const round = ROUND[dtype];
  const mayRoundTwice = isHalf(dtype);
  for (let at = 0; at < y.values.length; at++) {
    const value = x.values[at];
    let error = x.errors[at];
    // An f64 or an integer may reach 16 bits by way of f32.
    if (mayRoundTwice && error === 0 && Math.abs(value) < 2 ** 127)
      error = Math.abs(Math.fround(value) - value);
    if (error === 0) y.values[at] = round(value);
    else if (error === Infinity) forget(y, at);
    else if (dtype === 'bool') putRange(y, at, Math.abs(value) > error ? 1 : 0, 1);
    else putRange(y, at, round(value - error), round(value + error));
  }
  return y;
}

/** Allows each finite element a further `relative` error, and `absolute` one. */
export function loosen(x: Bounded, relative: number, absolute: number, format: Format): Bounded {
  const y = bounded(x.shape);
  for (let at = 0; at < y.values.length; at++) {
    const value = x.values[at];
    const error = x.errors[at];
    const more = Number.isFinite(value) ? relative * (Math.abs(value) + error) + absolute : 0;
    put(y, at, value, error + more, format);
  }
  return y;
}
