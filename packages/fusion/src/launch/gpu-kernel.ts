import { ArgumentError } from '@warpline/core';
import { describe, type ScalarCodec, scalarCodec } from '@warpline/core/internal';
import {
  type KernelLaunch,
  type LibraryContext,
  type LibraryStream,
  launchKernel,
} from '@warpline/cuda/library';
import type { KernelCode } from '../emit/arguments.ts';
import { ARGUMENT_BYTES, type CudaLaunch, emitCuda } from '../emit/cuda/kernel.ts';
import type { BufferId } from '../grouping/expression.ts';
import type { LoopNest } from '../schedule/loop-nest.ts';
import { holdKernel, type KernelHold } from './modules.ts';

/** Gives the device address of a buffer's first byte. */
export type AddressOf = (buffer: BufferId) => bigint;

/** The struct that a CUDA kernel takes, with its pointers still null. */
export function packArguments(code: KernelCode): BigUint64Array {
  const bytes = new DataView(new ArrayBuffer(ARGUMENT_BYTES * code.arguments.length));
  code.arguments.forEach((argument, at) => {
    if (!('value' in argument)) return;
    const { accepts, expected, write } = scalarCodec(argument.dtype);
    if (!accepts(argument.value)) {
      throw new ArgumentError(argument.name, expected, describe(argument.value));
    }
    write(bytes, ARGUMENT_BYTES * at, argument.value);
  });
  return new BigUint64Array(bytes.buffer);
}

/**
 * One kernel of a program, ready to launch. It checks and orders nothing: the caller tells the
 * stream of the memory that it uses, and keeps it undisposed while a CUDA graph may replay it.
 */
export class GpuKernel implements Disposable {
  readonly #context: LibraryContext;
  readonly #hold: KernelHold;
  readonly #struct: BigUint64Array;
  readonly #launch: KernelLaunch;
  readonly #bytes: DataView;
  readonly #pointers: { at: number; buffer: BufferId }[] = [];
  readonly #slots: { at: number; slot: number; write: ScalarCodec['write'] }[] = [];

  private constructor(context: LibraryContext, code: CudaLaunch, hold: KernelHold) {
    this.#context = context;
    this.#hold = hold;
    this.#struct = packArguments(code);
    this.#launch = {
      kernel: () => hold.native,
      shape: [...code.schedule.grid, ...code.schedule.block],
      pointers: BigUint64Array.of(context.backend.addressOf(this.#struct)),
      buffer: this.#struct.buffer,
    };
    this.#bytes = new DataView(this.#struct.buffer);
    for (const [at, argument] of code.arguments.entries()) {
      if ('buffer' in argument) this.#pointers.push({ at, buffer: argument.buffer });
      else if (argument.slot !== undefined) {
        this.#slots.push({ at, slot: argument.slot, write: scalarCodec(argument.dtype).write });
      }
    }
  }

  /** Compiles off this thread, unless a cache has the code. `cache` is whether the disk's is used. */
  static async build(context: LibraryContext, nest: LoopNest, cache = true): Promise<GpuKernel> {
    return GpuKernel.load(context, emitCuda(nest), cache);
  }

  /** As `build`, for code that has been emitted. */
  static async load(context: LibraryContext, code: CudaLaunch, cache = true): Promise<GpuKernel> {
    return new GpuKernel(context, code, await holdKernel(context, code.source, cache));
  }

  /** Sets where later launches find the buffers, and the value of each parameter, by its slot. */
  bind(addressOf: AddressOf, parameters: readonly (number | bigint)[] = []): void {
    for (const { at, buffer } of this.#pointers) this.#struct[at] = addressOf(buffer);
    for (const { at, slot, write } of this.#slots) {
      write(this.#bytes, ARGUMENT_BYTES * at, parameters[slot]);
    }
  }

  launch({ native }: LibraryStream): void {
    launchKernel(this.#context, native, this.#launch);
  }

  [Symbol.dispose](): void {
    this.#hold.release();
  }
}
