import { expect, test } from 'vitest';
import { inChild, printing } from './child.ts';
import { describeOnAnyDriver, isFake } from './fixture.ts';

const SET_UP = `
  const size = 256 * 2 ** 20;
  const rounds = Math.ceil((4 * gpu.device.totalBytes) / size);
  const stillWorks = () => assert.deepEqual([...gpu.from(Int32Array.of(4, 2)).readSync()], [4, 2]);`;

describeOnAnyDriver('forgotten memory', ({ backend }) => {
  test.each(['turn()', 'gpu.synchronize()'])(
    "four times the device's memory is dropped in a loop that awaits %s",
    async (wait) => {
      const outcome = await inChild(
        backend,
        `${SET_UP}
        assert.equal(globalThis.gc, undefined);
        for (let round = 0; round < rounds; round++) {
          gpu.alloc('u8', size).view(size - 8).fill(round % 256);
          await ${wait};
        }
        stillWorks();
        console.log(gpu.pool.statistics().peakLiveBytes <= gpu.device.totalBytes / 2 + 2 * size);`,
      );
      expect(outcome).toEqual(printing('true\n'));
    },
  );

  test("four times the device's memory is dropped in captures", async () => {
    const outcome = await inChild(
      backend,
      `${SET_UP}
      for (let round = 0; round < 4 * 16; round++) {
        gpu.capture(() => gpu.alloc('u8', Math.floor(gpu.device.totalBytes / 16)).view(0, 8).fill(1)).launch();
        await gpu.synchronize();
        await turn();
      }
      stillWorks();`,
    );
    expect(outcome).toEqual(printing(''));
  });

  test('a capture that is short of memory gets what was dropped on its second try', async () => {
    const outcome = await inChild(
      backend,
      `gpu.pool.limitBytes = 3000;
      gpu.alloc('u8', 2000);
      await turn();
      const capture = () => gpu.capture(() => gpu.zeros('u8', 2000));
      assert.throws(capture, { code: 'OUT_OF_MEMORY', message: /inside a capture/ });
      capture().launch();
      await gpu.synchronize();`,
    );
    expect(outcome).toEqual(printing(''));
  });

  test('a capture on a full device gets what was disposed before it', async () => {
    const outcome = await inChild(
      backend,
      `const held = [];
      const small = Array.from({ length: 4 }, () => gpu.alloc('u8', 2 ** 25));
      for (let bytes = 2 ** 37; bytes >= 2 ** 20; bytes /= 2) {
        try { for (;;) held.push(gpu.alloc('u8', bytes)); } catch {}
      }
      for (const array of small) array.dispose();
      await gpu.synchronize();
      gpu.capture(() => gpu.zeros('u8', 3 * 2 ** 20)).launch();
      await gpu.synchronize();`,
    );
    expect(outcome).toEqual(printing(''));
  });

  // A real device would have to be oversubscribed, which can hang it.
  test.runIf(isFake)('dropped managed arrays are collected before the device is full', async () => {
    const outcome = await inChild(
      backend,
      `let least = Infinity;
      for (let round = 0; round < 40; round++) {
        gpu.managed('u8', gpu.device.totalBytes / 16);
        least = Math.min(least, gpu.memoryInfo().freeBytes);
        await turn();
      }
      console.log(least > gpu.device.totalBytes / 4);`,
    );
    expect(outcome).toEqual(printing('true\n'));
  });

  test('a loop that never yields gets an error that explains `using`, and can go on', async () => {
    const outcome = await inChild(
      backend,
      `${SET_UP}
      try {
        for (let round = 0; round < rounds; round++) gpu.alloc('u8', size);
      } catch (error) {
        console.log(error.code, error.message.includes('\`using\`'));
      }
      await turn();
      stillWorks();
      for (let round = 0; round < rounds; round++) gpu.alloc('u8', size).dispose();`,
    );
    expect(outcome).toEqual(printing('OUT_OF_MEMORY true\n'));
  });
});

describeOnAnyDriver('WARPLINE_DEBUG=leaks', ({ backend }) => {
  const debugging = (body) => inChild(backend, body, { WARPLINE_DEBUG: 'leaks' });

  test('names the makers in a shortage, on collection and at exit', async () => {
    const { status, stdout, stderr } = await debugging(`
      gpu.pool.limitBytes = 3000;
      function careless() { gpu.alloc('u8', 1000); }
      function hoarding() { return gpu.createStream(); }
      try { for (;;) careless(); } catch (error) { console.log(error.message); }
      await turn();
      gpu.alloc('u8', 3000).dispose();
      await turn();
      globalThis.kept = hoarding();
      module.dispose();
      gpu.dispose();`);
    expect(status).toBe(0);
    expect(stdout).toMatch(/Not disposed:\n {2}3 × DeviceArray, made\n +at careless /);
    expect(stderr.match(/Collected without being disposed: .*\n +at \w+/g)).toEqual([
      'Collected without being disposed: DeviceArray, made\n    at careless',
    ]);
    expect(stderr).toMatch(/Not disposed:\n {2}1 × Stream, made\n +at hoarding [^×]*$/);
  });

  test('is silent where all is disposed', async () => {
    const outcome = await debugging(`
      const [x, pinned, managed] = [gpu.zeros('f32', 4), gpu.pinned('f32', 4), gpu.managed('u8', 4)];
      const graph = gpu.capture(() => saxpy(1, x, x));
      managed.host.fill(1);
      await x.readInto(pinned);
      for (const each of [x, pinned, managed, graph, module, gpu]) each.dispose();`);
    expect(outcome).toEqual(printing(''));
  });

  test('a misspelled setting is pointed out', async () => {
    const { stderr } = await inChild(backend, '', { WARPLINE_DEBUG: 'leeks' });
    expect(stderr).toContain("WARPLINE_DEBUG has no setting 'leeks'");
  });
});
