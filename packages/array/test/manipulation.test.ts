import { createArrays, type NDArray } from '@warpline/array';
import { afterAll, expect, expectTypeOf, test } from 'vitest';

const np = await createArrays({ device: 'cpu' });
afterAll(() => np.dispose());

const x = np.asarray(Int32Array.of(1, 2, 3, 4, 5, 6), { shape: [2, 3] });
const row = np.asarray(Int32Array.of(1, 2, 3));
/** The same values, which the host does not know. */
const unknown = (values: number[]): NDArray =>
  np.flip(np.asarray(values.toReversed(), { dtype: 'i32' }));

async function flatValuesOf(...arrays: NDArray[]): Promise<string[]> {
  await np.evaluate(arrays);
  return Promise.all(arrays.map(async (array) => (await array.read()).join('')));
}

test('axes may be given in order or by name', () => {
  const shapes = [
    np.expandDims(x, -1),
    np.expandDims(x, { axis: [3, 0] }),
    np.squeeze(np.ones([1, 2, 1])),
    np.squeeze(np.ones([1, 2, 1]), { axis: -1 }),
    np.reshape(x, { shape: [-1, 2] }),
    np.moveaxis(np.ones([1, 2, 3]), [0, 1], [-1, 0]),
    np.transpose(np.ones([1, 2, 3])),
    np.matrixTranspose(np.ones([1, 2, 3])),
    np.concat([x, row], { axis: null }),
    np.stack([x, x], -1),
    np.diagonal(x, { offset: 5 }),
  ].map(({ shape }) => shape.join(''));
  expect(shapes.join(' ')).toBe('231 1231 2 12 32 231 321 132 9 232 0');
  expect(np.broadcastShapes([2, 1], [3])).toEqual([2, 3]);
  expect(np.broadcastShapes()).toEqual([]);
});

test('element types show in the editor', () => {
  const joined = np.concat([row, np.ones(1, { dtype: 'u32' })]);
  expectTypeOf(joined).toEqualTypeOf<NDArray<'i64'>>();
  expect(joined.dtype).toBe('i64');
  expectTypeOf(np.stack(np.unstack(x))).toEqualTypeOf<NDArray<'i32'>>();
  expectTypeOf(np.broadcastArrays(x, np.ones(3))).toEqualTypeOf<[NDArray<'i32'>, NDArray<'f64'>]>();
});

test('pads may be wider than the axis', async () => {
  const modes = ['constant', 'edge', 'reflect', 'symmetric', 'wrap'] as const;
  const corners = np.pad(np.reshape(row, [1, 3]), 1, {
    constantValues: [
      [6, 7],
      [8, 9],
    ],
  });
  expect(
    await flatValuesOf(...modes.map((mode) => np.pad(row, [5, 4], { mode })), corners),
  ).toEqual([
    '000001230000',
    '111111233333',
    '212321232123',
    '233211233211',
    '231231231231',
    '866698123987779',
  ]);
});

test('several axes are rolled, tiled or padded by one kernel', async () => {
  const arrays = [
    np.roll(x, [1, -4], [0, 1]),
    np.tile(x, [2, 2]),
    np.pad(x, 1, 'edge'),
    np.pad(x, 1),
  ];
  for (const array of arrays) expect((await np.explain(array)).kernels).toHaveLength(1);
  expect(await flatValuesOf(...arrays)).toEqual([
    '564231',
    '123123456456123123456456',
    '11233112334456644566',
    '00000012300456000000',
  ]);
});

test('positions past 2³¹ do not wrap', async () => {
  const tails = [
    np.tile(row, 2 ** 31),
    np.repeat(row, 2 ** 31),
    np.pad(row, [2 ** 32, 0], 'reflect'),
  ];
  expect(await flatValuesOf(...tails.map((each) => np.slice(each, '-4:')))).toEqual([
    '3123',
    '3333',
    '2123',
  ]);
});

test('repeat waits only for counts that the host does not know', async () => {
  const known = np.repeat(row, [2, 0, 1]);
  const counted = np.repeat(row, unknown([0, 2, 1]));
  expect(known.shape).toEqual([3]);
  expect(() => counted.shape).toThrow(/depends on values/);
  expect(await flatValuesOf(known, await counted)).toEqual(['113', '223']);
  await expect(np.repeat(row, unknown([1, -1, 1])).read()).rejects.toThrow(/0 or more/);
});

test.each<[() => unknown, RegExp]>([
  [() => np.reshape(x, [4]), /of 6 elements/],
  [() => np.reshape(x, [-1, -1]), /at most one -1/],
  [() => np.reshape(np.ones(0), [-1, 0]), /without -1/],
  [() => np.broadcastTo(x, [3]), /broadcasts to \[3\]/],
  [() => np.broadcastArrays(x, np.ones(2)), /equal or 1/],
  [() => np.squeeze(x, 0), /of size 1/],
  [() => np.expandDims(x, 3), /from -3 to 2/],
  [() => np.permuteDims(x, [0]), /all 2 axes/],
  [() => np.permuteDims(x, [0, -2]), /distinct/],
  [() => np.moveaxis(x, [0, 1], 0), /destination/],
  [() => np.matrixTranspose(row), /number of axes/],
  [() => np.flip(x, { axes: 0 } as never), /'axes'/],
  [() => np.concat([]), /one or more/],
  [() => np.concat([x, row]), /arrays\[1\]/],
  [() => np.stack([row, [1, 2, 3] as never]), /arrays\[1\]/],
  [() => np.split(row, 2), /divisor/],
  [() => np.roll(x, [1, 2, 3], [0, 1]), /shift/],
  [() => np.roll(x, 0.5), /shift must be an integer/],
  [() => np.tile(x, -1), /repetitions/],
  [() => np.repeat(row, [1, 2]), /one count, or 3/],
  [() => np.repeat(row, -1), /repeats/],
  [() => np.pad(x, [1, 2, 3]), /width/],
  [() => np.pad(x, -1), /width/],
  [() => np.pad(x, 1, { constantValues: 0.5 }), /constantValues/],
  [() => np.pad(x, 1, { mode: 'edge', constantValues: 0 }), /left out/],
  [() => np.pad(np.ones(0), 1, 'wrap'), /is empty/],
])('%s is an error', (call, message) => expect(call).toThrow(message));
