import { expect, test } from 'vitest';
import { inChild, printing } from './child.ts';
import { describeOnAnyDriver } from './fixture.ts';

const CRASH = `const crash = () => module.kernel('crash').launch({ threads: 1 }, null);`;

describeOnAnyDriver('after an illegal address', ({ backend }) => {
  test('pending promises reject, later calls cite the fault, and disposal is quiet', async () => {
    const outcome = await inChild(
      backend,
      `${CRASH}
      const second = await createContext({ backend: '${backend}' });
      const [stream, event, pinned] = [gpu.createStream(), gpu.createEvent(), gpu.pinned('f32', 4)];
      const [x, big, managed] = [gpu.zeros('f32', 4), gpu.zeros('u8', 2 ** 25), gpu.managed('u8', 4)];
      const graph = gpu.capture(() => saxpy(1, x, x));
      await Promise.all([x.read(), big.read()]);
      gpu.alloc('f32', 4).dispose();
      // Loading a kernel can wait for the device.
      module.kernel('crash');
      assert.deepEqual([gpu.healthy, gpu.fault], [true, undefined]);

      const release = hold();
      crash();
      stream.wait(event.record());
      const pending = Promise.allSettled([
        event.synchronize(), stream.synchronize(), gpu.synchronize(), x.read(), x.readInto(pinned),
        big.write(new Uint8Array(big.length)), big.read(), gpu.upload(new Uint8Array(9)),
      ]);
      release();
      for (const { reason } of await pending) assert.equal(reason?.code, 'DEVICE_FAULT');
      assert.deepEqual([gpu.healthy, second.healthy], [false, false]);

      const later = [
        () => gpu.alloc('f32', 4), () => second.zeros('f32', 1), () => x.fill(1), () => x.readSync(),
        () => x.read(), () => saxpy(1, x, x), () => graph.launch(), () => gpu.createStream(),
        () => gpu.createEvent(), () => gpu.pinned('u8', 1), () => gpu.load(module.code),
        () => gpu.synchronize(), () => gpu.capture(() => {}), () => event.query(), () => createContext(),
      ];
      for (const call of later) {
        await assert.rejects(async () => call(), { code: 'DEVICE_FAULT', cause: gpu.fault }, String(call));
      }
      for (const each of [x, big, managed, pinned, graph, stream, event, module, second]) each.dispose();
      await gpu[Symbol.asyncDispose]();
      console.log(gpu.fault.statusName);`,
    );
    expect(outcome).toEqual(printing('CUDA_ERROR_ILLEGAL_ADDRESS\n'));
  });

  test('a wait rejects even if its stream is disposed before the next poll', async () => {
    const outcome = await inChild(
      backend,
      `${CRASH}
      module.kernel('crash');
      const stream = gpu.createStream();
      const release = hold(stream);
      gpu.withStream(stream, crash);
      const pending = stream.synchronize();
      release();
      assert.throws(() => { while (!stream.query()); });
      stream.dispose();
      await pending.catch(({ code }) => console.log(code));`,
    );
    expect(outcome).toEqual(printing('DEVICE_FAULT\n'));
  });

  test('`healthy` finds a fault that nothing has waited for', async () => {
    const outcome = await inChild(
      backend,
      `${CRASH} crash(); while (gpu.healthy) await turn(); console.log(gpu.fault.code);`,
    );
    expect(outcome).toEqual(printing('DEVICE_FAULT\n'));
  });

  test.each([
    ['crash()', 'The fault was in the kernel crash.'],
    [
      'gpu.capture(() => [saxpy(1, x, x), crash()]).launch()',
      'The fault was in a graph (its kernels: saxpy, crash).',
    ],
  ])('WARPLINE_DEBUG=faults names the culprit of %s', async (launch, finding) => {
    const outcome = await inChild(
      backend,
      `${CRASH}
      const x = gpu.zeros('f32', 4);
      saxpy(1, x, x);
      assert.throws(() => ${launch}, (error) => error === gpu.fault);
      console.log(gpu.fault.log);`,
      { WARPLINE_DEBUG: 'faults' },
    );
    expect(outcome).toEqual(printing(`${finding}\n`));
  });
});
