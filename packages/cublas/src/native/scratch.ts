import type { DType } from '@warpline/core';
import type { DeviceArray } from '@warpline/cuda';
import { allocateOn, placeOf } from '@warpline/cuda/internal';
import type { Call } from '../cublas-state.ts';

/**
 * Allocates temporary memory for the work that `enqueue` adds. In a capture, the graph keeps it.
 */
export function withScratch<T extends DType>(
  { context, stream }: Call,
  dtype: T,
  length: number,
  enqueue: (scratch: DeviceArray<T>) => void,
): void {
  const scratch = allocateOn(context, stream, dtype, length);
  try {
    stream.ordering.keepAlive(placeOf(scratch).block.usage);
    enqueue(scratch);
  } finally {
    scratch.dispose();
  }
}
