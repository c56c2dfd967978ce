import { createCublas } from '@warpline/cublas';
import { createContext } from '@warpline/cuda';
import { createCudnn, defineGraph, describeTensor, ops } from '@warpline/cudnn';
import { createDevice } from '@warpline/occa';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { test } from 'vitest';
import { checkRandomPrograms, SPAN } from '../../packages/cuda/test/gpu/order-model.ts';

const OKL = `@kernel void axpy(const int n, const float a, const float *x, float *y) {
  for (int i = 0; i < n; ++i; @tile(32, @outer, @inner)) y[i] += a * x[i];
}`;

const vector = describeTensor('f32', [SPAN]);
const graphFor = (alpha: number) =>
  defineGraph({ x: vector }, ({ x }) => ({ y: ops.transform(x, { alpha, beta: 1 }) }));

describeBackends('Libraries', [needs.gpu, needs.nvrtc, needs.cublas, needs.cudnn], (backend) => {
  test("keep the program's order on four streams", { timeout: 3_600_000 }, async () => {
    await using gpu = await createContext({ backend });
    using blas = await createCublas(gpu);
    using cudnn = await createCudnn(gpu);
    using add = await cudnn.plan(graphFor(1));
    using subtract = await cudnn.plan(graphFor(-1));
    using device = await createDevice({ mode: 'CUDA', context: gpu });
    using okl = await device.buildKernel({ source: OKL, name: 'axpy' });
    using one = gpu.from(Float32Array.of(1));
    const asProduct = { m: SPAN, n: 1, k: 1, beta: 1 };
    await checkRandomPrograms(gpu, [
      (a, x, y, stream) => blas.axpy(a, x, y, { stream }),
      (alpha, x, y, stream) => blas.gemm(x, one, y, { ...asProduct, alpha, stream }),
      (alpha, x, y, stream) => blas.matmul(x, one, y, { ...asProduct, alpha, stream }),
      (a, x, y, stream) => (a > 0 ? add : subtract).run({ x, y }, { stream }),
      (a, x, y, stream) => gpu.withStream(stream, () => okl.run(SPAN, a, x, y)),
    ]);
  });
});
