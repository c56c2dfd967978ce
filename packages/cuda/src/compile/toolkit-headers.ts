import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { LocatedLibrary } from '@warpline/core/internal';

/** From NVRTC's folder to the headers installed with it. */
const LAYOUTS = [
  '../include', // A toolkit, conda, or CUDA 13's wheels
  '../../include', // The same under bin\x64, and Debian's /usr/lib/<triplet>
  '../../cuda_runtime/include', // CUDA 12's wheels
  '../../cuda_cccl/include',
  '../../cuda_nvcc/include',
];

/** The files by which a folder is known to be CUDA's. */
const LANDMARKS = ['cuda_fp16.h', 'cub/cub.cuh', 'crt/host_defines.h'];

/** The search takes some forty system calls, which would be much of a hit in the cache. */
const searched = new Map<string, readonly string[]>();

/** The folders with the CUDA headers that belong to an NVRTC. They are looked for once in a thread. */
export function toolkitIncludePaths({ path }: Pick<LocatedLibrary, 'path'>): readonly string[] {
  const found = searched.get(path) ?? findIncludePaths(path);
  searched.set(path, found);
  return found;
}

function findIncludePaths(path: string): string[] {
  const folders = [dirname(realpathSync(path)), dirname(path)];
  const candidates = folders
    .flatMap((folder) => LAYOUTS.map((layout) => resolve(folder, layout)))
    .flatMap((folder) => [folder, join(folder, 'cccl')])
    .filter((folder) => LANDMARKS.some((file) => existsSync(join(folder, file))));
  return [...new Set(candidates.map((folder) => realpathSync(folder)))];
}

/** `<cub/cub.cuh>` brings in host code, which NVRTC refuses. Its stand-in has CUB's device side. */
export function standInHeaders(toolkitPaths: readonly string[]): Record<string, string> {
  const root = toolkitPaths.find((folder) => existsSync(join(folder, 'cub/block')));
  if (!root) return {};
  const lines = ['cub/warp', 'cub/block'].flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter((file) => /^(warp|block)_\w+\.cuh$/.test(file))
      .map((file) => `#include <${folder}/${file}>\n`),
  );
  return { 'cub/cub.cuh': lines.join('') };
}

const CCCL_HEADER = /^(cub|thrust|cuda|nv)\//;
const RUNTIME_HEADER =
  /^(cuda_\w+|cooperative_groups(\/.*)?|mma|vector_\w+|math_constants|cuComplex|crt\/.*)\.h$/;
const STANDARD_HEADER =
  /^(c?(stdint|stddef|stdio|stdlib|math|limits|float|assert)(\.h)?|type_traits|utility|array|tuple)$/;

/** What to do about a header that could not be opened. */
export function adviceOnMissingHeader(header: string, cudaMajor: number): string {
  if (STANDARD_HEADER.test(header)) {
    return "NVRTC has no host headers. Math functions and printf are built in; for the rest use CUDA's, such as <cuda/std/cstdint>.";
  }
  if (header.startsWith('curand')) {
    return "Install cuRAND's headers beside NVRTC: conda's libcurand-dev, or pip's nvidia-curand.";
  }
  if (!CCCL_HEADER.test(header) && !RUNTIME_HEADER.test(header)) {
    return 'Name its folder in `includePaths`, or give its text in `headers`.';
  }
  const wheels =
    cudaMajor === 12
      ? 'nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12'
      : 'nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt';
  return (
    `${header} is one of CUDA's headers. Install them beside NVRTC, with ` +
    `\`conda install -c conda-forge cuda-cudart-dev cuda-version=${cudaMajor}\` or ` +
    `\`pip install ${wheels}\`, or name their folder in \`includePaths\`.`
  );
}
