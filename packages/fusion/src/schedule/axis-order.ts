import { bytesPerElement } from '@warpline/core';
import { product, rowMajorOrder, type Shape } from '@warpline/core/internal';
import type { Access } from '../grouping/expression.ts';

/** How far an access moves for a step along an axis, in elements and on average. */
export function distanceAlong({ address, bounds }: Access, axis: number): number {
  const divided = bounds.map(({ position, division }) =>
    division ? ((position.steps[axis] as number) * division.stride) / division.divisor : 0,
  );
  return Math.abs(divided.reduce((sum, step) => sum + step, address.steps[axis] as number));
}

/** How many elements it visits, leaving out broadcasts. */
export function reachOf(access: Access, shape: Shape): number {
  return product(shape.filter((_, axis) => distanceAlong(access, axis) !== 0));
}

/**
 * The axes from the outermost in memory to the innermost. The access that visits most decides, and
 * among equals the first; the others settle what it leaves open.
 */
export function axisOrder(shape: Shape, accesses: readonly Access[]): Shape {
  const ranked = accesses.toSorted((a, b) => reachOf(b, shape) - reachOf(a, shape));
  const compare = (a: number, b: number): number => {
    for (const access of ranked) {
      const [first, second] = [distanceAlong(access, a), distanceAlong(access, b)];
      if (first !== 0 && second !== 0 && first !== second) return second - first;
    }
    return 0;
  };
  const order: number[] = [];
  for (const axis of rowMajorOrder(shape.length)) {
    const firstInner = order.findIndex((placed) => compare(axis, placed) < 0);
    order.splice(firstInner < 0 ? order.length : firstInner, 0, axis);
  }
  return order;
}

/** The unit in which a GPU fetches memory. */
const SECTOR_BYTES = 32;
/** Along a shorter run of a reduction, too few threads would read neighbours. */
const SHORTEST_ROW = 16;

/**
 * The axis along which neighbouring threads fetch the fewest bytes, and among equals the innermost.
 * Each of `shape` must be an axis that cannot be merged with another.
 */
export function fastestAxis(shape: Shape, reduced: Shape, accesses: readonly Access[]): number {
  const cost = (axis: number): number =>
    accesses.reduce((sum, access) => {
      const bytes = distanceAlong(access, axis) * bytesPerElement(access.dtype);
      return sum + Math.min(bytes, SECTOR_BYTES) * reachOf(access, shape);
    }, 0);
  const order = axisOrder(shape, accesses).toReversed();
  const moves = (axis: number): boolean => shape[axis] !== 1 && cost(axis) > 0;
  const suits = (axis: number): boolean =>
    moves(axis) && (!reduced.includes(axis) || (shape[axis] as number) >= SHORTEST_ROW);
  const [best] = order.filter(suits).sort((a, b) => cost(a) - cost(b));
  return best ?? order.find(moves) ?? (order[0] as number);
}
