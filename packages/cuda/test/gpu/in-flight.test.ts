import { getEventListeners } from 'node:events';
import { reclaimDropped } from '@warpline/core/internal';
import { createContext } from '@warpline/cuda';
import { assertSameBytes, randomBytes, randomFloats } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnAnyDriver, saxpyOnHost, sleep } from './fixture.ts';

const MiB = 2 ** 20;
const [xs, ys] = [randomFloats(5000, 1), randomFloats(5000, 2)];

async function collect() {
  await sleep(0);
  reclaimDropped();
}

describeOnAnyDriver('in flight', (rig) => {
  /** Takes whatever memory of that size is free, on each stream, and overwrites it. */
  function trample(...streams) {
    for (const stream of [undefined, ...streams]) {
      const arrays = Array.from({ length: 8 }, () => rig.gpu.zeros('f32', xs.length, { stream }));
      for (const array of arrays) array.dispose();
    }
  }

  test.each(['disposed', 'collected'])(
    'an array is %s while another stream reads it',
    async (how) => {
      using reader = rig.gpu.createStream();
      using other = rig.gpu.createStream();
      using y = rig.gpu.from(ys);
      const release = rig.hold(reader);
      await collect();
      const { liveAllocations } = rig.gpu.pool.statistics();
      (() => {
        const x = rig.gpu.from(xs);
        rig.saxpy(2, x, y, reader);
        if (how === 'disposed') x.dispose();
      })();
      await rig.gpu.stream.synchronize();
      await collect();
      expect(rig.gpu.pool.statistics().liveAllocations).toBe(liveAllocations);
      trample(other);
      await sleep(10);
      release();
      assertSameBytes(await y.read(), saxpyOnHost(2, xs, ys));
    },
  );

  test('memory that one stream has freed is not given to another before the first is done', async () => {
    using held = rig.gpu.createStream();
    using other = rig.gpu.createStream();
    using y = rig.gpu.from(ys);
    const x = rig.gpu.from(xs, { stream: held });
    const release = rig.hold(held);
    rig.saxpy(2, x, y, held);
    x.dispose();
    using successor = rig.gpu.alloc('f32', xs.length, { stream: held });
    successor.fill(7, { stream: other });
    trample(other);
    await sleep(10);
    release();
    assertSameBytes(await y.read(), saxpyOnHost(2, xs, ys));
    assertSameBytes(await successor.read(), new Float32Array(xs.length).fill(7));
  });

  test('a module is collected under its running kernel', async () => {
    using x = rig.gpu.from(xs);
    using y = rig.gpu.from(ys);
    let kernel = (await rig.gpu.compile(SAXPY)).kernel('saxpy');
    kernel.launch({ threads: 1 }, 0, 0, x, y);
    const release = rig.hold();
    kernel.launch({ threads: xs.length }, xs.length, 2, x, y);
    const module = new WeakRef(kernel.module);
    kernel = undefined;
    await collect();
    expect(module.deref()).toBeUndefined();
    release();
    assertSameBytes(await y.read(), saxpyOnHost(2, xs, ys));
  });

  const sizes = [1000, 30 * MiB];

  test.each(sizes)('the %i bytes of a write are dropped', async (size) => {
    using array = rig.gpu.alloc('u8', size);
    await array.write(new Uint8Array(size));
    const release = rig.hold();
    const pending = array.write(randomBytes(size));
    await collect();
    release();
    await pending;
    assertSameBytes(await array.read(), randomBytes(size));
  });

  const thefts = {
    transferred: (buffer) => void structuredClone(buffer, { transfer: [buffer] }),
    shrunk: (buffer) => buffer.resize(10),
  };

  test.each(Object.keys(thefts).flatMap((how) => sizes.map((size) => [how, size])))(
    'a host array is %s during a copy of %i bytes',
    async (how, size) => {
      const bytes = randomBytes(size);
      const newHost = () => new Uint8Array(new ArrayBuffer(size, { maxByteLength: size }));
      using array = await rig.gpu.upload(bytes);
      using written = rig.gpu.zeros('u8', size);
      const [source, target] = [newHost(), newHost()];
      source.set(bytes);
      await Promise.all([array.readInto(newHost()), written.write(newHost())]);
      const release = rig.hold();
      const copies = Promise.allSettled([array.readInto(target), written.write(source)]);
      for (const { buffer } of [source, target]) thefts[how](buffer);
      await collect();
      release();
      const [read, write] = await copies;
      const refusal = { status: 'rejected', reason: { code: 'INVALID_STATE' } };
      expect(read).toMatchObject(refusal);
      // A small write has been staged whole before it returns.
      if (size < MiB) assertSameBytes(await written.read(), bytes);
      else expect(write).toMatchObject(refusal);
      assertSameBytes(await array.read(), bytes);
    },
  );

  test.each(['pinned', 'managed'])('a view of %s memory outlives its disposal', async (kind) => {
    const owner = rig.gpu[kind]('f32', xs.length);
    const tail = (owner.host ?? owner).subarray(1);
    const window = new DataView(tail.buffer);
    tail.set(xs.subarray(1));
    owner.dispose();
    await rig.gpu.synchronize();
    await collect();
    using successor = rig.gpu[kind]('f32', xs.length);
    (successor.host ?? successor).fill(9);
    if (tail.length > 0) assertSameBytes(tail, xs.subarray(1));
    else expect(() => window.getFloat32(4)).toThrow(TypeError);
  });

  test('a subarray keeps pinned memory whose array was dropped', async () => {
    const tail = rig.gpu.pinned('f32', xs.length).subarray(1);
    tail.set(xs.subarray(1));
    await collect();
    await rig.gpu.synchronize();
    assertSameBytes(tail, xs.subarray(1));
  });

  test.each(['pinned', 'registered'])(
    '%s memory cannot be taken from under a copy',
    async (kind) => {
      using array = rig.gpu.from(xs);
      const host =
        kind === 'pinned' ? rig.gpu.pinned('f32', xs.length) : new Float32Array(xs.length);
      using _lock = kind === 'pinned' ? host : rig.gpu.register(host);
      const release = rig.hold();
      const pending = array.readInto(host);
      const { buffer } = host;
      for (const take of [
        thefts.transferred,
        () => buffer.transfer(),
        () => buffer.transferToFixedLength(),
      ]) {
        try {
          take(buffer);
        } catch {
          // Which of them throws, and which copies, depends on the version of Node.
        }
      }
      release();
      await pending;
      assertSameBytes(host, xs);
    },
  );

  test('a registration and its array are dropped during a write', async () => {
    using array = rig.gpu.alloc('f32', xs.length);
    const [pending, release] = (() => {
      const host = xs.slice();
      using _lock = rig.gpu.register(host);
      const release = rig.hold();
      return [array.write(host), release];
    })();
    await collect();
    release();
    await pending;
    assertSameBytes(await array.read(), xs);
  });

  test('reads into one host array land in the order of the program', async () => {
    using x = rig.gpu.from(xs);
    using y = rig.gpu.from(ys);
    for (let round = 0; round < 200; round++) {
      const host = new Float32Array(xs.length);
      await Promise.all([x.readInto(host), y.readInto(host)]);
      assertSameBytes(host, ys);
    }
  });

  test('a blocking wait outlasts an aborted copy that was all that held its stream', async () => {
    using array = rig.gpu.alloc('u8', 40 * MiB);
    const [stream, controller] = [rig.gpu.createStream(), new AbortController()];
    const { signal } = controller;
    const pending = array.write(new Uint8Array(array.length), { stream, signal });
    stream.dispose();
    controller.abort('enough');
    rig.gpu.synchronizeSync();
    await expect(pending).rejects.toBe('enough');
  });

  test.each([1000, 100_000, 5 * MiB])(
    'copies of %i bytes do not queue behind another stream',
    async (size) => {
      await using gpu = await createContext({ backend: rig.backend });
      using held = gpu.createStream();
      const bytes = randomBytes(size);
      using array = await gpu.upload(bytes);
      const sources = Array.from({ length: size < 10_000 ? 300 : 45 }, () => array.clone());
      await gpu.synchronize();
      const release = rig.hold(held);
      const reads = sources.map((source) => source.read({ stream: held }));
      using other = gpu.from(bytes);
      assertSameBytes(other.readSync(), bytes);
      release();
      for (const read of reads) assertSameBytes(await read, bytes);
      for (const source of sources) source.dispose();
    },
  );

  test('a registered WebAssembly memory can still grow', async () => {
    const memory = new WebAssembly.Memory({ initial: 4 });
    const host = new Float32Array(memory.buffer, 0, xs.length);
    host.set(xs);
    const registration = rig.gpu.register(host);
    using array = await rig.gpu.upload(host);
    registration.dispose();
    memory.grow(1);
    assertSameBytes(await array.read(), xs);
  });

  test('asking a stream in a loop moves on a copy that nobody awaits', async () => {
    using array = rig.gpu.alloc('u8', 64 * MiB);
    const writing = array.write(new Uint8Array(array.length));
    const deadline = performance.now() + 20_000;
    while (!rig.gpu.stream.query()) expect(performance.now()).toBeLessThan(deadline);
    await writing;
  });

  test('many waits on one signal put one listener on it, and all end with it', async () => {
    const control = new AbortController();
    rig.hold();
    const waits = Array.from({ length: 20 }, () =>
      rig.gpu.synchronize({ signal: control.signal }).catch((error) => error.name),
    );
    expect(getEventListeners(control.signal, 'abort')).toHaveLength(1);
    control.abort();
    expect(await Promise.all(waits)).toEqual(waits.map(() => 'AbortError'));
    expect(getEventListeners(control.signal, 'abort')).toHaveLength(0);
  });

  test('a loop of brief waits lets timers run', async () => {
    let hasFired = false;
    setTimeout(() => {
      hasFired = true;
    }, 5);
    let waits = 0;
    while (!hasFired && waits++ < 1e6) await rig.gpu.synchronize();
    expect(hasFired).toBe(true);
  });
});
