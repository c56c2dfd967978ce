import type { Shape } from '@warpline/core/internal';
import type { Node } from '../graph/nodes.ts';
import { type Access, type Expression, loadsIn } from './expression.ts';

/** The indices that a kernel runs over. All the shapes of a program are padded to one rank. */
export interface Space {
  readonly shape: Shape;
  /** The axes that reductions run along, in rising order. The others are kept, and number the rows. */
  readonly reduced: Shape;
  /** Into how many parts each row is split. Each part's result is stored apart, for a later kernel. */
  readonly splits: number;
}

/** One array to compute and write. Only `value` itself may be a reduction. */
export interface StoreTask {
  readonly kind: 'store';
  readonly space: Space;
  readonly value: Expression;
  readonly target: Access;
  /** The step in `target` from one split to the next. */
  readonly splitStride: number;
  readonly node: Node;
}

export interface CallTask {
  readonly kind: 'call';
  readonly operands: readonly Access[];
  readonly target: Access;
  readonly node: Node;
}

export type Task = StoreTask | CallTask;

/** CUDA allows a kernel 4 KiB of arguments, and each array takes some for each axis. */
export const MOST_LOADS = 16;
export const MOST_STORES = 8;
/** The time to compile grows faster than this. */
const MOST_PARTS = 200;

/** Whether expressions with these parts are few enough for one kernel. */
export function fitsOneKernel(parts: readonly Expression[]): boolean {
  const indices = parts.filter(({ kind }) => kind === 'index').length;
  return parts.length <= MOST_PARTS && loadsIn(parts).length + indices <= MOST_LOADS;
}

/** The shape of a reduction's result. */
export function rowShape({ shape, reduced }: Omit<Space, 'splits'>): Shape {
  return shape.map((size, axis) => (reduced.includes(axis) ? 1 : size));
}
