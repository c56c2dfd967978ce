// The pinned words to which streams write their progress. Freeing one would wait for the whole
// device, so they are reused until their context ends.
import { outWord } from '@warpline/core/internal';
import { CU_MEMHOSTALLOC_PORTABLE } from '@warpline/core/raw';
import type { ContextState } from '@warpline/cuda/internal';

const spare = new WeakMap<ContextState, bigint[]>();

export function borrowMark(context: ContextState): bigint {
  const reused = spare.get(context)?.pop();
  if (reused !== undefined) return reused;
  const address = outWord((out) => context.cu.cuMemHostAlloc(out, 4, CU_MEMHOSTALLOC_PORTABLE));
  context.freeHostAtEnd(address);
  return address;
}

export function returnMark(context: ContextState, address: bigint): void {
  spare.set(context, [...(spare.get(context) ?? []), address]);
}
