import type { Backend } from '@warpline/core';
import type { RawInterface } from '@warpline/core/raw';
import { openClOf } from './engine/opencl/library.ts';
import type { openClInterface } from './generated/opencl-interface.ts';

export type { NativeCall, Pointer } from '@warpline/core';
export type { RawFunction, RawInterface } from '@warpline/core/raw';
export { findLibocca, type LiboccaInstallation } from './engine/libocca/installation.ts';
export * from './generated/opencl-constants.ts';
export { openClInterface } from './generated/opencl-interface.ts';

/** OpenCL 1.2's own functions, through a backend. Their statuses are not checked. */
export function rawOpenCl(backend: Backend): RawInterface<typeof openClInterface> {
  return openClOf(backend).raw;
}
