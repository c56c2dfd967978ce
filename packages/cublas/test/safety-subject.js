// cuBLAS's part in the safety scenarios of packages/cuda/test/library-safety.
import { createCublas } from '@warpline/cublas';
import { createContext } from '@warpline/cuda';

export { standInFor } from './stand-in.js';

/** Handles, several kinds of descriptor, and NVRTC's programs. */
export const leastKindsOfObject = 4;

/** So narrow that cuBLAS splits the sum, and keeps the parts in its workspace. */
const [m, n, k] = [3, 5, 4096];
/** The first `m` rows of the input times all `n` of them. */
const SIZES = { m, n, k, transposeB: true };

function products(input) {
  const row = (index) => input.subarray(index * k, (index + 1) * k);
  return Array.from({ length: m * n }, (_, at) => {
    const other = row(at % n);
    return row(Math.floor(at / n)).reduce((sum, value, i) => sum + value * other[i], 0);
  });
}

function workload(title, mustCall, enqueue, reference = products, outputLength = m * n) {
  return {
    title,
    mustCall: ['cublasCreate_v2', 'cuMemAllocFromPoolAsync', ...mustCall],
    inputLength: n * k,
    outputLength,
    reference,
    async open({ gpu, stream, x, y, keep }) {
      const handle = keep(await createCublas(gpu, { stream, workspaceBytes: 2 ** 20 - 256 }));
      return { handle, run: () => enqueue(handle, x, y) };
    },
  };
}

export const workloads = [
  workload('matmul', ['cublasLtMatrixLayoutCreate', 'cublasLtMatmul'], (blas, x, y) =>
    blas.matmul(x, x, y, SIZES),
  ),
  workload('gemm', ['cublasGemmEx_64'], (blas, x, y) => blas.gemm(x, x, y, SIZES)),
];

export const uncapturedWorkloads = [
  workload(
    'reductions',
    ['cuMemHostAlloc', 'cuModuleLoadDataEx', 'cuLaunchKernel'],
    (blas, x, y) => {
      const index = y.as('i32');
      try {
        blas.iamax(x, { out: index });
      } finally {
        index.dispose();
      }
      y.fill(blas.nrm2Sync(x), { stream: blas.stream });
    },
    (input) => [Math.hypot(...input)],
    1,
  ),
];

export async function beginWork({ gpu, handle, x, keep }) {
  // Only a context's first handle is slow to make.
  const fresh = keep(await createContext({ backend: gpu.backend }));
  return { createCublas: createCublas(fresh), nrm2: handle.nrm2(x), iamax: handle.iamax(x) };
}

export function laterCalls({ gpu, handle, x, y }) {
  return {
    createCublas: () => createCublas(gpu),
    gemm: () => handle.gemm(x, x, y, SIZES),
    scal: () => handle.scal(2, y),
    dot: () => handle.dot(x, x),
    asumSync: () => handle.asumSync(x),
    'an empty axpy': () => handle.axpy(1, x, y, { n: 0 }),
  };
}
