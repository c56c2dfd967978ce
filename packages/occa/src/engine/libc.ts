import type { Backend } from '@warpline/core';
import { bindInterface, openLibrary, perBackend } from '@warpline/core/internal';

const windows = process.platform === 'win32';

const libcInterface = {
  memmove: { result: 'void', parameters: ['pointer', 'pointer', 'u64'] },
  memset: { result: 'void', parameters: ['pointer', 'i32', 'u64'] },
  // POSIX only.
  posix_memalign: { result: 'i32', parameters: ['pointer', 'u64', 'u64'] },
  free: { result: 'void', parameters: ['pointer'] },
  getrlimit: { result: 'i32', parameters: ['i32', 'pointer'] },
  // Windows only.
  _aligned_malloc: { result: 'pointer', parameters: ['u64', 'u64'] },
  _aligned_free: { result: 'void', parameters: ['pointer'] },
} as const;

const FILE_NAMES = windows ? ['ucrtbase.dll'] : ['libc.so.6', 'libSystem.B.dylib', 'libc.so'];

export const libcOf = perBackend((backend: Backend) =>
  bindInterface(openLibrary(backend, 'The C library', FILE_NAMES), libcInterface),
);

/** The function that frees what `allocateAligned` gives. */
export const FREE_ALIGNED = windows ? '_aligned_free' : 'free';

/** Writes the address to `out`, or leaves a zero there if there is no room. */
export function allocateAligned(
  backend: Backend,
  out: BigUint64Array,
  alignment: number,
  byteLength: number,
): void {
  if (windows) out[0] = libcOf(backend)._aligned_malloc(byteLength, alignment);
  else libcOf(backend).posix_memalign(out, alignment, byteLength);
}

const RLIMIT_STACK = 3;
const UNLIMITED_THREAD_STACK_BYTES = 2 * 2 ** 20;
const WINDOWS_STACK_BYTES = 2 ** 20;

/** The stack that a thread gets when its creator asks for no size. */
export function defaultStackBytes(backend: Backend): number {
  if (windows) return WINDOWS_STACK_BYTES;
  const limits = new BigUint64Array(2);
  const known = libcOf(backend).getrlimit(RLIMIT_STACK, limits) === 0;
  const bytes = Number(limits[0]);
  return known && bytes < 2 ** 40 ? bytes : UNLIMITED_THREAD_STACK_BYTES;
}
