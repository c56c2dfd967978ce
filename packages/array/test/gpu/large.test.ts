// Arrays of real sizes, past 2³¹ elements too, whose results have closed forms.
import assert from 'node:assert/strict';
import { type Arrays, createArrays, type NDArray } from '@warpline/array';
import { type Context, createContext } from '@warpline/cuda';
import { describeBackends, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, test } from 'vitest';
import { assertAccurateTotals } from '../random/assertions.ts';

/** A prime, so that no wrong power of two in an index gives the same element. */
const PERIOD = 251;
const ROUNDS = 8_600_000;
/** Ten million and more past 2³¹. */
const LENGTH = PERIOD * ROUNDS;
const SUM_OF_PERIOD = (PERIOD * (PERIOD - 1)) / 2;
const PROBES = [0, 1, 2 ** 31 - 1, 2 ** 31, 2 ** 31 + 1, LENGTH - 2, LENGTH - 1];

describeBackends('large arrays', [needs.gpu, needs.nvrtc], (backend) => {
  let gpu: Context;
  let np: Arrays;
  /** `x[i]` is `i % PERIOD`. */
  let x: NDArray<'u8'>;

  beforeAll(async () => {
    gpu = await createContext({ backend });
    np = await createArrays({ device: gpu });
    x = await np.scope(() => positions().remainder(PERIOD).astype('u8'));
  });
  afterAll(() => {
    x.dispose();
    np.dispose();
    gpu.dispose();
  });

  const positions = (): NDArray<'i64'> => np.arange(BigInt(LENGTH));
  const scoped = (title: string, work: () => Promise<void>): void =>
    test(title, () => np.scope(work));
  const probe = (array: NDArray, at: readonly number[] = PROBES): Promise<unknown> =>
    np.take(array, np.asarray(at.map(BigInt))).toArray();

  /** Evaluates `actual` first, so that it is stored as well as computed. */
  async function assertAll(actual: NDArray, expected: NDArray): Promise<void> {
    await np.evaluate(actual);
    assert.deepEqual(actual.shape, expected.shape);
    assert.equal(await np.countNonzero(actual.notEqual(expected)).item(), 0);
  }

  scoped('elementwise and take', async () => {
    const y = x.astype('f32').multiply(0.5).add(1);
    await np.evaluate(y);
    assert.deepEqual(
      await probe(y),
      PROBES.map((at) => (at % PERIOD) / 2 + 1),
    );
    assert.deepEqual(await probe(x, [-1, -LENGTH]), [PERIOD - 1, 0]);
    await assert.rejects(async () => probe(x, [LENGTH]), { code: 'INVALID_ARGUMENT' });
    await assertAll(np.take(x, np.subtract(LENGTH - 1, positions())), np.subtract(PERIOD - 1, x));
  });

  scoped('reductions of all, of rows and of columns', async () => {
    assert.equal(await x.sum().item(), ROUNDS * SUM_OF_PERIOD);
    assert.equal(await x.mean().item(), (PERIOD - 1) / 2);
    assert.equal(await np.countNonzero(x).item(), LENGTH - ROUNDS);
    const matrix = x.reshape([ROUNDS, PERIOD]);
    await assertAll(matrix.sum({ axis: 1 }), np.full([ROUNDS], SUM_OF_PERIOD));
    await assertAll(matrix.sum({ axis: 0 }), np.arange(PERIOD).multiply(ROUNDS));
  });

  scoped('argmax of a changed copy', async () => {
    const at = 2 ** 31 + 12_345;
    const changed = x.with([at], 255).with([LENGTH - 1], 255);
    const found = changed.argmax();
    assert.equal(found.dtype, 'i64');
    assert.equal(await found.item(), at);
  });

  scoped('slices and transposes', async () => {
    const start = 2 ** 31 - 2;
    const expected = [0, 3, 6].map((step) => (start + step) % PERIOD);
    assert.deepEqual(await x.slice(`${start}:${start + 7}:3`).toArray(), expected);
    await assertAll(x.slice('::-1'), np.subtract(PERIOD - 1, x));
    await assertAll(x.slice(`-1::-${PERIOD}`), np.full([ROUNDS], PERIOD - 1));
    const rows = np.broadcastTo(np.arange(PERIOD, { dtype: 'u8' }).slice(':', null), [
      PERIOD,
      ROUNDS,
    ]);
    await assertAll(x.reshape([ROUNDS, PERIOD]).T, rows);
  });

  scoped('cumulativeSum', async () => {
    const sums = x.cumulativeSum();
    await np.evaluate(sums);
    const upTo = (at: number): number =>
      Math.floor(at / PERIOD) * SUM_OF_PERIOD + ((at % PERIOD) * ((at % PERIOD) + 1)) / 2;
    assert.deepEqual(await probe(sums), PROBES.map(upTo));
    assert.equal(await np.countNonzero(np.diff(sums).notEqual(x.slice('1:'))).item(), 0);
  });

  scoped('sort', async () => {
    const sorted = x.sort();
    await assertAll(sorted, positions().floorDivide(ROUNDS));
    assert.deepEqual(
      await probe(sorted),
      PROBES.map((at) => Math.floor(at / ROUNDS)),
    );
  });

  scoped('masks', async () => {
    const isLast = x.equal(PERIOD - 1);
    const [found] = await Promise.all(np.nonzero(isLast));
    await assertAll(
      found as NDArray,
      np.arange(BigInt(PERIOD - 1), BigInt(LENGTH), BigInt(PERIOD)),
    );
    assert.equal(await x.with([isLast], 0).sum().item(), ROUNDS * (SUM_OF_PERIOD - PERIOD + 1));
  });

  scoped('a mask that selects over 2³¹ elements', async () => {
    const kept = await x.slice(x.notEqual(0));
    assert.ok(kept.size > 2 ** 31);
    await assertAll(
      kept,
      np
        .arange(BigInt(LENGTH - ROUNDS))
        .remainder(PERIOD - 1)
        .add(1),
    );
  });
});

describeBackends('large sums', [needs.gpu, needs.nvrtc, needs.numpy], (backend) => {
  test('of 2²⁶ f32 values are as accurate as NumPy’s', async () => {
    using gpu = await createContext({ backend });
    using np = await createArrays({ device: gpu });
    await assertAccurateTotals(np);
  });
});

/** The shapes in memory, and which operands are then transposed. */
const PRODUCTS = [
  { a: [2048, 1024], b: [1024, 1536] },
  { a: [1023, 2049], b: [1023, 1001], transposes: 'a' },
  { a: [4096, 515], b: [777, 515], transposes: 'b' },
  { a: [24, 384, 256], b: [24, 130, 384], transposes: 'ab' },
  { a: [16, 512, 768], b: [768, 320] },
  { a: [5, 1, 200, 333], b: [3, 100, 333], transposes: 'b' },
  { a: [3000, 4097], b: [4097] },
];

describeBackends('large products', [needs.gpu, needs.nvrtc, needs.cublas], (backend) => {
  // Small integers multiply and add up exactly in f32, so a product must be that of i32 arrays, rounded once.
  test('go to cuBLAS, and are exact for integers', async () => {
    using gpu = await createContext({ backend });
    using np = await createArrays({ device: gpu });
    const integers = (shape: number[], salt: number): NDArray => {
      const count = np.arange(BigInt(shape.reduce((a, b) => a * b))).add(salt);
      return count
        .square()
        .remainder(1_000_003)
        .remainder(9)
        .subtract(4)
        .astype('i32')
        .reshape(shape);
    };
    const check = async ({ a, b, transposes = '' }: (typeof PRODUCTS)[number]): Promise<void> => {
      const stored = [integers(a, 1), integers(b, 77)] as const;
      const product = ([x, y]: readonly [NDArray, NDArray]): NDArray =>
        np.matmul(transposes.includes('a') ? x.mT : x, transposes.includes('b') ? y.mT : y);
      await np.evaluate(stored);
      const exact = product(stored);
      await np.evaluate(exact);
      for (const dtype of ['f16', 'bf16', 'f32', 'f64'] as const) {
        const operands = [stored[0].astype(dtype), stored[1].astype(dtype)] as const;
        await np.evaluate(operands);
        const ours = product(operands);
        const title = `${dtype} [${a}] by [${b}], transposing '${transposes}'`;
        assert.match(JSON.stringify((await np.explain(ours)).kernels), /cuBLAS/i, title);
        assert.equal(await np.countNonzero(ours.notEqual(exact.astype(dtype))).item(), 0, title);
      }
    };
    await Promise.all(PRODUCTS.map((each) => np.scope(() => check(each))));
  });
});
