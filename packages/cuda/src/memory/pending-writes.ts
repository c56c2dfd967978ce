// Memory that a library has been asked to write, by work that it cannot enqueue yet. Other work on
// that memory would overtake the write, so it is refused.
import { WarplineError } from '@warpline/core';
import type { Usage } from '../streams/usage.ts';

/** A range of device addresses. */
export interface PendingWrite {
  readonly start: bigint;
  readonly end: bigint;
}

let areIgnored = false;

/** Marks a range until the function that is returned is called. */
export function addPendingWrite(usage: Usage, write: PendingWrite): () => void {
  usage.pendingWrites = [...(usage.pendingWrites ?? []), write];
  return () => {
    const others = usage.pendingWrites?.filter((each) => each !== write);
    usage.pendingWrites = others?.length ? others : undefined;
  };
}

/** For the library that orders its own work after its pending writes. */
export function ignoringPendingWrites<R>(work: () => R): R {
  const before = areIgnored;
  areIgnored = true;
  try {
    return work();
  } finally {
    areIgnored = before;
  }
}

export function checkNoPendingWrite(
  { pendingWrites }: Usage,
  address: bigint,
  byteLength: number,
): void {
  const overlaps = ({ start, end }: PendingWrite): boolean =>
    address < end && start < address + BigInt(byteLength);
  if (areIgnored || !pendingWrites?.some(overlaps)) return;
  throw new WarplineError(
    'INVALID_STATE',
    'The array is the `out` of an operation that has not been enqueued yet. Await that operation first.',
  );
}
