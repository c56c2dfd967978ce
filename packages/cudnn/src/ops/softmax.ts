import { checkBoolean, checkOptions } from '@warpline/core/library';
import type { Node } from '@warpline/fusion';
import * as formulas from '../formulas/statistics.ts';
import {
  checkShaped,
  checkValue,
  FLOAT_DTYPES,
  type FloatDType,
  meaning,
  type Value,
} from '../graph/value.ts';
import { checkAxis } from '../shape.ts';
import { divide, exp, log, multiply, subtract } from './pointwise.ts';
import { reduce } from './reduction.ts';
import { checkScaling, priorityFor, SCALING_OPTIONS, type ScalingOptions } from './scaling.ts';

/** What a softmax runs over. */
export interface SoftmaxOptions extends ScalingOptions {
  /** By default the last. */
  readonly axis?: number | undefined;
  /** Whether the result is the logarithm of the softmax. */
  readonly log?: boolean | undefined;
}

function checkSoftmax(
  x: Value,
  options: SoftmaxOptions,
): { axis: number; log: boolean; alpha: number; beta: number } {
  checkOptions(options, 'options', ['axis', 'log', ...SCALING_OPTIONS]);
  return {
    axis: checkAxis(options.axis ?? -1, 'axis', x.shape.length),
    log: checkBoolean(options.log ?? false, 'log'),
    ...checkScaling(x.dtype, options),
  };
}

/** The steps of a softmax that cannot overflow. */
export function softmaxSteps<T extends FloatDType>(x: Value<T>, axis: number) {
  const peak = reduce('max', x, { axes: [axis] });
  const shifted = subtract(x, peak);
  const powers = exp(shifted);
  return { peak, shifted, powers, total: reduce('sum', powers, { axes: [axis] }) };
}

/** `exp(x)`, divided by its sum along one axis. */
export function softmax<T extends FloatDType>(x: Value<T>, options: SoftmaxOptions = {}): Value<T> {
  checkValue(x, 'x of softmax', FLOAT_DTYPES);
  const settings = checkSoftmax(x, options);
  const { shifted, powers, total } = softmaxSteps(x, settings.axis);
  const y = settings.log ? subtract(shifted, log(total)) : divide(powers, total);
  y.routine = {
    call: { name: 'softmax', ...settings },
    operands: [x],
    priority: priorityFor(settings),
  };
  const generate = (node: Node): Node => formulas.softmax(node, settings.axis, settings.log);
  return meaning(y, { name: 'softmax', operands: [x], generate, scaling: settings });
}

/** The gradient of `x`, from the gradient `dy` of `y = softmax(x, options)`. */
export function softmaxGradient<T extends FloatDType>(
  dy: Value<T>,
  y: Value<NoInfer<T>>,
  options: SoftmaxOptions = {},
): Value<T> {
  checkValue(y, 'y of softmaxGradient', FLOAT_DTYPES);
  checkShaped(dy, 'dy of softmaxGradient', [y.dtype], y.shape);
  const settings = checkSoftmax(y, options);
  const axes = [settings.axis];
  const dx = settings.log
    ? subtract(dy, multiply(exp(y), reduce('sum', dy, { axes })))
    : multiply(y, subtract(dy, reduce('sum', multiply(dy, y), { axes })));
  dx.routine = {
    call: { name: 'softmaxGradient', ...settings },
    operands: [y, dy],
    priority: priorityFor(settings),
  };
  const generate = (slope: Node, result: Node): Node =>
    formulas.softmaxGradient(slope, result, settings.axis, settings.log);
  return meaning(dx, { name: 'softmaxGradient', operands: [dy, y], generate, scaling: settings });
}
