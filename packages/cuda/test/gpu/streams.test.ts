import { createContext } from '@warpline/cuda';
import { rawDriver } from '@warpline/cuda/raw';
import { assertSameBytes, randomFloats } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnAnyDriver, isFake, saxpyOnHost, sleep } from './fixture.ts';

const [xs, ys] = [randomFloats(100_000, 1), randomFloats(100_000, 2)];

describeOnAnyDriver('streams', (rig) => {
  test.skipIf(isFake)('a priority reaches the driver', () => {
    const { lowest, highest } = rig.gpu.streamPriorities();
    expect(highest).toBeLessThan(lowest);
    using stream = rig.gpu.createStream({ priority: highest });
    const priority = new Int32Array(1);
    rawDriver(rig.gpu.backend).cuStreamGetPriority(stream.handle, priority);
    expect([priority[0], stream.priority]).toEqual([highest, highest]);
    expect(() => rig.gpu.createStream({ priority: highest - 1 })).toThrow(/priority must be/);
  });

  test('withStream nests, restores on a throw, and refuses promises', () => {
    const { gpu } = rig;
    const original = gpu.stream;
    using outer = gpu.createStream();
    using inner = gpu.createStream();
    gpu.withStream(outer, () => {
      expect(() => gpu.withStream(inner, () => gpu.alloc('f32', -1))).toThrow(/length/);
      expect(gpu.stream).toBe(outer);
    });
    expect(() => gpu.withStream(inner, async () => {})).toThrow(/must not return a promise/);
    expect(() => gpu.withStream(inner, () => sleep(0))).toThrow(/must not return a promise/);
    expect(gpu.stream).toBe(original);
  });

  test('one stream runs while another is held, and sees the first contents of new arrays', async () => {
    using stream = rig.gpu.createStream();
    using x = rig.gpu.from(xs);
    using y = rig.gpu.from(ys);
    rig.hold();
    using _madeLater = rig.gpu.zeros('f32', 1);
    rig.gpu.withStream(stream, () => rig.saxpy(2, x, y));
    await stream.synchronize();
    expect([stream.query(), rig.gpu.stream.query()]).toEqual([true, false]);
  });

  test('another stream waits for an array to be made', async () => {
    using stream = rig.gpu.createStream();
    using y = rig.gpu.from(ys);
    const release = rig.hold();
    using x = rig.gpu.from(xs);
    rig.saxpy(2, x, y, stream);
    await sleep(20);
    release();
    assertSameBytes(await y.read(), saxpyOnHost(2, xs, ys));
  });

  test('an event orders two streams, and a read waits for both', async () => {
    using first = rig.gpu.createStream();
    using second = rig.gpu.createStream();
    using x = rig.gpu.zeros('f32', xs.length);
    using source = rig.gpu.from(xs);
    using y = rig.gpu.from(ys);
    const release = rig.hold(first);
    x.copyFrom(source, { stream: first });
    using copied = rig.gpu.createEvent({ timing: false }).record(first);
    second.wait(copied);
    rig.saxpy(2, x, y, second);
    const result = y.read();
    await sleep(20);
    expect(copied.query()).toBe(false);
    release();
    assertSameBytes(await result, saxpyOnHost(2, xs, ys));
  });

  test.skipIf(isFake)("events measure the device's time", async () => {
    using start = rig.gpu.createEvent();
    using end = rig.gpu.createEvent();
    expect(() => end.query()).toThrow(/not been recorded/);
    const begun = performance.now();
    start.record().synchronizeSync();
    const release = rig.hold();
    end.record();
    const held = performance.now();
    expect(() => end.millisecondsSince(start)).toThrow(/no time yet/);
    await sleep(50);
    const atLeast = performance.now() - held;
    release();
    await end.synchronize();
    expect(end.millisecondsSince(start)).toBeGreaterThan(atLeast - 1);
    expect(end.millisecondsSince(start)).toBeLessThan(performance.now() - begun + 1);
  });

  test('a wait stays with the record that it began on', async () => {
    using idle = rig.gpu.createStream();
    const release = rig.hold();
    using event = rig.gpu.createEvent().record();
    const first = event.synchronize().then(() => 'reached');
    await event.record(idle).synchronize();
    expect(await Promise.race([first, sleep(20)])).toBeUndefined();
    release();
    expect(await first).toBe('reached');
  });

  test('every wait can be aborted, and the work goes on', async () => {
    using x = rig.gpu.from(xs);
    const target = new Float32Array(xs.length);
    using pinned = rig.gpu.pinned('f32', xs.length);
    const release = rig.hold();
    using event = rig.gpu.createEvent().record();
    const controller = new AbortController();
    const { signal } = controller;
    const waits = [rig.gpu, rig.gpu.stream, event].map((each) => each.synchronize({ signal }));
    waits.push(x.readInto(target, { signal }), x.readInto(pinned, { signal }));
    controller.abort('enough');
    for (const wait of [...waits, x.read({ signal })]) await expect(wait).rejects.toBe('enough');
    release();
    assertSameBytes(await x.read(), xs);
    expect([target.some(Boolean), pinned.some(Boolean)]).toEqual([false, false]);
    await x.readInto(pinned, { signal: new AbortController().signal });
    assertSameBytes(pinned, xs);
  });

  test('a free that comes due behind later work does not block', async () => {
    const other = await createContext({ backend: rig.backend });
    other.from(xs).dispose();
    const doomed = [
      rig.gpu.pinned('u8', 100),
      rig.gpu.managed('u8', 100),
      await rig.gpu.compile(SAXPY),
      other,
    ];
    const releaseFirst = rig.hold();
    for (const resource of doomed) resource.dispose();
    rig.hold();
    releaseFirst();
    await sleep(50);
  });

  test('disposal never waits, and nothing is reused under work in flight', async () => {
    const { gpu } = rig;
    const stream = gpu.createStream();
    const module = await gpu.compile(SAXPY);
    const saxpy = module.kernel('saxpy');
    const [x, pinned, managed] = [gpu.from(xs), gpu.pinned('u8', 100), gpu.managed('u8', 100)];
    using y = gpu.from(ys);
    const release = rig.hold(stream);
    saxpy.launch({ threads: xs.length, stream }, xs.length, 2, x, y);
    for (const resource of [x, module, stream, pinned, managed]) resource.dispose();
    const successors = Array.from({ length: 20 }, () => gpu.zeros('f32', xs.length));
    await sleep(20);
    release();
    assertSameBytes(await y.read(), saxpyOnHost(2, xs, ys));
    expect(() => saxpy.launch({ threads: 1 }, 1, 2, y, y)).toThrow(
      'The module of saxpy has been disposed',
    );
    expect(() => y.fill(0, { stream })).toThrow('This Stream has been disposed');
    for (const array of successors) array.dispose();
  });
});
