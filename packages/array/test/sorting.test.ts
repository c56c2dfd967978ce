import { type Arrays, createArrays, type NDArray } from '@warpline/array';
import { describeWith, needs } from '@warpline/testkit/vitest';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { valuesOf } from './values.ts';

const slow = { timeout: 120_000 };

describeWith('Searching, sorting and sets', [needs.compiler], () => {
  let np: Arrays;
  beforeAll(async () => {
    np = await createArrays({ device: 'cpu' });
  });
  afterAll(() => np?.dispose());

  const read = (...arrays: NDArray[]) => Promise.all(arrays.map((array) => array.toArray()));
  const values = (...arrays: NDArray[]) => valuesOf(np, arrays);

  test('bad arguments throw at the call', () => {
    const [x, row] = [np.zeros([2, 3]), np.zeros([2])];
    const refusals: [() => unknown, string][] = [
      [() => np.argmax(x, { axis: [0, 1] }), 'axis must be one axis'],
      [() => np.argmin(np.zeros([0])), 'elements along the reduced axes'],
      [() => np.sort(np.asarray(1)), 'at least one axis'],
      [() => np.argsort(x, { descending: 1 }), 'descending must be true or false'],
      [() => np.topK(x, 4), 'k must be an integer from 0 to 3'],
      [() => np.searchsorted(x, 1), 'x1 must be an array with one axis'],
      [() => np.searchsorted(row, 1, { side: 'middle' }), 'side must be'],
      [() => np.searchsorted(row, 1, { sorter: row }), 'an array of integers'],
      [() => np.searchsorted(row, 1, { sorter: np.asarray(Int32Array.of(0, 2)) }), 'less than 2'],
      [() => np.isin(row, [1, 2]), 'Each operand of isin'],
    ];
    for (const [call, message] of refusals) expect(call).toThrow(message);
  });

  test('the first of equals wins, and NaN is greatest', slow, async () => {
    const x = np.asarray([2, NaN, 0, 2, -0, NaN]);
    const [greatest, least] = [np.topK(x, 3), np.topK(x, 3, { largest: false })];
    expect(
      await values(
        np.argmin(x),
        np.argmax(x.slice('2:5').negative()),
        np.argsort(x, { descending: true }),
        greatest.values,
        greatest.indices,
        least.indices,
        np.countNonzero(x),
      ),
    ).toEqual([1, 0, [1, 5, 0, 3, 2, 4], [NaN, NaN, 2], [1, 5, 0], [2, 4, 0], 4]);
  });

  test('complex numbers go by their parts, with NaN last', slow, async () => {
    const z = np.complex(np.asarray([NaN, 0, NaN, 5, 5, 1]), np.asarray([NaN, NaN, 0, 2, 1, 9]));
    expect(await values(np.argsort(z))).toEqual([[5, 4, 3, 1, 2, 0]]);
  });

  test('searchsorted takes scalars, which do not round to an integer type', slow, async () => {
    const x = np.asarray([1, 2, 2, 3], { dtype: 'i8' });
    expect(
      await values(
        np.searchsorted(x, 2),
        np.searchsorted(x, 2.5),
        np.searchsorted(x, 1000),
        np.searchsorted(x, NaN),
        np.searchsorted(np.zeros([0]), x),
      ),
    ).toEqual([1, 3, 4, 4, [0, 0, 0, 0]]);
  });

  test('isin gives the same for few candidates and for many', slow, async () => {
    const x = np.asarray([NaN, -0, 3, 99, 2.5]);
    const few = np.asarray([3, NaN, 0]);
    const expected = [false, true, true, false, false];
    expect(
      await values(
        np.isin(x, few),
        np.isin(x, np.tile(few, [20])),
        np.isin(3, few, { invert: true }),
      ),
    ).toEqual([expected, expected, false]);
  });

  test('isin compares signed and unsigned 64-bit integers exactly', slow, async () => {
    const signed = np.asarray(BigInt64Array.of(2n ** 63n - 1n, -1n, 5n));
    const unsigned = np.asarray(BigUint64Array.of(2n ** 63n, 2n ** 64n - 1n, 5n));
    const expected = [false, false, true];
    expect(await values(np.isin(signed, unsigned), np.isin(unsigned, signed))).toEqual([
      expected,
      expected,
    ]);
  });

  test('each NaN is distinct, and the two zeros are one', slow, async () => {
    const x = np.asarray([
      [NaN, -0, 7],
      [0, 7, NaN],
    ]);
    const { values: distinct, indices, inverseIndices, counts } = np.uniqueAll(x);
    expect(await read(distinct, indices, inverseIndices, counts)).toEqual([
      [-0, 7, NaN, NaN],
      [1, 2, 0, 5],
      [
        [2, 0, 1],
        [0, 1, 3],
      ],
      [2, 2, 1, 1],
    ]);
    expect(Object.keys(np.uniqueInverse(x))).toEqual(['values', 'inverseIndices']);
    expect(await read(np.uniqueValues(x), np.uniqueCounts(np.zeros([0])).counts)).toEqual([
      [-0, 7, NaN, NaN],
      [],
    ]);
  });
});
