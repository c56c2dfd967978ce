import { ArgumentError } from '@warpline/core';
import { checkInteger, describe, rowMajorOrder, type Shape } from '@warpline/core/library';

export const MAX_RANK = 8;

/** A frozen copy of a list of `minimum` or more, `length` of them if that is given. */
export function checkSizes(sizes: unknown, argument: string, length?: number, minimum = 1): Shape {
  const [least, most] = length === undefined ? [1, MAX_RANK] : [length, length];
  if (!Array.isArray(sizes) || sizes.length < least || sizes.length > most) {
    const expected = `an array of ${length ?? `1 to ${MAX_RANK}`} integers`;
    throw new ArgumentError(argument, expected, describe(sizes));
  }
  return Object.freeze(
    Array.from(sizes, (size, axis) => checkInteger(size, `${argument}[${axis}]`, minimum)),
  );
}

/** An axis counted from the front. A negative one was counted from the back. */
export function checkAxis(axis: unknown, argument: string, rank: number): number {
  return (checkInteger(axis, argument, -rank, rank - 1) + rank) % rank;
}

export function channelsLastOrder(rank: number): Shape {
  return [...rowMajorOrder(rank).filter((axis) => axis !== 1), 1];
}
