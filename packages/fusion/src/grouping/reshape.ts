import type { Shape } from '@warpline/core/internal';
import type { Affine } from './expression.ts';

/**
 * An affine over the indices of `from`, in terms of those of `to` at the same row-major position.
 * There is none where axes merge that it does not step through as one. The shapes have one rank
 * and one number of elements, which is not 0.
 */
export function reshaped({ offset, steps }: Affine, from: Shape, to: Shape): Affine | undefined {
  const result = to.map(() => 0);
  let source = from.length;
  /** How much is left of the source's axes that have been begun, and the next step in them. */
  let [left, step] = [1, 0];
  for (let axis = to.length - 1; axis >= 0; axis--) {
    const size = to[axis] as number;
    if (size === 1) continue;
    while (left % size !== 0) {
      const next = from[--source] as number;
      if (next === 1) continue;
      if (left === 1) step = steps[source] as number;
      else if (steps[source] !== step * left) return undefined;
      left *= next;
    }
    result[axis] = step;
    step *= size;
    left /= size;
  }
  return { offset, steps: result };
}
