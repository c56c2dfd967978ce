import type { Device, DeviceMemory, Kernel } from '@warpline/occa';
import { errorBound, exactSolution } from './solution.ts';

/** Points along each side of the grid. */
export const SIZE = 385;
export const STEPS = 2000;
/** The time step over the square of the grid spacing. */
export const RATIO = 0.2;

export type Field = DeviceMemory<'f64'>;

type AdvanceArguments = [width: number, height: number, ratio: number, now: Field, next: Field];

/** The kernel that makes one time step. */
export type Advance = Kernel<AdvanceArguments>;

export function buildAdvance(device: Device): Promise<Advance> {
  return device.buildKernel<AdvanceArguments>({
    file: new URL('../../src/heat/heat.okl', import.meta.url),
    name: 'advance',
  });
}

export function largestDifference(first: Float64Array, second: Float64Array): number {
  return first.reduce(
    (most, value, index) => Math.max(most, Math.abs(value - (second[index] as number))),
    0,
  );
}

/** Says how far the temperatures after `steps` are from the exact ones, and throws if too far. */
export function checkField(field: Float64Array, steps: number): string {
  const spacing = 1 / (SIZE - 1);
  const timeStep = RATIO * spacing ** 2;
  const error = largestDifference(field, exactSolution(SIZE, steps * timeStep));
  const bound = errorBound(spacing, timeStep, steps * timeStep);
  const verdict = `${error.toExponential(1)} from the analytic solution (the scheme allows ${bound.toExponential(1)})`;
  if (!(error <= bound)) throw new Error(`The temperatures are wrong: ${verdict}`);
  return verdict;
}
