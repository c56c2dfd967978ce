// Sums, products and quotients. Integers wrap.
import { checkOptions } from '@warpline/core/library';
import * as fusion from '@warpline/fusion';
import { type ArrayDType, isInteger } from '../../dtypes.ts';
import * as complexMath from '../../elementwise/complex-arithmetic.ts';
import { binary, computedType, unary } from '../../elementwise/define.ts';
import type {
  BinaryFunction,
  BinaryNumericFunction,
  NumericFunction,
  PartFunction,
  UnaryFunction,
} from '../../elementwise/signatures.ts';
import * as t from '../../elementwise/terms.ts';
import {
  NO_BOOL,
  NUMERIC,
  QUOTIENT,
  type Quotient,
  type TypeOf,
  UNCHANGED,
} from '../../elementwise/type-rules.ts';
import type { NDArray } from '../../ndarray.ts';
import {
  commonType,
  isWeakScalar,
  type Operand,
  operandAs,
  type Promoted,
} from '../../operands.ts';
import { isPlainObject } from '../../trees.ts';

/** `x1 + x2`. For bools it is their or. */
export const add: BinaryFunction = binary('add', {
  types: UNCHANGED,
  real: 'add',
  bool: 'or',
  complex: complexMath.add,
});

/** `x1 - x2`. */
export const subtract: BinaryFunction = binary('subtract', {
  types: NO_BOOL,
  real: 'subtract',
  complex: complexMath.subtract,
});

/** `x1 × x2`. For bools it is their and. */
export const multiply: BinaryFunction = binary('multiply', {
  types: UNCHANGED,
  real: 'multiply',
  bool: 'and',
  complex: complexMath.multiply,
});

/** `x1 / x2`. Integers give f64. */
export const divide: <A extends Operand, B extends Operand>(
  x1: A,
  x2: B,
) => NDArray<Quotient<Promoted<A, B>>> = binary('divide', {
  types: QUOTIENT,
  real: 'divide',
  complex: complexMath.divide,
});

/** `x1 / x2` rounded down, as Python's `//`. An integer divided by 0 gives 0. */
export const floorDivide: BinaryNumericFunction = binary('floorDivide', {
  types: NUMERIC,
  real: 'floorDivide',
});

/** What `floorDivide` leaves. It has the sign of `x2`, unlike JavaScript's `%`. */
export const remainder: BinaryNumericFunction = binary('remainder', {
  types: NUMERIC,
  real: 'modulo',
});

/** `-x`. */
export const negative: UnaryFunction = unary('negative', {
  types: NO_BOOL,
  real: 'negate',
  complex: complexMath.negative,
});

/** `+x`. */
export const positive: UnaryFunction = unary('positive', {
  types: NO_BOOL,
  real: (x) => x,
  complex: (z) => z,
});

/** The absolute value. The least value of a signed integer type is its own. */
export const abs: PartFunction = unary('abs', {
  types: UNCHANGED,
  real: 'abs',
  bool: (x) => x,
  complex: (z) => [t.hypot(...z)],
  gives: 'part',
});

/** -1, 0 or 1, and NaN for NaN. A complex number gives `x / |x|`. */
export const sign: UnaryFunction = unary('sign', {
  types: NO_BOOL,
  real: 'sign',
  complex: complexMath.sign,
});

/** `x × x`. */
export const square: NumericFunction = unary('square', {
  types: NUMERIC,
  real: (x) => t.mul(x, x),
  complex: (z) => complexMath.multiply(z, z),
});

/** `1 / x`. As in NumPy an integer stays one, so all but 1 and -1 give 0. */
export const reciprocal: NumericFunction = unary('reciprocal', {
  types: NUMERIC,
  real: (x) => t.div(1, x),
  complex: complexMath.reciprocal,
});

/** The greater of two real values, or NaN if either is. */
export const maximum: BinaryFunction = binary('maximum', { types: UNCHANGED, real: 'max' });

/** The lesser of two real values, or NaN if either is. */
export const minimum: BinaryFunction = binary('minimum', { types: UNCHANGED, real: 'min' });

type Bound = Operand | null | undefined;
type Bounded<A extends Operand, B extends Bound> = B extends Operand ? NDArray<Promoted<A, B>> : A;

/** The options of `clip`. A bound that is left out does not limit. */
export interface ClipOptions<Min extends Bound = Bound, Max extends Bound = Bound> {
  /** The least value. */
  readonly min?: Min;
  /** The greatest value. Where it is below `min`, it wins. */
  readonly max?: Max;
}

/** An integer beyond the given end of an integer type limits nothing, so that end stands for it. */
function withinType(bound: unknown, dtype: ArrayDType, end: 0 | 1): unknown {
  if (!isInteger(dtype) || !(typeof bound === 'bigint' || Number.isInteger(bound))) return bound;
  const [value, limit] = [bound as number, fusion.rangeOf(dtype)[end]];
  return (end === 0 ? value < limit : value > limit) ? limit : value;
}

/** `x` limited to the range from `min` to `max`. NaN in any of the three gives NaN. */
export function clip<
  A extends Operand,
  Min extends Bound = undefined,
  Max extends Bound = undefined,
>(x: A, options?: ClipOptions<Min, Max>): NDArray<TypeOf<Bounded<Bounded<A, Min>, Max>>>;
export function clip<A extends Operand, Min extends Bound, Max extends Bound = undefined>(
  x: A,
  min: Min,
  max?: Max,
): NDArray<TypeOf<Bounded<Bounded<A, Min>, Max>>>;
export function clip(x: Operand, second?: unknown, third?: unknown): NDArray {
  const hasOptions = isPlainObject(second) && !isWeakScalar(second) && third === undefined;
  if (hasOptions) checkOptions(second, 'options', ['min', 'max']);
  const given = hasOptions ? (second as ClipOptions) : { min: second, max: third };
  const own = commonType('clip', [x]);
  const bounds = [withinType(given.min, own, 0), withinType(given.max, own, 1)];
  const common = commonType('clip', [
    x,
    ...bounds.filter((each) => each !== undefined && each !== null),
  ]);
  const dtype = computedType('clip', { types: UNCHANGED }, common);
  const [min, max] = bounds as Bound[];
  let result: NDArray = operandAs(x, dtype);
  if (min !== undefined && min !== null) result = maximum(result, operandAs(min, dtype));
  if (max !== undefined && max !== null) result = minimum(result, operandAs(max, dtype));
  return result;
}
