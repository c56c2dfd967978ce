import { bytesPerElement } from '@warpline/core';
import { alignUp } from '@warpline/core/library';
import type { BlasType, Cublas, GemmOptions } from '@warpline/cublas';
import type { Context, DeviceArray } from '@warpline/cuda';
import * as kit from '@warpline/cuda/library';
import { type BufferId, GpuKernel, type Location, type Node, type Program } from '@warpline/fusion';
import type { Bindings, Executable } from './device.ts';
import { gemmOf } from './gemm.ts';
import { cudaLaunches, type Place, placeOf, SCRATCH_ALIGNMENT } from './launches.ts';

interface Launch {
  readonly kernel: GpuKernel;
  placeOf(buffer: BufferId): Place;
}

/** Kernels that run one after the other, or a product. */
type Stage =
  | { readonly launches: Launch[] }
  | { readonly gemm: GemmOptions; readonly dtype: BlasType; readonly places: readonly Place[] };

/** A program's kernels and products on a GPU. Each run has a workspace of its own. */
export class GpuProgram implements Executable {
  readonly workspaceBytes: number;
  readonly #gpu: Context;
  readonly #context: kit.LibraryContext;
  readonly #streams: kit.StreamBinding;
  readonly #blas: Cublas | undefined;
  readonly #stages: readonly Stage[];

  private constructor(gpu: Context, blas: Cublas | undefined, stages: Stage[], bytes: number) {
    this.workspaceBytes = bytes;
    this.#gpu = gpu;
    this.#context = kit.LibraryContext.of(gpu);
    this.#streams = new kit.StreamBinding(gpu);
    this.#blas = blas;
    this.#stages = stages;
  }

  static async build(gpu: Context, program: Program, blas?: Cublas): Promise<GpuProgram> {
    const context = kit.LibraryContext.of(gpu);
    const planned = program.steps.map((step) => cudaLaunches(program, step));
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
      } else if (last && 'launches' in last) last.launches.push(...launches);
      else stages.push({ launches });
    }
    const scratchBytes = planned.reduce((most, each) => Math.max(most, each.scratchBytes), 0);
    const bytes = alignUp(program.workspace.byteLength, SCRATCH_ALIGNMENT) + scratchBytes;
    return new GpuProgram(gpu, blas, stages, bytes);
  }

  get launchCount(): number {
    return this.#stages.reduce((sum, each) => sum + ('gemm' in each ? 1 : each.launches.length), 0);
  }

  run({ inputs, outputs, scalars }: Bindings): void {
    const reads = inputs as readonly DeviceArray[];
    const writes = outputs.slice() as DeviceArray[];
    const workspace = this.workspaceBytes > 0 && this.#gpu.alloc('u8', this.workspaceBytes);
    if (workspace) writes.push(workspace);
    const arrayAt = ({ slot }: Place): DeviceArray =>
      (slot < 0 ? workspace : (reads[slot] ?? writes[slot - reads.length])) as DeviceArray;
    try {
      const stream = this.#streams.resolve();
      for (const stage of this.#stages) {
        if ('gemm' in stage) {
          this.#multiply(stage, arrayAt);
          continue;
        }
        kit.enqueue({ context: this.#context, stream, reads, writes }, () => {
          for (const { kernel, placeOf } of stage.launches) {
            kernel.bind((buffer) => {
              const place = placeOf(buffer);
              const { address } = arrayAt(place);
              return place.byteOffset === 0 ? address : address + BigInt(place.byteOffset);
            }, scalars);
            kernel.launch(stream);
          }
        });
      }
    } finally {
      if (workspace) workspace.dispose();
    }
  }

  #multiply(
    { gemm, dtype, places }: Extract<Stage, { gemm: unknown }>,
    arrayAt: (place: Place) => DeviceArray,
  ): void {
    const { m, n, k, batchCount = 1, strideA = 0, strideB = 0 } = gemm;
    const more = batchCount - 1;
    const lengths = [m * k + more * strideA, k * n + more * strideB, batchCount * m * n];
    const matrixAt = (at: number): DeviceArray<BlasType> => {
      const place = places[at] as Place;
      using bytes = arrayAt(place).as('u8');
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
