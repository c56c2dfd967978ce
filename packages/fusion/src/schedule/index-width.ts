import { type Access, affinesOf, loadsIn, partsOf, rangeOver } from '../grouping/expression.ts';
import { type LoopNest, rowCount, rowLength, storesOf } from './loop-nest.ts';

/** A kernel divides by multiplying, which is exact only below this in 32 bits. */
const NARROW_INDICES = 2 ** 31;

export function needsWideIndices(nest: LoopNest): boolean {
  const { shape, splits } = nest;
  const stores = storesOf(nest);
  const parts = partsOf(stores.map(({ value }) => value));
  const reach = (range: readonly number[]): number => Math.max(...range.map(Math.abs));
  const farthest = ({ address, bounds, lookup }: Access): number =>
    bounds.reduce(
      (total, { position, limit = 0, division: { divisor = 1, stride = 0 } = {} }) =>
        Math.max(
          total + (reach(rangeOver(position, shape)) / divisor) * Math.abs(stride),
          limit,
          divisor,
        ),
      reach(rangeOver(address, shape)) +
        (lookup ? lookup.limit * (Math.abs(lookup.stride) || 1) : 0),
    );
  return [
    rowCount(nest),
    rowLength(nest),
    ...parts.flatMap(affinesOf).map((affine) => reach(rangeOver(affine, shape))),
    ...loadsIn(parts).map(({ access }) => farthest(access)),
    ...stores.map(({ target, splitStride }) => farthest(target) + splits * splitStride),
  ].some((value) => value >= NARROW_INDICES);
}
