import type { NativeLibrary } from '@warpline/core';
import { koffi } from './koffi.ts';
import { uninterrupted } from './stop-gate.ts';

const RTLD_NOW = 2;

/**
 * Calls the system's loader as any other function. koffi's own `load` and `symbol` cannot survive a
 * termination (see stop-gate.ts), and a large library takes long to load.
 */
function posixLoader(): (path: string) => NativeLibrary {
  const libc = koffi().load(null);
  const dlopen = libc.func('void *dlopen(str, int)');
  const dlsym = libc.func('void *dlsym(void *, str)');
  const dlerror = libc.func('str dlerror()');
  return (path) => {
    const handle: bigint | null = dlopen(path, RTLD_NOW);
    if (handle) return { symbol: (name) => dlsym(handle, name) ?? undefined };
    throw new Error(`Failed to load shared library: ${dlerror()}`.replace(`${path}: `, ''));
  };
}

function windowsLoader(): (path: string) => NativeLibrary {
  const loadLibrary = koffi().load('kernel32.dll').func('void *LoadLibraryW(str16)');
  return (path) => {
    const library = uninterrupted(() => koffi().load(path));
    // koffi unloads a library with its handle. A reference that is never given back prevents that.
    loadLibrary(path);
    return {
      symbol(name) {
        try {
          return uninterrupted(() => koffi().address(library.symbol(name)));
        } catch {
          return undefined;
        }
      },
    };
  };
}

let loader: ((path: string) => NativeLibrary) | undefined;

/** Loads a library for good: its own threads may outlive the Worker that opened it. */
export function open(path: string): NativeLibrary {
  loader ??= uninterrupted(process.platform === 'win32' ? windowsLoader : posixLoader);
  return loader(path);
}
