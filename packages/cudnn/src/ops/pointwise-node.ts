import { broadcastShapes, rowMajorOrder, sameShape } from '@warpline/core/library';
import { cudnnPointwiseMode_t } from '@warpline/core/raw';
import * as fusion from '@warpline/fusion';
import { widened } from '../formulas/types.ts';
import {
  checkValue,
  computeType,
  constant,
  emit,
  type FloatDType,
  type Meaning,
  meaning,
  type Value,
} from '../graph/value.ts';
import { type Attributes, dataType } from '../native/attributes.ts';
import { TensorDescriptor, type TensorDType } from '../tensor-descriptor.ts';

export type PointwiseMode = keyof typeof cudnnPointwiseMode_t extends infer Name
  ? Name extends `CUDNN_POINTWISE_${infer Mode}`
    ? Mode
    : never
  : never;

/** A value, or a number that stands for a tensor full of it. */
export type Operand = Value<FloatDType> | number;

/** A number becomes a constant of the type in which `beside` is computed. */
export function toValue(
  operand: Value | number,
  beside: Value,
  argument: string,
  dtypes: readonly TensorDType[],
): Value {
  if (typeof operand === 'number') return constant(computeType(beside.dtype), operand, argument);
  checkValue(operand, argument, dtypes);
  return operand;
}

/** The narrowest type for arithmetic on all of `operands`. */
function commonComputeType(operands: readonly Value[]): TensorDType {
  const types = operands.map(({ dtype }) => computeType(dtype));
  return (['f64', 'f32', 'i64'] as const).find((type) => types.includes(type)) ?? 'i32';
}

/**
 * Has `result` computed from `operands`, element by element. `formula` gets floats in the widest
 * type in which any of them is computed.
 */
export function byFormula<T extends TensorDType>(
  result: Value<T>,
  name: string,
  operands: readonly Value[],
  formula: (...operands: fusion.Node[]) => fusion.Node,
  traits: Partial<Meaning> = {},
): Value<T> {
  const generate = (...nodes: fusion.Node[]): fusion.Node => {
    const node = formula(...widened(nodes));
    return node.dtype === 'bool' ? node : fusion.cast(node, computeType(result.dtype));
  };
  return meaning(result, { name, operands, generate, isPointwise: true, ...traits });
}

/** Adds a pointwise operation on checked operands, with no meaning yet. A gradient takes `x`, then `dy`. */
export function pointwise<T extends TensorDType>(
  name: string,
  mode: PointwiseMode,
  dtype: T,
  operands: readonly Value[],
  settings: Attributes = {},
): Value<T> {
  const shape = broadcastShapes(
    `The shapes of ${name}`,
    operands.map((operand) => operand.shape),
  );
  const model = operands.find((operand) => sameShape(operand.shape, shape));
  const [x, second, third] = operands;
  const isGradient = mode.endsWith('_BWD');
  const allSettings: Attributes = {
    POINTWISE_MODE: ['POINTWISE_MODE', [cudnnPointwiseMode_t[`CUDNN_POINTWISE_${mode}`]]],
    POINTWISE_MATH_PREC: dataType(commonComputeType(operands)),
    ...settings,
  };
  return emit(
    {
      name,
      kind: 'OPERATION_POINTWISE',
      settings: ['OPERATION_POINTWISE_PW_DESCRIPTOR', 'POINTWISE', allSettings],
      inputs: {
        OPERATION_POINTWISE_XDESC: x,
        [isGradient ? 'OPERATION_POINTWISE_DYDESC' : 'OPERATION_POINTWISE_BDESC']: second,
        OPERATION_POINTWISE_TDESC: third,
      },
    },
    isGradient ? 'OPERATION_POINTWISE_DXDESC' : 'OPERATION_POINTWISE_YDESC',
    new TensorDescriptor(dtype, shape, model?.descriptor.order ?? rowMajorOrder(shape.length)),
  );
}
