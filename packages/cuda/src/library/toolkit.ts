import type { Backend } from '@warpline/core';
import { bindInterface, cublasLtSpec, openToolkitLibrary } from '@warpline/core/internal';
import type { InterfaceTable, RawInterface } from '@warpline/core/raw';

/** How to recognise one of NVIDIA's libraries, and how a user gets it. */
export interface ToolkitLibrary {
  /** What messages call it. */
  readonly name: string;
  /** Its versioned file name. */
  fileName(cudaMajor: number, windows: boolean): string;
  /** Files beside it to load first, which it would otherwise seek in vain. */
  companions?(cudaMajor: number, windows: boolean): RegExp;
  /** Its package on conda-forge. */
  readonly conda: string;
  /** Its package on PyPI. */
  pip(cudaMajor: number): string;
}

/** Libraries that others link to. Open them first, since the system's loader may not find them. */
export const toolkitLibraries: { readonly cublasLt: ToolkitLibrary } = { cublasLt: cublasLtSpec };

/** Finds and opens one of NVIDIA's libraries. A `LoadError` says how to install a missing one. */
export function bindToolkitLibrary<const T extends InterfaceTable>(
  backend: Backend,
  library: ToolkitLibrary,
  table: T,
): RawInterface<T> {
  return bindInterface(openToolkitLibrary(backend, library), table);
}
