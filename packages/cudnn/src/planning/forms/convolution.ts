// cuDNN gets convolutions of packed, aligned tensors that share one layout, with even padding.
import { isPacked, rowMajorOrder, type Shape, sameShape } from '@warpline/core/library';
import { cast, type Node, stepsOf, view } from '@warpline/fusion';
import { type Convolution, isDepthwise } from '../../formulas/convolution.ts';
import type { Dataflow } from '../../graph/dataflow.ts';
import type { Scaling } from '../../graph/meaning.ts';
import type { Meaning, Value } from '../../graph/value.ts';
import * as ops from '../../ops/index.ts';
import { isUnscaled } from '../../ops/scaling.ts';
import { channelsLastOrder } from '../../shape.ts';
import type { TensorDescriptor, TensorDType } from '../../tensor-descriptor.ts';
import {
  addendNodes,
  applyEpilogue,
  describeAddends,
  type Epilogue,
  findEpilogues,
  noEpilogue,
} from './epilogue.ts';
import { type Form, packed, vectorLength } from './form.ts';
import { defineSliced, GRID_LIMIT } from './slices.ts';

/** cuDNN's kernels multiply strides and dilations by sizes in 32 bits. */
const LONGEST_STEP = 2 ** 12;

interface Variant {
  readonly operands: TensorDType;
  readonly result: TensorDType;
  readonly isChannelsLast: boolean;
  readonly epilogue?: Epilogue | undefined;
}

/** `x` in another shape, moved by `offsets` along its spatial axes, with zeros around it. */
function shifted(x: Node, shape: Shape, offsets: Shape): Node {
  if (sameShape(x.shape, shape)) return x;
  const maps = shape.map((_, axis) => ({
    steps: stepsOf(shape.length, { [axis]: 1 }),
    offset: offsets[axis - 2],
  }));
  return view(x, shape, maps);
}

function formOf(value: Value, geometry: Convolution, variant: Variant): Form | undefined {
  const { name, weights, output, groups, stride, dilation, before, after } = geometry;
  const [first, second] = (value.meaning as Meaning).operands as [Value, Value];
  const { epilogue = noEpilogue(value), isChannelsLast } = variant;
  // cuDNN pads both sides alike, and by less than the window. The rest is written out as zeros.
  const padding = before.map((size, axis) =>
    Math.min(
      size,
      after[axis] as number,
      (dilation[axis] as number) * ((weights[axis + 2] as number) - 1),
    ),
  );
  const beyond = (side: Shape): Shape => side.map((size, axis) => size - (padding[axis] as number));
  const [front, back] = [beyond(before), beyond(after)];
  const input = geometry.input.map(
    (size, axis) => size + (front[axis - 2] ?? 0) + (back[axis - 2] ?? 0),
  );
  const order = (isChannelsLast ? channelsLastOrder : rowMajorOrder)(input.length);
  const options = { stride, dilation, padding, groups };
  const [a, b] = {
    convolution: [input, weights],
    convolutionDataGradient: [output, weights],
    convolutionWeightGradient: [output, input],
  }[name].map((shape) => packed(variant.operands, shape, order)) as [
    TensorDescriptor<never>,
    TensorDescriptor<never>,
  ];
  const inputs = { ...describeAddends(epilogue, order), a, b };
  const batched = name === 'convolutionWeightGradient' ? [] : ['a', 'residual'];
  const sliced = defineSliced(inputs, batched, (v) => {
    const product =
      name === 'convolution'
        ? ops.convolution(v.a, v.b, options)
        : name === 'convolutionDataGradient'
          ? ops.convolutionDataGradient(v.a, v.b, {
              ...options,
              inputShape: input.with(0, v.a.shape[0] as number),
            })
          : ops.convolutionWeightGradient(v.a, v.b, { ...options, weightShape: weights });
    return ops.store(applyEpilogue(epilogue, product, v), { dtype: variant.result });
  });
  if (!sliced) return undefined;
  return {
    values: epilogue.values,
    ...sliced,
    isExactInTf32: variant.operands !== first.dtype,
    allowsCompiledEngines:
      isChannelsLast &&
      groups === 1 &&
      weights.slice(0, 2).every((size) => size % vectorLength(variant.operands) === 0),
    express(nodeOf, call) {
      const [p, q] = [first, second].map((operand) => cast(nodeOf(operand), operand.dtype)) as [
        Node,
        Node,
      ];
      const padded = (x: Node): Node =>
        shifted(
          x,
          input,
          front.map((size) => -size),
        );
      const result = call({
        ...addendNodes(epilogue, nodeOf),
        a: name === 'convolution' ? padded(p) : p,
        b: name === 'convolutionWeightGradient' ? padded(q) : q,
      });
      const cropped =
        name === 'convolutionDataGradient' ? shifted(result, geometry.input, front) : result;
      return first.dtype === 'i8' ? cast(cropped, 'f32') : cropped;
    },
  };
}

function isForCudnn({ name, stride, dilation, groups }: Convolution): boolean {
  const [longestStride, longestDilation] = [Math.max(...stride), Math.max(...dilation)];
  // cuDNN can crash, never return or fault the device on such a gradient.
  if (name === 'convolutionDataGradient' && longestStride > 1 && longestDilation > 1) return false;
  // With more groups than a grid has room for, engines launch a kernel for each.
  return Math.max(longestStride, longestDilation) <= LONGEST_STEP && groups <= GRID_LIMIT;
}

export function convolutionForms(flow: Dataflow, value: Value, geometry: Convolution): Form[] {
  if (!isForCudnn(geometry)) return [];
  const { operands, scaling } = value.meaning as Meaning;
  const { dtype, descriptor } = operands[
    geometry.name === 'convolutionWeightGradient' ? 1 : 0
  ] as Value;
  const rank = descriptor.shape.length;
  const isChannelsLast =
    descriptor.order.at(-1) === 1 || !isPacked(descriptor, rowMajorOrder(rank));
  const own: Variant = { operands: dtype, result: dtype, isChannelsLast };
  const inFull = (type: TensorDType): Variant => ({ operands: type, result: type, isChannelsLast });
  const intoF32: Variant = { operands: dtype, result: 'f32', isChannelsLast: true };
  const isPlain = isUnscaled(scaling as Scaling);
  const epilogues = isPlain && geometry.name === 'convolution' ? findEpilogues(flow, value, 1) : [];
  const fused = epilogues.map((epilogue) => ({ ...own, epilogue }));
  const narrow = isPlain && flow.mayBeRounded(value) ? own : intoF32;
  // cuDNN's fast depthwise kernels that are right do nothing more, and give no weight gradient.
  if (isDepthwise(geometry)) {
    const isWhole = dtype === 'f32' || dtype === 'f64' || (dtype !== 'i8' && narrow === own);
    const hasAddends = epilogues.some(({ addends }) => addends.bias ?? addends.residual);
    if (!isWhole || hasAddends || geometry.name === 'convolutionWeightGradient') return [];
    return [formOf(value, geometry, own) ?? []].flat();
  }
  const variants =
    dtype === 'i8'
      ? [intoF32, inFull('f64')]
      : dtype === 'f64'
        ? [own]
        : dtype === 'f32'
          ? [...fused, own]
          : [...fused, narrow, inFull('f32')];
  return variants.flatMap((variant) => formOf(value, geometry, variant) ?? []);
}
