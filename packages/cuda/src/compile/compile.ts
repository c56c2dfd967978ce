import { resolveBackend } from '../backends.ts';
import type { ObjectCode } from '../object-code.ts';
import { type CompileOptions, prepareJob, type Source } from './options.ts';

let loading: Promise<typeof import('./cached-build.ts')> | undefined;

/** It is left out of the import, and a context loads it while the driver starts. */
function loadCachedBuild(): NonNullable<typeof loading> {
  loading ??= import('./cached-build.ts');
  return loading;
}

/** Takes the steps before a first look in the cache, which are slow only once. It fixes no choice of NVRTC. */
export async function warmUpCompile(arch: CompileOptions['arch']): Promise<void> {
  const { lookAhead } = await loadCachedBuild();
  await lookAhead(await prepareJob('', { arch }));
}

/**
 * Compiles CUDA C++ with NVRTC or nvcc, off the main thread. It needs no GPU. Results are cached on
 * disk, and a hit starts neither. Rejects with a `CompileError` that points into the source.
 */
export async function compile(source: Source, options: CompileOptions): Promise<ObjectCode> {
  const job = await prepareJob(source, options);
  const backend = await resolveBackend(options.backend);
  const { cachedBuild } = await loadCachedBuild();
  return cachedBuild(job, backend, options);
}
