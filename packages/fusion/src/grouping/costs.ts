// What it costs to compute a value anew, against storing it.
import { product, type Shape } from '@warpline/core/internal';
import { reachOf } from '../schedule/axis-order.ts';
import { accessesIn, affinesOf, type Expression, partsOf } from './expression.ts';

/** The most full-size arrays that several readers of a value each fetch, to compute it anew. */
const MOST_REFETCHED = 3;
/** So much arithmetic on indices takes about as long as a load. */
const MOST_FREE_PARTS = 16;
/** A value with more parts is worth a kernel of its own, rather than being computed for each copy of it. */
export const MOST_REPEATED_PARTS = 64;

/** `shape`, with 1 for each axis along which a value with these parts stays the same. */
export function varyingShape(parts: readonly Expression[], shape: Shape): Shape {
  const affines = parts.flatMap(affinesOf);
  return shape.map((size, axis) => (affines.some(({ steps }) => steps[axis] !== 0) ? size : 1));
}

/** Whether a value is made of many arrays as large as it is. */
export function isCostlyToRefetch(parts: readonly Expression[], shape: Shape): boolean {
  const size = product(shape);
  const full = accessesIn(parts).filter((access) => reachOf(access, shape) === size);
  return full.length > MOST_REFETCHED;
}

/** Whether a value is larger than each array and iota that it is made of, as an outer product is. */
export function isOuterProduct(parts: readonly Expression[], shape: Shape): boolean {
  const sizeOf = (own: readonly Expression[]): number => product(varyingShape(own, shape));
  const size = sizeOf(parts);
  const leaves = parts.filter(({ kind }) => kind === 'load' || kind === 'index');
  return size > 1 && leaves.every((leaf) => sizeOf(partsOf([leaf])) < size);
}

/** Whether computing a value takes no longer than loading it would. */
export function isFree(parts: readonly Expression[]): boolean {
  const isConverted = parts.every(
    (part, at) => at === 0 || (part.kind === 'operation' && part.operation === 'cast'),
  );
  return isConverted || (parts.length <= MOST_FREE_PARTS && accessesIn(parts).length === 0);
}
