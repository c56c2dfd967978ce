// Formulas for the algebraic functions of complex numbers.
import type { Node } from '@warpline/fusion';
import { limitsOf } from './float-limits.ts';
import * as t from './terms.ts';
import { abs, div, eq, like, mul, neg, type Pair, pick, pickPair, sub } from './terms.ts';

export const add = ([a, b]: Pair, [c, d]: Pair): Pair => [t.add(a, c), t.add(b, d)];
export const subtract = ([a, b]: Pair, [c, d]: Pair): Pair => [sub(a, c), sub(b, d)];
export const negative = ([a, b]: Pair): Pair => [neg(a), neg(b)];
export const conj = ([a, b]: Pair): Pair => [a, neg(b)];
export const timesI = ([a, b]: Pair): Pair => [neg(b), a];
export const overI = ([a, b]: Pair): Pair => [b, neg(a)];

export const equal = ([a, b]: Pair, [c, d]: Pair): Node => t.and(eq(a, c), eq(b, d));
export const isZero = ([a, b]: Pair): Node => t.and(eq(a, 0), eq(b, 0));
export const isNan = ([a, b]: Pair): Node => t.or(t.isNan(a), t.isNan(b));
export const isInf = ([a, b]: Pair): Node => t.or(t.isInf(a), t.isInf(b));
export const isBounded = ([a, b]: Pair): Node => t.and(t.isBounded(a), t.isBounded(b));

export function multiply([a, b]: Pair, [c, d]: Pair): Pair {
  return [sub(mul(a, c), mul(b, d)), t.add(mul(a, d), mul(b, c))];
}

export const scaled = ([a, b]: Pair, factor: t.Term): Pair => [mul(a, factor), mul(b, factor)];

/** `z`, and the power of 16 that it was multiplied by, such that its absolute value is a normal number. */
export function normalized(z: Pair): [Pair, Node] {
  const { eps, smallestNormal, max } = limitsOf(z[0]);
  const size = t.max(abs(z[0]), abs(z[1]));
  const growth = 16 ** Math.ceil(-Math.log2(eps) / 2);
  const grown = pick(t.lt(size, smallestNormal / eps), like(size, growth), 1);
  const factor = pick(t.gt(size, max / 4), 1 / 16, grown);
  return [scaled(z, factor), factor];
}

/** By Smith's method, which divides by the larger part of the divisor so that nothing is squared. */
export function divide(dividend: Pair, divisor: Pair): Pair {
  const [[a, b], above] = normalized(dividend);
  const [[c, d], below] = normalized(divisor);
  const isWide = t.le(abs(d), abs(c));
  const [large, small] = pickPair(isWide, [c, d], [d, c]);
  const ratio = div(small, large);
  const size = t.add(large, mul(small, ratio));
  const [ar, br] = scaled([a, b], ratio);
  const [re, im] = pickPair(isWide, [t.add(a, br), sub(b, ar)], [t.add(ar, b), sub(br, a)]);
  const quotient = scaled([div(re, size), div(im, size)], div(below, above));
  return pickPair(isZero(divisor), [div(a, abs(c)), div(b, abs(c))], quotient);
}

export const reciprocal = (z: Pair): Pair => divide([like(z[0], 1), like(z[0], 0)], z);

/** `z / |z|`. One infinite part gives the direction of its axis, as in NumPy. */
export function sign(z: Pair): Pair {
  const [[a, b]] = normalized(z);
  const size = t.hypot(a, b);
  const unit = (x: Node, other: Node): Node =>
    pick(t.and(t.isInf(x), t.isBounded(other)), t.copysign(1, x), div(x, size));
  return pickPair(isZero(z), [0, 0], [unit(a, b), unit(b, a)]);
}

/** The root with a real part of +0 or more. The sign of a zero chooses the side of the cut. */
export function sqrt(z: Pair): Pair {
  const [[a, b], factor] = normalized(z);
  const root = t.sqrt(mul(t.add(abs(a), t.hypot(a, b)), 0.5));
  const large = div(root, t.sqrt(factor));
  const small = pick(t.isInf(b), Infinity, pick(isZero(z), 0, div(abs(z[1]), t.add(large, large))));
  const [re, im] = pickPair(t.lt(a, 0), [small, large], [large, small]);
  return pickPair(t.isInf(b), [Infinity, b], [re, t.copysign(im, b)]);
}
