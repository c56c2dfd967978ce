import type { FloatType } from '../dtypes.ts';

export interface FloatLimits {
  /** The distance from 1 to the next value above it. */
  readonly eps: number;
  readonly max: number;
  readonly smallestNormal: number;
  readonly smallestSubnormal: number;
}

function limits(exponentBits: number, fractionBits: number): FloatLimits {
  const bias = 2 ** (exponentBits - 1) - 1;
  const [eps, smallestNormal] = [2 ** -fractionBits, 2 ** (1 - bias)];
  const max = (2 - eps) * 2 ** bias;
  return { eps, max, smallestNormal, smallestSubnormal: eps * smallestNormal };
}

export const FLOAT_LIMITS: Readonly<Record<FloatType, FloatLimits>> = {
  f16: limits(5, 10),
  bf16: limits(8, 7),
  f32: limits(8, 23),
  f64: limits(11, 52),
};

/** Those of the type of a node or an array, which must be a real float. */
export const limitsOf = ({ dtype }: { readonly dtype: string }): FloatLimits =>
  FLOAT_LIMITS[dtype as FloatType];
