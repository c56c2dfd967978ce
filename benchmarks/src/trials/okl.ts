// OKL kernels beside the same algorithms written by hand, on the same memory.
import { setTimeout } from 'node:timers/promises';
import { bindInterface } from '@warpline/core/raw';
import { createDevice, type Device, type DeviceMemory } from '@warpline/occa';
import { assertNear, assertSame, smallIntegers } from '../checks.ts';
import type { Trial } from '../harness/row.ts';
import { loadNative } from '../native.ts';
import { inBenchmarks } from '../paths.ts';
import { lazily, sharedContext } from './gpu.ts';
import { serve } from './serve.ts';
import { timed } from './timed.ts';

const SIDE = 8192;
const LENGTH = SIDE * SIDE;
const SUMMED_PER_BLOCK = 2048;
/** The CPU's sweep is short, so that both sides of a round meet the same load on a shared host. */
const CPU_ROWS = 1024;
/** OpenMP's threads spin for about a millisecond after a sweep, where by default they may for twenty. */
process.env.GOMP_SPINCOUNT = '20000';
const SPIN_MS = 2;
const OKL = inBenchmarks('kernels/grids.okl');

/** Those of Warpline's OpenMP mode that bear on the code. */
const OPENMP_FLAGS = [
  ...['-std=c++17', '-O3', '-fopenmp'],
  ...['-fvisibility=hidden', '-fsigned-char', '-fno-math-errno'],
];

type Counts = { readonly count: number };

interface Grids {
  readonly device: Device;
  readonly u: DeviceMemory<'f32'>;
  readonly v: DeviceMemory<'f32'>;
}

const host = lazily(async () => {
  const u = smallIntegers(LENGTH);
  const smoothed = new Float32Array(LENGTH);
  const sums = new Float32Array(LENGTH / SUMMED_PER_BLOCK);
  const at = (index: number): number => u[index] as number;
  for (let y = 1; y < SIDE - 1; y++) {
    for (let i = y * SIDE + 1; i < (y + 1) * SIDE - 1; i++) {
      smoothed[i] = (at(i) + at(i - 1) + at(i + 1) + at(i - SIDE) + at(i + SIDE)) / 5;
    }
  }
  for (let block = 0; block < sums.length; block++) {
    const start = block * SUMMED_PER_BLOCK;
    sums[block] = u.subarray(start, start + SUMMED_PER_BLOCK).reduce((sum, value) => sum + value);
  }
  return { u, smoothed, smoothedOnCpu: smoothed.subarray(0, (CPU_ROWS - 1) * SIDE), sums };
});

async function gridsOn(device: Device): Promise<Grids> {
  return { device, u: device.from((await host()).u), v: device.zeros('f32', LENGTH) };
}

const onGpu = lazily(async () =>
  gridsOn(await createDevice({ mode: 'CUDA', context: await sharedContext() })),
);
const onCpu = lazily(async () => gridsOn(await createDevice({ mode: 'OpenMP' })));
const byHand = lazily(async () =>
  (await sharedContext()).compile({ file: inBenchmarks('kernels/grids.cu') }),
);

async function gridTrial(
  result: 'smoothed' | 'smoothedOnCpu' | 'sums',
  { device, v }: Grids,
  count: number,
  launch: () => void,
): Promise<Trial> {
  const expected = (await host())[result];
  const output = v.view(0, expected.length);
  return timed({
    count,
    run(count) {
      for (let done = 0; done < count; done++) launch();
      return device.finish();
    },
    poison: () => v.fill(0),
    async check() {
      const actual = await output.read();
      if (result === 'sums') assertSame(actual, expected);
      else assertNear(actual, expected, 1e-6);
    },
  });
}

/**
 * A round gives its fastest sweep: on a shared host, one thread that is held up delays a whole sweep.
 * OpenMP's threads spin after the last, which must not touch the next contender's round.
 */
async function cpuTrial(grids: Grids, count: number, sweep: () => void): Promise<Trial> {
  const { verify } = await gridTrial('smoothedOnCpu', grids, 1, sweep);
  const secondsOfSweep = (): number => {
    const start = performance.now();
    sweep();
    return (performance.now() - start) / 1000;
  };
  return {
    verify,
    async measure() {
      const seconds = Math.min(...Array.from({ length: count }, secondsOfSweep));
      await setTimeout(SPIN_MS);
      return seconds;
    },
  };
}

await serve({
  async 'okl-stencil'({ count }: Counts) {
    const grids = await onGpu();
    const stencil = await grids.device.buildKernel({ file: OKL, name: 'stencil' });
    return gridTrial('smoothed', grids, count, () => stencil.run(SIDE, SIDE, grids.u, grids.v));
  },

  async 'okl-stencil by hand'({ count }: Counts) {
    const grids = await onGpu();
    const stencil = (await byHand()).kernel('stencil');
    const shape = { threads: [SIDE - 2, SIDE - 2], block: [32, 8] } as const;
    return gridTrial('smoothed', grids, count, () =>
      stencil.launch(shape, SIDE, SIDE, grids.u, grids.v),
    );
  },

  async 'okl-reduction'({ count }: Counts) {
    const grids = await onGpu();
    const blockSums = await grids.device.buildKernel({ file: OKL, name: 'blockSums' });
    return gridTrial('sums', grids, count, () => blockSums.run(LENGTH, grids.u, grids.v));
  },

  async 'okl-reduction by hand'({ count }: Counts) {
    const grids = await onGpu();
    const blockSums = (await byHand()).kernel('blockSums');
    const shape = { grid: LENGTH / SUMMED_PER_BLOCK, block: 256 };
    return gridTrial('sums', grids, count, () => blockSums.launch(shape, LENGTH, grids.u, grids.v));
  },

  async 'okl-openmp'({ count }: Counts) {
    const grids = await onCpu();
    const stencil = await grids.device.buildKernel({ file: OKL, name: 'rowStencil' });
    const sweep = (): void => stencil.run(SIDE, CPU_ROWS, grids.u, grids.v);
    return cpuTrial(grids, count, sweep);
  },

  async 'okl-openmp by hand'({ count }: Counts) {
    const grids = await onCpu();
    const library = await loadNative(grids.device.backend, 'stencil.cc', OPENMP_FLAGS);
    const { stencil } = bindInterface(library, {
      stencil: { result: 'void', parameters: ['i32', 'i32', 'pointer', 'pointer'] },
    });
    const { u, v } = grids;
    const sweep = (): void => stencil(SIDE, CPU_ROWS, u.address, v.address);
    return cpuTrial(grids, count, sweep);
  },
});
