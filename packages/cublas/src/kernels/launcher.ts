import { cString, outWord } from '@warpline/core/internal';
import type { ContextState, StreamState } from '@warpline/cuda/internal';
import { type Kernel, ptxOf } from './ptx.ts';

const MOST_PARAMETERS = 16;
const BLOCK_THREADS = 256;

/** Enough to fill any GPU. */
export const MOST_THREADS = 2 ** 18;

/** Launches the package's own kernels. Each is loaded on first use, and lasts as the context does. */
export class Launcher {
  readonly #context: ContextState;
  /** A kernel's arguments, and after them the list of pointers that lead to them. */
  readonly #words = new BigUint64Array(2 * MOST_PARAMETERS);
  readonly #modules = new Map<string, bigint>();

  constructor(context: ContextState) {
    this.#context = context;
  }

  /** Exactly `threads` run if that is a power of two. Otherwise the last block is filled up. */
  launch<P extends string>(
    stream: StreamState,
    kernel: Kernel<P>,
    threads: number,
    values: Readonly<Record<NoInfer<P>, bigint | number>>,
  ): void {
    const { cu, backend } = this.#context;
    const module = this.#modules.get(kernel.name) ?? this.#load(kernel);
    const entry = outWord((out) => cu.cuModuleGetFunction(out, module, kernel.name));
    const start = backend.addressOf(this.#words);
    for (const [index, name] of kernel.parameters.entries()) {
      this.#words[index] = BigInt(values[name]);
      this.#words[MOST_PARAMETERS + index] = start + BigInt(8 * index);
    }
    const pointers = this.#words.subarray(MOST_PARAMETERS);
    const block = Math.min(threads, BLOCK_THREADS);
    const grid = Math.ceil(threads / block);
    cu.cuLaunchKernel(entry, grid, 1, 1, block, 1, 1, 0, stream.native, pointers, null);
  }

  #load(kernel: Kernel): bigint {
    const context = this.#context;
    const image = cString(ptxOf(kernel));
    const module = context.registry.create('cuModuleUnload', (out) =>
      context.cu.cuModuleLoadDataEx(out, image, 0, null, null),
    );
    context.atEnd(() => context.registry.release('cuModuleUnload', module));
    this.#modules.set(kernel.name, module);
    return module;
  }
}
