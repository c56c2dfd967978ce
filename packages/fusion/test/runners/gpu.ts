import type { Context, DeviceArray } from '@warpline/cuda';
import { LibraryContext, StreamBinding } from '@warpline/cuda/library';
import { GpuKernel, type Location, type Program } from '@warpline/fusion';
import { bytesCopied, nestsOf, POISON, type Runner } from './runner.ts';

/** A parameter's value is the number of its slot. */
const PARAMETERS = [0, 1, 2, 3, 4];

/** Enqueues a program on the context's stream. The arrays must have been made on that stream. */
export async function enqueue(gpu: Context, program: Program, arrays: Record<string, DeviceArray>) {
  const kernels = await Promise.all(
    nestsOf(program).map((nest) => GpuKernel.build(LibraryContext.of(gpu), nest)),
  );
  const { byteLength, offsets } = program.workspace;
  using workspace = gpu.alloc('u8', byteLength);
  workspace.fill(POISON);
  const bytesAt = ({ buffer, byteOffset }: Location, length: number): DeviceArray =>
    typeof buffer === 'string'
      ? arrays[buffer].view(byteOffset, length)
      : workspace.view(offsets.get(buffer) + byteOffset, length);
  for (const step of program.steps) {
    if (step.kind === 'call') {
      using source = bytesAt(step.locations[0], bytesCopied(step));
      using target = bytesAt(step.locations[1], bytesCopied(step));
      target.copyFrom(source);
      continue;
    }
    using kernel = kernels.shift();
    kernel.bind(
      (buffer) =>
        typeof buffer === 'string'
          ? arrays[buffer].address
          : workspace.address + BigInt(offsets.get(buffer)),
      PARAMETERS,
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
