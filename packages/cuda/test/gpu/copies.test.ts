import { bytesPerElement, dtypes } from '@warpline/core';
import { hostArrayTypes } from '@warpline/core/internal';
import { assertSameBytes, randomBytes, randomFloats } from '@warpline/testkit';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeOnAnyDriver, saxpyOnHost } from './fixture.ts';

const MiB = 2 ** 20;

function copyOnHost(
  source,
  target,
  { length, rows, sourceOffset, targetOffset, sourcePitch, targetPitch },
) {
  const before = source.slice();
  for (let row = 0; row < rows; row++) {
    const start = sourceOffset + row * sourcePitch;
    target.set(before.subarray(start, start + length), targetOffset + row * targetPitch);
  }
}

describeOnAnyDriver('copies', (rig) => {
  test.each(dtypes)('%s goes up, is viewed, cloned and filled, and comes back', async (dtype) => {
    const bytes = randomBytes(101 * bytesPerElement(dtype)).map((byte) =>
      dtype === 'bool' ? byte & 1 : byte,
    );
    const host = new hostArrayTypes[dtype](bytes.buffer);
    using array = rig.gpu.from(host, { dtype, from: dtype });
    using copy = array.clone();
    using middle = array.view(3, 90);
    const value = dtype === 'bool' ? 1 : dtype.startsWith('u') ? 6 : -6;
    middle.fill(value);
    assertSameBytes(await copy.read(), host);
    expect([...(await middle.read({ as: 'f64' }))]).toEqual(Array(90).fill(value));
    assertSameBytes(array.readSync({ length: 3 }), host.subarray(0, 3));
    assertSameBytes(await array.read({ offset: 93 }), host.subarray(93));
  });

  test.each([0, 1, 16_384, 16_385, 600_001, 8 * MiB, 8 * MiB + 1, 37 * MiB + 5])(
    '%i bytes round-trip by every route',
    async (size) => {
      const bytes = randomBytes(size, size);
      using first = rig.gpu.from(bytes);
      using second = await rig.gpu.upload(bytes);
      using third = rig.gpu.alloc('u8', size);
      third.writeSync(bytes);
      for (const result of [await first.read(), second.readSync(), await third.read()])
        assertSameBytes(result, bytes);
    },
  );

  test('from is done with its argument when it returns', async () => {
    using pinned = rig.gpu.pinned('u8', 20 * MiB);
    for (const host of [pinned, new Uint8Array(20 * MiB), new Uint8Array(100)]) {
      const bytes = randomBytes(host.length);
      host.set(bytes);
      using array = rig.gpu.from(host);
      host.fill(0);
      assertSameBytes(await array.read(), bytes);
    }
  });

  test('Buffers at an offset, shared buffers and plain arrays work', async () => {
    const bytes = randomBytes(64);
    using array = rig.gpu.from(Buffer.from(bytes.buffer, 5, 20));
    const shared = new Uint8Array(new SharedArrayBuffer(30), 3);
    await array.readInto(shared, { targetOffset: 2 });
    assertSameBytes(shared.subarray(2, 22), bytes.subarray(5, 25));
    await array.write([9, 8], { targetOffset: 18 });
    expect([...array.readSync({ offset: 17 })]).toEqual([bytes[22], 9, 8]);
  });

  test('a cast reinterprets the bytes', async () => {
    const values = randomFloats(6);
    using array = rig.gpu.from(values);
    expect(await array.as('u32').read()).toEqual(new Uint32Array(values.buffer));
    expect(() => array.view(1, 4).as('f64')).toThrow(/aligned/);
    expect(() => array.view(0, 3).as('f64')).toThrow(/divides 12 bytes/);
  });

  test('pitched copies in every direction, overlapping ones too, match plain loops', async () => {
    const size = 4000;
    using pinned = rig.gpu.pinned('i16', size);
    const shapes = fc
      .record({
        length: fc.nat(40),
        rows: fc.nat(30),
        sourceOffset: fc.nat(300),
        targetOffset: fc.nat(300),
        gaps: fc.tuple(fc.nat(50), fc.nat(50)),
      })
      .map(({ gaps, ...rest }) => ({
        ...rest,
        sourcePitch: rest.length + gaps[0],
        targetPitch: rest.length + gaps[1],
      }));
    const routes = fc.constantFrom('up', 'down', 'pinned up', 'pinned down', 'across', 'within');
    const property = fc.asyncProperty(shapes, routes, async (shape, route) => {
      const [source, target] = [1, 2].map(
        (seed) => new Int16Array(randomBytes(2 * size, seed).buffer),
      );
      using from = rig.gpu.from(source);
      using to = rig.gpu.from(target);
      const expected = route === 'within' ? source.slice() : target.slice();
      copyOnHost(source, expected, shape);
      const host = route.startsWith('pinned') ? pinned : new Int16Array(size);
      host.set(route.endsWith('up') ? source : target);
      if (route.endsWith('up')) await to.write(host, shape);
      else if (route.endsWith('down')) await from.readInto(host, shape);
      else (route === 'within' ? from : to).copyFrom(from, shape);
      assertSameBytes(
        route.endsWith('down') ? host : await (route === 'within' ? from : to).read(),
        expected,
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 400 });
  });

  test.each([
    [3001, 5000],
    [5 * MiB + 1, 3],
  ])('a large pitched copy of %i by %i goes up and down', async (length, rows) => {
    const shape = {
      length,
      rows,
      sourceOffset: 3,
      targetOffset: 1,
      sourcePitch: length + 7,
      targetPitch: length + 2,
    };
    const source = randomBytes(rows * shape.sourcePitch);
    const [expected, actual] = [new Uint8Array(source.length), new Uint8Array(source.length)];
    copyOnHost(source, expected, shape);
    using target = rig.gpu.zeros('u8', source.length);
    await target.write(source, shape);
    assertSameBytes(await target.read(), expected);
    await rig.gpu.from(source).readInto(actual, shape);
    assertSameBytes(actual, expected);
  });

  test('copies that are not awaited keep the order of the program', async () => {
    const [xs, ys] = [randomFloats(6 * MiB, 1), randomFloats(6 * MiB, 2)];
    using x = rig.gpu.zeros('f32', xs.length);
    using y = rig.gpu.zeros('f32', ys.length);
    const writes = [x.write(xs), y.write(xs), y.write(ys)];
    const before = y.read();
    rig.saxpy(2, x, y);
    const after = y.read();
    y.fill(7);
    await Promise.all(writes);
    assertSameBytes(await before, ys);
    assertSameBytes(await after, saxpyOnHost(2, xs, ys));
  });

  test('synchronizing a stream finishes the reads that were not awaited', async () => {
    const bytes = randomBytes(21 * MiB);
    using array = rig.gpu.from(bytes);
    for (const wait of ['synchronizeSync', 'synchronize']) {
      const target = new Uint8Array(bytes.length);
      array.readInto(target);
      const pending = rig.gpu.stream[wait]();
      if (pending) await pending;
      assertSameBytes(target, bytes);
    }
  });

  test('three thousand reads at once each get their own elements', async () => {
    const values = randomFloats(3000);
    using array = rig.gpu.from(values);
    const reads = Array.from(values, (_, offset) => array.read({ offset, length: 1 }));
    expect((await Promise.all(reads)).map(([value]) => value)).toEqual([...values]);
  });

  test('a large copy lets the event loop run, and notices its host array being taken away', async () => {
    using array = rig.gpu.alloc('u8', 256 * MiB);
    const host = new Uint8Array(array.length);
    const pending = array.write(host);
    await new Promise(setImmediate);
    structuredClone(host.buffer, { transfer: [host.buffer] });
    await expect(pending).rejects.toThrow(/transferred, shrunk or disposed/);
  });

  test.each(['write', 'readInto'] as const)(
    'a loop of small copies by %s lets timers run',
    async (method) => {
      using array = rig.gpu.zeros('u8', 16);
      const host = new Uint8Array(16);
      let hasFired = false;
      setTimeout(() => {
        hasFired = true;
      }, 5);
      for (let done = 0; done < 1e6 && !hasFired; done++) await array[method](host);
      expect(hasFired).toBe(true);
    },
  );

  test('ranges and types are checked', async () => {
    using array = rig.gpu.zeros('f32', 10);
    await expect(array.write(new Float32Array(11))).rejects.toThrow(/at most the 10 elements/);
    await expect(array.write(new Float64Array(2))).rejects.toThrow(/a Float32Array/);
    await expect(array.read({ offset: 4, length: 7 })).rejects.toThrow(/from 0 to 6/);
    expect(() => array.copyFrom(array, { length: 3, rows: 3, sourcePitch: 4 })).toThrow(
      /at most the 2 that fit in the source/,
    );
    expect(() => array.copyFrom(array.as('i32'))).toThrow(/a device array of f32/);
    for (const length of [-1, 1.5, NaN, 2 ** 53])
      expect(() => rig.gpu.alloc('f32', length)).toThrow(/length must be/);
  });
});
