import { ArgumentError } from '@warpline/core';
import { checkOneOf, checkOptions } from '@warpline/core/library';
import { activationFormulas } from '../formulas/activations.ts';
import {
  checkFinite,
  checkShaped,
  checkValue,
  FLOAT_DTYPES,
  type FloatDType,
  type Value,
} from '../graph/value.ts';
import type { AttributeName, Attributes } from '../native/attributes.ts';
import type { Activation, ActivationOptions } from './activation-settings.ts';
import {
  cos,
  divide,
  exp,
  greater,
  less,
  multiply,
  negate,
  pow,
  select,
  sin,
} from './pointwise.ts';
import { byFormula, pointwise } from './pointwise-node.ts';

const activations = {
  relu: [
    'RELU',
    { negativeSlope: 'POINTWISE_RELU_LOWER_CLIP_SLOPE', max: 'POINTWISE_RELU_UPPER_CLIP' },
  ],
  elu: ['ELU', { alpha: 'POINTWISE_ELU_ALPHA' }],
  softplus: ['SOFTPLUS', { beta: 'POINTWISE_SOFTPLUS_BETA' }],
  silu: ['SWISH', {}],
  gelu: ['GELU', {}],
  geluTanh: ['GELU_APPROX_TANH', {}],
  sigmoid: ['SIGMOID', {}],
  tanh: ['TANH', {}],
} as const;

export const ACTIVATIONS = Object.keys(activations) as Activation[];

function settingsOf(name: Activation, options: object = {}): Attributes {
  const attributes: Readonly<Record<string, AttributeName>> = activations[name][1];
  checkOptions(options, `the options of ${name}`, Object.keys(attributes));
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [key, value] of given) {
    if (checkFinite(value, key) <= 0 && (key === 'beta' || key === 'max')) {
      throw new ArgumentError(key, 'above 0', `${value}`);
    }
  }
  return Object.fromEntries(given.map(([key, value]) => [attributes[key], ['DOUBLE', [value]]]));
}

/** Applies an activation function by name. */
export function activation<T extends FloatDType, Name extends Activation>(
  name: Name,
  x: Value<T>,
  options?: ActivationOptions<Name>,
): Value<T> {
  const known = checkOneOf<Activation>(name, 'The activation', ACTIVATIONS);
  checkValue(x, `x of ${name}`, FLOAT_DTYPES);
  const settings = settingsOf(name, options);
  const y = pointwise(name, `${activations[known][0]}_FWD`, x.dtype, [x], settings);
  const isPlain = Object.keys(settings).length === 0;
  return byFormula(y, name, [x], activationFormulas[known]({ ...options }).value, {
    rounds: isPlain && name === 'relu' ? 'as its readers' : undefined,
    activation: isPlain ? known : undefined,
  });
}

type Activate<Name extends Activation> = <T extends FloatDType>(
  x: Value<T>,
  options?: ActivationOptions<Name>,
) => Value<T>;

function named<Name extends Activation>(name: Name): Activate<Name> {
  return (x, options) => activation(name, x, options);
}

/** `x` above 0, up to `max`; below it `negativeSlope * x`, by default 0. */
export const relu: Activate<'relu'> = named('relu');
/** `x` above 0; below it `alpha * (exp(x) - 1)`, with `alpha` 1 by default. */
export const elu: Activate<'elu'> = named('elu');
/** `log(1 + exp(beta * x)) / beta`, with `beta` 1 by default. */
export const softplus: Activate<'softplus'> = named('softplus');
/** `x * sigmoid(x)`, also called swish. */
export const silu: Activate<'silu'> = named('silu');
/** `x` times the normal distribution function of `x`. */
export const gelu: Activate<'gelu'> = named('gelu');
/** The approximation of `gelu` by a hyperbolic tangent. */
export const geluTanh: Activate<'geluTanh'> = named('geluTanh');
/** `1 / (1 + exp(-x))`. */
export const sigmoid: Activate<'sigmoid'> = named('sigmoid');
/** The hyperbolic tangent. */
export const tanh: Activate<'tanh'> = named('tanh');

type Float = Value<FloatDType>;

/** The gradients of the functions that are no activations. */
const chainRules = {
  abs: (dy, x) => select(greater(x, 0), dy, select(less(x, 0), negate(dy), 0)),
  negate: (dy) => negate(dy),
  exp: (dy, x) => multiply(dy, exp(x)),
  log: (dy, x) => divide(dy, x),
  sqrt: (dy, x) => multiply(dy, multiply(pow(x, -0.5), 0.5)),
  rsqrt: (dy, x) => multiply(dy, multiply(pow(x, -1.5), -0.5)),
  reciprocal: (dy, x) => negate(divide(dy, multiply(x, x))),
  sin: (dy, x) => multiply(dy, cos(x)),
  cos: (dy, x) => negate(multiply(dy, sin(x))),
  tan: (dy, x) => divide(dy, multiply(cos(x), cos(x))),
  erf: (dy, x) => multiply(dy, multiply(exp(negate(multiply(x, x))), 2 / Math.sqrt(Math.PI))),
} satisfies Record<string, (dy: Float, x: Float) => Float>;

/** The name of a function of one operand that has a gradient. */
export type Differentiable = Activation | keyof typeof chainRules;

/** The gradient of `x`, from the gradient `dy` of the named function of `x`. */
export function gradient<T extends FloatDType, Name extends Differentiable>(
  name: Name,
  dy: Value<T>,
  x: Value<NoInfer<T>>,
  options?: Name extends Activation ? ActivationOptions<Name> : never,
): Value<T> {
  checkOneOf(name, 'The function', [...ACTIVATIONS, ...Object.keys(chainRules)]);
  checkValue(x, 'x of gradient', FLOAT_DTYPES);
  checkShaped(dy, 'dy of gradient', [x.dtype], x.shape);
  if (name in chainRules) {
    checkOptions(options ?? {}, `the options of ${name}`, []);
    return chainRules[name as keyof typeof chainRules](dy, x) as Value<T>;
  }
  const mode = `${activations[name as Activation][0]}_BWD` as const;
  const title = `${name} gradient`;
  const dx = pointwise(title, mode, x.dtype, [x, dy], settingsOf(name as Activation, options));
  return byFormula(
    dx,
    title,
    [dy, x],
    activationFormulas[name as Activation]({ ...options }).gradient,
  );
}
