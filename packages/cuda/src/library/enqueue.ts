import type { DeviceArray } from '../memory/device-array.ts';
import type { MemoryRange } from '../streams/usage.ts';
import type { LibraryContext } from './context.ts';
import { checkOnDevice } from './operands.ts';
import type { PlanWorkspace } from './plan-workspace.ts';
import type { LibraryStream } from './stream.ts';

/** Where an operation runs, and what it touches. */
export interface Work {
  /** The context of the library's handle. */
  readonly context: LibraryContext;
  /** A stream of the same device. */
  readonly stream: LibraryStream;
  /** The arrays that it only reads. */
  readonly reads: readonly DeviceArray[];
  /** The arrays that it writes, and may read as well. */
  readonly writes: readonly DeviceArray[];
  /** The workspace of the plan that it runs. */
  readonly plan?: PlanWorkspace | undefined;
}

/**
 * Runs `call`, which enqueues one operation on the `CUstream` that it is given, with the context
 * current. The operation runs in the program's order with all other work on its arrays, which stay
 * alive until it ends. Inside a capture it is recorded, and the graph keeps them.
 */
export function enqueue<R>(work: Work, call: (nativeStream: bigint) => R): R {
  const { context, stream, plan } = work;
  const rangeOf = (array: DeviceArray): MemoryRange => {
    checkOnDevice(array, 'Each operand', context.device.ordinal);
    return array.place;
  };
  const reads = work.reads.map(rangeOf);
  const writes = work.writes.map(rangeOf);
  if (plan?.range) writes.unshift(plan.range);
  if (plan) stream.state.ordering.keepAlive(plan.usage);
  return stream.state.enqueue({ reads, writes }, () => {
    context.enter();
    return call(stream.native);
  });
}
