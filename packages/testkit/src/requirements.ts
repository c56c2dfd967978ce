import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Backend, LoadError } from '@warpline/core';
import * as core from '@warpline/core/internal';
import { interfacesOf } from '@warpline/core/raw';
import { hasCCompiler } from './native-fixtures.ts';
import { ciPrefixes, hasModules, hasNumPy, pythonPath, pytorchPath } from './python.ts';

/** Something that a test needs of the machine. */
export interface Requirement {
  /** What is missing, or undefined where all is there. */
  readonly missing: string | undefined;
  /** Whether CI may go without it: true only of hardware, and of what no registry carries. */
  readonly optionalInCi?: boolean;
  /** Whether `test:gpu` requires it even though it is optional in CI. */
  readonly isGpu?: boolean;
  /** Whether `test:gpu` may go without it, though CI may not. */
  readonly optionalWithGpu?: boolean;
}

export type BackendName = 'napi' | 'ffi';

/** Imports a backend by path: the backends' tests use this package, so it cannot depend on them. */
export async function importBackend(name: BackendName): Promise<Backend> {
  const entry = new URL(`../../backend-${name}/dist/index.js`, import.meta.url);
  return (await import(entry.href)).loadBackend();
}

const ffi = await importBackend('ffi');
const napiIsBuilt = await importBackend('napi').then(Boolean, () => false);

function lazily(
  what: string,
  isThere: () => unknown,
  traits: Partial<Requirement> = {},
): Requirement {
  let found: boolean | undefined;
  return {
    ...traits,
    get missing() {
      try {
        found ??= Boolean(isThere());
      } catch (error) {
        if (!(error instanceof LoadError)) throw error;
        found = false;
      }
      return found ? undefined : what;
    },
  };
}

function deviceCount(): number {
  const { cuInit, cuDeviceGetCount } = interfacesOf(ffi).context;
  return cuInit(0) === 0 ? core.outInt(cuDeviceGetCount) : 0;
}

const library = (spec: core.LibrarySpec): Requirement =>
  lazily(spec.name, () => core.locateToolkitLibrary(ffi, spec));

const stubPath = join(process.env.CUDA_HOME ?? '/usr/local/cuda', 'lib/stubs/libcuda.so');

/** `CUDACXX`, else that of `.ci/install`, else the one on `PATH`. */
const nvccPath = [
  process.env.CUDACXX ?? '',
  join(ciPrefixes, 'nvcc/bin/nvcc'),
  ...(process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'nvcc')),
  '/usr/local/cuda/bin/nvcc',
].find((path) => existsSync(path));

const cuda12Path = join(ciPrefixes, 'cuda-12.2/lib');

export const needs = {
  driverStub: {
    path: stubPath,
    missing: existsSync(stubPath) ? undefined : "NVIDIA's driver stub under CUDA_HOME",
    optionalWithGpu: true,
  },
  napi: lazily('the N-API addon', () => napiIsBuilt),
  compiler: lazily('a C compiler', hasCCompiler),
  nvrtc: library(core.nvrtcSpec),
  nvcc: { path: nvccPath, missing: nvccPath ? undefined : 'nvcc' },
  cuda12: {
    path: cuda12Path,
    missing: existsSync(cuda12Path) ? undefined : 'the CUDA 12 of .ci/install',
    optionalWithGpu: true,
  },
  nvJitLink: library(core.nvJitLinkSpec),
  cublas: library(core.cublasLtSpec),
  cudnn: library(core.cudnnSpec),
  cufft: library(core.cufftSpec),
  cusolver: library(core.cusolverSpec),
  cusparse: library(core.cusparseSpec),
  numpy: lazily(`NumPy 2 in ${pythonPath}`, hasNumPy),
  scipy: lazily(`SciPy in ${pythonPath}`, () => hasModules(pythonPath, 'scipy')),
  pytorch: lazily(
    `PyTorch and safetensors in ${pytorchPath}`,
    () => hasModules(pytorchPath, 'torch', 'safetensors'),
    { optionalWithGpu: true },
  ),
  transformers: lazily(
    `transformers in ${pythonPath}`,
    () => hasModules(pythonPath, 'transformers', 'torch'),
    {
      optionalInCi: true,
      isGpu: true,
    },
  ),
  gpu: lazily('a GPU', deviceCount, { optionalInCi: true, isGpu: true }),
  twoGpus: lazily('two GPUs', () => deviceCount() > 1, { optionalInCi: true }),
};

/** Whether a run that lacks the requirement must fail rather than skip. */
export function isMandatory({ isGpu, optionalInCi, optionalWithGpu }: Requirement): boolean {
  const { WARPLINE_TEST_REQUIRE: level } = process.env;
  if (level === 'gpu') return optionalInCi ? isGpu === true : !optionalWithGpu;
  return level === 'libraries' && !optionalInCi;
}
