// A backend's own `open` never unloads, so the system's loader is called directly.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, unlinkSync } from 'node:fs';
import { delimiter, dirname, join, resolve, toNamespacedPath } from 'node:path';
import type { Backend } from '@warpline/core';
import { bindInterface, openLibrary, perBackend } from '@warpline/core/internal';
import { isFile } from '../../okl/preprocess/includes.ts';
import type { UnloadableLibrary } from './posix-loader.ts';

const loaderInterface = {
  LoadLibraryExW: { result: 'pointer', parameters: ['pointer', 'pointer', 'u32'] },
  GetModuleHandleExW: { result: 'i32', parameters: ['u32', 'pointer', 'pointer'] },
  GetProcAddress: { result: 'pointer', parameters: ['pointer', 'string'] },
  FreeLibrary: { result: 'i32', parameters: ['pointer'] },
} as const;

const LOAD_WITH_ALTERED_SEARCH_PATH = 8;
const GET_MODULE_HANDLE_EX_FLAG_PIN = 1;

/** The C++ and OpenMP runtimes of MinGW and of LLVM. */
const RUNTIMES = [
  ...['libwinpthread-1.dll', 'libgcc_s_seh-1.dll', 'libstdc++-6.dll', 'libgomp-1.dll'],
  ...['libunwind.dll', 'libc++.dll', 'libomp.dll'],
];

const loaderOf = perBackend((backend: Backend) =>
  bindInterface(openLibrary(backend, 'The loader', ['kernel32.dll']), loaderInterface),
);

const wide = (text: string): Buffer => Buffer.from(`${text}\0`, 'utf16le');

const load = (backend: Backend, path: string): bigint =>
  loaderOf(backend).LoadLibraryExW(
    wide(toNamespacedPath(path)),
    null,
    LOAD_WITH_ALTERED_SEARCH_PATH,
  );

/**
 * Loads, for good, the runtimes that lie beside a compiler. Windows would look for them along `PATH`,
 * which may lack that folder or have another program's older copies first.
 */
export function loadRuntimesOf(backend: Backend, program: string): void {
  const folders = ['', ...(process.env.PATH?.split(delimiter) ?? [])];
  const found = folders
    .map((folder) => resolve(folder, program))
    .find((path) => isFile(path) || isFile(`${path}.exe`));
  if (found) for (const name of RUNTIMES) load(backend, join(dirname(found), name));
}

function deleteUnlessLoaded(path: string): void {
  try {
    unlinkSync(path);
  } catch {
    // Windows refuses while some process has it loaded.
  }
}

const swept = new Set<string>();

/**
 * A loaded DLL can be moved, but not deleted. So it leaves its scratch folder for one that all
 * processes share, and each deletes there what those before it had loaded when they ended.
 */
function moveAside(path: string): string {
  const folder = join(dirname(dirname(path)), 'warpline-loaded');
  mkdirSync(folder, { recursive: true });
  if (!swept.has(folder))
    for (const name of readdirSync(folder)) deleteUnlessLoaded(join(folder, name));
  swept.add(folder);
  const moved = join(folder, `${randomUUID()}.dll`);
  renameSync(path, moved);
  return moved;
}

/** `path` lies in a scratch folder, which can be deleted afterwards. */
export function openDll(backend: Backend, path: string): UnloadableLibrary {
  const { GetModuleHandleExW, GetProcAddress, FreeLibrary } = loaderOf(backend);
  const handle = load(backend, path);
  if (!handle)
    throw new Error("the library did not load: the compiler's DLLs must be beside it, or on PATH");
  // A runtime keeps threads and their variables between kernels, so it must outlast this one.
  for (const name of RUNTIMES)
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, wide(name), new BigUint64Array(1));
  try {
    const moved = moveAside(path);
    return {
      symbol: (name) => GetProcAddress(handle, name) || undefined,
      unload(): void {
        FreeLibrary(handle);
        deleteUnlessLoaded(moved);
      },
    };
  } catch (error) {
    FreeLibrary(handle);
    throw error;
  }
}
