import type { DeviceArray } from '@warpline/cuda';
import { inBenchmarks } from '../paths.ts';
import { lazily, sharedContext } from './gpu.ts';

/** The largest relative error of a bf16 result. */
export const BF16_LIMIT = 1e-2;

export const randomIndex = (length: number): number => Math.floor(length * Math.random());

const randomizer = lazily(async () => {
  const gpu = await sharedContext();
  return (await gpu.compile({ file: inBenchmarks('kernels/randomize.cu') })).kernel('randomize');
});

/** Values spread evenly over [-1, 1), as PyTorch gets: a GPU's speed depends on its data. */
export async function randomBf16(length: number): Promise<DeviceArray<'bf16'>> {
  const array = (await sharedContext()).alloc('bf16', length);
  (await randomizer()).launch({ threads: length }, length, randomIndex(2 ** 32), array);
  return array;
}

/** The elements of one of an array's equally long runs, such as a row. */
export function readRun(
  array: DeviceArray<'bf16'>,
  index: number,
  length: number,
): Promise<Float64Array> {
  return array.read({ offset: index * length, length, as: 'f64' });
}
