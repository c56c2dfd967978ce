// cuBLAS works on the same arrays as kernels do. Matrices are row-major.
import { createCublas } from '@warpline/cublas';
import { createContext } from '@warpline/cuda';
import { check, randomFloats } from './check.ts';

using gpu = await createContext();
using blas = await createCublas(gpu);

const [m, n, k] = [30, 20, 50];
const [left, right] = [randomFloats(m * k), randomFloats(k * n)];
using a = gpu.from(left);
using b = gpu.from(right);
using c = gpu.alloc('f32', m * n);
blas.gemm(a, b, c, { m, n, k });

const expected = Array.from({ length: m * n }, (_, at) => {
  const [row, column] = [Math.floor(at / n), at % n];
  return left
    .subarray(row * k, (row + 1) * k)
    .reduce((sum, value, i) => sum + value * (right[i * n + column] as number), 0);
});
check('A product', await c.read(), expected, 1e-4);
