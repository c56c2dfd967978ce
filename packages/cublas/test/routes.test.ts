// What the libraries are given and what they are spared, on a cuBLAS that computes nothing.

import { extentOf } from '@warpline/core/library';
import { type Cublas, createCublas } from '@warpline/cublas';
import { type Context, createContext } from '@warpline/cuda';
import { fakeDriverPath, hasCCompiler } from '@warpline/testkit';
import { describeBackends, importBackend, needs } from '@warpline/testkit/vitest';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { productShape } from '../src/shapes/matrix-shape.ts';
import { orientationsOf, pieceSizeOf, regionOfPiece } from '../src/shapes/pieces.ts';
import { ARRANGEMENTS } from './reference.ts';
import { standInFor } from './stand-in.js';

if (hasCCompiler()) vi.stubEnv('WARPLINE_LIBRARY_PATH', fakeDriverPath());

test.each(ARRANGEMENTS)('no piece spans more than 2 ** 30 elements: %o', (arrangement) => {
  for (const sizes of [
    { m: 2 ** 16 + 1, n: 2 ** 16 + 1, k: 2 ** 16 + 1 },
    { m: 2 ** 32 + 1, n: 3, k: 2 },
    { m: 2, n: 3, k: 2 ** 32 + 1 },
    { m: 2, n: 3, k: 4, batchCount: 2 ** 32 + 1 },
    { m: 2, n: 3, k: 4, batchCount: 5, lda: 2 ** 33, strideA: 4, strideC: 2 ** 31 },
  ]) {
    const shape = productShape({ ...arrangement, ...sizes });
    const size = pieceSizeOf(shape, 1);
    for (const [name, orientation] of Object.entries(orientationsOf(shape))) {
      const region = regionOfPiece(shape[name].region ?? shape.result, orientation, size);
      expect(Math.max(extentOf(region), region.pitch, region.stride)).toBeLessThanOrEqual(2 ** 30);
    }
  }
});

describeBackends('routes', [needs.compiler, needs.cublas], (name) => {
  let standIn: ReturnType<typeof standInFor>;
  let gpu: Context;
  let blas: Cublas;
  let owned: { dispose(): void }[];

  const array = (length: number, dtype = 'f16') => {
    owned.push(gpu.alloc(dtype, length));
    return owned.at(-1);
  };
  /** It waits, since a first use may be held back. */
  async function argumentsOf(pattern: RegExp) {
    await gpu.synchronize();
    return standIn.calls.filter((call) => pattern.test(call.name)).map(({ args }) => args);
  }

  beforeEach(async () => {
    standIn = standInFor(await importBackend(name));
    gpu = await createContext({ backend: standIn.backend });
    blas = await createCublas(gpu, { workspaceBytes: 2 ** 16 });
    owned = [blas];
  });

  afterEach(async () => {
    for (const resource of owned) resource.dispose();
    await vi.waitFor(() => expect(gpu.pool.statistics().liveBytes).toBe(0));
    await gpu[Symbol.asyncDispose]();
  });

  test.each([{ alpha: 0 }, { alpha: -0 }, { alpha: 1e-60 }, { k: 0 }])(
    'with %o no library is asked for a product',
    async (corner) => {
      const [a, b, c, addend] = [0, 1, 2, 3].map(() => array(16, 'f32'));
      const { k = 4, alpha } = corner;
      blas.gemv(a, b, c, { m: 4, n: k, alpha, beta: 1 });
      blas.gemm(a, b, c, { m: 4, n: 4, k, alpha, beta: 1 });
      blas.matmul(a, b, c, { m: 4, n: 4, k, alpha, addend });
      expect(await argumentsOf(/gem[mv]|Matmul/i)).toEqual([]);
    },
  );

  test('an increment past 32 bits is kept from cuBLAS', async () => {
    const [x, y, out] = [array(1), array(1), array(1)];
    blas.nrm2(x, { incX: 2 ** 32, out });
    blas.dot(x, y, { incY: 2 ** 32, out });
    blas.scal(2, x, { incX: 2 ** 32 });
    expect(await argumentsOf(/Nrm2|Dot/)).toEqual([]);
    expect((await argumentsOf(/Scal/)).map((args) => args[6])).toEqual([1]);
  });

  test('a large batch is cut into pieces', async () => {
    const [a, b, c] = [0, 1, 2].map(() => array(70_000));
    blas.gemm(a, b, c, { m: 1, n: 1, k: 1, batchCount: 70_000 });
    expect((await argumentsOf(/Gemm/)).map((args) => [args[16] - c.address, args[20]])).toEqual([
      [2n * 65_535n, 70_000 - 65_535],
      [0n, 65_535],
    ]);
  });

  test.each([
    ['f16', 11_528, [8, 11_520]],
    ['f16', 11_520, [11_520]],
    ['f16', 2040, [2040]],
    ['f64', 11_528, [11_528]],
  ])(
    'a sum that may be split is given in whole tiles: %s, %i terms',
    async (dtype, k, expected) => {
      const [x, c] = [array(k, dtype), array(1, dtype)];
      blas.gemm(x, x, c, { m: 1, n: 1, k });
      expect((await argumentsOf(/Gemm/)).map((args) => args[5])).toEqual(expected);
    },
  );

  test('a long sum is cut into pieces, whose scratch memory a graph keeps', async () => {
    const k = 2 ** 24 + 5;
    const [x, c] = [array(k), array(1)];
    const multiply = () => blas.gemm(x, x, c, { m: 1, n: 1, k });
    const before = gpu.pool.statistics().liveAllocations;
    using _graph = gpu.capture(multiply);
    // The workspace, and the sums.
    expect(gpu.pool.statistics().liveAllocations).toBe(before + 2);
    const betaOf = (bytes: Uint8Array) => Buffer.from(bytes).readFloatLE();
    expect((await argumentsOf(/Gemm/)).map((args) => [args[5], betaOf(args[13])])).toEqual([
      [5, 0],
      [2 ** 24, 1],
    ]);
  });
});
