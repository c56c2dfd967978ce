// Reductions that leave out the elements that are NaN.
import {
  type ArrayDType,
  type DefaultFloat,
  type IndexType,
  isComplex,
  isFloat,
  type PartType,
} from '../dtypes.ts';
import type { NDArray } from '../ndarray.ts';
import { checkArray, type Defaults } from '../operands.ts';
import { apply, checked, reduce, reshape, scalar, select } from '../primitives.ts';
import { type ArgOptions, checkSearch, firstTrue } from './extremes.ts';
import { isNumber, meanOf, spreadOf, type VarianceOptions } from './moments.ts';
import { type MeanType, type ReduceOptions, type TotalType, widened } from './reducing.ts';
import { any, max, min, prod, sum, type TotalOptions } from './statistics.ts';

const NEUTRAL = { min: Infinity, max: -Infinity };

function replaceNaN<T extends ArrayDType>(x: NDArray<T>, value: number): NDArray<T> {
  const { dtype } = checkArray(x, 'x');
  return isFloat(dtype) || isComplex(dtype) ? select(isNumber(x), x, scalar(x.dtype, value)) : x;
}

/** As `sum`, with each NaN taken as 0. */
export function nansum<T extends ArrayDType, D extends ArrayDType = TotalType<T>>(
  x: NDArray<T>,
  options: TotalOptions<D> = {},
): NDArray<NoInfer<D>> {
  return sum(replaceNaN(x, 0), options);
}

/** As `prod`, with each NaN taken as 1. */
export function nanprod<T extends ArrayDType, D extends ArrayDType = TotalType<T>>(
  x: NDArray<T>,
  options: TotalOptions<D> = {},
): NDArray<NoInfer<D>> {
  return prod(replaceNaN(x, 1), options);
}

/** The `mean` of the elements that are not NaN. */
export function nanmean<T extends ArrayDType, F extends DefaultFloat = DefaultFloat>(
  this: Defaults<F>,
  x: NDArray<T>,
  options: ReduceOptions = {},
): NDArray<MeanType<T, F>> {
  return meanOf(x, options, true) as NDArray<MeanType<T, F>>;
}

/** The `var` of the elements that are not NaN. */
export function nanvar<T extends ArrayDType, F extends DefaultFloat = DefaultFloat>(
  this: Defaults<F>,
  x: NDArray<T>,
  options: VarianceOptions = {},
): NDArray<PartType<MeanType<T, F>>> {
  return spreadOf('variance', x, options, true) as NDArray<PartType<MeanType<T, F>>>;
}

/** The `std` of the elements that are not NaN. */
export function nanstd<T extends ArrayDType, F extends DefaultFloat = DefaultFloat>(
  this: Defaults<F>,
  x: NDArray<T>,
  options: VarianceOptions = {},
): NDArray<PartType<MeanType<T, F>>> {
  return spreadOf('deviation', x, options, true) as NDArray<PartType<MeanType<T, F>>>;
}

function extreme<T extends ArrayDType>(
  name: 'min' | 'max',
  x: NDArray<T>,
  options: ReduceOptions,
): NDArray<T> {
  const found = { min, max }[name](replaceNaN(x, NEUTRAL[name]), options);
  if (!isFloat(x.dtype)) return found;
  return select(any(isNumber(x), options), found, scalar(x.dtype, Number.NaN));
}

/** The least element that is not NaN, or NaN if all are. */
export function nanmin<T extends ArrayDType>(
  x: NDArray<T>,
  options: ReduceOptions = {},
): NDArray<T> {
  return extreme('min', x, options);
}

/** The greatest element that is not NaN, or NaN if all are. */
export function nanmax<T extends ArrayDType>(
  x: NDArray<T>,
  options: ReduceOptions = {},
): NDArray<T> {
  return extreme('max', x, options);
}

function positionOf(name: 'min' | 'max', x: NDArray, options: ArgOptions): NDArray<IndexType> {
  const search = checkSearch(`nanarg${name}`, x, options);
  const values = widened(x);
  const best = reduce(name, replaceNaN(values, NEUTRAL[name]), search.axes);
  const found = reshape(firstTrue(apply('equal', values, best), search), search.shape);
  if (!isFloat(x.dtype)) return found;
  return checked(found, apply('equal', found, search.count), [
    `x of nanarg${name}`,
    'an array with a number in each slice that is searched',
    'a slice in which all elements are NaN',
  ]);
}

/** The position of the first least element that is not NaN. If all are NaN, awaiting it rejects. */
export function nanargmin(x: NDArray, options: ArgOptions = {}): NDArray<IndexType> {
  return positionOf('min', x, options);
}

/** The position of the first greatest element that is not NaN. If all are NaN, awaiting it rejects. */
export function nanargmax(x: NDArray, options: ArgOptions = {}): NDArray<IndexType> {
  return positionOf('max', x, options);
}
