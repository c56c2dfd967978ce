import { scalarBytes } from '@warpline/core/internal';
import type { LibraryContext, LibraryStream } from '@warpline/cuda/library';
import type { KernelCode } from '../emit/arguments.ts';
import { ARGUMENT_BYTES, type CudaKernelCode, emitCuda } from '../emit/cuda/kernel.ts';
import type { BufferId } from '../grouping/expression.ts';
import type { LoopNest } from '../schedule/loop-nest.ts';
import { holdKernel, type KernelHold } from './modules.ts';

/** Gives the device address of a buffer's first byte. */
export type AddressOf = (buffer: BufferId) => bigint;

/** The struct that a CUDA kernel takes, with its pointers still null. */
export function packArguments(code: KernelCode): BigUint64Array {
  const bytes = new Uint8Array(new ArrayBuffer(ARGUMENT_BYTES * code.arguments.length));
  for (const [at, argument] of code.arguments.entries()) {
    if (!('value' in argument)) continue;
    bytes.set(scalarBytes(argument.dtype, argument.value, argument.name), ARGUMENT_BYTES * at);
  }
  return new BigUint64Array(bytes.buffer);
}

/**
 * One kernel of a program, ready to launch. It checks and orders nothing: the caller tells the
 * stream of the memory that it uses, and keeps it undisposed while a CUDA graph may replay it.
 */
export class GpuKernel implements Disposable {
  readonly #context: LibraryContext;
  readonly #code: CudaKernelCode;
  readonly #hold: KernelHold;
  readonly #struct: BigUint64Array;
  readonly #parameters: BigUint64Array;

  private constructor(context: LibraryContext, code: CudaKernelCode, hold: KernelHold) {
    this.#context = context;
    this.#code = code;
    this.#hold = hold;
    this.#struct = packArguments(code);
    this.#parameters = BigUint64Array.of(context.backend.addressOf(this.#struct));
  }

  /** Compiles off this thread, unless a cache has the code. `cache` is whether the disk's is used. */
  static async build(context: LibraryContext, nest: LoopNest, cache = true): Promise<GpuKernel> {
    const code = emitCuda(nest);
    return new GpuKernel(context, code, await holdKernel(context, code.source, cache));
  }

  /** Sets where later launches find the buffers. */
  bind(addressOf: AddressOf): void {
    for (const [at, argument] of this.#code.arguments.entries()) {
      if ('buffer' in argument) this.#struct[at] = addressOf(argument.buffer);
    }
  }

  launch({ native: stream }: LibraryStream): void {
    const { grid, block } = this.#code.schedule;
    const { driver } = this.#context;
    driver.cuLaunchKernel(
      this.#hold.native,
      ...grid,
      1,
      ...block,
      1,
      0,
      stream,
      this.#parameters,
      null,
    );
  }

  [Symbol.dispose](): void {
    this.#hold.release();
  }
}
