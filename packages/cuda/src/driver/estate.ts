import type { NativeCall } from '@warpline/core';
import { bequeath, leavesEstate, type Stage } from '@warpline/core/internal';
import type { ContextState } from '../context-state.ts';

/** The driver's functions that release a handle, and when each is due. */
const stageOf = {
  cuStreamQuery: 'idle',
  cuEventDestroy_v2: 'contents',
  cuGraphExecDestroy: 'contents',
  cuMemFree_v2: 'contents',
  cuMemFreeHost: 'contents',
  cuMemHostUnregister: 'contents',
  cuModuleUnload: 'contents',
  cuMemPoolDestroy: 'containers',
  cuStreamDestroy_v2: 'containers',
} as const satisfies Record<string, Stage>;

/** What a context in a Worker holds, for another thread to release should the Worker end first. */
export class Estate {
  readonly #context: ContextState;
  readonly #withdrawals = new Map<bigint, ((() => void) | undefined)[]>();

  /** Starts with the retain of the primary context, under the context's own handle. */
  constructor(context: ContextState) {
    this.#context = context;
    if (!leavesEstate) return;
    const release = context.raw.cuDevicePrimaryCtxRelease_v2.prepare(context.device.handle);
    this.#withdrawals.set(context.native, [bequeath(context.backend, 'root', release)]);
  }

  /** Lists a handle of the driver's, and gives it back. */
  add(release: keyof typeof stageOf, handle: bigint): bigint {
    if (leavesEstate) this.addCall(this.#context.raw[release].prepare(handle), stageOf[release]);
    return handle;
  }

  /** Lists the handle of any library, which must be the call's one argument. */
  addCall(release: NativeCall, stage: Stage = 'contents'): void {
    if (!leavesEstate) return;
    const { backend, raw, native } = this.#context;
    const handle = release.args[0] as bigint;
    const withdraw = bequeath(backend, stage, release, raw.cuCtxSetCurrent.prepare(native));
    this.#withdrawals.set(handle, [...(this.#withdrawals.get(handle) ?? []), withdraw]);
  }

  /** Takes a handle off the list, before it is released or given away, and gives it back. */
  remove(handle: bigint): bigint {
    if (!leavesEstate) return handle;
    for (const withdraw of this.#withdrawals.get(handle) ?? []) withdraw?.();
    this.#withdrawals.delete(handle);
    return handle;
  }
}
