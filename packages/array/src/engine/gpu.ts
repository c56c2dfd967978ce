import { type DType, type HostArray, LoadError, type Memory } from '@warpline/core';
import type { Cublas } from '@warpline/cublas';
import type { Context } from '@warpline/cuda';
import * as kit from '@warpline/cuda/library';
import { emitCuda, type Node, type Program, routineOf, type Step } from '@warpline/fusion';
import type { ArrayDevice, Executable, KernelDescription } from './device.ts';
import { GpuProgram } from './gpu-program.ts';
import { Replays } from './replays.ts';

/** Gives nothing where the package or NVIDIA's library is not installed. */
async function openBlas(gpu: Context): Promise<Cublas | undefined> {
  try {
    const { createCublas } = await import('@warpline/cublas');
    return await createCublas(gpu);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (error instanceof LoadError || code === 'ERR_MODULE_NOT_FOUND') return undefined;
    throw error;
  }
}

/** Runs arrays in the current stream of a CUDA context. */
export class GpuDevice implements ArrayDevice {
  readonly #gpu: Context;
  readonly #isOwn: boolean;
  #opening: Promise<Cublas | undefined> | undefined;
  #blas: Cublas | undefined;
  #isDisposed = false;

  /** With `isOwn` it disposes the context in the end. */
  constructor(gpu: Context, isOwn: boolean) {
    this.#gpu = gpu;
    this.#isOwn = isOwn;
  }

  get handle(): Context {
    return this.#gpu;
  }

  alloc(dtype: DType, length: number): Memory {
    return this.#gpu.alloc(dtype, length);
  }

  from(data: HostArray, dtype: DType): Memory {
    return this.#gpu.from(data, { dtype, from: dtype });
  }

  adopt(memory: unknown): Memory | undefined {
    const array = kit.toDeviceArray(memory);
    if (array) kit.checkOnDevice(array, 'data', this.#gpu.device.ordinal);
    return array?.view(0);
  }

  async loadBlas(): Promise<boolean> {
    this.#opening ??= openBlas(this.#gpu);
    try {
      this.#blas = await this.#opening;
    } catch (error) {
      this.#opening = undefined;
      throw error;
    }
    if (this.#isDisposed) this.#blas?.dispose();
    return this.#blas !== undefined;
  }

  async build(program: Program, isRepeated: boolean): Promise<Executable> {
    const built = await GpuProgram.build(this.#gpu, program, this.#blas);
    return isRepeated && built.launchCount > 1 ? new Replays(this.#gpu, built) : built;
  }

  describe(step: Step): KernelDescription[] {
    if (step.kind === 'kernel') {
      const { schedule, source } = emitCuda(step.nest);
      return [{ name: schedule.kind, source }];
    }
    const routine = routineOf(step.nodes[0] as Node);
    if (!routine) return [{ name: 'cuBLAS', source: undefined }];
    return routine.cuda().kernels.map(({ source }) => ({ name: routine.name, source }));
  }

  checkUsable(): void {
    kit.checkNotCapturing('Evaluating an array');
  }

  backlog(): undefined {}

  synchronize(): Promise<void> {
    return this.#gpu.synchronize();
  }

  [Symbol.dispose](): void {
    this.#isDisposed = true;
    this.#blas?.dispose();
    if (this.#isOwn) this.#gpu.dispose();
  }
}
