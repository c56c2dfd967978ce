import { convert } from '@warpline/cuda';
import { assertSameBytes, longestStall } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { describeOnAnyDriver } from './fixture.ts';

/** Many slices' worth, and exact in every float type that is used here. */
const LENGTH = 8_000_000;
const values = new Float32Array(LENGTH).map((_, index) => index % 2000);

describeOnAnyDriver('conversions', (rig) => {
  test.each(['from', 'upload'])('%s takes bits or integers only as it is told', async (method) => {
    const make = async (data, options) => {
      using array = await rig.gpu[method](data, options);
      return [...(await array.read({ as: 'f32' }))];
    };
    const bits = convert([1.5], 'f16');
    for (const [data, dtype] of [
      [bits, 'f16'],
      [bits, 'bf16'],
      [Uint8Array.of(3), 'f8e4m3'],
      [Uint8ClampedArray.of(3), 'f8e5m2'],
    ])
      await expect(make(data, { dtype })).rejects.toThrow(`'${dtype}' if the data holds raw bits`);
    expect(await make(bits, { dtype: 'f16', from: 'f16' })).toEqual([1.5]);
    expect(await make(bits, { dtype: 'bf16', from: 'f16' })).toEqual([1.5]);
    expect(await make(Uint16Array.of(300), { dtype: 'f16', from: 'u16' })).toEqual([300]);
    expect(await make(Uint8Array.of(200), { dtype: 'f16' })).toEqual([200]);
    await expect(make([1], { dtype: 'f16', from: 'f16' })).rejects.toThrow('a Uint16Array');
  });

  test('upload, read and write let the event loop turn', async () => {
    const plain = Array.from(values);
    using written = rig.gpu.alloc('f16', LENGTH);
    // The context's staging memory is made now, so that its time does not count below.
    await written.write(await written.read());
    let [uploaded, read] = [];
    for (const work of [
      async () => (uploaded = await rig.gpu.upload(values, { dtype: 'f16' })),
      async () => (read = await uploaded.read({ as: 'f32' })),
      () => written.write(plain),
    ])
      expect(await longestStall(work)).toBeLessThan(0.5);
    assertSameBytes(read, values);
    assertSameBytes(await written.read(), await uploaded.read());
    uploaded.dispose();
  });

  test('work after a write that is still converting sees its data', async () => {
    using x = rig.gpu.zeros('f32', LENGTH);
    using y = rig.gpu.zeros('f32', LENGTH);
    const writing = x.write(Array.from(values));
    rig.saxpy(1, x, y);
    assertSameBytes(y.readSync(), values);
    await writing;
  });

  test('a loop that queries the stream sees a converting write end', async () => {
    using x = rig.gpu.zeros('f32', LENGTH);
    const writing = x.write(Array.from(values));
    const deadline = Date.now() + 20_000;
    while (!rig.gpu.stream.query()) if (Date.now() > deadline) expect.fail('The write stood still');
    await writing;
    assertSameBytes(await x.read(), values);
  });

  test('an upload outlives its stream', async () => {
    const stream = rig.gpu.createStream();
    const uploading = rig.gpu.withStream(stream, () => [rig.gpu.upload(values, { dtype: 'i32' })]);
    stream.dispose();
    using array = await uploading[0];
    assertSameBytes(await array.read(), Int32Array.from(values));
  });

  test('a conversion that fails late rejects, writes nothing and leaks nothing', async () => {
    using x = rig.gpu.zeros('i32', LENGTH);
    const { liveAllocations } = rig.gpu.pool.statistics();
    const bad = values.with(LENGTH - 1, 0.5);
    await expect(rig.gpu.upload(bad, { dtype: 'i32' })).rejects.toThrow(`data[${LENGTH - 1}]`);
    await expect(x.write(Array.from(bad))).rejects.toThrow(`data[${LENGTH - 1}]`);

    const controller = new AbortController();
    const { signal } = controller;
    const aborted = [
      rig.gpu.upload(values, { dtype: 'f16', signal }),
      x.write(Array.from(values), { signal }),
    ].map((promise) => expect(promise).rejects.toThrow('Enough'));
    controller.abort(new Error('Enough'));
    await Promise.all(aborted);

    const moved = rig.gpu.upload(bad, { dtype: 'f16' });
    structuredClone(bad.buffer, { transfer: [bad.buffer] });
    await expect(moved).rejects.toThrow('transferred, shrunk or disposed');
    assertSameBytes(await x.read(), new Int32Array(LENGTH));
    expect(rig.gpu.pool.statistics().liveAllocations).toBe(liveAllocations);
  });
});
