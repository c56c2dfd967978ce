// Calls in which the driver waits for the whole device, beside programs that never let it be idle.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { compile, createContext } from '@warpline/cuda';
import { enqueue } from '@warpline/cuda/library';
import { withStandIns } from '@warpline/testkit/safety';
import { importBackend } from '@warpline/testkit/vitest';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SAXPY } from '../support.ts';
import { describeOnAnyDriver, sleep } from './fixture.ts';
import { library, workOn } from './stand-in-library.ts';

const SPIN = `${SAXPY} extern "C" __global__ void timedDelay(unsigned long long nanoseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < nanoseconds);
}`;
const SPIN_NANOSECONDS = 60_000_000n;
const WAITS_FOR_DEVICE = /^cu(MemFreeHost|MemFree_v2|ModuleUnload|ModuleLoadDataEx)$/;
const NOT_READY = 600;
const PATIENT = { timeout: 20_000 };

/** Always has two kernels enqueued, until `isOver`. It also runs in a Worker, from its text. */
async function awaitEach(gpu, stream, launch, isOver) {
  for (launch(); !isOver(); ) {
    const reached = gpu.createEvent().record(stream);
    launch();
    await reached.synchronize();
    reached.dispose();
  }
}

describeOnAnyDriver('a device that is never idle', (rig) => {
  const argument = new BigUint64Array(new ArrayBuffer(8)).fill(SPIN_NANOSECONDS);
  function libraryLaunch(spin, stream) {
    const work = workOn(rig.gpu, stream);
    const { cuLaunchKernel } = library.in(work.context).functions;
    const pointers = BigUint64Array.of(work.context.backend.addressOf(argument));
    return () =>
      enqueue(work, (native) =>
        cuLaunchKernel(spin.handle, 1, 1, 1, 1, 1, 1, 0, native, pointers, null),
      );
  }

  /** Each keeps the device busy until `isOver`, and gives the streams that it uses. */
  const programs = {
    'a loop that awaits its kernels'({ spin, stream, isOver }) {
      const launch = () => spin.launch({ threads: 1, stream }, SPIN_NANOSECONDS);
      return awaitEach(rig.gpu, stream, launch, isOver);
    },
    'a loop that awaits calls of a library'({ spin, stream, isOver }) {
      return awaitEach(rig.gpu, stream, libraryLaunch(spin, stream), isOver);
    },
    async 'a timer that calls a library and awaits nothing'({ spin, stream, other, isOver }) {
      const launches = [stream, other].map((each) => libraryLaunch(spin, each));
      for (let count = 0; !isOver(); await sleep(35)) launches[count++ % 2]();
    },
    async 'a timer that awaits nothing'({ spin, stream, other, isOver }) {
      using one = rig.gpu.from(Float32Array.of(1));
      using sum = rig.gpu.zeros('f32', 1);
      let [count, expected] = [0, 0];
      for (; !isOver(); await sleep(35)) {
        const own = count++ % 2 ? stream : other;
        using term = one.clone({ stream: own });
        rig.saxpy(count, term, sum, own);
        spin.launch({ threads: 1, stream: own }, SPIN_NANOSECONDS);
        expected += count;
      }
      expect([...(await sum.read())]).toEqual([expected]);
    },
    'a loop in a Worker': (given) =>
      runInWorker(given, `await (${awaitEach})(gpu, streams[0], launch, () => over[0]);`),
    'a timer in a Worker that awaits nothing': (given) =>
      runInWorker(
        given,
        `for (let count = 0; !over[0]; await sleep(35)) launch(streams[count++ % 2]);`,
      ),
  };

  async function runInWorker({ handles, isOver }, loop: string) {
    const over = new Int32Array(new SharedArrayBuffer(4));
    const source = `(async () => {
      const { parentPort, workerData: over } = require('node:worker_threads');
      const { setTimeout: sleep } = require('node:timers/promises');
      const { createContext } = await import('${import.meta.resolve('@warpline/cuda')}');
      const gpu = await createContext({ backend: '${rig.backend}' });
      const spin = (await gpu.compile(${JSON.stringify(SPIN)})).kernel('timedDelay');
      const streams = [gpu.stream, gpu.createStream()];
      const launch = (stream) => spin.launch({ threads: 1, stream }, ${SPIN_NANOSECONDS}n);
      launch();
      parentPort.postMessage(streams.map(({ state }) => state.native));
      ${loop}
      await gpu.synchronize();
    })()`;
    const worker = new Worker(source, { eval: true, workerData: over, execArgv: [] });
    handles.push(...(await once(worker, 'message'))[0]);
    while (!isOver()) await sleep(10);
    handles.length = 0;
    over[0] = 1;
    await once(worker, 'exit');
    rig.gpu.pool.trim();
  }

  /** Each is given a context of its own, and `count` of the calls that wait for the device. */
  const steps = {
    async 'new code is loaded'({ gpu, images, count }) {
      for (const image of images) onTestFinished(disposer(await gpu.load(image)));
      expect(count('cuModuleLoadDataEx')).toBe(2);
    },
    async 'a pile of modules is unloaded'({ modules, count }) {
      for (const module of modules) module.dispose();
      await vi.waitFor(() => expect(count('cuModuleUnload')).toBeGreaterThan(0), PATIENT);
    },
    async 'a context ends'({ gpu, count }) {
      gpu.pinned('u8', 99).dispose();
      gpu.managed('u8', 99).dispose();
      gpu.dispose();
      await vi.waitFor(() => expect(gpu.state.ended).toBeDefined(), PATIENT);
      expect([count('cuMemFreeHost'), count('cuMemFree_v2')]).toEqual([1, 1]);
    },
  };
  const disposer = (resource) => () => resource.dispose();

  const cases = Object.keys(programs).flatMap((by) => Object.keys(steps).map((step) => [by, step]));

  test.each(cases)('is drained of %s before %s', async (by, step) => {
    const { arch } = rig.gpu.device;
    const real = await importBackend(rig.backend);
    const { cuStreamQuery } = rig.gpu.state.direct;
    const handles: bigint[] = [];
    const calls: { name: string; wasBusy: boolean }[] = [];
    const note = (name) =>
      calls.push({ name, wasBusy: handles.some((each) => cuStreamQuery(each) === NOT_READY) });
    const load = rig.gpu.state.direct.cuModuleLoadDataEx.prepare(null, null, 0, null, null);
    const backend = {
      ...withStandIns(real, (name) =>
        WAITS_FOR_DEVICE.test(name) ? (_, call) => note(name) && call() : undefined,
      ),
      run(batch) {
        if (batch.some(({ address }) => address === load.address)) note('cuModuleLoadDataEx');
        return real.run(batch);
      },
    };
    const gpu = await createContext({ backend });
    onTestFinished(() => gpu[Symbol.asyncDispose]());
    const stateful = '__device__ int n; __global__ void k() { n++; }';
    const images = await Promise.all(
      ['cubin', 'ptx'].map((output) => compile(stateful, { arch, output })),
    );
    const modules = [];
    while (step.includes('pile') && modules.length < 257) modules.push(await gpu.load(images[0]));
    using module = await rig.gpu.compile(SPIN);
    using stream = rig.gpu.createStream();
    using other = rig.gpu.createStream();
    if (!by.includes('Worker')) handles.push(stream.state.native, other.state.native);

    let isOver = false;
    const spin = module.kernel('timedDelay');
    const running = programs[by]({ spin, stream, other, handles, isOver: () => isOver });
    try {
      await vi.waitFor(() => expect(handles).not.toEqual([]), PATIENT);
      await sleep(50);
      calls.length = 0;
      const count = (wanted) => calls.filter(({ name }) => name === wanted).length;
      await steps[step]({ gpu, images, modules, count });
      expect(calls.filter(({ wasBusy }) => wasBusy)).toEqual([]);
    } finally {
      isOver = true;
      await running;
      handles.length = 0;
      await rig.gpu.synchronize();
    }
  });

  test('lets a program go on whose kernel waits for it', async () => {
    const image = await compile('__global__ void other() {}', { arch: rig.gpu.device.arch });
    using stream = rig.gpu.createStream();
    const releaseFirst = rig.hold(stream);
    const loading = rig.gpu.load(image);
    await sleep(20);
    const releaseSecond = rig.hold(stream);
    releaseFirst();
    await sleep(20);
    using array = rig.gpu.zeros('f32', 1);
    await array.read();
    releaseSecond();
    (await loading).dispose();
  });
});
