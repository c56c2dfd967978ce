import { ArgumentError } from '@warpline/core';
import { RefCount } from '@warpline/core/internal';
import type { Context, Stream } from '@warpline/cuda';
import {
  checkNoKnownFault,
  type MemoryRange,
  placeOf,
  StreamBinding,
  type StreamState,
} from '@warpline/cuda/internal';
import type { Launcher } from './kernels/launcher.ts';
import { PlanCache } from './matmul/plan-cache.ts';
import type { CheckedLibraries } from './native/library.ts';
import type { LtRegistry, ScalarPlace, SharedHandle } from './native/shared-handle.ts';
import { type Workspace, Workspaces } from './native/workspaces.ts';
import type { Operand } from './operands.ts';

/** What one native call needs. Use it at once: the next call sets the handle up anew. */
export interface Call extends CheckedLibraries {
  readonly context: Context;
  readonly launcher: Launcher;
  readonly ltRegistry: LtRegistry;
  readonly handle: bigint;
  readonly stream: StreamState;
  readonly workspace: Workspace;
}

/** Where an operation runs, and what it touches. */
export interface Work {
  readonly stream: Stream | undefined;
  readonly reads: readonly Operand[];
  readonly writes: readonly Operand[];
  /** By default on the host. */
  readonly scalars?: ScalarPlace;
}

/** What a `Cublas` owns, apart from the object itself so that it can be collected. */
export class CublasState {
  readonly context: Context;
  readonly shared: SharedHandle;
  readonly workspaces: Workspaces;
  readonly plans = new PlanCache();
  readonly refCount: RefCount;
  readonly streams: StreamBinding;

  constructor(context: Context, shared: SharedHandle, workspaceBytes: number) {
    this.context = context;
    this.shared = shared;
    this.streams = new StreamBinding(context);
    this.workspaces = new Workspaces(shared.context, workspaceBytes);
    this.refCount = new RefCount(() => {
      this.workspaces.releaseAll();
      this.streams.set(undefined);
      this.plans.clear();
    }, shared.context.refCount);
  }

  /** Runs `work`, which enqueues one operation, on the stream given or else the current one. */
  enqueue<R>({ stream: given, reads, writes, scalars = 'host' }: Work, work: (call: Call) => R): R {
    const rangeOf = (operand: Operand): MemoryRange => this.#placeOf(operand);
    const accesses = { reads: reads.map(rangeOf), writes: writes.map(rangeOf) };
    const { context, shared } = this;
    checkNoKnownFault(shared.context);
    const stream = this.streams.resolve(given);
    const workspace = this.workspaces.use(stream);
    return stream.enqueue(accesses, () => {
      shared.configure(stream, workspace, scalars);
      const { blas, lt } = shared.libraries;
      const { launcher, ltRegistry, native: handle } = shared;
      return work({ blas, lt, context, launcher, ltRegistry, handle, stream, workspace });
    });
  }

  #placeOf({ name, array }: Operand): MemoryRange {
    const place = placeOf(array);
    const { context, origin } = place.block;
    const { ordinal } = this.context.device;
    if (context.device.ordinal !== ordinal && origin !== 'managed memory') {
      const received = `one on device ${context.device.ordinal}`;
      throw new ArgumentError(name, `an array on device ${ordinal}`, received);
    }
    return place;
  }
}
