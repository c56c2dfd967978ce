import { ArgumentError } from './errors.ts';

/** A size, stride or axis number for each axis. */
export type Shape = readonly number[];

/** Where the elements of an n-dimensional array lie. Strides count elements. */
export interface Strided {
  /** The size of each axis. */
  readonly shape: Shape;
  /** The distance between neighbours along each axis. */
  readonly strides: Shape;
}

/** A shape as messages show it, such as `[2, 3]`. */
export const showShape = (shape: Shape): string => `[${shape.join(', ')}]`;
/** The number of elements in a shape. */
export const product = (shape: Shape): number => shape.reduce((total, size) => total * size, 1);
/** Whether two shapes have the same sizes. */
export function sameShape(a: Shape, b: Shape): boolean {
  if (a.length !== b.length) return false;
  for (let axis = 0; axis < a.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

/** An order lists the axes from the outermost in memory to the innermost. */
export function rowMajorOrder(rank: number): Shape {
  return Array.from({ length: rank }, (_, axis) => axis);
}

/** The order in which strides lay the axes out. Axes of equal stride keep their sequence. */
export function orderOfStrides(strides: Shape): Shape {
  const size = (axis: number): number => Math.abs(strides[axis] as number);
  return rowMajorOrder(strides.length).toSorted((a, b) => size(b) - size(a));
}

/** The strides that leave no gaps, by default in row-major order. */
export function packedStrides(shape: Shape, order: Shape = rowMajorOrder(shape.length)): Shape {
  return shape.map((_, axis) =>
    product(order.slice(order.indexOf(axis) + 1).map((inner) => shape[inner] as number)),
  );
}

/** Whether the strides address the same elements. That of an axis of size 1 addresses none. */
export function sameStrides(shape: Shape, a: Shape, b: Shape): boolean {
  return shape.every((size, axis) => size === 1 || a[axis] === b[axis]);
}

/** Whether the elements lie without gaps, by default in row-major order. */
export function isPacked({ shape, strides }: Strided, order?: Shape): boolean {
  return sameStrides(shape, strides, packedStrides(shape, order));
}

/** The least and the greatest offset of any element from the one at index 0. */
export function offsetRange({ shape, strides }: Strided): [least: number, greatest: number] {
  const range: [number, number] = [0, 0];
  for (const [axis, size] of shape.entries()) {
    const reach = Math.max(size - 1, 0) * (strides[axis] as number);
    range[reach < 0 ? 0 : 1] += reach;
  }
  return range;
}

/**
 * Splits `axes`, the outermost first, into runs that each of `all` either steps through as one axis,
 * or broadcasts. An axis that is of size 1 in all of them is in no run.
 */
export function contiguousRuns(all: readonly Strided[], axes: Shape): Shape[] {
  const runs: number[][] = [];
  for (const inner of axes.filter((axis) => all.some(({ shape }) => shape[axis] !== 1))) {
    const run = runs.at(-1);
    const outer = run?.at(-1) as number;
    const continues = ({ shape, strides }: Strided): boolean =>
      shape[outer] === 1 || shape[inner] === 1
        ? shape[outer] === shape[inner]
        : strides[outer] === (strides[inner] as number) * (shape[inner] as number);
    if (run && all.every(continues)) run.push(inner);
    else runs.push([inner]);
  }
  return runs;
}

/** The list with `filler` in front, up to `rank` entries. */
export function padShape(shape: Shape, rank: number, filler = 1): Shape {
  return [...Array<number>(Math.max(rank - shape.length, 0)).fill(filler), ...shape];
}

/** The shape that all of `shapes` stretch to, aligned at the last axis. */
export function broadcastShapes(what: string, shapes: readonly Shape[]): Shape {
  const rank = Math.max(...shapes.map(({ length }) => length));
  const padded = shapes.map((shape) => padShape(shape, rank));
  const result = rowMajorOrder(rank).map(
    (axis) => padded.find((shape) => shape[axis] !== 1)?.[axis] ?? 1,
  );
  if (padded.every((shape) => shape.every((size, axis) => size === 1 || size === result[axis]))) {
    return result;
  }
  throw new ArgumentError(what, 'equal or 1 along each axis', shapes.map(showShape).join(' and '));
}
