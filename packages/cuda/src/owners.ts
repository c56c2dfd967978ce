// Forward declarations. `context.alloc()` gives an array and `array.context` gives the context, yet
// only the owner imports its child. A child is written against the small interface here, and compiles
// with that alone. The owner's file adds its class to `Owners`, which is the type that users then see.
import type { ContextState } from './context-state.ts';
import type { Device } from './device.ts';
import type { StreamState } from './streams/stream-state.ts';

// biome-ignore lint/suspicious/noEmptyInterface: each owner's file adds its member.
export interface Owners {}

/** What a context's children need of it. */
interface OwningContext {
  readonly device: Device;
  readonly disposed: boolean;
  /** @internal */
  readonly state: ContextState;
  /** @internal */
  resolveStream(stream: DeclaredStream | undefined): StreamState;
}

/** What a kernel needs of its module. */
interface OwningModule {
  readonly context: DeclaredContext;
  readonly disposed: boolean;
}

type DeclaredContext = Owners extends { context: infer Class } ? Class : OwningContext;
type DeclaredModule = Owners extends { module: infer Class } ? Class : OwningModule;
/** An event only hands a stream on to its context. */
type DeclaredStream = Owners extends { stream: infer Class } ? Class : object;

// Renamed here, or these names would hide the classes within `declare module`.
export type { DeclaredContext as Context, DeclaredModule as Module, DeclaredStream as Stream };
