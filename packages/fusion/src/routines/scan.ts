// What the scans of both devices share: a long axis is cut into parts, whose totals are scanned first.
import { IDENTITIES, type ReductionName } from '../scalars/operations.ts';
import { kindOf, type RegisterType } from '../scalars/types.ts';
import { type NamedArguments, type Plan, type Pointer, written } from './plan.ts';

/** An inclusive scan along the middle axis of [outer, length, inner], none of which is 0. */
export interface Scan {
  readonly reduction: ReductionName;
  readonly source: Pointer;
  readonly target: Pointer;
  readonly outer: number;
  readonly length: number;
  readonly inner: number;
}

/** A device's kernels for one scan. Both get `source`, `identity`, `length`, `span` and `parts`. */
export interface ScanKernels {
  readonly accumulator: RegisterType;
  /** The length of a part. */
  readonly span: number;
  /** Writes each part's total to `totals`, which is [outer, parts, inner]. */
  total(named: NamedArguments, parts: number): void;
  /** Scans each part into `target`. All but the first go on from the entry before theirs in `carries`. */
  scan(named: NamedArguments, parts: number): void;
}

export function planScan(plan: Plan, scan: Scan, kernelsOf: (scan: Scan) => ScanKernels): void {
  const { reduction, source, target, outer, length, inner } = scan;
  const kernels = kernelsOf(scan);
  const { accumulator: dtype, span } = kernels;
  const parts = Math.ceil(length / span);
  // A sum that began with +0 would turn a leading -0 into +0.
  const value =
    reduction === 'add' && kindOf(dtype) === 'float' ? -0 : IDENTITIES[reduction](dtype);
  const common = { source, identity: { dtype, value }, length, span, parts };
  let carries: Pointer = { ...source, dtype };
  if (parts > 1) {
    const totals = plan.allocate(dtype, outer * parts * inner);
    carries = plan.allocate(dtype, outer * parts * inner);
    kernels.total({ ...common, totals: written(totals) }, parts);
    planScan(plan, { ...scan, source: totals, target: carries, length: parts }, kernelsOf);
  }
  kernels.scan({ ...common, carries, target: written(target) }, parts);
}
