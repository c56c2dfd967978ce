// Runs programs whose calls are routines: as OKL, as emulated CUDA, and on a GPU.
import { alignUp } from '@warpline/core/internal';
import { type Context, compile } from '@warpline/cuda';
import { LibraryContext, StreamBinding } from '@warpline/cuda/library';
import * as fusion from '@warpline/fusion';
import type { Device } from '@warpline/occa';
import { assertSameBytes } from '@warpline/testkit';
import { addressOf, emulate } from '@warpline/testkit/emulation';
import { CALL } from '../runners/emulated.ts';
import { type Buffers, POISON, type Runner } from '../runners/runner.ts';

const GUARD_BYTES = 256;

/** A kernel, and the offset in the program's arena of each buffer that it names. */
type Placed<Code> = Code & { offsetOf(buffer: fusion.BufferId): number };

/** All of a program's memory in one block, with a guard band after each part. */
class Arena<Code> {
  readonly launches: Placed<Code>[] = [];
  readonly #parts = new Map<unknown, { start: number; size: number }>();
  #byteLength = GUARD_BYTES;

  constructor(
    { steps, workspace }: fusion.Program,
    buffers: Buffers,
    codeOf: (step: fusion.Step) => { scratchBytes?: number; kernels: readonly Code[] },
  ) {
    for (const [name, bytes] of Object.entries(buffers)) this.#add(name, bytes.length);
    const temporaries = this.#add(workspace, workspace.byteLength);
    const startOf = (buffer: fusion.BufferId): number =>
      this.#parts.get(buffer)?.start ?? temporaries + workspace.offsets.get(buffer as number);
    for (const step of steps) {
      const { scratchBytes = 0, kernels } = codeOf(step);
      const scratch = this.#add(step, scratchBytes);
      const offsetOf = (buffer: fusion.BufferId): number => {
        if (step.kind === 'kernel') return startOf(buffer);
        if (buffer === fusion.SCRATCH) return scratch;
        const location = step.locations[buffer];
        return startOf(location.buffer) + location.byteOffset;
      };
      this.launches.push(...kernels.map((kernel) => ({ ...kernel, offsetOf })));
    }
  }

  #add(key: unknown, size: number): number {
    const start = this.#byteLength;
    this.#parts.set(key, { start, size });
    this.#byteLength += alignUp(size, GUARD_BYTES) + GUARD_BYTES;
    return start;
  }

  /** Has `run` change the block, checks the guard bands, and copies the buffers back. */
  async use(buffers: Buffers, run: (memory: Uint8Array) => Promise<void>): Promise<void> {
    const memory = new Uint8Array(this.#byteLength).fill(POISON);
    const startOf = (name: string): number => this.#parts.get(name).start;
    for (const [name, bytes] of Object.entries(buffers)) memory.set(bytes, startOf(name));
    await run(memory);
    const band = new Uint8Array(GUARD_BYTES).fill(POISON);
    for (const { start, size } of this.#parts.values()) {
      assertSameBytes(memory.subarray(start - GUARD_BYTES, start), band);
      assertSameBytes(memory.subarray(start + size, start + size + GUARD_BYTES), band);
    }
    for (const [name, bytes] of Object.entries(buffers)) {
      bytes.set(memory.subarray(startOf(name), startOf(name) + bytes.length));
    }
  }
}

export function cudaOf(step: fusion.Step) {
  if (step.kind === 'call') return fusion.routineOf(step.nodes[0]).cuda();
  return { kernels: [fusion.emitCuda(step.nest) as fusion.CudaLaunch] };
}

export function sourcesOf(programs: readonly fusion.Program[]): string[] {
  const kernels = programs.flatMap(({ steps }) => steps.flatMap((step) => cudaOf(step).kernels));
  return [...new Set(kernels.map(({ source }) => source))];
}

function structOf(launch: Placed<fusion.CudaLaunch>, address: bigint): BigUint64Array {
  const struct = fusion.packArguments(launch);
  for (const [slot, each] of launch.arguments.entries()) {
    if ('buffer' in each) struct[slot] = address + BigInt(launch.offsetOf(each.buffer));
  }
  return struct;
}

export function oklRunner(device: Device): Runner {
  const oklOf = (step: fusion.Step) => {
    const code =
      step.kind === 'call' ? fusion.routineOf(step.nodes[0]).okl() : fusion.emitOkl([step.nest]);
    return { ...code, kernels: code.kernels.map((each) => ({ ...each, source: code.source })) };
  };
  const compiler_flags = [...fusion.OKL_FLAGS, '-O1'];
  return async (programs) =>
    programs.map((program) => (buffers) => {
      const arena = new Arena(program, buffers, oklOf);
      return arena.use(buffers, async (memory) => {
        for (const { source, name, arguments: list, offsetOf } of arena.launches) {
          using kernel = await device.buildKernel({ source, name, compiler_flags });
          const values = list.map((each) =>
            'value' in each ? each.value : device.wrap(memory.subarray(offsetOf(each.buffer))),
          );
          kernel.run(...values);
          await device.finish();
          for (const value of values) if (typeof value === 'object') value.dispose();
        }
      });
    });
}

export const emulatedRunner: Runner = async (programs) => {
  const sources = sourcesOf(programs);
  const launches = await emulate(
    sources.map((source) => ({ source, call: CALL })),
    { checks: ['alignment', 'bounds', 'shift-exponent'] },
  );
  return programs.map((program) => (buffers) => {
    const arena = new Arena(program, buffers, cudaOf);
    return arena.use(buffers, async (memory) => {
      for (const launch of arena.launches) {
        const { grid, block } = launch.schedule;
        const struct = structOf(launch, addressOf(memory));
        launches[sources.indexOf(launch.source)](struct, { grid, block, meetings: 'all' });
      }
    });
  });
};

export function gpuRunner(gpu: Context): Runner {
  const { backend, driver, device } = LibraryContext.of(gpu);
  const options = { arch: device.arch, backend, flags: fusion.CUDA_FLAGS };
  return async (programs) => {
    const sources = sourcesOf(programs);
    const modules = await Promise.all(
      sources.map(async (source) => gpu.load(await compile(source, options))),
    );
    return programs.map((program) => (buffers) => {
      const arena = new Arena(program, buffers, cudaOf);
      return arena.use(buffers, async (memory) => {
        using array = gpu.from(memory);
        for (const launch of arena.launches) {
          const { handle } = modules[sources.indexOf(launch.source)].kernel('fused');
          const { grid, block } = launch.schedule;
          const struct = structOf(launch, array.address);
          const parameters = BigUint64Array.of(backend.addressOf(struct));
          const { native } = new StreamBinding(gpu).resolve();
          driver.cuLaunchKernel(handle, ...grid, 1, ...block, 1, 0, native, parameters, null);
        }
        await array.readInto(memory);
      });
    });
  };
}
