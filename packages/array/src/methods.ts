// The functions that are methods of an array too, with the array as their first argument.
import { ArgumentError } from '@warpline/core';
import { type ArrayFunction, callFunction } from './calling.ts';
import type { ArrayDType, DefaultFloat, IndexType, PartType, Promote } from './dtypes.ts';
import type { Floating, Numeric, Quotient } from './elementwise/type-rules.ts';
import { checkArgumentCount, parameterCount, refuseExtraIn } from './extra-arguments.ts';
import type { CumulativeOptions } from './functions/cumulative.ts';
import * as functions from './functions/index.ts';
import type { MeanType, TotalType } from './functions/reducing.ts';
import type { TotalOptions } from './functions/statistics.ts';
import type { Index } from './indexing/selection.ts';
import { NDArray } from './ndarray.ts';
import type { Operand, Promoted } from './operands.ts';
import { SparseArray } from './sparse/sparse-array.ts';

type Functions = typeof functions;

/** The methods, in groups that give the same element type. */
const GROUPS = {
  same: [
    'negative',
    'round',
    'bitwiseInvert',
    'min',
    'max',
    'sort',
    'reshape',
    'ravel',
    'squeeze',
    'expandDims',
    'permuteDims',
    'transpose',
    'broadcastTo',
    'take',
  ],
  numeric: ['square', 'conj'],
  floating: ['sqrt', 'exp', 'log'],
  part: ['abs', 'real', 'imag'],
  bool: [
    'equal',
    'notEqual',
    'less',
    'lessEqual',
    'greater',
    'greaterEqual',
    'logicalAnd',
    'logicalOr',
    'logicalXor',
    'logicalNot',
    'all',
    'any',
  ],
  index: ['argmin', 'argmax', 'argsort'],
  spread: ['std', 'var'],
  promoted: [
    'add',
    'subtract',
    'multiply',
    'maximum',
    'minimum',
    'bitwiseAnd',
    'bitwiseOr',
    'bitwiseXor',
  ],
  promotedNumeric: ['floorDivide', 'remainder', 'pow', 'bitwiseLeftShift', 'bitwiseRightShift'],
  total: ['sum', 'prod'],
  runningTotal: ['cumulativeSum', 'cumulativeProd'],
  other: ['divide', 'mean', 'clip', 'matmul', 'astype', 'slice'],
} as const satisfies Record<string, readonly (keyof Functions)[]>;

type Group<Name extends keyof typeof GROUPS> = (typeof GROUPS)[Name][number];
type LaterArguments<Name extends keyof Functions> = Functions[Name] extends (
  x: never,
  ...rest: infer Rest
) => unknown
  ? Rest
  : never;
type Giving<Names extends keyof Functions, R extends ArrayDType> = {
  [Name in Names]: (...args: LaterArguments<Name>) => NDArray<R>;
};

/** The functions of `np` that are methods of an array too, whose element type is `E`. */
export interface ArrayMethods<E extends ArrayDType>
  extends Giving<Group<'same'>, E>,
    Giving<Group<'numeric'>, Numeric<E>>,
    Giving<Group<'floating'>, Floating<E>>,
    Giving<Group<'part'>, PartType<E>>,
    Giving<Group<'bool'>, 'bool'>,
    Giving<Group<'index'>, IndexType>,
    Giving<'mean', MeanType<E, DefaultFloat>>,
    Giving<Group<'spread'>, PartType<MeanType<E, DefaultFloat>>>,
    Record<Group<'promoted'>, <B extends Operand>(other: B) => NDArray<Promoted<NDArray<E>, B>>>,
    Record<
      Group<'promotedNumeric'>,
      <B extends Operand>(other: B) => NDArray<Numeric<Promoted<NDArray<E>, B>>>
    >,
    Record<
      Group<'total'>,
      <D extends ArrayDType = TotalType<E>>(options?: TotalOptions<D>) => NDArray<NoInfer<D>>
    >,
    Record<
      Group<'runningTotal'>,
      <D extends ArrayDType = TotalType<E>>(options?: CumulativeOptions<D>) => NDArray<NoInfer<D>>
    > {
  /** Its slices along the first axis, which are lazy arrays. For numbers, use `read` or `toArray`. */
  [Symbol.iterator](): IterableIterator<NDArray<E>>;
  /** It with its axes reversed. */
  readonly T: NDArray<E>;
  /** It with its last two axes swapped. */
  readonly mT: NDArray<E>;
  /** The elements that NumPy's `x[...indices]` selects, as `np.slice` gives them. */
  slice(...indices: readonly Index[]): NDArray<E>;
  /** A copy in which the elements at `indices` are changed, as `np.withValues` makes it. */
  with(...args: LaterArguments<'withValues'>): NDArray<E>;
  /** As `np.divide`. */
  divide<B extends Operand>(other: B): NDArray<Quotient<Promoted<NDArray<E>, B>>>;
  /** As `np.clip`. */
  clip<B extends Operand = NDArray<E>>(
    min?: B | null | { readonly min?: B | null; readonly max?: B | null },
    max?: B | null,
  ): NDArray<Promoted<NDArray<E>, B>>;
  /** As `np.matmul`. */
  matmul<U extends ArrayDType>(other: NDArray<U>): NDArray<Promote<E, U>>;
  /** As `np.astype`. */
  astype<U extends ArrayDType>(dtype: U, options?: LaterArguments<'astype'>[1]): NDArray<U>;
}

declare module './ndarray.ts' {
  interface Methods<T extends ArrayDType> extends ArrayMethods<T> {}
}

function* slicesOf(this: NDArray): IterableIterator<NDArray> {
  const [length] = this.shape;
  if (length === undefined) {
    throw new ArgumentError('An array to iterate over', 'one with an axis', 'a 0-D one');
  }
  for (let at = 0; at < length; at++) yield this.slice(at);
}

export function installMethods(): void {
  if (Object.hasOwn(NDArray.prototype, 'with')) return;
  refuseExtraIn(NDArray.prototype, ['read', 'toArray', 'item', 'memory']);
  refuseExtraIn(SparseArray.prototype, [
    'toCsr',
    'toCsc',
    'toCoo',
    'toDense',
    'diagonal',
    'astype',
    'conj',
    'multiply',
    'add',
    'subtract',
    'eliminateZeros',
    'matmul',
  ]);
  const asMethod = (name: string, work: ArrayFunction) => {
    const most = parameterCount(work) - 1;
    return function (this: NDArray, ...args: unknown[]): unknown {
      checkArgumentCount(name, args, most);
      // A spread is slow enough to show in the time of a small expression.
      const all = args.length === 1 ? [this, args[0]] : [this, ...args];
      return callFunction(this.engine, work, all, true);
    };
  };
  const define = (name: string | symbol, descriptor: PropertyDescriptor): unknown =>
    Object.defineProperty(NDArray.prototype, name, descriptor);
  const names: readonly string[] = Object.values(GROUPS).flat();
  for (const [name, work] of Object.entries(functions)) {
    if (names.includes(name)) define(name, { value: asMethod(name, work as ArrayFunction) });
  }
  define('with', { value: asMethod('with', functions.withValues) });
  define(Symbol.iterator, { value: slicesOf });
  define('T', { get: asMethod('T', functions.transpose) });
  define('mT', { get: asMethod('mT', functions.matrixTranspose) });
}
