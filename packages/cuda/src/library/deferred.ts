// For an operation that is called now and enqueued later, such as one that waits for its plan.
import type { DeviceArray } from '../memory/device-array.ts';
import { addPendingWrite, ignoringPendingWrites } from '../streams/pending-writes.ts';

/**
 * Refuses other work on the output of an operation that is not enqueued yet, since that work would
 * overtake it. The function that is returned lifts the refusal.
 */
export function reserveOutput(array: DeviceArray): () => void {
  return addPendingWrite(array.place);
}

/** Lets `work` use reserved outputs. The library orders its own deferred operations. */
export function withReservedOutputs<R>(work: () => R): R {
  return ignoringPendingWrites(work);
}
