import {
  ArgumentError,
  type DType,
  type ForeignMemory,
  type HostArray,
  type TypedArray,
} from '@warpline/core';
import { checkForeignMemory, describe, dtypeOf } from '@warpline/core/internal';
import type { Engine, Storage } from './engine/engine.ts';
import { isResizable, lend } from './engine/host-arrays.ts';

/** Checks what `device.wrap` was given, and makes storage over it with no copy. */
export function storageOver(engine: Engine, data: TypedArray | ForeignMemory<DType>): Storage {
  if (ArrayBuffer.isView(data) && dtypeOf(data)) {
    if (isResizable(data))
      throw new ArgumentError('data', 'a view of a fixed-size buffer', 'a resizable one');
    const storage = engine.wrapHost(data as HostArray);
    lend(data);
    return storage;
  }
  const kept = engine.borrow?.(data, true);
  if (kept) return kept.storage;
  const foreign = data as ForeignMemory<DType> | null;
  if (
    typeof foreign !== 'object' ||
    foreign === null ||
    Object.getPrototypeOf(foreign) !== Object.prototype
  ) {
    throw new ArgumentError(
      'data',
      'a TypedArray, a DeviceArray of this GPU, or { address, dtype, length }',
      describe(data),
    );
  }
  const byteLength = checkForeignMemory(foreign, 'data');
  if (foreign.address === 0n) throw new ArgumentError('address', 'a positive bigint', '0n');
  return engine.wrapNative(foreign.address, byteLength);
}
