import { type Backend, type ErrorCode, NativeError } from '@warpline/core';
import { statusName } from '@warpline/core/library';
import type { RawInterface } from '@warpline/core/raw';
import { bindToolkitLibrary, Library, toolkitLibraries } from '@warpline/cuda/library';
import { cublasStatus_t } from '../generated/cublas-constants.ts';
import { cublasInterface } from '../generated/cublas-interface.ts';
import { cublasLtInterface } from '../generated/cublaslt-interface.ts';

const explanations: { readonly [status: number]: readonly [ErrorCode, string] } = {
  [cublasStatus_t.CUBLAS_STATUS_NOT_INITIALIZED]: [
    'NATIVE_FAILURE',
    'cuBLAS could not start. The GPU may be out of memory, or too old for this version of cuBLAS.',
  ],
  [cublasStatus_t.CUBLAS_STATUS_ALLOC_FAILED]: [
    'OUT_OF_MEMORY',
    'Dispose arrays and call pool.trim(), or give createCublas a larger workspaceBytes.',
  ],
  [cublasStatus_t.CUBLAS_STATUS_ARCH_MISMATCH]: ['UNSUPPORTED', 'This needs a newer GPU.'],
  [cublasStatus_t.CUBLAS_STATUS_NOT_SUPPORTED]: [
    'UNSUPPORTED',
    'cuBLAS has no kernel for these types, sizes and alignments on this GPU.',
  ],
};

/** The error for a failing status of either library. */
export function cublasFailure(functionName: string, status: number, advice?: string): NativeError {
  const [code, usualAdvice] = explanations[status] ?? [];
  const failure = { functionName, status, statusName: statusName(cublasStatus_t, status) };
  return new NativeError(failure, code, advice ?? usualAdvice);
}

const failure = (functionName: string, status: number): Error =>
  cublasFailure(functionName, status);

export const cublasLt: Library<typeof cublasLtInterface> = new Library({
  open: (backend) => bindToolkitLibrary(backend, toolkitLibraries.cublasLt, cublasLtInterface),
  failure,
  calls: { immediate: /Create$|GetHeuristic$/, setting: /SetAttribute$/, enqueuing: /Matmul$/ },
});

export const cublas: Library<typeof cublasInterface> = new Library({
  open: (backend) => bindToolkitLibrary(backend, toolkitLibraries.cublas, cublasInterface),
  failure,
  destructors: { cublasDestroy_v2: 'synchronizing' },
  slowCalls: { cublasCreate_v2: 'loading' },
  // Warpline has the reductions write their results to the device.
  calls: {
    setting: /^cublasSet(Stream|Workspace|MathMode|PointerMode)/,
    fewKernels: /axpy|scal|dot|nrm2|asum|amax/i,
    manyKernels: /gem[mv]|trs[mv]/i,
  },
});

/** Opens cuBLASLt through a backend. Its functions return their status. */
export const rawCublasLt: (backend: Backend) => RawInterface<typeof cublasLtInterface> =
  cublasLt.raw;

/** Opens cuBLAS through a backend. Its functions return their status. */
export const rawCublas: (backend: Backend) => RawInterface<typeof cublasInterface> = cublas.raw;
