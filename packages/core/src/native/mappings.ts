// Named memory mappings, which any thread can find in /proc/self/maps, whoever started the thread.
import { existsSync, readFileSync } from 'node:fs';
import { openLibrary } from '../libraries/open.ts';
import type { Backend } from './backend.ts';
import { bindInterface, perBackend } from './bind-interface.ts';

const libc = {
  memfd_create: { result: 'i32', parameters: ['string', 'u32'] },
  ftruncate: { result: 'i32', parameters: ['i32', 'i64'] },
  mmap: { result: 'i64', parameters: ['pointer', 'u64', 'i32', 'i32', 'i32', 'i64'] },
  close: { result: 'i32', parameters: ['i32'] },
} as const;
const MFD_CLOEXEC = 1;
const PROT_READ_WRITE = 3;
const MAP_PRIVATE = 2;
const MEMORY_MAP = '/proc/self/maps';

const libcOf = perBackend((backend) =>
  bindInterface(openLibrary(backend, 'The C library', ['libc.so.6', 'libc.so']), libc),
);

const hasMappings = (): boolean =>
  process.platform === 'linux' &&
  process.permission?.has('fs.read', MEMORY_MAP) !== false &&
  existsSync('/proc/thread-self');

/**
 * The addresses of the mappings called `name`. Empty if the map cannot be read, as when the process
 * is out of file descriptors.
 */
export function findMappings(name: string): bigint[] {
  try {
    return (hasMappings() ? readFileSync(MEMORY_MAP, 'latin1').split('\n') : [])
      .filter((line) => line.includes(`/memfd:${name} `))
      .map((line) => BigInt(`0x${line.slice(0, line.indexOf('-'))}`));
  } catch {
    return [];
  }
}

/**
 * Maps zeroed memory, or returns undefined if the system refuses. It is never unmapped, because
 * another thread may be reading it.
 */
export function createMapping(backend: Backend, name: string, size: number): bigint | undefined {
  if (!hasMappings()) return undefined;
  const c = libcOf(backend);
  const file = c.memfd_create(name, MFD_CLOEXEC);
  if (file < 0) return undefined;
  const isSized = c.ftruncate(file, size) === 0;
  const address = isSized ? c.mmap(null, size, PROT_READ_WRITE, MAP_PRIVATE, file, 0) : -1n;
  c.close(file);
  return address === -1n ? undefined : address;
}
