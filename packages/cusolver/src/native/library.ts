import { type Backend, type ErrorCode, NativeError } from '@warpline/core';
import { statusName } from '@warpline/core/library';
import type { RawInterface } from '@warpline/core/raw';
import { bindToolkitLibrary, Library, toolkitLibraries } from '@warpline/cuda/library';
import { blasInterface } from '../generated/blas-interface.ts';
import { cublasStatus_t, cusolverStatus_t } from '../generated/cusolver-constants.ts';
import { cusolverInterface } from '../generated/cusolver-interface.ts';

/** By the ending of a status's name, which the two libraries share. */
const explanations: Readonly<Record<string, readonly [ErrorCode, string]>> = {
  NOT_INITIALIZED: [
    'NATIVE_FAILURE',
    'cuSOLVER could not start. The GPU may be out of memory, or too old for this version of cuSOLVER.',
  ],
  ALLOC_FAILED: ['OUT_OF_MEMORY', 'Dispose arrays and call pool.trim().'],
  ARCH_MISMATCH: ['UNSUPPORTED', 'This needs a newer GPU.'],
  NOT_SUPPORTED: ['UNSUPPORTED', 'cuSOLVER has no routine for this type and size on this GPU.'],
};

/** The error for a failing status of cuSOLVER or of cuBLAS. */
export function failure(functionName: string, status: number): NativeError {
  const statuses = functionName.startsWith('cublas') ? cublasStatus_t : cusolverStatus_t;
  const name = statusName(statuses, status);
  const [code, advice] = explanations[name.replace(/^.*_STATUS_/, '')] ?? [];
  return new NativeError({ functionName, status, statusName: name }, code, advice);
}

export const cusolver: Library<typeof cusolverInterface> = new Library({
  open: (backend) => bindToolkitLibrary(backend, toolkitLibraries.cusolver, cusolverInterface),
  failure,
  destructors: { cusolverDnDestroy: 'synchronizing' },
  slowCalls: { cusolverDnCreate: 'loading' },
  calls: { immediate: /Create|_bufferSize$/, setting: /SetStream$/ },
});

export const cublas: Library<typeof blasInterface> = new Library({
  open: (backend) => bindToolkitLibrary(backend, toolkitLibraries.cublas, blasInterface),
  failure,
  destructors: { cublasDestroy_v2: 'synchronizing' },
  slowCalls: { cublasCreate_v2: 'loading' },
  calls: { setting: /^cublasSet/, manyKernels: /gemm|trs[mv]|getrf/ },
});

/** Opens cuSOLVER's dense routines through a backend. They return their status. */
export const rawCusolver: (backend: Backend) => RawInterface<typeof cusolverInterface> =
  cusolver.raw;
