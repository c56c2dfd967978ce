// A kernel in CUDA C++ is launched in the same way, and checked against that signature.
import { createContext } from '@warpline/cuda';
import { check, randomFloats } from './check.ts';

using gpu = await createContext();
using module = await gpu.compile(`
  __global__ void affine(int n, float slope, float offset, float* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = slope * x[i] + offset;
  }`);

const data = randomFloats(100_000);
using x = gpu.from(data);
// With `threads`, the size of a block is chosen for you, and the kernel checks its own bounds.
module.kernel('affine').launch({ threads: x.length }, x.length, 2, 0.5, x);
check(
  `On ${gpu.device.name}`,
  await x.read(),
  data.map((value) => 2 * value + 0.5),
);
