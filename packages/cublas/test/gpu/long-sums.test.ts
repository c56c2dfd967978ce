// Products of ones count their terms, and f32 holds the count exactly. cuBLASLt loses some where the
// whole tiles of a sum divide evenly among its splits, so every number of tiles in a range is tried.
import { expect, test } from 'vitest';
import { describeCublas, hasFp8 } from './support.ts';

const lengthsWith = (tile: number, tail: number): number[] => [
  ...Array.from({ length: 400 }, (_, at) => tile * (at + 4) + tail),
  tile * 900 + tail,
  tile * 1180 + 3 * tail,
];

const CASES = [
  ['f16', 64, 8, { m: 1, n: 8 }],
  ['f16', 64, 8, { m: 8, n: 1, transposeB: true }],
  ['bf16', 64, 8, { m: 32, n: 32, transposeB: true }],
  ['f16', 64, 1, { m: 128, n: 128, transposeA: true }],
  ['bf16', 64, 1, { m: 8, n: 8, transposeA: true, batchCount: 2 }],
  ['bf16', 64, 1, { m: 2048, n: 2056, transposeA: true }],
  ['f32', 32, 1, { m: 32, n: 32, transposeA: true, tf32: true }],
  ['f32', 32, 1, { m: 32, n: 32, transposeA: true }],
  ['f64', 16, 1, { m: 32, n: 32, transposeA: true }],
  ['f8e4m3', 128, 16, { m: 16, n: 16, transposeB: true }],
] as const;

describeCublas('long sums', (rig) => {
  test.each(CASES)(
    'keep every term: %s, tiles of %i and %i more, %o',
    async (dtype, tile, tail, options) => {
      const { gpu, blas } = rig;
      if (dtype === 'f8e4m3' && !hasFp8(gpu)) return;
      const { m, n, batchCount = 1 } = options;
      const lengths = lengthsWith(tile, tail);
      using ones = gpu.alloc(dtype, Math.max(...lengths) * Math.max(m, n) * batchCount);
      ones.fill(1);
      const resultType = dtype === 'f64' ? dtype : 'f32';
      using c = gpu.alloc(resultType, m * n * batchCount);
      using counts = gpu.alloc(resultType, lengths.length);
      for (const method of dtype === 'f8e4m3' ? ['matmul'] : ['gemm', 'matmul']) {
        for (const [at, k] of lengths.entries()) {
          blas[method](ones, ones, c, { ...options, k });
          counts.copyFrom(c, { length: 1, sourceOffset: c.length - 1, targetOffset: at });
        }
        expect([...(await counts.read())], method).toEqual(lengths);
      }
    },
  );
});
