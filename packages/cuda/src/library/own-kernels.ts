import { outWord } from '@warpline/core/internal';
import { compile } from '../compile/compile.ts';
import { nativeImage } from '../object-code.ts';
import type { LibraryContext } from './context.ts';
import { launchKernel } from './launch-kernel.ts';

/**
 * Enqueues a kernel on a `CUstream` with at least `threads` threads, if there are any. Call it inside
 * `enqueue`. With `isCooperative` all its blocks run at once, and so may wait for each other.
 */
export type OwnKernel = (
  stream: bigint,
  threads: number,
  words: readonly (bigint | number | boolean)[],
  isCooperative?: boolean,
) => void;

/** The most members of a kernel's struct. */
const MOST_WORDS = 32;

/**
 * Compiles a library's own kernels with NVRTC, and gives each of `names`. Each is `extern "C"`, takes
 * one struct of up to 32 words of 64 bits, and lasts as long as the context.
 */
export async function loadOwnKernels<Name extends string>(
  context: LibraryContext,
  source: string,
  names: readonly Name[],
  blockThreads: number,
): Promise<Record<Name, OwnKernel>> {
  const code = await compile(source, { arch: context.device.arch, backend: context.backend });
  const { state } = context;
  let module = 0n;
  await state.whileIdle(() => {
    module = state.registry.create('cuModuleUnload', (out) =>
      state.cu.cuModuleLoadDataEx(out, nativeImage(code), 0, null, null),
    );
    state.atEnd(() => state.registry.release('cuModuleUnload', module));
    return 0;
  });
  const struct = new BigInt64Array(new ArrayBuffer(8 * MOST_WORDS));
  const pointers = BigUint64Array.of(context.backend.addressOf(struct));
  function kernelOf(name: Name): OwnKernel {
    const entry = outWord((out) => context.driver.cuModuleGetFunction(out, module, name));
    const kernel = (): bigint => entry;
    return (stream, threads, words, isCooperative) => {
      if (threads === 0) return;
      struct.set(words.map(BigInt));
      const shape = [Math.ceil(threads / blockThreads), 1, blockThreads, 1] as const;
      launchKernel(context, stream, {
        kernel,
        shape,
        pointers,
        buffer: struct.buffer,
        isCooperative,
      });
    };
  }
  return Object.fromEntries(names.map((name) => [name, kernelOf(name)])) as Record<Name, OwnKernel>;
}
