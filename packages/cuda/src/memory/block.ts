import type { ContextState } from '../context-state.ts';
import type { Usage } from '../streams/usage.ts';

/** A stretch of device memory, shared by an array and its views. `usage.refCount` keeps it alive. */
export interface Block {
  readonly context: ContextState;
  readonly address: bigint;
  readonly byteLength: number;
  readonly usage: Usage;
  /** Only memory from the pool is Warpline's to give away. */
  readonly origin: 'the pool' | 'managed memory' | 'a wrapped pointer' | 'a module';
  detached: boolean;
}
