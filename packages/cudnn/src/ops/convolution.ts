import { ArgumentError } from '@warpline/core';
import { checkInteger, checkOptions, type Shape, showShape } from '@warpline/core/library';
import { cudnnConvolutionMode_t } from '@warpline/core/raw';
import { type Convolution, convolutionFormula } from '../formulas/convolution.ts';
import {
  checkRank,
  checkShaped,
  checkValue,
  emit,
  FLOAT_DTYPES,
  type FloatDType,
  like,
  type Meaning,
  meaning,
  type Operation,
  type Product,
  productTypes,
  type Value,
} from '../graph/value.ts';
import { type Attributes, dataType, factor, int64 } from '../native/attributes.ts';
import { checkSizes } from '../shape.ts';
import { checkScaling, SCALING_OPTIONS, type ScalingOptions } from './scaling.ts';
import { checkSliding, type Padding, type PerAxis, positions, widen } from './window.ts';

/** How the weights slide over the input. */
export interface ConvolutionOptions extends ScalingOptions {
  /** By default 1. */
  readonly stride?: PerAxis | undefined;
  /** Zeros around the input. By default none. */
  readonly padding?: Padding | undefined;
  /** By default 1. */
  readonly dilation?: PerAxis | undefined;
  /** How many parts the channels are split into, each with filters of its own. By default 1. */
  readonly groups?: number | undefined;
}

export const CONVOLUTION_OPTIONS = ['stride', 'padding', 'dilation', 'groups', ...SCALING_OPTIONS];

const passes = {
  FORWARD: ['convolution', 'FORWARD'],
  BWD_DATA: ['convolutionDataGradient', 'BACKWARD_DATA'],
  BWD_FILTER: ['convolutionWeightGradient', 'BACKWARD_FILTER'],
} as const;

/** What the three passes share, and the shape of the forward result. */
function describePass(
  pass: keyof typeof passes,
  dtype: FloatDType | 'i8',
  input: Shape,
  weights: Shape,
  options: ConvolutionOptions,
): { operation: Omit<Operation, 'inputs'>; output: Shape; computes: Omit<Meaning, 'operands'> } {
  const [batch, channels, ...space] = input as [number, number, ...number[]];
  const [filters, filterChannels, ...window] = weights as [number, number, ...number[]];
  const groups = checkInteger(options.groups ?? 1, 'groups', 1);
  if (filterChannels * groups !== channels || filters % groups !== 0) {
    throw new ArgumentError(
      `The weights for ${channels} channels in ${groups} group${groups === 1 ? '' : 's'}`,
      `of shape [a multiple of ${groups}, ${channels / groups}, ...]`,
      showShape(weights),
    );
  }
  const sliding = checkSliding(space.length, options.stride, options.padding, options.dilation);
  const { alpha, beta } = checkScaling(dtype, options);
  const settings: Attributes = {
    CONVOLUTION_COMP_TYPE: dataType(productTypes(dtype).sum),
    CONVOLUTION_CONV_MODE: ['CONVOLUTION_MODE', [cudnnConvolutionMode_t.CUDNN_CROSS_CORRELATION]],
    CONVOLUTION_SPATIAL_DIMS: int64(Math.max(space.length, 2)),
    CONVOLUTION_FILTER_STRIDES: int64(...widen(sliding.stride, 1)),
    CONVOLUTION_DILATIONS: int64(...widen(sliding.dilation, 1)),
    CONVOLUTION_PRE_PADDINGS: int64(...widen(sliding.before, 0)),
    CONVOLUTION_POST_PADDINGS: int64(...widen(sliding.after, 0)),
  };
  const [name, kind] = passes[pass];
  const output = [batch, filters, ...positions(space, window, sliding)];
  const geometry: Convolution = { name, input, weights, output, groups, ...sliding };
  return {
    output,
    computes: {
      name,
      generate: convolutionFormula(dtype, geometry),
      scaling: { alpha, beta },
      rounds: 'operands',
      product: { kind: 'convolution', geometry },
    },
    operation: {
      name,
      kind: `OPERATION_CONVOLUTION_${kind}`,
      settings: [`OPERATION_CONVOLUTION_${pass}_CONV_DESC`, 'CONVOLUTION', settings],
      attributes: {
        [`OPERATION_CONVOLUTION_${pass}_ALPHA`]: factor(dtype, alpha),
        [`OPERATION_CONVOLUTION_${pass}_BETA`]: factor(dtype, beta),
      },
      isWidened: space.length === 1,
      accumulates: beta !== 0,
    },
  };
}

/**
 * Slides `weights` [K, C / groups, ...window] over `x` [N, C, ...space], in 1 to 3 dimensions. The
 * weights are not flipped. The result is [N, K, ...], laid out as `x` is.
 */
export function convolution<T extends FloatDType>(
  x: Value<T>,
  weights: Value<NoInfer<T>>,
  options?: ConvolutionOptions,
): Value<T>;
/** The same, where `i8` gives `f32`. */
export function convolution<T extends FloatDType | 'i8'>(
  x: Value<T>,
  weights: Value<NoInfer<T>>,
  options?: ConvolutionOptions,
): Value<Product<T>>;
export function convolution<T extends FloatDType | 'i8'>(
  x: Value<T>,
  weights: Value<NoInfer<T>>,
  options: ConvolutionOptions = {},
): Value<Product<T>> {
  checkValue(x, 'x of convolution', [...FLOAT_DTYPES, 'i8']);
  checkRank(x, 'x of convolution', 3, 5);
  checkValue(weights, 'weights of convolution', [x.dtype]);
  checkRank(weights, 'weights of convolution', x.shape.length, x.shape.length);
  checkOptions(options, 'options', CONVOLUTION_OPTIONS);
  const { operation, output, computes } = describePass(
    'FORWARD',
    x.dtype,
    x.shape,
    weights.shape,
    options,
  );
  const inputs = { OPERATION_CONVOLUTION_FORWARD_X: x, OPERATION_CONVOLUTION_FORWARD_W: weights };
  const result = emit(
    { ...operation, inputs },
    'OPERATION_CONVOLUTION_FORWARD_Y',
    like(x, productTypes(x.dtype).result, output),
  );
  return meaning(result, { ...computes, operands: [x, weights] });
}

/** The gradient of a convolution's input, from that of its result. It is a transposed convolution. */
export function convolutionDataGradient<T extends FloatDType>(
  dy: Value<T>,
  weights: Value<NoInfer<T>>,
  options: ConvolutionOptions & { readonly inputShape: readonly number[] },
): Value<T> {
  checkValue(weights, 'weights of convolutionDataGradient', FLOAT_DTYPES);
  checkRank(weights, 'weights of convolutionDataGradient', 3, 5);
  checkOptions(options, 'options', [...CONVOLUTION_OPTIONS, 'inputShape']);
  const { dtype, shape } = weights;
  const input = checkSizes(options.inputShape, 'inputShape', shape.length);
  const { operation, output, computes } = describePass('BWD_DATA', dtype, input, shape, options);
  checkShaped(dy, 'dy of convolutionDataGradient', [dtype], output);
  const inputs = {
    OPERATION_CONVOLUTION_BWD_DATA_DY: dy,
    OPERATION_CONVOLUTION_BWD_DATA_W: weights,
  };
  const result = emit(
    { ...operation, inputs },
    'OPERATION_CONVOLUTION_BWD_DATA_DX',
    like(dy, dtype, input),
  );
  return meaning(result, { ...computes, operands: [dy, weights] });
}

/** The gradient of a convolution's weights, from that of its result. It is laid out as `x` is. */
export function convolutionWeightGradient<T extends FloatDType>(
  dy: Value<T>,
  x: Value<NoInfer<T>>,
  options: ConvolutionOptions & { readonly weightShape: readonly number[] },
): Value<T> {
  checkValue(x, 'x of convolutionWeightGradient', FLOAT_DTYPES);
  checkRank(x, 'x of convolutionWeightGradient', 3, 5);
  checkOptions(options, 'options', [...CONVOLUTION_OPTIONS, 'weightShape']);
  const { dtype, shape } = x;
  const weights = checkSizes(options.weightShape, 'weightShape', shape.length);
  const { operation, output, computes } = describePass(
    'BWD_FILTER',
    dtype,
    shape,
    weights,
    options,
  );
  checkShaped(dy, 'dy of convolutionWeightGradient', [dtype], output);
  const inputs = { OPERATION_CONVOLUTION_BWD_FILTER_DY: dy, OPERATION_CONVOLUTION_BWD_FILTER_X: x };
  const result = emit(
    { ...operation, inputs },
    'OPERATION_CONVOLUTION_BWD_FILTER_DW',
    like(x, dtype, weights),
  );
  return meaning(result, { ...computes, operands: [dy, x] });
}
