// CUDA C++ compiles with NVRTC and no GPU, and the compiler tells each kernel's real signature.
import assert from 'node:assert/strict';
import { compile } from '@warpline/cuda';

const code = await compile(
  `typedef unsigned long long count_t;
  template <class T> __global__ void scale(count_t n, T factor, T* x) {
    if (threadIdx.x < n) x[threadIdx.x] *= factor;
  }`,
  { arch: 'sm_90', kernels: ['scale<double>'] },
);

// The typedef and the template are resolved.
const types = code.kernels[0]?.parameters?.map(({ type }) => type);
assert.deepEqual(types, [
  { kind: 'scalar', dtype: 'u64' },
  { kind: 'scalar', dtype: 'f64' },
  { kind: 'pointer', dtypes: ['f64'], alignment: 8 },
]);
console.log(`A ${code.kind} of ${code.bytes.length} bytes, whose signature is right:`, types);
