import type { HeldWork } from '@warpline/cuda/library';
import type { Connection } from '../connection.ts';
import type { Call } from './calls.ts';

/** A call that waits to be submitted. */
export interface Operation {
  readonly connection: Connection;
  readonly call: Call;
  /** Holds the arrays, the stream and the connection. */
  readonly work: HeldWork;
}

export function releaseAll(operations: readonly Operation[]): void {
  for (const { work } of operations) work.refCount.release();
}
