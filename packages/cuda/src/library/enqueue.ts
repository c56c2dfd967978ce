import { backlog } from '../driver/backlog.ts';
import type { DeviceArray } from '../memory/device-array.ts';
import { checkOnDevice } from '../memory/operands.ts';
import { followHeldWork } from '../streams/lost-writes.ts';
import type { Accesses, MemoryRange } from '../streams/usage.ts';
import type { LibraryContext } from './context.ts';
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

/** The stream of the `enqueue` that is running. */
export const enqueuing: { stream: bigint | undefined } = { stream: undefined };

function addRanges(ranges: MemoryRange[], arrays: readonly DeviceArray[], ordinal: number): void {
  for (const array of arrays) {
    checkOnDevice(array, 'Each operand', ordinal);
    ranges.push(array.place);
  }
}

/** Checks the operands, and gives the memory that `work` uses. */
export function accessesOf(work: Work): Accesses {
  const { ordinal } = work.context.device;
  const reads: MemoryRange[] = [];
  const writes: MemoryRange[] = work.plan?.range ? [work.plan.range] : [];
  addRanges(reads, work.reads, ordinal);
  addRanges(writes, work.writes, ordinal);
  return { reads, writes };
}

/**
 * Runs `call`, which enqueues one operation on the `CUstream` that it is given, with the context
 * current. The operation runs in the program's order with all other work on its arrays, which stay
 * alive until it ends. Inside a capture it is recorded, and the graph keeps them.
 *
 * Native calls may be held back, so `call` must make them through a library's `functions`, the context's
 * `driver` or `launchKernel`, or else call `context.enter()` first.
 */
export function enqueue<R>(work: Work, call: (nativeStream: bigint) => R): R {
  const { context, stream, plan } = work;
  const { ordering } = stream.state;
  const accesses = accessesOf(work);
  const outer = enqueuing.stream;
  // The call may read what it writes, so it does not make up for a write that was lost.
  for (const range of accesses.writes) if (range.usage.lostWrite) ordering.order(range, false);
  ordering.orderAll(accesses);
  const { lastCall } = backlog;
  try {
    if (plan) ordering.keepAlive(plan.usage);
    context.makeCurrent();
    enqueuing.stream = stream.native;
    return call(stream.native);
  } finally {
    enqueuing.stream = outer;
    ordering.noteAll(accesses);
    if (backlog.lastCall !== lastCall) followHeldWork(accesses, lastCall);
  }
}
