import { padShape, type Shape, sameShape } from '@warpline/core/library';
import { type Node, reshape } from '@warpline/fusion';
import type { Dataflow } from '../../graph/dataflow.ts';
import type { Value } from '../../graph/value.ts';
import { activation } from '../../ops/activation.ts';
import type { Activation } from '../../ops/activation-settings.ts';
import { add } from '../../ops/pointwise.ts';
import type { TensorDescriptor } from '../../tensor-descriptor.ts';
import { packed } from './form.ts';

/** What cuDNN may apply to a product itself. With other settings it ignores or misreads some. */
const FUSED_ACTIVATIONS: readonly Activation[] = ['relu', 'silu', 'gelu', 'geluTanh'];

/** What follows a product in the same kernel: a residual, a bias and an activation, in that order. */
export interface Epilogue {
  /** The product, and then the values that the epilogue computes. */
  readonly values: readonly Value[];
  /** Inputs of the graph. */
  readonly addends: { readonly residual?: Value; readonly bias?: Value };
  readonly activation?: Activation | undefined;
}

export const noEpilogue = (product: Value): Epilogue => ({ values: [product], addends: {} });

/** The epilogues that cuDNN may be given of a product with a bias along `biasAxis`, the longest first. */
export function findEpilogues(flow: Dataflow, product: Value, biasAxis: number): Epilogue[] {
  const { dtype, shape } = product;
  const biasShape = shape.map((size, axis) => (axis === biasAxis ? size : 1));
  const values = [product];
  const addends: { residual?: Value; bias?: Value } = {};
  const next = (): Value | undefined => {
    const last = values.at(-1) as Value;
    const [reader, ...others] = flow.readersOf(last);
    const isAlike = reader?.dtype === dtype && sameShape(reader.shape, shape);
    return isAlike && others.length === 0 && !flow.outputs.has(last) ? reader : undefined;
  };
  for (let sum = next(); sum?.meaning?.name === 'add'; sum = next()) {
    const addend = sum.meaning.operands.find((operand) => operand !== values.at(-1)) as Value;
    const own = padShape(addend.shape, shape.length);
    const role = !addends.bias && sameShape(own, biasShape) ? 'bias' : 'residual';
    const fits =
      role === 'bias'
        ? addend.dtype === dtype || addend.dtype === 'f32'
        : addend.dtype === dtype && !addends.residual && sameShape(own, shape);
    if (!fits || !('input' in addend.source)) break;
    addends[role] = addend;
    values.push(sum);
  }
  const last = next();
  const name = FUSED_ACTIVATIONS.find((each) => each === last?.meaning?.activation);
  // cuDNN computes the others with fast math, which only a 16-bit result hides.
  const isFused = last && name && (name === 'relu' || dtype !== 'f32');
  const activated = isFused ? [{ values: [...values, last], addends, activation: name }] : [];
  return [...activated, { values, addends }].filter(
    (each) =>
      each.values.length > 1 && (dtype === 'f32' || flow.mayBeRounded(each.values.at(-1) as Value)),
  );
}

/** The addends as inputs of a form's graph, laid out as the product is. */
export function describeAddends(
  { addends }: Epilogue,
  order: Shape,
): Record<string, TensorDescriptor<never>> {
  const entries = Object.entries(addends).map(([role, { dtype, shape }]) => [
    role,
    packed(dtype, padShape(shape, order.length), order),
  ]);
  return Object.fromEntries(entries);
}

export function addendNodes(
  { addends, values }: Epilogue,
  nodeOf: (value: Value) => Node,
): Record<string, Node> {
  const rank = (values[0] as Value).shape.length;
  const entries = Object.entries(addends).map(([role, value]) => [
    role,
    reshape(nodeOf(value), padShape(value.shape, rank)),
  ]);
  return Object.fromEntries(entries);
}

/** The epilogue inside a form's graph. cuDNN has precompiled kernels only with the residual first. */
export function applyEpilogue(
  epilogue: Epilogue,
  product: Value<never>,
  { residual, bias }: Readonly<Record<string, Value<never>>>,
): Value<never> {
  const sum = [residual, bias].reduce<Value<never>>(
    (y, each) => (each ? add(y, each) : y),
    product,
  );
  return epilogue.activation ? activation(epilogue.activation, sum) : sum;
}
