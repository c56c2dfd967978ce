import type { NativeArgument } from '@warpline/core';
import { cleanUp, type HandleOwner, HandleRegistry } from '@warpline/core/internal';
import { backlog } from './backlog.ts';
import { rawDriver } from './driver.ts';

/** The driver calls that clean up after a dead Worker, each with its stage. */
const stages = {
  cuStreamEndCapture: 'interrupt',
  cuStreamQuery: 'idle',
  cuEventDestroy_v2: 'contents',
  cuGraphDestroy: 'contents',
  cuGraphExecDestroy: 'contents',
  cuMemFree_v2: 'contents',
  cuMemFreeHost: 'contents',
  cuMemHostUnregister: 'contents',
  cuMemRelease: 'contents',
  cuMemUnmap: 'contents',
  cuModuleUnload: 'contents',
  cuSurfObjectDestroy: 'contents',
  cuTexObjectDestroy: 'contents',
  cuArrayDestroy: 'containers',
  cuGreenCtxDestroy: 'containers',
  cuMemAddressFree: 'containers',
  cuMipmappedArrayDestroy: 'containers',
  cuMemPoolDestroy: 'containers',
  cuStreamDestroy_v2: 'containers',
} as const;

/** `cuMemFreeAsync` needs a stream, so pool memory is listed for clean-up under `cuMemFree_v2`. */
type Releaser = keyof typeof stages | 'cuMemFreeAsync';

/** These follow enqueued work, or each other. The rest come only once that work has ended. */
const AFTER_ENQUEUED: readonly Releaser[] = [
  'cuEventDestroy_v2',
  'cuMemFreeAsync',
  'cuMemPoolDestroy',
  'cuStreamDestroy_v2',
];

interface RegistryOwner extends HandleOwner {
  /** The error for a driver call that gave `status`. */
  failure(functionName: string, status: number): Error;
  whileCurrent(step: () => void): void;
}

/** The registry through which a context creates and releases its driver objects. */
export class DriverRegistry extends HandleRegistry<Releaser> {
  readonly #context: RegistryOwner;

  constructor(context: RegistryOwner) {
    const failure = (name: string, status: number): Error => context.failure(name, status);
    super(context, { open: rawDriver, stages, failure });
    this.#context = context;
  }

  override release(name: Releaser, handle: bigint, ...more: NativeArgument[]): void {
    if (backlog.isActive && AFTER_ENQUEUED.includes(name)) this.#releaseLater(name, handle, more);
    else super.release(name, handle, ...more);
  }

  #releaseLater(name: Releaser, handle: bigint, more: NativeArgument[]): void {
    const release = (): void => super.release(name, handle, ...more);
    backlog.add(() => this.#context.whileCurrent(() => cleanUp(release)), more);
  }
}
