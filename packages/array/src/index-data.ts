// Integers and masks that say which elements to take, on the host wherever that has them.
import { ArgumentError, type HostArray, type TypedArray } from '@warpline/core';
import { describe, type Shape } from '@warpline/core/library';
import { type IndexType, indexType, isComplex, isFloat, isHalf } from './dtypes.ts';
import { asarray } from './functions/asarray.ts';
import { encode, isTypedArray, joinHostArrays, runsOf, typeOfRuns } from './host-data.ts';
import { NDArray } from './ndarray.ts';
import { checkArray } from './operands.ts';
import { fromHost, knownValues } from './primitives.ts';

/** An integer, an array or a TypedArray of integers, or lists of such. */
export type IntegerData = number | bigint | NDArray | TypedArray | readonly IntegerData[];

/** Integers or bools. At least one of `values` and `array` is set. */
export interface IndexData {
  readonly shape: Shape;
  readonly isMask: boolean;
  /** In row-major order. They may be the user's own, so they are good only during the call. */
  readonly values?: HostArray | undefined;
  readonly array?: NDArray | undefined;
}

function checkWhole(values: HostArray, argument: string): void {
  for (const value of values) {
    if (!Number.isInteger(value)) throw new ArgumentError(argument, 'whole numbers', `${value}`);
  }
}

function ofArray(array: NDArray, argument: string): IndexData {
  const { dtype, shape } = checkArray(array, argument);
  const known = knownValues(array);
  const values = known && isHalf(dtype) ? encode(known, 'f64', dtype) : known;
  const isWhole = values?.every((value) => Number.isInteger(value));
  if (isComplex(dtype) || (isFloat(dtype) && !isWhole)) {
    const cure = "make it with { dtype: 'i32' }, or convert it with astype('i32')";
    throw new ArgumentError(argument, `of an integer type: ${cure}`, `an array of ${dtype}`);
  }
  return { shape, isMask: dtype === 'bool', values, array };
}

/** Takes an array, a TypedArray, an integer or a boolean, or lists of such. */
export function checkIndexData(given: unknown, argument: string): IndexData {
  if (given instanceof NDArray) return ofArray(given, argument);
  const isScalar = ['number', 'bigint', 'boolean'].includes(typeof given);
  if (!isScalar && !Array.isArray(given) && !isTypedArray(given)) {
    throw new ArgumentError(argument, 'integers, in an array or a list', describe(given));
  }
  const { shape, runs } = runsOf(given, undefined, argument);
  const own = typeOfRuns(runs, 'f64');
  if (isComplex(own)) throw new ArgumentError(argument, 'whole numbers', 'complex ones');
  const hostRuns = runs.flatMap((run) => (run instanceof NDArray ? [] : [run]));
  if (hostRuns.length < runs.length) return ofArray(asarray(given as NDArray[]), argument);
  const dtype = isFloat(own) ? 'f64' : own;
  const values = joinHostArrays(
    hostRuns.map((run) => encode(run, dtype)),
    dtype,
  );
  if (dtype === 'f64') checkWhole(values, argument);
  return { shape, isMask: dtype === 'bool', values };
}

/** As `checkIndexData`, where bools make no sense. */
export function checkIntegers(given: unknown, argument: string): IndexData {
  const data = checkIndexData(given, argument);
  if (data.isMask) throw new ArgumentError(argument, 'integers', 'bools');
  return data;
}

/** Positions below `length`, or counts up to it, as an array of the type that such have. */
export function fromPositions(
  shape: Shape,
  positions: Float64Array,
  length: number,
): NDArray<IndexType> {
  if (indexType(length) === 'i32') return fromHost('i32', shape, new Int32Array(positions));
  return fromHost('i64', shape, BigInt64Array.from(positions, BigInt));
}
