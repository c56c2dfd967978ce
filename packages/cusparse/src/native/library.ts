import { type Backend, type ErrorCode, NativeError } from '@warpline/core';
import { statusName } from '@warpline/core/library';
import type { RawInterface } from '@warpline/core/raw';
import { bindToolkitLibrary, Library, toolkitLibraries } from '@warpline/cuda/library';
import { cusparseStatus_t } from '../generated/cusparse-constants.ts';
import { cusparseInterface } from '../generated/cusparse-interface.ts';

export type Table = typeof cusparseInterface;

const explanations: { readonly [status: number]: readonly [ErrorCode, string] } = {
  [cusparseStatus_t.CUSPARSE_STATUS_NOT_INITIALIZED]: [
    'NATIVE_FAILURE',
    'cuSPARSE could not start. The GPU may be out of memory, or too old for this version of cuSPARSE.',
  ],
  [cusparseStatus_t.CUSPARSE_STATUS_ALLOC_FAILED]: [
    'OUT_OF_MEMORY',
    'Dispose arrays and call pool.trim().',
  ],
  [cusparseStatus_t.CUSPARSE_STATUS_ARCH_MISMATCH]: ['UNSUPPORTED', 'This needs a newer GPU.'],
  [cusparseStatus_t.CUSPARSE_STATUS_NOT_SUPPORTED]: [
    'UNSUPPORTED',
    'This version of cuSPARSE has no kernel for these types and sizes.',
  ],
  [cusparseStatus_t.CUSPARSE_STATUS_INSUFFICIENT_RESOURCES]: [
    'UNSUPPORTED',
    'The matrices are too large for one call of cuSPARSE. Work on blocks of their rows.',
  ],
};

export const cusparse: Library<Table> = new Library({
  open: (backend) => bindToolkitLibrary(backend, toolkitLibraries.cusparse, cusparseInterface),
  failure(functionName, status) {
    const failure = { functionName, status, statusName: statusName(cusparseStatus_t, status) };
    const [code, advice] = explanations[status] ?? [];
    return new NativeError(failure, code, advice);
  },
  destructors: { cusparseDestroy: 'synchronizing' },
  slowCalls: {
    cusparseCreate: 'loading',
    cusparseCsr2cscEx2: 'enqueuing',
    cusparseSpGEMM_workEstimation: 'enqueuing',
    cusparseSpGEMM_estimateMemory: 'enqueuing',
    cusparseSpGEMM_compute: 'enqueuing',
    cusparseSpGEMM_copy: 'enqueuing',
    cusparseSpSM_analysis: 'enqueuing',
    cusparseSpSV_analysis: 'enqueuing',
  },
  calls: {
    immediate: /Create|_createDescr$|_bufferSize$|GetSize$/,
    setting: /Set(Stream|PointerMode|Attribute|Pointers)$/,
    enqueuing: /(SpM[VM]|_solve|SparseToDense|Xcsr2coo)$/,
  },
});

/** Opens cuSPARSE through a backend. Its functions return their status. */
export const rawCusparse: (backend: Backend) => RawInterface<typeof cusparseInterface> =
  cusparse.raw;
