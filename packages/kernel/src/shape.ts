// The grid and the block of a launch.
import { ArgumentError } from '@warpline/core';
import { checkInteger, describe } from '@warpline/core/internal';

export type Sides = readonly [x: number, y: number, z: number];

export const WARP = 32;
/** The limits of every GPU that CUDA 12 supports. A block has at most 1,024 threads in all. */
export const LARGEST_BLOCK: Sides = [1024, 1024, 64];
export const LARGEST_GRID: Sides = [2 ** 31 - 1, 65535, 65535];

export const countOf = ([x, y, z]: Sides): number => x * y * z;

/** Takes a user's `Dimensions`. */
export function checkSides(value: unknown, argument: string, least: number, limit?: Sides): Sides {
  const given: unknown = typeof value === 'number' ? [value] : value;
  if (!Array.isArray(given) || given.length < 1 || given.length > 3) {
    throw new ArgumentError(argument, 'an integer, or an array of one to three', describe(value));
  }
  const side = (axis: number): number =>
    axis < given.length ? checkInteger(given[axis], argument, least, limit?.[axis]) : 1;
  return [side(0), side(1), side(2)];
}

export function checkBlock(value: unknown): Sides {
  const block = checkSides(value, 'block', 1, LARGEST_BLOCK);
  if (countOf(block) <= LARGEST_BLOCK[0]) return block;
  throw new ArgumentError('block', `at most ${LARGEST_BLOCK[0]} threads`, `${countOf(block)}`);
}

/** Throws unless a launch's block is the one that its kernel states. */
export function checkStatedBlock(given: unknown, stated: Sides, kernel: string): void {
  const block = checkBlock(given);
  if (block.every((side, axis) => side === stated[axis])) return;
  throw new ArgumentError(
    'block',
    `[${stated.join(', ')}], as ${kernel} states`,
    `[${block.join(', ')}]`,
  );
}
