import { ArgumentError } from '@warpline/core';
import { checkOneOf, checkOptions, type Shape, showShape } from '@warpline/core/library';
import {
  cudnnNanPropagation_t,
  cudnnPaddingMode_t,
  cudnnPoolingMode_t,
  cudnnResampleMode_t,
} from '@warpline/core/raw';
import * as formulas from '../formulas/pooling.ts';
import {
  checkRank,
  checkShaped,
  checkValue,
  computeType,
  emit,
  FLOAT_DTYPES,
  type FloatDType,
  like,
  meaning,
  type Operation,
  type RoutineCall,
  type Value,
} from '../graph/value.ts';
import { type Attributes, dataType, int64 } from '../native/attributes.ts';
import { checkSliding, type PerAxis, perAxis, positions, widen } from './window.ts';

/** Each mode's code in the graph API, and outside it. */
const modes = {
  max: [
    cudnnResampleMode_t.CUDNN_RESAMPLE_MAXPOOL,
    cudnnPoolingMode_t.CUDNN_POOLING_MAX_DETERMINISTIC,
  ],
  average: [
    cudnnResampleMode_t.CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING,
    cudnnPoolingMode_t.CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
  ],
  averageWithoutPadding: [
    cudnnResampleMode_t.CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING,
    cudnnPoolingMode_t.CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
  ],
} as const;

/** What is taken of each window, and where the windows lie. */
export interface PoolingOptions {
  /** `average` counts padding as zeros; `averageWithoutPadding` leaves it out. */
  readonly mode: keyof typeof modes;
  /** Its size: one for all spatial axes, or one for each. */
  readonly window: PerAxis;
  /** By default the window's size. */
  readonly stride?: PerAxis | undefined;
  /** By default none. It must be smaller than the window. */
  readonly padding?: PerAxis | undefined;
}

function describePooling(
  name: 'pool' | 'poolGradient',
  pass: 'FWD' | 'BWD',
  x: Value,
  options: PoolingOptions,
): {
  operation: Omit<Operation, 'inputs'>;
  output: Shape;
  call: RoutineCall;
  pooling: formulas.Pooling;
} {
  checkValue(x, `x of ${name}`, FLOAT_DTYPES);
  checkRank(x, `x of ${name}`, 3, 5);
  checkOptions(options, 'options', ['mode', 'window', 'stride', 'padding']);
  const mode = checkOneOf(options.mode, 'mode', Object.keys(modes) as PoolingOptions['mode'][]);
  const space = x.shape.slice(2);
  const window = perAxis(options.window, 'window', space.length);
  const padding = perAxis(options.padding ?? 0, 'padding', space.length, 0);
  const sliding = checkSliding(space.length, options.stride ?? window, padding);
  if (padding.some((size, axis) => size >= (window[axis] as number))) {
    throw new ArgumentError(
      'padding',
      `smaller than the window ${showShape(window)}`,
      showShape(padding),
    );
  }
  const pooling = { ...sliding, mode, size: window, positions: positions(space, window, sliding) };
  const { CUDNN_NEG_INF_PAD, CUDNN_ZERO_PAD } = cudnnPaddingMode_t;
  const settings: Attributes = {
    RESAMPLE_MODE: ['RESAMPLE_MODE', [modes[mode][0]]],
    RESAMPLE_COMP_TYPE: dataType(computeType(x.dtype)),
    RESAMPLE_NAN_PROPAGATION: ['NAN_PROPOGATION', [cudnnNanPropagation_t.CUDNN_PROPAGATE_NAN]],
    RESAMPLE_PADDING_MODE: ['PADDING_MODE', [mode === 'max' ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD]],
    RESAMPLE_SPATIAL_DIMS: int64(Math.max(space.length, 2)),
    RESAMPLE_WINDOW_DIMS: int64(...widen(window, 1)),
    RESAMPLE_STRIDES: int64(...widen(sliding.stride, 1)),
    RESAMPLE_PRE_PADDINGS: int64(...widen(sliding.before, 0)),
    RESAMPLE_POST_PADDINGS: int64(...widen(sliding.after, 0)),
  };
  return {
    output: [...x.shape.slice(0, 2), ...pooling.positions],
    pooling,
    call: {
      name,
      mode: modes[mode][1],
      window: widen(window, 1),
      padding: widen(sliding.before, 0),
      stride: widen(sliding.stride, 1),
      alpha: 1,
      beta: 0,
    },
    operation: {
      name,
      kind: `OPERATION_RESAMPLE_${pass}`,
      settings: [`OPERATION_RESAMPLE_${pass}_DESC`, 'RESAMPLE', settings],
      isWidened: space.length === 1,
    },
  };
}

/** The maximum or the average of each window of `x` [N, C, ...space], in 1 to 3 dimensions. */
export function pool<T extends FloatDType>(x: Value<T>, options: PoolingOptions): Value<T> {
  const { operation, output, call, pooling } = describePooling('pool', 'FWD', x, options);
  const inputs = { OPERATION_RESAMPLE_FWD_XDESC: x };
  const y = emit(
    { ...operation, inputs },
    'OPERATION_RESAMPLE_FWD_YDESC',
    like(x, x.dtype, output),
  );
  y.routine = { call, operands: [x], priority: x.dtype === 'bf16' ? 'only' : 'last' };
  return meaning(y, {
    name: 'pool',
    operands: [x],
    generate: (node) => formulas.pool(node, pooling),
    rounds: pooling.mode === 'max' ? 'as its readers' : undefined,
  });
}

/** The gradient of `x`, from the gradient `dy` of `y = pool(x, options)`. Among equal maxima the first takes it. */
export function poolGradient<T extends FloatDType>(
  dy: Value<T>,
  x: Value<NoInfer<T>>,
  y: Value<NoInfer<T>>,
  options: PoolingOptions,
): Value<T> {
  const { operation, output, call, pooling } = describePooling('poolGradient', 'BWD', x, options);
  checkShaped(dy, 'dy of poolGradient', [x.dtype], output);
  checkShaped(y, 'y of poolGradient', [x.dtype], output);
  const inputs = {
    OPERATION_RESAMPLE_BWD_DYDESC: dy,
    OPERATION_RESAMPLE_BWD_XDESC: x,
    OPERATION_RESAMPLE_BWD_YDESC: y,
  };
  const dx = emit({ ...operation, inputs }, 'OPERATION_RESAMPLE_BWD_DXDESC', like(x, x.dtype));
  dx.routine = {
    call,
    operands: [y, dy, x],
    priority: options.mode === 'max' || x.dtype === 'bf16' ? 'only' : 'last',
  };
  return meaning(dx, {
    name: 'poolGradient',
    operands: pooling.mode === 'max' ? [dy, x] : [dy],
    generate: (slope, input) => formulas.poolGradient(slope, x.shape, pooling, input),
  });
}
