// The block of a launch that gives only `threads`.
import { ArgumentError, compile, link, ObjectCode } from '@warpline/cuda';
import { fakeDriverControls } from '@warpline/testkit';
import { needs } from '@warpline/testkit/vitest';
import { describe, expect, test } from 'vitest';
import { BLOCK_KERNELS, ptxWithBlock } from '../support.ts';
import { describeOnAnyDriver, describeOnGpu, isFake } from './fixture.ts';

/** The size of the block that a launch gets. The fake driver runs no such kernel, and is asked. */
function blockOf({ gpu }, kernel, config) {
  using out = gpu.zeros('i32', 2);
  kernel.launch(config, out);
  if (!isFake) return out.readSync()[0];
  const shape = new Int32Array(6);
  fakeDriverControls(gpu.backend).fakeLastShape(shape);
  return shape[3] * shape[4] * shape[5];
}

function expectBlocks(rig, module) {
  const block = (name, config) => blockOf(rig, module.kernel(name), config);
  expect(block('plain', { threads: 3 })).toBe(32);
  expect(block('plainBounded', { threads: 3 })).toBe(32);
  for (const threads of [3, [3], 100_000]) {
    expect(block('waitsBounded', { threads })).toBe(96);
    expect(block('tiledBounded', { threads })).toBe(160);
  }
  expect(block('plainBounded', { threads: 3, sharedBytes: 16 })).toBe(192);
  expect(block('waitsBounded', { threads: 3, block: 64 })).toBe(64);
  for (const [name, config, reason] of [
    ['waits', {}, 'has a barrier and states no block'],
    ['votes', {}, 'has a barrier and states no block'],
    ['calls', {}, 'has a barrier and states no block'],
    ['tiled', {}, 'uses shared memory and states no block'],
    ['plain', { sharedBytes: 16 }, 'uses shared memory and states no block'],
    ['waitsBounded', { threads: [64, 1] }, "has a barrier and states its block's 96 threads but"],
  ] as const) {
    const kernel = module.kernel(name);
    const refused = () => blockOf(rig, kernel, { threads: 1000, ...config });
    expect(refused).toThrow(ArgumentError);
    expect(blockOf(rig, kernel, { threads: 1000, ...config, block: 64 })).toBe(64);
    expect(refused).toThrow(`block must be given for ${name}, which ${reason}`);
  }
}

const build = ({ gpu, backend }, options) =>
  compile(BLOCK_KERNELS, { arch: gpu.device.arch, backend, ...options });

describeOnAnyDriver('the block of a launch by threads', (rig) => {
  test.each([{ output: 'cubin' }, { output: 'ptx' }, { debugInfo: true }, { maxRegisters: 40 }])(
    'comes from code compiled with %j',
    async (options) => {
      using module = await rig.gpu.load(await build(rig, options));
      expectBlocks(rig, module);
    },
  );

  describe.skipIf(needs.nvJitLink.missing)('after nvJitLink', () => {
    test.each(['cubin', 'ptx', 'ltoir'])('comes from linked %s', async (output) => {
      const part = await build(rig, { output, relocatable: true });
      const options = { arch: rig.gpu.device.arch, backend: rig.backend };
      using module = await rig.gpu.load(await link([part], options));
      expectBlocks(rig, module);
    });
  });

  test.each([
    ['.reqntid 8, 4, 2', [9, 9, 9], 64],
    ['.reqntid 48', [9, 9], 48],
    ['.maxntid 16, 8', [9, 9], 128],
    ['.maxntid 0x60', 9, 96],
  ])('is that of %s', async (directive, threads, size) => {
    // The fake driver cannot check a declared signature, so one is borrowed from a compiled twin.
    const { kernels } = await compile('extern "C" __global__ void k(int* out) {}', {
      arch: 'sm_90',
    });
    const code = Object.assign(ObjectCode.from(ptxWithBlock(directive)), { kernels });
    using module = await rig.gpu.load(code);
    expect(blockOf(rig, module.kernel('k'), { threads })).toBe(size);
  });
});

describeOnGpu('the block of a launch by threads, on a GPU', (rig) => {
  test.each(['cubin', 'ptx'])(
    "comes from %s that the driver's linker has linked",
    async (output) => {
      using linker = rig.gpu.createLinker();
      linker.add(await build(rig, { output, relocatable: true }));
      using module = await rig.gpu.load(await linker.complete());
      expectBlocks(rig, module);
    },
  );

  test('a reduction for 256 threads gives the right sum, or asks for its block', async () => {
    const source = `__global__ void BOUNDS sum(int n, const int* x, int* total) {
      __shared__ int partial[256];
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      partial[threadIdx.x] = i < n ? x[i] : 0;
      for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
      }
      if (threadIdx.x == 0) atomicAdd(total, partial[0]);
    }`;
    using bounded = await rig.gpu.compile(source, {
      defines: { BOUNDS: '__launch_bounds__(256)' },
    });
    using unbounded = await rig.gpu.compile(source, { defines: { BOUNDS: '' } });
    for (const n of [5, 50_001]) {
      using x = rig.gpu.from(Int32Array.from({ length: n }, (_, index) => index));
      using total = rig.gpu.zeros('i32', 1);
      bounded.kernel('sum').launch({ threads: n }, n, x, total);
      expect(() => unbounded.kernel('sum').launch({ threads: n }, n, x, total)).toThrow(
        'block must be given',
      );
      expect([...(await total.read())]).toEqual([(n * (n - 1)) / 2]);
    }
  });
});
