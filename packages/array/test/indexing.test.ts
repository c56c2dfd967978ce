import { type ArrayDType, createArrays, type NDArray } from '@warpline/array';
import { afterAll, describe, expect, expectTypeOf, test } from 'vitest';

const np = await createArrays({ device: 'cpu' });
afterAll(() => np.dispose());

const x = np.asarray(Int32Array.of(1, 2, 3, 4, 5, 6), { shape: [2, 3] });
const row = np.asarray(Int32Array.of(1, 2, 3));

/** An array whose values the host does not know. */
function unknown(values: (number | bigint | boolean)[], dtype: ArrayDType = 'i32'): NDArray {
  return np.slice(np.asarray([0, ...values], { dtype }), '1:');
}

async function flatValuesOf(...arrays: NDArray[]): Promise<string[]> {
  await np.evaluate(arrays);
  return Promise.all(arrays.map(async (array) => (await array.read()).join(' ')));
}

describe('slice', () => {
  test('reads slices as Python does', async () => {
    const texts = [
      ' 1 : ',
      '::-1',
      '-9:9:+2',
      '9:-9:-2',
      '2:1',
      `:${10n ** 400n}:${10n ** 20n}`,
      `::${10n ** 400n}`,
    ];
    const slices = texts.map((text) => np.slice(row, text));
    expectTypeOf(slices).toEqualTypeOf<NDArray<'i32'>[]>();
    expect(await flatValuesOf(...slices)).toEqual(['2 3', '3 2 1', '1 3', '3 1', '', '1', '1']);
  });

  test('makes shifted slices one kernel', async () => {
    const sum = np.add(np.slice(x, '1:', ':-1'), np.slice(x, ':-1', '1:'));
    expect(await np.explain(sum)).toMatchObject({ kernels: { length: 1 }, workspaceBytes: 0 });
  });

  test('puts the axes of separated index arrays first', () => {
    const cube = np.ones([4, 5, 6, 7]);
    const pair = [0, 1];
    expect(np.slice(cube, ':', pair, pair).shape).toEqual([4, 2, 7]);
    expect(np.slice(cube, ':', pair, ':', 0).shape).toEqual([2, 4, 6]);
    expect(np.slice(cube, ':', pair, '...', pair, ':').shape).toEqual([2, 4, 7]);
    expect(np.slice(cube, ':', pair, null, pair).shape).toEqual([2, 4, 1, 7]);
    expect(np.slice(cube, false, '...', 0).shape).toEqual([0, 4, 5, 6]);
    expect(np.slice(cube, []).shape).toEqual([0, 5, 6, 7]);
  });

  test('takes integers in any form', async () => {
    const forms = [
      [2, -3],
      BigInt64Array.of(2n, 0n),
      np.asarray([-1, 0]),
      np.asarray([2, 0], { dtype: 'f16' }),
      unknown([-1, 0], 'i8'),
    ];
    expect(await flatValuesOf(...forms.map((form) => np.slice(row, form)))).toEqual(
      forms.map(() => '3 1'),
    );
  });

  test.each<[ArrayDType, number | bigint]>([
    ['i32', 3],
    ['i32', -4],
    ['u32', 2 ** 32 - 1],
    ['i64', 2 ** 32],
    ['u64', 2n ** 64n - 1n],
  ])('refuses the %s index %s', async (dtype, index) => {
    const message = /axis 0 must be from -3 to 2/;
    expect(() => np.slice(row, np.asarray([index], { dtype }))).toThrow(message);
    await expect(np.slice(row, unknown([0, index], dtype)).read()).rejects.toThrow(message);
  });

  test('checks indices even where nothing is read', async () => {
    await expect(np.slice(x, unknown([2]), ':0').read()).rejects.toThrow(/from -2 to 1/);
  });

  test('waits only for a mask that the host does not know', async () => {
    const known = np.slice(x, ':', [true, false, true]);
    const counted = np.slice(x, ':', unknown([true, false, true], 'bool'));
    expect(known.shape).toEqual([2, 2]);
    expect(() => counted.shape).toThrow(/depends on values/);
    expect(await flatValuesOf(known, await counted)).toEqual(['1 3 4 6', '1 3 4 6']);
  });

  test('does not see a later change of its index', async () => {
    const index = Int32Array.of(0, 1);
    const taken = np.slice(x, unknown([false, true], 'bool'), index);
    index.fill(2);
    expect(await taken.toArray()).toEqual([4, 5]);
  });
});

describe('a changed copy', () => {
  test('of slices or a mask is one kernel', async () => {
    const copies = [
      np.withValues(x, [0, '1:'], 9),
      np.withValues(x, [':', '::-2'], [7, 8]),
      np.withValues(x, np.greater(x, 4), 0),
      np.withValues(x, -1, row, { combine: 'add' }),
    ];
    for (const copy of copies) expect((await np.explain(copy)).kernels).toHaveLength(1);
    expect(await flatValuesOf(...copies, x)).toEqual([
      '1 9 9 4 5 6',
      '8 2 7 8 5 7',
      '1 2 3 4 0 0',
      '1 2 3 5 7 9',
      '1 2 3 4 5 6',
    ]);
  });

  test('keeps the last of the values for one element', async () => {
    const count = 100_000;
    const indices = Int32Array.from({ length: count }, (_, at) => at % 2);
    const changed = np.withValues(row, indices, np.arange(count));
    expect(await changed.toArray()).toEqual([count - 2, count - 1, 3]);
  });

  test('needs as many values as a mask picks', async () => {
    const mask = unknown([true, false, true], 'bool');
    expect(await np.withValues(row, mask, [8, 9]).toArray()).toEqual([8, 2, 9]);
    await expect(np.withValues(row, mask, [7, 8, 9]).read()).rejects.toThrow(/true elements/);
    expect(() => np.withValues(row, [[true, false, true]], [7, 8, 9])).toThrow(
      /broadcasts to \[2\]/,
    );
  });

  test('combines every value, in each kind of type', { tags: 'long' }, async () => {
    const add = { combine: 'add' } as const;
    const results = [
      np.scatter(np.asarray([-0, 1]), [[1, 1]], 2, add),
      np.scatter(np.asarray([2048], { dtype: 'f16' }), [[0, 0]], 1, add),
      np.scatter(np.zeros(2, { dtype: 'bool' }), [[1, 1]], true, add),
      np.scatter(np.ones(1, { dtype: 'c64' }), [[0, 0]], { re: 1, im: 2 }, add),
      np.scatter(np.full(2, 5, { dtype: 'u8' }), [[0, 0]], [3, 4], { combine: 'min' }),
      np.scatter(np.asarray([-1, -2]), [[0, 0]], [Number.NaN, 4], { combine: 'max' }),
    ];
    await np.evaluate(results);
    expect(await Promise.all(results.map((each) => each.toArray()))).toEqual([
      [-0, 5],
      [2050],
      [false, true],
      [{ re: 3, im: 4 }],
      [3, 5],
      [Number.NaN, -2],
    ]);
  });

  test('reaches past 2³¹', async () => {
    const changed = np.withValues(
      np.zeros(2 ** 33, { dtype: 'i32' }),
      '4294967296::-2147483648',
      row,
    );
    expect(await np.slice(changed, '::2147483648').toArray()).toEqual([3, 2, 1, 0]);
  });
});

test('take, takeAlongAxis, putAlongAxis and nonzero', async () => {
  const picks = [[2], [-3]];
  const places = np.nonzero(
    np.asarray([
      [0, Number.NaN],
      [2, -0],
    ]),
  );
  await Promise.all(places);
  expect(
    await flatValuesOf(
      np.take(x, [-1]),
      np.take(x, 1, { axis: 1 }),
      np.takeAlongAxis(x, picks),
      np.putAlongAxis(x, picks, 0),
      ...places,
    ),
  ).toEqual(['6', '2 5', '3 4', '1 2 0 0 5 6', '0 1', '1 0']);
});

test.each<[() => unknown, RegExp]>([
  [() => np.slice(x, 2), /from -2 to 1, but got 2/],
  [() => np.slice(x, 0.5), /Each index/],
  [() => np.slice(x, undefined as never), /Each index/],
  [() => np.slice(x, '1'), /a slice of integers/],
  [() => np.slice(x, '1:2:3:4'), /a slice of integers/],
  [() => np.slice(x, '::0'), /other than 0/],
  [() => np.slice(x, '...', '...'), /at most one/],
  [() => np.slice(x, 0, 0, 0), /at most 2 axes/],
  [() => np.slice(x, [0.5]), /whole numbers/],
  [() => np.slice(x, np.arange(2)), /astype\('i32'\)/],
  [() => np.slice(x, [0, 1], [0, 1, 2]), /equal or 1/],
  [() => np.slice(x, unknown([true], 'bool')), /shape of a mask/],
  [() => np.slice(np.ones(0), unknown([0])), /is empty/],
  [() => np.withValues(x, 0, 0.5), /a value of i32/],
  [() => np.withValues(x, 0, [1, 2]), /broadcasts to \[3\]/],
  [() => np.withValues(x, 0, np.ones(1, { dtype: 'c64' })), /must be real/],
  [() => np.scatter(np.ones(1, { dtype: 'c64' }), 0, 1, { combine: 'max' }), /combine/],
  [() => np.take(x, [true] as never), /must be integers/],
  [() => np.takeAlongAxis(x, [0]), /of 2 axes/],
  [() => np.nonzero(np.asarray(1)), /number of axes/],
])('%s is an error', (call, message) => expect(call).toThrow(message));
