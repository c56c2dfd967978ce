import { type Backend, type ErrorCode, NativeError } from '@warpline/core';
import { statusName } from '@warpline/core/library';
import type { RawInterface } from '@warpline/core/raw';
import { bindToolkitLibrary, Library, toolkitLibraries } from '@warpline/cuda/library';
import { cufftResult } from './generated/cufft-constants.ts';
import { cufftInterface } from './generated/cufft-interface.ts';

const UNSUPPORTED_SIZE = [
  'UNSUPPORTED',
  'cuFFT has no plan for these sizes. Beyond 2³¹ elements, sizes need small prime factors.',
] as const;

const explanations: { readonly [status: number]: readonly [ErrorCode, string] } = {
  [cufftResult.CUFFT_ALLOC_FAILED]: [
    'OUT_OF_MEMORY',
    "cuFFT allocates a plan's tables itself. Dispose arrays and call pool.trim().",
  ],
  [cufftResult.CUFFT_INVALID_SIZE]: UNSUPPORTED_SIZE,
  [cufftResult.CUFFT_NOT_SUPPORTED]: UNSUPPORTED_SIZE,
  [cufftResult.CUFFT_MISSING_DEPENDENCY]: [
    'LOAD_FAILED',
    'cuFFT compiles this plan, and needs NVRTC and nvJitLink beside it. `warpline doctor` looks for both.',
  ],
};

function failure(functionName: string, status: number): NativeError {
  const isRefused =
    functionName === 'cufftMakePlanMany64' && status === cufftResult.CUFFT_INVALID_PLAN;
  const [code, advice] = isRefused ? UNSUPPORTED_SIZE : (explanations[status] ?? []);
  const name = statusName(cufftResult, status);
  return new NativeError({ functionName, status, statusName: name }, code, advice);
}

/** A plan's handle is an `int`, and the kit passes a handle as a word. Both take one register. */
const table = {
  ...cufftInterface,
  cufftDestroy: { result: 'i32', parameters: ['u64'] },
} as const;

export const cufft: Library<typeof table> = new Library({
  open: (backend) => bindToolkitLibrary(backend, toolkitLibraries.cufft, table),
  failure,
  slowCalls: { cufftCreate: 'synchronizing', cufftMakePlanMany64: 'synchronizing' },
  calls: { setting: /^cufftSet(Stream|WorkArea)$/, enqueuing: /^cufftExec/ },
});

/** Opens cuFFT through a backend. Its functions return their status. */
export const rawCufft: (backend: Backend) => RawInterface<typeof cufftInterface> = new Library({
  open: (backend) => bindToolkitLibrary(backend, toolkitLibraries.cufft, cufftInterface),
  failure,
}).raw;
