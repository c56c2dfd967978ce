// Compiles and links a CUDA kernel, and runs it where there is a GPU.
import assert from 'node:assert/strict';
import { compile, createContext, link } from '@warpline/cuda';

const gpu = await createContext().catch((error) => {
  if (!['LOAD_FAILED', 'NO_DEVICE'].includes(error.code)) throw error;
});
const arch = gpu?.device.arch ?? 'sm_90';
const source = '__global__ void square(double* x) { x[threadIdx.x] *= x[threadIdx.x]; }';
const code = await link([await compile(source, { arch, output: 'ltoir' })], { arch });
assert.deepEqual([code.kind, code.kernels[0].parameters[0].type.dtypes], ['cubin', ['f64']]);
if (gpu) {
  const data = Float64Array.from({ length: 100 }, Math.random);
  const x = gpu.from(data);
  (await gpu.load(code)).kernel('square').launch({ grid: 1, block: x.length }, x);
  assert.deepEqual(
    await x.read(),
    data.map((value) => value * value),
  );
}
console.log(gpu ? 'ran a CUDA kernel' : 'built a CUDA kernel, with no GPU to run it');
