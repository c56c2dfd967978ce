// Kernels launch kernels through CUDA's device runtime, a library that they must be linked with.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Backend, LoadError } from '@warpline/core';
import {
  installCommand,
  locateToolkitLibrary,
  nvrtcSpec,
  searchDirectories,
  thisHost,
} from '@warpline/core/internal';
import { asBuffer } from '../image-format.ts';
import { ObjectCode } from '../object-code.ts';
import { DEVICE_RUNTIME_PREFIX } from '../ptx.ts';

const FILE_NAME = 'libcudadevrt.a';
/** Beside NVRTC, and where CUDA 12's wheels and Windows have it. */
const LAYOUTS = [
  FILE_NAME,
  `../../cuda_runtime/lib/${FILE_NAME}`,
  '../lib/x64/cudadevrt.lib',
  '../../lib/x64/cudadevrt.lib',
];

/** Whether an image has calls of the device runtime. */
export function callsDeviceRuntime({ kind, bytes, launchesKernels }: ObjectCode): boolean {
  return launchesKernels || (kind !== 'library' && asBuffer(bytes).includes(DEVICE_RUNTIME_PREFIX));
}

/** The folder of NVRTC comes first, as the library should be of the compiler's version. */
function candidates(backend: Backend): string[] {
  const folders = searchDirectories(thisHost);
  try {
    folders.unshift(dirname(locateToolkitLibrary(backend, nvrtcSpec).path));
  } catch (error) {
    if (!(error instanceof LoadError)) throw error;
  }
  return [...new Set(folders)];
}

/** The device runtime, if a link of these inputs needs it. */
export async function deviceRuntimeFor(
  backend: Backend,
  inputs: readonly ObjectCode[],
): Promise<ObjectCode[]> {
  const isGiven = inputs.some(({ name }) => name.includes('cudadevrt'));
  if (isGiven || !inputs.some(callsDeviceRuntime)) return [];
  const folders = candidates(backend);
  const path = folders
    .flatMap((folder) => LAYOUTS.map((layout) => join(folder, layout)))
    .find((each) => existsSync(each));
  if (path) return [await ObjectCode.fromFile(path)];
  throw new LoadError(
    `Kernels that launch kernels need CUDA's device runtime (${FILE_NAME}), which was not found.`,
    folders,
    `Install it with ${installCommand('nvrtc')}, ` +
      '`conda install -c conda-forge cuda-cudart-dev` or `pip install nvidia-cuda-runtime`.',
  );
}
