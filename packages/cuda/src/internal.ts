// What Warpline's own domain packages build on. It is no public interface: any release may change it.

import type { HostArray, WaitOptions } from '@warpline/core';
import { checkNotDisposed, type RefCount } from '@warpline/core/internal';
import type { Context } from './context.ts';
import type { ContextState } from './context-state.ts';
import { DeviceArray } from './memory/device-array.ts';
import type { DevicePlace } from './memory/device-copy.ts';
import { wrapLocked } from './memory/foreign-memory.ts';
import type { Transfer } from './memory/transfer.ts';
import type { Stream, StreamOptions } from './streams/stream.ts';
import type { StreamState } from './streams/stream-state.ts';

export { readBlockTraits } from './kernels/block-traits.ts';
export type { ResultCheck } from './streams/result-checks.ts';
export { streamsWithFailedChecks } from './streams/stream-state.ts';
export type { Accesses } from './streams/usage.ts';
export type { ContextState, DevicePlace, StreamState };

export function stateOf(context: Context): ContextState {
  return context.state;
}

/** The stream given, or else the context's current one, checked for new work. */
export function resolveStream(context: Context, stream?: Stream): StreamState {
  return context.resolveStream(stream);
}

/** Throws where the array is disposed. Work that uses it goes through `StreamState.enqueue`. */
export function placeOf(array: DeviceArray): DevicePlace {
  return array.place;
}

/** An array over page-locked memory. It holds `lock` for as long as anything may use that. */
export function arrayOverLocked(
  context: Context,
  host: ArrayBufferView,
  lock: RefCount,
): DeviceArray<'u8'> {
  checkNotDisposed(context);
  return new DeviceArray(context, wrapLocked(context.state, host, lock), 'u8', host.byteLength);
}

/** `readInto` or `write`, for a caller who must learn of a failure without awaiting it. */
export function startHostCopy(
  array: DeviceArray,
  direction: 'upload' | 'download',
  host: HostArray,
  options: StreamOptions & WaitOptions,
): Transfer | undefined {
  return array.startTransfer(direction, host, options);
}
