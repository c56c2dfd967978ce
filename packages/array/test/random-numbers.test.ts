// The seeds are fixed. A right generator would fail each statistical bound for about one seed in 10,000.
import { type Arrays, createArrays, type NDArray } from '@warpline/array';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, expect, test } from 'vitest';

const COUNT = 2 ** 17;

const meanOf = (values, f = (x: number, _at: number) => x): number =>
  values.reduce((sum, x, at) => sum + f(x, at), 0) / values.length;

/** Within four standard errors, where one term has this variance. */
function expectMean(mean: number, wanted: number, variance: number): void {
  expect(Math.abs(mean - wanted)).toBeLessThan(4 * Math.sqrt(variance / COUNT));
}

/** The Kolmogorov-Smirnov test of values that should be uniform in [0, 1]. */
function expectUniform(values: Float64Array): void {
  const { length } = values;
  const distance = values
    .toSorted()
    .reduce((most, x, at) => Math.max(most, x - at / length, (at + 1) / length - x), 0);
  expect(distance * Math.sqrt(length)).toBeLessThan(2.2);
}

/** The chi-square test, by Wilson and Hilferty's approximation of its distribution. */
function expectFrequencies(values: Iterable<number | bigint>, probabilities: number[]): void {
  const counts = probabilities.map(() => 0);
  let total = 0;
  for (const value of values)
    [counts[Number(value)], total] = [counts[Number(value)] + 1, total + 1];
  expect(Object.keys(counts).length).toBe(probabilities.length);
  const terms = probabilities.map((p, at) =>
    p || counts[at] ? (counts[at] - p * total) ** 2 / (p * total) : 0,
  );
  const freedom = probabilities.filter(Boolean).length - 1;
  const spread = 2 / (9 * freedom);
  const statistic = terms.reduce((sum, term) => sum + term);
  expect((Math.cbrt(statistic / freedom) - 1 + spread) / Math.sqrt(spread)).toBeLessThan(3.8);
}

const evenly = (count: number): number[] => Array(count).fill(1 / count);

describeWith('Random numbers', [needs.compiler], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => np.dispose());

  async function readAll(...arrays: NDArray[]) {
    await np.evaluate(arrays);
    return Promise.all(arrays.map((array) => array.read()));
  }

  test("the first draw of seed 0 is Random123's known answer for Philox4x32-10", async () => {
    const [floats, words] = await readAll(
      np.random.generator(0).uniform(4, { dtype: 'f32' }),
      np.random.generator(0n).integers(1, { high: 2n ** 64n, dtype: 'u64' }),
    );
    const known = [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8];
    expect([...floats]).toEqual(known.map((word) => (word >>> 8) / 2 ** 24));
    expect(words[0]).toBe(0x9b00dbd8_bc57ac4cn);
  });

  test.each(['f32', 'f64'] as const)('%s has the right distributions', async (dtype) => {
    const random = np.random.generator(1);
    const draws = [
      random.uniform(COUNT, { low: -3, high: 5, dtype }),
      random.normal(COUNT, { mean: 2, std: 3, dtype }),
      random.exponential(COUNT, { scale: 4, dtype }),
      random.normal(COUNT, { loc: 2, scale: 3, dtype }),
    ].map((draw) => np.astype(draw, 'f64'));
    const standard = (x: NDArray) => np.divide(np.subtract(x, 2), 3);
    const [uniform, normal, exponential, next, erf] = await readAll(
      draws[0],
      standard(draws[1]),
      draws[2],
      standard(draws[3]),
      np.erf(np.multiply(standard(draws[1]), Math.SQRT1_2)),
    );
    expectUniform(uniform.map((x) => (x + 3) / 8));
    expectUniform(erf.map((x) => (x + 1) / 2));
    expectUniform(exponential.map((x) => -Math.expm1(-x / 4)));
    expectMean(meanOf(uniform), 1, 64 / 12);
    expectMean(meanOf(exponential), 4, 16);
    for (const [power, moment, variance] of [
      [1, 0, 1],
      [2, 1, 2],
      [3, 0, 15],
      [4, 3, 96],
    ]) {
      expectMean(
        meanOf(normal, (x) => x ** power),
        moment,
        variance,
      );
    }
    // Neighbours share a block of Philox, and draws a key.
    for (const lag of [1, 2, 3]) {
      const other = (at: number): number => normal[(at + lag) % COUNT];
      expectMean(
        meanOf(normal, (x, at) => x * other(at)),
        0,
        1,
      );
      expectMean(
        meanOf(normal, (x, at) => (x * x - 1) * (other(at) ** 2 - 1)),
        0,
        4,
      );
    }
    expectMean(
      meanOf(normal, (x, at) => x * next[at]),
      0,
      1,
    );
  });

  test('uniform never gives high', async () => {
    const random = np.random.generator(2);
    const [negative, narrow, half] = await readAll(
      random.uniform(COUNT, { low: -1 - 2 ** -51, high: -1 }),
      random.uniform(COUNT, { low: 1, high: 1 + 2 ** -22, dtype: 'f32' }),
      random.uniform(COUNT, { dtype: 'bf16' }),
    );
    expect(new Set(negative)).toEqual(new Set([-1 - 2 ** -51, -1 - 2 ** -52]));
    expect(new Set(narrow)).toEqual(new Set([1, 1 + 2 ** -23]));
    expect(half.toSorted().at(-1)).toBe(1 - 2 ** -8);
  });

  test('integers are even over small and huge ranges', async () => {
    const random = np.random.generator(3);
    const [dice, bytes, huge, all] = await readAll(
      random.integers(1, 6, COUNT, { endpoint: true }),
      random.integers(COUNT, { low: -128, high: 128, dtype: 'i8' }),
      random.integers(COUNT, { high: 3n << 62n, dtype: 'u64' }),
      random.integers(-(2n ** 63n), 2n ** 63n, [COUNT]),
    );
    expectFrequencies(
      dice.map((x) => x - 1n),
      evenly(6),
    );
    expectFrequencies(
      [...bytes].map((x) => x + 128),
      evenly(256),
    );
    // A remainder of 64 bits would favour the first third, and scaling them every third value.
    expectFrequencies(
      huge.map((x) => x >> 62n),
      evenly(3),
    );
    expectFrequencies(
      huge.map((x) => x % 3n),
      evenly(3),
    );
    expectFrequencies(
      all.map((x) => (x >> 60n) + 8n),
      evenly(16),
    );
  });

  test('a draw depends on its seed and its turn alone', async () => {
    const [a, b] = [np.random.generator(4), np.random.generator(4)];
    const first = await a.normal(6).read();
    b.uniform(1000);
    expect(() => b.normal(-1)).toThrow('shape');
    const [second, same, shaped] = await readAll(
      a.normal(6),
      b.normal(6),
      np.random.generator(4).normal([2, 3]),
    );
    expect(same).toEqual(second);
    expect(second).not.toEqual(first);
    expect(shaped).toEqual(first);
    expect(np.random.generator().seed).not.toBe(np.random.generator().seed);
  });

  test('draws fuse, and differ in no kernel', async () => {
    const kernelsOf = async (seed: number, size: number, std: number) =>
      (await np.explain(np.exp(np.random.generator(seed).normal(size, { std })))).kernels;
    const kernels = await kernelsOf(5, 1000, 1);
    expect(kernels).toHaveLength(1);
    expect(await kernelsOf(6, 3000, 2)).toEqual(kernels);
  });

  test('choice follows p, with and without replacement', async () => {
    const random = np.random.generator(7);
    const p = [0, 0.5, 0, 0.125, 0.375, 0];
    const weights = Array.from({ length: 4000 }, (_, at) => (at % 4) / 6000);
    const [even, weighted, computed, only, distinct, heavy] = await readAll(
      random.choice(7, COUNT),
      random.choice(6, [COUNT / 2, 2], { p }),
      random.choice(6, COUNT, { p: np.abs(np.asarray(p, { dtype: 'f32' })) }),
      random.choice(1, 3, { p: [1] }),
      random.choice(4000, 2000, { replace: false }),
      random.choice(4000, 3000, { replace: false, p: weights }),
    );
    expectFrequencies(even, evenly(7));
    expectFrequencies(weighted, p);
    expectFrequencies(computed, p);
    expect([...only]).toEqual([0, 0, 0]);
    expect([new Set(distinct).size, new Set(heavy).size]).toEqual([2000, 3000]);
    expectFrequencies(
      distinct.map((x) => x / 400),
      evenly(10),
    );
    expect(heavy.some((x) => x % 4 === 0)).toBe(false);
    expectFrequencies(
      heavy.subarray(0, 200).map((x) => x % 4),
      [0, 1 / 6, 2 / 6, 3 / 6],
    );
  });

  test('members lie along an axis', async () => {
    const random = np.random.generator(8);
    const table = np.asarray([
      [0, 1, 2, 3],
      [10, 11, 12, 13],
    ]);
    const sample = random.choice(table, [3, 2], { axis: -1 });
    expect([sample.shape, random.choice(table).shape]).toEqual([[2, 3, 2], [4]]);
    for (const values of await readAll(sample, random.permutation(table, { axis: 1 }))) {
      const half = values.length / 2;
      expect(values.slice(half)).toEqual(values.slice(0, half).map((x) => x + 10));
    }
  });

  test('all permutations are equally likely', async () => {
    const random = np.random.generator(9);
    const orders = ['0,1,2', '0,2,1', '1,0,2', '1,2,0', '2,0,1', '2,1,0'];
    const seen = [];
    while (seen.length < 600) seen.push(orders.indexOf(`${await random.permutation(3).read()}`));
    expectFrequencies(seen, evenly(6));
    expect([random.permutation(0).shape, random.choice(0, 0).shape]).toEqual([[0], [0]]);
  });

  test('bad arguments are errors', async () => {
    const random = np.random.generator(10);
    for (const seed of [-1, 0.5, 2n ** 64n, '7', null]) {
      expect(() => np.random.generator(seed as never)).toThrow('seed');
    }
    expect(() => random.uniform(1, { low: 1 })).toThrow('high must be above low');
    expect(() => random.uniform(1, { high: 1e39, dtype: 'f32' })).toThrow('finite in f32');
    expect(() => random.uniform(0, 1 as never)).toThrow('options');
    expect(() => random.normal(1, { std: -1 })).toThrow('std');
    expect(() => random.normal(1, { mean: 0, loc: 0 })).toThrow('loc');
    expect(() => random.exponential(1, { dtype: 'i32' as never })).toThrow('dtype');
    expect(() => random.integers(3, {} as never)).toThrow('high');
    expect(() => random.integers(3, 3)).toThrow('high');
    expect(() => random.integers(1, { high: 257, dtype: 'u8' })).toThrow('from 1 to 256');
    expect(() => random.choice(0)).toThrow('not empty');
    expect(() => random.choice(2, 3, { replace: false })).toThrow('at least 3');
    expect(() => random.choice(2, 1, { p: [1] })).toThrow('one for each member');
    expect(() => random.choice(2, 1, { p: [1.5, -0.5] })).toThrow('sum to 1');
    expect(() => random.choice(2, 2, { p: [1, 0], replace: false })).toThrow('above 0');
    expect(() => np.jit(() => random.normal(1))()).toThrow('inside a jit function');
    const p = np.abs(np.asarray([0.5, 0.6]));
    await expect(random.choice(2, 1, { p }).read()).rejects.toThrow('sum to 1');
  });
});
