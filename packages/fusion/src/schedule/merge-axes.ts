import { product, type Shape } from '@warpline/core/internal';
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
  const runsOf = (areReduced: boolean): number[][] => {
    const runs: number[][] = [];
    for (const axis of order) {
      if (shape[axis] === 1 || reduced.includes(axis) !== areReduced) continue;
      const run = runs.at(-1);
      const continues = ({ steps }: Affine): boolean =>
        steps[run?.at(-1) as number] === (steps[axis] as number) * (shape[axis] as number);
      if (run && affines.every(continues)) run.push(axis);
      else runs.push([axis]);
    }
    return runs;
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
