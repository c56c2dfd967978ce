import type { Backend } from '@warpline/core';
import { cleanUp, driverCudaVersion, RefCount } from '@warpline/core/internal';
import type { Context } from '@warpline/cuda';
import {
  type ContextState,
  checkNoKnownFault,
  deviceFaultIn,
  prepareNvrtc,
  StreamBinding,
  type StreamState,
  stateOf,
} from '@warpline/cuda/internal';
import { GpuKernel, type LoopNest } from '@warpline/fusion/internal';
import type { Platform } from './algorithm.ts';
import { callInBackground, checkedCudnn, cudnnVersion, registryOf } from './native/library.ts';
import type { Target } from './planning/engines.ts';
import type { Site } from './planning/site.ts';

/** More than this many plans are seldom built at once, and each handle costs memory. */
const MOST_PLANNING_HANDLES = 16;

/**
 * What a `Cudnn` and its plans share. A native handle must not be used by two threads at once, so
 * one is for running, on this thread, and each build in the background borrows another.
 */
export class HandleState implements Site {
  readonly gpu: Context;
  readonly context: ContextState;
  readonly platform: Platform;
  /** Held by the `Cudnn`, by each plan and by each build. */
  readonly refCount: RefCount;
  readonly streams: StreamBinding;
  readonly #natives: bigint[] = [];
  readonly #idle: bigint[] = [];
  readonly #waiting: (() => void)[] = [];
  #borrowers = 0;
  #running = 0n;
  /** The stream set on the running handle. It is retained, so that cuDNN's pointer stays valid. */
  #attached: StreamState | undefined;

  private constructor(gpu: Context) {
    const { name, arch } = gpu.device;
    this.gpu = gpu;
    this.streams = new StreamBinding(gpu);
    this.context = stateOf(gpu);
    this.platform = Object.freeze({
      cudnnVersion: cudnnVersion(gpu.backend),
      deviceName: name,
      arch,
      multiprocessors: gpu.device.attribute('multiprocessorCount'),
      driverVersion: driverCudaVersion(gpu.backend) ?? 0,
    });
    this.refCount = new RefCount(() => this.#destroy(), this.context.refCount);
  }

  static async create(gpu: Context): Promise<HandleState> {
    const state = new HandleState(gpu);
    try {
      // cuDNN compiles with the same NVRTC.
      prepareNvrtc(state.backend);
      state.#running = await state.#createNative();
      state.checkDevice();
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
    const fault = deviceFaultIn(this.context);
    if (fault) throw fault;
  }

  /** The handle for this thread, with the context current and `stream` set. */
  runningOn(stream: StreamState): bigint {
    checkNoKnownFault(this.context);
    this.context.makeCurrent();
    const previous = this.#attached;
    if (previous !== stream) {
      checkedCudnn(this).cudnnSetStream(this.#running, stream.native);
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

  buildKernel(nest: LoopNest, cache: boolean): Promise<GpuKernel> {
    return GpuKernel.build(this.context, nest, cache);
  }

  /**
   * Disposes a plan once the device is idle: unloading its code makes the driver wait for the
   * device.
   */
  discard(built: Disposable, users?: readonly StreamState[]): void {
    const destroy = new RefCount(() => built[Symbol.dispose](), this.refCount);
    this.context.whenIdle(() => destroy.release(), users);
  }

  async #createNative(): Promise<bigint> {
    const native = await registryOf(this).createInBackground('cudnnDestroy', (out) =>
      callInBackground(this, 'cudnnCreate', out),
    );
    this.#natives.push(native);
    return native;
  }

  #destroy(): void {
    const { context } = this;
    this.streams.set(undefined);
    // cudnnDestroy waits for the whole device, though it invalidates no capture. A background
    // thread would not help: the call would still stall this one, and new work could start before
    // it.
    context.whenIdle(() => {
      for (const native of this.#natives)
        cleanUp(() => registryOf(this).release('cudnnDestroy', native));
      this.#attached?.refCount.release();
    });
  }
}
