import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LoadError } from '../errors.ts';
import type { Backend } from '../native/backend.ts';
import { bindInterface, type OpenLibrary, perBackend } from '../native/bind-interface.ts';
import { truncationOf } from './open.ts';
import { cublasLtSpec, cudnnFileName, cudnnSpec, nvrtcSpec } from './specs.ts';
import { locateToolkitLibrary, openToolkitLibrary } from './toolkit.ts';

const SUB_LIBRARIES = [
  '_graph',
  '_ops',
  '_cnn',
  '_heuristic',
  '_engines_precompiled',
  '_engines_runtime_compiled',
];

/**
 * Opens cuDNN. Its main library is a shim that loads the rest on first use and aborts the process
 * where some are missing, so they are checked, and its dependencies loaded, beforehand.
 */
export const openCudnn: (backend: Backend) => OpenLibrary = perBackend((backend) => {
  // cuBLASLt comes first: cuDNN's file name does not tell its CUDA version.
  openToolkitLibrary(backend, cublasLtSpec);
  openToolkitLibrary(backend, nvrtcSpec);
  const { path, cudaMajor } = locateToolkitLibrary(backend, cudnnSpec);
  const remedy = `Install cuDNN whole: \`pip install ${cudnnSpec.pip(cudaMajor)}\`, or conda's libcudnn.`;
  const parts = SUB_LIBRARIES.map((part) =>
    join(dirname(path), cudnnFileName(part, process.platform === 'win32')),
  );
  const missing = parts.filter((file) => !existsSync(file));
  if (missing.length > 0) throw new LoadError('Parts of cuDNN are missing.', missing, remedy);
  const damaged = parts.flatMap((file) => truncationOf(file) ?? []);
  if (damaged.length > 0) throw new LoadError('Parts of cuDNN are damaged.', damaged, remedy);

  const library = openToolkitLibrary(backend, cudnnSpec);
  const { cudnnGetCudartVersion } = bindInterface(library, {
    cudnnGetCudartVersion: { result: 'u64', parameters: [] },
  });
  const builtFor = Number(cudnnGetCudartVersion() / 1000n);
  if (builtFor !== cudaMajor) {
    const problem = `cuDNN is built for CUDA ${builtFor}, but the other libraries for CUDA ${cudaMajor}.`;
    throw new LoadError(problem, [path], remedy);
  }
  return library;
});
