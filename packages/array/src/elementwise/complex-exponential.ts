// Formulas for the exponential of complex numbers, its inverse, and the functions that are made of them.
// Their special cases are those of annex G of the C standard.
import { apply, cast, type Node } from '@warpline/fusion';
import {
  isZero,
  multiply,
  normalized,
  overI,
  reciprocal,
  scaled,
  timesI,
} from './complex-arithmetic.ts';
import * as t from './terms.ts';
import {
  abs,
  add,
  and,
  div,
  eq,
  gt,
  like,
  lt,
  mul,
  not,
  or,
  type Pair,
  pick,
  pickPair,
  sub,
} from './terms.ts';

/** Beyond it `exp(-x)` is lost beside `exp(x)`, in f64 too. */
const ONE_SIDED = 20;

/**
 * Gives what multiplies a number by `eˣ × weight`. The product may be finite where `eˣ` is not, so a
 * large one is applied as four factors. A zero stays one whatever `x` is.
 */
function timesExp(x: Node, weight = 1): (factor: Node) => Node {
  const isLarge = gt(x, 80);
  const first = t.exp(pick(isLarge, mul(x, 0.25), x));
  const other = pick(isLarge, first, 1);
  // Two at once lift a subnormal factor to where it has all its digits.
  const leading = mul(mul(first, weight), other);
  return (factor) => pick(eq(factor, 0), factor, [leading, other, other].reduce(mul, factor));
}

/** `value`, or 1 where `holds` and the angle `b` has no sine and cosine. */
const oneIfUnbounded = (b: Node, holds: Node, value: Node): Node =>
  pick(and(holds, not(t.isBounded(b))), 1, value);

export function exp([a, b]: Pair): Pair {
  const times = timesExp(a);
  return [
    times(oneIfUnbounded(b, t.isInf(a), t.cos(b))),
    times(oneIfUnbounded(b, eq(a, -Infinity), t.sin(b))),
  ];
}

export const exp2 = (z: Pair): Pair => exp(scaled(z, Math.LN2));

export function expm1(z: Pair): Pair {
  const [[a, b], [re, im]] = [z, exp(z)];
  const half = t.sin(mul(b, 0.5));
  const near = sub(mul(apply('expm1', a), t.cos(b)), mul(add(half, half), half));
  return [pick(lt(abs(a), 1), near, sub(re, 1)), im];
}

export function log(z: Pair): Pair {
  const [sized, factor] = normalized(z);
  const [x, y] = [abs(z[0]), abs(z[1])];
  const [large, small] = [t.max(x, y), t.min(x, y)];
  // Near the unit circle, rounding |z| would cost the digits of its logarithm.
  const near = mul(t.log1p(add(mul(sub(large, 1), add(large, 1)), mul(small, small))), 0.5);
  const far = sub(t.log(t.hypot(...sized)), t.log(factor));
  return [pick(and(gt(large, 0.5), lt(large, 2)), near, far), t.atan2(z[1], z[0])];
}

export const log2 = (z: Pair): Pair => scaled(log(z), Math.LOG2E);
export const log10 = (z: Pair): Pair => scaled(log(z), Math.LOG10E);

export function log1p([a, b]: Pair): Pair {
  const [far, im] = log([add(a, 1), b]);
  const near = mul(t.log1p(add(mul(a, add(a, 2)), mul(b, b))), 0.5);
  return [pick(lt(t.max(abs(a), abs(b)), 0.5), near, far), im];
}

/** `wholePow` takes exponents of at most this many bits, apart from their sign. */
export const WHOLE_EXPONENT_BITS = 7;

/** By squaring, which is exact where the products are. `exponent` is a whole number. */
export function wholePow(z: Pair, [exponent]: Pair): Pair {
  const bits = cast(abs(exponent), 'u32');
  let [square, power]: [Pair, Pair] = [z, [like(exponent, 1), like(exponent, 0)]];
  for (let bit = 0; bit < WHOLE_EXPONENT_BITS; bit++) {
    const isSet = cast(apply('bitwiseAnd', bits, 2 ** bit), 'bool');
    power = pickPair(isSet, multiply(power, square), power);
    square = multiply(square, square);
  }
  return pickPair(lt(exponent, 0), reciprocal(power), power);
}

/** As in NumPy, any number to the power 0 is 1, and 0 to another is 0 if its real part is positive. */
export function pow(z: Pair, w: Pair): Pair {
  const [re, im] = w;
  const isWhole = and(eq(apply('trunc', re), re), eq(im, 0));
  const isSquared = and(isWhole, lt(abs(re), 2 ** WHOLE_EXPONENT_BITS));
  const general = pickPair(isSquared, wholePow(z, w), exp(multiply(w, log(z))));
  const ofZero = pick(gt(re, 0), like(re, 0), Number.NaN);
  return pickPair(and(isZero(z), not(isZero(w))), [ofZero, ofZero], general);
}

/** `cosh(a) × u` and `sinh(a) × v`. */
function hyperbolicProducts(a: Node, u: Node, v: Node): Pair {
  const size = abs(a);
  const [isLarge, times] = [gt(size, ONE_SIDED), timesExp(size, 0.5)];
  const product = (name: 'cosh' | 'sinh', factor: Node): Node =>
    pick(or(isLarge, eq(factor, 0)), times(factor), mul(apply(name, size), factor));
  return [product('cosh', u), product('sinh', mul(v, t.copysign(1, a)))];
}

export function cosh([a, b]: Pair): Pair {
  const cos = oneIfUnbounded(b, t.isInf(a), t.cos(b));
  return hyperbolicProducts(a, cos, oneIfUnbounded(b, eq(a, 0), t.sin(b)));
}

export function sinh([a, b]: Pair): Pair {
  const cos = oneIfUnbounded(b, or(t.isInf(a), eq(a, 0)), t.cos(b));
  const [im, re] = hyperbolicProducts(a, t.sin(b), cos);
  return [re, im];
}

/** By Kahan's formula, from "Branch Cuts for Complex Elementary Functions". */
export function tanh([a, b]: Pair): Pair {
  const [tan, sinh] = [apply('tan', b), apply('sinh', a)];
  const [secantSquared, sinhSquared] = [add(mul(tan, tan), 1), mul(sinh, sinh)];
  const slope = div(tan, secantSquared);
  const divisor = add(div(1, secantSquared), sinhSquared);
  const near: Pair = [div(mul(t.sqrt(add(sinhSquared, 1)), sinh), divisor), div(slope, divisor)];
  const far: Pair = [t.copysign(1, a), mul(mul(slope, 4), t.exp(mul(abs(a), -2)))];
  const finite = pickPair(and(gt(abs(a), ONE_SIDED), t.isBounded(b)), far, near);
  const [re, im] = pickPair(t.isInf(a), [far[0], t.copysign(0, b)], finite);
  return [pick(eq(a, 0), a, re), pick(eq(b, 0), b, im)];
}

export const cos = (z: Pair): Pair => cosh(timesI(z));
export const sin = (z: Pair): Pair => overI(sinh(timesI(z)));
export const tan = (z: Pair): Pair => overI(tanh(timesI(z)));
