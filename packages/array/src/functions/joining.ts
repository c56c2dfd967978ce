// One array from several, and several from one.
import { ArgumentError } from '@warpline/core';
import { checkInteger, describe, type Shape, sameShape, showShape } from '@warpline/core/library';
import { flatten, sizeOf, viewAlong } from '../along-axis.ts';
import { checkOffset, namedArguments } from '../arguments.ts';
import { type ArrayDType, type Promote, promote } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import { checkArray, checkAxis, checkShape } from '../operands.ts';
import { cast, concatenate, reshape } from '../primitives.ts';
import type { Named } from './manipulation.ts';

/** The element type that a list of arrays is brought to. */
export type JoinedType<A extends readonly NDArray[]> = A extends readonly [
  NDArray<infer T>,
  ...infer Rest extends readonly [NDArray, ...NDArray[]],
]
  ? Promote<T, JoinedType<Rest>>
  : A[number]['dtype'];

function checkArrays(arrays: unknown): [NDArray, ...NDArray[]] {
  if (!Array.isArray(arrays) || arrays.length === 0) {
    const received = Array.isArray(arrays) ? 'an empty list' : describe(arrays);
    throw new ArgumentError('arrays', 'a list of one or more arrays', received);
  }
  return Array.from(arrays, (each, at) => checkArray(each, `arrays[${at}]`)) as [NDArray];
}

function checkAlike(
  arrays: readonly NDArray[],
  expected: string,
  fits: (shape: Shape) => boolean,
): void {
  const at = arrays.findIndex(({ shape }) => !fits(shape));
  if (at < 0) return;
  throw new ArgumentError(
    `The shape of arrays[${at}]`,
    expected,
    showShape(arrays[at]?.shape ?? []),
  );
}

function join<T extends ArrayDType>(arrays: readonly NDArray[], axis: number): NDArray<T> {
  const dtype = promote(...new Set(arrays.map((each) => each.dtype))) as T;
  const parts = arrays.map((each) => cast(each, dtype));
  const joined = parts.length === 1 ? (parts[0] as NDArray<T>) : concatenate(parts, axis);
  checkShape(joined.shape, 'the result');
  return joined;
}

/** Joins arrays along one of their axes, by default the first. With `null` they are flattened first. */
export function concat<const A extends readonly NDArray[]>(
  arrays: A,
  axis?: Named<'axis', number | null>,
): NDArray<JoinedType<A>> {
  const { axis: given = 0 } = namedArguments([axis], ['axis']);
  const parts = checkArrays(arrays);
  if (given === null) return join(parts.map(flatten), 0);
  const [{ shape, ndim }] = parts;
  checkInteger(ndim, 'The number of axes of each array', 1);
  const along = checkAxis(given, ndim);
  checkAlike(
    parts,
    `${showShape(shape)}, apart from axis ${along}`,
    (own) => own.length === ndim && own.every((size, at) => at === along || size === shape[at]),
  );
  return join(parts, along);
}

/** Joins arrays of one shape along a new axis, by default in front. */
export function stack<const A extends readonly NDArray[]>(
  arrays: A,
  axis?: Named<'axis', number>,
): NDArray<JoinedType<A>> {
  const parts = checkArrays(arrays);
  const [{ shape, ndim }] = parts;
  const along = checkAxis(namedArguments([axis], ['axis']).axis ?? 0, ndim + 1);
  checkAlike(parts, `${showShape(shape)}, as that of the first`, (own) => sameShape(own, shape));
  const expanded = shape.toSpliced(along, 0, 1);
  return join(
    parts.map((each) => reshape(each, expanded)),
    along,
  );
}

/** The slices of `x` along an axis, by default the first, each without that axis. */
export function unstack<T extends ArrayDType>(
  x: NDArray<T>,
  axis?: Named<'axis', number>,
): NDArray<T>[] {
  checkInteger(checkArray(x, 'x').ndim, 'The number of axes of x', 1);
  const along = checkAxis(namedArguments([axis], ['axis']).axis ?? 0, x.ndim);
  const shape = x.shape.toSpliced(along, 1);
  return Array.from({ length: sizeOf(x, along) }, (_, offset) =>
    reshape(viewAlong(x, along, { length: 1, offset }), shape),
  );
}

function cutsOf(sections: unknown, size: number): number[] {
  if (Array.isArray(sections)) {
    return Array.from(sections, (each) => {
      const cut = checkOffset(each, 'Each position of sections');
      return cut < 0 ? Math.max(cut + size, 0) : Math.min(cut, size);
    });
  }
  const count = checkInteger(sections, 'sections', 1);
  if (size % count !== 0) {
    throw new ArgumentError('sections', `a divisor of the axis's size, ${size}`, `${count}`);
  }
  return Array.from({ length: count - 1 }, (_, at) => (at + 1) * (size / count));
}

/** `x` cut along an axis, by default the first: into so many equal parts, or at a list of positions. */
export function split<T extends ArrayDType>(
  x: NDArray<T>,
  sections: number | readonly number[],
  axis?: Named<'axis', number>,
): NDArray<T>[] {
  checkInteger(checkArray(x, 'x').ndim, 'The number of axes of x', 1);
  const along = checkAxis(namedArguments([axis], ['axis']).axis ?? 0, x.ndim);
  const size = sizeOf(x, along);
  const cuts = cutsOf(sections, size);
  return [0, ...cuts].map((offset, at) =>
    viewAlong(x, along, { length: Math.max((cuts[at] ?? size) - offset, 0), offset }),
  );
}
