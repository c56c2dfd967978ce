import { cString, outWord } from '@warpline/core/library';
import type { LibraryContext, LibraryStream } from '@warpline/cuda/library';
import { type Kernel, ptxOf } from './ptx.ts';

const MOST_PARAMETERS = 16;
const BLOCK_THREADS = 256;

/** Enough to fill any GPU. */
export const MOST_THREADS = 2 ** 18;

/** Launches the package's own kernels. Each is loaded on first use, and lasts as the context does. */
export class Launcher {
  readonly #context: LibraryContext;
  /** A kernel's arguments, and after them the list of pointers that lead to them. */
  readonly #words = new BigUint64Array(2 * MOST_PARAMETERS);
  readonly #modules = new Map<string, bigint>();

  constructor(context: LibraryContext) {
    this.#context = context;
  }

  /** Exactly `threads` run if that is a power of two. Otherwise the last block is filled up. */
  launch<P extends string>(
    stream: LibraryStream,
    kernel: Kernel<P>,
    threads: number,
    values: Readonly<Record<NoInfer<P>, bigint | number>>,
  ): void {
    const { driver, backend } = this.#context;
    const module = this.#modules.get(kernel.name) ?? this.#load(kernel);
    const entry = outWord((out) => driver.cuModuleGetFunction(out, module, kernel.name));
    const start = backend.addressOf(this.#words);
    for (const [index, name] of kernel.parameters.entries()) {
      this.#words[index] = BigInt(values[name]);
      this.#words[MOST_PARAMETERS + index] = start + BigInt(8 * index);
    }
    const pointers = this.#words.subarray(MOST_PARAMETERS);
    const block = Math.min(threads, BLOCK_THREADS);
    const grid = Math.ceil(threads / block);
    driver.cuLaunchKernel(entry, grid, 1, 1, block, 1, 1, 0, stream.native, pointers, null);
  }

  #load(kernel: Kernel): bigint {
    const module = this.#context.loadModule(cString(ptxOf(kernel)));
    this.#modules.set(kernel.name, module);
    return module;
  }
}
