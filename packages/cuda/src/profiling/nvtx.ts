// NVTX is a library of headers. For programs that cannot include them NVIDIA also builds it as a
// shared library, which passes each call to whatever tool NVTX_INJECTION64_PATH names.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Backend, LoadError } from '@warpline/core';
import {
  bindInterface,
  openLibrary,
  perBackend,
  type RawInterface,
  searchDirectories,
  thisHost,
} from '@warpline/core/internal';

/** From CUDA 12.9 on, and before. Neither depends on the toolkit, so either serves any version. */
const FILE_NAMES = ['libnvtx3interop.so.1', 'libnvToolsExt.so.1'];

const nvtxInterface = {
  nvtxRangePushA: { result: 'i32', parameters: ['string'] },
  nvtxRangePop: { result: 'i32', parameters: [] },
  nvtxRangeStartA: { result: 'u64', parameters: ['string'] },
  nvtxRangeEnd: { result: 'void', parameters: ['u64'] },
} as const;

type Nvtx = RawInterface<typeof nvtxInterface>;

/** A profiler sets this before it starts the process. */
const isProfiled = Boolean(process.env.NVTX_INJECTION64_PATH);

const openNvtx = perBackend((backend): Nvtx | undefined => {
  const found = searchDirectories(thisHost)
    .flatMap((folder) => FILE_NAMES.map((name) => join(folder, name)))
    .filter(existsSync);
  const remedy =
    'The profile will show no ranges. Install NVTX with `conda install -c conda-forge cuda-nvtx` ' +
    'or `pip install nvidia-nvtx`, or name its folder in WARPLINE_LIBRARY_PATH.';
  try {
    const library = openLibrary(backend, 'NVTX', [...found, ...FILE_NAMES], remedy);
    return bindInterface(library, nvtxInterface);
  } catch (error) {
    if (!(error instanceof LoadError)) throw error;
    // Being profiled must not break a program.
    process.emitWarning(error.message, 'WarplineWarning');
    return undefined;
  }
});

/** NVTX, where a profiler is listening. Without one it is not even looked for. */
export function activeNvtx(backend: Backend): Nvtx | undefined {
  return isProfiled ? openNvtx(backend) : undefined;
}
