// The same elements under other axes. None of these moves any data by itself.
import { ArgumentError } from '@warpline/core';
import {
  checkInteger,
  broadcastShapes as commonShape,
  type Shape,
  showShape,
} from '@warpline/core/library';
import { oneAxis, sizeOf, viewAlong, withoutAxes } from '../along-axis.ts';
import {
  checkCopy,
  checkNewShape,
  checkOffset,
  checkStretches,
  namedArguments,
} from '../arguments.ts';
import type { ArrayDType } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import { type Axes, checkArray, checkAxes, checkAxis, checkShape, MOST_AXES } from '../operands.ts';
import { broadcast, permute, reshape as reshaped, scalar, select, view } from '../primitives.ts';
import { asarray } from './asarray.ts';
import { type DiagonalOption, eye } from './creation.ts';

/** An argument that may be given as it is, or by its name in an object. */
export type Named<Name extends string, V> = V | { readonly [K in Name]?: V | undefined };

/** The options of `reshape`. */
export interface ReshapeOptions {
  /** Arrays never change, so this matters only for one that shares memory with a `DeviceArray`. */
  readonly copy?: boolean | null | undefined;
}

/** The options of `diagonal`. */
export interface DiagonalOptions {
  /** 0, the default, is the main diagonal. Positive ones lie above it. */
  readonly offset?: number | undefined;
  /** The axis of the rows. By default 0. */
  readonly axis1?: number | undefined;
  /** The axis of the columns. By default 1. */
  readonly axis2?: number | undefined;
}

/** The shape that arrays of these shapes broadcast to. */
export function broadcastShapes(...shapes: readonly (number | Shape)[]): number[] {
  const checked = shapes.map((shape) => checkShape(shape, 'each shape'));
  return checkShape(commonShape('The shapes of broadcastShapes', [[], ...checked]));
}

/** `x` stretched to `shape` along its axes of size 1, and along new leading ones. */
export function broadcastTo<T extends ArrayDType>(
  x: NDArray<T>,
  shape: Named<'shape', number | Shape>,
): NDArray<T> {
  const sizes = checkShape(namedArguments([shape], ['shape']).shape);
  checkStretches(checkArray(x, 'x').shape, sizes, 'x');
  return broadcast(x, sizes);
}

/** The arrays, each stretched to the shape that they broadcast to. */
export function broadcastArrays<const A extends readonly NDArray[]>(
  ...arrays: A
): { -readonly [K in keyof A]: A[K] } {
  const shapes = arrays.map((each) => checkArray(each, 'Each argument').shape);
  const shape = checkShape(commonShape('The shapes of broadcastArrays', [[], ...shapes]));
  return arrays.map((each) => broadcast(each, shape)) as never;
}

/** The elements of `x` in row-major order under another shape, of which one size may be -1. */
export function reshape<T extends ArrayDType>(
  x: NDArray<T>,
  shape: number | Shape | (ReshapeOptions & { readonly shape: number | Shape }),
  options?: ReshapeOptions,
): NDArray<T> {
  const named = namedArguments([shape, options], ['shape'], ['copy']);
  const sizes = checkNewShape(named.shape, checkArray(x, 'x').size);
  return reshaped(checkCopy(named.copy) ? asarray(x, { dtype: x.dtype, copy: true }) : x, sizes);
}

/** The elements of `x` in row-major order, along one axis. */
export function ravel<T extends ArrayDType>(x: NDArray<T>): NDArray<T> {
  return reshaped(x, [checkArray(x, 'x').size]);
}

/** `x` with new axes of size 1, at these places of the result. By default there is one, in front. */
export function expandDims<T extends ArrayDType>(
  x: NDArray<T>,
  axis?: Named<'axis', Axes>,
): NDArray<T> {
  const given = namedArguments([axis], ['axis']).axis ?? 0;
  const rank = checkArray(x, 'x').ndim + (Array.isArray(given) ? given.length : 1);
  checkInteger(rank, 'The number of axes of the result', 0, MOST_AXES);
  const shape = [...x.shape];
  for (const place of checkAxes(given, rank).sort((a, b) => a - b)) shape.splice(place, 0, 1);
  return reshaped(x, shape);
}

/** `x` without some axes of size 1, by default without all such. */
export function squeeze<T extends ArrayDType>(
  x: NDArray<T>,
  axis?: Named<'axis', Axes | null>,
): NDArray<T> {
  const given = namedArguments([axis], ['axis']).axis ?? undefined;
  const axes = checkAxes(given, checkArray(x, 'x').ndim);
  const long = axes.filter((each) => sizeOf(x, each) !== 1);
  if (given !== undefined && long.length > 0) {
    throw new ArgumentError('axis', 'of size 1', `axis ${long[0]} of ${showShape(x.shape)}`);
  }
  const dropped = axes.filter((each) => !long.includes(each));
  return reshaped(x, withoutAxes(x.shape, dropped));
}

/** `x` with its axes in another order: axis `k` of the result is its axis `axes[k]`. */
export function permuteDims<T extends ArrayDType>(
  x: NDArray<T>,
  axes: Named<'axes', Shape>,
): NDArray<T> {
  const given = namedArguments([axes], ['axes']).axes ?? [];
  const order = checkAxes(given, checkArray(x, 'x').ndim, 'axes');
  if (order.length === x.ndim) return permute(x, order);
  throw new ArgumentError('axes', `a list of all ${x.ndim} axes`, showShape(order));
}

/** As `permuteDims`, and by default with the axes reversed. It is also `x.T`. */
export function transpose<T extends ArrayDType>(
  x: NDArray<T>,
  axes?: Named<'axes', Shape | null>,
): NDArray<T> {
  const given = namedArguments([axes], ['axes']).axes as Shape | undefined;
  return permuteDims(x, given ?? [...checkArray(x, 'x').shape.keys()].reverse());
}

/** `x` with two axes exchanged. */
export function swapaxes<T extends ArrayDType>(
  x: NDArray<T>,
  axis1: number,
  axis2: number,
): NDArray<T> {
  const { ndim, shape } = checkArray(x, 'x');
  const [a, b] = [checkAxis(axis1, ndim, 'axis1'), checkAxis(axis2, ndim, 'axis2')];
  return permute(x, [...shape.keys()].with(a, b).with(b, a));
}

/** The transposes of the matrices in the last two axes of `x`. It is also `x.mT`. */
export function matrixTranspose<T extends ArrayDType>(x: NDArray<T>): NDArray<T> {
  checkInteger(checkArray(x, 'x').ndim, 'The number of axes of x', 2);
  return swapaxes(x, -2, -1);
}

/** `x` with the axes `source` at the places `destination`. The others keep their order. */
export function moveaxis<T extends ArrayDType>(
  x: NDArray<T>,
  source: Axes,
  destination: Axes,
): NDArray<T> {
  const { ndim, shape } = checkArray(x, 'x');
  const from = checkAxes(Array.isArray(source) ? source : [source], ndim, 'source');
  const to = checkAxes(
    Array.isArray(destination) ? destination : [destination],
    ndim,
    'destination',
  );
  if (from.length !== to.length) {
    throw new ArgumentError('destination', `${from.length} axes, as source is`, showShape(to));
  }
  const others = withoutAxes([...shape.keys()], from);
  return permute(
    x,
    shape.map((_, place) => from[to.indexOf(place)] ?? (others.shift() as number)),
  );
}

/** `x` reversed along some axes, by default along all. */
export function flip<T extends ArrayDType>(
  x: NDArray<T>,
  axis?: Named<'axis', Axes | null>,
): NDArray<T> {
  const axes = checkAxes(namedArguments([axis], ['axis']).axis, checkArray(x, 'x').ndim);
  return axes.reduce((flipped, each) => {
    const length = sizeOf(x, each);
    return length > 1
      ? viewAlong(flipped, each, { length, offset: length - 1, step: -1 })
      : flipped;
  }, x);
}

/** A diagonal of the matrices in two axes of `x`, as a last axis in place of those. */
export function diagonal<T extends ArrayDType>(
  x: NDArray<T>,
  offset?: number | DiagonalOptions,
  options?: DiagonalOptions,
): NDArray<T> {
  const named = namedArguments([offset, options], ['offset'], ['axis1', 'axis2']);
  checkInteger(checkArray(x, 'x').ndim, 'The number of axes of x', 2);
  const k = checkOffset(named.offset ?? 0, 'offset');
  const axes = checkAxes([named.axis1 ?? 0, named.axis2 ?? 1], x.ndim, 'axis1 and axis2');
  const starts = [Math.max(-k, 0), Math.max(k, 0)];
  const room = axes.map((axis, at) => sizeOf(x, axis) - (starts[at] as number));
  const length = Math.max(Math.min(...room), 0);
  const others = withoutAxes([...x.shape.keys()], axes);
  const maps = x.shape.map((_, axis) => ({
    steps: oneAxis(x.ndim - 1, axes.includes(axis) ? others.length : others.indexOf(axis), 1),
    offset: length > 0 ? (starts[axes.indexOf(axis)] ?? 0) : 0,
  }));
  return view(x, [...withoutAxes(x.shape, axes), length], maps);
}

/** The diagonal `k` of a matrix, or the square matrix that has a vector there and zeros elsewhere. */
export function diag<T extends ArrayDType>(x: NDArray<T>, k?: number | DiagonalOption): NDArray<T> {
  const offset = checkOffset(namedArguments([k], ['k']).k ?? 0, 'k');
  checkInteger(checkArray(x, 'x').ndim, 'The number of axes of x', 1, 2);
  if (x.ndim === 2) return diagonal(x, offset);
  const size = x.size + Math.abs(offset);
  const isOnDiagonal = eye(size, { k: offset, dtype: 'bool' });
  const columns = viewAlong(x, 0, { length: size, offset: -Math.max(offset, 0) + 0 });
  return select(isOnDiagonal, columns, scalar(x.dtype, 0));
}
