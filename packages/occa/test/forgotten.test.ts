import { test } from 'vitest';
import { expectToPass } from './child.ts';
import { describeEngines, isOnGpu } from './modes.ts';

/** Stands for a container's limit, so that the test need not fill the machine. */
const CONFINED = `
  const [piece, room] = [33 * 2 ** 20, 100 * 2 ** 20];
  // A sixteenth of a limit is kept in reserve.
  const limit = (process.memoryUsage.rss() + piece + room) * (16 / 15);
  process.constrainedMemory = () => limit;`;

/** A GPU's own memory is no part of that limit. Its largest OpenCL buffer is a quarter of it. */
const ON_A_GPU = `const piece = 2 ** 31, room = 150 * 2 ** 30;`;

const FORGET = `
  const make = (properties) => {
    const memory = device.alloc('u8', piece, properties);
    memory.view(0, Math.min(piece, 2 ** 26)).fill(7);
    return memory;
  };
  async function forget(properties) {
    for (let total = 0; total < 2.5 * room; total += piece) {
      assert.equal((await make(properties).read({ length: 1 }))[0], 7);
    }
    assert.throws(() => {
      for (let total = 0; total < 4 * room; total += piece) make(properties);
    }, { code: 'OUT_OF_MEMORY', message: /\`using\`/ });
    await setImmediate();
    assert.equal(make(properties).readSync({ length: 1 })[0], 7);
  }`;

describeEngines('Forgotten things', (bench) => {
  const hasOwnMemory = (): boolean => isOnGpu(bench) || (bench.onGpu && bench.engine === 'libocca');

  test('dropped memory, pinned or not, is reclaimed or else is a catchable error', async () => {
    if (hasOwnMemory()) {
      // The driver takes memory of the host at the first use of each kind of call.
      const warmUp = `{ const x = device.zeros('u8', 9, { host: true }); x.fill(7); await x.read(); }`;
      await expectToPass(bench, `${warmUp} ${CONFINED} ${FORGET} await forget({ host: true });`);
      // libocca does not say that a device's memory is the host's, so this would fill the machine.
      if (bench.engine === 'builtin')
        await expectToPass(bench, `${ON_A_GPU} ${FORGET} await forget({});`);
      return;
    }
    await expectToPass(
      bench,
      `${CONFINED} ${FORGET}
      await forget({});
      await forget({ host: true });
      // Nor may memory pile up that was disposed under its work.
      const running = churn.runAsync(10 * LONG, 1, device.zeros('u32', 4));
      for (let total = 0; total < limit; total += piece) {
        const memory = device.alloc('u8', piece);
        memory.fill(1);
        memory.dispose();
      }
      await running;
      assert.ok(1024 * process.resourceUsage().maxRSS < limit, 'It would have been killed');`,
    );
  });

  test('a program that disposes all its objects leaves nothing to report', async () => {
    await expectToPass(
      bench,
      `const [memory, stream] = [device.zeros('u32', 4, { host: true }), device.createStream()];
      const [view, tag] = [memory.view(0), stream.tag()];
      await churn.runAsync(1, 1, view);
      await view.read();
      for (const each of [device, churn, memory, view, stream, tag]) each.dispose();`,
      { WARPLINE_DEBUG: 'leaks' },
    );
  });

  test('a loop of `async` copies that never yields stops growing', { tags: 'long' }, async () => {
    await expectToPass(
      bench,
      `const [memory, host] = [device.zeros('u32', 4), new Uint32Array(4)];
      function heapAfter(steps) {
        for (let step = 0; step < steps; step++) {
          churn.run(1, 1, memory);
          memory.copyTo(host, { async: true });
          device.finishSync();
        }
        gc();
        return process.memoryUsage().heapUsed;
      }
      const [early, late] = [heapAfter(4200), heapAfter(3000)];
      assert.equal(host[0], churned(0, [7200, 1]));
      assert.ok(late - early < 2 ** 20, String(late - early));`,
      { NODE_OPTIONS: '--expose-gc' },
    );
  });

  test('a dropped device is collected; an idle one lets Node end, and a pending promise does not', async () => {
    await expectToPass(
      bench,
      `const dropped = await (async () => {
        const other = await occa.createDevice(options);
        const [kernel, memory] = [await other.buildKernel({ source: CHURN }), other.zeros('u32', 4)];
        other.setStream(other.createStream());
        await kernel.runAsync(1, 1, memory);
        memory.copyTo(new Uint32Array(4), { async: true });
        return [other, kernel, memory, other.stream, other.tagStream()].map((each) => new WeakRef(each));
      })();
      for (let round = 0; round < 200 && dropped.some((each) => each.deref()); round++) {
        await sleep(5);
        gc();
      }
      assert.deepEqual(dropped.flatMap((each) => each.deref() ?? []), []);

      // Node ends with status 13 at an await that nothing keeps alive.
      globalThis.kept = [device.zeros('u32', 4), device, churn, device.createStream(), device.tagStream()];
      await churn.runAsync(LONG, 1, kept[0]);
      churn.run(LONG, 1, kept[0]);
      assert.equal((await kept[0].read())[0], churned(0, [2 * LONG, 1]));
      device.zeros('u8', 9).dispose();`,
      { NODE_OPTIONS: '--expose-gc' },
    );
  });
});
