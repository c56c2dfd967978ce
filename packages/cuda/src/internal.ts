// What Warpline's own domain packages build on. It is no public interface: any release may change it.
import type { Context } from './context.ts';
import type { ContextState } from './context-state.ts';
import type { DeviceArray } from './memory/device-array.ts';
import type { DevicePlace } from './memory/device-copy.ts';
import type { Stream } from './streams/stream.ts';
import type { StreamState } from './streams/stream-state.ts';

export { prepareNvrtc } from './compile/nvrtc.ts';
export * from './library-support.ts';
export { toDeviceArray } from './memory/device-array.ts';
export { startStep } from './profiling/ranges.ts';
export { capturing, checkNotCapturing } from './streams/capture.ts';
export { StreamBinding } from './streams/stream-binding.ts';
export { Usage } from './streams/usage.ts';
export type { ContextState, DevicePlace, StreamState };

export function stateOf(context: Context): ContextState {
  return context.state;
}

/** The stream given, or else the context's current one, checked for new work. */
export function resolveStream(context: Context, stream?: Stream): StreamState {
  return context.resolveStream(stream);
}

/** Throws where the array is disposed. Pass `block.usage` to `StreamState.use` before any work. */
export function placeOf(array: DeviceArray): DevicePlace {
  return array.place;
}
