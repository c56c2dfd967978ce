import type { RefCount } from '@warpline/core/library';
import {
  type Accesses,
  type DevicePlace,
  placeOf,
  type StreamState,
} from '@warpline/cuda/internal';
import type { Connection } from '../connection.ts';
import type { Call } from './calls.ts';

/** A call that waits to be submitted. It holds all that it needs until it is released. */
export class Operation {
  readonly connection: Connection;
  readonly stream: StreamState;
  readonly call: Call;
  readonly accesses: Accesses;
  readonly blocks: readonly DevicePlace['block'][];
  readonly #holds: readonly RefCount[];

  constructor(connection: Connection, stream: StreamState, call: Call) {
    this.connection = connection;
    this.stream = stream;
    this.call = call;
    const [reads, writes] = [call.reads.map(placeOf), call.writes.map(placeOf)];
    this.accesses = { reads, writes };
    this.blocks = [...reads, ...writes].map(({ block }) => block);
    const memory = this.blocks.map(({ usage }) => usage.refCount);
    this.#holds = [...memory, stream.refCount, connection.refCount].map((refCount) =>
      refCount.retain(),
    );
  }

  release(): void {
    for (const refCount of this.#holds) refCount.release();
  }
}

export function releaseAll(operations: readonly Operation[]): void {
  for (const operation of operations) operation.release();
}
