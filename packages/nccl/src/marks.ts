// A mark is a pinned word to which streams write a communicator's progress: see `Health`. Freeing
// one would wait for the whole device, so they are reused until their context ends.
import { CU_MEMHOSTALLOC_PORTABLE } from '@warpline/core/raw';
import type { ContextState } from '@warpline/cuda/internal';

const spare = new WeakMap<ContextState, bigint[]>();

export function borrowProgressWord(context: ContextState): bigint {
  return spare.get(context)?.pop() ?? context.allocateHostUntilEnd(4, CU_MEMHOSTALLOC_PORTABLE);
}

export function returnMark(context: ContextState, address: bigint): void {
  spare.set(context, [...(spare.get(context) ?? []), address]);
}
