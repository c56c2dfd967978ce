import type { DType } from '@warpline/core';
import { fuse, input, reduce } from '@warpline/fusion';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { expect, test } from 'vitest';
import { buildOkl } from './runners/okl.ts';
import { hostRunner } from './runners/runner.ts';

const ROWS = 2 ** 21;

/** The sums of the columns of `ROWS` rows that each hold `row`. */
async function sums(
  dtype: DType,
  row: Float32Array | Float64Array,
  isTransposed: boolean,
): Promise<number[]> {
  const { length } = row;
  const Elements = row instanceof Float32Array ? Float32Array : Float64Array;
  const x = new Elements(ROWS * length).map(
    (_, at) => row[isTransposed ? Math.floor(at / ROWS) : at % length],
  );
  const y = new Elements(length);
  const strides = isTransposed ? [1, ROWS] : [length, 1];
  const node = reduce(
    'add',
    input({ buffer: 'x', dtype, shape: [ROWS, length], strides, alignment: 8 }),
    [0],
  );
  const stored = { buffer: 'y', dtype, shape: node.shape, strides: [length, 1], alignment: 8 };
  const [run] = await hostRunner(buildOkl)([fuse([{ node, stored }])]);
  await run({ x: new Uint8Array(x.buffer), y: new Uint8Array(y.buffer) });
  return [...y];
}

// Equal terms round the same way each time, which is a plain sum's worst case. Their number is a
// power of two, so the exact sum is a float.
describeWith('Long sums on the CPU', [needs.compiler], () => {
  test.each([
    ['f32', 'rows'],
    ['f32', 'columns'],
    ['f64', 'rows'],
    ['f64', 'columns'],
  ] as const)('of %s along %s are within 2 ulp', { timeout: 120_000 }, async (dtype, along) => {
    const row = (dtype === 'f32' ? Float32Array : Float64Array).of(0.1, Math.PI, -Infinity);
    const [tenths, turns, infinite] = await sums(dtype, row, along === 'rows');
    const errors = [tenths, turns].map((sum, at) => Math.abs(sum / (row[at] * ROWS) - 1));
    expect(Math.max(...errors)).toBeLessThanOrEqual(dtype === 'f32' ? 2 ** -23 : 2 ** -52);
    expect(infinite).toBe(-Infinity);
  });
});
