// A thread works on a chunk at a time: a few neighbouring indices along one axis, called its lanes.
import { bytesPerElement } from '@warpline/core';
import type { Shape } from '@warpline/core/internal';
import { type Access, affinesOfAccess } from '../grouping/expression.ts';
import { reachOf } from './axis-order.ts';

/** The most that one instruction moves. */
const VECTOR_BYTES = 16;
const MOST_LANES = 8;

export interface Chunking {
  readonly axis: number;
  /** How many lanes a chunk has. */
  readonly width: number;
}

/** The sizes of `axes`, with that of the chunks' axis counted in chunks. */
export function chunkCounts(shape: Shape, axes: Shape, { axis, width }: Chunking): Shape {
  return axes.map((each) => Math.ceil((shape[each] as number) / (each === axis ? width : 1)));
}

/** Whether a chunk's lanes share one element, are moved as one vector, or each go their own way. */
export type AccessClass = 'shared' | 'vector' | 'scattered';

export function classify(access: Access, { axis, width }: Chunking, splitStride = 0): AccessClass {
  const { dtype, alignment, address, bounds } = access;
  if (width === 1 || affinesOfAccess(access).every(({ steps }) => steps[axis] === 0))
    return 'shared';
  const size = bytesPerElement(dtype);
  const needed = Math.min(width * size, VECTOR_BYTES);
  const jumps = [
    address.offset,
    splitStride,
    ...address.steps.with(axis, 0),
    ...bounds.map(({ division }) => division?.stride ?? 0),
  ];
  const isVector =
    needed >= 4 &&
    address.steps[axis] === 1 &&
    bounds.every(({ position }) => position.steps[axis] === 0) &&
    alignment >= needed &&
    jumps.every((jump) => (jump * size) % needed === 0);
  return isVector ? 'vector' : 'scattered';
}

/**
 * The widest chunk in which the access that visits most is a vector. Where there is none it is one
 * lane, so that neighbouring threads at least take neighbouring elements.
 */
export function chooseWidth(
  shape: Shape,
  axis: number,
  accesses: readonly Access[],
  mostLanes = MOST_LANES,
): number {
  const moving = accesses.filter((access) => classify(access, { axis, width: 2 }) !== 'shared');
  const [lead] = moving.toSorted((a, b) => reachOf(b, shape) - reachOf(a, shape));
  if (!lead) return 1;
  const sizes = moving.map(({ dtype }) => bytesPerElement(dtype));
  const widest = Math.min(
    mostLanes,
    VECTOR_BYTES / Math.min(...sizes),
    (2 * VECTOR_BYTES) / Math.max(...sizes),
  );
  const suits = (width: number): boolean =>
    width <= widest && classify(lead, { axis, width }) === 'vector';
  return [8, 4, 2].find(suits) ?? 1;
}
