import { createCublas } from '@warpline/cublas';
import { rawCublas } from '@warpline/cublas/raw';
import { assertNear } from '../checks.ts';
import type { Trial } from '../harness/row.ts';
import { sharedContext } from './gpu.ts';
import { BF16_LIMIT, randomBf16, randomIndex, readRun } from './operands.ts';
import { platform } from './serve.ts';
import { timed } from './timed.ts';

export async function gemm({ size, count }: { size: number; count: number }): Promise<Trial> {
  const gpu = await sharedContext();
  const blas = await createCublas(gpu);
  const version = new Int32Array(1);
  rawCublas(gpu.backend).cublasGetVersion_v2(blas.handle, version);
  const [code = 0] = version;
  platform["Warpline's cuBLAS"] = [code / 1e4, (code / 100) % 100, code % 100]
    .map(Math.floor)
    .join('.');
  const [a, b] = [await randomBf16(size * size), await randomBf16(size * size)];
  const c = gpu.alloc('bf16', size * size);
  const shape = { m: size, n: size, k: size, transposeB: true };
  return timed({
    count,
    run(count) {
      for (let done = 0; done < count; done++) blas.gemm(a, b, c, shape);
      gpu.stream.synchronizeSync();
    },
    poison: () => c.fill(Number.NaN),
    async check() {
      const [actual, exact]: [number[], number[]] = [[], []];
      while (exact.length < 64) {
        const [row, column] = [randomIndex(size), randomIndex(size)];
        const [left, right] = [await readRun(a, row, size), await readRun(b, column, size)];
        exact.push(left.reduce((sum, value, at) => sum + value * (right[at] as number), 0));
        actual.push(...(await readRun(c, row * size + column, 1)));
      }
      assertNear(actual, exact, BF16_LIMIT);
    },
  });
}
