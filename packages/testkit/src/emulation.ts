// Runs generated CUDA C++ on the CPU: see native/cuda-threads.h.
import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { bindInterface, openLibrary } from '@warpline/core/internal';
import { importBackend } from './requirements.ts';

const HEADER = fileURLToPath(new URL('../native/cuda-threads.h', import.meta.url));
const FLAGS = ['-std=c++17', '-shared', '-fPIC', '-ffp-contract=off', '-fno-strict-aliasing', '-w'];
const MEETINGS = ['none', 'all', 'remaining'] as const;

const backend = await importBackend('ffi');

/** What an emulated kernel takes as a pointer to the bytes of `view`. */
export const addressOf = (view: ArrayBufferView): bigint => backend.addressOf(view);

export interface EmulatedKernel {
  readonly source: string;
  /** A statement that calls the kernel with what `const void* given` points to. */
  readonly call: string;
}

export interface EmulatedLaunch {
  readonly grid: readonly number[];
  readonly block: readonly number[];
  /** Which threads must reach a barrier or a shuffle: `'remaining'` are those that have not returned. */
  readonly meetings: (typeof MEETINGS)[number];
}

export interface EmulationOptions {
  /** UBSan's checks. One that fails makes the launch throw. */
  readonly checks: readonly string[];
  /** C++ that comes before the kernels. */
  readonly prelude?: string;
}

/** Compiles the kernels together, and gives a function that launches each. */
export async function emulate(
  kernels: readonly EmulatedKernel[],
  { checks, prelude = '' }: EmulationOptions,
): Promise<((given: ArrayBufferView, launch: EmulatedLaunch) => void)[]> {
  const spaces = kernels.map(
    ({ source, call }, at) =>
      `namespace k${at} {\n${source.replace('extern "C"', '')}\nstatic void enter(const void* given) { ${call} }\n}`,
  );
  const text = `#include "${HEADER}"
    ${prelude}
    ${spaces.join('\n')}
    static void (*const entries[])(const void*) = {${kernels.map((_, at) => `k${at}::enter`).join(', ')}};
    extern "C" int run(int at, void* given, unsigned* shape) { return launch(entries[at], given, shape); }`;
  const folder = await mkdtemp(join(tmpdir(), 'emulation-'));
  try {
    const [source, library] = [join(folder, 'kernels.cc'), join(folder, 'kernels.so')];
    await writeFile(source, text);
    const traps = [`-fsanitize=${checks.join(',')}`, '-fsanitize-undefined-trap-on-error'];
    await promisify(execFile)('c++', [...FLAGS, ...traps, source, '-o', library]);
    const { run } = bindInterface(openLibrary(backend, 'The kernels', [library], ''), {
      run: { result: 'i32', parameters: ['i32', 'pointer', 'pointer'] },
    });
    return kernels.map((_, at) => (given, { grid, block, meetings }) => {
      const sizes = [grid, block].flatMap(([x = 1, y = 1, z = 1]) => [x, y, z]);
      if (run(at, given, Uint32Array.of(...sizes, MEETINGS.indexOf(meetings))) !== 0) {
        throw new Error('The kernel did something undefined, or its threads did not meet');
      }
    });
  } finally {
    await rm(folder, { recursive: true });
  }
}
