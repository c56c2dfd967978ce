// Prints how many milliseconds the slowest first call of any array row takes, and then each of them.
import { createArrays, type NDArray } from '@warpline/array';
import { product } from '@warpline/core/library';
import { createContext } from '@warpline/cuda';
import { arrayCases, arrayWork } from '../array-work.ts';

using gpu = await createContext();
using np = await createArrays({ device: gpu });
// A program that is under way has memory in its pool. Growing that costs the same on any call.
gpu.alloc('u8', 2 ** 31).dispose();
const times: Record<string, number> = {};
for (const { id, work, inputs: described } of arrayCases) {
  const inputs = described.map(({ shape }) => {
    using zeros = gpu.zeros('f32', product(shape));
    return np.asarray(zeros, { shape, copy: false });
  });
  await np.synchronize();
  const start = performance.now();
  using result = arrayWork[work](np, ...(inputs as [NDArray<'f32'>, NDArray<'f32'>]));
  await np.evaluate(result);
  await np.synchronize();
  times[id] = Math.round(10 * (performance.now() - start)) / 10;
  for (const input of inputs) input.dispose();
}
console.log(Math.max(...Object.values(times)), JSON.stringify(times));
