import { createArrays, type NDArray } from '@warpline/array';
import type { Device } from '@warpline/occa';
import { afterAll, describe, expect, expectTypeOf, test } from 'vitest';

const np = await createArrays({ device: 'cpu' });
const cpu = np.device as Device;
afterAll(() => np.dispose());

async function valuesOf(...arrays: NDArray[]): Promise<unknown[]> {
  await np.evaluate(arrays);
  return Promise.all(arrays.map((array) => array.toArray()));
}

describe('asarray', () => {
  test('infers the type, at run time and in the editor', () => {
    using memory = cpu.from(Int16Array.of(1));
    const arrays = [
      np.asarray([[1, 2]]),
      np.asarray([]),
      np.asarray(true),
      np.asarray([1n]),
      np.asarray({ re: 1, im: 2 }),
      np.asarray([Float32Array.of(1)]),
      np.asarray(Buffer.from('a')),
      np.asarray(memory),
      np.asarray([1], { dtype: 'u32' }),
      np.asarray(Uint16Array.of(0), { from: 'bf16' }),
    ] as const;
    const dtypes = [
      'f64',
      'f64',
      'bool',
      'i64',
      'c128',
      'f32',
      'u8',
      'i16',
      'u32',
      'bf16',
    ] as const;
    type Typed<List> = { [K in keyof List]: List[K] extends NDArray<infer T> ? T : never };
    expectTypeOf<Typed<typeof arrays>>().toEqualTypeOf<typeof dtypes>();
    expect(arrays.map(({ dtype }) => dtype)).toEqual(dtypes);
    expect(np.asarray([1, 2n ** 63n]).dtype).toBe('u64');
  });

  test('gives plain numbers the default type', async () => {
    using single = await createArrays({ device: cpu, dtype: 'f32' });
    const arrays = [single.asarray([1]), single.zeros(2), single.arange(2), single.full(1, 2)];
    expectTypeOf(arrays).toEqualTypeOf<NDArray<'f32'>[]>();
    expect(arrays.map(({ dtype }) => dtype)).toEqual(['f32', 'f32', 'f32', 'f32']);
  });

  test('says where data is ragged, or does not fit', () => {
    expect(() => np.asarray([[1, 2], [3]])).toThrow(/data\[1\] must be of shape \[2\]/);
    expect(() => np.asarray([[1], [[2]]])).toThrow(/data\[1\]\[0\] must be a number/);
    expect(() => np.asarray([[1], Int8Array.of(1, 2)])).toThrow(/data\[1\] .* shape \[2\]/);
    expect(() => np.asarray([1, '2'] as never)).toThrow(/data\[1\]/);
    expect(() => np.asarray([[1], [256]], { dtype: 'u8' })).toThrow(/data\[1\]\[0\] .* u8/);
    expect(() => np.asarray(Float32Array.of(0.5), { dtype: 'i32' })).toThrow(/data\[0\]/);
    expect(() => np.asarray([{ re: 1, im: 0 }], { dtype: 'f32' })).toThrow(/data\[0\]/);
    expect(() => np.asarray([1, 2, 3], { shape: [2, -1] })).toThrow(/3 elements/);
    expect(() => np.asarray([1], { dtpe: 'f32' } as never)).toThrow(/dtpe/);
    const endless: unknown[] = [];
    endless.push(endless);
    expect(() => np.asarray(endless as never)).toThrow(/at most 32 deep/);
  });

  test('takes long lists, and many rows', async () => {
    const rows = Array.from({ length: 200_000 }, (_, at) => (at % 2 ? [at] : Float64Array.of(at)));
    const values = await np.asarray(rows).read();
    expect(values.length).toBe(rows.length);
    expect(values.findIndex((value, at) => value !== at)).toBe(-1);
  });

  test('joins arrays, TypedArrays and numbers', async () => {
    const mixed = np.asarray([
      np.arange(2, { dtype: 'i8' }),
      Int16Array.of(2, 3),
      [np.asarray(4), 5],
    ]);
    expect(mixed.dtype).toBe('f64');
    expect(await mixed.toArray()).toEqual([
      [0, 1],
      [2, 3],
      [4, 5],
    ]);
  });

  test('reads floats as pairs for a complex type', async () => {
    const z = np.asarray(Float64Array.of(1, 2, 3, 4), { dtype: 'c64' });
    expect(await z.toArray()).toEqual([
      { re: 1, im: 2 },
      { re: 3, im: 4 },
    ]);
    expect(np.asarray(await z.read(), { dtype: 'c64' }).shape).toEqual([2]);
    expect(await np.asarray(Int8Array.of(7), { dtype: 'c64' }).item()).toEqual({ re: 7, im: 0 });
    expect(() => np.asarray(Float32Array.of(1), { dtype: 'c64' })).toThrow(/even/);
  });

  test('does not guess whether a Uint16Array holds bits', async () => {
    const data = Uint16Array.of(0x3c00);
    expect(() => np.asarray(data, { dtype: 'f16' })).toThrow(/`from`/);
    expect(await np.asarray(data, { from: 'f16' }).item()).toBe(1);
    expect(await np.asarray(data, { dtype: 'i8', from: 'f16' }).item()).toBe(1);
    expect(await np.asarray(data, { dtype: 'f16', from: 'u16' }).item()).toBe(0x3c00);
    expect(() => np.asarray(Int32Array.of(1), { from: 'f16' })).toThrow(/Uint16Array/);
  });

  test('stores bools as 0 and 1, and NaN as true', async () => {
    expect([...(await np.asarray(Uint8Array.of(0, 7), { dtype: 'bool' }).read())]).toEqual([0, 1]);
    expect(await np.asarray([Number.NaN, -0], { dtype: 'bool' }).toArray()).toEqual([true, false]);
  });

  test.each([4, 5000])('takes a snapshot of %i elements', async (length) => {
    const data = new Int32Array(length + 1).subarray(1).fill(1);
    using memory = cpu.from(data);
    const adopted = np.asarray(memory, { copy: false });
    const copies = [np.asarray(data), np.asarray(memory), np.asarray(adopted, { copy: true })];
    data.fill(2);
    memory.fill(2);
    memory.dispose();
    for (const copy of copies) expect((await copy.read()).at(-1)).toBe(1);
    expect((await adopted.read()).at(-1)).toBe(2);
  });

  test('refuses a copy that is forbidden, and what is of another device', async () => {
    using memory = cpu.from(Float32Array.of(1, 2));
    using other = await createArrays({ device: 'cpu' });
    expect(np.asarray(memory, { dtype: 'c64', copy: false }).shape).toEqual([1]);
    expect(() => np.asarray([1], { copy: false })).toThrow(/copy must be/);
    expect(() => np.asarray(memory, { dtype: 'f64', copy: false })).toThrow(/f32 to f64/);
    expect(() => np.asarray(np.ones(1), { dtype: 'i8', copy: false })).toThrow(/f64 to i8/);
    expect(() => other.asarray(memory)).toThrow(/memory of np.device/);
    expect(() => other.asarray(np.ones(1))).toThrow(/same createArrays/);
    expect(() => other.asarray([np.asarray(1)])).toThrow(/same createArrays/);
    expect(() => other.zeros(1, { device: cpu })).toThrow(/device must be/);
    expect(np.zeros(1, { device: cpu }).shape).toEqual([1]);
  });
});

describe('the other creation functions', () => {
  test('hold no memory, and count past 2³¹', async () => {
    const corners = [
      np.slice(np.arange(2n ** 40n), '-2:'),
      np.slice(np.eye(2 ** 20, { dtype: 'i8' }), -1, '-2:'),
      np.slice(np.linspace(0, 1, 2 ** 33 + 1), '::4294967296'),
    ];
    expect((await np.explain(corners)).workspaceBytes).toBe(0);
    expect(await valuesOf(...corners)).toEqual([
      [2 ** 40 - 2, 2 ** 40 - 1],
      [0, 1],
      [0, 0.5, 1],
    ]);
  });

  test('take arguments in order or by name', async () => {
    expect(
      await valuesOf(
        np.arange(5, { stop: 0, step: -2, dtype: 'u8' }),
        np.arange(2n ** 64n - 2n, 2n ** 64n, { dtype: 'u64' }),
        np.arange(3, 1),
        np.linspace(0, 1, { num: 2, endpoint: false }),
        np.linspace(-1, 1, 4, { dtype: 'i32' }),
        np.linspace({ re: 0, im: 2 }, 1, 2),
        np.eye(1, { nCols: 2, k: 1 }),
        np.triu(np.full([2, 1], Number.NaN), { k: 0 }),
        np.full([1, 2], np.asarray([1, 2])),
        ...np.meshgrid(np.arange(2), np.arange(1), { indexing: 'ij' }),
      ),
    ).toEqual([
      [5, 3, 1],
      [2n ** 64n - 2n, 2n ** 64n - 1n],
      [],
      [0, 0.5],
      [-1, -1, 0, 1],
      [
        { re: 0, im: 2 },
        { re: 1, im: 0 },
      ],
      [[0, 1]],
      [[Number.NaN], [0]],
      [[1, 2]],
      [[0], [1]],
      [[0], [0]],
    ]);
  });

  test.each<[() => unknown, RegExp]>([
    [() => np.zeros([-1]), /Each size of shape/],
    [() => np.zeros([2], 'f32' as never), /options must be an object/],
    [() => np.full([2], 1.5, { dtype: 'i32' }), /fillValue must be a value of i32/],
    [() => np.full([2], np.ones([2, 2])), /broadcasts to \[2\]/],
    [() => np.arange(0, 1, 0), /step must be/],
    [() => np.arange(Number.POSITIVE_INFINITY), /finite/],
    [() => np.arange(0, 2, 0.5, { dtype: 'i32' }), /whole numbers/],
    [() => np.arange(257, { dtype: 'u8' }), /a value of u8, but got 256/],
    [() => np.arange(0, 2, { stop: 3 }), /'stop'/],
    [() => np.linspace(0, 1, -1), /num must be/],
    [() => np.linspace(0, 300, 2, { dtype: 'u8' }), /a value of u8/],
    [() => np.tril(np.ones(3)), /number of axes/],
    [() => np.meshgrid(np.ones(1), { indexing: 'yx' as never }), /indexing/],
  ])('%s is an error', (call, message) => expect(call).toThrow(message));
});
