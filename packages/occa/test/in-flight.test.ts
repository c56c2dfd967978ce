import { randomInt } from 'node:crypto';
import { assertSameBytes, randomBytes } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { expectToPass } from './child.ts';
import { CHURN, churn, churned, LONG } from './churn.ts';
import { describeEngines } from './modes.ts';

/** Several pieces of a copy, and not a whole number of them. */
const LARGE = 8 * 2 ** 20 + 4;
const data = randomBytes(LARGE);

/** `takeAway` frees an array's memory, by the one way that Node 20 has and no mark can stop. */
const HOSTILE_HOST = `
  const bytes = (size) => new Uint8Array(size).fill(9);
  function takeAway(array) {
    new ReadableStream({ type: 'bytes', start: (controller) => controller.enqueue(array) });
    assert.equal(array.length, 0);
    gc();
  }
  const busy = device.zeros('u32', 4);`;

const WITH_GC = { NODE_OPTIONS: '--expose-gc' };

describeEngines('Work in flight', (bench) => {
  test('goes on when its memory, kernel and stream are disposed', async () => {
    const { device } = bench;
    const [kernel, side] = [await churn(device), device.createStream()];
    const memory = device.from(Uint32Array.of(1, 2, 3, 4));
    const large = device.alloc('u8', LARGE);
    const target = new Uint8Array(LARGE);
    const [running, small] = device.withStream(side, () => {
      const started = [kernel.runAsync(LONG, 1, memory), memory.read()] as const;
      large.copyFrom(data, { async: true });
      large.copyTo(target, { async: true });
      return started;
    });
    for (const each of [kernel, memory, large, side]) each.dispose();
    // These take the same memory, if it has been freed too soon.
    using _next = device.zeros('u32', 4);
    using _nextLarge = device.zeros('u8', LARGE);
    device.finishSync();
    assertSameBytes(target, data);
    await running;
    expect((await small)[3]).toBe(churned(4, [LONG, 1]));
  });

  test('a read sees the work before it and none after, on any stream', async () => {
    const { device } = bench;
    using side = device.createStream();
    using memory = device.from(data);
    const first = memory.read();
    memory.fill(1);
    const second = memory.read();
    const [writing] = device.withStream(side, () => [memory.write(data)]);
    const third = memory.read();
    assertSameBytes(await first, data);
    assertSameBytes(await second, new Uint8Array(LARGE).fill(1));
    await writing;
    assertSameBytes(await third, data);
  });

  test('a tag comes after the copies before it', async () => {
    using memory = bench.device.from(data);
    for (const wait of ['wait', 'waitSync'] as const) {
      const target = new Uint8Array(LARGE);
      memory.copyTo(target, { async: true });
      using tag = bench.device.tagStream();
      if (wait === 'wait') await tag.wait();
      else tag.waitSync();
      assertSameBytes(target, data);
    }
  });

  test('an array can be sent to a Worker once its copy has ended', async () => {
    using memory = bench.device.from(data);
    const result = await memory.read();
    const moved = structuredClone(result, { transfer: [result.buffer as ArrayBuffer] });
    expect(result).toHaveLength(0);
    assertSameBytes(moved, data);
  });

  test('a host array that is dropped, transferred or shrunk gives right data or an error', async () => {
    await expectToPass(
      bench,
      `${HOSTILE_HOST}
      const allNines = (array) => assert.ok(Buffer.from(array.buffer).equals(bytes(array.length)));
      const rightOrRefused = async (work) => work().catch((error) => assert.equal(error.code, 'INVALID_STATE', error));
      for (const size of [64, 5 * 2 ** 20]) {
        const memory = device.zeros('u8', size);
        memory.copyFrom(bytes(size), { async: true });
        memory.copyTo(bytes(size), { async: true });
        gc();
        allNines(await memory.read());

        for (const finish of ['finish', 'finishSync']) {
          churn.runAsync(LONG / 10, 1, busy);
          const target = bytes(size);
          memory.copyTo(target, { async: true });
          takeAway(target);
          await rightOrRefused(async () => device[finish]());
          await device.finish();

          memory.fill(0);
          churn.runAsync(LONG / 10, 1, busy);
          const source = bytes(size);
          memory.copyFrom(source, { async: true });
          takeAway(source);
          await rightOrRefused(async () => {
            await device[finish]();
            allNines(memory.readSync());
          });
          await device.finish();
        }

        for (const method of ['write', 'readInto']) {
          memory.fill(method === 'write' ? 0 : 9);
          churn.runAsync(LONG / 10, 1, busy);
          const buffer = new ArrayBuffer(size, { maxByteLength: size });
          const copying = memory[method](new Uint8Array(buffer).fill(9));
          buffer.resize(0);
          await rightOrRefused(() => copying.then(async () => allNines(await memory.read())));
        }
      }`,
      WITH_GC,
    );
  });

  test('a wrapped or pinned array outlives its memory object, and cannot be taken from a kernel', async () => {
    await expectToPass(
      bench,
      `${HOSTILE_HOST}
      const pinned = device.from(Uint32Array.of(1, 2, 3, 4), { host: true });
      const seen = pinned.host;
      const last = (churn.runAsync(LONG, 1, pinned), pinned.read());
      pinned.dispose();
      gc();
      assert.equal((await last)[3], churned(4, [LONG, 1]));
      assert.ok(seen.length === 0 || seen[3] === churned(4, [LONG, 1]));

      const [running, result] = ((wrapped) => {
        const started = [churn.runAsync(LONG, 1, wrapped), wrapped.read({ length: 1 })];
        wrapped.dispose();
        return started;
      })(device.wrap(new Uint32Array(2 ** 24)));
      gc();
      await running;
      assert.equal((await result)[0], churned(0, [LONG, 1]));

      const array = new Uint32Array(2 ** 16);
      const wrapped = device.wrap(array);
      const again = churn.runAsync(LONG, 1, wrapped);
      for (const move of [() => structuredClone(array, { transfer: [array.buffer] }), () => array.buffer.transfer(0)]) {
        try { move(); } catch {}
        assert.equal(array.length, 2 ** 16);
      }
      await again;
      assert.equal(array[0], churned(0, [LONG, 1]));

      const grown = new WebAssembly.Memory({ initial: 1 });
      const stale = device.wrap(new Uint32Array(grown.buffer));
      grown.grow(1);
      for (const use of [() => churn.run(1, 1, stale), () => stale.readSync(), () => stale.fill(1)])
        assert.throws(use, { code: 'INVALID_STATE', message: /detached/ });`,
      WITH_GC,
    );
  });

  test('a thousand waits and 64 builds at once all end', { tags: 'long' }, async () => {
    const { device } = bench;
    // Four sources that no cache has, so that compilers really run side by side.
    const run = randomInt(2 ** 40);
    const kernels = await Promise.all(
      Array.from({ length: 64 }, (_, index) =>
        device.buildKernel({ source: `const double unique = ${run}.${index % 4};${CHURN}` }),
      ),
    );
    using memory = device.zeros('u32', 4);
    const results = await Promise.all(
      Array.from({ length: 1000 }, async (_, index) => {
        const running = kernels[index % 64]?.runAsync(1, 1, memory);
        const [[value]] = await Promise.all([memory.read(), running, device.finish()]);
        return value;
      }),
    );
    for (const kernel of kernels) kernel.dispose();
    expect(results).toEqual(results.map((_, index) => churned(0, [index + 1, 1])));
  });
});
