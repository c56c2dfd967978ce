import { RefCount } from '@warpline/core/internal';
import type { ContextState } from '../context-state.ts';
import type { Block } from '../memory/block.ts';
import { type MemoryRange, Usage } from '../streams/usage.ts';
import type { LibraryContext } from './context.ts';

/** What a {@link PlanWorkspace} takes over. */
export interface PlanWorkspaceOptions {
  /** The device memory that the plan needs. It may be 0. */
  readonly byteLength: number;
  /** Destroys the native plan. It runs when the device is idle, even if the constructor throws. */
  readonly destroy: () => void;
  /** What must outlast the plan, such as the library's handle. */
  readonly parent: RefCount;
}

/** On the side stream, so that the first run waits for none of the user's work. */
function allocate({ allocator, sideStream }: ContextState, byteLength: number): Block {
  const block = allocator.allocate(byteLength, sideStream);
  try {
    sideStream.ordering.noteReady(block.usage);
    block.usage.isExclusive = true;
    return block;
  } catch (error) {
    block.usage.refCount.release();
    throw error;
  }
}

/**
 * The workspace of a native plan, and that plan's lifetime. Give it to `enqueue` with each run: runs
 * then take turns at the memory, whatever their streams, and they and their graphs keep the plan.
 */
export class PlanWorkspace {
  /** The device pointer. */
  readonly address: bigint;
  /** The size that was asked for. */
  readonly byteLength: number;
  /** It starts with one holder. The last release frees the memory and destroys the plan. */
  readonly refCount: RefCount;
  /** @internal Which streams have run the plan. */
  readonly usage: Usage;
  /** @internal The memory, if there is any. */
  readonly range: MemoryRange | undefined;

  constructor(context: LibraryContext, { byteLength, destroy, parent }: PlanWorkspaceOptions) {
    let block: Block;
    try {
      block = allocate(context.state, byteLength);
    } catch (error) {
      context.whenIdle(destroy, parent);
      throw error;
    }
    this.address = block.address;
    this.byteLength = block.byteLength;
    this.refCount = new RefCount(() => {
      block.usage.refCount.release();
      const pending = new RefCount(destroy, parent);
      context.state.whenIdle(() => pending.release(), { users: this.usage.activeStreams() });
    }, parent);
    this.usage = new Usage(this.refCount);
    this.range = block.byteLength > 0 ? block.usage.wholeRange() : undefined;
  }
}
