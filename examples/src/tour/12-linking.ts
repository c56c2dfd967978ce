// A kernel is compiled once, and linked at run time with a function that is chosen later.
import { compile, createContext } from '@warpline/cuda';
import { check, randomFloats } from './check.ts';

using gpu = await createContext();
const options = { arch: gpu.device.arch, relocatable: true };
const kernel = await compile(
  `extern __device__ float f(float);
  __global__ void apply(float* x) { x[threadIdx.x] = f(x[threadIdx.x]); }`,
  options,
);

const data = randomFloats(256);
for (const [name, reference] of [
  ['sinf', Math.sin],
  ['expf', Math.exp],
] as const) {
  using linker = gpu.createLinker();
  linker.add(kernel);
  linker.add(await compile(`__device__ float f(float x) { return ${name}(x); }`, options));
  using module = await gpu.load(await linker.complete());

  using x = gpu.from(data);
  module.kernel('apply').launch({ grid: 1, block: x.length }, x);
  check(`Linked with ${name}`, await x.read(), data.map(reference));
}
