import type { Backend } from '@warpline/core';
import { cleanUp, driverCudaVersion } from '@warpline/core/library';
import type { Context } from '@warpline/cuda';
import {
  HandleState as LibraryState,
  type LibraryStream,
  type Owned,
} from '@warpline/cuda/library';
import { type CudaLaunch, GpuKernel } from '@warpline/fusion';
import type { Platform } from './algorithm-data.ts';
import { callInBackground, cudnnOf, cudnnVersion } from './native/library.ts';
import type { Target } from './planning/engines.ts';
import type { Site } from './planning/site.ts';

/** More than this many plans are seldom built at once, and each handle costs memory. */
const MOST_PLANNING_HANDLES = 16;

/**
 * What a `Cudnn` and its plans share. A native handle must not be used by two threads at once, so
 * one is for running, on this thread, and each build in the background borrows another.
 */
export class HandleState extends LibraryState implements Site {
  readonly platform: Platform;
  readonly #natives: Owned[] = [];
  readonly #idle: bigint[] = [];
  readonly #waiting: (() => void)[] = [];
  #borrowers = 0;
  #running = 0n;
  /** The stream set on the running handle. It is retained, so that cuDNN's pointer stays valid. */
  #attached: LibraryStream | undefined;

  private constructor(gpu: Context) {
    const { name, arch } = gpu.device;
    // It may throw, and so comes before the context is held.
    const platform = Object.freeze({
      cudnnVersion: cudnnVersion(gpu.backend),
      deviceName: name,
      arch,
      multiprocessors: gpu.device.attribute('multiprocessorCount'),
      driverVersion: driverCudaVersion(gpu.backend) ?? 0,
    });
    super(gpu);
    this.platform = platform;
  }

  static async create(gpu: Context): Promise<HandleState> {
    const state = new HandleState(gpu);
    try {
      // cuDNN compiles with the same NVRTC.
      state.context.prepareNvrtc();
      state.#running = await state.#createNative();
      return state;
    } catch (error) {
      state.refCount.release();
      throw error;
    }
  }

  get backend(): Backend {
    return this.context.backend;
  }

  /** Throws where the device has faulted, which a build that touches no memory may not notice. */
  checkDevice(): void {
    const fault = this.context.findFault();
    if (fault) throw fault;
  }

  /** The handle for this thread, with `stream` set. The context must be current. */
  runningOn(stream: LibraryStream): bigint {
    const previous = this.#attached;
    if (previous !== stream) {
      cudnnOf(this).functions.cudnnSetStream(this.#running, stream.native);
      this.#attached = stream;
      stream.refCount.retain();
      previous?.refCount.release();
    }
    return this.#running;
  }

  async withTarget<R>(work: (target: Target) => Promise<R>): Promise<R> {
    if (this.#borrowers < MOST_PLANNING_HANDLES) this.#borrowers++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let native: bigint | undefined;
    try {
      native = this.#idle.pop() ?? (await this.#createNative());
      return await work({ handle: ['HANDLE', [native]] });
    } finally {
      if (native !== undefined) this.#idle.push(native);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#borrowers--;
    }
  }

  buildKernel(code: CudaLaunch, cache: boolean): Promise<GpuKernel> {
    return GpuKernel.load(this.context, code, cache);
  }

  /**
   * Disposes a plan once the device is idle: unloading its code makes the driver wait for the
   * device.
   */
  discard(built: Disposable): void {
    this.context.whenIdle(() => built[Symbol.dispose](), this.refCount);
  }

  async #createNative(): Promise<bigint> {
    const handle = await cudnnOf(this).ownInBackground(
      (out) => callInBackground(this, 'cudnnCreate', out),
      'cudnnDestroy',
    );
    this.#natives.push(handle);
    return handle.native;
  }

  protected override release(): void {
    const { context } = this;
    super.release();
    // cudnnDestroy waits for the whole device, though it invalidates no capture. A background
    // thread would not help: the call would still stall this one, and new work could start before
    // it.
    context.whenIdle(() => {
      for (const { destroy } of this.#natives) cleanUp(destroy);
      this.#attached?.refCount.release();
    });
  }
}
