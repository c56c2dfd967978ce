// A library's work keeps the program's order, on a GPU. stage.js says what a subject is.
import { LibraryContext } from '@warpline/cuda/library';
import { type BackendName, needs } from '@warpline/testkit/vitest';
import { describe, expect, test } from 'vitest';
import { assertRight, inputOf, openScene } from './stage.js';

const PAUSE = `extern "C" __global__ void pause() {
  for (long long start = clock64(); clock64() - start < 40000000;) {}
}`;

/** Too much for one step of a write. */
const LARGE = new Float32Array(2 ** 25);

/** Defines the tests, inside a suite that needs a GPU and NVRTC. */
export function testOrdering(subject, backend: BackendName): void {
  async function open(workload) {
    const scene = await openScene(backend, workload);
    return { ...scene, ...(await workload.open(scene)), [Symbol.dispose]: scene.dispose };
  }

  test.each([...subject.workloads, ...subject.uncapturedWorkloads])(
    '$title follows the earlier work of other streams on its arrays, and their later work follows it',
    async (workload) => {
      using scene = await open(workload);
      const { gpu, stream, x, y, keep, run } = scene;
      const pause = keep(await gpu.compile(PAUSE)).kernel('pause');
      const [before, after] = [keep(gpu.createStream()), keep(gpu.createStream())];
      const [source, result] = [keep(x.clone()), keep(y.clone())];
      // A first use loads code, which waits for the whole device.
      await run();
      for (const late of [before, stream]) {
        for (const array of [x, y, result]) array.fill(0);
        await gpu.synchronize();
        pause.launch({ threads: 1, stream: late });
        x.copyFrom(source, { stream: before });
        y.fill(0, { stream: before });
        const running = run();
        if (running) await running;
        x.fill(0, { stream: after });
        result.copyFrom(y, { stream: after });
        assertRight(workload, await result.read());
      }
    },
  );

  describe.each(subject.workloads)('$title', (workload) => {
    test('is captured at its first use, runs only on replay, and sees new data', async () => {
      using scene = await open(workload);
      const { gpu, stream, x, y, keep, run } = scene;
      x.fill(0);
      const graph = keep(gpu.capture(run, { stream }));
      await x.write(inputOf(workload));
      expect((await y.read()).some(Boolean)).toBe(false);
      graph.launch({ stream: keep(gpu.createStream()) });
      assertRight(workload, await y.read());
      expect(await x.read()).toEqual(inputOf(workload));
    });

    test.each(['first', 'later'])(
      'is held back behind an unfinished write at its %s use, as is its capture',
      async (use) => {
        using scene = await open(workload);
        const { gpu, stream, x, y, keep, run } = scene;
        const pause = keep(await gpu.compile(PAUSE)).kernel('pause');
        if (use === 'later') run();
        const [source, large] = [keep(x.clone()), keep(gpu.alloc('f32', LARGE.length))];
        const [direct, replayed] = [keep(y.clone()), keep(y.clone())];
        x.fill(0);
        pause.launch({ threads: 1, stream });
        const writing = large.write(LARGE, { stream });
        large.fill(0, { stream });
        x.copyFrom(source, { stream });
        run();
        direct.copyFrom(y, { stream });
        y.fill(0, { stream });
        const graph = gpu.capture(run, { stream });
        graph.launch({ stream });
        for (const resource of [graph, x, scene.plan, scene.handle]) resource?.dispose();
        replayed.copyFrom(y, { stream });
        expect(LibraryContext.of(gpu).isHoldingBack).toBe(true);
        for (const result of [direct, replayed]) assertRight(workload, await result.read());
        await writing;
      },
    );

    test('runs after its stream and its context are disposed', async () => {
      using scene = await open(workload);
      scene.stream.dispose();
      scene.gpu.dispose();
      scene.run();
      assertRight(workload, await scene.y.read());
    });

    test.runIf(!needs.napi.missing)('and its graph go to the other backend and back', async () => {
      using scene = await open(workload);
      const { gpu, stream, y, keep, run } = scene;
      const graph = keep(gpu.capture(run, { stream }));
      for (const next of [backend === 'ffi' ? 'napi' : 'ffi', backend]) {
        await gpu.useBackend(next);
        for (const work of [run, () => graph.launch()]) {
          y.fill(0);
          work();
          assertRight(workload, await y.read());
        }
      }
    });
  });
}
