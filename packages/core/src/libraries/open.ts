import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { LoadError, messageOf } from '../errors.ts';
import type { Backend } from '../native/backend.ts';
import type { OpenLibrary } from '../native/bind-interface.ts';

/** The start of every 64-bit, little-endian ELF file. */
const ELF_64 = Buffer.from('\x7fELF\x02\x01', 'latin1');
const ELF_HEADER_BYTES = 64;

/**
 * Says so where a library was cut short, as by a download that broke off. The system's loader
 * would map the missing part, and the process would die when it was touched.
 */
export function truncationOf(path: string): string | undefined {
  const header = Buffer.alloc(ELF_HEADER_BYTES);
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    readSync(file, header);
    const { size } = fstatSync(file);
    // The table of sections comes last, or close to it.
    const sectionsEnd =
      Number(header.readBigUInt64LE(0x28)) + header.readUInt16LE(0x3a) * header.readUInt16LE(0x3c);
    const isElf = header.subarray(0, ELF_64.length).equals(ELF_64);
    const isShort = size < ELF_HEADER_BYTES || (isElf && size < sectionsEnd);
    return isShort ? `${path}: the file is cut short, at ${size} bytes` : undefined;
  } catch {
    // The loader will say what is wrong.
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/**
 * Opens the first of `candidates` that loads, for good. A bare file name goes to the system's
 * loader. Where none loads, the error lists each with its reason and ends with `remedy`.
 */
export function openLibrary(
  backend: Backend,
  name: string,
  candidates: readonly string[],
  remedy = 'Check that it is installed, and built for this machine.',
): OpenLibrary {
  const failures: string[] = [];
  for (const path of candidates) {
    const truncation = isAbsolute(path) && truncationOf(path);
    if (truncation) {
      failures.push(truncation);
      continue;
    }
    try {
      const library = backend.open(path);
      return { backend, name, path, symbol: (symbol) => library.symbol(symbol) };
    } catch (error) {
      const reason = messageOf(error);
      failures.push(reason.includes(path) ? reason : `${path}: ${reason}`);
    }
  }
  throw new LoadError(`${name} could not be loaded.`, failures, remedy);
}
