import { ArgumentError } from '@warpline/core';
import {
  checkOneOf,
  checkOptions,
  describe,
  product,
  rowMajorOrder,
  type Shape,
  sameShape,
} from '@warpline/core/library';
import { cudnnReduceTensorOp_t } from '@warpline/core/raw';
import { reductionFormulas } from '../formulas/statistics.ts';
import {
  checkValue,
  computeType,
  emit,
  FLOAT_DTYPES,
  type FloatDType,
  like,
  meaning,
  type Value,
} from '../graph/value.ts';
import { type Attributes, dataType } from '../native/attributes.ts';
import { checkAxis } from '../shape.ts';
import { abs, cast, multiply } from './pointwise.ts';
import { transform } from './storage.ts';

const operators = {
  sum: cudnnReduceTensorOp_t.CUDNN_REDUCE_TENSOR_ADD,
  mean: cudnnReduceTensorOp_t.CUDNN_REDUCE_TENSOR_AVG,
  product: cudnnReduceTensorOp_t.CUDNN_REDUCE_TENSOR_MUL,
  min: cudnnReduceTensorOp_t.CUDNN_REDUCE_TENSOR_MIN,
  max: cudnnReduceTensorOp_t.CUDNN_REDUCE_TENSOR_MAX,
  absMax: cudnnReduceTensorOp_t.CUDNN_REDUCE_TENSOR_AMAX,
  norm1: cudnnReduceTensorOp_t.CUDNN_REDUCE_TENSOR_NORM1,
  norm2: cudnnReduceTensorOp_t.CUDNN_REDUCE_TENSOR_NORM2,
};

/** What a reduction computes. */
export type Reduction = keyof typeof operators;

/** What a reduction runs over. */
export interface ReductionOptions {
  /** By default all. A negative axis counts from the back. */
  readonly axes?: readonly number[] | undefined;
}

/** The type of a result that is accumulated: f64 for f64, otherwise f32. */
export type Accumulated<T extends FloatDType> = T extends 'f64' ? 'f64' : 'f32';

function reductionNode<T extends FloatDType>(
  reduction: Reduction,
  x: Value<T>,
  shape: Shape,
): Value<Accumulated<T>> {
  const dtype = computeType(x.dtype) as Accumulated<T>;
  const settings: Attributes = {
    REDUCTION_OPERATOR: ['REDUCTION_OPERATOR_TYPE', [operators[reduction]]],
    REDUCTION_COMP_TYPE: dataType(dtype),
  };
  return emit(
    {
      name: 'reduce',
      kind: 'OPERATION_REDUCTION',
      settings: ['OPERATION_REDUCTION_DESC', 'REDUCTION', settings],
      inputs: { OPERATION_REDUCTION_XDESC: x },
    },
    'OPERATION_REDUCTION_YDESC',
    like(x, dtype, shape),
  );
}

/** Along axes of size 1, where nothing is combined. */
function reduceSingles<T extends FloatDType>(
  reduction: Reduction,
  x: Value<T>,
): Value<Accumulated<T>> {
  const each = ['absMax', 'norm1', 'norm2'].includes(reduction) ? abs(x) : transform(x);
  const dtype = computeType(x.dtype) as Accumulated<T>;
  return (dtype as string) === x.dtype
    ? (each as Value as Value<Accumulated<T>>)
    : cast(each, dtype);
}

/** Reduces `x` along some axes, which stay with size 1. */
export function reduce<T extends FloatDType>(
  reduction: Reduction,
  x: Value<T>,
  options: ReductionOptions = {},
): Value<Accumulated<T>> {
  checkOneOf(reduction, 'The reduction', Object.keys(operators));
  checkValue(x, `x of ${reduction}`, FLOAT_DTYPES);
  checkOptions(options, 'options', ['axes']);
  const rank = x.shape.length;
  const { axes = rowMajorOrder(rank) } = options;
  if (!Array.isArray(axes) || axes.length === 0) {
    throw new ArgumentError('axes', 'an array of one or more axes', describe(axes));
  }
  const reduced = [...new Set(Array.from(axes, (axis) => checkAxis(axis, 'Each of axes', rank)))];
  const shape = x.shape.map((size, axis) => (reduced.includes(axis) ? 1 : size));
  if (sameShape(shape, x.shape)) return reduceSingles(reduction, x);
  // The graph API has only a sum for these two.
  const result =
    reduction === 'mean'
      ? reductionNode('sum', multiply(x, product(shape) / product(x.shape)), shape)
      : reduction === 'norm1'
        ? reductionNode('sum', abs(x), shape)
        : reductionNode(reduction, x, shape);
  const call = { name: 'reduce', operator: operators[reduction], alpha: 1, beta: 0 } as const;
  result.routine = { call, operands: [x], priority: reduction === 'norm2' ? 'only' : 'last' };
  return meaning(result, {
    name: reduction,
    operands: [x],
    generate: (node) => reductionFormulas[reduction](node, reduced),
  });
}
