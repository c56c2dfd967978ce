import { contiguousRuns, product, type Shape } from '@warpline/core/internal';
import type { Affine } from '../grouping/expression.ts';

/** Fewer axes that visit the same elements: first the kept ones, then the reduced ones. */
export interface MergedAxes {
  readonly shape: Shape;
  readonly keptRank: number;
  /** An affine of the original axes, in terms of these. */
  convert(affine: Affine): Affine;
}

/**
 * Puts the axes in `order`, drops those of size 1, and merges neighbours that every affine steps
 * through as one. At least one kept axis remains.
 */
export function mergeAxes(
  shape: Shape,
  reduced: Shape,
  order: Shape,
  affines: readonly Affine[],
): MergedAxes {
  // A constant ends no run, and gives the sizes where there is no affine.
  const constant = shape.map(() => 0);
  const all = [constant, ...affines.map(({ steps }) => steps)].map((strides) => ({
    shape,
    strides,
  }));
  const runsOf = (areReduced: boolean): Shape[] => {
    const axes = order.filter((axis) => reduced.includes(axis) === areReduced);
    return contiguousRuns(all, axes);
  };
  const kept = runsOf(false);
  if (kept.length === 0) kept.push([]);
  const runs = [...kept, ...runsOf(true)];
  return {
    shape: runs.map((run) => product(run.map((axis) => shape[axis] as number))),
    keptRank: kept.length,
    convert: ({ offset, steps }) => ({
      offset,
      steps: runs.map((run) => steps[run.at(-1) ?? -1] ?? 0),
    }),
  };
}
