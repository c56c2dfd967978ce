// For timing a library's algorithms on the user's arrays, in a stream that nothing else uses.
import type { Context } from '../context.ts';
import { backlog } from '../driver/backlog.ts';
import type { DeviceArray } from '../memory/device-array.ts';
import { Graph } from '../streams/graph.ts';
import type { Stream } from '../streams/stream.ts';

/** Arrays that are being copied all the time must not keep a wait from ending. */
const MOST_ROUNDS_OF_COPIES = 4;

/**
 * Waits for the host copies of `arrays` that have parts yet to enqueue, which work would block for,
 * and for a few that begin meanwhile.
 */
export async function awaitCopies(
  arrays: readonly DeviceArray[],
  signal?: AbortSignal,
): Promise<void> {
  for (let round = 0; round < MOST_ROUNDS_OF_COPIES; round++) {
    const copies = arrays.flatMap(({ place }) => place.block.usage.pendingTransfer ?? []);
    if (copies.length === 0) break;
    // A copy's failure belongs to its own promise.
    await Promise.allSettled(copies.map((copy) => copy.wait(signal)));
  }
  signal?.throwIfAborted();
}

/** Has `stream` wait for all the work now in the streams that use `arrays`, on them or not. */
export function waitForUsers(stream: Stream, arrays: readonly DeviceArray[]): void {
  const own = stream.context.resolveStream(stream);
  for (const { place } of arrays) {
    place.usage.pendingTransfer?.enqueueRest();
    for (const other of place.usage.activeStreams()) own.waitFor(other);
  }
}

/** Runs `work`. A call of it that is held back and then fails tells `onFailure`, and fails no wait of the user's. */
export function catchHeldBack<R>(onFailure: (error: Error) => void, work: () => R): R {
  return backlog.withOwner({ fail: onFailure }, work);
}

/** As `capture`, for `work` that uses only `stream` and `arrays`. It blocks for no other copies. */
export function captureAlone(
  context: Context,
  stream: Stream,
  arrays: readonly DeviceArray[],
  work: () => unknown,
): Graph {
  for (const { place } of arrays) place.block.usage.pendingTransfer?.enqueueRest();
  return Graph.capture(context, stream.state, work, [stream.state]);
}
