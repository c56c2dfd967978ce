import { assertSameBytes, randomBytes } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { churn, churned } from './churn.ts';
import { describeEngines, isOnGpu } from './modes.ts';

const BAD = [-1, 0.5, Number.NaN, Infinity, 2 ** 53, '1', 1n, null] as never[];

const STEP_UP = `@kernel void stepUp(const long first, unsigned char *x) {
  for (long i = first; i < first + 256; ++i; @tile(32, @outer, @inner)) x[i] += 1;
}`;

describeEngines('Numbers', (bench) => {
  test('no size, offset or count may be negative, fractional, NaN, unsafe or no number', async () => {
    const { device } = bench;
    using memory = device.from(Uint32Array.of(1, 2, 3, 4));
    const host = new Uint32Array(4);
    const attempts = BAD.flatMap((bad) => [
      () => device.alloc('u8', bad),
      () => device.zeros('f64', bad),
      () => device.wrap({ address: 64n, dtype: 'u8', length: bad }),
      () => memory.view(bad),
      () => memory.view(0, bad),
      () => memory.fill(bad),
      () => memory.read({ offset: bad }),
      () => memory.readSync({ length: bad }),
      ...['length', 'sourceOffset', 'targetOffset'].flatMap((key) => [
        () => memory.copyFrom(memory, { [key]: bad }),
        () => memory.copyTo(host, { [key]: bad, async: true }),
        () => memory.write(host, { [key]: bad }),
      ]),
    ]);
    attempts.push(() => device.alloc('f64', 2 ** 51));
    for (const attempt of attempts) {
      await expect(async () => attempt(), `${attempt}`).rejects.toMatchObject({
        code: 'INVALID_ARGUMENT',
      });
    }
    using kernel = await churn(device);
    for (const bad of BAD) expect(() => kernel.run(1, bad, memory)).toThrow(/Argument 2/);
    expect([...memory.readSync(), ...host]).toEqual([1, 2, 3, 4, 0, 0, 0, 0]);
  });

  test('views, fills, copies and kernels are right across 2**31 and 2**32', async ({ skip }) => {
    const { device } = bench;
    let large: ReturnType<typeof device.alloc<'u8'>>;
    try {
      // Only the pages around the boundaries are ever touched.
      large = device.alloc('u8', 2 ** 32 + 4096);
    } catch (error) {
      if ((error as { code?: string }).code !== 'OUT_OF_MEMORY') throw error;
      return skip('the device has no room for 4 GiB in one piece');
    }
    using memory = large;
    using words = memory.as('u32');
    using kernel = await device.buildKernel({ source: STEP_UP });
    const boundaries = [1024, 2 ** 31, 2 ** 32];
    const models = boundaries.map((_, seed) => randomBytes(2048, seed).slice());
    for (const [index, boundary] of boundaries.entries()) {
      const [model, start] = [models[index] as Uint8Array, boundary - 1024];
      await memory.write(model.slice(), { targetOffset: start });
      using middle = words.view(boundary / 4 - 2, 4);
      middle.fill(0x01020304);
      new Uint32Array(model.buffer, 1016, 4).fill(0x01020304);
      memory.copyFrom(memory, {
        sourceOffset: start + 900,
        targetOffset: start + 950,
        length: 200,
      });
      model.copyWithin(950, 900, 1100);
      using tail = memory.view(boundary);
      kernel.run(boundary - 128, memory);
      kernel.run(128, tail);
      for (let at = 896; at < 1408; at++) model[at] = (model[at] as number) + 1;
    }
    for (const [index, boundary] of boundaries.entries()) {
      const range = { offset: boundary - 1024, length: 2048 };
      assertSameBytes(await memory.read(range), models[index] as Uint8Array);
      assertSameBytes(memory.readSync(range), models[index] as Uint8Array);
    }
  });

  test('one fill or copy may be longer than 2**32 bytes', async ({ skip }) => {
    if (!isOnGpu(bench) && !process.env.WARPLINE_TEST_LARGE)
      skip('it takes 12 GiB of the host: set WARPLINE_TEST_LARGE');
    const length = 2 ** 30 + 5;
    using memory = bench.device.alloc('u32', length);
    memory.fill(0x01020304);
    const marks = [0, 2 ** 29 - 1, 2 ** 30 - 1, length - 2];
    for (const at of marks) memory.writeSync([at], { targetOffset: at });
    memory.copyFrom(memory, { targetOffset: 1, length: length - 1 });
    const all = await memory.read();
    expect(marks.map((at) => all[at + 1])).toEqual(marks);
    for (const at of [-1, ...marks]) all[at + 1] = 0x01020304;
    const filled = new Uint8Array(new Uint32Array(2 ** 20).fill(0x01020304).buffer);
    for (let at = 0; at < all.byteLength; at += filled.length) {
      const size = Math.min(filled.length, all.byteLength - at);
      assertSameBytes(new Uint8Array(all.buffer, at, size), filled.subarray(0, size));
    }
  });

  test('a view into a Buffer or a SharedArrayBuffer is copied at its own offset', async () => {
    const size = 5 * 2 ** 20;
    const data = randomBytes(size);
    for (const length of [5, size]) {
      for (const whole of [
        Buffer.alloc(length + 16),
        new Uint8Array(new SharedArrayBuffer(length + 16)),
      ]) {
        const part = whole.subarray(3, 3 + length);
        part.set(data.subarray(0, length));
        const expected = Uint8Array.from(whole);
        using memory = await bench.device.upload(part);
        whole.fill(0);
        await memory.readInto(part);
        assertSameBytes(whole, expected);
      }
    }
  });

  test('a wrapped SharedArrayBuffer is used at its own offset', async () => {
    const whole = new Uint32Array(new SharedArrayBuffer(32)).fill(7);
    using kernel = await churn(bench.device);
    using wrapped = bench.device.wrap(whole.subarray(3, 7));
    await kernel.runAsync(2, 1, wrapped);
    expect([...whole]).toEqual([7, 7, 7, ...Array(4).fill(churned(7, [2, 1])), 7]);
  });

  test('a read of bool overwrites whatever its target held', async () => {
    using memory = bench.device.from([true, false], { dtype: 'bool' });
    const target = Uint8Array.of(7, 7);
    await memory.readInto(target);
    expect([...target]).toEqual([1, 0]);
  });
});
