// Memory that enters or leaves Warpline's ownership.
import { checkOptions } from '../checks.ts';
import { bytesPerElement, type DType } from '../dtype.ts';
import { ArgumentError, describe } from '../errors.ts';
import { scalarCodec } from '../scalars.ts';
import type { DetachedMemory, ForeignMemory } from './memory.ts';
import { checkedByteLength } from './ranges.ts';

/** Checks all that needs no device, and gives the size in bytes. */
export function checkForeignMemory(memory: ForeignMemory<DType>, argument: string): number {
  checkOptions(memory, argument, ['address', 'dtype', 'length']);
  const { address, dtype, length } = memory;
  const byteLength = checkedByteLength(dtype, length);
  const size = bytesPerElement(dtype);
  if (
    typeof address !== 'bigint' ||
    !scalarCodec('u64').accepts(address) ||
    address % BigInt(size)
  ) {
    throw new ArgumentError('address', `a bigint that is a multiple of ${size}`, describe(address));
  }
  return byteLength;
}

/** Its `free` calls `release` once, and then lets go of it. */
export function detachedMemory(
  address: bigint,
  byteLength: number,
  release: () => void,
): DetachedMemory {
  let pending: (() => void) | undefined = release;
  return {
    address,
    byteLength,
    free(): void {
      const run = pending;
      pending = undefined;
      run?.();
    },
  };
}
