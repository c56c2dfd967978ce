// The standard's reductions.
import { type ArrayDType, type DefaultFloat, isComplex, type PartType } from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import type { Defaults } from '../operands.ts';
import { cast, reduce, reshape } from '../primitives.ts';
import { complexProduct } from './complex-products.ts';
import { meanOf, spreadOf, type VarianceOptions } from './moments.ts';
import {
  asRows,
  checkNotEmpty,
  checkReal,
  checkReduction,
  type MeanType,
  type ReduceOptions,
  type TotalType,
  totalType,
} from './reducing.ts';

/** The options of a sum or a product. */
export interface TotalOptions<D extends ArrayDType = ArrayDType> extends ReduceOptions {
  /** The type that the elements are cast to first, and that the result has. */
  readonly dtype?: D | undefined;
}

function total(reduction: 'add' | 'multiply', x: NDArray, options: TotalOptions): NDArray {
  const { axes, shape } = checkReduction(x, options, ['dtype']);
  const dtype = totalType(x, options.dtype);
  const terms = cast(x, dtype);
  if (reduction === 'multiply' && isComplex(dtype)) {
    return reshape(complexProduct(asRows(terms, axes), x.ndim - axes.length), shape);
  }
  const logical = reduction === 'add' ? 'max' : 'min';
  return reshape(cast(reduce(dtype === 'bool' ? logical : reduction, terms, axes), dtype), shape);
}

/** The sum of the elements, which is 0 for none. Integers and bools are added in 64 bits. */
export function sum<T extends ArrayDType, D extends ArrayDType = TotalType<T>>(
  x: NDArray<T>,
  options: TotalOptions<D> = {},
): NDArray<NoInfer<D>> {
  return total('add', x, options) as NDArray<D>;
}

/** The product of the elements, which is 1 for none. Integers and bools are multiplied in 64 bits. */
export function prod<T extends ArrayDType, D extends ArrayDType = TotalType<T>>(
  x: NDArray<T>,
  options: TotalOptions<D> = {},
): NDArray<NoInfer<D>> {
  return total('multiply', x, options) as NDArray<D>;
}

/** The arithmetic mean, which is NaN for no elements. */
export function mean<T extends ArrayDType, F extends DefaultFloat = DefaultFloat>(
  this: Defaults<F>,
  x: NDArray<T>,
  options: ReduceOptions = {},
): NDArray<MeanType<T, F>> {
  return meanOf(x, options, false) as NDArray<MeanType<T, F>>;
}

/** The variance, which is real for complex elements too. It is NaN unless their count exceeds `correction`. */
function variance<T extends ArrayDType, F extends DefaultFloat = DefaultFloat>(
  this: Defaults<F>,
  x: NDArray<T>,
  options: VarianceOptions = {},
): NDArray<PartType<MeanType<T, F>>> {
  return spreadOf('variance', x, options, false) as NDArray<PartType<MeanType<T, F>>>;
}

export { variance as var };

/** The standard deviation: the square root of `var`. */
export function std<T extends ArrayDType, F extends DefaultFloat = DefaultFloat>(
  this: Defaults<F>,
  x: NDArray<T>,
  options: VarianceOptions = {},
): NDArray<PartType<MeanType<T, F>>> {
  return spreadOf('deviation', x, options, false) as NDArray<PartType<MeanType<T, F>>>;
}

function extreme<T extends ArrayDType>(
  name: 'min' | 'max',
  x: NDArray<T>,
  options: ReduceOptions,
): NDArray<T> {
  const reduction = checkReduction(checkReal(x, 'x'), options);
  checkNotEmpty(name, x, reduction);
  return reshape(cast(reduce(name, x, reduction.axes), x.dtype), reduction.shape);
}

/** The least element of a real array, or NaN if any is. No elements are an error. */
export function min<T extends ArrayDType>(x: NDArray<T>, options: ReduceOptions = {}): NDArray<T> {
  return extreme('min', x, options);
}

/** The greatest element of a real array, or NaN if any is. No elements are an error. */
export function max<T extends ArrayDType>(x: NDArray<T>, options: ReduceOptions = {}): NDArray<T> {
  return extreme('max', x, options);
}

function truth(reduction: 'min' | 'max', x: NDArray, options: ReduceOptions): NDArray<'bool'> {
  const { axes, shape } = checkReduction(x, options);
  return reshape(reduce(reduction, cast(x, 'bool'), axes), shape) as NDArray<'bool'>;
}

/** Whether no element is 0 or false. */
export function all(x: NDArray, options: ReduceOptions = {}): NDArray<'bool'> {
  return truth('min', x, options);
}

/** Whether some element is neither 0 nor false. */
export function any(x: NDArray, options: ReduceOptions = {}): NDArray<'bool'> {
  return truth('max', x, options);
}
