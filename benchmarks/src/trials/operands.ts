import type { DeviceArray } from '@warpline/cuda';
import { inBenchmarks } from '../paths.ts';
import { lazily, sharedContext } from './gpu.ts';

/** The largest relative error of a bf16 result. */
export const BF16_LIMIT = 1e-2;

export const randomIndex = (length: number): number => Math.floor(length * Math.random());

const randomizers = lazily(async () => {
  const gpu = await sharedContext();
  const module = await gpu.compile({ file: inBenchmarks('kernels/randomize.cu') });
  return { bf16: module.kernel('randomizeBf16'), f32: module.kernel('randomizeF32') };
});

/** Values spread evenly over [-1, 1), as PyTorch gets: a GPU's speed depends on its data. */
export async function randomBf16(length: number): Promise<DeviceArray<'bf16'>> {
  const array = (await sharedContext()).alloc('bf16', length);
  (await randomizers()).bf16.launch({ threads: length }, length, randomIndex(2 ** 32), array);
  return array;
}

/** Values spread evenly from `low` to `high`. */
export async function randomF32(
  length: number,
  low: number,
  high: number,
): Promise<DeviceArray<'f32'>> {
  const array = (await sharedContext()).alloc('f32', length);
  (await randomizers()).f32.launch(
    { threads: length },
    length,
    randomIndex(2 ** 32),
    low,
    high,
    array,
  );
  return array;
}

/** The elements of one of an array's equally long runs, such as a row. */
export function readRun(
  array: DeviceArray<'bf16'> | DeviceArray<'f32'>,
  index: number,
  length: number,
): Promise<Float64Array> {
  return array.read({ offset: index * length, length, as: 'f64' });
}
