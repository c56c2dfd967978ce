import type { OrderedContext } from '../ordered/storage.ts';
import type { ModeTraits } from './modes.ts';
import type { Shim } from './shim.ts';
import type { NativeStream } from './stream.ts';

/** What a libocca device's memory, kernels and tags share. */
export interface LiboccaContext extends OrderedContext {
  readonly shim: Shim;
  /** The `occa::device`. */
  readonly native: bigint;
  readonly traits: ModeTraits;
  readonly stream: NativeStream;
  /**
   * Records a failed allocation. libocca then keeps a buffer whose destructor may abort the
   * process, so the device must never be freed.
   */
  noteFailedAllocation(): void;
  /** Lets the device outlive this Worker. Freeing it would free all its memory, even what is detached. */
  untrack(): void;
}
