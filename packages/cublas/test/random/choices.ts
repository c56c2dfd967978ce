// Choices that calls of every kind make.
import type { Dice } from '@warpline/testkit/fuzz';
import { type ArraySpec, type Grid, reachOf, type Values } from './call.ts';
import type { Storage } from './formats.ts';

export const BLAS_TYPES = ['f64', 'f32', 'f16', 'bf16'] as const;

/** The worst-case error of a longer sum would hide a missing term, unless it is of whole numbers. */
export const MOST_ROUNDED_TERMS = 2048;

/** A size up to about `most`: often 0, 1, tiny, or next to a power of two. */
export function someSize(dice: Dice, most: number): number {
  if (dice.oneIn(40)) return 0;
  const power = 2 ** dice.below(Math.floor(Math.log2(most)) + 1);
  const sizes = [1, 2 + dice.below(7), power, power + 1, Math.max(1, power - 1)];
  return dice.oneIn(2) ? dice.pick(sizes) : 1 + dice.below(most);
}

/** An `alpha` or a `beta`. */
export function someScalar(dice: Dice): number {
  if (dice.oneIn(40)) return dice.pick([-0, 1e-60]);
  return dice.pick([0, 1, 1, -1, 0.5, 2, 0.1, (dice.below(4001) - 2000) / 1000]);
}

export function someIncrement(dice: Dice): number | undefined {
  return dice.pick([undefined, undefined, undefined, 1, 2, 3, 1 + dice.below(17)]);
}

export function someSpecials(dice: Dice): number[] {
  return dice.some(1, 3, () => dice.pick([Number.NaN, Infinity, -Infinity, 0, -0]));
}

export function someOffset(dice: Dice): number {
  return dice.pick([0, 0, 0, 1, 2, 3, 4, 8, dice.below(64)]);
}

/** An array that just holds the grid, at some offset. */
export function arrayFor(
  dice: Dice,
  dtype: Storage,
  grid: Grid,
  values: Values,
  rest: Partial<ArraySpec> = {},
): ArraySpec {
  return { dtype, ...grid, values, offset: someOffset(dice), length: reachOf(grid), ...rest };
}
