import { assertSameBytes, randomBytes, randomFloats } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnAnyDriver } from './fixture.ts';

const BAD = [-1, 1.5, NaN, Infinity, 2 ** 53, '1', 1n, null];

describeOnAnyDriver('numbers', (rig) => {
  test('bad sizes, offsets and shapes are refused, and change nothing', async () => {
    const { gpu } = rig;
    const values = randomFloats(64);
    const host = values.slice(0, 8);
    using x = gpu.from(values);
    using module = await gpu.compile(SAXPY);
    const saxpy = module.kernel('saxpy');
    const launch = (config, n = 64) => {
      // A good launch comes first, since a repeated shape takes a shorter way.
      saxpy.launch({ threads: 1 }, 0, 1, x, x);
      saxpy.launch(config, n, 1, x, x);
    };
    const copies = ['length', 'sourceOffset', 'targetOffset', 'rows', 'sourcePitch', 'targetPitch'];
    const uses = [
      ...['alloc', 'zeros', 'pinned', 'managed'].map((make) => (bad) => gpu[make]('f32', bad)),
      (bad) => gpu.wrap({ address: x.address, dtype: 'f32', length: bad }),
      (bad) => x.view(bad),
      (bad) => x.view(0, bad),
      (bad) => x.read({ offset: bad }),
      (bad) => x.readSync({ length: bad }),
      ...copies.flatMap((key) => [
        (bad) => x.write(host, { length: 1, rows: 1, [key]: bad }),
        (bad) => x.readInto(host, { length: 1, rows: 1, [key]: bad }),
        (bad) => x.copyFrom(x, { length: 1, rows: 1, [key]: bad }),
      ]),
      (bad) => launch({ threads: bad }),
      (bad) => launch({ threads: [1, bad] }),
      (bad) => launch({ threads: 1, block: bad }),
      (bad) => launch({ grid: bad, block: 1 }),
      (bad) => launch({ grid: 1, block: [1, 1, bad] }),
      (bad) => launch({ threads: 1, sharedBytes: bad }),
      (bad) => launch({ threads: 1 }, bad === -1 ? 2 ** 31 : bad),
      (bad) => saxpy.occupancy({ sharedBytes: bad }),
      (bad) => gpu.createStream({ priority: bad === -1 ? 1 : bad }),
    ];
    for (const [index, use] of uses.entries()) {
      for (const bad of BAD) {
        await expect(async () => use(bad), `${index}: ${use} with ${bad}`).rejects.toMatchObject({
          code: 'INVALID_ARGUMENT',
        });
      }
    }
    for (const config of [
      undefined,
      null,
      1,
      { threads: 1, thread: 2 },
      { grid: 2 ** 32 + 1, block: 1 },
    ]) {
      expect(() => launch(config)).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }));
    }
    expect(() => gpu.alloc('u8', 2 ** 52)).toThrow(
      expect.objectContaining({ code: 'OUT_OF_MEMORY' }),
    );
    assertSameBytes(await x.read(), values);
    assertSameBytes(host, values.subarray(0, 8));
  });

  test.each([100, 5_000_001])(
    '%i bytes at an offset of a Buffer or a shared buffer',
    async (size) => {
      const bytes = randomBytes(size);
      for (const Store of [ArrayBuffer, SharedArrayBuffer]) {
        const [source, target] = [3, 5].map((skip) => Buffer.from(new Store(size + 9), skip, size));
        source.set(bytes);
        using first = rig.gpu.from(source);
        using second = await rig.gpu.upload(source);
        for (const array of [first, second]) {
          await array.readInto(target.fill(0));
          const margins = new Uint8Array(target.buffer).subarray(size + 5);
          assertSameBytes(target, bytes);
          expect([...new Uint8Array(target.buffer, 0, 5), ...margins]).toEqual(Array(9).fill(0));
        }
      }
    },
  );
});
