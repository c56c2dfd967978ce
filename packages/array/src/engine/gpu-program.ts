import { bytesPerElement } from '@warpline/core';
import { alignUp, yieldIfDue } from '@warpline/core/library';
import type { BlasType, Cublas, GemmOptions } from '@warpline/cublas';
import type { Context, DeviceArray } from '@warpline/cuda';
import * as kit from '@warpline/cuda/library';
import { type BufferId, GpuKernel, type Location, type Node, type Program } from '@warpline/fusion';
import type { Bindings, Executable } from './device.ts';
import { gemmOf } from './gemm.ts';
import {
  type CudaLaunches,
  cudaLaunches,
  type Place,
  placeOf,
  SCRATCH_ALIGNMENT,
} from './launches.ts';

const STEPS_AT_ONCE = 32;

interface Launch {
  readonly kernel: GpuKernel;
  placeOf(buffer: BufferId): Place;
}

/** Kernels that run one after the other, and the slots of their buffers. */
interface Kernels {
  readonly launches: Launch[];
  readonly slots: Set<number>;
}

type Stage =
  | Kernels
  | { readonly gemm: GemmOptions; readonly dtype: BlasType; readonly places: readonly Place[] };

/** A program's kernels and products on a GPU. Each run has a workspace of its own. */
export class GpuProgram implements Executable {
  readonly workspaceBytes: number;
  readonly #gpu: Context;
  readonly #context: kit.LibraryContext;
  readonly #streams: kit.StreamBinding;
  readonly #blas: Cublas | undefined;
  readonly #stages: readonly Stage[];
  /** A kernel may name it though it has no bytes. */
  readonly #usesWorkspace: boolean;

  private constructor(gpu: Context, blas: Cublas | undefined, stages: Stage[], bytes: number) {
    this.workspaceBytes = bytes;
    this.#gpu = gpu;
    this.#context = kit.LibraryContext.of(gpu);
    this.#streams = new kit.StreamBinding(gpu);
    this.#blas = blas;
    this.#stages = stages;
    this.#usesWorkspace = bytes > 0 || stages.some((each) => 'slots' in each && each.slots.has(-1));
  }

  static async build(gpu: Context, program: Program, blas?: Cublas): Promise<GpuProgram> {
    const context = kit.LibraryContext.of(gpu);
    const planned: CudaLaunches[] = [];
    for (const step of program.steps) {
      planned.push(cudaLaunches(program, step));
      // A program can have thousands of steps, such as one for each array of a stack.
      if (planned.length % STEPS_AT_ONCE === 0) await yieldIfDue();
    }
    const loading = planned.map(({ launches }) =>
      launches.map(async ({ code, placeOf }) => ({
        kernel: await GpuKernel.load(context, code),
        placeOf,
      })),
    );
    const settled = await Promise.allSettled(loading.flat());
    const failed = settled.find(({ status }) => status === 'rejected');
    if (failed) {
      for (const each of settled) if ('value' in each) each.value.kernel[Symbol.dispose]();
      throw (failed as PromiseRejectedResult).reason;
    }
    const stages: Stage[] = [];
    for (const [at, step] of program.steps.entries()) {
      const [node] = step.nodes as [Node];
      const gemm = step.kind === 'call' && gemmOf(node);
      const launches = await Promise.all(loading[at] ?? []);
      const last = stages.at(-1);
      if (gemm) {
        const places = step.locations.map((each: Location) => placeOf(program, each));
        stages.push({ gemm, dtype: node.dtype as BlasType, places });
        continue;
      }
      const stage: Kernels = last && 'launches' in last ? last : { launches: [], slots: new Set() };
      if (stage !== last) stages.push(stage);
      for (const { code, placeOf } of planned[at]?.launches ?? []) {
        for (const each of code.arguments)
          if ('buffer' in each) stage.slots.add(placeOf(each.buffer).slot);
      }
      stage.launches.push(...launches);
    }
    const scratchBytes = planned.reduce((most, each) => Math.max(most, each.scratchBytes), 0);
    const bytes = alignUp(program.workspace.byteLength, SCRATCH_ALIGNMENT) + scratchBytes;
    return new GpuProgram(gpu, blas, stages, bytes);
  }

  get launchCount(): number {
    return this.#stages.reduce((sum, each) => sum + ('gemm' in each ? 1 : each.launches.length), 0);
  }

  run({ inputs, outputs, scalars }: Bindings): void {
    const workspace = this.#usesWorkspace ? this.#gpu.alloc('u8', this.workspaceBytes) : undefined;
    const arrayIn = (slot: number): DeviceArray =>
      (slot < 0 ? workspace : (inputs[slot] ?? outputs[slot - inputs.length])) as DeviceArray;
    try {
      const stream = this.#streams.resolve();
      for (const stage of this.#stages) {
        if ('gemm' in stage) {
          this.#multiply(stage, arrayIn);
          continue;
        }
        const reads: DeviceArray[] = [];
        const writes: DeviceArray[] = [];
        for (const slot of stage.slots)
          (slot >= 0 && slot < inputs.length ? reads : writes).push(arrayIn(slot));
        kit.enqueue({ context: this.#context, stream, reads, writes }, () => {
          for (const { kernel, placeOf } of stage.launches) {
            kernel.bind((buffer) => {
              const place = placeOf(buffer);
              const { address } = arrayIn(place.slot);
              return place.byteOffset === 0 ? address : address + BigInt(place.byteOffset);
            }, scalars);
            kernel.launch(stream);
          }
        });
      }
    } finally {
      workspace?.dispose();
    }
  }

  #multiply(
    { gemm, dtype, places }: Extract<Stage, { gemm: unknown }>,
    arrayIn: (slot: number) => DeviceArray,
  ): void {
    const { m, n, k, batchCount = 1, strideA = 0, strideB = 0 } = gemm;
    const more = batchCount - 1;
    const lengths = [m * k + more * strideA, k * n + more * strideB, batchCount * m * n];
    const matrixAt = (at: number): DeviceArray<BlasType> => {
      const place = places[at] as Place;
      using bytes = arrayIn(place.slot).as('u8');
      using own = bytes.view(place.byteOffset, (lengths[at] as number) * bytesPerElement(dtype));
      return own.as(dtype);
    };
    using a = matrixAt(0);
    using b = matrixAt(1);
    using c = matrixAt(2);
    this.#blas?.gemm(a, b, c, gemm);
  }

  [Symbol.dispose](): void {
    for (const stage of this.#stages) {
      if ('launches' in stage) for (const { kernel } of stage.launches) kernel[Symbol.dispose]();
    }
  }
}
