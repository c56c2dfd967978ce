// During its first compile in a process, NVRTC installs handlers of its own for SIGINT and SIGTERM,
// which exit with code 4. It then puts the old ones back without their flags, which makes Node raise
// its next signal for ever. It does both with `signal()`, and has no setting to stop it.
import type { Backend } from '@warpline/core';
import { bindInterface, copyFromNative, openLibrary } from '@warpline/core/internal';

const libc = {
  dladdr1: { result: 'i32', parameters: ['pointer', 'pointer', 'pointer', 'i32'] },
  getpagesize: { result: 'i32', parameters: [] },
  memcpy: { result: 'pointer', parameters: ['pointer', 'pointer', 'u64'] },
  mprotect: { result: 'i32', parameters: ['pointer', 'u64', 'i32'] },
} as const;
const RTLD_DL_LINKMAP = 2;
const PROT_READ_WRITE = 3;

/** Tags of an ELF library's dynamic section. */
const [DT_NULL, DT_PLTRELSZ, DT_STRTAB, DT_SYMTAB, DT_JMPREL] = [0n, 2n, 5n, 6n, 23n];
/** The size of both `Elf64_Rela` and `Elf64_Sym`. */
const ENTRY_BYTES = 24n;

function readWords(backend: Backend, address: bigint, count: number): BigUint64Array {
  return new BigUint64Array(copyFromNative(backend, address, new Uint8Array(8 * count)).buffer);
}

/** The entry of a loaded library's global offset table through which it calls `name`, if any. */
function findImport(backend: Backend, linkMap: bigint, name: string): bigint | undefined {
  const [base = 0n, , dynamicSection = 0n] = readWords(backend, linkMap, 3);
  const dynamic = new Map<bigint, bigint>();
  for (let entry = dynamicSection; !dynamic.has(DT_NULL); entry += 16n) {
    const [tag = DT_NULL, value = 0n] = readWords(backend, entry, 2);
    dynamic.set(tag, value);
  }
  const tableAt = (tag: bigint): bigint => {
    const value = dynamic.get(tag) ?? 0n;
    // The loader has added the base already, unless the section is read-only.
    return value < base ? base + value : value;
  };
  const wordCount = Number(dynamic.get(DT_PLTRELSZ) ?? 0n) / 8;
  const relocations = readWords(backend, tableAt(DT_JMPREL), wordCount);
  for (let at = 0; at < wordCount; at += 3) {
    const [offset = 0n, info = 0n] = relocations.subarray(at);
    const [symbol = 0n] = readWords(backend, tableAt(DT_SYMTAB) + (info >> 32n) * ENTRY_BYTES, 1);
    const nameOffset = BigInt.asUintN(32, symbol);
    if (backend.readString(tableAt(DT_STRTAB) + nameOffset) === name) return base + offset;
  }
  return undefined;
}

/**
 * Makes `signal()` do nothing for the library that `address` lies in, for good, and leaves it as it
 * is for the rest of the process. Restoring the handlers after a compile would be too late for a
 * signal that came during it. Any thread may call this, any number of times. Linux with glibc only.
 */
export function keepFromSignalHandlers(backend: Backend, address: bigint): void {
  // Before glibc 2.34 only libdl has `dladdr1`. A lookup in it also finds the symbols of libc.
  const library = openLibrary(backend, 'The C library', ['libdl.so.2', 'libc.so.6']);
  const { dladdr1, getpagesize, memcpy, mprotect } = bindInterface(library, libc);
  const [info, linkMap] = [new BigUint64Array(4), new BigUint64Array(1)];
  if (!dladdr1.available || dladdr1(address, info, linkMap, RTLD_DL_LINKMAP) === 0) return;
  const entry = findImport(backend, linkMap[0] as bigint, 'signal');
  // It ignores its arguments and returns zero, which the caller takes for `SIG_DFL`.
  const standIn = library.symbol('sched_yield');
  if (entry === undefined || standIn === undefined) return;
  // The page stays writable: another thread may be between these same two steps.
  const pageBytes = BigInt(getpagesize());
  if (mprotect(entry - (entry % pageBytes), pageBytes, PROT_READ_WRITE) === 0)
    memcpy(entry, BigUint64Array.of(standIn), 8);
}
