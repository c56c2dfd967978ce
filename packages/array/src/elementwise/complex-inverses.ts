// Formulas for the inverse circular and hyperbolic functions of complex numbers, after Kahan's
// "Branch Cuts for Complex Elementary Functions". On a cut, the sign of a zero chooses the side.
import { apply, type Node } from '@warpline/fusion';
import { isInf, scaled, sqrt } from './complex-arithmetic.ts';
import { limitsOf } from './float-limits.ts';
import * as t from './terms.ts';
import { abs, add, atan2, copysign, div, eq, mul, neg, type Pair, pick, sub } from './terms.ts';

const swapped = ([a, b]: Pair): Pair => [b, a];

/** `|z| / 2`, which cannot overflow, and whether `|z|` is so large that 1 is lost beside it. */
function measure(z: Pair): [halfSize: Node, isLarge: Node] {
  const halfSize = t.hypot(...scaled(z, 0.5));
  return [halfSize, t.gt(halfSize, 1 / limitsOf(halfSize).eps)];
}

/** The real parts of `asin(z)` and `acos(z)`, and the imaginary part of the first. */
function arcs(z: Pair): { asin: Node; acos: Node; im: Node } {
  const [a, b] = z;
  const [halfSize, isLarge] = measure(z);
  const [[p, q], [r, s]] = [sqrt([sub(1, a), neg(b)]), sqrt([add(1, a), b])];
  const asin = atan2(a, pick(isLarge, abs(b), sub(mul(p, r), mul(q, s))));
  const acos = pick(isLarge, atan2(abs(b), a), mul(atan2(p, r), 2));
  const far = copysign(add(t.log(halfSize), 2 * Math.LN2), b);
  const isImaginary = eq(a, 0);
  return {
    asin: pick(isImaginary, a, asin),
    acos: pick(isImaginary, Math.PI / 2, acos),
    im: pick(isLarge, far, apply('asinh', sub(mul(p, s), mul(q, r)))),
  };
}

export function asin(z: Pair): Pair {
  const { asin, im } = arcs(z);
  return [asin, im];
}

export function acos(z: Pair): Pair {
  const { acos, im } = arcs(z);
  return [acos, neg(im)];
}

export function acosh(z: Pair): Pair {
  const { acos, im } = arcs(z);
  return [abs(im), copysign(acos, z[1])];
}

export function atanh(z: Pair): Pair {
  const [a, b] = z;
  const [halfSize, isLarge] = measure(z);
  const x = abs(a);
  const [gap, bSquared] = [sub(1, x), mul(b, b)];
  const general = mul(t.log1p(div(mul(x, 4), add(mul(gap, gap), bSquared))), 0.25);
  // Beside the poles the square of `b` may underflow.
  const isAtPole = t.and(eq(x, 1), t.lt(abs(b), limitsOf(b).eps));
  const near = pick(isAtPole, mul(sub(Math.LN2, t.log(abs(b))), 0.5), general);
  const far = div(div(mul(x, 0.25), halfSize), halfSize);
  const re = pick(t.or(isInf(z), eq(a, 0)), 0, pick(isLarge, far, near));
  const im = mul(atan2(add(b, b), sub(mul(gap, add(1, x)), bSquared)), 0.5);
  const isRightAngle = t.and(isLarge, t.not(t.isNan(b)));
  return [copysign(re, a), pick(isRightAngle, copysign(Math.PI / 2, b), im)];
}

export const asinh = (z: Pair): Pair => swapped(asin(swapped(z)));
export const atan = (z: Pair): Pair => swapped(atanh(swapped(z)));
