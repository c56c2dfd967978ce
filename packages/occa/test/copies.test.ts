// Copies with host arrays that are aborted, fail, or are never awaited.
import { assertSameBytes, randomBytes } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { expectToPass } from './child.ts';
import { churn, LONG } from './churn.ts';
import { describeEngines } from './modes.ts';

/** Several pieces of a copy, and not a whole number of them. */
const LARGE = 8 * 2 ** 20 + 4;
const data = randomBytes(LARGE);
const filled = (value: number) => new Uint8Array(LARGE).fill(value);

/** Detaches a buffer in the one way that no mark can stop. */
function takeAway(array: Uint8Array<ArrayBuffer>): void {
  new ReadableStream({ type: 'bytes', start: (controller) => controller.enqueue(array) });
}

describeEngines('Copies', (bench) => {
  /** Aborts a copy at once, and after ever more turns, and refills its array when it has rejected. */
  async function abortEach(array: Uint8Array, copy, check): Promise<void> {
    const { device } = bench;
    using kernel = await churn(device);
    using busy = device.zeros('u32', 4);
    for (const turns of [0, 1, 2, 3, 5, 8, 13]) {
      const control = new AbortController();
      const running = turns < 2 && kernel.runAsync(LONG, 1, busy);
      const outcome = copy(control.signal).catch((error) => error.name);
      for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
      control.abort();
      expect(turns === 0 ? ['AbortError'] : ['AbortError', undefined]).toContain(await outcome);
      array.fill(5);
      await Promise.all([running, device.finish()]);
      await check();
    }
  }

  test.each(['plain', 'pinned'])('that are aborted leave a %s array alone', async (kind) => {
    using memory = bench.device.from(data);
    using pinned = bench.device.alloc('u8', LARGE, { host: true });
    const array = kind === 'pinned' ? pinned.host : new Uint8Array(LARGE);
    await abortEach(
      array,
      (signal) => memory.readInto(array, { signal }),
      () => assertSameBytes(array, filled(5)),
    );
    memory.fill(1);
    await abortEach(
      array,
      (signal) => memory.write(array.fill(2), { signal }),
      async () => expect((await memory.read()).includes(5)).toBe(false),
    );
  });

  /** A plain array that takes several slices to convert on any machine, and notes how far that got. */
  function slowArray(last = 1): { plain: number[]; isConverted: () => boolean } {
    const plain = Array(20_000).fill(1);
    let isConverted = false;
    const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5) && 1;
    for (let at = 0; at < plain.length; at += 4000)
      Object.defineProperty(plain, at, { get: pause });
    const get = () => {
      isConverted = true;
      return last;
    };
    Object.defineProperty(plain, plain.length - 1, { get });
    return { plain, isConverted: () => isConverted };
  }

  test('of a plain array let the event loop turn', async () => {
    const { plain, isConverted } = slowArray();
    using memory = bench.device.zeros('i32', plain.length);
    const writing = memory.write(plain);
    await new Promise(setImmediate);
    expect(isConverted()).toBe(false);
    await writing;
    expect([...(await memory.read())]).toEqual(plain);
  });

  test.each(['read', 'readSync'])(
    'that still convert come before a clone and its %s',
    async (read) => {
      const { plain } = slowArray();
      using memory = bench.device.zeros('i32', plain.length);
      const writing = memory.write(plain, { sourceOffset: 1 });
      using clone = memory.clone();
      expect([...(await clone[read]())]).toEqual([...plain.slice(1), 0]);
      await writing;
    },
  );

  test('whose conversion fails late or is aborted write nothing', async () => {
    const { plain } = slowArray(0.5);
    using memory = bench.device.zeros('i32', plain.length);
    await expect(memory.write(plain)).rejects.toThrow(`data[${plain.length - 1}]`);
    expect(() => memory.copyFrom(plain, { async: true })).toThrow(`data[${plain.length - 1}]`);
    const control = new AbortController();
    const writing = memory.write(slowArray().plain, { signal: control.signal });
    control.abort(new Error('Enough'));
    await expect(writing).rejects.toThrow('Enough');
    expect((await memory.read()).includes(1)).toBe(false);
  });

  test('that fail are reported by their own stream, to all who wait, and once', async () => {
    const { device } = bench;
    using memory = device.from(data);
    using failing = device.createStream();
    using other = device.createStream();
    const startFailing = () => {
      const target = new Uint8Array(LARGE);
      device.withStream(failing, () => memory.copyTo(target, { async: true }));
      takeAway(target);
    };
    const lost = { code: 'INVALID_STATE' };

    startFailing();
    const control = new AbortController();
    const aborted = failing.finish({ signal: control.signal });
    control.abort();
    await expect(aborted).rejects.toMatchObject({ name: 'AbortError' });
    await memory.read();
    await other.finish();
    other.finishSync();
    await Promise.all([1, 2].map(() => expect(failing.finish()).rejects.toMatchObject(lost)));
    await failing.finish();

    startFailing();
    expect(() => failing.finishSync()).toThrow(/transferred/);
    await failing.finish();

    startFailing();
    failing.dispose();
    expect(() => device.finishAllSync()).toThrow(/transferred/);
    await device.finishAll();
  });

  test('that were finished by blocking are not kept, though the loop never yields', async () => {
    await expectToPass(
      bench,
      `const held = () => (gc(), gc(), process.memoryUsage().arrayBuffers);
      for (const size of [2 ** 18, 5 * 2 ** 20]) {
        const memory = device.alloc('u8', size);
        memory.writeSync(new Uint8Array(size));
        const before = held();
        for (let step = 0; step < 30; step++) {
          const pinned = size < 2 ** 20 && step % 2 ? device.alloc('u8', size, { host: true }) : undefined;
          const [source, target] = [new Uint8Array(size).fill(step), pinned?.host ?? new Uint8Array(size)];
          memory.copyFrom(source, { async: true });
          memory.copyTo(target, { async: true });
          device.finishSync();
          assert.equal(target[size - 1], step);
          pinned?.dispose();
        }
        assert.ok(held() - before < 10 * size, String((held() - before) / size));
      }`,
      { NODE_OPTIONS: '--expose-gc' },
    );
  });

  test("in a stream that is disposed come before the default stream's next work", async () => {
    const { device } = bench;
    using kernel = await churn(device);
    using busy = device.zeros('u32', 4);
    using memory = device.zeros('u8', LARGE);
    using end = device.zeros('u8', 16);
    await device.finish();
    for (const turns of [0, 2, 50]) {
      const side = device.createStream();
      const source = randomBytes(LARGE, turns);
      const [running] = device.withStream(side, () => [
        kernel.runAsync(LONG, 1, busy),
        memory.copyFrom(source, { async: true }),
      ]);
      side.dispose();
      for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
      end.copyFrom(memory, { sourceOffset: LARGE - 16 });
      assertSameBytes(await end.read(), source.subarray(-16));
      await running;
    }
  });

  test.each([2 ** 20, LARGE])(
    "of %i bytes in a disposed stream come before the default one's next tag",
    async (length) => {
      const { device } = bench;
      using memory = device.from(data);
      await device.finish();
      for (const wait of ['wait', 'waitSync'] as const) {
        const [side, target] = [device.createStream(), new Uint8Array(length)];
        device.withStream(side, () => memory.copyTo(target, { async: true, length }));
        side.dispose();
        using tag = device.tagStream();
        if (wait === 'wait') await tag.wait();
        else tag.waitSync();
        assertSameBytes(target, data.subarray(0, length));
      }
    },
  );

  test('are left to go on by themselves when their stream is disposed', async ({ skip }) => {
    if (bench.mode === 'CUDA')
      skip('a copy of this size is staged at once: see cuda-lifetimes.test.ts');
    const { device } = bench;
    using memory = device.alloc('u8', LARGE);
    const [side, source] = [device.createStream(), filled(1)];
    const [writing] = device.withStream(side, () => [memory.write(source)]);
    side.dispose();
    // Had the disposal finished the copy, it would not notice.
    takeAway(source);
    await expect(writing).rejects.toMatchObject({ code: 'INVALID_STATE' });
    await device.finishAll();
  });

  test('and waits that end at once still let the event loop turn', async () => {
    const { device } = bench;
    using memory = device.zeros('u8', 4);
    for (const wait of [
      () => memory.read(),
      () => memory.write([1]),
      () => device.finish(),
      async () => (await churn(device)).dispose(),
    ]) {
      let hasTurned = false;
      setImmediate(() => {
        hasTurned = true;
      });
      for (let round = 0; round < 5000 && !hasTurned; round++) await wait();
      expect(hasTurned).toBe(true);
    }
  });
});
