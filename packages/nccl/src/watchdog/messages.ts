import type { NativeCall } from '@warpline/core';
import type { SharedHealth } from './health.ts';

/** What the watchdog's thread starts with. Addresses are process-wide, so any backend will do. */
export interface WatchdogSetup {
  readonly backend: 'napi' | 'ffi' | undefined;
  readonly libraryPath: string;
}

export interface WatchRequest {
  readonly kind: 'watch';
  readonly key: number;
  readonly health: SharedHealth;
  readonly timeoutMs: number;
  /** Makes the communicator's context current. */
  readonly enterContext: NativeCall;
  /** The address of its handle in the cleanup list of the Worker that owns it. */
  readonly listedAt: bigint | undefined;
}

export type Request = WatchRequest | { readonly kind: 'close'; readonly key: number };

/** `ready` comes once. After it comes the key of each communicator that has been closed. */
export type Reply = 'ready' | number;
