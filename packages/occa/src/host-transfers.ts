import {
  bytesPerElement,
  type CopyOptions,
  type DType,
  type HostArray,
  type WriteData,
} from '@warpline/core';
import { checkCopy, checkHolds, planWrite } from '@warpline/core/internal';
import type { CopyHooks, Copying, Region } from './engine/engine.ts';
import type { Device } from './owners.ts';

export type Transfer = 'read' | 'readSync' | 'write' | 'writeSync';

/** The device's side of a copy. */
interface Side<T extends DType> {
  readonly region: Region;
  readonly device: Device;
  readonly dtype: T;
  readonly length: number;
}

/**
 * Checks and starts a copy to or from the host. Gives undefined for one that is over. Only one
 * that `isAwaited` may leave a long conversion for later: the others throw its errors at once.
 */
export function startTransfer<T extends DType>(
  { region, device, dtype, length: ownLength }: Side<T>,
  method: Transfer,
  data: WriteData<T>,
  options: CopyOptions,
  watch: CopyHooks = {},
  isAwaited = false,
): Copying {
  const { storage, byteOffset } = region;
  const writes = method === 'write' || method === 'writeSync';
  if (!writes) checkHolds(data, dtype, 'target');
  const planned = writes ? planWrite(data, dtype) : undefined;
  const host = planned?.elements ?? (data as HostArray<T>);
  const conversion = planned?.conversion;
  if (!isAwaited) conversion?.finishSync();
  const unfinished = conversion?.advance() === false ? conversion : undefined;
  const { length, sourceOffset, targetOffset } = writes
    ? checkCopy(host.length, ownLength, options)
    : checkCopy(ownLength, host.length, options);
  if (length === 0) return undefined;
  const [hostOffset, ownOffset] = writes
    ? [sourceOffset, targetOffset]
    : [targetOffset, sourceOffset];
  const part = host.subarray(hostOffset, hostOffset + length);
  const at = byteOffset + ownOffset * bytesPerElement(dtype);
  return storage[method](device.state.queue, at, part, watch, unfinished) as Copying;
}
