import type { GroupLimits } from '../../okl/launch/group-shape.ts';
import type { EngineFacts } from '../engine.ts';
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
  readonly facts: EngineFacts;
  /** Those of the device's groups. libocca's own queries of them overwrite its stack in OpenCL. */
  readonly limits: GroupLimits | undefined;
  readonly stream: NativeStream;
  /**
   * Records a failed allocation. In OpenCL libocca then keeps a buffer that the driver refuses to
   * release when the device is freed.
   */
  noteFailedAllocation(): void;
  /** Lets the device outlive this Worker. Freeing it would free all its memory, even what is detached. */
  untrack(): void;
}
