import type { Context, DeviceArray } from '@warpline/cuda';
import { LibraryContext, StreamBinding } from '@warpline/cuda/library';
import { GpuKernel, type Program } from '@warpline/fusion';
import { nestsOf, POISON, type Runner } from './runner.ts';

/** Enqueues a program on the context's stream. The arrays must have been made on that stream. */
export async function enqueue(gpu: Context, program: Program, arrays: Record<string, DeviceArray>) {
  const kernels = await Promise.all(
    nestsOf(program).map((nest) => GpuKernel.build(LibraryContext.of(gpu), nest)),
  );
  const { byteLength, offsets } = program.workspace;
  using workspace = gpu.alloc('u8', byteLength);
  workspace.fill(POISON);
  for (using kernel of kernels) {
    kernel.bind((buffer) =>
      typeof buffer === 'string'
        ? arrays[buffer].address
        : workspace.address + BigInt(offsets.get(buffer)),
    );
    kernel.launch(new StreamBinding(gpu).resolve());
  }
}

export function gpuRunner(gpu: Context): Runner {
  return async (programs) =>
    programs.map((program) => async (buffers) => {
      const entries = Object.entries(buffers).map(
        ([name, bytes]) => [name, gpu.from(bytes)] as const,
      );
      await enqueue(gpu, program, Object.fromEntries(entries));
      for (const [name, array] of entries) {
        await array.readInto(buffers[name]);
        array.dispose();
      }
    });
}
