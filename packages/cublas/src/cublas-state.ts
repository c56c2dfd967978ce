import { RefCount } from '@warpline/core/library';
import type { Context, DeviceArray, Stream } from '@warpline/cuda';
import { checkOnDevice, enqueue, StreamBinding, StreamWorkspaces } from '@warpline/cuda/library';
import { PlanCache } from './matmul/plan-cache.ts';
import { type Call, STAGING_BYTES } from './native/call.ts';
import type { ScalarPlace, SharedHandle } from './native/shared-handle.ts';
import type { Operand } from './operands.ts';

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
  readonly workspaces: StreamWorkspaces;
  readonly plans = new PlanCache();
  readonly refCount: RefCount;
  readonly streams: StreamBinding;

  constructor(context: Context, shared: SharedHandle, workspaceBytes: number) {
    this.context = context;
    this.shared = shared;
    this.streams = new StreamBinding(context);
    this.workspaces = new StreamWorkspaces(shared.context, STAGING_BYTES + workspaceBytes);
    this.refCount = new RefCount(() => {
      this.workspaces.releaseAll();
      this.streams.set(undefined);
      this.plans.clear();
    }, shared.context.refCount);
  }

  /** Runs `work`, which enqueues one operation, on the stream given or else the current one. */
  enqueue<R>({ stream: given, reads, writes, scalars = 'host' }: Work, work: (call: Call) => R): R {
    const { context, shared } = this;
    const arrayOf = ({ name, array }: Operand): DeviceArray => {
      checkOnDevice(array, name, context.device.ordinal);
      return array;
    };
    const [inputs, outputs] = [reads.map(arrayOf), writes.map(arrayOf)];
    shared.context.checkNoKnownFault();
    const stream = this.streams.resolve(given);
    const memory = this.workspaces.use(stream);
    return enqueue({ context: shared.context, stream, reads: inputs, writes: outputs }, () => {
      const workspace = shared.configure(stream, memory, scalars);
      const { launcher, lt: ltLibrary, native: handle } = shared;
      const [blas, lt] = [shared.blas.functions, ltLibrary.functions];
      return work({ blas, lt, ltLibrary, context, launcher, handle, stream, workspace });
    });
  }
}
