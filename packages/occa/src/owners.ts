// A forward declaration. `device.alloc()` gives memory and `memory.device` gives the device, yet only
// the device imports its children. They are written against the small interface here, and compile with
// that alone. device.ts adds its class to `Owners`, which is the type that users then see.
import type { DeviceState } from './device-state.ts';
import type { DeviceMode } from './modes.ts';

// biome-ignore lint/suspicious/noEmptyInterface: the owner's file adds its member.
export interface Owners {}

/** What a device's memory, kernels and streams need of it. */
interface OwningDevice {
  readonly mode: DeviceMode;
  readonly disposed: boolean;
  readonly stream: object;
  readonly defaultStream: object;
  /** @internal */
  readonly state: DeviceState;
}

type DeclaredDevice = Owners extends { device: infer Class } ? Class : OwningDevice;

// Renamed here, or this name would hide the class within `declare module`.
export type { DeclaredDevice as Device };
