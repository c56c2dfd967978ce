import { assertSameBytes, randomFloats } from '@warpline/testkit';
import { expect, test } from 'vitest';
import { IMPORTS, inChild, printing, starter } from './child.ts';
import { describeOnAnyDriver, isFake } from './fixture.ts';

describeOnAnyDriver('threads', (rig) => {
  const { backend } = rig;

  test('four Workers compute at once, and one is terminated while it waits', async () => {
    const body = `
      const xs = Float32Array.from({ length: 2 ** 18 }, () => Math.floor(1000 * Math.random()));
      const x = gpu.from(xs);
      parentPort.postMessage('ready');
      await new Promise((resolve) => parentPort.once('message', resolve));
      for (let round = 1; round <= 40; round++) {
        const y = await gpu.upload(xs);
        saxpy(round, x, y);
        const result = y.read();
        if (workerData === 0 && round === 5) {
          const target = new Float32Array(xs.length);
          gpu.register(target);
          for (let count = 0; count < 300; count++) saxpy(1, x, y);
          y.readInto(target);
          parentPort.postMessage('waiting');
          for (;;) await y.read();
        }
        assert.ok((await result).every((value, index) => value === (round + 1) * xs[index]));
        y.dispose();
      }
      parentPort.postMessage('right');`;
    const outcome = await inChild(
      backend,
      `${IMPORTS}
      const workers = [0, 1, 2, 3].map(${starter(backend, body)});
      await Promise.all(workers.map((worker) => once(worker, 'message')));
      const reports = workers.map(async (worker) => {
        worker.postMessage('go');
        const [report] = await once(worker, 'message');
        if (report === 'waiting') await worker.terminate().then(() => gpu.pool.trim());
        return report;
      });
      console.log(...(await Promise.all(reports)), gpu.healthy);`,
    );
    expect(outcome).toEqual(printing('waiting right right right true\n'));
  });

  test.each(['', 'process.exit(3);', 'for (;;) await gpu.synchronize();'])(
    'what a Worker leaves is released by the next, and by trim (it ends with: %s)',
    async (ending) => {
      const body = `
        const array = gpu.alloc('u8', 2 ** 26);
        const things = [gpu.createStream(), gpu.createEvent(), gpu.pinned('u8', 9), gpu.managed('u8', 9),
          gpu.register(new Uint8Array(2 ** 18)), gpu.capture(() => array.fill(1))];
        gpu.alloc('u8', 1000).dispose();
        const given = gpu.from(Int32Array.of(workerData)).detach();
        await array.read({ length: 1 });
        parentPort.postMessage({ given: given.address, left: gpu.backend.addressOf(things[2]) });
        ${ending}`;
      const outcome = await inChild(
        backend,
        `${IMPORTS}
        import { rawDriver } from '@warpline/cuda/raw';
        import { fakeDriverControls } from '@warpline/testkit';
        const driver = rawDriver(gpu.backend);
        // The driver's free memory would count other processes' too.
        const liveObjects = ${isFake} ? fakeDriverControls(gpu.backend).fakeLiveObjects : () => 0;
        const isLocked = (address) => ${isFake} || driver.cuMemHostGetFlags(new Uint32Array(1), address) === 0;
        const one = gpu.from(Int32Array.of(1));
        await one.read();
        one.dispose();
        gpu.pool.trim();
        const before = liveObjects();
        const [reports, counts] = [[], []];
        for (let number = 0; number < 3; number++) {
          const worker = ${starter(backend, body)}(number);
          const ended = once(worker, 'exit');
          reports.push((await once(worker, 'message'))[0]);
          if (${ending.startsWith('for')}) worker.terminate();
          await ended;
          counts.push(liveObjects() - number);
        }
        assert.ok(isLocked(reports[2].left));
        if (${isFake}) assert.ok(counts[2] - before < 2 * (counts[0] - before), String(counts));
        gpu.pool.trim();
        if (${isFake}) assert.equal(liveObjects(), before + reports.length);
        else assert.ok(!isLocked(reports[2].left));
        for (const { given } of reports) {
          console.log(...gpu.wrap({ address: given, dtype: 'i32', length: 1 }).readSync());
        }`,
      );
      expect(outcome).toEqual(printing('0\n1\n2\n'));
    },
  );

  test.runIf(isFake)('a Worker that disposes all and exits at once leaves nothing', async () => {
    const body = `
      const x = gpu.from(Int32Array.of(1));
      await x.read();
      for (const each of [x, module, gpu]) each.dispose();
      process.exit();`;
    const outcome = await inChild(
      backend,
      `${IMPORTS}
      import { fakeDriverControls } from '@warpline/testkit';
      const { fakeLiveObjects } = fakeDriverControls(gpu.backend);
      const before = fakeLiveObjects();
      for (let round = 0; round < 3; round++) await once(${starter(backend, body)}(), 'exit');
      gpu.pool.trim();
      console.log(fakeLiveObjects() - before);`,
    );
    expect(outcome).toEqual(printing('0\n'));
  });

  test('a thousand waits at once all end', async () => {
    const values = randomFloats(1000);
    const streams = Array.from({ length: 4 }, () => rig.gpu.createStream());
    using array = rig.gpu.from(values);
    await array.read();
    const release = rig.hold();
    using event = rig.gpu.createEvent().record();
    for (const stream of streams) stream.wait(event);
    const waits = Array.from(values, async (_, offset) => {
      const stream = streams[offset % 4];
      await [rig.gpu, stream, event][offset % 3].synchronize();
      return (await array.read({ offset, length: 1, stream }))[0];
    });
    setTimeout(release, 20);
    assertSameBytes(Float32Array.from(await Promise.all(waits)), values);
    for (const stream of streams) stream.dispose();
  });

  test('a pending promise keeps Node alive, and an idle context does not', async () => {
    const outcome = await inChild(
      backend,
      `const x = await gpu.upload(new Int32Array(2 ** 23).fill(7));
      setTimeout(hold(), 300).unref();
      x.read({ length: 1 }).then((values) => console.log(...values));`,
    );
    expect(outcome).toEqual(printing('7\n'));
  });
});
