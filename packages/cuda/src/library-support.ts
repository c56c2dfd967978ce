// For the handles of other libraries, which outlive their `Context` and must report its faults.

import { bytesPerElement, type DType, type NativeError, WarplineError } from '@warpline/core';
import { Context } from './context.ts';
import type { ContextState } from './context-state.ts';
import { faultOf } from './driver/failures.ts';
import { checkShape } from './memory/copy-shape.ts';
import { DeviceArray } from './memory/device-array.ts';
import { copyOnDevice } from './memory/device-copy.ts';
import { Graph } from './streams/graph.ts';
import type { Stream } from './streams/stream.ts';
import type { StreamState } from './streams/stream-state.ts';

function citing(fault: NativeError): WarplineError {
  const message = `The device faulted earlier: ${fault.message}`;
  return new WarplineError('DEVICE_FAULT', message, { cause: fault });
}

/** The error for a fault of the device, if it has had one. Libraries give that no status of its own. */
export function deviceFaultIn(context: ContextState): WarplineError | undefined {
  const fault = context.findFault();
  return fault && citing(fault);
}

/** Keeps a library off a device that is known to have faulted. It makes no native call. */
export function checkNoKnownFault({ device }: ContextState): void {
  const fault = faultOf(device.ordinal);
  if (fault) throw citing(fault);
}

/** As `alloc`, even after the context or the stream is disposed. The caller holds both states. */
export function allocateOn<T extends DType>(
  context: Context,
  stream: StreamState,
  dtype: T,
  length: number,
): DeviceArray<T> {
  return DeviceArray.create(context, stream, dtype, length);
}

/** A new array with the first `length` elements of `array`, as they are at this point of `stream`. */
export function copyOn(
  context: Context,
  stream: StreamState,
  array: DeviceArray,
  length: number,
): DeviceArray {
  const copy = allocateOn(context, stream, array.dtype, length);
  try {
    const shape = checkShape(array.length, length, bytesPerElement(array.dtype), { length });
    copyOnDevice(stream, array.place, copy.place, shape);
    return copy;
  } catch (error) {
    copy.dispose();
    throw error;
  }
}

/** A `Context` of the caller's own over a state that it holds, which the user cannot dispose. */
export function privateContext(state: ContextState): Context {
  state.refCount.retain();
  return new Context(state);
}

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
