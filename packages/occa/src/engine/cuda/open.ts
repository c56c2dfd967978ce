// Imports `@warpline/cuda`, which is optional, before anything that needs it.
import { ArgumentError, type Backend, LoadError } from '@warpline/core';
import { howToInstall, locateToolkitLibrary, nvrtcSpec } from '@warpline/core/internal';
import { checkNotDisposed, describe, messageOf } from '@warpline/core/library';
import type * as Cuda from '@warpline/cuda';
import type { Engine } from '../engine.ts';

async function importCuda(): Promise<typeof Cuda> {
  const cuda = await import('@warpline/cuda').catch((error) => {
    const problem = 'CUDA mode needs the package @warpline/cuda.';
    throw new LoadError(problem, [messageOf(error)], howToInstall('cuda'));
  });
  if (cuda.LoadError === LoadError) return cuda;
  const problem = '@warpline/cuda and @warpline/occa use different copies of @warpline/core.';
  throw new LoadError(problem, [], 'Install the same version of all @warpline packages.');
}

/** Uses `shared`, a `Context` of the caller's, or else makes one on a GPU. */
export async function openCuda(
  backend: Backend,
  ordinal: number | undefined,
  shared: unknown,
): Promise<Engine> {
  const cuda = await importCuda();
  if (shared !== undefined && !(shared instanceof cuda.Context)) {
    throw new ArgumentError('context', 'a Context of @warpline/cuda', describe(shared));
  }
  if (shared) checkNotDisposed(shared);
  const { CudaEngine } = await import('./engine.ts');
  const engine = new CudaEngine(
    shared ?? (await cuda.createContext({ device: ordinal, backend })),
    !shared,
  );
  try {
    locateToolkitLibrary(backend, nvrtcSpec);
    return engine;
  } catch (error) {
    engine.refCount.release();
    throw error;
  }
}
