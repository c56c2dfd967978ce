// Checks the arrays of one run against its plan.
import { ArgumentError, bytesPerElement } from '@warpline/core';
import { describe, sameShape } from '@warpline/core/library';
import type { DeviceArray } from '@warpline/cuda';
import { checkDeviceArray, checkOnDevice, elementCount } from '@warpline/cuda/library';
import type { Problem, Side } from './problem.ts';

/** The length of the array of floats that a side spans. */
export const floatsOf = ({ extent, isComplex }: Side): number => (isComplex ? 2 * extent : extent);

/** cuFFT moves real numbers in pairs too. */
export const isPairAligned = ({ address, dtype }: DeviceArray): boolean =>
  (Number(address) & (dtype === 'f32' ? 7 : 15)) === 0;

export function checkOperand(
  value: unknown,
  name: 'input' | 'output',
  problem: Problem,
  ordinal: number,
): DeviceArray {
  const side = problem[name];
  const array = checkDeviceArray(value, name, [problem.dtype]);
  checkOnDevice(array, name, ordinal);
  if (elementCount(array, name, side.isComplex) < side.extent) {
    const pairs = side.isComplex ? `, which are ${side.extent} complex numbers` : '';
    const expected = `an array of ${floatsOf(side)} ${problem.dtype} or more${pairs}`;
    throw new ArgumentError(name, expected, describe(value));
  }
  if (name === 'output' && !side.isComplex && !isPairAligned(array)) {
    const expected = 'aligned to two of its elements, as cuFFT requires';
    throw new ArgumentError(name, expected, 'a view that starts at an odd element');
  }
  return array;
}

const lieAlike = (a: Side, b: Side): boolean =>
  a.stride === b.stride && a.batchStride === b.batchStride && sameShape(a.embedding, b.embedding);

/** Refuses an output that overlaps the input, unless a complex transform is wholly in place. */
export function checkApart(input: DeviceArray, output: DeviceArray, problem: Problem): void {
  const byteDistance = Number(output.address) - Number(input.address);
  const distance = byteDistance / bytesPerElement(problem.dtype);
  if (distance >= floatsOf(problem.input) || -distance >= floatsOf(problem.output)) return;
  const canBeInPlace = problem.type === 'complex' && lieAlike(problem.input, problem.output);
  if (canBeInPlace && distance === 0) return;
  const expected = canBeInPlace ? 'the input itself, or apart from it' : 'apart from the input';
  throw new ArgumentError('output', expected, 'memory that overlaps it');
}
