// Work that the program does not await, and for which the driver would wait for the whole device. Each
// test holds a stream up until the event loop has turned, and so fails if the thread blocks behind that.
import { createContext } from '@warpline/cuda';
import * as kit from '@warpline/cuda/library';
import { CUlimit } from '@warpline/cuda/raw';
import { withStandIns } from '@warpline/testkit/safety';
import { importBackend } from '@warpline/testkit/vitest';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnAnyDriver, sleep } from './fixture.ts';
import { library, libraryCopy, workOn } from './stand-in-library.ts';

const DEEP = `extern "C" __global__ void deep(int* x) {
  volatile int stack[1024];
  for (int i = 0; i < 1024; i++) stack[i] = i;
  *x = stack[*x & 1023];
}`;
const NOTHING: kit.PtxKernel = { name: 'nothing', parameters: ['unused'], body: () => '' };
/** More than any host converts in a write's first slice. */
const MANY_NUMBERS = Array.from({ length: 2 ** 23 }, (_, index) => index % 97);

describeOnAnyDriver('work that is held back', (rig) => {
  const kept = <T extends Disposable>(resource: T): T => {
    onTestFinished(() => resource[Symbol.dispose]());
    return resource;
  };
  const isHoldingBack = (): boolean => kit.LibraryContext.of(rig.gpu).isHoldingBack;
  const one = (value: number, gpu = rig.gpu) => kept(gpu.from(Float32Array.of(value)));

  /** Runs `work` on a busy device, and lets the device go once the event loop has turned. */
  async function whileBusy(work: () => void): Promise<void> {
    const release = rig.hold(kept(rig.gpu.createStream()));
    work();
    await sleep(20);
    expect(isHoldingBack()).toBe(true);
    release();
  }

  /** Gives the write's promise, and a view of what it brings. */
  function writeUnawaited() {
    const large = kept(rig.gpu.alloc('f32', MANY_NUMBERS.length));
    return { writing: large.write(MANY_NUMBERS), last: kept(large.view(large.length - 1)) };
  }

  test.each([
    ['at once', (_, work) => work()],
    ['in a graph', (gpu, work) => kept(gpu.capture(work)).launch()],
  ])("a library's own kernel is loaded when the device is idle, %s", async (_, run) => {
    const gpu = kept(await createContext({ backend: rig.backend }));
    const [x, y] = [one(3, gpu), one(0, gpu)];
    const work = workOn(gpu, undefined);
    await whileBusy(() =>
      run(gpu, () => {
        kit.enqueue(work, () =>
          kit.launchPtx(work.context, work.stream, NOTHING, 1, { unused: 0 }),
        );
        y.copyFrom(x);
      }),
    );
    expect([...(await y.read())]).toEqual([3]);
  });

  test("so is a conditional's kernel, and the graph can be updated meanwhile", async () => {
    const gpu = kept(await createContext({ backend: rig.backend }));
    const saxpy = kept(await gpu.compile(SAXPY)).kernel('saxpy');
    const [yes, x, y] = [kept(gpu.from(Int32Array.of(1))), one(1, gpu), one(0, gpu)];
    await whileBusy(() => {
      using graph = gpu.capture(() => {
        saxpy.launch({ threads: 1 }, 1, 1, x, y);
        gpu.ifThen(yes, () => x.fill(2));
      });
      for (const a of [10, 100]) {
        graph.update(saxpy, { args: [1, a, x, y] });
        graph.launch();
      }
    });
    expect([...(await y.read())]).toEqual([210]);
  });

  test('a larger stack than any before is made when the device is idle', async () => {
    const { cuCtxSetLimit } = kit.LibraryContext.of(rig.gpu).driver;
    // An earlier context may have raised it.
    cuCtxSetLimit(CUlimit.CU_LIMIT_STACK_SIZE, 1024);
    const deep = kept(await rig.gpu.compile(DEEP)).kernel('deep');
    const x = kept(rig.gpu.from(Int32Array.of(7)));
    await whileBusy(() => deep.launch({ threads: 1 }, x));
    expect([...(await x.read())]).toEqual([7]);
    rig.hold(kept(rig.gpu.createStream()));
    deep.launch({ threads: 1 }, x);
    expect(isHoldingBack()).toBe(false);
  });

  test("a library's first use is made on another thread, and later work follows it", async () => {
    const real = await importBackend(rig.backend);
    const here = vi.fn((_, call) => call());
    const tapped = withStandIns(real, (name) =>
      name === 'cuMemcpyDtoDAsync_v2' ? here : undefined,
    );
    const backend = { ...tapped, run: real.run, withThread: real.withThread };
    const gpu = kept(await createContext({ backend }));
    const [x, y] = [one(3, gpu), one(0, gpu)];
    await whileBusy(() => {
      libraryCopy(x, y, undefined, true);
      x.fill(4);
    });
    expect([...(await y.read()), ...(await x.read())]).toEqual([3, 4]);
    expect(here).not.toHaveBeenCalled();
  });

  test('one that loads nothing does not wait for good, beside a kernel that waits for it', async () => {
    const [x, y] = [one(3), one(0)];
    rig.hold(kept(rig.gpu.createStream()));
    libraryCopy(x, y, undefined, true);
    expect([...(await y.read())]).toEqual([3]);
  });

  test.each([0, 1, 2, 3, 5, 8])(
    'a first use that fails rejects the next wait, even one that blocks after %i turns',
    async (turns) => {
      const work = workOn(rig.gpu, undefined);
      const { cuLaunchKernel } = library.in(work.context).loadingFunctions;
      await whileBusy(() =>
        kit.enqueue(work, (native) => cuLaunchKernel(0n, 1, 1, 1, 1, 1, 1, 0, native, null, null)),
      );
      for (let turn = 0; turn < turns; turn++) await sleep(1);
      expect(() => rig.gpu.synchronizeSync()).toThrow(/cuLaunchKernel.*REFUSED/);
      await rig.gpu.synchronize();
    },
  );

  test("a library's call and a capture leave an unfinished write to the event loop", async () => {
    const [first, second] = [one(0), one(0)];
    const { writing, last } = writeUnawaited();
    libraryCopy(last, first);
    const graph = kept(rig.gpu.capture(() => libraryCopy(first, second)));
    graph.launch();
    expect(isHoldingBack()).toBe(true);
    expect([...(await second.read())]).toEqual(MANY_NUMBERS.slice(-1));
    expect(graph.nodeCount).toBe(1);
    await writing;
  });

  test('a capture that is held back and then fails says so at each launch', async () => {
    const [x, other, event] = [one(0), kept(rig.gpu.createStream()), kept(rig.gpu.createEvent())];
    const { writing } = writeUnawaited();
    const graph = kept(
      rig.gpu.capture(() => {
        other.wait(event.record());
        x.fill(1, { stream: other });
      }),
    );
    graph.launch();
    await writing.catch(() => {});
    await expect(rig.gpu.synchronize()).rejects.toThrow(/not joined back/);
    expect(() => graph.launch()).toThrow(/not joined back/);
    await expect(x.read()).rejects.toThrow(/not joined back/);
    expect([...(await x.read())]).toEqual([0]);
  });

  test('nothing that such a capture records is run', async () => {
    const real = await importBackend(rig.backend);
    const backend = withStandIns(real, (name) =>
      name === 'cuGraphAddNode_v2' ? () => 1 : undefined,
    );
    const gpu = kept(await createContext({ backend }));
    const [no, y] = [kept(gpu.from(Int32Array.of(0))), one(0, gpu)];
    await whileBusy(() => void kept(gpu.capture(() => gpu.ifThen(no, () => y.fill(5)))));
    expect([...(await y.read())]).toEqual([0]);
  });

  test("a refusal stays with the call's results, though another wait has heard of it", async () => {
    const [y, z, other, retried, updated] = [one(0), one(0), one(0), one(0), one(0)];
    const work = workOn(rig.gpu, undefined, [], [y, retried, updated]);
    const { cuLaunchKernel } = library.in(work.context).loadingFunctions;
    await whileBusy(() => {
      kit.enqueue(work, (native) => cuLaunchKernel(0n, 1, 1, 1, 1, 1, 1, 0, native, null, null));
      rig.saxpy(1, y, z);
      other.fill(1);
    });
    await expect(other.read()).rejects.toThrow(/REFUSED/);
    await expect(z.read()).rejects.toThrow(/REFUSED/);
    expect(() => rig.saxpy(1, other, y)).toThrow(/REFUSED/);
    const inPlace = workOn(rig.gpu, undefined, [], [updated]);
    expect(() => kit.enqueue(inPlace, () => {})).toThrow(/REFUSED/);
    retried.copyFrom(other);
    expect([...(await retried.read())]).toEqual([1]);
  });

  test('a function that the library has not declared comes after all that is held back', async () => {
    const { writing, last } = writeUnawaited();
    const work = workOn(rig.gpu, undefined, [], [last]);
    const { cuMemsetD32Async } = library.in(work.context).functions;
    kit.enqueue(work, (native) => cuMemsetD32Async(last.address, 0, 1, native));
    await writing;
    expect([...(await last.read())]).toEqual([0]);
  });
});
