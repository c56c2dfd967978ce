import { bytesPerElement, dtypes } from '@warpline/core';
import { hostArrayTypes } from '@warpline/core/internal';
import { createDevice } from '@warpline/occa';
import { assertSameBytes, longestStall, randomBytes } from '@warpline/testkit';
import { describeBackends } from '@warpline/testkit/vitest';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { randomIntegers } from './integers.ts';
import { ALL_MODES, describeEngines, needsOf } from './modes.ts';

const DOUBLE = `@kernel void twice(const int n, int *x) {
  for (int i = 0; i < n; ++i; @tile(16, @outer, @inner)) x[i] *= 2;
}`;

const withCode = (code: string): unknown => expect.objectContaining({ code });

describeEngines('Memory', (bench) => {
  test.each(['from', 'upload'] as const)(
    '%s takes bits or integers as it is told',
    async (method) => {
      const make = async (from?: 'f16' | 'u16') => {
        using memory = await bench.device[method](Uint16Array.of(0x3c00), { dtype: 'f16', from });
        return [...(await memory.read({ as: 'f32' }))];
      };
      await expect(make()).rejects.toThrow("'f16' if the data holds raw bits, or 'u16'");
      expect([await make('f16'), await make('u16')]).toEqual([[1], [0x3c00]]);
    },
  );

  test('lets the event loop turn while an upload or a read converts', async () => {
    const values = new Float32Array(8_000_000).map((_, index) => index % 2000);
    // Staging memory is made now, so that its time does not count below.
    using first = await bench.device.upload(values);
    await first.read();
    const stall = await longestStall(async () => {
      using memory = await bench.device.upload(values, { dtype: 'f16' });
      await memory.read({ length: 1 });
    });
    expect(stall).toBeLessThan(0.5);
    expect(await longestStall(() => first.read({ as: 'f16' }))).toBeLessThan(0.5);
    using halves = await bench.device.upload(values, { dtype: 'f16' });
    assertSameBytes(await halves.read({ as: 'f32' }), values);
  });

  test.each(dtypes.filter((dtype) => dtype !== 'bool'))('keeps every bit of %s', async (dtype) => {
    const data = new hostArrayTypes[dtype](randomBytes(40 * bytesPerElement(dtype)).buffer);
    using memory = bench.device.from(data, { dtype, from: dtype });
    expect(memory).toMatchObject({
      dtype,
      length: 40,
      byteLength: data.byteLength,
      isInitialized: true,
    });
    expect(memory.device).toBe(bench.device);
    assertSameBytes(await memory.read(), data);
    using copy = memory.clone();
    memory.fill(1);
    assertSameBytes(copy.readSync(), data);
    expect([...(await memory.read({ as: 'f64' }))]).toEqual(Array(40).fill(1));
  });

  test('takes a Uint8ClampedArray, a Buffer with an offset, shared and resizable buffers', async () => {
    const resizable = new (ArrayBuffer as new (size: number, options: object) => ArrayBuffer)(3, {
      maxByteLength: 9,
    });
    const arrays = [
      new Uint8ClampedArray(3),
      Buffer.alloc(9).subarray(5, 8),
      new Uint8Array(new SharedArrayBuffer(3)),
      new Uint8Array(resizable),
    ];
    for (const data of arrays) {
      data.set([7, 8, 9]);
      using memory = await bench.device.upload(data);
      expect([...(await memory.read())]).toEqual([7, 8, 9]);
    }
  });

  test('empty memory and empty copies do nothing', async () => {
    for (const properties of [{}, { host: true }, { unified: true }]) {
      using empty = bench.device.from(new Float32Array(0), properties);
      using copy = empty.clone();
      empty.fill(1);
      copy.copyFrom(empty);
      await empty.write([]);
      expect(await copy.read()).toEqual(new Float32Array(0));
    }
    using wrapped = bench.device.wrap(new Int32Array(0));
    using kernel = await bench.device.buildKernel({ source: DOUBLE });
    kernel.run(0, wrapped);
    expect(wrapped.readSync()).toHaveLength(0);
  });

  test('random views, fills and overlapping copies match a plain array', async () => {
    const position = fc.nat(63);
    const kind = fc.constantFrom('copy', 'write', 'asyncWrite', 'read', 'fill');
    const steps = fc.array(fc.tuple(kind, position, position, position, position), {
      maxLength: 12,
    });
    const matches = fc.asyncProperty(
      steps,
      fc.constantFrom({}, { host: true }, { unified: true }),
      async (all, properties) => {
        const model = randomIntegers(64);
        const host = randomIntegers(64, 9);
        using memory = bench.device.from(model, properties);
        for (const [action, start, from, to, wanted] of all) {
          using view = memory.view(start);
          const [sourceOffset, targetOffset] = [from % view.length, to % view.length];
          const length = Math.min(wanted, view.length - Math.max(sourceOffset, targetOffset));
          const range = { sourceOffset, targetOffset, length };
          const part = model.subarray(start);
          if (action === 'copy') {
            view.copyFrom(memory, range);
            part.set(model.slice(sourceOffset, sourceOffset + length), targetOffset);
          } else if (action === 'fill') {
            view.fill(wanted);
            part.fill(wanted);
          } else if (action === 'read') {
            const got = new Int32Array(64);
            view.copyTo(got, range);
            expect(got.subarray(targetOffset, targetOffset + length)).toEqual(
              part.subarray(sourceOffset, sourceOffset + length),
            );
          } else {
            view.copyFrom(host, { ...range, async: action === 'asyncWrite' });
            part.set(host.subarray(sourceOffset, sourceOffset + length), targetOffset);
          }
        }
        const result = new Int32Array(64);
        memory.copyTo(result, { async: true });
        await bench.device.finish();
        expect(result).toEqual(model);
      },
    );
    await fc.assert(matches, { seed: 3, numRuns: 40 });
  });

  test('large copies keep their order without being awaited', async () => {
    const data = randomBytes(20 * 2 ** 20);
    using memory = bench.device.alloc('u8', data.length);
    const writing = memory.write(data);
    memory.copyFrom(memory, { targetOffset: 1, length: data.length - 1 });
    const [early, late] = [memory.read(), new Uint8Array(data.length)];
    memory.copyTo(late, { async: true });
    bench.device.finishSync();
    assertSameBytes(late.subarray(1), data.subarray(0, -1));
    assertSameBytes(await early, late);
    await writing;
  });

  test('every range and type is checked, and a refused copy changes nothing', async () => {
    using memory = bench.device.from(Int32Array.of(1, 2, 3, 4));
    using other = bench.device.zeros('f32', 4);
    const attempts = [
      () => memory.view(5),
      () => memory.view(-1),
      () => memory.view(1, 4),
      () => memory.view(1, 3).view(0.5),
      () => memory.view(1, 2).as('f64'),
      () => memory.writeSync(new Int32Array(5)),
      () => memory.writeSync(new Float32Array(4) as never),
      () => memory.copyFrom(memory, { sourceOffset: 1, targetOffset: 2, length: 3 }),
      () => memory.copyFrom(other as never),
      () => memory.copyFrom(memory, { count: 1 } as never),
      () => memory.copyTo([0, 0, 0, 0] as never),
      () => memory.copyTo(new Int32Array(4), { async: 1 as never }),
      () => memory.fill(0.5),
      () => bench.device.alloc('i32', Number.NaN),
      () => bench.device.alloc('i32', 1, { host: true, unified: true }),
      () => bench.device.wrap([1] as never),
      () => bench.device.wrap({ address: 0n, dtype: 'u8', length: 1 }),
    ];
    for (const attempt of attempts) expect(attempt).toThrow(withCode('INVALID_ARGUMENT'));
    await expect(memory.read({ offset: 2, length: 3 })).rejects.toEqual(
      withCode('INVALID_ARGUMENT'),
    );
    await expect(memory.read({ signal: AbortSignal.abort() })).rejects.toMatchObject({
      name: 'AbortError',
    });
    expect(() => bench.device.alloc('u8', 2 ** 50)).toThrow(withCode('OUT_OF_MEMORY'));
    expect([...memory.readSync()]).toEqual([1, 2, 3, 4]);
  });

  test('a view outlives its parent and its device, and the bytes are counted until it goes', async () => {
    const device = await createDevice(bench.options);
    using kernel = await device.buildKernel({ source: DOUBLE });
    const parent = device.from(Int32Array.of(1, 2, 3, 4, 5));
    const view = parent.view(1, 3);
    parent.dispose();
    parent.dispose();
    device.dispose();
    expect(parent.isInitialized).toBe(false);
    expect(() => parent.readSync()).toThrow(withCode('DISPOSED'));
    expect(() => kernel.run(1, parent)).toThrow(withCode('DISPOSED'));
    expect(() => device.alloc('u8', 1)).toThrow(withCode('DISPOSED'));
    kernel.run(3, view);
    expect([...(await view.read())]).toEqual([4, 6, 8]);
    expect([view.byteOffset, device.allocatedBytes]).toEqual([4, 20]);
    view.dispose();
    expect(device.allocatedBytes).toBe(0);
  });

  test('detached memory keeps its contents until its new owner frees it', async () => {
    const { device } = bench;
    const before = device.allocatedBytes;
    const memory = device.from(Int32Array.of(5, 6, 7));
    using view = memory.view(1);
    expect(() => view.detach()).toThrow(withCode('INVALID_STATE'));
    if (bench.mode === 'OpenCL') expect(() => view.address).toThrow(withCode('UNSUPPORTED'));
    else expect(view.address - memory.address).toBe(4n);
    const { handle } = memory;
    const { address, byteLength, free } = memory.detach();
    expect([address, byteLength, view.isInitialized, device.allocatedBytes]).toEqual([
      handle,
      12,
      false,
      before,
    ]);
    {
      using again = device.wrap({ address, dtype: 'i32', length: 3 });
      expect([...(await again.read())]).toEqual([5, 6, 7]);
      expect(() => again.detach()).toThrow(withCode('INVALID_STATE'));
    }
    free();
    free();
  });

  test('a wrapped host array is the memory itself', async () => {
    const { device } = bench;
    const before = device.allocatedBytes;
    const data = Int32Array.of(1, 2, 3, 4, 5);
    using kernel = await device.buildKernel({ source: DOUBLE });
    using wrapped = device.wrap(data.subarray(1));
    using part = device.wrap(data.subarray(2));
    expect([wrapped.properties.wrapped, device.allocatedBytes]).toEqual([true, before]);
    data[1] = 10;
    await kernel.runAsync(3, wrapped);
    expect([...data]).toEqual([1, 20, 6, 8, 5]);
    data[2] = 50;
    part.copyFrom(wrapped, { length: 3, async: false });
    expect([...data]).toEqual([1, 20, 20, 50, 8]);
    await wrapped.write(data.subarray(0, 4));
    expect([...wrapped.host]).toEqual([1, 20, 20, 50]);
  });

  test.each(['host', 'unified'] as const)(
    '%s memory is seen by the host and by kernels',
    async (kind) => {
      using kernel = await bench.device.buildKernel({ source: DOUBLE });
      using memory = bench.device.zeros('i32', 4, { [kind]: true });
      using tail = memory.view(2);
      expect(tail.properties).toEqual({
        host: false,
        unified: false,
        wrapped: false,
        [kind]: true,
      });
      memory.host.set([1, 2, 3]);
      kernel.run(2, tail);
      await bench.device.finish();
      expect([...memory.host]).toEqual([1, 2, 6, 0]);
      using plain = bench.device.zeros('i32', 1);
      expect(() => plain.host).toThrow(withCode('INVALID_STATE'));
    },
  );
});

for (const [from, to] of ALL_MODES.flatMap((one) =>
  ALL_MODES.map((other) => [one, other] as const),
)) {
  describeBackends(
    `A copy from ${from} to another device in ${to} mode`,
    [...needsOf[from], ...needsOf[to]],
    (backend) => {
      test('comes after the work on its source', async () => {
        using one = await createDevice({ mode: from, backend });
        using other = await createDevice({ mode: to, backend });
        using kernel = await one.buildKernel({ source: DOUBLE });
        using source = one.from(Int32Array.of(1, 2, 3, 4));
        using target = other.zeros('i32', 4);
        kernel.run(4, source);
        target.copyFrom(source, { sourceOffset: 2, targetOffset: 1 });
        source.copyTo(target, { length: 1, targetOffset: 3 });
        expect([...(await target.read())]).toEqual([0, 6, 8, 2]);
      });
    },
  );
}
