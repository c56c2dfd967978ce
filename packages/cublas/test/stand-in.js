import { cublasStatus_t, rawCublas } from '@warpline/cublas/raw';
import { rawDriver } from '@warpline/cuda/raw';
import { fakeHasFaulted, withStandIns } from '@warpline/testkit/safety';

/** What needs no GPU, and so is left to the real library. */
const HOST_ONLY = /^cublasLt(MatmulDesc|MatrixLayout|MatmulPreference)/;

/**
 * A backend over the fake driver whose cuBLAS notes its `calls` and computes nothing. `failures`
 * takes the status of each function that is to fail.
 */
export function standInFor(real) {
  const calls = [];
  const failures = new Map();
  const answerFor = (name) => (args, callReal) => {
    calls.push({ name, args });
    if (name === 'cublasCreate_v2') args[0][0] = BigInt(calls.length);
    if (name === 'cublasLtMatmulAlgoGetHeuristic') args.at(-1)[0] = 1;
    // As the real one does.
    if (name === 'cublasDestroy_v2') rawDriver(real).cuCtxSynchronize();
    if (failures.has(name)) return failures.get(name);
    if (HOST_ONLY.test(name)) return callReal();
    return fakeHasFaulted(real) ? cublasStatus_t.CUBLAS_STATUS_EXECUTION_FAILED : 0;
  };
  const backend = withStandIns(real, (name) =>
    /^cublas/.test(name) ? answerFor(name) : undefined,
  );
  // Looked up now, since what a Worker leaves is destroyed by the function's address alone.
  void rawCublas(backend).cublasDestroy_v2;
  return { backend, calls, failures };
}
