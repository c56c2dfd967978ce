import type { Pointer, Scalar } from './plan.ts';

export type ScatterReduction = 'add' | 'min' | 'max';

/**
 * Combines each row of `values` [count, width] into the row of `target` [length, width] that its
 * index names. No size is 0, and the elements have 4 or 8 bytes.
 */
export interface Scatter {
  readonly reduction: ScatterReduction;
  /** What a row that no index names holds. */
  readonly identity: Scalar;
  readonly indices: Pointer;
  readonly values: Pointer;
  readonly target: Pointer;
  readonly count: number;
  readonly length: number;
  readonly width: number;
}
