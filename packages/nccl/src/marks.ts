// Freeing pinned memory would wait for the whole device, so marks are reused until their context ends.
import type { LibraryContext } from '@warpline/cuda/library';

/** What a communicator's streams report its progress through. */
export interface Mark {
  /** Of the pinned word that counts its operations: see `Health`. */
  readonly address: bigint;
  /** The `CUevent` that follows its latest operation. */
  readonly event: bigint;
}

const spare = new WeakMap<LibraryContext, Mark[]>();

export function borrowMark(context: LibraryContext): Mark {
  const mark = spare.get(context)?.pop();
  return mark ?? { address: context.allocatePinned(4), event: context.createEvent() };
}

export function returnMark(context: LibraryContext, mark: Mark): void {
  spare.set(context, [...(spare.get(context) ?? []), mark]);
}
