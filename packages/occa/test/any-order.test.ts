import { createDevice, type Device, WarplineError } from '@warpline/occa';
import { checkAgainstModel, disposeInEveryOrder } from '@warpline/testkit/safety';
import { afterEach, expect, test, vi } from 'vitest';
import { churn, churned } from './churn.ts';
import { type Tap, tapOn } from './faults.ts';
import { describeEngines } from './modes.ts';

const input = Uint32Array.of(1, 2, 3, 4);

const expectNoLeak = (tap: Tap): Promise<void> =>
  vi.waitFor(() => expect(tap.liveObjects, JSON.stringify(tap.calls)).toBe(0), {
    interval: 2,
    timeout: 20_000,
  });

afterEach(() => vi.restoreAllMocks());

describeEngines('Any order', (bench) => {
  test('device, stream, kernel and memory are disposed in every order, under their work', async () => {
    const warn = vi.spyOn(process, 'emitWarning');
    const tap = await tapOn(bench);
    await disposeInEveryOrder(async () => {
      const device = await createDevice({ ...bench.options, backend: tap.backend });
      const [kernel, stream] = [await churn(device), device.createStream()];
      const memory = device.from(input);
      using view = memory.view(2);
      device.setStream(stream);
      const running = kernel.runAsync(50_000, 1, memory);
      using tag = device.tagStream();
      const waits = [view.read(), running, tag.wait(), stream.finish()] as const;
      async function check(): Promise<void> {
        const [result] = await Promise.all(waits);
        expect([...result]).toEqual([3, 4].map((value) => churned(value, [50_000, 1])));
      }
      return { resources: { device, stream, kernel, memory }, check };
    });
    await expectNoLeak(tap);
    expect(warn).not.toHaveBeenCalled();
  });

  test('each native call fails in turn, and nothing leaks or stays half made', async () => {
    // A call that fails within a disposal is a warning.
    vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const tap = await tapOn(bench);
    const failed = new Set<string>();
    async function failEachCall(make: () => unknown): Promise<void> {
      for (let skipped = 0; skipped === 0 || tap.failed; skipped++) {
        tap.failAfter(skipped);
        try {
          await make();
        } catch (error) {
          if (!tap.failed || !(error instanceof WarplineError)) throw error;
        }
        if (tap.failed) failed.add(tap.failed);
      }
      tap.failAfter(Infinity);
    }
    const open = (): Promise<Device> => createDevice({ ...bench.options, backend: tap.backend });
    await failEachCall(async () => (await open()).dispose());
    {
      await using device = await open();
      using kernel = await churn(device);
      using original = device.from(input);
      const memories = [
        () => device.from(input),
        () => device.upload(input),
        () => device.from(input, { host: true }),
        () => original.clone(),
        ...(bench.onGpu && bench.engine === 'libocca'
          ? []
          : [() => device.from(input, { unified: true }), () => device.wrap(input.slice())]),
      ];
      for (const make of memories) {
        await failEachCall(async () => {
          using memory = await make();
          expect(await memory.read()).toEqual(input);
        });
      }
      await failEachCall(() => device.zeros('u8', 5).dispose());
      // A disposed kernel's module would be reused, and the next build would load none.
      const built = [];
      await failEachCall(async () => void built.push(await churn(device)));
      for (const each of built) each.dispose();
      await failEachCall(async () => {
        using stream = device.createStream();
        using start = stream.tag();
        using memory = device.from(input);
        await device.withStream(stream, () => [kernel.runAsync(3, 1, memory)])[0];
        using end = device.tagStream();
        await device.timeBetween(start, end);
        expect(memory.readSync()[0]).toBe(churned(1, [3, 1]));
      });
      expect(device.allocatedBytes).toBe(input.byteLength);
    }
    // Once a GPU has failed, libocca's destructors may abort, so what it holds is left alone.
    if (!(bench.engine === 'libocca' && bench.onGpu)) await expectNoLeak(tap);
    const makers = {
      Serial: ['posix_memalign'],
      OpenMP: ['posix_memalign'],
      OpenCL: ['clCreateContext', 'clCreateCommandQueue', 'clCreateBuffer', 'clCreateKernel'],
      CUDA: ['cuDevicePrimaryCtxRetain', 'cuEventCreate', 'cuMemHostAlloc', 'cuModuleLoadDataEx'],
    };
    const ofLibocca = ['open', 'build', 'tag'].map((name) => `warpline_occa_${name}`);
    expect([...failed]).toEqual(
      expect.arrayContaining(bench.engine === 'libocca' ? ofLibocca : makers[bench.mode]),
    );
  });

  test.each([
    ['small', { runs: 40, seed: 1 }],
    ['large', { runs: 2, seed: 2, longest: 1_500_000 }],
  ])('random sequences of %s arrays on several streams match a model', async (_, settings) => {
    await using device = await createDevice(bench.options);
    using first = device.createStream();
    using second = device.createStream();
    const streams = [device.defaultStream, device.defaultStream, first, second];
    let last = device.defaultStream;
    function around(pick: number, step: () => void): void {
      const stream = streams[pick % 4] ?? first;
      // The other modes order the uses of one allocation by themselves.
      if (bench.mode === 'CUDA' && stream !== last) {
        using tag = last.tag();
        stream.waitFor(tag);
      }
      last = stream;
      device.withStream(stream, step);
    }
    await checkAgainstModel(
      {
        from: (data, options) => device.from(data, options),
        liveBytes: () => device.allocatedBytes,
        around,
      },
      settings,
    );
  });
});
