// The driver's allocating calls, for which running out of memory is a result and not an error.
import { freemem } from 'node:os';
import { OutOfMemoryError } from '@warpline/core';
import { CU_MEMHOSTALLOC_PORTABLE, CUresult } from '@warpline/core/raw';
import type { DriverConnection } from '../driver/connection.ts';

/**
 * Makes an allocating driver call, and registers the address for clean-up. Returns undefined if
 * memory ran out, and throws for any other failure.
 */
export function tryAllocate(
  context: DriverConnection,
  functionName:
    | 'cuMemAlloc_v2'
    | 'cuMemAllocFromPoolAsync'
    | 'cuMemAllocManaged'
    | 'cuMemHostAlloc',
  call: (out: BigUint64Array) => number,
): bigint | undefined {
  let status = 0;
  context.makeCurrent();
  const free = functionName === 'cuMemHostAlloc' ? 'cuMemFreeHost' : 'cuMemFree_v2';
  const address = context.registry.create(free, (out) => {
    status = call(out);
    if (status !== 0) out[0] = 0n;
  });
  if (status === 0) return address;
  if (status === CUresult.CUDA_ERROR_OUT_OF_MEMORY) return undefined;
  throw context.failure(functionName, status);
}

/** Page-locked memory that every device can use. */
export function allocatePinned(context: DriverConnection, byteLength: number): bigint | undefined {
  return tryAllocate(context, 'cuMemHostAlloc', (out) =>
    context.raw.cuMemHostAlloc(out, byteLength, CU_MEMHOSTALLOC_PORTABLE),
  );
}

export function hostShortage(requestedBytes: number): OutOfMemoryError {
  const freeBytes = freemem();
  return new OutOfMemoryError('on the host', {
    requestedBytes,
    freeBytes,
    liveBytes: process.memoryUsage.rss(),
  });
}
