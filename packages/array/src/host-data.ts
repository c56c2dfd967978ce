// JavaScript's values, lists and TypedArrays as the elements of an array.
import {
  ArgumentError,
  convert,
  type DType,
  type HostArray,
  type TypedArray,
} from '@warpline/core';
import {
  describe,
  dtypeOf,
  hostArrayTypes,
  type Shape,
  sameShape,
  showShape,
} from '@warpline/core/library';
import {
  type ArrayDType,
  type DefaultFloat,
  isComplex,
  isInteger,
  partType,
  promote,
} from './dtypes.ts';
import { NDArray } from './ndarray.ts';
import { fitsInteger, isWeakScalar, MOST_AXES, type WeakScalar } from './operands.ts';

/** Elements that follow each other in row-major order. */
export type Run = WeakScalar[] | TypedArray | NDArray;

export const isTypedArray = (value: unknown): value is TypedArray => dtypeOf(value) !== undefined;

/** Whether a TypedArray holds the parts of complex numbers, where `dtype` is asked of it. */
export function holdsPairs(own: DType | undefined, dtype: ArrayDType | undefined): boolean {
  return dtype !== undefined && isComplex(dtype) && (own === 'f32' || own === 'f64');
}

/** How many complex numbers `length` floats are. */
export function pairCount(length: number): number {
  if (length % 2 === 0) return length / 2;
  const expected =
    'even, since floats for a complex dtype are pairs of a real and an imaginary part';
  throw new ArgumentError('The length of data', expected, `${length}`);
}

/** The shape of anything but a list, or undefined where it is no data. */
function shapeOfLeaf(leaf: unknown, dtype: ArrayDType | undefined): Shape | undefined {
  if (leaf instanceof NDArray) return leaf.shape;
  if (!isTypedArray(leaf)) return isWeakScalar(leaf) ? [] : undefined;
  return [holdsPairs(dtypeOf(leaf), dtype) ? pairCount(leaf.length) : leaf.length];
}

/** The shape that the first entries of nested lists set for all others. */
function shapeOfFirsts(data: unknown, dtype: ArrayDType | undefined): Shape {
  const shape: number[] = [];
  let first = data;
  for (; Array.isArray(first) && shape.length <= MOST_AXES; first = first[0]) {
    shape.push(first.length);
  }
  shape.push(...(shapeOfLeaf(first, dtype) ?? []));
  if (shape.length <= MOST_AXES) return shape;
  throw new ArgumentError('data', `nested at most ${MOST_AXES} deep`, 'a deeper list');
}

const showPath = (argument: string, path: Shape): string =>
  `${argument}${path.map((at) => `[${at}]`).join('')}`;

/** Checks that `data` is rectangular, and gives its shape and its elements. It borrows TypedArrays. */
export function runsOf(
  data: unknown,
  dtype?: ArrayDType,
  argument = 'data',
): { shape: Shape; runs: Run[] } {
  const shape = shapeOfFirsts(data, dtype);
  const runs: Run[] = [];
  const path: number[] = [];
  let scalars: WeakScalar[] | undefined;

  const refuse = (entry: unknown, own: Shape | undefined): never => {
    const wanted = shape.slice(path.length);
    const isList = Array.isArray(entry);
    const value = 'a number, a bigint, a boolean or { re, im }';
    const kind = wanted.length === 0 ? value : `of shape ${showShape(wanted)}`;
    const expected = own || isList ? `${kind}, as the entries before it are` : kind;
    const asArray = own?.length ? `an array of shape ${showShape(own)}` : describe(entry);
    throw new ArgumentError(
      showPath(argument, path),
      expected,
      isList ? `a list of ${entry.length}` : asArray,
    );
  };
  const addScalar = (value: WeakScalar): void => {
    if (!scalars) {
      scalars = [];
      runs.push(scalars);
    }
    scalars.push(value);
  };
  const visit = (entry: unknown): void => {
    const depth = path.length;
    if (Array.isArray(entry)) {
      if (entry.length !== shape[depth]) refuse(entry, undefined);
      const isInnermost = depth === shape.length - 1;
      for (let at = 0; at < entry.length; at++) {
        const inner: unknown = entry[at];
        if (isInnermost && isWeakScalar(inner)) addScalar(inner);
        else {
          path.push(at);
          visit(inner);
          path.pop();
        }
      }
      return;
    }
    const own = shapeOfLeaf(entry, dtype);
    if (!own || !sameShape(own, shape.slice(depth))) refuse(entry, own);
    if (isWeakScalar(entry)) addScalar(entry);
    else {
      runs.push(entry as Run);
      scalars = undefined;
    }
  };
  visit(data);
  return { shape, runs };
}

/** The type that plain values make. Whole numbers beside a bigint count as integers. */
export function typeOfScalars(values: readonly WeakScalar[], float: DefaultFloat): ArrayDType {
  let [hasNumber, hasFraction, hasBigint, needsU64] = [false, false, false, false];
  for (const value of values) {
    if (typeof value === 'object') return promote(float, 'c64');
    if (typeof value === 'number') {
      hasNumber = true;
      hasFraction ||= !Number.isSafeInteger(value);
    } else if (typeof value === 'bigint') {
      hasBigint = true;
      needsU64 ||= value >= 2n ** 63n;
    }
  }
  if (hasBigint && !hasFraction) return needsU64 ? 'u64' : 'i64';
  return hasNumber ? float : 'bool';
}

/** The least type that holds all of `runs`. */
export function typeOfRuns(runs: readonly Run[], float: DefaultFloat): ArrayDType {
  const types = new Set<ArrayDType>();
  for (const run of runs) {
    if (Array.isArray(run)) types.add(typeOfScalars(run, float));
    else types.add(run instanceof NDArray ? run.dtype : (dtypeOf(run) as ArrayDType));
  }
  return types.size === 0 ? float : promote(...types);
}

function asBools(values: ArrayLike<WeakScalar>): Uint8Array {
  const bools = new Uint8Array(values.length);
  for (let at = 0; at < bools.length; at++) {
    const value = values[at] as WeakScalar;
    const isTrue =
      typeof value === 'object' ? value.re !== 0 || value.im !== 0 : Number(value) !== 0;
    bools[at] = Number(isTrue);
  }
  return bools;
}

function asPairs(values: ArrayLike<WeakScalar>, part: DType): HostArray {
  const pairs = new hostArrayTypes[part as DefaultFloat](2 * values.length);
  for (let at = 0; at < values.length; at++) {
    const value = values[at] as WeakScalar;
    pairs[2 * at] = typeof value === 'object' ? value.re : Number(value);
    if (typeof value === 'object') pairs[2 * at + 1] = value.im;
  }
  return pairs;
}

/** The first of `values` that a real type cannot hold, or -1. */
export function findMisfit(values: ArrayLike<WeakScalar>, dtype: ArrayDType): number {
  return Array.prototype.findIndex.call(values, (value: WeakScalar) => {
    if (typeof value === 'boolean') return false;
    return typeof value === 'object' || (isInteger(dtype) && !fitsInteger(dtype, value));
  });
}

/** Where the element at a row-major `position` is in nested lists, as in `data[1][0]`. */
export function showPosition(shape: Shape, position: number): string {
  let rest = position;
  const path = shape.toReversed().map((size) => {
    const at = rest % size;
    rest = (rest - at) / size;
    return at;
  });
  return showPath('data', path.reverse());
}

/** Values as `dtype` lies in memory, which may be `data` itself. `from` is the type that it holds. */
export function encode(
  data: WeakScalar[] | TypedArray,
  dtype: ArrayDType,
  from?: DType,
): HostArray {
  const own = dtypeOf(data);
  const part = partType(dtype);
  const values = data as TypedArray;
  if (from !== undefined && from !== own) {
    const isRaw = from === dtype && from !== 'bool';
    // Converting none of the elements still checks that such an array can hold `from`.
    const decoded = convert(isRaw && own ? values.subarray(0, 0) : values, 'f64', { from });
    if (isRaw) return values as HostArray;
    return isComplex(dtype) ? asPairs(decoded, part) : encode(decoded, dtype, 'f64');
  }
  if (dtype === 'bool') return asBools(data);
  if (isComplex(dtype) && !holdsPairs(own, dtype)) return asPairs(data, part);
  if (own === part) return data as HostArray;
  if ((part === 'f32' || part === 'f64') && own && own !== 'i64' && own !== 'u64') {
    const floats = new hostArrayTypes[part](data.length);
    floats.set(data as ArrayLike<number>);
    return floats;
  }
  return convert(values, part, { from });
}

/** The elements of several arrays of one type, one after another. */
export function joinHostArrays(arrays: readonly HostArray[], dtype: DType): HostArray {
  if (arrays.length === 1) return arrays[0] as HostArray;
  const joined = new hostArrayTypes[dtype](arrays.reduce((sum, { length }) => sum + length, 0));
  const bytes = new Uint8Array(joined.buffer);
  let offset = 0;
  for (const { buffer, byteOffset, byteLength } of arrays) {
    bytes.set(new Uint8Array(buffer, byteOffset, byteLength), offset);
    offset += byteLength;
  }
  return joined;
}
