// A backend's own `open` never unloads, so the system's loader is called directly.
import type { Backend, NativeLibrary } from '@warpline/core';
import { bindInterface, HandleRegistry, openLibrary, perBackend } from '@warpline/core/internal';

export interface UnloadableLibrary {
  readonly symbol: NativeLibrary['symbol'];
  readonly unload: () => void;
}

const loaderInterface = {
  dlopen: { result: 'pointer', parameters: ['string', 'i32'] },
  dlsym: { result: 'pointer', parameters: ['pointer', 'string'] },
  dladdr: { result: 'i32', parameters: ['pointer', 'pointer'] },
  dlclose: { result: 'i32', parameters: ['pointer'] },
  dlerror: { result: 'string', parameters: [] },
} as const;

const RTLD_NOW = 2;
const RTLD_LOCAL = process.platform === 'darwin' ? 4 : 0;

const loaderOf = perBackend((backend: Backend) => {
  const names = ['libdl.so.2', 'libSystem.B.dylib', 'libc.so'];
  return bindInterface(openLibrary(backend, 'The loader', names), loaderInterface);
});

const RELEASERS = { open: loaderOf, stages: { dlclose: 'containers' } } as const;

/** What a Worker leaves loaded is unloaded with its memory. */
export function openShared(backend: Backend, path: string): UnloadableLibrary {
  // All are bound first, since binding one may clear the loader's error.
  const { dlopen, dlsym, dladdr, dlerror } = loaderOf(backend);
  const registry = new HandleRegistry<'dlclose'>({ backend }, RELEASERS);
  let reason: string | null = null;
  const { native: handle, release } = registry.own('dlclose', (out) => {
    out[0] = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    reason = dlerror();
  });
  if (!handle) throw new Error(reason ?? 'the library did not load');
  // An OpenMP runtime keeps its threads between kernels, so it must outlast the one that loaded it.
  const inRuntime = dlsym(handle, 'omp_get_max_threads');
  // A `Dl_info`, which starts with the file's name.
  const info = new BigUint64Array(4);
  if (inRuntime && dladdr(inRuntime, info) !== 0) dlopen(info[0] as bigint, RTLD_NOW | RTLD_LOCAL);
  return { symbol: (name) => dlsym(handle, name) || undefined, unload: release };
}
