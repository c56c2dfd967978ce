import { createContext } from '@warpline/cuda';
import { assertSameBytes, randomFloats } from '@warpline/testkit';
import { checkAgainstModel, disposeInEveryOrder, withFaults } from '@warpline/testkit/safety';
import { importBackend } from '@warpline/testkit/vitest';
import { afterEach, expect, test, vi } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnAnyDriver, saxpyOnHost } from './fixture.ts';

const [xs, ys] = [randomFloats(500, 1), randomFloats(500, 2)];

const RULES = {
  statusOf: () => undefined,
  creates: /^cu(.*(Create|Alloc|LoadData|Instantiate|Retain|HostRegister)|StreamEndCapture)/,
  destroys: /^cu.*(Destroy|Free|Unload|Release|Unregister)/,
};

describeOnAnyDriver('any order', (rig) => {
  const expectNoLeak = (tap) =>
    vi.waitFor(() => expect(tap.liveObjects, tap.failed).toBe(0), { interval: 1, timeout: 20_000 });
  afterEach(() => vi.restoreAllMocks());

  test('context, stream, module, array and graph are disposed in every order', async () => {
    const warn = vi.spyOn(process, 'emitWarning');
    const tap = withFaults(await importBackend(rig.backend), RULES);
    const { code } = await rig.gpu.compile(SAXPY);
    await disposeInEveryOrder(async () => {
      const context = await createContext({ backend: tap.backend });
      const [stream, module] = [context.createStream(), await context.load(code)];
      const array = context.from(xs);
      using y = context.from(ys);
      const step = () => module.kernel('saxpy').launch({ threads: 500, stream }, 500, 2, array, y);
      const graph = context.capture(step, { stream });
      step();
      graph.launch({ stream });
      const result = y.read();
      return {
        resources: { context, stream, module, array, graph },
        check: async () =>
          assertSameBytes(await result, saxpyOnHost(2, xs, saxpyOnHost(2, xs, ys))),
      };
    });
    await expectNoLeak(tap);
    expect(warn).not.toHaveBeenCalled();
  });

  test('each native call fails in turn, and nothing leaks or stays half made', async () => {
    vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const [called, failed] = [new Set(), new Set()];
    let victim: unknown;
    const statusOf = (name) => (called.add(name) && name === victim ? 999 : undefined);
    const tap = withFaults(await importBackend(rig.backend), { ...RULES, statusOf });
    const { code } = await rig.gpu.compile(SAXPY);
    /** What has failed must work when it is tried again. */
    const twice = async (make) => {
      try {
        return await make();
      } catch (error) {
        expect(error).toMatchObject({ status: 999, functionName: tap.failed });
        failed.add(tap.failed);
        return await make();
      }
    };
    async function makeEverything() {
      await using gpu = await twice(() => createContext({ backend: tap.backend }));
      using stream = await twice(() => gpu.createStream());
      using event = await twice(() => gpu.createEvent());
      using module = await twice(() => gpu.load(code));
      const saxpy = await twice(() => module.kernel('saxpy'));
      using pinned = await twice(() => gpu.pinned('f32', 500));
      using _managed = await twice(() => gpu.managed('u8', 8));
      using _registration = await twice(() => gpu.register(new Uint8Array(2 ** 18)));
      using x = await twice(() => gpu.from(xs));
      using uploaded = await twice(() => gpu.upload(ys));
      using y = await twice(() => uploaded.clone({ stream }));
      const step = () => {
        using zero = gpu.zeros('f32', 500);
        for (const array of [zero, x]) saxpy.launch({ threads: 500 }, 500, 2, array, y);
      };
      using graph = await twice(() => gpu.capture(step, { stream }));
      await twice(() => graph.launch({ stream }));
      await twice(() => event.record(stream));
      await twice(() => y.readInto(pinned));
      assertSameBytes(pinned, saxpyOnHost(2, xs, ys));
    }
    await makeEverything();
    // Making a context current cannot fail, and only the driver can end a capture.
    for (victim of [...called].filter((name) => !/SetCurrent|EndCapture/.test(name))) {
      let skipped = 0;
      do {
        tap.failAfter(skipped++);
        await makeEverything();
        await expectNoLeak(tap);
        // Polls have no fixed number.
      } while (tap.failed && skipped < (/Query/.test(victim) ? 8 : Infinity));
    }
    expect([...failed].filter((name) => RULES.creates.test(name)).sort()).toEqual([
      'cuDevicePrimaryCtxRetain',
      'cuEventCreate',
      'cuGraphInstantiateWithFlags',
      'cuMemAllocFromPoolAsync',
      'cuMemAllocManaged',
      'cuMemHostAlloc',
      'cuMemHostRegister_v2',
      'cuMemPoolCreate',
      'cuModuleLoadDataEx',
      'cuStreamCreateWithPriority',
    ]);
  });

  test('random sequences on one stream match a model', async () => {
    await using gpu = await createContext({ backend: rig.backend });
    await checkAgainstModel({
      from: (data, options) => gpu.from(data, options),
      liveBytes: () => gpu.synchronize().then(() => gpu.pool.statistics().liveBytes),
    });
  });

  test('random sequences of large arrays match a model', async () => {
    const device = { from: (data, options) => rig.gpu.from(data, options) };
    await checkAgainstModel(device, { seed: 3, longest: 4_000_000, runs: 4 });
  });

  test('random sequences on three streams match a model', async () => {
    await using gpu = await createContext({ backend: rig.backend });
    using first = gpu.createStream();
    using second = gpu.createStream();
    using event = gpu.createEvent({ timing: false });
    const streams = [gpu.stream, first, second];
    let previous = gpu.stream;
    await checkAgainstModel(
      {
        from: (data, options) => gpu.from(data, options),
        liveBytes: () => gpu.synchronize().then(() => gpu.pool.statistics().liveBytes),
        around(pick, step) {
          const stream = streams[pick % 3];
          if (stream !== previous) stream.wait(event.record(previous));
          previous = stream;
          gpu.withStream(stream, step);
        },
      },
      { seed: 2, longest: 50_000, runs: 60 },
    );
  });
});
